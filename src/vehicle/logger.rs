//! The `[logger]` table: where a real vehicle's data logger sits, and how its readings are off.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, FRACTION, Range, Validate};

/// The `[logger]` table. The default is an ideal logger at the chassis' centre of mass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct LoggerSpec {
    /// Position of the logger relative to the chassis' centre of mass.
    pub lever_arm: LeverArm,
    /// Angle by which the logger's forward axis is turned to the left of the vehicle's.
    #[schemars(extend("x-unit" = "rad"))]
    pub heading: f64,
    /// Time by which the measured channels lag the driver's inputs, apart from the velocities and the position.
    #[schemars(extend("x-unit" = "s"))]
    pub delay: f64,
    /// Time by which `vx`, `vy`, `side_slip`, `x` and `y` lag the driver's inputs. They often come from a
    /// satellite receiver, which is slower than the other sensors.
    #[schemars(extend("x-unit" = "s"))]
    pub velocity_delay: f64,
    /// Share of gravity that `ax` and `ay` feel as the body pitches and rolls: 1 for accelerometers on the body,
    /// and 0 for values that are compensated or come from a satellite receiver.
    pub gravity: f64,
    /// What each channel reads when its true value is zero.
    pub offset: Offsets,
}

/// The `[logger.lever_arm]` table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct LeverArm {
    /// Distance ahead of the centre of mass.
    #[schemars(extend("x-unit" = "m"))]
    pub x: f64,
    /// Distance to the left of the centre of mass.
    #[schemars(extend("x-unit" = "m"))]
    pub y: f64,
    /// Height above the centre of mass.
    #[schemars(extend("x-unit" = "m"))]
    pub z: f64,
}

/// The `[logger.offset]` table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct Offsets {
    /// Offset of the hand-wheel angle.
    #[schemars(extend("x-unit" = "rad"))]
    pub steering_wheel: f64,
    /// Offset of the road wheels' angle.
    #[schemars(extend("x-unit" = "rad"))]
    pub road_wheel_angle: f64,
    /// Offset of the lateral velocity.
    #[schemars(extend("x-unit" = "m/s"))]
    pub vy: f64,
    /// Offset of the forward acceleration.
    #[schemars(extend("x-unit" = "m/s²"))]
    pub ax: f64,
    /// Offset of the lateral acceleration.
    #[schemars(extend("x-unit" = "m/s²"))]
    pub ay: f64,
    /// Offset of the yaw rate.
    #[schemars(extend("x-unit" = "rad/s"))]
    pub yaw_rate: f64,
    /// Offset of the roll angle.
    #[schemars(extend("x-unit" = "rad"))]
    pub roll: f64,
    /// Offset of the pitch angle.
    #[schemars(extend("x-unit" = "rad"))]
    pub pitch: f64,
}

impl LoggerSpec {
    /// The greatest delay in either direction, s.
    pub const MAX_DELAY: f64 = 2.0;
}

impl Offsets {
    /// Each offset with the name of its signal.
    fn by_signal(&self) -> [(&'static str, f64); 8] {
        [
            ("steering_wheel", self.steering_wheel),
            ("road_wheel_angle", self.road_wheel_angle),
            ("vy", self.vy),
            ("ax", self.ax),
            ("ay", self.ay),
            ("yaw_rate", self.yaw_rate),
            ("roll", self.roll),
            ("pitch", self.pitch),
        ]
    }

    /// The offset of `signal`, which is 0 for one that the table has no key for.
    pub fn of(&self, signal: &str) -> f64 {
        self.by_signal().iter().find(|(name, _)| *name == signal).map_or(0.0, |&(_, offset)| offset)
    }
}

impl Validate for LoggerSpec {
    fn validate(&self, check: &mut Check) {
        let LeverArm { x, y, z } = self.lever_arm;
        check.in_table("lever_arm", |check| {
            check.all_within(&[("x", x), ("y", y), ("z", z)], Range(-50.0, 50.0))
        });
        check.within("heading", self.heading, Range(-0.5, 0.5));
        let delays = [("delay", self.delay), ("velocity_delay", self.velocity_delay)];
        check.all_within(&delays, Range(-Self::MAX_DELAY, Self::MAX_DELAY));
        check.within("gravity", self.gravity, FRACTION);
        check.in_table("offset", |check| check.all_within(&self.offset.by_signal(), Range(-20.0, 20.0)));
    }
}
