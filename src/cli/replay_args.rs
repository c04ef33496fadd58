//! The options of `grouser replay` and `grouser test`. The doc comments are the `--help` texts.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::app::{DriveArgs, ExportArgs, Threads};

#[derive(Subcommand)]
pub enum ReplayCommand {
    /// Watch a replay, seek in it and take control. With --set or --vehicle, the original is shown as a ghost
    #[command(mut_arg("scenario", |file| file.required(true).value_name("FILE.mcap").help("Replay to play")))]
    Play(Box<DriveArgs>),
    /// Simulate a replay again, and report the first step and body that differ from the recording
    Verify {
        /// Replay to verify
        #[arg(value_name = "FILE.mcap")]
        file: PathBuf,
        #[command(flatten)]
        threads: Threads,
    },
    /// Export a replay's telemetry, inputs or embedded files, or a file for Foxglove. By default, telemetry goes to stdout as CSV
    Export(ExportArgs),
    /// Print a replay's length, files, events and state hash
    Info {
        /// Replay to describe
        #[arg(value_name = "FILE.mcap")]
        file: PathBuf,
    },
    /// Show where two replays first differ, and by how much
    Diff {
        /// First replay (.mcap)
        a: PathBuf,
        /// Second replay (.mcap)
        b: PathBuf,
    },
}

#[derive(Args)]
pub struct TestArgs {
    /// Scenario files, replays, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Write a JUnit report to this file
    #[arg(long, value_name = "FILE.xml")]
    pub junit: Option<PathBuf>,
    /// Let --junit replace a file that is not an earlier report
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    /// Re-record each replay that is missing or no longer matches
    #[arg(long)]
    pub update: bool,
    /// Override a key of every scenario, or of its vehicle or terrain, as in vehicle.chassis.mass=1800
    #[arg(long = "set", value_name = "KEY=VALUE", conflicts_with = "update")]
    pub overrides: Vec<crate::files::Override>,
    #[command(flatten)]
    pub threads: Threads,
}
