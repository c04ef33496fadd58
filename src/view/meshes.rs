//! Render meshes for the engine's shapes.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::rc::Rc;

use super::render::{self, Vertex, vertex};
use super::textures::TILE;
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::geometry::{Convex, Core, Hull, Mesh, Shape, Triangle};

/// How far a plane is drawn from the camera, m. It ends in haze before that.
const HORIZON: f64 = 3500.0;
/// A larger mesh is shaded smoothly, which takes far less memory.
const MAX_FACETS: usize = 50_000;
pub const SEGMENTS: u32 = 40;
/// A box with no more margin than this is drawn with sharp edges, m.
const SHARP: f64 = 0.002;

pub type SharedMesh = Rc<render::Mesh>;

#[derive(Default)]
pub struct Builder {
    vertices: Vec<Vertex>,
    triangles: Vec<[u32; 3]>,
    /// Of the piece of a compound that is being added.
    piece: Option<Pose>,
}

impl Builder {
    /// The texture is projected along the axis that `facing` is nearest to.
    fn vertex(&mut self, position: Vec3, normal: Vec3, facing: Vec3) {
        let axis = facing.iamax();
        let piece = self.piece.unwrap_or(Pose::IDENTITY);
        let uv = [1, 2].map(|next| position[(axis + next) % 3] / TILE);
        self.vertices.push(vertex(&piece.point(&position), &piece.vector(&normal), uv));
    }

    /// A flat convex polygon, seen from the side that `normal` points to.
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

    /// Turns a profile about the z axis. It runs from bottom to top, as `(radius, z)` and a normal.
    pub fn lathe(&mut self, profile: &[(Vec2, Vec2)]) {
        let (first, count) = (self.vertices.len() as u32, profile.len() as u32);
        for segment in 0..=SEGMENTS {
            let (sin, cos) = (TAU * f64::from(segment) / f64::from(SEGMENTS)).sin_cos();
            let turned = |point: &Vec2| Vec3::new(point.x * cos, point.x * sin, point.y);
            profile
                .iter()
                .for_each(|(point, normal)| self.vertex(turned(point), turned(normal), turned(normal)));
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

    /// A cylinder with its edges rounded by `margin`; with no core, a sphere.
    pub fn rounded(&mut self, radius: f64, half_length: f64, margin: f64) {
        const ARC: u32 = 8;
        let arc = |z: f64, start: f64| {
            let normal = move |step| {
                Vec2::from(<[f64; 2]>::from((start + FRAC_PI_2 * f64::from(step) / f64::from(ARC)).sin_cos()))
            };
            (0..=ARC)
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
            Core::Point => self.rounded(0.0, 0.0, convex.margin),
            &Core::Cylinder { radius, half_length } => self.rounded(radius, half_length, convex.margin),
            &Core::Segment { half_length } => self.rounded(0.0, half_length, convex.margin),
            Core::Hull(hull) if convex.margin == 0.0 => {
                hull.faces.iter().for_each(|face| self.polygon(&face.corners, face.plane.normal))
            }
            Core::Hull(hull) => self.bevelled(
                hull.faces.iter().map(|face| (&face.corners[..], face.plane.normal)),
                convex.margin,
            ),
            Core::Triangle(triangle) => self.plate(triangle, convex.margin),
            Core::Box { half_size } if convex.margin <= SHARP => {
                self.cuboid(Vec3::zeros(), half_size.add_scalar(convex.margin))
            }
            Core::Box { .. } => {
                let normals = (0..3).flat_map(|axis| [Vec3::ith(axis, 1.0), Vec3::ith(axis, -1.0)]);
                self.solid(&normals.flat_map(|normal| convex.face_towards(&normal)).collect::<Vec<_>>());
            }
        }
    }

    /// Each face stands out by `margin`, and flat bevels stand in for the round edges.
    fn bevelled<'a>(&mut self, faces: impl Iterator<Item = (&'a [Vec3], Vec3)>, margin: f64) {
        let moved = |(corners, normal): (&'a [Vec3], Vec3)| {
            corners.iter().map(move |corner| corner + normal * margin)
        };
        self.solid(&faces.flat_map(moved).collect::<Vec<_>>());
    }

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
                &sharp.face_towards(&normal).iter().map(|corner| corner + centre).collect::<Vec<_>>(),
                normal,
            );
        }
    }

    pub fn solid(&mut self, points: &[Vec3]) {
        // What is too thin to have a hull is too thin to see.
        Hull::new(points).into_iter().for_each(|hull| self.convex(&Convex::hull(hull)));
    }

    pub fn finish(self) -> SharedMesh {
        render::Mesh::new(&self.vertices, &self.triangles)
    }
}

/// Gives shapes that are alike one mesh, so that they can be drawn together.
#[derive(Default)]
pub struct Moulds(fnv::FnvHashMap<Vec<u32>, SharedMesh>);

impl Moulds {
    pub fn of_shape(&mut self, shape: &Shape) -> SharedMesh {
        let Shape::Convex(convex) = shape else { return of_shape(shape) };
        let mut builder = Builder::default();
        builder.convex(convex);
        self.0
            .entry(bytemuck::cast_slice(&builder.vertices).to_vec())
            .or_insert_with(|| builder.finish())
            .clone()
    }
}

pub fn of_shape(shape: &Shape) -> SharedMesh {
    let mut builder = Builder::default();
    match shape {
        Shape::Convex(convex) => builder.convex(convex),
        Shape::Plane => {
            let corners = [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)]
                .map(|(x, y)| Vec3::new(x, y, 0.0) * HORIZON);
            builder.polygon(&corners, Vec3::z());
        }
        Shape::Compound(compound) => {
            for piece in &compound.pieces {
                builder.piece = Some(piece.pose);
                builder.convex(&piece.shape);
            }
        }
        Shape::Heights(_) => unreachable!("only the ground is a height field, and it has tiles"),
        Shape::Mesh(mesh) if mesh.mesh.indices.len() > MAX_FACETS => {
            return landform(&mesh.mesh, Vec2::zeros(), Vec2::repeat(TILE));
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

/// Smooth, lit from above, and with one texture to each rectangle of `size` from `corner`.
pub fn landform(mesh: &Mesh, corner: Vec2, size: Vec2) -> SharedMesh {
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

/// They face upwards.
pub fn quads(quads: &[[Vec3; 4]]) -> SharedMesh {
    let mut builder = Builder::default();
    quads.iter().for_each(|corners| builder.polygon(corners, Vec3::z()));
    builder.finish()
}
