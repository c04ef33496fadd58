//! Turns an axle's slopes, rig tables or hard points into the kinematics map that the simulation uses.

use std::sync::Arc;

use super::ackermann::Ackermann;
use super::axle_spec::AxleSpec;
use super::geometry::LoadShares;
use super::suspension::{MotionRatios, Suspension};
use crate::math::{Curve, Quat, Vec3};
use crate::physics::dynamics::{CornerPose, KinematicsMap, MapAxis};

/// The number of samples over the travel: for slopes, which are nearly linear, and for tables and hard points.
const TRAVEL_SAMPLES: [usize; 2] = [5, 33];
/// The number of samples from lock to lock. It is odd, so that one lies on centre.
const RACK_SAMPLES: usize = 33;
/// The rack's displacement per radian of steer on an axle whose file describes no rack, m.
const NOMINAL_STEERING_ARM: f64 = 0.15;
/// A map covers at least this much travel, even if the stops allow none, m.
const MIN_TRAVEL_RANGE: f64 = 1e-3;

/// The key within the axle's table, and the cause.
pub type KinematicsError = (String, String);

/// The kinematics of an axle's left wheel. The right wheel is its mirror image.
#[derive(Clone)]
pub struct Kinematics {
    pub map: Arc<KinematicsMap>,
    /// The steering angle that drives this axle, at full lock, rad. It is 0 if the axle does not steer.
    pub lock: f64,
    /// The rack's displacement to the left per radian of that angle, m.
    pub rack_per_angle: f64,
    /// Whether the wheels' angles come from a described rack, and not from the Ackermann formula.
    pub has_rack: bool,
}

/// The heading of a wheel's plane in plan view, positive to the left, rad.
pub fn heading(spin_axis: &Vec3) -> f64 {
    libm::atan2(-spin_axis.x, spin_axis.y)
}

impl Kinematics {
    /// `radius` is the tyre's static loaded radius, m.
    pub fn new(
        axle: &AxleSpec,
        load_shares: &LoadShares,
        radius: f64,
        ackermann: &Ackermann,
    ) -> Result<Self, KinematicsError> {
        let lock = axle
            .active_steering
            .as_ref()
            .map_or(ackermann.max_angle * f64::from(axle.steered), |active| active.max_angle);
        let ([droop, bump], is_tabulated) = (axle.suspension.full_travel(), axle.is_tabulated());
        let travels = MapAxis::new(
            droop,
            bump.max(droop + MIN_TRAVEL_RANGE),
            TRAVEL_SAMPLES[usize::from(is_tabulated)],
        );
        if lock > 0.0 && axle.linkage.is_some() && axle.rack().is_none() {
            return Err((
                "linkage".into(),
                "the linkage of a steered axle needs a tie rod that steers it".into(),
            ));
        }
        let described_arm = axle.rack().filter(|_| lock > 0.0).map(|(steer_per_rack, rack_travel)| {
            let gain = if axle.steered { ackermann.gain(axle.position) } else { 1.0 };
            rack_travel
                .map_or(gain / steer_per_rack, |travel| (travel / lock).copysign(gain * steer_per_rack))
        });
        let rack_per_angle = described_arm.unwrap_or(NOMINAL_STEERING_ARM);
        let full_rack = (lock * rack_per_angle).abs();
        let racks =
            if full_rack > 0.0 { MapAxis::new(-full_rack, full_rack, RACK_SAMPLES) } else { MapAxis::FIXED };

        let sweep = |racks: &[f64]| {
            axle.sweep(&travels.values(), racks).map_err(|(key, cause)| {
                (key, format!("{cause}; the `suspension` table asks for a travel from {droop} to {bump} m"))
            })
        };
        let mut poses = if described_arm.is_some() {
            sweep(&racks.values())?
        } else {
            let unsteered = if is_tabulated || axle.suspension.beam.is_some() {
                sweep(&[0.0])?
            } else {
                let path = axle.geometry.path(load_shares, radius, axle.track);
                travels.values().into_iter().map(|travel| path.pose(travel)).collect()
            };
            let steer = |rack: f64| {
                let angle = rack / rack_per_angle;
                let angle = if axle.steered {
                    ackermann.wheel_angle(angle, axle.position, axle.track / 2.0)
                } else {
                    angle
                };
                axle.geometry.steered(radius, angle)
            };
            let steers: Vec<_> = racks.values().into_iter().map(steer).collect();
            let combine = |pose: &CornerPose, (offset, turn): &(Vec3, Quat)| CornerPose {
                position: pose.position + offset,
                rotation: pose.rotation * turn,
                ..*pose
            };
            unsteered.iter().flat_map(|pose| steers.iter().map(move |steer| combine(pose, steer))).collect()
        };
        let alignment = axle.geometry.alignment();
        poses.iter_mut().for_each(|pose| pose.rotation *= alignment);
        let map = Arc::new(KinematicsMap::new(travels, racks, &poses));
        Ok(Self { map, lock, rack_per_angle, has_rack: described_arm.is_some() })
    }

