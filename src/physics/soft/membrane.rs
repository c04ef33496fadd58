//! A single soft body and the forces on its particles: springs, gas pressure, damping and air drag.

use std::ops::Range;
use std::sync::Arc;

use crate::math::{Mat3, Vec3};
use crate::physics::collision::{Filter, Surface};
use crate::physics::dynamics::Body;
use crate::physics::geometry::{Bvh, Triangle};
use crate::physics::{AIR_DENSITY, Id, save_state};

/// Standard atmospheric pressure, Pa.
const ATMOSPHERE: f64 = 101_325.0;
/// The gas law clamps the volume to this fraction of the sealed volume, so that the pressure stays finite.
const MIN_VOLUME_FRACTION: f64 = 0.05;

/// A point mass at a vertex of a membrane, in world space.
#[derive(Clone, Copy, Debug)]
pub struct Particle {
    pub position: Vec3,
    pub velocity: Vec3,
    pub inverse_mass: f64,
    /// Whether an anchor pins the particle to a rigid body. It then does not collide with rigid shapes.
    pub is_anchored: bool,
}

save_state!(Particle { position, velocity; skip: inverse_mass, is_anchored });

/// A linear spring between two particles.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// The indices of the two particles within their body.
    pub ends: [u32; 2],
    /// The unstretched length, m.
    pub rest_length: f64,
    /// The spring rate, N/m.
    pub stiffness: f64,
}

/// The air inside a closed membrane, as an isothermal ideal gas.
#[derive(Clone, Copy, Debug)]
pub struct Gas {
    /// Gauge pressure, Pa.
    pub pressure: f64,
    /// The enclosed volume, m³.
    pub volume: f64,
    /// The gauge pressure and the volume when the body was sealed. While `None`, the pressure is held
    /// constant.
    pub(super) sealed: Option<(f64, f64)>,
}

save_state!(Gas { pressure, volume; skip: sealed });

/// A piece of cloth or a pressure volume. Its particles are stored in `SoftBodies::particles`.
#[derive(Clone)]
pub struct SoftBody {
    pub name: Arc<str>,
    /// Particle indices within this body. A closed body's triangles are anticlockwise, seen from outside.
    pub triangles: Vec<[u32; 3]>,
    /// The enclosed gas, or `None` for cloth.
    pub gas: Option<Gas>,
    /// The collision radius of particles and triangles, which is half the membrane's thickness, m.
    pub radius: f64,
    pub surface: Surface,
    pub filter: Filter,
    /// The collider groups that the body passes through, each identified by its rigid body.
    pub ignored_groups: Vec<Id<Body>>,
    /// The index of the body's first particle in `SoftBodies::particles`.
    pub(super) first_particle: usize,
    pub(super) edges: Vec<Edge>,
    /// The decay rate of non-rigid motion, 1/s.
    pub(super) damping: f64,
    /// The drag coefficient of a flat piece of the membrane that is perpendicular to the airflow.
    pub(super) drag_coefficient: f64,
    /// The maximum substep at which the springs are stable, s.
    pub(super) max_substep: f64,
    /// For each particle, a third of the sum of its triangles' areas times their normals, m². In a closed
    /// body this is the gradient of the volume with respect to the particle's position.
    pub(super) areas: Vec<Vec3>,
    /// Scratch space for the spring force on each particle, N.
    pub(super) forces: Vec<Vec3>,
    /// The BVH of the triangles, with bounds enlarged so that it need not be refitted in every step.
    pub(super) tree: Bvh,
    /// The speed of the fastest particle at the start of the step, m/s.
    pub(super) max_speed: f64,
}

save_state!(SoftBody {
    areas;
    optional: gas;
    skip: name, triangles, radius, surface, filter, ignored_groups, first_particle, edges, damping, drag_coefficient, max_substep, forces, tree, max_speed
});

impl SoftBody {
    /// The range of the body's particles in `SoftBodies::particles`.
    pub fn particle_range(&self) -> Range<usize> {
        self.first_particle..self.first_particle + self.areas.len()
    }

    /// The indices in `SoftBodies::particles` of a triangle's corners.
    #[inline]
    pub(super) fn corners(&self, triangle: usize) -> [usize; 3] {
        self.triangles[triangle].map(|corner| self.first_particle + corner as usize)
    }

    /// Returns the total mass, the centre of mass and the velocity of the centre of mass.
    pub fn centre_of_mass_state(&self, all_particles: &[Particle]) -> (f64, Vec3, Vec3) {
        let (mut mass, mut moment, mut momentum) = (0.0, Vec3::zeros(), Vec3::zeros());
        for particle in &all_particles[self.particle_range()] {
            let particle_mass = 1.0 / particle.inverse_mass;
            (mass, moment, momentum) = (
                mass + particle_mass,
                moment + particle.position * particle_mass,
                momentum + particle.velocity * particle_mass,
            );
        }
        (mass, moment / mass, momentum / mass)
    }

