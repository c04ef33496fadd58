//! What one picture holds: meshes, and where each stands.

use std::ops::Range;
use std::rc::Rc;

use kiss3d::context::Context;
use wgpu::BufferUsages;

use super::Texture;
use crate::math::{Quat, Vec3};
use crate::visual::Colour;

/// A position, a normal, and a place in the texture.
pub type Vertex = [f32; 8];

pub fn vertex(position: &Vec3, normal: &Vec3, [u, v]: [f64; 2]) -> Vertex {
    [position.x, position.y, position.z, normal.x, normal.y, normal.z, u, v].map(|number| number as f32)
}

pub struct Mesh {
    pub(super) vertices: wgpu::Buffer,
    pub(super) indices: wgpu::Buffer,
    pub(super) corners: u32,
}

impl Mesh {
    pub fn new(vertices: &[Vertex], triangles: &[[u32; 3]]) -> Rc<Self> {
        let buffer =
            |bytes, usage| Context::get().create_buffer_init(None, bytes, usage | BufferUsages::COPY_DST);
        Rc::new(Self {
            vertices: buffer(bytemuck::cast_slice(vertices), BufferUsages::VERTEX),
            indices: buffer(bytemuck::cast_slice(triangles), BufferUsages::INDEX),
            corners: 3 * triangles.len() as u32,
        })
    }

    /// With as many vertices as it has.
    pub fn reshape(&self, vertices: &[Vertex]) {
        Context::get().write_buffer(&self.vertices, 0, bytemuck::cast_slice(vertices));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Solid,
    TwoSided,
    /// See-through, and drawn last.
    Blended,
}

/// A mesh, and how it looks.
#[derive(Clone)]
pub struct Figure {
    pub mesh: Rc<Mesh>,
    pub texture: Option<Rc<Texture>>,
    pub colour: Colour,
    pub opacity: f64,
    /// From 0, matt, to 1, lacquered.
    pub gloss: f64,
    /// How much of the ground's grain shows on it.
    pub grit: f64,
    pub is_two_sided: bool,
    pub casts_shadow: bool,
}

impl Figure {
    pub fn new(mesh: Rc<Mesh>, colour: Colour, gloss: f64) -> Self {
        Self {
            mesh,
            texture: None,
            colour,
            opacity: 1.0,
            gloss,
            grit: 0.0,
            is_two_sided: false,
            casts_shadow: true,
        }
    }

    pub(super) fn pass(&self) -> Pass {
        match (self.opacity < 1.0, self.is_two_sided) {
            (true, _) => Pass::Blended,
            (_, true) => Pass::TwoSided,
            _ => Pass::Solid,
        }
    }

    fn draws_like(&self, other: &Self) -> bool {
        let key = |figure: &Self| {
            (
                Rc::as_ptr(&figure.mesh),
                figure.texture.as_ref().map(Rc::as_ptr),
                figure.pass(),
                figure.casts_shadow,
            )
        };
        key(self) == key(other)
    }
}

pub struct List {
    pub(super) eye: Vec3,
    pub(super) instances: Vec<[f32; 16]>,
    /// Figures that are alike, and follow each other, share one.
    pub(super) draws: Vec<(Figure, Range<u32>)>,
}

impl List {
    /// Places are kept from the eye, so that `f32` is enough anywhere in the world.
    pub fn seen_from(eye: Vec3) -> Self {
        Self { eye, instances: Vec::new(), draws: Vec::new() }
    }

    pub fn put(&mut self, figure: &Figure, position: &Vec3, turn: &Quat) {
        self.put_scaled(figure, position, turn, &Vec3::repeat(1.0));
    }

    pub fn put_scaled(&mut self, figure: &Figure, position: &Vec3, turn: &Quat, scale: &Vec3) {
        if figure.mesh.corners == 0 {
            return;
        }
        let (at, [red, green, blue], next) =
            (position - self.eye, figure.colour, self.instances.len() as u32);
        let rows: [[f64; 4]; 4] = [
            at.push(figure.gloss).into(),
            turn.coords.into(),
            scale.push(figure.grit).into(),
            [red, green, blue, figure.opacity],
        ];
        self.instances.push(std::array::from_fn(|index| rows[index / 4][index % 4] as f32));
        match self.draws.last_mut() {
            Some((last, instances)) if last.draws_like(figure) => instances.end += 1,
            _ => self.draws.push((figure.clone(), next..next + 1)),
        }
    }

    /// For a mesh of unit radius that runs along z from 0 to 1.
    pub fn put_between(&mut self, figure: &Figure, [from, to]: [Vec3; 2], radius: f64) {
        if let Some(way) = (to - from).try_normalize(1e-6) {
            let turn = crate::math::Pose::facing(from, &way).orientation();
            self.put_scaled(figure, &from, &turn, &Vec3::new(radius, radius, (to - from).norm()));
        }
    }
}
