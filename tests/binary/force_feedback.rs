//! Closed-loop stability of force feedback. A simulated direct-drive wheel is connected to the real binary as
//! a lockstep rig.

use std::collections::VecDeque;

use grouser::{DriverInput, Scenario, Simulation};

use crate::rig::MockRig;
use crate::support::*;

/// The time step, s.
const DT: f64 = 0.001;
/// Viscous damping of the simulated wheel's bearings, N·m·s/rad.
const BEARING_DAMPING: f64 = 0.002;
/// The simulated wheels, as (moment of inertia in kg·m², torque delay in ms).
const WHEELS: [(f64, usize); 4] = [(0.02, 0), (0.02, 10), (0.1, 0), (0.1, 10)];
const VEHICLES: [&str; 8] =
    ["electric", "formula", "hatchback", "hmmwv", "sedan", "semi-truck", "sports", "truck-8x8"];

/// A running drive, with the simulated wheel and the driver who operates it.
struct ClosedLoop {
    rig: MockRig,
    drive: TestProcess,
    /// An in-process simulation that gets the same inputs as the binary. It supplies the yaw rate, which the
    /// rig's reply lacks.
    mirror: Simulation,
    /// The vehicle's steering wheel angle at full lock, rad.
    lock: f64,
    /// The simulated wheel's angle, rad, positive to the left.
    angle: f64,
    /// The force-feedback torque in the latest reply, N·m.
    torque: f64,
    /// The vehicle's speed in the latest reply, m/s.
    speed: f64,
    /// The integral term of the PI speed controller.
    throttle_integral: f64,
    _dir: TestDir,
}

impl ClosedLoop {
    fn new(vehicle: &str) -> Self {
        let dir = TestDir::new();
        let rig = MockRig::plug_in(&dir);
        let arguments = format!("drive --headless --rig port --lockstep --vehicle {vehicle}");
        let drive = TestProcess::start(&mut dir.command(BINARY, &arguments));
        let file: toml::Table =
            std::fs::read_to_string(repo_path(&format!("vehicles/{vehicle}.toml"))).unwrap().parse().unwrap();
        let key = |name| file["steering"].get(name).and_then(toml::Value::as_float);
        let mut scenario = Scenario::new("flat").unwrap();
        scenario.set_vehicle(vehicle).unwrap();
        Self {
            rig,
            drive,
            mirror: Simulation::new(&scenario, 1.0 / DT).unwrap(),
            lock: key("max_angle").unwrap() * key("ratio").unwrap_or(16.0),
            angle: 0.0,
            torque: 0.0,
            speed: 0.0,
            throttle_integral: 0.0,
            _dir: dir,
        }
    }

    /// Takes one step at the wheel's current angle, working the pedals to hold a speed of `target` m/s.
    fn step(&mut self, target: f64) {
        let mut input = DriverInput::default();
        // Quantise the angle like a 12-bit sensor with a range of 1.1 times the lock.
        let steering = (self.angle / self.lock / 1.1 * 2048.0).round() / 2048.0 * 1.1;
        self.throttle_integral = (self.throttle_integral + 0.1 * (target - self.speed) * DT).clamp(0.0, 1.0);
        let pedal = 0.3 * (target - self.speed) + self.throttle_integral;
        (input.steering, input.traction_control) = (steering, 1.0);
        (input.throttle, input.brake) =
            if target > 0.0 { (pedal.clamp(0.0, 1.0), (-pedal).clamp(0.0, 0.3)) } else { (0.0, 1.0) };
        let DriverInput { throttle, brake, .. } = input;
        let reply = self
            .rig
            .send(&format!("steering={steering} throttle={throttle} brake={brake} traction_control=1"));
        self.mirror.step(&input).unwrap();
        (self.torque, self.speed) = (reply["torque"], reply["speed"]);
    }

