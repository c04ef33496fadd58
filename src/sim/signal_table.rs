//! The table of all of a simulation's signals, and reading and writing them by id.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{JointState, Laps, RopeState, Simulation, SoftBodyState};
use crate::files::{InputError, InputErrorKind};
use crate::physics::World;
use crate::signals::{Direction, Getter, Signal, SignalId, SignalList};

type List = SignalList<Simulation>;

const POSITION: [&str; 3] =
    ["World x of its centre of mass.", "World y of its centre of mass.", "World z of its centre of mass."];

pub(super) struct SignalTable {
    signals: Vec<Signal>,
    getters: Vec<Box<dyn Getter<Simulation>>>,
    /// The indices and the names of the signals that telemetry records.
    outputs: Vec<usize>,
    output_names: Arc<[String]>,
    /// The indices of the writable signals. Every vehicle has the same number, and they are in the vehicles' order.
    inputs: Vec<usize>,
}

impl SignalTable {
    fn new(simulation: &Simulation) -> Self {
        let (mut signals, getters): (Vec<Signal>, _) = declare(simulation).entries.into_iter().unzip();
        let mut hasher = fnv::FnvHasher::default();
        signals.iter().for_each(|signal| signal.name.hash(&mut hasher));
        for (index, signal) in signals.iter_mut().enumerate() {
            signal.id = SignalId { index, table: hasher.finish() };
        }
        let all_but =
            |direction| (0..signals.len()).filter(|&index| signals[index].direction != direction).collect();
        let (outputs, inputs): (Vec<usize>, _) = (all_but(Direction::Input), all_but(Direction::Output));
        let output_names = outputs.iter().map(|&index| signals[index].name.clone()).collect();
        Self { signals, getters, outputs, output_names, inputs }
    }

    fn get(&self, id: SignalId) -> Result<&Signal, InputError> {
        let signal = self.signals.get(id.index).filter(|signal| signal.id == id);
        signal.ok_or_else(|| {
            InputError::new("the signal id is from a simulation with other signals")
                .of_kind(InputErrorKind::UnknownName)
        })
    }
}

/// A fixed word starts each name that holds a user's text, so that a spreadsheet cannot take it for a formula.
fn declare(simulation: &Simulation) -> List {
    let mut list = List::new("Simulation").output(
        "time",
        "s",
        "Simulated time. It runs on through a reset.",
        |simulation, _| simulation.time(),
    );
    for (index, (vehicle, driver)) in simulation.state.vehicles.iter().zip(&simulation.drivers).enumerate() {
        let signals = match &driver.name {
            Some(name) => vehicle.signals().prefixed(&format!("vehicle_{name}_"), "vehicle_NAME_"),
            None => vehicle.signals(),
        };
        list = list.include(signals, move |simulation| &simulation.state.vehicles[index]);
    }
    list = list.append(scene_signals(simulation));
    if simulation.laps().is_some() {
        list = list
            .include(Laps::signals(), |simulation| simulation.state.laps.as_ref().expect("a circuit stays"));
    }
    // `Telemetry::is_own_file` relies on this being the last column.
    list.output(
        "solver_residual",
        "m/s",
        "Largest velocity error of any constraint in the solver's last pass; rad/s for an angular one.",
        |simulation, _| simulation.convergence().residual,
    )
}

