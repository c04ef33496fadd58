//! A pair of wheels, with their suspension.

use std::f64::consts::FRAC_PI_2;

use schemars::JsonSchema;
use serde::Deserialize;

use super::geometry::{GeometrySpec, Leverage, Path};
use super::suspension::{Suspension, SuspensionSpec};
use super::tyre_contact::loaded_radius;
use super::upright::Upright;
use super::wheel::{Wheel, WheelSpec};
use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{Axis, Body};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{GRAVITY, World, save_state};
use crate::signals::SignalList;
use crate::vehicle::chassis::Chassis;
use crate::vehicle::limits::ON_BOARD;
use crate::vehicle::powertrain::DifferentialSpec;
use crate::vehicle::tyre::{Tyre, TyreSpec};
use crate::visual::{Finish, Visual};

const MAX_AXLES: usize = 32;
/// 1 for the left wheel, and -1 for the right.
pub const SIDES: [f64; 2] = [1.0, -1.0];

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AxleSpec {
    /// Along the vehicle's x axis.
    #[schemars(extend("x-unit" = "m"))]
    pub position: f64,
    /// Between the middles of the two tyres.
    #[schemars(extend("x-unit" = "m"))]
    pub track: f64,
    /// Whether the steering turns it.
    #[serde(default)]
    pub steered: bool,
    /// Whether the gearbox drives it.
    #[serde(default)]
    pub driven: bool,
    /// Beside those of the other driven axles.
    #[schemars(extend("x-default" = "1"))]
    pub torque_share: Option<f64>,
    /// Across it.
    #[schemars(extend("x-default" = "the vehicle's"))]
    pub differential: Option<DifferentialSpec>,
    /// Between it and the driven axles behind it.
    #[schemars(extend("x-default" = "the vehicle's"))]
    #[serde(alias = "center_differential")]
    pub centre_differential: Option<DifferentialSpec>,
    /// On each wheel at full pedal.
    #[schemars(extend("x-unit" = "N·m"))]
    #[serde(default)]
    pub brake_torque: f64,
    /// On each wheel.
    #[schemars(extend("x-unit" = "N·m"))]
    #[serde(default)]
    pub handbrake_torque: f64,
    /// Lift coefficient times area for the downforce on this axle, with lift negative.
    #[schemars(extend("x-unit" = "m²"))]
    #[serde(default)]
    pub downforce_area: f64,
    /// Each of the two.
    pub wheel: WheelSpec,
    /// Springs, dampers and stops.
    pub suspension: SuspensionSpec,
    /// What a kinematics rig measures.
    #[serde(default)]
    pub geometry: GeometrySpec,
    /// Each of the two.
    pub tyre: TyreSpec,
}

impl Validate for AxleSpec {
    fn validate(&self, check: &mut Check) {
        check.within("position", self.position, ON_BOARD);
        check.within("track", self.track, Range(0.01, 100.0));
        check.all_within(
            &[("brake_torque", self.brake_torque), ("handbrake_torque", self.handbrake_torque)],
            NOT_NEGATIVE,
        );
        check.within("downforce_area", self.downforce_area, Range(-100.0, 100.0));
        check.if_given("torque_share", self.torque_share, POSITIVE);
        check.require(
            "torque_share",
            self.driven || self.torque_share.is_none(),
            "only a driven axle has a `torque_share`",
        );
        check.require(
            "differential",
            self.driven || self.differential.is_none(),
            "only a driven axle has a `differential`",
        );
        check.table("differential", &self.differential);
        check.table("centre_differential", &self.centre_differential);
        check.table("wheel", &self.wheel);
        check.table("suspension", &self.suspension);
        check.table("geometry", &self.geometry);
        check.table("tyre", &self.tyre);
    }
}

impl AxleSpec {
    pub fn drive_weight(&self) -> f64 {
        if self.driven { self.torque_share.unwrap_or(1.0) } else { 0.0 }
    }

    /// `side` is 1 on the left and -1 on the right. Returns the tyre, and its load at rest.
    pub fn tyre_under(&self, spring_load: f64, side: f64) -> (Tyre, f64) {
        let load = spring_load
            + (self.wheel.mass + self.suspension.beam.map_or(0.0, |beam| beam.mass / 2.0)) * GRAVITY;
        (self.tyre.build(load, side), load)
    }
}

pub fn validate_axles(axles: &[AxleSpec], least: usize, check: &mut Check) {
    check.require(
        "axle",
        (least..=MAX_AXLES).contains(&axles.len()),
        format!("give from {least} to {MAX_AXLES} axles"),
    );
    check.tables("axle", axles);
    for (index, axle) in axles.iter().enumerate() {
        let (key, ahead) =
            (|key: &str| format!("axle.{index}.{key}"), index.checked_sub(1).map(|index| &axles[index]));
        if let Some(ahead) = ahead {
            let cause =
                format!("axles go from front to back, but x = {} follows {}", axle.position, ahead.position);
            check.require(&key("position"), axle.position < ahead.position, cause);
        }
        let can_pair = ahead.is_some_and(|ahead| {
            !ahead.suspension.tandem && ahead.suspension.stiffness == axle.suspension.stiffness
        });
        let cause = "a tandem axle follows one that has the same `stiffness`, and that is not itself the second of a tandem";
        check.require(&key("suspension.tandem"), !axle.suspension.tandem || can_pair, cause);
        let drives_on = axle.driven && axles[index + 1..].iter().any(|behind| behind.driven);
        let cause = "a centre differential belongs to a driven axle that has another behind it";
        check.require(&key("centre_differential"), axle.centre_differential.is_none() || drives_on, cause);
    }
}

