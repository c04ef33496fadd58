//! Static load distribution: how a vehicle's weight is shared among its springs.

use super::wheeled::AxleSpec;
use crate::physics::GRAVITY;

/// A left and a right sprung wheel at one position along the vehicle: an axle, or a pair of road wheels.
#[derive(Clone, Copy)]
pub struct Station {
    /// Longitudinal position in the vehicle frame, m.
    pub x: f64,
    /// Lateral distance between the two wheels, m.
    pub track: f64,
    /// Spring rate. Only its ratio to the other stations' rates matters.
    pub stiffness: f64,
    /// Whether this station shares its load with the one ahead of it.
    pub is_tandem: bool,
}

/// The force that each spring of one side must carry for the vehicle to rest level, N. Each item of `masses`
/// is a mass in kg and its x in m.
///
/// With more than two stations the problem is statically indeterminate, so the load is shared as it would be
/// by springs of equal free length under a rigid body.
pub fn static_loads(masses: &[(f64, f64)], stations: &[Station]) -> Vec<f64> {
    let mass: f64 = masses.iter().map(|(mass, _)| mass).sum();
    let centre = masses.iter().map(|(mass, x)| mass * x).sum::<f64>() / mass;
    // Each spring's stiffness, and its lever arm about the centre of mass.
    let mut springs: Vec<(f64, f64)> =
        stations.iter().map(|station| (station.stiffness, station.x - centre)).collect();
    // Both axles of a tandem act at its pivot.
    for index in (1..stations.len()).filter(|&index| stations[index].is_tandem) {
        let pivot = (springs[index - 1].1 + springs[index].1) / 2.0;
        (springs[index - 1].1, springs[index].1) = (pivot, pivot);
    }
    // Solve the balance of force and pitch moment, using the moments of stiffness about the centre of mass.
    let total_stiffness: f64 = springs.iter().map(|(k, _)| k).sum();
    let first_moment: f64 = springs.iter().map(|(k, x)| k * x).sum();
    let second_moment: f64 = springs.iter().map(|(k, x)| k * x * x).sum();
    springs
        .iter()
        .map(|(k, x)| {
            mass * GRAVITY / 2.0 * k * (second_moment - first_moment * x)
                / (total_stiffness * second_moment - first_moment * first_moment)
        })
        .collect()
}

impl From<&AxleSpec> for Station {
    fn from(axle: &AxleSpec) -> Self {
        Self {
            x: axle.position,
            track: axle.track,
            stiffness: axle.suspension.stiffness,
            is_tandem: axle.suspension.tandem,
        }
    }
}
