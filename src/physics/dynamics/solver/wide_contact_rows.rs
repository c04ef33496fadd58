//! The solver rows of up to four `ContactConstraint`s that share no dynamic body, one constraint in each SIMD
//! lane. Each has seven rows: four normal rows for its points, and three friction rows for sliding and
//! twisting.
//!
//! Velocities are read once and written once per pass. In between, a constraint's rows are coupled through
//! its own small inverse effective mass matrix. Lanes are independent, so a constraint's result does not
//! depend on which others are in its group.

use std::cell::Cell;

use super::direct_row::{Bound, DirectRow};
use crate::math::{Lanes, Vec3, Wide3};
use crate::physics::dynamics::{Body, ContactConstraint, Twist, hard_spring};

/// Lower bound on the twist lever arm, m. A single-point contact has none, which would make its friction
/// block singular.
const MIN_RADIUS: f64 = 1e-6;

/// The first or the second body of each constraint, in world axes.
#[derive(Clone, Copy, Default)]
struct Side {
    bodies: [usize; 4],
    /// The vector from the body's centre of mass to the constraint's `point`.
    arm: Wide3,
    inverse_mass: Lanes,
    inverse_inertia: [Wide3; 3],
}

/// The rows of one SIMD group. `Lanes` run over the constraints. An array of four `Lanes` or `Wide3` runs
/// over a constraint's points.
#[derive(Clone, Default)]
pub struct WideContactRows {
    /// Each lane's index in `System::contact_constraints`.
    indices: [usize; 4],
    /// The number of lanes in use. The rest repeat the first lane, and their results are discarded.
    used: usize,
    /// The number of points in each lane.
    counts: [usize; 4],
    sides: [Side; 2],
    axes: [Wide3; 3],
    offsets: [[Lanes; 2]; 4],
    /// For a unit normal impulse at each point: the change in every point's normal velocity.
    normal_inverse_mass: [[Lanes; 4]; 4],
    /// For a unit normal impulse at each point: the change in the velocities of the three friction rows.
    friction_by_normal: [Wide3; 4],
    softness: Lanes,
    bias: [Lanes; 4],
    /// Each point's effective mass, including the softness; 0 for an unused point, which then gets no
    /// impulse.
    masses: [Lanes; 4],
    radius: Lanes,
    friction: Lanes,
    /// The 3 × 3 effective mass matrix of the friction rows.
    sticking_mass: [Wide3; 3],
    /// A scalar effective mass that gives a stable step for all three friction rows.
    sliding_mass: Lanes,
    impulses: [Lanes; 4],
    friction_impulse: Wide3,
}

/// An array of `$value` for `$index` from 0 to 3. It replaces `array::map`, which the compiler does not
/// inline into the vectorised loops.
macro_rules! each {
    ($index:ident => $value:expr) => {
        [
            {
                let $index = 0;
                $value
            },
            {
                let $index = 1;
                $value
            },
            {
                let $index = 2;
                $value
            },
            {
                let $index = 3;
                $value
            },
        ]
    };
}

