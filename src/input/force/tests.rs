//! Unit tests of the force feedback torque and of runaway detection, with no vehicle.

use super::*;
use crate::math::testing::assert_near;

const DT: f64 = 0.001;
const LOCK: f64 = 8.0;

/// A test bench: a wheel with a 12-bit sensor and more rotation than the vehicle's, moved along a given path.
struct Bench {
    force: ForceFeedback,
    time: f64,
}

impl Bench {
    const HALF_ROTATION: f64 = 10.0;

    fn new(spec: ForceSpec) -> Self {
        let wheel = HandWheel { rotation: Some(2.0 * Self::HALF_ROTATION), steers_one_to_one: true };
        Self { force: ForceFeedback::new(spec, wheel), time: 0.0 }
    }

    /// Advances by `DT` with the wheel at `angle` and a simulated `torque`. Returns the commanded torque.
    fn step(&mut self, angle: f64, torque: f64) -> f64 {
        self.time += DT;
        self.force.record_position((angle / Self::HALF_ROTATION * 2048.0).round() / 2048.0, self.time);
        self.force.update(SteeringLoad { torque, stiffness: 0.0, lock: Some(LOCK), road_speed: 0.0 }, DT);
        self.force.torque()
    }

    /// Moves the wheel along `angle_at(time)` against a simulated torque of `load(angle)`. Returns the mean
    /// commanded torque over the last tenth of the time.
    fn steer(&mut self, seconds: f64, angle_at: impl Fn(f64) -> f64, load: impl Fn(f64) -> f64) -> f64 {
        let steps = (seconds / DT).round() as usize;
        let angles = (1..=steps).map(|step| angle_at(step as f64 * DT));
        let torques: Vec<f64> = angles.map(|angle| self.step(angle, load(angle))).collect();
        torques[steps - steps / 10..].iter().sum::<f64>() / (steps / 10) as f64
    }
}

#[test]
fn torque_ramps_in_stops_at_its_limit_slews_and_drops_at_once() {
    let mut bench = Bench::new(ForceSpec::default());
    let steps = [
        (100.0, 250, 2.0),
        (100.0, 1000, 8.0),
        (-100.0, 10, 6.0),
        (3.0, 50, 3.0),
        (f64::NAN, 1, 0.0),
        (3.0, 500, 1.5),
    ];
    for (simulated, milliseconds, expected) in steps {
        (0..milliseconds).for_each(|_| _ = bench.step(0.0, simulated));
        assert_near(bench.force.torque(), expected, 1e-9);
    }
}

#[test]
fn a_steady_turn_is_resisted_by_damping_times_speed_plus_friction() {
    let spec = ForceSpec { damping: 0.3, friction: 0.2, ..ForceSpec::default() };
    for speed in [-3.0, 2.0] {
        let torque = Bench::new(spec).steer(2.0, |time| speed * time, |_| 0.0);
        assert_near(torque, -0.3 * speed - 0.2 * f64::signum(speed), 0.02);
    }
}

#[test]
fn the_end_stop_is_a_spring_that_begins_at_the_vehicles_lock() {
    let spec = ForceSpec { end_stop: 20.0, ..ForceSpec::default() };
    for (angle, expected) in [(LOCK - 0.01, 0.0), (LOCK + 0.1, -2.0), (-LOCK - 0.2, 4.0), (LOCK + 1.0, -8.0)]
    {
        assert_near(Bench::new(spec).steer(2.0, |_| angle, |_| 0.0), expected, 0.05);
    }
}

/// The minimum-jerk profile of Flash and Hogan (1985), which models arm movements. It rises from 0 to 1.
fn minimum_jerk(fraction: f64) -> f64 {
    let fraction = fraction.clamp(0.0, 1.0);
    fraction.powi(3) * (10.0 - 15.0 * fraction + 6.0 * fraction * fraction)
}

#[test]
fn hand_turns_and_sensor_jumps_never_cut_the_force() {
    let mut rng = fastrand::Rng::with_seed(17);
    for _ in 0..3000 {
        let spec = ForceSpec { max_torque: if rng.u8(..4) == 0 { 2.0 } else { 8.0 }, ..ForceSpec::default() };
        let (mut bench, stiffness) = (Bench::new(spec), 10.0 * rng.f64().powi(3));
        let [from, to] = [(); 2].map(|()| LOCK * (2.0 * rng.f64() - 1.0).powi(3));
        // At its fastest the profile moves at 1.875 times its mean speed. This keeps that under 1200°/s.
        let time = 0.15 + 1.875 * (to - from).abs() / 21.0 + 3.0 * rng.f64().powi(2);
        let turn = |at: f64| lerp(from, to, minimum_jerk((at - 1.0) / time));
        bench.steer(1.2 + time, turn, |angle| -stiffness * angle);
        bench.steer(0.3, |_| from, |angle| -stiffness * angle);
        assert_eq!(
            bench.force.cut_off(),
            None,
            "from {from} to {to} rad in {time} s, against {stiffness} N·m/rad"
        );
    }
}

