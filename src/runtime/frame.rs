//! The latest state, handed to the view through a triple buffer: neither side ever waits.

#![cfg_attr(not(feature = "view"), allow(dead_code))]

use std::time::Instant;

use crate::math::{Quat, Vec3, lerp};
use crate::physics::dynamics::LinkLoad;
use crate::sim::Simulation;
use crate::vehicle::{Dashboard, DriverInput};

#[derive(Clone, Default)]
struct Poses {
    bodies: Vec<(Vec3, Quat)>,
    shaft_angles: Vec<f64>,
}

impl Poses {
    fn capture(&mut self, simulation: &Simulation) {
        let system = &simulation.world().system;
        self.bodies.clear();
        self.bodies.extend(system.bodies.iter().map(|body| (body.pose().position, *body.orientation())));
        self.shaft_angles.clear();
        self.shaft_angles.extend(system.shafts.iter().map(|shaft| shaft.angle));
    }
}

#[derive(Clone, Copy, Default)]
pub struct Status {
    pub input: DriverInput,
    pub is_paused: bool,
    pub rig_is_silent: bool,
    /// The mean of recent steps, µs.
    pub step_us: f64,
    pub overruns: u64,
    /// How often the buttons that belong to the view have been pressed.
    pub camera_presses: u32,
    pub help_presses: u32,
    pub shows_tension: bool,
}

#[derive(Clone)]
pub struct Frame {
    /// Before and after the last step, for the view to interpolate.
    before: Poses,
    after: Poses,
    /// For each chain, the tension at the front of each body, N.
    pub tensions: Vec<Vec<f64>>,
    pub made: Instant,
    pub time: f64,
    pub rate_hz: f64,
    pub dashboard: Option<Dashboard>,
    pub status: Status,
}

impl Frame {
    pub fn still(simulation: &Simulation, status: Status) -> Self {
        let mut after = Poses::default();
        after.capture(simulation);
        let (time, rate_hz, dashboard) = (simulation.time(), simulation.rate_hz(), simulation.dashboard());
        let tensions = simulation
            .world()
            .system
            .chains
            .iter()
            .map(|chain| chain.links.iter().map(LinkLoad::tension).collect())
            .collect();
        Self {
            before: after.clone(),
            after,
            tensions,
            made: Instant::now(),
            time,
            rate_hz,
            dashboard,
            status,
        }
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

pub struct FrameWriter(triple_buffer::Input<Frame>);

impl FrameWriter {
    pub fn new(simulation: &Simulation) -> (Self, triple_buffer::Output<Frame>) {
        let (input, output) = triple_buffer::triple_buffer(&Frame::still(simulation, Status::default()));
        (Self(input), output)
    }

    pub fn before_step(&mut self, simulation: &Simulation) {
        self.0.input_buffer_mut().before.capture(simulation);
    }

    pub fn publish(&mut self, simulation: &Simulation, status: Status, now: Instant) {
        let frame = self.0.input_buffer_mut();
        frame.after.capture(simulation);
        for (tensions, chain) in frame.tensions.iter_mut().zip(simulation.world().system.chains.iter()) {
            tensions.iter_mut().zip(&chain.links).for_each(|(tension, link)| *tension = link.tension());
        }
        (frame.made, frame.time, frame.dashboard, frame.status) =
            (now, simulation.time(), simulation.dashboard(), status);
        self.0.publish();
    }
}
