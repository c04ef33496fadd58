//! The thread that commands a wheel's motor, at a rate that every kernel driver can keep up with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::node::Motor;
use super::{COMMAND_INTERVAL, EFFECT_LIFE};
use crate::input::force::{ForceFeedback, Runaway, SteeringLoad};

/// The interval at which a playing effect is restarted, well before it expires.
const KEEP_ALIVE: Duration = EFFECT_LIFE.checked_div(2).unwrap();
/// The smallest change of level, out of 32767, that is worth a command.
const MIN_LEVEL_CHANGE: i32 = 16;
/// A wheel that has reported nothing for this long is stationary, s. The slowest wheels report at 125 Hz.
const STANDSTILL_TIME: f64 = 0.012;

/// The physics thread's commands to all motor threads. It is lock-free, so neither side ever waits.
#[derive(Default)]
pub struct MotorDemand {
    /// The `SteeringLoad` as `f64` bits: torque, stiffness, steering lock and road speed. A lock of `None` is stored as
    /// NaN.
    load: [AtomicU64; 4],
    /// The number of calls to `set`; the next two fields count `release` and `rearm`. A motor thread acts
    /// when it sees a counter change.
    updates: AtomicU32,
    releases: AtomicU32,
    rearms: AtomicU32,
    /// The bits of an `f32`: a motor's latest torque as a fraction of the most that it may give. 0 with no motor.
    usage: AtomicU32,
    /// Set at shutdown, to end the scanner and the motor threads.
    pub has_ended: AtomicBool,
}

impl MotorDemand {
    /// Publishes a new load. Motors go slack if this is not called again within `EFFECT_LIFE`.
    pub fn set(&self, load: SteeringLoad) {
        let values = [load.torque, load.stiffness, load.lock.unwrap_or(f64::NAN), load.road_speed];
        self.load.iter().zip(values).for_each(|(slot, value)| slot.store(value.to_bits(), Relaxed));
        self.updates.fetch_add(1, Relaxed);
    }

    /// Drops every motor's torque at once. It fades in again with the next load.
    pub fn release(&self) {
        self.releases.fetch_add(1, Relaxed);
    }

    /// Switches force feedback back on after a runaway cut-off.
    pub fn rearm(&self) {
        self.rearms.fetch_add(1, Relaxed);
    }

    /// A motor's latest torque as a fraction of the most that it may give. `None` if no motor is running.
    pub fn usage(&self) -> Option<f64> {
        Some(f32::from_bits(self.usage.load(Relaxed)).into()).filter(|&usage| usage > 0.0)
    }

    fn load(&self) -> SteeringLoad {
        let [torque, stiffness, lock, road_speed] =
            self.load.each_ref().map(|bits| f64::from_bits(bits.load(Relaxed)));
        SteeringLoad { torque, stiffness, lock: Some(lock).filter(|lock| !lock.is_nan()), road_speed }
    }

    fn counts(&self) -> [u32; 3] {
        [&self.updates, &self.releases, &self.rearms].map(|count| count.load(Relaxed))
    }
}

/// A command to the device's constant-force effect.
#[derive(Debug, PartialEq)]
enum Command {
    SetLevel(i16),
    Play,
}

/// Chooses at most one command for each `COMMAND_INTERVAL`: a level change or a keep-alive.
#[derive(Default)]
struct CommandScheduler {
    /// The level that was last sent.
    level: i16,
    /// When the effect was last played. `None` before the first time.
    played_at: Option<Instant>,
}

impl CommandScheduler {
    fn next(&mut self, target: i16, now: Instant) -> Option<Command> {
        let is_play_due = self.played_at.is_none_or(|played| now - played >= KEEP_ALIVE);
        let has_changed = (i32::from(target) - i32::from(self.level)).abs() >= MIN_LEVEL_CHANGE;
        // A zero level takes priority over the keep-alive, and needs no keep-alive itself.
        if is_play_due && self.level != 0 && target != 0 {
            self.played_at = Some(now);
            Some(Command::Play)
        } else if has_changed || (target == 0 && self.level != 0) {
            self.level = target;
            Some(Command::SetLevel(target))
        } else {
            None
        }
    }
}

