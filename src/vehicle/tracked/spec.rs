//! The `[tracks]` table of a vehicle file. Positions are `[x, z]` in the vehicle's frame.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::math::{Vec2, Vec3};
use crate::visual::Colour;

/// The maximum number of shoes in one track.
pub const MAX_SHOES: usize = crate::math::MAX_RING_ITEMS;

/// Tracked running gear. The two sides are alike, except perhaps in their number of shoes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TracksSpec {
    /// Distance between the centre lines of the two tracks.
    #[schemars(extend("x-unit" = "m"))]
    pub tread: f64,
    /// Number of shoes in the left track and in the right, each from 12 to 400.
    pub shoes: [u32; 2],
    /// The shoe: the link that both tracks are made of.
    pub shoe: ShoeSpec,
    /// The drive sprocket, at the front or the rear. The shoe's pitch and the number of teeth give its
    /// radius.
    pub sprocket: SprocketSpec,
    /// The idler wheel, on a sprung tensioner at the opposite end to the sprocket.
    pub idler: IdlerSpec,
    /// The road wheels, each on an arm with a torsion bar.
    pub road_wheels: RoadWheelsSpec,
    /// Return rollers, which carry the top run of the track. Without them it lies on the road wheels.
    pub rollers: Option<RollersSpec>,
    /// The mechanism that steers by making the two tracks' speeds differ.
    pub steering: SkidSteeringSpec,
    /// If true, no pin ever breaks, whatever the shoe's `pin_strength`.
    #[schemars(extend("x-default" = "false"))]
    #[serde(default)]
    pub unbreakable: bool,
    /// Colour of the wheels and sprockets: red, green and blue, from 0 to 1.
    #[schemars(extend("x-default" = "olive"))]
    #[serde(alias = "color")]
    pub colour: Option<Colour>,
}

/// One link of a track, with its hinge, rubber pad and guide horn.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ShoeSpec {
    /// Length of a shoe, from pin to pin.
    #[schemars(extend("x-unit" = "m"))]
    pub pitch: f64,
    /// Width of a shoe, across the track.
    #[schemars(extend("x-unit" = "m"))]
    pub width: f64,
    /// Thickness of a shoe, including its rubber pad.
    #[schemars(extend("x-unit" = "m"))]
    pub thickness: f64,
    /// Mass of one shoe, including its pin.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Stiffness of one hinge against stretching of the track.
    #[schemars(extend("x-unit" = "N/m"))]
    pub link_stiffness: f64,
    /// Stiffness of one hinge against twisting of the track about its length.
    #[schemars(extend("x-unit" = "N·m/rad", "x-default" = "link_stiffness × width² / 12"))]
    pub twist_stiffness: Option<f64>,
    /// Stiffness of one hinge against sideways bending of the track.
    #[schemars(extend("x-unit" = "N·m/rad", "x-default" = "link_stiffness × width² / 12"))]
    pub bend_stiffness: Option<f64>,
    /// The load at which a pin breaks: the hinge's force, plus twice its torque divided by the shoe's width.
    #[schemars(extend("x-unit" = "N", "x-default" = "unbreakable"))]
    pub pin_strength: Option<f64>,
    /// Friction torque that resists the turning of one hinge.
    #[schemars(extend("x-unit" = "N·m"))]
    pub hinge_friction: f64,
    /// Compression stiffness of one shoe's pad, when it lies flat on the ground.
    #[schemars(extend("x-unit" = "N/m"))]
    pub pad_stiffness: f64,
    /// Stiffness of one shoe's pad in shear along the ground.
    #[schemars(extend("x-unit" = "N/m"))]
    pub shear_stiffness: f64,
    /// Friction coefficient of a shoe, as a multiple of the ground's.
    pub grip: f64,
    /// Height of the guide horn. A wheel that lifts this far from a shoe can pass over its horn.
    #[schemars(extend("x-unit" = "m"))]
    pub horn_height: f64,
    /// How far a shoe can move to either side of a wheel's plane before its horn touches the wheel.
    #[schemars(extend("x-unit" = "m", "x-default" = "horn_height / 10"))]
    pub horn_clearance: Option<f64>,
    /// Contact stiffness between one horn and a wheel.
    #[schemars(extend("x-unit" = "N/m", "x-default" = "1.5 × shear_stiffness"))]
    pub horn_stiffness: Option<f64>,
    /// Height of the grouser, the bar across a shoe that digs into soil when the track slips.
    #[schemars(extend("x-unit" = "m", "x-default" = "thickness / 3"))]
    pub grouser_height: Option<f64>,
}

