//! Describes what to draw, independently of any renderer.

#![cfg_attr(not(feature = "view"), allow(dead_code))]

pub mod mesh;
mod model;
pub mod scenery;

use std::sync::Arc;

pub use self::model::{ModelGroup, ModelPiece, load_model};
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::dynamics::{Body, Chain, Shaft};
use crate::physics::geometry::{Aabb, Plane, Shape};
use crate::physics::{Id, World};
use crate::signals::Signal;

/// Red, green and blue in sRGB, each from 0 to 1.
pub type Colour = [f64; 3];

/// A shape that is drawn attached to a rigid body.
#[derive(Clone, Debug)]
pub struct Visual {
    pub body: Id<Body>,
    /// The shape's pose in the body's frame.
    pub offset: Pose,
    pub shape: Shape,
    pub colour: Colour,
    pub finish: Appearance,
}

/// How a `Visual` is drawn.
#[derive(Clone, Debug)]
pub enum Appearance {
    /// The shape with a rough, textured surface, as for obstacles.
    Ground,
    /// The shape with a smooth, painted surface.
    Paint,
    /// A part of a vehicle's body. A box or a hull is rounded, and makes room for the wheels.
    Bodywork(Finish),
    /// A user's model of a wheel, which is drawn in place of all else that turns with this shaft.
    WheelModel(Id<Shaft>, Arc<[ModelPiece]>),
    /// A user's glTF model. The visual's shape is only its bounding box.
    Model(Arc<[ModelPiece]>),
    /// A tyre on a rim, which turns about the body's y axis by this shaft's angle.
    Wheel(Id<Shaft>),
    /// A tracked vehicle's wheel: like `Wheel`, but a pair of solid discs.
    RoadWheel(Id<Shaft>),
    /// A sprocket that turns with this shaft, and has two rings of this many teeth. At a shaft angle of zero,
    /// a gap between teeth lies on the x axis.
    Sprocket(Id<Shaft>, u32),
    /// The shape is drawn once for every body of this chain, as a shoe with a guide horn of this height, m.
    Chain(Id<Chain>, f64),
    /// The suspension links that carry this hub. The visual's shape and colour are not used.
    Linkage(Arc<dyn RodLayout>),
}

impl Appearance {
    /// The shaft with which the visual turns.
    pub fn shaft(&self) -> Option<Id<Shaft>> {
        match self {
            Self::Wheel(shaft)
            | Self::RoadWheel(shaft)
            | Self::Sprocket(shaft, _)
            | Self::WheelModel(shaft, _) => Some(*shaft),
            _ => None,
        }
    }

    /// Whether the visual is part of the body of a vehicle, or is a loose body.
    pub fn is_bodywork(&self) -> bool {
        matches!(self, Self::Paint | Self::Bodywork(_) | Self::Model(_))
    }
}

/// The surface of a part of a vehicle's body.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Finish {
    #[default]
    Paint,
    Matt,
    Glass,
    HeadLamp,
    TailLamp,
    ReversingLamp,
}

/// A straight part of a suspension, in the frame of its chassis.
pub struct DrawnRod {
    pub ends: [Vec3; 2],
    pub radius: f64,
    pub is_spring: bool,
}

/// Places the parts of one wheel's suspension.
pub trait RodLayout: Send + Sync + std::panic::RefUnwindSafe {
    /// Calls `visit` with each part, given the hub's pose in the frame of its chassis.
    fn lay_out(&self, hub: &Pose, visit: &mut dyn FnMut(DrawnRod));
}

impl std::fmt::Debug for dyn RodLayout {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("RodLayout")
    }
}

/// The render mesh of a soft body.
#[derive(Clone, Debug)]
pub struct SoftBodyVisual {
    /// An index into the world's soft bodies.
    pub body: usize,
    /// Indices into the vertices of the original mesh, before they were welded into particles.
    pub triangles: Vec<[u32; 3]>,
    /// The index of the particle that each of those vertices follows.
    pub particle_of_vertex: Vec<u32>,
    pub colour: Colour,
}

/// The ground's colour as a function of the world's x and y.
pub trait ColourMap: Send + Sync + std::panic::RefUnwindSafe {
    /// The colour at `point`, with edges softened over `blur` metres to prevent aliasing.
    fn colour_at(&self, point: &Vec2, blur: f64) -> Colour;

    /// The colour that a road has at `point`.
    fn paving_colour_at(&self, point: &Vec2, blur: f64) -> Colour {
        self.colour_at(point, blur)
    }

