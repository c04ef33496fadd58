//! The control profile's `[force]` table.

use serde::Deserialize;

use crate::files::{Check, Range, Validate};

/// Force feedback settings, which apply to calibrated wheels and to the rig.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct ForceSpec {
    /// Multiplies the simulated steering torque.
    pub gain: f64,
    /// The maximum torque commanded to the motor, N·m.
    pub max_torque: f64,
    /// The maximum rate of change of the torque, N·m/s.
    pub max_slew: f64,
    /// The stiffest spring that the tyres may make at the rim before `gain`, N·m/rad. A vehicle whose steering is
    /// stiffer has its torque scaled down.
    pub max_stiffness: f64,
    /// How long the torque takes to fade in, s.
    pub ramp_time: f64,
    /// Viscous damping of the steering column, N·m·s/rad.
    pub damping: f64,
    /// Additional damping, which grows with the road speed and reaches this value at 40 m/s, N·m·s/rad.
    pub high_speed_damping: f64,
    /// Coulomb friction of the steering column, N·m.
    pub friction: f64,
    /// Time constant of the low-pass filter on the wheel's speed, s.
    pub speed_filter: f64,
    /// Time constant of each of the two low-pass filters on the simulated torque, s.
    pub torque_filter: f64,
    /// Stiffness of the end stop, N·m/rad.
    pub end_stop: f64,
    /// Whether to cut the force when the wheel runs away: it overspeeds, oscillates or has a reversed motor.
    pub cut_off: bool,
    /// The wheel speed above which the force is cut, rad/s.
    pub max_speed: f64,
    /// The peak torque of the wheel's own centring spring after the drive, N·m. It is used only if the
    /// wheel's driver does not report the previous setting.
    #[serde(alias = "autocenter")]
    pub autocentre: f64,
}

impl Default for ForceSpec {
    fn default() -> Self {
        Self {
            gain: 1.0,
            max_torque: 8.0,
            max_slew: 200.0,
            max_stiffness: 16.0,
            ramp_time: 1.0,
            damping: 0.5,
            high_speed_damping: 0.9,
            torque_filter: 0.008,
            friction: 0.3,
            speed_filter: 0.005,
            end_stop: 15.0,
            cut_off: true,
            max_speed: 25.0,
            autocentre: 0.6,
        }
    }
}

impl Validate for ForceSpec {
    fn validate(&self, check: &mut Check) {
        check.within("gain", self.gain, Range(0.0, 100.0));
        check.within("max_torque", self.max_torque, Range(0.01, 300.0));
        check.within("max_slew", self.max_slew, Range(0.01, 1e6));
        check.within("max_stiffness", self.max_stiffness, Range(0.1, 1e6));
        check.within("ramp_time", self.ramp_time, Range(0.001, 60.0));
        check.within("damping", self.damping, Range(0.0, 50.0));
        check.within("high_speed_damping", self.high_speed_damping, Range(0.0, 50.0));
        check.within("torque_filter", self.torque_filter, Range(0.0, 1.0));
        check.within("friction", self.friction, Range(0.0, 50.0));
        check.within("speed_filter", self.speed_filter, Range(0.0005, 1.0));
        check.within("end_stop", self.end_stop, Range(0.0, 1000.0));
        check.within("max_speed", self.max_speed, Range(1.0, 1000.0));
        check.within("autocentre", self.autocentre, Range(0.0, 50.0));
    }
}
