//! Shapes as files and programs describe them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{MeshSpec, Up, load_mesh, place_mesh};
use crate::files::{
    ANGLE, Check, Document, InputError, Location, POSITIVE, Range, Shaped, Validate, shaped_tables,
};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::geometry::{Compound, Convex, Hull, Mesh, Piece, Shape, Triangle, TriangleMesh};

pub const SIZE: Range = Range(1e-4, 1e6);
const WITHIN_SHAPE: Range = Range(-1e6, 1e6);
const MAX_HULL_POINTS: usize = 256;
const MAX_PIECES: usize = 4096;
/// A triangle, or a mesh that moves, needs some thickness to rest on another, m.
const THIN_MARGIN: f64 = 0.003;

/// The shape of a rigid body. Lengths are in metres.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct ShapeSpec(Form);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    Box(BoxSpec),
    Sphere(SphereSpec),
    Capsule(CapsuleSpec),
    Cylinder(CylinderSpec),
    Triangle(TriangleSpec),
    Hull(HullSpec),
    Compound(#[serde(deserialize_with = "shaped_tables")] Vec<PieceSpec>),
    Mesh(MeshSpec),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { size = [1.0, 1.0, 1.0] }")]
struct BoxSpec {
    /// Edge lengths along x, y and z.
    #[schemars(extend("x-unit" = "m"))]
    size: [f64; 3],
    /// The radius of its edges.
    #[schemars(extend("x-unit" = "m", "x-default" = "1 mm"))]
    margin: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5 }")]
struct SphereSpec {
    /// Of the ball.
    #[schemars(extend("x-unit" = "m"))]
    radius: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5, length = 1.0 }")]
struct CapsuleSpec {
    /// Of its ends.
    #[schemars(extend("x-unit" = "m"))]
    radius: f64,
    /// Between the centres of its ends, along its z axis.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(alias = "height")]
    length: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5, length = 1.0 }")]
struct CylinderSpec {
    /// Of its ends.
    #[schemars(extend("x-unit" = "m"))]
    radius: f64,
    /// Along its z axis.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(alias = "height")]
    length: f64,
    /// The radius of its rims.
    #[schemars(extend("x-unit" = "m", "x-default" = "1 mm"))]
    margin: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with three `points`")]
struct TriangleSpec {
    /// Its three corners.
    #[schemars(extend("x-unit" = "m"))]
    points: [[f64; 3]; 3],
    /// Half its thickness.
    #[schemars(extend("x-unit" = "m", "x-default" = "3 mm"))]
    margin: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with a list of `points`")]
struct HullSpec {
    /// The solid is the convex hull of up to 256 of these.
    #[schemars(extend("x-unit" = "m"))]
    points: Vec<[f64; 3]>,
    /// Adds each point's mirror image in the x-z plane.
    #[serde(default)]
    mirror: bool,
    /// The surface stands this far outside the points.
    #[schemars(extend("x-unit" = "m", "x-default" = "0"))]
    margin: Option<f64>,
}

/// One convex piece of a compound.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PieceSpec {
    /// Neither a compound nor a mesh.
    pub shape: ShapeSpec,
    /// In the compound's frame, m.
    #[serde(default)]
    pub position: [f64; 3],
    /// Roll, pitch and yaw, rad.
    #[serde(default)]
    pub rotation: [f64; 3],
    /// Beside that of the other pieces; 1 unless given.
    pub density: Option<f64>,
}

// A shape is one key of its table, which serde cannot say. These say it for the schema.
#[derive(JsonSchema)]
#[expect(dead_code)]
struct ConvexShapes {
    /// A shape. Give exactly one.
    r#box: Option<BoxSpec>,
    /// A shape.
    sphere: Option<SphereSpec>,
    /// A shape.
    capsule: Option<CapsuleSpec>,
    /// A shape.
    cylinder: Option<CylinderSpec>,
    /// A shape.
    triangle: Option<TriangleSpec>,
    /// A shape.
    hull: Option<HullSpec>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code)]
struct PieceKeys {
    #[schemars(flatten)]
    shape: ConvexShapes,
    /// In the compound's frame.
    #[schemars(extend("x-unit" = "m", "x-default" = "[0, 0, 0]"))]
    position: Option<[f64; 3]>,
    /// Roll, pitch and yaw.
    #[schemars(extend("x-unit" = "rad", "x-default" = "[0, 0, 0]"))]
    rotation: Option<[f64; 3]>,
    /// Beside that of the other pieces.
    #[schemars(extend("x-default" = "1"))]
    density: Option<f64>,
}

#[derive(JsonSchema)]
#[expect(dead_code)]
pub struct PartShapes {
    #[schemars(flatten)]
    convex: ConvexShapes,
    /// Up to 4096 of the other shapes, which move as one.
    compound: Option<Vec<PieceKeys>>,
}

#[derive(JsonSchema)]
#[expect(dead_code)]
pub struct AllShapes {
    #[schemars(flatten)]
    solid: PartShapes,
    /// A path, or a table with `file` and any of `size`, `up` and `margin`.
    mesh: Option<serde_json::Value>,
}

impl PieceSpec {
    /// A piece at `position`, not turned.
    pub fn new(shape: ShapeSpec, position: [f64; 3]) -> Self {
        Self { shape, position, rotation: [0.0; 3], density: None }
    }
}

impl Shaped for PieceSpec {
    const KEYS: &'static [&'static str] = ShapeSpec::KEYS.split_at(6).0;
}

