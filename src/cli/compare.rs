//! `grouser compare`: drives a vehicle through a log, and prints or saves how well it matches.

use super::log_args::CompareArgs;
use super::logs::Inputs;
use super::{Failure, print_result};
use crate::app::{STOP, catch_interrupt, check_interrupt};
use crate::files::{InputError, Output, Outputs, Replaces, unwritable};
use crate::lab::compare::{Comparison, LOGGER_CHANNELS, LoggedDrive, Run, Trace};
use crate::lab::measure::VehicleUnderTest;
use crate::runtime::Telemetry;
use crate::sim::Simulation;

pub fn compare(args: &CompareArgs, json: bool) -> Result<(), Failure> {
    let inputs = Inputs::load(&args.vehicle, &args.logs, &args.lab)?;
    let log = inputs.read_log(&args.log)?;
    catch_interrupt()?;
    let mut outputs = Outputs::new(args.overwrite);
    let page = inputs.claim_page(&mut outputs)?;
    let telemetry = args
        .telemetry
        .as_ref()
        .map(|path| outputs.claim_stream(path, Replaces::OwnKind(Telemetry::is_own_file)));
    let telemetry = telemetry.transpose()?;

    let (drive, pool) = (inputs.drive(&log), args.lab.threads.pool(usize::MAX)?);
    let logger = drive.logger(&inputs.spec.logger.unwrap_or_default());
    let subject = VehicleUnderTest { spec: &inputs.spec, rate_hz: args.lab.rate, stop: &STOP };
    let run = Run { subject, logger: &logger, window: args.logs.window.filter(|&window| window > 0.0) };
    let outcome = pool.install(|| match telemetry {
        Some(file) => run_with_telemetry(&drive, run, file, args.telemetry_rate),
        None => Ok((drive.run(run, |_| {})?, Ok(()))),
    });
    check_interrupt()?;
    let (trace, written) = outcome?;
    let comparison = Comparison::new(&drive, &trace, &logger, args.logs.filter);
    drop(trace);
    let printed = print_result(json, &comparison, &comparison);
    inputs.report(page, None, &[(&comparison, "")])?;
    written.map_err(Failure::from_write_error)?;
    printed
}

/// Drives the log, and writes its telemetry to `file`. Returns the trace, and whether the file was written.
///
/// The telemetry has the motion as the logger reads it, so that it overlays the log as the scores do. A delay may be
/// negative, so those readings come from a first run.
fn run_with_telemetry(
    drive: &LoggedDrive,
    run: Run,
    file: Output,
    rate_hz: f64,
) -> Result<(Trace, Result<(), InputError>), Failure> {
    let first = (*run.logger != Default::default()).then(|| drive.run(run, |_| {})).transpose()?;
    let (path, mut file, mut telemetry) = (file.path().to_owned(), Some(file), Ok(None));
    let trace = drive.run(run, |simulation: &Simulation| {
        let names = simulation.output_names();
        // An earlier file is replaced only once the run has started.
        if let Some(file) = file.take() {
            telemetry = file
                .into_stream()
                .map(|stream| Some(Telemetry::start(stream, names.to_vec(), rate_hz, |_| {})));
            telemetry.iter_mut().flatten().for_each(|telemetry| telemetry.match_channels(names));
        }
        let as_logged = |row: &mut [f64]| {
            let Some(first) = &first else { return };
            for (cell, name) in
                row.iter_mut().zip(names.iter()).filter(|(_, name)| LOGGER_CHANNELS.contains(&name.as_str()))
            {
                *cell = first.reading(name, run.logger, simulation.time());
            }
        };
        if let Ok(Some(telemetry)) = &mut telemetry {
            telemetry.sample_edited(simulation, true, as_logged);
        }
    });
    let finished = telemetry
        .and_then(|it| it.map(Telemetry::finish).transpose().map_err(|error| unwritable(&path, error)));
    Ok((trace?, finished.map(drop)))
}
