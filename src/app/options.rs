//! The options of a drive, a run, a screenshot and an export. Their comments are the `--help` texts.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Args;

use crate::files::Override;
use crate::input::Profile;
use crate::replay::SAMPLE_RATE_HZ;
use crate::sim::{LONGEST_DURATION, RATES_HZ, Selection};
use crate::visual::CameraMode;

pub const TELEMETRY_RATES_HZ: RangeInclusive<f64> = 0.001..=100_000.0;

#[derive(Args, Clone, Copy)]
pub struct Threads {
    /// Worker threads; they never change a result [default: one for each core]
    #[arg(long = "threads", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub count: Option<u16>,
}

#[derive(Args, Clone)]
pub struct SceneArgs {
    /// A built-in scenario, a path, or a replay (.mcap)
    pub scenario: Option<String>,
    /// A built-in vehicle, or a path
    #[arg(long, value_name = "NAME|FILE")]
    pub vehicle: Option<String>,
    /// A built-in terrain, or the path of a terrain, a mesh, a height map or a circuit
    #[arg(long, value_name = "NAME|FILE")]
    pub terrain: Option<String>,
    /// Scripted driver input: a CSV file, or a built-in script
    #[arg(long, value_name = "FILE.csv")]
    pub inputs: Option<String>,
    /// Let the driver model drive this many laps of a circuit
    #[arg(long, value_name = "N", conflicts_with = "inputs", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub laps: Option<u32>,
    /// Override a key, as in vehicle.chassis.mass=1800 or terrain.ground.plane.grade=0.3
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Physics rate [default: 1000]
    #[arg(long, value_name = "HZ", allow_negative_numbers = true, value_parser = number(RATES_HZ))]
    pub rate: Option<f64>,
    #[command(flatten)]
    pub threads: Threads,
}

#[derive(Args, Clone)]
pub struct RunArgs {
    #[command(flatten)]
    pub scene: SceneArgs,
    /// Simulated time, after which the command ends
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true, value_parser = number(0.0..=LONGEST_DURATION))]
    pub duration: Option<f64>,
    /// Write telemetry to this file
    #[arg(long, value_name = "FILE.csv")]
    pub telemetry: Option<PathBuf>,
    /// Telemetry rows each second; at most one is written for each step
    #[arg(long, value_name = "HZ", default_value = "100", allow_negative_numbers = true, value_parser = number(TELEMETRY_RATES_HZ))]
    pub telemetry_rate: f64,
    /// Record a replay
    #[arg(long, value_name = "FILE.mcap")]
    pub record: Option<PathBuf>,
    /// Poses and telemetry rows that a replay stores each second. Inputs are stored for every step
    #[arg(long, value_name = "HZ", default_value_t = SAMPLE_RATE_HZ, allow_negative_numbers = true, value_parser = number(1.0..=1000.0))]
    pub record_rate: f64,
    /// Let --record replace any file, and --telemetry one that is not telemetry
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct DriveArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Keep to real time, with no window
    #[arg(long)]
    pub headless: bool,
    /// Start a replay at this time
    #[arg(long, visible_alias = "at", value_name = "SECONDS", allow_negative_numbers = true, value_parser = number(0.0..=LONGEST_DURATION))]
    pub from: Option<f64>,
    /// Take over from a replay at once
    #[arg(long)]
    pub take_over: bool,
    /// Show this replay's vehicle as a ghost
    #[arg(long, value_name = "FILE.mcap")]
    pub ghost: Option<PathBuf>,
    /// The serial port of a steering rig
    #[arg(long, value_name = "PORT")]
    pub rig: Option<String>,
    /// Take one step for each of the rig's messages, however fast or slowly they come
    #[arg(long, requires = "rig")]
    pub lockstep: bool,
    /// Give the physics thread real-time priority, where that is permitted
    #[arg(long)]
    pub priority: bool,
    /// Keep the physics thread on this core, counted from 0
    #[arg(long, value_name = "N")]
    pub core: Option<u16>,
    /// Send OutGauge packets, for a dashboard, to this address
    #[arg(long, value_name = "IP:PORT")]
    pub outgauge: Option<std::net::SocketAddr>,
    /// Send OutSim packets, for a motion platform, to this address
    #[arg(long, value_name = "IP:PORT")]
    pub outsim: Option<std::net::SocketAddr>,
    /// Add this id to each OutGauge packet, which then has 96 bytes
    #[arg(long, value_name = "N", requires = "outgauge", allow_negative_numbers = true)]
    pub outgauge_id: Option<i32>,
    /// Add this id to each OutSim packet, which then has 68 bytes
    #[arg(long, value_name = "N", requires = "outsim", allow_negative_numbers = true)]
    pub outsim_id: Option<i32>,
    /// The camera to start with
    #[arg(long, default_value = "chase")]
    pub camera: CameraMode,
    /// Of the engine's sound, from 0 to 1
    #[arg(long, default_value = "0.5", allow_negative_numbers = true, value_parser = number(0.0..=1.0))]
    pub volume: f64,
    /// Key and gamepad bindings, and the rig's settings
    #[arg(long, value_name = "FILE.toml", default_value = Profile::BUILT_IN)]
    pub controls: String,
}

