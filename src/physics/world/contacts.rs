//! From manifolds to the solver's patches or contacts, and the impulses back again.

use super::World;
use crate::math::{Lanes, Vec3, axes_of};
use crate::physics::Id;
use crate::physics::collision::{Collider, ManifoldPoint, Pair, Proximity, Response};
use crate::physics::dynamics::{Body, ContactConstraint, PointContact, hard_spring};
use crate::physics::soil::Soil;

/// Bodies that close faster than this meet in an impact: it is rigid, and may bounce, m/s.
const IMPACT_SPEED: f64 = 0.2;

/// A surface that a `Response::Reported` collider touches.
#[derive(Clone, Copy)]
pub struct ContactPoint {
    pub collider: Id<Collider>,
    pub other: Id<Body>,
    pub touched: Id<Collider>,
    /// The normal points at the reported collider.
    pub at: Proximity,
}

/// What the points of one pair have in common.
struct Meeting<'a> {
    ids: [Id<Body>; 2],
    bodies: [&'a Body; 2],
    friction: f64,
    restitution: f64,
    dt: f64,
}

pub(super) fn is_rigid(pair: &Pair, colliders: &[Collider]) -> bool {
    !pair.manifold.points.is_empty() && colliders[pair.a.index()].response == Response::Rigid
}

/// Only the ground has soil, and it is the second of its pairs.
#[inline]
pub(super) fn soil_under(pair: &Pair, colliders: &[Collider]) -> Option<Soil> {
    let [a, b] = [pair.a, pair.b].map(|collider| &colliders[collider.index()]);
    b.has_soil().then(|| b.material_at(&a.pose.position).soil).flatten()
}

#[inline(always)]
fn is_hard(pair: &Pair, colliders: &[Collider]) -> bool {
    is_rigid(pair, colliders) && soil_under(pair, colliders).is_none()
}

fn on_one_surface(a: &ManifoldPoint, b: &ManifoldPoint) -> bool {
    a.at.normal == b.at.normal
}

pub(super) fn middle(points: &[ManifoldPoint]) -> Vec3 {
    points.iter().map(|point| point.at.point).sum::<Vec3>() / points.len() as f64
}

/// A moment of `drag` times the load times the radius, and never more than stops the rolling.
fn resist_rolling(body: &mut Body, points: &[ManifoldPoint], drag: f64, dt: f64) {
    let (Proximity { point, normal, .. }, spin) = (points[0].at, body.velocity.angular);
    let rolling = spin - normal * normal.dot(&spin);
    let Some(axis) = rolling.try_normalize(1e-9) else { return };
    let impulse = points.iter().map(|point| point.impulse.dot(&normal).abs()).sum::<f64>();
    let radius = normal.dot(&(body.pose().position - point)).abs();
    let stopping = rolling.norm() * radius * radius / body.inverse_mass();
    body.load.angular -= axis * ((drag * impulse * radius).min(stopping) / dt);
}

impl World {
    /// Also clears the last step's constraints.
    pub(super) fn report_touches(&mut self) {
        self.system.contact_constraints.clear();
        self.system.point_contacts.clear();
        self.system.axial_constraints.clear();
        self.system.compliant_contacts.clear();
        self.reported_contacts.clear();
        for pair in self.pairs.touching().filter(|pair| self.colliders[pair.a].response == Response::Reported)
        {
            let (collider, other, touched) = (pair.a, self.owners[pair.b.index()], pair.b);
            self.reported_contacts.extend(pair.manifold.points.iter().map(|point| ContactPoint {
                collider,
                other,
                touched,
                at: point.at,
            }));
        }
        self.reported_contacts.sort_unstable_by(|a, b| {
            a.collider.index().cmp(&b.collider.index()).then(a.at.separation.total_cmp(&b.at.separation))
        });
    }

    /// Patches for sequential impulses, and a contact at each point for SOR. Returns where those contacts start.
    #[inline(always)]
    pub(super) fn create_contacts(&mut self) -> usize {
        let (first_contact, system) = (self.system.point_contacts.len(), &mut self.system);
        let passes =
            self.solver.spec.sor().map(|sor| f64::from(self.solver.spec.passes()) * sor.weight().min(1.0));
        for pair in self.pairs.touching().filter(|pair| is_hard(pair, &self.colliders)) {
            let (a, b) = (&self.colliders[pair.a], &self.colliders[pair.b]);
            let place = if a.material_map.is_some() || b.material_map.is_some() {
                middle(&pair.manifold.points)
            } else {
                Vec3::zeros()
            };
            let (a, b) = (a.material_at(&place), b.material_at(&place));
            let ids = [pair.a, pair.b].map(|collider| self.owners[collider.index()]);
            let (friction, restitution) =
                (a.surface.friction_with(&b.surface), a.surface.restitution_with(&b.surface));
            if a.rolling_resistance + b.rolling_resistance > 0.0 {
                let body = ids[usize::from(a.rolling_resistance > 0.0)];
                resist_rolling(
                    &mut system.bodies[body],
                    &pair.manifold.points,
                    a.rolling_resistance + b.rolling_resistance,
                    self.dt,
                );
            }
            let meeting = Meeting {
                ids,
                bodies: ids.map(|body| &system.bodies[body]),
                friction,
                restitution,
                dt: self.dt,
            };
            if let Some(passes) = passes {
                pair.manifold
                    .points
                    .iter()
                    .for_each(|point| _ = system.point_contacts.add(meeting.contact(point, passes)));
            } else {
                for points in
                    pair.manifold.points.chunk_by(on_one_surface).flat_map(|points| points.chunks(4))
                {
                    system.contact_constraints.add(meeting.patch(points));
                }
            }
        }
        first_contact
    }

