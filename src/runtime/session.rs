//! A simulation with what drives it, what records it, its end and its step timer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Durations, Telemetry};
use crate::replay::{Cue, Event, History, Player, Recorder, Setup};
use crate::sim::{Error, Scenario, Simulation};
use crate::vehicle::DriverInput;

/// Where the next step's input comes from.
pub enum Source {
    /// From time zero: the scenario's script, or failing that the driver.
    Fresh(Arc<Setup>),
    Replay(Box<Player>),
    /// The driver has taken over from a replay.
    TakenOver,
}

/// The running scenario with another vehicle, ready to take its place.
pub struct Edit {
    simulation: Simulation,
    setup: Arc<Setup>,
}

impl Edit {
    pub fn new(scenario: &Scenario, rate_hz: f64) -> Result<Self, Error> {
        let simulation = Simulation::unsettled(scenario, rate_hz)?;
        // Built here, so that the physics thread does not have to copy the world.
        simulation.render_scene();
        Ok(Self { setup: Setup::new(scenario, &simulation), simulation })
    }

    pub fn channels(&self) -> &[String] {
        self.setup.channels()
    }
}

pub struct Session {
    pub simulation: Simulation,
    pub source: Source,
    /// The time at which it is over, s.
    pub end: Option<f64>,
    /// Whether the end of a replay leaves it open, for the driver to go back or take over.
    pub outlasts_replay: bool,
    /// It drives in place of the script or the driver, and ends the session with its last lap.
    pub lap_driver: Option<crate::sim::LapDriver>,
    pub telemetry: Option<Telemetry>,
    /// The output names that the telemetry's columns were last matched to.
    sampled: Option<Arc<[String]>>,
    pub recorder: Option<Recorder>,
    pub(super) history: Option<History>,
    pub(super) step_times: Durations,
    /// In real time: how late each tick began, and how old a rig's input was when a step took it.
    pub(super) wake_delays: Durations,
    pub(super) input_ages: Durations,
    pub(super) worst_residual: f64,
    pub(super) wall_time: Duration,
    pub(super) overruns: u64,
}

impl Session {
    /// With no `end`, in seconds, it runs until it is stopped.
    pub fn start(scenario: &Scenario, rate_hz: f64, end: Option<f64>) -> Result<Self, Error> {
        let simulation = Simulation::new(scenario, rate_hz)?;
        Ok(Self::new(Source::Fresh(Setup::new(scenario, &simulation)), simulation, end))
    }

    pub fn playing((player, simulation): (Player, Simulation), end: Option<f64>) -> Self {
        Self::new(Source::Replay(Box::new(player)), simulation, end)
    }

    fn new(source: Source, simulation: Simulation, end: Option<f64>) -> Self {
        Self {
            simulation,
            source,
            end,
            outlasts_replay: false,
            lap_driver: None,
            telemetry: None,
            sampled: None,
            recorder: None,
            history: None,
            step_times: Durations::default(),
            wake_delays: Durations::default(),
            input_ages: Durations::default(),
            worst_residual: 0.0,
            wall_time: Duration::ZERO,
            overruns: 0,
        }
    }

