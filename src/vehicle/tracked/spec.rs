//! The `[tracks]` table. Positions are `[x, z]` in the vehicle's frame.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::math::Vec2;
use crate::visual::Colour;

pub const MAX_SHOES: usize = 400;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TracksSpec {
    /// Between the middles of the two tracks.
    #[schemars(extend("x-unit" = "m"))]
    pub tread: f64,
    /// How many, left and right: from 12 to 400.
    pub shoes: [u32; 2],
    /// Each link of the tracks.
    pub shoe: ShoeSpec,
    /// At either end. The pitch and the teeth give its radius.
    pub sprocket: SprocketSpec,
    /// At the other end, on a sprung tensioner.
    pub idler: IdlerSpec,
    /// On arms with torsion bars.
    pub road_wheels: RoadWheelsSpec,
    /// With none, the top run lies on the road wheels.
    pub rollers: Option<RollersSpec>,
    /// What makes the tracks' speeds differ.
    pub steering: SkidSteeringSpec,
    /// Of the wheels.
    #[schemars(extend("x-default" = "olive"))]
    #[serde(alias = "color")]
    pub colour: Option<Colour>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ShoeSpec {
    /// From pin to pin.
    #[schemars(extend("x-unit" = "m"))]
    pub pitch: f64,
    /// Across the track.
    #[schemars(extend("x-unit" = "m"))]
    pub width: f64,
    /// With its pad.
    #[schemars(extend("x-unit" = "m"))]
    pub thickness: f64,
    /// With its pin.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Of one hinge against stretch.
    #[schemars(extend("x-unit" = "N/m"))]
    pub link_stiffness: f64,
    /// The torque that it takes to turn one hinge.
    #[schemars(extend("x-unit" = "N·m"))]
    pub hinge_friction: f64,
    /// Pressed flat on the ground.
    #[schemars(extend("x-unit" = "N/m"))]
    pub pad_stiffness: f64,
    /// Sheared along it.
    #[schemars(extend("x-unit" = "N/m"))]
    pub shear_stiffness: f64,
    /// Friction, as a multiple of the ground's.
    pub grip: f64,
    /// A wheel guides the shoes that are within this of its rim.
    #[schemars(extend("x-unit" = "m"))]
    pub horn_height: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SprocketSpec {
    /// `[x, z]`.
    #[schemars(extend("x-unit" = "m"))]
    pub position: [f64; 2],
    /// From 6 to 64.
    pub teeth: u32,
    /// With its final drive and brake.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// Of one tooth against a pin.
    #[schemars(extend("x-unit" = "N/m"))]
    pub tooth_stiffness: f64,
    /// On each track, by pedal or handbrake.
    #[schemars(extend("x-unit" = "N·m"))]
    pub brake_torque: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct IdlerSpec {
    /// `[x, z]`.
    #[schemars(extend("x-unit" = "m"))]
    pub position: [f64; 2],
    /// With its tyre.
    #[schemars(extend("x-unit" = "m"))]
    pub radius: f64,
    /// With its crank.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// About its axle.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// How far along x it may be set from `position` to make the shoes fit.
    #[schemars(extend("x-unit" = "m"))]
    pub adjustment: f64,
    /// Of the tensioner.
    #[schemars(extend("x-unit" = "N/m"))]
    pub stiffness: f64,
    /// The tensioner's force as set.
    #[schemars(extend("x-unit" = "N"))]
    pub preload: f64,
    /// The tensioner's, each way to a stop.
    #[schemars(extend("x-unit" = "m"))]
    pub travel: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct RoadWheelsSpec {
    /// Along x, from front to back.
    #[schemars(extend("x-unit" = "m"))]
    pub positions: Vec<f64>,
    /// With its tyre.
    #[schemars(extend("x-unit" = "m"))]
    pub radius: f64,
    /// Of each.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// About its axle.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// Of the rubber tyre, which idlers and rollers have too.
    #[schemars(extend("x-unit" = "N/m"))]
    pub tyre_stiffness: f64,
    /// Rolling drag over load, of every tyre.
    pub rolling_resistance: f64,
    /// `[x, z]` from the wheel to its arm's pivot.
    #[schemars(extend("x-unit" = "m"))]
    pub arm: [f64; 2],
    /// Of each.
    #[schemars(extend("x-unit" = "kg"))]
    pub arm_mass: f64,
    /// Of the torsion bar.
    #[schemars(extend("x-unit" = "N·m/rad"))]
    pub stiffness: f64,
    /// At the arm.
    #[schemars(extend("x-unit" = "N·m·s/rad"))]
    pub damping: f64,
    /// From the design position up to the stop.
    #[schemars(extend("x-unit" = "rad"))]
    pub bump_angle: f64,
    /// And down to the other.
    #[schemars(extend("x-unit" = "rad"))]
    pub droop_angle: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct RollersSpec {
    /// `[x, z]` of each, from front to back.
    #[schemars(extend("x-unit" = "m"))]
    pub positions: Vec<[f64; 2]>,
    /// With its tyre.
    #[schemars(extend("x-unit" = "m"))]
    pub radius: f64,
    /// About its axle.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SteeringKind {
    /// A double differential: the gearbox sets the tracks' mean speed, and a drive from the engine their difference.
    #[default]
    Regenerative,
    /// The inner track is declutched, then braked.
    ClutchAndBrake,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SkidSteeringSpec {
    /// How it works.
    #[schemars(extend("x-default" = "\"regenerative\""))]
    #[serde(default)]
    pub kind: SteeringKind,
    /// The most that the steering drive, or one clutch, puts on a sprocket.
    #[schemars(extend("x-unit" = "N·m"))]
    pub max_torque: f64,
    /// Outer track's speed less the inner's, at full lock with the engine at its limit.
    #[schemars(extend("x-unit" = "m/s"))]
    pub speed_difference: f64,
    /// At speed, the lock is cut back to ask for no more than this.
    #[schemars(extend("x-unit" = "m/s²"))]
    pub max_lateral_acceleration: f64,
}

impl TracksSpec {
    /// The height of a road wheel's centre over the ground, m.
    pub fn wheel_height(&self) -> f64 {
        self.road_wheels.radius + self.shoe.thickness
    }

    /// Of the circle through the seated pins, m.
    pub fn pitch_radius(&self) -> f64 {
        self.shoe.pitch / (2.0 * libm::sin(std::f64::consts::PI / f64::from(self.sprocket.teeth)))
    }

    /// Track speed over sprocket speed, m.
    pub fn rolling_radius(&self) -> f64 {
        self.shoe.pitch * f64::from(self.sprocket.teeth) / std::f64::consts::TAU
    }

    /// From the first road wheel to the last, m.
    pub fn ground_run(&self) -> f64 {
        let positions = &self.road_wheels.positions;
        positions.first().zip(positions.last()).map_or(0.0, |(front, back)| front - back)
    }

    pub fn rollers(&self) -> impl DoubleEndedIterator<Item = (Vec2, &RollersSpec)> {
        self.rollers.iter().flat_map(|rollers| rollers.positions.iter().map(move |&at| (at.into(), rollers)))
    }

    /// The x of the middle of the road wheels, m.
    pub fn middle(&self) -> f64 {
        self.road_wheels.positions.iter().sum::<f64>() / self.road_wheels.positions.len() as f64
    }

    /// Of all the running gear but the shoes that lie on the ground, kg.
    pub fn carried_mass(&self) -> f64 {
        let wheels = &self.road_wheels;
        let shoes =
            f64::from(self.shoes[0]) + f64::from(self.shoes[1]) - 2.0 * self.ground_run() / self.shoe.pitch;
        2.0 * (wheels.positions.len() as f64 * (wheels.mass + wheels.arm_mass) + self.idler.mass)
            + shoes * self.shoe.mass
    }
}
