//! The inputs beyond the driver's controls, such as one wheel's brake torque, and the set of values that a
//! program or a script holds on a vehicle's inputs.

use super::{CONTROLS, DriverInput, Gear};
use crate::physics::{SaveState, StateReader};
use crate::signals::{Direction, Getter, SignalList};

/// The declaration of an input that has a unit, and that takes effect only while it is given a value.
pub struct Demand {
    /// The signal's name, or for a brake or a motor the part that follows the wheel's name.
    pub name: &'static str,
    /// The slot in `InputOverrides`, or for brakes and motors the first of them. The motors' follow the brakes'.
    pub slot: usize,
    pub unit: &'static str,
    /// The values that are accepted. An actuator saturates at its own limit, well within them.
    pub range: [f64; 2],
    pub description: &'static str,
}

pub const STEERING_WHEEL: Demand = Demand {
    name: "steering_wheel",
    slot: InputOverrides::GEAR_SLOT + 1,
    unit: "rad",
    range: [-25.0, 25.0],
    description: "Hand-wheel angle, positive to the left. Writing it takes the place of `steering`, within the steering's lock and rate limit.",
};
pub const ROAD_WHEEL_ANGLE: Demand = Demand {
    name: "road_wheel_angle",
    slot: STEERING_WHEEL.slot + 1,
    unit: "rad",
    range: [-1.5, 1.5],
    description: "Mean steer angle of the first steered axle's wheels, without toe or bump steer. Writing it takes the place of `steering`.",
};
pub const TARGET_SPEED: Demand = Demand {
    name: "target_speed",
    slot: ROAD_WHEEL_ANGLE.slot + 1,
    unit: "m/s",
    range: [0.0, 200.0],
    description: "Speed that the driver model holds with the pedals, in place of `throttle`; backwards if the lever is in reverse. As with cruise control, `brake` suspends it.",
};
pub const THROTTLE_LIMIT: Demand = Demand {
    name: "throttle_limit",
    slot: TARGET_SPEED.slot + 1,
    unit: "",
    range: [0.0, 1.0],
    description: "Upper limit on the throttle that reaches the engine or motor. The gearbox still shifts by the pedal.",
};
pub const STEERING_TORQUE: Demand = Demand {
    name: "steering_torque_demand",
    slot: THROTTLE_LIMIT.slot + 1,
    unit: "N·m",
    range: [-1e3, 1e3],
    description: "Torque of the driver's hands on the hand wheel, positive to the left. Writing it takes the place of `steering` and frees the column, so 0 is hands off.",
};
pub const REAR_STEER_ANGLE: Demand = Demand {
    name: "rear_steer_angle",
    slot: STEERING_TORQUE.slot + 1,
    unit: "rad",
    range: [-1.5, 1.5],
    description: "Steer angle of the axles that have `active_steering`, positive to the left. Writing it takes the place of their `ratio_by_speed`, within their lock and rate limit.",
};
pub const BRAKE_DEMAND: Demand = Demand {
    name: "brake_demand",
    slot: REAR_STEER_ANGLE.slot + 1,
    unit: "N·m",
    range: [0.0, 1e7],
    description: "Brake torque in place of the pedal's share, through the actuator's lag. It saturates at the torque of full pedal.",
};
pub const DRIVE_DEMAND: Demand = Demand {
    name: "drive_demand",
    slot: BRAKE_DEMAND.slot,
    unit: "N·m",
    range: [-1e7, 1e7],
    description: "Torque of a wheel motor at its wheel, or at all the wheels of its side, positive forwards. It takes the place of the driver's controls, within the limits of the motor and the battery.",
};

impl Demand {
    /// Whether the signal called `name` is a demand that takes the place of the main vehicle's `steering`.
    pub fn steers(name: &str) -> bool {
        Self::OF_VEHICLE.iter().any(|demand| demand.name == name && STEERING_SLOTS.contains(&demand.slot))
    }

