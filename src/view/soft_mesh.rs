//! The render mesh of a soft body, which is updated from its particles for every rendered frame.

use super::render::{DrawList, Drawable, Mesh, vertex};
use crate::math::{Quat, Vec3};
use crate::physics::geometry::Triangle;
use crate::physics::soft::SoftBody;
use crate::runtime::Frame;
use crate::visual::{Colour, SoftBodyVisual};

/// A soft body's surface, offset from the particles by their radius. Cloth has a surface on each side, so
/// that both are lit correctly; a pressure volume has one.
pub struct SoftMesh {
    drawable: Drawable,
    /// The body's range in `Frame::particles`.
    particles: std::ops::Range<usize>,
    /// The body's triangles as particle indices, for computing normals. Their winding is consistent.
    triangles: Vec<[u32; 3]>,
    particle_of_vertex: Vec<u32>,
    /// The sign of the normal offset of each surface.
    sides: &'static [f64],
    /// The particle radius, which is half the thickness, m.
    radius: f64,
}

impl SoftMesh {
    pub fn new(skin: &SoftBodyVisual, body: &SoftBody) -> Self {
        let sides: &[f64] = if body.gas.is_some() { &[1.0] } else { &[1.0, -1.0] };
        let count = skin.particle_of_vertex.len() as u32;
        let mut triangles = skin.triangles.clone();
        if sides.len() == 2 {
            triangles.extend(skin.triangles.iter().map(|&[a, b, c]| [a + count, c + count, b + count]));
        }
        let mesh = Mesh::new(&vec![[0.0; 12]; sides.len() * count as usize], &triangles);
        // A file may wind a closed mesh either way.
        let drawable =
            Drawable { is_two_sided: body.gas.is_some(), ..Drawable::new(mesh, skin.colour, 0.25) };
        let (triangles, particle_of_vertex) = (body.triangles.clone(), skin.particle_of_vertex.clone());
        Self {
            drawable,
            particles: body.particle_range(),
            triangles,
            particle_of_vertex,
            sides,
            radius: body.radius,
        }
    }

    /// Uploads the current vertices and adds the mesh to `list`. `colour` overrides the body's own.
    pub fn draw(&self, frame: &Frame, colour: Option<Colour>, list: &mut DrawList) {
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
        self.drawable.mesh.update_vertices(&surface.collect::<Vec<_>>());
        list.push(
            &Drawable { colour: colour.unwrap_or(self.drawable.colour), ..self.drawable.clone() },
            &positions[0],
            &Quat::identity(),
        );
    }
}