    /// A bounce says nothing about the next step, so it leaves no impulse.
    pub(super) fn remember_impulses(&mut self, first_contact: usize) {
        let mut patches = self.system.contact_constraints.iter();
        let mut contacts = self.system.point_contacts.iter().skip(first_contact);
        self.pairs.for_each_touching(|pair| {
            if !is_hard(pair, &self.colliders) {
                return;
            }
            for (point, contact) in pair.manifold.points.iter_mut().zip(&mut contacts) {
                let lasting = if contact.rebound.is_some() { Vec3::zeros() } else { contact.impulse };
                point.impulse =
                    contact.axes[0] * lasting.x + contact.axes[1] * lasting.y + contact.axes[2] * lasting.z;
            }
            let surfaces =
                pair.manifold.points.chunk_by_mut(on_one_surface).flat_map(|points| points.chunks_mut(4));
            for (points, patch) in surfaces.zip(&mut patches) {
                let (load, friction) = (patch.impulses.sum(), patch.friction_impulse);
                let has_bounced = patch.rebounds.is_some_and(|speeds| speeds.max() > 0.0);
                let share = if load > 0.0 && !has_bounced { 1.0 / load } else { 0.0 };
                let per_impulse =
                    (patch.axes[0] * friction.x + patch.axes[1] * friction.y + patch.axes[2] * load) * share;
                for (point, impulse) in points.iter_mut().zip(patch.impulses.0) {
                    (point.impulse, point.twist) = (per_impulse * impulse, friction.z * share * impulse);
                }
            }
        });
    }
}

impl Meeting<'_> {
    /// If the point is in an impact, the speed at which it must part.
    #[inline(always)]
    fn rebound(&self, at: &Proximity) -> Option<f64> {
        let closing =
            (self.bodies[1].velocity_at(&at.point) - self.bodies[0].velocity_at(&at.point)).dot(&at.normal);
        (closing > IMPACT_SPEED && closing * self.dt >= at.separation).then_some(self.restitution * closing)
    }

    fn contact(&self, point: &ManifoldPoint, passes: f64) -> PointContact {
        let (at, axes, rebound) = (&point.at, axes_of(point.at.normal), self.rebound(&point.at));
        // SOR takes one step length for all three rows, so the most mobile sets its pace.
        let mobility = axes
            .map(|axis| self.bodies.iter().map(|body| body.inverse_effective_mass(&at.point, &axis)).sum());
        PointContact {
            bodies: self.ids,
            point: at.point,
            axes,
            separation: at.separation,
            spring: hard_spring(
                rebound.is_none().then_some(passes),
                Vec3::from(mobility).sum(),
                at.separation,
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

    #[inline(always)]
    fn patch(&self, points: &[ManifoldPoint]) -> ContactConstraint {
        let (axes, origin) = (axes_of(points[0].at.normal), points[0].at.point);
        let (mut places, mut impulses, mut weights) =
            ([Lanes::default(); 3], Lanes::default(), Lanes::default());
        let (mut gaps, mut rebounds) = (Lanes::splat(points[0].at.separation), None);
        let (mut friction, mut twist) = (Vec3::zeros(), 0.0);
        for (lane, point) in points.iter().enumerate() {
            (0..3).for_each(|axis| places[axis].0[lane] = axes[axis].dot(&(point.at.point - origin)));
            (gaps.0[lane], impulses.0[lane]) = (point.at.separation, axes[2].dot(&point.impulse).max(0.0));
            // With no load yet, all points count alike.
            weights.0[lane] = impulses.0[lane] + 1e-12;
            (friction, twist) = (friction + point.impulse, twist + point.twist);
            if let Some(speed) = self.rebound(&point.at) {
                rebounds.get_or_insert(Lanes::default()).0[lane] = speed;
            }
        }
        let weights = weights * (1.0 / weights.sum());
        let centre = [(places[0] * weights).sum(), (places[1] * weights).sum(), (places[2] * weights).sum()];
        let offsets = [places[0] - centre[0], places[1] - centre[1]];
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
