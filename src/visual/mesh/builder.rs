//! Builds triangle meshes from simple solids and from the physics engine's shapes.

use super::{Mesh, TEXTURE_REPEAT, Tint, Vertex};
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::geometry::{Convex, Core, Hull, Shape, Triangle};

/// The default number of segments round a surface of revolution.
const SEGMENTS: u32 = 40;
/// A shape whose collision margin is at most this is drawn with sharp edges, m.
const MAX_SHARP_MARGIN: f64 = 0.002;

/// The point of the unit circle at a fraction of a turn from +x.
pub fn circle(turns: f64) -> Vec2 {
    let (sin, cos) = libm::sincos(std::f64::consts::TAU * turns);
    Vec2::new(cos, sin)
}

/// Accumulates primitives into one indexed triangle mesh. The public fields apply to those that are added next.
pub struct MeshBuilder {
    vertices: Vec<Vertex>,
    triangles: Vec<[u32; 3]>,
    pub pose: Pose,
    pub tint: Tint,
    /// The number of segments round a surface of revolution.
    pub segments: u32,
}

impl Default for MeshBuilder {
    fn default() -> Self {
        Self {
            vertices: Vec::new(),
            triangles: Vec::new(),
            pose: Pose::IDENTITY,
            tint: Tint::OWN,
            segments: SEGMENTS,
        }
    }
}

impl MeshBuilder {
    pub fn with_segments(segments: u32) -> Self {
        Self { segments, ..Self::default() }
    }

    /// Sets `tint`, and returns the builder.
    pub fn tinted(&mut self, tint: Tint) -> &mut Self {
        self.tint = tint;
        self
    }

    /// Adds a vertex. Its texture coordinates are a planar projection along the axis nearest to `facing`.
    fn vertex(&mut self, position: Vec3, normal: Vec3, facing: Vec3) {
        let uv = [1, 2].map(|next| position[(facing.iamax() + next) % 3] / TEXTURE_REPEAT);
        self.vertices.push(Vertex {
            position: self.pose.point(&position),
            normal: self.pose.vector(&normal),
            uv,
            tint: self.tint,
        });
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

    /// Adds a convex polygon whose corners are anticlockwise from the front, each with its own normal.
    pub fn smooth_polygon(&mut self, corners: &[(Vec3, Vec3)]) {
        let first = self.vertices.len() as u32;
        corners.iter().for_each(|&(corner, normal)| self.vertex(corner, normal, normal));
        self.triangles.extend((first + 2..first + corners.len() as u32).map(|last| [first, last - 1, last]));
    }

    /// Like `lathe`, for a profile of points alone, which has a crease at each.
    pub fn creased_lathe(&mut self, profile: &[[f64; 2]]) {
        for [from, to] in profile.array_windows().map(|ends: &[[f64; 2]; 2]| ends.map(Vec2::from)) {
            let normal = Vec2::new(to.y - from.y, from.x - to.x).try_normalize(0.0).unwrap_or(Vec2::x());
            self.lathe(&[(from, normal), (to, normal)]);
        }
    }

    /// Adds a surface of revolution about the z axis. The profile runs from bottom to top, and each entry is
    /// a point and its normal, both as `(radial, z)`.
    pub fn lathe(&mut self, profile: &[(Vec2, Vec2)]) {
        debug_assert!(profile.len() >= 2, "a profile needs at least two points");
        let (first, count) = (self.vertices.len() as u32, profile.len() as u32);
        for segment in 0..=self.segments {
            let around = circle(f64::from(segment) / f64::from(self.segments));
            let revolved = |point: &Vec2| (around * point.x).push(point.y);
            profile
                .iter()
                .for_each(|(point, normal)| self.vertex(revolved(point), revolved(normal), revolved(normal)));
        }
        for corner in (0..self.segments)
            .flat_map(|segment| (0..count - 1).map(move |point| first + segment * count + point))
        {
            self.triangles.extend([
                [corner, corner + count, corner + count + 1],
                [corner, corner + count + 1, corner + 1],
            ]);
        }
    }

    /// Adds a cylinder along z, inflated by `margin`. Zero radius gives a capsule; zero length too, a sphere.
    pub fn rounded_cylinder(&mut self, radius: f64, half_length: f64, margin: f64) {
        let steps = if margin <= MAX_SHARP_MARGIN { 1 } else { self.segments.div_ceil(5) };
        let arc = |z: f64, start: f64| {
            let normals =
                (0..=steps).map(move |step| circle(start + 0.25 * f64::from(step) / f64::from(steps)));
            normals.map(move |normal| (Vec2::new(radius, z) + normal * margin, normal))
        };
        let pole = |sign: f64| (Vec2::y() * sign * (half_length + margin), Vec2::y() * sign);
        let sides = arc(-half_length, -0.25).chain(arc(half_length, 0.0));
        self.lathe(&[pole(-1.0)].into_iter().chain(sides).chain([pole(1.0)]).collect::<Vec<_>>());
    }

    pub fn convex(&mut self, convex: &Convex) {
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

    /// Adds a convex shape, a compound or a mesh. The other shapes are ground, and add nothing.
    pub fn shape(&mut self, shape: &Shape) {
        match shape {
            Shape::Convex(convex) => self.convex(convex),
            Shape::Compound(compound) => {
                let pose = self.pose;
                for piece in &compound.pieces {
                    self.pose = pose.compose(&piece.pose);
                    self.convex(&piece.shape);
                }
                self.pose = pose;
            }
            // Both sides are drawn, since a file may wind its triangles either way.
            Shape::Mesh(mesh) => {
                for (triangle, side) in mesh.mesh.triangles().flat_map(|it| [(it, 1.0), (it, -1.0)]) {
                    self.polygon(&triangle.0, triangle.plane().normal * side);
                }
            }
            Shape::Plane | Shape::HeightField(_) | Shape::Roads(_) => {}
        }
    }

    /// Applies `change` to the vertices that `add` adds.
    pub fn deformed(&mut self, add: impl FnOnce(&mut Self), change: impl FnMut(&mut Vertex)) {
        let first = self.vertices.len();
        add(self);
        self.vertices[first..].iter_mut().for_each(change);
    }

    pub fn finish(self) -> Mesh {
        Mesh { vertices: self.vertices, triangles: self.triangles }
    }
}
