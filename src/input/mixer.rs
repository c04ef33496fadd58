//! Makes one driver input of all the devices. It runs on the physics thread, and never allocates.

use std::time::{Duration, Instant};

use super::wheel::DeviceInput;
use super::{Action, Message, Profile};
use crate::math::approach;
use crate::vehicle::{CONTROLS, Dashboard, DriverInput, Gear};

/// A key's control comes back this many times faster than it goes.
const RELEASE_SPEED: f64 = 2.5;

pub struct Mixer {
    profile: Profile,
    keys: DriverInput,
    /// The keys, ramped as a hand or foot would move.
    ramped_keys: DriverInput,
    pad: DriverInput,
    /// Calibrated devices, and the steering of a pad among them.
    wheel: DriverInput,
    stick: f64,
    rig: DriverInput,
    rig_heard: Option<Instant>,
    gear: Gear,
    /// Where presses have left the range, the ABS and the traction control.
    switches: DriverInput,
    /// The kind of device that moved last.
    pub in_hand: &'static str,
}

impl Mixer {
    pub fn new(profile: Profile) -> Self {
        let released = DriverInput::default();
        Self {
            profile,
            keys: released,
            ramped_keys: released,
            pad: released,
            wheel: released,
            stick: 0.0,
            rig: released,
            rig_heard: None,
            gear: Gear::Drive,
            switches: released,
            in_hand: "keyboard",
        }
    }

    pub fn receive(&mut self, message: &Message, dashboard: &Dashboard) {
        self.in_hand = match message {
            Message::Keyboard(input) if *input != self.keys => "keyboard",
            Message::Gamepad(_) => "gamepad",
            Message::Calibrated(_) => "wheel",
            Message::Rig { input, .. } if *input != self.rig => "rig",
            _ => self.in_hand,
        };
        match *message {
            Message::Keyboard(input) => self.keys = input,
            Message::Gamepad(input) => self.pad = input,
            Message::Calibrated(DeviceInput { input, stick, rotation }) => {
                self.stick = stick;
                // A wheel that turns further than the vehicle's own steers one to one.
                let reach = rotation
                    .zip(dashboard.hand_wheel_lock)
                    .map_or(1.0, |(rotation, lock)| rotation / 2.0 / lock);
                self.wheel = DriverInput { steering: input.steering * reach.max(1.0), ..input }.bounded();
            }
            Message::Lever(gear) => self.gear = gear,
            Message::Rig { input, received, .. } => {
                // The rig moves the lever only when its own lever moves, so keys can shift too.
                if input.gear != self.rig.gear {
                    self.gear = input.gear;
                }
                (self.rig, self.rig_heard) = (input, Some(received));
            }
            Message::Pressed(Action::LowRange) => self.switches.low_range = 1.0 - self.switches.low_range,
            Message::Pressed(Action::Abs) => {
                self.switches.abs = if dashboard.assists.abs { -1.0 } else { 1.0 }
            }
            Message::Pressed(Action::TractionControl) => {
                self.switches.traction_control = if dashboard.assists.traction_control { -1.0 } else { 1.0 }
            }
            Message::Pressed(action) => self.gear = self.lever_after(action, dashboard),
            Message::Throw { .. }
            | Message::Seek(_)
            | Message::Navigate(_)
            | Message::Suspend(_)
            | Message::Capture(_) => {}
        }
    }

    /// Puts the lever and the switches where a replay has left them.
    pub fn take_over_from(&mut self, input: &DriverInput) {
        let &DriverInput { gear, low_range, abs, traction_control, .. } = input;
        (self.gear, self.switches) =
            (gear, DriverInput { low_range, abs, traction_control, ..DriverInput::default() });
    }

    /// Steering adds up, and the deepest pedal wins.
    pub fn input(&mut self, speed: f64, now: Instant, dt: f64) -> DriverInput {
        self.ramp_keys(dt);
        let lock = |half_lock_speed: f64| 1.0 / (1.0 + (speed * speed) / (half_lock_speed * half_lock_speed));
        let (mut keys, mut pad, mut rig) = (self.ramped_keys, self.pad, self.rig);
        keys.steering *= lock(self.profile.keyboard.half_lock_speed);
        pad.steering = (pad.steering + self.stick) * lock(self.profile.gamepad.half_lock_speed);
        if self.rig_is_silent(now) {
            // Another device's throttle overrides the brake, so that the vehicle can be driven home.
            let brake = if keys.throttle.max(pad.throttle).max(self.wheel.throttle) > 0.0 {
                0.0
            } else {
                self.profile.rig.silence_brake
            };
            (rig.throttle, rig.brake) = (0.0, rig.brake.max(brake));
        }

        let lever = DriverInput { gear: self.gear, ..self.switches };
        [keys, pad, self.wheel, rig].into_iter().fold(lever, DriverInput::with).bounded().rounded()
    }