fn scene_signals(simulation: &Simulation) -> List {
    const GROUP: &str = "Bodies, ropes and joints";
    let (names, mut list) = (&simulation.registry, List::new(GROUP));
    let of_body = |name: &str, signals: List| signals.prefixed(&format!("body_{name}_"), "body_NAME_");
    // The other vehicles' chassis come first among the named bodies, and have their vehicles' signals.
    let vehicle_count = simulation.drivers.iter().filter(|driver| driver.name.is_some()).count();
    for named in names.bodies.iter().skip(vehicle_count) {
        let body = named.body;
        let signals =
            List::new(GROUP).vector("", "m", POSITION, move |_, world| world[body].pose().position.into());
        list = list.append(of_body(&named.name, signals));
    }
    for &index in &names.soft_bodies {
        let state = move |world: &World| SoftBodyState::new(&world.soft().bodies[index], world);
        let signals = List::new(GROUP)
            .vector("", "m", POSITION, move |_, world| state(world).position)
            .output("volume", "m³", "Volume of a soft body; 0 for cloth.", move |_, world| {
                state(world).volume
            })
            .output("pressure", "Pa", "Gauge pressure in a soft body; 0 for cloth.", move |_, world| {
                state(world).pressure
            });
        list = list.append(of_body(&simulation.world().soft().bodies[index].name, signals));
    }
    for (index, named) in names.ropes.iter().enumerate() {
        let state = move |simulation: &Simulation, world: &World| {
            RopeState::new(&simulation.registry.ropes[index], world)
        };
        let signals = List::new(GROUP)
            .vector("", "m", POSITION, move |simulation, world| state(simulation, world).position)
            .output("tension", "N", "Greatest force along a rope.", move |simulation, world| {
                state(simulation, world).tension
            });
        list = list.append(of_body(&named.name, signals));
    }
    for (index, named) in names.joints.iter().enumerate() {
        const FORCE: [&str; 3] = [
            "Force on the joint's second body, along world x.",
            "Force on the joint's second body, along world y.",
            "Force on the joint's second body, along world z.",
        ];
        const TORQUE: [&str; 3] = [
            "Torque on the second body about the joint, round world x.",
            "Torque on the second body about the joint, round world y.",
            "Torque on the second body about the joint, round world z.",
        ];
        let state = move |simulation: &Simulation, world: &World| {
            JointState::new(&simulation.registry.joints[index], world)
        };
        let is_angular = named.coordinate.is_some_and(|axis| axis as usize >= 3);
        let position = "The joint's coordinate: an angle in rad with its whole turns, or a travel or distance in m. 0 for a fixed joint.";
        let signals = List::new(GROUP)
            .output("position", if is_angular { "rad" } else { "m" }, position, move |simulation, world| {
                state(simulation, world).position
            })
            .vector("force_", "N", FORCE, move |simulation, world| state(simulation, world).force)
            .vector("torque_", "N·m", TORQUE, move |simulation, world| state(simulation, world).torque);
        list = list.append(signals.prefixed(&format!("joint_{}_", named.name), "joint_NAME_"));
    }
    list
}

impl Simulation {
    /// Builds the table on first use, so that a simulation which nobody reads does not pay for it.
    fn signal_table(&self) -> &SignalTable {
        self.signal_table.get_or_init(|| Arc::new(SignalTable::new(self)))
    }

    /// Every signal, in telemetry order. Those of another vehicle start with `vehicle_NAME_`.
    pub fn signals(&self) -> &[Signal] {
        &self.signal_table().signals
    }

    /// Finds a signal by name. Do this before stepping: it searches the table, and reading by id does not.
    pub fn signal_id(&self, name: &str) -> Result<SignalId, InputError> {
        let found = self.signals().iter().find(|signal| signal.name == name).map(|signal| signal.id);
        found.ok_or_else(|| {
            InputError::unknown(
                "signal",
                name,
                &self.signals().iter().map(|signal| &signal.name).collect::<Vec<_>>(),
            )
        })
    }

    /// A signal's value after the last step. It fails only for the id of a simulation with other signals.
    pub fn read(&self, id: SignalId) -> Result<f64, InputError> {
        self.signal_table().get(id).map(|_| self.value(id))
    }

    /// Sets an input from the next step on, in place of what `step` or the vehicle's script gives for it.
    /// It holds until it is written again, [released](Self::release) or [reset](Self::reset), and is part of a snapshot.
    pub fn write(&mut self, id: SignalId, value: f64) -> Result<(), InputError> {
        self.override_input(id, Some(value))
    }

    /// Hands an input that was [written](Self::write) back to `step` or the vehicle's script.
    pub fn release(&mut self, id: SignalId) -> Result<(), InputError> {
        self.override_input(id, None)
    }

    fn override_input(&mut self, id: SignalId, value: Option<f64>) -> Result<(), InputError> {
        let table = self.signal_table();
        let Signal { name, range, .. } = table.get(id)?;
        let (Ok(input), Some([min, max])) = (table.inputs.binary_search(&id.index), *range) else {
            return Err(InputError::new(format!("`{name}` is an output, and cannot be written")));
        };
        if let Some(value) = value.filter(|value| !(min..=max).contains(value)) {
            return Err(InputError::new(format!("`{name}` must be from {min} to {max}, but is {value}")));
        }
        let per_vehicle = table.inputs.len() / self.drivers.len();
        self.drivers[input / per_vehicle].overrides.set(input % per_vehicle, value);
        Ok(())
    }

    /// As `read`, for an id that came from this simulation.
    pub(crate) fn value(&self, id: SignalId) -> f64 {
        let table = self.signal_table();
        debug_assert!(table.signals[id.index].id == id, "the id is from another table");
        table.getters[id.index](self, self.world())
    }

    /// The telemetry's columns. Each build of a simulation has its own `Arc`, so its address tells builds apart.
    pub(crate) fn output_names(&self) -> &Arc<[String]> {
        &self.signal_table().output_names
    }

    /// Fills `row` in the order of `output_names`.
    pub(crate) fn read_outputs(&self, row: &mut Vec<f64>) {
        let table = self.signal_table();
        row.clear();
        row.extend(table.outputs.iter().map(|&index| table.getters[index](self, self.world())));
    }
}
