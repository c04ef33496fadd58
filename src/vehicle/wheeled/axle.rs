//! An axle: a pair of wheels with their uprights and suspension, either independent or on a beam.

use std::f64::consts::FRAC_PI_2;

use schemars::JsonSchema;
use serde::Deserialize;

use super::geometry::{GeometrySpec, LoadShares, TravelPath};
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
use crate::vehicle::limits::POSITION_RANGE;
use crate::vehicle::powertrain::DifferentialSpec;
use crate::vehicle::tyre::{Tyre, TyreSpec};
use crate::visual::{Appearance, Visual};

const MAX_AXLES: usize = 32;
/// The sign of y for the left and the right wheel, in the order of every per-side array.
pub const SIDES: [f64; 2] = [1.0, -1.0];

/// One `[[axle]]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AxleSpec {
    /// Position of the axle along the vehicle's x axis.
    #[schemars(extend("x-unit" = "m"))]
    pub position: f64,
    /// Track width, between the centres of the two tyres.
    #[schemars(extend("x-unit" = "m"))]
    pub track: f64,
    /// Whether the axle is steered.
    #[serde(default)]
    pub steered: bool,
    /// Whether the axle is driven.
    #[serde(default)]
    pub driven: bool,
    /// This axle's share of the drive torque, as a weight relative to the other driven axles.
    #[schemars(extend("x-default" = "1"))]
    pub torque_share: Option<f64>,
    /// The differential between this axle's two wheels.
    #[schemars(extend("x-default" = "the vehicle-level table"))]
    pub differential: Option<DifferentialSpec>,
    /// The differential between this axle and the driven axles behind it.
    #[schemars(extend("x-default" = "the vehicle-level table"))]
    #[serde(alias = "center_differential")]
    pub centre_differential: Option<DifferentialSpec>,
    /// Brake torque on each wheel at full pedal.
    #[schemars(extend("x-unit" = "N·m"))]
    #[serde(default)]
    pub brake_torque: f64,
    /// Handbrake torque on each wheel.
    #[schemars(extend("x-unit" = "N·m"))]
    #[serde(default)]
    pub handbrake_torque: f64,
    /// Downforce coefficient times reference area for this axle. A negative value gives lift.
    #[schemars(extend("x-unit" = "m²"))]
    #[serde(default)]
    pub downforce_area: f64,
    /// Mass and inertia of each of the two wheels.
    pub wheel: WheelSpec,
    /// Springs, dampers, travel stops and anti-roll bar.
    pub suspension: SuspensionSpec,
    /// Wheel alignment and suspension kinematics, as measured on a kinematics rig.
    #[serde(default)]
    pub geometry: GeometrySpec,
    /// The tyre on each of the two wheels.
    pub tyre: TyreSpec,
}

impl Validate for AxleSpec {
    fn validate(&self, check: &mut Check) {
        check.within("position", self.position, POSITION_RANGE);
        check.within("track", self.track, Range(0.01, 100.0));
        check.all_within(
            &[("brake_torque", self.brake_torque), ("handbrake_torque", self.handbrake_torque)],
            NOT_NEGATIVE,
        );
        check.within("downforce_area", self.downforce_area, Range(-100.0, 100.0));
        check.within_if_given("torque_share", self.torque_share, POSITIVE);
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
    /// The axle's weight in the split of the drive torque, or 0 if it is not driven.
    pub fn drive_weight(&self) -> f64 {
        if self.driven { self.torque_share.unwrap_or(1.0) } else { 0.0 }
    }

    /// Returns the tyre and its static load in N, which is `spring_load` plus the unsprung weight. `side` is
    /// 1 on the left and -1 on the right.
    pub fn tyre_and_static_load(&self, spring_load: f64, side: f64) -> (Tyre, f64) {
        let load = spring_load
            + (self.wheel.mass + self.suspension.beam.map_or(0.0, |beam| beam.mass / 2.0)) * GRAVITY;
        (self.tyre.build(load, side), load)
    }
}

/// Checks each axle, and the rules between axles: their order, tandems and centre differentials.
pub fn validate_axles(axles: &[AxleSpec], min_axles: usize, check: &mut Check) {
    check.require(
        "axle",
        (min_axles..=MAX_AXLES).contains(&axles.len()),
        format!("give from {min_axles} to {MAX_AXLES} axles"),
    );
    check.tables("axle", axles);
    for (index, axle) in axles.iter().enumerate() {
        let (key, ahead) =
            (|key: &str| format!("axle.{index}.{key}"), index.checked_sub(1).map(|index| &axles[index]));
        if let Some(ahead) = ahead {
            let cause = format!(
                "axles must be listed from front to back, but x = {} follows {}",
                axle.position, ahead.position
            );
            check.require(&key("position"), axle.position < ahead.position, cause);
        }
        let can_pair = ahead.is_some_and(|ahead| {
            !ahead.suspension.tandem && ahead.suspension.stiffness == axle.suspension.stiffness
        });
        let cause =
            "`tandem` needs an axle ahead that has the same `stiffness` and does not itself set `tandem`";
        check.require(&key("suspension.tandem"), !axle.suspension.tandem || can_pair, cause);
        let has_driven_axle_behind = axle.driven && axles[index + 1..].iter().any(|behind| behind.driven);
        let cause = "only a driven axle with another driven axle behind it has a `centre_differential`";
        check.require(
            &key("centre_differential"),
            axle.centre_differential.is_none() || has_driven_axle_behind,
            cause,
        );
    }
}

/// The values from the rest of the vehicle that are needed to build an axle.
pub struct AxleContext<'a> {
    /// Name of the beam's body, and the prefix of the wheels' names.
    pub name: String,
    pub chassis: &'a Chassis,
    /// Static force in each spring, N.
    pub spring_load: f64,
    /// Brake torque on each wheel at full pedal, after the brake bias, N·m.
    pub brake_torque: f64,
    pub load_shares: LoadShares,
}

