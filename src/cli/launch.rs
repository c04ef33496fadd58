//! What the simulating commands share: loading, the thread pool, Ctrl-C and the result. And `run`.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::args::{RunArgs, SceneArgs};
use super::{Failure, print_result};
use crate::files::{FileError, Kind, Location};
use crate::input::rig;
use crate::runtime::{Session, Telemetry};
use crate::sim::{Divergence, Scenario, Script, Simulation};

/// The built-in scenarios that stand in when none is named: with a picture, and without.
pub const TO_LOOK_AT: &str = "free-drive";
pub const TO_MEASURE: &str = "test-pad";
/// Of `run`, when nothing else says, s.
const DEFAULT_DURATION: f64 = 10.0;

/// Set by Ctrl-C, or by closing the window.
pub static STOP: AtomicBool = AtomicBool::new(false);

pub struct Launch {
    scenario: Scenario,
    rate_hz: f64,
    /// The physics runs on one of its threads, so handing out work needs no lock.
    pub pool: rayon::ThreadPool,
}

impl Launch {
    pub fn load(args: &SceneArgs, fallback: &str) -> Result<Self, Failure> {
        let scenario = Scenario::load(&args.selection(), fallback)?;
        let threads = args
            .threads
            .map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from).min(8), usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("physics-{index}"))
            .build();
        let pool = pool.map_err(|error| Failure::Run(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { scenario, rate_hz: args.rate, pool })
    }

    /// Gives a vehicle that has no script this built-in one.
    pub fn script_unless_given(&mut self, name: &str) -> Result<(), FileError> {
        if let (Some(vehicle), None) = (&self.scenario.vehicle, &self.scenario.script) {
            self.scenario.script =
                Some(Script::load(&Location::find(Kind::Inputs, name, None)?, Some(vehicle))?);
        }
        Ok(())
    }

    /// By the flag, or else by the scenario.
    pub fn given_duration(&self, args: &RunArgs) -> Option<f64> {
        args.duration.or(self.scenario.duration)
    }

    /// A script of one row holds for ever, so it has no end to go by.
    pub fn script_end(&self) -> Option<f64> {
        self.scenario.script.as_ref().map(|script| script.end).filter(|&end| end > 0.0)
    }

    pub fn session(&self, duration: Option<f64>) -> Result<Session, Failure> {
        Ok(Session::new(self.pool.install(|| Simulation::new(&self.scenario, self.rate_hz))?, duration))
    }

    /// Comes last, so that a command which is refused leaves an old telemetry file as it was.
    pub fn start_recording(&self, session: &mut Session, args: &RunArgs) -> Result<(), Failure> {
        if let Some(path) = &args.telemetry {
            session.telemetry =
                Some(Telemetry::start(self.create_output(path)?, args.telemetry_rate, &session.simulation));
        }
        // The first Ctrl-C ends the run in good order. Should that hang, the second does not wait.
        let interrupted = || {
            if STOP.swap(true, Relaxed) {
                std::process::exit(1)
            }
        };
        ctrlc::set_handler(interrupted).map_err(|error| Failure::Run(format!("cannot catch Ctrl-C: {error}")))
    }

    pub fn create_output(&self, path: &Path) -> Result<File, FileError> {
        let refuse = |cause: &dyn std::fmt::Display| {
            FileError::new(format!("cannot write {}: {cause}", path.display()))
        };
        let is_same = |input: &Path| {
            path.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output))
        };
        if self.scenario.files.iter().any(|file| matches!(file, Location::Disk(input) if is_same(input))) {
            return Err(refuse(&"this run reads that file"));
        }
        File::create(path).map_err(|error| refuse(&error))
    }
}

/// Completes the telemetry, even after a divergence, and prints the result.
pub fn finish(
    mut session: Session,
    outcome: Result<(), Divergence>,
    rig: Option<Arc<rig::Counts>>,
    args: &RunArgs,
    json: bool,
) -> Result<(), Failure> {
    let written = session.telemetry.take().map(Telemetry::finish);
    outcome?;
    if let Some((written, path)) = written.zip(args.telemetry.as_ref()) {
        let dropped =
            written.map_err(|error| Failure::Run(format!("cannot write {}: {error}", path.display())))?;
        if dropped > 0 {
            eprintln!("warning: {} lacks {dropped} rows, because writing could not keep up", path.display());
        }
    }
    let mut summary = session.summary();
    summary.rig = rig;
    print_result(json, &summary, &summary)
}

pub fn run(launch: &Launch, args: &RunArgs, json: bool) -> Result<(), Failure> {
    let mut session = launch
        .session(Some(launch.given_duration(args).or(launch.script_end()).unwrap_or(DEFAULT_DURATION)))?;
    launch.start_recording(&mut session, args)?;
    let outcome = launch.pool.install(|| session.run(&STOP));
    let is_complete = session.is_over();
    finish(session, outcome, None, args, json)?;
    if is_complete { Ok(()) } else { Err(Failure::Run("the run was interrupted".into())) }
}
