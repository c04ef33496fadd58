//! Parameter sweeps: enumerates the cases, runs each into a CSV row, and reads rows back to resume a sweep.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::measure::{Manoeuvre, VehicleUnderTest};
use super::variation::{Values, Variation};
use crate::files::{InputError, Location, Table, text_cell, units};
use crate::runtime::Session;
use crate::signals::SignalId;
use crate::sim::{Error, Scenario, Selection, Simulation};

const MAX_CASES: usize = 1_000_000;
/// The limit on attempts to load each combination of file names, in `Sweep::read_all_files`.
const MAX_LOAD_ATTEMPTS: u32 = 1000;
/// The size limit of a results file that is read back.
const SIZE_LIMIT_MIB: u64 = 1024;

/// What a sweep runs for each case.
pub enum Job {
    /// Drives these manoeuvres, and reports their figures.
    Measure(Vec<&'static Manoeuvre>),
    /// Runs the scenario for a duration (s; `None` for its own), and reports the final, minimum and maximum
    /// value of each named signal.
    Run(Option<f64>, Vec<String>),
}

impl Job {
    /// Whether the first release measured these figures by another method, so that its rows must be run
    /// again.
    pub fn has_changed_method(&self) -> bool {
        matches!(self, Self::Measure(all) if all.iter().any(|manoeuvre| manoeuvre.name == "constant-radius"))
    }
}

/// A base scenario, the keys that vary from case to case, and the job to run on each case.
pub struct Sweep {
    pub selection: Selection,
    pub variations: Vec<Variation>,
    /// The number of random samples and their seed, or `None` for the full grid.
    pub samples: Option<(usize, u64)>,
    pub job: Job,
    pub rate_hz: f64,
}

/// The CSV cells of each finished case, by case number.
pub type Rows = BTreeMap<usize, Vec<String>>;

impl Sweep {
    /// Validates the variations, and returns the number of cases.
    pub fn case_count(&self) -> Result<usize, InputError> {
        for (index, Variation { key, values }) in self.variations.iter().enumerate() {
            let error = |cause: &str| Err(InputError::at(cause, format!("--vary {key}")));
            if matches!(values, Values::Free) {
                return error("give its values, as in =1200..1800:7 or =1200,1500");
            } else if self.variations[..index].iter().any(|other| other.key == *key) {
                return error("this key is varied twice");
            } else if matches!(self.job, Job::Measure(_)) && key.split('.').next() != Some("vehicle") {
                return error(
                    "a manoeuvre has its own ground, so the key must begin with `vehicle.`; to vary other keys, give a --scenario",
                );
            }
        }
        let grid =
            self.variations.iter().fold(1, |count: usize, variation| count.saturating_mul(variation.count()));
        let count = self.samples.map_or(grid, |(count, _)| count);
        if count > MAX_CASES {
            Err(InputError::new(format!("a sweep has at most {MAX_CASES} cases")))
        } else {
            Ok(count)
        }
    }

    /// The value of each varied key in `case`. In a grid the last key changes fastest. A random sample
    /// depends only on the seed and the case number, so shards and resumed sweeps draw the same values.
    fn values(&self, case: usize) -> Vec<String> {
        if let Some((_, seed)) = self.samples {
            let mut random =
                fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ case as u64).fork();
            return self.variations.iter().map(|variation| variation.sample(random.f64())).collect();
        }
        let stride =
            |index: usize| self.variations[index + 1..].iter().map(Variation::count).product::<usize>();
        self.variations
            .iter()
            .enumerate()
            .map(|(index, variation)| variation.grid_value(case / stride(index) % variation.count()))
            .collect()
    }

    /// Loads the scenario of `case`. `default_scenario` is the built-in to use if the selection names none.
    pub fn scenario(&self, case: usize, default_scenario: &str) -> Result<Scenario, InputError> {
        let mut selection = self.selection.clone();
        for (variation, value) in self.variations.iter().zip(self.values(case)) {
            if variation.key == "vehicle" {
                selection.vehicle = Some(value);
            } else {
                selection
                    .overrides
                    .push(format!("{}={value}", variation.key).parse().map_err(InputError::new)?);
            }
        }
        Scenario::load(&selection, default_scenario)
    }