impl WideContactRows {
    /// Builds the rows of one to four `members`. Each is an index into `constraints` and that constraint's
    /// effective passes (see `hard_spring`).
    #[inline(always)]
    pub fn prepare(
        &mut self,
        members: &[(usize, f64)],
        constraints: &[ContactConstraint],
        bodies: &[Body],
        dt: f64,
    ) {
        debug_assert!((1..=4).contains(&members.len()), "a SIMD group holds one to four constraints");
        self.used = members.len();
        let members = each!(lane => *members.get(lane).unwrap_or(&members[0]));
        let contacts = each!(lane => &constraints[members[lane].0]);
        (self.indices, self.counts) = (each!(lane => members[lane].0), each!(lane => contacts[lane].count));
        for axis in 0..3 {
            self.axes[axis] = Wide3::gather(each!(lane => &contacts[lane].axes[axis]));
        }
        self.radius = Lanes(each!(lane => contacts[lane].radius)).at_least(Lanes::splat(MIN_RADIUS));
        self.friction = Lanes(each!(lane => contacts[lane].friction));
        self.friction_impulse = Wide3::gather(each!(lane => &contacts[lane].friction_impulse));
        for point in 0..4 {
            self.impulses[point] = Lanes(each!(lane => contacts[lane].impulses.0[point]));
            for tangent in 0..2 {
                self.offsets[point][tangent] = Lanes(each!(lane => contacts[lane].offsets[tangent].0[point]));
            }
        }
        for (index, side) in self.sides.iter_mut().enumerate() {
            side.bodies = each!(lane => contacts[lane].bodies[index].index());
            let side_bodies = each!(lane => &bodies[side.bodies[lane]]);
            side.arm = Wide3::gather(each!(lane => &contacts[lane].point))
                - Wide3::gather(each!(lane => &side_bodies[lane].pose().position));
            side.inverse_mass = Lanes(each!(lane => side_bodies[lane].inverse_mass()));
            for column in 0..3 {
                let columns = each!(lane => Vec3::from(side_bodies[lane].inverse_inertia().data.0[column]));
                side.inverse_inertia[column] = Wide3::gather(each!(lane => &columns[lane]));
            }
        }
        self.compute_mass_matrices();

        let diagonal = each!(point => self.normal_inverse_mass[point][point]);
        let max_inverse_mass = diagonal[0].at_least(diagonal[1]).at_least(diagonal[2].at_least(diagonal[3]));
        for (lane, contact) in contacts.iter().enumerate() {
            debug_assert!((1..=4).contains(&contact.count), "a contact constraint has one to four points");
            let passes = contact.rebounds.is_none().then_some(members[lane].1);
            let terms =
                hard_spring(passes, max_inverse_mass.0[lane], -(contact.gaps * -1.0).max(), dt).row_terms(dt);
            self.softness.0[lane] = terms.softness;
            for point in 0..4 {
                let rebound = contact.rebounds.map_or(0.0, |speeds| speeds.0[point]);
                self.bias[point].0[lane] =
                    if rebound > 0.0 { -rebound } else { terms.one_sided_bias(contact.gaps.0[point], dt) };
            }
        }
        self.masses = each!(point => {
            Lanes(each!(lane => if point < self.counts[lane] { 1.0 } else { 0.0 }))
                / (diagonal[point] + self.softness)
        });
    }

    /// Computes the blocks of J·M⁻¹·Jᵀ, and the effective masses of the friction rows.
    #[inline(always)]
    fn compute_mass_matrices(&mut self) {
        // Three 3 × 3 matrices in contact axes, by columns: linear velocity per linear impulse, angular
        // velocity per linear impulse, and angular velocity per angular impulse.
        let [mut sliding, mut coupling, mut turning] = [[Wide3::default(); 3]; 3];
        for side in &self.sides {
            let arm = side.arm.components_along(&self.axes);
            let mut inertia = [Wide3::default(); 3];
            for (column, axis) in inertia.iter_mut().zip(&self.axes) {
                *column = axis.transformed_by(&side.inverse_inertia).components_along(&self.axes);
            }
            let spins = [
                inertia[1] * arm.z - inertia[2] * arm.y,
                inertia[2] * arm.x - inertia[0] * arm.z,
                inertia[0] * arm.y - inertia[1] * arm.x,
            ];
            for axis in 0..3 {
                sliding[axis] = sliding[axis] + spins[axis].cross(arm);
                (coupling[axis], turning[axis]) =
                    (coupling[axis] + spins[axis], turning[axis] + inertia[axis]);
            }
        }
        let linear = self.sides[0].inverse_mass + self.sides[1].inverse_mass;
        (sliding[0].x, sliding[1].y, sliding[2].z) =
            (sliding[0].x + linear, sliding[1].y + linear, sliding[2].z + linear);

        // A point's Jacobian is that of the normal, plus the point's offsets times those of the two tilts.
        let by_tilt_u = Wide3::new(coupling[0].x, coupling[1].x, coupling[2].x);
        let by_tilt_w = Wide3::new(coupling[0].y, coupling[1].y, coupling[2].y);
        for (point, &[along, across]) in self.offsets.iter().enumerate() {
            let velocity = sliding[2] + by_tilt_u * across - by_tilt_w * along;
            let spin = coupling[2] + turning[0] * across - turning[1] * along;
            self.friction_by_normal[point] = Wide3::new(velocity.x, velocity.y, spin.z * self.radius);
            self.normal_inverse_mass[point] = each!(other => {
                velocity.z + self.offsets[other][1] * spin.x - self.offsets[other][0] * spin.y
            });
        }

        let twist = Wide3::new(coupling[0].z, coupling[1].z, turning[2].z * self.radius) * self.radius;
        let rows = [Wide3 { z: twist.x, ..sliding[0] }, Wide3 { z: twist.y, ..sliding[1] }, twist];
        let cofactors = [rows[1].cross(rows[2]), rows[2].cross(rows[0]), rows[0].cross(rows[1])];
        let scale = Lanes::splat(1.0) / rows[0].dot(cofactors[0]);
        self.sticking_mass = [cofactors[0] * scale, cofactors[1] * scale, cofactors[2] * scale];
        let sums = rows[0].abs() + rows[1].abs() + rows[2].abs();
        self.sliding_mass = Lanes::splat(1.0) / sums.x.at_least(sums.y).at_least(sums.z);
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &[Cell<Twist>]) {
        self.apply(&self.impulses, self.friction_impulse, velocities);
    }

