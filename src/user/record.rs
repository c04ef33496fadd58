//! The best lap of a vehicle on a circuit, with the path that its ghost follows.

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Folder, read_or_set_aside};
use crate::files::{InputError, Location, Output};
use crate::math::{Pose, Quat, Vec2, Vec3, lerp};

const FORMAT: u32 = 1;
const SIZE_LIMIT_MIB: u64 = 64;

/// The chassis at one moment of a lap.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct LapSample {
    /// The time since the lap began, s.
    pub time: f64,
    /// The furthest distance along the centre line so far, m.
    pub distance: f64,
    position: [f64; 3],
    /// A quaternion, as x, y, z and w.
    orientation: [f64; 4],
}

impl LapSample {
    pub fn new(time: f64, distance: f64, pose: &Pose) -> Self {
        Self { time, distance, position: pose.position.into(), orientation: pose.orientation().coords.into() }
    }

    pub fn pose(&self) -> Pose {
        Pose::new(self.position.into(), &Quat::try_new(self.orientation.into(), 1e-6).unwrap_or_default())
    }

    /// The sample at `fraction` of the way to `next`.
    pub fn towards(&self, next: &Self, fraction: f64) -> Self {
        let [from, to] = [self, next].map(|sample| nalgebra::Vector4::from(sample.orientation));
        Self {
            time: lerp(self.time, next.time, fraction),
            distance: lerp(self.distance, next.distance, fraction),
            position: Vec3::from(self.position).lerp(&next.position.into(), fraction).into(),
            orientation: from.lerp(&(to * from.dot(&to).signum()), fraction).into(),
        }
    }

    /// Interpolates `samples` where `key`, which must never fall along them, has this `value`. `None` beyond the last.
    pub fn find(samples: &[Self], key: fn(&Self) -> f64, value: f64) -> Option<Self> {
        let after = samples.partition_point(|sample| key(sample) < value);
        let (from, to) = (samples.get(after.saturating_sub(1))?, samples.get(after)?);
        Some(if after == 0 { *to } else { from.towards(to, (value - key(from)) / (key(to) - key(from))) })
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct LapRecord {
    format: u32,
    /// The lap time, s.
    pub time: f64,
    /// The lap from its start to its end.
    pub samples: Vec<LapSample>,
}

impl LapRecord {
    pub fn new(time: f64, samples: Vec<LapSample>) -> Self {
        Self { format: FORMAT, time, samples }
    }

    /// The record's file. A circuit whose centre line is edited gets another.
    pub fn path(vehicle: &Location, terrain: &Location, centre_line: &[Vec2]) -> Result<PathBuf, InputError> {
        let mut hasher = fnv::FnvHasher::default();
        for file in [vehicle, terrain] {
            let on_disk = file.disk_path().and_then(|path| path.canonicalize().ok());
            hasher.write(on_disk.map_or(file.stem(), |path| path.to_string_lossy().into()).as_bytes());
        }
        centre_line.iter().flatten().for_each(|coordinate| hasher.write(&coordinate.to_le_bytes()));
        let name = format!("{}-{}-{:08x}.json", vehicle.stem(), terrain.stem(), hasher.finish() >> 32);
        Ok(Folder::Records.path()?.join(name))
    }

    /// Reads the record at `path`, if there is one. A file that cannot be read is set aside, with a message to `warn`.
    pub fn load(path: &Path, warn: &mut dyn FnMut(String)) -> Result<Option<Self>, InputError> {
        let read = |path: &Path| {
            let source = Location::disk(path).read(SIZE_LIMIT_MIB)?;
            let record: Self = serde_json::from_str(&source.text)
                .map_err(|error| source.error_on_line(error.line(), error.to_string()))?;
            let is_in_order =
                record.samples.is_sorted_by(|a, b| a.time <= b.time && a.distance <= b.distance);
            match record.format {
                FORMAT if is_in_order && record.time > 0.0 => Ok(record),
                FORMAT => Err(source.error("its lap runs backwards")),
                format => {
                    Err(source.error(format!("it has format {format}, and this release reads {FORMAT}")))
                }
            }
        };
        read_or_set_aside(path, read, warn)
    }

    /// Saves the record, unless the file holds a faster lap by now.
    pub fn save(&self, path: &Path, warn: &mut dyn FnMut(String)) -> Result<(), InputError> {
        if Self::load(path, warn)?.is_some_and(|saved| saved.time <= self.time) {
            return Ok(());
        }
        Output::to_update(path)?.write(serde_json::to_vec(self).expect("a record has only string keys"))
    }
}
