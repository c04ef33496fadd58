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
    // All the axles of a load-sharing group act at its middle.
    let mut first = 0;
    for group in stations.chunk_by(|_, behind| behind.is_tandem) {
        let members = &mut springs[first..first + group.len()];
        let pivot = members.iter().map(|(_, x)| x).sum::<f64>() / group.len() as f64;
        members.iter_mut().for_each(|(_, x)| *x = pivot);
        first += group.len();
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

/// The x at which the springs' forces act together when all are compressed alike, m.
pub fn spring_centre(stations: &[Station]) -> f64 {
    let moment: f64 = stations.iter().map(|station| station.stiffness * station.x).sum();
    moment / stations.iter().map(|station| station.stiffness).sum::<f64>()
}

/// The force in each spring of one side when all are compressed alike by `mass` in kg, N.
pub fn level_loads(mass: f64, stations: &[Station]) -> Vec<f64> {
    let total_stiffness: f64 = stations.iter().map(|station| station.stiffness).sum();
    stations.iter().map(|station| mass * GRAVITY / 2.0 * station.stiffness / total_stiffness).collect()
}

/// Like `static_loads`, for a body that a rigid support at `support_x` holds level. Also returns the mass that rests
/// on that support, kg, which follows from the lever rule.
pub fn loads_with_support(masses: &[(f64, f64)], stations: &[Station], support_x: f64) -> (Vec<f64>, f64) {
    let moment: f64 = masses.iter().map(|(mass, x)| mass * (support_x - x)).sum();
    let on_springs = moment / (support_x - spring_centre(stations));
    (level_loads(on_springs, stations), masses.iter().map(|(mass, _)| mass).sum::<f64>() - on_springs)
}

impl From<&AxleSpec> for Station {
    fn from(axle: &AxleSpec) -> Self {
        Self {
            x: axle.position,
            track: axle.track,
            stiffness: axle.side_rate(),
            is_tandem: axle.suspension.tandem,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::assert_near;

    #[test]
    fn a_group_of_three_axles_shares_the_load_that_the_lever_rule_gives_its_middle() {
        let station = |(x, is_tandem)| Station { x, track: 2.0, stiffness: 3e5, is_tandem };
        let stations = [(0.0, false), (-4.0, false), (-5.0, true), (-6.0, true)].map(station);
        let loads = static_loads(&[(10e3, -3.0)], &stations);
        for (load, mass) in loads.into_iter().zip([4e3, 2e3, 2e3, 2e3]) {
            assert_near(2.0 * load, mass * GRAVITY, 1e-6);
        }
    }
}