/// A simulated axle.
#[derive(Clone)]
pub struct Axle {
    pub spec: AxleSpec,
    /// Brake torque on each wheel at full pedal, after the brake bias, N·m.
    pub brake_torque: f64,
    /// The left wheel, then the right.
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

    pub fn build(
        spec: &AxleSpec,
        context: &AxleContext,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let (chassis, geometry, tyres) = (
            context.chassis,
            &spec.geometry,
            SIDES.map(|side| spec.tyre_and_static_load(context.spring_load, side)),
        );
        let (radius, frame) = (loaded_radius(&tyres[0].0, tyres[0].1), *world[chassis.body].pose());
        let pose_at = |y: f64, z: f64| {
            frame.compose(&Pose::at(Vec3::new(spec.position, y, z) - chassis.centre_of_mass))
        };
        let beam = spec.suspension.beam.map(|beam| {
            let (shape, inertia) = (
                Convex::cylinder(0.18 * radius, spec.track),
                Vec3::new(1.0, 0.2, 1.0) * (beam.mass * spec.track * spec.track / 12.0),
            );
            let body = world.add(Body::dynamic(&context.name, &pose_at(0.0, radius), beam.mass, inertia));
            let offset = Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([FRAC_PI_2, 0.0, 0.0]));
            visuals.push(Visual {
                body,
                offset,
                shape: Shape::Convex(shape),
                colour: [0.16; 3],
                finish: Appearance::Paint,
            });
            body
        });
        let wheels = [("left", 0), ("right", 1)].map(|(name, side)| {
            let pose = pose_at(SIDES[side] * spec.track / 2.0, radius)
                .compose(&Pose::new(Vec3::zeros(), &geometry.alignment(SIDES[side])));
            Wheel::build(
                &format!("{}_{name}", context.name),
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
                TravelPath::default()
            } else {
                geometry.path(&context.load_shares, radius, SIDES[side], spec.track)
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
            let mut path = geometry.side_view_path(&context.load_shares, radius);
            // The beam's joint is at the roll centre, so refer the path from hub height to there.
            path.translation.x += path.rotation.y * (geometry.roll_centre - radius);
            Suspension::solid(
                &spec.suspension,
                spec.track,
                context.spring_load,
                [chassis.body, beam],
                &pose_at(0.0, geometry.roll_centre),
                path,
                world,
            )
        } else {
            Suspension::independent(
                &spec.suspension,
                spec.track,
                context.spring_load,
                uprights.each_ref(),
                world,
            )
        };
        Self { spec: spec.clone(), brake_torque: context.brake_torque, wheels, uprights, suspension }
    }

    /// Updates the uprights and springs for this step. `angles` are the left and right steer angles, rad.
    /// `tandem_travels` are the spring travels of the other axle of a tandem, m.
    #[inline]
    pub fn update_suspension(
        &mut self,
        angles: [f64; 2],
        tandem_travels: Option<[f64; 2]>,
        world: &mut World,
    ) {
        for (side, upright) in self.uprights.iter_mut().enumerate() {
            upright.update_targets(angles[side], self.suspension.travels[side], world);
            if self.spec.suspension.beam.is_some() {
                world[upright.joint].dof_mut(Axis::Z).target = upright.lift();
            }
        }
        self.suspension.update_springs(tandem_travels, self.uprights.each_ref(), world);
    }
}