    /// It has spoken, and lately.
    pub fn rig_is_live(&self, now: Instant) -> bool {
        self.rig_heard.is_some() && !self.rig_is_silent(now)
    }

    pub fn rig_is_silent(&self, now: Instant) -> bool {
        self.rig_heard.is_some_and(|heard| {
            now.duration_since(heard) >= Duration::from_secs_f64(self.profile.rig.silence)
        })
    }

    fn ramp_keys(&mut self, dt: f64) {
        for control in &CONTROLS {
            let (target, value) = (*(control.field)(&mut self.keys), (control.field)(&mut self.ramped_keys));
            let time = if control.min < 0.0 {
                self.profile.keyboard.steering_time
            } else {
                self.profile.keyboard.pedal_time
            };
            let is_releasing = (target - *value) * *value < 0.0;
            *value = approach(*value, target, dt / time * if is_releasing { RELEASE_SPEED } else { 1.0 });
        }
    }

    fn lever_after(&self, action: Action, dashboard: &Dashboard) -> Gear {
        let position = match self.gear {
            Gear::Drive => dashboard.gear,
            Gear::Neutral => 0,
            Gear::Reverse => -1,
            Gear::Manual(gear) => gear.into(),
        };
        match action {
            Action::ShiftUp => Gear::from_number((position + 1).min(dashboard.forward_gears)),
            Action::ShiftDown => Gear::from_number(position - 1),
            Action::Drive | Action::Reset => Gear::Drive,
            Action::Neutral => Gear::Neutral,
            Action::Reverse => Gear::Reverse,
            _ => self.gear,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mixer() -> Mixer {
        Mixer::new(Profile::load(Profile::BUILT_IN).unwrap())
    }

    #[test]
    fn after_100_ms_of_silence_the_throttle_is_released_and_the_brake_is_on() {
        let (mut mixer, received) = (mixer(), Instant::now());
        assert_eq!(mixer.input(0.0, received, 0.001), DriverInput::default(), "no rig has spoken yet");
        let input = DriverInput { throttle: 0.6, steering: 0.2, ..DriverInput::default() };
        mixer.receive(&Message::Rig { input, wheel: 0.2, seq: None, received }, &Dashboard::default());
        assert_eq!(mixer.input(30.0, received + Duration::from_millis(99), 0.001), input);
        let silent = mixer.input(30.0, received + Duration::from_millis(100), 0.001);
        assert!(silent.throttle == 0.0 && silent.brake > 0.0 && silent.steering == 0.2);
    }

    #[test]
    fn a_wheel_steers_one_to_one_if_it_can_and_keeps_its_lock_at_speed() {
        let (mut mixer, dashboard) =
            (mixer(), Dashboard { hand_wheel_lock: Some(4.0), ..Dashboard::default() });
        for (rotation, expected) in [(None, 0.25), (Some(4.0), 0.25), (Some(16.0), 0.5)] {
            let input = DriverInput { steering: 0.25, ..DriverInput::default() };
            mixer.receive(&Message::Calibrated(DeviceInput { input, stick: 0.0, rotation }), &dashboard);
            assert_eq!(mixer.input(50.0, Instant::now(), 0.001).steering, expected);
        }
    }

    #[test]
    fn a_switch_turns_off_what_is_on_and_on_what_is_off() {
        let (mut mixer, mut dashboard) = (mixer(), Dashboard::default());
        dashboard.assists.abs = true;
        [Action::Abs, Action::TractionControl, Action::LowRange]
            .into_iter()
            .for_each(|action| mixer.receive(&Message::Pressed(action), &dashboard));
        let input = mixer.input(0.0, Instant::now(), 0.001);
        assert_eq!([input.abs, input.traction_control, input.low_range], [-1.0, 1.0, 1.0]);
    }

    #[test]
    fn shifting_starts_from_the_gear_in_use_and_stops_at_both_ends() {
        let (mut mixer, dashboard) =
            (mixer(), Dashboard { gear: 2, forward_gears: 3, ..Dashboard::default() });
        let mut press = |action| {
            mixer.receive(&Message::Pressed(action), &dashboard);
            mixer.gear
        };
        assert_eq!([Action::ShiftUp; 2].map(&mut press), [Gear::Manual(3); 2]);
        assert_eq!(
            [Action::ShiftDown; 5].map(&mut press)[1..],
            [Gear::Manual(1), Gear::Neutral, Gear::Reverse, Gear::Reverse]
        );
    }
}
