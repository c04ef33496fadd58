//! `grouser sweep`: runs the cases of a parameter sweep in parallel, into a CSV file from which it can
//! resume.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::args::SweepArgs;
use super::{Failure, print_result};
use crate::app::{DEFAULT_RUN_SCENARIO, STOP, catch_interrupt};
use crate::console::say;
use crate::files::{InputError, Output, Outputs, Replaces, unwritable};
use crate::lab::measure::Manoeuvre;
use crate::lab::sweep::{Job, Rows, Sweep};
use crate::replay::{ENGINE, FIRST_RELEASED_ENGINE};
use crate::sim::{Selection, Simulation};

/// How many evenly spaced cases are loaded before the sweep starts. If none of them loads, the command itself
/// is taken to be wrong, and it fails at once.
const TRIAL_LOADS: usize = 32;

/// Builds the sweep. Any option that describes a scenario run selects that instead of manoeuvres.
fn plan(args: &SweepArgs) -> Result<Sweep, InputError> {
    let SweepArgs { scenario, vehicle, terrain, inputs, .. } = args;
    let job = if scenario.is_some()
        || terrain.is_some()
        || inputs.is_some()
        || args.duration.is_some()
        || !args.channel.is_empty()
    {
        let defaults = ["x", "y", "vx", "ay", "roll"].map(String::from).to_vec();
        Job::Run(args.duration, if args.channel.is_empty() { defaults } else { args.channel.clone() })
    } else {
        args.lab.overrides_of("vehicle", &["vehicle"])?;
        let defaults = ["acceleration", "braking"].map(|name| Manoeuvre::named(name).expect("a known name"));
        Job::Measure(super::measure::select_manoeuvres(if args.manoeuvres.is_empty() {
            &defaults
        } else {
            &args.manoeuvres
        }))
    };
    let [scenario, vehicle, terrain, inputs] = [scenario, vehicle, terrain, inputs].map(Clone::clone);
    let selection = Selection {
        scenario,
        vehicle,
        terrain,
        inputs,
        overrides: args.lab.overrides.clone(),
        files: Default::default(),
    };
    let samples = args.samples.map(|count| (count as usize, args.seed));
    Ok(Sweep { selection, variations: args.vary.clone(), samples, job, rate_hz: args.lab.rate })
}

