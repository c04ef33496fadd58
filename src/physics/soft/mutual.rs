//! Finds where membranes touch each other and themselves: a particle against a triangle.
//!
//! A list of such pairs that are near is kept until some particle has moved too far.

use super::contact::{Blend, Contact};
use super::{Particle, SoftBody};
use crate::math::Vec3;
use crate::physics::collision::{MAX_PAIRS, Proximity};
use crate::physics::geometry::{Aabb, Bvh, Triangle};
use crate::physics::{SaveState, StateReader, reserve};

/// Beside its speed, a particle is given this many of its radii to move in.
const ROOM: f64 = 2.0;
const STEPS_AHEAD: f64 = 3.0;
/// Two parts of one body can meet only where their normals oppose by this cosine.
const OPPOSED: f64 = -0.2;
/// A particle still counts as over a triangle with a barycentric weight this far below zero.
const OVERHANG: f64 = 0.1;

#[derive(Clone, Copy)]
struct Near {
    particle: usize,
    triangle: usize,
    /// Of the particle, and of the triangle.
    bodies: [usize; 2],
}

#[derive(Clone, Default)]
pub struct Mutual {
    near: Vec<Near>,
    /// Where each particle was when the list was made, and how far each body's may go from there.
    origins: Vec<Vec3>,
    allowances: Vec<f64>,
    /// For each body, its tree again, but round the triangles' normals.
    normal_trees: Vec<Bvh>,
}

impl Mutual {
    pub fn add(&mut self, body: &SoftBody, own: &[Particle]) {
        self.origins.extend(own.iter().map(|particle| particle.position));
        // No room at all, so the first step makes the list.
        self.allowances.push(-body.radius);
        self.normal_trees.push(body.tree.clone());
    }

    pub fn save(&self, out: &mut Vec<u64>) {
        self.origins.save(out);
        self.allowances.save(out);
    }

    /// Makes the trees and the list again, and leaves the particles where they were for that.
    pub fn load(&mut self, from: &mut StateReader, bodies: &mut [SoftBody], particles: &mut [Particle]) {
        self.origins.load(from);
        self.allowances.load(from);
        particles.iter_mut().zip(&self.origins).for_each(|(particle, origin)| particle.position = *origin);
        self.refit(bodies, particles);
        self.list_near(bodies, particles);
    }

    pub fn reserve(&mut self, particles: usize) {
        reserve(&mut self.near, 64 * particles);
    }

    /// Also keeps each body's tree round all that it can reach in this step.
    pub fn refresh(&mut self, bodies: &mut [SoftBody], particles: &[Particle], dt: f64) {
        let mut is_stale = false;
        for (body, allowance) in bodies.iter_mut().zip(&self.allowances) {
            let (mut speed, mut drift) = (0.0_f64, 0.0_f64);
            for (particle, origin) in particles[body.range()].iter().zip(&self.origins[body.range()]) {
                speed = speed.max(particle.velocity.norm_squared());
                drift = drift.max((particle.position - origin).norm_squared());
            }
            body.top_speed = speed.sqrt();
            is_stale |= drift.sqrt() + body.top_speed * dt > *allowance;
        }
        if is_stale {
            self.origins.iter_mut().zip(particles).for_each(|(origin, particle)| *origin = particle.position);
            for (allowance, body) in self.allowances.iter_mut().zip(&*bodies) {
                *allowance = ROOM * body.radius + STEPS_AHEAD * body.top_speed * dt;
            }
            self.refit(bodies, particles);
            self.list_near(bodies, particles);
        }
    }

    fn refit(&mut self, bodies: &mut [SoftBody], particles: &[Particle]) {
        for ((body, allowance), normals) in
            bodies.iter_mut().zip(&self.allowances).zip(&mut self.normal_trees)
        {
            let own = &particles[body.range()];
            body.measure_areas(own);
            let triangle =
                |index: usize| Triangle(body.triangles[index].map(|corner| own[corner as usize].position));
            body.tree.refit(|index| Aabb::around(&triangle(index).0).grown(*allowance + body.radius));
            normals.refit(|index| {
                Aabb::centred(
                    triangle(index).area_vector().try_normalize(0.0).unwrap_or_default(),
                    Vec3::zeros(),
                )
            });
        }
    }

