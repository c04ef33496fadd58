//! Drives a vehicle through a log: from the log's first state, with its steering, and with its pedals or at its speed.

use std::sync::atomic::Ordering::Relaxed;

use super::follower::{Follower, SpeedTrace};
use super::trace::{Trace, delay_of, turned};
use crate::files::InputError;
use crate::lab::log::{Log, Pedals};
use crate::lab::series::Regression;
use crate::lab::trial::VehicleUnderTest;
use crate::math::Vec2;
use crate::signals::SignalId;
use crate::sim::driver_model::{FroudeScale, clutch_pedal};
use crate::sim::{Error, PlanarMotion, Scenario, Script, Simulation};
use crate::terrain::Terrain;
use crate::vehicle::demands::Demand;
use crate::vehicle::{Gear, LoggerSpec};

/// Below this speed a log counts as standing, m/s at full size.
const STANDING_SPEED: f64 = 0.5;
/// Before time zero the vehicle is held in the log's first motion for this long, so that its body leans and its tyres
/// deflect, s.
const LEAD_IN: f64 = 1.5;
/// A state is read from a straight line through the samples within this time of it, s. The speed changes more slowly
/// than the others.
const SPEED_SPAN: f64 = 0.3;
const LATERAL_SPAN: f64 = 0.1;
/// A restart ends a slide beyond this ratio of `vy` to `vx`, even if the log has no `vy` to restart from.
const SPIN_RATIO: f64 = 0.2;

/// How a message about the speed at time zero starts.
const SPEED_KEY: &str = "`initial_speed`";

/// A log that is ready to be driven, any number of times.
pub struct LoggedDrive<'a> {
    pub log: &'a Log,
    terrain: &'a Terrain,
    speed: Option<SpeedTrace>,
    /// The intervals in which the speed is followed because the log brakes but has no brake.
    pub braking: Vec<[f64; 2]>,
}

/// How one run through a log is made.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub subject: VehicleUnderTest<'a>,
    pub logger: &'a LoggerSpec,
    /// The time after which the vehicle is put back into the log's motion, s, or `None` to drive in one piece.
    pub window: Option<f64>,
}

impl<'a> LoggedDrive<'a> {
    pub fn new(log: &'a Log, terrain: &'a Terrain) -> Self {
        let speed =
            log.channel("vx").filter(|_| log.pedals != Pedals::Logged).map(|vx| SpeedTrace::new(&vx.samples));
        let braking = speed
            .as_ref()
            .filter(|_| log.pedals == Pedals::LoggedThrottle)
            .map(SpeedTrace::braking_intervals);
        Self { log, terrain, speed, braking: braking.unwrap_or_default() }
    }

    /// The logger through which a run is seen, given the vehicle's. A replay was recorded by an ideal one.
    pub fn logger(&self, of_vehicle: &LoggerSpec) -> LoggerSpec {
        if self.log.terrain.is_some() { LoggerSpec::default() } else { *of_vehicle }
    }

    /// Whether `time` lies in one of the `braking` intervals.
    pub fn is_braking(&self, time: f64) -> bool {
        self.braking
            .get(self.braking.partition_point(|interval| interval[1] < time))
            .is_some_and(|next| next[0] <= time)
    }

    /// The length of all the `braking` intervals, s.
    pub fn braking_time(&self) -> f64 {
        self.braking.iter().map(|[from, to]| to - from).sum()
    }

