//! The steps of calibrating wheels, pedals and shifters, which `grouser calibrate` and the window share.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::gesture::{GestureDetector, Stroke};
use super::{DeviceInfo, DeviceSpec, Event};
use crate::input::{Action, AxisSpec};

/// A movement is complete once every axis has been still for this long.
const SETTLING_TIME: Duration = Duration::from_millis(700);
/// Dead zones, as fractions of travel, for a pedal or a stick that does not return exactly to rest.
const PEDAL_DEAD_ZONE: f64 = 0.03;
const STICK_DEAD_ZONE: f64 = 0.06;
/// If a wheel rests within this fraction of its half range from the midpoint of its stops, the midpoint is
/// taken as its centre.
const CENTRING_TOLERANCE: f64 = 0.1;

/// One thing that the user is asked to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prompt {
    SteerLeft,
    SteerRight,
    Pedal(&'static str),
    Button(Action),
    Gear(&'static str),
}

impl Prompt {
    /// The prompts for the steering and the pedals.
    pub fn axes() -> impl Iterator<Item = Self> {
        [Self::SteerLeft, Self::SteerRight]
            .into_iter()
            .chain(["throttle", "brake", "clutch", "handbrake"].map(Self::Pedal))
    }

    /// The prompts for every axis, the shift paddles and an H-pattern shifter.
    pub fn all() -> impl Iterator<Item = Self> {
        let gears = ["R", "1", "2", "3", "4", "5", "6", "7", "8"].map(Self::Gear);
        Self::axes().chain([Action::ShiftUp, Action::ShiftDown].map(Self::Button)).chain(gears)
    }

    /// Whether skipping this prompt also skips `next`, which is about the same control.
    fn covers(self, next: Self) -> bool {
        matches!(
            (self, next),
            (Self::SteerLeft, Self::SteerRight)
                | (Self::Button(Action::ShiftUp), Self::Button(Action::ShiftDown))
                | (Self::Gear(_), Self::Gear(_))
        )
    }
}

impl std::fmt::Display for Prompt {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::SteerLeft => write!(out, "Turn the wheel fully left, and back to the middle"),
            Self::SteerRight => write!(out, "Turn the wheel fully right, and back to the middle"),
            Self::Pedal(control) => write!(out, "Press the {control} right down, and let it go"),
            Self::Button(action) => write!(out, "Press the button for {}", action.name().replace('_', " ")),
            Self::Gear(gear) => write!(out, "Put the H-pattern shifter into {gear}"),
        }
    }
}

/// A calibration in progress.
pub struct Calibration {
    /// The devices that are listened to. Their axes hold the latest readings.
    pub devices: Vec<DeviceInfo>,
    /// The prompts that remain, the present one first.
    prompts: VecDeque<Prompt>,
    gesture: GestureDetector,
    /// When an axis last moved.
    moved_at: Instant,
    /// The answer to `Prompt::SteerLeft`.
    left: Option<Stroke>,
    /// The index of the device that steers, once that is known.
    steering_device: Option<usize>,
    /// The profiles built so far, by device ID.
    specs: BTreeMap<String, DeviceSpec>,
}

impl Calibration {
    pub fn new(devices: Vec<DeviceInfo>, prompts: impl Iterator<Item = Prompt>) -> Self {
        let (gesture, left, steering_device, specs) = Default::default();
        Self {
            devices,
            prompts: prompts.collect(),
            gesture,
            moved_at: Instant::now(),
            left,
            steering_device,
            specs,
        }
    }

    /// What the user should do now. `None` once the calibration is complete.
    pub fn prompt(&self) -> Option<Prompt> {
        self.prompts.front().copied()
    }

    /// The device that steers, once that has been calibrated.
    pub fn steering_device(&self) -> Option<&DeviceInfo> {
        self.steering_device.map(|device| &self.devices[device])
    }

    /// The control that an axis of `device` has been given, if any.
    #[cfg(feature = "view")]
    pub fn control_of(&self, device: &DeviceInfo, code: u16) -> Option<&str> {
        Some(&self.specs.get(&device.id)?.axis.iter().find(|axis| axis.source == code)?.control)
    }