#[derive(Args)]
pub struct ScreenshotArgs {
    #[command(flatten)]
    pub scene: SceneArgs,
    /// The simulated time to show
    #[arg(long, value_name = "SECONDS", default_value = "0", allow_negative_numbers = true, value_parser = number(0.0..=LONGEST_DURATION))]
    pub at: f64,
    #[arg(long, value_name = "FILE.png")]
    /// Where to save the picture
    pub output: PathBuf,
    /// Replace a file that is not a screenshot
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    /// The camera to take it with
    #[arg(long, default_value = "orbit", conflicts_with = "view")]
    pub camera: CameraMode,
    /// Where the camera stands: degrees round from straight behind, degrees up, and metres away
    #[arg(long, value_name = "ROUND,UP,AWAY", allow_hyphen_values = true, value_parser = viewpoint)]
    pub view: Option<[f64; 3]>,
    /// Show this replay's vehicle as a ghost
    #[arg(long, value_name = "FILE.mcap")]
    pub ghost: Option<PathBuf>,
    /// Leave out the text and gauges
    #[arg(long)]
    pub no_overlay: bool,
    /// Colour each track shoe by its tension
    #[arg(long)]
    pub tension: bool,
    /// Colour each body by its state: awake, asleep, kinematic or static
    #[arg(long)]
    pub states: bool,
    /// Mark the contact points, in one colour for each side
    #[arg(long)]
    pub contacts: bool,
    /// Draw the load and the friction at each contact
    #[arg(long)]
    pub forces: bool,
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

impl Threads {
    /// With no count given, it has no more than `most`.
    pub fn pool(self, most: usize) -> Result<rayon::ThreadPool, super::Failure> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let count = self.count.map_or(cores.min(most), usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("physics-{index}"));
        pool.build().map_err(|error| super::Failure::Run(format!("cannot start {count} threads: {error}")))
    }
}

impl ExportArgs {
    /// With no file named, the telemetry goes to stdout.
    pub fn is_to_stdout(&self) -> bool {
        self.telemetry.is_none() && self.inputs.is_none() && self.files.is_none()
    }
}

impl SceneArgs {
    pub fn selection(&self) -> Selection {
        let Self { scenario, vehicle, terrain, inputs, overrides, .. } = self.clone();
        Selection { scenario, vehicle, terrain, inputs, overrides, files: Default::default() }
    }
}

pub fn number(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

fn viewpoint(text: &str) -> Result<[f64; 3], String> {
    let [round, up, away] = text.split(',').collect::<Vec<_>>()[..] else {
        return Err("expected three numbers, as in 40,15,8".into());
    };
    Ok([number(-360.0..=360.0)(round)?, number(0.0..=89.0)(up)?, number(0.5..=1000.0)(away)?])
}
