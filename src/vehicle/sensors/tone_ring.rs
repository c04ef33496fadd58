//! A wheel-speed sensor: it times the teeth of a ring as they pass a pick-up, so it knows nothing between two
//! teeth, and lags more as the wheel slows.

use std::f64::consts::TAU;

use crate::math::limit_magnitude;
use crate::physics::dynamics::Shaft;
use crate::physics::{Id, World, save_state};

/// With no tooth for this long, the wheel counts as stopped, s.
const TIMEOUT: f64 = 0.25;

#[derive(Clone)]
pub struct ToneRing {
    shaft: Id<Shaft>,
    /// The angle from one tooth to the next, rad.
    pitch: f64,
    /// The shaft's angle after the last step, in pitches.
    position: f64,
    /// The number of the last tooth that passed, and the time since it did, s.
    latest: (f64, f64),
    /// The same for the last tooth that had passed at the previous sample.
    reference: (f64, f64),
    /// The speed at the previous sample, rad/s.
    speed: f64,
}

save_state!(ToneRing { position, latest, reference, speed; skip: shaft, pitch });

impl ToneRing {
    pub fn new(shaft: Id<Shaft>, teeth: u32) -> Self {
        let (position, latest, reference, speed) = Default::default();
        Self { shaft, pitch: TAU / f64::from(teeth), position, latest, reference, speed }
    }

    /// Starts again as if the shaft had long been turning at its present speed, and returns that speed.
    pub fn restart(&mut self, world: &World) -> f64 {
        let shaft = &world[self.shaft];
        self.position = shaft.angle / self.pitch;
        self.speed = if shaft.speed.abs() * TIMEOUT > self.pitch { shaft.speed } else { 0.0 };
        self.latest = (self.position, 0.0);
        self.reference = self.latest;
        self.speed
    }

    /// Notes the last tooth that passed during the step, with its time interpolated within that step.
    pub fn after_step(&mut self, world: &World) {
        let (before, now) = (self.position, world[self.shaft].angle / self.pitch);
        (self.position, self.latest.1, self.reference.1) =
            (now, self.latest.1 + world.dt(), self.reference.1 + world.dt());
        if now.floor() != before.floor() {
            let tooth = now.floor() + f64::from(now < before);
            self.latest = (tooth, world.dt() * (now - tooth) / (now - before));
        }
    }

    /// The mean speed over the teeth that have passed since the last sample, rad/s. If none has, the speed can
    /// be at most one pitch in the time since the last tooth.
    pub fn sample(&mut self) -> f64 {
        let ((tooth, age), (reference_tooth, reference_age)) = (self.latest, self.reference);
        self.speed = if reference_age > age {
            (tooth - reference_tooth) * self.pitch / (reference_age - age)
        } else if age < TIMEOUT {
            limit_magnitude(self.speed, self.pitch / age)
        } else {
            0.0
        };
        self.reference = self.latest;
        self.speed
    }
}
