//! Every built-in vehicle, driven through the mixer by someone with only keys or a pad.

use std::time::Instant;

use super::{Message, Mixer, Profile};
use crate::files::Kind;
use crate::math::{Vec3, ramp};
use crate::sim::{Scenario, Simulation};
use crate::vehicle::DriverInput;

/// The driver acts this often, on what was there one such time ago, s.
const REACTION: f64 = 0.1;
const LANE: f64 = 3.5;

struct Seat {
    simulation: Simulation,
    mixer: Mixer,
    has_pad: bool,
    intended: DriverInput,
    /// Of the steering and the pedal, by keys that are only down or up.
    owed: [f64; 2],
}

impl Seat {
    fn new(vehicle: &str, has_pad: bool) -> Self {
        let mut scenario = Scenario::new("flat").unwrap();
        scenario.set_vehicle(vehicle).unwrap();
        let mixer = Mixer::new(Profile::load(Profile::BUILT_IN).unwrap());
        Self {
            simulation: Simulation::new(&scenario, 1000.0).unwrap(),
            mixer,
            has_pad,
            intended: DriverInput::default(),
            owed: [0.0; 2],
        }
    }

    fn chassis(&self) -> &crate::physics::dynamics::Body {
        &self.simulation.world()[self.simulation.chassis().unwrap()]
    }

    fn velocity(&self) -> Vec3 {
        self.chassis().pose().local_vector(&self.chassis().velocity.linear)
    }

    /// Keys are tapped, for the share of the time that is wished.
    fn act(&mut self, steering: f64, pedal: f64) {
        let [steering, pedal] = [(steering, 0), (pedal, 1)].map(|(wish, control)| {
            let wish = wish.clamp(-1.0, 1.0) + self.owed[control];
            let given = if self.has_pad { wish } else { wish.round().clamp(-1.0, 1.0) };
            self.owed[control] = wish - given;
            given
        });
        let input = std::mem::replace(
            &mut self.intended,
            DriverInput {
                steering,
                throttle: pedal.max(0.0),
                brake: (-pedal).max(0.0),
                ..Default::default()
            },
        );
        let dashboard = self.simulation.dashboard().unwrap();
        self.mixer.receive(
            &if self.has_pad { Message::Gamepad(input) } else { Message::Keyboard(input) },
            &dashboard,
        );
        for _ in 0..(REACTION * 1000.0) as u32 {
            let speed = dashboard.hand_wheel_lock.map_or(0.0, |_| self.velocity().x);
            self.simulation.step(&self.mixer.input(speed, Instant::now(), 0.001)).unwrap();
        }
    }

    /// Aims 1.2 s ahead. Returns how far it is off the line.
    fn follow(&mut self, line: impl Fn(f64) -> f64, speed: f64) -> f64 {
        let (pose, turning) = (*self.chassis().pose(), self.chassis().velocity.angular.z);
        let ahead = pose.position.x + 6.0 + 1.2 * self.velocity().x;
        let aim = pose.local_point(&Vec3::new(ahead, line(ahead), pose.position.z));
        // A tap moves a ramped control only a little, so it takes many.
        let eagerness = if self.has_pad { 6.0 } else { 20.0 };
        self.act(eagerness * (aim.y / aim.x.max(1.0) - 0.3 * turning), speed - self.velocity().x);
        (pose.position.y - line(pose.position.x)).abs()
    }
}

#[test]
fn every_vehicle_changes_lane_stops_and_takes_full_lock_at_speed_with_keys_or_a_pad() {
    let mut faults = Vec::new();
    for (vehicle, has_pad) in Kind::Vehicle.names().into_iter().flat_map(|name| [(name, false), (name, true)])
    {
        let mut seat = Seat::new(vehicle, has_pad);
        let speed = (0.5 * seat.simulation.render_scene().seat.as_ref().unwrap().top_speed).min(25.0);
        let run_up = |seat: &mut Seat, y: f64| {
            let limit = seat.simulation.time() + 60.0;
            while seat.velocity().x < speed - 1.0 && seat.simulation.time() < limit {
                seat.follow(|_| y, speed);
            }
            assert!(seat.velocity().x >= speed - 1.0, "{vehicle} is slow: {}", seat.velocity());
        };
        run_up(&mut seat, 0.0);
        let start = seat.chassis().pose().position.x + 2.0 * speed;
        let line = |x: f64| LANE * ramp(x, start, start + 3.0 * speed);
        let errors: Vec<f64> = (0..90).map(|_| seat.follow(line, speed)).collect();
        let (worst, last) = (errors.iter().fold(0.0_f64, |worst, &error| worst.max(error)), errors[89]);

        let mut braked = Seat::new(vehicle, has_pad);
        braked.simulation.restore(&seat.simulation.snapshot()).unwrap();
        (0..80).for_each(|_| braked.act(0.0, -1.0));
        let (rest, heading) = (braked.velocity().norm(), braked.chassis().pose().axis(0).x.acos());

        let (mut slip, mut upright) = (0.0_f64, 1.0_f64);
        for turn in 0..60 {
            seat.act(f64::from(turn < 30), 0.0);
            slip = slip.max(seat.velocity().y.abs().atan2(seat.velocity().x.max(3.0)));
            upright = upright.min(seat.chassis().pose().axis(2).z);
        }
        let figures = format!(
            "{vehicle}, pad {has_pad}, {speed:.0} m/s: off {worst:.2} then {last:.2} m; stops at {rest:.2} m/s, {heading:.2} rad; slips {slip:.2} rad, upright {upright:.2}"
        );
        println!("{figures}");
        // Within its lane, at rest and still facing ahead, and neither spun nor rolled.
        if !(worst < LANE / 2.0 && last < 1.0 && rest < 0.1 && heading < 0.5 && slip < 0.5 && upright > 0.9) {
            faults.push(figures);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
