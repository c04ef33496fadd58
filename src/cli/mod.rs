//! Arguments, messages and exit codes.

mod args;
mod authoring;
mod bench;
mod calibrate;
mod check;
mod devices;
mod drive;
mod export;
mod fit;
mod help;
mod lab_args;
#[cfg(feature = "view")]
mod last_choice;
mod launch;
mod list;
mod measure;
mod outing;
mod replay;
mod replay_args;
#[cfg_attr(not(feature = "view"), path = "no_screen.rs")]
mod screen;
mod screenshot;
mod sweep;
mod test;
mod tyre;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::FromArgMatches;

use self::args::{Cli, Command};
use self::launch::{Launch, TO_MEASURE};
use crate::console::say;
use crate::files::FileError;
use crate::sim::{self, Divergence};

#[derive(Debug, thiserror::Error)]
enum Failure {
    /// Bad arguments or a bad file: exit code 2.
    #[error(transparent)]
    Input(#[from] FileError),
    /// The run itself failed: exit code 1.
    #[error("{0}")]
    Run(String),
}

impl Failure {
    /// For a write that fails after the run was accepted, which is no fault of the arguments.
    fn of_write(error: FileError) -> Self {
        Self::Run(error.to_string())
    }
}

impl From<Divergence> for Failure {
    fn from(divergence: Divergence) -> Self {
        Self::Run(divergence.to_string())
    }
}

impl From<sim::Error> for Failure {
    fn from(error: sim::Error) -> Self {
        match error {
            sim::Error::Input(error) => error.into(),
            sim::Error::Diverged(divergence) => divergence.into(),
        }
    }
}

/// Does what the process's arguments ask, as the `grouser` command.
pub fn run_command_line() -> ExitCode {
    let Cli { command, drive, json } =
        Cli::from_arg_matches(&help::grammar().get_matches()).unwrap_or_else(|error| error.exit());
    let outcome = match command.unwrap_or(Command::Drive(drive)) {
        Command::Drive(args) => drive::drive(&args, json),
        Command::Run(args) => {
            Launch::load(&args.scene, TO_MEASURE).and_then(|launch| launch::run(&launch, &args, json))
        }
        Command::Check { files } => check::check(&files, json),
        Command::Replay(command) => replay::replay(command, json),
        Command::Test(args) => test::test(&args, json),
        Command::New(args) => authoring::new(&args, json),
        Command::Schema(args) => authoring::schema(&args),
        Command::Measure(args) => measure::measure(&args, json),
        Command::Sweep(args) => sweep::sweep(&args, json),
        Command::Fit(args) => fit::fit(&args, json),
        Command::Bench(args) => bench::bench(&args, json),
        Command::Tyre(args) => tyre::tyre(&args, json),
        Command::Devices { watch } => devices::devices(watch, json),
        Command::Calibrate(args) => calibrate::calibrate(&args, json),
        Command::Completions { shell } => help::completions(shell),
        Command::List => list::list(json),
        Command::Screenshot(args) => screenshot::screenshot(&args, json),
    };
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    say!("error: {failure}");
    ExitCode::from(if matches!(failure, Failure::Input(_)) { 2 } else { 1 })
}

fn print_result(as_json: bool, value: &impl serde::Serialize, text: impl Display) -> Result<(), Failure> {
    let text = if as_json {
        serde_json::to_string(value).expect("results have only string keys")
    } else {
        text.to_string()
    };
    match writeln!(std::io::stdout(), "{text}") {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::Run(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}
