//! The `[tracks]` table. Positions are `[x, z]` in the vehicle's frame.

use schemars::JsonSchema;
use serde::Deserialize;

use super::layout::Layout;
use super::steering::SkidSteeringSpec;
use crate::files::{Check, FRACTION, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::Vec2;
use crate::vehicle::chassis::ON_BOARD;
use crate::visual::Colour;

const LENGTH: Range = Range(0.005, 10.0);
pub const MOST_SHOES: usize = 400;
const MOST_WHEELS: usize = 16;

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

impl Validate for TracksSpec {
    fn validate(&self, check: &mut Check) {
        check.within("tread", self.tread, Range(0.05, 100.0));
        check.each_within("shoes", &self.shoes.map(f64::from), Range(12.0, MOST_SHOES as f64));
        check.each_within("colour", &self.colour.unwrap_or_default(), FRACTION);
        check.table("shoe", &self.shoe);
        check.table("sprocket", &self.sprocket);
        check.table("idler", &self.idler);
        check.table("road_wheels", &self.road_wheels);
        check.table("rollers", &self.rollers);
        check.table("steering", &self.steering);

        let [sprocket, idler] = [self.sprocket.position[0], self.idler.position[0]];
        let is_between =
            |x: f64| (x - sprocket) * (x - idler).signum() < 0.0 && (x - idler).abs() > self.idler.adjustment;
        let cause = "this must lie between the sprocket and the idler, clear of the idler's adjustment";
        for (index, &x) in self.road_wheels.positions.iter().enumerate() {
            check.require(&format!("road_wheels.positions.{index}"), is_between(x), cause);
        }
        for (index, (at, _)) in self.rollers().enumerate() {
            check.require(&format!("rollers.positions.{index}"), is_between(at.x), cause);
        }
        for (side, &shoes) in self.shoes.iter().enumerate() {
            if check.is_clean()
                && let Err(cause) = Layout::new(self, shoes)
            {
                check.require(&format!("shoes.{side}"), false, cause);
            }
        }
    }
}

fn front_to_back(check: &mut Check, positions: &[f64], least: usize) {
    check.require(
        "positions",
        (least..=MOST_WHEELS).contains(&positions.len()),
        format!("give from {least} to {MOST_WHEELS} positions"),
    );
    for (index, pair) in positions.windows(2).enumerate() {
        let cause = format!("wheels go from front to back, but x = {} follows {}", pair[1], pair[0]);
        check.require(&format!("positions.{}", index + 1), pair[1] < pair[0], cause);
    }
}

impl Validate for ShoeSpec {
    fn validate(&self, check: &mut Check) {
        check.all_within(
            &[("pitch", self.pitch), ("width", self.width), ("horn_height", self.horn_height)],
            LENGTH,
        );
        check.within("thickness", self.thickness, Range(LENGTH.0, self.pitch.min(self.width)));
        check.all_within(
            &[
                ("mass", self.mass),
                ("link_stiffness", self.link_stiffness),
                ("pad_stiffness", self.pad_stiffness),
                ("shear_stiffness", self.shear_stiffness),
            ],
            POSITIVE,
        );
        check.all_within(&[("hinge_friction", self.hinge_friction), ("grip", self.grip)], NOT_NEGATIVE);
    }
}

impl Validate for SprocketSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("position", &self.position, ON_BOARD);
        check.within("teeth", self.teeth.into(), Range(6.0, 64.0));
        check.all_within(&[("inertia", self.inertia), ("tooth_stiffness", self.tooth_stiffness)], POSITIVE);
        check.within("brake_torque", self.brake_torque, NOT_NEGATIVE);
    }
}

impl Validate for IdlerSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("position", &self.position, ON_BOARD);
        check.all_within(
            &[("radius", self.radius), ("adjustment", self.adjustment), ("travel", self.travel)],
            LENGTH,
        );
        check.all_within(
            &[
                ("mass", self.mass),
                ("inertia", self.inertia),
                ("stiffness", self.stiffness),
                ("preload", self.preload),
            ],
            POSITIVE,
        );
    }
}

impl Validate for RoadWheelsSpec {
    fn validate(&self, check: &mut Check) {
        front_to_back(check, &self.positions, 2);
        check.within("radius", self.radius, LENGTH);
        check.all_within(
            &[
                ("mass", self.mass),
                ("inertia", self.inertia),
                ("tyre_stiffness", self.tyre_stiffness),
                ("stiffness", self.stiffness),
            ],
            POSITIVE,
        );
        check.all_within(
            &[
                ("rolling_resistance", self.rolling_resistance),
                ("arm_mass", self.arm_mass),
                ("damping", self.damping),
            ],
            NOT_NEGATIVE,
        );
        check.each_within("arm", &self.arm, Range(-10.0, 10.0));
        check.require("arm.0", self.arm[0].abs() >= LENGTH.0, "an arm must reach forwards or backwards");
        check.all_within(
            &[("bump_angle", self.bump_angle), ("droop_angle", self.droop_angle)],
            Range(0.0, 1.5),
        );
    }
}

impl Validate for RollersSpec {
    fn validate(&self, check: &mut Check) {
        front_to_back(check, &self.positions.iter().map(|at| at[0]).collect::<Vec<_>>(), 0);
        check.within("radius", self.radius, LENGTH);
        check.within("inertia", self.inertia, POSITIVE);
    }
}
