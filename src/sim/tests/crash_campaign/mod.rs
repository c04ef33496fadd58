//! The crash campaign: seeded crashes of the tracked vehicles, each of which must end with no divergence, no
//! energy from nowhere and no shoe through the ground. `tools/crash-campaign` runs it at any size and seed.

mod crashes;

use rayon::prelude::*;

use self::crashes::{Crash, KINDS, TOW_ACCELERATION};
use super::energy_audit::EnergyAudit;
use super::*;
use crate::lab::run_single_threaded;

/// The greatest rise of energy that counts as none, as the height to which it would lift all the bodies, for a
/// vehicle of the `m113`'s size, m. The audit does not count what tyres and pads store under a steady load.
const MAX_LIFT: f64 = 0.05;

/// What one crash did.
#[derive(Default)]
struct Report {
    kind: &'static str,
    /// The rise of energy, as a fraction of that allowed.
    energy_gain: f64,
    /// The greatest depth of a shoe's centre below the ground, in thicknesses of a shoe.
    shoe_depth: f64,
    thrown: bool,
    broken: bool,
    error: Option<String>,
    /// The simulated time at which a check first failed, s.
    failed_at: Option<f64>,
}

impl Report {
    fn has_failed(&self) -> bool {
        // A shell may drive a shoe into the ground, but not so far that the ground covers it.
        let max_depth = if self.kind == "shell" { 0.5 } else { 0.0 };
        self.error.is_some() || self.energy_gain > 1.0 || self.shoe_depth > max_depth
    }
}

/// The greatest depth of a shoe's centre below the ground, in thicknesses of a shoe. It is negative above it.
fn shoe_depth(simulation: &Simulation) -> f64 {
    let world = simulation.world();
    let of_sensor = |sensor: usize| {
        let (chain, shape) = world.chain_in(Id::new(sensor))?;
        let depth = |shoe: &Body| {
            Some(
                -world
                    .collider(Id::new(0))
                    .top_plane_at(&shoe.pose().position)?
                    .signed_distance(&shoe.pose().position),
            )
        };
        let deepest =
            world.bodies()[world[chain].bodies.clone()].iter().filter_map(depth).fold(f64::MIN, f64::max);
        Some(deepest / shape.local_bounds().size().z)
    };
    let depths: Vec<f64> = (0..64).filter_map(of_sensor).collect();
    assert_eq!(depths.len(), world.chains().len(), "every track is checked");
    depths.into_iter().fold(f64::MIN, f64::max)
}

/// Tows the main vehicle, in a straight line and at its centre of mass, until it moves at `velocity`.
fn tow(simulation: &mut Simulation, velocity: Vec3, input: &DriverInput) -> Result<(), Divergence> {
    let (chassis, bodies) = (simulation.chassis().unwrap(), simulation.state.vehicles[0].bodies());
    let mass: f64 = simulation.world().bodies()[bodies].iter().map(Body::mass).sum();
    for step in 0..(velocity.norm() / TOW_ACCELERATION * 1000.0) as u32 {
        let wanted = velocity.normalize() * (TOW_ACCELERATION * f64::from(step) / 1000.0);
        let shortfall = (wanted - simulation.world()[chassis].velocity.linear).xy().push(0.0);
        simulation.pull_chassis(shortfall * (50.0 * mass), &Vec3::zeros());
        simulation.step(input)?;
    }
    Ok(())
}

