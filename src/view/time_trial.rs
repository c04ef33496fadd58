//! Time trials: follows the laps that the simulation times, splits them into sectors, strikes out those that were cut,
//! and keeps the best.

use std::path::PathBuf;
use std::thread::JoinHandle;

use super::ui::lap_time;
use crate::console::Notifier;
use crate::math::Pose;
use crate::runtime::Frame;
use crate::sim::Laps;
use crate::user::{LapRecord, LapSample};

/// The sectors are equal parts of the centre line.
pub const SECTORS: usize = 3;
/// A lap is cut once the centre of mass has been beyond the track's edge for this long in it, s.
const MAX_TIME_OFF_TRACK: f64 = 0.25;
/// A lap that begins further past the line than this is short, m.
const MAX_HEAD_START: f64 = 1.0;
/// The least time between two samples of a lap, s.
const SAMPLE_INTERVAL: f64 = 0.04;
/// A lap is given up after this long, which bounds its samples, s.
const MAX_LAP_TIME: f64 = 3600.0;

/// What a time trial needs of a frame.
#[derive(Clone, Copy)]
pub struct Observation {
    pub laps: Laps,
    pose: Pose,
    time: f64,
    script_time: f64,
    recoveries: u32,
    is_automatic: bool,
    is_paused: bool,
    is_slow_motion: bool,
}

impl Observation {
    /// `None` unless the frame has a vehicle on a circuit.
    pub fn of(frame: &Frame) -> Option<Self> {
        let Frame { time, script_time, recoveries, .. } = *frame;
        Some(Self {
            laps: frame.laps?,
            pose: frame.chassis_pose()?,
            time,
            script_time,
            recoveries,
            is_automatic: frame.status.is_automatic,
            is_paused: frame.status.is_paused,
            is_slow_motion: frame.status.slow_motion_level > 0,
        })
    }
}

/// A lap that is in progress or finished.
#[derive(Clone, Default)]
pub struct Lap {
    samples: Vec<LapSample>,
    /// Why the lap does not count, if it does not.
    pub strike: Option<&'static str>,
    /// Whether a script, a replay or the driver model drove any of it. It is then timed, but sets no record.
    is_automatic: bool,
    /// The simulation's total time off the track when the lap began, s.
    off_track_before: f64,
    /// The time of each finished sector, s, and how much slower that was than in the best lap at the time.
    pub sectors: Vec<(f64, Option<f64>)>,
}

pub struct TimeTrial {
    /// The length of the circuit, m.
    length: f64,
    pub lap: Lap,
    pub last: Option<Lap>,
    pub best: Option<LapRecord>,
    /// The file of the best lap. `None` if it is not to be saved.
    path: Option<PathBuf>,
    /// Whether the best lap was set in this drive.
    is_best_new: bool,
    /// Whether the vehicle starts so far past the line that its first lap is short.
    has_head_start: bool,
    previous: Observation,
    notifier: Notifier,
    /// The thread that is saving the best lap.
    saver: Option<JoinHandle<()>>,
}

impl TimeTrial {
    /// Starts a time trial from the drive's first frame, against the record at `path` if there is one.
    pub fn new(length: f64, start: Observation, path: Option<PathBuf>, notifier: Notifier) -> Self {
        let mut warn = |warning| notifier(warning, true);
        let best = path.as_ref().and_then(|path| {
            LapRecord::load(path, &mut warn).map_err(|error| warn(error.to_string())).ok()?
        });
        let (lap, last, is_best_new, saver) = Default::default();
        let has_head_start = start.laps.distance > MAX_HEAD_START;
        let mut trial = Self {
            length,
            lap,
            last,
            best,
            path,
            is_best_new,
            has_head_start,
            previous: start,
            notifier,
            saver,
        };
        trial.observe(start);
        trial
    }

    /// Goes on as the time trial of a new setup, whose record is at `path`. Only a best lap of this drive goes with it.
    pub fn move_to(&mut self, path: Option<PathBuf>) {
        self.best.take_if(|_| !self.is_best_new);
        self.path = path;
        self.save_best();
    }

