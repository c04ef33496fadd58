//! Runs a simulation, either as fast as possible or in a fixed-rate real-time loop with input devices, and
//! produces its outputs: telemetry, UDP packets, frames for the view and the summary.

mod broadcast;
mod devices;
mod durations;
mod frame;
mod pacer;
mod real_time;
pub mod scheduling;
mod session;
mod summary;
mod telemetry;
mod tick;
pub mod tuner;

pub use self::broadcast::{Broadcast, UdpTarget};
pub use self::devices::Devices;
#[cfg(feature = "view")]
pub use self::devices::WindowLink;
pub use self::durations::{DurationHistogram, DurationStats};
pub use self::frame::FrameWriter;
#[cfg(feature = "view")]
pub use self::frame::{Frame, Playback, Status};
pub use self::real_time::drive;
pub use self::session::{Session, VehicleEdit};
pub use self::summary::Summary;
pub use self::telemetry::{Cell, Telemetry};
