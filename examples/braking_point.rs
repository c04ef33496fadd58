//! A predictive controller, which uses snapshots to simulate ahead.
//!
//! The car accelerates towards a stop line. Every 20 ms the controller takes a snapshot, simulates an
//! emergency stop, and restores the snapshot. It brakes from the last point at which that stop still ends
//! before the line.
//!
//!     cargo run --release --example braking_point

use grouser::{DriverInput, Error, Scenario, Simulation};

/// Distance from the start to the stop line, m.
const STOP_LINE: f64 = 100.0;
const STEPS_BETWEEN_DECISIONS: u32 = 20;

/// Driver input with these pedal positions, and with ABS switched on.
fn pedals(throttle: f64, brake: f64) -> DriverInput {
    let mut input = DriverInput::default();
    (input.throttle, input.brake, input.abs) = (throttle, brake, 1.0);
    input
}

/// The chassis's position, m, and velocity, m/s, along world x.
fn position_and_speed(simulation: &Simulation) -> (f64, f64) {
    let chassis = simulation.body("vehicle").expect("the scenario has a vehicle");
    (chassis.position[0], chassis.velocity[0])
}

/// Brakes fully until the car is at rest, and returns its x position, m.
fn stop(simulation: &mut Simulation) -> Result<f64, Error> {
    while position_and_speed(simulation).1 > 0.01 {
        simulation.step(&pedals(0.0, 1.0))?;
    }
    Ok(position_and_speed(simulation).0)
}

fn main() -> Result<(), Error> {
    let mut scenario = Scenario::new("flat")?;
    scenario.set_vehicle("sedan")?;
    let mut simulation = Simulation::new(&scenario, 1000.0)?;
    loop {
        let last_safe = simulation.snapshot();
        for _ in 0..STEPS_BETWEEN_DECISIONS {
            simulation.step(&pedals(1.0, 0.0))?;
        }
        let now = simulation.snapshot();
        let is_too_late = stop(&mut simulation)? > STOP_LINE;
        simulation.restore(if is_too_late { &last_safe } else { &now })?;
        if is_too_late {
            break;
        }
    }
    let (position, speed) = position_and_speed(&simulation);
    let stopped_at = stop(&mut simulation)?;
    println!(
        "braked at {position:.1} m from {:.1} km/h, and stopped {:.2} m before the line",
        speed * 3.6,
        STOP_LINE - stopped_at
    );
    assert!((STOP_LINE - 1.0..=STOP_LINE).contains(&stopped_at));
    Ok(())
}
