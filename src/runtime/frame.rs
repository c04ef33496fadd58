//! The latest state, handed to the view through a triple buffer: neither side ever waits.

#![cfg_attr(not(feature = "view"), allow(dead_code))]

use crate::physics::ContactForce;
use std::sync::Arc;
use std::time::Instant;

use crate::math::{Quat, Vec3, lerp};
use crate::physics::dynamics::{Activity, LinkLoad};
use crate::sim::Simulation;
use crate::vehicle::{Dashboard, DriverInput};
use crate::visual::{Capture, RenderScene};

/// A frame shows no more contact points and forces than this.
const MAX_CONTACTS: usize = 8192;
const MAX_PRESSES: usize = 1024;

#[derive(Clone, Default)]
struct Poses {
    bodies: Vec<(Vec3, Quat)>,
    shaft_angles: Vec<f64>,
}

impl Poses {
    fn capture(&mut self, simulation: &Simulation) {
        let world = simulation.world();
        self.bodies.clear();
        self.bodies.extend(world.bodies().iter().map(|body| (body.pose().position, *body.orientation())));
        self.shaft_angles.clear();
        self.shaft_angles.extend(world.shafts().iter().map(|shaft| shaft.angle));
    }
}

#[derive(Clone, Copy)]
pub struct Playback {
    pub duration: f64,
    pub is_posed: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Status {
    pub playback: Option<Playback>,
    /// Of the pace, for slow motion.
    pub halvings: u32,
    pub input: DriverInput,
    pub is_paused: bool,
    pub rig_is_silent: bool,
    /// The mean of recent steps, µs.
    pub step_us: f64,
    pub overruns: u64,
    /// A kind of device, a script or a replay.
    pub driver: &'static str,
}

impl Status {
    /// Simulated time over real time.
    pub fn pace(&self) -> f64 {
        1.0 / f64::from(1 << self.halvings)
    }
}

#[derive(Clone)]
pub struct Frame {
    /// An edit brings new ones.
    pub scene: Arc<RenderScene>,
    /// Before and after the last step, for the view to interpolate.
    before: Poses,
    after: Poses,
    pub activities: Vec<Activity>,
    /// Of all soft bodies.
    pub particles: Vec<Vec3>,
    /// For each chain, the tension at the front of each body, N.
    pub tensions: Vec<Vec<f64>>,
    /// Slots for the points on the two sides of each contact, and how many are filled.
    contacts: (Vec<[Vec3; 2]>, usize),
    /// The same for forces. Unless they are shown, only those of treads are there.
    presses: (Vec<ContactForce>, usize),
    /// The telemetry, which is kept up to date only while the tuning panel shows it.
    pub channel_names: Arc<[String]>,
    pub channels: Vec<f64>,
    pub ruts: crate::physics::ruts::RutCopy,
    pub laps: Option<crate::sim::Laps>,
    pub made: Instant,
    pub time: f64,
    pub steps: u64,
    pub rate_hz: f64,
    pub residual: f64,
    pub dashboard: Option<Dashboard>,
    pub status: Status,
}

impl Frame {
    pub fn still(simulation: &Simulation, status: Status, capture: Capture) -> Self {
        let (before, after, activities, particles, time, steps, rate_hz, residual, dashboard) =
            Default::default();
        let tensions = simulation.world().chains().iter().map(|chain| vec![0.0; chain.links.len()]).collect();
        let (contacts, made) = ((vec![Default::default(); MAX_CONTACTS], 0), Instant::now());
        let channel_names: Arc<[String]> = simulation.output_names().clone();
        let mut frame = Self {
            channels: vec![0.0; channel_names.len()],
            channel_names,
            ruts: Default::default(),
            laps: None,
            presses: (vec![ContactForce::default(); MAX_PRESSES], 0),
            scene: simulation.render_scene().clone(),
            before,
            after,
            activities,
            particles,
            tensions,
            contacts,
            made,
            time,
            steps,
            rate_hz,
            residual,
            dashboard,
            status,
        };
        frame.before.capture(simulation);
        frame.capture(simulation, status, capture, made);
        frame
    }

    pub fn capture(&mut self, simulation: &Simulation, status: Status, capture: Capture, now: Instant) {
        if !Arc::ptr_eq(&self.scene, simulation.render_scene()) {
            *self = Self::still(simulation, status, capture);
        }
        let world = simulation.world();
        self.after.capture(simulation);
        world.ruts().update(&mut self.ruts);
        self.laps = simulation.laps();
        self.activities.clear();
        self.activities.extend(world.bodies().iter().map(|body| body.activity));
        self.particles.clear();
        self.particles.extend(world.soft().particles.iter().map(|particle| particle.position));
        for (tensions, chain) in self.tensions.iter_mut().zip(world.chains().iter()) {
            tensions
                .iter_mut()
                .zip(chain.links.iter().map(LinkLoad::tension))
                .for_each(|(shown, tension)| *shown = tension);
        }
        if capture.signals {
            simulation.read_outputs(&mut self.channels);
        }
        let mut slots = self.contacts.0.iter_mut();
        if capture.contact_points {
            world.contact_points(|points| slots.next().into_iter().for_each(|slot| *slot = points));
        }
        self.contacts.1 = MAX_CONTACTS - slots.len();
        let presses = world.contact_forces(capture.contact_forces).zip(&mut self.presses.0);
        self.presses.1 = presses.map(|(press, slot)| *slot = press).count();
        (self.made, self.time, self.steps, self.rate_hz) =
            (now, simulation.time(), simulation.steps(), simulation.rate_hz());
        (self.residual, self.dashboard, self.status) =
            (simulation.convergence().residual, simulation.dashboard(), status);
    }

    /// Each channel whose name has this ending, with the rest of its name. Other vehicles' are left out.
    pub fn channels_ending<'a>(&'a self, ending: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
        let own =
            self.channel_names.iter().zip(&self.channels).filter(|(name, _)| !name.starts_with("vehicle_"));
        own.filter_map(move |(name, &value)| Some((name.strip_suffix(ending)?, value)))
    }

    pub fn contacts(&self) -> &[[Vec3; 2]] {
        &self.contacts.0[..self.contacts.1]
    }

    pub fn presses(&self) -> &[ContactForce] {
        &self.presses.0[..self.presses.1]
    }

    /// `blend` runs from 0, before the step, to 1, after it.
    pub fn body_pose(&self, body: usize, blend: f64) -> (Vec3, Quat) {
        let (before, after) = (&self.before.bodies[body], &self.after.bodies[body]);
        (before.0.lerp(&after.0, blend), before.1.nlerp(&after.1, blend))
    }

    pub fn shaft_angle(&self, shaft: usize, blend: f64) -> f64 {
        lerp(self.before.shaft_angles[shaft], self.after.shaft_angles[shaft], blend)
    }
}

pub struct FrameWriter {
    buffer: triple_buffer::Input<Frame>,
    pub capture: Capture,
}

impl FrameWriter {
    pub fn new(simulation: &Simulation) -> (Self, triple_buffer::Output<Frame>) {
        let (input, output) =
            triple_buffer::triple_buffer(&Frame::still(simulation, Status::default(), Capture::default()));
        (Self { buffer: input, capture: Capture::default() }, output)
    }

    pub fn before_step(&mut self, simulation: &Simulation) {
        self.buffer.input_buffer_mut().before.capture(simulation);
    }

    pub fn publish(&mut self, simulation: &Simulation, status: Status, now: Instant) {
        self.buffer.input_buffer_mut().capture(simulation, status, self.capture, now);
        self.buffer.publish();
    }
}
