//! The options of `grouser measure` and `sweep`. The doc comments on the fields are the `--help`
//! texts.

use std::path::PathBuf;

use clap::Args;

use crate::app::{Threads, number_in};
use crate::files::{InputError, Override};
use crate::lab::measure::{MANOEUVRES, Manoeuvre};
use crate::lab::variation::Variation;
use crate::sim::{DEFAULT_RATE_HZ, MAX_DURATION, RATES_HZ};

pub const DEFAULT_VEHICLE: &str = "sedan";

/// The help text that lists each manoeuvre with the figures that it measures.
pub fn manoeuvre_help() -> String {
    let line = |manoeuvre: &Manoeuvre| {
        format!(
            "  {:17}{}",
            manoeuvre.name,
            manoeuvre.figures.iter().map(|figure| figure.name).collect::<Vec<_>>().join(", ")
        )
    };
    format!("Manoeuvres, and their figures:\n{}", MANOEUVRES.iter().map(line).collect::<Vec<_>>().join("\n"))
}

// The options that `measure`, `sweep`, `compare` and `fit` share.
#[derive(Args)]
pub struct LabArgs {
    /// Override a key of an input file, as in vehicle.chassis.mass=1800
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Physics steps per simulated second
    #[arg(long, value_name = "HZ", default_value_t = DEFAULT_RATE_HZ, allow_negative_numbers = true, value_parser = number_in(RATES_HZ))]
    pub rate: f64,
    #[command(flatten)]
    pub threads: Threads,
}

impl LabArgs {
    /// Returns the `--set` overrides under `section`, with that prefix removed. Fails if any override is
    /// outside all of `sections`.
    pub fn overrides_of(&self, section: &str, sections: &[&str]) -> Result<Vec<Override>, InputError> {
        overrides_of(&self.overrides, section, sections)
    }
}

/// See `LabArgs::overrides_of`.
pub fn overrides_of(
    overrides: &[Override],
    section: &str,
    sections: &[&str],
) -> Result<Vec<Override>, InputError> {
    match overrides.iter().find(|edit| sections.iter().all(|section| edit.for_section(section).is_none())) {
        Some(edit) => Err(InputError::at(
            format!("here a key must begin with `{}.`", sections.join(".` or `")),
            format!("--set {}", edit.text),
        )),
        None => Ok(overrides.iter().filter_map(|edit| edit.for_section(section)).collect()),
    }
}

#[derive(Args)]
#[command(after_help = manoeuvre_help())]
pub struct MeasureArgs {
    /// Manoeuvres to drive, such as acceleration, braking or step-steer [default: all]
    #[arg(value_name = "MANOEUVRE", value_parser = Manoeuvre::named)]
    pub manoeuvres: Vec<&'static Manoeuvre>,
    /// Built-in vehicle or vehicle file; repeat the option to compare several
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_VEHICLE)]
    pub vehicle: Vec<String>,
    /// Write an HTML report with plots to this file
    #[arg(long, visible_alias = "report", value_name = "FILE.html")]
    pub html: Option<PathBuf>,
    /// Write the measured figures to this CSV file, in SI units
    #[arg(long, value_name = "FILE.csv")]
    pub csv: Option<PathBuf>,
    /// Let --html and --csv replace files that are not earlier results of `measure`
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub lab: LabArgs,
}

#[derive(Args)]
#[command(after_help = manoeuvre_help())]
pub struct SweepArgs {
    /// Manoeuvres to measure in each case of the sweep [default: acceleration and braking]
    #[arg(value_name = "MANOEUVRE", value_parser = Manoeuvre::named)]
    pub manoeuvres: Vec<&'static Manoeuvre>,
    /// Key to vary, as KEY=LOW..HIGH:COUNT or KEY=A,B,C; repeat the option for a grid of several keys
    #[arg(long, required = true, value_name = "KEY=VALUES")]
    pub vary: Vec<Variation>,
    /// Run this many randomly sampled cases instead of the full grid
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub samples: Option<u32>,
    /// Random seed for --samples
    #[arg(long, value_name = "N", default_value = "0", requires = "samples")]
    pub seed: u64,
    /// Run part K of N: the cases whose number is K modulo N. K may count from 0 or from 1
    #[arg(long, value_name = "K/N", value_parser = parse_shard)]
    pub shard: Option<(usize, usize)>,
    /// CSV file for the results; cases that it already holds are not run again
    #[arg(long, value_name = "FILE.csv")]
    pub output: PathBuf,
    /// Discard the contents of the --output file instead of resuming from them
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    /// Built-in vehicle or vehicle file
    #[arg(long, value_name = "NAME|FILE")]
    pub vehicle: Option<String>,
    /// Run this scenario in each case, instead of manoeuvres
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "manoeuvres")]
    pub scenario: Option<String>,
    /// Run each case on this terrain, instead of measuring manoeuvres
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "manoeuvres")]
    pub terrain: Option<String>,
    /// Drive this input script in each case, instead of manoeuvres
    #[arg(long, value_name = "FILE.csv", conflicts_with = "manoeuvres")]
    pub inputs: Option<String>,
    /// Simulated time of each case, when running a scenario instead of manoeuvres
    #[arg(long, value_name = "SECONDS", conflicts_with = "manoeuvres", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub duration: Option<f64>,
    /// Signals whose final, minimum and maximum values a scenario run reports [default: x,y,vx,ay,roll]
    #[arg(long, value_name = "NAME,...", conflicts_with = "manoeuvres", value_delimiter = ',')]
    pub channel: Vec<String>,
    #[command(flatten)]
    pub lab: LabArgs,
}

/// Parses `K/N` into the shard's number and the number of shards.
fn parse_shard(text: &str) -> Result<(usize, usize), String> {
    let numbers = text
        .split_once('/')
        .and_then(|(shard, count)| shard.trim().parse().ok().zip(count.trim().parse().ok()));
    numbers
        .filter(|&(shard, count)| count > 0 && shard <= count)
        .ok_or("expected K/N with K at most N, as in 2/8".into())
}
