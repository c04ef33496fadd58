//! The harness for manoeuvres and log fitting: one vehicle on one terrain, controlled by the driver model.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::files::{InputError, Source};
use crate::math::Vec3;
use crate::sim::driver_model::{ChassisMotion, DriverModel, FroudeScale, PathPoint, clutch_pedal};
use crate::sim::{Error, Scenario, Simulation, Snapshot};
use crate::terrain::Terrain;
use crate::vehicle::{DriverInput, VehicleSpec};

/// A vehicle is at its top speed once it gains less than `MIN_SPEED_GAIN` (m/s) in `SPEED_GAIN_WINDOW` (s).
const MIN_SPEED_GAIN: f64 = 0.02;
const SPEED_GAIN_WINDOW: f64 = 5.0;
/// Time limit for accelerating to a speed, s.
const MAX_ACCELERATION_TIME: f64 = 300.0;

/// The vehicle under test, with the physics rate and the flag that interrupts its runs.
#[derive(Clone, Copy)]
pub struct VehicleUnderTest<'a> {
    pub spec: &'a VehicleSpec,
    pub rate_hz: f64,
    pub stop: &'a AtomicBool,
}

impl VehicleUnderTest<'_> {
    /// The Froude scale by which tests shrink for a vehicle smaller than full size.
    pub fn scale(&self) -> FroudeScale {
        FroudeScale::of(self.spec)
    }
}

/// A running simulation of the vehicle under test, with the driver model that controls it.
pub struct Trial<'a> {
    pub subject: VehicleUnderTest<'a>,
    pub simulation: Simulation,
    /// The chassis' motion after the last step.
    pub motion: ChassisMotion,
    pub driver: DriverModel,
    pub scale: FroudeScale,
    /// Maps a path curvature (1/m) and a speed (m/s) to the steering input, assuming no slip.
    steering_for: Box<dyn Fn(f64, f64) -> f64 + Send>,
}

/// A saved state of a `Trial`, from which to repeat a run.
pub struct Checkpoint(Snapshot, ChassisMotion, DriverModel);

impl<'a> Trial<'a> {
    pub fn on_flat(subject: VehicleUnderTest<'a>) -> Result<Self, Error> {
        Self::on_terrain_toml(subject, "ground.plane = {}")
    }

    /// Starts a trial on the terrain that the TOML text `terrain` describes.
    pub fn on_terrain_toml(subject: VehicleUnderTest<'a>, terrain: &str) -> Result<Self, Error> {
        Self::on_terrain(subject, Terrain::from_source(Source::from_text("the test ground", terrain))?)
    }

    pub fn on_terrain(subject: VehicleUnderTest<'a>, terrain: Terrain) -> Result<Self, Error> {
        Self::start(subject, terrain, 0.0)
    }

    /// Like `on_terrain_toml`, but the vehicle starts rolling steadily at `speed`, m/s.
    pub fn rolling(subject: VehicleUnderTest<'a>, terrain: &str, speed: f64) -> Result<Self, Error> {
        Self::start(subject, Terrain::from_source(Source::from_text("the test ground", terrain))?, speed)
    }

    fn start(subject: VehicleUnderTest<'a>, terrain: Terrain, speed: f64) -> Result<Self, Error> {
        let mut scenario = Scenario::from_terrain(terrain);
        (scenario.vehicle, scenario.initial_speed.speed) = (Some(subject.spec.clone()), speed);
        let simulation = Simulation::new(&scenario, subject.rate_hz)?;
        let motion = simulation.chassis_motion(&Vec3::zeros());
        Ok(Self {
            subject,
            simulation,
            motion,
            driver: DriverModel::new(subject.spec),
            scale: subject.scale(),
            steering_for: Box::new(subject.spec.kinematic_steering()),
        })
    }

    pub fn dt(&self) -> f64 {
        1.0 / self.subject.rate_hz
    }

    /// Takes one step. On a vehicle with a manual clutch, the driver model operates the clutch pedal.
    pub fn step(&mut self, mut input: DriverInput) -> Result<(), Error> {
        input.clutch = clutch_pedal(self.subject.spec, || self.simulation.dashboard().unwrap_or_default());
        self.step_as_given(&input)
    }

