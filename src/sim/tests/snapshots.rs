//! Snapshots restore a run bit for bit, and a state transfer keeps an edited vehicle's motion.

use super::*;

fn scenario(name: &str, settings: &[&str]) -> Scenario {
    let overrides = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    Scenario::load(&Selection { overrides, ..Selection::default() }, name).unwrap()
}

/// Steps with the scenario's script, or else with varying driver input, and throws a ball every 700 steps.
fn exercise(simulation: &mut Simulation, steps: u64) {
    for _ in 0..steps {
        let wave = |period: f64| libm::sin(simulation.time() / period);
        let input = DriverInput {
            steering: 0.6 * wave(0.4),
            brake: wave(0.9) - 0.9,
            turret: wave(0.3),
            gun: wave(0.2),
            ..FULL_THROTTLE
        };
        if simulation.steps() % 700 == 350 {
            let [x, y, _] = simulation.body("vehicle").map_or([0.0; 3], |body| body.position);
            simulation.throw_ball([x + 1.0, y, 4.0], [0.0, 0.0, -15.0]).unwrap();
        }
        simulation.step(&simulation.scripted_input().unwrap_or(input)).unwrap();
    }
}

/// The state hash, the saved state, and the bits of every output signal.
fn fingerprint(simulation: &Simulation) -> (u64, Vec<u64>, Vec<u64>) {
    let (mut words, mut row) = (Vec::new(), Vec::new());
    simulation.save(&mut words);
    simulation.read_outputs(&mut row);
    (simulation.state_hash(), words, row.into_iter().map(f64::to_bits).collect())
}

#[test]
fn a_run_resumed_from_any_snapshot_is_bit_identical_to_an_uninterrupted_one() {
    let scenes = crate::files::Kind::Scenario.names().into_iter().map(|name| scenario(name, &[]));
    let vehicles = crate::files::Kind::Vehicle.names().into_iter().map(|name| {
        scenario(
            "test-pad",
            &[&format!("vehicle={name}"), "terrain=proving-ground", "terrain.spawn.heading=0.1"],
        )
    });
    let others = [
        scenario("crates", &["solver.method=sor"]),
        scenario("test-pad", &["vehicle=m113", "vehicle.tracks.steering.kind=clutch-and-brake"]),
    ];
    for scenario in scenes.chain(vehicles).chain(others) {
        let mut uninterrupted = Simulation::new(&scenario, 1000.0).unwrap();
        let mut checkpoints = Vec::new();
        for _ in 0..7 {
            checkpoints.push((uninterrupted.snapshot(), fingerprint(&uninterrupted)));
            exercise(&mut uninterrupted, 613);
        }
        // Restore first into a simulation that has never stepped, and then at other points of the run.
        let mut other = Simulation::new(&scenario, 1000.0).unwrap();
        for index in [5, 3, 1, 4, 0, 2] {
            other.restore(&checkpoints[index].0).unwrap();
            assert!(
                fingerprint(&other) == checkpoints[index].1,
                "{}: snapshot {index}",
                scenario.description
            );
            exercise(&mut other, 613);
            assert!(
                fingerprint(&other) == checkpoints[index + 1].1,
                "{}: after snapshot {index}",
                scenario.description
            );
        }
    }
}

#[test]
fn a_corrupted_snapshot_is_rejected_or_runs_without_a_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    for (name, settings) in
        [("test-pad", &["vehicle=m113"][..]), ("trailer", &[]), ("soft-bodies", &[]), ("bridge", &[])]
    {
        let mut simulation = Simulation::new(&scenario(name, settings), 1000.0).unwrap();
        exercise(&mut simulation, 900);
        let (_, valid, _) = fingerprint(&simulation);
        assert!(!simulation.load(&valid[1..]) && !simulation.load(&valid[..valid.len() - 1]));
        for _ in 0..400 {
            let mut words = valid.clone();
            let word = &mut words[rng.usize(..valid.len())];
            *word = [rng.u64(..), rng.u64(..300), *word ^ 1 << 63, f64::INFINITY.to_bits()][rng.usize(..4)];
            if simulation.load(&words) {
                (0..3).try_for_each(|_| simulation.step(&FULL_THROTTLE)).ok();
            }
        }
    }
}

