//! A pressure volume or a cloth that a scenario puts into the world.

use serde::Deserialize;

use super::{NameRegistry, Names, SPEED, validate_outside};
use crate::files::{
    ANGLE, Check, Document, InputError, Location, NOT_NEGATIVE, POSITIVE, Range, Shaped, Validate,
};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::World;
use crate::physics::collision::{Filter, Surface};
use crate::physics::dynamics::Twist;
use crate::physics::geometry::Mesh;
use crate::physics::soft::{Fabric, Filling, Weave};
use crate::shapes::{MeshSpec, SIZE, load_mesh};
use crate::terrain::PLACE;
use crate::visual::{Colour, Skin};

const RUBBER: Colour = [0.85, 0.3, 0.25];
const MAX_TRIANGLES: usize = 50_000;
/// An anchor takes the particles that are this little further from it than the nearest is, m.
const ANCHOR_REACH: f64 = 0.005;

/// The shape of a soft body. Lengths are in metres.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct SoftShapeSpec(Form);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    Sphere(SphereSpec),
    Box(BoxSpec),
    Mesh(MeshSpec),
    Cloth(ClothSpec),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 1.0, segments = [24, 16] }")]
struct SphereSpec {
    radius: f64,
    segments: Option<[u32; 2]>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { size = [1.0, 1.0, 2.0], segments = [4, 4, 8] }")]
struct BoxSpec {
    size: [f64; 3],
    segments: Option<[u32; 3]>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { size = [2.0, 2.0], segments = [16, 16] }")]
struct ClothSpec {
    size: [f64; 2],
    segments: Option<[u32; 2]>,
}

impl SoftShapeSpec {
    /// A filled ball, with `segments` round its z axis and from pole to pole.
    pub fn sphere(radius: f64, segments: [u32; 2]) -> Self {
        Self(Form::Sphere(SphereSpec { radius, segments: Some(segments) }))
    }

    /// A filled box. Its pressure rounds it.
    pub fn cuboid(size: [f64; 3], segments: [u32; 3]) -> Self {
        Self(Form::Box(BoxSpec { size, segments: Some(segments) }))
    }

    /// A filled closed mesh. Its vertices need not be welded, nor its triangles wound alike.
    pub fn mesh(vertices: &[[f64; 3]], triangles: &[[u32; 3]]) -> Self {
        Self(Form::Mesh(MeshSpec::of(Mesh::from_arrays(vertices, triangles), None)))
    }

    /// The same from an OBJ or PLY file, scaled about its origin to `size` if that is given.
    pub fn mesh_file(
        path: impl Into<std::path::PathBuf>,
        size: Option<[f64; 3]>,
    ) -> Result<Self, InputError> {
        Ok(Self(Form::Mesh(MeshSpec::of(load_mesh(&Location::disk(path))?, size))))
    }

    /// A rectangle in its x-y plane.
    pub fn cloth(size: [f64; 2], segments: [u32; 2]) -> Self {
        Self(Form::Cloth(ClothSpec { size, segments: Some(segments) }))
    }

    /// `None` until a mesh's file has been read.
    fn build(&self) -> Option<Mesh> {
        match &self.0 {
            Form::Sphere(sphere) => Some(Mesh::sphere(sphere.radius, sphere.segments.unwrap_or([24, 16]))),
            Form::Box(cuboid) => Some(Mesh::cuboid(cuboid.size.into(), cuboid.segments.unwrap_or([6; 3]))),
            Form::Cloth(cloth) => Some(Mesh::sheet(cloth.size.into(), cloth.segments.unwrap_or([16; 2]))),
            Form::Mesh(mesh) => mesh.read.as_deref().cloned(),
        }
    }
}

impl Validate for SoftShapeSpec {
    fn validate(&self, check: &mut Check) {
        let mut grid = |key: &str, size_key: &str, size: &[f64], segments: Option<&[u32]>, least: f64| {
            size.iter().for_each(|&length| check.within(&format!("{key}.{size_key}"), length, SIZE));
            let segments: Vec<f64> = segments.unwrap_or_default().iter().map(|&count| count.into()).collect();
            check.each_within(&format!("{key}.segments"), &segments, Range(least, 500.0));
        };
        match &self.0 {
            Form::Sphere(sphere) => {
                grid("sphere", "radius", &[sphere.radius], sphere.segments.as_ref().map(|all| &all[..]), 3.0)
            }
            Form::Box(cuboid) => {
                grid("box", "size", &cuboid.size, cuboid.segments.as_ref().map(|all| &all[..]), 1.0)
            }
            Form::Cloth(cloth) => {
                grid("cloth", "size", &cloth.size, cloth.segments.as_ref().map(|all| &all[..]), 1.0)
            }
            Form::Mesh(mesh) => {
                check.table("mesh", mesh);
                check.require(
                    "mesh.margin",
                    mesh.margin.is_none(),
                    "a soft body has a `thickness`, not a margin",
                );
            }
        }
    }
}

/// Ties particles to a rigid body.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { body = \"ground\", position = [0.0, 0.0, 2.0] }")]
#[non_exhaustive]
pub struct AnchorSpec {
    /// The name of a body or another vehicle, or `ground` or `vehicle`.
    pub body: String,
    /// In the world at the start, m. It takes the nearest particle.
    pub position: [f64; 3],
    /// Makes it a line from `position` to here, which takes every particle along it.
    pub end: Option<[f64; 3]>,
}

impl AnchorSpec {
    /// At one point.
    pub fn new(body: &str, position: [f64; 3]) -> Self {
        Self { body: body.into(), position, end: None }
    }

