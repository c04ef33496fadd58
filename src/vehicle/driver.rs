//! What a driver asks of a vehicle.

/// The gear lever.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Gear {
    /// The gearbox picks a forward gear.
    #[default]
    Drive,
    Neutral,
    Reverse,
    /// This forward gear, counted from 1.
    Manual(u8),
}

impl Gear {
    /// 0 is neutral, and below that is reverse.
    pub fn from_number(number: i32) -> Self {
        match number {
            ..0 => Self::Reverse,
            0 => Self::Neutral,
            1.. => Self::Manual(number.min(u8::MAX.into()) as u8),
        }
    }

    /// `D`, `N`, `R` or a whole number.
    pub fn parse(text: &str) -> Option<Self> {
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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DriverInput {
    /// From -1 to 1; positive is left.
    pub steering: f64,
    /// These four run from 0, released, to 1.
    pub throttle: f64,
    pub brake: f64,
    pub handbrake: f64,
    pub clutch: f64,
    pub gear: Gear,
    /// Slewing rates, from -1 to 1; positive is left, and up.
    pub turret: f64,
    pub gun: f64,
}

/// An analogue control, as scripts and rigs name it.
pub struct Control {
    pub name: &'static str,
    /// The greatest value is 1.
    pub least: f64,
    pub field: fn(&mut DriverInput) -> &mut f64,
}

pub const CONTROLS: [Control; 7] = [
    Control { name: "steering", least: -1.0, field: |input| &mut input.steering },
    Control { name: "throttle", least: 0.0, field: |input| &mut input.throttle },
    Control { name: "brake", least: 0.0, field: |input| &mut input.brake },
    Control { name: "handbrake", least: 0.0, field: |input| &mut input.handbrake },
    Control { name: "clutch", least: 0.0, field: |input| &mut input.clutch },
    Control { name: "turret", least: -1.0, field: |input| &mut input.turret },
    Control { name: "gun", least: -1.0, field: |input| &mut input.gun },
];
