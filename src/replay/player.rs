//! Plays a replay: feeds its inputs and events to a simulation, and seeks by loading its snapshots.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::inputs::{Batch, StepRecord};
use super::setup::add_new_channels;
use super::{Event, PosePlayer, Replay, Setup};
use crate::sim::{Error, Selection, Simulation};
use crate::vehicle::DriverInput;

/// What the caller of [`Player::next`] must do.
pub enum NextStep {
    /// Step the simulation with this input.
    Simulate(DriverInput),
    /// Do not step: the player has already advanced the simulation, from a snapshot or stored poses. The
    /// input is the one recorded for that step.
    Advanced(DriverInput),
    /// Stop: the replay has ended.
    End,
}

/// How the player produces each state.
enum Mode {
    /// Simulates from time zero on this engine, with the given changes to vehicle, terrain and overrides.
    Rerun(Selection),
    /// Simulates from the replay's own snapshots, which needs the same engine version.
    Exact,
    /// Interpolates the stored poses, with no physics.
    StoredPoses(Box<PosePlayer>),
}

/// The playback state of one replay. The caller owns the simulation, whose step count is the position.
pub struct Player {
    pub replay: Replay,
    mode: Mode,
    /// The setup that the current simulation was built from.
    pub setup: Arc<Setup>,
    /// The input batch read last.
    batch: Batch,
    /// For each step that a rewind returns to, the saved state, once playback has passed that step.
    rewind_states: BTreeMap<u64, Option<Vec<u64>>>,
}

impl Player {
    /// Builds a player and a simulation that rerun the replay from its files, with `changes` applied.
    pub fn rerun(replay: Replay, changes: &Selection) -> Result<(Self, Simulation), Error> {
        let (scenario, rate_hz) = (replay.setup_at(0).scenario(changes)?, replay.setup_at(0).rate_hz());
        let simulation = Simulation::new(&scenario, rate_hz)?;
        let setup = Setup::new(&scenario, &simulation);
        Ok((Self { setup, ..Self::new(replay, Mode::Rerun(changes.clone())) }, simulation))
    }

    /// Builds a player and a simulation that show the drive as recorded: simulated if the engine version is
    /// the same, and otherwise from the stored poses.
    pub fn seekable(replay: Replay) -> Result<(Self, Simulation), Error> {
        if !replay.has_current_engine() {
            let (pose_player, simulation) = PosePlayer::new(replay.clone())?;
            return Ok((Self::new(replay, Mode::StoredPoses(Box::new(pose_player))), simulation));
        }
        let mut player = Self::new(replay, Mode::Exact);
        let simulation = player.build()?;
        Ok((player, simulation))
    }

    fn new(replay: Replay, mode: Mode) -> Self {
        let targets = replay.events().iter().filter_map(|(.., event)| match event {
            Event::Rewind(to) => Some((*to, None)),
            _ => None,
        });
        Self {
            rewind_states: targets.collect(),
            setup: replay.setup_at(0).clone(),
            batch: Default::default(),
            replay,
            mode,
        }
    }

    /// The channels of the simulation as it starts, and then those that edits add.
    pub fn all_channels(&self) -> Result<Vec<String>, Error> {
        let Mode::Rerun(changes) = &self.mode else { return Ok(self.replay.all_channels()) };
        let mut all = self.setup.channels().to_vec();
        for setup in &self.replay.setups()[1..] {
            let edited = Simulation::unsettled(&setup.scenario(changes)?, setup.rate_hz())?;
            add_new_channels(&mut all, edited.output_names());
        }
        Ok(all)
    }

    pub fn is_rerun(&self) -> bool {
        matches!(self.mode, Mode::Rerun(_))
    }

    /// Whether it plays stored poses. The simulation then cannot be stepped, so the driver cannot take over.
    pub fn uses_stored_poses(&self) -> bool {
        matches!(self.mode, Mode::StoredPoses(_))
    }

    /// Builds the simulation of the current setup. For the first setup it also loads the initial snapshot,
    /// and makes that the state which a reset returns to.
    fn build(&mut self) -> Result<Simulation, Error> {
        let mut simulation = self.setup.unsettled()?;
        if Arc::ptr_eq(&self.setup, self.replay.setup_at(0)) {
            self.load(0, &mut simulation)?;
            simulation.set_reset_point();
        }
        Ok(simulation)
    }

    /// Loads the snapshot stored at `step`.
    fn load(&mut self, step: u64, simulation: &mut Simulation) -> Result<(), Error> {
        let is_valid = self.replay.snapshot_at(step)?.is_some_and(|words| simulation.load(&words));
        if is_valid && simulation.steps() == step {
            return Ok(());
        }
        Err(self
            .replay
            .read_error(format!("its snapshot of step {step} is missing, or does not fit its scenario"))
            .into())
    }

