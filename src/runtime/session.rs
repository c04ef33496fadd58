//! A session: a simulation with its input source, its recorders, its end condition and its timing statistics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::frame::Playback;
use super::{DurationHistogram, Telemetry};
use crate::input::rig::{Command, SAVE_SLOTS};
use crate::replay::{Event, NextStep, Player, Recorder, RewindBuffer, Setup, add_new_channels};
use crate::sim::{Error, Scenario, Simulation, Snapshot};
use crate::vehicle::DriverInput;

/// Where the next step's input comes from.
pub enum InputSource {
    /// A drive from time zero. The input comes from the lap driver, else the scenario's script, else the
    /// devices.
    FromStart(Arc<Setup>),
    Replay(Box<Player>),
    /// The driver has taken over from a replay.
    TakenOver,
}

/// The running scenario rebuilt with an edited vehicle, ready to replace the current simulation.
pub struct VehicleEdit {
    simulation: Simulation,
    setup: Arc<Setup>,
}

impl VehicleEdit {
    pub fn new(scenario: &Scenario, rate_hz: f64) -> Result<Self, Error> {
        let simulation = Simulation::unsettled(scenario, rate_hz)?;
        // Build the render scene now, so that the physics thread does not have to copy the world.
        simulation.render_scene();
        Ok(Self { setup: Setup::new(scenario, &simulation), simulation })
    }

    pub fn channels(&self) -> &[String] {
        self.setup.channels()
    }
}

/// One run or drive of a simulation, whether in real time or not.
pub struct Session {
    pub simulation: Simulation,
    pub source: InputSource,
    /// The simulated time at which the session ends, s. With `None` it has no time limit.
    pub end: Option<f64>,
    /// Whether the session stays open at the end of a replay, so that the user can seek back or take over.
    pub stays_open_after_replay: bool,
    /// A driver model that replaces the script and the devices. The session ends with its last lap.
    pub lap_driver: Option<crate::sim::LapDriver>,
    /// Whether the driver has taken over from the scenario's script.
    pub(super) ignores_script: bool,
    /// Whether the devices have moved a pedal in any step, which makes the drive worth keeping.
    pub has_been_driven: bool,
    pub telemetry: Option<Telemetry>,
    /// The output names that the telemetry's columns were last matched to.
    matched_names: Option<Arc<[String]>>,
    pub recorder: Option<Recorder>,
    /// The rewind buffer, which only a real-time drive has.
    pub(super) rewind_buffer: Option<RewindBuffer>,
    /// The states that a rig has saved, each with the event that takes a replay back to it.
    saved: [Option<(Snapshot, Event)>; SAVE_SLOTS],
    /// The last reset or rewind, and the step count at which it happened.
    last_jump: Option<(u64, Event)>,
    pub(super) step_times: DurationHistogram,
    /// How late each real-time tick started.
    pub(super) wake_delays: DurationHistogram,
    /// How old each rig input was when a step used it.
    pub(super) input_ages: DurationHistogram,
    /// The largest solver residual of any step, m/s.
    pub(super) max_residual: f64,
    pub(super) wall_time: Duration,
    pub(super) overruns: u64,
}

impl Session {
    /// Starts a scenario at time zero. It runs until the simulated time `end` (s), or with `None` until it is
    /// stopped.
    pub fn start(scenario: &Scenario, rate_hz: f64, end: Option<f64>) -> Result<Self, Error> {
        let simulation = Simulation::new(scenario, rate_hz)?;
        Ok(Self::new(InputSource::FromStart(Setup::new(scenario, &simulation)), simulation, end))
    }

    /// Starts a session that plays a replay, from the result of `Player::rerun` or `Player::seekable`.
    pub fn from_replay((player, simulation): (Player, Simulation), end: Option<f64>) -> Self {
        Self::new(InputSource::Replay(Box::new(player)), simulation, end)
    }

    fn new(source: InputSource, simulation: Simulation, end: Option<f64>) -> Self {
        Self {
            simulation,
            source,
            end,
            stays_open_after_replay: false,
            lap_driver: None,
            ignores_script: false,
            has_been_driven: false,
            telemetry: None,
            matched_names: None,
            recorder: None,
            rewind_buffer: None,
            saved: Default::default(),
            last_jump: None,
            step_times: DurationHistogram::default(),
            wake_delays: DurationHistogram::default(),
            input_ages: DurationHistogram::default(),
            max_residual: 0.0,
            wall_time: Duration::ZERO,
            overruns: 0,
        }
    }

