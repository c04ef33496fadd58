//! Closed-loop tests in which the driver lets go of a simulated direct-drive wheel. They cover every wheeled
//! built-in vehicle, on a finer grid of cases than the test of the binary does.

use std::collections::VecDeque;

use super::*;
use crate::files::Kind;
use crate::sim::{Scenario, Simulation};
use crate::vehicle::DriverInput;

const DT: f64 = 0.001;

/// The parameters of a simulated direct-drive wheel base.
#[derive(Clone, Copy, Debug)]
struct WheelBase {
    /// The inertia of the wheel and rotor, kg·m².
    inertia: f64,
    /// The motor's delay in following a command, in steps.
    delay: usize,
    /// The number of steps between commands.
    interval: u64,
    /// The rotation from lock to lock, rad. The sensor resolves this range with 12 bits.
    rotation: f64,
}

/// A vehicle, its force feedback and a simulated wheel, in a closed loop.
struct ClosedLoop {
    simulation: Simulation,
    force: ForceFeedback,
    filter: LoadFilter,
    base: WheelBase,
    angle: f64,
    target_speed: f64,
}

impl ClosedLoop {
    /// The wheel angle that gives full steering, rad.
    fn lock(&self) -> f64 {
        self.simulation.dashboard().unwrap().hand_wheel_lock.unwrap().min(self.base.rotation / 2.0)
    }

    fn lateral_acceleration(&self) -> f64 {
        self.simulation.chassis_state().unwrap().angular_velocity[2]
            * self.simulation.dashboard().unwrap().speed
    }

    fn step(&mut self) {
        let position = (self.angle / self.base.rotation * 4096.0).round() / 2048.0;
        let pedal = self.target_speed - self.simulation.dashboard().unwrap().speed;
        let input = DriverInput {
            steering: position * self.base.rotation / 2.0 / self.lock(),
            throttle: 0.4 * pedal,
            brake: f64::from(self.target_speed == 0.0),
            traction_control: 1.0,
            ..DriverInput::default()
        };
        self.force.record_position(position, self.simulation.time());
        self.simulation.step(&input).unwrap();
        let load = self.filter.apply(&self.simulation.dashboard().unwrap(), DT);
        if self.simulation.steps().is_multiple_of(self.base.interval) {
            self.force.update(load, self.base.interval as f64 * DT);
        }
    }

    /// Steers into a bend of 0.4 g or half lock, and lets go. Returns the wheel's angle and the commanded
    /// torque at each later step. `polarity` is 1 for a correctly wired motor, and -1 for a reversed one.
    fn let_go_from_a_bend(&mut self, polarity: f64, steps: usize) -> Vec<[f64; 2]> {
        let gain = (self.lock() / (1.0 + self.target_speed.powi(2) / 40.0)).max(0.25);
        for step in 0..4300 {
            let error = if step < 4000 { 1.0 - self.lateral_acceleration() / 3.92 } else { 0.0 };
            self.angle = (self.angle + (2.0 * gain * error).min(4.0) * DT).min(self.lock() / 2.0);
            self.step();
        }
        let (mut commands, mut rate) = (VecDeque::from(vec![self.force.torque(); self.base.delay]), 0.0);
        let step = |_| {
            commands.push_back(self.force.torque());
            rate += (polarity * commands.pop_front().unwrap() - 0.002 * rate) / self.base.inertia * DT;
            self.angle += rate * DT;
            self.step();
            [self.angle, self.force.torque()]
        };
        (0..steps).map(step).collect()
    }
}