/// Everything that one motor thread owns.
pub struct MotorLoop {
    pub motor: Motor,
    /// The motor's torque at full level, N·m. A negative value reverses the force.
    pub peak_torque: f64,
    pub force: ForceFeedback,
    pub demand: Arc<MotorDemand>,
    /// The wheel's normalised positions, each with the time at which it was read.
    pub readings: Receiver<(f64, Instant)>,
}

impl MotorLoop {
    /// Runs until shutdown, or until the wheel is unplugged. Calls `report` at each runaway cut-off.
    pub fn run(mut self, report: impl Fn(Runaway)) {
        self.command(report);
        self.demand.usage.store(0, Relaxed);
    }

    fn command(&mut self, report: impl Fn(Runaway)) {
        debug_assert!(self.peak_torque != 0.0, "a validated peak torque is not zero");
        let (start, mut scheduler) = (Instant::now(), CommandScheduler::default());
        let (mut counts, mut last_slot, mut demanded_at) = (self.demand.counts(), start, None);
        // The subtraction saturates, because the first reading may predate this loop.
        let clock = |time: Instant| time.saturating_duration_since(start).as_secs_f64();
        while !self.demand.has_ended.load(Relaxed) {
            let (now, was_cut_off) = (Instant::now(), self.force.cut_off().is_some());
            loop {
                match self.readings.try_recv() {
                    Ok((position, time)) => self.force.record_position(position, clock(time)),
                    Err(error) if error.is_disconnected() => return,
                    Err(_) => break,
                }
            }
            self.force.record_standstill(clock(now), STANDSTILL_TIME);
            self.force.cut_off().filter(|_| !was_cut_off).into_iter().for_each(&report);

            let before = std::mem::replace(&mut counts, self.demand.counts());
            let [is_updated, is_released, is_rearmed] =
                std::array::from_fn(|index| counts[index] != before[index]);
            if is_rearmed {
                self.force.rearm();
            }
            demanded_at = if is_released { None } else { is_updated.then_some(now).or(demanded_at) };
            // The motor also goes slack if the physics thread stalls.
            if demanded_at.is_some_and(|time| now - time < EFFECT_LIFE) {
                self.force.update(self.demand.load(), (now - last_slot).min(EFFECT_LIFE).as_secs_f64());
            } else {
                self.force.release();
            }
            last_slot = now;
            let usage = self.force.usage(self.peak_torque.abs()) as f32;
            self.demand.usage.store(usage.max(f32::MIN_POSITIVE).to_bits(), Relaxed);

            let level =
                ((self.force.torque() / self.peak_torque).clamp(-1.0, 1.0) * f64::from(i16::MAX)) as i16;
            let sent = match scheduler.next(level, now) {
                Some(Command::SetLevel(level)) => self.motor.set_level(level),
                Some(Command::Play) => self.motor.play(),
                None => Ok(()),
            };
            if sent.is_err() {
                return;
            }
            std::thread::sleep(COMMAND_INTERVAL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(levels: impl IntoIterator<Item = i16>) -> Vec<Option<Command>> {
        let (start, mut scheduler) = (Instant::now(), CommandScheduler::default());
        (0..)
            .zip(levels)
            .map(|(slot, level)| scheduler.next(level, start + COMMAND_INTERVAL * slot))
            .collect()
    }

    #[test]
    fn a_steady_level_is_sent_once_and_then_only_kept_alive() {
        let sent: Vec<_> = commands((0..200).map(|slot| 9000 + slot % 3)).into_iter().flatten().collect();
        assert_eq!(sent[0], Command::SetLevel(9000));
        // Once in each half of the effect's 100 ms.
        assert!(sent.len() == 21 && sent[1..].iter().all(|command| *command == Command::Play), "{sent:?}");
    }

    #[test]
    fn a_changing_level_still_leaves_room_for_the_keep_alive() {
        let sent = commands((1..200).map(|slot| 100 * slot));
        assert!(sent.windows(11).all(|slots| slots.contains(&Some(Command::Play))));
    }

    #[test]
    fn a_zero_level_is_sent_at_once_and_is_not_kept_alive() {
        for slots in 1..25 {
            let sent = commands(std::iter::repeat_n(9000, slots).chain([0; 50]));
            assert_eq!(sent[slots], Some(Command::SetLevel(0)));
            assert!(sent[slots + 1..].iter().all(Option::is_none));
        }
    }
}