    /// Centres the wheel and accelerates to `target` m/s, or to the vehicle's top speed if that is lower.
    /// Returns the speed reached.
    fn accelerate_to(&mut self, target: f64) -> f64 {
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

    /// Steers left until the lateral acceleration is 0.4 g or the wheel is at half lock, and holds that
    /// angle.
    fn turn_in(&mut self, speed: f64) {
        let lateral_acceleration = |closed_loop: &Self| {
            let chassis = closed_loop.mirror.body("vehicle").unwrap();
            chassis.angular_velocity[2] * closed_loop.speed
        };
        // The steering angle for a given lateral acceleration falls with the square of speed, so the gain
        // does too.
        let gain = (self.lock / (1.0 + speed * speed / 40.0)).max(0.25);
        for _ in 0..4000 {
            let error = 1.0 - lateral_acceleration(self) / (0.4 * 9.80665);
            self.angle = (self.angle + (2.0 * gain * error).min(4.0) * DT).min(self.lock / 2.0);
            self.step(speed);
        }
        (0..300).for_each(|_| self.step(speed));
        let is_at_target = (lateral_acceleration(self) / (0.4 * 9.80665) - 1.0).abs() < 0.1;
        assert!(
            is_at_target || self.angle == self.lock / 2.0,
            "{} m/s² at {speed} m/s",
            lateral_acceleration(self)
        );
    }

    /// Releases the wheel, so that only the motor and the bearings act on it. `polarity` is 1, or -1 for a
    /// motor that is wired backwards. Returns `[angle, torque]` at each step.
    fn release_wheel(
        &mut self,
        speed: f64,
        (inertia, delay): (f64, usize),
        polarity: f64,
        steps: usize,
    ) -> Vec<[f64; 2]> {
        let (mut delay_line, mut rate) = (VecDeque::from(vec![self.torque; delay]), 0.0);
        let step = |_| {
            delay_line.push_back(self.torque);
            rate += (polarity * delay_line.pop_front().unwrap() - BEARING_DAMPING * rate) / inertia * DT;
            self.angle += rate * DT;
            self.step(speed);
            [self.angle, self.torque]
        };
        (0..steps).map(step).collect()
    }
}

#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn a_released_wheel_settles_in_every_car_at_every_speed() {
    let listed = TestDir::new().json("list")["vehicles"].as_array().unwrap().len();
    // Three built-ins have tracks, `skid-steer` has no hand wheel, and `sedan-esc` has the sedan's steering.
    assert_eq!(listed, VEHICLES.len() + 5, "VEHICLES must list every built-in car");
    let mut failures = Vec::new();
    for vehicle in VEHICLES {
        let mut closed_loop = ClosedLoop::new(vehicle);
        for (index, kmh) in [0.0, 30.0, 100.0, 180.0].into_iter().enumerate() {
            let speed = closed_loop.accelerate_to(kmh / 3.6);
            // Two wheels at each speed are enough here, since the unit tests cover every combination.
            for wheel in [WHEELS[index % 2], WHEELS[3 - index / 2]] {
                closed_loop.turn_in(speed);
                let trace = closed_loop.release_wheel(speed, wheel, 1.0, 5500);
                let final_angles = trace[4000..].iter().map(|point| point[0].to_degrees());
                let range =
                    final_angles.clone().fold(f64::MIN, f64::max) - final_angles.fold(f64::MAX, f64::min);
                let past_lock = (trace.iter().map(|point| point[0].abs()).fold(0.0, f64::max)
                    - closed_loop.lock)
                    .to_degrees();
                let summary = format!(
                    "{vehicle} at {:.0} km/h, {wheel:?}: moves {range:.2}°, {past_lock:.0}° past the lock",
                    3.6 * speed
                );
                println!("{summary}");
                failures.extend((range >= 2.0 || past_lock > 20.0).then_some(summary));
            }
        }
        let stderr = String::from_utf8(closed_loop.drive.interrupt().stderr).unwrap();
        assert!(!stderr.contains("cut off"), "{vehicle}: {stderr}");
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_motor_that_is_wired_backwards_is_cut_off_within_half_a_second() {
    for (index, vehicle) in VEHICLES.into_iter().enumerate() {
        for (kmh, wheel) in [15.0, 60.0].into_iter().zip(WHEELS.into_iter().cycle().skip(index)) {
            let mut closed_loop = ClosedLoop::new(vehicle);
            let speed = closed_loop.accelerate_to(kmh / 3.6);
            closed_loop.turn_in(speed);
            let trace = closed_loop.release_wheel(speed, wheel, -1.0, 1000);
            let cut_after = trace.iter().rposition(|point| point[1] != 0.0).unwrap();
            let stderr = String::from_utf8(closed_loop.drive.interrupt().stderr).unwrap();
            println!("{vehicle} at {kmh} km/h, {wheel:?}: cut after {cut_after} ms");
            assert!(cut_after < 500, "{vehicle} at {kmh} km/h, {wheel:?}: {cut_after} ms");
            assert!(stderr.contains("force feedback is cut off") && stderr.contains("backwards"), "{stderr}");
        }
    }
}
