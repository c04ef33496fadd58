//! The traction battery that all of a vehicle's motors share: a store of energy with limits on its power.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, FRACTION, NOT_NEGATIVE, POSITIVE, Validate};
use crate::physics::save_state;
use crate::signals::SignalList;

/// The `[battery]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct BatterySpec {
    /// Usable energy of the full battery.
    #[schemars(extend("x-unit" = "J"))]
    pub capacity: f64,
    /// State of charge at time zero, from 0 (empty) to 1 (full).
    #[schemars(extend("x-default" = "1"))]
    initial_charge: Option<f64>,
    /// Greatest electrical power that all the motors together may draw.
    #[schemars(extend("x-unit" = "W", "x-default" = "no limit"))]
    pub max_power: Option<f64>,
    /// Greatest electrical power that regenerative braking may return.
    #[schemars(extend("x-unit" = "W", "x-default" = "no limit"))]
    max_charge_power: Option<f64>,
}

impl Validate for BatterySpec {
    fn validate(&self, check: &mut Check) {
        check.within("capacity", self.capacity, POSITIVE);
        check.within_if_given("initial_charge", self.initial_charge, FRACTION);
        check.within_if_given("max_power", self.max_power, POSITIVE);
        check.within_if_given("max_charge_power", self.max_charge_power, NOT_NEGATIVE);
    }
}

/// The electrical power that motors would draw and return in a step, W. No field is negative.
#[derive(Clone, Copy, Default)]
pub struct PowerDemand {
    pub drive: f64,
    pub regeneration: f64,
    /// Power that has first call on the battery: that which steers a vehicle with a motor for each track.
    pub reserved: f64,
}

/// The factors, from 0 to 1, by which the battery scales every motor's torque when it drives and when it
/// regenerates.
#[derive(Clone, Copy)]
pub struct Derating {
    pub drive: f64,
    pub regeneration: f64,
}

#[derive(Clone)]
pub struct Battery {
    spec: BatterySpec,
    /// Net energy drawn since time zero, J.
    pub drawn: f64,
    /// Net power drawn in the last step, W.
    power: f64,
}

save_state!(Battery { drawn, power; skip: spec });

impl Battery {
    pub fn new(spec: BatterySpec) -> Self {
        Self { spec, drawn: 0.0, power: 0.0 }
    }

    /// Restores the initial charge.
    pub fn restart(&mut self) {
        *self = Self::new(self.spec);
    }

    /// The energy that is left, J.
    fn stored(&self) -> f64 {
        let BatterySpec { capacity, initial_charge, .. } = self.spec;
        (capacity * initial_charge.unwrap_or(1.0) - self.drawn).clamp(0.0, capacity)
    }

    pub fn is_empty(&self) -> bool {
        self.stored() == 0.0
    }

    /// The greatest power that the battery can accept over a step of `dt`, W.
    fn charge_limit(&self, dt: f64) -> f64 {
        ((self.spec.capacity - self.stored()) / dt).min(self.spec.max_charge_power.unwrap_or(f64::INFINITY))
    }

    /// The limits apply to the net power, so one motor can use what another regenerates.
    pub fn derating(&self, demand: &PowerDemand, dt: f64) -> Derating {
        let discharge_limit = (self.stored() / dt).min(self.spec.max_power.unwrap_or(f64::INFINITY));
        let factor =
            |wanted: f64, allowed: f64| if allowed > 0.0 { (allowed / wanted).min(1.0) } else { 0.0 };
        Derating {
            drive: factor(demand.drive, discharge_limit + demand.regeneration - demand.reserved),
            regeneration: factor(demand.regeneration, self.charge_limit(dt) + demand.drive + demand.reserved),
        }
    }

    /// Draws the motors' net `energy` of one step, J. A motor that opposes a roll backwards returns energy
    /// whatever the charge; what the battery cannot accept heats that motor.
    pub fn draw(&mut self, energy: f64, dt: f64) {
        self.power = (energy / dt).max(-self.charge_limit(dt));
        self.drawn += (self.power * dt).min(self.stored());
    }

    pub fn signals() -> SignalList<Self> {
        SignalList::<Self>::new("Powertrain")
            .output(
                "state_of_charge",
                "",
                "Energy left in the battery, from 0 (empty) to 1 (full).",
                |battery, _| battery.stored() / battery.spec.capacity,
            )
            .since(5)
            .output(
                "battery_power",
                "W",
                "Electrical power drawn from the battery, negative while it charges.",
                |battery, _| battery.power,
            )
            .since(5)
    }
}
