//! Finds and runs the tests of `grouser test`: scenarios with `[[expect]]` tables, and replays to verify.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use serde::Serialize;

use super::expectation::Expectation;
use super::figure_expectation::check_figures;
use crate::console::{self, say};
use crate::files::{Document, InputError, Location, Output, Override};
use crate::replay::{self, Player, Recorder, Replay, SAMPLE_RATE_HZ};
use crate::runtime::Session;
use crate::sim::{DEFAULT_RATE_HZ, Error, ExpectSpec, Scenario, Selection};

/// One test file: a scenario or a replay.
pub struct Test {
    path: PathBuf,
    /// The loaded scenario or its load error. `Ok(None)` means that the file is a replay.
    scenario: Result<Option<Scenario>, InputError>,
}

/// The result of one test, as `--json` prints it.
#[derive(Default, Serialize)]
pub struct Outcome {
    pub file: String,
    pub passed: bool,
    /// Wall-clock time of the test.
    pub seconds: f64,
    /// A message for each unmet expectation, replay mismatch or divergence.
    pub failures: Vec<String>,
    /// Why the test could not run, such as an invalid file.
    pub error: Option<String>,
    /// The replays that `--update` recorded.
    pub updated: Vec<String>,
}

/// Collects the tests in `paths`. A folder is searched recursively for scenarios that have expectations, and
/// for replays that no scenario refers to. Hidden entries are skipped. `overrides` apply to each scenario; a replay
/// verifies only as it was recorded, so with overrides those that stand alone are left out.
pub fn find(paths: &[PathBuf], overrides: &[Override]) -> Result<Vec<Test>, InputError> {
    let (mut tests, mut found_replays, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    let canonical = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    for given in paths {
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        for entry in walkdir::WalkDir::new(given).sort_by_file_name().into_iter().filter_entry(is_visible) {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
                InputError::new(format!("cannot read {}: {cause}", error.path().unwrap_or(given).display()))
            })?;
            let (is_given, path) = (entry.depth() == 0, entry.into_path());
            let is_replay = Replay::has_replay_extension(&path.to_string_lossy());
            if !path.is_file() || !seen.insert((canonical(&path), is_replay && is_given)) {
                continue;
            }
            if is_replay {
                if is_given { &mut tests } else { &mut found_replays }
                    .push(Test { path, scenario: Ok(None) });
            } else if is_given || may_have_expectations(&path) {
                tests.push(Test { scenario: load(&path, overrides).map(Some), path });
            }
        }
    }
    let referenced: BTreeSet<_> = tests.iter().flat_map(Test::replays).map(|path| canonical(&path)).collect();
    tests.extend(found_replays.into_iter().filter(|test| !referenced.contains(&canonical(&test.path))));
    if !overrides.is_empty() {
        for replay in tests.extract_if(.., |test| matches!(test.scenario, Ok(None))) {
            say!("note: {} is skipped, since --set applies only to scenarios", replay.path.display());
        }
    }
    if tests.is_empty() {
        return Err(InputError::new("found no replay, and no scenario that has an [[expect]] table"));
    }
    Ok(tests)
}

/// Whether two of the tests may use the same replay file.
pub fn share_a_replay(tests: &[Test]) -> bool {
    let mut named = BTreeSet::new();
    // A replay that does not exist yet has no canonical path, so compare file names.
    !tests.iter().flat_map(Test::replays).all(|path| named.insert(path.file_name().map(ToOwned::to_owned)))
}

/// Whether `path` is a TOML file with a key similar to `expect`, or one that does not parse. A broken or
/// misspelt test is then reported instead of skipped.
fn may_have_expectations(path: &Path) -> bool {
    let (location, resembles_expect) =
        (Location::disk(path), |key: &String| strsim::jaro_winkler(&key.to_lowercase(), "expect") > 0.88);
    let keys = || Document::open(&location, Vec::new())?.top_level_keys();
    location.extension() == "toml" && keys().map_or(true, |keys| keys.iter().any(resembles_expect))
}

fn load(path: &Path, overrides: &[Override]) -> Result<Scenario, InputError> {
    let selection = Selection { overrides: overrides.to_vec(), ..Selection::default() };
    let scenario = Scenario::load(&selection, &path.to_string_lossy())?;
    if scenario.expectations.is_empty() {
        return Err(InputError::at(
            "this scenario has no [[expect]] table, so it tests nothing",
            path.display().to_string(),
        ));
    }
    Ok(scenario)
}

impl Test {
    /// The path of the reference replay that `spec` names, resolved against the scenario's folder.
    fn reference(&self, spec: &ExpectSpec) -> Option<PathBuf> {
        Location::disk(&self.path).sibling(spec.replay.as_ref()?).disk_path().map(PathBuf::from)
    }

    fn references(&self) -> BTreeSet<PathBuf> {
        let specs = self.scenario.iter().flatten().flat_map(|scenario| &scenario.expectations);
        specs.filter_map(|spec| self.reference(spec)).collect()
    }

    /// The replay files that this test uses: the test file itself, or the references of its expectations.
    pub fn replays(&self) -> BTreeSet<PathBuf> {
        if matches!(self.scenario, Ok(None)) { [self.path.clone()].into() } else { self.references() }
    }

