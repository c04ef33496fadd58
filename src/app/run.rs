//! `grouser run`: simulates as fast as possible without a window. Also the report that ends any run or drive.

use super::launch::{DEFAULT_RUN_SCENARIO, Launch};
use super::recording::{finish_recording, finish_telemetry, start_recording};
use super::{Failure, RunArgs, STOP};
use crate::console;
use crate::runtime::{Session, Summary};
use crate::sim;

/// The result of a run or a drive that got far enough to have a summary.
pub struct Report {
    pub summary: Summary,
    /// An error to report after the summary is printed, such as an interruption or an incomplete recording.
    pub failure: Option<Failure>,
}

impl Report {
    /// Completes the session's output files, even if `outcome` is a divergence, and then builds the report.
    pub(super) fn finish(
        mut session: Session,
        outcome: Result<(), sim::Error>,
        args: &RunArgs,
    ) -> Result<Self, Failure> {
        let (written, recorded) =
            (finish_telemetry(&mut session, args), finish_recording(&mut session, args));
        outcome?;
        written?;
        Ok(Self { summary: Summary::new(&session), failure: recorded.err() })
    }
}

pub fn run(args: &RunArgs) -> Result<Report, Failure> {
    run_launched(&Launch::load(&args.scene, DEFAULT_RUN_SCENARIO)?, args)
}

pub(super) fn run_launched(launch: &Launch, args: &RunArgs) -> Result<Report, Failure> {
    run_session(launch, launch.session(args.duration.or(launch.scripted_end()))?, args)
}

/// Runs `session` to its end as fast as possible, with the output files that `args` names.
pub(super) fn run_session(launch: &Launch, mut session: Session, args: &RunArgs) -> Result<Report, Failure> {
    start_recording(&mut session, args, console::silent())?;
    let outcome = launch.pool.install(|| session.run(&STOP));
    let is_stuck = session.lap_driver.is_some() && !session.has_finished_laps() && args.duration.is_none();
    let cause = if session.is_over() {
        is_stuck.then_some("the driver model could not finish its laps")
    } else {
        Some("the run was interrupted")
    };
    let Report { summary, failure } = Report::finish(session, outcome, args)?;
    Ok(Report { summary, failure: failure.or(cause.map(|cause| Failure::Run(cause.into()))) })
}
