//! The grammar of `measure`, `sweep` and `fit`.

use std::path::PathBuf;

use clap::Args;

use crate::app::{Threads, number};
use crate::files::{InputError, Override};
use crate::lab::fit::Target;
use crate::lab::measure::{MANOEUVRES, Manoeuvre};
use crate::lab::variation::Variation;
use crate::sim::{DEFAULT_RATE_HZ, LONGEST_DURATION, RATES_HZ};

pub const DEFAULT_VEHICLE: &str = "sedan";

fn figures() -> String {
    let line = |manoeuvre: &Manoeuvre| {
        format!(
            "  {:17}{}",
            manoeuvre.name,
            manoeuvre.figures.iter().map(|figure| figure.name).collect::<Vec<_>>().join(", ")
        )
    };
    format!("Manoeuvres, and their figures:\n{}", MANOEUVRES.iter().map(line).collect::<Vec<_>>().join("\n"))
}

#[derive(Args)]
pub struct LabArgs {
    /// Override a key, as in vehicle.chassis.mass=1800
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Physics rate
    #[arg(long, value_name = "HZ", default_value_t = DEFAULT_RATE_HZ, allow_negative_numbers = true, value_parser = number(RATES_HZ))]
    pub rate: f64,
    #[command(flatten)]
    pub threads: Threads,
}

impl LabArgs {
    /// Refuses one that is for none of `sections`.
    pub fn overrides_of(&self, section: &str, sections: &[&str]) -> Result<Vec<Override>, InputError> {
        match self.overrides.iter().find(|edit| sections.iter().all(|section| edit.within(section).is_none()))
        {
            Some(edit) => Err(InputError::at(
                format!("here a key must begin with `{}.`", sections.join(".` or `")),
                format!("--set {}", edit.text),
            )),
            None => Ok(self.overrides.iter().filter_map(|edit| edit.within(section)).collect()),
        }
    }
}

#[derive(Args)]
#[command(after_help = figures())]
pub struct MeasureArgs {
    /// [default: all]
    #[arg(value_name = "MANOEUVRE", value_parser = Manoeuvre::named)]
    pub manoeuvres: Vec<&'static Manoeuvre>,
    /// A built-in vehicle, or a path. Give it again to compare several
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_VEHICLE)]
    pub vehicle: Vec<String>,
    /// Write a report with plots to this file
    #[arg(long, visible_alias = "report", value_name = "FILE.html")]
    pub html: Option<PathBuf>,
    /// Write the figures to this file, in SI units
    #[arg(long, value_name = "FILE.csv")]
    pub csv: Option<PathBuf>,
    /// Replace files that are not earlier results of `measure`
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub lab: LabArgs,
}

#[derive(Args)]
#[command(after_help = figures())]
pub struct SweepArgs {
    /// What to measure in each case [default: acceleration and braking]
    #[arg(value_name = "MANOEUVRE", value_parser = Manoeuvre::named)]
    pub manoeuvres: Vec<&'static Manoeuvre>,
    /// A key and its values: KEY=LOW..HIGH:COUNT, or KEY=A,B,C
    #[arg(long, required = true, value_name = "KEY=VALUES")]
    pub vary: Vec<Variation>,
    /// Draw this many cases at random, in place of the whole grid
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub samples: Option<u32>,
    /// Of those samples
    #[arg(long, value_name = "N", default_value = "0", requires = "samples")]
    pub seed: u64,
    /// Run only the cases whose number is K modulo N, so K may count from 0 or from 1
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<(usize, usize)>,
    /// The cases that it has already are not run again
    #[arg(long, value_name = "FILE.csv")]
    pub output: PathBuf,
    /// Start afresh, whatever that file holds
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    /// A built-in vehicle, or a path
    #[arg(long, value_name = "NAME|FILE")]
    pub vehicle: Option<String>,
    /// Run this scenario in place of manoeuvres
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "manoeuvres")]
    pub scenario: Option<String>,
    /// Run on this terrain in place of manoeuvres
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "manoeuvres")]
    pub terrain: Option<String>,
    /// Run this script in place of manoeuvres
    #[arg(long, value_name = "FILE.csv", conflicts_with = "manoeuvres")]
    pub inputs: Option<String>,
    /// Of each such run
    #[arg(long, value_name = "SECONDS", conflicts_with = "manoeuvres", allow_negative_numbers = true, value_parser = number(0.0..=LONGEST_DURATION))]
    pub duration: Option<f64>,
    /// The telemetry whose last, least and greatest value such a run gives [default: x,y,vx,ay,roll]
    #[arg(long, value_name = "NAME,...", conflicts_with = "manoeuvres", value_delimiter = ',')]
    pub channel: Vec<String>,
    #[command(flatten)]
    pub lab: LabArgs,
}

fn shard(text: &str) -> Result<(usize, usize), String> {
    let numbers = text
        .split_once('/')
        .and_then(|(shard, count)| shard.trim().parse().ok().zip(count.trim().parse().ok()));
    numbers
        .filter(|&(shard, count)| count > 0 && shard <= count)
        .ok_or("expected K/N with K at most N, as in 2/8".into())
}

#[derive(Args)]
#[command(after_help = figures())]
pub struct FitArgs {
    /// A built-in vehicle, or a path
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_VEHICLE)]
    pub vehicle: String,
    /// A key to adjust. With no bounds, it may go from half its value to twice it
    #[arg(long, required = true, value_name = "KEY[=LOW..HIGH]")]
    pub vary: Vec<Variation>,
    /// A figure to meet, in SI or with its unit, as in top_speed=214km/h
    #[arg(long, value_name = "FIGURE=VALUE", required_unless_present = "log")]
    pub target: Vec<Target>,
    /// A drive to match: the driver's inputs, and telemetry columns
    #[arg(long, value_name = "FILE.csv")]
    pub log: Vec<PathBuf>,
    /// The logs' columns to match [default: vx, vy, ax, ay, yaw_rate, roll, pitch and engine_rpm]
    #[arg(long, value_name = "NAME,...", requires = "log", value_delimiter = ',')]
    pub channel: Vec<String>,
    /// On which the logs were driven
    #[arg(long, value_name = "NAME|FILE", default_value = "flat", requires = "log")]
    pub terrain: String,
    /// Write a setup that extends the vehicle with the fitted values
    #[arg(long, value_name = "FILE.toml")]
    pub output: Option<PathBuf>,
    /// Replace that file if it is there already
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub lab: LabArgs,
}
