//! The input and output devices of a real-time drive.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crossbeam_channel::{Receiver, Sender};

use super::{Broadcast, FrameWriter};
use crate::input::rig::Rig;
use crate::input::wheel::Wheels;
use crate::input::{LoadFilter, Message, Mixer, Rumble};

/// The physics thread's handles to the input and output devices and the window.
pub struct Devices {
    /// Input from all devices and from the window.
    pub messages: Receiver<Message>,
    pub mixer: Mixer,
    pub rig: Option<Rig>,
    /// Rigs that the window connects in place of `rig`, or `None` to disconnect it. It sends them only from its menu.
    pub rig_changes: Receiver<Option<Rig>>,
    pub wheels: Wheels,
    pub rumble: Rumble,
    pub broadcast: Option<Broadcast>,
    pub load_filter: LoadFilter,
    /// Whether the simulation takes one step for each rig message, instead of following the clock.
    pub is_lockstep: bool,
    /// Publishes frames to the window, if there is one.
    pub frames: Option<FrameWriter>,
    /// Forwards the button presses that the window handles.
    pub to_window: Option<Sender<Message>>,
    /// Set by the window to end the real-time loop.
    pub is_stopped: Arc<AtomicBool>,
}

impl Devices {
    /// The torque of a wheel's motor, or else the rig's, as a fraction of its limit. `None` if there is neither.
    pub(super) fn force_usage(&self) -> Option<f64> {
        self.wheels.demand.usage().or(self.rig.as_ref().map(|rig| rig.force.usage(f64::INFINITY)))
    }

    /// Sets the torque of every force-feedback motor to zero at once. It fades in again afterwards.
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
