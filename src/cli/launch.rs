//! What the simulating commands share: loading, the thread pool, Ctrl-C and the result. And `run`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::args::{RunArgs, SceneArgs};
use super::{Failure, print_result, replay};
use crate::console::{self, Notifier, say};
use crate::files::{FileError, Kind, Location, Outputs, Replaces, unwritable};
use crate::input::rig;
use crate::replay::{Player, Recorder, Replay, SAMPLE_RATE_HZ};
use crate::runtime::{Session, Summary, Telemetry};
use crate::sim::{self, Lapper, Scenario, Script, Selection, USUAL_RATE_HZ};

/// The built-in scenarios that stand in when none is named: with a picture, and without.
pub const TO_LOOK_AT: &str = "free-drive";
pub const TO_MEASURE: &str = "test-pad";
/// One simulation gains nothing from more.
pub const MOST_THREADS: usize = 8;

/// Set by Ctrl-C, or by closing the window.
pub static STOP: AtomicBool = AtomicBool::new(false);

pub enum Origin {
    /// With the rate, Hz.
    Scenario(Box<Scenario>, f64),
    /// With the flags that change it.
    Replay(Replay, Selection),
}

pub struct Launch {
    pub origin: Origin,
    /// The physics runs on one of its threads, so handing out work needs no lock.
    pub pool: rayon::ThreadPool,
    /// The replay that a changed one was made from.
    pub original: Option<Replay>,
    laps: Option<u32>,
}

impl Launch {
    pub fn load(args: &SceneArgs, fallback: &str) -> Result<Self, Failure> {
        let selection = args.selection();
        let origin = match args.scenario.as_deref().filter(|name| Replay::is_named(name)) {
            Some(_) if args.inputs.is_some() || args.rate.is_some() => {
                return Err(FileError::new(
                    "a replay has its own inputs and rate, so it takes no --inputs or --rate",
                )
                .into());
            }
            Some(name) => {
                let replay = replay::open(Path::new(name))?;
                selection.read_changed_files()?;
                Origin::Replay(replay, selection)
            }
            None => Origin::Scenario(
                Box::new(Scenario::load(&selection, fallback)?),
                args.rate.unwrap_or(USUAL_RATE_HZ),
            ),
        };
        Ok(Self { origin, pool: args.threads.pool(MOST_THREADS)?, original: None, laps: args.laps })
    }

    pub fn scenario(&self) -> Option<&Scenario> {
        if let Origin::Scenario(scenario, _) = &self.origin { Some(scenario) } else { None }
    }

    /// Whether its vehicles allow its rate.
    #[cfg(feature = "view")]
    pub fn check_rate(&self) -> Result<(), FileError> {
        let Origin::Scenario(scenario, rate_hz) = &self.origin else { return Ok(()) };
        sim::check_rate(*rate_hz, scenario.least_rate_hz())
    }

    /// Gives a vehicle that has no script this built-in one.
    pub fn script_unless_given(&mut self, name: &str) -> Result<(), FileError> {
        if let Origin::Scenario(scenario, _) = &mut self.origin
            && let (Some(vehicle), None) = (&scenario.vehicle, &scenario.script)
        {
            let location = Location::find(
                Kind::Inputs,
                name,
                Some(&Location::working_folder(&scenario.selection.files)),
            )?;
            (scenario.script, scenario.selection.inputs) =
                (Some(Script::load(&location, Some(vehicle))?), Some(name.into()));
        }
        Ok(())
    }

    /// A replay is simulated again from its start.
    pub fn session(&self, end: Option<f64>) -> Result<Session, Failure> {
        let lapper = self.laps.map(|laps| self.scenario().and_then(|scenario| Lapper::new(scenario, laps)));
        let lapper = lapper
            .map(|lapper| {
                lapper.ok_or_else(|| {
                    FileError::new("--laps needs a vehicle, and a terrain whose ground is a `circuit`")
                })
            })
            .transpose()?;
        let end = end.or(lapper.as_ref().map(Lapper::time_allowed));
        let mut session = self.pool.install(|| match &self.origin {
            Origin::Scenario(scenario, rate_hz) => Session::start(scenario, *rate_hz, end),
            Origin::Replay(replay, changes) => {
                Ok(Session::playing(Player::rerun(replay.clone(), changes)?, end))
            }
        })?;
        session.lapper = lapper;
        Ok(session)
    }

    /// A replay stands at `from`, and can be scrubbed. A changed one is first simulated up to `end`.
    pub fn seekable_session(&mut self, from: f64, end: Option<f64>) -> Result<Session, Failure> {
        let Origin::Replay(replay, changes) = &self.origin else { return self.session(end) };
        let mut replay = replay.clone();
        if from > replay.duration() + 1e-6 {
            return Err(FileError::new(format!(
                "{} ends at {:.3} s, before {from} s",
                replay.name,
                replay.duration()
            ))
            .into());
        }
        if changes.has_changes() {
            let changed = self.rerun(end)?;
            self.original = Some(std::mem::replace(&mut replay, changed));
        }
        let mut session = Session::playing(self.pool.install(|| Player::seekable(replay))?, end);
        self.pool.install(|| session.seek(from))?;
        Ok(session)
    }

