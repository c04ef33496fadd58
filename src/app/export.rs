//! `grouser replay export`: writes out a replay's telemetry, driver inputs and embedded files, or the whole drive for Foxglove.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use super::foxglove::FoxgloveWriter;
use super::launch::{MAX_THREADS, open_replay};
use super::{ExportArgs, Failure, STOP, catch_interrupt, check_interrupt};
use crate::console::say;
use crate::files::{self, InputError, Output, Outputs, Replaces, text_cell, unwritable};
use crate::replay::{Player, Replay};
use crate::runtime::{Cell, Session, Telemetry};
use crate::sim::Selection;
use crate::sim::script::RELEASE;
use crate::vehicle::demands::Demand;
use crate::vehicle::{CONTROLS, DriverInput, Gear};

/// The result of an export, as `--json` prints it.
#[derive(serde::Serialize)]
pub struct Exported {
    /// The paths of the files written.
    pub written: Vec<String>,
    /// Whether the replay is truncated, and so ends before the recorded drive did.
    cut_short: bool,
}

/// Writes the outputs that `args` names. Every path is claimed before any file is written.
pub fn export(args: &ExportArgs) -> Result<Exported, Failure> {
    let (mut replay, mut outputs) = (open_replay(&args.file)?, Outputs::new(args.overwrite));
    catch_interrupt()?;
    let mut unpacked =
        args.files.as_ref().map_or(Ok(Vec::new()), |folder| claim_files(&replay, folder, &mut outputs))?;
    let mut claim =
        |path: &Option<_>| path.as_deref().map(|path| outputs.claim(path, Replaces::Nothing)).transpose();
    let (mut telemetry_file, mut inputs_file) = (claim(&args.telemetry)?, claim(&args.inputs)?);
    let mut foxglove_file = claim(&args.foxglove)?;

    // Write the telemetry first: if the simulation rejects the replay, no other file has been written.
    if let Some((output, path)) = telemetry_file.as_mut().zip(args.telemetry.as_ref()) {
        output.replace_with(|file| {
            write_telemetry(&mut replay, file, args).map_err(|error| error.in_file(path))
        })?;
    }
    if let Some((output, path)) = foxglove_file.as_mut().zip(args.foxglove.as_ref()) {
        output.replace_with(|file| write_foxglove(&replay, file, path, args))?;
    }
    if let Some((output, path)) = inputs_file.as_mut().zip(args.inputs.as_ref()) {
        output.replace_with(|file| write_inputs(&mut replay, file).map_err(|error| error.in_file(path)))?;
    }
    unpacked
        .iter_mut()
        .try_for_each(|(output, contents)| output.write(contents))
        .map_err(Failure::from_write_error)?;
    let overrides = &replay.setup_at(u64::MAX).selection.overrides;
    if !unpacked.is_empty() && !overrides.is_empty() {
        let flags: Vec<String> = overrides.iter().map(|edit| format!("--set {}", edit.text)).collect();
        say!("note: the files do not hold the drive's {}", flags.join(" "));
    }
    if args.is_to_stdout() {
        match write_telemetry(&mut replay, std::io::stdout(), args) {
            // A broken pipe is not an error: a reader such as `head` may exit early.
            Err(ExportError::Write(error)) if matches!(error.kind(), csv::ErrorKind::Io(io) if io.kind() == std::io::ErrorKind::BrokenPipe) =>
                {}
            outcome => outcome.map_err(|error| error.in_file(Path::new("the telemetry")))?,
        }
    }
    let written = telemetry_file
        .iter()
        .chain(&inputs_file)
        .chain(&foxglove_file)
        .chain(unpacked.iter().map(|(output, _)| output));
    let written = written.map(|output| output.path().display().to_string()).collect();
    Ok(Exported { written, cut_short: replay.is_cut_short() })
}

/// An error during an export. Write errors are kept apart so that the caller can add the file's name.
enum ExportError {
    Write(csv::Error),
    Other(Failure),
}

impl<T: Into<Failure>> From<T> for ExportError {
    fn from(failure: T) -> Self {
        Self::Other(failure.into())
    }
}

impl ExportError {
    fn in_file(self, path: &Path) -> Failure {
        match self {
            Self::Write(error) => Failure::from_write_error(unwritable(path, error)),
            Self::Other(failure) => failure,
        }
    }
}

/// Writes the telemetry as CSV. The replay is simulated again for full precision, unless `--stored` is given
/// or this engine cannot reproduce it; the stored rows are then written instead.
fn write_telemetry(
    replay: &mut Replay,
    out: impl Write + Send + 'static,
    args: &ExportArgs,
) -> Result<(), ExportError> {
    let pool = args.threads.pool(MAX_THREADS)?;
    if !args.stored && pool.install(|| replay.is_reproducible()) {
        let mut session = Session::from_replay(
            pool.install(|| Player::rerun(replay.clone(), &Selection::default()))?,
            None,
        );
        session.telemetry = Some(Telemetry::start(out, session.all_channels()?, args.telemetry_rate, |_| {}));
        let outcome = pool.install(|| session.run(&STOP));
        session.telemetry.take().map(Telemetry::finish).transpose().map_err(ExportError::Write)?;
        outcome?;
        return Ok(check_interrupt()?);
    }
    if !args.stored {
        say!(
            "warning: the engine differs from the one that recorded {}, so these are its stored rows",
            replay.name
        );
    }
    let (mut csv, names) = (csv::Writer::from_writer(out), replay.all_channels());
    csv.write_record(names.iter().map(|name| text_cell(name))).map_err(ExportError::Write)?;
    for index in 0..replay.row_count() {
        check_interrupt()?;
        let row = replay.row(index)?;
        let cells: Vec<_> = names.iter().map(|name| row.get(name).copied().map(Cell::from)).collect();
        csv.serialize(cells).map_err(ExportError::Write)?;
    }
    csv.flush().map_err(|error| ExportError::Write(error.into()))
}

