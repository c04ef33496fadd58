//! Converts manifolds into the solver's contact constraints, and stores the solved impulses back in the
//! manifolds for warm starting.

use super::World;
use crate::math::{Lanes, Vec3, tangent_basis};
use crate::physics::Id;
use crate::physics::collision::{Collider, ManifoldPoint, Pair, Proximity, Response};
use crate::physics::dynamics::{Body, ContactConstraint, PointContact, hard_spring};
use crate::physics::soil::Soil;

/// Above this closing speed a contact is an impact, which is rigid and may bounce, m/s.
const IMPACT_SPEED: f64 = 0.2;

/// The data that all contact points of one pair share. The arrays hold A and then B.
struct PairContext<'a> {
    ids: [Id<Body>; 2],
    bodies: [&'a Body; 2],
    friction: f64,
    restitution: f64,
    dt: f64,
}

/// Whether the pair has contact points that the engine must solve, as opposed to report.
pub(super) fn is_rigid(pair: &Pair, colliders: &[Collider]) -> bool {
    !pair.manifold.points.is_empty() && colliders[pair.a.index()].response == Response::Rigid
}

/// The soil of collider B at the position of collider A, if any. Only the ground has soil, and the ground is
/// always B.
#[inline]
pub(super) fn soil_under(pair: &Pair, colliders: &[Collider]) -> Option<Soil> {
    let [a, b] = [pair.a, pair.b].map(|collider| &colliders[collider.index()]);
    b.has_soil().then(|| b.material_at(&a.pose.position).soil).flatten()
}

/// Whether the engine must solve the pair's contacts, and they are not on soil.
#[inline(always)]
fn is_hard(pair: &Pair, colliders: &[Collider]) -> bool {
    is_rigid(pair, colliders) && soil_under(pair, colliders).is_none()
}

/// Whether two points belong to the same surface. The narrow phase gives such points bit-identical normals.
fn is_same_surface(a: &ManifoldPoint, b: &ManifoldPoint) -> bool {
    a.proximity.normal == b.proximity.normal
}

pub(super) fn centroid(points: &[ManifoldPoint]) -> Vec3 {
    points.iter().map(|point| point.proximity.point).sum::<Vec3>() / points.len() as f64
}

/// Applies a rolling resistance torque of `coefficient` × normal load × rolling radius, using the last step's
/// load. The torque is capped so that it cannot reverse the rolling.
fn apply_rolling_resistance(body: &mut Body, points: &[ManifoldPoint], coefficient: f64, dt: f64) {
    let (Proximity { point, normal, .. }, spin) = (points[0].proximity, body.velocity.angular);
    let rolling = spin - normal * normal.dot(&spin);
    let Some(axis) = rolling.try_normalize(1e-9) else { return };
    let impulse = points.iter().map(|point| point.impulse.dot(&normal).abs()).sum::<f64>();
    let radius = normal.dot(&(body.pose().position - point)).abs();
    let stopping_impulse = rolling.norm() * radius * radius / body.inverse_mass();
    body.load.angular -= axis * ((coefficient * impulse * radius).min(stopping_impulse) / dt);
}

impl World {
    /// Creates the constraints of the hard pairs: a `ContactConstraint` for each surface under sequential
    /// impulses, or a `PointContact` for each point under SOR. Returns the index at which the new point
    /// contacts start, after those that the owners of colliders have added.
    #[inline(always)]
    pub(super) fn create_contacts(&mut self) -> usize {
        let (first_contact, system) = (self.system.point_contacts.len(), &mut self.system);
        let iterations =
            self.solver.spec.sor().map(|sor| f64::from(self.solver.spec.passes()) * sor.weight().min(1.0));
        for pair in self.pairs.touching().filter(|pair| is_hard(pair, &self.colliders)) {
            let (a, b) = (&self.colliders[pair.a], &self.colliders[pair.b]);
            let material_point = if a.material_map.is_some() || b.material_map.is_some() {
                centroid(&pair.manifold.points)
            } else {
                Vec3::zeros()
            };
            let (a, b) = (a.material_at(&material_point), b.material_at(&material_point));
            let ids = [pair.a, pair.b].map(|collider| self.collider_bodies[collider.index()]);
            let (friction, restitution) =
                (a.surface.combined_friction(&b.surface), a.surface.combined_restitution(&b.surface));
            if a.rolling_resistance + b.rolling_resistance > 0.0 {
                let body = ids[usize::from(a.rolling_resistance > 0.0)];
                apply_rolling_resistance(
                    &mut system.bodies[body],
                    &pair.manifold.points,
                    a.rolling_resistance + b.rolling_resistance,
                    self.dt,
                );
            }
            let context = PairContext {
                ids,
                bodies: ids.map(|body| &system.bodies[body]),
                friction,
                restitution,
                dt: self.dt,
            };
            if let Some(iterations) = iterations {
                pair.manifold.points.iter().for_each(|point| {
                    _ = system.point_contacts.add(context.point_contact(point, iterations))
                });
            } else {
                for points in
                    pair.manifold.points.chunk_by(is_same_surface).flat_map(|points| points.chunks(4))
                {
                    system.contact_constraints.add(context.contact_constraint(points));
                }
            }
        }
        first_contact
    }