    /// Applies spring forces, gravity and gas pressure to the particles' velocities for a substep `h`.
    pub(super) fn integrate_velocities(&mut self, all_particles: &mut [Particle], gravity: &Vec3, h: f64) {
        let particles = &mut all_particles[self.particle_range()];
        // Each spring has a damper of stiffness × `relaxation`, which is weak enough to damp only the
        // frequencies that the substep cannot resolve.
        let relaxation = self.max_substep / 2.0;
        self.forces.fill(Vec3::zeros());
        for edge in &self.edges {
            let [i, j] = edge.ends.map(|end| end as usize);
            let span = particles[j].position - particles[i].position;
            let inverse_length = 1.0 / span.norm().max(1e-12);
            let rate = span.dot(&(particles[j].velocity - particles[i].velocity)) * inverse_length;
            let force_on_i =
                span * (edge.stiffness * (1.0 + (relaxation * rate - edge.rest_length) * inverse_length));
            self.forces[i] += force_on_i;
            self.forces[j] -= force_on_i;
        }
        for (particle, force) in particles.iter_mut().zip(&self.forces) {
            particle.velocity += (force * particle.inverse_mass + gravity) * h;
        }
        if self.gas.is_some() {
            self.apply_pressure(particles, h);
        }
    }

    /// Updates the gas pressure and applies it. The gas is far stiffer than the springs, so it is integrated
    /// implicitly: Boyle's law is linearised and solved for the pressure at the end of the substep.
    fn apply_pressure(&mut self, particles: &mut [Particle], h: f64) {
        self.update_areas(particles);
        let Some(gas) = &mut self.gas else { return };
        let (mut volume, mut volume_rate, mut inverse_effective_mass) = (0.0, 0.0, 0.0);
        for (particle, area) in particles.iter().zip(&self.areas) {
            volume += area.dot(&(particle.position - particles[0].position)) / 3.0;
            volume_rate += area.dot(&particle.velocity);
            inverse_effective_mass += area.norm_squared() * particle.inverse_mass;
        }
        gas.volume = volume;
        if let Some((sealed_pressure, sealed_volume)) = gas.sealed {
            let volume = volume.max(MIN_VOLUME_FRACTION * sealed_volume);
            let absolute = (ATMOSPHERE + sealed_pressure) * sealed_volume / volume;
            let stiffness = absolute / volume;
            gas.pressure = (absolute - ATMOSPHERE - stiffness * h * volume_rate)
                / (1.0 + stiffness * h * h * inverse_effective_mass);
        }
        for (particle, area) in particles.iter_mut().zip(&self.areas) {
            particle.velocity += area * (gas.pressure * h * particle.inverse_mass);
        }
    }

    /// Recomputes `areas`. `particles` holds this body's particles only.
    pub(super) fn update_areas(&mut self, particles: &[Particle]) {
        self.areas.fill(Vec3::zeros());
        for corners in &self.triangles {
            let share = Triangle(corners.map(|corner| particles[corner as usize].position)).area_vector()
                * (1.0 / 6.0);
            corners.iter().for_each(|&corner| self.areas[corner as usize] += share);
        }
    }

    /// Damps each particle's velocity towards the body's rigid motion, which conserves linear and angular
    /// momentum. See Müller et al., "Position Based Dynamics" (2007).
    pub(super) fn apply_damping(&mut self, all_particles: &mut [Particle], dt: f64) {
        let (_, centre, velocity) = self.centre_of_mass_state(all_particles);
        let particles = &mut all_particles[self.particle_range()];
        let (mut angular_momentum, mut second_moment) = (Vec3::zeros(), Mat3::zeros());
        for particle in particles.iter() {
            let arm = particle.position - centre;
            let weighted = arm / particle.inverse_mass;
            angular_momentum += weighted.cross(&particle.velocity);
            second_moment += Mat3::from_columns(&[weighted * arm.x, weighted * arm.y, weighted * arm.z]);
        }
        let inertia = Mat3::identity() * second_moment.trace() - second_moment;
        let angular_velocity = inertia.try_inverse().unwrap_or_default() * angular_momentum;
        let fraction = self.damping * dt / (1.0 + self.damping * dt);
        for particle in particles.iter_mut() {
            particle.velocity += (velocity + angular_velocity.cross(&(particle.position - centre))
                - particle.velocity)
                * fraction;
        }
    }

    /// Applies quadratic air drag along each particle's normal, on the windward side only, as in Newton's law
    /// of resistance. Either side of cloth can be windward. The update is implicit, so drag never reverses a
    /// velocity.
    pub(super) fn apply_air_drag(&mut self, all_particles: &mut [Particle], dt: f64) {
        let particles = &mut all_particles[self.particle_range()];
        if self.gas.is_none() {
            self.update_areas(particles);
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
