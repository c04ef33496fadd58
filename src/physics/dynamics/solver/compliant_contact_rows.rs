//! A pad's corners, one in each SIMD lane, and its friction. The corners are soft, so they are
//! relaxed together (Jacobi), with a step that the row sums of their block make safe.

use super::Velocities;
use super::cone::Cone;
use crate::math::{Lanes, Vec2, Vec3};
use crate::physics::Id;
use crate::physics::dynamics::{Body, CompliantContact, Motion, System, Twist};

#[derive(Clone, Default)]
pub struct CompliantContactRows {
    /// From each dynamic body's centre of mass to the pad's point.
    arms: [Vec3; 2],
    second_is_dynamic: bool,
    index: usize,
    softness: f64,
    bias: Lanes,
    masses: Lanes,
    shear_softness: Vec2,
    shear_bias: Vec2,
    cone: Cone,
    corners: Lanes,
    friction: Vec2,
}

/// The velocity at the pad's point along its three axes, and each corner's along the normal.
#[inline(always)]
fn rates(pad: &CompliantContact, at_point: &Vec3, spin: &Vec3) -> (Vec2, Lanes) {
    let [u, w, normal] = &pad.axes;
    let corners = pad.offsets[1] * spin.dot(u) - pad.offsets[0] * spin.dot(w) + at_point.dot(normal);
    (Vec2::new(at_point.dot(u), at_point.dot(w)), corners)
}

/// A body's mobility at the pad: among the normal and the two tilts, and among the two tangents.
#[inline(always)]
fn mobility(body: &Body, arm: &Vec3, [u, w, normal]: &[Vec3; 3]) -> [f64; 9] {
    let turn = |angular: Vec3| body.response(&Twist { linear: Vec3::zeros(), angular }).angular;
    let (by_u, by_w, by_normal, linear) =
        (arm.cross(u), arm.cross(w), arm.cross(normal), body.inverse_mass());
    let (about_u, about_w, from_u) = (turn(*u), turn(*w), turn(by_u));
    [
        linear + by_normal.dot(&turn(by_normal)),
        by_normal.dot(&about_u),
        by_normal.dot(&about_w),
        u.dot(&about_u),
        u.dot(&about_w),
        w.dot(&about_w),
        linear + by_u.dot(&from_u),
        by_w.dot(&from_u),
        linear + by_w.dot(&turn(by_w)),
    ]
}

impl CompliantContactRows {
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, pad: &CompliantContact, system: &System, dt: f64) {
        let (a, b, terms) =
            (&system.bodies[pad.bodies[0]], &system.bodies[pad.bodies[1]], pad.spring.row_terms(dt));
        self.arms = [pad.point - a.pose().position, pad.point - b.pose().position];
        (self.index, self.second_is_dynamic, self.softness) = (index, b.is_dynamic(), terms.softness);
        (self.corners, self.friction) = (pad.corner_impulses, pad.friction_impulse);
        (self.shear_softness, self.shear_bias) = pad.shear.softness_and_bias(dt);
        self.bias = pad.gaps.map(|gap| terms.one_sided_bias(gap, dt));
        let mut sums = mobility(a, &self.arms[0], &pad.axes);
        match b.motion() {
            Motion::Static => {}
            Motion::Kinematic => {
                let (sliding, rising) = rates(pad, &b.velocity_at(&pad.point), &b.velocity.angular);
                (self.shear_bias, self.bias) = (self.shear_bias - sliding, self.bias - rising);
            }
            Motion::Dynamic => sums
                .iter_mut()
                .zip(mobility(b, &self.arms[1], &pad.axes))
                .for_each(|(sum, more)| *sum += more),
        }

        let [nn, nu, nw, uu, uw, ww, xx, xy, yy] = sums;
        self.cone = Cone::new(xx + self.shear_softness.x, xy, yy + self.shear_softness.y);
        // A corner's row is the normal's, plus its offsets times the two tilts'.
        let [along, across] = pad.offsets;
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
        let pad = &system.compliant_contacts[Id::new(self.index)];
        let Twist { linear, angular: mut spin } = velocities.bodies[pad.bodies[0].index()];
        let mut at_point = linear + spin.cross(&self.arms[0]);
        if self.second_is_dynamic {
            let other = &velocities.bodies[pad.bodies[1].index()];
            (at_point, spin) =
                (at_point - other.linear - other.angular.cross(&self.arms[1]), spin - other.angular);
        }
        let (sliding, rising) = rates(pad, &at_point, &spin);
        let corners = self.corners - self.masses * (rising + self.bias + self.corners * self.softness);
        let corners = corners.map(|impulse| if impulse < 0.0 { 0.0 } else { impulse });
        let slip = sliding + self.shear_bias + self.shear_softness.component_mul(&self.friction);
        let friction = self.cone.solve(&self.friction, &slip, pad.friction * corners.sum() + pad.cohesion);
        self.apply(corners - self.corners, &(friction - self.friction), system, velocities);
        let residual = ((corners - self.corners) / self.masses).map(f64::abs).max();
        let residual = residual.max(self.cone.residual(&(friction - self.friction)));
        (self.corners, self.friction) = (corners, friction);
        residual
    }

    pub fn store(&self, pads: &mut [CompliantContact]) {
        (pads[self.index].corner_impulses, pads[self.index].friction_impulse) = (self.corners, self.friction);
    }

    #[inline(always)]
    fn apply(&self, corners: Lanes, friction: &Vec2, system: &System, velocities: &mut Velocities) {
        let pad = &system.compliant_contacts[Id::new(self.index)];
        let [u, w, normal] = &pad.axes;
        let linear = u * friction.x + w * friction.y + normal * corners.sum();
        let moment = u * (corners * pad.offsets[1]).sum() - w * (corners * pad.offsets[0]).sum();
        let response = system.bodies[pad.bodies[0]]
            .response(&Twist { linear, angular: moment + self.arms[0].cross(&linear) });
        velocities.bodies[pad.bodies[0].index()].add_scaled(&response, 1.0);
        if self.second_is_dynamic {
            let response = system.bodies[pad.bodies[1]]
                .response(&Twist { linear, angular: moment + self.arms[1].cross(&linear) });
            velocities.bodies[pad.bodies[1].index()].add_scaled(&response, -1.0);
        }
    }
}
