//! Skid steering of a wheeled vehicle that has no steered axle. Wheel motors, if both sides have them, control
//! the difference between the sides' speeds. Otherwise a controlled differential gears one side to the other.

use schemars::JsonSchema;
use serde::Deserialize;

use super::wheel_motor::WheelMotor;
use super::{DrivenWheel, WheelIndex};
use crate::files::{Check, POSITIVE, Range, Validate};
use crate::math::{Vec2, Vec3, approach, ramp};
use crate::physics::dynamics::{Body, Coupling, Housing};
use crate::physics::{GRAVITY, Id, World, save_state};
use crate::vehicle::{DriverInput, Gear};

/// The time that the steering takes to move from the centre to full lock, s.
const STEERING_TIME: f64 = 0.3;
/// The fraction of full lock over which the controlled differential's clutch closes. At the centre it is open.
const CLUTCH_TRAVEL: f64 = 0.05;
/// The brake pedal's travel over which the motors stop steering a vehicle at rest.
const BRAKE_TRAVEL: f64 = 0.05;
/// The speeds between which a braked vehicle counts as coming to rest, m/s.
const STANDSTILL_SPEEDS: [f64; 2] = [0.1, 0.4];
/// The bandwidth of the motors' speed controller, 1/s, and its upper limit as a fraction of the step rate.
const BANDWIDTH: f64 = 200.0;
const MAX_BANDWIDTH_PER_RATE: f64 = 0.3;
/// The corner frequency of that controller's integral, as a fraction of its bandwidth.
const INTEGRAL_FRACTION: f64 = 0.1;

/// The `[skid_steering]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct SkidSteeringSpec {
    /// With a controlled differential: the outer wheels' speed over the inner wheels' at full lock.
    speed_ratio: f64,
    /// With a controlled differential: the greatest torque that it adds to one side and takes from the other.
    #[schemars(extend("x-unit" = "N·m", "x-default" = "the vehicle's weight times the wheels' radius"))]
    max_torque: Option<f64>,
    /// With wheel motors: the nominal yaw rate at full lock, as far as the motors' speed limit allows it.
    #[schemars(extend("x-unit" = "rad/s"))]
    max_yaw_rate: f64,
    /// The nominal lateral acceleration to which full lock is limited at speed.
    #[schemars(extend("x-unit" = "m/s²"))]
    max_lateral_acceleration: f64,
}

impl Default for SkidSteeringSpec {
    fn default() -> Self {
        Self { speed_ratio: 2.0, max_torque: None, max_yaw_rate: 1.5, max_lateral_acceleration: 4.0 }
    }
}

impl Validate for SkidSteeringSpec {
    fn validate(&self, check: &mut Check) {
        check.within("speed_ratio", self.speed_ratio, Range(1.01, 1000.0));
        check.within_if_given("max_torque", self.max_torque, POSITIVE);
        check.within("max_yaw_rate", self.max_yaw_rate, Range(0.01, 100.0));
        check.within("max_lateral_acceleration", self.max_lateral_acceleration, Range(0.01, 100.0));
    }
}

/// The kinematics of a skid-steered vehicle.
#[derive(Clone, Copy)]
pub struct SkidLayout {
    spec: SkidSteeringSpec,
    /// The difference between the sides' rim speeds per unit of yaw rate, m. The tyres slip, so it exceeds the
    /// track.
    effective_track: f64,
    /// The road speed at the wheel motors' limit, m/s, or `None` if a controlled differential steers.
    motor_speed: Option<f64>,
}

impl SkidLayout {
    /// `footprint` holds the position of every tyre.
    pub fn new(spec: SkidSteeringSpec, footprint: &[Vec2], motor_speed: Option<f64>) -> Self {
        let count = footprint.len() as f64;
        let centre = footprint.iter().sum::<Vec2>() / count;
        // With isotropic friction, four tyres on a track B and a wheelbase L turn as if the track were B + L²/B.
        let polar: f64 = footprint.iter().map(|tyre| (tyre - centre).norm_squared()).sum();
        let lateral: f64 = footprint.iter().map(|tyre| (tyre.y - centre.y).abs()).sum();
        Self { spec, effective_track: 2.0 * polar / lateral, motor_speed }
    }

    /// The difference between the sides' rim speeds at full lock and a road `speed`, m/s.
    fn full_difference(&self, speed: f64) -> f64 {
        let SkidSteeringSpec { speed_ratio, max_yaw_rate, max_lateral_acceleration, .. } = self.spec;
        let mechanical = match self.motor_speed {
            Some(limit) => (max_yaw_rate * self.effective_track).min(2.0 * limit),
            None => 2.0 * speed.abs() * (speed_ratio - 1.0) / (speed_ratio + 1.0),
        };
        mechanical.min(max_lateral_acceleration * self.effective_track / speed.abs())
    }

    /// The steering input for a path of this `curvature`, 1/m, at `speed`, m/s.
    pub fn steering_for(&self, curvature: f64, speed: f64) -> f64 {
        let speed = speed.abs().max(f64::EPSILON);
        curvature * speed * self.effective_track / self.full_difference(speed)
    }
}

