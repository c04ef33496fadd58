//! A simulation with its end, its telemetry and its step timer.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Telemetry;
use super::summary::{Durations, Summary};
use crate::sim::{Divergence, Simulation};
use crate::vehicle::DriverInput;

pub struct Session {
    pub simulation: Simulation,
    /// The time at which it is over, s.
    end: Option<f64>,
    pub telemetry: Option<Telemetry>,
    pub(super) step_times: Durations,
    /// In real time: how late each tick began, and how old a rig's input was when a step took it.
    pub(super) wake_delays: Durations,
    pub(super) input_ages: Durations,
    pub(super) worst_residual: f64,
    pub(super) wall_time: Duration,
    pub(super) overruns: u64,
}

impl Session {
    /// With no `duration`, in seconds, it runs until it is stopped.
    pub fn new(simulation: Simulation, duration: Option<f64>) -> Self {
        Self {
            simulation,
            end: duration,
            telemetry: None,
            step_times: Durations::default(),
            wake_delays: Durations::default(),
            input_ages: Durations::default(),
            worst_residual: 0.0,
            wall_time: Duration::ZERO,
            overruns: 0,
        }
    }

    /// Steps as fast as it can, to the end or until `stop` is set.
    pub fn run(&mut self, stop: &AtomicBool) -> Result<(), Divergence> {
        self.begin();
        let start = Instant::now();
        while !self.is_over() && !stop.load(Relaxed) {
            self.step(&self.simulation.scripted_input().unwrap_or_default(), true)?;
        }
        self.wall_time = start.elapsed();
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.end.is_some_and(|end| self.simulation.time() + 0.5 / self.simulation.rate_hz() > end)
    }

    pub fn summary(&self) -> Summary {
        Summary::new(self)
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
        self.worst_residual = self.worst_residual.max(self.simulation.convergence().residual);
        self.sample(may_wait);
        Ok(took)
    }

    fn sample(&mut self, may_wait: bool) {
        if let Some(telemetry) = &mut self.telemetry {
            telemetry.sample(&self.simulation, may_wait);
        }
    }
}
