//! A controller of your own: a simple ABS on the sensed wheel speeds, which stops the sedan on a wet road.

use grouser::{Controller, DriverInput, Error, InputError, Scenario, SignalBus, SignalId, Simulation};

const WHEELS: [&str; 4] = ["axle0_left", "axle0_right", "axle1_left", "axle1_right"];
/// The tyres' loaded radius, m.
const RADIUS: f64 = 0.303;
const TARGET_SLIP: f64 = 0.12;
/// Brake torque per m/s of speed error, at once and in each second, N·s and N.
const GAINS: [f64; 2] = [150.0, 1500.0];

/// A proportional-integral controller of one wheel's slip.
#[derive(Clone)]
struct SlipControl {
    ground_speed: SignalId,
    wheel_speed: SignalId,
    demand: SignalId,
    integral: f64,
}

impl Controller for SlipControl {
    fn period(&self) -> f64 {
        0.005
    }

    fn update(&mut self, signals: &mut SignalBus) -> Result<(), InputError> {
        let error = signals.read(self.wheel_speed)? * RADIUS
            - (1.0 - TARGET_SLIP) * signals.read(self.ground_speed)?;
        self.integral = (self.integral + GAINS[1] * error * signals.interval()).max(0.0);
        signals.write(self.demand, (self.integral + GAINS[0] * error).max(0.0))
    }
}

/// The distance in which the car slows from 100 km/h to a walk, m.
fn stopping_distance(has_abs: bool) -> Result<f64, Error> {
    let settings = [
        "initial_speed=100 km/h",
        "terrain.material=[{ name = 'wet-asphalt' }]",
        "vehicle.sensors.wheel_speed={ teeth = 48, rate = 1000, noise = 0.03 }",
        "vehicle.sensors.gnss={ rate = 100, velocity.noise = 0.05 }",
    ];
    let mut simulation = Simulation::new(&Scenario::open_with("test-pad", &settings)?, 1000.0)?;
    for wheel in WHEELS.iter().filter(|_| has_abs) {
        simulation.add_controller(SlipControl {
            ground_speed: simulation.signal_id("gnss_vx")?,
            wheel_speed: simulation.signal_id(&format!("{wheel}_sensed_speed"))?,
            demand: simulation.signal_id(&format!("{wheel}_brake_demand"))?,
            integral: 0.0,
        })?;
    }
    let (speed, mut input) = (simulation.signal_id("vx")?, DriverInput::default());
    (input.brake, input.clutch) = (1.0, 1.0);
    while simulation.read(speed)? > 2.0 {
        simulation.step(&input)?;
    }
    Ok(simulation.read(simulation.signal_id("x")?)?)
}

fn main() -> Result<(), Error> {
    let (locked, controlled) = (stopping_distance(false)?, stopping_distance(true)?);
    println!("{locked:.1} m with locked wheels, and {controlled:.1} m with the controller");
    assert!(controlled < 0.95 * locked);
    Ok(())
}
