//! One soft body, and the forces within it: springs, gas, damping and the air.

use std::ops::Range;
use std::sync::Arc;

use crate::math::{Mat3, Vec3};
use crate::physics::collision::{Filter, Surface};
use crate::physics::dynamics::Body;
use crate::physics::geometry::{Bvh, Triangle};
use crate::physics::{AIR_DENSITY, Id, save_state};

/// The standard atmosphere, Pa.
const ATMOSPHERE: f64 = 101_325.0;
/// The gas law is not followed below this share of the sealed volume.
const MIN_VOLUME: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
pub struct Particle {
    pub position: Vec3,
    pub velocity: Vec3,
    pub inverse_mass: f64,
    pub is_anchored: bool,
}

save_state!(Particle { position, velocity; skip: inverse_mass, is_anchored });

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub ends: [u32; 2],
    pub rest_length: f64,
    pub stiffness: f64,
}

/// Air at a constant temperature.
#[derive(Clone, Copy, Debug)]
pub struct Gas {
    /// Above the atmosphere's, Pa.
    pub pressure: f64,
    pub volume: f64,
    /// The pressure and volume at which it was sealed. Until then the pressure is held.
    pub(super) sealed: Option<(f64, f64)>,
}

save_state!(Gas { pressure, volume; skip: sealed });

#[derive(Clone)]
pub struct SoftBody {
    pub name: Arc<str>,
    /// Indices count from its first particle. A closed body's are anticlockwise from outside.
    pub triangles: Vec<[u32; 3]>,
    pub gas: Option<Gas>,
    /// Half its thickness, m.
    pub radius: f64,
    pub surface: Surface,
    pub filter: Filter,
    /// The groups of rigid bodies that it passes through.
    pub ignored: Vec<Id<Body>>,
    pub(super) first: usize,
    pub(super) edges: Vec<Edge>,
    /// How fast motion dies away that a rigid body could not make, 1/s.
    pub(super) damping: f64,
    /// Of a flat piece of it across the wind.
    pub(super) drag_coefficient: f64,
    pub(super) longest_substep: f64,
    /// By particle: a third of the area of its triangles, along their normal, m².
    pub(super) areas: Vec<Vec3>,
    pub(super) forces: Vec<Vec3>,
    /// Of the triangles, with room to move.
    pub(super) tree: Bvh,
    /// Of its fastest particle, m/s.
    pub(super) top_speed: f64,
}

save_state!(SoftBody {
    areas;
    optional: gas;
    skip: name, triangles, radius, surface, filter, ignored, first, edges, damping, drag_coefficient, longest_substep, forces, tree, top_speed
});

impl SoftBody {
    pub fn range(&self) -> Range<usize> {
        self.first..self.first + self.areas.len()
    }

    #[inline]
    pub(super) fn corners(&self, triangle: usize) -> [usize; 3] {
        self.triangles[triangle].map(|corner| self.first + corner as usize)
    }

    /// Its mass, its centre of mass, and that centre's velocity.
    pub fn bulk(&self, all: &[Particle]) -> (f64, Vec3, Vec3) {
        let (mut mass, mut moment, mut momentum) = (0.0, Vec3::zeros(), Vec3::zeros());
        for particle in &all[self.range()] {
            let own = 1.0 / particle.inverse_mass;
            (mass, moment, momentum) =
                (mass + own, moment + particle.position * own, momentum + particle.velocity * own);
        }
        (mass, moment / mass, momentum / mass)
    }