    /// Steps as fast as it can: to the end, until `stop` is set, or until a write fails.
    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        self.run_watched(stop, |_| {})
    }

    /// `watch` sees the start, and then each step.
    pub fn run_watched(
        &mut self,
        stop: &AtomicBool,
        mut watch: impl FnMut(&Simulation),
    ) -> Result<(), Error> {
        self.begin();
        let start = Instant::now();
        watch(&self.simulation);
        while !(self.is_over() || stop.load(Relaxed) || self.has_failed_to_write())
            && self.step(&DriverInput::default(), true)?.is_some()
        {
            watch(&self.simulation);
        }
        self.wall_time = start.elapsed();
        Ok(())
    }

    fn has_failed_to_write(&self) -> bool {
        self.telemetry.as_ref().is_some_and(Telemetry::has_failed)
            || self.recorder.as_ref().is_some_and(Recorder::has_failed)
    }

    /// Every channel that this session will have. An edit in a replay may add some.
    pub fn all_channels(&self) -> Result<Vec<String>, Error> {
        self.player().map_or_else(|| Ok(self.simulation.output_names().to_vec()), Player::all_channels)
    }

    pub fn player(&self) -> Option<&Player> {
        if let Source::Replay(player) = &self.source { Some(player) } else { None }
    }

    /// What drives, if no device does.
    pub fn automatic_driver(&self) -> Option<&'static str> {
        match self.source {
            Source::Replay(_) => Some("replay"),
            Source::Fresh(_) if self.lap_driver.is_some() => Some("model"),
            Source::Fresh(_) => self.simulation.scripted_input().map(|_| "script"),
            Source::TakenOver => None,
        }
    }

    pub fn is_over(&self) -> bool {
        let has_played_out = |player: &Player| self.simulation.steps() >= player.replay.steps();
        self.end.is_some_and(|end| self.simulation.time() + 0.5 / self.simulation.rate_hz() > end)
            || self.has_lapped()
            || (!self.outlasts_replay && self.player().is_some_and(has_played_out))
    }

    pub fn has_lapped(&self) -> bool {
        self.lap_driver
            .as_ref()
            .zip(self.simulation.laps())
            .is_some_and(|(lapper, laps)| laps.completed >= lapper.laps)
    }

    pub(super) fn begin(&mut self) {
        self.simulation.warm_up();
        let setup = match &self.source {
            Source::Fresh(setup) => Some(setup),
            Source::Replay(player) => Some(&player.setup).filter(|_| player.is_rerun()),
            Source::TakenOver => None,
        };
        if let (Some(recorder), Some(setup)) = (&mut self.recorder, setup) {
            recorder.begin(setup.clone(), &self.simulation);
        }
        self.look(true);
    }

    /// Returns the input that it used and how long it took, or nothing at the end of a replay.
    /// `may_wait` lets a slow telemetry file hold it up afterwards.
    pub(super) fn step(
        &mut self,
        live: &DriverInput,
        may_wait: bool,
    ) -> Result<Option<(DriverInput, Duration)>, Error> {
        let cue = match &mut self.source {
            Source::Fresh(_) => {
                let lapping = self.lap_driver.as_mut().map(|lapper| lapper.input(&self.simulation));
                Cue::Step(lapping.or_else(|| self.simulation.scripted_input()).unwrap_or(*live))
            }
            Source::TakenOver => Cue::Step(*live),
            Source::Replay(player) => player.next(&mut self.simulation, |event, simulation| {
                self.recorder.iter_mut().for_each(|recorder| recorder.before_event(event, simulation))
            })?,
        };
        let (Cue::Step(input) | Cue::Moved(input)) = cue else { return Ok(None) };
        let start = Instant::now();
        if matches!(cue, Cue::Step(_)) {
            self.simulation.step(&input)?;
            self.recorder.iter_mut().for_each(|recorder| recorder.after_step(&input, &self.simulation));
        }
        let took = start.elapsed();
        self.step_times.record(took);
        self.worst_residual = self.worst_residual.max(self.simulation.convergence().residual);
        self.look(may_wait);
        Ok(Some((input, took)))
    }

    fn look(&mut self, may_wait: bool) {
        if let Some(telemetry) = &mut self.telemetry {
            let names = self.simulation.output_names();
            if !self.sampled.as_ref().is_some_and(|sampled| Arc::ptr_eq(sampled, names)) {
                telemetry.match_channels(self.sampled.insert(names.clone()));
            }
            telemetry.sample(&self.simulation, may_wait);
        }
        if let (Some(history), Source::Fresh(_) | Source::TakenOver) = (&mut self.history, &self.source) {
            history.note(&self.simulation);
        }
    }

    fn announce(&mut self, event: &Event) {
        self.recorder.iter_mut().for_each(|recorder| recorder.before_event(event, &self.simulation));
    }

    /// A reset, a rate or a throw. A replay, and a simulation that refuses it, stay as they are.
    pub(super) fn obey(&mut self, event: &Event) {
        if self.player().is_none() && event.suits(&self.simulation) {
            self.announce(event);
            event.apply(&mut self.simulation).expect("it suits");
        }
    }

    pub(super) fn rewind(&mut self) {
        let Some((step, words)) = self.history.as_mut().and_then(History::rewind) else { return };
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.before_event(&Event::Rewind(*step), &self.simulation));
        self.simulation.go_back_to(words);
    }

    /// Unless the new vehicle needs a higher rate than the driver has chosen.
    pub(super) fn edit(&mut self, Edit { mut simulation, setup }: Edit) {
        if self.player().is_none() && simulation.allows_rate(self.simulation.rate_hz()) {
            self.announce(&Event::Edit(setup));
            simulation.transfer_state_from(&self.simulation);
            self.simulation = simulation;
            self.history.iter_mut().for_each(History::clear);
        }
    }

    /// Within a replay, s.
    pub fn seek(&mut self, time: f64) -> Result<(), Error> {
        if let Source::Replay(player) = &mut self.source {
            player.seek(time, &mut self.simulation)
        } else {
            Ok(())
        }
    }

    /// Ends the replay here. A recording starts with a copy of it so far. Returns whether it could.
    pub fn take_over(&mut self) -> bool {
        let Source::Replay(player) = &self.source else { return false };
        if player.is_posed() || player.is_rerun() {
            return false;
        }
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.begin_after(player.replay.clone(), &self.simulation));
        self.history.iter_mut().for_each(|history| history.note(&self.simulation));
        self.source = Source::TakenOver;
        true
    }

    /// Completes the recording, if there is one.
    pub fn finish_recording(&mut self) -> Result<(), String> {
        self.take_over();
        self.recorder.take().map_or(Ok(()), |recorder| recorder.finish(&self.simulation))
    }
}