    /// Drives the whole log. `watch` sees the simulation at time zero and after each step.
    pub fn run(&self, run: Run, mut watch: impl FnMut(&Simulation)) -> Result<Trace, Error> {
        let logger = self.logger(run.logger);
        let mut driver = LogDriver::start(self, Run { logger: &logger, ..run })?;
        let mut trace = Trace::for_log(self.log, &driver.simulation)?;
        let (dt, mut resumptions) = (1.0 / run.subject.rate_hz, self.log.resumptions.iter().peekable());
        let (last_step, mut window_end) = ((self.log.duration / dt - 1e-6).ceil() as u64, run.window);
        // After a gap the vehicle must be in the log's motion by the first row of the trace that is read.
        let lead = (trace.steps_per_row + 1) as f64 * dt + logger.delay.max(logger.velocity_delay).max(0.0);
        for step in 0..=last_step.next_multiple_of(trace.steps_per_row) {
            let time = step as f64 * dt;
            if step > 0 {
                // A row holds the input of the step that ended at the row's time.
                driver.step(time)?;
            }
            if step % trace.steps_per_row == 0 {
                trace.record(&driver.simulation);
            }
            if step <= last_step {
                watch(&driver.simulation);
            }
            // A restart comes after the readings, in which it would show as an acceleration.
            if let Some(&resumption) = resumptions.next_if(|&&resumption| resumption < time + lead) {
                driver.restart(resumption, true);
            } else if window_end.is_some_and(|end| time >= end) {
                driver.restart(time, false);
                window_end = run.window.map(|window| time + window);
            }
        }
        Ok(trace)
    }

    /// The motion of the centre of mass that the log shows at `time`. What it does not show is taken from `present`.
    fn motion_at(&self, time: f64, logger: &LoggerSpec, present: PlanarMotion) -> PlanarMotion {
        let read = |name: &str, span: f64| {
            let (curve, time) = (&self.log.channel(name)?.samples, time + delay_of(name, logger));
            let [from, to] =
                [time - span, time + span].map(|end| curve.points.partition_point(|point| point[0] < end));
            let value =
                if to - from > 2 { Regression::of(&curve.points[from..to]).at(time) } else { curve.at(time) };
            Some(value - logger.offset.of(name))
        };
        let lateral = |name: &str| read(name, LATERAL_SPAN).filter(|_| self.log.is_steered());
        let Some(speed) = read("vx", SPEED_SPAN) else { return present };
        let from_ay = || Some(lateral("ay")? / speed).filter(|_| speed.abs() > 4.0 * STANDING_SPEED);
        let yaw_rate = lateral("yaw_rate").or_else(from_ay).unwrap_or(present.yaw_rate);
        let sideways =
            lateral("vy").or_else(|| Some(speed.abs() * libm::tan(lateral("side_slip")?.clamp(-1.0, 1.0))));
        let velocity = turned(Vec2::new(speed, sideways.unwrap_or(0.0)), logger.heading);
        let own_vy = if present.vy.abs() < SPIN_RATIO * speed.abs() { present.vy } else { 0.0 };
        PlanarMotion {
            vx: velocity.x + yaw_rate * logger.lever_arm.y,
            vy: if sideways.is_some() { velocity.y - yaw_rate * logger.lever_arm.x } else { own_vy },
            yaw_rate,
        }
    }
}

/// One simulation on its way through a log.
struct LogDriver<'a> {
    drive: &'a LoggedDrive<'a>,
    run: Run<'a>,
    simulation: Simulation,
    /// The signal of the logged steering angle, with the greatest angle that it takes.
    steering: Option<(SignalId, f64)>,
    /// The rate of change of `vx` in the last step, m/s².
    acceleration: f64,
    follower: Follower,
    has_logged_clutch: bool,
    standing_speed: f64,
}

