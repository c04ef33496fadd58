//! The input and output devices of a real-time drive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender};

use super::{Broadcast, FrameWriter};
use crate::can::CanLink;
use crate::input::rig::Rig;
use crate::input::wheel::Wheels;
use crate::input::{LoadFilter, Message, Mixer, Rumble};

/// The physics thread's handles to the input and output devices and the window.
pub struct Devices {
    /// Input from all devices and from the window.
    pub messages: Receiver<Message>,
    pub mixer: Mixer,
    pub rig: Option<Rig>,
    /// Whether `--rig` has named the rig. The window may also connect one by itself.
    pub is_rig_named: bool,
    pub can: Option<CanLink>,
    pub wheels: Wheels,
    pub rumble: Rumble,
    pub broadcast: Option<Broadcast>,
    pub load_filter: LoadFilter,
    /// Whether the simulation takes one step for each rig message, instead of following the clock.
    pub is_lockstep: bool,
    /// Publishes frames to the window, if there is one.
    pub frames: Option<FrameWriter>,
    pub window: Option<WindowLink>,
}

/// What connects the physics thread to a window, besides its messages and frames.
pub struct WindowLink {
    /// Forwards the button presses that the window handles.
    pub buttons: Sender<Message>,
    /// Rigs that the window connects in place of the present one, or `None` to disconnect that.
    pub new_rigs: Receiver<Option<Rig>>,
    /// Takes the rigs that those replace, since closing one waits for its last replies.
    pub old_rigs: Sender<Rig>,
    /// Set by the window to end the real-time loop.
    pub is_stopped: Arc<AtomicBool>,
    /// Whether the next drive begins paused.
    pub starts_paused: bool,
}

impl Devices {
    /// Sets whether holding the brake at rest reverses, and the factor on the simulated steering torque.
    pub fn set_preferences(&mut self, brake_reverses: bool, force_strength: f64) {
        (self.mixer.auto_reverse.is_enabled, self.load_filter.strength) = (brake_reverses, force_strength);
    }

    /// Connects or disconnects a rig if the window has asked for that, and returns whether it has.
    pub(super) fn exchange_rig(&mut self) -> bool {
        let Some((window, rig)) =
            self.window.as_ref().and_then(|window| Some((window, window.new_rigs.try_recv().ok()?)))
        else {
            return false;
        };
        std::mem::replace(&mut self.rig, rig).into_iter().for_each(|old| _ = window.old_rigs.try_send(old));
        self.mixer.forget_rig();
        true
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.window.as_ref().is_some_and(|window| window.is_stopped.load(Relaxed))
    }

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
