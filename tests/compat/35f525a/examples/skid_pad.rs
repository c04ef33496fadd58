//! A driver in code: it holds a circle at a rising speed, to find how hard each car can corner.
//!
//!     cargo run --release --example skid_pad

use grouser::{DriverInput, Error, Scenario, Simulation};

/// The circle starts at the origin and curves to the left, m.
const RADIUS: f64 = 40.0;
/// How fast the speed rises, m/s², and how far wide the car may run, m.
const RAMP: f64 = 0.4;
const WIDE: f64 = 2.0;
const GRAVITY: f64 = 9.80665;

/// The most that it held, in g.
fn grip(vehicle: &str) -> Result<f64, Error> {
    let mut scenario = Scenario::new("flat")?;
    scenario.set_vehicle(vehicle)?;
    let (mut simulation, mut best, mut trim) = (Simulation::new(&scenario, 1000.0)?, 0.0_f64, 0.0);
    while simulation.time() < 60.0 {
        let chassis = simulation.body("vehicle").expect("the scenario has a vehicle");
        let ([x, y, _], [vx, vy, _]) = (chassis.position, chassis.velocity);
        let (radius, speed) = (x.hypot(y - RADIUS), vx.hypot(vy));
        let (wide, outwards) = (radius - RADIUS, (x * vx + (y - RADIUS) * vy) / radius);
        if wide.abs() > WIDE {
            break;
        }
        best = best.max(speed * speed / radius / GRAVITY);
        trim += 0.02 * wide / simulation.rate_hz();
        let mut input = DriverInput::default();
        input.steering = 0.1 + trim + 0.08 * wide + 0.08 * outwards;
        input.throttle = (0.3 * (5.0 + RAMP * simulation.time() - speed)).min(0.6);
        simulation.step(&input)?;
    }
    Ok(best)
}

fn main() -> Result<(), Error> {
    let [hatchback, sports] = [grip("hatchback")?, grip("sports")?];
    println!(
        "on a circle of {RADIUS} m the hatchback holds {hatchback:.2} g, and the sports car {sports:.2} g"
    );
    assert!(0.6 < hatchback && hatchback < sports && sports < 1.5);
    Ok(())
}
