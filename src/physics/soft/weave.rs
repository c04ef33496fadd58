//! Makes a membrane of a mesh.
//!
//! Each edge is a spring of E·(A₁ + A₂)/L², after Van Gelder, "Approximate simulation of elastic
//! membranes by triangulated spring meshes" (1998). A filled body starts with the tension that its
//! pressure needs, so a sphere has the size that it was given.

use super::membrane::{Edge, Gas, Particle, SoftBody};
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::Twist;
use crate::physics::geometry::{Aabb, Bvh, Mesh, Triangle};

/// Particles on short edges are made heavier, so that they do not set the substep. This much of the mass may move to them.
const MAX_SHIFTED_MASS: f64 = 0.1;
/// In seconds.
const SHORTEST_SUBSTEP: f64 = 2e-5;
/// Stretched further than this by its own pressure, a membrane has no equilibrium.
const MAX_STRAIN: f64 = 0.2;
const INFLATION_SUBSTEPS: u32 = 2000;
const INFLATION_DAMPING: f64 = 0.01;

#[derive(Clone, Copy)]
pub enum Filling {
    /// Cloth.
    Open,
    /// Above the atmosphere's, Pa.
    Pressure(f64),
}

#[derive(Clone, Copy)]
pub struct Fabric {
    pub mass: f64,
    /// Young's modulus times the thickness, N/m.
    pub stiffness: f64,
    /// In 1/s.
    pub damping: f64,
    pub drag_coefficient: f64,
    pub filling: Filling,
}

/// A soft body that has not joined a world yet.
pub struct Weave {
    pub body: SoftBody,
    particles: Vec<Particle>,
    /// The particle of each vertex of the mesh that it was made of.
    pub particle_of_vertex: Vec<u32>,
    pose: Pose,
    velocity: Twist,
}

impl Weave {
    /// A fault is the key of `fabric` that is to blame, if any, and the cause.
    pub fn new(name: &str, source: &Mesh, fabric: &Fabric) -> Result<Self, (&'static str, String)> {
        let (mut mesh, particle_of_vertex) = source.welded();
        if !mesh.triangles().any(|triangle| triangle.has_area()) {
            return Err(("", "the shape is too thin for its length".into()));
        }
        let (gas, tension) = match fabric.filling {
            Filling::Open => (None, 0.0),
            Filling::Pressure(pressure) => {
                mesh.wind_outwards().map_err(|cause| ("", cause))?;
                let volume = mesh.volume();
                // The virial theorem; on a sphere it is Laplace's p·r/2.
                (Some(Gas { pressure, volume, sealed: None }), 1.5 * pressure * volume / mesh.area())
            }
        };
        if tension > MAX_STRAIN * fabric.stiffness {
            let least = tension / MAX_STRAIN;
            return Err((
                "pressure",
                format!("this pressure would burst it: lower it, or raise `stiffness` above {least:.0}"),
            ));
        }
        let edges = springs(&mesh, fabric.stiffness, tension);
        let (masses, longest_substep) = masses_and_substep(&mesh, &edges, fabric.mass);
        if longest_substep < SHORTEST_SUBSTEP {
            let most = fabric.stiffness * (longest_substep / SHORTEST_SUBSTEP).powi(2);
            let cause = format!(
                "it is too stiff to step: lower `stiffness` below {most:.3}, raise `mass`, or use fewer triangles"
            );
            return Err(("stiffness", cause));
        }

        let particle = |(&position, mass): (&Vec3, &f64)| Particle {
            position,
            velocity: Vec3::zeros(),
            inverse_mass: 1.0 / mass,
            is_anchored: false,
        };
        let particles: Vec<Particle> = mesh.vertices.iter().zip(&masses).map(particle).collect();
        let mean_edge = edges.iter().map(|edge| edge.rest_length).sum::<f64>() / edges.len() as f64;
        let bounds: Vec<Aabb> = mesh.triangles().map(|triangle| Aabb::around(&triangle.0)).collect();
        let body = SoftBody {
            name: name.into(),
            triangles: mesh.indices,
            gas,
            radius: (0.15 * mean_edge).min(0.015),
            surface: Default::default(),
            filter: Default::default(),
            ignored: Vec::new(),
            first: 0,
            edges,
            damping: fabric.damping,
            drag_coefficient: fabric.drag_coefficient,
            longest_substep,
            areas: vec![Vec3::zeros(); particles.len()],
            forces: vec![Vec3::zeros(); particles.len()],
            tree: Bvh::new(&bounds),
            top_speed: 0.0,
        };
        Ok(Self { body, particles, particle_of_vertex, pose: Pose::IDENTITY, velocity: Twist::default() })
    }

