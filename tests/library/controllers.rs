//! A program's own controllers, recordings and measurements.

use grouser::{
    Controller, DivergenceKind, DriverInput, InputError, Recording, Scenario, SignalBus, SignalId, Simulation,
};

/// Raises a brake demand by `step` in each update.
#[derive(Clone)]
struct Ramp {
    demand: SignalId,
    step: f64,
    torque: f64,
    period: f64,
}

impl Controller for Ramp {
    fn period(&self) -> f64 {
        self.period
    }

    fn update(&mut self, signals: &mut SignalBus) -> Result<(), InputError> {
        self.torque += self.step;
        signals.write(self.demand, self.torque)
    }
}

const ROLLING: [&str; 2] = ["vehicle=sedan-esc", "initial_speed=20"];

fn start() -> (Simulation, Ramp) {
    let simulation = Simulation::new(&Scenario::open_with("test-pad", &ROLLING).unwrap(), 1000.0).unwrap();
    let demand = simulation.signal_id("axle0_left_brake_demand").unwrap();
    (simulation, Ramp { demand, step: 1.0, torque: 0.0, period: 0.0025 })
}

fn run(simulation: &mut Simulation, steps: u32) -> u64 {
    (0..steps).for_each(|_| simulation.step(&DriverInput::default()).unwrap());
    simulation.state_hash()
}

#[test]
fn a_controller_runs_at_its_period_and_snapshots_and_resets_keep_its_state() {
    let (mut simulation, ramp) = start();
    simulation.add_controller(ramp.clone()).unwrap();
    let after_one_second = run(&mut simulation, 1000);
    assert_eq!(simulation.read(ramp.demand).unwrap(), 1.0 / 0.0025);
    let snapshot = simulation.snapshot();
    let later = run(&mut simulation, 501);
    simulation.restore(&snapshot).unwrap();
    assert_eq!(run(&mut simulation, 501), later);
    simulation.reset();
    assert_eq!(run(&mut simulation, 1000), after_one_second);
}

#[test]
fn a_controllers_bad_value_or_period_is_an_error_that_names_it() {
    let (mut simulation, ramp) = start();
    assert!(
        simulation
            .add_controller(Ramp { period: f64::NAN, ..ramp.clone() })
            .unwrap_err()
            .message()
            .contains("period")
    );
    simulation.add_controller(Ramp { step: f64::NAN, ..ramp }).unwrap();
    let error = simulation.step(&DriverInput::default()).unwrap_err();
    assert_eq!((error.kind, simulation.steps()), (DivergenceKind::Controller, 0));
    assert!(
        error.to_string().contains("`axle0_left_brake_demand`") && error.to_string().contains("NaN"),
        "{error}"
    );
}

#[test]
fn a_recording_repeats_a_controller_without_it_and_replaces_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, (_, ramp)) = (folder.path().join("ramp.mcap"), start());
    let mut recording = Recording::start("test-pad", &ROLLING, 1000.0, &path, false).unwrap();
    recording.add_controller(ramp).unwrap();
    let (yaw, mut expected) = (recording.signal_id("yaw").unwrap(), Vec::new());
    for step in 0..6000 {
        if step % 1000 == 0 {
            expected.push(recording.read(yaw).unwrap());
        }
        if step == 2500 {
            recording.reset();
        }
        recording.step(&DriverInput::default()).unwrap();
    }
    expected.push(recording.read(yaw).unwrap());
    recording.finish().unwrap();
    assert!(Recording::start("test-pad", &ROLLING, 1000.0, &path, false).is_err());
    assert!(grouser::replay_telemetry(&path, 1.0).unwrap()["yaw"] == expected && expected[6] > 0.01);
}

#[test]
fn the_sedan_passes_fmvss_126_only_with_stability_control() {
    let figures = |vehicle: &str| {
        let scenario = Scenario::open_with("test-pad", &[format!("vehicle={vehicle}")]).unwrap();
        let figures =
            grouser::measure(&scenario, &["sine-with-dwell", "split-friction", "constant-radius"]).unwrap();
        figures
            .into_iter()
            .map(|figure| (figure.name, figure.value.unwrap()))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let (plain, assisted) = (figures("sedan"), figures("sedan-esc"));
    assert_eq!((plain["fmvss_126"], assisted["fmvss_126"]), (0.0, 1.0), "{plain:?} {assisted:?}");
    // A single-track model needs the steering ratio times (L·a/v² + K·a) for 0.3 g. The ramp's lag adds to that.
    let steady = 16.0 * 0.3 * 9.80665 * (2.76 / (80.0_f64 / 3.6).powi(2) + plain["understeer_gradient"]);
    assert!((1.0..1.25).contains(&(plain["swd_reference_angle"] / steady)), "{plain:?}");
    // Select-low gives up braking force for stability, but cannot do worse than the slippery side alone.
    assert!(assisted["split_yaw_rate"] < 5_f64.to_radians(), "{assisted:?}");
    let at_friction = |friction: f64| (80.0_f64 / 3.6).powi(2) / (2.0 * friction * 9.80665);
    assert!((at_friction(0.65)..at_friction(0.2)).contains(&assisted["split_distance"]), "{assisted:?}");
}

#[test]
fn a_car_tips_up_in_the_fishhook_only_if_its_stability_factor_is_below_its_grip() {
    let lift = |height: f64| {
        let scenario =
            Scenario::open_with("test-pad", &[format!("vehicle.chassis.centre_of_mass=[0, 0, {height}]")])
                .unwrap();
        grouser::measure(&scenario, &["fishhook"]).unwrap()[2].value.unwrap()
    };
    // Half the track is 0.75 m, and the tyres' grip about 1.1.
    assert!(lift(0.75 / 1.6) < 0.001 && lift(0.75 / 0.9) >= 0.0508);
}