    /// The declaration of the signal `name`, judged by the name alone: a vehicle may still lack that input.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_of_wheel =
            |demand: &&Self| name.strip_suffix(demand.name).is_some_and(|wheel| wheel.ends_with('_'));
        let of_wheel = || [&BRAKE_DEMAND, &DRIVE_DEMAND].into_iter().find(is_of_wheel);
        Self::OF_VEHICLE.into_iter().find(|demand| demand.name == name).or_else(of_wheel)
    }

    /// The message for a signal that a vehicle lacks, if `name` is that of a demand on one wheel or track.
    pub fn missing_actuator(name: &str) -> Option<String> {
        let actuators = [("_brake_demand", "a brake"), ("_drive_demand", "a drive torque of its own")];
        actuators.into_iter().find_map(|(suffix, actuator)| {
            let wheel = name.strip_suffix(suffix)?;
            Some(format!("there is no signal `{name:.80}`: the vehicle has no wheel or track `{wheel:.60}` with {actuator}"))
        })
    }

    /// Declares the signal of this demand. `index` counts the slots from `slot`.
    pub(super) fn signal<P: 'static>(
        &self,
        index: usize,
        direction: Direction,
        get: impl Getter<P>,
    ) -> SignalList<P> {
        SignalList::new("Demands")
            .input(self.name, self.slot + index, direction, self.range, self.description, get)
            .with_unit(self.unit)
    }

    /// The demands that belong to a whole vehicle, and not to one wheel.
    pub const OF_VEHICLE: [&'static Self; 6] = [
        &STEERING_WHEEL,
        &ROAD_WHEEL_ANGLE,
        &TARGET_SPEED,
        &THROTTLE_LIMIT,
        &STEERING_TORQUE,
        &REAR_STEER_ANGLE,
    ];
}

/// The slot of `steering` in `CONTROLS`.
const STEERING_SLOT: usize = 0;
/// The four ways to steer, of which only one holds a value at a time.
const STEERING_SLOTS: [usize; 4] =
    [STEERING_SLOT, STEERING_WHEEL.slot, ROAD_WHEEL_ANGLE.slot, STEERING_TORQUE.slot];

/// Values held on one vehicle's inputs. Each replaces the driver's value until it is released. The slots are
/// the analogue controls in the order of `CONTROLS`, the gear lever, and then the demands.
#[derive(Clone, Debug, Default)]
pub struct InputOverrides {
    values: Vec<Option<f64>>,
    /// How many slots hold a value.
    count: usize,
}

impl InputOverrides {
    pub const GEAR_SLOT: usize = CONTROLS.len();

    /// `actuator_count` is the number of brakes and wheel motors.
    pub fn new(actuator_count: usize) -> Self {
        Self { values: vec![None; BRAKE_DEMAND.slot + actuator_count], count: 0 }
    }

    pub fn get(&self, slot: usize) -> Option<f64> {
        self.values[slot]
    }

    /// Each slot that holds a value, with that value.
    pub fn held(&self) -> impl Iterator<Item = (usize, f64)> {
        self.values.iter().enumerate().filter_map(|(slot, value)| Some((slot, (*value)?))).take(self.count)
    }

    pub fn steers(&self) -> bool {
        STEERING_SLOTS.iter().any(|&slot| self.values[slot].is_some())
    }

    /// Holds `value` on one input, or releases it. Holding one way to steer releases the others.
    pub fn set(&mut self, slot: usize, value: Option<f64>) {
        if value.is_some() && STEERING_SLOTS.contains(&slot) {
            STEERING_SLOTS.into_iter().for_each(|other| self.set(other, None));
        }
        let before = std::mem::replace(&mut self.values[slot], value);
        self.count = self.count + usize::from(value.is_some()) - usize::from(before.is_some());
    }

    /// Releases the demands on the brakes and the wheel motors.
    pub fn release_actuators(&mut self) {
        (BRAKE_DEMAND.slot..self.values.len()).for_each(|slot| self.set(slot, None));
    }

    /// Releases everything but the steering.
    pub fn clear_all_but_steering(&mut self) {
        (0..self.values.len())
            .filter(|slot| !STEERING_SLOTS.contains(slot))
            .for_each(|slot| self.set(slot, None));
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.count) > 0 {
            self.values.fill(None);
        }
    }

    /// Holds each value of `other` in place of this set's own. Slots that this set lacks are ignored.
    pub fn overlay(&mut self, other: &Self) {
        let slot_count = self.values.len();
        other
            .held()
            .filter(|(slot, _)| *slot < slot_count)
            .for_each(|(slot, value)| self.set(slot, Some(value)));
    }

    /// Replaces those of the driver's controls that hold a value here.
    pub fn applied_to(&self, mut input: DriverInput) -> DriverInput {
        for (slot, value) in self.held() {
            match CONTROLS.get(slot) {
                Some(control) => *(control.field)(&mut input) = value,
                None if slot == Self::GEAR_SLOT => input.gear = Gear::from_signal(value),
                None => break,
            }
        }
        input
    }
}

impl SaveState for InputOverrides {
    fn save(&self, out: &mut Vec<u64>) {
        self.values.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.values.load(from);
        self.count = self.values.iter().flatten().count();
    }
}
