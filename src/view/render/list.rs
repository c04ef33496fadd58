//! GPU meshes, and the list of mesh instances to draw in one rendered frame.

use std::ops::Range;
use std::rc::Rc;

use kiss3d::context::Context;
use wgpu::BufferUsages;

use super::Texture;
use crate::math::{Quat, Vec3};
use crate::visual::Colour;
use crate::visual::mesh::Tint;

/// A position, a normal, texture coordinates and a tint.
pub type Vertex = [f32; 12];

pub fn vertex(position: &Vec3, normal: &Vec3, uv: [f64; 2]) -> Vertex {
    tinted_vertex(position, normal, uv, Tint::OWN)
}

pub fn tinted_vertex(position: &Vec3, normal: &Vec3, [u, v]: [f64; 2], tint: Tint) -> Vertex {
    let ([red, green, blue], is_factor) = (tint.colour.map(f64::from), f64::from(tint.is_factor));
    [position.x, position.y, position.z, normal.x, normal.y, normal.z, u, v, red, green, blue, is_factor]
        .map(|number| number as f32)
}

/// An indexed triangle mesh on the GPU.
pub struct Mesh {
    pub(super) vertices: wgpu::Buffer,
    pub(super) indices: wgpu::Buffer,
    pub(super) index_count: u32,
}

impl Mesh {
    pub fn new(vertices: &[Vertex], triangles: &[[u32; 3]]) -> Rc<Self> {
        let buffer =
            |bytes, usage| Context::get().create_buffer_init(None, bytes, usage | BufferUsages::COPY_DST);
        Rc::new(Self {
            vertices: buffer(bytemuck::cast_slice(vertices), BufferUsages::VERTEX),
            indices: buffer(bytemuck::cast_slice(triangles), BufferUsages::INDEX),
            index_count: 3 * triangles.len() as u32,
        })
    }

    /// Overwrites the vertices. Their number must not change.
    pub fn update_vertices(&self, vertices: &[Vertex]) {
        debug_assert_eq!(size_of_val(vertices) as u64, self.vertices.size(), "the vertex count has changed");
        Context::get().write_buffer(&self.vertices, 0, bytemuck::cast_slice(vertices));
    }
}

/// The group in which a drawable is rendered. Each has its own pipeline.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Opaque, with back faces culled.
    Opaque,
    /// Opaque, with no culling.
    TwoSided,
    /// Alpha-blended.
    Blended,
    /// Alpha-blended and unlit, and drawn last.
    Sprite,
}

/// A mesh and its material.
#[derive(Clone)]
pub struct Drawable {
    pub mesh: Rc<Mesh>,
    /// A texture that multiplies `colour`.
    pub texture: Option<Rc<Texture>>,
    pub colour: Colour,
    pub opacity: f64,
    /// The strength of the clear coat, from 0 (matt) to 1 (lacquered). A negative value is the strength of a glow instead.
    pub gloss: f64,
    /// How strongly the ground's fine grain texture modulates the colour; 0 is not at all.
    pub grain_strength: f64,
    pub is_two_sided: bool,
    pub is_sprite: bool,
    pub casts_shadow: bool,
}

impl Drawable {
    /// An opaque, untextured, one-sided drawable that casts a shadow.
    pub fn new(mesh: Rc<Mesh>, colour: Colour, gloss: f64) -> Self {
        Self {
            mesh,
            texture: None,
            colour,
            opacity: 1.0,
            gloss,
            grain_strength: 0.0,
            is_two_sided: false,
            is_sprite: false,
            casts_shadow: true,
        }
    }

    pub(super) fn pass(&self) -> Pass {
        match (self.opacity < 1.0, self.is_two_sided) {
            _ if self.is_sprite => Pass::Sprite,
            (true, _) => Pass::Blended,
            (_, true) => Pass::TwoSided,
            _ => Pass::Opaque,
        }
    }

    /// Whether both can be instances of the same draw call.
    fn can_batch_with(&self, other: &Self) -> bool {
        let key = |drawable: &Self| {
            (
                Rc::as_ptr(&drawable.mesh),
                drawable.texture.as_ref().map(Rc::as_ptr),
                drawable.pass(),
                drawable.casts_shadow,
            )
        };
        key(self) == key(other)
    }
}

/// The instances and draw calls of one rendered frame.
pub struct DrawList {
    /// The camera's position in the world.
    pub(super) eye: Vec3,
    /// For each instance: position and gloss, rotation quaternion, scale and grain strength, colour and
    /// opacity.
    pub(super) instances: Vec<[f32; 16]>,
    /// The draw calls, each with its range of `instances`. Consecutive compatible drawables share one.
    pub(super) draws: Vec<(Drawable, Range<u32>)>,
}

impl DrawList {
    /// An empty list. Positions are stored relative to `eye`, so `f32` is precise enough anywhere in the
    /// world.
    pub fn new(eye: Vec3) -> Self {
        Self { eye, instances: Vec::new(), draws: Vec::new() }
    }

    /// Adds an instance at a pose in the world.
    pub fn push(&mut self, drawable: &Drawable, position: &Vec3, rotation: &Quat) {
        self.push_scaled(drawable, position, rotation, &Vec3::repeat(1.0));
    }

    /// Adds an instance, scaled along the mesh's own axes.
    pub fn push_scaled(&mut self, drawable: &Drawable, position: &Vec3, rotation: &Quat, scale: &Vec3) {
        if drawable.mesh.index_count == 0 {
            return;
        }
        let (offset, [red, green, blue], next) =
            (position - self.eye, drawable.colour, self.instances.len() as u32);
        let rows: [[f64; 4]; 4] = [
            offset.push(drawable.gloss).into(),
            rotation.coords.into(),
            scale.push(drawable.grain_strength).into(),
            [red, green, blue, drawable.opacity],
        ];
        self.instances.push(std::array::from_fn(|index| rows[index / 4][index % 4] as f32));
        match self.draws.last_mut() {
            Some((last, instances)) if last.can_batch_with(drawable) => instances.end += 1,
            _ => self.draws.push((drawable.clone(), next..next + 1)),
        }
    }

    /// Stretches a rod between two points. The mesh must have unit radius, and run from 0 to 1 along z.
    pub fn push_between(&mut self, drawable: &Drawable, [from, to]: [Vec3; 2], radius: f64) {
        if let Some(direction) = (to - from).try_normalize(1e-6) {
            let rotation = crate::math::Pose::facing(from, &direction).orientation();
            self.push_scaled(drawable, &from, &rotation, &Vec3::new(radius, radius, (to - from).norm()));
        }
    }
}
