//! The solver rows of a `CompliantContact`: four normal rows, one corner in each SIMD lane, and two friction
//! rows.
//!
//! The corners are soft, so they are relaxed simultaneously (Jacobi). Each corner's step is the inverse of
//! its absolute row sum in their 4 × 4 block, which keeps the iteration stable.

use super::Velocities;
use super::cone::FrictionCone;
use crate::math::{Lanes, Vec2, Vec3};
use crate::physics::Id;
use crate::physics::dynamics::{Body, CompliantContact, Motion, System, Twist};

/// The rows of one compliant contact. Its axes and offsets are read from the `System`, not copied.
#[derive(Clone, Default)]
pub struct CompliantContactRows {
    /// The vector from each body's centre of mass to the contact's `point`.
    arms: [Vec3; 2],
    second_is_dynamic: bool,
    /// Index of the contact in `System::compliant_contacts`.
    index: usize,
    softness: f64,
    bias: Lanes,
    /// The Jacobi step of each corner: its change of impulse per unit velocity error.
    masses: Lanes,
    shear_softness: Vec2,
    shear_bias: Vec2,
    cone: FrictionCone,
    /// The accumulated normal impulse of each corner, N·s.
    corners: Lanes,
    /// The accumulated friction impulse, N·s.
    friction: Vec2,
}

/// One body's terms of the inverse effective mass at the contact, as `[nn, nu, nw, uu, uw, ww, xx, xy, yy]`.
/// Here n is translation along the normal, u and w are tilts about the two tangents, and x and y are
/// translations along them.
#[inline(always)]
fn inverse_mass_terms(body: &Body, arm: &Vec3, [u, w, normal]: &[Vec3; 3]) -> [f64; 9] {
    let angular_response = |angular: Vec3| body.response(&Twist { linear: Vec3::zeros(), angular }).angular;
    let (by_u, by_w, by_normal, linear) =
        (arm.cross(u), arm.cross(w), arm.cross(normal), body.inverse_mass());
    let (about_u, about_w, from_u) = (angular_response(*u), angular_response(*w), angular_response(by_u));
    [
        linear + by_normal.dot(&angular_response(by_normal)),
        by_normal.dot(&about_u),
        by_normal.dot(&about_w),
        u.dot(&about_u),
        u.dot(&about_w),
        w.dot(&about_w),
        linear + by_u.dot(&from_u),
        by_w.dot(&from_u),
        linear + by_w.dot(&angular_response(by_w)),
    ]
}

impl CompliantContactRows {
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, contact: &CompliantContact, system: &System, dt: f64) {
        let (a, b, terms) = (
            &system.bodies[contact.bodies[0]],
            &system.bodies[contact.bodies[1]],
            contact.spring.row_terms(dt),
        );
        self.arms = [contact.point - a.pose().position, contact.point - b.pose().position];
        (self.index, self.second_is_dynamic, self.softness) = (index, b.is_dynamic(), terms.softness);
        (self.corners, self.friction) = (contact.corner_impulses, contact.friction_impulse);
        (self.shear_softness, self.shear_bias) = contact.shear.softness_and_bias(dt);
        self.bias = contact.gaps.map(|gap| terms.one_sided_bias(gap, dt));
        let mut sums = inverse_mass_terms(a, &self.arms[0], &contact.axes);
        match b.motion() {
            Motion::Static => {}
            Motion::Kinematic => {
                // A kinematic body's velocity is constant during the solve, so it is folded into the biases.
                let (sliding, separating) =
                    contact.rates(&b.velocity_at(&contact.point), &b.velocity.angular);
                (self.shear_bias, self.bias) = (self.shear_bias - sliding, self.bias - separating);
            }
            Motion::Dynamic => sums
                .iter_mut()
                .zip(inverse_mass_terms(b, &self.arms[1], &contact.axes))
                .for_each(|(sum, term)| *sum += term),
        }

        let [nn, nu, nw, uu, uw, ww, xx, xy, yy] = sums;
        self.cone = FrictionCone::new(xx + self.shear_softness.x, xy, yy + self.shear_softness.y);
        // A corner's Jacobian is that of the normal, plus the corner's offsets times those of the two tilts.
        let [along, across] = contact.offsets;
        let (rise, tilt_u, tilt_w) =
            (across * nu - along * nw + nn, across * uu - along * uw + nu, across * uw - along * ww + nw);
        let mut row_sums = Lanes::splat(terms.softness);
        for corner in 0..4 {
            row_sums = row_sums + (rise + tilt_u * across.0[corner] - tilt_w * along.0[corner]).map(f64::abs);
        }
        self.masses = Lanes::splat(1.0) / row_sums;
    }

    #[inline(always)]
    pub fn warm_start(&self, system: &System, velocities: &mut Velocities) {
        self.apply(self.corners, &self.friction, system, velocities);
    }

    #[inline(always)]
    pub fn solve(&mut self, system: &System, velocities: &mut Velocities) -> f64 {
        let contact = &system.compliant_contacts[Id::new(self.index)];
        let Twist { linear, angular: mut spin } = velocities.bodies[contact.bodies[0].index()];
        let mut at_point = linear + spin.cross(&self.arms[0]);
        if self.second_is_dynamic {
            let other = &velocities.bodies[contact.bodies[1].index()];
            (at_point, spin) =
                (at_point - other.linear - other.angular.cross(&self.arms[1]), spin - other.angular);
        }
        let (sliding, separating) = contact.rates(&at_point, &spin);
        let corners = self.corners - self.masses * (separating + self.bias + self.corners * self.softness);
        let corners = corners.map(|impulse| if impulse < 0.0 { 0.0 } else { impulse });
        let slip = sliding + self.shear_bias + self.shear_softness.component_mul(&self.friction);
        let friction =
            self.cone.solve(&self.friction, &slip, contact.friction * corners.sum() + contact.cohesion);
        self.apply(corners - self.corners, &(friction - self.friction), system, velocities);
        let residual = ((corners - self.corners) / self.masses).map(f64::abs).max();
        let residual = residual.max(self.cone.residual(&(friction - self.friction)));
        (self.corners, self.friction) = (corners, friction);
        residual
    }

    pub fn store(&self, contacts: &mut [CompliantContact]) {
        (contacts[self.index].corner_impulses, contacts[self.index].friction_impulse) =
            (self.corners, self.friction);
    }

    #[inline(always)]
    fn apply(&self, corners: Lanes, friction: &Vec2, system: &System, velocities: &mut Velocities) {
        let contact = &system.compliant_contacts[Id::new(self.index)];
        for (side, sign) in [(0, 1.0), (1, -1.0)].into_iter().take(1 + usize::from(self.second_is_dynamic)) {
            let (body, impulse) =
                (contact.bodies[side], contact.impulse_about(&self.arms[side], corners, friction));
            velocities.bodies[body.index()].add_scaled(&system.bodies[body].response(&impulse), sign);
        }
    }
}
