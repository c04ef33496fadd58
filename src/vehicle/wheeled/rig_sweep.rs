//! A kinematics rig: moves an axle's wheels through their travel and steering, with the chassis held still.

use serde::Serialize;

use super::design::WheeledSpec;
use super::kinematics::heading;
use crate::math::Vec3;

/// The rack is swept from lock to lock in twice this many steps.
const RACK_STEPS: i32 = 4;
/// The travel is swept in round steps, and in at least this many.
const MIN_TRAVEL_STEPS: f64 = 15.0;

/// The left wheel at one travel and one position of the rack. Units are SI, and angles are in radians.
#[derive(Serialize)]
pub struct RigPoint {
    /// Travel from rest, positive in bump.
    pub travel: f64,
    /// The rack's displacement to the left.
    pub rack: f64,
    /// Positive with the top outwards.
    pub camber: f64,
    /// The wheel's heading, positive with its front inwards. It includes the steering.
    pub toe_in: f64,
    /// The wheel centre's displacement from rest.
    pub centre_x: f64,
    pub centre_y: f64,
    pub centre_z: f64,
    /// Compression from rest.
    pub spring: f64,
    pub damper: f64,
    /// The spring's compression per unit of travel.
    pub motion_ratio: f64,
    /// The vertical force at the wheel that holds the spring and the stops.
    pub wheel_force: f64,
    /// The roll centre's height above the ground.
    pub roll_centre: f64,
}

/// Both ends of `range`, and the multiples of a round step between them.
fn round_steps([low, high]: [f64; 2]) -> Vec<f64> {
    let per_metre = (0..7).flat_map(|power| [1, 2, 5].map(|digit| f64::from(digit * 10_i32.pow(power))));
    let Some(density) = per_metre.into_iter().find(|density| (high - low) * density >= MIN_TRAVEL_STEPS)
    else {
        return vec![0.0];
    };
    let steps = ((low * density) as i32..=(high * density) as i32).map(|step| f64::from(step) / density);
    let inner = steps.filter(|travel| (travel - low).min(high - travel) * density > 1e-6);
    [low].into_iter().chain(inner).chain([high]).collect()
}

impl WheeledSpec<'_> {
    /// Sweeps both wheels of an axle together, through the travel at each position of the rack. `loads` are as in
    /// `validate_under`. Returns `None` if there is no such axle.
    pub fn rig_sweep(&self, loads: &[f64], index: usize) -> Option<Vec<RigPoint>> {
        let (axle, design) = (self.axles.get(index)?, self.designs(loads).ok()?.swap_remove(index));
        let (kinematics, suspension) = (&design.kinematics, axle.suspension_under(design.side_load));
        let beam_path =
            axle.suspension.beam.map(|_| axle.geometry.side_view_path(&design.load_shares, design.radius));
        let pose_at = |travel: f64, rack: f64| {
            let mut pose = kinematics.map.pose(travel, rack);
            if let Some(beam) = beam_path.map(|path| path.pose(travel)) {
                (pose.position, pose.rotation) =
                    (beam.position + beam.rotation * pose.position, beam.rotation * pose.rotation);
            }
            pose
        };
        let point = |travel: f64, rack: f64| {
            const STEP: f64 = 1e-6;
            let (pose, raised) = (pose_at(travel, rack), pose_at(travel + STEP, rack));
            let (axis, motion_ratio) = (pose.rotation * Vec3::y(), (raised.spring - pose.spring) / STEP);
            // The contact patch moves at right angles to the line from it to the roll centre.
            let arm = (axis * axis.z - Vec3::z()).normalize() * design.radius;
            let motion =
                raised.position - pose.position + (raised.rotation * pose.rotation.inverse()) * arm - arm;
            let roll_centre = (axle.track / 2.0 + pose.position.y + arm.y) * motion.y / motion.z;
            let past_stop = (travel - axle.suspension.bump_travel).max(0.0);
            RigPoint {
                travel,
                rack,
                camber: -libm::asin(axis.z),
                toe_in: -heading(&axis),
                centre_x: pose.position.x,
                centre_y: pose.position.y,
                centre_z: pose.position.z,
                spring: pose.spring,
                damper: pose.damper,
                motion_ratio,
                wheel_force: suspension.spring(pose.spring).0 * motion_ratio
                    + suspension.stop(travel).stiffness * past_stop,
                roll_centre: if beam_path.is_some() { axle.geometry.roll_centre } else { roll_centre },
            }
        };
        let (full_rack, travels) = (kinematics.full_rack(), round_steps(axle.suspension.full_travel()));
        let steps = if full_rack > 0.0 { RACK_STEPS } else { 0 };
        let racks = (-steps..=steps).map(|step| full_rack * f64::from(step) / f64::from(RACK_STEPS));
        Some(
            racks
                .flat_map(|rack| travels.iter().map(move |&travel| (travel, rack)))
                .map(|(travel, rack)| point(travel, rack))
                .collect(),
        )
    }
}