/// Calls `check` with a description and a test loop, for each vehicle, speed and wheel base. `check` returns
/// a message if the case fails.
fn for_each_case(check: impl Fn(&str, ClosedLoop) -> Option<String> + Sync) {
    use rayon::prelude::*;
    let spec = ForceSpec::default();
    let check_vehicle = |name: &str| {
        let mut scenario = Scenario::new("flat").unwrap();
        scenario.set_vehicle(name).unwrap();
        let (mut run_up, mut failures) = (Simulation::new(&scenario, 1.0 / DT).unwrap(), Vec::new());
        let Some(lock) = run_up.dashboard().unwrap().hand_wheel_lock else { return failures };
        for kmh in [0.0, 10.0, 30.0, 70.0, 120.0, 180.0] {
            let (limit, speed) =
                (run_up.time() + 40.0, |run_up: &Simulation| run_up.dashboard().unwrap().speed);
            while speed(&run_up) < kmh / 3.6 - 0.01 && run_up.time() < limit {
                run_up
                    .step(&DriverInput { throttle: 1.0, traction_control: 1.0, ..DriverInput::default() })
                    .unwrap();
            }
            for (inertia, delay, interval, rotation) in [
                (0.02, 0, 1, 2.2 * lock),
                (0.02, 10, 5, 2.2 * lock),
                (0.1, 0, 1, 2.2 * lock),
                (0.1, 10, 5, 2.2 * lock),
                (0.02, 10, 5, 900_f64.to_radians()),
                (0.1, 10, 5, 360_f64.to_radians()),
            ] {
                let mut simulation = Simulation::unsettled(&scenario, 1.0 / DT).unwrap();
                assert!(simulation.load(&{
                    let mut state = Vec::new();
                    run_up.save(&mut state);
                    state
                }));
                let closed_loop = ClosedLoop {
                    simulation,
                    force: ForceFeedback::new(
                        spec,
                        HandWheel { rotation: Some(rotation), steers_one_to_one: true },
                    ),
                    base: WheelBase { inertia, delay, interval, rotation },
                    filter: LoadFilter::new(&spec),
                    angle: 0.0,
                    target_speed: if kmh > 0.0 { speed(&run_up) + 0.5 } else { 0.0 },
                };
                let case = format!(
                    "{name} at {:.0} km/h, {inertia} kg·m², {delay} ms, {:.0}°",
                    3.6 * speed(&run_up),
                    rotation.to_degrees()
                );
                failures.extend(check(&case, closed_loop));
            }
        }
        failures
    };
    let failures: Vec<String> = Kind::Vehicle.names().into_par_iter().flat_map(check_vehicle).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn a_wheel_that_is_let_go_comes_to_rest_within_the_lock() {
    for_each_case(|case, mut closed_loop| {
        let angles: Vec<f64> =
            closed_loop.let_go_from_a_bend(1.0, 6000).iter().map(|point| point[0]).collect();
        let past_lock = (angles.iter().fold(0.0_f64, |max, angle| max.max(angle.abs())) - closed_loop.lock())
            .to_degrees();
        // The largest rise and fall after 4 s. An oscillation has both, but a slow creep has only one.
        let [rise, fall] = [1.0, -1.0].map(|sign| {
            let mut lowest = f64::INFINITY;
            let heights = angles[4000..].iter().map(|angle| {
                lowest = lowest.min(sign * angle);
                sign * angle - lowest
            });
            heights.fold(0.0, f64::max).to_degrees()
        });
        let cut_off = closed_loop.force.cut_off();
        let is_safe = rise.min(fall) < 2.0 && past_lock < 20.0 && cut_off.is_none();
        (!is_safe).then(|| {
            format!("{case}: rises {rise:.2}°, falls {fall:.2}°, {past_lock:.0}° past the lock, {cut_off:?}")
        })
    });
}

#[test]
fn a_reversed_motor_is_cut_off_within_half_a_second() {
    for_each_case(|case, mut closed_loop| {
        let trace = closed_loop.let_go_from_a_bend(-1.0, 900);
        // At rest the torque may at first be too small to move the wheel, and no motion means no detection.
        let start = trace.iter().position(|[angle, _]| (angle - trace[0][0]).abs() > 1_f64.to_radians());
        let deadline = 500 + if closed_loop.target_speed == 0.0 { start.unwrap_or(0) } else { 0 };
        let is_cut = closed_loop.force.cut_off().is_some()
            && trace[deadline..].iter().all(|[_, torque]| *torque == 0.0);
        let travel = (trace[499][0] - trace[0][0]).abs().to_degrees();
        (!is_cut).then(|| format!("{case}: it has moved {travel:.0}° after half a second"))
    });
}
