//! A pair of wheels, with their brakes and their anti-roll bar.

use serde::Deserialize;

use super::steering::Steering;
use super::suspension::SuspensionSpec;
use super::tyre::TyreSpec;
use super::wheel::{Wheel, WheelSpec};
use crate::files::{Check, NOT_NEGATIVE, Range, Validate};
use crate::math::Vec2;
use crate::physics::World;
use crate::vehicle::DriverInput;
use crate::vehicle::chassis::{Chassis, ON_BOARD};
use crate::visual::Visual;

const MOST_AXLES: usize = 32;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AxleSpec {
    /// Along the vehicle's x axis, m.
    pub position: f64,
    /// Between the middles of the two tyres, m.
    pub track: f64,
    #[serde(default)]
    pub steered: bool,
    #[serde(default)]
    pub driven: bool,
    /// On each wheel at full pedal, N·m.
    #[serde(default)]
    pub brake_torque: f64,
    #[serde(default)]
    pub handbrake_torque: f64,
    pub wheel: WheelSpec,
    pub suspension: SuspensionSpec,
    pub tyre: TyreSpec,
}

impl Validate for AxleSpec {
    fn validate(&self, check: &mut Check) {
        check.within("position", self.position, ON_BOARD);
        check.within("track", self.track, Range(0.01, 100.0));
        check.within("brake_torque", self.brake_torque, NOT_NEGATIVE);
        check.within("handbrake_torque", self.handbrake_torque, NOT_NEGATIVE);
        check.table("wheel", &self.wheel);
        check.table("suspension", &self.suspension);
        check.table("tyre", &self.tyre);
    }
}

pub fn validate_axles(axles: &[AxleSpec], check: &mut Check) {
    check.require(
        "axle",
        (2..=MOST_AXLES).contains(&axles.len()),
        format!("a vehicle has from 2 to {MOST_AXLES} axles"),
    );
    check.tables("axle", axles);
    for (index, pair) in axles.windows(2).enumerate() {
        let cause =
            format!("axles go from front to back, but x = {} follows {}", pair[1].position, pair[0].position);
        check.require(&format!("axle.{}.position", index + 1), pair[1].position < pair[0].position, cause);
    }
    check.require("axle", axles.iter().any(|axle| axle.driven), "no axle has `driven = true`");
}

#[derive(Clone)]
pub struct Axle {
    pub spec: AxleSpec,
    /// Left, then right.
    pub wheels: [Wheel; 2],
}

impl Axle {
    pub fn build(
        spec: &AxleSpec,
        index: usize,
        spring_load: f64,
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let wheels = [("left", 0.5), ("right", -0.5)].map(|(name, side)| {
            let place = Vec2::new(spec.position, side * spec.track);
            Wheel::build(&format!("axle{index}_{name}"), spec, place, spring_load, chassis, world, visuals)
        });
        Self { spec: spec.clone(), wheels }
    }

    pub fn before_solve(&mut self, input: &DriverInput, steering: &Steering, world: &mut World) {
        let spec = &self.spec;
        let brake_torque = (input.brake * spec.brake_torque).max(input.handbrake * spec.handbrake_torque);
        let twist = self.wheels[0].suspension.travel(world) - self.wheels[1].suspension.travel(world);
        for (wheel, side) in self.wheels.iter_mut().zip([1.0, -1.0]) {
            let angle =
                if spec.steered { steering.angle_at(spec.position, side * spec.track / 2.0) } else { 0.0 };
            wheel.suspension.set(angle, side * twist * spec.suspension.anti_roll, world);
            wheel.before_solve(&spec.tyre, brake_torque, world);
        }
    }

    /// Of both tyres, N.
    pub fn side_force(&self) -> f64 {
        self.wheels.iter().map(|wheel| wheel.tyre.force.y).sum()
    }
}