fn run(crash: &Crash, seed: u64, report: &mut Report) -> Result<(), Error> {
    let overrides = crash.settings.iter().map(|setting| setting.parse().unwrap()).collect();
    let selection = Selection { vehicle: Some(crash.vehicle.into()), overrides, ..Selection::default() };
    let mut simulation = Simulation::new(&Scenario::load(&selection, "test-pad")?, 1000.0)?;
    let (mut random, [x, y]) = (fastrand::Rng::with_seed(!seed), crash.tow_velocity);
    // The audit knows only the sprockets' work, so a car coasts. So does a robot that is faster than its motors.
    let mut input =
        if crash.kind == "car" || crash.tank.scale < 0.5 && x > 0.0 { NEUTRAL } else { FULL_THROTTLE };
    if crash.kind == "shell" {
        // Lower the gun until it points at the running gear, and fire.
        input = DriverInput { gun: -0.01 * random.f64().mul_add(7.0, 3.0), ..FULL_BRAKE };
        (0..1500).try_for_each(|_| simulation.step(&input))?;
        input = FULL_BRAKE;
        simulation.step(&DriverInput { fire: 1.0, ..input })?;
    }
    tow(&mut simulation, Vec3::new(x, y, 0.0), &input)?;

    let weight = GRAVITY
        * simulation.world().bodies().iter().filter(|body| body.is_present()).map(Body::mass).sum::<f64>();
    let mut audit = EnergyAudit::new(&simulation);
    for step in 0..(crash.seconds * 1000.0) as u32 {
        if step % 1500 == 1499 && input.throttle > 0.0 {
            let gear = if random.u8(..6) == 0 { Gear::Reverse } else { Gear::Drive };
            input = DriverInput { steering: (2.2 * random.f64() - 1.1).powi(3), gear, ..input };
        }
        let recoveries = simulation.recoveries();
        if crash.kind == "hills" && step == 7000 {
            simulation.recover();
        }
        simulation.step(&input)?;
        if simulation.recoveries() != recoveries {
            audit = EnergyAudit::new(&simulation);
        }
        audit.update(&simulation);
        report.energy_gain = report.energy_gain.max(audit.gain / (weight * MAX_LIFT * crash.tank.scale));
        if step % 4 == 0 {
            report.shoe_depth = report.shoe_depth.max(shoe_depth(&simulation));
        }
        if report.has_failed() {
            report.failed_at.get_or_insert(simulation.time());
        }
        for (_, failure) in simulation.track_failures() {
            *(if failure.cause == FailureCause::Broken { &mut report.broken } else { &mut report.thrown }) =
                true;
        }
    }
    Ok(())
}

/// Runs the crash of one seed, and describes it if it fails.
fn report_on(seed: u64) -> Report {
    let crash = Crash::new(seed);
    let mut report = Report { kind: crash.kind, shoe_depth: f64::NEG_INFINITY, ..Report::default() };
    report.error =
        run_single_threaded(|| run(&crash, seed, &mut report)).err().map(|error| error.to_string());
    if report.has_failed() {
        let Report { energy_gain, shoe_depth, error, failed_at, .. } = &report;
        let Crash { kind, vehicle, settings, tow_velocity, .. } = &crash;
        println!(
            "seed {seed} failed at {failed_at:.3?} s: energy {energy_gain:.2}, shoe depth {shoe_depth:.2}, {}",
            error.as_deref().unwrap_or("no error")
        );
        println!("  {kind}, {vehicle} towed to {tow_velocity:.1?} m/s, with {settings:?}");
    }
    report
}

#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn crashes_end_with_no_divergence_no_energy_from_nowhere_and_no_shoe_through_the_ground() {
    let number =
        |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (runs, first) = (number("GROUSER_CRASHES", 90), number("GROUSER_FIRST_SEED", 0));
    let reports: Vec<Report> = (first..first + runs).into_par_iter().map(report_on).collect();
    println!("crash   runs  failed  thrown  broken  energy gain / allowed  shoe depth / thickness");
    for kind in KINDS {
        let of_kind = || reports.iter().filter(|report| report.kind == kind);
        let count = |test: fn(&Report) -> bool| of_kind().filter(|report| test(report)).count();
        let worst = |value: fn(&Report) -> f64| of_kind().map(value).fold(f64::NAN, f64::max);
        println!(
            "{kind:<6}{:>6}{:>8}{:>8}{:>8}{:>23.2}{:>24.2}",
            count(|_| true),
            count(Report::has_failed),
            count(|report| report.thrown),
            count(|report| report.broken),
            worst(|report| report.energy_gain),
            worst(|report| report.shoe_depth),
        );
    }
    assert_eq!(reports.iter().filter(|report| report.has_failed()).count(), 0, "crashes failed");
}
