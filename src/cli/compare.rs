//! `grouser compare`: drives a vehicle through a log, and prints or saves how well it matches.

use super::log_args::CompareArgs;
use super::logs::Inputs;
use super::{Failure, print_result};
use crate::app::{STOP, catch_interrupt, check_interrupt};
use crate::files::{Outputs, Replaces, unwritable};
use crate::lab::compare::{Comparison, Run};
use crate::lab::measure::VehicleUnderTest;
use crate::runtime::Telemetry;

pub fn compare(args: &CompareArgs, json: bool) -> Result<(), Failure> {
    let inputs = Inputs::load(&args.vehicle, &args.logs, &args.lab)?;
    let log = inputs.read_log(&args.log)?;
    catch_interrupt()?;
    let mut outputs = Outputs::new(args.overwrite);
    let page = inputs.claim_page(&mut outputs)?;
    let file = args
        .telemetry
        .as_ref()
        .map(|path| outputs.claim_stream(path, Replaces::OwnKind(Telemetry::is_own_file)));
    let (mut file, mut telemetry) = (file.transpose()?, Ok(None));

    let (drive, logger) = (inputs.drive(&log), inputs.spec.logger.unwrap_or_default());
    let subject = VehicleUnderTest { spec: &inputs.spec, rate_hz: args.lab.rate, stop: &STOP };
    let run = Run { subject, logger: &logger, window: args.logs.window.filter(|&window| window > 0.0) };
    let trace = args.lab.threads.pool(usize::MAX)?.install(|| {
        drive.run(run, |simulation| {
            // An earlier file is replaced only once the run has started.
            if let Some(file) = file.take() {
                telemetry = file.into_stream().map(|stream| {
                    let mut telemetry = Telemetry::start(
                        stream,
                        simulation.output_names().to_vec(),
                        args.telemetry_rate,
                        |_| {},
                    );
                    telemetry.match_channels(simulation.output_names());
                    Some(telemetry)
                });
            }
            telemetry.iter_mut().flatten().for_each(|telemetry| telemetry.sample(simulation, true));
        })
    });
    let finish = |(telemetry, path): (Telemetry, &std::path::PathBuf)| {
        telemetry.finish().map_err(|error| unwritable(path, error))
    };
    let written =
        telemetry.and_then(|telemetry| telemetry.zip(args.telemetry.as_ref()).map(finish).transpose());
    check_interrupt()?;
    let comparison = Comparison::new(&drive, &trace?, &logger, args.logs.filter);
    let printed = print_result(json, &comparison, &comparison);
    inputs.report(page, None, &[(&comparison, "")])?;
    written.map_err(Failure::from_write_error)?;
    printed
}