    /// Stores the solved impulses in the manifolds for warm starting. It must visit pairs and points in the
    /// same order as `create_contacts`. A bounce does not predict the next step's load, so it stores zero.
    pub(super) fn store_impulses(&mut self, first_contact: usize) {
        let mut constraints = self.system.contact_constraints.iter();
        let mut contacts = self.system.point_contacts.iter().skip(first_contact);
        self.pairs.for_each_touching(|pair| {
            if !is_hard(pair, &self.colliders) {
                return;
            }
            for (point, contact) in pair.manifold.points.iter_mut().zip(&mut contacts) {
                let warm_start = if contact.rebound.is_some() { Vec3::zeros() } else { contact.impulse };
                point.impulse = contact.axes[0] * warm_start.x
                    + contact.axes[1] * warm_start.y
                    + contact.axes[2] * warm_start.z;
            }
            let surfaces =
                pair.manifold.points.chunk_by_mut(is_same_surface).flat_map(|points| points.chunks_mut(4));
            // Each point gets a share of its constraint's friction in proportion to its normal impulse.
            for (points, constraint) in surfaces.zip(&mut constraints) {
                let (load, friction) = (constraint.impulses.sum(), constraint.friction_impulse);
                let has_bounced = constraint.rebounds.is_some_and(|speeds| speeds.max() > 0.0);
                let inverse_load = if load > 0.0 && !has_bounced { 1.0 / load } else { 0.0 };
                let per_impulse = (constraint.axes[0] * friction.x
                    + constraint.axes[1] * friction.y
                    + constraint.axes[2] * load)
                    * inverse_load;
                for (point, impulse) in points.iter_mut().zip(constraint.impulses.0) {
                    (point.impulse, point.twist_impulse) =
                        (per_impulse * impulse, friction.z * inverse_load * impulse);
                }
            }
        });
        debug_assert!(constraints.next().is_none(), "every contact constraint must match a manifold");
    }
}

impl PairContext<'_> {
    /// If the point has an impact in this step, the separating speed that restitution requires, m/s.
    #[inline(always)]
    fn rebound(&self, proximity: &Proximity) -> Option<f64> {
        let closing_speed = (self.bodies[1].velocity_at(&proximity.point)
            - self.bodies[0].velocity_at(&proximity.point))
        .dot(&proximity.normal);
        (closing_speed > IMPACT_SPEED && closing_speed * self.dt >= proximity.separation)
            .then_some(self.restitution * closing_speed)
    }

    /// Builds the SOR constraint for one point. `iterations` is the effective number of solver iterations,
    /// which sets the contact's stiffness.
    fn point_contact(&self, point: &ManifoldPoint, iterations: f64) -> PointContact {
        let (proximity, axes, rebound) =
            (&point.proximity, tangent_basis(point.proximity.normal), self.rebound(&point.proximity));
        // SOR uses one step length for all three rows, so the stiffness is based on the sum of their inverse
        // effective masses, which the largest dominates.
        let inverse_masses = axes.map(|axis| {
            self.bodies.iter().map(|body| body.inverse_effective_mass(&proximity.point, &axis)).sum()
        });
        PointContact {
            bodies: self.ids,
            point: proximity.point,
            axes,
            separation: proximity.separation,
            spring: hard_spring(
                rebound.is_none().then_some(iterations),
                Vec3::from(inverse_masses).sum(),
                proximity.separation,
                self.dt,
            ),
            friction: self.friction,
            cohesion: 0.0,
            rebound: rebound.filter(|&speed| speed > 0.0),
            shear: None,
            rotor: None,
            impulse: Vec3::from(axes.map(|axis| axis.dot(&point.impulse))),
        }
    }

    /// Builds the constraint for up to four points of one surface. Friction acts at the last step's centre of
    /// pressure.
    #[inline(always)]
    fn contact_constraint(&self, points: &[ManifoldPoint]) -> ContactConstraint {
        debug_assert!((1..=4).contains(&points.len()), "each point needs one of the four SIMD lanes");
        let (axes, origin) = (tangent_basis(points[0].proximity.normal), points[0].proximity.point);
        let (mut positions, mut impulses, mut weights) =
            ([Lanes::default(); 3], Lanes::default(), Lanes::default());
        let (mut gaps, mut rebounds) = (Lanes::splat(points[0].proximity.separation), None);
        let (mut friction, mut twist) = (Vec3::zeros(), 0.0);
        for (lane, point) in points.iter().enumerate() {
            (0..3)
                .for_each(|axis| positions[axis].0[lane] = axes[axis].dot(&(point.proximity.point - origin)));
            (gaps.0[lane], impulses.0[lane]) =
                (point.proximity.separation, axes[2].dot(&point.impulse).max(0.0));
            // The tiny offset weights all points equally while none carries a load.
            weights.0[lane] = impulses.0[lane] + 1e-12;
            (friction, twist) = (friction + point.impulse, twist + point.twist_impulse);
            if let Some(speed) = self.rebound(&point.proximity) {
                rebounds.get_or_insert(Lanes::default()).0[lane] = speed;
            }
        }
        let weights = weights * (1.0 / weights.sum());
        let centre =
            [(positions[0] * weights).sum(), (positions[1] * weights).sum(), (positions[2] * weights).sum()];
        let offsets = [positions[0] - centre[0], positions[1] - centre[1]];
        ContactConstraint {
            bodies: self.ids,
            point: origin + axes[0] * centre[0] + axes[1] * centre[1] + axes[2] * centre[2],
            axes,
            count: points.len(),
            offsets,
            gaps,
            rebounds,
            friction: self.friction,
            radius: ((offsets[0] * offsets[0] + offsets[1] * offsets[1]).map(f64::sqrt) * weights).sum(),
            impulses,
            friction_impulse: Vec3::new(axes[0].dot(&friction), axes[1].dot(&friction), twist),
        }
    }
}
