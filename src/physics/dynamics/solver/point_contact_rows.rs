//! The solver rows of a `PointContact`. The three are solved as one block, so that velocities are read once
//! and written once.

use super::cone::{self, FrictionCone};
use super::spec::Sor;
use super::{Side, Velocities};
use crate::math::{Vec2, Vec3, map3};
use crate::physics::dynamics::{PointContact, System, Twist};

/// Index of the normal row, which follows the two tangents.
const NORMAL: usize = 2;

/// The rows of one point contact. Each `Vec3` holds the two tangents, then the normal.
#[derive(Clone)]
pub struct PointContactRows {
    /// Index of the contact in `System::point_contacts`.
    index: usize,
    bodies: [usize; 2],
    sides: [[Side; 3]; 2],
    /// If false, as for the ground, the second body's velocity is folded into `bias` and its side is skipped.
    second_is_dynamic: bool,
    rotor: Option<RotorSide>,
    softness: Vec3,
    bias: Vec3,
    friction: f64,
    cohesion: f64,
    normal_mass: f64,
    /// The change in sliding velocity per unit normal impulse.
    normal_to_tangents: Vec2,
    cone: FrictionCone,
    /// The step length that SOR uses to project all three rows onto the cone together. `None` for a contact
    /// with shear compliance: that projection lifts a sliding body, and a tyre must not lift.
    common_mass: Option<f64>,
    impulse: Vec3,
}

/// The spinning shaft's part of the three rows.
#[derive(Clone)]
struct RotorSide {
    shaft: usize,
    /// Each row's lever arm about the shaft's axis, m.
    arms: Vec3,
    inverse_inertia: f64,
}

impl PointContactRows {
    #[inline(always)]
    pub fn new(index: usize, contact: &PointContact, system: &System, dt: f64) -> Self {
        let [a, b] = contact.bodies.map(|body| &system.bodies[body]);
        let (arm_a, arm_b) = (contact.point - a.pose().position, contact.point - b.pose().position);
        let mut moments = map3(
            #[inline(always)]
            |row| arm_a.cross(&contact.axes[row]),
        );
        let rotor = contact.rotor.map(|rotor| {
            let arms =
                Vec3::from(contact.axes.map(|axis| (arm_a - rotor.offset).cross(&axis).dot(&rotor.axis)));
            (0..3).for_each(|row| moments[row] -= rotor.axis * arms[row]);
            RotorSide {
                shaft: rotor.shaft.index(),
                arms,
                inverse_inertia: system.shafts[rotor.shaft].inverse_inertia,
            }
        });
        let (softness, mut bias) = softness_and_bias(contact, dt);
        let side_a = map3(
            #[inline(always)]
            |row| Side::new(a, Twist { linear: contact.axes[row], angular: moments[row] }),
        );
        let side_b = if b.is_dynamic() {
            contact.axes.map(|axis| Side::new(b, Twist { linear: -axis, angular: axis.cross(&arm_b) }))
        } else {
            let velocity = b.velocity_at(&contact.point);
            bias -= Vec3::from(contact.axes.map(|axis| axis.dot(&velocity)));
            Default::default()
        };

        let inverse_mass = |i: usize, j: usize| {
            let spin =
                rotor.as_ref().map_or(0.0, |rotor| rotor.arms[i] * rotor.arms[j] * rotor.inverse_inertia);
            side_a[i].jacobian.dot(&side_a[j].response) + side_b[i].jacobian.dot(&side_b[j].response) + spin
        };
        Self {
            index,
            bodies: contact.bodies.map(|body| body.index()),
            second_is_dynamic: b.is_dynamic(),
            softness,
            bias,
            friction: contact.friction,
            cohesion: contact.cohesion,
            normal_mass: 1.0 / (inverse_mass(NORMAL, NORMAL) + softness.z),
            normal_to_tangents: Vec2::new(inverse_mass(0, NORMAL), inverse_mass(1, NORMAL)),
            cone: FrictionCone::new(
                inverse_mass(0, 0) + softness.x,
                inverse_mass(0, 1),
                inverse_mass(1, 1) + softness.y,
            ),
            common_mass: contact.shear.is_none().then(|| 1.0 / (largest_row_sum(inverse_mass) + softness.z)),
            impulse: contact.impulse,
            sides: [side_a, side_b],
            rotor,
        }
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        self.apply(&self.impulse, velocities);
    }

    /// Updates the three impulses once, and returns the residual before the update.
    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities, sor: Option<&Sor>) -> f64 {
        let rates = |side: usize| {
            let velocity = &velocities.bodies[self.bodies[side]];
            Vec3::from(map3(
                #[inline(always)]
                |row| self.sides[side][row].jacobian.dot(velocity),
            ))
        };
        let mut residual = self.bias + self.softness.component_mul(&self.impulse) + rates(0);
        if self.second_is_dynamic {
            residual += rates(1);
        }
        if let Some(rotor) = &self.rotor {
            residual += rotor.arms * velocities.shafts[rotor.shaft];
        }

        if let Some((sor, mass)) = sor.zip(self.common_mass) {
            let step = sor.relaxation * mass;
            let change = cone::project(self.impulse - residual * step, self.friction) - self.impulse;
            self.apply(&(change * sor.smoothing), velocities);
            self.impulse += change * sor.smoothing;
            return change.amax() / step;
        }
        let normal = (self.impulse.z - self.normal_mass * residual.z).max(0.0);
        let slip = residual.xy() + self.normal_to_tangents * (normal - self.impulse.z);
        let impulse =
            self.cone.solve(&self.impulse.xy(), &slip, self.friction * normal + self.cohesion).push(normal);
        let change = impulse - std::mem::replace(&mut self.impulse, impulse);
        self.apply(&change, velocities);
        (change.z.abs() / self.normal_mass).max(self.cone.residual(&change.xy()))
    }

    pub fn store(&self, contacts: &mut [PointContact]) {
        contacts[self.index].impulse = self.impulse;
    }

    #[inline(always)]
    fn apply(&self, impulse: &Vec3, velocities: &mut Velocities) {
        for side in 0..1 + usize::from(self.second_is_dynamic) {
            let mut velocity = velocities.bodies[self.bodies[side]];
            for (row, &impulse) in self.sides[side].iter().zip(impulse) {
                velocity.add_scaled(&row.response, impulse);
            }
            velocities.bodies[self.bodies[side]] = velocity;
        }
        if let Some(rotor) = &self.rotor {
            velocities.shafts[rotor.shaft] += rotor.arms.dot(impulse) * rotor.inverse_inertia;
        }
    }
}

/// The softness and the velocity bias of the three rows.
#[inline(always)]
fn softness_and_bias(contact: &PointContact, dt: f64) -> (Vec3, Vec3) {
    let (softness, bias) =
        contact.shear.as_ref().map_or_else(Default::default, |shear| shear.softness_and_bias(dt));
    let terms = contact.spring.row_terms(dt);
    let normal_bias = contact.rebound.map_or(terms.one_sided_bias(contact.separation, dt), |speed| -speed);
    (softness.push(terms.softness), bias.push(normal_bias))
}

/// The largest absolute row sum of a 3 × 3 block. No eigenvalue exceeds it, so with its inverse as the step
/// length, any relaxation factor below 2 converges.
fn largest_row_sum(entry: impl Fn(usize, usize) -> f64) -> f64 {
    (0..3).map(|row| (0..3).map(|column| entry(row, column).abs()).sum()).fold(0.0, f64::max)
}
