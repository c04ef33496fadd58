//! The contact between one shoe's pad and one hard surface.

use super::rubber::{HardeningSpring, RECOVERY_SPEED};
use crate::math::{Lanes, Pose, Vec2, Vec3, tangent_basis};
use crate::physics::collision::{Collider, Proximity};
use crate::physics::dynamics::{Body, CompliantContact, Motion, Shear, Spring};
use crate::physics::{Id, World, save_state};

/// A new manifold continues an old one with the same collider if the cosine between their normals exceeds
/// this.
const SAME_SURFACE_COSINE: f64 = 0.9;

/// The springs of a shoe's rubber pad.
#[derive(Clone, Copy)]
pub struct Pad {
    /// The normal spring at each of a contact's four corners: a quarter of the pad.
    pub corner: HardeningSpring,
    pub shear: Spring,
}

/// Up to four corners of a shoe that touch one surface, and share its normal.
#[derive(Clone, Default)]
pub struct ShoeManifold {
    collider: Id<Collider>,
    other: Id<Body>,
    /// Two tangents, then the normal.
    axes: [Vec3; 3],
    friction: f64,
    /// The x, y and z of each corner in the shoe's frame, m.
    corners: [Lanes; 3],
    /// The surface's coordinate along the normal at each corner, m. An unused lane holds
    /// `-CompliantContact::NO_CORNER`.
    levels: Lanes,
    /// From the shoe's centre to the centre of pressure, at which the friction acts, m. Like `offsets`, it
    /// dates from when the corners were found, since when they have hardly moved.
    arm: Vec3,
    /// The corners' offsets from that point along each tangent, m.
    offsets: [Lanes; 2],
    /// The normal impulses of the last step, N·s.
    corner_impulses: Lanes,
    /// The pad's elastic shear deflection along the two tangents, m.
    deflection: Vec2,
    friction_impulse: Vec2,
    /// The index in `Chain::contacts` of this step's constraint.
    constraint: usize,
}

save_state!(ShoeManifold {
    collider, other, axes, friction, corners, levels, arm, offsets, corner_impulses, deflection, friction_impulse;
    skip: constraint
});

impl ShoeManifold {
    /// Makes a manifold from one to four `points` that share a normal.
    #[inline(always)]
    pub fn new(
        collider: Id<Collider>,
        other: Id<Body>,
        points: &[Proximity],
        shoe: &Pose,
        friction: f64,
    ) -> Self {
        let normal = points[0].normal;
        let (mut corners, mut levels) = ([Lanes::default(); 3], Lanes::splat(-CompliantContact::NO_CORNER));
        for lane in 0..4 {
            let at = points.get(lane).unwrap_or(&points[0]);
            let on_shoe = shoe.local_point(&(at.point + normal * at.separation));
            (0..3).for_each(|axis| corners[axis].0[lane] = on_shoe[axis]);
            if lane < points.len() {
                levels.0[lane] = normal.dot(&at.point);
            }
        }
        let mut manifold = Self {
            collider,
            other,
            axes: tangent_basis(normal),
            friction,
            corners,
            levels,
            ..Self::default()
        };
        let [u, w, _] = manifold.axes;
        let (by_u, by_w, heights) =
            (manifold.along(shoe, &u), manifold.along(shoe, &w), manifold.along(shoe, &normal));
        // The minimum depth keeps the centre of pressure defined when no corner touches.
        let depths = (levels - heights - normal.dot(&shoe.position)).at_least(Lanes::splat(1e-9));
        let weights = depths * (1.0 / depths.sum());
        let (centre_u, centre_w) = ((by_u * weights).sum(), (by_w * weights).sum());
        manifold.arm = u * centre_u + w * centre_w + normal * (heights * weights).sum();
        manifold.offsets = [by_u - centre_u, by_w - centre_w];
        manifold
    }

    /// The corners' offsets from the shoe's centre along the world vector `axis`.
    #[inline(always)]
    fn along(&self, shoe: &Pose, axis: &Vec3) -> Lanes {
        let local = shoe.local_vector(axis);
        self.corners[0] * local.x + self.corners[1] * local.y + self.corners[2] * local.z
    }

    /// How far the deepest corner is below the surface, m.
    #[inline(always)]
    fn depth(&self, shoe: &Pose) -> f64 {
        (self.levels - self.along(shoe, &self.axes[2])).max() - self.axes[2].dot(&shoe.position)
    }

