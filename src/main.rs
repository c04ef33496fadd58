//! The `grouser` command.

fn main() -> std::process::ExitCode {
    grouser::run_command_line()
}