    /// Takes in an event of the device with this index.
    pub fn handle_event(&mut self, device: usize, event: Event, now: Instant) {
        if self.gesture.handle_event(device, &self.devices[device], event) {
            self.moved_at = now;
        }
        if let Event::Axis(code, value) = event {
            self.devices[device]
                .axes
                .iter_mut()
                .filter(|axis| axis.code == code)
                .for_each(|axis| axis.value = value);
        }
    }

    pub fn skip(&mut self) {
        let skipped = self.prompts.pop_front();
        while self.prompts.pop_front_if(|next| skipped.is_some_and(|skipped| skipped.covers(*next))).is_some()
        {
        }
        self.gesture = GestureDetector::default();
    }

    /// Looks for an answer to the prompt, and returns `None` while there is none. A right answer leads to the next
    /// prompt. For a wrong one it returns what was wrong, and the prompt stays.
    pub fn poll(&mut self, now: Instant) -> Option<Result<(), &'static str>> {
        let stroke = self.gesture.stroke().filter(|_| now.duration_since(self.moved_at) >= SETTLING_TIME);
        let mut outcome = Ok(());
        match self.prompt()? {
            Prompt::SteerLeft => self.left = Some(stroke?),
            Prompt::SteerRight => outcome = self.set_steering(self.left?, stroke?),
            Prompt::Pedal(control) => {
                let Stroke { device, code: source, rest, full } = stroke?;
                let (control, dead_zone) = (control.into(), PEDAL_DEAD_ZONE);
                self.spec(device).axis.push(AxisSpec {
                    control,
                    source,
                    rest,
                    full,
                    dead_zone,
                    ..AxisSpec::default()
                });
            }
            Prompt::Button(action) => {
                let (device, code) = self.gesture.button?;
                self.spec(device).buttons.insert(action, code);
            }
            Prompt::Gear(gear) => {
                let (device, code) = self.gesture.button?;
                self.spec(device).gears.insert(gear.into(), code);
            }
        }
        self.prompts.pop_front_if(|_| outcome.is_ok());
        self.gesture = GestureDetector::default();
        Some(outcome)
    }

    /// The profile of each device that was used. The one that steers gets `rotation`, its angle from lock to lock,
    /// rad, and `peak_torque`, N·m.
    pub fn profiles(&self, rotation: Option<f64>, peak_torque: Option<f64>) -> Vec<DeviceSpec> {
        let mut specs = self.specs.clone();
        if let Some(spec) = self.steering_device().and_then(|device| specs.get_mut(&device.id)) {
            // A device that is given a rotation is a wheel, even if it reports gamepad buttons.
            spec.pad &= rotation.is_none();
            (spec.rotation, spec.peak_torque) = (rotation, peak_torque);
            spec.axis[0].dead_zone = if spec.pad { STICK_DEAD_ZONE } else { 0.0 };
        }
        specs.into_values().collect()
    }

    /// The profile of the device with index `device`, which is created on first use.
    fn spec(&mut self, device: usize) -> &mut DeviceSpec {
        let DeviceInfo { id, name, is_pad: pad, .. } = self.devices[device].clone();
        self.specs.entry(id.clone()).or_insert(DeviceSpec { id, name, pad, ..DeviceSpec::default() })
    }

    fn set_steering(&mut self, left: Stroke, right: Stroke) -> Result<(), &'static str> {
        let is_opposite = (right.full - right.rest) * (left.full - right.rest) < 0.0;
        if (right.device, right.code) != (left.device, left.code) || !is_opposite {
            return Err("That was not the same axis, moved the other way.");
        }
        let middle = (left.full + right.full) / 2.0;
        let is_centred = (right.rest - middle).abs() < CENTRING_TOLERANCE * (left.full - middle).abs();
        let axis = AxisSpec {
            control: "steering".into(),
            source: left.code,
            rest: if is_centred { middle } else { right.rest },
            full: left.full,
            opposite: Some(right.full),
            ..AxisSpec::default()
        };
        self.spec(left.device).axis.insert(0, axis);
        self.steering_device = Some(left.device);
        Ok(())
    }
}
