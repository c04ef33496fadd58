//! The solver rows of a `Chain`: all the hinges of a closed loop, solved directly in each pass that includes
//! them.
//!
//! A hinge has five rows. In a planar chain they fall into three nearly independent groups: the two in-plane
//! forces (x and z); the lateral force (y) with the bending torque; and the twisting torque. Each group is a
//! cyclic block-tridiagonal system in one SIMD lane. Residuals come from the true three-dimensional geometry,
//! so the next iteration corrects for the coupling that the grouping neglects.

use crate::math::{CyclicRow, Lanes, Pair, Vec3, factor_cyclic, solve_cyclic};
use crate::physics::dynamics::{Body, Chain, LinkLoad, Twist};
use crate::physics::reserve;

/// The number of solves per pass for a chain that is out of plane, where the groups are no longer
/// independent.
const OUT_OF_PLANE_SOLVES: u32 = 4;

/// Packs a hinge's five values, given in the axes of the body behind it, into the lanes of the three groups.
#[inline(always)]
fn grouped(linear: Vec3, twist: f64, bend: f64) -> Pair {
    [Lanes([linear.x, linear.y, twist, 0.0]), Lanes([linear.z, bend, 0.0, 0.0])]
}

/// The five rows of one hinge. `bias` and `impulse` are laid out as by `grouped`.
#[derive(Clone, Default)]
struct Link {
    /// The axes of the body behind the hinge, in world axes.
    axes: [Vec3; 3],
    bias: Pair,
    impulse: Pair,
}

/// The rows of one chain. All its bodies have the same mass and inertia.
#[derive(Clone, Default)]
pub struct ChainRows {
    /// Whether the chain belongs to this batch in this step.
    pub is_used: bool,
    is_out_of_plane: bool,
    /// Index of the chain in `System::chains`.
    index: usize,
    /// Index of the chain's first body.
    first: usize,
    half_pitch: f64,
    inverse_mass: f64,
    /// The inverse principal moments of inertia of one body.
    inverse_inertia: Vec3,
    softness: Pair,
    links: Vec<Link>,
    /// The factored matrix J·M⁻¹·Jᵀ + softness.
    factors: Vec<CyclicRow>,
    /// For each hinge: the velocity errors going into the linear solve, and the impulse changes coming out.
    changes: Vec<Pair>,
    /// A copy of the velocity errors for `line_search`. Filled only while the chain is out of plane.
    errors: Vec<Pair>,
}

impl ChainRows {
    pub fn reserve(&mut self, links: usize) {
        reserve(&mut self.links, links);
        reserve(&mut self.factors, links);
        reserve(&mut self.changes, links);
        reserve(&mut self.errors, links);
    }

    /// Builds and factors the rows. Also applies the hinges' friction to `velocities`, explicitly.
    #[inline(always)]
    pub fn prepare(
        &mut self,
        index: usize,
        chain: &Chain,
        all_bodies: &[Body],
        velocities: &mut [Twist],
        dt: f64,
    ) {
        let (bodies, count) = (&all_bodies[chain.bodies.clone()], chain.bodies.len());
        let [stretch, twist, bend] =
            [chain.stretch, chain.twist, chain.bend].map(|spring| spring.row_terms(dt));
        (self.index, self.first, self.half_pitch) = (index, chain.bodies.start, chain.pitch / 2.0);
        (self.inverse_mass, self.inverse_inertia) =
            (bodies[0].inverse_mass(), bodies[0].inertia().map(f64::recip));
        self.softness = grouped(Vec3::repeat(stretch.softness), twist.softness, bend.softness);
        (self.is_used, self.is_out_of_plane) = (true, chain.is_out_of_plane(all_bodies));
        debug_assert_eq!(chain.links.len(), count, "a closed chain has one hinge for each body");
        self.errors.resize_with(count, Pair::default);
        self.links.resize_with(count, Link::default);
        self.factors.resize_with(count, CyclicRow::default);
        self.changes.resize_with(count, Pair::default);

        let (l, velocities) = (self.half_pitch, &mut velocities[chain.bodies.clone()]);
        // A pin on a rotating body moves on an arc, not along its tangent. Without this centripetal term, a
        // chain stretches as it goes round each wheel.
        let centripetal = |body: &Body| {
            body.velocity.angular.cross(&body.velocity.angular.cross(&body.pose().axis(0))) * (l * dt / 2.0)
        };
        let (mut centripetal_a, spin_to_impulse) = (centripetal(&bodies[0]), 0.2 / self.inverse_inertia.y);
        for (i, (link, load)) in self.links.iter_mut().zip(&chain.links).enumerate() {
            let next = if i + 1 == count { 0 } else { i + 1 };
            let (a, b, centripetal_b) = (bodies[i].pose(), bodies[next].pose(), centripetal(&bodies[next]));
            let gap = (b.position - b.axis(0) * l) - (a.position + a.axis(0) * l);
            let (linear, pin) =
                (a.local_vector(&(gap * stretch.bias_rate - centripetal_a - centripetal_b)), b.axis(1));
            link.axes = [a.axis(0), a.axis(1), a.axis(2)];
            link.bias =
                grouped(linear, twist.bias_rate * pin.dot(&a.axis(2)), -bend.bias_rate * pin.dot(&a.axis(0)));
            link.impulse = grouped(load.force * dt, load.twist * dt, load.bend * dt);
            centripetal_a = centripetal_b;

            // Coulomb friction, regularised with the steepest slope through zero at which an explicit torque
            // is stable.
            let relative_spin = a.axis(1).dot(&(bodies[next].velocity.angular - bodies[i].velocity.angular));
            let friction_impulse =
                (relative_spin * spin_to_impulse).max(-chain.friction * dt).min(chain.friction * dt);
            let change = a.axis(1) * (friction_impulse * self.inverse_inertia.y);
            velocities[i].angular += change;
            velocities[next].angular -= change;

            let (cos, sin) = (a.axis(0).dot(&b.axis(0)), a.axis(2).dot(&b.axis(0)));
            set_blocks(
                &mut self.factors[i],
                [cos, sin, pin.dot(&a.axis(2))],
                l,
                self.inverse_mass,
                &self.inverse_inertia,
                &self.softness,
            );
        }
        factor_cyclic(&mut self.factors);
    }

