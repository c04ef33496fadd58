//! What a driver asks of a vehicle.

use crate::physics::{save_state, save_state_as_word};
use crate::signals::{Direction, SignalList};

/// The gear lever.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Gear {
    /// The gearbox picks a forward gear.
    #[default]
    Drive,
    /// No gear.
    Neutral,
    /// Backwards.
    Reverse,
    /// This forward gear, counted from 1.
    Manual(u8),
}

save_state_as_word!(Gear, |gear| gear.code().into(), |from| Self::from_code(from.below(Self::CODES) as u32));

impl Gear {
    const CODES: usize = 258;
    /// The signal's highest value selects `Drive`, as in the binary rig protocol.
    pub(crate) const SIGNAL_RANGE: [f64; 2] = [-1.0, 127.0];

    /// Rounds to the nearest gear.
    fn from_signal(value: f64) -> Self {
        if value.round() == Self::SIGNAL_RANGE[1] {
            Self::Drive
        } else {
            Self::from_number(value.round() as i32)
        }
    }

    /// As replays store it: 0 is drive, 1 reverse, 2 neutral, and 3 first gear.
    pub(crate) fn code(self) -> u32 {
        match self {
            Self::Drive => 0,
            Self::Reverse => 1,
            Self::Neutral => 2,
            Self::Manual(gear) => 2 + u32::from(gear),
        }
    }

    pub(crate) fn from_code(code: u32) -> Self {
        if code == 0 { Self::Drive } else { Self::from_number(code.min(Self::CODES as u32) as i32 - 2) }
    }

    /// 0 is neutral, and below that is reverse.
    pub(crate) fn from_number(number: i32) -> Self {
        match number {
            ..0 => Self::Reverse,
            0 => Self::Neutral,
            1.. => Self::Manual(number.min(u8::MAX.into()) as u8),
        }
    }

    /// `D`, `N`, `R` or a whole number.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        match text {
            "D" | "d" => Some(Self::Drive),
            "N" | "n" => Some(Self::Neutral),
            "R" | "r" => Some(Self::Reverse),
            _ => {
                let number = text
                    .parse()
                    .ok()
                    .filter(|number: &f64| number.fract() == 0.0 && (-1.0..=255.0).contains(number));
                number.map(|number| Self::from_number(number as i32))
            }
        }
    }
}

impl std::fmt::Display for Gear {
    /// As a script writes it.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Drive => write!(out, "D"),
            Self::Neutral => write!(out, "N"),
            Self::Reverse => write!(out, "R"),
            Self::Manual(gear) => write!(out, "{gear}"),
        }
    }
}

/// The controls for one step. The default is all released, in drive.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DriverInput {
    /// From -1 to 1; positive is left.
    pub steering: f64,
    /// From 0, released, to 1.
    pub throttle: f64,
    /// From 0, released, to 1.
    pub brake: f64,
    /// From 0, released, to 1.
    pub handbrake: f64,
    /// The pedal, from 0, released, to 1.
    pub clutch: f64,
    /// The lever.
    pub gear: Gear,
    /// The slewing rate, from -1 to 1; positive is left.
    pub turret: f64,
    /// The elevating rate, from -1 to 1; positive is up.
    pub gun: f64,
    /// Above 0.5 it asks for the low range, which goes in at a walking pace.
    pub low_range: f64,
    /// 1 switches it on, -1 off, and 0 leaves it as the vehicle's file has it.
    pub abs: f64,
    /// The same.
    pub traction_control: f64,
}

save_state!(DriverInput {
    steering,
    throttle,
    brake,
    handbrake,
    clutch,
    gear,
    turret,
    gun,
    low_range,
    abs,
    traction_control
});

impl DriverInput {
    pub(crate) const PARKED: Self = Self {
        steering: 0.0,
        throttle: 0.0,
        brake: 1.0,
        handbrake: 1.0,
        clutch: 0.0,
        gear: Gear::Neutral,
        turret: 0.0,
        gun: 0.0,
        low_range: 0.0,
        abs: 0.0,
        traction_control: 0.0,
    };

