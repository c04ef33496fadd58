//! Force feedback in a closed loop: a simulated direct-drive wheel is a lockstep rig for the real binary.

use std::collections::VecDeque;

use grouser::{DriverInput, Scenario, Simulation};

use crate::rig::Rig;
use crate::support::*;

const DT: f64 = 0.001;
/// The wheel's own bearings, N·m·s/rad.
const BEARING_DAMPING: f64 = 0.002;
/// Each inertia in kg·m², with a delay in ms.
const WHEELS: [(f64, usize); 4] = [(0.02, 0), (0.02, 10), (0.1, 0), (0.1, 10)];
const VEHICLES: [&str; 6] = ["electric", "hatchback", "hmmwv", "sedan", "sports", "truck-8x8"];

struct Seat {
    rig: Rig,
    drive: Running,
    /// Gets the same inputs as the binary, so that the driver can feel what the rig's reply lacks.
    twin: Simulation,
    /// Of the vehicle's hand wheel, rad.
    lock: f64,
    angle: f64,
    torque: f64,
    speed: f64,
    throttle_trim: f64,
    _desk: Desk,
}

impl Seat {
    fn new(vehicle: &str) -> Self {
        let desk = Desk::new();
        let rig = Rig::plug_in(&desk);
        let arguments = format!("drive --headless --rig port --lockstep --vehicle {vehicle}");
        let drive = Running::start(&mut desk.command(BINARY, &arguments));
        let file: toml::Table = std::fs::read_to_string(repository(&format!("vehicles/{vehicle}.toml")))
            .unwrap()
            .parse()
            .unwrap();
        let key = |name| file["steering"].get(name).and_then(toml::Value::as_float);
        let mut scenario = Scenario::new("flat").unwrap();
        scenario.set_vehicle(vehicle).unwrap();
        Self {
            rig,
            drive,
            twin: Simulation::new(&scenario, 1.0 / DT).unwrap(),
            lock: key("max_angle").unwrap() * key("ratio").unwrap_or(16.0),
            angle: 0.0,
            torque: 0.0,
            speed: 0.0,
            throttle_trim: 0.0,
            _desk: desk,
        }
    }

    /// One step, with the wheel where it is and a foot that holds `target` m/s.
    fn step(&mut self, target: f64) {
        let mut input = DriverInput::default();
        // A 12-bit sensor over a tenth more than the lock.
        let steering = (self.angle / self.lock / 1.1 * 2048.0).round() / 2048.0 * 1.1;
        self.throttle_trim = (self.throttle_trim + 0.1 * (target - self.speed) * DT).clamp(0.0, 1.0);
        let pedal = 0.3 * (target - self.speed) + self.throttle_trim;
        (input.steering, input.traction_control) = (steering, 1.0);
        (input.throttle, input.brake) =
            if target > 0.0 { (pedal.clamp(0.0, 1.0), (-pedal).clamp(0.0, 0.3)) } else { (0.0, 1.0) };
        let DriverInput { throttle, brake, .. } = input;
        let reply = self
            .rig
            .say(&format!("steering={steering} throttle={throttle} brake={brake} traction_control=1"));
        self.twin.step(&input).unwrap();
        (self.torque, self.speed) = (reply["torque"], reply["speed"]);
    }

    /// Returns the speed that it has reached, which may be its top speed.
    fn run_up(&mut self, target: f64) -> f64 {
        loop {
            let before = self.speed;
            for _ in 0..2000 {
                self.angle -= self.angle.clamp(-3.0 * DT, 3.0 * DT);
                self.step(target);
            }
            if self.speed > target - 0.5 || self.speed < before + 0.1 {
                return self.speed.min(target);
            }
        }
    }