    /// The rack's displacement from straight ahead to full lock, m.
    pub fn full_rack(&self) -> f64 {
        (self.lock * self.rack_per_angle).abs()
    }

    /// The mean heading of the two wheels at rest height, against the steering angle, rad.
    pub fn mean_angles(&self) -> Curve {
        let left =
            |angle: f64| heading(&(self.map.pose(0.0, angle * self.rack_per_angle).rotation * Vec3::y()));
        let angles = MapAxis::new(-self.lock, self.lock, 4 * RACK_SAMPLES + 1).values();
        Curve {
            points: angles.into_iter().map(|angle| [angle, (left(angle) - left(-angle)) / 2.0]).collect(),
        }
    }
}

impl AxleSpec {
    /// Whether the kinematics come from hard points or from a rig's tables.
    fn is_tabulated(&self) -> bool {
        self.linkage.is_some() || self.kinematics.is_some()
    }

    /// If the file describes a rack: the wheel's steer per metre of it at rest, and its travel at full lock.
    fn rack(&self) -> Option<(f64, Option<f64>)> {
        match (&self.linkage, &self.kinematics) {
            (Some(linkage), _) => Some((linkage.steer_per_rack()?, linkage.rack_travel)),
            (_, Some(table)) => Some((table.steer_per_rack()?, table.rack_travel)),
            _ => None,
        }
    }

    /// The poses that the hard points or the tables give. Without either, the hub stays still on its carrier.
    fn sweep(&self, travels: &[f64], racks: &[f64]) -> Result<Vec<CornerPose>, KinematicsError> {
        let within =
            |table: &'static str| move |(key, cause): KinematicsError| (format!("{table}.{key}"), cause);
        let still = |&travel: &f64| CornerPose {
            position: Vec3::zeros(),
            rotation: Quat::identity(),
            spring: travel,
            damper: travel,
        };
        match (&self.linkage, &self.kinematics) {
            (Some(linkage), _) => linkage.sweep(travels, racks).map_err(within("linkage")),
            (_, Some(table)) => table.sweep(travels, racks).map_err(within("kinematics")),
            _ => Ok(travels.iter().map(still).collect()),
        }
    }

    /// The spring rate of each side of the vehicle, as far as it is known without the load, N/m.
    pub fn side_rate(&self) -> f64 {
        self.suspension.nominal_rate(|| self.motion_ratios()) * self.wheels_per_side()
    }

    /// The force law of each wheel's spring and damper. `side_load` is the sprung load on each side, N.
    pub fn suspension_under(&self, side_load: f64) -> Suspension {
        Suspension::new(&self.suspension, self.track, self.motion_ratios(), self.wheel_load(side_load))
    }

    /// The ratios are 1 for slopes, for a beam, and for kinematics that are refused later.
    fn motion_ratios(&self) -> MotionRatios {
        let [droop, bump] = self.suspension.full_travel();
        let step = 0.01 * (bump - droop).max(MIN_TRAVEL_RANGE);
        let middle = 0.0_f64.max(droop + step).min(bump - step);
        let poses = self.is_tabulated().then(|| self.sweep(&[middle - step, middle, middle + step], &[0.0]));
        match poses.and_then(Result::ok).as_deref() {
            Some([low, middle, high]) => MotionRatios {
                spring: (high.spring - low.spring) / (2.0 * step),
                progression: (high.spring - 2.0 * middle.spring + low.spring) / (step * step),
                damper: (high.damper - low.damper) / (2.0 * step),
            },
            _ => MotionRatios { spring: 1.0, progression: 0.0, damper: 1.0 },
        }
    }
}
