//! Which engineering overlays are switched on.

use crate::visual::Capture;

#[derive(Clone, Copy, Default)]
pub struct Overlays {
    /// Colours each track shoe by its tension.
    pub tension: bool,
    /// Colours each body by whether it is awake, asleep, kinematic or static.
    pub states: bool,
    pub contacts: bool,
    pub forces: bool,
}

impl Overlays {
    /// What a frame must hold for these to be drawn.
    pub fn capture(self) -> Capture {
        Capture { signals: false, contact_points: self.contacts, contact_forces: self.forces }
    }
}