    /// Updates the points in turn and then the friction, and returns the largest residual of any lane in use.
    #[inline(always)]
    pub fn solve(&mut self, velocities: &[Cell<Twist>]) -> f64 {
        let (mut errors, mut slip) = self.errors(velocities);
        let (mut changes, mut load, mut residual) =
            ([Lanes::default(); 4], Lanes::default(), Lanes::default());
        for point in 0..4 {
            let impulse =
                (self.impulses[point] - self.masses[point] * errors[point]).at_least(Lanes::default());
            let change = impulse - self.impulses[point];
            for (error, &inverse_mass) in
                errors.iter_mut().zip(&self.normal_inverse_mass[point]).skip(point + 1)
            {
                *error = *error + inverse_mass * change;
            }
            slip = slip + self.friction_by_normal[point] * change;
            residual = residual
                .at_least(change.map(f64::abs) * (self.normal_inverse_mass[point][point] + self.softness));
            (self.impulses[point], changes[point], load) = (impulse, change, load + impulse);
        }

        let (limit, stuck) =
            (self.friction * load, self.friction_impulse - slip.transformed_by(&self.sticking_mass));
        // With the same step length on all three rows, a sliding impulse converges to exactly oppose the
        // slip.
        let stepped = self.friction_impulse - slip * self.sliding_mass;
        let size = stepped.dot(stepped).map(f64::sqrt).at_least(Lanes::splat(f64::MIN_POSITIVE));
        let projected = stepped * (limit / size.at_least(limit));
        let excess = stuck.dot(stuck) - limit * limit;
        let friction = Wide3::new(
            excess.if_positive(projected.x, stuck.x),
            excess.if_positive(projected.y, stuck.y),
            excess.if_positive(projected.z, stuck.z),
        );
        let projected_change = (projected - self.friction_impulse).abs();
        self.apply(&changes, friction - self.friction_impulse, velocities);
        self.friction_impulse = friction;
        let residual = residual.at_least(
            projected_change.x.at_least(projected_change.y).at_least(projected_change.z) / self.sliding_mass,
        );
        Lanes(each!(lane => if lane < self.used { residual.0[lane] } else { 0.0 })).max()
    }

    /// Appends the rows of the constraint in `lane` for the direct solver: its points, then its three
    /// friction rows.
    #[inline(always)]
    pub fn export_rows(&self, lane: usize, velocities: &[Cell<Twist>], rows: &mut Vec<DirectRow>) {
        let (errors, slip) = self.errors(velocities);
        let ([u, w, normal], first) = (self.axes.each_ref().map(|axis| axis.lane(lane)), rows.len());
        let (bodies, arms) = (
            self.sides.each_ref().map(|side| side.bodies[lane]),
            self.sides.each_ref().map(|side| side.arm.lane(lane)),
        );
        let jacobian = |linear: Vec3, moment: Vec3| {
            [
                Twist { linear, angular: moment + arms[0].cross(&linear) },
                Twist { linear: -linear, angular: -(moment + arms[1].cross(&linear)) },
            ]
        };
        for (point, [along, across]) in self.offsets.iter().enumerate().take(self.counts[lane]) {
            let jacobian = jacobian(normal, u * across.0[lane] - w * along.0[lane]);
            let (softness, error, impulse) =
                (self.softness.0[lane], errors[point].0[lane], self.impulses[point].0[lane]);
            rows.push(DirectRow::new(
                bodies,
                jacobian,
                softness,
                error,
                impulse,
                Bound::Between(0.0, f64::INFINITY),
            ));
        }
        let (slip, impulse) = (slip.lane(lane), self.friction_impulse.lane(lane));
        let frictions =
            [(u, Vec3::zeros()), (w, Vec3::zeros()), (Vec3::zeros(), normal * self.radius.0[lane])];
        for (axis, (linear, moment)) in frictions.into_iter().enumerate() {
            let bound = if axis == 0 {
                Bound::Friction { coefficient: self.friction.0[lane], first_normal: first }
            } else {
                Bound::WithPrevious
            };
            rows.push(DirectRow::new(
                bodies,
                jacobian(linear, moment),
                0.0,
                slip[axis],
                impulse[axis],
                bound,
            ));
        }
    }

