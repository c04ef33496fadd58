//! Loads the scenario or replay that the options name, and starts sessions from it.

use std::path::Path;

use super::{Failure, STOP, SceneArgs};
use crate::console::{self, say};
use crate::files::{InputError, Kind, Location};
use crate::replay::{Player, Recorder, Replay, SAMPLE_RATE_HZ};
use crate::runtime::Session;
use crate::sim::{DEFAULT_RATE_HZ, LapDriver, Scenario, Script, Selection};

/// The default scenario of commands that render: a drive in a window, and a screenshot.
pub const DEFAULT_VIEW_SCENARIO: &str = "free-drive";
/// The default scenario of commands that do not render.
pub const DEFAULT_RUN_SCENARIO: &str = "test-pad";
/// The limit on the default thread count of one simulation, which gains nothing from more.
pub const MAX_THREADS: usize = 8;

/// What a session is started from.
pub enum Origin {
    /// A scenario, and the physics rate, Hz.
    Scenario(Box<Scenario>, f64),
    /// A replay, and the changes that `--vehicle`, `--terrain` and `--set` make to it.
    Replay(Replay, Selection),
}

/// A loaded scenario or replay, with the thread pool that simulates it.
pub struct Launch {
    pub origin: Origin,
    /// The step runs on one of this pool's own threads, so that handing out parallel work needs no lock.
    pub pool: rayon::ThreadPool,
    /// The unmodified replay, once a modified one has been simulated from it. It is shown as a ghost.
    pub original: Option<Replay>,
    /// The number of laps for the driver model, from `--laps`.
    laps: Option<u32>,
}

impl Launch {
    /// Loads what `args` selects. `default_scenario` is the built-in to use if they name none.
    pub fn load(args: &SceneArgs, default_scenario: &str) -> Result<Self, Failure> {
        let selection = args.selection();
        let origin = match args.scenario.as_deref().filter(|name| Replay::has_replay_extension(name)) {
            Some(_) if args.inputs.is_some() || args.rate.is_some() => {
                return Err(InputError::new(
                    "a replay has its own inputs and rate, so it takes no --inputs or --rate",
                )
                .into());
            }
            Some(name) => {
                let replay = open_replay(Path::new(name))?;
                selection.read_changed_files()?;
                Origin::Replay(replay, selection)
            }
            None => Origin::Scenario(
                Box::new(Scenario::load(&selection, default_scenario)?),
                args.rate.unwrap_or(DEFAULT_RATE_HZ),
            ),
        };
        Ok(Self { origin, pool: args.threads.pool(MAX_THREADS)?, original: None, laps: args.laps })
    }

    /// The loaded scenario, or `None` for a replay.
    pub fn scenario(&self) -> Option<&Scenario> {
        if let Origin::Scenario(scenario, _) = &self.origin { Some(scenario) } else { None }
    }

    /// The end time of a run without `--duration`, s. It is `None` for laps and replays, which end by
    /// themselves.
    pub fn scripted_end(&self) -> Option<f64> {
        self.scenario().filter(|_| self.laps.is_none()).map(Scenario::run_duration)
    }

    /// Assigns the built-in input script `name`, if the scenario has a vehicle but no script.
    pub fn set_default_script(&mut self, name: &str) -> Result<(), InputError> {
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

    /// Starts a session that stops at time `end`, s. A replay is simulated again from its start.
    pub fn session(&self, end: Option<f64>) -> Result<Session, Failure> {
        let lap_driver =
            self.laps.map(|laps| self.scenario().and_then(|scenario| LapDriver::new(scenario, laps)));
        let lap_driver = lap_driver
            .map(|lap_driver| {
                lap_driver.ok_or_else(|| {
                    InputError::new("--laps needs a vehicle, and a terrain with a route: a circuit, a road or a timed trail")
                })
            })
            .transpose()?;
        let end = end.or(lap_driver.as_ref().map(LapDriver::time_limit));
        let mut session = self.pool.install(|| match &self.origin {
            Origin::Scenario(scenario, rate_hz) => Session::start(scenario, *rate_hz, end),
            Origin::Replay(replay, changes) => {
                Ok(Session::from_replay(Player::rerun(replay.clone(), changes)?, end))
            }
        })?;
        session.lap_driver = lap_driver;
        Ok(session)
    }

    /// Like `session`, but a replay is positioned at time `from` (s) and supports seeking. A modified replay
    /// is first simulated up to `end`.
    pub fn seekable_session(&mut self, from: f64, end: Option<f64>) -> Result<Session, Failure> {
        let Origin::Replay(replay, changes) = &self.origin else { return self.session(end) };
        let mut replay = replay.clone();
        if from > replay.duration() + 1e-6 {
            return Err(InputError::new(format!(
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
        let mut session = Session::from_replay(self.pool.install(|| Player::seekable(replay))?, end);
        self.pool.install(|| session.seek(from))?;
        Ok(session)
    }

    /// Simulates the modified replay up to `end`, and returns its recording, which is held in a temporary
    /// file.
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
        Ok(Replay::from_file(file, name.into())?)
    }
}

/// Opens a replay, and warns if it is truncated or damaged.
pub fn open_replay(path: &Path) -> Result<Replay, InputError> {
    let replay = Replay::open(path)?;
    if replay.is_cut_short() {
        let by = replay.damage().map_or(String::new(), |damage| format!(" by damage ({damage})"));
        say!(
            "warning: {} is cut short{by}; it holds the first {:.3} s of the drive",
            replay.name,
            replay.duration()
        );
    }
    Ok(replay)
}