    /// Takes over the state of the one of `earlier` that is on the same surface, if any. A corner that has moved
    /// less than `tolerance` in the shoe's frame keeps its impulse.
    ///
    /// An overlap that no motion has caused, as of a shoe that starts inside the ground, is taken up gradually,
    /// so that it gives the pad no energy from nowhere. Returns `false` while some of it remains.
    #[inline(always)]
    pub fn continue_from(&mut self, earlier: &[Self], shoe: &Pose, tolerance: f64, dt: f64) -> bool {
        let same_body =
            || earlier.iter().filter(|old| old.collider == self.collider && old.other == self.other);
        let depth_before = same_body().map(|old| old.depth(shoe)).fold(0.0, f64::max);
        if let Some(old) = same_body().find(|old| old.axes[2].dot(&self.axes[2]) > SAME_SURFACE_COSINE) {
            self.inherit(old, tolerance);
        }
        let excess = self.depth(shoe) - depth_before - RECOVERY_SPEED * dt;
        if excess > 0.0 {
            self.levels = self.levels - excess;
        }
        excess <= 0.0
    }

    #[inline(always)]
    fn inherit(&mut self, old: &Self, tolerance: f64) {
        let reproject = |along: &Vec2| {
            let in_world = old.axes[0] * along.x + old.axes[1] * along.y;
            Vec2::new(self.axes[0].dot(&in_world), self.axes[1].dot(&in_world))
        };
        (self.deflection, self.friction_impulse) =
            (reproject(&old.deflection), reproject(&old.friction_impulse));
        let is_used = (self.levels + CompliantContact::NO_CORNER / 2.0)
            .if_positive(Lanes::splat(1.0), Lanes::default());
        let mut kept = Lanes::default();
        for lane in 0..4 {
            let apart = |axis: usize| (self.corners[axis] - old.corners[axis].0[lane]).map(f64::abs);
            let is_same = Lanes::splat(tolerance) - (apart(0) + apart(1) + apart(2));
            kept = kept + is_same.if_positive(is_used * old.corner_impulses.0[lane], Lanes::default());
        }
        // The total limits the friction, so it is kept even if the corners have changed.
        let shares = kept + is_used * 1e-12;
        self.corner_impulses = shares * (old.corner_impulses.sum() / shares.sum());
    }

    /// Appends the constraint for the present pose of `shoe` to `contacts`.
    #[inline(always)]
    pub fn add_constraint(
        &mut self,
        shoe: Id<Body>,
        pad: &Pad,
        world: &World,
        contacts: &mut Vec<CompliantContact>,
    ) {
        let (body, other, normal) = (&world[shoe], &world[self.other], &self.axes[2]);
        let gaps =
            self.along(body.pose(), normal) + (Lanes::splat(normal.dot(&body.pose().position)) - self.levels);
        let point = body.pose().position + self.arm;
        let mut velocity = body.velocity.linear + body.velocity.angular.cross(&self.arm);
        if other.motion() != Motion::Static {
            velocity -= other.velocity_at(&point);
        }
        let (gap, closing_speed) = (-(gaps * -1.0).max(), -velocity.dot(normal));
        self.constraint = contacts.len();
        contacts.push(CompliantContact {
            bodies: [shoe, self.other],
            point,
            axes: self.axes,
            offsets: self.offsets,
            gaps,
            spring: pad.corner.secant(gap, closing_speed * world.dt()),
            friction: self.friction,
            cohesion: 0.0,
            shear: Shear {
                springs: [pad.shear; 2],
                creep: Vec2::zeros(),
                drift: Vec2::zeros(),
                deflection: self.deflection,
            },
            corner_impulses: self.corner_impulses,
            friction_impulse: self.friction_impulse,
        });
    }

    /// Stores the impulses and the shear deflection, and moves the surface with its body.
    #[inline(always)]
    pub fn after_solve(&mut self, contacts: &[CompliantContact], world: &World) {
        let (contact, other, dt) = (&contacts[self.constraint], &world[self.other], world.dt());
        (self.corner_impulses, self.friction_impulse) = (contact.corner_impulses, contact.friction_impulse);
        self.deflection = contact.shear.deflection_after(&(contact.friction_impulse * (1.0 / dt)), dt);
        if other.motion() != Motion::Static {
            self.levels = self.levels
                + contact.rates(&other.velocity_at(&contact.point), &other.velocity.angular).1 * dt;
        }
    }
}
