//! `grouser calibrate`: asks for each control in turn, and saves a profile for each device that answered.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::args::CalibrateArgs;
use super::devices::{ACCESS, open_all};
use super::{Failure, print_result};
use crate::console::say;
use crate::input::wheel::gesture::{Gesture, Stroke};
use crate::input::wheel::{Description, DeviceSpec, Event};
use crate::input::{Action, AxisSpec, Profile};

/// A control has come to rest once it has been still this long.
const STILLNESS: Duration = Duration::from_millis(700);
/// For a pedal or a stick that does not quite come back.
const PEDAL_DEAD_ZONE: f64 = 0.03;
const STICK_DEAD_ZONE: f64 = 0.06;
/// A wheel left within this share of its travel from the middle of its stops is taken to belong there.
const CENTRING: f64 = 0.1;

enum Answer {
    From(usize, Event),
    Skip,
}

struct Interview {
    devices: Vec<Description>,
    answers: Receiver<Answer>,
    specs: BTreeMap<String, DeviceSpec>,
}

pub fn calibrate(args: &CalibrateArgs, json: bool) -> Result<(), Failure> {
    let mut interview = Interview::begin()?;
    interview.steering(args);
    for control in ["throttle", "brake", "clutch", "handbrake"] {
        if let Some(Stroke { device, code: source, rest, full }) =
            interview.stroke(&format!("Press the {control} right down, and let it go"))
        {
            let axis = AxisSpec {
                control: control.into(),
                source,
                rest,
                full,
                dead_zone: PEDAL_DEAD_ZONE,
                ..AxisSpec::default()
            };
            interview.spec(device).axis.push(axis);
        }
    }
    for action in [Action::ShiftUp, Action::ShiftDown] {
        let Some((device, code)) =
            interview.button(&format!("Press the button for {}", action.name().replace('_', " ")))
        else {
            break;
        };
        interview.spec(device).buttons.insert(action, code);
    }
    for gear in ["R", "1", "2", "3", "4", "5", "6", "7", "8"] {
        let Some((device, code)) = interview.button(&format!("Put the H-pattern shifter into {gear}")) else {
            break;
        };
        interview.spec(device).gears.insert(gear.into(), code);
    }

    if interview.specs.is_empty() {
        return Err(Failure::Run("no control was moved, so nothing was saved".into()));
    }
    let saved = interview.specs.values().map(Profile::save_device).collect::<Result<Vec<_>, _>>()?;
    let lines: Vec<String> = saved.iter().map(|path| format!("saved {}", path.display())).collect();
    print_result(json, &serde_json::json!({ "saved": saved }), lines.join("\n"))
}

impl Interview {
    fn begin() -> Result<Self, Failure> {
        let (found, denied) = open_all();
        if found.is_empty() {
            let hint = if denied.is_empty() { "is it plugged in? This works on Linux only" } else { ACCESS };
            return Err(Failure::Run(format!("found no wheel, pedals or pad that can be read: {hint}")));
        }
        let ((sender, answers), mut devices) = (crossbeam_channel::unbounded(), Vec::new());
        for (index, (_, mut node, description)) in found.into_iter().enumerate() {
            say!("found {} ({})", description.name, description.id);
            devices.push(description);
            let sender = sender.clone();
            std::thread::spawn(move || {
                while let Ok(events) = node.read() {
                    events.into_iter().for_each(|event| _ = sender.send(Answer::From(index, event)));
                }
            });
        }
        std::thread::spawn(move || {
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|_| sender.send(Answer::Skip)).ok()
        });
        Ok(Self { devices, answers, specs: BTreeMap::new() })
    }

    fn spec(&mut self, device: usize) -> &mut DeviceSpec {
        let Description { id, name, is_pad: pad, .. } = self.devices[device].clone();
        self.specs.entry(id.clone()).or_insert(DeviceSpec { id, name, pad, ..DeviceSpec::default() })
    }

    fn ask<T>(&self, request: &str, mut answer: impl FnMut(&Gesture, Duration) -> Option<T>) -> Option<T> {
        say!("{request}. (Enter skips it.)");
        let (mut gesture, mut moved) = (Gesture::default(), Instant::now());
        loop {
            match self.answers.recv_timeout(STILLNESS / 10) {
                Ok(Answer::From(device, event)) if gesture.take(device, &self.devices[device], event) => {
                    moved = Instant::now()
                }
                Ok(Answer::From(..)) => {}
                Err(error) if error.is_timeout() => {}
                _ => return None,
            }
            if let Some(found) = answer(&gesture, moved.elapsed()) {
                return Some(found);
            }
        }
    }

    fn stroke(&self, request: &str) -> Option<Stroke> {
        self.ask(request, |gesture, still| gesture.stroke().filter(|_| still >= STILLNESS))
    }

    fn button(&self, request: &str) -> Option<(usize, u16)> {
        self.ask(request, |gesture, _| gesture.button)
    }

    fn steering(&mut self, args: &CalibrateArgs) -> Option<()> {
        let left = self.stroke("Turn the wheel fully left, and back to the middle")?;
        let right = loop {
            let right = self.stroke("Turn the wheel fully right, and back to the middle")?;
            if (right.device, right.code) == (left.device, left.code)
                && (right.full - right.rest) * (left.full - right.rest) < 0.0
            {
                break right;
            }
            say!("That was not the same axis, moved the other way.");
        };
        let middle = (left.full + right.full) / 2.0;
        let rest = if (right.rest - middle).abs() < CENTRING * (left.full - middle).abs() {
            middle
        } else {
            right.rest
        };
        if self.devices[left.device].has_force && args.peak_torque.is_none() {
            say!("This wheel has a motor. It stays off unless you calibrate with --peak-torque.");
        }
        let spec = self.spec(left.device);
        // Only a wheel has a rotation to state, whatever buttons it declares.
        spec.pad &= args.rotation.is_none();
        let dead_zone = if spec.pad { STICK_DEAD_ZONE } else { 0.0 };
        (spec.rotation, spec.peak_torque) = (args.rotation.map(f64::to_radians), args.peak_torque);
        spec.axis.push(AxisSpec {
            control: "steering".into(),
            source: left.code,
            rest,
            full: left.full,
            opposite: Some(right.full),
            dead_zone,
            ..AxisSpec::default()
        });
        Some(())
    }
}
