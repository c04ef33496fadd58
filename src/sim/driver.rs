//! Combines the sources of one vehicle's input for each step.
//!
//! From the weakest to the strongest they are: the step's argument or the script's controls, the vehicle's own
//! controller, the script's demands, and the signals that a program has written.

use super::Script;
use super::autopilot::Autopilot;
use super::faults::Fault;
use crate::physics::{World, save_state};
use crate::vehicle::{DriverInput, InputOverrides, Vehicle};

/// What drives a vehicle from within the simulation, and so is part of its saved state.
#[derive(Clone)]
pub struct Automation {
    pub autopilot: Autopilot,
    /// The inputs that the vehicle's own controller holds.
    pub assists: InputOverrides,
}

save_state!(Automation { autopilot, assists });

/// What drives a vehicle from outside.
pub struct Driver {
    /// The vehicle's name, or `None` for the main vehicle.
    pub name: Option<String>,
    pub script: Option<Script>,
    /// The slot of each of the script's demands.
    pub script_slots: Vec<usize>,
    pub faults: Vec<Fault>,
    /// The inputs written as signals.
    pub written: InputOverrides,
    /// The script's demands and the written inputs, as the last step had them.
    external: InputOverrides,
    /// Those on top of the controller's.
    held: InputOverrides,
    /// The controls that the last `prepare` arrived at.
    pub input: DriverInput,
}

impl Driver {
    pub fn new(name: Option<String>, script: Option<Script>, vehicle: &Vehicle) -> Self {
        let [written, external, held] = [(); 3].map(|()| vehicle.no_overrides());
        let (script_slots, faults, input) = Default::default();
        Self { name, script, script_slots, faults, written, external, held, input }
    }

    /// What the names of this vehicle's signals start with.
    pub fn prefix(&self) -> String {
        self.name.as_ref().map_or(String::new(), |name| format!("vehicle_{name}_"))
    }

    /// The scripted input at `time`, s. With no script, the main vehicle coasts and any other stays parked.
    pub fn input_at(&self, time: f64) -> DriverInput {
        let idle = if self.name.is_some() { DriverInput::PARKED } else { DriverInput::default() };
        self.script.as_ref().map_or(idle, |script| script.at(time))
    }

    /// The values that a recording must hold to repeat the last step. Another vehicle runs its script again
    /// in a replay, but the main vehicle does not.
    pub fn recorded(&self) -> &InputOverrides {
        if self.name.is_none() { &self.external } else { &self.written }
    }

    /// Works out `input` for the step that starts at script time `time`, and passes the demands and faults to
    /// the vehicle. `given` is the main vehicle's input.
    #[inline]
    pub fn prepare(
        &mut self,
        given: &DriverInput,
        time: f64,
        automation: &mut Automation,
        vehicle: &mut Vehicle,
        world: &World,
    ) {
        let mut input = if self.name.is_none() { given.clamped() } else { self.input_at(time) };
        self.external.clear();
        if let Some(script) = self.script.as_ref().filter(|_| input.has_script_demands) {
            for (column, &slot) in script.demands.iter().zip(&self.script_slots) {
                self.external.set(slot, column.at(time));
            }
        }
        input.has_script_demands = false;
        self.external.overlay(&self.written);
        self.held.clear();
        self.held.overlay(&automation.assists);
        self.held.overlay(&self.external);
        input = self.held.applied_to(input);
        automation.autopilot.assist(&mut input, &self.held, vehicle, world);

        self.faults.iter().for_each(|fault| vehicle.set_fault(fault.site, None));
        for fault in self.faults.iter().filter(|fault| fault.is_active(time, world.dt())) {
            vehicle.set_fault(fault.site, Some(fault.effect));
        }
        input.steering = vehicle.take_demands(&self.held, input.steering);
        self.input = input;
    }
}
