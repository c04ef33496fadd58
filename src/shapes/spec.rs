//! `ShapeSpec`: the description of a collision shape, its validation, and its conversion to engine geometry.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{MeshSpec, UpAxis, load_mesh, orient_and_scale};
use crate::files::{
    ANGLE, Check, Document, InputError, Location, POSITIVE, Range, Shaped, Validate, shaped_tables,
};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::geometry::{Compound, Convex, Hull, Mesh, Piece, Shape, Triangle, TriangleMesh};

/// The valid range of a shape's length or radius, m.
pub const SIZE: Range = Range(1e-4, 1e6);
/// The valid range of a coordinate in a shape's own frame, m.
const LOCAL_COORDINATE: Range = Range(-1e6, 1e6);
const MAX_HULL_POINTS: usize = 256;
const MAX_PIECES: usize = 4096;
/// The default margin of a triangle or a moving mesh, which needs some thickness to rest on another, m.
const THIN_MARGIN: f64 = 0.003;

/// The shape of a rigid body. Lengths are in metres.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct ShapeSpec(Form);

/// The kinds of shape. Each variant's lower-case name is its key in a file.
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
    /// Radius to which the box's edges are rounded.
    #[schemars(extend("x-unit" = "m", "x-default" = "1 mm"))]
    margin: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5 }")]
struct SphereSpec {
    /// Radius of the sphere.
    #[schemars(extend("x-unit" = "m"))]
    radius: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5, length = 1.0 }")]
struct CapsuleSpec {
    /// Radius of the capsule.
    #[schemars(extend("x-unit" = "m"))]
    radius: f64,
    /// Distance between the centres of the capsule's two hemispheres, along its z axis.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(alias = "height")]
    length: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5, length = 1.0 }")]
struct CylinderSpec {
    /// Radius of the cylinder.
    #[schemars(extend("x-unit" = "m"))]
    radius: f64,
    /// Length of the cylinder, along its z axis.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(alias = "height")]
    length: f64,
    /// Radius to which the cylinder's rims are rounded.
    #[schemars(extend("x-unit" = "m", "x-default" = "1 mm"))]
    margin: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with three `points`")]
struct TriangleSpec {
    /// The triangle's three corners.
    #[schemars(extend("x-unit" = "m"))]
    points: [[f64; 3]; 3],
    /// Half the triangle's thickness.
    #[schemars(extend("x-unit" = "m", "x-default" = "3 mm"))]
    margin: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with a list of `points`")]
struct HullSpec {
    /// Up to 256 points. The shape is their convex hull.
    #[schemars(extend("x-unit" = "m"))]
    points: Vec<[f64; 3]>,
    /// Adds each point's mirror image in the x-z plane.
    #[serde(default)]
    mirror: bool,
    /// Distance by which the surface is offset outwards from the hull of the points.
    #[schemars(extend("x-unit" = "m", "x-default" = "0"))]
    margin: Option<f64>,
}

/// One convex piece of a compound.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PieceSpec {
    /// The piece's shape, which must not be a compound or a mesh.
    pub shape: ShapeSpec,
    /// Position in the compound's frame, m.
    #[serde(default)]
    pub position: [f64; 3],
    /// Orientation in the compound's frame, as roll, pitch and yaw, rad.
    #[serde(default)]
    pub rotation: [f64; 3],
    /// Density relative to the other pieces. `None` means 1.
    pub density: Option<f64>,
}

// In a file, a shape is one key among the other keys of its table, which the derived schema of `Form` cannot
// express. The next four types exist only to describe those keys in the schema.
#[derive(JsonSchema)]
#[expect(dead_code)]
struct ConvexShapes {
    /// A box. Give exactly one shape key.
    r#box: Option<BoxSpec>,
    /// A sphere.
    sphere: Option<SphereSpec>,
    /// A capsule along z.
    capsule: Option<CapsuleSpec>,
    /// A cylinder along z.
    cylinder: Option<CylinderSpec>,
    /// A thin triangular plate.
    triangle: Option<TriangleSpec>,
    /// The convex hull of a set of points.
    hull: Option<HullSpec>,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code)]
