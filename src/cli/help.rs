//! The examples that `--help` shows, and shell completions.

use clap::{Command, CommandFactory};

use super::args::Cli;
use super::{Failure, print_result};

/// The arguments and the description of each example. A command's help shows those that start with its name.
const EXAMPLES: [(&str, &str); 33] = [
    ("", "drive what you last chose in the menu, or the sedan on the proving ground"),
    ("--vehicle m113 --terrain off-road", "drive a tank over hills"),
    (
        "run --inputs launch --telemetry out.csv",
        "simulate a built-in input script without a window, and save the telemetry",
    ),
    ("new my-car.toml --copy sedan", "start your own vehicle from a copy of the sedan"),
    ("check my-car.toml", "validate a vehicle file, and print its axle loads, ride frequencies and gearing"),
    ("measure --vehicle sports", "measure acceleration, braking and handling"),
    ("drive --record lap.mcap --terrain circuit", "drive on a circuit, and record a replay"),
    ("drive --vehicle hmmwv --rig /dev/ttyACM0", "drive with a steering rig on a serial port"),
    ("run --inputs demo --set vehicle.chassis.mass=1800", "run with a different chassis mass"),
    ("devices --watch", "watch the live value of each axis and button"),
    ("calibrate --rotation 900 --peak-torque 5", "set up a 900-degree wheel with 5 N·m of force feedback"),
    ("list --json", "list the built-ins as JSON"),
    ("signals --vehicle m113", "list a tank's inputs and telemetry columns"),
    (
        "drive --can /dev/ttyACM0 --can-map car.toml",
        "drive with a controller on a CAN bus, through an SLCAN adapter",
    ),
    ("dbc --vehicle sedan --output sedan.dbc", "write the DBC file of the sedan's default messages"),
    (
        "fmu --vehicle sedan --parameter vehicle.chassis.mass --output sedan.fmu",
        "write an FMU whose mass is a parameter",
    ),
    ("screenshot tank-vs-wall --at 4 --output wall.png", "save a picture of a scenario after 4 s"),
    ("screenshot --camera top --forces --output top.png", "show the tyre forces from above"),
    ("replay play lap.mcap --from 1", "watch a replay from 1 s; Enter takes control"),
    ("replay verify lap.mcap", "check that a replay reproduces bit for bit"),
    ("replay export lap.mcap --telemetry lap.csv", "export a replay's telemetry"),
    ("test lap.mcap --junit report.xml", "run a replay as a regression test, with a JUnit report"),
    ("schema vehicle", "print the schema that lets an editor complete a vehicle file's keys"),
    (
        "sweep --inputs launch --vary vehicle.chassis.mass=1200..1800:4 --output mass.csv",
        "run one input script with four chassis masses",
    ),
    (
        "fit --vehicle sedan --vary vehicle.chassis.drag_area=0.5..0.9 --target top_speed=250km/h",
        "find the drag area that gives a top speed of 250 km/h",
    ),
    (
        "compare --vehicle my-car.toml --log lap.csv --html lap.html",
        "score a vehicle against a logged lap, and plot both",
    ),
    (
        "compare --log lap.csv --map yaw_rate=-Gyro --map brake=BRK/60",
        "name two columns, with a sign and a scale",
    ),
    (
        "fit --vary vehicle.axle.0.tyre.cornering_stiffness --log lap-1.csv --validate lap-2.csv --output fitted.toml",
        "fit the front tyres to one lap, and score the result on another",
    ),
    (
        "road-load test-cars.csv mazda mx-5",
        "list the coast-down coefficients of the cars with these words in their names",
    ),
    ("bench --vehicle m113", "time a tank's physics step on this machine"),
    ("tyre sedan --plot tyre.svg", "plot the curves of the sedan's front tyre"),
    (
        "kc --vehicle formula --axle 0 --plot front.svg",
        "plot the camber, toe and steering of a front suspension",
    ),
    ("completions bash", "print the completion script, to be sourced from ~/.bashrc"),
];
/// How many of the first examples the top-level help shows.
const TOP_LEVEL_EXAMPLES: usize = 6;

fn format_examples<'a>(examples: impl Iterator<Item = &'a (&'a str, &'a str)>) -> String {
    examples.fold("Examples:".into(), |text, (arguments, description)| {
        format!("{text}\n  # {description}\n  {}", format!("grouser {arguments}").trim_end())
    })
}

/// The clap definition of the command line, with the examples added to each help page.
pub fn command_with_examples() -> Command {
    Cli::command().after_help(format_examples(EXAMPLES.iter().take(TOP_LEVEL_EXAMPLES))).mut_subcommands(
        |command| {
            let own = format_examples(
                EXAMPLES
                    .iter()
                    .filter(|(arguments, _)| arguments.split(' ').next() == Some(command.get_name())),
            );
            let notes = command.get_after_help().map(|notes| format!("{notes}\n\n")).unwrap_or_default();
            command.after_help(notes + &own)
        },
    )
}

pub fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_with_examples(), "grouser", &mut script);
    print_result(false, &(), String::from_utf8_lossy(&script))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commands_that_take_figures_list_them_in_their_help() {
        for name in ["measure", "sweep", "fit"] {
            let help = command_with_examples().find_subcommand_mut(name).unwrap().render_help().to_string();
            assert!(help.contains("Manoeuvres, and their figures") && help.contains("Examples:"), "{help}");
        }
    }

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in command_with_examples().get_subcommands() {
            assert!(command.get_after_help().unwrap().to_string().contains("grouser"), "{command}");
        }
        for (arguments, _) in EXAMPLES {
            let parsed = command_with_examples()
                .try_get_matches_from(format!("grouser {arguments}").split_whitespace());
            assert!(parsed.is_ok(), "{arguments}: {parsed:?}");
        }
    }
}
