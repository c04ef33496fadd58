//! The drawbar test: the force with which a vehicle can pull on sand, against the slip of its tracks or tyres.

use super::mobility::crawl_speed;
use super::{Outcome, VehicleUnderTest};
use crate::lab::trial::Trial;
use crate::math::{Curve, Vec3};
use crate::physics::GRAVITY;
use crate::sim::Error;
use crate::sim::driver_model::ChassisMotion;
use crate::vehicle::{DriverInput, Gear};

/// The slips at which the pull is measured.
const SLIPS: [f64; 10] = [0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7];
/// The slip at which off-road vehicles are usually compared.
const STANDARD_SLIP: f64 = 0.2;
/// The time at each slip for a full-size vehicle, s. The pull is averaged over the second half.
const DWELL_TIME: f64 = 5.0;
/// The natural frequency of the dynamometer's speed control, rad/s.
const DYNAMOMETER_FREQUENCY: f64 = 12.0;
/// The test ends once the driven speed is below this fraction of the test speed: the engine can pull no more.
const STALL_FRACTION: f64 = 0.2;

/// Drives in the lowest gear against a dynamometer, which holds the vehicle at a fraction of the speed of its
/// tracks or tyres. The drawbar is at the height of the driven axle's rolling radius.
pub fn drawbar(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let mut trial = Trial::on_terrain_toml(subject, "ground.plane = {}\nmaterial = [{ name = 'sand' }]")?;
    let (figures, speed, dt) = (subject.spec.figures(), crawl_speed(&trial), trial.dt());
    let hitch = Vec3::z() * (figures.rolling_radius - trial.motion.position.z);
    let steps = (DWELL_TIME * trial.scale.speed.max(0.5) / dt / 2.0).ceil() as u32;
    let (mut points, mut lead) = (Vec::new(), 0.0);
    for slip in SLIPS {
        let [mut pull, mut driven_distance, mut distance] = [0.0; 3];
        for step in 0..2 * steps {
            let driven_speed = trial.simulation.driven_speed() * figures.rolling_radius;
            let excess = trial.motion.velocity.x - (1.0 - slip) * driven_speed;
            lead += excess * dt;
            let force = figures.mass * DYNAMOMETER_FREQUENCY * (DYNAMOMETER_FREQUENCY * lead + 2.0 * excess);
            trial.simulation.pull_chassis(Vec3::x() * -force, &hitch);
            let pedals =
                trial.driver.pedals(speed, &ChassisMotion { speed: driven_speed, ..trial.motion }, dt);
            trial.step_straight(DriverInput {
                gear: Gear::Manual(1),
                low_range: 1.0,
                traction_control: -1.0,
                ..pedals
            })?;
            if step >= steps {
                pull += force / f64::from(steps);
                (driven_distance, distance) =
                    (driven_distance + driven_speed * dt, distance + trial.motion.velocity.x * dt);
            }
        }
        if driven_distance < STALL_FRACTION * speed * dt * f64::from(steps) {
            break;
        }
        points.push([1.0 - distance / driven_distance, pull]);
    }
    let Some(&[best_slip, best_pull]) = points.iter().max_by(|a, b| a[1].total_cmp(&b[1])) else {
        return Ok(Outcome::default());
    };
    let trace = points.iter().map(|&[slip, pull]| [100.0 * slip, pull / 1e3]).collect();
    let reaches_standard = points.last().is_some_and(|&[slip, _]| slip > 0.95 * STANDARD_SLIP);
    let at_standard = reaches_standard.then(|| Curve { points }.at(STANDARD_SLIP));
    Ok(Outcome {
        values: vec![
            Some(best_pull),
            Some(best_pull / (figures.mass * GRAVITY)),
            Some(best_slip),
            at_standard,
        ],
        trace,
    })
}
