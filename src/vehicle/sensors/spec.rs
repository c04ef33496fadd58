//! The `[sensors]` table of a vehicle file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::sampler::{Errors, Timing};
use crate::files::{ANGLE, Check, NOT_NEGATIVE, Range, Validate};
use crate::vehicle::limits::POSITION_RANGE;

const MAX_RANGE_SENSORS: usize = 256;
/// The limit on a sensor's `delay` times its `rate`, since each sample under way is part of the saved state.
const MAX_DELAYED_SAMPLES: f64 = 1000.0;

/// The sensors of a vehicle. Each is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SensorsSpec {
    /// Seed of the noise. The same seed gives the same readings.
    #[serde(default)]
    pub seed: u32,
    /// An accelerometer and a gyroscope, each with three axes.
    pub imu: Option<ImuSpec>,
    /// A toothed ring and its pick-up, on each wheel or sprocket.
    pub wheel_speed: Option<WheelSpeedSpec>,
    /// A sensor of the hand wheel's angle. Only for wheeled vehicles.
    pub steering: Option<SteeringSensorSpec>,
    /// A satellite receiver, which gives position and velocity in world axes.
    pub gnss: Option<GnssSpec>,
    /// Rays that measure the distance to the first surface that they meet: at most 256.
    #[serde(default)]
    pub range: Vec<RangeSpec>,
}

/// Defines a sensor's table, with the keys that time its samples and then the given ones.
macro_rules! sensor_table {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub struct $name {
            /// Sample rate. The sensor takes at most one sample in each step.
            #[schemars(extend("x-unit" = "Hz"))]
            rate: f64,
            /// Time from taking a sample until its signal shows it.
            #[schemars(extend("x-unit" = "s"))]
            #[serde(default)]
            delay: f64,
            $($fields)*
        }

        impl $name {
            pub fn timing(&self) -> Timing {
                Timing { rate_hz: self.rate, delay: self.delay }
            }
        }
    };
}

/// Defines the table of a sensor that has one reading in `$unit`, with the keys of that reading's errors.
macro_rules! scalar_sensor_table {
    ($name:ident in $unit:literal { $($fields:tt)* }) => {
        sensor_table!($name {
            $($fields)*
            /// Constant error, added to each sample.
            #[schemars(extend("x-unit" = $unit))]
            #[serde(default)]
            offset: f64,
            /// Standard deviation of the Gaussian noise in each sample.
            #[schemars(extend("x-unit" = $unit))]
            #[serde(default)]
            noise: f64,
            /// Quantisation step: readings are rounded to a multiple of it, unless it is 0.
            #[schemars(extend("x-unit" = $unit))]
            #[serde(default)]
            resolution: f64,
        });

        impl $name {
            pub fn errors(&self) -> Errors {
                Errors { offset: self.offset, noise: self.noise, resolution: self.resolution }
            }
        }
    };
}

/// Defines the table of the errors of three readings in `$unit`.
macro_rules! vector_errors_table {
    ($name:ident in $unit:literal) => {
        #[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, default, expecting = "a table")]
        pub struct $name {
            /// Constant error of the x, y and z readings.
            #[schemars(extend("x-unit" = $unit))]
            offset: [f64; 3],
            /// Standard deviation of the Gaussian noise in each sample.
            #[schemars(extend("x-unit" = $unit))]
            noise: f64,
            /// Quantisation step: readings are rounded to a multiple of it, unless it is 0.
            #[schemars(extend("x-unit" = $unit))]
            resolution: f64,
        }

        impl $name {
            pub fn errors(&self) -> [Errors; 3] {
                self.offset.map(|offset| Errors { offset, noise: self.noise, resolution: self.resolution })
            }
        }
    };
}

vector_errors_table!(AccelerationErrors in "m/s²");
vector_errors_table!(AngularVelocityErrors in "rad/s");
vector_errors_table!(PositionErrors in "m");
vector_errors_table!(VelocityErrors in "m/s");

sensor_table!(ImuSpec {
    /// Position `[x, y, z]` in the vehicle frame.
    #[schemars(extend("x-unit" = "m", "x-default" = "the chassis' centre of mass"))]
    pub position: Option<[f64; 3]>,
    /// Rotation from the vehicle's axes: roll, pitch and yaw.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    pub rotation: [f64; 3],
    /// Errors of the accelerations.
    #[serde(default)]
    pub accelerometer: AccelerationErrors,
    /// Errors of the angular velocities.
    #[serde(default)]
    pub gyroscope: AngularVelocityErrors,
});

