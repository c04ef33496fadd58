//! The table of all of a simulation's signals, and reading and writing them by id.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{JointState, Laps, RopeState, Simulation, SoftBodyState};
use crate::files::{InputError, InputErrorKind};
use crate::physics::World;
use crate::signals::{Direction, Getter, InputTarget, Signal, SignalId, SignalList};
use crate::vehicle::InputOverrides;
use crate::vehicle::demands::Demand;

type List = SignalList<Simulation>;

/// The descriptions of the `x`, `y` and `z` signals of a body, a soft body or a rope.
const POSITION: [&str; 3] =
    ["World x of its centre of mass.", "World y of its centre of mass.", "World z of its centre of mass."];

/// All of a simulation's signals, each with its getter at the same index.
pub(super) struct SignalTable {
    signals: Vec<Signal>,
    getters: Vec<Box<dyn Getter<Simulation>>>,
    ids: HashMap<String, SignalId, fnv::FnvBuildHasher>,
    /// For each vehicle and each of its input slots, the index of that slot's signal, if it has one.
    signal_of_slot: Vec<Vec<Option<usize>>>,
    /// The names of all the signals.
    names: Arc<[String]>,
    /// The indices of the signals that telemetry records.
    outputs: Vec<usize>,
    /// The names of those signals, in the same order.
    output_names: Arc<[String]>,
}

impl SignalTable {
    fn new(simulation: &Simulation) -> Self {
        let mut entries = declare_signals(simulation).entries;
        entries.sort_by_key(|(signal, _)| signal.edition);
        let (mut signals, getters): (Vec<Signal>, _) = entries.into_iter().unzip();
        let mut hasher = fnv::FnvHasher::default();
        signals.iter().for_each(|signal| signal.name.hash(&mut hasher));
        for (index, signal) in signals.iter_mut().enumerate() {
            signal.id = SignalId { index, table: hasher.finish() };
        }
        let outputs: Vec<usize> =
            (0..signals.len()).filter(|&index| signals[index].direction != Direction::Input).collect();
        let output_names = outputs.iter().map(|&index| signals[index].name.clone()).collect();
        // Of two signals with one name, the first is found.
        let ids = signals.iter().rev().map(|signal| (signal.name.clone(), signal.id)).collect();
        let mut signal_of_slot = vec![Vec::new(); simulation.drivers.len()];
        for (index, signal) in signals.iter().enumerate() {
            if let Some(InputTarget { vehicle, slot }) = signal.target {
                let slots = &mut signal_of_slot[vehicle];
                slots.resize(slots.len().max(slot + 1), None);
                slots[slot] = Some(index);
            }
        }
        let names = signals.iter().map(|signal| signal.name.clone()).collect();
        Self { signals, getters, ids, signal_of_slot, names, outputs, output_names }
    }

    /// The signal with this id, or an error if the id belongs to a different table.
    fn get(&self, id: SignalId) -> Result<&Signal, InputError> {
        let signal = self.signals.get(id.index).filter(|signal| signal.id == id);
        signal.ok_or_else(|| {
            InputError::new("the signal id is from a simulation with other signals")
                .of_kind(InputErrorKind::UnknownName)
        })
    }
}

/// Declares all of a simulation's signals. Every name that contains a user's text starts
/// with a fixed word, so that a spreadsheet cannot mistake it for a formula.
fn declare_signals(simulation: &Simulation) -> List {
    let mut list = List::new("Simulation").output(
        "time",
        "s",
        "Simulated time. It runs on through a reset.",
        |simulation, _| simulation.time(),
    );
    for (index, (vehicle, driver)) in simulation.state.vehicles.iter().zip(&simulation.drivers).enumerate() {
        let mut signals = List::new("Driver model")
            .include(vehicle.signals().of_vehicle(index), move |simulation| {
                &simulation.state.vehicles[index]
            });
        if simulation.state.automation[index].autopilot.has_path() {
            let offset = move |simulation: &Simulation, _: &World| {
                simulation.state.automation[index].autopilot.path_offset
            };
            signals = signals
                .output("path_offset", "m", "Distance to the left of the driver model's path.", offset)
                .since(4);
        }
        list = list.append(if driver.name.is_some() {
            signals.prefixed(&driver.prefix(), "vehicle_NAME_")
        } else {
            signals
        });
    }
    list = list.append(scene_signals(simulation));
    if simulation.laps().is_some() {
        list = list.include(Laps::signals(), |simulation| {
            simulation.state.laps.as_ref().expect("lap timing is never removed")
        });
    }
    if simulation.world().targets_hit().is_some() {
        let hits = |_: &Simulation, world: &World| world.targets_hit().map_or(0.0, f64::from);
        list = list.append(
            SignalList::new("Scenery")
                .output("targets_hit", "", "Number of targets that have been knocked down.", hits)
                .since(6),
        );
    }
    list.output(
        "solver_residual",
        "m/s",
        "Largest velocity error of any constraint in the solver's last pass; rad/s for an angular one.",
        |simulation, _| simulation.convergence().residual,
    )
    .output(
        "solver_iterations",
        "",
        "Number of passes that the solver made in the last step. This is always the last column.",
        |simulation, _| simulation.convergence().iterations.into(),
    )
    // `Telemetry::is_own_file` recognises a file by its last column.
    .since(u32::MAX)
}

