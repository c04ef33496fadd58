//! Drives recorded as MCAP files, and played, checked and compared. docs/replays.md has the format.

mod diff;
mod history;
mod inputs;
mod messages;
mod player;
mod poses;
mod reader;
mod recorder;
mod scan;
mod setup;
mod sink;
#[cfg(test)]
mod tests;
mod verify;

pub use self::diff::diff;
pub use self::history::History;
pub use self::player::{Cue, Player};
pub use self::poses::Puppet;
pub use self::reader::Replay;
pub use self::recorder::Recorder;
pub use self::setup::Setup;
pub use self::verify::verify;
use crate::files::InputError;
use crate::sim::Simulation;

/// A replay file, which a reader may share with the recorder while it grows.
type SharedFile = std::sync::Arc<std::sync::Mutex<std::fs::File>>;

/// Rises when an older release could misread a new file.
pub const FORMAT: u32 = 1;
/// Rises whenever the same files and inputs give other bits, or a snapshot holds other words.
/// The replays in tests/drives fail until it has.
pub const ENGINE: u32 = 3;
pub const FIRST_RELEASED_ENGINE: u32 = 2;

/// Of the stored poses and telemetry, unless the user asks for another.
pub const SAMPLE_RATE_HZ: f64 = 20.0;

/// What changes a simulation between two steps, beside the driver's input.
#[derive(Clone)]
pub enum Event {
    Reset,
    Recover,
    Rate(f64),
    Throw {
        position: [f64; 3],
        velocity: [f64; 3],
    },
    /// Back to the state just after this step.
    Rewind(u64),
    Edit(std::sync::Arc<Setup>),
}

impl Event {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Reset => "reset",
            Self::Recover => "recover",
            Self::Rate(_) => "rate",
            Self::Throw { .. } => "throw",
            Self::Rewind(_) => "rewind",
            Self::Edit(_) => "edit",
        }
    }

    /// Whether `apply` would take it. Asking first spares the physics thread the making of an error.
    pub fn suits(&self, simulation: &Simulation) -> bool {
        match self {
            Self::Rate(rate_hz) => simulation.allows_rate(*rate_hz),
            Self::Throw { position, velocity } => Simulation::can_throw(position, velocity),
            _ => true,
        }
    }

    /// Rewinds and edits need more than the simulation, and are left to the caller.
    pub fn apply(&self, simulation: &mut Simulation) -> Result<(), InputError> {
        match *self {
            Self::Reset => simulation.reset(),
            Self::Recover => simulation.recover(),
            Self::Rate(rate_hz) => simulation.set_rate(rate_hz)?,
            Self::Throw { position, velocity } => simulation.throw_ball(position, velocity)?,
            Self::Rewind(_) | Self::Edit(_) => {}
        }
        Ok(())
    }
}
