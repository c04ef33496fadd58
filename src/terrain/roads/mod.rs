//! Reads roads from OpenCRG and OpenDRIVE files, and circuits from their centre lines, and lays them into the land.

pub mod crg;
pub mod earthworks;
pub mod opendrive;
mod painter;
mod skirts;
#[cfg(test)]
mod tests;
pub mod track;

pub use self::painter::Painter;
use super::circuit::Circuit;
use crate::physics::geometry::road::Ribbon;
use crate::visual::Marking;

/// What a file of roads or a circuit gives.
#[derive(Default)]
pub struct Network {
    pub ribbons: Vec<Ribbon>,
    pub markings: Vec<Marking>,
    /// The line that the driver model follows, and along which laps are timed.
    pub route: Option<Circuit>,
    /// What the file has that is not used, in words for the user.
    pub ignored: Vec<String>,
}
