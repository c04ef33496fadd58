//! The command-line options of a drive, a run, a screenshot and an export.
//!
//! The doc comments on the fields are the `--help` texts.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Args;

use crate::files::Override;
use crate::input::Profile;
use crate::replay::SAMPLE_RATE_HZ;
use crate::sim::{MAX_DURATION, RATES_HZ, Selection};
use crate::visual::CameraMode;

pub const TELEMETRY_RATES_HZ: RangeInclusive<f64> = 0.001..=100_000.0;
/// The sides of a screenshot, in pixels. The largest is what every graphics device can draw.
const PICTURE_SIDES: RangeInclusive<u32> = 64..=8192;

#[derive(Args, Clone, Copy)]
pub struct Threads {
    /// Number of worker threads; results do not depend on it [default: one for each core]
    #[arg(long = "threads", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub count: Option<u16>,
}

// The options that select what to simulate.
#[derive(Args, Clone)]
pub struct SceneArgs {
    /// Built-in scenario, scenario file or replay (.mcap); `grouser list` names the built-ins
    pub scenario: Option<String>,
    /// Built-in vehicle or vehicle file
    #[arg(long, value_name = "NAME|FILE")]
    pub vehicle: Option<String>,
    /// Built-in terrain, or a terrain, mesh, height map, road or circuit file
    #[arg(long, value_name = "NAME|FILE")]
    pub terrain: Option<String>,
    /// Script of driver inputs: a CSV file or a built-in script
    #[arg(long, value_name = "FILE.csv")]
    pub inputs: Option<String>,
    /// Let the driver model drive this many laps; on a road or a stage, once from end to end
    #[arg(long, value_name = "N", conflicts_with = "inputs", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub laps: Option<u32>,
    /// Override a key of the vehicle, terrain or scenario, as in vehicle.chassis.mass=1800 or
    /// terrain.ground.plane.grade=0.3
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// Physics steps per simulated second [default: 1000]
    #[arg(long, value_name = "HZ", allow_negative_numbers = true, value_parser = number_in(RATES_HZ))]
    pub rate: Option<f64>,
    #[command(flatten)]
    pub threads: Threads,
}

