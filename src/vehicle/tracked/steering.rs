//! Skid steering: the mechanism between the gearbox and the two sprockets, and a brake for each track.

use super::spec::{SkidSteeringSpec, SteeringKind, TracksSpec};
use crate::math::{RPM, Vec3, approach, lerp, ramp};
use crate::physics::dynamics::{Body, Coupling, Housing, Shaft};
use crate::physics::{Id, World, save_state};
use crate::vehicle::brake_actuator::BrakeActuator;
use crate::vehicle::powertrain::{Brake, DriveConditions, MotorSpec, OutputShafts, Powertrain};
use crate::vehicle::{DriverInput, Gear};

/// The time that the steering takes to move from the centre to full lock, s.
const STEERING_TIME: f64 = 0.3;
/// A pivot turn can begin only below this speed, m/s.
const STANDSTILL_SPEED: f64 = 0.3;
/// A pedal or steering input below this fraction counts as released.
const DEAD_ZONE: f64 = 0.05;
/// A steering input above this fraction counts as full lock.
const FULL_LOCK: f64 = 0.95;
/// The minimum engine speed in a pivot turn at full lock, as a fraction of the range from idle to the limit.
const PIVOT_REVS: f64 = 0.5;
/// The fraction of a steering lever's travel that opens its clutch. The rest applies its brake.
const CLUTCH_TRAVEL: f64 = 0.25;

/// The excess in the sum of two track motors' speeds at which the governor acts, as a fraction of one's limit.
const OVERSPEED: f64 = 0.02;

/// The motor of one track.
#[derive(Clone, Copy)]
pub struct TrackMotor {
    pub motor: MotorSpec,
    /// The motor's speed divided by its sprocket's.
    pub ratio: f64,
}

/// The shafts and couplings of each `SteeringKind`.
#[derive(Clone)]
enum Mechanism {
    Regenerative {
        /// Gears the sprockets' speed difference to the engine's speed. Its shafts are the left sprocket, the
        /// right sprocket and the engine; the third is a placeholder until the first `update`.
        drive: Id<Coupling>,
        /// Holds the sprockets' mean speed at zero during a pivot turn.
        hold: Id<Coupling>,
    },
    ClutchAndBrake {
        /// The gearbox's output shaft.
        output: Id<Shaft>,
        /// The steering clutches from that shaft to the left sprocket and to the right.
        clutches: [Id<Coupling>; 2],
    },
    /// The powertrain applies the mean of the two motors' torques, and this applies half their difference.
    MotorPerTrack {
        track_motor: TrackMotor,
        /// Shafts of infinite inertia, whose speeds are the commanded difference and sum of the sprockets' speeds.
        commands: [Id<Shaft>; 2],
        /// Holds the sprockets' speed difference at its command.
        drive: Id<Coupling>,
        /// Brakes both motors while a turn would take the outer one past its limit.
        governor: Id<Coupling>,
    },
}

/// Turns the driver's steering and brake inputs into torques on the two sprockets.
#[derive(Clone)]
pub struct SkidSteering {
    spec: SkidSteeringSpec,
    tread: f64,
    rolling_radius: f64,
    brake_torque: f64,
    sprockets: [Id<Shaft>; 2],
    brakes: [Brake; 2],
    mechanism: Mechanism,
    /// The rate-limited steering input, from -1 (right) to 1 (left).
    lock: f64,
    /// Whether the vehicle is turning on the spot, with its tracks counter-rotating.
    is_pivoting: bool,
}

save_state!(SkidSteering {
    lock, is_pivoting;
    skip: spec, tread, rolling_radius, brake_torque, sprockets, brakes, mechanism
});