    fn distance_to(&self, point: &Vec3) -> f64 {
        let (from, to) = (Vec3::from(self.position), Vec3::from(self.end.unwrap_or(self.position)));
        let along = (point - from).dot(&(to - from)) / (to - from).norm_squared().max(f64::MIN_POSITIVE);
        (point - from.lerp(&to, along.clamp(0.0, 1.0))).norm()
    }
}

/// A pressure volume or a cloth: a `[[soft_body]]` table of a scenario file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SoftBodySpec {
    /// A soft body with a name is in the results and the telemetry.
    pub name: Option<String>,
    /// In a file, one key: `sphere`, `box`, `mesh` or `cloth`.
    pub shape: SoftShapeSpec,
    /// In kg.
    pub mass: f64,
    /// Of the shape's origin, m.
    #[serde(default)]
    pub position: [f64; 3],
    /// Roll, pitch and yaw, rad.
    #[serde(default)]
    pub rotation: [f64; 3],
    /// In world axes, m/s.
    #[serde(default)]
    pub velocity: [f64; 3],
    /// Above the atmosphere's when it is sealed, Pa; 300 unless given. Cloth has none.
    pub pressure: Option<f64>,
    /// Young's modulus times the thickness, N/m; 5000 unless given.
    pub stiffness: Option<f64>,
    /// How fast motion within it dies away, 1/s. By default 2 for cloth, and 20 for the others.
    pub damping: Option<f64>,
    /// The drag coefficient of a flat piece of it; 1.2 unless given. A sphere has half that.
    pub drag: Option<f64>,
    /// For contacts, m. By default 0.3 of the mean edge, and at most 0.03.
    pub thickness: Option<f64>,
    /// By default, that of what it touches.
    pub friction: Option<f64>,
    /// Red, green and blue, from 0 to 1.
    #[serde(alias = "color")]
    pub colour: Option<[f64; 3]>,
    /// As for a rigid body.
    #[serde(default)]
    pub layer: u32,
    /// The layers that it passes through.
    #[serde(default)]
    pub ignore_layers: Vec<u32>,
    /// The names of rigid bodies that it passes through.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// What holds it.
    #[serde(default, alias = "anchor")]
    pub anchors: Vec<AnchorSpec>,
}

impl Shaped for SoftBodySpec {
    const KEYS: &'static [&'static str] = &["sphere", "box", "mesh", "cloth"];
}

