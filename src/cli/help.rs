//! The examples that `--help` shows, and shell completions.

use clap::{Command, CommandFactory};

use super::args::Cli;
use super::{Failure, print_result};

/// Each command's page shows its own, and the first page shows the first few.
const EXAMPLES: [(&str, &str); 25] = [
    ("", "drive the last choice, or the sedan on the proving ground"),
    ("--vehicle m113 --terrain off-road", "drive a tank over hills"),
    ("run --inputs launch --telemetry out.csv", "simulate a script, with no window"),
    ("new my-car.toml --copy sedan", "start a vehicle of your own"),
    ("check my-car.toml", "find its faults, and see its figures"),
    ("measure --vehicle sports", "acceleration, braking and handling"),
    ("drive --record lap.mcap --terrain circuit", "record some laps"),
    ("drive --vehicle hmmwv --rig /dev/ttyACM0", "drive with a serial rig"),
    ("run --inputs demo --set vehicle.chassis.mass=1800", "change one key"),
    ("devices --watch", "see what each control reads"),
    ("calibrate --rotation 900 --peak-torque 5", "a wheel with force feedback"),
    ("list --json", "the built-ins, for a script"),
    ("signals --vehicle m113", "what a tank's telemetry and scripts can name"),
    ("screenshot tank-vs-wall --at 4 --output wall.png", "a picture of one moment"),
    ("screenshot --camera top --forces --output top.png", "the tyres' forces from above"),
    ("replay play lap.mcap --from 1", "watch a drive, and take it over"),
    ("replay verify lap.mcap", "check that it gives the same bits"),
    ("replay export lap.mcap --telemetry lap.csv", "get its telemetry"),
    ("test lap.mcap --junit report.xml", "use it as a test"),
    ("schema vehicle", "for completion in an editor"),
    ("sweep --inputs launch --vary vehicle.chassis.mass=1200..1800:4 --output mass.csv", "four masses"),
    (
        "fit --vehicle sedan --vary vehicle.chassis.drag_area=0.5..0.9 --target top_speed=250km/h",
        "the drag that gives a top speed",
    ),
    ("bench --vehicle m113", "time a tank here"),
    ("tyre sedan --plot tyre.svg", "plot its front tyre"),
    ("completions bash", "load this in your shell's start-up file"),
];
const ON_FIRST_PAGE: usize = 6;

fn page<'a>(examples: impl Iterator<Item = &'a (&'a str, &'a str)>) -> String {
    examples.fold("Examples:".into(), |text, (arguments, effect)| {
        format!("{text}\n  # {effect}\n  {}", format!("grouser {arguments}").trim_end())
    })
}

pub fn grammar() -> Command {
    Cli::command().after_help(page(EXAMPLES.iter().take(ON_FIRST_PAGE))).mut_subcommands(|command| {
        let own = page(
            EXAMPLES.iter().filter(|(arguments, _)| arguments.split(' ').next() == Some(command.get_name())),
        );
        command.after_help(own)
    })
}

pub fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar(), "grouser", &mut script);
    print_result(false, &(), String::from_utf8_lossy(&script))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in grammar().get_subcommands() {
            assert!(command.get_after_help().unwrap().to_string().contains("grouser"), "{command}");
        }
        for (arguments, _) in EXAMPLES {
            let parsed = grammar().try_get_matches_from(format!("grouser {arguments}").split_whitespace());
            assert!(parsed.is_ok(), "{arguments}: {parsed:?}");
        }
    }
}