    #[inline(always)]
    pub fn warm_start(&mut self, velocities: &mut [Twist]) {
        for (change, link) in self.changes.iter_mut().zip(&mut self.links) {
            *change = std::mem::take(&mut link.impulse);
        }
        self.apply(velocities);
    }

    #[inline(always)]
    pub fn solve(&mut self, all_velocities: &mut [Twist]) -> f64 {
        let mut residual = 0.0;
        for _ in 0..if self.is_out_of_plane { OUT_OF_PLANE_SOLVES } else { 1 } {
            residual = self.solve_once(all_velocities).max(residual);
        }
        residual
    }

    /// Solves the grouped system once and applies the impulses. Returns the largest velocity error before
    /// that.
    #[inline(always)]
    fn solve_once(&mut self, all_velocities: &mut [Twist]) -> f64 {
        let (l, velocities) = (self.half_pitch, &all_velocities[self.first..self.first + self.links.len()]);
        // The loop runs backwards, so each iteration passes on its body's rear pin velocity to the next
        // hinge.
        let mut spin_ahead = velocities[0].angular;
        let mut pin_ahead = velocities[0].linear - spin_ahead.cross(&self.links[0].axes[0]) * l;
        for ((link, velocity), change) in self.links.iter().zip(velocities).zip(&mut self.changes).rev() {
            let [x, y, z] = &link.axes;
            let swing = velocity.angular.cross(x) * l;
            let (closing, relative_spin) =
                (velocity.linear + swing - pin_ahead, velocity.angular - spin_ahead);
            let rates = grouped(
                Vec3::new(x.dot(&closing), y.dot(&closing), z.dot(&closing)),
                x.dot(&relative_spin),
                z.dot(&relative_spin),
            );
            for row in 0..2 {
                change[row] = rates[row] - link.bias[row] - self.softness[row] * link.impulse[row];
            }
            (pin_ahead, spin_ahead) = (velocity.linear - swing, velocity.angular);
        }
        let mut residual = Lanes::default();
        for errors in self.changes.as_flattened() {
            residual = residual.at_least(errors.map(f64::abs));
        }
        if self.is_out_of_plane {
            self.errors.copy_from_slice(&self.changes);
        }
        solve_cyclic(&self.factors, &mut self.changes);
        if self.is_out_of_plane {
            self.line_search();
        }
        self.apply(all_velocities);
        residual.max()
    }

    pub fn store(&self, chains: &mut [Chain], dt: f64) {
        let inverse_dt = 1.0 / dt;
        for (load, link) in chains[self.index].links.iter_mut().zip(&self.links) {
            let [Lanes([x, y, twist, _]), Lanes([z, bend, ..])] = link.impulse;
            *load = LinkLoad {
                force: Vec3::new(x, y, z) * inverse_dt,
                twist: twist * inverse_dt,
                bend: bend * inverse_dt,
            };
        }
    }

