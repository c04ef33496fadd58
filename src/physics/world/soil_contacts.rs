//! Contacts of rigid shapes with deformable soil. A pair's footprint is treated as a Bekker plate, and each
//! contact point carries an equal share of its area on an elastoplastic spring.

use std::f64::consts::PI;

use super::World;
use super::contacts::{centroid, is_rigid, soil_under};
use crate::math::{Lanes, Vec2, Vec3, tangent_basis};
use crate::physics::collision::{Collider, ManifoldPoint};
use crate::physics::dynamics::{CompliantContact, Shear};
use crate::physics::geometry::{Convex, Core, Shape};
use crate::physics::soil::Soil;

/// Estimates the footprint's area, m², and its width for Bekker's equation, m. The footprint of a corner or a
/// round shape grows with sinkage.
fn footprint(collider: &Collider, points: &[ManifoldPoint]) -> (f64, f64) {
    let (normal, sinkage) = (
        points[0].proximity.normal,
        points.iter().fold(0.002, |deepest: f64, point| deepest.max(-point.proximity.separation)),
    );
    // A cylinder that stands on a cap has a circular footprint.
    if let Shape::Convex(Convex { core: Core::Cylinder { radius, .. }, margin }) = collider.shape
        && collider.pose.axis(2).dot(&normal).abs() > 0.99
    {
        return (PI * (radius + margin).powi(2), radius + margin);
    }
    let side = |from: usize, to: usize| {
        points[to % points.len()].proximity.point - points[from % points.len()].proximity.point
    };
    // A quadrilateral's area is half the cross product of its diagonals. The corners are unordered, but of
    // the three ways to pair them, the diagonals give the largest product.
    let flat_area = [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]]
        .map(|[a, b, c, d]| side(a, b).cross(&side(c, d)).norm() / 2.0)
        .into_iter()
        .fold(0.0, f64::max);
    let mut sides = [1, 2, 3].map(|to| side(0, to).norm());
    sides.sort_unstable_by(f64::total_cmp);
    let radius = collider.shape.bounds(&crate::math::Pose::IDENTITY).size().min() / 2.0;
    // A round shape cuts the surface in a chord of about 2·√(2·radius·sinkage).
    let chord = 2.0 * (2.0 * radius * sinkage.min(radius / 2.0)).sqrt();
    let round_area = chord * (sides[2] + PI / 4.0 * chord);
    if flat_area > round_area || points.len() == 4 {
        (flat_area.max(1e-6), sides[0].max(1e-3))
    } else {
        (round_area.max(1e-6), chord.max(1e-3))
    }
}

impl World {
    /// Adds a compliant contact for each rigid pair on soil, and updates the plastic sinkage of its points.
    /// Returns the index of the first new contact.
    pub(super) fn create_soil_contacts(&mut self) -> usize {
        let (first, Self { pairs, colliders, system, collider_bodies, dt, has_soil, .. }) =
            (self.system.compliant_contacts.len(), self);
        if !*has_soil {
            return first;
        }
        pairs.for_each_touching(|pair| {
            let Some(soil) = is_rigid(pair, colliders).then(|| soil_under(pair, colliders)).flatten() else {
                return;
            };
            let count = pair.manifold.points.len().min(4);
            let points = &mut pair.manifold.points[..count];
            let ((area, width), axes, centre) = (
                footprint(&colliders[pair.a], points),
                tangent_basis(points[0].proximity.normal),
                centroid(points),
            );
            let (mut offsets, mut gaps, mut impulses, mut contact_fraction) =
                ([Lanes::default(); 2], Lanes::splat(CompliantContact::NO_CORNER), Lanes::default(), 0.0);
            for (lane, point) in points.iter_mut().enumerate() {
                point.plastic_sinkage =
                    soil.permanent_set(point.plastic_sinkage, -point.proximity.separation, width);
                (0..2).for_each(|axis| {
                    offsets[axis].0[lane] = axes[axis].dot(&(point.proximity.point - centre))
                });
                (gaps.0[lane], impulses.0[lane]) = (
                    point.proximity.separation + point.plastic_sinkage,
                    axes[2].dot(&point.impulse).max(0.0),
                );
                contact_fraction += f64::from(gaps.0[lane] < 0.0) / count as f64;
            }
            let (friction, depth): (Vec3, f64) = (
                points.iter().map(|point| point.impulse).sum(),
                points.iter().map(|point| point.proximity.separation.min(0.0)).sum(),
            );
            // A very stiff damper makes the contact stick, with no elastic shear, until friction and cohesion
            // yield.
            let sticking = crate::physics::dynamics::Spring { stiffness: 0.0, damping: 1e12 };
            system.compliant_contacts.add(CompliantContact {
                bodies: [pair.a, pair.b].map(|collider| collider_bodies[collider.index()]),
                point: centre + axes[2] * (depth / count as f64),
                axes,
                offsets,
                gaps,
                spring: Soil::spring(area / count as f64),
                friction: soil.tan_phi,
                // A shape that slides must also push over the wall of soil ahead of it.
                cohesion: (soil.cohesion * area + soil.passive_resistance(-depth / count as f64) * width)
                    * contact_fraction
                    * *dt,
                shear: Shear {
                    springs: [sticking; 2],
                    creep: Vec2::zeros(),
                    drift: Vec2::zeros(),
                    deflection: Vec2::zeros(),
                },
                corner_impulses: impulses,
                friction_impulse: Vec2::new(axes[0].dot(&friction), axes[1].dot(&friction)),
            });
        });
        first
    }

    /// Stores the solved impulses in the manifolds for warm starting. It must visit the pairs in the same
    /// order as `create_soil_contacts`, whose result is `first_contact`.
    pub(super) fn store_soil_impulses(&mut self, first_contact: usize) {
        if self.system.compliant_contacts.len() == first_contact {
            return;
        }
        let mut contacts = self.system.compliant_contacts.iter().skip(first_contact);
        self.pairs.for_each_touching(|pair| {
            let is_on_soil = is_rigid(pair, &self.colliders) && soil_under(pair, &self.colliders).is_some();
            let Some(contact) = is_on_soil.then(|| contacts.next()).flatten() else { return };
            let friction = (contact.axes[0] * contact.friction_impulse.x
                + contact.axes[1] * contact.friction_impulse.y)
                / pair.manifold.points.len().min(4) as f64;
            pair.manifold
                .points
                .iter_mut()
                .zip(contact.corner_impulses.0)
                .for_each(|(point, impulse)| point.impulse = contact.axes[2] * impulse + friction);
        });
    }
}
