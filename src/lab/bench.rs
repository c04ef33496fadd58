//! Measures the wall-clock time of a scenario's steps, and of each stage within them.

use crate::physics::Stage;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::runtime::{DurationHistogram, DurationStats};
use crate::sim::{Error, Scenario, Simulation};

/// The benchmark result of one scene, as `grouser bench` prints it.
#[derive(Serialize)]
pub struct Timing {
    name: String,
    bodies: usize,
    steps: u64,
    step_us: DurationStats,
    /// The highest physics rate at which 99% of the steps would finish in real time.
    holds_hz: f64,
    /// Statistics like those of `step_us`, for each stage by name.
    stages: serde_json::Map<String, serde_json::Value>,
}

/// Benchmarks `duration` simulated seconds of the scenario. Reading the clock slows a step slightly, so the
/// stages are timed in a second pass over the same drive.
pub fn time_steps(name: String, scenario: &Scenario, rate_hz: f64, duration: f64) -> Result<Timing, Error> {
    let (mut simulation, steps) = (Simulation::new(scenario, rate_hz)?, ((duration * rate_hz) as u64).max(1));
    let (mut step_times, mut stage_times) =
        (DurationHistogram::default(), Stage::NAMES.map(|_| DurationHistogram::default()));
    for _ in 0..steps {
        let (input, start) = (simulation.scripted_input().unwrap_or_default(), Instant::now());
        simulation.step(&input)?;
        step_times.record(start.elapsed());
    }
    simulation.reset();
    for _ in 0..steps {
        let (input, mut spent, mut last) = (
            simulation.scripted_input().unwrap_or_default(),
            [Duration::ZERO; Stage::NAMES.len()],
            Instant::now(),
        );
        simulation.step_in_stages(&input, &mut |stage| {
            let before = std::mem::replace(&mut last, Instant::now());
            spent[stage as usize] += last - before;
        })?;
        stage_times.iter_mut().zip(spent).for_each(|(times, spent)| times.record(spent));
    }
    let stages = Stage::NAMES
        .iter()
        .zip(&stage_times)
        .map(|(&name, times)| (name.into(), serde_json::json!(times.stats_us())));
    let (step_us, bodies) = (
        step_times.stats_us().unwrap_or_default(),
        simulation.world().bodies().iter().filter(|body| body.is_present()).count(),
    );
    Ok(Timing {
        name,
        bodies,
        steps,
        holds_hz: (1e6 / step_us.p99).floor(),
        step_us,
        stages: stages.collect(),
    })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(out, "{}: {} bodies, and it holds {} Hz", self.name, self.bodies, self.holds_hz)?;
        write!(out, "  {:14}{:>9}{:>9}{:>9}{:>9}", "µs", "mean", "p50", "p99", "max")?;
        let step_times = serde_json::json!(self.step_us);
        self.stages
            .iter()
            .map(|(name, times)| (name.as_str(), times))
            .chain([("step", &step_times)])
            .try_for_each(|(name, times)| {
                let cells = ["mean", "p50", "p99", "max"]
                    .map(|key| format!("{:9.1}", times[key].as_f64().unwrap_or(0.0)));
                write!(out, "\n  {:14}{}", name.replace('_', " "), cells.concat())
            })
    }
}
