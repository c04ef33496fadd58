//! A patch's seven rows. Velocities are read once and written once; between, the rows see each
//! other through their own small matrix.

use super::Velocities;
use super::open_row::{Bound, OpenRow};
use crate::math::{Lanes, Mat3, Vec3};
use crate::physics::dynamics::{Body, Patch, Twist, hard_spring};

/// One body's side, in world axes.
#[derive(Clone, Copy, Default)]
struct Side {
    body: usize,
    /// From its centre of mass to the patch's point.
    arm: Vec3,
    inverse_mass: f64,
    inverse_inertia: Mat3,
}

#[derive(Clone, Default)]
pub struct PatchRows {
    index: usize,
    sides: [Side; 2],
    axes: Mat3,
    offsets: [Lanes; 2],
    count: usize,
    /// For a unit impulse at each point: the change of every point's rate, and of the friction rows'.
    normal_mobility: [Lanes; 4],
    friction_by_normal: [Lanes; 3],
    softness: Lanes,
    bias: Lanes,
    masses: Lanes,
    radius: f64,
    friction: f64,
    /// The inverse of the friction rows' block, and one step length that is safe for all three.
    sticking_mass: Mat3,
    sliding_mass: f64,
    impulses: Lanes,
    friction_impulse: Vec3,
}

/// A patch of one point cannot resist twisting. This keeps its block regular.
const LEAST_RADIUS: f64 = 1e-6;