impl HullSpec {
    fn build(&self) -> Option<Hull> {
        let mirrored = self.points.iter().filter(|_| self.mirror).map(|&[x, y, z]| [x, -y, z]);
        let points: Vec<Vec3> = self.points.iter().copied().chain(mirrored).map(Vec3::from).collect();
        Hull::new(&points)
    }
}

impl ShapeSpec {
    /// The convex shapes come first.
    pub(crate) const KEYS: &'static [&'static str] =
        &["box", "sphere", "capsule", "cylinder", "triangle", "hull", "compound", "mesh"];

    /// A box with these edge lengths.
    pub fn cuboid(size: [f64; 3]) -> Self {
        Self(Form::Box(BoxSpec { size, margin: None }))
    }

    /// A ball.
    pub fn sphere(radius: f64) -> Self {
        Self(Form::Sphere(SphereSpec { radius }))
    }

    /// Along z, with `length` between the centres of its round ends.
    pub fn capsule(radius: f64, length: f64) -> Self {
        Self(Form::Capsule(CapsuleSpec { radius, length }))
    }

    /// Along z.
    pub fn cylinder(radius: f64, length: f64) -> Self {
        Self(Form::Cylinder(CylinderSpec { radius, length, margin: None }))
    }

    /// A plate that is two margins thick.
    pub fn triangle(points: [[f64; 3]; 3]) -> Self {
        Self(Form::Triangle(TriangleSpec { points, margin: None }))
    }

    /// The convex hull of up to 256 points.
    pub fn hull(points: Vec<[f64; 3]>) -> Self {
        Self(Form::Hull(HullSpec { points, mirror: false, margin: None }))
    }

    /// Convex pieces that move as one.
    pub fn compound(pieces: Vec<PieceSpec>) -> Self {
        Self(Form::Compound(pieces))
    }

    /// A two-sided surface. Each triangle gives three indices into `vertices`.
    pub fn mesh(vertices: &[[f64; 3]], triangles: &[[u32; 3]]) -> Self {
        Self::of_mesh(MeshSpec::of(Mesh::from_arrays(vertices, triangles), None))
    }

    /// Reads an OBJ, PLY, STL or glTF file, and scales it about its origin to `size` if that is given.
    pub fn mesh_file(
        path: impl Into<std::path::PathBuf>,
        size: Option<[f64; 3]>,
    ) -> Result<Self, InputError> {
        let location = Location::disk(path);
        let mesh = place_mesh(load_mesh(&location)?, Up::of_file(&location), None);
        Ok(Self::of_mesh(MeshSpec::of(mesh, size)))
    }

    /// Rounds the edges of a box or a cylinder, or grows a triangle, a hull or a mesh. A compound
    /// passes it to its pieces. The margin of a sphere or a capsule is its radius, and stays.
    pub fn with_margin(mut self, new_margin: f64) -> Self {
        match &mut self.0 {
            Form::Box(BoxSpec { margin, .. })
            | Form::Cylinder(CylinderSpec { margin, .. })
            | Form::Triangle(TriangleSpec { margin, .. })
            | Form::Hull(HullSpec { margin, .. })
            | Form::Mesh(MeshSpec { margin, .. }) => *margin = Some(new_margin),
            Form::Compound(pieces) => {
                pieces.iter_mut().for_each(|piece| piece.shape = piece.shape.clone().with_margin(new_margin));
            }
            Form::Sphere(_) | Form::Capsule(_) => {}
        }
        self
    }

    pub(crate) fn of_mesh(mesh: MeshSpec) -> Self {
        Self(Form::Mesh(mesh))
    }

    /// Reads the file of a mesh. `table` is the key of the table that has this shape.
    pub(crate) fn load(&mut self, document: &Document, table: &str) -> Result<(), InputError> {
        if let Form::Mesh(mesh) = &mut self.0 {
            mesh.load(document, &format!("{table}.mesh"))
        } else {
            Ok(())
        }
    }

    /// The spec must have been loaded and validated.
    pub(crate) fn build(&self, will_move: bool) -> Shape {
        const VALID: &str = "a validated shape";
        match &self.0 {
            Form::Compound(pieces) => {
                let piece = |spec: &PieceSpec| Piece {
                    shape: spec.shape.convex().expect(VALID),
                    pose: Pose::new(spec.position.into(), &from_roll_pitch_yaw(spec.rotation)),
                    density: spec.density.unwrap_or(1.0),
                };
                Shape::Compound(Arc::new(Compound::new(pieces.iter().map(piece).collect())))
            }
            Form::Mesh(spec) => {
                let margin = spec.margin.unwrap_or(if will_move { THIN_MARGIN } else { 0.0 });
                Shape::Mesh(Arc::new(
                    spec.read
                        .as_deref()
                        .and_then(|mesh| TriangleMesh::new(mesh.clone(), margin))
                        .expect(VALID),
                ))
            }
            _ => Shape::Convex(self.convex().expect(VALID)),
        }
    }

    fn convex(&self) -> Option<Convex> {
        Some(match self.0 {
            Form::Box(BoxSpec { size, margin: None }) => Convex::cuboid(size.into()),
            Form::Box(BoxSpec { size, margin: Some(margin) }) => Convex::rounded_cuboid(size.into(), margin),
            Form::Sphere(SphereSpec { radius }) => Convex::sphere(radius),
            Form::Capsule(CapsuleSpec { radius, length }) => Convex::capsule(radius, length),
            Form::Cylinder(CylinderSpec { radius, length, margin: None }) => Convex::cylinder(radius, length),
            Form::Cylinder(CylinderSpec { radius, length, margin: Some(margin) }) => {
                Convex::rounded_cylinder(radius, length, margin)
            }
            Form::Triangle(TriangleSpec { points, margin }) => {
                Convex::triangle(Triangle(points.map(Vec3::from)), margin.unwrap_or(THIN_MARGIN))
            }
            Form::Hull(ref hull) => {
                Convex { margin: hull.margin.unwrap_or(0.0), ..Convex::hull(hull.build()?) }
            }
            Form::Compound(_) | Form::Mesh(_) => return None,
        })
    }
}

