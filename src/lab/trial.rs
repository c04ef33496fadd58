//! One vehicle on one ground, with the driver model at its controls.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::files::{InputError, Source};
use crate::math::Vec3;
use crate::sim::driver_model::{DriverModel, Line, Motion, Scale, clutch_pedal};
use crate::sim::{Error, Scenario, Simulation, Snapshot};
use crate::terrain::Terrain;
use crate::vehicle::{DriverInput, VehicleSpec};

/// A vehicle is at its top speed once it gains less than this, m/s, in this long, s.
const LEVELLED_OFF: (f64, f64) = (0.02, 5.0);
const LONGEST_RUN_UP: f64 = 300.0;

/// What is measured, and how.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub spec: &'a VehicleSpec,
    pub rate_hz: f64,
    pub stop: &'a AtomicBool,
}

impl Subject<'_> {
    pub fn scale(&self) -> Scale {
        Scale::of(self.spec)
    }
}

pub struct Trial<'a> {
    pub subject: Subject<'a>,
    pub simulation: Simulation,
    pub motion: Motion,
    pub driver: DriverModel,
    pub scale: Scale,
    steering_for: Box<dyn Fn(f64, f64) -> f64 + Send>,
}

pub struct Mark(Snapshot, Motion, DriverModel);

impl<'a> Trial<'a> {
    pub fn on_flat(subject: Subject<'a>) -> Result<Self, Error> {
        Self::on(subject, "ground.plane = {}")
    }

    /// `terrain` is the text of a terrain file.
    pub fn on(subject: Subject<'a>, terrain: &str) -> Result<Self, Error> {
        Self::on_terrain(subject, Terrain::of_text(Source::from_text("the test ground", terrain))?)
    }

    pub fn on_terrain(subject: Subject<'a>, terrain: Terrain) -> Result<Self, Error> {
        let mut scenario = Scenario::on(terrain);
        scenario.vehicle = Some(subject.spec.clone());
        let simulation = Simulation::new(&scenario, subject.rate_hz)?;
        let motion = Motion::of(&simulation, &Vec3::zeros());
        Ok(Self {
            subject,
            simulation,
            motion,
            driver: DriverModel::new(subject.scale()),
            scale: subject.scale(),
            steering_for: Box::new(subject.spec.steering_for()),
        })
    }

    pub fn dt(&self) -> f64 {
        1.0 / self.subject.rate_hz
    }

    /// Where only the pedal works the clutch, it works that too.
    pub fn step(&mut self, mut input: DriverInput) -> Result<(), Error> {
        input.clutch = clutch_pedal(self.subject.spec, &self.simulation);
        self.step_as_given(&input)
    }

    pub fn step_as_given(&mut self, input: &DriverInput) -> Result<(), Error> {
        if self.subject.stop.load(Relaxed) {
            return Err(InputError::new("the run was interrupted").into());
        }
        self.simulation.step(input)?;
        self.motion = Motion::of(&self.simulation, &self.motion.velocity);
        Ok(())
    }

    /// With traction control, which stands for a careful foot.
    pub fn pedals(&mut self, speed: f64) -> DriverInput {
        DriverInput {
            traction_control: 1.0,
            ..self.driver.pedals(speed, &self.motion, 1.0 / self.subject.rate_hz)
        }
    }

    pub fn steering(&self, curvature: f64) -> f64 {
        self.steering_at(curvature, self.motion.speed.max(0.1)).clamp(-1.0, 1.0)
    }

    /// The steering for a curvature if nothing slipped. It may lie beyond the lock.
    pub fn steering_at(&self, curvature: f64, speed: f64) -> f64 {
        (self.steering_for)(curvature, speed)
    }

    /// One step with these pedals.
    pub fn along(&mut self, line: Line, pedals: DriverInput) -> Result<(), Error> {
        let curvature = self.driver.follow(line, &self.motion, 1.0 / self.subject.rate_hz);
        self.step(DriverInput { steering: self.steering(curvature), ..pedals })
    }

    pub fn straight(&mut self, pedals: DriverInput) -> Result<(), Error> {
        self.along(Line::x_axis(&self.motion), pedals)
    }

    /// Full throttle along x, until it reaches `speed` or can go no faster. `watch` sees each step.
    pub fn run_up(&mut self, speed: f64, mut watch: impl FnMut(&Motion)) -> Result<(), Error> {
        let (start, mut best) = (self.motion.time, self.motion);
        while self.motion.speed < speed
            && self.motion.time < (best.time + LEVELLED_OFF.1).min(start + LONGEST_RUN_UP)
        {
            self.straight(DriverInput { throttle: 1.0, traction_control: 1.0, ..DriverInput::default() })?;
            watch(&self.motion);
            if self.motion.speed > best.speed + LEVELLED_OFF.0 * self.scale.speed {
                best = self.motion;
            }
        }
        Ok(())
    }

    /// Settles along x at `speed`, or if it cannot, at a round speed that it holds with ease. Returns which.
    pub fn cruise(&mut self, speed: f64) -> Result<f64, Error> {
        self.run_up(speed, |_| {})?;
        let speed = if self.motion.speed >= speed {
            speed
        } else {
            let kmh = (0.8 * self.motion.speed * 3.6).max(0.1);
            let round = if kmh >= 5.0 { 5.0 } else { 0.1 };
            (kmh / round).floor() * round / 3.6
        };
        self.hold(speed, 8.0).map(|()| speed)
    }

    pub fn hold(&mut self, speed: f64, seconds: f64) -> Result<(), Error> {
        let end = self.motion.time + seconds;
        while self.motion.time < end {
            let pedals = self.pedals(speed);
            self.straight(pedals)?;
        }
        Ok(())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.simulation.snapshot(), self.motion, self.driver.clone())
    }

    pub fn go_back(&mut self, mark: &Mark) -> Result<(), Error> {
        (self.motion, self.driver) = (mark.1, mark.2.clone());
        Ok(self.simulation.restore(&mark.0)?)
    }
}
