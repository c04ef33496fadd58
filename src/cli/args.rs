//! The list of commands, and the options of the smaller ones. The doc comments are the `--help` texts.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

pub use super::lab_args::{MeasureArgs, SweepArgs};
use super::log_args::{CompareArgs, FitArgs, RoadLoadArgs};
use super::model_args::ModelArgs;
pub use super::replay_args::{ReplayCommand, TestArgs};
use crate::app::{DriveArgs, RunArgs, SceneArgs, ScreenshotArgs, number_in};
use crate::files::Override;
use crate::sim::MAX_DURATION;
use crate::vehicle::tyre::TEST_TRACK_FRICTION;

/// A real-time vehicle simulator. Without a command, it runs `drive`.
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
    /// Simulate as fast as possible, without a window
    Run(RunArgs),
    /// Validate and summarise vehicle, terrain, scenario, control profile, tyre, mesh, road or input files
    Check {
        /// Files to check, or names of built-ins
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
        /// Print a terrain's height at each row of this CSV file, which has `x` and `y` columns
        #[arg(long, value_name = "POINTS.csv")]
        probe: Option<String>,
    },
    /// Write the DBC file of the messages that `--can` uses by default, or check a map of your own
    Dbc(super::dbc::DbcArgs),
    /// Write a co-simulation FMU of a vehicle and a terrain, for Simulink and other tools
    Fmu(super::fmu::FmuArgs),
    /// List gamepads, wheels and pedals with their current values, and serial ports
    Devices {
        /// Refresh the values continuously, until Ctrl-C
        #[arg(long)]
        watch: bool,
    },
    /// Calibrate a wheel, pedals and shifter interactively, and save a profile for each device
    Calibrate(CalibrateArgs),
    /// List the built-in vehicles, terrains, scenarios and input scripts
    List,
    /// List the input and output signals of a vehicle or a scenario, with their units
    Signals(SignalsArgs),
    /// Simulate up to a given time, and save a picture of the scene
    Screenshot(ScreenshotArgs),
    /// Play, verify, export, describe or compare recorded drives
    #[command(subcommand)]
    Replay(ReplayCommand),
    /// Check scenarios against their `[[expect]]` tables, and verify replays
    Test(TestArgs),
    /// Create a vehicle file: a commented template, a copy of a built-in, or an extension of a vehicle
    New(NewArgs),
    /// Print the JSON Schema of a vehicle or a terrain file, for editors
    Schema(SchemaArgs),
    /// Measure a vehicle's performance in standard manoeuvres, such as braking and cornering
    Measure(MeasureArgs),
    /// Run a parameter sweep on all cores, and write the results to a CSV file
    Sweep(SweepArgs),
    /// Drive a vehicle through a real car's log, and score how well each channel matches
    Compare(CompareArgs),
    /// Adjust a vehicle's parameters to match target figures or logged drives
    Fit(FitArgs),
    /// Look up a car's coast-down coefficients in the EPA's Test Car List, and give them to a vehicle
    RoadLoad(RoadLoadArgs),
    /// Time the physics step and its stages on this machine, in six standard scenes or a given one
    Bench(BenchArgs),
    /// Print or plot a tyre's force and moment curves
    Tyre(TyreArgs),
    /// Sweep an axle through its travel and steering, as a kinematics rig does
    Kc(KcArgs),
    /// Print a shell completion script
    Completions {
        /// Shell to write the script for
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct BenchArgs {
    #[command(flatten)]
    pub scene: SceneArgs,
    /// Simulated time to benchmark in each scene
    #[arg(long, value_name = "SECONDS", default_value = "5", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub duration: f64,
}

#[derive(Args)]
pub struct SignalsArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Print the signals of all built-in vehicles and scenarios, as Markdown
    #[arg(long, exclusive = true)]
    pub reference: bool,
}

#[derive(Args)]
pub struct KcArgs {
    /// Built-in vehicle or vehicle file
    #[arg(long, value_name = "NAME|FILE", default_value = "sedan")]
    pub vehicle: String,
    /// The axle to sweep, counted from 0 at the front
    #[arg(long, value_name = "N", default_value = "0")]
    pub axle: usize,
    /// Override a key of the vehicle, as in vehicle.axle.0.geometry.toe=0.002
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Save the left wheel's whole sweep to this CSV file, in SI units and radians
    #[arg(long, value_name = "FILE.csv")]
    pub csv: Option<PathBuf>,
    /// Save a plot of the curves to this SVG file
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// Let --csv and --plot replace files that are not earlier sweeps
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct NewArgs {
    /// Vehicle file to create
    #[arg(value_name = "FILE.toml")]
    pub file: PathBuf,
    /// Start from a copy of this built-in vehicle
    #[arg(long, visible_alias = "from", value_name = "NAME")]
    pub copy: Option<String>,
    /// Create a file that inherits every key from this vehicle, ready for your changes
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "copy")]
    pub extends: Option<String>,
    /// Replace existing files
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct SchemaArgs {
    /// Kind of file to describe
    #[arg(default_value = "vehicle", value_parser = ["vehicle", "terrain"])]
    pub kind: String,
    /// Print a Markdown table of every key, with its unit and default, instead of the schema
    #[arg(long)]
    pub reference: bool,
}

#[derive(Args)]
pub struct CalibrateArgs {
    /// Rotation range of the wheel, from lock to lock
    #[arg(long, value_name = "DEGREES", value_parser = number_in(10.0..=3000.0))]
    pub rotation: Option<f64>,
    /// Torque of the wheel's motor at full strength; force feedback stays off without this
    #[arg(long, value_name = "N·M", value_parser = number_in(0.1..=300.0))]
    pub peak_torque: Option<f64>,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct TyreArgs {
    /// Tyre file (.tir), built-in vehicle or vehicle file
    pub file: String,
    /// For a vehicle, the axle whose tyre to use, counted from 0 at the front
    #[arg(long, value_name = "N", default_value = "0")]
    pub axle: usize,
    /// Vertical loads, separated by commas [default: 0.5, 1 and 1.5 times the nominal load]
    #[arg(long, value_name = "NEWTONS", value_delimiter = ',', value_parser = number_in(1.0..=1e7))]
    pub load: Vec<f64>,
    /// Camber angle, positive when the top of the tyre leans to the right
    #[arg(long, value_name = "RAD", default_value = "0", value_parser = number_in(-0.5..=0.5))]
    pub camber: f64,
    /// Slip angle held during the sweep of slip ratio
    #[arg(long, value_name = "RAD", default_value = "0", value_parser = number_in(-1.5..=1.5))]
    pub slip_angle: f64,
    /// Slip ratio held during the sweep of slip angle
    #[arg(long, value_name = "RATIO", default_value = "0", value_parser = number_in(-1.0..=10.0))]
    pub slip_ratio: f64,
    /// Friction coefficient of the ground; a tyre file is taken as measured on 0.9, dry asphalt, and is scaled from that
    #[arg(long, value_name = "MU", default_value_t = TEST_TRACK_FRICTION, value_parser = number_in(0.01..=10.0))]
    pub friction: f64,
    /// Forward speed of the tyre
    #[arg(long, value_name = "M/S", default_value = "16.7", value_parser = number_in(1.0..=200.0))]
    pub speed: f64,
    /// Save a plot of the curves to this SVG file
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// Let --plot replace a file that is not an earlier tyre plot
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}
