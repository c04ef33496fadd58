//! One instance of the model, independent of the version of FMI.

use std::path::{Path, PathBuf};

use grouser::{SignalId, Simulation, Snapshot, replay_scenario};
use serde::Deserialize;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A communication step may differ from a whole number of steps by this fraction of one.
const STEP_TOLERANCE: f64 = 1e-3;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Time,
    StateHash,
    Parameter,
    Input,
    Output,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    role: Role,
    /// The signal or the key that it stands for.
    source: String,
    /// `None` for an input that starts released.
    start: Option<f64>,
    is_whole: bool,
}

/// What `grouser fmu` has written to resources/model.json.
#[derive(Deserialize)]
struct Description {
    token: String,
    rate: f64,
    /// That of the simulation at its start, with no parameter changed.
    state_hash: u64,
    /// Each one's value reference is its index.
    variables: Vec<Variable>,
}

/// A simulation, with the parameters that it was built with.
struct Built {
    simulation: Simulation,
    overrides: Vec<String>,
    start: Snapshot,
    /// The signal of each variable that has one, with the range of an input.
    signals: Vec<Option<(SignalId, Option<[f64; 2]>)>>,
}

/// All of an instance that changes, apart from its simulation.
#[derive(Clone)]
struct Settings {
    /// The value of each parameter and input, by its value reference.
    values: Vec<f64>,
    start_time: f64,
    is_initialised: bool,
}

/// A saved state. It can be set in any instance of the same FMU.
pub struct State {
    settings: Settings,
    snapshot: Snapshot,
}

pub struct Model {
    description: Description,
    /// The replay that holds the scenario's files.
    setup: PathBuf,
    /// The value references of the inputs, in the order in which they are applied.
    inputs: Vec<usize>,
    settings: Settings,
    /// Built when first needed, since that takes time and the parameters come first.
    built: Option<Built>,
    have_parameters_changed: bool,
    have_inputs_changed: bool,
}

impl Description {
    fn settings(&self) -> Settings {
        let values = self.variables.iter().map(|variable| variable.start.unwrap_or(f64::NAN)).collect();
        Settings { values, start_time: 0.0, is_initialised: false }
    }

    fn variable(&self, reference: u32) -> Result<&Variable> {
        Ok(self
            .variables
            .get(reference as usize)
            .ok_or_else(|| format!("no variable has the value reference {reference}"))?)
    }
}

impl Model {
    pub fn new(resources: &Path, token: &str) -> Result<Self> {
        let path = resources.join("model.json");
        let description: Description = serde_json::from_slice(
            &std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?,
        )?;
        if description.token != token {
            return Err("the model description does not belong to this FMU's resources".into());
        }
        // The controls go first, so that a demand such as `steering_wheel` takes the place of one.
        let mut inputs: Vec<usize> = (0..description.variables.len())
            .filter(|&it| description.variables[it].role == Role::Input)
            .collect();
        inputs.sort_by_key(|&input| description.variables[input].start.is_none());
        let (setup, settings) = (resources.join("setup.mcap"), description.settings());
        Ok(Self {
            description,
            setup,
            inputs,
            settings,
            built: None,
            have_parameters_changed: true,
            have_inputs_changed: true,
        })
    }

    fn build(&self, overrides: Vec<String>) -> Result<Built> {
        let simulation = Simulation::new(&replay_scenario(&self.setup, &overrides)?, self.description.rate)?;
        if overrides.is_empty() && simulation.state_hash() != self.description.state_hash {
            return Err("this FMU's library is from another version of grouser than wrote it; run tools/fmu/install, and write it again".into());
        }
        let signal = |it: &Variable| {
            matches!(it.role, Role::Input | Role::Output)
                .then(|| {
                    let range = simulation
                        .signals()
                        .iter()
                        .find(|signal| signal.name == it.source)
                        .and_then(|signal| signal.range);
                    simulation.signal_id(&it.source).map(|id| (id, range))
                })
                .transpose()
        };
        let signals = self.description.variables.iter().map(signal).collect::<std::result::Result<_, _>>()?;
        Ok(Built { start: simulation.snapshot(), simulation, overrides, signals })
    }

    /// The simulation for the present parameters.
    fn built(&mut self) -> Result<&mut Built> {
        if self.have_parameters_changed {
            let changed = self
                .description
                .variables
                .iter()
                .zip(&self.settings.values)
                .filter(|(it, value)| it.role == Role::Parameter && it.start != Some(**value));
            let overrides: Vec<String> =
                changed.map(|(variable, value)| format!("{}={value}", variable.source)).collect();
            if self.built.as_ref().is_none_or(|built| built.overrides != overrides) {
                (self.built, self.have_inputs_changed) = (Some(self.build(overrides)?), true);
            }
            self.have_parameters_changed = false;
        }
        Ok(self.built.as_mut().ok_or("the simulation has not been built")?)
    }