impl ShoeSpec {
    /// The pitch, width and thickness, m.
    #[inline(always)]
    pub fn size(&self) -> Vec3 {
        Vec3::new(self.pitch, self.width, self.thickness)
    }

    /// The angular stiffness of a hinge whose `link_stiffness` is spread evenly along its pin, N·m/rad.
    fn pin_stiffness(&self) -> f64 {
        self.link_stiffness * self.width * self.width / 12.0
    }

    pub fn twist_stiffness(&self) -> f64 {
        self.twist_stiffness.unwrap_or(self.pin_stiffness())
    }

    pub fn bend_stiffness(&self) -> f64 {
        self.bend_stiffness.unwrap_or(self.pin_stiffness())
    }

    pub fn horn_clearance(&self) -> f64 {
        self.horn_clearance.unwrap_or(self.horn_height / 10.0)
    }

    pub fn horn_stiffness(&self) -> f64 {
        self.horn_stiffness.unwrap_or(1.5 * self.shear_stiffness)
    }

    pub fn grouser_height(&self) -> f64 {
        self.grouser_height.unwrap_or(self.thickness / 3.0)
    }
}

/// The toothed wheel that drives and brakes a track.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SprocketSpec {
    /// Position of the sprocket's axle, as `[x, z]`.
    #[schemars(extend("x-unit" = "m"))]
    pub position: [f64; 2],
    /// Number of teeth, from 6 to 64.
    pub teeth: u32,
    /// Moment of inertia of one sprocket, including its final drive and brake.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// Contact stiffness between one tooth and a track pin.
    #[schemars(extend("x-unit" = "N/m"))]
    pub tooth_stiffness: f64,
    /// Maximum brake torque on each sprocket, from the pedal or the handbrake.
    #[schemars(extend("x-unit" = "N·m"))]
    pub brake_torque: f64,
}

/// The undriven end wheel, which tensions the track.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct IdlerSpec {
    /// Nominal position of the idler's axle, as `[x, z]`.
    #[schemars(extend("x-unit" = "m"))]
    pub position: [f64; 2],
    /// Radius of the idler, including its tyre.
    #[schemars(extend("x-unit" = "m"))]
    pub radius: f64,
    /// Mass of one idler, including its crank.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Moment of inertia of one idler about its axle.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// How far the idler may be moved from `position`, either way along x, to make the shoes fit.
    #[schemars(extend("x-unit" = "m"))]
    pub adjustment: f64,
    /// Spring rate of the tensioner.
    #[schemars(extend("x-unit" = "N/m"))]
    pub stiffness: f64,
    /// Force with which the tensioner pushes the idler outwards at its adjusted position.
    #[schemars(extend("x-unit" = "N"))]
    pub preload: f64,
    /// Travel of the tensioner in each direction before it reaches a stop.
    #[schemars(extend("x-unit" = "m"))]
    pub travel: f64,
}

/// The wheels that carry the hull on the bottom run of the track, and their suspension.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct RoadWheelsSpec {
    /// The x coordinate of each road wheel of one side, from front to back.
    #[schemars(extend("x-unit" = "m"))]
    pub positions: Vec<f64>,
    /// Radius of a road wheel, including its tyre.
    #[schemars(extend("x-unit" = "m"))]
    pub radius: f64,
    /// Mass of one road wheel.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Moment of inertia of one road wheel about its axle.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// Radial stiffness of a wheel's rubber tyre. It also applies to the idlers and rollers.
    #[schemars(extend("x-unit" = "N/m"))]
    pub tyre_stiffness: f64,
    /// Rolling resistance coefficient (drag divided by load) of the road wheels, idlers and rollers.
    pub rolling_resistance: f64,
    /// Offset from a wheel's centre to the pivot of its arm, as `[x, z]`.
    #[schemars(extend("x-unit" = "m"))]
    pub arm: [f64; 2],
    /// Mass of one suspension arm.
    #[schemars(extend("x-unit" = "kg"))]
    pub arm_mass: f64,
    /// Torsional stiffness of one torsion bar.
    #[schemars(extend("x-unit" = "N·m/rad"))]
    pub stiffness: f64,
    /// Rotational damping at the pivot of each arm.
    #[schemars(extend("x-unit" = "N·m·s/rad"))]
    pub damping: f64,
    /// Rotation of an arm from its design position up to the bump stop.
    #[schemars(extend("x-unit" = "rad"))]
    pub bump_angle: f64,
    /// Rotation of an arm from its design position down to the droop stop.
    #[schemars(extend("x-unit" = "rad"))]
    pub droop_angle: f64,
}

