//! Combines all devices into one driver input. It runs on the physics thread, and never allocates.

use std::time::{Duration, Instant};

use super::auto_reverse::AutoReverse;
use super::wheel::DeviceInput;
use super::{Action, Control, Message, Profile};
use crate::math::approach;
use crate::vehicle::{CONTROLS, Dashboard, DriverInput, Gear};

/// A keyboard control ramps back towards zero this many times faster than it ramps away from it.
const RELEASE_RATE_FACTOR: f64 = 2.5;
/// A control that is further than this from rest is being used.
const ACTIVE_LEVEL: f64 = 0.15;

/// Holds the latest input of each kind of device, and the gear selector and switches that they share.
pub struct Mixer {
    profile: Profile,
    /// The keyboard's controls, before ramping.
    keys: DriverInput,
    /// The keyboard's controls, rate-limited to move as a hand or foot would.
    ramped_keys: DriverInput,
    gamepad: DriverInput,
    /// The combined controls of the calibrated devices, without `stick`.
    wheel: DriverInput,
    /// The steering of calibrated gamepads. It is kept apart because it is reduced at speed.
    stick: f64,
    rig: DriverInput,
    /// When the rig's last valid message arrived. `None` before the first.
    last_rig_message: Option<Instant>,
    /// The controls from a CAN bus, and when its watchdog trips. That is `None` before its first frame.
    bus: DriverInput,
    bus_deadline: Option<Instant>,
    /// The position of the gear selector.
    gear: Gear,
    /// The toggled controls: low range, ABS and traction control. The other fields stay at their defaults.
    switches: DriverInput,
    pub auto_reverse: AutoReverse,
    /// Whether the turret's controls turn the driver's head, and not the turret.
    pub is_looking: bool,
    /// The name of the kind of device that moved last, which the window shows beside the dials.
    pub active_device: &'static str,
}

impl Mixer {
    pub fn new(profile: Profile) -> Self {
        let released = DriverInput::default();
        Self {
            profile,
            keys: released,
            ramped_keys: released,
            gamepad: released,
            wheel: released,
            stick: 0.0,
            rig: released,
            last_rig_message: None,
            bus: released,
            bus_deadline: None,
            gear: Gear::Drive,
            switches: released,
            auto_reverse: AutoReverse::default(),
            is_looking: false,
            active_device: "keyboard",
        }
    }

    /// Updates the stored state from a message. Messages that are not driver input are ignored.
    pub fn receive(&mut self, message: &Message, dashboard: &Dashboard) {
        self.active_device = match message {
            Message::Keyboard(input) if *input != self.keys => "keyboard",
            Message::Gamepad(_) | Message::Control(Control::Pad(_), true) => "gamepad",
            Message::Calibrated(_) => "wheel",
            Message::Rig { input, .. } if *input != self.rig => "rig",
            _ => self.active_device,
        };
        match *message {
            Message::Keyboard(input) => self.keys = input,
            Message::Gamepad(input) => self.gamepad = input,
            Message::Calibrated(DeviceInput { input, stick, rotation }) => {
                self.stick = stick;
                // A wheel with more rotation than the vehicle's hand wheel is scaled to steer one to one.
                let scale = rotation
                    .zip(dashboard.hand_wheel_lock)
                    .map_or(1.0, |(rotation, lock)| rotation / 2.0 / lock);
                self.wheel = DriverInput { steering: input.steering * scale.max(1.0), ..input }.clamped();
            }
            Message::Shifter(gear) => self.gear = gear,
            Message::Rig { input, received, .. } => {
                // The rig sets the selector only when its own gear changes, so that keys can shift too.
                if input.gear != self.rig.gear {
                    self.gear = input.gear;
                }
                (self.rig, self.last_rig_message) = (input, Some(received));
            }
            Message::Pressed(Action::LowRange) => self.switches.low_range = 1.0 - self.switches.low_range,
            Message::Pressed(Action::Stabiliser) => self.switches.stabiliser = 1.0 - self.switches.stabiliser,
            Message::Pressed(Action::Abs) => {
                self.switches.abs = if dashboard.assists.abs { -1.0 } else { 1.0 }
            }
            Message::Pressed(Action::TractionControl) => {
                self.switches.traction_control = if dashboard.assists.traction_control { -1.0 } else { 1.0 }
            }
            Message::Pressed(Action::Look) => self.is_looking ^= true,
            Message::Pressed(action) => {
                if let Some(gear) = self.selector_after(action, dashboard) {
                    self.gear = gear;
                    self.auto_reverse.cancel();
                }
            }

            _ => {}
        }
    }

