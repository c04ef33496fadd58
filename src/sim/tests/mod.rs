//! Tests of whole vehicles against the formulas of vehicle dynamics, and the harness that they share. The
//! numbers in the expected values come from `vehicles/*.toml`.

mod built_in_figures;
mod cars;
mod chassis_control;
mod crash_campaign;
mod crashes;
mod demands;
mod drive_units;
mod endurance;
mod energy_audit;
mod gearbox;
mod ground;
mod handling;
mod parallel;
mod places;
mod powertrains;
mod rolling_start;
mod sensors;
mod skid_steering;
mod slip_control;
mod snapshots;
mod steering;
mod suspensions;
mod tanks;
mod track_sizes;
mod track_soil;
mod trailers;
mod turrets;
mod tyre_contacts;
mod vehicle_text;

use std::collections::BTreeMap;

use super::*;
use crate::allocations::{allocations_so_far, count_allocations};
use crate::math::testing::assert_near;
use crate::physics::GRAVITY;
use crate::vehicle::{FailureCause, Gear};

const COAST: DriverInput =
    DriverInput { brake: 0.0, handbrake: 0.0, gear: Gear::Drive, ..DriverInput::PARKED };
const FULL_THROTTLE: DriverInput = DriverInput { throttle: 1.0, ..COAST };
const FULL_BRAKE: DriverInput = DriverInput { brake: 1.0, ..COAST };
const NEUTRAL: DriverInput = DriverInput { gear: Gear::Neutral, ..COAST };

/// The sedan's sprung mass and its four wheels, kg.
const SEDAN_MASS: f64 = 1442.0 + 4.0 * 20.75;
const SEDAN_WHEELBASE: f64 = 2.76;
/// Vehicles of the first release. This HMMWV has ideal Ackermann steering, and this hatchback is CommonRoad's.
const RELEASED_HMMWV: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compat/35f525a/vehicles/hmmwv.toml");
const RELEASED_HATCHBACK: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compat/35f525a/vehicles/hatchback.toml");
/// Overrides that remove aerodynamic drag and rolling resistance.
const NO_DRAG: [&str; 2] = ["vehicle.chassis.drag_area=0", "vehicle.axle.*.tyre.rolling_resistance=0"];
/// An override that removes the suspension geometry, so that the hubs slide straight up and down.
const NO_GEOMETRY: &str = "vehicle.axle.*.geometry={}";
/// Overrides that put ice under the left wheels, and asphalt under the right.
const SPLIT_FRICTION: [&str; 2] = [
    "terrain.material=[{ name = 'dry', friction = 0.9 }, { name = 'ice', friction = 0.1 }]",
    "terrain.obstacle=[{ box = { size = [400, 100, 0.2] }, position = [0, 50, -0.0999], material = 'ice' }]",
];

/// A simulation with helpers for driving its main vehicle and reading its signals.
struct Drive(Simulation);

/// Starts `vehicle` on the test pad. `settings` are overrides in the syntax of `--set`.
fn start_at(rate_hz: f64, vehicle: &str, settings: &[&str]) -> Drive {
    let overrides = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    let selection = Selection { vehicle: Some(vehicle.into()), overrides, ..Selection::default() };
    Drive(Simulation::new(&Scenario::load(&selection, "test-pad").unwrap(), rate_hz).unwrap())
}

fn start(vehicle: &str, settings: &[&str]) -> Drive {
    start_at(1000.0, vehicle, settings)
}

impl Drive {
    /// The value of every signal, by name.
    fn read(&self) -> BTreeMap<String, f64> {
        self.0.signals().iter().map(|signal| (signal.name.clone(), self.0.value(signal.id))).collect()
    }

    fn get(&self, channel: &str) -> f64 {
        self.0.value(self.0.signal_id(channel).unwrap())
    }

    fn write(&mut self, signal: &str, value: f64) {
        self.0.write(self.0.signal_id(signal).unwrap(), value).unwrap();
    }

    /// The sum of all signals whose names end with `suffix`.
    fn total(&self, suffix: &str) -> f64 {
        self.read().iter().filter(|(name, _)| name.ends_with(suffix)).map(|(_, value)| value).sum()
    }

    fn speed(&self) -> f64 {
        self.0.dashboard().unwrap().speed
    }