    /// Reads back the direct solver's impulses, in the order of `export_rows`.
    #[inline(always)]
    pub fn import_impulses(&mut self, lane: usize, impulses: &mut impl Iterator<Item = f64>) {
        self.impulses[..self.counts[lane]]
            .iter_mut()
            .zip(&mut *impulses)
            .for_each(|(impulse, solved)| impulse.0[lane] = solved);
        self.friction_impulse.set_lane(lane, &Vec3::from_iterator(impulses.take(3)));
    }

    pub fn store(&self, contacts: &mut [ContactConstraint]) {
        for lane in 0..self.used {
            let contact = &mut contacts[self.indices[lane]];
            (contact.impulses, contact.friction_impulse) =
                (Lanes(each!(point => self.impulses[point].0[lane])), self.friction_impulse.lane(lane));
        }
    }

    /// The velocity errors of the four points, and of the three friction rows.
    #[inline(always)]
    fn errors(&self, velocities: &[Cell<Twist>]) -> ([Lanes; 4], Wide3) {
        let (mut at_point, mut spin) = ([Wide3::default(); 2], [Wide3::default(); 2]);
        for (index, side) in self.sides.iter().enumerate() {
            let twists = each!(lane => velocities[side.bodies[lane]].get());
            spin[index] = Wide3::gather(each!(lane => &twists[lane].angular));
            at_point[index] =
                Wide3::gather(each!(lane => &twists[lane].linear)) + spin[index].cross(side.arm);
        }
        let (linear, spin) = (
            (at_point[0] - at_point[1]).components_along(&self.axes),
            (spin[0] - spin[1]).components_along(&self.axes),
        );
        let errors = each!(point => {
            let [along, across] = self.offsets[point];
            linear.z + across * spin.x - along * spin.y
                + (self.bias[point] + self.softness * self.impulses[point])
        });
        (errors, Wide3::new(linear.x, linear.y, spin.z * self.radius))
    }

    /// Applies normal and friction impulses to the bodies. It writes only dynamic bodies, because other
    /// threads may be reading a static or kinematic one.
    #[inline(always)]
    fn apply(&self, normals: &[Lanes; 4], friction: Wide3, velocities: &[Cell<Twist>]) {
        let (mut force, mut torque) = (
            Wide3 { z: Lanes::default(), ..friction },
            Wide3 { z: friction.z * self.radius, ..Wide3::default() },
        );
        for (&normal, &[along, across]) in normals.iter().zip(&self.offsets) {
            (force.z, torque.x, torque.y) =
                (force.z + normal, torque.x + normal * across, torque.y - normal * along);
        }
        let (force, torque) = (force.transformed_by(&self.axes), torque.transformed_by(&self.axes));
        for (side, sign) in [(&self.sides[0], Lanes::splat(1.0)), (&self.sides[1], Lanes::splat(-1.0))] {
            let linear = force * (side.inverse_mass * sign);
            let angular = (torque + side.arm.cross(force)).transformed_by(&side.inverse_inertia) * sign;
            for lane in 0..4 {
                if lane < self.used && side.inverse_mass.0[lane] > 0.0 {
                    let cell = &velocities[side.bodies[lane]];
                    let old = cell.get();
                    cell.set(Twist {
                        linear: old.linear + linear.lane(lane),
                        angular: old.angular + angular.lane(lane),
                    });
                }
            }
        }
    }
}
