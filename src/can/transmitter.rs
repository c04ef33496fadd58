//! Packs the messages that are due. It runs on the physics thread, and never allocates.

use super::frame::Frame;
use super::plan::MessagePlan;
use super::stats::BusStats;
use crate::sim::Simulation;

struct Schedule {
    plan: MessagePlan,
    cycle: f64,
    /// The time at which its first cycle starts, s.
    phase: f64,
    /// The number of its next cycle, and how many frames it has sent. They differ if cycles have been skipped.
    next_cycle: f64,
    frames: u64,
}

pub struct Transmitter {
    schedules: Vec<Schedule>,
    /// The time on the bus, s.
    time: f64,
    /// The earliest time at which anything is due, s.
    next_time: f64,
}

impl Transmitter {
    /// Slow messages are spread over the cycles of the fastest, so that they do not hold that up by going all at once.
    pub fn new(plans: Vec<MessagePlan>) -> Self {
        let shortest = plans.iter().filter_map(|plan| plan.cycle).fold(f64::MAX, f64::min);
        let schedule = |(index, plan): (u32, MessagePlan)| {
            let cycle = plan.cycle?;
            let phase = f64::from(index) % (cycle / shortest + 1e-9).floor() * shortest;
            Some(Schedule { plan, cycle, phase, next_cycle: 1.0, frames: 0 })
        };
        Self { schedules: (0..).zip(plans).filter_map(schedule).collect(), time: 0.0, next_time: 0.0 }
    }

    /// Advances the time by `dt`, and calls `send` with each frame that is then due and its cycle time, s.
    pub fn advance(
        &mut self,
        dt: f64,
        simulation: &Simulation,
        stats: &BusStats,
        mut send: impl FnMut(Frame, f64),
    ) {
        self.time += dt;
        // A message goes in the step that ends nearest to its time.
        let time = self.time + dt / 2.0;
        if time < self.next_time {
            return;
        }
        self.next_time = f64::MAX;
        for Schedule { plan, cycle, phase, next_cycle, frames } in &mut self.schedules {
            if time >= *phase + *next_cycle * *cycle {
                let mut frame = plan.pages[(*frames % plan.pages.len() as u64) as usize];
                let page = frame.data;
                for binding in plan.bindings.iter().filter(|binding| binding.field.is_in(&page)) {
                    // The signal is looked up each time, since an edit or the menu may replace the simulation.
                    let value =
                        simulation.find_signal(&binding.signal).map_or(f64::NAN, |id| simulation.value(id));
                    if !binding.field.encode(&mut frame.data, value) {
                        stats.saturated.add(1);
                    }
                }
                plan.counter.iter().for_each(|(bits, period)| bits.set(&mut frame.data, *frames % period));
                if let Some(checksum) = &plan.checksum {
                    let value =
                        checksum.of(&frame, plan.counter.map_or(0, |(bits, _)| bits.get(&frame.data)));
                    checksum.bits.set(&mut frame.data, value);
                }
                send(frame, *cycle);
                let skipped = (((time - *phase) / *cycle).floor() - *next_cycle).max(0.0);
                stats.unsent.add(skipped as u64);
                (*frames, *next_cycle) = (*frames + 1, *next_cycle + skipped + 1.0);
            }
            self.next_time = self.next_time.min(*phase + *next_cycle * *cycle);
        }
    }
}
