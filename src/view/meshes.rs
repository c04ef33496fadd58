//! Builds render meshes for the physics engine's shapes.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::rc::Rc;

use super::render::{self, Vertex, vertex};
use super::textures::GROUND_REPEAT;
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::geometry::{Convex, Core, Hull, Mesh, Shape, Triangle};

/// The half width of the quad that stands for an infinite plane, m. Haze hides its edge.
const PLANE_HALF_WIDTH: f64 = 3500.0;
/// A mesh with more triangles than this is smooth-shaded, which takes far less memory than flat shading.
const MAX_FLAT_SHADED_TRIANGLES: usize = 50_000;
/// The number of segments round a surface of revolution.
pub const SEGMENTS: u32 = 40;
/// A box whose collision margin is at most this is drawn with sharp edges, m.
const MAX_SHARP_MARGIN: f64 = 0.002;

pub type SharedMesh = Rc<render::Mesh>;

/// Accumulates primitives into one indexed triangle mesh.
#[derive(Default)]
pub struct MeshBuilder {
    vertices: Vec<Vertex>,
    triangles: Vec<[u32; 3]>,
    /// The pose applied to new vertices, while a piece of a compound shape is being added.
    piece: Option<Pose>,
}

impl MeshBuilder {
    /// Adds a vertex. Its texture coordinates are a planar projection along the axis nearest to `facing`.
    fn vertex(&mut self, position: Vec3, normal: Vec3, facing: Vec3) {
        let axis = facing.iamax();
        let piece = self.piece.unwrap_or(Pose::IDENTITY);
        let uv = [1, 2].map(|next| position[(axis + next) % 3] / GROUND_REPEAT);
        self.vertices.push(vertex(&piece.point(&position), &piece.vector(&normal), uv));
    }

    /// Adds a flat convex polygon whose front faces along `normal`. The corners may be in either winding
    /// order.
    pub fn polygon(&mut self, corners: &[Vec3], normal: Vec3) {
        let first = self.vertices.len() as u32;
        let is_anticlockwise = corners[1..]
            .windows(2)
            .map(|pair| (pair[0] - corners[0]).cross(&(pair[1] - corners[0])).dot(&normal))
            .sum::<f64>()
            > 0.0;
        corners.iter().for_each(|&corner| self.vertex(corner, normal, normal));
        let fan = (first + 1..first + corners.len() as u32 - 1)
            .map(|next| if is_anticlockwise { [first, next, next + 1] } else { [first, next + 1, next] });
        self.triangles.extend(fan);
    }

    /// Adds a surface of revolution about the z axis. The profile runs from bottom to top, and each entry is
    /// a point and its normal, both as `(radial, z)`.
    pub fn lathe(&mut self, profile: &[(Vec2, Vec2)]) {
        debug_assert!(profile.len() >= 2, "a profile needs at least two points");
        let (first, count) = (self.vertices.len() as u32, profile.len() as u32);
        for segment in 0..=SEGMENTS {
            let (sin, cos) = (TAU * f64::from(segment) / f64::from(SEGMENTS)).sin_cos();
            let revolved = |point: &Vec2| Vec3::new(point.x * cos, point.x * sin, point.y);
            profile
                .iter()
                .for_each(|(point, normal)| self.vertex(revolved(point), revolved(normal), revolved(normal)));
        }
        for corner in
            (0..SEGMENTS).flat_map(|segment| (0..count - 1).map(move |point| first + segment * count + point))
        {
            self.triangles.extend([
                [corner, corner + count, corner + count + 1],
                [corner, corner + count + 1, corner + 1],
            ]);
        }
    }

    /// Adds a cylinder along z, inflated by `margin`. Zero radius gives a capsule; zero length too, a sphere.
    pub fn rounded_cylinder(&mut self, radius: f64, half_length: f64, margin: f64) {
        const ARC_SEGMENTS: u32 = 8;
        let arc = |z: f64, start: f64| {
            let normal = move |step| {
                Vec2::from(<[f64; 2]>::from(
                    (start + FRAC_PI_2 * f64::from(step) / f64::from(ARC_SEGMENTS)).sin_cos(),
                ))
            };
            (0..=ARC_SEGMENTS)
                .map(normal)
                .map(|normal| Vec2::new(normal.x, -normal.y))
                .map(move |normal| (Vec2::new(radius, z) + normal * margin, normal))
        };
        let pole = |sign: f64| (Vec2::y() * sign * (half_length + margin), Vec2::y() * sign);
        let sides = arc(-half_length, 0.0).chain(arc(half_length, PI / 2.0));
        self.lathe(&[pole(-1.0)].into_iter().chain(sides).chain([pole(1.0)]).collect::<Vec<_>>());
    }

    fn convex(&mut self, convex: &Convex) {
        match &convex.core {
            Core::Point => self.rounded_cylinder(0.0, 0.0, convex.margin),
            &Core::Cylinder { radius, half_length } => {
                self.rounded_cylinder(radius, half_length, convex.margin)
            }
            &Core::Segment { half_length } => self.rounded_cylinder(0.0, half_length, convex.margin),
            Core::Hull(hull) if convex.margin == 0.0 => {
                hull.faces.iter().for_each(|face| self.polygon(&face.corners, face.plane.normal))
            }
            Core::Hull(hull) => self.bevelled(
                hull.faces.iter().map(|face| (&face.corners[..], face.plane.normal)),
                convex.margin,
            ),
            Core::Triangle(triangle) => self.plate(triangle, convex.margin),
            Core::Box { half_size } if convex.margin <= MAX_SHARP_MARGIN => {
                self.cuboid(Vec3::zeros(), half_size.add_scalar(convex.margin))
            }
            Core::Box { .. } => {
                let normals = (0..3).flat_map(|axis| [Vec3::ith(axis, 1.0), Vec3::ith(axis, -1.0)]);
                self.convex_hull(
                    &normals.flat_map(|normal| convex.support_face(&normal)).collect::<Vec<_>>(),
                );
            }
        }
    }