    /// Moves to the step nearest to `time`, s. A rerun can only go forwards.
    pub fn seek(&mut self, time: f64, simulation: &mut Simulation) -> Result<(), Error> {
        let step = self.replay.step_at(time);
        match &mut self.mode {
            Mode::StoredPoses(pose_player) => return pose_player.pose(self.replay.time_at(step), simulation),
            Mode::Exact if !(self.replay.snapshot_before(step)..=step).contains(&simulation.steps()) => {
                self.jump_to_snapshot(self.replay.snapshot_before(step), simulation)?
            }
            _ => {}
        }
        while simulation.steps() < step {
            if let NextStep::Simulate(input) = self.next(simulation, |_, _| {})? {
                simulation.step(&input)?;
            }
        }
        Ok(())
    }

    /// Loads the snapshot at step `snapshot`, after rebuilding the simulation if another setup applies there.
    fn jump_to_snapshot(&mut self, snapshot: u64, simulation: &mut Simulation) -> Result<(), Error> {
        if !Arc::ptr_eq(&self.setup, self.replay.setup_at(snapshot)) {
            self.setup = self.replay.setup_at(snapshot).clone();
            *simulation = self.build()?;
        }
        self.load(snapshot, simulation)
    }

    /// Applies the events that precede the next step, and returns how to take that step. `on_event` is called
    /// before each event is applied, so that a recorder can copy it.
    pub fn next(
        &mut self,
        simulation: &mut Simulation,
        mut on_event: impl FnMut(&Event, &Simulation),
    ) -> Result<NextStep, Error> {
        let now = simulation.steps();
        if now >= self.replay.steps() {
            return Ok(NextStep::End);
        }
        let input = self.step_after(now)?.input;
        if let Mode::StoredPoses(pose_player) = &mut self.mode {
            pose_player.pose(self.replay.time_at(now + 1), simulation)?;
            // End playback if rounding of the time kept the step from advancing, rather than loop for ever.
            return Ok(if simulation.steps() > now { NextStep::Advanced(input) } else { NextStep::End });
        }
        if let Some(state) = self.rewind_states.get_mut(&now) {
            simulation.save(state.get_or_insert_default());
        }
        let first = self.replay.events().partition_point(|event| event.0 < now);
        for index in first..self.replay.events().partition_point(|event| event.0 <= now) {
            let event = self.replay.events()[index].2.clone();
            match (&event, &self.mode) {
                (Event::Rewind(_) | Event::Edit(_), Mode::Exact) => {
                    return self.jump_to_snapshot(now + 1, simulation).map(|()| NextStep::Advanced(input));
                }
                (Event::Edit(setup), Mode::Rerun(changes)) => {
                    let scenario = setup.scenario(changes)?;
                    let mut edited = Simulation::unsettled(&scenario, setup.rate_hz())?;
                    self.setup = Setup::new(&scenario, &edited);
                    on_event(&Event::Edit(self.setup.clone()), simulation);
                    edited.transfer_state_from(simulation);
                    *simulation = edited;
                    self.rewind_states.range_mut(..=now).for_each(|(_, state)| *state = None);
                }
                (Event::Rewind(to), _) => {
                    on_event(&event, simulation);
                    let words = self.rewind_states[to]
                        .as_ref()
                        .ok_or_else(|| self.replay.read_error("it rewinds past an edit"))?;
                    simulation.rewind_to(words);
                }
                _ => {
                    on_event(&event, simulation);
                    event.apply(simulation)?;
                }
            }
        }
        simulation.release_all();
        for (name, value) in self.batch.written_in((now - self.batch.start) as usize) {
            let held = simulation.signal_id(name).and_then(|id| simulation.hold(id, value));
            held.map_err(|error| error.located(format!("the signals written in {}", self.replay.name)))?;
        }
        Ok(NextStep::Simulate(input))
    }

    /// The record of the step from `step` to `step + 1`.
    pub(super) fn step_after(&mut self, step: u64) -> Result<StepRecord, Error> {
        if !(self.batch.start..self.batch_end()).contains(&step) {
            self.batch = self.replay.inputs_after(step)?;
        }
        let record = self.batch.steps.get((step - self.batch.start) as usize);
        Ok(*record.ok_or_else(|| self.replay.read_error("a step is missing"))?)
    }

    fn batch_end(&self) -> u64 {
        self.batch.start + self.batch.steps.len() as u64
    }

    /// The stored state hash at `step`, if the batch that `step_after` read last ends there and has one.
    pub(super) fn state_hash_at(&self, step: u64) -> Option<u64> {
        Some(self.batch.state_hash).filter(|&hash| hash != 0 && step == self.batch_end())
    }
}