    /// Scales `changes` back to the minimum of the true quadratic cost along them, if they overshoot it. They
    /// can when the chain is out of plane, because the grouped matrix is then inaccurate.
    #[cold]
    fn line_search(&mut self) {
        let (l, last, mut descent, mut curvature) = (self.half_pitch, self.links.len() - 1, 0.0, 0.0);
        let mut behind = in_world(&self.links[last], &self.changes[last]);
        for ((link, change), error) in self.links.iter().zip(&self.changes).zip(&self.errors) {
            let ahead = in_world(link, change);
            let torque = torque_on(link, &behind, &ahead, l);
            curvature += (behind.linear - ahead.linear).norm_squared() * self.inverse_mass
                + torque.component_mul(&torque).dot(&self.inverse_inertia);
            for row in 0..2 {
                (descent, curvature) = (
                    descent + (change[row] * error[row]).sum(),
                    curvature + (change[row] * change[row] * self.softness[row]).sum(),
                );
            }
            behind = ahead;
        }
        if descent < curvature {
            self.changes
                .as_flattened_mut()
                .iter_mut()
                .for_each(|change| *change = *change * (descent / curvature));
        }
    }

    /// Adds `changes` to the hinges' impulses, and applies them to the bodies' velocities.
    #[inline(always)]
    fn apply(&mut self, all_velocities: &mut [Twist]) {
        let (l, count, inertia) = (self.half_pitch, self.links.len(), self.inverse_inertia);
        let mut behind = in_world(&self.links[count - 1], &self.changes[count - 1]);
        for ((link, change), velocity) in
            self.links.iter_mut().zip(&self.changes).zip(&mut all_velocities[self.first..])
        {
            let ahead = in_world(link, change);
            let [x, y, z] = &link.axes;
            let spin = torque_on(link, &behind, &ahead, l).component_mul(&inertia);
            velocity.linear += (behind.linear - ahead.linear) * self.inverse_mass;
            velocity.angular += x * spin.x + y * spin.y + z * spin.z;
            link.impulse = [link.impulse[0] + change[0], link.impulse[1] + change[1]];
            behind = ahead;
        }
    }
}

/// Unpacks a hinge's grouped impulse into a linear and an angular impulse in world axes.
#[inline(always)]
fn in_world(link: &Link, change: &Pair) -> Twist {
    let ([x, y, z], [Lanes([along, sideways, twist, _]), Lanes([across, bend, ..])]) = (&link.axes, *change);
    Twist { linear: x * along + y * sideways + z * across, angular: x * twist + z * bend }
}

/// The angular impulse on a body from the hinges behind and ahead of it, in the body's own axes.
#[inline(always)]
fn torque_on(link: &Link, behind: &Twist, ahead: &Twist, half_pitch: f64) -> Vec3 {
    // The two hinge forces have opposite signs and opposite arms, so their moments add. In body axes, x ×
    // force is (0, -force·z, force·y).
    let ([x, y, z], pins, torque) =
        (&link.axes, (behind.linear + ahead.linear) * half_pitch, behind.angular - ahead.angular);
    Vec3::new(x.dot(&torque), y.dot(&torque) + z.dot(&pins), z.dot(&torque) - y.dot(&pins))
}

/// Sets a hinge's diagonal block of J·M⁻¹·Jᵀ + softness, and the block that couples it to the next hinge.
///
/// `cos` and `sin` are those of the hinge angle, and `twist` is the sine of the twist angle. `l` is half the
/// pitch, and `m` is a body's inverse mass.
#[inline(always)]
fn set_blocks(
    row: &mut CyclicRow,
    [cos, sin, twist]: [f64; 3],
    l: f64,
    m: f64,
    inverse_inertia: &Vec3,
    softness: &Pair,
) {
    let [roll, pitch, yaw] = [inverse_inertia.x, inverse_inertia.y, inverse_inertia.z];
    let (pitch_term, yaw_term, sin2) = (l * l * pitch, l * l * yaw, 1.0 - cos * cos);
    let off_diagonal = Lanes([-cos * sin * pitch_term, l * yaw * (1.0 - cos), 0.0, 0.0]);
    let first =
        Lanes([2.0 * m + sin2 * pitch_term, 2.0 * (m + yaw_term), 2.0 * roll + sin2 * (yaw - roll), 1.0]);
    let second = Lanes([2.0 * m + (2.0 - sin2) * pitch_term, 2.0 * yaw + sin2 * (roll - yaw), 1.0, 1.0]);
    // In a twisted hinge, lateral loads also rotate the next body about its pin, where it has little inertia.
    // Without this term the iteration would overshoot.
    let twist_coupling = Lanes([0.0, twist * twist * pitch, 0.0, 0.0]);
    row.diagonal = [
        [first + softness[0] + twist_coupling * (l * l), off_diagonal],
        [off_diagonal, second + softness[1] + twist_coupling],
    ];
    row.below = [
        [Lanes([-m * cos, yaw_term - m, -cos * roll, 0.0]), Lanes([-m * sin, -l * cos * yaw, 0.0, 0.0])],
        [
            Lanes([(m - pitch_term) * sin, l * yaw, 0.0, 0.0]),
            Lanes([(pitch_term - m) * cos, -cos * yaw, 0.0, 0.0]),
        ],
    ];
}
