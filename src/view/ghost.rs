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

    /// The ghost's state at the moment of `frame`. If the replay turns out to be damaged there, the ghost keeps its last
    /// pose.
    pub(super) fn frame_beside(&mut self, frame: &Frame) -> Frame {
        // A reset or a rewind takes the ghost back too, except in a replay, whose original has the same events.
        let time = if frame.status.playback.is_some() { frame.time } else { frame.script_time };
        self.player.pose(time, &mut self.simulation).ok();
        Frame::new(&self.simulation, Default::default(), Default::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DriverInput, Recording};

    #[test]
    fn a_ghost_goes_back_with_a_reset() {
        let (folder, input) =
            (tempfile::tempdir().unwrap(), DriverInput { throttle: 1.0, ..DriverInput::default() });
        let path = folder.path().join("ghost.mcap");
        let mut recording = Recording::start("test-pad", &[""; 0], 1000.0, &path, false).unwrap();
        (0..3000).for_each(|_| recording.step(&input).unwrap());
        recording.finish().unwrap();
        let mut ghost = Ghost::new(Replay::open(&path).unwrap()).unwrap();

        recording.reset();
        (0..1500).for_each(|_| recording.step(&input).unwrap());
        let frame = Frame::new(&recording, Default::default(), Default::default());
        let [own, ghosts] =
            [&frame, &ghost.frame_beside(&frame)].map(|frame| frame.chassis_pose().unwrap().position.x);
        assert!(own > 1.0 && (ghosts - own).abs() < 0.01, "{own}, {ghosts}");
    }
}