    fn chassis(&self) -> &Body {
        &self.0.world()[self.0.chassis().unwrap()]
    }

    fn position(&self) -> Vec3 {
        self.chassis().pose().position
    }

    /// Runs for `seconds`, and asks `driver` for the input of each step.
    fn run_with(&mut self, seconds: f64, mut driver: impl FnMut(&Self) -> DriverInput) {
        for _ in 0..(seconds * self.0.rate_hz()).round() as usize {
            let input = driver(self);
            self.0.step(&input).unwrap();
        }
    }

    /// Runs for `seconds` with a constant input.
    fn hold(&mut self, input: DriverInput, seconds: f64) {
        self.run_with(seconds, |_| input);
    }

    /// Holds `input` until `is_done`, and returns the time taken, s. Panics after 120 s.
    #[track_caller]
    fn until(&mut self, input: DriverInput, is_done: impl Fn(&Self) -> bool) -> f64 {
        let start = self.0.time();
        while !is_done(self) {
            self.0.step(&input).unwrap();
            assert!(self.0.time() - start < 120.0, "the condition was not met in 120 s: {:?}", self.read());
        }
        self.0.time() - start
    }

    /// The input of a proportional cruise control that aims for `speed`, m/s.
    fn cruise(&self, speed: f64, steering: f64) -> DriverInput {
        let error = speed - self.speed();
        DriverInput {
            steering,
            throttle: (0.5 * error).clamp(0.0, 1.0),
            brake: (-0.2 * error).clamp(0.0, 1.0),
            ..COAST
        }
    }

    /// Accelerates to `speed`, m/s, brakes fully, and returns the braking distance, m.
    fn stopping_distance(&mut self, speed: f64) -> f64 {
        // Accelerate gently, so that the car does not spin on a slippery road.
        self.until(DriverInput { throttle: 0.3, gear: Gear::Manual(3), ..COAST }, |drive| {
            drive.speed() > speed + 0.3
        });

        self.until(DriverInput { brake: 0.05, ..NEUTRAL }, |drive| drive.speed() <= speed);
        let from = self.position();
        self.until(FULL_BRAKE, |drive| drive.speed() <= 0.0);
        (self.position() - from).norm()
    }
}

#[test]
fn a_warm_step_allocates_nothing_in_any_scenario_with_either_solver_on_one_thread_or_two() {
    let sor = ["solver.method=sor", "solver.iterations=20"];
    let scenes =
        ["soft-bodies", "tank-vs-wall", "rope-tow", "curtain", "bridge", "pile"].map(|name| (name, &[][..]));
    for (index, (name, settings)) in scenes
        .into_iter()
        .chain([
            ("crates", &sor[..]),
            ("trailer", &[]),
            ("test-pad", &["terrain.material=[{ name = 'sand' }]"]),
            ("test-pad", &["terrain=off-road", "vehicle=m113"]),
            ("test-pad", &["vehicle=sedan-esc", "terrain.material=[{ name = 'snow' }]"]),
            ("test-pad", &["vehicle=sports"]),
            ("test-pad", &["vehicle=truck-8x8"]),
            ("test-pad", &["vehicle=formula"]),
            ("test-pad", &["vehicle=semi-truck"]),
            ("test-pad", &["vehicle=skid-steer"]),
        ])
        .enumerate()
    {
        let selection = Selection {
            overrides: settings.iter().map(|setting| setting.parse().unwrap()).collect(),
            ..Selection::default()
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1 + index % 2).build().unwrap();
        let mut simulation =
            pool.install(|| Simulation::new(&Scenario::load(&selection, name).unwrap(), 1000.0).unwrap());
        pool.install(|| simulation.step(&COAST).unwrap());
        let total_allocations = || pool.broadcast(|_| allocations_so_far()).into_iter().sum::<u64>();
        let before = total_allocations();
        pool.install(|| {
            for step in 0..7000 {
                if step % 400 == 0 {
                    simulation.throw_ball([8.0, 5.0, 9.0], [0.0, 0.0, -10.0]).unwrap();
                }
                simulation.step(&simulation.scripted_input().unwrap_or(FULL_THROTTLE)).unwrap();
            }
        });
        assert_eq!(total_allocations() - before, 0, "{name}");
    }
}