struct PieceKeys {
    #[schemars(flatten)]
    shape: ConvexShapes,
    /// Position of the piece in the compound's frame.
    #[schemars(extend("x-unit" = "m", "x-default" = "[0, 0, 0]"))]
    position: Option<[f64; 3]>,
    /// Orientation of the piece in the compound's frame, as roll, pitch and yaw.
    #[schemars(extend("x-unit" = "rad", "x-default" = "[0, 0, 0]"))]
    rotation: Option<[f64; 3]>,
    /// Density relative to the other pieces.
    #[schemars(extend("x-default" = "1"))]
    density: Option<f64>,
}

// The shape keys of a piece of bodywork, which cannot be a mesh.
#[derive(JsonSchema)]
#[expect(dead_code)]
pub struct PartShapes {
    #[schemars(flatten)]
    convex: ConvexShapes,
    /// A list of up to 4096 convex shapes, which form one rigid shape.
    compound: Option<Vec<PieceKeys>>,
}

#[derive(JsonSchema)]
#[expect(dead_code)]
pub struct AllShapes {
    #[schemars(flatten)]
    solid: PartShapes,
    /// A triangle mesh: the path of its file, or a table with `file` and any of `size`, `up` and `margin`.
    mesh: Option<serde_json::Value>,
}

impl PieceSpec {
    /// An unrotated piece at `position` in the compound's frame.
    pub fn new(shape: ShapeSpec, position: [f64; 3]) -> Self {
        Self { shape, position, rotation: [0.0; 3], density: None }
    }
}

impl Shaped for PieceSpec {
    const KEYS: &'static [&'static str] = ShapeSpec::KEYS.split_at(6).0;
}

impl HullSpec {
    /// Returns `None` if the points enclose no volume.
    fn build(&self) -> Option<Hull> {
        let mirrored = self.points.iter().filter(|_| self.mirror).map(|&[x, y, z]| [x, -y, z]);
        let points: Vec<Vec3> = self.points.iter().copied().chain(mirrored).map(Vec3::from).collect();
        Hull::new(&points)
    }
}

impl ShapeSpec {
    /// The keys that name a shape. The six convex shapes must come first, since `PieceSpec` takes that
    /// prefix.
    pub(crate) const KEYS: &'static [&'static str] =
        &["box", "sphere", "capsule", "cylinder", "triangle", "hull", "compound", "mesh"];

    /// A box with these edge lengths.
    pub fn cuboid(size: [f64; 3]) -> Self {
        Self(Form::Box(BoxSpec { size, margin: None }))
    }

    /// A sphere.
    pub fn sphere(radius: f64) -> Self {
        Self(Form::Sphere(SphereSpec { radius }))
    }

    /// A capsule along z, with `length` between the centres of its hemispheres.
    pub fn capsule(radius: f64, length: f64) -> Self {
        Self(Form::Capsule(CapsuleSpec { radius, length }))
    }

    /// A cylinder along z.
    pub fn cylinder(radius: f64, length: f64) -> Self {
        Self(Form::Cylinder(CylinderSpec { radius, length, margin: None }))
    }

    /// A triangular plate, whose thickness is twice its margin.
    pub fn triangle(points: [[f64; 3]; 3]) -> Self {
        Self(Form::Triangle(TriangleSpec { points, margin: None }))
    }

    /// The convex hull of up to 256 points.
    pub fn hull(points: Vec<[f64; 3]>) -> Self {
        Self(Form::Hull(HullSpec { points, mirror: false, margin: None }))
    }

    /// A rigid assembly of convex pieces.
    pub fn compound(pieces: Vec<PieceSpec>) -> Self {
        Self(Form::Compound(pieces))
    }

    /// A two-sided triangle mesh. Each triangle gives three indices into `vertices`.
    pub fn mesh(vertices: &[[f64; 3]], triangles: &[[u32; 3]]) -> Self {
        Self::from_mesh_spec(MeshSpec::from_mesh(Mesh::from_arrays(vertices, triangles), None))
    }

    /// Reads an OBJ, PLY, STL or glTF file, and scales it about its origin to `size` if that is given.
    pub fn mesh_file(
        path: impl Into<std::path::PathBuf>,
        size: Option<[f64; 3]>,
    ) -> Result<Self, InputError> {
        let location = Location::disk(path);
        let mesh = orient_and_scale(load_mesh(&location)?, UpAxis::default_for(&location), None);
        Ok(Self::from_mesh_spec(MeshSpec::from_mesh(mesh, size)))
    }

    /// Sets the margin, which rounds the edges of a box or a cylinder, and grows a triangle, a hull or a
    /// mesh. A compound passes it to its pieces. A sphere or a capsule is unchanged, since its margin is its
    /// radius.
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

    pub(crate) fn from_mesh_spec(mesh: MeshSpec) -> Self {
        Self(Form::Mesh(mesh))
    }

    /// Reads the mesh file, if this shape is a mesh. `table` is the key of the table that contains the shape.
    pub(crate) fn load(&mut self, document: &Document, table: &str) -> Result<(), InputError> {
        if let Form::Mesh(mesh) = &mut self.0 {
            mesh.load(document, &format!("{table}.mesh"))
        } else {
            Ok(())
        }
    }

    /// Builds the engine's shape. `will_move` gives a mesh a default margin. Panics unless the spec has been
    /// loaded and validated.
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
                    spec.loaded
                        .as_deref()
                        .and_then(|mesh| TriangleMesh::new(mesh.clone(), margin))
                        .expect(VALID),
                ))
            }
            _ => Shape::Convex(self.convex().expect(VALID)),
        }
    }

    /// Returns `None` for a compound, a mesh or a degenerate hull.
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