/// A variable gear between the mean speeds of the two sides, behind a clutch. It passes power from the inner side
/// to the outer.
#[derive(Clone)]
struct ControlledDifferential {
    gear: Id<Coupling>,
    chassis: Id<Body>,
    max_torque: f64,
    /// For each of the gear's shafts: its wheel, and its weight in the right side's mean speed less the left's.
    wheels: Vec<(WheelIndex, f64)>,
}

#[derive(Clone)]
pub struct SkidSteering {
    layout: SkidLayout,
    differential: Option<ControlledDifferential>,
    /// The rate-limited steering input, from -1 (right) to 1 (left).
    lock: f64,
    /// The integral term of the motors' speed controller, N·m.
    integral: f64,
}

save_state!(SkidSteering { lock, integral; skip: layout, differential });

impl SkidSteering {
    /// `wheels` are the driven ones, of which each side has at least one. `mass` is the vehicle's, kg.
    pub fn build(
        layout: SkidLayout,
        wheels: &[DrivenWheel],
        mass: f64,
        chassis: Id<Body>,
        world: &mut World,
    ) -> Self {
        let differential = layout.motor_speed.is_none().then(|| {
            let sided = || wheels.iter().filter(|wheel| wheel.y != 0.0);
            let weight = |wheel: &DrivenWheel| {
                -wheel.y.signum() / sided().filter(|other| other.y * wheel.y > 0.0).count() as f64
            };
            ControlledDifferential {
                gear: world.add(Coupling::new(sided().map(|wheel| (wheel.spin, weight(wheel))).collect())),
                chassis,
                max_torque: layout.spec.max_torque.unwrap_or(mass * GRAVITY * wheels[0].radius),
                wheels: sided().map(|wheel| (wheel.index, weight(wheel))).collect(),
            }
        });
        Self { layout, differential, lock: 0.0, integral: 0.0 }
    }

    /// Steers for one step at a road `speed`, m/s. Returns the torque that each wheel motor on the right adds and
    /// each on the left subtracts, N·m.
    pub fn update(
        &mut self,
        input: &DriverInput,
        speed: f64,
        motors: &[WheelMotor],
        world: &mut World,
    ) -> f64 {
        self.lock = approach(self.lock, input.steering, world.dt() / STEERING_TIME);
        let Some(differential) = &self.differential else {
            return self.motor_torque(input, speed, motors, world);
        };
        // The gear holds right - left = bias · (right + left).
        let speed = speed.abs().max(f64::EPSILON);
        let bias = self.lock * self.layout.full_difference(speed) / (2.0 * speed);
        let gear = &mut world[differential.gear];
        for ((_, weight), &(_, side)) in gear.shafts.iter_mut().zip(&differential.wheels) {
            *weight = side - bias * side.abs();
        }
        gear.housing = Some(Housing { body: differential.chassis, axis: Vec3::y() * (-2.0 * bias) });
        gear.max_torque = differential.max_torque * ramp(self.lock.abs(), 0.0, CLUTCH_TRAVEL);
        0.0
    }

    /// A PI controller on the difference between the sides' rim speeds.
    fn motor_torque(&mut self, input: &DriverInput, speed: f64, motors: &[WheelMotor], world: &World) -> f64 {
        // The motors do not fight the brakes at rest, nor a program that sets their torques itself.
        let braked = ramp(input.brake.max(input.handbrake), 0.0, BRAKE_TRAVEL)
            * (1.0 - ramp(speed.abs(), STANDSTILL_SPEEDS[0], STANDSTILL_SPEEDS[1]));
        let authority = if motors.iter().any(|motor| motor.demand.is_some()) { 0.0 } else { 1.0 - braked };
        let rim_speed = |side: f64| {
            let on_side = || motors.iter().filter(move |motor| motor.y() * side > 0.0);
            on_side().map(|motor| motor.speed(world) * motor.radius()).sum::<f64>() / on_side().count() as f64
        };
        // In reverse, steering left swings the tail left, as in a car.
        let sense = if input.gear == Gear::Reverse { -1.0 } else { 1.0 };
        let error =
            sense * self.lock * self.layout.full_difference(speed) - (rim_speed(-1.0) - rim_speed(1.0));

        let bandwidth = BANDWIDTH.min(MAX_BANDWIDTH_PER_RATE / world.dt());
        let inertia = motors.iter().map(|motor| motor.inertia / motor.radius()).fold(f64::INFINITY, f64::min);
        let proportional = bandwidth * inertia * error / 2.0;
        let available = motors.iter().map(|motor| motor.available_torque(motor.speed(world)));
        let limit = authority * available.fold(0.0, f64::max);
        self.integral =
            approach(0.0, self.integral + proportional * INTEGRAL_FRACTION * bandwidth * world.dt(), limit);
        approach(0.0, self.integral + proportional, limit)
    }

    /// Calls `add` with each wheel on the controlled differential, and that one's torque on it in the last step.
    pub fn for_each_torque(&self, world: &World, mut add: impl FnMut(WheelIndex, f64)) {
        let Some(differential) = &self.differential else { return };
        let gear = &world[differential.gear];
        for (&(_, weight), &(wheel, _)) in gear.shafts.iter().zip(&differential.wheels) {
            add(wheel, weight * gear.torque);
        }
    }

    /// Energy dissipated in the controlled differential's clutch in the last step, J.
    pub fn heat(&self, world: &World) -> f64 {
        self.differential.as_ref().map_or(0.0, |differential| world.dissipated_energy(differential.gear))
    }
}