// The options of `run`, which `drive` shares.
#[derive(Args, Clone)]
pub struct RunArgs {
    #[command(flatten)]
    pub scene: SceneArgs,
    /// Stop after this much simulated time
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub duration: Option<f64>,
    /// Write telemetry to this CSV file
    #[arg(long, value_name = "FILE.csv")]
    pub telemetry: Option<PathBuf>,
    /// Telemetry rows per simulated second, up to one for each physics step
    #[arg(long, value_name = "HZ", default_value = "100", allow_negative_numbers = true, value_parser = number_in(TELEMETRY_RATES_HZ))]
    pub telemetry_rate: f64,
    /// Record a replay to this file
    #[arg(long, value_name = "FILE.mcap")]
    pub record: Option<PathBuf>,
    /// Poses and telemetry rows per second stored in the replay; inputs are stored for every step
    #[arg(long, value_name = "HZ", default_value_t = SAMPLE_RATE_HZ, allow_negative_numbers = true, value_parser = number_in(1.0..=1000.0))]
    pub record_rate: f64,
    /// Let --record and --telemetry replace existing files; earlier telemetry is replaced without this
    #[arg(long, alias = "force")]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct DriveArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Run in real time without a window
    #[arg(long)]
    pub headless: bool,
    /// Start playing a replay from this time
    #[arg(long, visible_alias = "at", value_name = "SECONDS", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub from: Option<f64>,
    /// Take control of a replay's vehicle immediately, at the start or at --from
    #[arg(long)]
    pub take_over: bool,
    /// Show the vehicle of this replay as a ghost, for comparison
    #[arg(long, value_name = "FILE.mcap")]
    pub ghost: Option<PathBuf>,
    /// Serial port of a rig, such as /dev/ttyACM0, or udp://IP:PORT to listen for one on that address
    #[arg(long, value_name = "PORT")]
    pub rig: Option<String>,
    /// Step only when a message from the rig asks for it, instead of keeping to real time
    #[arg(long, requires = "rig")]
    pub lockstep: bool,
    /// CAN bus: a SocketCAN interface such as can0, or the serial port of an SLCAN adapter
    #[arg(long, value_name = "PORT|INTERFACE", conflicts_with = "lockstep")]
    pub can: Option<String>,
    /// Map of a DBC file's messages to signals [default: the messages of `grouser dbc`]
    #[arg(long, value_name = "FILE.toml", requires = "can")]
    pub can_map: Option<PathBuf>,
    /// Bit rate of the bus [default: the map's, or 500000]
    #[arg(long, value_name = "BIT/S", requires = "can", value_parser = clap::value_parser!(u32).range(1000..=1_000_000))]
    pub can_bitrate: Option<u32>,
    /// Baud rate of an SLCAN adapter that is on a real serial line; USB adapters need none
    #[arg(long, value_name = "BAUD", requires = "can", value_parser = clap::value_parser!(u32).range(300..=12_000_000))]
    pub can_baud: Option<u32>,
    /// Give the physics thread real-time priority, if the system permits it
    #[arg(long)]
    pub priority: bool,
    /// Pin the physics thread to this CPU core, counted from 0
    #[arg(long, value_name = "N")]
    pub core: Option<u16>,
    /// Send OutGauge UDP packets, for a dashboard, to this address
    #[arg(long, value_name = "IP:PORT")]
    pub outgauge: Option<std::net::SocketAddr>,
    /// Send OutSim UDP packets, for a motion platform, to this address
    #[arg(long, value_name = "IP:PORT")]
    pub outsim: Option<std::net::SocketAddr>,
    /// Append this ID to each OutGauge packet, which makes it 96 bytes long
    #[arg(long, value_name = "N", requires = "outgauge", allow_negative_numbers = true)]
    pub outgauge_id: Option<i32>,
    /// Append this ID to each OutSim packet, which makes it 68 bytes long
    #[arg(long, value_name = "N", requires = "outsim", allow_negative_numbers = true)]
    pub outsim_id: Option<i32>,
    /// Camera mode at the start
    #[arg(long, default_value = "chase")]
    pub camera: CameraMode,
    /// Sound volume, from 0 to 1 [default: as in the window's settings, at first 0.5]
    #[arg(long, allow_negative_numbers = true, value_parser = number_in(0.0..=1.0))]
    pub volume: Option<f64>,
    /// Control profile, with the keyboard and gamepad bindings and the rig settings
    #[arg(long, value_name = "FILE.toml", default_value = Profile::BUILT_IN)]
    pub controls: String,
}

