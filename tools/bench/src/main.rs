//! The same scenes on grouser, Rapier and Jolt, interleaved in one run. docs/performance.md has the method.

mod jolt;
mod ours;
mod quality;
mod scene;

// Casts that do nothing in one precision are needed in the other.
#[allow(clippy::duplicate_mod, clippy::unnecessary_cast, clippy::useless_conversion)]
#[path = "."]
mod rapier {
    #[path = "."]
    pub mod single {
        use rapier3d as precision;
        #[path = "rapier.rs"]
        pub mod engine;
    }
    #[path = "."]
    pub mod double {
        use rapier3d_f64 as precision;
        #[path = "rapier.rs"]
        pub mod engine;
    }
}

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use rapier3d_f64::math::Pose;
use rayon::prelude::*;

use self::quality::Errors;
use self::scene::Scene;

/// Each engine takes this many steps before the next has its turn.
const TURN: usize = 50;
/// A peer that takes longer than this for a step is tried no further, µs.
const MOST_US: f64 = 4000.0;
const EFFORTS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

trait Engine {
    fn advance(&mut self, steps: usize);
    /// Of the scene's bodies.
    fn poses(&self) -> Vec<Pose>;
    /// Of its own first vehicle, m.
    fn travel(&self) -> f64;
}

/// From a scene, a thread count and an effort.
type Maker = fn(&Scene, usize, u32) -> Box<dyn Engine>;

const ENGINES: [(&str, Maker); 4] = [
    ("grouser", |scene, threads, _| Box::new(ours::Ours::new(scene, threads))),
    ("Rapier f32", |scene, threads, effort| {
        Box::new(rapier::single::engine::Rapier::new(scene, threads, effort))
    }),
    ("Rapier f64", |scene, threads, effort| {
        Box::new(rapier::double::engine::Rapier::new(scene, threads, effort))
    }),
    ("Jolt", |scene, threads, effort| Box::new(jolt::Jolt::new(scene, threads, effort))),
];

/// Runs the same scenes on grouser, Rapier and Jolt, and prints a Markdown table.
#[derive(Parser)]
struct Args {
    /// [default: all]
    #[arg(value_parser = ["pyramid", "shapes-1000", "shapes-10000", "chain", "car", "cars-100", "m113"])]
    scenes: Vec<String>,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
    /// Leave the peers out, as for a profile
    #[arg(long)]
    alone: bool,
    /// [default: one, and one for each core]
    #[arg(long, value_delimiter = ',')]
    threads: Vec<std::num::NonZeroUsize>,
}

#[derive(Clone, Copy, Default)]
struct Result {
    step_us: f64,
    errors: Errors,
    travel: f64,
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads start")
}

fn race(scene: &Scene, mut engines: Vec<Box<dyn Engine>>) -> Vec<Result> {
    let (mut results, turns) = (vec![Result::default(); engines.len()], scene.steps / TURN);
    for _ in 0..turns {
        for (engine, result) in engines.iter_mut().zip(&mut results) {
            let start = Instant::now();
            engine.advance(TURN);
            result.step_us += start.elapsed().as_secs_f64() * 1e6 / scene.steps as f64;
            if !scene.joints.is_empty() {
                result.errors.joint += quality::widest_joint(scene, &engine.poses()) / turns as f64;
            }
        }
    }
    for (engine, result) in engines.iter().zip(&mut results) {
        let poses = engine.poses();
        (result.errors.penetration, result.errors.drift) =
            (quality::penetration(scene, &poses), quality::drift(scene, &poses));
        result.travel = scene
            .tank
            .and(poses.first())
            .map_or(engine.travel(), |hull| hull.translation.x - scene.bodies[0].position.x);
    }
    results
}

