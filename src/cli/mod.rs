//! The command line: parses the arguments, dispatches to a command, prints its result and sets the exit code.

mod args;
mod authoring;
mod bench;
mod calibrate;
mod check;
mod check_terrain;
mod compare;
mod dbc;
mod devices;
mod fit;
mod fmu;
mod help;
mod kc;
mod lab_args;
mod list;
mod log_args;
mod logs;
mod measure;
mod model_args;
mod plot_file;
mod replay;
mod replay_args;
mod road_load;
mod signals;
mod sweep;
mod test;
mod tyre;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::FromArgMatches;

use self::args::{Cli, Command};
use crate::app::{self, Failure, Report, ScreenshotArgs};
use crate::console::say;

/// Runs the `grouser` command with this process's arguments. The exit code is 0 for success, 1 for a failed
/// run, test or verification, and 2 for bad arguments or a bad file.
pub fn run_command_line() -> ExitCode {
    let Cli { command, drive, json } = Cli::from_arg_matches(&help::command_with_examples().get_matches())
        .unwrap_or_else(|error| error.exit());
    let outcome = match command.unwrap_or(Command::Drive(drive)) {
        Command::Drive(args) => print_report(app::drive(&args), json),
        Command::Run(args) => print_report(app::run(&args), json),
        Command::Check { files, probe } => check::check(&files, probe.as_deref(), json),
        Command::Replay(command) => replay::replay(command, json),
        Command::Test(args) => test::test(&args, json),
        Command::New(args) => authoring::new(&args, json),
        Command::Schema(args) => authoring::schema(&args),
        Command::Measure(args) => measure::measure(&args, json),
        Command::Sweep(args) => sweep::sweep(&args, json),
        Command::Compare(args) => compare::compare(&args, json),
        Command::RoadLoad(args) => road_load::road_load(&args, json),
        Command::Fit(args) => fit::fit(&args, json),
        Command::Bench(args) => bench::bench(&args, json),
        Command::Tyre(args) => tyre::tyre(&args, json),
        Command::Kc(args) => kc::kc(&args, json),
        Command::Dbc(args) => dbc::dbc(&args, json),
        Command::Fmu(args) => fmu::fmu(&args, json),
        Command::Devices { watch } => devices::devices(watch, json),
        Command::Calibrate(args) => calibrate::calibrate(&args, json),
        Command::Completions { shell } => help::completions(shell),
        Command::List => list::list(json),
        Command::Screenshot(args) => screenshot(&args, json),
        Command::Signals(args) => signals::signals(&args, json),
    };
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    say!("error: {failure}");
    ExitCode::from(if matches!(failure, Failure::Input(_)) { 2 } else { 1 })
}

/// Prints the summary of a run or a drive, and then returns its failure, if it has one.
fn print_report(report: Result<Report, Failure>, json: bool) -> Result<(), Failure> {
    let Report { summary, failure } = report?;
    print_result(json, &summary, &summary)?;
    failure.map_or(Ok(()), Err)
}

fn screenshot(args: &ScreenshotArgs, json: bool) -> Result<(), Failure> {
    let (time, output) = (app::screenshot(args)?, args.output.display().to_string());
    print_result(json, &serde_json::json!({ "output": output, "sim_time": time }), format!("saved {output}"))
}

/// Prints a command's result on stdout: `value` as JSON if `as_json` is set, and `text` otherwise.
fn print_result(as_json: bool, value: &impl serde::Serialize, text: impl Display) -> Result<(), Failure> {
    let text = if as_json {
        serde_json::to_string(value).expect("results have only string keys")
    } else {
        text.to_string()
    };
    match writeln!(std::io::stdout(), "{text}") {
        // A broken pipe is not an error: a reader such as `head` may exit early.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::Run(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}