/// Plays the replay into a file for Foxglove: simulated again if this engine can, or else from its stored poses.
fn write_foxglove(
    replay: &Replay,
    out: impl Write + Send,
    path: &Path,
    args: &ExportArgs,
) -> Result<(), Failure> {
    let (pool, failure) =
        (args.threads.pool(MAX_THREADS)?, |error| Failure::from_write_error(unwritable(path, error)));
    pool.install(|| {
        let mut session = Session::from_replay(Player::seekable(replay.clone())?, None);
        let out = mcap::write::NoSeek::new(std::io::BufWriter::new(out));
        let (mut writer, mut outcome) = (FoxgloveWriter::new(out).map_err(failure)?, Ok(()));
        session.run_with_observer(&STOP, |simulation| {
            if outcome.is_ok() {
                outcome = writer.observe(simulation);
            }
        })?;
        check_interrupt()?;
        outcome.and_then(|()| writer.finish()).map_err(failure)
    })
}

/// Writes the main vehicle's inputs as an input script. Of a run of equal inputs, only the first and last rows are
/// written.
fn write_inputs(replay: &mut Replay, out: impl Write) -> Result<(), ExportError> {
    // Controls that are newer than the `gear` column follow it, so that it keeps its place.
    const BEFORE_GEAR: usize = 10;
    let (mut demands, mut drives_others) = (BTreeSet::new(), false);
    replay.for_each_input(|_, _, written| {
        for &(name, _) in written {
            if name.starts_with("vehicle_") {
                drives_others = true;
            } else if Demand::named(name).is_some() && !demands.contains(name) {
                demands.insert(name.to_owned());
            }
        }
        Ok::<_, InputError>(())
    })?;
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    let names = CONTROLS.each_ref().map(|control| control.name);
    let demand_names: Vec<_> = demands.iter().map(|name| text_cell(name)).collect();
    csv.serialize(("time", &names[..BEFORE_GEAR], "gear", &names[BEFORE_GEAR..], demand_names))
        .map_err(ExportError::Write)?;
    let mut write = |time: f64, (input, values): &(DriverInput, Vec<Option<f64>>)| {
        let controls = CONTROLS.each_ref().map(|control| Cell::from(*(control.field)(&mut { *input })));
        let cells: Vec<_> =
            values.iter().map(|value| value.map_or(RELEASE.into(), |value| format!("{value:?}"))).collect();
        csv.serialize((
            time,
            &controls[..BEFORE_GEAR],
            input.gear.to_string(),
            &controls[BEFORE_GEAR..],
            cells,
        ))
        .map_err(ExportError::Write)
    };
    let (mut last, mut unwritten) = (None, None);
    replay.for_each_input(|time, input, written| {
        let value_of = |name: &str| written.iter().find(|(other, _)| *other == name).map(|&(_, value)| value);
        let mut input =
            DriverInput { gear: value_of("gear").map_or(input.gear, Gear::from_signal), ..*input };
        for control in &CONTROLS {
            value_of(control.name).into_iter().for_each(|value| *(control.field)(&mut input) = value);
        }
        let row = (input, demands.iter().map(|name| value_of(name)).collect());
        if last.as_ref() == Some(&row) {
            unwritten = Some(time);
            return Ok(());
        }
        unwritten.take().zip(last.as_ref()).map_or(Ok(()), |(time, last)| write(time, last))?;
        write(time, last.insert(row))
    })?;
    write(replay.duration(), &last.unwrap_or_default())?;
    if !replay.events().is_empty() {
        say!("warning: a script cannot hold the resets, throws and other events of {}", replay.name);
    }
    let scenario = replay.setup_at(0).scenario(&Selection::default());
    if scenario.is_ok_and(|scenario| scenario.script.is_some_and(|script| script.path.is_some())) {
        say!(
            "warning: this script lacks the path that the script of {} has; --files extracts that one",
            replay.name
        );
    }
    if drives_others {
        say!("warning: a script drives one vehicle, so it lacks what {} writes to the others", replay.name);
    }
    csv.flush().map_err(|error| ExportError::Write(error.into()))
}

/// Claims an output in `folder` for each file embedded in the replay. Returns each with the file's contents
/// at the end of the drive.
fn claim_files(
    replay: &Replay,
    folder: &Path,
    outputs: &mut Outputs,
) -> Result<Vec<(Output, Vec<u8>)>, InputError> {
    let mut claimed = Vec::new();
    for (relative_path, contents) in files::unpack(&replay.setup_at(u64::MAX).selection.files.contents()) {
        let path = folder.join(relative_path);
        outputs.create_folders_for(&path)?;
        let output = outputs.claim(&path, Replaces::Nothing)?;
        let root = Path::new(".").join(folder).canonicalize().map_err(|error| unwritable(&path, error))?;
        if !output.target().is_some_and(|target| target.starts_with(root)) {
            return Err(unwritable(&path, format!("a link leads it out of {}", folder.display())));
        }
        claimed.push((output, contents));
    }
    Ok(claimed)
}