#[derive(Args)]
pub struct ScreenshotArgs {
    #[command(flatten)]
    pub scene: SceneArgs,
    /// Simulated time at which to take the screenshot
    #[arg(long, value_name = "SECONDS", default_value = "0", allow_negative_numbers = true, value_parser = number_in(0.0..=MAX_DURATION))]
    pub at: f64,
    /// PNG file to write
    #[arg(long, value_name = "FILE.png")]
    pub output: PathBuf,
    /// Let --output replace a file that is not an earlier screenshot
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    /// Size of the picture in pixels, from 64 to 8192 each way
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1280x720", value_parser = parse_size)]
    pub size: [u32; 2],
    /// Camera mode for the screenshot
    #[arg(long, default_value = "orbit", conflicts_with = "view")]
    pub camera: CameraMode,
    /// Camera position: degrees around the vehicle from directly behind, degrees up, and metres away
    #[arg(long, value_name = "AZIMUTH,ELEVATION,DISTANCE", allow_hyphen_values = true, value_parser = parse_viewpoint)]
    pub view: Option<[f64; 3]>,
    /// Show the vehicle of this replay as a ghost, for comparison
    #[arg(long, value_name = "FILE.mcap")]
    pub ghost: Option<PathBuf>,
    /// Hide the on-screen text and gauges
    #[arg(long)]
    pub no_overlay: bool,
    /// Colour each track shoe by its tension
    #[arg(long)]
    pub tension: bool,
    /// Colour each body by its state: awake, asleep, kinematic or static
    #[arg(long)]
    pub states: bool,
    /// Mark the contact points, in a different colour for each of the two touching shapes
    #[arg(long)]
    pub contacts: bool,
    /// Draw the normal and friction forces at each contact
    #[arg(long)]
    pub forces: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    /// Replay to export
    #[arg(value_name = "FILE.mcap")]
    pub file: PathBuf,
    /// Write the replay's telemetry to this CSV file
    #[arg(long, visible_alias = "output", value_name = "FILE.csv")]
    pub telemetry: Option<PathBuf>,
    /// Telemetry rows per simulated second, up to one for each physics step
    #[arg(long, value_name = "HZ", default_value = "100", allow_negative_numbers = true, value_parser = number_in(TELEMETRY_RATES_HZ))]
    pub telemetry_rate: f64,
    /// Export the rounded telemetry stored in the replay, instead of simulating it again
    #[arg(long, conflicts_with = "telemetry_rate")]
    pub stored: bool,
    /// Write the driver inputs to this CSV file, as an input script
    #[arg(long, value_name = "FILE.csv")]
    pub inputs: Option<PathBuf>,
    /// Write the drive to this file in Foxglove's standard schemas, for its 3D and plot panels
    #[arg(long, value_name = "FILE.mcap")]
    pub foxglove: Option<PathBuf>,
    /// Extract the vehicle, terrain and other files embedded in the replay into this folder
    #[arg(long, value_name = "FOLDER")]
    pub files: Option<PathBuf>,
    /// Replace existing files
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub threads: Threads,
}

impl Threads {
    /// Builds the thread pool. Without `--threads` it has one thread for each core, up to `max_default`.
    pub fn pool(self, max_default: usize) -> Result<rayon::ThreadPool, super::Failure> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let count = self.count.map_or(cores.min(max_default), usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("physics-{index}"));
        pool.build().map_err(|error| super::Failure::Run(format!("cannot start {count} threads: {error}")))
    }
}

impl ExportArgs {
    /// Whether the telemetry goes to stdout, as it does when no output is named.
    pub fn is_to_stdout(&self) -> bool {
        self.telemetry.is_none() && self.inputs.is_none() && self.files.is_none() && self.foxglove.is_none()
    }
}

impl SceneArgs {
    pub fn selection(&self) -> Selection {
        let Self { scenario, vehicle, terrain, inputs, overrides, .. } = self.clone();
        Selection { scenario, vehicle, terrain, inputs, overrides, files: Default::default() }
    }
}

/// A clap value parser that accepts a number within `range`.
pub fn number_in(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

/// Parses `--view` into azimuth and elevation, in degrees, and distance, m.
fn parse_viewpoint(text: &str) -> Result<[f64; 3], String> {
    let [azimuth, elevation, distance] = text.split(',').collect::<Vec<_>>()[..] else {
        return Err("expected three numbers, as in 40,15,8".into());
    };
    Ok([
        number_in(-360.0..=360.0)(azimuth)?,
        number_in(0.0..=89.0)(elevation)?,
        number_in(0.5..=1000.0)(distance)?,
    ])
}

/// Parses `--size` into a width and a height.
fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.trim().parse().ok().filter(|pixels| PICTURE_SIDES.contains(pixels));
    let size =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    let (min, max) = PICTURE_SIDES.into_inner();
    size.ok_or_else(|| format!("expected a width and a height from {min} to {max}, as in 1920x1080"))
}