    /// Turns in until the bend has 0.4 g, or the wheel is at half lock, and holds it there.
    fn turn_in(&mut self, speed: f64) {
        let lateral = |seat: &Self| {
            let chassis = seat.twin.body("vehicle").unwrap();
            chassis.angular_velocity[2] * seat.speed
        };
        // The steering that a bend needs falls with the square of speed, so the hands slow down too.
        let eagerness = (self.lock / (1.0 + speed * speed / 40.0)).max(0.25);
        for _ in 0..4000 {
            let lack = 1.0 - lateral(self) / (0.4 * 9.80665);
            self.angle = (self.angle + (2.0 * eagerness * lack).min(4.0) * DT).min(self.lock / 2.0);
            self.step(speed);
        }
        (0..300).for_each(|_| self.step(speed));
        let is_in_bend = (lateral(self) / (0.4 * 9.80665) - 1.0).abs() < 0.1;
        assert!(is_in_bend || self.angle == self.lock / 2.0, "{} m/s² at {speed} m/s", lateral(self));
    }

    /// Lets go of the wheel. `wiring` is -1 for a reversed motor. Returns the angle and the torque at each step.
    fn let_go(
        &mut self,
        speed: f64,
        (inertia, delay): (f64, usize),
        wiring: f64,
        steps: usize,
    ) -> Vec<[f64; 2]> {
        let (mut on_the_way, mut rate) = (VecDeque::from(vec![self.torque; delay]), 0.0);
        let step = |_| {
            on_the_way.push_back(self.torque);
            rate += (wiring * on_the_way.pop_front().unwrap() - BEARING_DAMPING * rate) / inertia * DT;
            self.angle += rate * DT;
            self.step(speed);
            [self.angle, self.torque]
        };
        (0..steps).map(step).collect()
    }
}

#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn a_wheel_that_is_let_go_settles_in_every_car_at_every_speed() {
    let listed = Desk::new().json("list")["vehicles"].as_array().unwrap().len();
    assert_eq!(listed, VEHICLES.len() + 2, "each built-in but the two tanks belongs here");
    let mut faults = Vec::new();
    for vehicle in VEHICLES {
        let mut seat = Seat::new(vehicle);
        for (index, kmh) in [0.0, 30.0, 100.0, 180.0].into_iter().enumerate() {
            let speed = seat.run_up(kmh / 3.6);
            // The unit tests try every pair of speed and wheel.
            for wheel in [WHEELS[index % 2], WHEELS[3 - index / 2]] {
                seat.turn_in(speed);
                let trace = seat.let_go(speed, wheel, 1.0, 5500);
                let late = trace[4000..].iter().map(|point| point[0].to_degrees());
                let range = late.clone().fold(f64::MIN, f64::max) - late.fold(f64::MAX, f64::min);
                let past_lock =
                    (trace.iter().map(|point| point[0].abs()).fold(0.0, f64::max) - seat.lock).to_degrees();
                let figures = format!(
                    "{vehicle} at {:.0} km/h, {wheel:?}: moves {range:.2}°, {past_lock:.0}° past the lock",
                    3.6 * speed
                );
                println!("{figures}");
                faults.extend((range >= 2.0 || past_lock > 20.0).then_some(figures));
            }
        }
        let said = String::from_utf8(seat.drive.interrupt().stderr).unwrap();
        assert!(!said.contains("cut off"), "{vehicle}: {said}");
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_motor_that_is_wired_backwards_is_cut_off_within_half_a_second() {
    for (index, vehicle) in VEHICLES.into_iter().enumerate() {
        for (kmh, wheel) in [15.0, 60.0].into_iter().zip(WHEELS.into_iter().cycle().skip(index)) {
            let mut seat = Seat::new(vehicle);
            let speed = seat.run_up(kmh / 3.6);
            seat.turn_in(speed);
            let trace = seat.let_go(speed, wheel, -1.0, 1000);
            let cut_after = trace.iter().rposition(|point| point[1] != 0.0).unwrap();
            let said = String::from_utf8(seat.drive.interrupt().stderr).unwrap();
            println!("{vehicle} at {kmh} km/h, {wheel:?}: cut after {cut_after} ms");
            assert!(cut_after < 500, "{vehicle} at {kmh} km/h, {wheel:?}: {cut_after} ms");
            assert!(said.contains("force feedback is cut off") && said.contains("backwards"), "{said}");
        }
    }
}
