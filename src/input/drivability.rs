//! Drivability test: a model of a person with only a keyboard or a gamepad drives every built-in vehicle
//! through the mixer.

use std::time::Instant;

use super::{Message, Mixer, Profile};
use crate::files::Kind;
use crate::math::{Vec3, ramp};
use crate::sim::{Scenario, Simulation};
use crate::vehicle::DriverInput;

/// The driver acts at this interval, and each action takes effect one interval late, s.
const REACTION_TIME: f64 = 0.1;
/// The width of a lane, m.
const LANE_WIDTH: f64 = 3.5;

/// A simulated person at the controls of one vehicle.
struct TestDriver {
    simulation: Simulation,
    mixer: Mixer,
    has_gamepad: bool,
    /// The input that was decided last, which is applied after the reaction time.
    pending: DriverInput,
    /// The quantisation error of the steering and the pedal, carried over because a key is only down or up.
    carried_error: [f64; 2],
}

impl TestDriver {
    fn new(vehicle: &str, has_gamepad: bool) -> Self {
        let mut scenario = Scenario::new("flat").unwrap();
        scenario.set_vehicle(vehicle).unwrap();
        let mixer = Mixer::new(Profile::load(Profile::BUILT_IN).unwrap());
        Self {
            simulation: Simulation::new(&scenario, 1000.0).unwrap(),
            mixer,
            has_gamepad,
            pending: DriverInput::default(),
            carried_error: [0.0; 2],
        }
    }

    fn chassis(&self) -> &crate::physics::dynamics::Body {
        &self.simulation.world()[self.simulation.chassis().unwrap()]
    }

    /// The chassis' velocity in its own frame, m/s.
    fn velocity(&self) -> Vec3 {
        self.chassis().pose().local_vector(&self.chassis().velocity.linear)
    }

    /// Simulates one reaction time. `pedal` is the throttle if positive, and the brake if negative. On a
    /// keyboard, keys are tapped with a duty cycle that matches the demand.
    fn act(&mut self, steering: f64, pedal: f64) {
        let [steering, pedal] = [(steering, 0), (pedal, 1)].map(|(demand, control)| {
            let demand = demand.clamp(-1.0, 1.0) + self.carried_error[control];
            let applied = if self.has_gamepad { demand } else { demand.round().clamp(-1.0, 1.0) };
            self.carried_error[control] = demand - applied;
            applied
        });
        let input = std::mem::replace(
            &mut self.pending,
            DriverInput {
                steering,
                throttle: pedal.max(0.0),
                brake: (-pedal).max(0.0),
                ..Default::default()
            },
        );
        let dashboard = self.simulation.dashboard().unwrap();
        self.mixer.receive(
            &if self.has_gamepad { Message::Gamepad(input) } else { Message::Keyboard(input) },
            &dashboard,
        );
        for _ in 0..(REACTION_TIME * 1000.0) as u32 {
            let speed = dashboard.hand_wheel_lock.map_or(0.0, |_| self.velocity().x);
            self.simulation.step(&self.mixer.input(speed, Instant::now(), 0.001)).unwrap();
        }
    }

    /// Steers towards the path `y = line(x)` at a point 6 m plus 1.2 s ahead, and holds `speed`. Returns the
    /// lateral error, m.
    fn follow(&mut self, line: impl Fn(f64) -> f64, speed: f64) -> f64 {
        let (pose, yaw_rate) = (*self.chassis().pose(), self.chassis().velocity.angular.z);
        let ahead = pose.position.x + 6.0 + 1.2 * self.velocity().x;
        let aim = pose.local_point(&Vec3::new(ahead, line(ahead), pose.position.z));
        // One tap moves a ramped control only a little, so the keyboard needs a higher gain.
        let gain = if self.has_gamepad { 6.0 } else { 20.0 };
        self.act(gain * (aim.y / aim.x.max(1.0) - 0.3 * yaw_rate), speed - self.velocity().x);
        (pose.position.y - line(pose.position.x)).abs()
    }
}

#[test]
fn every_vehicle_changes_lane_stops_and_takes_full_lock_at_speed_with_keys_or_a_pad() {
    let mut failures = Vec::new();
    for (vehicle, has_gamepad) in
        Kind::Vehicle.names().into_iter().flat_map(|name| [(name, false), (name, true)])
    {
        let mut driver = TestDriver::new(vehicle, has_gamepad);
        let speed =
            (0.5 * driver.simulation.render_scene().cockpit_info.as_ref().unwrap().top_speed).min(25.0);
        // A vehicle that is slower than a walk has no lanes to change.
        if speed < 1.0 {
            continue;
        }
        let run_up = |driver: &mut TestDriver, y: f64| {
            let limit = driver.simulation.time() + 60.0;
            while driver.velocity().x < speed - 1.0 && driver.simulation.time() < limit {
                driver.follow(|_| y, speed);
            }
            assert!(driver.velocity().x >= speed - 1.0, "{vehicle} is slow: {}", driver.velocity());
        };
        run_up(&mut driver, 0.0);
        let start = driver.chassis().pose().position.x + 2.0 * speed;
        let line = |x: f64| LANE_WIDTH * ramp(x, start, start + 3.0 * speed);
        let errors: Vec<f64> = (0..90).map(|_| driver.follow(line, speed)).collect();
        let (worst, last) = (errors.iter().fold(0.0_f64, |worst, &error| worst.max(error)), errors[89]);

        let mut braked = TestDriver::new(vehicle, has_gamepad);
        braked.simulation.restore(&driver.simulation.snapshot()).unwrap();
        (0..80).for_each(|_| braked.act(0.0, -1.0));
        let (final_speed, heading) = (braked.velocity().norm(), braked.chassis().pose().axis(0).x.acos());

        let (mut slip, mut upright) = (0.0_f64, 1.0_f64);
        for turn in 0..60 {
            driver.act(f64::from(turn < 30), 0.0);
            slip = slip.max(driver.velocity().y.abs().atan2(driver.velocity().x.max(3.0)));
            upright = upright.min(driver.chassis().pose().axis(2).z);
        }
        let report = format!(
            "{vehicle}, pad {has_gamepad}, {speed:.0} m/s: off {worst:.2} then {last:.2} m; stops at {final_speed:.2} m/s, {heading:.2} rad; slips {slip:.2} rad, upright {upright:.2}"
        );
        println!("{report}");
        // The vehicle must stay in its lane, stop facing ahead, and neither spin nor roll over. A laden semi-trailer
        // does roll over at full lock and this speed, as a real one would.
        if !(worst < LANE_WIDTH / 2.0
            && last < 1.0
            && final_speed < 0.1
            && heading < 0.5
            && slip < 0.5
            && (upright > 0.9) != (vehicle == "semi-truck"))
        {
            failures.push(report);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
