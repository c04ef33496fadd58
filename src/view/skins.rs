//! The render mesh of a soft body, which follows its particles.

use super::render::{Figure, List, Mesh, vertex};
use crate::math::{Quat, Vec3};
use crate::physics::geometry::Triangle;
use crate::physics::soft::SoftBody;
use crate::runtime::Frame;
use crate::visual::{Colour, Skin};

/// It has two sides, each half the thickness out, so that cloth is lit from both.
pub struct SoftMesh {
    figure: Figure,
    particles: std::ops::Range<usize>,
    /// The body's own triangles, which are wound alike.
    triangles: Vec<[u32; 3]>,
    particle_of_vertex: Vec<u32>,
    sides: &'static [f64],
    radius: f64,
}

impl SoftMesh {
    pub fn new(skin: &Skin, body: &SoftBody) -> Self {
        let sides: &[f64] = if body.gas.is_some() { &[1.0] } else { &[1.0, -1.0] };
        let count = skin.particle_of_vertex.len() as u32;
        let mut triangles = skin.triangles.clone();
        if sides.len() == 2 {
            triangles.extend(skin.triangles.iter().map(|&[a, b, c]| [a + count, c + count, b + count]));
        }
        let mesh = Mesh::new(&vec![[0.0; 8]; sides.len() * count as usize], &triangles);
        // A file may wind a closed mesh either way.
        let figure = Figure { is_two_sided: body.gas.is_some(), ..Figure::new(mesh, skin.colour, 0.25) };
        let (triangles, particle_of_vertex) = (body.triangles.clone(), skin.particle_of_vertex.clone());
        Self { figure, particles: body.range(), triangles, particle_of_vertex, sides, radius: body.radius }
    }

    pub fn show(&self, frame: &Frame, colour: Option<Colour>, list: &mut List) {
        let positions = &frame.particles[self.particles.clone()];
        let mut normals = vec![Vec3::zeros(); positions.len()];
        for corners in &self.triangles {
            let area = Triangle(corners.map(|corner| positions[corner as usize])).area_vector();
            corners.iter().for_each(|&corner| normals[corner as usize] += area);
        }
        let vertices = || {
            let side =
                |&side: &f64| self.particle_of_vertex.iter().map(move |&particle| (particle as usize, side));
            let normal = |particle: usize| normals[particle].try_normalize(0.0).unwrap_or(Vec3::z());
            self.sides
                .iter()
                .flat_map(side)
                .map(move |(particle, side)| (positions[particle], normal(particle) * side))
        };
        let surface = vertices().map(|(position, normal)| {
            vertex(&(position + normal * self.radius - positions[0]), &normal, [0.0; 2])
        });
        self.figure.mesh.reshape(&surface.collect::<Vec<_>>());
        list.put(
            &Figure { colour: colour.unwrap_or(self.figure.colour), ..self.figure.clone() },
            &positions[0],
            &Quat::identity(),
        );
    }
}
