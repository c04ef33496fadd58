//! The options of the commands that read measured data: `compare`, `fit` and `road-load`. The doc comments on the
//! fields are the `--help` texts.

use std::path::PathBuf;

use clap::Args;

use super::lab_args::{DEFAULT_VEHICLE, LabArgs, manoeuvre_help};
use crate::app::{TELEMETRY_RATES_HZ, number_in};
use crate::lab::compare::DEFAULT_FILTER_HZ;
use crate::lab::fit::Target;
use crate::lab::log::Map;
use crate::lab::variation::Variation;
use crate::sim::MAX_DURATION;

// How `compare` and `fit` read, drive and score a log.
#[derive(Args)]
pub struct LogArgs {
    /// Name a log's column, with any sign, scale or unit, as in yaw_rate=-Gyro, brake=BRK/60 or 'vx=V (km/h)'
    #[arg(long, value_name = "SIGNAL=COLUMN", requires = "log")]
    pub map: Vec<Map>,
    /// Signals to score [default: vx, vy or side_slip, ax, ay, yaw_rate, roll, pitch, engine_rpm and any that --map names]
    #[arg(long, value_name = "NAME,...", requires = "log", value_delimiter = ',')]
    pub channel: Vec<String>,
    /// Follow the log's speed even if it has pedals
    #[arg(long, requires = "log")]
    pub follow_speed: bool,
    /// Start this long after a log's first row
    #[arg(long, value_name = "SECONDS", requires = "log", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub from: Option<f64>,
    /// End this long after a log's first row
    #[arg(long, value_name = "SECONDS", requires = "log", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub to: Option<f64>,
    /// Filter the log and the simulation at this frequency before scoring them; 0 turns the filter off
    #[arg(long, value_name = "HZ", default_value_t = DEFAULT_FILTER_HZ, requires = "log", allow_negative_numbers = true, value_parser = number_in(0.0..=1000.0))]
    pub filter: f64,
    /// Restart the vehicle from the log this often; 0 drives it in one piece [default: 0, and `fit` chooses]
    #[arg(long, value_name = "SECONDS", requires = "log", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub window: Option<f64>,
    /// Terrain on which the logs were driven [default: flat, or a replay's own]
    #[arg(long, value_name = "NAME|FILE", requires = "log")]
    pub terrain: Option<String>,
    /// Write a page with overlays, residuals and a g-g diagram to this file
    #[arg(long, value_name = "FILE.html", requires = "log")]
    pub html: Option<PathBuf>,
}

#[derive(Args)]
pub struct CompareArgs {
    /// Built-in vehicle or vehicle file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_VEHICLE)]
    pub vehicle: String,
    /// Logged drive: a logger's CSV or VBO file, or a replay
    #[arg(long, value_name = "FILE")]
    pub log: PathBuf,
    #[command(flatten)]
    pub logs: LogArgs,
    /// Write the simulation's telemetry to this CSV file
    #[arg(long, value_name = "FILE.csv")]
    pub telemetry: Option<PathBuf>,
    /// Telemetry rows per simulated second, up to one for each physics step
    #[arg(long, value_name = "HZ", default_value = "100", allow_negative_numbers = true, value_parser = number_in(TELEMETRY_RATES_HZ))]
    pub telemetry_rate: f64,
    /// Let --html and --telemetry replace files that are not earlier results of their kind
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub lab: LabArgs,
}

#[derive(Args)]
#[command(after_help = manoeuvre_help())]
pub struct FitArgs {
    /// Built-in vehicle or vehicle file to fit
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_VEHICLE)]
    pub vehicle: String,
    /// Key to adjust, or curve to scale, with optional bounds; repeat for several [default bounds: half to twice its value]
    #[arg(long, required = true, value_name = "KEY[=LOW..HIGH]")]
    pub vary: Vec<Variation>,
    /// Figure of `grouser measure` to match, in SI or with a unit, as in top_speed=214km/h
    #[arg(long, value_name = "FIGURE=VALUE", required_unless_present = "log")]
    pub target: Vec<Target>,
    /// Logged drive to match: a logger's CSV or VBO file, or a replay; repeat for several
    #[arg(long, value_name = "FILE")]
    pub log: Vec<PathBuf>,
    /// Logged drive to score the fitted vehicle on, but not to fit; repeat for several
    #[arg(long, value_name = "FILE", requires = "log")]
    pub validate: Vec<PathBuf>,
    #[command(flatten)]
    pub logs: LogArgs,
    /// Keep the vehicle's [logger] table as it is, instead of estimating the logger's offsets, delays and place
    #[arg(long, requires = "log")]
    pub fixed_logger: bool,
    /// Fit a log even if its columns seem to contradict each other
    #[arg(long, requires = "log")]
    pub trust_columns: bool,
    /// Write a vehicle file that extends --vehicle with the fitted values
    #[arg(long, value_name = "FILE.toml")]
    pub output: Option<PathBuf>,
    /// Let --output replace an existing file, and --html one that is not an earlier page
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub lab: LabArgs,
}

#[derive(Args)]
pub struct RoadLoadArgs {
    /// The US EPA's Test Car List, saved as CSV
    #[arg(value_name = "FILE.csv")]
    pub list: PathBuf,
    /// Words that the car's make, model or test vehicle must contain
    #[arg(value_name = "WORD")]
    pub words: Vec<String>,
    /// Take the car on this line of the file
    #[arg(long, value_name = "N")]
    pub line: Option<usize>,
    /// Built-in vehicle or vehicle file that --output extends
    #[arg(long, value_name = "NAME|FILE", requires = "output")]
    pub vehicle: Option<String>,
    /// Write a vehicle file that extends --vehicle with the car's road load
    #[arg(long, value_name = "FILE.toml", requires = "vehicle")]
    pub output: Option<PathBuf>,
    /// Let --output replace an existing file
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}
