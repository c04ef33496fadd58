//! Describes what to draw, independently of any renderer.

#![cfg_attr(not(feature = "view"), allow(dead_code))]

mod model;

pub use self::model::{ModelPiece, load_model};
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::dynamics::{Body, Chain, Shaft};
use crate::physics::geometry::Shape;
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
    /// A user's glTF model. The visual's shape is only its bounding box.
    Model(std::sync::Arc<[ModelPiece]>),
    /// A tyre on a rim, which turns about the body's y axis by this shaft's angle.
    Wheel(Id<Shaft>),
    /// A tracked vehicle's wheel: like `Wheel`, but with a solid disc.
    RoadWheel(Id<Shaft>),
    /// A sprocket that turns with this shaft, and has two rings of this many teeth. At a shaft angle of zero,
    /// a gap between teeth lies on the x axis.
    Sprocket(Id<Shaft>, u32),
    /// The shape is drawn once for every body of this chain.
    Chain(Id<Chain>),
    /// The suspension links that carry this hub. The visual's shape and colour are not used.
    Linkage(std::sync::Arc<dyn RodLayout>),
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
}

/// The ground's shape and colours, without the obstacles.
#[derive(Clone)]
pub struct Ground {
    pub shape: Shape,
    pub pose: Pose,
    pub colour_map: std::sync::Arc<dyn ColourMap>,
    /// Whether the ground is rigid and of one colour everywhere.
    pub is_uniform: bool,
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
    /// `None` if the scenario has no driver's vehicle.
    pub cockpit_info: Option<CockpitInfo>,
    /// The closed centre line of the terrain's circuit, from its start line. Empty if there is no circuit.
    pub centre_line: Vec<Vec2>,
    /// The length of that line, m.
    pub lap_length: Option<f64>,
    pub signals: Vec<Signal>,
}
