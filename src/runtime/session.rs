//! A simulation with its script, its end, its telemetry and its step timer.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Telemetry;
use super::summary::{StepTimes, Summary};
use crate::input::Script;
use crate::sim::{Divergence, Simulation};
use crate::vehicle::DriverInput;

pub struct Session {
    pub simulation: Simulation,
    script: Option<Script>,
    /// The step at which the script's time is zero.
    script_start: u64,
    last_step: Option<u64>,
    pub telemetry: Option<Telemetry>,
    step_times: StepTimes,
    pub(super) wall_time: Duration,
    pub(super) overruns: u64,
}

impl Session {
    /// With no `duration`, in seconds, it runs until it is stopped.
    pub fn new(simulation: Simulation, script: Option<Script>, duration: Option<f64>) -> Self {
        Self {
            last_step: duration.map(|seconds| (seconds * simulation.rate_hz()).round() as u64),
            simulation,
            script,
            script_start: 0,
            telemetry: None,
            step_times: StepTimes::default(),
            wall_time: Duration::ZERO,
            overruns: 0,
        }
    }

    /// Steps as fast as it can, to the end or until `stop` is set.
    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Divergence> {
        self.begin();
        let start = Instant::now();
        while !self.is_over() && !stop.load(Relaxed) {
            self.step(&self.scripted_input().unwrap_or_default(), true)?;
        }
        self.wall_time = start.elapsed();
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.last_step.is_some_and(|last| self.simulation.steps() >= last)
    }

    pub fn summary(&self) -> Summary {
        Summary::new(&self.simulation, self.wall_time, &self.step_times, self.overruns)
    }

    pub fn scripted_input(&self) -> Option<DriverInput> {
        let time = (self.simulation.steps() - self.script_start) as f64 / self.simulation.rate_hz();
        self.script.as_ref().map(|script| script.at(time))
    }

    pub(super) fn begin(&mut self) {
        self.simulation.warm_up();
        self.sample(true);
    }

    /// Returns how long the step took. `may_wait` lets a slow telemetry file hold it up afterwards.
    pub(super) fn step(&mut self, input: &DriverInput, may_wait: bool) -> Result<Duration, Divergence> {
        let start = Instant::now();
        self.simulation.step(input)?;
        let took = start.elapsed();
        self.step_times.record(took);
        self.sample(may_wait);
        Ok(took)
    }

    pub(super) fn reset(&mut self) {
        self.simulation.reset();
        self.script_start = self.simulation.steps();
    }

    fn sample(&mut self, may_wait: bool) {
        if let Some(telemetry) = &mut self.telemetry {
            telemetry.sample(&self.simulation, may_wait);
        }
    }
}
