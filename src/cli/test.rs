//! `grouser test`: runs scenario and replay tests in parallel, and reports them as text, JSON or JUnit XML.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rayon::prelude::*;

use super::args::TestArgs;
use super::{Failure, print_result};
use crate::app::{STOP, catch_interrupt, check_interrupt};
use crate::files::{InputError, Outputs, Replaces, open_input, unwritable};
use crate::lab::suite::{self, Outcome, Test};

pub fn test(args: &TestArgs, json: bool) -> Result<(), Failure> {
    let tests = suite::find(&args.paths, &args.overrides)?;
    let replays: Vec<_> = tests.iter().flat_map(Test::replays).collect();
    // Register the replays as inputs now, so that `--junit` cannot overwrite one. The tests themselves open
    // them only after the output is claimed.
    replays.iter().filter(|path| path.is_file()).for_each(|path| _ = open_input(path));
    catch_interrupt()?;
    let claim = |path: &PathBuf| Outputs::new(args.overwrite).claim(path, Replaces::OwnKind(is_own_junit));
    let output = args.junit.as_ref().map(claim).transpose()?;
    let run = |test: &Test| {
        (!STOP.load(Relaxed)).then(|| crate::lab::run_single_threaded(|| test.run(args.update, &STOP)))
    };
    // Run in sequence if one test could read a replay while another records it.
    let outcomes: Vec<Outcome> = if args.update && suite::share_a_replay(&tests) {
        tests.iter().filter_map(run).collect()
    } else {
        args.threads.pool(usize::MAX)?.install(|| tests.par_iter().with_max_len(1).filter_map(run).collect())
    };
    check_interrupt()?;
    if let Some(mut output) = output {
        let report = junit(&outcomes).to_string().map_err(|error| unwritable(output.path(), error));
        report.and_then(|report| output.write(report)).map_err(Failure::from_write_error)?;
    }

    let passed = outcomes.iter().filter(|outcome| outcome.passed).count();
    let (failed, errors) = (
        outcomes.len() - passed,
        outcomes.iter().filter_map(|outcome| outcome.error.clone()).collect::<Vec<_>>(),
    );
    let mut lines: Vec<String> = outcomes.iter().flat_map(describe).collect();
    lines.push(format!("{passed} passed, {failed} failed"));
    print_result(
        json,
        &serde_json::json!({ "passed": passed, "failed": failed, "tests": outcomes }),
        lines.join("\n"),
    )?;
    match failed {
        0 => Ok(()),
        _ if errors.is_empty() => Err(Failure::Run(format!("{failed} of {} tests failed", outcomes.len()))),
        _ => Err(InputError::new(errors.join("\nerror: ")).into()),
    }
}

/// The lines of the text report for one test.
fn describe(outcome: &Outcome) -> Vec<String> {
    let verdict = match outcome {
        Outcome { passed: true, .. } => "ok",
        Outcome { error: None, .. } => "FAILED",
        _ => "ERROR",
    };
    let updated = outcome.updated.iter().map(|name| format!("recorded {name}"));
    let details =
        updated.chain(outcome.failures.iter().flat_map(|failure| failure.lines().map(String::from)));
    let heading = format!("{verdict:<7} {} ({:.2} s)", outcome.file, outcome.seconds);
    [heading].into_iter().chain(details.map(|line| format!("        {line}"))).collect()
}

/// Whether `head`, the start of a file, is that of an earlier JUnit report from this command.
fn is_own_junit(head: &[u8]) -> bool {
    String::from_utf8_lossy(head)
        .lines()
        .nth(1)
        .is_some_and(|root| root.starts_with("<testsuites name=\"grouser\""))
}

fn junit(outcomes: &[Outcome]) -> Report {
    let (mut report, mut suite) = (Report::new("grouser"), TestSuite::new("grouser"));
    for outcome in outcomes {
        let kind = if outcome.error.is_some() { NonSuccessKind::Error } else { NonSuccessKind::Failure };
        let mut status =
            if outcome.passed { TestCaseStatus::success() } else { TestCaseStatus::non_success(kind) };
        let text = outcome.error.clone().unwrap_or_else(|| outcome.failures.join("\n"));
        status.set_message(text.lines().next().unwrap_or_default()).set_description(text.as_str());
        let mut case = TestCase::new(outcome.file.as_str(), status);
        case.set_classname("grouser").set_time(Duration::from_secs_f64(outcome.seconds));
        suite.add_test_case(case);
    }
    report.add_test_suite(suite);
    report
}