    pub fn set_start_time(&mut self, time: f64) {
        self.settings.start_time = time;
    }

    pub fn finish_initialising(&mut self) -> Result<()> {
        self.built()?;
        self.settings.is_initialised = true;
        Ok(())
    }

    pub fn reset(&mut self) -> Result<()> {
        (self.settings, self.have_parameters_changed, self.have_inputs_changed) =
            (self.description.settings(), true, true);
        self.built.as_mut().map_or(Ok(()), |built| Ok(built.simulation.restore(&built.start)?))
    }

    pub fn time(&self) -> f64 {
        self.settings.start_time + self.built.as_ref().map_or(0.0, |built| built.simulation.time())
    }

    pub fn get(&mut self, reference: u32) -> Result<f64> {
        match self.description.variable(reference)?.role {
            Role::Time => Ok(self.time()),
            Role::Parameter | Role::Input => Ok(self.settings.values[reference as usize]),
            Role::Output => {
                let Built { simulation, signals, .. } = self.built()?;
                Ok(simulation.read(signals[reference as usize].ok_or("an output has no signal")?.0)?)
            }
            Role::StateHash => Err("`state_hash` is not a real number".into()),
        }
    }

    pub fn state_hash(&mut self, reference: u32) -> Result<u64> {
        match self.description.variable(reference)? {
            Variable { role: Role::StateHash, .. } => Ok(self.built()?.simulation.state_hash()),
            Variable { name, .. } => Err(format!("`{name}` is a real number").into()),
        }
    }

    pub fn set(&mut self, reference: u32, value: f64) -> Result<()> {
        let Variable { name, role, is_whole, .. } = self.description.variable(reference)?;
        let value = if *is_whole { value.round() } else { value };
        let has_changed = self.settings.values[reference as usize].to_bits() != value.to_bits();
        match role {
            Role::Input => self.have_inputs_changed |= has_changed,
            Role::Parameter if has_changed && self.settings.is_initialised => {
                return Err(format!(
                    "`{name}` is a parameter, which can change only before the start or after a reset"
                )
                .into());
            }
            Role::Parameter => self.have_parameters_changed |= has_changed,
            _ => return Err(format!("`{name}` cannot be set").into()),
        }
        self.settings.values[reference as usize] = value;
        Ok(())
    }

    /// Advances by `duration` from the time `from`, both in seconds.
    pub fn step(&mut self, from: f64, duration: f64) -> Result<()> {
        let (rate, time) = (self.description.rate, self.time());
        let count = (duration * rate).round();
        let Some(Built { simulation, signals, .. }) =
            self.built.as_mut().filter(|_| self.settings.is_initialised)
        else {
            return Err("the FMU cannot step before it has been initialised".into());
        };
        if !(count >= 1.0 && (duration * rate - count).abs() <= STEP_TOLERANCE) {
            return Err(format!(
                "the communication step is {duration} s, but must be a multiple of {} s",
                1.0 / rate
            )
            .into());
        } else if !(..0.5).contains(&((from - time).abs() * rate)) {
            return Err(format!(
                "the step starts at {from} s, but the FMU is at {time} s; to go back, set a saved state"
            )
            .into());
        }
        for (value, (id, range)) in self
            .inputs
            .iter()
            .filter(|_| self.have_inputs_changed)
            .filter_map(|&it| Some((self.settings.values[it], signals[it]?)))
        {
            match range.filter(|_| !value.is_nan()) {
                // A controller's output may overshoot, and a pedal then stops at its end.
                Some([min, max]) => simulation.write(id, value.clamp(min, max))?,
                None => simulation.release(id)?,
            }
        }
        self.have_inputs_changed = false;
        (0..count as u64)
            .try_for_each(|_| Ok(simulation.step(&simulation.scripted_input().unwrap_or_default())?))
    }

    pub fn save(&mut self) -> Result<State> {
        Ok(State { snapshot: self.built()?.simulation.snapshot(), settings: self.settings.clone() })
    }

    pub fn restore(&mut self, state: &State) -> Result<()> {
        if state.settings.values.len() != self.settings.values.len() {
            return Err("this state is from another FMU".into());
        }
        (self.settings, self.have_parameters_changed, self.have_inputs_changed) =
            (state.settings.clone(), true, true);
        Ok(self.built()?.simulation.restore(&state.snapshot)?)
    }
}