    /// Takes one step with exactly `input`.
    pub fn step_as_given(&mut self, input: &DriverInput) -> Result<(), Error> {
        if self.subject.stop.load(Relaxed) {
            return Err(InputError::new("the run was interrupted").into());
        }
        self.simulation.step(input)?;
        self.motion = self.simulation.chassis_motion(&self.motion.velocity);
        Ok(())
    }

    /// The driver model's pedal inputs to hold `speed` (m/s). Traction control is on, to represent a driver
    /// who avoids wheelspin. Call it once for each step, since it advances the controller's integrator.
    pub fn pedals(&mut self, speed: f64) -> DriverInput {
        DriverInput {
            traction_control: 1.0,
            ..self.driver.pedals(speed, &self.motion, 1.0 / self.subject.rate_hz)
        }
    }

    /// The no-slip steering input for `curvature` (1/m) at the current speed, limited to full lock.
    pub fn steering(&self, curvature: f64) -> f64 {
        self.steering_at(curvature, self.motion.speed.max(0.1)).clamp(-1.0, 1.0)
    }

    /// The no-slip steering input for `curvature` (1/m) at `speed` (m/s). It may exceed full lock, which is
    /// 1.
    pub fn steering_at(&self, curvature: f64, speed: f64) -> f64 {
        (self.steering_for)(curvature, speed)
    }

    /// Takes one step with `pedals`, while the driver model steers onto `line`.
    pub fn step_along(&mut self, line: PathPoint, pedals: DriverInput) -> Result<(), Error> {
        let curvature = self.driver.follow_path(line, &self.motion, 1.0 / self.subject.rate_hz);
        self.step(DriverInput { steering: self.steering(curvature), ..pedals })
    }

    /// Takes one step with `pedals`, while the driver model steers along the world's x axis.
    pub fn step_straight(&mut self, pedals: DriverInput) -> Result<(), Error> {
        self.step_along(PathPoint::on_x_axis(&self.motion), pedals)
    }

    /// Drives along x at full throttle until the vehicle reaches `speed` (m/s) or stops gaining speed.
    /// `watch` is called after each step.
    pub fn accelerate_to(&mut self, speed: f64, mut watch: impl FnMut(&ChassisMotion)) -> Result<(), Error> {
        let (start, mut best) = (self.motion.time, self.motion);
        while self.motion.speed < speed
            && self.motion.time < (best.time + SPEED_GAIN_WINDOW).min(start + MAX_ACCELERATION_TIME)
        {
            self.step_straight(DriverInput {
                throttle: 1.0,
                traction_control: 1.0,
                ..DriverInput::default()
            })?;
            watch(&self.motion);
            if self.motion.speed > best.speed + MIN_SPEED_GAIN * self.scale.speed {
                best = self.motion;
            }
        }
        Ok(())
    }

    /// Settles at `speed` (m/s) along x, and returns the speed held. A vehicle that cannot reach `speed`
    /// holds 80% of its top speed, rounded down to a multiple of 5 km/h (or of 0.1 km/h, below 5 km/h).
    pub fn cruise(&mut self, speed: f64) -> Result<f64, Error> {
        self.accelerate_to(speed, |_| {})?;
        let speed = if self.motion.speed >= speed {
            speed
        } else {
            let kmh = (0.8 * self.motion.speed * 3.6).max(0.1);
            let increment = if kmh >= 5.0 { 5.0 } else { 0.1 };
            (kmh / increment).floor() * increment / 3.6
        };
        self.hold_speed(speed, 8.0).map(|()| speed)
    }

    /// Holds `speed` (m/s) along x for `seconds`.
    pub fn hold_speed(&mut self, speed: f64, seconds: f64) -> Result<(), Error> {
        let end = self.motion.time + seconds;
        while self.motion.time < end {
            let pedals = self.pedals(speed);
            self.step_straight(pedals)?;
        }
        Ok(())
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.simulation.snapshot(), self.motion, self.driver.clone())
    }

    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        (self.motion, self.driver) = (checkpoint.1, checkpoint.2.clone());
        Ok(self.simulation.restore(&checkpoint.0)?)
    }
}
