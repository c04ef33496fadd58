//! An estimate of how stiffly the tyres resist the steering, for force feedback.

use super::axle::AxleDesign;
use super::axle_spec::AxleSpec;
use super::bore_torque::bore_radius;
use super::kinematics::heading;
use crate::math::Vec3;
use crate::vehicle::tyre::OperatingPoint;

/// The steering angle and the slip angle at which the slopes are taken, rad.
const PROBE: f64 = 1e-3;

/// The axle's torque per radian of the steering angle on centre, before the vehicle responds, N·m/rad. It is the
/// greater of that when rolling fast and that when parked with the brakes on.
pub fn steering_stiffness(axle: &AxleSpec, design: &AxleDesign) -> f64 {
    let (kinematics, (tyre, load)) = (&design.kinematics, axle.tyre_and_static_load(design.side_load, 1.0));
    let [centre, steered] =
        [0.0, PROBE].map(|angle| kinematics.map.pose(0.0, angle * kinematics.rack_per_angle));
    let turn = (heading(&(steered.rotation * Vec3::y())) - heading(&(centre.rotation * Vec3::y()))) / PROBE;
    let down = Vec3::z() * -design.radius;
    // The contact point's displacement per radian: x is the scrub radius, and y the negated trail.
    let shift = (steered.position - centre.position + steered.rotation * (centre.rotation.inverse() * down)
        - down)
        / PROBE;

    let side_force =
        |slip| tyre.steady_state(&OperatingPoint::from_slips(20.0, 0.0, slip, 0.0, load, 0.9)).force.y;
    let cornering_stiffness = (side_force(-PROBE) - side_force(PROBE)) / (2.0 * PROBE);
    let rolling = (cornering_stiffness * turn * (tyre.trail * turn - shift.y)).abs();
    let (carcass, twist) = (tyre.carcass_stiffness, bore_radius(&tyre, tyre.radius - design.radius) * turn);
    let parked = carcass.x * (twist * twist + shift.x * shift.x) + carcass.y * shift.y * shift.y;
    axle.tyre_count() * rolling.max(parked)
}