    /// Takes the controls that a CAN bus has set, which hold until `deadline`. As with a rig, the selector moves only when
    /// the bus's own gear changes.
    pub fn receive_from_bus(&mut self, input: &DriverInput, deadline: Instant) {
        if input.gear != self.bus.gear {
            self.gear = input.gear;
        }
        if *input != self.bus {
            self.active_device = "CAN";
        }
        (self.bus, self.bus_deadline) = (*input, Some(deadline));
    }

    /// Whether the watchdog of the CAN bus has timed out. It is false before the first frame.
    pub fn bus_is_silent(&self, now: Instant) -> bool {
        self.bus_deadline.is_some_and(|deadline| now >= deadline)
    }

    /// The keyboard's and the gamepad's controls together, with their full steering lock.
    pub fn keys_and_gamepad(&self) -> DriverInput {
        self.ramped_keys.combined_with(self.gamepad).clamped()
    }

    /// Whether someone is trying to drive. The angle of a wheel or a rig does not count, since it may have been left
    /// turned.
    pub fn is_driver_active(&self) -> bool {
        let pedals = DriverInput {
            steering: self.stick,
            ..self.wheel.combined_with(self.rig).combined_with(self.bus)
        };
        let all = self.keys.combined_with(self.gamepad).combined_with(pedals);
        [all.throttle, all.brake, all.handbrake, all.steering.abs()].iter().any(|&level| level > ACTIVE_LEVEL)
    }

    /// Advances `auto_reverse` by a step of `dt` seconds at this forward `speed`, m/s. It works only in Drive.
    pub fn update_auto_reverse(&mut self, speed: f64, dt: f64) {
        self.auto_reverse.update(&self.keys.combined_with(self.gamepad), speed, dt);
        if self.gear != Gear::Drive {
            self.auto_reverse.cancel();
        }
    }

    /// Discards the rig's controls and disarms its watchdog, when the rig is disconnected on purpose.
    pub fn forget_rig(&mut self) {
        (self.rig, self.last_rig_message) = (DriverInput::default(), None);
    }

    /// Sets the gear selector and the switches from `input`, as when the driver takes over from a replay.
    pub fn take_over_from(&mut self, input: &DriverInput) {
        let &DriverInput { gear, low_range, abs, traction_control, stability_control, stabiliser, .. } =
            input;
        self.auto_reverse.cancel();
        (self.gear, self.switches) = (
            gear,
            DriverInput {
                low_range,
                abs,
                traction_control,
                stability_control,
                stabiliser,
                ..DriverInput::default()
            },
        );
    }

    /// Returns the combined input for a step of `dt` seconds. Steering adds up, and the deepest pedal wins.
    ///
    /// Keyboard and gamepad steering is reduced as `speed`, m/s, rises. If the rig or the bus is silent, its throttle is
    /// released and its brake applied.
    pub fn input(&mut self, speed: f64, now: Instant, dt: f64) -> DriverInput {
        self.ramp_keys(dt);
        let lock_fraction =
            |half_lock_speed: f64| 1.0 / (1.0 + (speed * speed) / (half_lock_speed * half_lock_speed));
        let [mut keys, mut gamepad] = [self.ramped_keys, self.gamepad].map(|input| {
            self.auto_reverse.apply(if self.is_looking {
                DriverInput { turret: 0.0, gun: 0.0, ..input }
            } else {
                input
            })
        });
        let [mut rig, mut bus] = [self.rig, self.bus];
        keys.steering *= lock_fraction(self.profile.keyboard.half_lock_speed);
        gamepad.steering =
            (gamepad.steering + self.stick) * lock_fraction(self.profile.gamepad.half_lock_speed);
        let remotes = [(&mut rig, self.rig_is_silent(now)), (&mut bus, self.bus_is_silent(now))];
        for (remote, _) in remotes.into_iter().filter(|(_, is_silent)| *is_silent) {
            // Another device's throttle overrides the brake, so that the vehicle can be driven home.
            let brake = if keys.throttle.max(gamepad.throttle).max(self.wheel.throttle) > 0.0 {
                0.0
            } else {
                self.profile.rig.silence_brake
            };
            (remote.throttle, remote.brake) = (0.0, remote.brake.max(brake));
        }

        let gear = if self.auto_reverse.is_reversing() { Gear::Reverse } else { self.gear };
        let selector = DriverInput { gear, ..self.switches };
        [keys, gamepad, self.wheel, rig, bus]
            .into_iter()
            .fold(selector, DriverInput::combined_with)
            .clamped()
            .quantised()
    }

    /// Whether the rig has sent a valid message within the watchdog timeout.
    pub fn rig_is_live(&self, now: Instant) -> bool {
        self.last_rig_message.is_some() && !self.rig_is_silent(now)
    }

