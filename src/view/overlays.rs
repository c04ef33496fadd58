//! The switches of the debug overlays.

use crate::visual::CaptureOptions;

/// Which debug overlays are enabled.
#[derive(Clone, Copy, Default)]
pub struct Overlays {
    /// Colours each track shoe by its tension.
    pub tension: bool,
    /// Colours each body by whether it is awake, asleep, kinematic or static.
    pub states: bool,
    /// Marks the contact points.
    pub contacts: bool,
    /// Draws the normal and friction force at each contact as arrows.
    pub forces: bool,
}

impl Overlays {
    /// The optional data that the physics thread must copy into each frame for these overlays.
    pub fn capture(self) -> CaptureOptions {
        CaptureOptions { signals: false, contact_points: self.contacts, contact_forces: self.forces }
    }
}
