//! The ways in which a sensor or an actuator can fail.

/// What a fault does to a sensor's reading or to an actuator's output, in that signal's unit.
#[derive(Clone, Copy, Debug)]
pub enum FaultEffect {
    /// It stays at this value, or with `None` at the value that it had when the fault began.
    Stuck(Option<f64>),
    Offset(f64),
    Scale(f64),
}

impl FaultEffect {
    /// The faulty value, from the one without the fault and the one that the last step gave.
    pub fn apply(self, healthy: f64, last: f64) -> f64 {
        match self {
            Self::Stuck(value) => value.unwrap_or(last),
            Self::Offset(offset) => healthy + offset,
            Self::Scale(factor) => healthy * factor,
        }
    }
}

/// A part of a vehicle that can fail.
#[derive(Clone, Copy, Debug)]
pub enum FaultSite {
    Steering,
    /// The brake of this index, counted over the vehicle and its trailer.
    Brake(usize),
    Sensor {
        sensor: usize,
        channel: usize,
    },
}
