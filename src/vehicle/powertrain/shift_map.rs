//! When an automatic changes gear.

use super::GearboxSpec;
use crate::math::{lerp, ramp};

/// A downshift must land this far below the upshift point, or the two would hunt.
const DOWNSHIFT_HEADROOM: f64 = 0.88;

impl GearboxSpec {
    pub(super) fn is_kicked_down(&self, throttle: f64) -> bool {
        self.kickdown.is_some_and(|from| throttle >= from)
    }

    /// A gearbox with one gear has none.
    pub(super) fn shift_points(&self, throttle: f64) -> ShiftPoints {
        let is_kicked = self.is_kicked_down(throttle);
        let throttle = if is_kicked { 1.0 } else { throttle };
        let (index, fraction) = self.shift_throttle.as_ref().map_or((0, throttle * throttle), |throttles| {
            let index = throttles.partition_point(|&at| at <= throttle).clamp(1, throttles.len() - 1) - 1;
            (index, ramp(throttle, throttles[index], throttles[index + 1]))
        });
        let [up, down] = [&self.upshift_rpm, &self.downshift_rpm]
            .map(|speeds| lerp(speeds[index], speeds[index + 1], fraction));
        ShiftPoints { up, down: if is_kicked { f64::INFINITY } else { down } }
    }
}

/// The input speeds at which the automatic changes gear at one throttle, rpm.
pub(super) struct ShiftPoints {
    up: f64,
    down: f64,
}

impl ShiftPoints {
    /// The gear that follows `gear`, given the input speed in each, and whether it may change up out of each.
    pub fn next_gear(
        &self,
        gear: i32,
        top_gear: i32,
        rpm_in: impl Fn(i32) -> f64,
        may_leave: impl Fn(i32) -> bool,
    ) -> i32 {
        let mut gear = gear.max(1);
        while gear < top_gear && rpm_in(gear) > self.up && may_leave(gear) {
            gear += 1;
        }
        while gear > 1 && rpm_in(gear) < self.down && rpm_in(gear - 1) < DOWNSHIFT_HEADROOM * self.up {
            gear -= 1;
        }
        gear
    }

    /// The road speed below which it changes down, given the road speed for each rpm in the two gears.
    pub fn downshift_speed(&self, lower_gear: f64, higher_gear: f64) -> f64 {
        (self.down * higher_gear).min(DOWNSHIFT_HEADROOM * self.up * lower_gear)
    }
}