/// The return rollers, which are fixed to the hull under the top run of the track.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct RollersSpec {
    /// Position of each roller of one side, as `[x, z]`, from front to back.
    #[schemars(extend("x-unit" = "m"))]
    pub positions: Vec<[f64; 2]>,
    /// Radius of a roller, including its tyre.
    #[schemars(extend("x-unit" = "m"))]
    pub radius: f64,
    /// Moment of inertia of one roller about its axle.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SteeringKind {
    /// A double differential: the gearbox sets the tracks' mean speed, and a steering drive from the engine
    /// sets their speed difference.
    #[default]
    Regenerative,
    /// The inner track is declutched, then braked.
    ClutchAndBrake,
    /// Each track has its own electric motor. The throttle sets their mean torque, and the steering sets their
    /// speed difference.
    MotorPerTrack,
}

/// The steering mechanism between the gearbox and the sprockets.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SkidSteeringSpec {
    /// Type of steering mechanism.
    #[schemars(extend("x-default" = "\"regenerative\""))]
    #[serde(default)]
    pub kind: SteeringKind,
    /// Maximum torque that the steering drive, or one steering clutch, applies to a sprocket.
    #[schemars(extend("x-unit" = "N·m"))]
    pub max_torque: f64,
    /// Outer track's speed minus the inner's, at full lock with the engine at its rev limit. Not used
    /// by clutch-and-brake steering.
    #[schemars(extend("x-unit" = "m/s"))]
    pub speed_difference: f64,
    /// At speed, the steering is reduced so that it demands no more lateral acceleration than this.
    /// Not used by clutch-and-brake steering.
    #[schemars(extend("x-unit" = "m/s²"))]
    pub max_lateral_acceleration: f64,
}

impl TracksSpec {
    pub fn has_motor_per_track(&self) -> bool {
        self.steering.kind == SteeringKind::MotorPerTrack
    }

    /// The design height of a road wheel's centre above the ground, m.
    pub fn wheel_height(&self) -> f64 {
        self.road_wheels.radius + self.shoe.thickness
    }

    /// The radius of the sprocket's pitch circle, which passes through the seated pins, m.
    pub fn pitch_radius(&self) -> f64 {
        self.shoe.pitch / (2.0 * libm::sin(std::f64::consts::PI / f64::from(self.sprocket.teeth)))
    }

    /// Track speed divided by the sprocket's angular speed, m. It is less than the pitch radius, because the
    /// shoes are chords of the pitch circle.
    pub fn rolling_radius(&self) -> f64 {
        self.shoe.pitch * f64::from(self.sprocket.teeth) / std::f64::consts::TAU
    }

    /// The distance from the first road wheel to the last, m.
    pub fn ground_contact_length(&self) -> f64 {
        let positions = &self.road_wheels.positions;
        positions.first().zip(positions.last()).map_or(0.0, |(front, back)| front - back)
    }

    /// Each return roller's centre, with the table that the rollers share, from front to back.
    pub fn rollers(&self) -> impl DoubleEndedIterator<Item = (Vec2, &RollersSpec)> {
        self.rollers.iter().flat_map(|rollers| rollers.positions.iter().map(move |&at| (at.into(), rollers)))
    }

    /// The mean x coordinate of the road wheels, m.
    pub fn mean_road_wheel_x(&self) -> f64 {
        self.road_wheels.positions.iter().sum::<f64>() / self.road_wheels.positions.len() as f64
    }

    /// The mass of both sides' running gear, excluding the shoes that lie on the ground, kg.
    pub fn carried_mass(&self) -> f64 {
        let wheels = &self.road_wheels;
        let shoes = f64::from(self.shoes[0]) + f64::from(self.shoes[1])
            - 2.0 * self.ground_contact_length() / self.shoe.pitch;
        2.0 * (wheels.positions.len() as f64 * (wheels.mass + wheels.arm_mass) + self.idler.mass)
            + shoes * self.shoe.mass
    }
}
