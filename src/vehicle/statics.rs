//! How a vehicle's weight is shared among its springs.

use super::wheeled::AxleSpec;
use crate::physics::GRAVITY;

/// A pair of sprung wheels.
#[derive(Clone, Copy)]
pub struct Station {
    pub x: f64,
    pub track: f64,
    pub stiffness: f64,
    /// It shares its load with the one before.
    pub is_tandem: bool,
}

/// The force that each spring of one side must carry for `masses`, each with its x, to rest level, N.
/// Beyond two stations statics does not fix it, so the load is shared as springs of equal length would share it.
pub fn static_loads(masses: &[(f64, f64)], stations: &[Station]) -> Vec<f64> {
    let mass: f64 = masses.iter().map(|(mass, _)| mass).sum();
    let centre = masses.iter().map(|(mass, x)| mass * x).sum::<f64>() / mass;
    let mut springs: Vec<(f64, f64)> =
        stations.iter().map(|station| (station.stiffness, station.x - centre)).collect();
    // Both axles of a tandem act at its pivot.
    for index in (1..stations.len()).filter(|&index| stations[index].is_tandem) {
        let pivot = (springs[index - 1].1 + springs[index].1) / 2.0;
        (springs[index - 1].1, springs[index].1) = (pivot, pivot);
    }
    let total: f64 = springs.iter().map(|(k, _)| k).sum();
    let first: f64 = springs.iter().map(|(k, x)| k * x).sum();
    let second: f64 = springs.iter().map(|(k, x)| k * x * x).sum();
    springs
        .iter()
        .map(|(k, x)| mass * GRAVITY / 2.0 * k * (second - first * x) / (total * second - first * first))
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