/// Runs the cases that the output file lacks. Each row is appended as soon as it is done, so that an
/// interrupted sweep can resume, and the file is rewritten in case order at the end.
pub fn sweep(args: &SweepArgs, json: bool) -> Result<(), Failure> {
    let (sweep, path) = (plan(args)?, &args.output);
    let count = sweep.case_count()?;
    let trial_cases = (0..TRIAL_LOADS).map(|index| index * (count - 1) / (TRIAL_LOADS - 1));
    let sample = trial_cases
        .map(|case| sweep.scenario(case, DEFAULT_RUN_SCENARIO))
        .find(Result::is_ok)
        .unwrap_or_else(|| sweep.scenario(0, DEFAULT_RUN_SCENARIO))?;
    sweep.signal_ids(&Simulation::unsettled(&sample, sweep.rate_hz)?)?;
    // The first release took its fingerprint here, over the files of one case only. Rows that carry it are
    // recognised, but are run again if other cases read further files.
    let partial_fingerprint = sweep.fingerprint(FIRST_RELEASED_ENGINE);
    sweep.read_all_files(count, DEFAULT_RUN_SCENARIO);
    let earlier: Vec<String> =
        (FIRST_RELEASED_ENGINE..ENGINE).map(|engine| sweep.fingerprint(engine)).collect();
    let (fingerprint, header) = (sweep.fingerprint(ENGINE), sweep.header());

    let not_plain = || unwritable(path, "a sweep needs a plain file, which it can read back");
    if path.exists() && !path.is_file() {
        return Err(not_plain().into());
    }
    catch_interrupt()?;
    // Accept any existing file here: `read_rows` checks that it belongs to this sweep.
    let mut output = Outputs::new(args.overwrite).claim(path, Replaces::OwnKind(|_| true))?;
    output.target().ok_or_else(not_plain)?;
    let has_rows = !args.overwrite && path.metadata().is_ok_and(|found| found.len() > 0);
    let known = [&earlier[..], &[fingerprint.clone(), partial_fingerprint]].concat();
    let rows = if has_rows { sweep.read_rows(path, &known)? } else { Rows::new() };
    let failed_write = |error: csv::Error| Failure::from_write_error(unwritable(path, error));
    let rewrite = |output: &mut Output, rows: &Rows| {
        output.replace_with(|file| {
            let mut csv = csv::Writer::from_writer(file);
            let written =
                [&header].into_iter().chain(rows.values()).try_for_each(|row| csv.write_record(row));
            written.and_then(|()| Ok(csv.flush()?)).map_err(failed_write)
        })
    };
    rewrite(&mut output, &rows)?;

    let (shard, shards) = args.shard.unwrap_or((0, 1));
    let shard_cases: Vec<usize> = (shard % shards..count).step_by(shards).collect();
    let row_fingerprint = |case: &usize| rows.get(case).and_then(|row| row.last());
    // Rows from earlier engines count as done, except those that the first release measured by another
    // method.
    let earlier = &earlier[usize::from(sweep.job.has_changed_method())..];
    let is_done = |case: &usize| {
        row_fingerprint(case).is_some_and(|stored| *stored == fingerprint || earlier.contains(stored))
    };
    let to_run: Vec<usize> = shard_cases.iter().copied().filter(|case| !is_done(case)).collect();
    let kept = shard_cases
        .iter()
        .filter(|case| row_fingerprint(case).is_some_and(|stored| earlier.contains(stored)))
        .count();
    if kept > 0 {
        say!(
            "warning: {kept} rows of {} are from an earlier release, and are kept; --overwrite runs them again",
            path.display()
        );
    }
    let redone = to_run.iter().filter(|case| rows.contains_key(case)).count();
    if redone > 0 {
        say!(
            "{redone} rows are run again, since the release that wrote them used another method, or did not note all their files"
        );
    }
    let style =
        ProgressStyle::with_template("{bar:40} {pos}/{len} cases, {eta} to go").expect("a valid template");
    let bar = ProgressBar::new(to_run.len() as u64).with_style(style);
    let done = Mutex::new((rows, csv::Writer::from_writer(output.appender()?)));
    let run = |&case: &usize| -> csv::Result<()> {
        let row = (!STOP.load(Relaxed)).then(|| {
            crate::lab::run_single_threaded(|| sweep.run(case, DEFAULT_RUN_SCENARIO, &fingerprint, &STOP))
        });
        let (Some(Some(row)), mut done) = (row, done.lock().unwrap_or_else(PoisonError::into_inner)) else {
            return Ok(());
        };
        done.1.write_record(&row)?;
        done.0.insert(case, row);
        bar.inc(1);
        Ok(done.1.flush()?)
    };
    let written =
        args.lab.threads.pool(usize::MAX)?.install(|| to_run.par_iter().with_max_len(1).try_for_each(run));
    bar.finish_and_clear();
    written.map_err(failed_write)?;
    let (rows, _) = done.into_inner().unwrap_or_else(PoisonError::into_inner);
    rewrite(&mut output, &rows)?;

    // The `error` column is the last but one.
    let error_of = |case: &usize| {
        rows.get(case)
            .map(|row| &row[row.len() - 2])
            .filter(|error| !error.is_empty())
            .map(|error| (*case, error))
    };
    let (failed, left): (Vec<_>, _) = (
        shard_cases.iter().filter_map(error_of).collect(),
        to_run.iter().filter(|case| rows.get(case).and_then(|row| row.last()) != Some(&fingerprint)).count(),
    );
    failed.iter().take(10).for_each(|(case, error)| say!("case {case} failed: {error}"));
    let (cases, resumed) = (shard_cases.len(), shard_cases.len() - to_run.len());
    let result = serde_json::json!({ "output": path.display().to_string(), "cases": cases, "resumed": resumed, "from_earlier_release": kept, "failed": failed.len(), "left": left });
    print_result(
        json,
        &result,
        format!("{} has {} of {cases} cases; {resumed} were there already", path.display(), cases - left),
    )?;
    match (left, failed.len()) {
        (0, 0) => Ok(()),
        (0, failed) => {
            Err(Failure::Run(format!("{failed} of {cases} cases failed; the `error` column says why")))
        }
        _ => Err(Failure::Run("the sweep was interrupted; run the same command to resume it".into())),
    }
}
