//! The render mesh of a soft body, which follows its particles.

use kiss3d::scene::SceneNode3d;

use super::{gfx, linear, meshes, vector};
use crate::math::Vec3;
use crate::physics::geometry::Triangle;
use crate::physics::soft::SoftBody;
use crate::runtime::Frame;
use crate::visual::{Colour, Skin};

/// It has two sides, each half the thickness out, so that cloth is lit from both.
pub struct SoftMesh {
    node: SceneNode3d,
    colour: Colour,
    particles: std::ops::Range<usize>,
    /// The body's own triangles, which are wound alike.
    triangles: Vec<[u32; 3]>,
    particle_of_vertex: Vec<u32>,
    sides: &'static [f64],
    radius: f64,
}

impl SoftMesh {
    pub fn new(root: &mut SceneNode3d, skin: &Skin, body: &SoftBody) -> Self {
        let sides: &[f64] = if body.gas.is_some() { &[1.0] } else { &[1.0, -1.0] };
        let count = skin.particle_of_vertex.len() as u32;
        let mut triangles = skin.triangles.clone();
        if sides.len() == 2 {
            triangles.extend(skin.triangles.iter().map(|&[a, b, c]| [a + count, c + count, b + count]));
        }
        let mut node =
            root.add_mesh(meshes::changing(sides.len() * count as usize, triangles), gfx::Vec3::ONE);
        // A file may wind a closed mesh either way.
        node.set_roughness(0.7).enable_backface_culling(body.gas.is_none());
        let (triangles, particle_of_vertex) = (body.triangles.clone(), skin.particle_of_vertex.clone());
        Self {
            node,
            colour: skin.colour,
            particles: body.range(),
            triangles,
            particle_of_vertex,
            sides,
            radius: body.radius,
        }
    }

    pub fn show(&mut self, frame: &Frame, colour: Option<Colour>) {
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
        let surface: Vec<_> =
            vertices().map(|(position, normal)| vector(&(position + normal * self.radius))).collect();
        let facing: Vec<_> = vertices().map(|(_, normal)| vector(&normal)).collect();
        self.node.modify_vertices(&mut |old| old.clone_from(&surface));
        self.node.modify_normals(&mut |old| old.clone_from(&facing));
        self.node.set_color(linear(colour.unwrap_or(self.colour)));
    }
}
