//! A Torsen differential: friction in its gears moves torque to the slower output, in proportion
//! to the torque that goes through it.

use serde::Deserialize;

use super::Outputs;
use crate::files::{Check, NOT_NEGATIVE, Range, Validate};
use crate::math::{lerp, ramp};
use crate::physics::dynamics::Coupling;
use crate::physics::{Id, World};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct DifferentialSpec {
    /// Largest torque ratio between the two outputs; 1 is an open differential.
    pub max_bias: f64,
    /// Up to this speed difference the bias is 1, rad/s.
    pub open_below: f64,
    /// From this speed difference the bias is `max_bias`, rad/s.
    pub full_above: f64,
}

impl Default for DifferentialSpec {
    fn default() -> Self {
        Self { max_bias: 1.0, open_below: 0.25, full_above: 0.5 }
    }
}

impl Validate for DifferentialSpec {
    fn validate(&self, check: &mut Check) {
        check.within("max_bias", self.max_bias, Range(1.0, 100.0));
        check.within("open_below", self.open_below, NOT_NEGATIVE);
        check.require(
            "full_above",
            self.full_above > self.open_below,
            "`full_above` must be above `open_below`",
        );
    }
}

#[derive(Clone)]
pub struct Differential {
    spec: DifferentialSpec,
    /// Of the torque, when the bias is 1.
    shares: [f64; 2],
    friction: Id<Coupling>,
}

impl Differential {
    pub fn build(
        spec: &DifferentialSpec,
        [first, second]: [Outputs; 2],
        first_share: f64,
        world: &mut World,
    ) -> Self {
        let shafts =
            first.into_iter().chain(second.into_iter().map(|(shaft, weight)| (shaft, -weight))).collect();
        let friction =
            world.system.couplings.add(Coupling { free_slip: spec.open_below, ..Coupling::new(shafts) });
        Self { spec: *spec, shares: [first_share, 1.0 - first_share], friction }
    }

    /// Sets the friction for the `torque` that comes in, and returns how the last step split it.
    pub fn update(&self, torque: f64, world: &mut World) -> [f64; 2] {
        let DifferentialSpec { max_bias, open_below, full_above } = self.spec;
        let slip = world[self.friction].slip(&world.system.shafts);
        let [first, second] = self.shares;
        let (slow, fast) = if slip < 0.0 { (first, second) } else { (second, first) };
        // For a bias B, the slower output gains (B - 1) times this.
        let gain = |bias: f64| torque.abs() * slow * fast / (fast + bias * slow);
        let bias = lerp(1.0, max_bias, ramp(slip.abs(), open_below, full_above));

        // The ramp is far too steep to apply as an explicit torque. As a damper it is implicit.
        let friction = &mut world[self.friction];
        friction.max_torque = (max_bias - 1.0) * gain(max_bias);
        friction.fluidity = (full_above - open_below) / ((max_bias - 1.0) * gain(bias));
        [torque * first + friction.torque, torque * second - friction.torque]
    }
}
