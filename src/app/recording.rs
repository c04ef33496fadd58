//! Opens and completes the files of `--telemetry` and `--record`.

use std::path::PathBuf;

use super::{Failure, RunArgs, catch_interrupt};
use crate::console::{Notifier, say};
use crate::files::{InputError, Outputs, Replaces, unwritable};
use crate::replay::{Player, Recorder};
use crate::runtime::{Session, Telemetry};

/// Opens the output files, attaches their writers to `session`, and installs the Ctrl-C handler. Call it
/// after all other validation, so that a rejected command leaves existing files untouched.
pub fn start_recording(session: &mut Session, args: &RunArgs, notifier: Notifier) -> Result<(), Failure> {
    if session.player().is_some_and(Player::uses_stored_poses)
        && (args.record.is_some() || args.telemetry.is_some())
    {
        let cause = "this replay is from another engine, so it plays from its poses and gives no --record or --telemetry; \
                         `grouser run` simulates it again, and `grouser replay export` has its telemetry";
        return Err(InputError::new(cause).into());
    }
    let mut outputs = Outputs::new(args.overwrite);
    let mut claim = |path: &Option<PathBuf>, replaces| {
        path.as_ref().map(|path| outputs.claim_stream(path, replaces)).transpose()
    };
    let record = claim(&args.record, Replaces::Nothing)?;
    let telemetry = claim(&args.telemetry, Replaces::OwnKind(Telemetry::is_own_file))?;
    let channels = telemetry.is_some().then(|| session.all_channels()).transpose()?;
    catch_interrupt()?;

    if let Some((output, channels)) = telemetry.zip(channels) {
        let (path, notifier) = (output.path().to_owned(), notifier.clone());
        let warn = move |error: &csv::Error| {
            notifier(format!("{}; the telemetry ends here", unwritable(&path, error)), true)
        };
        session.telemetry =
            Some(Telemetry::start(output.into_stream()?, channels, args.telemetry_rate, warn));
    }
    if let Some(output) = record {
        let name = output.path().display().to_string();
        session.recorder =
            Some(Recorder::new(output.into_stream()?, name, args.record_rate, &session.simulation, notifier));
    }
    Ok(())
}

/// Flushes and closes the telemetry file, and warns if rows were dropped.
pub fn finish_telemetry(session: &mut Session, args: &RunArgs) -> Result<(), Failure> {
    if let Some((written, path)) =
        session.telemetry.take().map(Telemetry::finish).zip(args.telemetry.as_ref())
    {
        let dropped = written.map_err(|error| Failure::from_write_error(unwritable(path, error)))?;
        if dropped > 0 {
            say!("warning: {} lacks {dropped} rows, because writing could not keep up", path.display());
        }
    }
    Ok(())
}

/// Completes the replay. An error counts only with `--record`; the window has reported one in its own recording.
pub fn finish_recording(session: &mut Session, args: &RunArgs) -> Result<(), Failure> {
    session
        .finish_recording()
        .or_else(|cause| if args.record.is_some() { Err(Failure::Run(cause)) } else { Ok(()) })
}