#[test]
fn an_edited_vehicle_keeps_its_position_and_speed() {
    for (vehicle, edit) in [
        ("sedan", "vehicle.description='the same'"),
        ("sedan", "vehicle.chassis.mass=1700"),
        ("sedan", "vehicle.axle.0.position=1.5"),
        ("sedan", "vehicle.gearbox.ratios=[2.5]"),
        ("sedan", "vehicle=truck-8x8"),
        ("mbt", "vehicle.tracks.road_wheels.damping=30000"),
        ("m113", "vehicle.tracks.tread=2.3"),
    ] {
        let (mut old, name) = (start(vehicle, &[]), format!("vehicle={vehicle}"));
        old.hold(DriverInput { steering: 0.1, ..FULL_THROTTLE }, 4.0);
        let mut new = Drive(Simulation::unsettled(&scenario("test-pad", &[&name, edit]), 1000.0).unwrap());
        new.0.transfer_state_from(&old.0);
        assert_eq!(new.0.time(), old.0.time());
        assert!((new.position() - old.position()).xy().norm() < 0.05, "{edit}");
        for _ in 0..10 {
            old.hold(NEUTRAL, 0.03);
            new.hold(NEUTRAL, 0.03);
            assert!(
                (new.speed() / old.speed() - 1.0).abs() < 0.1,
                "{edit}: {} and {}",
                new.speed(),
                old.speed()
            );
            assert!(new.get("vz").abs() < 0.4, "{edit}: it jumps at {} m/s", new.get("vz"));
        }
    }
}

#[test]
fn reading_and_writing_signals_allocates_nothing() {
    let mut simulation = super::start("sedan", &[]).0;
    let (ids, throttle): (Vec<_>, _) = (
        simulation.signals().iter().map(|signal| signal.id).collect(),
        simulation.signal_id("throttle").unwrap(),
    );
    let allocations = crate::allocations::count_allocations(|| {
        simulation.write(throttle, 0.5).unwrap();
        simulation.step(&Default::default()).unwrap();
        assert!(ids.iter().all(|&id| simulation.read(id).unwrap().is_finite()));
    });
    assert_eq!(allocations, 0);
}

#[test]
fn a_snapshot_restores_its_own_rate() {
    let [mut kept, mut changed] = [(); 2].map(|()| start("sedan", &["initial_speed=15"]).0);
    let snapshot = changed.snapshot();
    changed.set_rate(500.0).unwrap();
    changed.restore(&snapshot).unwrap();
    exercise(&mut kept, 200);
    exercise(&mut changed, 200);
    assert_eq!(fingerprint(&kept), fingerprint(&changed));
}

#[test]
fn an_edit_keeps_the_steering_and_the_travels_and_moves_no_demand_to_another_actuator() {
    let mut old = start("formula", &["initial_speed=12"]);
    old.write("axle0_left_drive_demand", 50.0);
    old.hold(DriverInput { steering: 0.3, ..COAST }, 1.0);
    let edited = |edits: &[&str]| {
        let mut new = Drive(Simulation::unsettled(&scenario("test-pad", edits), 1000.0).unwrap());
        new.0.transfer_state_from(&old.0);
        new
    };
    let new = edited(&["vehicle=formula", "vehicle.axle.*.tyre.enveloping=true"]);
    assert!(old.get("axle0_right_travel") > 1e-3);
    for signal in ["steering_wheel", "axle0_right_travel"] {
        assert_near(new.get(signal), old.get(signal), 1e-9);
    }
    let mut truck = edited(&["vehicle=truck-8x8"]);
    truck.hold(COAST, 0.01);
    assert_eq!(truck.get("axle2_left_brake_demand"), 0.0);
}
