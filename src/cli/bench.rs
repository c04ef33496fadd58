//! `grouser bench`: times the physics step in the standard scenes, or in the one that the options select.

use super::args::BenchArgs;
use super::{Failure, print_result};
use crate::app::{DEFAULT_RUN_SCENARIO, MAX_THREADS};
use crate::files::InputError;
use crate::lab::bench::time_steps;
use crate::sim::{DEFAULT_RATE_HZ, Scenario, Selection};

/// The scenes that are timed by default, as `[scenario, vehicle, terrain]`. An empty name selects nothing.
const DEFAULT_SCENES: [[&str; 3]; 6] = [
    ["", "sedan", "flat"],
    ["", "truck-8x8", "off-road"],
    ["", "m113", "proving-ground"],
    ["", "mbt", "proving-ground"],
    ["tank-vs-wall", "", ""],
    ["soft-bodies", "", ""],
];

pub fn bench(args: &BenchArgs, json: bool) -> Result<(), Failure> {
    if args.scene.laps.is_some() {
        return Err(InputError::new("`bench` drives by a script, and takes no --laps").into());
    }
    let (requested, pool) = (args.scene.selection(), args.scene.threads.pool(MAX_THREADS)?);
    let selection_of = |names: [&str; 3]| {
        let [scenario, vehicle, terrain] = names.map(|name| (!name.is_empty()).then(|| name.into()));
        Selection { scenario, vehicle, terrain, ..Selection::default() }
    };
    let is_named = requested.scenario.is_some() || requested.inputs.is_some() || requested.has_changes();
    let mut timings = Vec::new();
    for mut selection in if is_named { vec![requested] } else { DEFAULT_SCENES.map(selection_of).into() } {
        if selection.scenario.is_none() {
            selection.inputs.get_or_insert("demo".into());
        }
        let names: Vec<&str> = [&selection.scenario, &selection.vehicle, &selection.terrain]
            .into_iter()
            .filter_map(Option::as_deref)
            .collect();
        let (name, scenario) = (
            if names.is_empty() { DEFAULT_RUN_SCENARIO.into() } else { names.join(" on ") },
            Scenario::load(&selection, DEFAULT_RUN_SCENARIO)?,
        );
        timings.push(pool.install(|| {
            time_steps(name, &scenario, args.scene.rate.unwrap_or(DEFAULT_RATE_HZ), args.duration)
        })?);
    }
    let text: Vec<String> = timings.iter().map(ToString::to_string).collect();
    print_result(
        json,
        &serde_json::json!({ "threads": pool.current_num_threads(), "scenes": timings }),
        text.join("\n"),
    )
}
