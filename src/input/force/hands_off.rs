//! Every wheeled built-in with a direct-drive wheel that is let go, over a finer grid than the binary's own test.

use std::collections::VecDeque;

use super::*;
use crate::files::Kind;
use crate::sim::{Scenario, Simulation};
use crate::vehicle::DriverInput;

const DT: f64 = 0.001;

#[derive(Clone, Copy, Debug)]
struct Base {
    inertia: f64,
    /// In steps: how late the motor follows a command, and how often it gets one.
    delay: usize,
    interval: u64,
    /// From lock to lock, rad. The sensor has 12 bits over this.
    rotation: f64,
}

struct Cockpit {
    simulation: Simulation,
    force: ForceFeedback,
    filter: LoadFilter,
    base: Base,
    angle: f64,
    target_speed: f64,
}

impl Cockpit {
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
        self.force.sense(position, self.simulation.time());
        self.simulation.step(&input).unwrap();
        let load = self.filter.apply(&self.simulation.dashboard().unwrap(), DT);
        if self.simulation.steps().is_multiple_of(self.base.interval) {
            self.force.update(load, self.base.interval as f64 * DT);
        }
    }

    /// Turns in to 0.4 g or half lock, and lets go. Returns the wheel's angle and torque at each step from then on.
    fn let_go_from_a_bend(&mut self, wiring: f64, steps: usize) -> Vec<[f64; 2]> {
        let eagerness = (self.lock() / (1.0 + self.target_speed.powi(2) / 40.0)).max(0.25);
        for step in 0..4300 {
            let lack = if step < 4000 { 1.0 - self.lateral_acceleration() / 3.92 } else { 0.0 };
            self.angle = (self.angle + (2.0 * eagerness * lack).min(4.0) * DT).min(self.lock() / 2.0);
            self.step();
        }
        let (mut commands, mut rate) = (VecDeque::from(vec![self.force.torque(); self.base.delay]), 0.0);
        let step = |_| {
            commands.push_back(self.force.torque());
            rate += (wiring * commands.pop_front().unwrap() - 0.002 * rate) / self.base.inertia * DT;
            self.angle += rate * DT;
            self.step();
            [self.angle, self.force.torque()]
        };
        (0..steps).map(step).collect()
    }
}

/// Calls `check` with each vehicle's name and a cockpit, for each speed and each base.
fn for_each_case(check: impl Fn(&str, Cockpit) -> Option<String> + Sync) {
    use rayon::prelude::*;
    let spec = ForceSpec::default();
    let of_vehicle = |name: &str| {
        let mut scenario = Scenario::new("flat").unwrap();
        scenario.set_vehicle(name).unwrap();
        let (mut lead, mut faults) = (Simulation::new(&scenario, 1.0 / DT).unwrap(), Vec::new());
        let Some(lock) = lead.dashboard().unwrap().hand_wheel_lock else { return faults };
        for kmh in [0.0, 10.0, 30.0, 70.0, 120.0, 180.0] {
            let (limit, speed) = (lead.time() + 40.0, |lead: &Simulation| lead.dashboard().unwrap().speed);
            while speed(&lead) < kmh / 3.6 - 0.01 && lead.time() < limit {
                lead.step(&DriverInput { throttle: 1.0, traction_control: 1.0, ..DriverInput::default() })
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
                    let mut words = Vec::new();
                    lead.save(&mut words);
                    words
                }));
                let cockpit = Cockpit {
                    simulation,
                    force: ForceFeedback::new(
                        spec,
                        HandWheel { rotation: Some(rotation), steers_one_to_one: true },
                    ),
                    base: Base { inertia, delay, interval, rotation },
                    filter: LoadFilter::new(&spec),
                    angle: 0.0,
                    target_speed: if kmh > 0.0 { speed(&lead) + 0.5 } else { 0.0 },
                };
                let case = format!(
                    "{name} at {:.0} km/h, {inertia} kg·m², {delay} ms, {:.0}°",
                    3.6 * speed(&lead),
                    rotation.to_degrees()
                );
                faults.extend(check(&case, cockpit));
            }
        }
        faults
    };
    let faults: Vec<String> = Kind::Vehicle.names().into_par_iter().flat_map(of_vehicle).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn a_wheel_that_is_let_go_comes_to_rest_within_the_lock() {
    for_each_case(|case, mut cockpit| {
        let angles: Vec<f64> = cockpit.let_go_from_a_bend(1.0, 6000).iter().map(|point| point[0]).collect();
        let past_lock =
            (angles.iter().fold(0.0_f64, |most, angle| most.max(angle.abs())) - cockpit.lock()).to_degrees();
        // The largest rise and the largest fall after 4 s. A wheel that only creeps one way lacks one of them.
        let [rise, fall] = [1.0, -1.0].map(|sign| {
            let mut lowest = f64::INFINITY;
            let heights = angles[4000..].iter().map(|angle| {
                lowest = lowest.min(sign * angle);
                sign * angle - lowest
            });
            heights.fold(0.0, f64::max).to_degrees()
        });
        let cut_off = cockpit.force.cut_off();
        let is_safe = rise.min(fall) < 2.0 && past_lock < 20.0 && cut_off.is_none();
        (!is_safe).then(|| {
            format!("{case}: rises {rise:.2}°, falls {fall:.2}°, {past_lock:.0}° past the lock, {cut_off:?}")
        })
    });
}

#[test]
fn a_reversed_motor_is_cut_off_within_half_a_second() {
    for_each_case(|case, mut cockpit| {
        let trace = cockpit.let_go_from_a_bend(-1.0, 900);
        // At rest there may be too little torque to move the wheel at first, and then nothing to see.
        let start = trace.iter().position(|[angle, _]| (angle - trace[0][0]).abs() > 1_f64.to_radians());
        let deadline = 500 + if cockpit.target_speed == 0.0 { start.unwrap_or(0) } else { 0 };
        let is_cut =
            cockpit.force.cut_off().is_some() && trace[deadline..].iter().all(|[_, torque]| *torque == 0.0);
        let travel = (trace[499][0] - trace[0][0]).abs().to_degrees();
        (!is_cut).then(|| format!("{case}: it has moved {travel:.0}° after half a second"))
    });
}