impl<'a> LogDriver<'a> {
    /// Builds the simulation, and brings it to the log's first state.
    fn start(drive: &'a LoggedDrive, run: Run<'a>) -> Result<Self, Error> {
        let (log, spec) = (drive.log, run.subject.spec);
        let (first, standing_speed) = (
            drive.motion_at(0.0, run.logger, PlanarMotion::default()),
            STANDING_SPEED * FroudeScale::of(spec).speed,
        );
        let mut scenario = Scenario::from_terrain(drive.terrain.clone());
        scenario.vehicle = Some(spec.clone());
        scenario.script = Some(Script { gears: vec![(0.0, log.controls.at(0.0).gear)], ..Script::default() });
        let is_moving = first.vx.abs() > standing_speed;
        scenario.initial_speed.speed = if is_moving { first.vx } else { 0.0 };
        let simulation = Simulation::new(&scenario, run.subject.rate_hz).map_err(|error| match error {
            Error::Input(error) if error.message().starts_with(SPEED_KEY) => {
                let cause = error.message().replacen(SPEED_KEY, "the log's first speed", 1);
                log.error(format!("{cause}; check the speed's unit and the vehicle's gears")).into()
            }
            other => other,
        })?;
        let steering = log.steering_angle.as_ref().map(|(name, _)| {
            let demand = Demand::named(name).expect("each steering angle is a demand");
            simulation.signal_id(name).map(|id| (id, demand.range[1]))
        });
        let mut driver = Self {
            drive,
            run,
            steering: steering.transpose()?,
            acceleration: 0.0,
            follower: Follower::new(spec, &simulation),
            has_logged_clutch: log.has("clutch"),
            standing_speed,
            simulation,
        };
        if is_moving {
            let home = driver.simulation.chassis_motion(&Default::default()).pose;
            for _ in 0..(LEAD_IN * run.subject.rate_hz) as u64 {
                driver.simulation.return_to(&home);
                driver.simulation.impose_motion(drive.motion_at(
                    0.0,
                    run.logger,
                    driver.simulation.planar_motion(),
                ));
                driver.step(0.0)?;
            }
            driver.simulation.restart_clock();
        }
        Ok(driver)
    }

    /// Takes one step with the log's inputs at `time`.
    fn step(&mut self, time: f64) -> Result<(), Error> {
        let (log, Run { subject, logger, .. }) = (self.drive.log, self.run);
        if subject.stop.load(Relaxed) {
            return Err(InputError::new("the run was interrupted").into());
        }
        let mut input = log.controls.at(time);
        if let (Some((name, angle)), Some((id, limit))) = (&log.steering_angle, self.steering) {
            self.simulation.write(id, (angle.at(time) - logger.offset.of(name)).clamp(-limit, limit))?;
        }
        let logged_time = time + logger.velocity_delay;
        match self
            .drive
            .speed
            .as_ref()
            .filter(|_| log.pedals == Pedals::FollowSpeed || self.drive.is_braking(logged_time))
        {
            Some(speed) => {
                let [speed, slope] = speed.at(logged_time);
                if log.controls.gears.is_empty() && speed < -0.5 * self.standing_speed {
                    input.gear = Gear::Reverse;
                }
                let sense = if input.gear == Gear::Reverse { -1.0 } else { 1.0 };
                let wanted = [speed, slope].map(|it| sense * it);
                let actual = [self.simulation.planar_motion().vx, self.acceleration].map(|it| sense * it);
                [input.throttle, input.brake] = self.follower.pedals(
                    wanted,
                    actual,
                    self.simulation.engaged_gear(),
                    1.0 / subject.rate_hz,
                );
                // These stand for a driver who neither locks nor spins the wheels.
                (input.abs, input.traction_control) = (1.0, 1.0);
            }
            None => self.follower.rest(),
        }
        if !self.has_logged_clutch {
            input.clutch = clutch_pedal(subject.spec, || self.simulation.dashboard().unwrap_or_default());
        }
        let before = self.simulation.planar_motion().vx;
        self.simulation.step(&input)?;
        self.acceleration = (self.simulation.planar_motion().vx - before) * subject.rate_hz;
        Ok(())
    }

    /// Puts the vehicle back into the log's motion. A vehicle that stands, as the log does, is left alone unless
    /// `is_forced`, since the log then shows only noise.
    fn restart(&mut self, time: f64, is_forced: bool) {
        let present = self.simulation.planar_motion();
        let wanted = self.drive.motion_at(time, self.run.logger, present);
        if is_forced || wanted.vx.abs().max(present.vx.abs()) > self.standing_speed {
            let lever = if wanted.vx < -self.standing_speed {
                Gear::Reverse
            } else {
                self.drive.log.controls.at(time).gear
            };
            self.simulation.restart_in_motion(wanted, lever);
        }
        if is_forced {
            self.follower.rest();
        }
    }
}
