//! The automatic gearbox's shift map: upshift and downshift speeds as functions of the throttle.

use super::GearboxSpec;
use crate::math::{lerp, ramp};

/// A downshift must leave the input speed below this fraction of the upshift point, or the gearbox would
/// hunt.
const DOWNSHIFT_HEADROOM: f64 = 0.88;

impl GearboxSpec {
    pub(super) fn is_kicked_down(&self, throttle: f64) -> bool {
        self.kickdown.is_some_and(|threshold| throttle >= threshold)
    }

    /// Interpolates the shift map: linearly between the `shift_throttle` values, or without them in the
    /// square of the throttle. Do not call it for a single-gear gearbox, which may have no shift points.
    pub(super) fn shift_points(&self, throttle: f64) -> ShiftPoints {
        let is_kickdown = self.is_kicked_down(throttle);
        let throttle = if is_kickdown { 1.0 } else { throttle };
        let (index, fraction) = self.shift_throttle.as_ref().map_or((0, throttle * throttle), |throttles| {
            let index = throttles.partition_point(|&at| at <= throttle).clamp(1, throttles.len() - 1) - 1;
            (index, ramp(throttle, throttles[index], throttles[index + 1]))
        });
        let [up, down] = [&self.upshift_rpm, &self.downshift_rpm]
            .map(|speeds| lerp(speeds[index], speeds[index + 1], fraction));
        ShiftPoints { up, down: if is_kickdown { f64::INFINITY } else { down } }
    }
}

/// The input speeds at which the automatic shifts up and down at one throttle position, rpm.
pub(super) struct ShiftPoints {
    up: f64,
    down: f64,
}

impl ShiftPoints {
    /// The gear to select, starting from `gear`. `rpm_in` gives the input speed in a gear, and
    /// `may_upshift_from` whether an upshift out of it is allowed.
    pub fn next_gear(
        &self,
        gear: i32,
        top_gear: i32,
        rpm_in: impl Fn(i32) -> f64,
        may_upshift_from: impl Fn(i32) -> bool,
    ) -> i32 {
        let mut gear = gear.max(1);
        while gear < top_gear && rpm_in(gear) > self.up && may_upshift_from(gear) {
            gear += 1;
        }
        while gear > 1 && rpm_in(gear) < self.down && rpm_in(gear - 1) < DOWNSHIFT_HEADROOM * self.up {
            gear -= 1;
        }
        gear
    }

    /// The road speed below which the automatic shifts down between two gears, m/s. Each argument is that
    /// gear's road speed per rpm.
    pub fn downshift_speed(&self, lower_gear: f64, higher_gear: f64) -> f64 {
        (self.down * higher_gear).min(DOWNSHIFT_HEADROOM * self.up * lower_gear)
    }
}
