//! Lossless, compact encoding of the driver's inputs over a batch of consecutive steps. Each control is
//! stored as second differences, so constant and linearly ramping values become zeros, which compress well.

use std::collections::BTreeMap;

use super::messages::{Control, Inputs, differences, prefix_sums};
use crate::vehicle::{CONTROL_STEPS, CONTROLS, DriverInput, Gear};

const GEAR: &str = "gear";
/// The start of the name of a column that holds the values written to a signal. The signal's name follows.
const WRITTEN: &str = "written:";

/// The value that one signal held in one step.
#[derive(Clone, Copy)]
pub struct WriteRecord {
    /// The step's index in its batch.
    pub step: u32,
    /// The signal's index in its simulation.
    pub signal: u32,
    pub value: f64,
}

/// The steps of one batch.
#[derive(Default)]
pub struct Batch {
    /// The step number before the first step.
    pub start: u64,
    pub steps: Vec<StepRecord>,
    /// The name of each signal that is written in the batch, and its value in each step, or NaN where it is not.
    written: Vec<(String, Vec<f64>)>,
    /// The state hash after the last step, or 0.
    pub state_hash: u64,
}

impl Batch {
    /// The name and the value of each signal that is written in the step of this index.
    pub fn written_in(&self, index: usize) -> impl Iterator<Item = (&str, f64)> {
        let values = self.written.iter().map(move |(name, values)| (name.as_str(), values[index]));
        values.filter(|(_, value)| !value.is_nan())
    }
}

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

    /// Adds a column for each signal in `writes`. `names` gives the name of each signal by its index.
    pub fn add_writes(&mut self, writes: &[WriteRecord], names: &[String]) {
        let mut columns = BTreeMap::new();
        for &WriteRecord { step, signal, value } in writes {
            columns.entry(signal).or_insert_with(|| vec![f64::NAN; self.count as usize])[step as usize] =
                value;
        }
        let encode = |(&signal, values): (&u32, &Vec<f64>)| {
            encode_control(&format!("{WRITTEN}{}", names[signal as usize]), values)
        };
        self.controls.extend(columns.iter().map(encode));
    }

    /// Keeps only the first `count` steps, if there are more.
    pub fn truncate(&mut self, count: u64) {
        if count < self.count.into() {
            (self.count, self.state_hash) = (count as u32, 0);
            self.digests.truncate(2 * count as usize);
            self.controls.iter_mut().for_each(|control| control.second_differences.truncate(count as usize));
        }
    }

    pub fn batch(&self) -> Result<Batch, String> {
        let mut written = Vec::new();
        let step =
            |digest: &[u8; 2]| StepRecord { digest: u16::from_le_bytes(*digest), ..StepRecord::default() };
        let mut steps: Vec<StepRecord> = self.digests.as_chunks().0.iter().map(step).collect();
        let lengths = self.controls.iter().map(|control| control.second_differences.len());
        if lengths.chain([steps.len()]).any(|length| length != self.count as usize) {
            return Err("its stored controls and digests differ in length".into());
        }
        for Control { name, is_decimal, second_differences } in &self.controls {
            let values = prefix_sums(prefix_sums(second_differences.iter().copied())).map(|integer| {
                if *is_decimal { integer as f64 / CONTROL_STEPS } else { f64::from_bits(integer as u64) }
            });
            if let Some(signal) = name.strip_prefix(WRITTEN) {
                written.push((signal.into(), values.collect()));
                continue;
            }
            let known = CONTROLS.iter().find(|control| control.name == name);
            if known.is_none() && name != GEAR {
                return Err(format!("it has an unknown control, `{name:.40}`"));
            }
            for (step, value) in steps.iter_mut().zip(values) {
                match known {
                    Some(control) => *(control.field)(&mut step.input) = value,
                    None => step.input.gear = Gear::from_code(value as u32),
                }
            }
        }
        written.sort_by(|a: &(String, _), b| a.0.cmp(&b.0));
        Ok(Batch { start: self.step, steps, written, state_hash: self.state_hash })
    }
}