/// The least effort at which a peer's errors match ours, or else the one at which they come nearest.
fn least_effort(scene: &Scene, make: Maker, ours: Errors) -> u32 {
    let mut nearest = (f64::INFINITY, EFFORTS[0]);
    for effort in EFFORTS {
        let Result { errors, step_us, .. } = race(scene, vec![make(scene, 1, effort)])[0];
        if errors.matches(ours) {
            return effort;
        }
        // A small gain is not worth twice the work.
        let total: f64 = errors.each().iter().sum();
        if total < 0.8 * nearest.0 {
            nearest = (total, effort);
        }
        if step_us > MOST_US {
            break;
        }
    }
    nearest.1
}

fn main() -> ExitCode {
    if std::env::var_os(ours::AS_GROUSER).is_some() {
        return grouser::run_command_line();
    }
    let (args, cores) = (Args::parse(), std::thread::available_parallelism().map_or(1, usize::from));
    let threads = if args.threads.is_empty() {
        vec![1, cores]
    } else {
        args.threads.iter().map(|count| count.get()).collect()
    };
    let (engines, scenes) = (&ENGINES[..if args.alone { 1 } else { ENGINES.len() }], scene::all());
    let heads: String = threads.iter().map(|count| format!(" µs on {count} | Ours over it |")).collect();
    println!(
        "| Scene | Engine | Effort |{heads} Penetration, mm | Joints, mm | Drift, mm | Travel, m |\n{}|",
        "|---".repeat(7 + 2 * threads.len())
    );
    let mut settings = std::collections::BTreeMap::new();
    for scene in scenes
        .iter()
        .filter(|scene| args.scenes.is_empty() || args.scenes.iter().any(|name| name == scene.name))
    {
        let links = scene.tank.map(|(vehicle, _)| ours::link_error(vehicle, scene.steps));
        let with_links = |errors: Errors| Errors { joint: links.unwrap_or(errors.joint), ..errors };
        // The largest scene takes the settings of its smaller twin.
        let trial = scenes
            .iter()
            .find(|other| scene.name == "shapes-10000" && other.name == "shapes-1000")
            .unwrap_or(scene);
        let known = settings.get(trial.name).cloned();
        let ours = if known.is_some() || args.alone {
            Errors::default()
        } else {
            with_links(race(trial, vec![ENGINES[0].1(trial, 1, 0)])[0].errors)
        };
        let efforts: Vec<u32> = known.unwrap_or_else(|| {
            engines
                .par_iter()
                .enumerate()
                .map(|(index, &(_, make))| if index == 0 { 0 } else { least_effort(trial, make, ours) })
                .collect()
        });
        settings.insert(trial.name, efforts.clone());
        let on = |&threads: &usize| {
            race(
                scene,
                engines
                    .iter()
                    .zip(&efforts)
                    .map(|((_, make), &effort)| make(scene, threads, effort))
                    .collect(),
            )
        };
        let races: Vec<Vec<Result>> = threads.iter().map(on).collect();
        for (index, (name, _)) in engines.iter().enumerate() {
            let Result { errors, travel, .. } = races[0][index];
            let (errors, ours) =
                (if index == 0 { with_links(errors) } else { errors }, with_links(races[0][0].errors));
            let effort = if index == 0 {
                String::new()
            } else {
                format!("{}{}", efforts[index], if errors.matches(ours) { "" } else { ", no match" })
            };
            let times: String = races
                .iter()
                .map(|race| {
                    format!(" {:.1} | {:.2} |", race[index].step_us, race[0].step_us / race[index].step_us)
                })
                .collect();
            let [penetration, joint, drift] = errors
                .each()
                .map(|error| if error > 0.0 { format!("{:.3}", 1e3 * error) } else { String::new() });
            let travel = if travel == 0.0 { String::new() } else { format!("{travel:.1}") };
            println!(
                "| {} | {name} | {effort} |{times} {penetration} | {joint} | {drift} | {travel} |",
                if index == 0 { scene.name } else { "" }
            );
        }
    }
    ExitCode::SUCCESS
}
