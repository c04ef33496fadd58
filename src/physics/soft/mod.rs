//! Cloth and pressure volumes: membranes of particles and springs.
//!
//! The springs are explicit, so a step is cut into as many substeps as the stiffest membrane needs.
//! Contacts are found once a step and solved in every substep, as impulses on both sides. The
//! rigid bodies' own constraints are solved afterwards.

mod contact;
mod membrane;
mod mutual;
mod rigid;
mod weave;

use std::sync::Arc;

use self::contact::{Anchor, Contact};
pub use self::membrane::{Particle, SoftBody};
use self::mutual::Mutual;
pub use self::rigid::Surroundings;
pub use self::weave::{Fabric, Filling, Weave};
use super::collision::MAX_PAIRS;
use super::dynamics::{Body, Twist};
use super::{Id, SaveState, StateReader, reserve};
use crate::math::Vec3;

/// Passes over the contacts in each substep.
const PASSES: usize = 2;
/// The most of the last solve that is expected again. More was an impact, m/s or rad/s.
const MAX_SUPPORT: f64 = 0.2;

#[derive(Clone, Default)]
pub struct SoftBodies {
    pub bodies: Vec<SoftBody>,
    pub particles: Vec<Particle>,
    anchors: Vec<Anchor>,
    contacts: Vec<Contact>,
    mutual: Mutual,
    /// By particle: the last search for contacts that tried it.
    stamps: (u32, Vec<u32>),
    /// By rigid body: its velocity before the last solve, and then what that solve added.
    supports: Vec<Twist>,
}

impl SoftBodies {
    /// Returns its index.
    pub fn add(&mut self, weave: Weave) -> usize {
        let (mut body, particles) = weave.finish();
        body.first = self.particles.len();
        self.mutual.add(&body, &particles);
        self.particles.extend(particles);
        self.stamps.1.resize(self.particles.len(), 0);
        self.bodies.push(body);
        self.bodies.len() - 1
    }

    /// Ties a particle to the point of `body` at which it stands.
    pub fn anchor(&mut self, particle: usize, body: Id<Body>, bodies: &[Body]) {
        let local = bodies[body.index()].pose().local_point(&self.particles[particle].position);
        self.particles[particle].is_anchored = true;
        self.anchors.push(Anchor::new(particle, body, local));
    }

    pub fn reserve(&mut self, rigid_bodies: usize) {
        reserve(&mut self.contacts, 8 * self.particles.len());
        self.mutual.reserve(self.particles.len());
        self.supports.resize(if self.bodies.is_empty() { 0 } else { rigid_bodies }, Twist::default());
    }

    pub fn particles_of(&self, body: &SoftBody) -> &[Particle] {
        &self.particles[body.range()]
    }

    /// The name of the largest body, if the last search stopped at the limit on pairs.
    pub fn crowded_body(&self) -> Option<Arc<str>> {
        let is_crowded = self.contacts.len() > MAX_PAIRS || self.mutual.is_overflowing();
        is_crowded
            .then(|| self.bodies.iter().max_by_key(|body| body.range().len()))?
            .map(|body| body.name.clone())
    }

    pub fn find_contacts(&mut self, surroundings: &Surroundings, dt: f64) {
        if self.bodies.is_empty() {
            return;
        }
        self.contacts.clear();
        self.mutual.refresh(&mut self.bodies, &self.particles, dt);
        for body in &self.bodies {
            rigid::find(body, &self.particles, surroundings, dt, &mut self.stamps, &mut self.contacts);
        }
        // These come last, so that a hard push leaves two membranes in their order.
        self.mutual.find(&self.bodies, &self.particles, dt, &mut self.contacts);
    }

    /// The rigid bodies that this step may push.
    pub fn rigid_partners(&self) -> impl Iterator<Item = Id<Body>> {
        self.contacts
            .iter()
            .filter_map(Contact::rigid_body)
            .chain(self.anchors.iter().map(|anchor| anchor.body))
    }

    /// The rigid bodies have their loads and gravity already, and are not yet solved.
    pub fn step(&mut self, rigid: &mut [Body], gravity: &Vec3, dt: f64) {
        let Some(longest) = self.bodies.iter().map(|body| body.longest_substep).reduce(f64::min) else {
            return;
        };
        // A body that stands on the ground must not look as if it were falling.
        self.supports.resize(rigid.len(), Twist::default());
        add_support(rigid, &self.supports, 1.0);

        let substeps = (dt / longest).ceil();
        let h = dt / substeps;
        for body in &mut self.bodies {
            body.damp(&mut self.particles, dt);
            body.meet_air(&mut self.particles, dt);
        }
        self.anchors.iter_mut().for_each(|anchor| anchor.prepare(&self.particles, rigid));
        for _ in 0..substeps as u32 {
            self.bodies.iter_mut().for_each(|body| body.accelerate(&mut self.particles, gravity, h));
            for _ in 0..PASSES {
                self.anchors.iter().for_each(|anchor| anchor.solve(&mut self.particles, rigid, h));
                self.contacts.iter_mut().for_each(|contact| contact.solve(&mut self.particles, rigid, h));
            }
            self.anchors.iter_mut().for_each(|anchor| anchor.advance(&self.particles, rigid, h));
            self.contacts.iter_mut().for_each(|contact| contact.advance(&self.particles, rigid, h));
            self.particles.iter_mut().for_each(|particle| particle.position += particle.velocity * h);
        }

        add_support(rigid, &self.supports, -1.0);
        self.supports.iter_mut().zip(rigid).for_each(|(support, body)| *support = body.velocity);
    }

    /// After the rigid solve.
    pub fn note_support(&mut self, rigid: &[Body]) {
        for (support, body) in self.supports.iter_mut().zip(rigid) {
            support.linear = (body.velocity.linear - support.linear).cap_magnitude(MAX_SUPPORT);
            support.angular = (body.velocity.angular - support.angular).cap_magnitude(MAX_SUPPORT);
        }
    }

    /// Of each contact: the point on the particles' side, and on the other.
    pub fn contact_points(&self) -> impl Iterator<Item = [Vec3; 2]> {
        self.contacts.iter().filter_map(Contact::touching_points)
    }
}

impl SaveState for SoftBodies {
    fn save(&self, out: &mut Vec<u64>) {
        let Self { mutual, particles, bodies, supports, anchors: _, contacts: _, stamps: _ } = self;
        mutual.save(out);
        particles.save(out);
        bodies.save(out);
        supports.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.mutual.load(from, &mut self.bodies, &mut self.particles);
        self.particles.load(from);
        self.bodies.load(from);
        self.supports.load(from);
        self.contacts.clear();
    }
}

fn add_support(rigid: &mut [Body], supports: &[Twist], sign: f64) {
    for (body, support) in rigid.iter_mut().zip(supports).filter(|(body, _)| body.is_active()) {
        body.velocity.add_scaled(support, sign);
    }
}
