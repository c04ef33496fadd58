//! Between the gearbox and the two sprockets: the steering, and a brake for each track.

use super::spec::{SkidSteeringSpec, SteeringKind, TracksSpec};
use crate::math::{Vec3, approach, lerp, ramp};
use crate::physics::dynamics::{Body, Coupling, Housing, Shaft};
use crate::physics::{Id, World, save_state};
use crate::vehicle::powertrain::{Brake, Outputs, Powertrain, Road};
use crate::vehicle::{DriverInput, Gear};

/// For the steering to go from the middle to full lock, s.
const STEERING_TIME: f64 = 0.3;
/// A pivot begins only below this speed, m/s.
const STANDSTILL: f64 = 0.3;
/// A control that is moved less than this is at rest, and steering beyond the other is at full lock.
const TOUCHED: f64 = 0.05;
const FULL_LOCK: f64 = 0.95;
/// A pivot at full lock runs the engine at least this share of the way from idle to its limit.
const PIVOT_REVS: f64 = 0.5;
/// The share of a lever's travel that opens its clutch. The rest works its brake.
const CLUTCH_TRAVEL: f64 = 0.25;

#[derive(Clone)]
enum Mechanism {
    Regenerative {
        /// Its shafts are the left sprocket, the right, and from the first step the engine.
        drive: Id<Coupling>,
        /// Holds the mean speed at zero in a pivot.
        hold: Id<Coupling>,
    },
    ClutchAndBrake {
        output: Id<Shaft>,
        clutches: [Id<Coupling>; 2],
    },
}

#[derive(Clone)]
pub struct SkidSteering {
    spec: SkidSteeringSpec,
    tread: f64,
    rolling_radius: f64,
    brake_torque: f64,
    sprockets: [Id<Shaft>; 2],
    brakes: [Brake; 2],
    mechanism: Mechanism,
    lock: f64,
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

    pub fn outputs(&self) -> Outputs {
        match self.mechanism {
            Mechanism::Regenerative { .. } => self.sprockets.map(|sprocket| (sprocket, 0.5)).into(),
            Mechanism::ClutchAndBrake { output, .. } => vec![(output, 1.0)],
        }
    }

    pub fn update(
        &mut self,
        input: &DriverInput,
        road_speed: f64,
        powertrain: &mut Powertrain,
        world: &mut World,
    ) {
        self.lock = approach(self.lock, input.steering, world.dt() / STEERING_TIME);
        let mut brakes = [input.brake.max(input.handbrake); 2];
        let (mut pedals, mut min_revs) = (*input, 0.0);
        match self.mechanism {
            Mechanism::Regenerative { drive, hold } => {
                self.is_pivoting = self.wants_pivot(input, road_speed) && brakes[0] < TOUCHED;
                if self.is_pivoting {
                    (pedals.gear, min_revs) = (Gear::Neutral, PIVOT_REVS * self.lock.abs());
                }
                world[hold].max_torque = if self.is_pivoting { self.brake_torque } else { 0.0 };

                let (engine, limit_speed) = powertrain.power_take_off();
                let safe_difference = self.spec.max_lateral_acceleration * self.tread / road_speed.abs();
                let ratio = (self.spec.speed_difference / limit_speed)
                    .min(safe_difference / world[engine].speed.abs())
                    / self.rolling_radius;
                // Backwards, a wheel turned left swings the tail left, as in a car. The brakes take over from the drive as the vehicle stops.
                let sense = if input.gear == Gear::Reverse { -1.0 } else { 1.0 };
                let braked = ramp(brakes[0], 0.0, TOUCHED)
                    * (1.0 - ramp(road_speed.abs(), STANDSTILL, 4.0 * STANDSTILL));
                world[drive].shafts[2] = (engine, -sense * self.lock * ratio * (1.0 - braked));
            }
            Mechanism::ClutchAndBrake { clutches, .. } => {
                for (side, lever) in [self.lock, -self.lock].into_iter().enumerate() {
                    world[clutches[side]].max_torque =
                        lerp(self.spec.max_torque, 0.0, ramp(lever, 0.0, CLUTCH_TRAVEL));
                    brakes[side] = brakes[side].max(ramp(lever, CLUTCH_TRAVEL, 1.0));
                }
            }
        }
        self.brakes
            .iter()
            .zip(brakes)
            .for_each(|(brake, pedal)| brake.apply(pedal * self.brake_torque, Vec3::y(), world));
        let road = Road {
            speed: road_speed,
            rolling_radius: self.rolling_radius,
            throttle: pedals.throttle,
            min_revs,
        };
        powertrain.update(&pedals, &road, world);
    }

    /// From a standstill: steering in neutral, with no throttle, or at full lock. Once begun, only
    /// the driver's controls end it, so the gearbox cannot hunt.
    fn wants_pivot(&self, input: &DriverInput, road_speed: f64) -> bool {
        let is_asked =
            input.gear == Gear::Neutral || input.throttle < TOUCHED || input.steering.abs() > FULL_LOCK;
        is_asked && input.steering.abs() > TOUCHED && (self.is_pivoting || road_speed.abs() < STANDSTILL)
    }
}
