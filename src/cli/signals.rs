//! `grouser signals`: lists the signals of a scenario, or writes the reference page of all of them.

use super::args::SignalsArgs;
use super::{Failure, print_result};
use crate::app::DEFAULT_RUN_SCENARIO;
use crate::files::{InputError, Kind};
use crate::replay::Replay;
use crate::signals::{Direction, Signal};
use crate::sim::{DEFAULT_RATE_HZ, Scenario, Selection, Simulation};

/// The opening of docs/signals.md, which `--reference` generates.
const INTRODUCTION: &str = "# Signals

To list the signals of your vehicle, run `grouser signals --vehicle my-car.toml`. One name serves in
[input scripts](commands.md#input-scripts), [telemetry](commands.md#telemetry), expectations, `sweep`, `fit` and
[the library](library.md). Axes follow ISO 8855: x forward, y left, z up.

Every signal can be read. An `input` can also be written, an `output` is a telemetry column, and `both` is both.
In a name, `N` counts from 0 at the front,
`SIDE` is `left`, `right` or a single wheel's `centre`, and `NAME` is the name that the scenario gives. A trailer has the signals of a chassis and
of wheels too, with `trailer_` before their names; a second trailer's start with `trailer2_`, and so on. All of another vehicle's signals have `vehicle_NAME_`.

A script drives one vehicle, so its headings have no `vehicle_NAME_`, and it writes the automatic gear as `D`.

`grouser signals --reference` writes this page from the code.
";

pub fn signals(args: &SignalsArgs, json: bool) -> Result<(), Failure> {
    if args.reference {
        return print_result(false, &(), reference()?);
    }
    if let Some(name) = args.model.scenario.as_deref().filter(|name| Replay::has_replay_extension(name)) {
        return Err(InputError::at(
            "`signals` takes a scenario; for a replay's channels, use `replay info --json`",
            name,
        )
        .into());
    }
    let signals = signals_of(&args.model.selection())?;
    let width = signals.iter().map(|signal| signal.name.chars().count()).max().unwrap_or(0).min(60);
    let line = |signal: &Signal| {
        format!("{:width$}  {:6}  {:6}  {}", signal.name, signal.unit, direction(signal), meaning(signal))
    };
    let lines: Vec<_> = signals.iter().map(line).collect();
    print_result(json, &serde_json::json!({ "signals": signals }), lines.join("\n"))
}

fn signals_of(selection: &Selection) -> Result<Vec<Signal>, Failure> {
    Ok(Simulation::unsettled(&Scenario::load(selection, DEFAULT_RUN_SCENARIO)?, DEFAULT_RATE_HZ)?
        .signals()
        .to_vec())
}

fn direction(signal: &Signal) -> &'static str {
    match signal.direction {
        Direction::Input => "input",
        Direction::Output => "output",
        Direction::Both => "both",
    }
}

/// The signal's description, followed by its range if it has one.
fn meaning(signal: &Signal) -> String {
    let range = signal.range.map(|[min, max]| format!(" From {min} to {max}."));
    format!("{}{}", signal.description, range.unwrap_or_default())
}

/// Generates the Markdown page of every signal of the built-in vehicles and scenarios, and of a timed course with targets.
fn reference() -> Result<String, Failure> {
    let names = |kind: Kind| kind.names().into_iter().map(|name| Some(name.to_owned()));
    let selections = [Selection { terrain: Some("tank-course".into()), ..Selection::default() }]
        .into_iter()
        .chain(names(Kind::Vehicle).map(|vehicle| Selection { vehicle, ..Selection::default() }))
        .chain(names(Kind::Scenario).map(|scenario| Selection { scenario, ..Selection::default() }));
    let mut groups: Vec<Vec<Signal>> = Vec::new();
    for selection in selections {
        let is_repeat = |signal: &Signal| {
            signal.pattern.starts_with("vehicle_NAME_")
                || (signal.pattern.starts_with("trailer_") && signal.group != "Trailer")
        };
        for signal in signals_of(&selection)?.into_iter().filter(|signal| !is_repeat(signal)) {
            match groups.iter_mut().find(|group| group[0].group == signal.group) {
                Some(group)
                    if group
                        .iter()
                        .any(|known| (&known.pattern, known.unit) == (&signal.pattern, signal.unit)) => {}
                Some(group) => group.push(signal),
                None => groups.push(vec![signal]),
            }
        }
    }
    let mut page = INTRODUCTION.to_owned();
    for group in groups {
        page += &format!(
            "\n## {}\n\n| Signal | Unit | Direction | Meaning |\n|---|---|---|---|\n",
            group[0].group
        );
        for signal in &group {
            page += &format!(
                "| `{}` | {} | {} | {} |\n",
                signal.pattern,
                signal.unit,
                direction(signal),
                meaning(signal)
            );
        }
    }
    Ok(page.trim_end().into())
}
