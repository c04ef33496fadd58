//! Lays out the rods of a hard-point linkage for the window, from the pose of its hub.

use super::kinematics::{Kinematics, heading};
use super::linkage::{Rod, RodKind};
use crate::math::{Pose, Vec3};
use crate::visual::{DrawnRod, RodLayout};

/// The rack's position is found from the hub's heading in this many Newton steps.
const RACK_ITERATIONS: usize = 3;

/// The linkage of one wheel.
pub struct LinkDrawing {
    /// The rods of the left side.
    pub rods: Vec<Rod>,
    pub kinematics: Kinematics,
    /// The wheel centre at rest, in the chassis' frame.
    pub origin: Vec3,
    /// 1 on the left and -1 on the right.
    pub side: f64,
    /// The rotation that static camber and toe add to the left upright's.
    pub alignment: crate::math::Quat,
    /// The tyre's radius, which sets the rods' thickness, m.
    pub radius: f64,
}

impl LinkDrawing {
    /// The left rack's position at which the wheel has this heading.
    fn rack_for(&self, travel: f64, wanted: f64) -> f64 {
        let full = self.kinematics.full_rack();
        let heading_at = |rack: f64| heading(&(self.kinematics.map.pose(travel, rack).rotation * Vec3::y()));
        (0..if full > 0.0 { RACK_ITERATIONS } else { 0 }).fold(0.0, |rack, _| {
            let (step, reached) = (1e-3 * full, heading_at(rack));
            (rack + (wanted - reached) * step / (heading_at(rack + step) - reached)).max(-full).min(full)
        })
    }
}

impl RodLayout for LinkDrawing {
    fn lay_out(&self, hub: &Pose, visit: &mut dyn FnMut(DrawnRod)) {
        let mirror = |vector: Vec3| Vec3::new(vector.x, vector.y * self.side, vector.z);
        let travel = hub.position.z - self.origin.z;
        let rack = self.rack_for(travel, self.side * heading(&hub.axis(1)));
        let mut pose = self.kinematics.map.pose(travel, rack);
        pose.rotation *= self.alignment.inverse();
        for rod in &self.rods {
            let is_spring = rod.kind == RodKind::Spring;
            visit(DrawnRod {
                ends: rod.ends.map(|end| self.origin + mirror(end.at(&pose, rack))),
                radius: self.radius * if is_spring { 0.1 } else { 0.045 },
                is_spring,
            });
        }
    }
}
