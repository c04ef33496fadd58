//! The modulator between a brake demand and one wheel's or track's brake.

use schemars::JsonSchema;
use serde::Deserialize;

use super::fault::FaultEffect;
use crate::files::{Check, Range, Validate};
use crate::physics::save_state;

/// Once a demand has ended, the pedal takes over when the torque is within this fraction of the maximum of
/// the pedal's share.
const HANDOVER_TOLERANCE: f64 = 1e-3;

/// The `[brake_actuator]` table. The defaults are estimates for a hydraulic modulator.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct BrakeActuatorSpec {
    /// Time constant of the first-order lag from a demand to the brake's torque.
    #[schemars(extend("x-unit" = "s"))]
    pub lag: f64,
    /// Shortest time in which the torque can rise from zero to that of full pedal.
    #[schemars(extend("x-unit" = "s"))]
    pub apply_time: f64,
    /// Shortest time in which the torque can fall from that of full pedal to zero.
    #[schemars(extend("x-unit" = "s"))]
    pub release_time: f64,
}

impl Default for BrakeActuatorSpec {
    fn default() -> Self {
        Self { lag: 0.02, apply_time: 0.1, release_time: 0.05 }
    }
}

impl Validate for BrakeActuatorSpec {
    fn validate(&self, check: &mut Check) {
        let times = [("lag", self.lag), ("apply_time", self.apply_time), ("release_time", self.release_time)];
        check.all_within(&times, Range(0.0, 10.0));
    }
}

impl BrakeActuatorSpec {
    /// The torque `dt` later, as it follows `target`. `max_torque` is that of full pedal, and is positive.
    pub fn advance(&self, torque: f64, target: f64, max_torque: f64, dt: f64) -> f64 {
        let lagged_change = (target.min(max_torque) - torque) * -libm::expm1(-dt / self.lag);
        let full_stroke = max_torque * dt;
        torque + lagged_change.min(full_stroke / self.apply_time).max(-full_stroke / self.release_time)
    }
}

/// The service brake of one wheel or track. The pedal acts on it directly, and a demand through its lag.
#[derive(Clone)]
pub struct BrakeActuator {
    spec: BrakeActuatorSpec,
    /// The torque at full pedal, N·m. It is 0 for a wheel that has no brake.
    pub max_torque: f64,
    /// This step's demand, if there is one, N·m.
    pub demand: Option<f64>,
    pub fault: Option<FaultEffect>,
    /// The last step's demand, or without one the pedal's share, N·m.
    pub target: f64,
    /// The torque before any fault, N·m.
    healthy_torque: f64,
    torque: f64,
    /// Whether the torque goes through the lag, as it does during a demand and while it returns from one.
    is_modulating: bool,
}

save_state!(BrakeActuator { target, healthy_torque, torque, is_modulating; skip: spec, max_torque, demand, fault });

impl BrakeActuator {
    pub fn new(spec: BrakeActuatorSpec, max_torque: f64) -> Self {
        let (demand, fault, target, healthy_torque, torque, is_modulating) = Default::default();
        Self { spec, max_torque, demand, fault, target, healthy_torque, torque, is_modulating }
    }

    /// Whether a demand or a fault sets the torque, so that the ideal ABS has no say in it.
    pub fn is_overridden(&self) -> bool {
        self.demand.is_some() || self.fault.is_some()
    }

    /// Advances by one step with the brake pedal at `pedal`, and returns the brake's torque capacity, N·m.
    #[inline]
    pub fn update(&mut self, pedal: f64, dt: f64) -> f64 {
        self.target = self.demand.unwrap_or(pedal * self.max_torque);
        let is_returning = self.is_modulating
            && (self.healthy_torque - self.target).abs() > HANDOVER_TOLERANCE * self.max_torque;
        self.is_modulating = self.demand.is_some() || is_returning;
        self.healthy_torque = if self.is_modulating {
            self.spec.advance(self.healthy_torque, self.target, self.max_torque, dt)
        } else {
            self.target
        };
        self.torque = self
            .fault
            .map_or(self.healthy_torque, |fault| fault.apply(self.healthy_torque, self.torque).max(0.0));
        self.torque
    }
}