impl SkidSteering {
    pub fn build(
        spec: &TracksSpec,
        sprockets: [Id<Shaft>; 2],
        rolling_radius: f64,
        track_motor: Option<TrackMotor>,
        hull: Id<Body>,
        world: &mut World,
    ) -> Self {
        let [left, right] = sprockets;
        let mechanism = match spec.steering.kind {
            SteeringKind::Regenerative => Mechanism::Regenerative {
                drive: world.add(Coupling {
                    max_torque: spec.steering.max_torque,
                    ..Coupling::new(vec![(left, -1.0), (right, 1.0), (right, 0.0)])
                }),
                hold: world.add(Coupling {
                    housing: Some(Housing { body: hull, axis: Vec3::y() * 2.0 }),
                    ..Coupling::new(vec![(left, 1.0), (right, 1.0)])
                }),
            },
            SteeringKind::ClutchAndBrake => {
                let output = world.add(Shaft::new("gearbox output", spec.sprocket.inertia));
                let clutches =
                    sprockets.map(|sprocket| world.add(Coupling::new(vec![(output, 1.0), (sprocket, -1.0)])));
                Mechanism::ClutchAndBrake { output, clutches }
            }
            SteeringKind::MotorPerTrack => {
                let track_motor = track_motor.expect("a validated powertrain");
                let rotor = track_motor.motor.inertia * track_motor.ratio * track_motor.ratio;
                sprockets
                    .iter()
                    .for_each(|&shaft| world[shaft].inverse_inertia = 1.0 / (spec.sprocket.inertia + rotor));
                let commands = ["steering command", "speed command"]
                    .map(|name| world.add(Shaft::new(name, f64::INFINITY)));
                let drive = world.add(Coupling::new(vec![(left, -1.0), (right, 1.0), (commands[0], -1.0)]));
                let governor = world.add(Coupling {
                    housing: Some(Housing { body: hull, axis: Vec3::y() * 2.0 }),
                    ..Coupling::new(vec![(left, 1.0), (right, 1.0), (commands[1], -1.0)])
                });
                Mechanism::MotorPerTrack { track_motor, commands, drive, governor }
            }
        };
        Self {
            spec: spec.steering,
            tread: spec.tread,
            rolling_radius,
            brake_torque: spec.sprocket.brake_torque,
            sprockets,
            brakes: sprockets.map(|sprocket| Brake::build(sprocket, hull, world)),
            mechanism,
            lock: 0.0,
            is_pivoting: false,
        }
    }

    /// The shafts that the gearbox drives, each with its fraction of the torque.
    pub fn outputs(&self) -> OutputShafts {
        match self.mechanism {
            Mechanism::Regenerative { .. } | Mechanism::MotorPerTrack { .. } => {
                self.sprockets.map(|sprocket| (sprocket, 0.5)).into()
            }
            Mechanism::ClutchAndBrake { output, .. } => vec![(output, 1.0)],
        }
    }

    /// The shaft and the brake torque at full pedal of the left sprocket and of the right.
    pub fn sprockets(&self) -> [(Id<Shaft>, f64); 2] {
        self.sprockets.map(|shaft| (shaft, self.brake_torque))
    }

