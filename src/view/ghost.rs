//! Another drive's vehicle, shown where it was at the same time.

use crate::replay::{Puppet, Replay};
use crate::runtime::Frame;
use crate::sim::{Error, Simulation};

pub struct Ghost {
    puppet: Puppet,
    simulation: Simulation,
}

impl Ghost {
    pub fn new(replay: Replay) -> Result<Self, Error> {
        Puppet::new(replay).map(|(puppet, simulation)| Self { puppet, simulation })
    }

    /// Where its file turns out to be damaged, it stays where it was.
    pub(super) fn frame_at(&mut self, time: f64) -> Frame {
        self.puppet.pose(time, &mut self.simulation).ok();
        Frame::still(&self.simulation, Default::default(), Default::default())
    }
}