    /// Adds the hull of `faces`, each offset by `margin` along its normal. Flat bevels approximate round
    /// edges.
    fn bevelled<'a>(&mut self, faces: impl Iterator<Item = (&'a [Vec3], Vec3)>, margin: f64) {
        let moved = |(corners, normal): (&'a [Vec3], Vec3)| {
            corners.iter().map(move |corner| corner + normal * margin)
        };
        self.convex_hull(&faces.flat_map(moved).collect::<Vec<_>>());
    }

    /// Adds a triangle, thickened by `margin`.
    fn plate(&mut self, triangle: &Triangle, margin: f64) {
        let ([a, b, c], normal) = (triangle.0, triangle.plane().normal);
        let edges = [[a, b], [b, c], [c, a]];
        let rims = edges.iter().map(|edge| (&edge[..], (edge[1] - edge[0]).cross(&normal).normalize()));
        self.bevelled(rims.chain([(&triangle.0[..], normal), (&triangle.0[..], -normal)]), margin);
    }

    pub fn cuboid(&mut self, centre: Vec3, half_size: Vec3) {
        let sharp = Convex { core: Core::Box { half_size }, margin: 0.0 };
        for normal in (0..3).flat_map(|axis| [Vec3::ith(axis, 1.0), Vec3::ith(axis, -1.0)]) {
            self.polygon(
                &sharp.support_face(&normal).iter().map(|corner| corner + centre).collect::<Vec<_>>(),
                normal,
            );
        }
    }

    /// Adds the convex hull of `points`.
    pub fn convex_hull(&mut self, points: &[Vec3]) {
        // Points that are too nearly coplanar to have a hull are skipped, as too thin to see.
        Hull::new(points).into_iter().for_each(|hull| self.convex(&Convex::hull(hull)));
    }

    /// Uploads the mesh to the GPU.
    pub fn finish(self) -> SharedMesh {
        render::Mesh::new(&self.vertices, &self.triangles)
    }
}

/// Shares one mesh among identical convex shapes, so that they can be instanced. The key is the vertex data.
#[derive(Default)]
pub struct MeshCache(fnv::FnvHashMap<Vec<u32>, SharedMesh>);

impl MeshCache {
    /// The mesh of a shape. Only convex shapes are cached.
    pub fn get(&mut self, shape: &Shape) -> SharedMesh {
        let Shape::Convex(convex) = shape else { return from_shape(shape) };
        let mut builder = MeshBuilder::default();
        builder.convex(convex);
        self.0
            .entry(bytemuck::cast_slice(&builder.vertices).to_vec())
            .or_insert_with(|| builder.finish())
            .clone()
    }
}

/// Builds the mesh of any shape but a height field.
pub fn from_shape(shape: &Shape) -> SharedMesh {
    let mut builder = MeshBuilder::default();
    match shape {
        Shape::Convex(convex) => builder.convex(convex),
        Shape::Plane => {
            let corners = [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)]
                .map(|(x, y)| Vec3::new(x, y, 0.0) * PLANE_HALF_WIDTH);
            builder.polygon(&corners, Vec3::z());
        }
        Shape::Compound(compound) => {
            for piece in &compound.pieces {
                builder.piece = Some(piece.pose);
                builder.convex(&piece.shape);
            }
        }
        Shape::HeightField(_) => unreachable!("only the ground is a height field, and it has tiles"),
        Shape::Mesh(mesh) if mesh.mesh.indices.len() > MAX_FLAT_SHADED_TRIANGLES => {
            return terrain_mesh(&mesh.mesh, Vec2::zeros(), Vec2::repeat(GROUND_REPEAT));
        }
        // Both sides are drawn, since a file may wind its triangles either way.
        Shape::Mesh(mesh) => {
            for (triangle, side) in
                mesh.mesh.triangles().flat_map(|triangle| [(triangle, 1.0), (triangle, -1.0)])
            {
                builder.polygon(&triangle.0, triangle.plane().normal * side);
            }
        }
    }
    builder.finish()
}

/// Builds a smooth-shaded mesh whose triangles all face upwards. The texture is projected from above, and
/// spans the rectangle of `size` that starts at `corner`.
pub fn terrain_mesh(mesh: &Mesh, corner: Vec2, size: Vec2) -> SharedMesh {
    let (mut normals, mut triangles) = (vec![Vec3::zeros(); mesh.vertices.len()], mesh.indices.clone());
    for (corners, triangle) in triangles.iter_mut().zip(mesh.triangles()) {
        let area = triangle.area_vector();
        corners.iter().for_each(|&corner| normals[corner as usize] += area * area.z.signum());
        if area.z < 0.0 {
            corners.reverse();
        }
    }
    let vertex = |(position, normal): (&Vec3, Vec3)| {
        vertex(
            position,
            &normal.try_normalize(0.0).unwrap_or(Vec3::z()),
            (position.xy() - corner).component_div(&size).into(),
        )
    };
    render::Mesh::new(&mesh.vertices.iter().zip(normals).map(vertex).collect::<Vec<_>>(), &triangles)
}

/// Builds a mesh of quads that face upwards.
pub fn quads(quads: &[[Vec3; 4]]) -> SharedMesh {
    let mut builder = MeshBuilder::default();
    quads.iter().for_each(|corners| builder.polygon(corners, Vec3::z()));
    builder.finish()
}