/// Declares the signals of the scene's named bodies, soft bodies, ropes and joints.
fn scene_signals(simulation: &Simulation) -> List {
    const GROUP: &str = "Bodies, ropes and joints";
    let (registry, mut list) = (&simulation.registry, List::new(GROUP));
    let with_body_prefix =
        |name: &str, signals: List| signals.prefixed(&format!("body_{name}_"), "body_NAME_");
    // Skip the other vehicles' chassis, which come first among the named bodies and already have signals.
    let vehicle_count = simulation.drivers.iter().filter(|driver| driver.name.is_some()).count();
    for named in registry.bodies.iter().skip(vehicle_count) {
        let body = named.body;
        let signals =
            List::new(GROUP).vector("", "m", POSITION, move |_, world| world[body].pose().position.into());
        list = list.append(with_body_prefix(&named.name, signals));
    }
    for &index in &registry.soft_bodies {
        let state = move |world: &World| SoftBodyState::new(&world.soft().bodies[index], world);
        let signals = List::new(GROUP)
            .vector("", "m", POSITION, move |_, world| state(world).position)
            .output("volume", "m³", "Volume of a soft body; 0 for cloth.", move |_, world| {
                state(world).volume
            })
            .output("pressure", "Pa", "Gauge pressure in a soft body; 0 for cloth.", move |_, world| {
                state(world).pressure
            });
        list = list.append(with_body_prefix(&simulation.world().soft().bodies[index].name, signals));
    }
    for (index, named) in registry.ropes.iter().enumerate() {
        let state = move |simulation: &Simulation, world: &World| {
            RopeState::new(&simulation.registry.ropes[index], world)
        };
        let signals = List::new(GROUP)
            .vector("", "m", POSITION, move |simulation, world| state(simulation, world).position)
            .output("tension", "N", "Greatest force along a rope.", move |simulation, world| {
                state(simulation, world).tension
            });
        list = list.append(with_body_prefix(&named.name, signals));
    }
    for (index, named) in registry.joints.iter().enumerate() {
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
    /// Builds the table on first use, so that a simulation whose signals are never read does not pay for it.
    fn signal_table(&self) -> &SignalTable {
        self.signal_table.get_or_init(|| Arc::new(SignalTable::new(self)))
    }

    /// All the simulation's signals, in telemetry order. Those of a vehicle other than the main one start
    /// with `vehicle_NAME_`.
    pub fn signals(&self) -> &[Signal] {
        &self.signal_table().signals
    }

    /// Looks up a signal's id by its name.
    pub fn signal_id(&self, name: &str) -> Result<SignalId, InputError> {
        self.find_signal(name).ok_or_else(|| match self.why_missing(name) {
            Some(cause) => InputError::new(cause).of_kind(InputErrorKind::UnknownName),
            None => InputError::unknown("signal", name, self.signal_names()),
        })
    }

    /// The message for a signal that this simulation lacks, if its name shows which part is missing.
    fn why_missing(&self, name: &str) -> Option<String> {
        const SOURCES: [(&str, &str); 8] = [
            ("imu_", "[sensors.imu] in the vehicle's file"),
            ("gnss_", "[sensors.gnss] in the vehicle's file"),
            ("_sensed_speed", "[sensors.wheel_speed] in the vehicle's file"),
            ("sensed_steering", "[sensors.steering] in the vehicle's file"),
            ("range_", "[[sensors.range]] in the vehicle's file"),
            ("state_of_charge", "[battery] in the vehicle's file"),
            ("vectoring_moment", "[torque_vectoring] in the vehicle's file"),
            ("path_offset", "a `path` in the scenario"),
        ];
        let is_absent = |part: &str| !self.signal_names().iter().any(|known| known.contains(part));
        let source = SOURCES.iter().find(|(part, _)| name.contains(part) && is_absent(part));
        let cause = source.map(|(_, source)| format!("there is no signal `{name:.80}`: it needs {source}"));
        Demand::missing_actuator(name).or(cause)
    }

    /// Like `signal_id`, but it does not allocate an error.
    pub(crate) fn find_signal(&self, name: &str) -> Option<SignalId> {
        self.signal_table().ids.get(name).copied()
    }

    /// The name of each signal, by the index in its id.
    pub(crate) fn signal_names(&self) -> &Arc<[String]> {
        &self.signal_table().names
    }

    /// The value of a signal after the last step. It fails only if `id` is from a simulation with a different
    /// list of signals.
    pub fn read(&self, id: SignalId) -> Result<f64, InputError> {
        self.signal_table().get(id).map(|_| self.value(id))
    }

    /// Overrides an input signal from the next step on, in place of the value from [`step`](Self::step) or
    /// the vehicle's script. It fails if the signal is read-only or `value` is out of its range.
    ///
    /// The override holds until it is written again, [released](Self::release) or [reset](Self::reset), and
    /// is saved in snapshots. Writing one of `steering`, `steering_wheel` and `road_wheel_angle` releases the
    /// other two.
    pub fn write(&mut self, id: SignalId, value: f64) -> Result<(), InputError> {
        self.override_input(id, Some(value), false)
    }

    /// Ends the override that [`write`](Self::write) set, so that the input again comes from
    /// [`step`](Self::step) or the vehicle's script.
    pub fn release(&mut self, id: SignalId) -> Result<(), InputError> {
        self.override_input(id, None, false)
    }

    /// Where the values written to a signal go. It fails for a signal that cannot be written.
    pub(super) fn input_target(&self, id: SignalId) -> Result<InputTarget, InputError> {
        let Signal { name, target, .. } = self.signal_table().get(id)?;
        target.ok_or_else(|| InputError::new(format!("`{name}` is an output, and cannot be written")))
    }

    /// Sets the override of an input signal, or clears it if `value` is `None`. `is_assist` says whether it comes
    /// from the vehicle's own controller.
    pub(super) fn override_input(
        &mut self,
        id: SignalId,
        value: Option<f64>,
        is_assist: bool,
    ) -> Result<(), InputError> {
        let (target, Signal { name, range, .. }) = (self.input_target(id)?, &self.signals()[id.index]);
        let [min, max] = range.expect("an input has a range");
        if let Some(value) = value.filter(|value| !(min..=max).contains(value)) {
            return Err(InputError::new(format!("`{name}` must be from {min} to {max}, but is {value}")));
        }
        if let Some(value) = value.filter(|_| target.slot == InputOverrides::GEAR_SLOT) {
            let top_gear = self.state.vehicles[target.vehicle].forward_gears();
            if value != max && (value.fract() != 0.0 || value > top_gear.into()) {
                return Err(InputError::new(format!(
                    "`{name}` must be a whole number from {min} to {top_gear}, or {max} for automatic, but is {value}"
                )));
            }
        }
        if is_assist {
            self.state.automation[target.vehicle].assists.set(target.slot, value);
        } else {
            self.drivers[target.vehicle].written.set(target.slot, value);
        }
        Ok(())
    }

    /// Calls `visit` with the index and the value of each input signal that the last step had from outside, other
    /// than through its argument. A replay repeats the step with `release_all` and `hold`.
    pub(crate) fn for_each_written(&self, mut visit: impl FnMut(usize, f64)) {
        for (vehicle, driver) in self.drivers.iter().enumerate() {
            for (slot, value) in driver.recorded().held() {
                let signal = self.signal_table().signal_of_slot[vehicle].get(slot).copied().flatten();
                signal.into_iter().for_each(|index| visit(index, value));
            }
        }
    }

    /// Like `write`, but it clamps `value`, which must not be NaN.
    pub(crate) fn hold(&mut self, id: SignalId, value: f64) -> Result<(), InputError> {
        let (target, [min, max]) =
            (self.input_target(id)?, self.signals()[id.index].range.unwrap_or_default());
        self.drivers[target.vehicle].written.set(target.slot, Some(value.clamp(min, max)));
        Ok(())
    }

    /// Releases every written input but the steering, which must not snap back in a bend.
    pub(crate) fn release_all_but_steering(&mut self) {
        self.drivers.iter_mut().for_each(|driver| driver.written.clear_all_but_steering());
    }

    /// Releases every written input.
    pub(crate) fn release_all(&mut self) {
        self.drivers.iter_mut().for_each(|driver| driver.written.clear());
    }

    /// Like `read`, but unchecked: `id` must come from this simulation.
    pub(crate) fn value(&self, id: SignalId) -> f64 {
        let table = self.signal_table();
        debug_assert!(table.signals[id.index].id == id, "the id is from another table");
        table.getters[id.index](self, self.world())
    }

    /// The names of the telemetry columns. Each `Simulation` has its own `Arc`, so a change of address shows
    /// that the simulation has been rebuilt.
    pub(crate) fn output_names(&self) -> &Arc<[String]> {
        &self.signal_table().output_names
    }

    /// Replaces the contents of `row` with the outputs' values, in the order of `output_names`.
    pub(crate) fn read_outputs(&self, row: &mut Vec<f64>) {
        let table = self.signal_table();
        row.clear();
        row.extend(table.outputs.iter().map(|&index| table.getters[index](self, self.world())));
    }
}
