//! What a picture of the world should show, with no word on how to draw it.

#![cfg_attr(not(feature = "view"), allow(dead_code))]

mod model;

pub use self::model::{ModelPiece, load_model};
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::{Body, Chain, Shaft};
use crate::physics::geometry::Shape;
use crate::physics::{Id, World};

/// Red, green and blue in sRGB, each from 0 to 1.
pub type Colour = [f64; 3];

#[derive(Clone, Debug)]
pub struct Visual {
    pub body: Id<Body>,
    /// In the body's frame.
    pub offset: Pose,
    pub shape: Shape,
    pub colour: Colour,
    pub finish: Finish,
}

#[derive(Clone, Debug)]
pub enum Finish {
    /// Rough and textured.
    Ground,
    Paint,
    /// A user's model, whose bounds the shape is.
    Model(std::sync::Arc<[ModelPiece]>),
    /// A tyre on a rim, which turns about the body's y axis with this shaft.
    Wheel(Id<Shaft>),
    /// The same, with a solid disc.
    RoadWheel(Id<Shaft>),
    /// Two rings of this many teeth. A gap lies on the x axis at an angle of zero.
    Sprocket(Id<Shaft>, u32),
    /// The shape stands for every body of this chain.
    Chain(Id<Chain>),
}

/// The render mesh of a soft body.
#[derive(Clone, Debug)]
pub struct Skin {
    /// An index into the world's soft bodies.
    pub body: usize,
    /// As the mesh was given, before its vertices were welded into particles.
    pub triangles: Vec<[u32; 3]>,
    pub particle_of_vertex: Vec<u32>,
    pub colour: Colour,
}

pub trait Paint: Send + Sync + std::panic::RefUnwindSafe {
    /// As seen through a blur of this width, m.
    fn colour_at(&self, point: &crate::math::Vec2, blur: f64) -> Colour;
}

#[derive(Clone)]
pub struct Ground {
    pub shape: Shape,
    pub pose: Pose,
    pub paint: std::sync::Arc<dyn Paint>,
    /// Hard, and of one colour.
    pub is_plain: bool,
}

/// What the driver's view, dials and ears need to know of the vehicle.
#[derive(Clone, Copy)]
pub struct Seat {
    /// In the chassis' frame.
    pub eye: Vec3,
    /// That its gears allow, m/s.
    pub top_speed: f64,
    pub limit_rpm: f64,
    /// In N·m.
    pub peak_torque: f64,
    /// A motor has none.
    pub cylinders: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CameraMode {
    /// Behind the vehicle
    Chase,
    /// From the driver's seat
    Cockpit,
    /// The mouse turns it round the vehicle
    Orbit,
    /// Straight down
    Top,
    /// It stays where the mouse puts it
    Free,
}

/// The optional data that the window asks the physics thread to copy into each frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capture {
    pub signals: bool,
    pub contact_points: bool,
    /// The forces between rigid bodies. Those of tyres and shoes are always copied, for skid marks.
    pub contact_forces: bool,
}

/// All that stays the same from one picture to the next.
pub struct RenderScene {
    pub ground: Ground,
    pub visuals: Vec<Visual>,
    pub skins: Vec<Skin>,
    /// As it was at the start.
    pub world: World,
    /// The bodies of the driver's vehicle, its chassis first.
    pub vehicle: std::ops::Range<usize>,
    pub seat: Option<Seat>,
}
