//! The grammar of `replay` and `test`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::args::{DriveArgs, TELEMETRY_RATES_HZ, Threads, number};

#[derive(Subcommand)]
pub enum ReplayCommand {
    /// Watch it, scrub through it and take over. With --set or --vehicle, the original is a ghost
    #[command(mut_arg("scenario", |file| file.required(true).value_name("FILE.mcap").help("The replay")))]
    Play(Box<DriveArgs>),
    /// Simulate it again, and name the first step and body that differ
    Verify {
        #[arg(value_name = "FILE.mcap")]
        file: PathBuf,
        #[command(flatten)]
        threads: Threads,
    },
    /// Write its telemetry or its inputs as CSV. With no file named, the telemetry goes to stdout
    Export(ExportArgs),
    /// Say what it holds
    Info {
        #[arg(value_name = "FILE.mcap")]
        file: PathBuf,
    },
    /// Show where two replays part, and by how much
    Diff { a: PathBuf, b: PathBuf },
}

#[derive(Args)]
pub struct ExportArgs {
    #[arg(value_name = "FILE.mcap")]
    pub file: PathBuf,
    /// Write the telemetry to this file
    #[arg(long, visible_alias = "output", value_name = "FILE.csv")]
    pub telemetry: Option<PathBuf>,
    /// Telemetry rows each second; at most one is written for each step
    #[arg(long, value_name = "HZ", default_value = "100", allow_negative_numbers = true, value_parser = number(TELEMETRY_RATES_HZ))]
    pub telemetry_rate: f64,
    /// Give the rounded rows that the file holds, and do not simulate
    #[arg(long, conflicts_with = "telemetry_rate")]
    pub stored: bool,
    /// Write the inputs to this file, as a script
    #[arg(long, value_name = "FILE.csv")]
    pub inputs: Option<PathBuf>,
    /// Write the vehicle, the terrain and all its other files into this folder
    #[arg(long, value_name = "FOLDER")]
    pub files: Option<PathBuf>,
    /// Replace files that are there already
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub threads: Threads,
}

#[derive(Args)]
pub struct TestArgs {
    /// Scenarios, replays, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Write a JUnit report to this file
    #[arg(long, value_name = "FILE.xml")]
    pub junit: Option<PathBuf>,
    /// Let --junit replace a file that is not an earlier report
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    /// Record again each replay that is missing or no longer matches
    #[arg(long)]
    pub update: bool,
    #[command(flatten)]
    pub threads: Threads,
}