impl PatchRows {
    /// `passes` is how many passes of Gauss-Seidel its solve is worth.
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, patch: &Patch, bodies: &[Body], passes: f64, dt: f64) {
        (self.index, self.axes, self.offsets, self.count) =
            (index, Mat3::from_columns(&patch.axes), patch.offsets, patch.count);
        (self.radius, self.friction) = (patch.radius.max(LEAST_RADIUS), patch.friction);
        (self.impulses, self.friction_impulse) = (patch.impulses, patch.friction_impulse);

        // The mobility of the patch's point in its axes: force to velocity, force to spin, torque to spin.
        let (mut sliding, mut coupling, mut turning) = (Mat3::zeros(), Mat3::zeros(), Mat3::zeros());
        for (side, id) in self.sides.iter_mut().zip(patch.bodies) {
            let body = &bodies[id.index()];
            let arm = patch.point - body.pose().position;
            *side = Side {
                body: id.index(),
                arm,
                inverse_mass: body.inverse_mass(),
                inverse_inertia: *body.inverse_inertia(),
            };
            if body.is_dynamic() {
                let local_arm = times_transposed(&self.axes, &arm);
                let inertia = by_columns(|k| {
                    times_transposed(&self.axes, &times(&side.inverse_inertia, &patch.axes[k]))
                });
                let spin = by_columns(|k| times(&inertia, &local_arm.cross(&Vec3::ith(k, 1.0))));
                sliding +=
                    by_columns(|k| column(&spin, k).cross(&local_arm) + Vec3::ith(k, side.inverse_mass));
                (coupling, turning) = (coupling + spin, turning + inertia);
            }
        }

        // A point's row is the normal's, plus its offsets times the two tilts'.
        let [along, across] = patch.offsets;
        let per_point =
            |by_force: f64, by_tilt_u: f64, by_tilt_w: f64| across * by_tilt_u - along * by_tilt_w + by_force;
        let velocity = |axis: usize| per_point(sliding[(axis, 2)], coupling[(0, axis)], coupling[(1, axis)]);
        let spin = |axis: usize| per_point(coupling[(axis, 2)], turning[(axis, 0)], turning[(axis, 1)]);
        let (rise, tilt_u, tilt_w) = (velocity(2), spin(0), spin(1));
        self.friction_by_normal = [velocity(0), velocity(1), spin(2) * self.radius];
        for point in 0..4 {
            self.normal_mobility[point] = across * tilt_u.0[point] - along * tilt_w.0[point] + rise.0[point];
        }
        let diagonal = rise + across * tilt_u - along * tilt_w;
        let spring = hard_spring(
            patch.rebounds.is_none().then_some(passes),
            diagonal.max(),
            -(patch.gaps * -1.0).max(),
            dt,
        );
        let terms = spring.row_terms(dt);
        self.softness = Lanes::splat(terms.softness);
        self.masses = Lanes::splat(1.0) / (diagonal + terms.softness);
        self.bias = patch.gaps.map(|gap| terms.one_sided_bias(gap, dt));
        if let Some(rebounds) = patch.rebounds {
            (0..4)
                .filter(|&point| rebounds.0[point] > 0.0)
                .for_each(|point| self.bias.0[point] = -rebounds.0[point]);
        }

        let (xx, xy, yy) = (sliding[(0, 0)], sliding[(0, 1)], sliding[(1, 1)]);
        let (xt, yt, tt) = (
            coupling[(2, 0)] * self.radius,
            coupling[(2, 1)] * self.radius,
            turning[(2, 2)] * self.radius * self.radius,
        );
        let rows = [Vec3::new(xx, xy, xt), Vec3::new(xy, yy, yt), Vec3::new(xt, yt, tt)];
        let cofactors = by_columns(|k| rows[(k + 1) % 3].cross(&rows[(k + 2) % 3]));
        self.sticking_mass = cofactors * (1.0 / rows[0].dot(&column(&cofactors, 0)));
        self.sliding_mass = 1.0 / Vec3::from(rows.map(|row| row.abs().sum())).max();
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        self.apply(self.impulses, &self.friction_impulse, velocities);
    }

    /// Returns the residual that it met.
    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities) -> f64 {
        let (mut errors, slip) = self.errors(velocities);
        let mut changes = Lanes::default();
        for point in 0..self.count {
            let change = -self.masses.0[point] * errors.0[point];
            changes.0[point] =
                if change < -self.impulses.0[point] { -self.impulses.0[point] } else { change };
            errors = errors + self.normal_mobility[point] * changes.0[point];
        }
        self.impulses = self.impulses + changes;

        let slip = slip + Vec3::from(self.friction_by_normal.map(|row| (row * changes).sum()));
        let (limit, stuck) =
            (self.friction * self.impulses.sum(), self.friction_impulse - times(&self.sticking_mass, &slip));
        // With one step length for all three rows, the force settles exactly against the sliding.
        let projected = || (self.friction_impulse - slip * self.sliding_mass).cap_magnitude(limit);
        let friction = if stuck.norm_squared() <= limit * limit { stuck } else { projected() };
        let unsolved = (projected() - self.friction_impulse).amax() / self.sliding_mass;
        self.apply(changes, &(friction - self.friction_impulse), velocities);
        self.friction_impulse = friction;
        (changes / self.masses).map(f64::abs).max().max(unsolved)
    }

    /// Its points, then its three friction rows.
    #[inline(always)]
    pub fn open(&self, velocities: &Velocities, rows: &mut Vec<OpenRow>) {
        let (errors, slip) = self.errors(velocities);
        let ([u, w, normal], first) = ([0, 1, 2].map(|axis| column(&self.axes, axis)), rows.len());
        let bodies = self.sides.map(|side| side.body);
        let jacobian = |linear: Vec3, moment: Vec3| {
            let angular = |side: usize| moment + self.sides[side].arm.cross(&linear);
            [Twist { linear, angular: angular(0) }, Twist { linear: -linear, angular: -angular(1) }]
        };
        for point in 0..self.count {
            let jacobian = jacobian(normal, u * self.offsets[1].0[point] - w * self.offsets[0].0[point]);
            let (softness, error, impulse) =
                (self.softness.0[point], errors.0[point], self.impulses.0[point]);
            rows.push(OpenRow::new(
                bodies,
                jacobian,
                softness,
                error,
                impulse,
                Bound::Between(0.0, f64::INFINITY),
            ));
        }
        for (axis, (linear, moment)) in
            [(u, Vec3::zeros()), (w, Vec3::zeros()), (Vec3::zeros(), normal * self.radius)]
                .into_iter()
                .enumerate()
        {
            let bound = if axis == 0 {
                Bound::Friction { coefficient: self.friction, first_normal: first }
            } else {
                Bound::WithPrevious
            };
            rows.push(OpenRow::new(
                bodies,
                jacobian(linear, moment),
                0.0,
                slip[axis],
                self.friction_impulse[axis],
                bound,
            ));
        }
    }

    /// Takes back the impulses of the rows that `open` gave.
    #[inline(always)]
    pub fn close(&mut self, impulses: &mut impl Iterator<Item = f64>) {
        let own = self.impulses.0[..self.count].iter_mut().chain(&mut self.friction_impulse);
        own.zip(impulses).for_each(|(own, solved)| *own = solved);
    }

    pub fn store(&self, patches: &mut [Patch]) {
        (patches[self.index].impulses, patches[self.index].friction_impulse) =
            (self.impulses, self.friction_impulse);
    }

    /// What the points and the friction rows leave unsolved.
    #[inline(always)]
    fn errors(&self, velocities: &Velocities) -> (Lanes, Vec3) {
        let [a, b] = [&velocities.bodies[self.sides[0].body], &velocities.bodies[self.sides[1].body]];
        let linear =
            a.linear + a.angular.cross(&self.sides[0].arm) - b.linear - b.angular.cross(&self.sides[1].arm);
        let (linear, spin) =
            (times_transposed(&self.axes, &linear), times_transposed(&self.axes, &(a.angular - b.angular)));
        let rates = self.offsets[1] * spin.x - self.offsets[0] * spin.y + linear.z;
        (
            rates + self.bias + self.softness * self.impulses,
            Vec3::new(linear.x, linear.y, spin.z * self.radius),
        )
    }

    #[inline(always)]
    fn apply(&self, normals: Lanes, friction: &Vec3, velocities: &mut Velocities) {
        let linear = times(&self.axes, &Vec3::new(friction.x, friction.y, normals.sum()));
        let tilts = [(normals * self.offsets[1]).sum(), -(normals * self.offsets[0]).sum()];
        let moment = times(&self.axes, &Vec3::new(tilts[0], tilts[1], friction.z * self.radius));
        for (side, sign) in [(&self.sides[0], 1.0), (&self.sides[1], -1.0)] {
            if side.inverse_mass > 0.0 {
                let velocity = &mut velocities.bodies[side.body];
                velocity.linear += linear * (sign * side.inverse_mass);
                velocity.angular += times(&side.inverse_inertia, &(moment + side.arm.cross(&linear))) * sign;
            }
        }
    }
}

// nalgebra's own products are not inlined into the vectorised loops.

#[inline(always)]
fn column(matrix: &Mat3, index: usize) -> Vec3 {
    Vec3::from(matrix.data.0[index])
}

#[inline(always)]
fn by_columns(each: impl Fn(usize) -> Vec3) -> Mat3 {
    Mat3::from([each(0).into(), each(1).into(), <[f64; 3]>::from(each(2))])
}

#[inline(always)]
fn times(matrix: &Mat3, vector: &Vec3) -> Vec3 {
    column(matrix, 0) * vector.x + column(matrix, 1) * vector.y + column(matrix, 2) * vector.z
}

#[inline(always)]
fn times_transposed(matrix: &Mat3, vector: &Vec3) -> Vec3 {
    Vec3::new(column(matrix, 0).dot(vector), column(matrix, 1).dot(vector), column(matrix, 2).dot(vector))
}
