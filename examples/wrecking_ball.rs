//! A scene built in code, with no vehicle: a ball on an arm swings into a stack of crates.
//!
//!     cargo run --release --example wrecking_ball

use grouser::{BodySpec, DriverInput, Error, JointKind, JointSpec, Scenario, ShapeSpec, Simulation};

/// World position of the pendulum's pivot, m.
const PIVOT: [f64; 3] = [0.0, 0.0, 6.0];
/// Distance from the pivot to the ball's centre, m.
const ARM_LENGTH: f64 = 5.0;
/// Mass of the ball, kg.
const BALL_MASS: f64 = 500.0;
const CRATES: u32 = 5;
const GRAVITY: f64 = 9.80665;

fn main() -> Result<(), Error> {
    let mut scenario = Scenario::new("flat")?;
    let mut ball = BodySpec::new("ball", ShapeSpec::sphere(0.4), BALL_MASS);
    ball.position = [-ARM_LENGTH, 0.0, PIVOT[2]];
    scenario.scene.bodies.push(ball);
    let mut pivot = JointSpec::new("pivot", JointKind::Ball, ["ground", "ball"]);
    pivot.position = Some(PIVOT);
    scenario.scene.joints.push(pivot);
    for level in 0..CRATES {
        let mut block = BodySpec::new(&format!("crate{level}"), ShapeSpec::cuboid([0.6; 3]), 20.0);
        block.position = [1.0, 0.0, 0.3 + 0.6 * f64::from(level)];
        scenario.scene.bodies.push(block);
    }

    let (mut simulation, mut pivot_force) = (Simulation::new(&scenario, 1000.0)?, 0.0_f64);
    while simulation.body("ball").is_some_and(|ball| ball.position[0] < 0.0) {
        simulation.step(&DriverInput::default())?;
        pivot_force = simulation.joint("pivot").map_or(pivot_force, |pivot| pivot.force[2]);
    }
    while simulation.time() < 4.0 {
        simulation.step(&DriverInput::default())?;
    }
    let crates = (0..CRATES).filter_map(|level| simulation.body(&format!("crate{level}")));
    let (highest, load_ratio) =
        (crates.map(|block| block.position[2]).fold(0.0, f64::max), pivot_force / (BALL_MASS * GRAVITY));
    println!(
        "the pivot carried {load_ratio:.2} times the ball's weight, and the highest crate is now at {highest:.2} m"
    );
    // A pendulum released from the horizontal pulls three times its weight at the bottom of its swing.
    assert!((load_ratio - 3.0).abs() < 0.05 && highest < 1.6);
    Ok(())
}