    /// `velocity` is that of the mesh's origin.
    pub fn placed(self, pose: Pose, velocity: Twist) -> Self {
        Self { pose, velocity, ..self }
    }

    /// Inflates it at its pressure until it is still, seals it, and puts it in its place.
    pub(super) fn finish(mut self) -> (SoftBody, Vec<Particle>) {
        let h = self.body.longest_substep;
        for _ in 0..if self.body.gas.is_some() { INFLATION_SUBSTEPS } else { 0 } {
            self.body.accelerate(&mut self.particles, &Vec3::zeros(), h);
            for particle in &mut self.particles {
                particle.velocity *= 1.0 - INFLATION_DAMPING;
                particle.position += particle.velocity * h;
            }
        }
        self.body.gas.iter_mut().for_each(|gas| gas.sealed = Some((gas.pressure, gas.volume)));
        for particle in &mut self.particles {
            let arm = self.pose.vector(&particle.position);
            (particle.position, particle.velocity) =
                (self.pose.position + arm, self.velocity.linear + self.velocity.angular.cross(&arm));
        }
        (self.body, self.particles)
    }
}

/// An even `tension`, in N/m, pulls on an edge by the cotangents of the angles that face it.
fn springs(mesh: &Mesh, modulus: f64, tension: f64) -> Vec<Edge> {
    /// Over the modulus. It keeps a sliver from being either rigid or nothing.
    const STIFFNESS_RANGE: [f64; 2] = [0.02, 20.0];
    let edge = |(ends, triangles): ([u32; 2], Vec<usize>)| {
        let [a, b] = ends.map(|end| mesh.vertices[end as usize]);
        let (length, mut area, mut cotangents) = ((b - a).norm(), 0.0, 0.0);
        for triangle in triangles {
            let apex =
                mesh.vertices[(mesh.indices[triangle].iter().sum::<u32>() - ends[0] - ends[1]) as usize];
            let doubled = Triangle([a, b, apex]).area_vector().norm().max(1e-9 * length * length);
            (area, cotangents) = (area + doubled / 2.0, cotangents + (a - apex).dot(&(b - apex)) / doubled);
        }
        let stiffness = modulus * (area / (length * length)).clamp(STIFFNESS_RANGE[0], STIFFNESS_RANGE[1]);
        let strain = (tension * cotangents / (2.0 * stiffness)).clamp(0.0, 2.0 * tension / modulus);
        Edge { ends, rest_length: length * (1.0 - strain), stiffness }
    };
    mesh.edges().into_iter().map(edge).collect()
}

/// Mass goes by area. By Gershgorin's bound, a substep h is stable where m ≥ h²·Σk at every particle.
fn masses_and_substep(mesh: &Mesh, edges: &[Edge], mass: f64) -> (Vec<f64>, f64) {
    let (mut by_area, mut stiffnesses) = (vec![0.0; mesh.vertices.len()], vec![0.0; mesh.vertices.len()]);
    let per_area = mass / mesh.area();
    for (corners, triangle) in mesh.indices.iter().zip(mesh.triangles()) {
        corners
            .iter()
            .for_each(|&corner| by_area[corner as usize] += per_area * triangle.area_vector().norm() / 6.0);
    }
    for edge in edges {
        edge.ends.iter().for_each(|&end| stiffnesses[end as usize] += edge.stiffness);
    }
    let raised = |squared: f64| {
        by_area.iter().zip(&stiffnesses).map(move |(own, stiffness)| own.max(squared * stiffness))
    };
    let mut squared = 2.0 * mass / stiffnesses.iter().sum::<f64>();
    while raised(squared).sum::<f64>() > (1.0 + MAX_SHIFTED_MASS) * mass {
        squared *= 0.95;
    }
    let scale = mass / raised(squared).sum::<f64>();
    (raised(squared).map(|raised| raised * scale).collect(), (squared * scale).sqrt())
}