    fn list_near(&mut self, bodies: &[SoftBody], particles: &[Particle]) {
        self.near.clear();
        for (a, b) in (0..bodies.len()).flat_map(|a| (0..bodies.len()).map(move |b| (a, b))) {
            let (own, other) = (&bodies[a], &bodies[b]);
            if !own.tree.bounds().overlaps(&other.tree.bounds())
                || (a != b && !own.filter.allows(&other.filter))
            {
                continue;
            }
            let must_oppose = a == b || (own.gas.is_some() && other.gas.is_some());
            for (particle, area) in own.range().zip(&own.areas) {
                if self.is_overflowing() {
                    return;
                }
                let region = Aabb::centred(
                    particles[particle].position,
                    Vec3::repeat(self.allowances[a] + own.radius),
                );
                let normal = area.try_normalize(0.0).unwrap_or_default();
                let may_oppose = |normals: &Aabb| {
                    normals.centre().dot(&normal) - normals.size().dot(&normal.abs()) / 2.0 < OPPOSED
                };
                other.tree.search_by(
                    |node, bounds| {
                        bounds.overlaps(&region)
                            && (!must_oppose || may_oppose(self.normal_trees[b].node_bounds(node)))
                    },
                    |triangle| {
                        let corners = other.corners(triangle);
                        let facing = Triangle(corners.map(|corner| particles[corner].position)).area_vector();
                        if !corners.contains(&particle)
                            && (!must_oppose || facing.dot(&normal) < OPPOSED * facing.norm())
                        {
                            self.near.push(Near { particle, triangle, bodies: [a, b] });
                        }
                    },
                );
            }
        }
    }

    /// Whether the list was cut off. Each particle is near many triangles, so it may be longer than `MAX_PAIRS`.
    pub fn is_overflowing(&self) -> bool {
        self.near.len() > 8 * MAX_PAIRS
    }

    pub fn find(&self, bodies: &[SoftBody], particles: &[Particle], dt: f64, contacts: &mut Vec<Contact>) {
        for near in &self.near {
            if contacts.len() > MAX_PAIRS {
                return;
            }
            let [own, other] = near.bodies.map(|body| &bodies[body]);
            let (position, corners) = (particles[near.particle].position, other.corners(near.triangle));
            let triangle = Triangle(corners.map(|corner| particles[corner].position));
            let weights = triangle.weights(&position);
            if !weights.iter().all(|&weight| weight > -OVERHANG) {
                continue;
            }
            let (plane, thickness) = (triangle.plane(), own.radius + other.radius);
            let height = plane.height_of(&position);
            // A closed body has sides, so it can put back a particle that has just got through.
            let border = match (other.gas, near.bodies[0] == near.bodies[1]) {
                (None, _) => 0.0,
                (Some(_), true) => thickness / 2.0,
                (Some(_), false) => f64::NEG_INFINITY,
            };
            let side = if height > border { 1.0 } else { -1.0 };
            let separation = side * height - thickness;
            if !(-4.0 * thickness..thickness / 2.0 + (own.top_speed + other.top_speed) * dt)
                .contains(&separation)
            {
                continue;
            }
            let weights = weights.map(|weight| weight.max(0.0));
            let mut blend: Blend = corners
                .iter()
                .zip(&weights)
                .map(|(&corner, weight)| (corner, -weight / weights.sum()))
                .collect();
            blend.push((near.particle, 1.0));
            let normal = plane.normal * side;
            let at = Proximity { point: position - normal * (separation + own.radius), normal, separation };
            contacts.push(Contact::new(
                blend,
                None,
                &at,
                own.surface.friction_with(&other.surface),
                particles,
            ));
        }
    }
}
