//! Recording and reading replays, for programs.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Event, NextStep, Player, Recorder, Replay, SAMPLE_RATE_HZ, Setup, verify};
use crate::console;
use crate::files::{InputError, InputErrorKind, Outputs, Replaces};
use crate::math::Ticker;
use crate::signals::SignalId;
use crate::sim::{Controller, Divergence, Error, Scenario, Selection, Simulation};
use crate::vehicle::DriverInput;

/// A [`Simulation`] that is recorded to a replay file, which `grouser` can then play and verify.
///
/// The replay holds every written signal, so it needs neither the program nor its controllers. A `Recording`
/// dereferences to its simulation for reading, and has only those changes that a replay can repeat.
pub struct Recording {
    simulation: Simulation,
    /// `None` once the file is complete.
    recorder: Option<Recorder>,
}

impl Recording {
    /// Starts the simulation that [`Scenario::open_with`] and [`Simulation::new`] would, and records it to `path`.
    /// An existing file is an error, unless `overwrite` is set.
    pub fn start(
        scenario: &str,
        overrides: &[impl AsRef<str>],
        rate_hz: f64,
        path: &Path,
        overwrite: bool,
    ) -> Result<Self, Error> {
        let scenario = Scenario::open_with(scenario, overrides)?;
        let simulation = Simulation::new(&scenario, rate_hz)?;
        let file = Outputs::new(overwrite).claim_stream(path, Replaces::Nothing)?.into_stream()?;
        let mut recorder =
            Recorder::new(file, path.display().to_string(), SAMPLE_RATE_HZ, &simulation, console::silent());
        recorder.begin(Setup::new(&scenario, &simulation), &simulation);
        Ok(Self { simulation, recorder: Some(recorder) })
    }

    /// As [`Simulation::step`].
    pub fn step(&mut self, input: &DriverInput) -> Result<(), Divergence> {
        self.simulation.step(input)?;
        self.recorder.iter_mut().for_each(|recorder| recorder.after_step(input, &self.simulation));
        Ok(())
    }

    /// As [`Simulation::write`].
    pub fn write(&mut self, id: SignalId, value: f64) -> Result<(), InputError> {
        self.simulation.write(id, value)
    }

    /// As [`Simulation::release`].
    pub fn release(&mut self, id: SignalId) -> Result<(), InputError> {
        self.simulation.release(id)
    }

    /// As [`Simulation::add_controller`].
    pub fn add_controller(&mut self, controller: impl Controller) -> Result<(), InputError> {
        self.simulation.add_controller(controller)
    }

    /// As [`Simulation::reset`].
    pub fn reset(&mut self) {
        self.recorder.iter_mut().for_each(|recorder| recorder.before_event(&Event::Reset, &self.simulation));
        self.simulation.reset();
    }

    /// Completes the file, and fails if any of it could not be written. Later steps are not recorded. Dropping the
    /// recording completes the file too, but cannot report an error.
    pub fn finish(&mut self) -> Result<(), InputError> {
        let outcome = self.recorder.take().map_or(Ok(()), |recorder| recorder.finish(&self.simulation));
        outcome.map_err(|cause| InputError::new(cause).of_kind(InputErrorKind::Unwritable))
    }
}

impl std::ops::Deref for Recording {
    type Target = Simulation;

    fn deref(&self) -> &Simulation {
        &self.simulation
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.finish().ok();
    }
}

/// Bytes that name the engine's version. They are in any program that can call `replay_scenario`, so `grouser fmu` can tell
/// whether the FMU's library would give the same results as itself.
pub static ENGINE_MARK: [u8; 16] = {
    let mut mark = *b"grouser engine \0";
    mark[15] = super::ENGINE as u8;
    mark
};

/// The scenario with which a replay starts, from the files inside it. `overrides` are as for [`Scenario::open_with`].
pub fn replay_scenario(path: &Path, overrides: &[impl AsRef<str>]) -> Result<Scenario, Error> {
    std::hint::black_box(&ENGINE_MARK);
    let changes = Selection { overrides: crate::sim::parse_overrides(overrides)?, ..Selection::default() };
    Replay::open(path)?.setup_at(0).scenario(&changes)
}

/// Writes a replay of no steps, which holds all the files of `scenario`. `simulation` must be in its initial state.
pub fn write_setup(
    scenario: &Scenario,
    simulation: &Simulation,
    file: std::fs::File,
    name: &str,
) -> Result<(), String> {
    let mut recorder = Recorder::new(file, name.into(), SAMPLE_RATE_HZ, simulation, console::silent());
    recorder.begin(Setup::new(scenario, simulation), simulation);
    recorder.finish(simulation)
}

/// The telemetry of a replay: each output signal's values by its name, at `rate_hz` rows per simulated second.
///
/// The replay is simulated again for full precision. If this engine cannot reproduce it, its stored rows are
/// returned instead, which are rounded and at the rate of the recording. A signal that a row lacks is NaN. A damaged
/// replay is an error, and one that is only cut short gives the rows that it has.
pub fn replay_telemetry(path: &Path, rate_hz: f64) -> Result<BTreeMap<String, Vec<f64>>, Error> {
    if !(rate_hz > 0.0 && rate_hz <= *crate::sim::RATES_HZ.end()) {
        return Err(InputError::new(format!(
            "the telemetry's rate must be above 0 and at most 100000 Hz, but is {rate_hz}"
        ))
        .into());
    }
    let (mut replay, mut columns, mut row_count) =
        (Replay::open(path)?, BTreeMap::<String, Vec<f64>>::new(), 0);
    if let Some(damage) = replay.damage() {
        return Err(replay
            .read_error(format!("it is damaged after {:.3} s: {damage}", replay.duration()))
            .into());
    }
    let mut add_row = |row: &mut dyn Iterator<Item = (&String, f64)>| {
        for (name, value) in row {
            if !columns.contains_key(name) {
                columns.insert(name.clone(), Vec::new());
            }
            let column = columns.get_mut(name).expect("it has been added");
            column.resize(row_count, f64::NAN);
            column.push(value);
        }
        row_count += 1;
    };
    if replay.is_reproducible() {
        let (mut player, mut simulation) = Player::rerun(replay, &Selection::default())?;
        let (mut ticker, mut row) = (Ticker::new(rate_hz), Vec::new());
        loop {
            if ticker.is_due(simulation.time(), simulation.rate_hz()) {
                simulation.read_outputs(&mut row);
                add_row(&mut simulation.output_names().iter().zip(row.iter().copied()));
            }
            let NextStep::Simulate(input) = player.next(&mut simulation, |_, _| {})? else { break };
            simulation.step(&input)?;
        }
    } else {
        for index in 0..replay.row_count() {
            add_row(&mut replay.row(index)?.iter().map(|(name, &value)| (name, value)));
        }
    }
    columns.values_mut().for_each(|column| column.resize(row_count, f64::NAN));
    Ok(columns)
}

impl Replay {
    /// Whether simulating the replay again gives the drive that was recorded. Some from an earlier engine do.
    pub fn is_reproducible(&self) -> bool {
        self.has_current_engine() || verify(self).is_ok_and(|verdict| verdict.verified)
    }
}
