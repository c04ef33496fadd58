//! The aids to setting the force's strength: a clipping meter, and a gentle test of the motor.

use std::f64::consts::TAU;
use std::time::Instant;

use super::SteeringLoad;
use crate::math::lerp;

/// A motor at this fraction of its limit is clipping. The column's damping keeps it a little short of the limit.
const CLIPPING_USAGE: f64 = 0.97;
/// The meter averages over about this much driving, s.
const MEMORY_TIME: f64 = 30.0;
/// The test's peak torque at full strength, N·m. A finger holds it.
const TEST_TORQUE: f64 = 1.2;
const TEST_TIME: f64 = 3.0;

/// How much of its range a motor has been using.
#[derive(Clone, Copy, Default)]
pub struct ForceMeter {
    /// The present torque as a fraction of the limit.
    pub usage: f64,
    /// The fraction of the recent driving time in which the torque was at its limit.
    pub clipped_share: f64,
    /// The driving time that the share covers, s.
    span: f64,
}

impl ForceMeter {
    /// Records `dt` seconds of driving at this `usage`.
    pub fn record(&mut self, usage: f64, dt: f64) {
        (self.usage, self.span) = (usage, (self.span + dt).min(MEMORY_TIME));
        self.clipped_share = lerp(self.clipped_share, f64::from(self.is_clipping()), dt / self.span);
    }

    pub fn is_clipping(&self) -> bool {
        self.usage >= CLIPPING_USAGE
    }
}

/// One slow push to the left and one to the right, from the time that it holds. Every limit of a drive applies to it.
#[derive(Clone, Copy)]
pub struct ForceTest(pub Instant);

impl ForceTest {
    /// The load at this `strength`, from 0 to 1. `None` once the test is over.
    pub fn load(self, now: Instant, strength: f64) -> Option<SteeringLoad> {
        let phase = now.duration_since(self.0).as_secs_f64() / TEST_TIME;
        (phase < 1.0).then(|| SteeringLoad {
            torque: TEST_TORQUE * strength * libm::sin(TAU * phase),
            ..SteeringLoad::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clipped_share_is_the_fraction_of_the_time_at_the_limit() {
        let mut meter = ForceMeter::default();
        (0..10_000).for_each(|step| meter.record(if step < 2500 { 1.0 } else { 0.9 }, 0.001));
        assert!((meter.clipped_share - 0.25).abs() < 1e-6);
    }
}
