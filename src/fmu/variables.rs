//! The variables of an FMU, from a simulation's signal table and the keys that the user has chosen.

use serde::Serialize;

use crate::files::InputError;
use crate::signals::{Direction, Signal};
use crate::sim::{Scenario, Simulation};
use crate::terrain::Terrain;
use crate::vehicle::demands::Demand;
use crate::vehicle::{Gear, VehicleSpec};

/// An FMI variable is an input or an output, so a signal that is both has this after the name of its output.
const OUTPUT_SUFFIX: &str = "_actual";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Time,
    StateHash,
    Parameter,
    Input,
    Output,
}

#[derive(Clone, Serialize)]
pub struct Variable {
    pub name: String,
    pub role: Role,
    /// The signal or the key that it stands for.
    pub source: String,
    /// The start value of a parameter or an input. An input with none starts released, which is NaN.
    pub start: Option<f64>,
    /// Whether it takes only whole values.
    pub is_whole: bool,
    #[serde(skip)]
    pub unit: String,
    #[serde(skip)]
    pub description: String,
    #[serde(skip)]
    pub range: Option<[f64; 2]>,
}

impl Variable {
    fn new(name: &str, role: Role, unit: &str, description: &str) -> Self {
        Self {
            name: name.into(),
            role,
            source: name.into(),
            start: None,
            is_whole: false,
            unit: unit.into(),
            description: description.into(),
            range: None,
        }
    }
}

/// The time, the state hash, and the variables of the signals called `names`, or of all if there are none.
pub fn signal_variables(
    scenario: &Scenario,
    simulation: &Simulation,
    names: &[String],
) -> Result<Vec<Variable>, InputError> {
    names
        .iter()
        .try_for_each(|name| simulation.signal_id(name).map(drop))
        .map_err(|error| error.located("--signals"))?;
    let signals = simulation
        .signals()
        .iter()
        .filter(|it| it.name != "time" && (names.is_empty() || names.contains(&it.name)));
    let input = |signal: &Signal| {
        // The main vehicle's controls start at rest. The rest would take the place of a pedal, a script or a path.
        let is_control = signal.target.is_some_and(|it| it.vehicle == 0)
            && !signal.name.starts_with("vehicle_")
            && Demand::named(&signal.name).is_none()
            && (signal.name != "steering" || scenario.path.is_none());
        let start = (is_control && simulation.scripted_input().is_none())
            .then(|| if signal.name == "gear" { Gear::Drive.to_signal() } else { 0.0 });
        let description =
            format!("{}{}", signal.description, if start.is_none() { " NaN releases it." } else { "" });
        Variable {
            start,
            range: signal.range,
            is_whole: signal.pattern.ends_with("gear"),
            ..Variable::new(&signal.name, Role::Input, signal.unit, &description)
        }
    };
    let output = |signal: &Signal| Variable {
        name: signal.name.clone() + if signal.direction == Direction::Both { OUTPUT_SUFFIX } else { "" },
        ..Variable::new(&signal.name, Role::Output, signal.unit, signal.description)
    };
    let own = [
        Variable::new("time", Role::Time, "s", "Simulated time."),
        Variable::new(
            "state_hash",
            Role::StateHash,
            "",
            "A hash of every position and velocity, as `grouser run` prints it.",
        ),
    ];
    let inputs = signals.clone().filter(|signal| signal.direction != Direction::Output).map(input);
    Ok(own
        .into_iter()
        .chain(inputs)
        .chain(signals.filter(|signal| signal.direction != Direction::Input).map(output))
        .collect())
}

/// The parameter for `key`, which is written as for `--set`, and starts at the value that `scenario` has.
pub fn parameter(key: &str, scenario: &Scenario) -> Result<Variable, InputError> {
    let error = |cause: String| InputError::at(cause, format!("--parameter {key}"));
    let overrides = |section: &str| scenario.selection.overrides_of(section);
    let (numbers, path) = match (key.split_once('.'), &scenario.vehicle_file, &scenario.terrain_file) {
        (Some(("vehicle", path)), Some(file), _) => (VehicleSpec::open(file, overrides("vehicle"))?.numbers()?, path),
        (Some(("terrain", path)), _, Some(file)) => (Terrain::document(file, overrides("terrain"))?.numbers()?, path),
        _ if key == "initial_speed" => {
            let start = scenario.initial_speeds().first().map(|it| it.speed);
            return Ok(Variable { start, ..Variable::new(key, Role::Parameter, "m/s", "The vehicle's forward speed at the start.") });
        }
        _ => return Err(error("a parameter is `initial_speed`, or a number of the vehicle or the terrain, as in vehicle.chassis.mass".into())),
    };
    let is_meant = |other: &str| {
        other.split('.').count() == path.split('.').count()
            && other.split('.').zip(path.split('.')).all(|(a, b)| a == b || b == "*")
    };
    let found: Vec<_> = numbers.iter().filter(|number| is_meant(&number.key)).collect();
    match found[..] {
        [] => Err(error(crate::files::unknown(
            "number",
            path,
            &numbers.iter().map(|it| &it.key).collect::<Vec<_>>(),
        ))),
        [first, ..] if found.iter().all(|other| other.value == first.value) => Ok(Variable {
            start: Some(first.value),
            ..Variable::new(key, Role::Parameter, &first.unit, &format!("The key `{key}`."))
        }),
        _ => Err(error(format!("these keys have different values; give them one with --set '{key}=VALUE'"))),
    }
}