    /// Steps as fast as possible until the session is over, `stop` is set, or a write fails.
    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        self.run_with_observer(stop, |_| {})
    }

    /// Like `run`, but calls `observe` on the initial state and after each step.
    pub fn run_with_observer(
        &mut self,
        stop: &AtomicBool,
        mut observe: impl FnMut(&Simulation),
    ) -> Result<(), Error> {
        self.begin();
        let start = Instant::now();
        observe(&self.simulation);
        while !(self.is_over() || stop.load(Relaxed) || self.has_failed_to_write())
            && self.step(&DriverInput::default(), true)?.is_some()
        {
            observe(&self.simulation);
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
        let mut all = self.player().map_or(Ok(Vec::new()), Player::all_channels)?;
        // A replay from an earlier release does not name the signals that have been added since.
        add_new_channels(&mut all, self.simulation.output_names());
        Ok(all)
    }

    pub fn player(&self) -> Option<&Player> {
        if let InputSource::Replay(player) = &self.source { Some(player) } else { None }
    }

    /// What the timeline shows, if a replay is playing.
    pub fn playback(&self) -> Option<Playback> {
        self.player().map(|player| Playback {
            duration: player.replay.duration(),
            uses_stored_poses: player.uses_stored_poses(),
        })
    }

    /// What supplies the input in place of the devices: "replay", "model" or "script". `None` if the devices
    /// do.
    pub fn automatic_driver(&self) -> Option<&'static str> {
        match self.source {
            InputSource::Replay(_) => Some("replay"),
            InputSource::FromStart(_) if self.lap_driver.is_some() => Some("model"),
            InputSource::FromStart(_) => self.scripted_input().map(|_| "script"),
            InputSource::TakenOver => None,
        }
    }

    fn scripted_input(&self) -> Option<DriverInput> {
        self.simulation.scripted_input().filter(|_| !self.ignores_script)
    }

    pub fn is_over(&self) -> bool {
        let has_ended = |player: &Player| self.simulation.steps() >= player.replay.steps();
        self.end.is_some_and(|end| self.simulation.time() + 0.5 / self.simulation.rate_hz() > end)
            || self.has_finished_laps()
            || (!self.stays_open_after_replay && self.player().is_some_and(has_ended))
    }

    /// Whether there is a lap driver, and it has completed all its laps.
    pub fn has_finished_laps(&self) -> bool {
        self.lap_driver
            .as_ref()
            .zip(self.simulation.laps())
            .is_some_and(|(lap_driver, laps)| laps.completed >= lap_driver.laps)
    }

    /// Sizes the working buffers, starts the recording and samples the initial state. Call it on the thread
    /// that will step.
    pub(super) fn begin(&mut self) {
        self.simulation.reserve_buffers();
        let setup = match &self.source {
            InputSource::FromStart(setup) => Some(setup),
            InputSource::Replay(player) => Some(&player.setup).filter(|_| player.is_rerun()),
            InputSource::TakenOver => None,
        };
        if let (Some(recorder), Some(setup)) = (&mut self.recorder, setup) {
            recorder.begin(setup.clone(), &self.simulation);
        }
        self.sample_state(true);
    }

    /// Advances one step. `live` is the devices' input, which is used unless an automatic driver is active.
    /// `may_wait` lets a slow telemetry writer block the call. Returns the input used and the step's wall
    /// time, or `None` at the end of a replay.
    pub(super) fn step(
        &mut self,
        live: &DriverInput,
        may_wait: bool,
    ) -> Result<Option<(DriverInput, Duration)>, Error> {
        let next = match &mut self.source {
            InputSource::FromStart(_) => {
                let lap_input = self.lap_driver.as_mut().map(|lap_driver| lap_driver.input(&self.simulation));
                NextStep::Simulate(lap_input.or_else(|| self.scripted_input()).unwrap_or(*live))
            }
            InputSource::TakenOver => NextStep::Simulate(*live),
            InputSource::Replay(player) => player.next(&mut self.simulation, |event, simulation| {
                self.recorder.iter_mut().for_each(|recorder| recorder.before_event(event, simulation))
            })?,
        };
        let (NextStep::Simulate(input) | NextStep::Advanced(input)) = next else { return Ok(None) };
        let start = Instant::now();
        if matches!(next, NextStep::Simulate(_)) {
            self.simulation.step(&input)?;
            self.recorder.iter_mut().for_each(|recorder| recorder.after_step(&input, &self.simulation));
        }
        let duration = start.elapsed();
        self.step_times.record(duration);
        self.max_residual = self.max_residual.max(self.simulation.convergence().residual);
        self.sample_state(may_wait);
        Ok(Some((input, duration)))
    }

    /// Passes the current state to the telemetry and the rewind buffer.
    fn sample_state(&mut self, may_wait: bool) {
        if let Some(telemetry) = &mut self.telemetry {
            let names = self.simulation.output_names();
            if !self.matched_names.as_ref().is_some_and(|matched_names| Arc::ptr_eq(matched_names, names)) {
                telemetry.match_channels(self.matched_names.insert(names.clone()));
            }
            telemetry.sample(&self.simulation, may_wait);
        }
        if let (Some(buffer), InputSource::FromStart(_) | InputSource::TakenOver) =
            (&mut self.rewind_buffer, &self.source)
        {
            buffer.record(&self.simulation);
        }
    }

    fn record_event(&mut self, event: &Event) {
        if matches!(event, Event::Reset | Event::Rewind(_)) {
            self.last_jump = Some((self.simulation.steps(), event.clone()));
        }
        self.recorder.iter_mut().for_each(|recorder| recorder.before_event(event, &self.simulation));
    }

    /// Records and applies a reset, recovery, rate change or throw. It ignores the event during a replay, or
    /// if the simulation would reject it.
    pub(super) fn apply_event(&mut self, event: &Event) {
        if self.player().is_none() && event.is_valid_for(&self.simulation) {
            self.record_event(event);
            event.apply(&mut self.simulation).expect("the event has been validated");
        }
    }

    /// Carries out a command of a rig in lockstep. A state that was saved before an edit cannot be restored.
    pub(super) fn run_command(&mut self, command: Command) {
        match command {
            Command::Reset => self.apply_event(&Event::Reset),
            Command::Save(slot) => {
                // A rewind names the state just after a step, and so cannot name one that a jump has led to since.
                let step = self.simulation.steps();
                let jump = self.last_jump.clone().filter(|jump| jump.0 == step);
                self.saved[slot] =
                    Some((self.simulation.snapshot(), jump.map_or(Event::Rewind(step), |jump| jump.1)));
            }
            Command::Restore(slot) => {
                let Some(saved) = self.saved[slot].take() else { return };
                self.record_event(&saved.1);
                self.simulation.rewind_to_snapshot(&saved.0);
                self.saved[slot] = Some(saved);
            }
        }
    }

    /// Rewinds a live drive by a few seconds, and records that as an event.
    pub(super) fn rewind(&mut self) {
        let Some((step, words)) = self.rewind_buffer.as_mut().and_then(RewindBuffer::rewind) else { return };
        let event = Event::Rewind(*step);
        self.recorder.iter_mut().for_each(|recorder| recorder.before_event(&event, &self.simulation));
        self.simulation.rewind_to(words);
        self.last_jump = Some((self.simulation.steps(), event));
    }

    /// Switches to the edited simulation, and transfers the current state to it. It ignores the edit during a
    /// replay, or if the new vehicle needs a higher step rate than the current one.
    pub(super) fn edit(&mut self, VehicleEdit { mut simulation, setup }: VehicleEdit) {
        if self.player().is_none() && simulation.allows_rate(self.simulation.rate_hz()) {
            self.record_event(&Event::Edit(setup));
            simulation.transfer_state_from(&self.simulation);
            (self.simulation, self.saved, self.last_jump) = (simulation, Default::default(), None);
            self.rewind_buffer.iter_mut().for_each(RewindBuffer::clear);
        }
    }

    /// Seeks to `time` (s) if a replay is playing, and otherwise does nothing.
    pub fn seek(&mut self, time: f64) -> Result<(), Error> {
        if let InputSource::Replay(player) = &mut self.source {
            player.seek(time, &mut self.simulation)
        } else {
            Ok(())
        }
    }

    /// Ends the replay at the current step and hands control to the devices. Any recording starts with a copy
    /// of the replay up to here. Returns false if no replay is playing, or if it is a rerun or plays stored
    /// poses.
    pub fn take_over(&mut self) -> bool {
        let InputSource::Replay(player) = &self.source else { return false };
        if player.uses_stored_poses() || player.is_rerun() {
            return false;
        }
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.begin_after(player.replay.clone(), &self.simulation));
        self.rewind_buffer.iter_mut().for_each(|buffer| buffer.record(&self.simulation));
        self.simulation.release_all();
        self.source = InputSource::TakenOver;
        true
    }

    /// Completes the recording, if there is one.
    pub fn finish_recording(&mut self) -> Result<(), String> {
        self.take_over();
        self.recorder.take().map_or(Ok(()), |recorder| recorder.finish(&self.simulation))
    }
}