    fn result_names(&self) -> Vec<String> {
        match &self.job {
            Job::Measure(manoeuvres) => manoeuvres
                .iter()
                .flat_map(|manoeuvre| manoeuvre.figures)
                .map(|figure| figure.name.into())
                .collect(),
            Job::Run(_, channels) => channels
                .iter()
                .flat_map(|name| ["end", "min", "max"].map(|what| format!("{name}_{what}")))
                .collect(),
        }
    }

    /// The CSV header. The last two columns hold the case's error message and the sweep's fingerprint.
    pub fn header(&self) -> Vec<String> {
        let keys = self.variations.iter().map(|variation| variation.key.clone());
        let names = ["case".into(), "name".into()]
            .into_iter()
            .chain(keys)
            .chain(self.result_names())
            .chain(["error".into(), "sweep".into()]);
        names.map(|name| text_cell(&name)).collect()
    }

    /// Reads the files of all `count` cases into the selection's bundle. Every case then runs from those
    /// bytes, even if a file is edited during the sweep, and the fingerprint covers them.
    pub fn read_all_files(&self, count: usize, default_scenario: &str) {
        // Only a non-numeric value can name a file, so one case for each combination of those is enough.
        let is_number = |value: &String| {
            units::split(value).is_ok_and(|(_, unit)| unit.is_empty() || units::is_unit(unit))
        };
        let names = |case: usize| -> Vec<String> {
            self.values(case)
                .into_iter()
                .map(|value| if is_number(&value) { String::new() } else { value })
                .collect()
        };
        let may_name_files = |variation: &Variation| matches!(&variation.values, Values::List(items) if !items.iter().all(is_number));
        if !self.variations.iter().any(may_name_files) {
            return;
        }
        // A bad number can fail a load before it reaches a file, so retry with other cases of the
        // combination.
        let mut tries_left: BTreeMap<Vec<String>, u32> = BTreeMap::new();
        for case in 0..count {
            let tries = tries_left.entry(names(case)).or_insert(MAX_LOAD_ATTEMPTS);
            if *tries > 0 {
                *tries = if self.scenario(case, default_scenario).is_ok() { 0 } else { *tries - 1 };
            }
        }
    }

    /// A hash of everything that determines the results: the engine version, the options and the files read
    /// so far. Results files store it, so the hashed text must never change.
    pub fn fingerprint(&self, engine: u32) -> String {
        let (mut hasher, selection) = (fnv::FnvHasher::default(), &self.selection);
        let duration = if let Job::Run(duration, _) = self.job { duration } else { None };
        let overrides: Vec<_> = selection.overrides.iter().map(|item| &item.text).collect();
        let flags =
            (engine, &self.variations, self.samples, self.rate_hz, duration, overrides, self.header());
        hasher.write(format!("{flags:?}").as_bytes());
        for (name, bytes) in selection.files.contents() {
            let is_released = name.is_builtin && engine == crate::replay::FIRST_RELEASED_ENGINE;
            hasher
                .write(crate::files::as_first_released(&name.path).filter(|_| is_released).unwrap_or(&bytes));
        }
        format!("s{:012x}", hasher.finish() >> 16)
    }

    /// Looks up the signals that a `Job::Run` reports. The list is empty for other jobs.
    pub fn signal_ids(&self, simulation: &Simulation) -> Result<Vec<SignalId>, InputError> {
        let Job::Run(_, names) = &self.job else { return Ok(Vec::new()) };
        names.iter().map(|name| simulation.signal_id(name)).collect()
    }

