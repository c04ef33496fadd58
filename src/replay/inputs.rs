//! Lossless, compact encoding of the driver's inputs over a batch of consecutive steps. Each control is
//! stored as second differences, so constant and linearly ramping values become zeros, which compress well.

use super::messages::{Control, Inputs, differences, prefix_sums};
use crate::vehicle::{CONTROL_STEPS, CONTROLS, DriverInput, Gear};

const GEAR: &str = "gear";

/// The record of one step: the driver's input, and the top 16 bits of the world's digest after the step.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct StepRecord {
    pub input: DriverInput,
    pub digest: u16,
}

/// Encodes one control's values: as multiples of `1 / CONTROL_STEPS` if that is exact for all of them, and
/// otherwise as their bit patterns.
fn encode_control(name: &str, values: &[f64]) -> Control {
    let quantise = |value: f64| (value * CONTROL_STEPS).round() as i64;
    let is_decimal =
        values.iter().all(|&value| (quantise(value) as f64 / CONTROL_STEPS).to_bits() == value.to_bits());
    let integer =
        values.iter().map(|&value| if is_decimal { quantise(value) } else { value.to_bits() as i64 });
    let second_differences = differences(differences(integer)).collect();
    Control { name: name.into(), is_decimal, second_differences }
}

impl Inputs {
    /// Encodes the `steps` that follow step number `step`. Controls that are zero throughout are omitted.
    pub fn new(step: u64, rate_hz: f64, steps: &[StepRecord], state_hash: u64) -> Self {
        let column = |name, value: &dyn Fn(DriverInput) -> f64| {
            let values: Vec<f64> = steps.iter().map(|step| value(step.input)).collect();
            values.iter().any(|value| value.to_bits() != 0).then(|| encode_control(name, &values))
        };
        let analogue =
            CONTROLS.iter().map(|control| column(control.name, &|mut input| *(control.field)(&mut input)));
        Self {
            step,
            count: steps.len() as u32,
            rate_hz,
            controls: analogue.chain([column(GEAR, &|input| input.gear.code().into())]).flatten().collect(),
            digests: steps.iter().flat_map(|step| step.digest.to_le_bytes()).collect(),
            state_hash,
        }
    }

    /// Decodes the batch into one record for each step.
    pub fn steps(&self) -> Result<Vec<StepRecord>, String> {
        let step =
            |digest: &[u8; 2]| StepRecord { digest: u16::from_le_bytes(*digest), ..StepRecord::default() };
        let mut steps: Vec<StepRecord> = self.digests.as_chunks().0.iter().map(step).collect();
        let lengths = self.controls.iter().map(|control| control.second_differences.len());
        if lengths.chain([steps.len()]).any(|length| length != self.count as usize) {
            return Err("its stored controls and digests differ in length".into());
        }
        for Control { name, is_decimal, second_differences } in &self.controls {
            let known = CONTROLS.iter().find(|control| control.name == name);
            if known.is_none() && name != GEAR {
                return Err(format!("it has an unknown control, `{name:.40}`"));
            }
            for (step, integer) in
                steps.iter_mut().zip(prefix_sums(prefix_sums(second_differences.iter().copied())))
            {
                let value =
                    if *is_decimal { integer as f64 / CONTROL_STEPS } else { f64::from_bits(integer as u64) };
                match known {
                    Some(control) => *(control.field)(&mut step.input) = value,
                    None => step.input.gear = Gear::from_code(value as u32),
                }
            }
        }
        Ok(steps)
    }
}