    /// How loose the ground is at `point`, from 0 for paving to 1 for sand: how readily it takes a print and raises dust.
    fn looseness_at(&self, _point: &Vec2) -> f64 {
        0.0
    }

    /// Whether the ground at `point` is soil, which takes ruts.
    fn is_soft_at(&self, _point: &Vec2) -> bool {
        false
    }
}

/// A painted line on a road.
pub struct Marking {
    /// Pairs of points on its right and its left edge, in order along it.
    pub edges: Vec<[Vec3; 2]>,
    pub colour: Colour,
}

/// The ground's shape and colours, without the obstacles.
#[derive(Clone)]
pub struct Ground {
    pub shape: Shape,
    pub pose: Pose,
    pub colour_map: Arc<dyn ColourMap>,
    /// Whether the ground is rigid and of one colour everywhere.
    pub is_uniform: bool,
    pub markings: Arc<[Marking]>,
    /// The mesh with its own colours and textures, if it came from a glTF file and no material covers it.
    pub model: Option<Arc<[ModelPiece]>>,
    pub scenery: Arc<[scenery::SceneryPiece]>,
    pub target_count: usize,
    pub water_level: Option<f64>,
    /// The bounds of what there is to drive on or round, for the map. `None` on an empty plane.
    pub extent: Option<Aabb>,
}

impl Ground {
    /// The point of a plane or of the land at the given x and y, which are clamped to the land's bounds. For a mesh with
    /// points `spacing` apart, the land is lowered near roads so that it does not cover them.
    pub fn land_point(&self, point: &Vec2, spacing: f64) -> Vec3 {
        let (field, roads) = match &self.shape {
            Shape::HeightField(field) => (&**field, None),
            Shape::Roads(roads) => {
                (&roads.land, Some(roads).filter(|roads| spacing > 1.5 * roads.land.spacing().x))
            }
            _ => return point.push(Plane::through(&self.pose.position, self.pose.axis(2)).z_at(point)),
        };
        let point = point.sup(&field.bounds.min.xy()).inf(&field.bounds.max.xy());
        let road =
            roads.and_then(|roads| roads.lowest_in(&Aabb::centred(point.push(0.0), Vec3::repeat(spacing))));
        point.push(field.height_near(&point).min(road.map_or(f64::MAX, |height| height - 0.02 * spacing)))
    }
}

/// The vehicle data that the cockpit camera, the dials and the engine sound need.
#[derive(Clone, Copy)]
pub struct CockpitInfo {
    /// The driver's eye point in the frame of the chassis body, m.
    pub eye: Vec3,
    /// The highest speed that the gearing allows, m/s.
    pub top_speed: f64,
    pub limit_rpm: f64,
    /// The peak torque of the engine or motor, N·m.
    pub peak_torque: f64,
    /// The number of cylinders, or 0 for an electric motor.
    pub cylinders: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CameraMode {
    /// Follow behind the vehicle
    Chase,
    /// Look out from the driver's seat
    Cockpit,
    /// Look out from the turret's hatch, or from the roof of a tracked vehicle with no turret
    Hatch,
    /// Look through the gunner's sight
    Sight,
    /// Orbit the vehicle with the mouse
    Orbit,
    /// Look straight down on the vehicle
    Top,
    /// Stay where the mouse puts the camera
    Free,
}

/// The optional data that the window asks the physics thread to copy into each frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CaptureOptions {
    /// Whether to copy the values of the signals.
    pub signals: bool,
    /// Whether to copy the contact points.
    pub contact_points: bool,
    /// Whether to copy the contact forces between rigid bodies. Those of tyres and shoes are always copied,
    /// for skid marks.
    pub contact_forces: bool,
}

/// The render data that does not change from frame to frame.
pub struct RenderScene {
    pub ground: Ground,
    pub visuals: Vec<Visual>,
    pub skins: Vec<SoftBodyVisual>,
    /// A copy of the world in its initial state.
    pub world: World,
    /// The body indices of the driver's vehicle. The first is its chassis.
    pub vehicle: std::ops::Range<usize>,
    /// The same for every vehicle.
    pub vehicles: Vec<std::ops::Range<usize>>,
    /// `None` if the scenario has no driver's vehicle.
    pub cockpit_info: Option<CockpitInfo>,
    /// The centre line of the terrain's circuit or route, from its start line. Empty if there is none.
    pub centre_line: Vec<Vec2>,
    /// The length of that line, m.
    pub lap_length: Option<f64>,
    pub signals: Vec<Signal>,
}