    /// Runs the job, and returns a value for each of `result_names`, or `None` where the vehicle gives none.
    fn results(&self, scenario: &Scenario, stop: &AtomicBool) -> Result<Vec<Option<f64>>, Error> {
        let duration = match &self.job {
            Job::Run(duration, _) => duration,
            Job::Measure(manoeuvres) => {
                let subject = VehicleUnderTest {
                    spec: scenario.vehicle.as_ref().expect("the test pad has a vehicle"),
                    rate_hz: self.rate_hz,
                    stop,
                };
                let outcomes: Result<Vec<_>, _> =
                    manoeuvres.iter().map(|manoeuvre| manoeuvre.measure(subject)).collect();
                return Ok(outcomes?.into_iter().flat_map(|outcome| outcome.values).collect());
            }
        };
        let mut session =
            Session::start(scenario, self.rate_hz, Some(duration.unwrap_or(scenario.run_duration())))?;
        let ids = self.signal_ids(&session.simulation)?;
        let mut ranges = vec![[0.0, f64::INFINITY, f64::NEG_INFINITY]; ids.len()];
        session.run_with_observer(stop, |simulation| {
            for (range, value) in ranges.iter_mut().zip(ids.iter().map(|&id| simulation.value(id))) {
                *range = [value, range[1].min(value), range[2].max(value)];
            }
        })?;
        Ok(ranges.into_iter().flatten().map(Some).collect())
    }

    /// Runs `case`, and returns its CSV row, or `None` if it was interrupted. A failed case has empty results
    /// and a message in the `error` column.
    pub fn run(
        &self,
        case: usize,
        default_scenario: &str,
        fingerprint: &str,
        stop: &AtomicBool,
    ) -> Option<Vec<String>> {
        let scenario = self.scenario(case, default_scenario);
        let name = scenario
            .as_ref()
            .ok()
            .and_then(|scenario| scenario.vehicle.as_ref()?.name.clone())
            .unwrap_or_default();
        let (results, error) =
            match scenario.map_err(Error::from).and_then(|scenario| self.results(&scenario, stop)) {
                Ok(results) => (results, String::new()),
                Err(error) => {
                    (vec![None; self.result_names().len()], error.to_string().replace("\n  -->", " at"))
                }
            };
        let text = |text: String| {
            if text.parse::<f64>().is_ok() { text } else { text_cell(&text.replace(char::is_control, " ")) }
        };
        let results =
            results.into_iter().map(|value| value.map_or(String::new(), |value| format!("{value:?}")));
        let cells = [case.to_string(), name]
            .into_iter()
            .chain(self.values(case))
            .chain(results)
            .chain([error, fingerprint.into()]);
        (!stop.load(Relaxed)).then(|| cells.map(text).collect())
    }

    /// Reads the rows of an earlier run, or of several shards joined end to end. A truncated last line is
    /// ignored. Fails unless every row has one of `fingerprints`.
    pub fn read_rows(&self, path: &Path, fingerprints: &[String]) -> Result<Rows, InputError> {
        let (source, header, mut rows) =
            (Location::disk(path).read(SIZE_LIMIT_MIB)?, self.header(), Rows::new());
        let other_sweep =
            "this file holds another sweep, or its files have changed; add --overwrite to replace it";
        let not_a_row =
            "this line is not a row of a sweep; remove it, or add --overwrite to replace the file";
        match Table::find(&source, |cell| cell == "case") {
            None => return Err(source.error("this file holds no sweep; add --overwrite to replace it")),
            Some(table) if table.header != header => return Err(source.error(other_sweep)),
            Some(_) => {}
        }
        // A killed sweep may have left a partial row, which is recognised by its leading case number.
        let (complete, unfinished) = source.text.rsplit_once('\n').unwrap_or_default();
        if !unfinished.trim().bytes().take_while(|&byte| byte != b',').all(|byte| byte.is_ascii_digit()) {
            return Err(source.error_on_line(source.text.lines().count(), not_a_row));
        }
        for record in csv::ReaderBuilder::new().flexible(true).from_reader(complete.as_bytes()).into_records()
        {
            let record = record.map_err(|error| source.error(error.to_string()))?;
            let line = record.position().map_or(1, |position| position.line() as usize);
            match record[0].parse() {
                _ if record == header => {}
                _ if record.len() != header.len() => return Err(source.error_on_line(line, not_a_row)),
                Ok(case) if fingerprints.iter().any(|known| record[header.len() - 1] == *known) => {
                    _ = rows.insert(case, record.iter().map(String::from).collect())
                }
                _ => return Err(source.error_on_line(line, other_sweep)),
            }
        }
        Ok(rows)
    }
}
