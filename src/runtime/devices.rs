//! The input and output devices of a real-time drive.

use crossbeam_channel::{Receiver, Sender};

use super::{Broadcast, FrameWriter};
use crate::input::rig::Rig;
use crate::input::wheel::Wheels;
use crate::input::{LoadFilter, Message, Mixer, Rumble};

/// The physics thread's ends of its channels.
pub struct Devices {
    pub messages: Receiver<Message>,
    pub mixer: Mixer,
    pub rig: Option<Rig>,
    pub wheels: Wheels,
    pub rumble: Rumble,
    pub broadcast: Option<Broadcast>,
    pub load_filter: LoadFilter,
    /// One step for each of the rig's messages, in place of the clock.
    pub is_lockstep: bool,
    pub frames: Option<FrameWriter>,
    /// Passes on the button presses that are for the window.
    pub to_window: Option<Sender<Message>>,
}

impl Devices {
    /// Drops every motor's torque at once. It fades in again afterwards.
    pub(super) fn release_motors(&mut self) {
        self.wheels.demand.release();
        self.rig.iter_mut().for_each(|rig| rig.force.release());
    }

    /// Switches force feedback back on after a cut-off.
    pub(super) fn rearm_motors(&mut self) {
        self.wheels.demand.rearm();
        self.rig.iter_mut().for_each(|rig| rig.force.rearm());
    }
}
