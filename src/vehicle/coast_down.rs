//! The `[road_load]` table: the force A + B·v + C·v² that a coast-down test finds, shared out between the tyres
//! and the air.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tyre::RollingResistance;
use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Validate};
use crate::physics::AIR_DENSITY;

/// The `[road_load]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct RoadLoadSpec {
    /// The constant term, as in `"31.1 lbf"`.
    #[schemars(extend("x-unit" = "N"))]
    #[serde(alias = "A")]
    pub a: f64,
    /// The term in speed, as in `"0.25 lbf/mph"`. It may be negative.
    #[schemars(extend("x-unit" = "N·s/m"))]
    #[serde(default, alias = "B")]
    pub b: f64,
    /// The term in the square of speed, as in `"0.0172 lbf/mph2"`.
    #[schemars(extend("x-unit" = "N·s²/m²"))]
    #[serde(alias = "C")]
    pub c: f64,
}

impl RoadLoadSpec {
    /// The part of C that goes to the tyres. Where B is negative, it is the least that keeps their force from
    /// falling below zero at any speed.
    fn tyres_share_of_c(&self) -> f64 {
        self.b.min(0.0).powi(2) / (4.0 * self.a)
    }

    /// The drag area that gives the rest of C, m².
    pub fn drag_area(&self) -> f64 {
        2.0 * (self.c - self.tyres_share_of_c()) / AIR_DENSITY
    }

    /// The rolling resistance that gives A and B on tyres that together carry `weight`, N.
    pub fn rolling_resistance(&self, weight: f64) -> RollingResistance {
        RollingResistance {
            constant: self.a / weight,
            by_speed: self.b / weight,
            by_speed_squared: self.tyres_share_of_c() / weight,
        }
    }
}

impl Validate for RoadLoadSpec {
    fn validate(&self, check: &mut Check) {
        check.within("a", self.a, POSITIVE);
        check.within("c", self.c, NOT_NEGATIVE);
        let cause = "`b` is so negative that the road load would push the vehicle along at some speeds";
        check.require("b", self.drag_area() >= 0.0, cause);
    }
}