    pub(crate) fn signals() -> SignalList<Self> {
        CONTROLS.iter().fold(SignalList::<Self>::new("Controls"), |list, control| {
            let (range, field) = ([control.min, 1.0], control.field);
            list.input(control.name, control.direction, range, control.description, move |input, _| {
                *field(&mut { *input })
            })
        })
    }

    /// Two devices at once: steering adds up, and the deeper pedal wins. The gear is this one's.
    pub(crate) fn with(mut self, mut other: Self) -> Self {
        for control in &CONTROLS {
            let (ours, theirs) = ((control.field)(&mut self), *(control.field)(&mut other));
            *ours = if control.min < 0.0 { *ours + theirs } else { ours.max(theirs) };
        }
        self
    }

    /// To the nearest of the `CONTROL_STEPS`.
    pub(crate) fn rounded(mut self) -> Self {
        for control in &CONTROLS {
            let value = (control.field)(&mut self);
            *value = (*value * CONTROL_STEPS).round() as i32 as f64 / CONTROL_STEPS;
        }
        self
    }

    /// With every control within its range. One that is no number is released.
    pub(crate) fn bounded(mut self) -> Self {
        for control in &CONTROLS {
            let value = (control.field)(&mut self);
            *value = if value.is_nan() { 0.0 } else { value.clamp(control.min, 1.0) };
        }
        if self.gear == Gear::Manual(0) {
            self.gear = Gear::Neutral;
        }
        self
    }
}

/// A device's controls move in this many steps from 0 to 1, which a replay stores in few bytes.
pub const CONTROL_STEPS: f64 = 1e5;

/// The declaration of an analogue input signal. Scripts, logs, rigs, profiles and replays all go by these names.
pub struct Control {
    pub name: &'static str,
    /// The lowest value. The highest is 1.
    pub min: f64,
    direction: Direction,
    description: &'static str,
    pub field: fn(&mut DriverInput) -> &mut f64,
}

/// Declares the control whose name is that of its field in `DriverInput`.
macro_rules! control {
    ($field:ident, $min:expr, $direction:ident, $description:expr) => {
        Control {
            name: stringify!($field),
            min: $min,
            direction: Direction::$direction,
            description: $description,
            field: |input| &mut input.$field,
        }
    };
}

pub const CONTROLS: [Control; 10] = [
    control!(steering, -1.0, Both, "Steering as a share of full lock, positive to the left."),
    control!(throttle, 0.0, Both, "Accelerator pedal; 0 is released."),
    control!(brake, 0.0, Both, "Brake pedal; 0 is released."),
    control!(handbrake, 0.0, Input, "Handbrake lever; 0 is released."),
    control!(clutch, 0.0, Input, "Clutch pedal; 0 is released, with the clutch engaged."),
    control!(turret, -1.0, Input, "Turret traverse rate as a share of its fastest, positive to the left."),
    control!(gun, -1.0, Input, "Gun elevation rate as a share of its fastest, positive upwards."),
    control!(low_range, 0.0, Input, "Above 0.5 it selects the low range, which engages below 2 m/s."),
    control!(abs, -1.0, Input, "ABS: 1 on, -1 off, 0 as the vehicle's file has it."),
    control!(
        traction_control,
        -1.0,
        Input,
        "Traction control: 1 on, -1 off, 0 as the vehicle's file has it."
    ),
];

/// Input signals that a program has written. Each replaces the driver's or the script's value until it is released.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputOverrides {
    controls: [Option<f64>; CONTROLS.len()],
    gear: Option<Gear>,
}

impl InputOverrides {
    /// `slot` counts a vehicle's writable signals in order: the controls, and then the gear lever.
    /// `value` is within the signal's range, or `None` to release it.
    pub fn set(&mut self, slot: usize, value: Option<f64>) {
        match self.controls.get_mut(slot) {
            Some(control) => *control = value,
            None => self.gear = value.map(Gear::from_signal),
        }
    }

    #[inline]
    pub fn applied_to(&self, mut input: DriverInput) -> DriverInput {
        for (control, value) in CONTROLS.iter().zip(self.controls) {
            value.into_iter().for_each(|value| *(control.field)(&mut input) = value);
        }
        DriverInput { gear: self.gear.unwrap_or(input.gear), ..input }
    }
}