    /// Follows the drive. Call it for each rendered frame.
    pub fn observe(&mut self, now: Observation) {
        let (laps, before) = (now.laps, std::mem::replace(&mut self.previous, now));
        let elapsed = now.time - before.time;
        let has_jumped = elapsed < 0.0 || (now.script_time - before.script_time - elapsed).abs() > 1e-6;
        let is_reset = has_jumped && now.script_time <= elapsed.max(0.0) + 1e-6;
        if is_reset || (laps.completed == 0 && laps.current == 0.0) {
            self.lap = Lap { off_track_before: laps.off_track, ..Lap::default() };
            self.lap.samples.push(LapSample::new(0.0, 0.0, &now.pose));
            self.lap.strike = self.has_head_start.then_some("began past the line");
            return;
        }
        let strikes = [
            (has_jumped, "rewound"),
            (now.recoveries != before.recoveries, "recovered"),
            (laps.off_track - self.lap.off_track_before > MAX_TIME_OFF_TRACK, "cut"),
            (elapsed > 0.0 && (now.is_slow_motion || (now.is_paused && before.is_paused)), "slowed"),
            (laps.current > MAX_LAP_TIME, "given up"),
        ];
        self.lap.strike = self.lap.strike.or(strikes.iter().find(|strike| strike.0).map(|strike| strike.1));
        self.lap.is_automatic |= now.is_automatic;
        if has_jumped {
            self.lap
                .samples
                .retain(|sample| sample.time < laps.current && laps.completed == before.laps.completed);
            self.lap.sectors.clear();
        } else if let Some(time) = laps.last.filter(|_| laps.completed > before.laps.completed) {
            let from = LapSample::new(before.laps.current, before.laps.distance, &before.pose);
            let to = LapSample::new(time + laps.current, self.length + laps.distance, &now.pose);
            let on_line = from.towards(&to, (time - from.time) / (to.time - from.time)).pose();
            self.add_sample(LapSample::new(time, self.length, &on_line));
            let next = Lap {
                off_track_before: laps.off_track,
                samples: vec![LapSample::new(0.0, 0.0, &on_line)],
                ..Lap::default()
            };
            let finished = std::mem::replace(&mut self.lap, next);
            self.finish(finished, time);
        }
        let is_due = self.lap.samples.last().is_none_or(|last| laps.current >= last.time + SAMPLE_INTERVAL);
        if is_due && laps.current <= MAX_LAP_TIME {
            self.add_sample(LapSample::new(laps.current, laps.distance, &now.pose));
        }
    }

    /// Extends the lap, and times any sector that this finishes.
    fn add_sample(&mut self, mut sample: LapSample) {
        sample.distance = self.lap.samples.last().map_or(0.0, |last| last.distance).max(sample.distance);
        self.lap.samples.push(sample);
        while let Some(time) = sector_time(&self.lap.samples, self.length, self.lap.sectors.len()) {
            let best = self
                .best
                .as_ref()
                .and_then(|best| sector_time(&best.samples, self.length, self.lap.sectors.len()));
            self.lap.sectors.push((time, best.map(|best| time - best)));
        }
    }

    fn finish(&mut self, lap: Lap, time: f64) {
        if lap.strike.is_none() && !lap.is_automatic && self.best.as_ref().is_none_or(|best| time < best.time)
        {
            (self.best, self.is_best_new) = (Some(LapRecord::new(time, lap.samples.clone())), true);
            self.save_best();
        }
        self.last = Some(lap);
    }

    /// Saves the best lap on another thread, which then announces it.
    fn save_best(&mut self) {
        let Some(record) = self.best.clone() else { return };
        let (path, notifier, earlier) = (self.path.clone(), self.notifier.clone(), self.saver.take());
        self.saver = Some(std::thread::spawn(move || {
            earlier.into_iter().for_each(|saver| _ = saver.join());
            let note = if path.is_some() { "" } else { "; it is not kept after this drive" };
            match path.map_or(Ok(()), |path| record.save(&path, &mut |warning| notifier(warning, true))) {
                Ok(()) => notifier(format!("best lap: {}{note}", lap_time(record.time)), false),
                Err(error) => notifier(format!("the best lap is not saved: {error}"), true),
            }
        }));
    }

    /// How far the lap is behind the best one at this point, s.
    pub fn delta(&self, laps: &Laps) -> Option<f64> {
        let best = LapSample::find(&self.best.as_ref()?.samples, |sample| sample.distance, laps.distance)?;
        (laps.current > 0.0).then_some(laps.current - best.time)
    }

    /// Where the chassis was at this time of the best lap. `None` before the lap begins, and once that one has ended.
    pub fn ghost_pose(&self, laps: &Laps) -> Option<Pose> {
        let best = LapSample::find(&self.best.as_ref()?.samples, |sample| sample.time, laps.current)?;
        (laps.current > 0.0).then(|| best.pose())
    }
}

impl Drop for TimeTrial {
    fn drop(&mut self) {
        self.saver.take().into_iter().for_each(|saver| _ = saver.join());
    }
}