    /// Whether the rig's watchdog has timed out. It is false before the rig's first message.
    pub fn rig_is_silent(&self, now: Instant) -> bool {
        self.last_rig_message.is_some_and(|received| {
            now.duration_since(received) >= Duration::from_secs_f64(self.profile.rig.silence)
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
            *value =
                approach(*value, target, dt / time * if is_releasing { RELEASE_RATE_FACTOR } else { 1.0 });
        }
        // A trigger is a switch, and acts at once.
        self.ramped_keys.fire = self.keys.fire;
    }

    /// The selector position that `action` sets, if any. Shifting from Drive starts at the gear that is engaged.
    fn selector_after(&self, action: Action, dashboard: &Dashboard) -> Option<Gear> {
        let position = match self.gear {
            Gear::Drive => dashboard.gear,
            Gear::Neutral => 0,
            Gear::Reverse => -1,
            Gear::Manual(gear) => gear.into(),
        };
        Some(match action {
            Action::ShiftUp => Gear::from_number((position + 1).min(dashboard.forward_gears)),
            Action::ShiftDown => Gear::from_number(position - 1),
            Action::Drive | Action::Reset => Gear::Drive,
            Action::Neutral => Gear::Neutral,
            Action::Reverse => Gear::Reverse,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mixer() -> Mixer {
        Mixer::new(Profile::load(Profile::BUILT_IN).unwrap())
    }

    #[test]
    fn after_100_ms_of_rig_silence_the_throttle_is_released_and_the_brake_is_on() {
        let (mut mixer, received) = (mixer(), Instant::now());
        assert_eq!(
            mixer.input(0.0, received, 0.001),
            DriverInput::default(),
            "no rig message has arrived yet"
        );
        let input = DriverInput { throttle: 0.6, steering: 0.2, ..DriverInput::default() };
        mixer.receive(
            &Message::Rig { input, wheel: 0.2, seq: None, steps: 1, received },
            &Dashboard::default(),
        );
        assert_eq!(mixer.input(30.0, received + Duration::from_millis(99), 0.001), input);
        let silent = mixer.input(30.0, received + Duration::from_millis(100), 0.001);
        assert!(silent.throttle == 0.0 && silent.brake > 0.0 && silent.steering == 0.2);
    }

    #[test]
    fn a_wheel_with_spare_rotation_steers_one_to_one_and_keeps_its_lock_at_speed() {
        let (mut mixer, dashboard) =
            (mixer(), Dashboard { hand_wheel_lock: Some(4.0), ..Dashboard::default() });
        for (rotation, expected) in [(None, 0.25), (Some(4.0), 0.25), (Some(16.0), 0.5)] {
            let input = DriverInput { steering: 0.25, ..DriverInput::default() };
            mixer.receive(&Message::Calibrated(DeviceInput { input, stick: 0.0, rotation }), &dashboard);
            assert_eq!(mixer.input(50.0, Instant::now(), 0.001).steering, expected);
        }
    }

    #[test]
    fn holding_the_brake_at_rest_reverses_until_the_throttle_has_stopped_the_vehicle() {
        let mut mixer = mixer();
        // Holds the gamepad's pedals for `time` at `speed`, and returns the gear, the throttle and the brake.
        let hold = |mixer: &mut Mixer, [throttle, brake]: [f64; 2], speed: f64, time: f64| {
            let pedals = DriverInput { throttle, brake, ..DriverInput::default() };
            mixer.receive(&Message::Gamepad(pedals), &Dashboard::default());
            (0..(time * 100.0) as u32).for_each(|_| mixer.update_auto_reverse(speed, 0.01));
            let input = mixer.input(speed, Instant::now(), 0.01);
            (input.gear, input.throttle, input.brake)
        };
        assert_eq!(
            hold(&mut mixer, [0.0, 1.0], 0.0, 5.0),
            (Gear::Drive, 0.0, 1.0),
            "it is off until a window asks"
        );
        mixer.auto_reverse.is_enabled = true;
        assert_eq!(hold(&mut mixer, [0.0, 1.0], 3.0, 5.0), (Gear::Drive, 0.0, 1.0));
        assert_eq!(hold(&mut mixer, [0.0, 1.0], 0.0, 0.4), (Gear::Drive, 0.0, 1.0));
        assert_eq!(hold(&mut mixer, [0.0, 0.5], 0.0, 0.4), (Gear::Reverse, 0.5, 0.0));
        assert_eq!(hold(&mut mixer, [1.0, 0.0], -2.0, 1.0), (Gear::Reverse, 0.0, 1.0));
        assert_eq!(hold(&mut mixer, [1.0, 0.0], -0.1, 0.1), (Gear::Drive, 1.0, 0.0));
        mixer.receive(&Message::Pressed(Action::Neutral), &Dashboard::default());
        assert_eq!(hold(&mut mixer, [0.0, 1.0], 0.0, 5.0), (Gear::Neutral, 0.0, 1.0));
    }

    #[test]
    fn a_switch_toggles_its_current_state() {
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