    fn rerun(&self, end: Option<f64>) -> Result<Replay, Failure> {
        let (mut session, name) = (self.session(end)?, "the changed drive");
        let unwritable = |error| Failure::Run(format!("cannot write a temporary file: {error}"));
        let file = tempfile::tempfile().map_err(unwritable)?;
        let recorder = Recorder::new(
            file.try_clone().map_err(unwritable)?,
            name.into(),
            SAMPLE_RATE_HZ,
            &session.simulation,
            console::silent(),
        );
        session.recorder = Some(recorder);
        say!("simulating {name}");
        self.pool.install(|| session.run(&STOP))?;
        session.finish_recording().map_err(Failure::Run)?;
        Ok(Replay::of_file(file, name.into())?)
    }

    /// Comes last, so that a command which is refused leaves old files as they were.
    pub fn start_recording(
        &self,
        session: &mut Session,
        args: &RunArgs,
        tell: Notifier,
    ) -> Result<(), Failure> {
        if session.player().is_some_and(Player::is_posed)
            && (args.record.is_some() || args.telemetry.is_some())
        {
            let cause = "this replay is from another engine, so it plays from its poses and gives no --record or --telemetry; \
                         `grouser run` simulates it again, and `grouser replay export` has its telemetry";
            return Err(FileError::new(cause).into());
        }
        let mut outputs = Outputs::new(args.overwrite);
        let mut claim = |path: &Option<PathBuf>, replaces| {
            path.as_ref().map(|path| outputs.claim_stream(path, replaces)).transpose()
        };
        let record = claim(&args.record, Replaces::Nothing)?;
        let telemetry = claim(&args.telemetry, Replaces::OwnKind(Telemetry::is_own_file))?;
        let channels = telemetry.is_some().then(|| session.all_channels()).transpose()?;
        catch_interrupt()?;

        if let Some((output, channels)) = telemetry.zip(channels) {
            let (path, tell) = (output.path().to_owned(), tell.clone());
            let warn = move |error: &csv::Error| {
                tell(format!("{}; the telemetry ends here", unwritable(&path, error)), true)
            };
            session.telemetry =
                Some(Telemetry::start(output.into_stream()?, channels, args.telemetry_rate, warn));
        }
        if let Some(output) = record {
            let name = output.path().display().to_string();
            session.recorder =
                Some(Recorder::new(output.into_stream()?, name, args.record_rate, &session.simulation, tell));
        }
        Ok(())
    }
}

/// The first Ctrl-C sets `STOP`. Should ending in good order hang, the second does not wait.
pub fn catch_interrupt() -> Result<(), Failure> {
    let interrupted = || {
        if STOP.swap(true, Relaxed) {
            std::process::exit(1)
        }
    };
    ctrlc::set_handler(interrupted).map_err(|error| Failure::Run(format!("cannot catch Ctrl-C: {error}")))
}

/// Fails after Ctrl-C, so that half a result does not replace a whole one.
pub fn check_interrupt() -> Result<(), Failure> {
    if STOP.load(Relaxed) { Err(Failure::Run("the run was interrupted".into())) } else { Ok(()) }
}

/// Completes the files, even after a divergence, and prints the result.
pub fn finish(
    mut session: Session,
    outcome: Result<(), sim::Error>,
    rig: Option<Arc<rig::Counts>>,
    args: &RunArgs,
    json: bool,
) -> Result<(), Failure> {
    let (written, recorded) = (finish_telemetry(&mut session, args), finish_recording(&mut session, args));
    outcome?;
    written?;
    let mut summary = Summary::new(&session);
    summary.rig = rig;
    print_result(json, &summary, &summary)?;
    recorded
}

pub fn finish_telemetry(session: &mut Session, args: &RunArgs) -> Result<(), Failure> {
    if let Some((written, path)) =
        session.telemetry.take().map(Telemetry::finish).zip(args.telemetry.as_ref())
    {
        let dropped = written.map_err(|error| Failure::of_write(unwritable(path, error)))?;
        if dropped > 0 {
            say!("warning: {} lacks {dropped} rows, because writing could not keep up", path.display());
        }
    }
    Ok(())
}

/// Only a recording that was asked for can fail the command.
pub fn finish_recording(session: &mut Session, args: &RunArgs) -> Result<(), Failure> {
    session
        .finish_recording()
        .or_else(|cause| if args.record.is_some() { Err(Failure::Run(cause)) } else { Ok(()) })
}

pub fn run(launch: &Launch, args: &RunArgs, json: bool) -> Result<(), Failure> {
    run_session(
        launch,
        launch.session(
            args.duration.or(launch.scenario().filter(|_| launch.laps.is_none()).map(Scenario::end)),
        )?,
        args,
        json,
    )
}

pub fn run_session(launch: &Launch, mut session: Session, args: &RunArgs, json: bool) -> Result<(), Failure> {
    launch.start_recording(&mut session, args, console::silent())?;
    let outcome = launch.pool.install(|| session.run(&STOP));
    let (is_complete, is_stuck) =
        (session.is_over(), session.lapper.is_some() && !session.has_lapped() && args.duration.is_none());
    finish(session, outcome, None, args, json)?;
    if is_complete && is_stuck {
        return Err(Failure::Run("the driver model could not finish its laps".into()));
    }
    if is_complete { Ok(()) } else { Err(Failure::Run("the run was interrupted".into())) }
}
