//! The `[gearbox]` table.

use schemars::JsonSchema;
use serde::Deserialize;

use super::engine::ENGINE_RPM;
use crate::files::{Check, FRACTION, POSITIVE, Range, Validate};

const RATIO: Range = Range(0.01, 1000.0);

const MAX_GEARS: usize = 32;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct GearboxSpec {
    /// Input turns for each output turn, from first gear up.
    pub ratios: Vec<f64>,
    /// The same, as a positive number.
    pub reverse: f64,
    /// A further reduction, which the driver can choose under 2 m/s.
    pub low_range: Option<f64>,
    /// All the fixed reduction between gearbox and wheels.
    pub final_drive: f64,
    /// Torque out over torque in, from the gearbox to the wheels.
    #[serde(default = "default_efficiency")]
    pub efficiency: f64,
    /// Of the input shaft, with the clutch disc or the turbine.
    #[schemars(extend("x-unit" = "kg·m²"))]
    #[serde(default = "default_inertia")]
    pub inertia: f64,
    /// The break in drive.
    #[schemars(extend("x-unit" = "s"))]
    #[serde(default = "default_shift_time")]
    pub shift_time: f64,
    /// The automatic's shift points, one for each `shift_throttle`. A single gear needs none.
    #[schemars(extend("x-unit" = "rpm"))]
    #[serde(default)]
    pub upshift_rpm: Vec<f64>,
    /// The same.
    #[schemars(extend("x-unit" = "rpm"))]
    #[serde(default)]
    pub downshift_rpm: Vec<f64>,
    /// The throttles of the shift map.
    #[schemars(extend("x-default" = "shut and fully open"))]
    pub shift_throttle: Option<Vec<f64>>,
    /// From this throttle it takes at once the lowest gear that the engine can stand.
    pub kickdown: Option<f64>,
}

fn default_efficiency() -> f64 {
    0.9
}

fn default_inertia() -> f64 {
    0.02
}

fn default_shift_time() -> f64 {
    0.3
}

impl Validate for GearboxSpec {
    fn validate(&self, check: &mut Check) {
        check.require(
            "ratios",
            (1..=MAX_GEARS).contains(&self.ratios.len()),
            format!("a gearbox has from 1 to {MAX_GEARS} ratios"),
        );
        check.each_within("ratios", &self.ratios, RATIO);
        for (index, pair) in self.ratios.windows(2).enumerate() {
            let cause = format!("gear ratios must fall, but {} follows {}", pair[1], pair[0]);
            check.require(&format!("ratios.{}", index + 1), pair[1] < pair[0], cause);
        }
        check.within("reverse", self.reverse, RATIO);
        check.within("final_drive", self.final_drive, RATIO);
        check.within("efficiency", self.efficiency, Range(0.5, 1.0));
        check.within("inertia", self.inertia, POSITIVE);
        check.within("shift_time", self.shift_time, Range(0.0, 5.0));
        check.if_given("low_range", self.low_range, Range(1.0, 100.0));
        self.validate_shifts(check);
    }
}

impl GearboxSpec {
    fn validate_shifts(&self, check: &mut Check) {
        let points = self.shift_throttle.as_ref().map_or(2, Vec::len);
        for (key, speeds) in [("upshift_rpm", &self.upshift_rpm), ("downshift_rpm", &self.downshift_rpm)] {
            let is_whole = speeds.len() == points || (speeds.is_empty() && self.ratios.len() == 1);
            check.require(key, is_whole, format!("`{key}` needs {points} speeds: one for each `shift_throttle`, or with the throttle shut and open"));
            check.each_within(key, speeds, ENGINE_RPM);
        }
        for (index, (down, up)) in self.downshift_rpm.iter().zip(&self.upshift_rpm).enumerate() {
            check.require(
                &format!("downshift_rpm.{index}"),
                down < up,
                "`downshift_rpm` must be below `upshift_rpm`",
            );
        }
        if let Some(throttles) = &self.shift_throttle {
            check.each_within("shift_throttle", throttles, FRACTION);
            check.require(
                "shift_throttle",
                points >= 2 && throttles.is_sorted_by(|a, b| a < b),
                "`shift_throttle` needs two or more values, which rise",
            );
        }
        check.if_given("kickdown", self.kickdown, FRACTION);
    }
}
