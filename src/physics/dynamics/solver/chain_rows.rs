//! All the hinges of a closed chain, solved directly in each iteration.
//!
//! A hinge has five rows. In a chain that lies in a plane they fall into three groups that barely
//! act on each other: along with across, sideways with bend, and twist. Each group is a cyclic
//! block-tridiagonal system in one SIMD lane. Residuals come from the true three-dimensional
//! geometry, so what the grouping leaves out is taken up by the next iteration.

use crate::math::{CyclicRow, Lanes, Pair, Vec3, factor_cyclic, solve_cyclic};
use crate::physics::dynamics::{Body, Chain, LinkLoad, Twist};
use crate::physics::reserve;

/// Out of its plane the groups do act on each other, and a chain is solved this many times in each iteration.
const WRENCHED_ROUNDS: u32 = 4;

/// A link's five numbers, in the axes of the body behind it, as the three groups.
#[inline(always)]
fn grouped(linear: Vec3, twist: f64, bend: f64) -> Pair {
    [Lanes([linear.x, linear.y, twist, 0.0]), Lanes([linear.z, bend, 0.0, 0.0])]
}

#[derive(Clone, Default)]
struct Link {
    axes: [Vec3; 3],
    bias: Pair,
    impulse: Pair,
}

#[derive(Clone, Default)]
pub struct ChainRows {
    /// Whether this batch has the chain in this step.
    pub is_used: bool,
    is_wrenched: bool,
    index: usize,
    first: usize,
    half_pitch: f64,
    inverse_mass: f64,
    inverse_inertia: Vec3,
    softness: Pair,
    links: Vec<Link>,
    factors: Vec<CyclicRow>,
    changes: Vec<Pair>,
    /// What `changes` answer, while it is wrenched.
    errors: Vec<Pair>,
}

impl ChainRows {
    pub fn reserve(&mut self, links: usize) {
        reserve(&mut self.links, links);
        reserve(&mut self.factors, links);
        reserve(&mut self.changes, links);
        reserve(&mut self.errors, links);
    }

