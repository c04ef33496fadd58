//! A scene with no file and no vehicle: a ball on an arm swings into a stack of crates.
//!
//!     cargo run --release --example wrecking_ball

use grouser::{BodySpec, DriverInput, Error, JointKind, JointSpec, Scenario, ShapeSpec, Simulation};

/// In m and kg.
const PIVOT: [f64; 3] = [0.0, 0.0, 6.0];
const ARM: f64 = 5.0;
const BALL_MASS: f64 = 500.0;
const CRATES: u32 = 5;
const GRAVITY: f64 = 9.80665;

fn main() -> Result<(), Error> {
    let mut scenario = Scenario::new("flat")?;
    let mut ball = BodySpec::new("ball", ShapeSpec::sphere(0.4), BALL_MASS);
    ball.position = [-ARM, 0.0, PIVOT[2]];
    scenario.scene.bodies.push(ball);
    let mut pivot = JointSpec::new("pivot", JointKind::Ball, ["ground", "ball"]);
    pivot.position = Some(PIVOT);
    scenario.scene.joints.push(pivot);
    for level in 0..CRATES {
        let mut one = BodySpec::new(&format!("crate{level}"), ShapeSpec::cuboid([0.6; 3]), 20.0);
        one.position = [1.0, 0.0, 0.3 + 0.6 * f64::from(level)];
        scenario.scene.bodies.push(one);
    }

    let (mut simulation, mut pull) = (Simulation::new(&scenario, 1000.0)?, 0.0_f64);
    while simulation.body("ball").is_some_and(|ball| ball.position[0] < 0.0) {
        simulation.step(&DriverInput::default())?;
        pull = simulation.joint("pivot").map_or(pull, |pivot| pivot.force[2]);
    }
    while simulation.time() < 4.0 {
        simulation.step(&DriverInput::default())?;
    }
    let crates = (0..CRATES).filter_map(|level| simulation.body(&format!("crate{level}")));
    let (highest, weights) =
        (crates.map(|one| one.position[2]).fold(0.0, f64::max), pull / (BALL_MASS * GRAVITY));
    println!(
        "the pivot carried {weights:.2} times the ball's weight, and the highest crate is now at {highest:.2} m"
    );
    // From level, a pendulum pulls three times its weight at the bottom.
    assert!((weights - 3.0).abs() < 0.05 && highest < 1.6);
    Ok(())
}
