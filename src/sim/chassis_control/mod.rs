//! The controller of a vehicle file's `[controller]` table: ABS, traction control and stability control.
//!
//! It reads the sensors and the driver's pedals and switches, and writes the brake demands and the throttle
//! limit. It sees nothing else of the simulation, so it is only as good as its sensors.

mod abs;
mod speed_estimate;
mod stability;
mod traction;

use self::abs::{AntiLock, WheelChannel};
use self::speed_estimate::SpeedEstimate;
use self::stability::StabilityControl;
use self::traction::TractionControl;
use super::controller::{Controller, SignalBus};
use crate::files::InputError;
use crate::physics::save_state;
use crate::signals::SignalId;
use crate::vehicle::Calibration;

/// The signals that belong to no one wheel, in the order in which `update` reads them.
const READINGS: [&str; 9] = [
    "imu_ax",
    "imu_ay",
    "imu_yaw_rate",
    "sensed_steering_wheel",
    "throttle",
    "brake",
    "abs",
    "traction_control",
    "stability_control",
];

/// What the controller knows of the vehicle as a whole at one update.
struct Readings {
    /// The time since the last update, s.
    dt: f64,
    /// The accelerometer's forward reading less its estimated bias, and its leftward reading, m/s².
    acceleration: [f64; 2],
    yaw_rate: f64,
    steering_wheel: f64,
    throttle: f64,
    brake: f64,
}

#[derive(Clone)]
pub struct ChassisController {
    calibration: Calibration,
    reading_ids: [SignalId; READINGS.len()],
    throttle_limit_id: SignalId,
    /// The ids of each wheel's sensed speed and brake demand.
    wheel_ids: Vec<[SignalId; 2]>,
    /// Axle by axle, with the left wheel first.
    wheels: Vec<WheelChannel>,
    speed: SpeedEstimate,
    anti_lock: AntiLock,
    traction: TractionControl,
    stability: StabilityControl,
}

save_state!(ChassisController {
    wheels, speed, anti_lock, traction, stability;
    skip: calibration, reading_ids, throttle_limit_id, wheel_ids
});

impl ChassisController {
    /// `id_of` looks up a signal of the controller's own vehicle.
    pub fn new(
        calibration: Calibration,
        id_of: impl Fn(&str) -> Result<SignalId, InputError>,
    ) -> Result<Self, InputError> {
        let (mut wheels, mut wheel_ids) = (Vec::new(), Vec::new());
        for (index, &axle) in calibration.axles.iter().enumerate() {
            for (name, side) in [("left", 1.0), ("right", -1.0)] {
                let id_of = |signal: &str| id_of(&format!("axle{index}_{name}_{signal}"));
                wheel_ids.push([id_of("sensed_speed")?, id_of("brake_demand")?]);
                wheels.push(WheelChannel::new(axle, side));
            }
        }
        let mut reading_ids = [SignalId::default(); READINGS.len()];
        for (id, name) in reading_ids.iter_mut().zip(READINGS) {
            *id = id_of(name)?;
        }
        let (speed, anti_lock, traction, stability) = Default::default();
        let throttle_limit_id = id_of("throttle_limit")?;
        Ok(Self {
            calibration,
            reading_ids,
            throttle_limit_id,
            wheel_ids,
            wheels,
            speed,
            anti_lock,
            traction,
            stability,
        })
    }
}

impl Controller for ChassisController {
    fn period(&self) -> f64 {
        self.calibration.controller.period
    }

    fn update(&mut self, signals: &mut SignalBus) -> Result<(), InputError> {
        let mut values = [0.0; READINGS.len()];
        for (value, &id) in values.iter_mut().zip(&self.reading_ids) {
            *value = signals.read(id)?;
        }
        let [ax, ay, yaw_rate, steering_wheel, throttle, brake, switches @ ..] = values;
        let now = Readings {
            dt: signals.interval(),
            acceleration: [ax - self.speed.bias, ay],
            yaw_rate,
            steering_wheel,
            throttle,
            brake,
        };
        let (calibration, wheels) = (&self.calibration, &mut self.wheels[..]);
        for (wheel, &[speed, _]) in wheels.iter_mut().zip(&self.wheel_ids) {
            wheel.observe(signals.read(speed)?, &now, &calibration.actuator);
        }
        let (speed, assists) = (self.speed.update(wheels, &now), calibration.assists.switched(switches));

        let traction_limit = self.traction.update(assists.traction_control, wheels, speed, &now, calibration);
        let stability_limit =
            self.stability.update(assists.stability_control, wheels, speed, &now, calibration);
        self.anti_lock.update(assists.abs, wheels, speed, &now, calibration);

        for (wheel, &[_, demand]) in wheels.iter().zip(&self.wheel_ids) {
            signals.set(demand, wheel.demand)?;
        }
        signals.set(
            self.throttle_limit_id,
            Some(traction_limit.min(stability_limit)).filter(|&limit| limit < 1.0),
        )
    }
}