/// Errors name keys relative to the table that contains the shape, such as `box.size`.
impl Validate for ShapeSpec {
    fn validate(&self, check: &mut Check) {
        let check_points = |check: &mut Check, key: &str, points: &[[f64; 3]]| {
            for (index, point) in points.iter().enumerate() {
                check.each_within(&format!("{key}.{index}"), point, LOCAL_COORDINATE);
            }
        };
        match &self.0 {
            Form::Box(BoxSpec { size, margin }) => {
                check.each_within("box.size", size, SIZE);
                check.within_if_given("box.margin", *margin, Range(0.0, 0.49 * Vec3::from(*size).min()));
            }
            Form::Sphere(sphere) => check.within("sphere.radius", sphere.radius, SIZE),
            Form::Capsule(capsule) => check
                .all_within(&[("capsule.radius", capsule.radius), ("capsule.length", capsule.length)], SIZE),
            &Form::Cylinder(CylinderSpec { radius, length, margin }) => {
                check.all_within(&[("cylinder.radius", radius), ("cylinder.length", length)], SIZE);
                check.within_if_given("cylinder.margin", margin, Range(0.0, 0.49 * length.min(2.0 * radius)));
            }
            Form::Triangle(TriangleSpec { points, margin }) => {
                check_points(check, "triangle.points", points);
                let has_area = Triangle(points.map(Vec3::from)).has_area();
                check.require("triangle.points", has_area, "a triangle's points must not be in one line");
                check.within_if_given("triangle.margin", *margin, SIZE);
            }
            Form::Hull(hull) => {
                let is_small = hull.points.len() <= MAX_HULL_POINTS;
                check.require(
                    "hull.points",
                    is_small,
                    format!("a hull has at most {MAX_HULL_POINTS} points"),
                );
                check_points(check, "hull.points", &hull.points);
                let is_solid = check.is_ok() && hull.build().is_some();
                check.require("hull.points", is_solid, "a hull needs four points that are not in one plane");
                check.within_if_given("hull.margin", hull.margin, Range(0.0, SIZE.1));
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
        check.require("", is_convex, "a piece of a compound cannot be a compound or a mesh");
        self.shape.validate(check);
        check.each_within("position", &self.position, LOCAL_COORDINATE);
        check.each_within("rotation", &self.rotation, ANGLE);
        check.within_if_given("density", self.density, POSITIVE);
    }
}
