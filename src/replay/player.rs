//! Feeds a replay's inputs and events to a simulation, and seeks by its snapshots.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::inputs::Step;
use super::setup::add_new_channels;
use super::{Event, Puppet, Replay, Setup};
use crate::sim::{Error, Selection, Simulation};
use crate::vehicle::DriverInput;

/// What a replay asks for next.
pub enum Cue {
    Step(DriverInput),
    /// It has moved the simulation on by itself, with this input.
    Moved(DriverInput),
    End,
}

enum Mode {
    /// From time zero, on this engine and with these changes.
    Rerun(Selection),
    /// From the replay's own snapshots.
    Exact,
    Posed(Box<Puppet>),
}

pub struct Player {
    pub replay: Replay,
    mode: Mode,
    /// What the simulation was built from.
    pub setup: Arc<Setup>,
    /// The run of steps that was read last: the step before it, its steps, and the state hash after it.
    run: (u64, Vec<Step>, u64),
    /// The states that later rewinds go back to, once they have been passed.
    marks: BTreeMap<u64, Option<Vec<u64>>>,
}

impl Player {
    /// Simulates it again from its files.
    pub fn rerun(replay: Replay, changes: &Selection) -> Result<(Self, Simulation), Error> {
        let (scenario, rate_hz) = (replay.setup_at(0).scenario(changes)?, replay.setup_at(0).rate_hz());
        let simulation = Simulation::new(&scenario, rate_hz)?;
        let setup = Setup::new(&scenario, &simulation);
        Ok((Self { setup, ..Self::new(replay, Mode::Rerun(changes.clone())) }, simulation))
    }

    /// Shows it as it was: simulated if the engine is the same, and otherwise from its poses.
    pub fn seekable(replay: Replay) -> Result<(Self, Simulation), Error> {
        if !replay.has_our_engine() {
            let (puppet, simulation) = Puppet::new(replay.clone())?;
            return Ok((Self::new(replay, Mode::Posed(Box::new(puppet))), simulation));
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
            marks: targets.collect(),
            setup: replay.setup_at(0).clone(),
            run: Default::default(),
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

    /// Posed bodies cannot be driven on from.
    pub fn is_posed(&self) -> bool {
        matches!(self.mode, Mode::Posed(_))
    }

    /// Of the present setup, with the start that a reset went back to.
    fn build(&mut self) -> Result<Simulation, Error> {
        let mut simulation = self.setup.unsettled()?;
        if Arc::ptr_eq(&self.setup, self.replay.setup_at(0)) {
            self.load(0, &mut simulation)?;
            simulation.start_here();
        }
        Ok(simulation)
    }

    fn load(&mut self, step: u64, simulation: &mut Simulation) -> Result<(), Error> {
        let is_valid = self.replay.snapshot_at(step)?.is_some_and(|words| simulation.load(&words));
        if is_valid && simulation.steps() == step {
            return Ok(());
        }
        Err(self
            .replay
            .damaged(format!("its snapshot of step {step} is missing, or does not fit its scenario"))
            .into())
    }

    /// To the step nearest to `time`. A rerun can only go forwards.
    pub fn seek(&mut self, time: f64, simulation: &mut Simulation) -> Result<(), Error> {
        let step = self.replay.step_at(time);
        match &mut self.mode {
            Mode::Posed(puppet) => return puppet.pose(self.replay.time_at(step), simulation),
            Mode::Exact if !(self.replay.snapshot_before(step)..=step).contains(&simulation.steps()) => {
                self.jump(self.replay.snapshot_before(step), simulation)?
            }
            _ => {}
        }
        while simulation.steps() < step {
            if let Cue::Step(input) = self.next(simulation, |_, _| {})? {
                simulation.step(&input)?;
            }
        }
        Ok(())
    }

    fn jump(&mut self, snapshot: u64, simulation: &mut Simulation) -> Result<(), Error> {
        if !Arc::ptr_eq(&self.setup, self.replay.setup_at(snapshot)) {
            self.setup = self.replay.setup_at(snapshot).clone();
            *simulation = self.build()?;
        }
        self.load(snapshot, simulation)
    }

    /// Applies the events that come before the next step, each after `announce` has seen it.
    pub fn next(
        &mut self,
        simulation: &mut Simulation,
        mut announce: impl FnMut(&Event, &Simulation),
    ) -> Result<Cue, Error> {
        let now = simulation.steps();
        if now >= self.replay.steps() {
            return Ok(Cue::End);
        }
        let input = self.step_after(now)?.input;
        if let Mode::Posed(puppet) = &mut self.mode {
            puppet.pose(self.replay.time_at(now + 1), simulation)?;
            // Rounding must not hold it at one step.
            return Ok(if simulation.steps() > now { Cue::Moved(input) } else { Cue::End });
        }
        if let Some(mark) = self.marks.get_mut(&now) {
            simulation.save(mark.get_or_insert_default());
        }
        let first = self.replay.events().partition_point(|event| event.0 < now);
        for index in first..self.replay.events().partition_point(|event| event.0 <= now) {
            let event = self.replay.events()[index].2.clone();
            match (&event, &self.mode) {
                (Event::Rewind(_) | Event::Edit(_), Mode::Exact) => {
                    return self.jump(now + 1, simulation).map(|()| Cue::Moved(input));
                }
                (Event::Edit(setup), Mode::Rerun(changes)) => {
                    let scenario = setup.scenario(changes)?;
                    let mut edited = Simulation::unsettled(&scenario, setup.rate_hz())?;
                    self.setup = Setup::new(&scenario, &edited);
                    announce(&Event::Edit(self.setup.clone()), simulation);
                    edited.transfer_state_from(simulation);
                    *simulation = edited;
                    self.marks.range_mut(..=now).for_each(|(_, mark)| *mark = None);
                }
                (Event::Rewind(to), _) => {
                    announce(&event, simulation);
                    let words = self.marks[to]
                        .as_ref()
                        .ok_or_else(|| self.replay.damaged("it rewinds past an edit"))?;
                    simulation.go_back_to(words);
                }
                _ => {
                    announce(&event, simulation);
                    event.apply(simulation)?;
                }
            }
        }
        Ok(Cue::Step(input))
    }

    pub(super) fn step_after(&mut self, step: u64) -> Result<Step, Error> {
        if !(self.run.0..self.run.0 + self.run.1.len() as u64).contains(&step) {
            let (inputs, steps) = self.replay.inputs_after(step)?;
            self.run = (inputs.step, steps, inputs.state_hash);
        }
        Ok(*self
            .run
            .1
            .get((step - self.run.0) as usize)
            .ok_or_else(|| self.replay.damaged("a step is missing"))?)
    }

    /// If it was stored for this step, which `step_after` has just given.
    pub(super) fn state_hash_at(&self, step: u64) -> Option<u64> {
        Some(self.run.2).filter(|&hash| hash != 0 && step == self.run.0 + self.run.1.len() as u64)
    }
}
