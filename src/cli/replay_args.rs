//! The grammar of `replay` and `test`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::app::{DriveArgs, ExportArgs, Threads};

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