impl Validate for SoftBodySpec {
    fn validate(&self, check: &mut Check) {
        self.shape.validate(check);
        check.within("mass", self.mass, POSITIVE);
        check.each_within("position", &self.position, PLACE);
        check.each_within("rotation", &self.rotation, ANGLE);
        check.each_within("velocity", &self.velocity, SPEED);
        check.require("pressure", self.pressure.is_none() || !self.is_cloth(), "cloth holds no `pressure`");
        check.if_given("pressure", self.pressure, NOT_NEGATIVE);
        check.if_given("stiffness", self.stiffness, POSITIVE);
        check.if_given("damping", self.damping, NOT_NEGATIVE);
        check.if_given("drag", self.drag, Range(0.0, 100.0));
        check.if_given("thickness", self.thickness, Range(1e-3, 10.0));
        validate_outside(self.surface(), self.colour, self.layer, &self.ignore_layers, check);
        for (index, anchor) in self.anchors.iter().enumerate() {
            check.each_within(&format!("anchors.{index}.position"), &anchor.position, PLACE);
            check.each_within(&format!("anchors.{index}.end"), &anchor.end.unwrap_or_default(), PLACE);
        }
        let Some(mesh) = check.is_clean().then(|| self.shape.build()).flatten() else { return };
        let count = mesh.indices.len();
        check.require(
            "",
            count <= MAX_TRIANGLES,
            format!("a soft body has at most {MAX_TRIANGLES} triangles, but this has {count}"),
        );
        if let Some(Err((key, cause))) = check.is_clean().then(|| Weave::new("", &mesh, &self.fabric())) {
            check.require(key, false, cause);
        }
    }
}

impl SoftBodySpec {
    /// At rest at the origin, with every default. `mass` is in kg.
    pub fn new(name: &str, shape: SoftShapeSpec, mass: f64) -> Self {
        let (position, rotation, velocity, pressure, stiffness, damping, drag, thickness) =
            Default::default();
        let (friction, colour, layer, ignore_layers, ignore, anchors) = Default::default();
        Self {
            name: Some(name.into()),
            shape,
            mass,
            position,
            rotation,
            velocity,
            pressure,
            stiffness,
            damping,
            drag,
            thickness,
            friction,
            colour,
            layer,
            ignore_layers,
            ignore,
            anchors,
        }
    }

    /// Reads the file of a mesh. `table` is this table's key.
    pub(super) fn load(&mut self, document: &Document, table: &str) -> Result<(), InputError> {
        if let Form::Mesh(mesh) = &mut self.shape.0 {
            mesh.load(document, &format!("{table}.mesh"))
        } else {
            Ok(())
        }
    }

    fn is_cloth(&self) -> bool {
        matches!(self.shape.0, Form::Cloth(_))
    }

    fn surface(&self) -> Surface {
        Surface { friction: self.friction, restitution: None }
    }

    fn fabric(&self) -> Fabric {
        Fabric {
            mass: self.mass,
            stiffness: self.stiffness.unwrap_or(5000.0),
            damping: self.damping.unwrap_or(if self.is_cloth() { 2.0 } else { 20.0 }),
            drag_coefficient: self.drag.unwrap_or(1.2),
            filling: if self.is_cloth() {
                Filling::Open
            } else {
                Filling::Pressure(self.pressure.unwrap_or(300.0))
            },
        }
    }

    pub(super) fn add_to(&self, label: &str, world: &mut World, names: &Names, cast: &mut NameRegistry) {
        const VALID: &str = "a validated soft body";
        let mesh = self.shape.build().expect(VALID);
        let mut weave =
            Weave::new(self.name.as_deref().unwrap_or(label), &mesh, &self.fabric()).expect(VALID);
        weave.body.radius = self.thickness.map_or(weave.body.radius, |thickness| thickness / 2.0);
        weave.body.surface = self.surface();
        weave.body.filter = Filter::new(self.layer, &self.ignore_layers);
        weave.body.ignored = self.ignore.iter().map(|name| names[name]).collect();
        let particle_of_vertex = std::mem::take(&mut weave.particle_of_vertex);
        let pose = Pose::new(self.position.into(), &from_roll_pitch_yaw(self.rotation));
        let body = world.add_soft_body(
            weave.placed(pose, Twist { linear: self.velocity.into(), angular: Vec3::zeros() }),
        );

        let particles = world.soft().bodies[body].range();
        for anchor in &self.anchors {
            let distances: Vec<f64> = world.soft().particles[particles.clone()]
                .iter()
                .map(|particle| anchor.distance_to(&particle.position))
                .collect();
            let reach = distances.iter().copied().fold(f64::INFINITY, f64::min) + ANCHOR_REACH;
            for (particle, _) in particles.clone().zip(distances).filter(|&(_, distance)| distance <= reach) {
                world.anchor_particle(particle, names[&anchor.body]);
            }
        }
        cast.soft_bodies.extend(self.name.is_some().then_some(body));
        cast.skins.push(Skin {
            body,
            triangles: mesh.indices,
            particle_of_vertex,
            colour: self.colour.unwrap_or(RUBBER),
        });
    }
}