/// Its keys are those of the table that has the shape.
impl Validate for ShapeSpec {
    fn validate(&self, check: &mut Check) {
        let within_shape = |check: &mut Check, key: &str, points: &[[f64; 3]]| {
            for (index, point) in points.iter().enumerate() {
                check.each_within(&format!("{key}.{index}"), point, WITHIN_SHAPE);
            }
        };
        match &self.0 {
            Form::Box(BoxSpec { size, margin }) => {
                check.each_within("box.size", size, SIZE);
                check.if_given("box.margin", *margin, Range(0.0, 0.49 * Vec3::from(*size).min()));
            }
            Form::Sphere(sphere) => check.within("sphere.radius", sphere.radius, SIZE),
            Form::Capsule(capsule) => check
                .all_within(&[("capsule.radius", capsule.radius), ("capsule.length", capsule.length)], SIZE),
            &Form::Cylinder(CylinderSpec { radius, length, margin }) => {
                check.all_within(&[("cylinder.radius", radius), ("cylinder.length", length)], SIZE);
                check.if_given("cylinder.margin", margin, Range(0.0, 0.49 * length.min(2.0 * radius)));
            }
            Form::Triangle(TriangleSpec { points, margin }) => {
                within_shape(check, "triangle.points", points);
                let has_area = Triangle(points.map(Vec3::from)).has_area();
                check.require("triangle.points", has_area, "a triangle's points must not be in one line");
                check.if_given("triangle.margin", *margin, SIZE);
            }
            Form::Hull(hull) => {
                let is_small = hull.points.len() <= MAX_HULL_POINTS;
                check.require(
                    "hull.points",
                    is_small,
                    format!("a hull has at most {MAX_HULL_POINTS} points"),
                );
                within_shape(check, "hull.points", &hull.points);
                let is_solid = check.is_clean() && hull.build().is_some();
                check.require("hull.points", is_solid, "a hull needs four points that are not in one plane");
                check.if_given("hull.margin", hull.margin, Range(0.0, SIZE.1));
            }
            Form::Compound(pieces) => {
                let cause = format!("a compound has from 1 to {MAX_PIECES} pieces");
                check.require("compound", (1..=MAX_PIECES).contains(&pieces.len()), cause);
                check.tables("compound", pieces);
            }
            Form::Mesh(mesh) => check.table("mesh", mesh),
        }
    }
}

impl Validate for PieceSpec {
    fn validate(&self, check: &mut Check) {
        let is_convex = !matches!(self.shape.0, Form::Compound(_) | Form::Mesh(_));
        check.require("", is_convex, "a piece of a compound is neither a compound nor a mesh");
        self.shape.validate(check);
        check.each_within("position", &self.position, WITHIN_SHAPE);
        check.each_within("rotation", &self.rotation, ANGLE);
        check.if_given("density", self.density, POSITIVE);
    }
}
