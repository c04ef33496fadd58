//! Checks the frames that arrive, and keeps the inputs that they set.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::frame::{Frame, FrameId};
use super::plan::MessagePlan;
use super::stats::BusStats;
use crate::vehicle::demands::Demand;
use crate::vehicle::{CONTROLS, DriverInput, Gear};

/// A cyclic message is overdue after this many of its cycles, if that is longer than the watchdog's timeout.
const OVERDUE_CYCLES: f64 = 3.5;

/// All that the bus has set.
#[derive(Clone, Default)]
pub struct Inputs {
    pub controls: DriverInput,
    /// The value of each of `Receiver::demands`, or `None` if it is released.
    pub demands: Vec<Option<f64>>,
    /// When the watchdog trips, unless more frames come. `None` before the first.
    pub deadline: Option<Instant>,
}

/// Where the value of a field goes.
#[derive(Clone, Copy)]
enum Target {
    /// An index into `CONTROLS`.
    Control(usize),
    Gear,
    /// An index into `Receiver::demands`.
    Demand(usize),
}

struct Expected {
    plan: MessagePlan,
    /// One for each of the plan's bindings.
    targets: Vec<Target>,
    count: Option<u64>,
    /// For a cyclic message that has come before, when it is overdue.
    deadline: Option<Instant>,
}

pub struct Receiver {
    messages: BTreeMap<FrameId, Expected>,
    /// The names of the received signals that are not the driver's controls.
    pub demands: Vec<String>,
    pub inputs: Inputs,
    /// The watchdog's timeout.
    silence: Duration,
    /// Whether a message with no cycle time has come.
    has_events: bool,
}

impl Receiver {
    pub fn new(plans: Vec<MessagePlan>, silence: Duration) -> Self {
        let mut demands: Vec<String> = Vec::new();
        let mut target = |name: &String| match CONTROLS.iter().position(|control| control.name == name) {
            Some(index) => Target::Control(index),
            None if name == "gear" => Target::Gear,
            None => Target::Demand(demands.iter().position(|other| other == name).unwrap_or_else(|| {
                demands.push(name.clone());
                demands.len() - 1
            })),
        };
        let expected = |plan: MessagePlan| {
            let targets = plan.bindings.iter().map(|binding| target(&binding.signal)).collect();
            (plan.pages[0].id, Expected { plan, targets, count: None, deadline: None })
        };
        let messages = plans.into_iter().map(expected).collect();
        Self {
            messages,
            inputs: Inputs { demands: vec![None; demands.len()], ..Inputs::default() },
            demands,
            silence,
            has_events: false,
        }
    }

    /// Takes a frame that arrived at `now`, and returns whether it was accepted.
    pub fn accept(&mut self, frame: &Frame, now: Instant, stats: &BusStats) -> bool {
        let Some(Expected { plan, targets, count, deadline }) = self.messages.get_mut(&frame.id) else {
            stats.ignored.add(1);
            return false;
        };
        let (data, new_count) = (&frame.data, plan.counter.map(|(bits, _)| bits.get(&frame.data)));
        let present = || plan.bindings.iter().zip(&*targets).filter(|(binding, _)| binding.field.is_in(data));
        let fault = match &plan.checksum {
            _ if frame.length < plan.pages[0].length => Some(None),
            Some(checksum) if checksum.of(frame, new_count.unwrap_or(0)) != checksum.bits.get(data) => {
                Some(Some(&stats.bad_checksums))
            }
            _ if new_count.is_some() && new_count == *count => Some(Some(&stats.repeated_counters)),
            _ => present().any(|(binding, _)| binding.field.decode(data).is_infinite()).then_some(None),
        };
        if let Some(kind) = fault {
            kind.into_iter().chain([&stats.bad_frames]).for_each(|count| count.add(1));
            return false;
        }
        if let (Some((_, period)), Some(new), Some(old)) =
            (plan.counter, new_count, std::mem::replace(count, new_count))
        {
            stats.missed_frames.add((i128::from(new) - i128::from(old) - 1).rem_euclid(period.into()) as u64);
        }
        stats.received.add(1);
        let inputs = &mut self.inputs;
        // After a timeout, what could drive the vehicle stays released until a frame sets it again.
        if inputs.deadline.is_some_and(|deadline| now >= deadline) {
            inputs.controls.throttle = 0.0;
            inputs
                .demands
                .iter_mut()
                .zip(&self.demands)
                .filter(|(_, name)| !Demand::steers(name))
                .for_each(|(value, _)| *value = None);
        }
        let is_enabled =
            plan.constants.iter().all(|(field, value)| !field.is_in(data) || field.decode(data) == *value);
        for (binding, &target) in present() {
            let value = Some(binding.field.decode(data))
                .filter(|value| is_enabled && !value.is_nan() && !binding.field.is_unavailable(data));
            match target {
                Target::Control(index) => {
                    *(CONTROLS[index].field)(&mut inputs.controls) =
                        value.unwrap_or(0.0).clamp(CONTROLS[index].min, 1.0)
                }
                Target::Gear => {
                    inputs.controls.gear = value.map_or(inputs.controls.gear, |it| {
                        Gear::from_signal(it.clamp(Gear::SIGNAL_RANGE[0], Gear::SIGNAL_RANGE[1]))
                    })
                }
                Target::Demand(index) => inputs.demands[index] = value,
            }
            // Of the ways to steer, the last that came holds.
            if value.is_some() && (binding.signal == "steering" || Demand::steers(&binding.signal)) {
                let others = inputs
                    .demands
                    .iter_mut()
                    .zip(&self.demands)
                    .filter(|(_, name)| **name != binding.signal && Demand::steers(name));
                others.for_each(|(value, _)| *value = None);
            }
        }
        *deadline =
            plan.cycle.map(|cycle| now + self.silence.max(Duration::from_secs_f64(OVERDUE_CYCLES * cycle)));
        self.has_events |= plan.cycle.is_none();
        // Each cyclic message must keep coming, so that one dead controller among several is noticed.
        let cyclic = self.messages.values().filter_map(|expected| expected.deadline).min();
        inputs.deadline = cyclic.into_iter().chain(self.has_events.then(|| now + self.silence)).min();
        true
    }
}