sensor_table!(GnssSpec {
    /// Position `[x, y, z]` of the antenna in the vehicle frame.
    #[schemars(extend("x-unit" = "m", "x-default" = "the chassis' centre of mass"))]
    pub position: Option<[f64; 3]>,
    /// Errors of the position fix.
    #[serde(default)]
    pub fix: PositionErrors,
    /// Errors of the velocity.
    #[serde(default)]
    pub velocity: VelocityErrors,
});

scalar_sensor_table!(WheelSpeedSpec in "rad/s" {
    /// Number of teeth on each ring.
    pub teeth: u32,
});

scalar_sensor_table!(SteeringSensorSpec in "rad" {});

scalar_sensor_table!(RangeSpec in "m" {
    /// Its signal is `range_` and this name, which has only lower-case letters, digits and `_`.
    pub name: String,
    /// Position `[x, y, z]` in the vehicle frame, at which the ray starts.
    #[schemars(extend("x-unit" = "m"))]
    pub position: [f64; 3],
    /// Rotation of the ray from straight ahead: roll, pitch and yaw. A positive pitch points it down.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    pub rotation: [f64; 3],
    /// Length of the ray, which is also the distance measured when it meets nothing.
    #[schemars(extend("x-unit" = "m"))]
    pub max_range: f64,
});

impl Validate for Timing {
    fn validate(&self, check: &mut Check) {
        check.within("rate", self.rate_hz, Range(0.01, 100_000.0));
        check.within("delay", self.delay, Range(0.0, 60.0));
        let cause = format!("the `delay` may span at most {MAX_DELAYED_SAMPLES} samples");
        check.require("delay", self.delay * self.rate_hz <= MAX_DELAYED_SAMPLES, cause);
    }
}

impl Validate for Errors {
    fn validate(&self, check: &mut Check) {
        check.within("noise", self.noise, NOT_NEGATIVE);
        let is_usable = self.resolution == 0.0 || self.resolution >= 1e-12;
        check.require("resolution", is_usable, "`resolution` must be 0, or at least 1e-12");
    }
}

fn validate_mounting(position: Option<[f64; 3]>, rotation: [f64; 3], check: &mut Check) {
    check.each_within("position", &position.unwrap_or_default(), POSITION_RANGE);
    check.each_within("rotation", &rotation, ANGLE);
}

impl Validate for ImuSpec {
    fn validate(&self, check: &mut Check) {
        self.timing().validate(check);
        validate_mounting(self.position, self.rotation, check);
        check.table("accelerometer", &self.accelerometer.errors()[0]);
        check.table("gyroscope", &self.gyroscope.errors()[0]);
    }
}

impl Validate for GnssSpec {
    fn validate(&self, check: &mut Check) {
        self.timing().validate(check);
        validate_mounting(self.position, [0.0; 3], check);
        check.table("fix", &self.fix.errors()[0]);
        check.table("velocity", &self.velocity.errors()[0]);
    }
}

impl Validate for WheelSpeedSpec {
    fn validate(&self, check: &mut Check) {
        self.timing().validate(check);
        self.errors().validate(check);
        check.within("teeth", self.teeth.into(), Range(1.0, 100_000.0));
    }
}

impl Validate for SteeringSensorSpec {
    fn validate(&self, check: &mut Check) {
        self.timing().validate(check);
        self.errors().validate(check);
    }
}

impl Validate for RangeSpec {
    fn validate(&self, check: &mut Check) {
        self.timing().validate(check);
        self.errors().validate(check);
        validate_mounting(Some(self.position), self.rotation, check);
        check.within("max_range", self.max_range, Range(0.001, 1e5));
        let is_plain = self.name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        let cause = "a `name` has 1 to 32 lower-case letters, digits and underscores";
        check.require("name", is_plain && (1..=32).contains(&self.name.len()), cause);
    }
}

impl Validate for SensorsSpec {
    fn validate(&self, check: &mut Check) {
        check.table("imu", &self.imu);
        check.table("wheel_speed", &self.wheel_speed);
        check.table("steering", &self.steering);
        check.table("gnss", &self.gnss);
        let cause = format!("a vehicle has at most {MAX_RANGE_SENSORS} `range` sensors");
        check.require("range", self.range.len() <= MAX_RANGE_SENSORS, cause);
        check.tables("range", &self.range);
        for (index, ray) in self.range.iter().enumerate().take(MAX_RANGE_SENSORS) {
            let is_new = self.range[..index].iter().all(|earlier| earlier.name != ray.name);
            check.require(
                &format!("range.{index}.name"),
                is_new,
                format!("another `range` sensor has the `name` {:?}", ray.name),
            );
        }
    }
}
