//! From manifolds to the solver's contacts, and the impulses back again.

use super::Id;
use super::collision::{Collider, PairCache, Proximity, Response, Surface};
use super::dynamics::{Body, Contact, Spring, System};
use crate::math::{Vec3, perpendicular};

/// A lasting contact is a spring that rings at this frequency under the heavier body, rad/s. It
/// yields g/ω², or 0.03 mm. Stiffer ones make a stack jitter at four iterations.
const FREQUENCY: f64 = 550.0;
/// Damping over stiffness, s.
const RELAXATION_TIME: f64 = 0.02;
/// Damping also grows with depth (Hunt and Crossley, 1975). Bodies that start out overlapping
/// then part no faster than this, m/s.
const RECOVERY_SPEED: f64 = 1.0;
/// Bodies that close faster than this meet in an impact: it is rigid, and may bounce, m/s.
const IMPACT_SPEED: f64 = 0.2;

/// A surface that a `Response::Reported` collider touches.
#[derive(Clone, Copy)]
pub struct Touch {
    pub collider: Id<Collider>,
    pub other: Id<Body>,
    pub surface: Surface,
    /// The normal points at the reported collider.
    pub at: Proximity,
}

pub fn create(
    pairs: &mut PairCache,
    colliders: &[Collider],
    owners: &[Id<Body>],
    system: &mut System,
    touches: &mut Vec<Touch>,
    dt: f64,
) {
    system.contacts.clear();
    system.props.clear();
    system.pads.clear();
    touches.clear();
    pairs.for_each(|pair| {
        let [a, b] = [pair.a, pair.b].map(|collider| &colliders[collider.index()]);
        let bodies = [pair.a, pair.b].map(|collider| owners[collider.index()]);
        for point in &pair.manifold.points {
            if a.response == Response::Reported {
                touches.push(Touch { collider: pair.a, other: bodies[1], surface: b.surface, at: point.at });
            } else {
                let contact =
                    hard_contact(system, bodies, [&a.surface, &b.surface], &point.at, &point.impulse, dt);
                system.contacts.add(contact);
            }
        }
    });
    touches.sort_unstable_by(|a, b| {
        a.collider.index().cmp(&b.collider.index()).then(a.at.separation.total_cmp(&b.at.separation))
    });
}

fn hard_contact(
    system: &System,
    bodies: [Id<Body>; 2],
    [a, b]: [&Surface; 2],
    at: &Proximity,
    impulse: &Vec3,
    dt: f64,
) -> Contact {
    let tangent = perpendicular(&at.normal);
    let axes = [tangent, at.normal.cross(&tangent), at.normal];
    let [body_a, body_b] = bodies.map(|body| &system.bodies[body]);
    let closing = (body_b.velocity_at(&at.point) - body_a.velocity_at(&at.point)).dot(&at.normal);
    let is_impact = closing > IMPACT_SPEED && closing * dt >= at.separation;
    let restitution = a.restitution_with(b);
    let stiffness = if is_impact {
        Spring::RIGID.stiffness
    } else {
        body_a.mass().max(body_b.mass()) * FREQUENCY * FREQUENCY
    };
    let relaxation = RELAXATION_TIME + (-at.separation).max(0.0) / RECOVERY_SPEED;
    Contact {
        bodies,
        point: at.point,
        axes,
        separation: at.separation,
        spring: Spring { stiffness, damping: stiffness * relaxation },
        friction: a.friction_with(b),
        rebound: (is_impact && restitution > 0.0).then_some(restitution * closing),
        shear: None,
        rotor: None,
        impulse: Vec3::from(axes.map(|axis| axis.dot(impulse))),
    }
}

/// The engine's contacts are the first in the list, in the order in which `create` made them.
pub fn remember_impulses(pairs: &mut PairCache, colliders: &[Collider], contacts: &[Contact]) {
    let mut contacts = contacts.iter();
    pairs.for_each(|pair| {
        if colliders[pair.a.index()].response == Response::Rigid {
            for (point, contact) in pair.manifold.points.iter_mut().zip(&mut contacts) {
                // An impact says nothing about the next step.
                let lasting = if contact.rebound.is_some() { Vec3::zeros() } else { contact.impulse };
                point.impulse =
                    contact.axes[0] * lasting.x + contact.axes[1] * lasting.y + contact.axes[2] * lasting.z;
            }
        }
    });
}