/// What an axle needs to know of its vehicle.
pub struct AxleContext<'a> {
    /// For its wheels' names.
    pub name: String,
    pub chassis: &'a Chassis,
    /// On each spring at rest, N.
    pub spring_load: f64,
    /// On each wheel at full pedal, with the vehicle's bias, N·m.
    pub brake_torque: f64,
    pub leverage: Leverage,
}

#[derive(Clone)]
pub struct Axle {
    pub spec: AxleSpec,
    pub brake_torque: f64,
    /// Left, then right.
    pub wheels: [Wheel; 2],
    pub uprights: [Upright; 2],
    pub suspension: Suspension,
}

save_state!(Axle { wheels, uprights, suspension; skip: spec, brake_torque });

impl Axle {
    /// The signals of the wheel on `side`, which is 0 for the left and 1 for the right.
    pub fn corner_signals(side: usize) -> SignalList<Self> {
        SignalList::<Self>::new("Wheels")
            .include(Wheel::motion_signals(SIDES[side]), move |axle| &axle.wheels[side])
            .output(
                "travel",
                "m",
                "Suspension travel from the design height, positive in bump.",
                move |axle, _| axle.suspension.wheel_travel(side),
            )
            .include(Wheel::force_signals(), move |axle| &axle.wheels[side])
    }

    pub fn build(spec: &AxleSpec, berth: &AxleContext, world: &mut World, visuals: &mut Vec<Visual>) -> Self {
        let (chassis, geometry, tyres) =
            (berth.chassis, &spec.geometry, SIDES.map(|side| spec.tyre_under(berth.spring_load, side)));
        let (radius, frame) = (loaded_radius(&tyres[0].0, tyres[0].1), *world[chassis.body].pose());
        let at =
            |y: f64, z: f64| frame.then(&Pose::at(Vec3::new(spec.position, y, z) - chassis.centre_of_mass));
        let beam = spec.suspension.beam.map(|beam| {
            let (shape, inertia) = (
                Convex::cylinder(0.18 * radius, spec.track),
                Vec3::new(1.0, 0.2, 1.0) * (beam.mass * spec.track * spec.track / 12.0),
            );
            let body = world.add(Body::dynamic(&berth.name, &at(0.0, radius), beam.mass, inertia));
            let offset = Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([FRAC_PI_2, 0.0, 0.0]));
            visuals.push(Visual {
                body,
                offset,
                shape: Shape::Convex(shape),
                colour: [0.16; 3],
                finish: Finish::Paint,
            });
            body
        });
        let wheels = [("left", 0), ("right", 1)].map(|(name, side)| {
            let pose = at(SIDES[side] * spec.track / 2.0, radius)
                .then(&Pose::new(Vec3::zeros(), &geometry.alignment(SIDES[side])));
            Wheel::build(
                &format!("{}_{name}", berth.name),
                &spec.wheel,
                (tyres[side].0.clone(), radius),
                &pose,
                chassis,
                world,
                visuals,
            )
        });
        let uprights = [0, 1].map(|side| {
            let path = if beam.is_some() {
                Path::default()
            } else {
                geometry.path(&berth.leverage, radius, SIDES[side], spec.track)
            };
            Upright::build(
                geometry,
                path,
                radius,
                SIDES[side],
                [beam.unwrap_or(chassis.body), wheels[side].hub],
                world,
            )
        });
        let suspension = if let Some(beam) = beam {
            let mut path = geometry.side_view(&berth.leverage, radius);
            path.shift.x += path.turn.y * (geometry.roll_centre - radius);
            Suspension::solid(
                &spec.suspension,
                spec.track,
                berth.spring_load,
                [chassis.body, beam],
                &at(0.0, geometry.roll_centre),
                path,
                world,
            )
        } else {
            Suspension::independent(
                &spec.suspension,
                spec.track,
                berth.spring_load,
                uprights.each_ref(),
                world,
            )
        };
        Self { spec: spec.clone(), brake_torque: berth.brake_torque, wheels, uprights, suspension }
    }

    /// `partner` has the spring travels of the other axle of a tandem.
    #[inline]
    pub fn set_suspension(&mut self, angles: [f64; 2], partner: Option<[f64; 2]>, world: &mut World) {
        for (side, upright) in self.uprights.iter_mut().enumerate() {
            upright.set(angles[side], self.suspension.travels[side], world);
            if self.spec.suspension.beam.is_some() {
                world[upright.joint].freedom(Axis::Z).target = upright.lift();
            }
        }
        self.suspension.set(partner, self.uprights.each_ref(), world);
    }
}
