//! The command line's grammar.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

pub use super::lab_args::{FitArgs, MeasureArgs, SweepArgs};
pub use super::replay_args::{ReplayCommand, TestArgs};
use crate::app::{DriveArgs, RunArgs, SceneArgs, ScreenshotArgs, number};
use crate::files::Override;
use crate::sim::LONGEST_DURATION;
use crate::vehicle::tyre::TEST_TRACK_FRICTION;

/// A real-time vehicle simulator. With no command, it drives.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub drive: DriveArgs,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Drive in real time, in a window
    Drive(DriveArgs),
    /// Simulate with no window, as fast as possible
    Run(RunArgs),
    /// Read vehicle, terrain, scenario, control-profile, tyre, mesh or input files, and report on them
    Check {
        /// Paths, or names of built-ins
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
    },
    /// List pads, wheels, pedals and serial ports, with what they read
    Devices {
        /// Keep the values on the screen up to date, until Ctrl-C
        #[arg(long)]
        watch: bool,
    },
    /// Find the controls of a wheel, pedals and shifter, and save a profile for each device
    Calibrate(CalibrateArgs),
    /// List the built-in vehicles, terrains, scenarios and input scripts
    List,
    /// List the input and output signals of a vehicle or a scenario, with their units
    Signals(SignalsArgs),
    /// Simulate up to a time, and save a picture of it
    Screenshot(ScreenshotArgs),
    /// Play, verify, export, describe or compare recorded drives
    #[command(subcommand)]
    Replay(ReplayCommand),
    /// Run scenarios that have expectations, and verify replays
    Test(TestArgs),
    /// Write a vehicle file: a commented starter, a copy of a built-in, or a setup
    New(NewArgs),
    /// Print the JSON Schema of a vehicle or a terrain file, for editors
    Schema(SchemaArgs),
    /// Drive standard manoeuvres, and report their figures
    Measure(MeasureArgs),
    /// Measure or run many variants on all cores, into a CSV file
    Sweep(SweepArgs),
    /// Adjust keys until a vehicle meets target figures or a logged drive
    Fit(FitArgs),
    /// Time the step and its stages on this machine, for the usual scenes or for one
    Bench(BenchArgs),
    /// Print a tyre's curves, and plot them
    Tyre(TyreArgs),
    /// Print a script that makes a shell complete these commands
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct BenchArgs {
    #[command(flatten)]
    pub scene: SceneArgs,
    /// Simulated time for each scene
    #[arg(long, value_name = "SECONDS", default_value = "5", allow_negative_numbers = true, value_parser = number(0.0..=LONGEST_DURATION))]
    pub duration: f64,
}

#[derive(Args)]
pub struct SignalsArgs {
    /// A built-in scenario, or a path [default: test-pad, which has the sedan]
    pub scenario: Option<String>,
    /// A built-in vehicle, or a path
    #[arg(long, value_name = "NAME|FILE")]
    pub vehicle: Option<String>,
    /// A built-in terrain, or a path. A circuit adds the lap signals
    #[arg(long, value_name = "NAME|FILE")]
    pub terrain: Option<String>,
    /// Override a key, as in vehicle.chassis.mass=1800
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Print the signals of all vehicles and scenarios, as Markdown
    #[arg(long, exclusive = true)]
    pub reference: bool,
}

#[derive(Args)]
pub struct NewArgs {
    #[arg(value_name = "FILE.toml")]
    pub file: PathBuf,
    /// Copy this built-in vehicle
    #[arg(long, visible_alias = "from", value_name = "NAME")]
    pub copy: Option<String>,
    /// Extend this vehicle, and change nothing yet
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "copy")]
    pub extends: Option<String>,
    /// Replace a file that is there already
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct SchemaArgs {
    #[arg(default_value = "vehicle", value_parser = ["vehicle", "terrain"])]
    pub kind: String,
    /// Print every key with its unit and default, as Markdown
    #[arg(long)]
    pub reference: bool,
}

#[derive(Args)]
pub struct CalibrateArgs {
    /// How far the wheel turns from lock to lock
    #[arg(long, value_name = "DEGREES", value_parser = number(10.0..=3000.0))]
    pub rotation: Option<f64>,
    /// What the wheel's motor gives at full strength. Without this there is no force feedback
    #[arg(long, value_name = "N·M", value_parser = number(0.1..=300.0))]
    pub peak_torque: Option<f64>,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct TyreArgs {
    /// A .tir file, or a vehicle
    pub file: String,
    /// Of a vehicle, counted from 0
    #[arg(long, value_name = "N", default_value = "0")]
    pub axle: usize,
    /// Loads, with commas between [default: half, one and one and a half times the nominal load]
    #[arg(long, value_name = "NEWTONS", value_delimiter = ',', value_parser = number(1.0..=1e7))]
    pub load: Vec<f64>,
    /// Positive with its top to the right
    #[arg(long, value_name = "RAD", default_value = "0", value_parser = number(-0.5..=0.5))]
    pub camber: f64,
    /// Held while the slip ratio is swept
    #[arg(long, value_name = "RAD", default_value = "0", value_parser = number(-1.5..=1.5))]
    pub slip_angle: f64,
    /// Held while the slip angle is swept
    #[arg(long, value_name = "RATIO", default_value = "0", value_parser = number(-1.0..=10.0))]
    pub slip_ratio: f64,
    /// Of the ground; a file's own curves are those at 0.9
    #[arg(long, value_name = "MU", default_value_t = TEST_TRACK_FRICTION, value_parser = number(0.01..=10.0))]
    pub friction: f64,
    /// Forwards
    #[arg(long, value_name = "M/S", default_value = "16.7", value_parser = number(1.0..=200.0))]
    pub speed: f64,
    /// Save a plot of the curves
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// Let --plot replace a file that is not a tyre plot
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}