    /// Runs the test. With `update`, it records again any replay that is missing or no longer matches.
    pub fn run(&self, update: bool, stop: &AtomicBool) -> Outcome {
        let (start, mut outcome) =
            (Instant::now(), Outcome { file: self.path.display().to_string(), ..Outcome::default() });
        let result = match &self.scenario {
            Ok(Some(scenario)) => self.run_scenario(scenario, update, stop, &mut outcome),
            Ok(None) => self.run_replay(update, stop, &mut outcome),
            Err(error) => Err(error.clone().into()),
        };
        match result {
            Ok(()) => {}
            Err(Error::Diverged(divergence)) => outcome.failures.push(divergence.to_string()),
            Err(Error::Input(error)) => outcome.error = Some(error.to_string()),
        }
        Outcome {
            passed: outcome.failures.is_empty() && outcome.error.is_none(),
            seconds: start.elapsed().as_secs_f64(),
            ..outcome
        }
    }

    fn run_replay(&self, update: bool, stop: &AtomicBool, outcome: &mut Outcome) -> Result<(), Error> {
        let replay = Replay::open(&self.path)?;
        let verdict = replay::verify(&replay)?;
        if let Some(damage) = replay.damage() {
            // Recording it again would discard whatever follows the damage.
            outcome
                .failures
                .push(format!("the replay is damaged after {:.3} s: {damage}", replay.duration()));
        } else if update && (!verdict.verified || verdict.engine_differs || verdict.cut_short) {
            if verdict.cut_short {
                say!(
                    "warning: {} was cut short at {:.3} s, and now ends there",
                    outcome.file,
                    verdict.sim_time
                );
            }
            record(
                Session::from_replay(Player::rerun(replay, &Selection::default())?, None),
                &self.path,
                stop,
            )?;
            outcome.updated.push(outcome.file.clone());
        } else if !verdict.verified {
            outcome.failures.push(verdict.to_string());
        } else if verdict.cut_short {
            outcome.failures.push(format!("the replay is cut short at {:.3} s", verdict.sim_time));
        }
        Ok(())
    }

    fn run_scenario(
        &self,
        scenario: &Scenario,
        update: bool,
        stop: &AtomicBool,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let last_check = scenario.expectations.iter().filter_map(|spec| spec.window().1).fold(0.0, f64::max);
        let start = || {
            Session::start(
                scenario,
                DEFAULT_RATE_HZ,
                Some(scenario.duration.unwrap_or(scenario.run_duration().max(last_check))),
            )
        };
        let mut record_all = |paths: BTreeSet<PathBuf>| {
            paths.iter().try_for_each(|path| {
                record(start()?, path, stop).map(|()| outcome.updated.push(path.display().to_string()))
            })
        };
        if update {
            record_all(self.references().into_iter().filter(|path| !path.exists()).collect())?;
        }
        let has_run = scenario.expectations.iter().any(|spec| spec.figure.is_none());
        let mut failures =
            if has_run { self.check_expectations(scenario, start()?, stop)? } else { Vec::new() };
        let stale: BTreeSet<_> = failures.iter().filter_map(|(spec, _)| self.reference(spec)).collect();
        if update && !stale.is_empty() {
            record_all(stale)?;
            failures = self.check_expectations(scenario, start()?, stop)?;
        }
        for (spec, failure) in failures.into_iter().chain(check_figures(scenario, stop)?) {
            let name = spec.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
            outcome.failures.push(format!("{name}{failure}\n  --> {}", spec.source_location));
        }
        Ok(())
    }

    /// Runs `session` to its end, and returns each unmet expectation with its failure message.
    fn check_expectations<'a>(
        &self,
        scenario: &'a Scenario,
        mut session: Session,
        stop: &AtomicBool,
    ) -> Result<Vec<(&'a ExpectSpec, String)>, Error> {
        let dt = session.simulation.world().dt();
        let mut expectations = Vec::new();
        for spec in scenario.expectations.iter().filter(|spec| spec.figure.is_none()) {
            let open = |path: PathBuf| {
                let hint = if path.exists() { "" } else { "; `grouser test --update` records it" };
                let replay = Replay::open(&path)
                    .map_err(|error| InputError::at(format!("{error}{hint}"), &spec.source_location))?;
                let damage = replay.damage().map(|damage| format!("{} is damaged: {damage}", replay.name));
                damage.map_or(Ok(replay), |cause| Err(InputError::at(cause, &spec.source_location)))
            };
            expectations.push(Expectation::new(
                spec,
                &session.simulation,
                self.reference(spec).map(open).transpose()?.as_mut(),
            )?);
        }
        session.run_with_observer(stop, |simulation| {
            expectations.iter_mut().for_each(|expectation| expectation.observe(simulation));
        })?;
        let end = session.simulation.time();
        Ok(expectations
            .iter()
            .filter_map(|expectation| Some((expectation.spec, expectation.failure(end, dt)?)))
            .collect())
    }
}

/// Runs `session`, and records it to `path`. An existing file is replaced only once the new one is complete.
fn record(mut session: Session, path: &Path, stop: &AtomicBool) -> Result<(), Error> {
    Output::to_update(path)?.replace_with(|file| {
        let name = path.display().to_string();
        session.recorder =
            Some(Recorder::new(file, name, SAMPLE_RATE_HZ, &session.simulation, console::silent()));
        session.run(stop)?;
        session.finish_recording().map_err(InputError::new)?;
        if stop.load(Relaxed) { Err(InputError::new("the run was interrupted").into()) } else { Ok(()) }
    })
}