    /// Sets the steering couplings and the brakes for this step, and then updates the powertrain.
    pub fn update(
        &mut self,
        input: &DriverInput,
        road_speed: f64,
        (actuators, throttle_limit): (&mut [BrakeActuator], f64),
        powertrain: &mut Powertrain,
        world: &mut World,
    ) {
        self.lock = approach(self.lock, input.steering, world.dt() / STEERING_TIME);
        let (pedal, mut levers) = (input.brake.max(input.handbrake), [input.handbrake; 2]);
        let (mut pedals, mut min_revs, mut torque_fraction) = (*input, 0.0, 1.0);
        // The yaw rate is Δv / tread, so the lateral acceleration is v·Δv / tread.
        let max_difference = self.spec.max_lateral_acceleration * self.tread / road_speed.abs();
        // In reverse, steering left swings the tail left, as in a car.
        let sense = if input.gear == Gear::Reverse { -1.0 } else { 1.0 };
        // Braking to a stop fades out the steering drive, so that it does not fight the brakes.
        let braked = ramp(pedal, 0.0, DEAD_ZONE)
            * (1.0 - ramp(road_speed.abs(), STANDSTILL_SPEED, 4.0 * STANDSTILL_SPEED));
        let demand = sense * self.lock * (1.0 - braked);
        match self.mechanism {
            Mechanism::Regenerative { drive, hold } => {
                self.is_pivoting = self.wants_pivot(input, road_speed) && pedal < DEAD_ZONE;
                if self.is_pivoting {
                    (pedals.gear, min_revs) = (Gear::Neutral, PIVOT_REVS * self.lock.abs());
                }
                world[hold].max_torque = if self.is_pivoting { self.brake_torque } else { 0.0 };

                let (engine, limit_speed) = powertrain.power_take_off();
                let ratio = (self.spec.speed_difference / limit_speed)
                    .min(max_difference / world[engine].speed.abs())
                    / self.rolling_radius;
                world[drive].shafts[2] = (engine, -demand * ratio);
            }
            Mechanism::MotorPerTrack {
                track_motor: TrackMotor { motor, ratio },
                commands,
                drive,
                governor,
            } => {
                let top_speed = motor.limit_rpm * RPM / ratio;
                let difference = demand
                    * (self.spec.speed_difference.min(max_difference) / self.rolling_radius)
                        .min(2.0 * top_speed);
                let [left, right] = self.sprockets.map(|shaft| world[shaft].speed);
                let max_sum = 2.0 * top_speed - difference.abs();
                (world[commands[0]].speed, world[commands[1]].speed) =
                    (difference, max_sum.copysign(left + right));
                // The steering has first call on the faster motor's torque, and the throttle has the rest. With
                // half each, the governor can cancel all that the steering gives to the outer motor.
                let fastest = left.abs().max(right.abs()) * ratio;
                let available = motor.available_torque(fastest) * ratio;
                let is_too_fast = difference != 0.0 && (left + right).abs() > max_sum + OVERSPEED * top_speed;
                world[governor].max_torque = if is_too_fast { available / 2.0 } else { 0.0 };
                world[drive].max_torque = (available - world[governor].max_torque).min(self.spec.max_torque);
                let left_over = 1.0 - (world[drive].torque.abs() + world[governor].max_torque) / available;
                torque_fraction = left_over.max(0.0) * motor.limiter(fastest);
            }
            Mechanism::ClutchAndBrake { clutches, .. } => {
                for (side, lever) in [self.lock, -self.lock].into_iter().enumerate() {
                    world[clutches[side]].max_torque =
                        lerp(self.spec.max_torque, 0.0, ramp(lever, 0.0, CLUTCH_TRAVEL));
                    levers[side] = levers[side].max(ramp(lever, CLUTCH_TRAVEL, 1.0));
                }
            }
        }
        for ((brake, actuator), lever) in self.brakes.iter().zip(actuators).zip(levers) {
            brake.apply(
                actuator.update(input.brake, world.dt()).max(lever * self.brake_torque),
                Vec3::y(),
                world,
            );
        }
        let road = DriveConditions {
            speed: road_speed,
            rolling_radius: self.rolling_radius,
            throttle: pedals.throttle.min(throttle_limit),
            traction_factor: 1.0,
            min_rpm_fraction: min_revs,
            torque_fraction,
        };
        powertrain.update(&pedals, &road, world);
    }

    /// The work that two track motors did in the last step for the steering and its governor, J.
    pub fn motor_work(&self, world: &World) -> f64 {
        let Mechanism::MotorPerTrack { drive, governor, .. } = self.mechanism else { return 0.0 };
        let [left, right] = self.sprockets.map(|shaft| world[shaft].speed);
        (world[drive].torque * (right - left) + world[governor].torque * (right + left)) * world.dt()
    }

    /// Whether the driver asks for a pivot turn, by steering from a standstill in neutral, with no throttle,
    /// or at full lock. Once a pivot has begun, only the controls end it and not the speed, so that the
    /// gearbox cannot hunt in and out of neutral.
    fn wants_pivot(&self, input: &DriverInput, road_speed: f64) -> bool {
        let is_requested =
            input.gear == Gear::Neutral || input.throttle < DEAD_ZONE || input.steering.abs() > FULL_LOCK;
        is_requested
            && input.steering.abs() > DEAD_ZONE
            && (self.is_pivoting || road_speed.abs() < STANDSTILL_SPEED)
    }
}