    /// Also applies the hinges' friction to `velocities`.
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, chain: &Chain, all: &[Body], velocities: &mut [Twist], dt: f64) {
        let (bodies, count) = (&all[chain.bodies.clone()], chain.bodies.len());
        let [stretch, twist, bend] =
            [chain.stretch, chain.twist, chain.bend].map(|spring| spring.row_terms(dt));
        (self.index, self.first, self.half_pitch) = (index, chain.bodies.start, chain.pitch / 2.0);
        (self.inverse_mass, self.inverse_inertia) =
            (bodies[0].inverse_mass(), bodies[0].inertia().map(f64::recip));
        self.softness = grouped(Vec3::repeat(stretch.softness), twist.softness, bend.softness);
        (self.is_used, self.is_wrenched) = (true, chain.is_out_of_plane(all));
        self.errors.resize_with(count, Pair::default);
        self.links.resize_with(count, Link::default);
        self.factors.resize_with(count, CyclicRow::default);
        self.changes.resize_with(count, Pair::default);

        let (l, velocities) = (self.half_pitch, &mut velocities[chain.bodies.clone()]);
        // A pin on a turning body falls behind its tangent. Without this term a chain stretches round every wheel.
        let curving = |body: &Body| {
            body.velocity.angular.cross(&body.velocity.angular.cross(&body.pose().axis(0))) * (l * dt / 2.0)
        };
        let (mut curving_a, spin_to_impulse) = (curving(&bodies[0]), 0.2 / self.inverse_inertia.y);
        for (i, (link, load)) in self.links.iter_mut().zip(&chain.links).enumerate() {
            let next = if i + 1 == count { 0 } else { i + 1 };
            let (a, b, curving_b) = (bodies[i].pose(), bodies[next].pose(), curving(&bodies[next]));
            let opening = (b.position - b.axis(0) * l) - (a.position + a.axis(0) * l);
            let (linear, pin) =
                (a.local_vector(&(opening * stretch.gain - curving_a - curving_b)), b.axis(1));
            link.axes = [a.axis(0), a.axis(1), a.axis(2)];
            link.bias = grouped(linear, twist.gain * pin.dot(&a.axis(2)), -bend.gain * pin.dot(&a.axis(0)));
            link.impulse = grouped(load.force * dt, load.twist * dt, load.bend * dt);
            curving_a = curving_b;

            // Coulomb friction, with the steepest slope through zero at which an explicit torque is stable.
            let turning = a.axis(1).dot(&(bodies[next].velocity.angular - bodies[i].velocity.angular));
            let drag = (turning * spin_to_impulse).max(-chain.friction * dt).min(chain.friction * dt);
            let change = a.axis(1) * (drag * self.inverse_inertia.y);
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
    pub fn solve(&mut self, all: &mut [Twist]) -> f64 {
        let mut residual = 0.0;
        for _ in 0..if self.is_wrenched { WRENCHED_ROUNDS } else { 1 } {
            residual = self.solve_once(all).max(residual);
        }
        residual
    }

    #[inline(always)]
    fn solve_once(&mut self, all: &mut [Twist]) -> f64 {
        let (l, velocities) = (self.half_pitch, &all[self.first..self.first + self.links.len()]);
        // Going backwards, each link meets the body that the last one left behind.
        let mut spin_ahead = velocities[0].angular;
        let mut pin_ahead = velocities[0].linear - spin_ahead.cross(&self.links[0].axes[0]) * l;
        for ((link, velocity), change) in self.links.iter().zip(velocities).zip(&mut self.changes).rev() {
            let [x, y, z] = &link.axes;
            let swing = velocity.angular.cross(x) * l;
            let (closing, turning) = (velocity.linear + swing - pin_ahead, velocity.angular - spin_ahead);
            let rates = grouped(
                Vec3::new(x.dot(&closing), y.dot(&closing), z.dot(&closing)),
                x.dot(&turning),
                z.dot(&turning),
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
        if self.is_wrenched {
            self.errors.copy_from_slice(&self.changes);
        }
        solve_cyclic(&self.factors, &mut self.changes);
        if self.is_wrenched {
            self.shorten_changes();
        }
        self.apply(all);
        residual.max()
    }

    pub fn store(&self, chains: &mut [Chain], dt: f64) {
        let per_second = 1.0 / dt;
        for (load, link) in chains[self.index].links.iter_mut().zip(&self.links) {
            let [Lanes([x, y, twist, _]), Lanes([z, bend, ..])] = link.impulse;
            *load = LinkLoad {
                force: Vec3::new(x, y, z) * per_second,
                twist: twist * per_second,
                bend: bend * per_second,
            };
        }
    }

    /// Out of its plane, the grouping can overshoot. This goes only as far along the changes as lowers the true error.
    #[cold]
    fn shorten_changes(&mut self) {
        let (l, last, mut gain, mut cost) = (self.half_pitch, self.links.len() - 1, 0.0, 0.0);
        let mut behind = in_world(&self.links[last], &self.changes[last]);
        for ((link, change), error) in self.links.iter().zip(&self.changes).zip(&self.errors) {
            let ahead = in_world(link, change);
            let torque = torque_on(link, &behind, &ahead, l);
            cost += (behind.linear - ahead.linear).norm_squared() * self.inverse_mass
                + torque.component_mul(&torque).dot(&self.inverse_inertia);
            for row in 0..2 {
                (gain, cost) = (
                    gain + (change[row] * error[row]).sum(),
                    cost + (change[row] * change[row] * self.softness[row]).sum(),
                );
            }
            behind = ahead;
        }
        if gain < cost {
            self.changes.as_flattened_mut().iter_mut().for_each(|change| *change = *change * (gain / cost));
        }
    }

    #[inline(always)]
    fn apply(&mut self, all: &mut [Twist]) {
        let (l, count, inertia) = (self.half_pitch, self.links.len(), self.inverse_inertia);
        let mut behind = in_world(&self.links[count - 1], &self.changes[count - 1]);
        for ((link, change), velocity) in self.links.iter_mut().zip(&self.changes).zip(&mut all[self.first..])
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

#[inline(always)]
fn in_world(link: &Link, change: &Pair) -> Twist {
    let ([x, y, z], [Lanes([along, sideways, twist, _]), Lanes([across, bend, ..])]) = (&link.axes, *change);
    Twist { linear: x * along + y * sideways + z * across, angular: x * twist + z * bend }
}

/// From the hinges behind and ahead of a body, in its own axes.
#[inline(always)]
fn torque_on(link: &Link, behind: &Twist, ahead: &Twist, half_pitch: f64) -> Vec3 {
    // Both pins' forces turn the body the same way: x × force is (0, -force·z, force·y) in its axes.
    let ([x, y, z], pins, torque) =
        (&link.axes, (behind.linear + ahead.linear) * half_pitch, behind.angular - ahead.angular);
    Vec3::new(x.dot(&torque), y.dot(&torque) + z.dot(&pins), z.dot(&torque) - y.dot(&pins))
}

/// J·M⁻¹·Jᵀ for a link whose next body is turned about the pin, and what it shares with the next link.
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
    let (rocking, swinging, sin2) = (l * l * pitch, l * l * yaw, 1.0 - cos * cos);
    let across = Lanes([-cos * sin * rocking, l * yaw * (1.0 - cos), 0.0, 0.0]);
    let first =
        Lanes([2.0 * m + sin2 * rocking, 2.0 * (m + swinging), 2.0 * roll + sin2 * (yaw - roll), 1.0]);
    let second = Lanes([2.0 * m + (2.0 - sin2) * rocking, 2.0 * yaw + sin2 * (roll - yaw), 1.0, 1.0]);
    // Through a twisted link, sideways loads turn the next body about its pin, which is easy. Left
    // out, that would make the iteration overshoot.
    let leak = Lanes([0.0, twist * twist * pitch, 0.0, 0.0]);
    row.diagonal = [[first + softness[0] + leak * (l * l), across], [across, second + softness[1] + leak]];
    row.below = [
        [Lanes([-m * cos, swinging - m, -cos * roll, 0.0]), Lanes([-m * sin, -l * cos * yaw, 0.0, 0.0])],
        [Lanes([(m - rocking) * sin, l * yaw, 0.0, 0.0]), Lanes([(rocking - m) * cos, -cos * yaw, 0.0, 0.0])],
    ];
}
