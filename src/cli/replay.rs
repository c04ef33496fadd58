//! `grouser replay` and its subcommands. `play` is `grouser drive` with a replay as its scenario.

use std::collections::BTreeMap;

use serde_json::json;

use super::args::ReplayCommand;
use super::{Failure, print_report, print_result};
use crate::app::{self, ExportArgs, MAX_THREADS, open_replay};
use crate::files::InputError;
use crate::replay::{self, ENGINE, Replay};

pub fn replay(command: ReplayCommand, json: bool) -> Result<(), Failure> {
    match command {
        ReplayCommand::Play(args) => {
            let name = args.run.scene.scenario.as_deref().unwrap_or_default();
            if !Replay::has_replay_extension(name) {
                return Err(InputError::new(format!(
                    "cannot play {name}: a replay's name must end in .mcap"
                ))
                .into());
            }
            print_report(app::drive(&args), json)
        }
        ReplayCommand::Verify { file, threads } => {
            let replay = open_replay(&file)?;
            let verdict = threads.pool(MAX_THREADS)?.install(|| replay::verify(&replay))?;
            if json || verdict.verified {
                print_result(json, &verdict, format!("{}: {verdict}", replay.name))?;
            }
            if verdict.verified { Ok(()) } else { Err(Failure::Run(format!("{}: {verdict}", replay.name))) }
        }
        ReplayCommand::Export(args) => export(&args, json),
        ReplayCommand::Info { file } => info(&open_replay(&file)?, json),
        ReplayCommand::Diff { a, b } => {
            let difference = replay::diff(&mut open_replay(&a)?, &mut open_replay(&b)?)?;
            print_result(json, &difference, &difference)
        }
    }
}

fn export(args: &ExportArgs, json: bool) -> Result<(), Failure> {
    if args.is_to_stdout() && json {
        return Err(InputError::new("with --json, name a file: --telemetry, --inputs or --files").into());
    }
    let exported = app::export(args)?;
    if args.is_to_stdout() {
        return Ok(());
    }
    print_result(json, &exported, format!("wrote {}", exported.written.join(", ")))
}

fn info(replay: &Replay, as_json: bool) -> Result<(), Failure> {
    let (setup, hash) = (replay.setup_at(0), replay.state_hash().map(|hash| format!("{hash:016x}")));
    let (selection, files) = (&setup.selection, setup.selection.files.contents());
    let files: Vec<String> = files.keys().map(ToString::to_string).collect();
    let overrides: Vec<&str> = selection.overrides.iter().map(|edit| edit.text.as_str()).collect();
    let event = |(step, time, event): &(u64, f64, replay::Event)| json!({ "step": step, "time": time, "kind": event.kind() });
    let result = json!({
        "format": setup.format(), "version": setup.version(), "engine": setup.engine(),
        "engine_differs": !replay.has_current_engine(), "cut_short": replay.is_cut_short(), "damage": replay.damage(),
        "steps": replay.steps(), "sim_time": replay.duration(), "rate": setup.rate_hz(), "state_hash": hash,
        "scenario": selection.scenario, "overrides": overrides, "files": files,
        "events": replay.events().iter().map(event).collect::<Vec<_>>(),
        "snapshots": replay.snapshot_count(), "telemetry_rows": replay.row_count(), "channels": setup.channels(),
    });

    let mut counts = BTreeMap::new();
    replay.events().iter().for_each(|(.., event)| *counts.entry(event.kind()).or_insert(0) += 1);
    let events: Vec<String> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let engine = if replay.has_current_engine() {
        String::new()
    } else {
        format!(", which differs from this one, {ENGINE}")
    };
    let ending = if replay.is_cut_short() { ", and cut short" } else { "" };
    let rows = [
        (
            "recorded",
            format!(
                "by grouser {} in format {}, with engine {}{engine}",
                setup.version(),
                setup.format(),
                setup.engine()
            ),
        ),
        (
            "length",
            format!(
                "{:.3} s in {} steps from {} Hz{ending}",
                replay.duration(),
                replay.steps(),
                setup.rate_hz()
            ),
        ),
        ("files", files.join("\n            ")),
        ("--set", overrides.join(" ")),
        ("events", events.join(", ")),
        (
            "stored",
            format!(
                "{} snapshots, and {} rows of {} channels",
                replay.snapshot_count(),
                replay.row_count(),
                setup.channels().len()
            ),
        ),
        ("state hash", hash.unwrap_or_default()),
    ];
    let lines: Vec<_> = rows
        .iter()
        .filter(|row| !row.1.is_empty())
        .map(|(name, text)| format!("{name:<11} {text}"))
        .collect();
    print_result(as_json, &result, lines.join("\n"))
}
