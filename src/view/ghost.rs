//! The ghost: a recorded drive's vehicle, shown translucent where it was at the same time since the start.

use crate::replay::{PosePlayer, Replay};
use crate::runtime::Frame;
use crate::sim::{Error, Simulation};

/// Plays a replay's stored poses into a simulation of its own, which is never stepped.
pub struct Ghost {
    player: PosePlayer,
    simulation: Simulation,
}

impl Ghost {
    pub fn new(replay: Replay) -> Result<Self, Error> {
        PosePlayer::new(replay).map(|(player, simulation)| Self { player, simulation })
    }

    /// The ghost's state at `time`, s. If the replay turns out to be damaged there, the ghost keeps its last
    /// pose.
    pub(super) fn frame_at(&mut self, time: f64) -> Frame {
        self.player.pose(time, &mut self.simulation).ok();
        Frame::new(&self.simulation, Default::default(), Default::default())
    }
}
