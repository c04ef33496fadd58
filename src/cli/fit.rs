//! `grouser fit`: loads the vehicle and the logs, runs the fit, and writes the fitted values to a vehicle
//! file.

use std::path::PathBuf;

use super::log_args::FitArgs;
use super::logs::Inputs;
use super::{Failure, print_result};
use crate::app::{STOP, catch_interrupt, check_interrupt};
use crate::console::say;
use crate::files::{self, Outputs, Replaces};
use crate::lab::fit::{Options, Problem};

pub fn fit(args: &FitArgs, json: bool) -> Result<(), Failure> {
    let inputs = Inputs::load(&args.vehicle, &args.logs, &args.lab)?;
    let read_all =
        |paths: &[PathBuf]| paths.iter().map(|path| inputs.read_log(path)).collect::<Result<Vec<_>, _>>();
    let logs = [read_all(&args.log)?, read_all(&args.validate)?];
    let [drives, validation] =
        logs.each_ref().map(|logs| logs.iter().map(|log| inputs.drive(log)).collect::<Vec<_>>());
    catch_interrupt()?;
    let mut outputs = Outputs::new(args.overwrite);
    let output = args.output.as_ref().map(|path| outputs.claim(path, Replaces::Nothing)).transpose()?;
    let page = inputs.claim_page(&mut outputs)?;

    let problem = Problem {
        vehicle: &inputs.vehicle,
        overrides: &inputs.overrides,
        targets: &args.target,
        drives: &drives,
        rate_hz: args.lab.rate,
        filter_hz: args.logs.filter,
        stop: &STOP,
    };
    let options = Options {
        variations: &args.vary,
        validation: &validation,
        window: args.logs.window,
        trusts_columns: args.trust_columns,
        estimates_logger: !args.fixed_logger,
        progress: &|line| say!("{line}"),
    };
    let fit = args.lab.threads.pool(usize::MAX)?.install(|| problem.solve(&options));
    check_interrupt()?;
    let fit = fit?;
    // A fit is slow, so attempt every output before failing: a closed stdout must not prevent the files, and a
    // full disk must not prevent the printed result.
    let (printed, text): (_, String) = (print_result(json, &fit, &fit), fit.to_string());
    fit.warnings().for_each(|warning| say!("warning: {warning}"));
    let parts = [(&fit.logs, "fitted"), (&fit.validation, "not fitted")];
    let comparisons: Vec<_> =
        parts.iter().flat_map(|(logs, part)| logs.iter().map(move |log| (log, *part))).collect();
    let reported = inputs.report(page, Some(text.as_str()), &comparisons);
    if let Some(mut output) = output {
        let (comment, settings) =
            (format!("From `grouser fit`:\n{text}"), [&inputs.overrides[..], &fit.curves].concat());
        let setup = files::setup_text(output.path(), &inputs.vehicle, &comment, &settings, &fit.numbers)?;
        output.write(setup).map_err(Failure::from_write_error)?;
    }
    reported.and(printed)
}
