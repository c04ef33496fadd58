//! Loads what the options name, a scenario or a replay, and starts sessions of it.

use std::path::Path;

use super::{Failure, STOP, SceneArgs};
use crate::console::{self, say};
use crate::files::{InputError, Kind, Location};
use crate::replay::{Player, Recorder, Replay, SAMPLE_RATE_HZ};
use crate::runtime::Session;
use crate::sim::{DEFAULT_RATE_HZ, LapDriver, Scenario, Script, Selection};

/// The built-in scenarios that stand in when none is named: with a picture, and without.
pub const DEFAULT_VIEW_SCENARIO: &str = "free-drive";
pub const DEFAULT_RUN_SCENARIO: &str = "test-pad";
/// One simulation gains nothing from more.
pub const MAX_THREADS: usize = 8;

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
                Box::new(Scenario::load(&selection, fallback)?),
                args.rate.unwrap_or(DEFAULT_RATE_HZ),
            ),
        };
        Ok(Self { origin, pool: args.threads.pool(MAX_THREADS)?, original: None, laps: args.laps })
    }

    pub fn scenario(&self) -> Option<&Scenario> {
        if let Origin::Scenario(scenario, _) = &self.origin { Some(scenario) } else { None }
    }

    /// When a run with no `--duration` ends, s. Laps and replays end by themselves.
    pub fn scripted_end(&self) -> Option<f64> {
        self.scenario().filter(|_| self.laps.is_none()).map(Scenario::end)
    }

    /// Whether its vehicles allow its rate.
    #[cfg(feature = "view")]
    pub fn check_rate(&self) -> Result<(), InputError> {
        let Origin::Scenario(scenario, rate_hz) = &self.origin else { return Ok(()) };
        crate::sim::check_rate(*rate_hz, scenario.min_rate_hz())
    }

    /// Gives a vehicle that has no script this built-in one.
    pub fn script_unless_given(&mut self, name: &str) -> Result<(), InputError> {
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
        let lapper =
            self.laps.map(|laps| self.scenario().and_then(|scenario| LapDriver::new(scenario, laps)));
        let lapper = lapper
            .map(|lapper| {
                lapper.ok_or_else(|| {
                    InputError::new("--laps needs a vehicle, and a terrain whose ground is a `circuit`")
                })
            })
            .transpose()?;
        let end = end.or(lapper.as_ref().map(LapDriver::time_allowed));
        let mut session = self.pool.install(|| match &self.origin {
            Origin::Scenario(scenario, rate_hz) => Session::start(scenario, *rate_hz, end),
            Origin::Replay(replay, changes) => {
                Ok(Session::playing(Player::rerun(replay.clone(), changes)?, end))
            }
        })?;
        session.lap_driver = lapper;
        Ok(session)
    }

    /// A replay stands at `from`, and can be scrubbed. A changed one is first simulated up to `end`.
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
}

/// Opens a replay, with a warning if it is cut short or damaged.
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
