//! Times a scenario's steps, and their stages.

use crate::physics::Stage;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::runtime::{Durations, Microseconds};
use crate::sim::{Error, Scenario, Simulation};

#[derive(Serialize)]
pub struct Timing {
    name: String,
    bodies: usize,
    steps: u64,
    step_us: Microseconds,
    /// At which 99 steps in 100 would fit their time.
    holds_hz: f64,
    stages: serde_json::Map<String, serde_json::Value>,
}

/// Reading the clock costs a step a little, so the stages are timed in a second pass over the same drive.
pub fn time(name: String, scenario: &Scenario, rate_hz: f64, duration: f64) -> Result<Timing, Error> {
    let (mut simulation, steps) = (Simulation::new(scenario, rate_hz)?, ((duration * rate_hz) as u64).max(1));
    let (mut whole, mut parts) = (Durations::default(), Stage::NAMES.map(|_| Durations::default()));
    for _ in 0..steps {
        let (input, start) = (simulation.scripted_input().unwrap_or_default(), Instant::now());
        simulation.step(&input)?;
        whole.record(start.elapsed());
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
        parts.iter_mut().zip(spent).for_each(|(part, spent)| part.record(spent));
    }
    let stages = Stage::NAMES
        .iter()
        .zip(&parts)
        .map(|(&name, part)| (name.into(), serde_json::json!(part.in_microseconds())));
    let (step_us, bodies) = (
        whole.in_microseconds().unwrap_or_default(),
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
        let whole = serde_json::json!(self.step_us);
        self.stages.iter().map(|(name, times)| (name.as_str(), times)).chain([("step", &whole)]).try_for_each(
            |(name, times)| {
                let cells = ["mean", "p50", "p99", "max"]
                    .map(|key| format!("{:9.1}", times[key].as_f64().unwrap_or(0.0)));
                write!(out, "\n  {:14}{}", name.replace('_', " "), cells.concat())
            },
        )
    }
}