#[test]
fn a_spin_or_an_oscillation_cuts_the_force_until_it_is_rearmed() {
    let spin: fn(f64) -> f64 = |time| -9.0 + 30.0 * time;
    let shake: fn(f64) -> f64 = |time| 0.5 * libm::sin(25.0 * time);
    let spin_sampled_at_200_hz: fn(f64) -> f64 = |time| -9.0 + 30.0 * (time * 200.0).floor() / 200.0;
    for (motion, seconds, cause) in [
        (spin, 0.1, Runaway::Overspeed),
        (spin_sampled_at_200_hz, 0.1, Runaway::Overspeed),
        (shake, 1.3, Runaway::Oscillation),
    ] {
        let mut bench = Bench::new(ForceSpec::default());
        bench.steer(seconds, motion, |_| 2.0);
        assert_eq!((bench.steer(3.0, |_| 0.0, |_| 2.0), bench.force.cut_off()), (0.0, Some(cause)));
        bench.force.rearm();
        assert_near(bench.steer(2.0, |_| 0.0, |_| 2.0), 2.0, 1.01 * ForceSpec::default().friction);

        let mut unguarded = Bench::new(ForceSpec { cut_off: false, ..ForceSpec::default() });
        unguarded.steer(seconds, motion, |_| 2.0);
        assert_eq!(unguarded.force.cut_off(), None);
    }
}

#[test]
fn a_reversed_motor_that_is_weak_damped_or_short_of_travel_is_cut_off_by_its_stop_at_the_latest() {
    // Each case: rotation (rad), inertia, the wheel's own damping and friction, and the torque limit.
    let wheels = [
        (4.7, 0.02, 0.0, 0.0, 8.0),
        (15.7, 0.05, 0.6, 0.3, 8.0),
        (15.7, 0.04, 0.01, 0.0, 1.0),
        (15.7, 0.1, 0.01, 0.0, 2.0),
        (15.7, 0.04, 0.12, 0.1, 2.5),
    ];
    for ((rotation, inertia, damping, friction, max_torque), start) in
        wheels.into_iter().flat_map(|wheel| [(wheel, 0.2), (wheel, 0.85)])
    {
        let wheel = HandWheel { rotation: Some(rotation), steers_one_to_one: false };
        let mut force = ForceFeedback::new(ForceSpec { max_torque, ..ForceSpec::default() }, wheel);
        let (travel, mut speed, mut at_stop_for) = (rotation / 2.0, 0.0_f64, None);
        let mut angle: f64 = start * travel;
        for step in 0..5000 {
            // The hand lets go after the torque has faded in.
            if step > 1500 {
                speed +=
                    (-force.torque() - damping * speed - friction * libm::tanh(20.0 * speed)) / inertia * DT;
                angle = (angle + speed * DT).min(travel);
                speed = if angle == travel { 0.0 } else { speed };
            }
            force.record_position((angle / travel * 2048.0).round() / 2048.0, f64::from(step) * DT);
            force.update(
                SteeringLoad { torque: -2.0 - angle, stiffness: 1.0, lock: Some(travel), road_speed: 10.0 },
                DT,
            );
            if force.cut_off().is_none() {
                at_stop_for = at_stop_for.map(|time| time + DT).or((angle == travel).then_some(0.0));
            }
        }
        let case =
            format!("{rotation} rad, {inertia} kg·m², {max_torque} N·m, from {start}: {at_stop_for:?}");
        assert!(force.cut_off().is_some() && at_stop_for.is_none_or(|time| time < 0.5), "{case}");
    }
}

#[test]
fn a_hand_that_holds_the_wheel_at_its_stop_or_turns_back_from_it_keeps_the_force() {
    for held_for in [0.05, 0.12, 0.2, 0.3, 3.0] {
        let mut bench = Bench::new(ForceSpec::default());
        let (stop, load) = (Bench::HALF_ROTATION, |angle: f64| -0.3 * angle);
        bench.steer(3.0, |time| stop * minimum_jerk(time / 3.0), load);
        bench.steer(held_for, |_| stop, load);
        bench.steer(2.0, |time| stop * (1.0 - minimum_jerk(time / 2.0)), load);
        assert_eq!(bench.force.cut_off(), None, "after {held_for} s");
    }
}

#[test]
fn the_torque_of_a_steering_stiffer_than_the_limit_is_scaled_down_to_it() {
    let spec = ForceSpec { max_stiffness: 10.0, ..ForceSpec::default() };
    for (stiffness, expected) in [(5.0, 2.0), (40.0, 0.5)] {
        let mut force = ForceFeedback::new(spec, HandWheel::default());
        for _ in 0..2000 {
            force.update(SteeringLoad { torque: 2.0, stiffness, lock: Some(LOCK), road_speed: 5.0 }, DT);
        }
        assert_near(force.torque(), expected, 1e-9);
    }
}
