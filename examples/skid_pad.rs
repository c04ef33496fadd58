//! A driver written in code. It follows a circle at a rising speed, to find each car's maximum lateral
//! acceleration.
//!
//!     cargo run --release --example skid_pad

use grouser::{DriverInput, Error, Scenario, Simulation};

/// Radius of the circle, which starts at the origin and curves to the left, m.
const RADIUS: f64 = 40.0;
/// The rate at which the target speed rises, m/s².
const ACCELERATION: f64 = 0.4;
/// The run ends when the car is this far from the circle, m.
const MAX_RADIAL_ERROR: f64 = 2.0;
const GRAVITY: f64 = 9.80665;

/// The highest lateral acceleration that `vehicle` reaches while it stays on the circle, in g.
fn max_lateral_acceleration(vehicle: &str) -> Result<f64, Error> {
    let mut scenario = Scenario::new("flat")?;
    scenario.set_vehicle(vehicle)?;
    let (mut simulation, mut peak, mut integral) = (Simulation::new(&scenario, 1000.0)?, 0.0_f64, 0.0);
    while simulation.time() < 60.0 {
        let chassis = simulation.body("vehicle").expect("the scenario has a vehicle");
        let ([x, y, _], [vx, vy, _]) = (chassis.position, chassis.velocity);
        let (radius, speed) = (x.hypot(y - RADIUS), vx.hypot(vy));
        let (radial_error, radial_speed) = (radius - RADIUS, (x * vx + (y - RADIUS) * vy) / radius);
        if radial_error.abs() > MAX_RADIAL_ERROR {
            break;
        }
        peak = peak.max(speed * speed / radius / GRAVITY);
        // Steering is a PID controller on the radial error; `integral` is its integral term.
        integral += 0.02 * radial_error / simulation.rate_hz();
        let mut input = DriverInput::default();
        input.steering = 0.1 + integral + 0.08 * radial_error + 0.08 * radial_speed;
        input.throttle = (0.3 * (5.0 + ACCELERATION * simulation.time() - speed)).min(0.6);
        simulation.step(&input)?;
    }
    Ok(peak)
}

fn main() -> Result<(), Error> {
    let [hatchback, sports] = [max_lateral_acceleration("hatchback")?, max_lateral_acceleration("sports")?];
    println!(
        "on a circle of {RADIUS} m the hatchback holds {hatchback:.2} g, and the sports car {sports:.2} g"
    );
    assert!(0.6 < hatchback && hatchback < sports && sports < 1.5);
    Ok(())
}