/// The time that `samples` take over one sector of a lap of this `length`. `None` unless they reach its end.
fn sector_time(samples: &[LapSample], length: f64, sector: usize) -> Option<f64> {
    let time_at = |boundary: usize| {
        LapSample::find(samples, |sample| sample.distance, length * (boundary as f64 / SECTORS as f64))
    };
    Some(time_at(sector + 1).filter(|_| sector < SECTORS)?.time - time_at(sector)?.time)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Vec3;

    const LENGTH: f64 = 300.0;
    /// The time between frames, s, which divides no lap or sector.
    const FRAME_TIME: f64 = 0.047;

    /// A vehicle whose x is its distance in the lap, and the time trial that watches it.
    struct Drive(Observation, TimeTrial);

    impl Drive {
        fn new(path: Option<PathBuf>) -> Self {
            let (laps, time, script_time, recoveries, is_automatic, is_paused, is_slow_motion) =
                Default::default();
            let start = Observation {
                laps,
                pose: Pose::IDENTITY,
                time,
                script_time,
                recoveries,
                is_automatic,
                is_paused,
                is_slow_motion,
            };
            Self(start, TimeTrial::new(LENGTH, start, path, crate::console::silent()))
        }

        /// Drives at `speed` for `time`, or until the lap ends.
        fn go(&mut self, speed: f64, time: f64) {
            let (lap, now) = (self.0.laps.completed, &mut self.0);
            let end = now.time + time;
            while now.time < end && now.laps.completed == lap {
                let laps = &mut now.laps;
                (laps.distance, laps.current) =
                    (laps.distance + speed * FRAME_TIME, laps.current + FRAME_TIME);
                if laps.distance >= LENGTH {
                    let past = (laps.distance - LENGTH) / speed;
                    (laps.last, laps.current, laps.distance) =
                        (Some(laps.current - past), past, laps.distance - LENGTH);
                    laps.completed += 1;
                }
                (now.time, now.script_time) = (now.time + FRAME_TIME, now.script_time + FRAME_TIME);
                now.pose = Pose::at(
                    Vec3::x() * (now.laps.distance + if now.laps.completed > lap { LENGTH } else { 0.0 }),
                );
                self.1.observe(*now);
            }
        }

        fn best(&self) -> Option<f64> {
            self.1.best.as_ref().map(|best| (best.time * 10.0).round() / 10.0)
        }
    }

    #[test]
    fn the_best_lap_survives_a_reset_and_a_restart_and_gives_the_delta_and_the_ghost() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("record.json");
        let mut drive = Drive::new(Some(path.clone()));
        drive.go(20.0, f64::INFINITY);
        assert!(
            drive
                .1
                .last
                .as_ref()
                .unwrap()
                .sectors
                .iter()
                .map(|sector| (sector.0 - 5.0).abs() < 1e-9)
                .eq([true; 3])
        );
        (drive.0.laps, drive.0.script_time) = (Laps::default(), 0.0);
        drive.go(10.0, 1.0);
        assert_eq!((drive.best(), drive.1.lap.strike), (Some(15.0), None));
        drop(drive);

        let mut drive = Drive::new(Some(path));
        drive.go(10.0, 12.0);
        let laps = drive.0.laps;
        assert!((drive.1.delta(&laps).unwrap() - laps.current / 2.0).abs() < 1e-9);
        assert!((drive.1.ghost_pose(&laps).unwrap().position.x - 20.0 * laps.current).abs() < 1e-9);
        assert!((drive.1.lap.sectors[0].1.unwrap() - 5.0).abs() < 1e-9);
        drive.go(10.0, f64::INFINITY);
        assert_eq!(drive.best(), Some(15.0));

        // A new setup starts with no record, but takes one that this drive has set.
        let [first, second] = ["first.json", "second.json"].map(|name| folder.path().join(name));
        drive.1.move_to(Some(first));
        drive.go(10.0, f64::INFINITY);
        drive.1.move_to(Some(second.clone()));
        drop(drive);
        assert_eq!(Drive::new(Some(second)).best(), Some(30.0));
    }

    #[test]
    fn a_lap_that_is_cut_rewound_recovered_slowed_or_not_driven_sets_no_record_but_the_next_does() {
        let spoilers: [(fn(&mut Observation), _); 5] = [
            (|now| now.laps.off_track += 0.3, Some("cut")),
            (|now| now.script_time -= 3.0, Some("rewound")),
            (|now| now.recoveries += 1, Some("recovered")),
            (|now| now.is_slow_motion = true, Some("slowed")),
            (|now| now.is_automatic = true, None),
        ];
        for (spoil, strike) in spoilers {
            let mut drive = Drive::new(None);
            drive.go(30.0, 5.0);
            spoil(&mut drive.0);
            drive.go(30.0, f64::INFINITY);
            assert_eq!((drive.best(), drive.1.last.as_ref().unwrap().strike), (None, strike));
            (drive.0.is_automatic, drive.0.is_slow_motion) = (false, false);
            drive.0.laps.off_track += 0.2;
            drive.go(20.0, f64::INFINITY);
            assert_eq!(drive.best(), Some(15.0));
        }
    }
}
