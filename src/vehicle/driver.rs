//! Driver controls: the gear lever, the analogue inputs and their signal declarations.

use crate::physics::{save_state, save_state_as_word};
use crate::signals::{Direction, SignalList};

/// Position of the gear lever.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Gear {
    /// Automatic: the gearbox selects the forward gear.
    #[default]
    Drive,
    /// No gear is engaged.
    Neutral,
    /// Reverse gear. It engages once the forward speed is below 2 m/s.
    Reverse,
    /// Holds this forward gear, counted from 1.
    Manual(u8),
}

save_state_as_word!(Gear, |gear| gear.code().into(), |from| Self::from_code(
    from.next_below(Self::CODES) as u32
));

impl Gear {
    /// Number of distinct values of `code`.
    const CODES: usize = 258;
    /// Range of the `gear` input signal. The highest value selects `Drive`, as in the binary rig protocol.
    pub(crate) const SIGNAL_RANGE: [f64; 2] = [-1.0, 127.0];

    /// Converts a value of the `gear` signal, rounding it to the nearest gear.
    pub(crate) fn from_signal(value: f64) -> Self {
        if value.round() == Self::SIGNAL_RANGE[1] {
            Self::Drive
        } else {
            Self::from_number(value.round() as i32)
        }
    }

    /// The value of the `gear` signal that selects this position of the lever.
    pub(crate) fn to_signal(self) -> f64 {
        if self == Self::Drive { Self::SIGNAL_RANGE[1] } else { f64::from(self.code()) - 2.0 }
    }

    /// The encoding used in replays and snapshots: 0 is drive, 1 reverse, 2 neutral and 3 first gear.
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

    /// Converts a gear number: negative is reverse, 0 neutral and 1 first gear.
    pub(crate) fn from_number(number: i32) -> Self {
        match number {
            ..0 => Self::Reverse,
            0 => Self::Neutral,
            1.. => Self::Manual(number.min(u8::MAX.into()) as u8),
        }
    }

    /// Parses `D`, `N` or `R` in either case, or a gear number from -1 to 255.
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
    /// Formats the gear in the notation of input scripts.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Drive => write!(out, "D"),
            Self::Neutral => write!(out, "N"),
            Self::Reverse => write!(out, "R"),
            Self::Manual(gear) => write!(out, "{gear}"),
        }
    }
}

/// The driver's controls for one step. By default every control is released and the lever is in drive.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DriverInput {
    /// Steering as a fraction of full lock, from -1 to 1, positive to the left.
    pub steering: f64,
    /// Accelerator pedal, from 0 (released) to 1.
    pub throttle: f64,
    /// Brake pedal, from 0 (released) to 1.
    pub brake: f64,
    /// Handbrake lever, from 0 (released) to 1.
    pub handbrake: f64,
    /// Clutch pedal, from 0 (released, with the clutch engaged) to 1.
    pub clutch: f64,
    /// Position of the gear lever.
    pub gear: Gear,
    /// Turret traverse rate as a fraction of its maximum, from -1 to 1, positive to the left.
    pub turret: f64,
    /// Gun elevation rate as a fraction of its maximum, from -1 to 1, positive upwards.
    pub gun: f64,
    /// A value above 0.5 selects the low range. The range changes only below 2 m/s.
    pub low_range: f64,
    /// ABS: 1 on, -1 off, 0 as set in the vehicle file.
    pub abs: f64,
    /// Traction control: 1 on, -1 off, 0 as set in the vehicle file.
    pub traction_control: f64,
    /// A value above 0.5 makes the stabiliser hold the gun's direction in the world.
    pub stabiliser: f64,
    /// A value above 0.5 fires the gun whenever it is loaded.
    pub fire: f64,
    /// Stability control: 1 on, -1 off, 0 as set in the vehicle file.
    pub stability_control: f64,
    /// Whether the input comes from a script that has further columns, which the step then applies too.
    pub(crate) has_script_demands: bool,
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
    traction_control,
    stabiliser,
    fire,
    stability_control;
    skip: has_script_demands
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
        stabiliser: 0.0,
        fire: 0.0,
        stability_control: 0.0,
        has_script_demands: false,
    };

    pub(crate) fn signals() -> SignalList<Self> {
        CONTROLS.iter().enumerate().fold(SignalList::<Self>::new("Controls"), |list, (slot, control)| {
            let (range, field) = ([control.min, 1.0], control.field);
            list.input(control.name, slot, control.direction, range, control.description, move |input, _| {
                *field(&mut { *input })
            })
        })
    }

    /// Combines the inputs of two devices. Signed controls such as steering are summed, and unsigned ones
    /// such as pedals take the larger value. The gear comes from `self`.
    pub(crate) fn combined_with(mut self, mut other: Self) -> Self {
        for control in &CONTROLS {
            let (value, other_value) = ((control.field)(&mut self), *(control.field)(&mut other));
            *value = if control.min < 0.0 { *value + other_value } else { value.max(other_value) };
        }
        self
    }

    /// Rounds each analogue control to a multiple of `1 / CONTROL_STEPS`.
    pub(crate) fn quantised(mut self) -> Self {
        for control in &CONTROLS {
            let value = (control.field)(&mut self);
            *value = (*value * CONTROL_STEPS).round() as i32 as f64 / CONTROL_STEPS;
        }
        self
    }

    /// Clamps each analogue control to its range. NaN becomes 0, and manual gear 0 becomes neutral.
    pub(crate) fn clamped(mut self) -> Self {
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

/// Number of quantisation steps between 0 and 1 for a device's controls. Quantised values take few bytes in a
/// replay.
pub const CONTROL_STEPS: f64 = 1e5;

/// The declaration of an analogue input signal. Scripts, logs, rigs, profiles and replays all use its name.
pub struct Control {
    pub name: &'static str,
    /// The minimum value. The maximum is always 1.
    pub min: f64,
    direction: Direction,
    description: &'static str,
    /// Accessor for the control's field of `DriverInput`.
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

/// Every analogue control, in signal order.
pub const CONTROLS: [Control; 13] = [
    control!(steering, -1.0, Both, "Steering as a fraction of full lock, positive to the left."),
    control!(throttle, 0.0, Both, "Accelerator pedal; 0 is released."),
    control!(brake, 0.0, Both, "Brake pedal; 0 is released."),
    control!(handbrake, 0.0, Input, "Handbrake lever; 0 is released."),
    control!(clutch, 0.0, Input, "Clutch pedal; 0 is released, with the clutch engaged."),
    control!(turret, -1.0, Input, "Turret traverse rate as a fraction of its maximum, positive to the left."),
    control!(gun, -1.0, Input, "Gun elevation rate as a fraction of its maximum, positive upwards."),
    control!(low_range, 0.0, Input, "A value above 0.5 selects the low range, which engages below 2 m/s."),
    control!(abs, -1.0, Input, "ABS: 1 on, -1 off, 0 as set in the vehicle file."),
    control!(traction_control, -1.0, Input, "Traction control: 1 on, -1 off, 0 as set in the vehicle file."),
    control!(
        stabiliser,
        0.0,
        Input,
        "A value above 0.5 makes the stabiliser hold the gun's direction in the world."
    ),
    control!(fire, 0.0, Input, "A value above 0.5 fires the gun whenever it is loaded."),
    control!(
        stability_control,
        -1.0,
        Input,
        "Stability control: 1 on, -1 off, 0 as set in the vehicle file."
    ),
];
