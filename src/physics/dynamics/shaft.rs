//! Bodies with one degree of freedom, and the rows that tie their speeds together.

use std::sync::Arc;

use super::Body;
use crate::math::Vec3;
use crate::physics::{Id, save_state, save_state_as_word};

#[derive(Clone, Debug)]
pub struct Shaft {
    pub name: Arc<str>,
    pub inverse_inertia: f64,
    /// In rad/s.
    pub speed: f64,
    pub angle: f64,
    /// For the coming step, which clears it, N·m.
    pub torque: f64,
}

save_state_as_word!(Id<Shaft>, |id| id.index() as u64, |from| Id::new(from.below(from.counts.shafts)));

save_state!(Shaft { speed, angle, torque; skip: name, inverse_inertia });

impl Shaft {
    pub fn new(name: &str, inertia: f64) -> Self {
        Self { name: name.into(), inverse_inertia: 1.0 / inertia, speed: 0.0, angle: 0.0, torque: 0.0 }
    }
}

/// The body that carries a coupling and takes its reaction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Housing {
    pub body: Id<Body>,
    /// In the body's axes. The body's spin along it, times its length, is taken from the slip.
    pub axis: Vec3,
}

save_state!(Housing { body, axis });

/// Opposes the slip `Σ weight · speed` of its shafts: a gear, a clutch, a brake or a damper.
/// Each shaft gets the coupling's torque times its weight.
#[derive(Clone, Debug)]
pub struct Coupling {
    pub shafts: Vec<(Id<Shaft>, f64)>,
    pub housing: Option<Housing>,
    /// At 0 the coupling is out of the solve, N·m.
    pub max_torque: f64,
    /// Slip for each unit of torque, rad/(N·m·s). At 0 it holds until `max_torque`.
    pub fluidity: f64,
    /// The slip that meets no torque, rad/s.
    pub free_slip: f64,
    /// In the last step, N·m.
    pub torque: f64,
}

save_state!(Coupling { shafts, housing, max_torque, fluidity, free_slip, torque });

impl Coupling {
    /// It carries nothing until it is given a `max_torque`.
    pub fn new(shafts: Vec<(Id<Shaft>, f64)>) -> Self {
        Self { shafts, housing: None, max_torque: 0.0, fluidity: 0.0, free_slip: 0.0, torque: 0.0 }
    }

    /// Without the housing's part.
    pub fn slip(&self, shafts: &[Shaft]) -> f64 {
        self.shafts.iter().map(|&(shaft, weight)| shafts[shaft.index()].speed * weight).sum()
    }
}