    pub(super) fn accelerate(&mut self, all: &mut [Particle], gravity: &Vec3, h: f64) {
        let particles = &mut all[self.range()];
        // A dashpot this weak damps only what the substep cannot resolve.
        let relaxation = self.longest_substep / 2.0;
        self.forces.fill(Vec3::zeros());
        for edge in &self.edges {
            let [i, j] = edge.ends.map(|end| end as usize);
            let span = particles[j].position - particles[i].position;
            let per_length = 1.0 / span.norm().max(1e-12);
            let rate = span.dot(&(particles[j].velocity - particles[i].velocity)) * per_length;
            let pull = span * (edge.stiffness * (1.0 + (relaxation * rate - edge.rest_length) * per_length));
            self.forces[i] += pull;
            self.forces[j] -= pull;
        }
        for (particle, force) in particles.iter_mut().zip(&self.forces) {
            particle.velocity += (force * particle.inverse_mass + gravity) * h;
        }
        if self.gas.is_some() {
            self.press(particles, h);
        }
    }

    /// The gas is far stiffer than the springs, so its one row is implicit.
    fn press(&mut self, particles: &mut [Particle], h: f64) {
        self.measure_areas(particles);
        let Some(gas) = &mut self.gas else { return };
        let (mut volume, mut growth, mut mobility) = (0.0, 0.0, 0.0);
        for (particle, area) in particles.iter().zip(&self.areas) {
            volume += area.dot(&(particle.position - particles[0].position)) / 3.0;
            growth += area.dot(&particle.velocity);
            mobility += area.norm_squared() * particle.inverse_mass;
        }
        gas.volume = volume;
        if let Some((sealed_pressure, sealed_volume)) = gas.sealed {
            let volume = volume.max(MIN_VOLUME * sealed_volume);
            let absolute = (ATMOSPHERE + sealed_pressure) * sealed_volume / volume;
            let stiffness = absolute / volume;
            gas.pressure =
                (absolute - ATMOSPHERE - stiffness * h * growth) / (1.0 + stiffness * h * h * mobility);
        }
        for (particle, area) in particles.iter_mut().zip(&self.areas) {
            particle.velocity += area * (gas.pressure * h * particle.inverse_mass);
        }
    }

    pub(super) fn measure_areas(&mut self, particles: &[Particle]) {
        self.areas.fill(Vec3::zeros());
        for corners in &self.triangles {
            let share = Triangle(corners.map(|corner| particles[corner as usize].position)).area_vector()
                * (1.0 / 6.0);
            corners.iter().for_each(|&corner| self.areas[corner as usize] += share);
        }
    }

    /// Inner damping keeps the momentum and the angular momentum: Müller et al., "Position Based
    /// Dynamics" (2007).
    pub(super) fn damp(&mut self, all: &mut [Particle], dt: f64) {
        let (_, centre, velocity) = self.bulk(all);
        let particles = &mut all[self.range()];
        let (mut momentum, mut spread) = (Vec3::zeros(), Mat3::zeros());
        for particle in particles.iter() {
            let arm = particle.position - centre;
            let weighted = arm / particle.inverse_mass;
            momentum += weighted.cross(&particle.velocity);
            spread += Mat3::from_columns(&[weighted * arm.x, weighted * arm.y, weighted * arm.z]);
        }
        let inertia = Mat3::identity() * spread.trace() - spread;
        let spin = inertia.try_inverse().unwrap_or_default() * momentum;
        let share = self.damping * dt / (1.0 + self.damping * dt);
        for particle in particles.iter_mut() {
            particle.velocity +=
                (velocity + spin.cross(&(particle.position - centre)) - particle.velocity) * share;
        }
    }

    /// The air presses on the windward side alone, as in Newton's law of resistance.
    pub(super) fn meet_air(&mut self, all: &mut [Particle], dt: f64) {
        let particles = &mut all[self.range()];
        if self.gas.is_none() {
            self.measure_areas(particles);
        }
        for (particle, area) in particles.iter_mut().zip(&self.areas) {
            let flux = area.dot(&particle.velocity);
            if flux > 0.0 || (flux < 0.0 && self.gas.is_none()) {
                let drag =
                    0.5 * AIR_DENSITY * self.drag_coefficient * flux.abs() * dt * particle.inverse_mass;
                particle.velocity -= area * (flux * drag / ((1.0 + drag) * area.norm_squared()));
            }
        }
    }
}
