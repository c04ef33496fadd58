//! The latest simulation state, passed to the view through a triple buffer so that neither thread ever waits.

#![cfg_attr(not(feature = "view"), allow(dead_code))]

use std::sync::Arc;
use std::time::Instant;

use crate::input::ForceMeter;
use crate::math::{Pose, Quat, Vec3, lerp};
use crate::physics::ContactForce;
use crate::physics::dynamics::Activity;
use crate::sim::Simulation;
use crate::vehicle::{Dashboard, DriverInput};
use crate::visual::{CaptureOptions, RenderScene};

/// The limits on the contact points and contact forces in one frame. Any more are not shown.
const MAX_CONTACTS: usize = 8192;
const MAX_CONTACT_FORCES: usize = 1024;

/// The world-frame position and orientation of each body, and the angle of each shaft, rad.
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

/// Preallocated slots for the pieces of scenery that have moved, and the number filled.
#[derive(Clone)]
pub struct MovedScenery {
    slots: Vec<(u32, Vec3, Quat)>,
    count: usize,
}

impl std::ops::Deref for MovedScenery {
    type Target = [(u32, Vec3, Quat)];

    fn deref(&self) -> &Self::Target {
        &self.slots[..self.count]
    }
}

/// What the timeline shows of the replay that is playing.
#[derive(Clone, Copy)]
pub struct Playback {
    /// The length of the replay, s.
    pub duration: f64,
    /// Whether it plays from stored poses, because another engine version recorded it.
    pub uses_stored_poses: bool,
}

/// The state of the real-time loop, for display.
#[derive(Clone, Copy, Default)]
pub struct Status {
    /// `None` unless a replay is playing.
    pub playback: Option<Playback>,
    /// Each level of slow motion halves the time scale. 0 is real time.
    pub slow_motion_level: u32,
    /// The input of the latest step.
    pub input: DriverInput,
    pub is_paused: bool,
    pub rig_is_silent: bool,
    pub bus_is_silent: bool,
    /// The moving average of the wall time of a step, µs.
    pub step_us: f64,
    pub overruns: u64,
    /// What is driving: a kind of device, "script", "model" or "replay".
    pub driver: &'static str,
    /// The kind of device that was used last, even while something else drives.
    pub device: &'static str,
    /// The controls of the devices, whatever is driving.
    pub live_input: DriverInput,
    /// Whether a script, a replay or the driver model is driving.
    pub is_automatic: bool,
    /// See `Session::has_been_driven`.
    pub has_been_driven: bool,
    /// Whether the brake pedal is driving backwards.
    pub is_auto_reversing: bool,
    /// The position of the turret's controls on the keys or the gamepad, leftwards and upwards, from -1 to 1.
    pub look: [f64; 2],
    /// Whether those controls are kept from the turret, so that they only turn the driver's head.
    pub is_looking: bool,
    /// `None` if no motor is connected.
    pub force: Option<ForceMeter>,
    /// The severity of the latest jolt, from 0 to 1, which fades in a fraction of a second.
    pub jolt: f64,
}

impl Status {
    /// The ratio of simulated time to real time.
    pub fn time_scale(&self) -> f64 {
        1.0 / f64::from(1 << self.slow_motion_level)
    }
}

/// A copy of everything that the view needs to draw one simulation state.
#[derive(Clone)]
pub struct Frame {
    /// The static render data. A vehicle edit replaces it.
    pub scene: Arc<RenderScene>,
    /// The poses before and after the last step, for the view to interpolate.
    before: Poses,
    after: Poses,
    pub activities: Vec<Activity>,
    /// The particle positions of all soft bodies.
    pub particles: Vec<Vec3>,
    /// For each chain, the tension at the front of each body, N.
    pub tensions: Vec<Vec<f64>>,
    /// Preallocated slots for each contact's points on its two bodies, and the number of slots filled.
    contacts: (Vec<[Vec3; 2]>, usize),
    /// Preallocated slots for contact forces, and the number filled. Only those of tyres and track shoes are
    /// captured, unless `CaptureOptions::contact_forces` is set.
    contact_forces: (Vec<ContactForce>, usize),
    /// The name of each value in `channels`.
    pub channel_names: Arc<[String]>,
    /// The telemetry values, or none unless `CaptureOptions::signals` is set.
    pub channels: Vec<f64>,
    pub ruts: crate::physics::ruts::RutCopy,
    pub laps: Option<crate::sim::Laps>,
    /// Each piece of scenery that is free to move: its index, and the position and orientation of its centre of mass.
    pub moved_scenery: MovedScenery,
    /// `None` if the terrain has no targets.
    pub targets_hit: Option<u32>,
    /// The wall-clock time of the tick that captured the frame.
    pub captured_at: Instant,
    /// Simulated time, s.
    pub time: f64,
    /// The time since the start, which goes back with a reset or a rewind, s.
    pub script_time: f64,
    /// How many times a vehicle has been set upright.
    pub recoveries: u32,
    pub steps: u64,
    pub rate_hz: f64,
    /// The solver's residual in the last step, m/s.
    pub residual: f64,
    pub dashboard: Option<Dashboard>,
    pub status: Status,
}

impl Frame {
    /// Allocates a frame of the current state, with the same poses before and after the step.
    pub fn new(simulation: &Simulation, status: Status, capture: CaptureOptions) -> Self {
        let (before, after, activities, particles, time, steps, rate_hz, residual, dashboard) =
            Default::default();
        let tensions =
            simulation.world().chains().iter().map(|chain| vec![0.0; chain.bodies.len()]).collect();
        let (contacts, made) = ((vec![Default::default(); MAX_CONTACTS], 0), Instant::now());
        let channel_names: Arc<[String]> = simulation.output_names().clone();
        let mut frame = Self {
            channels: Vec::with_capacity(channel_names.len()),
            channel_names,
            ruts: Default::default(),
            laps: None,
            moved_scenery: MovedScenery {
                slots: vec![Default::default(); simulation.world().max_moved_scenery()],
                count: 0,
            },
            targets_hit: None,
            contact_forces: (vec![ContactForce::default(); MAX_CONTACT_FORCES], 0),
            scene: simulation.render_scene().clone(),
            before,
            after,
            activities,
            particles,
            tensions,
            contacts,
            captured_at: made,
            time,
            script_time: 0.0,
            recoveries: 0,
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

    /// Copies the state after a step. It reuses the frame's buffers, unless an edit has replaced the scene.
    pub fn capture(
        &mut self,
        simulation: &Simulation,
        status: Status,
        capture: CaptureOptions,
        now: Instant,
    ) {
        if !Arc::ptr_eq(&self.scene, simulation.render_scene()) {
            *self = Self::new(simulation, status, capture);
        }
        let world = simulation.world();
        self.after.capture(simulation);
        world.ruts().update_copy(&mut self.ruts);
        (self.laps, self.script_time, self.recoveries) =
            (simulation.laps(), simulation.script_time(), simulation.recoveries());
        let moved = world.moved_scenery().zip(&mut self.moved_scenery.slots);
        (self.moved_scenery.count, self.targets_hit) =
            (moved.map(|(piece, slot)| *slot = piece).count(), world.targets_hit());
        self.activities.clear();
        self.activities.extend(world.bodies().iter().map(|body| body.activity));
        self.particles.clear();
        self.particles.extend(world.soft().particles.iter().map(|particle| particle.position));
        for (tensions, chain) in self.tensions.iter_mut().zip(world.chains().iter()) {
            tensions.iter_mut().zip(chain.tensions()).for_each(|(shown, tension)| *shown = tension);
        }
        self.channels.clear();
        if capture.signals {
            simulation.read_outputs(&mut self.channels);
        }
        let mut slots = self.contacts.0.iter_mut();
        if capture.contact_points {
            world.contact_points(|points| slots.next().into_iter().for_each(|slot| *slot = points));
        }
        self.contacts.1 = MAX_CONTACTS - slots.len();
        let contact_forces = world.contact_forces(capture.contact_forces).zip(&mut self.contact_forces.0);
        self.contact_forces.1 = contact_forces.map(|(force, slot)| *slot = force).count();
        (self.captured_at, self.time, self.steps, self.rate_hz) =
            (now, simulation.time(), simulation.steps(), simulation.rate_hz());
        (self.residual, self.dashboard, self.status) =
            (simulation.convergence().residual, simulation.dashboard(), status);
    }

    /// The channels whose names end in `suffix`, each as its name without the suffix, and its value. The
    /// channels of other vehicles are left out.
    pub fn channels_with_suffix<'a>(&'a self, suffix: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
        let own =
            self.channel_names.iter().zip(&self.channels).filter(|(name, _)| !name.starts_with("vehicle_"));
        own.filter_map(move |(name, &value)| Some((name.strip_suffix(suffix)?, value)))
    }

    pub fn contacts(&self) -> &[[Vec3; 2]] {
        &self.contacts.0[..self.contacts.1]
    }

    pub fn contact_forces(&self) -> &[ContactForce] {
        &self.contact_forces.0[..self.contact_forces.1]
    }

    /// A body's interpolated position and orientation. `blend` is 0 before the step and 1 after it.
    pub fn body_pose(&self, body: usize, blend: f64) -> (Vec3, Quat) {
        let (before, after) = (&self.before.bodies[body], &self.after.bodies[body]);
        (before.0.lerp(&after.0, blend), before.1.nlerp(&after.1, blend))
    }

    /// The pose of the main vehicle's chassis after the step, if there is such a vehicle.
    pub fn chassis_pose(&self) -> Option<Pose> {
        let (position, orientation) = self.after.bodies[self.scene.vehicle.clone().next()?];
        Some(Pose::new(position, &orientation))
    }

    /// Moves the main vehicle as one piece, in its initial shape, so that its chassis has this pose.
    pub fn place_vehicle(&mut self, chassis: &Pose) {
        let initial = &self.scene.world.bodies()[self.scene.vehicle.clone()];
        for (index, body) in self.scene.vehicle.clone().zip(initial) {
            let pose = chassis.compose(&initial[0].pose().local_pose(body.pose()));
            self.after.bodies[index] = (pose.position, pose.orientation());
            self.before.bodies[index] = self.after.bodies[index];
        }
    }

    pub fn shaft_angle(&self, shaft: usize, blend: f64) -> f64 {
        lerp(self.before.shaft_angles[shaft], self.after.shaft_angles[shaft], blend)
    }
}

/// The physics thread's end of the triple buffer.
pub struct FrameWriter {
    buffer: triple_buffer::Input<Frame>,
    /// The optional data that the view has asked for.
    pub capture: CaptureOptions,
}

impl FrameWriter {
    pub fn new(simulation: &Simulation) -> (Self, triple_buffer::Output<Frame>) {
        // The three buffers are clones, which have room only for what this frame holds.
        let with_signals = CaptureOptions { signals: true, ..CaptureOptions::default() };
        let (input, output) =
            triple_buffer::triple_buffer(&Frame::new(simulation, Status::default(), with_signals));
        (Self { buffer: input, capture: CaptureOptions::default() }, output)
    }

    /// Captures the poses that the next published frame interpolates from.
    pub fn before_step(&mut self, simulation: &Simulation) {
        self.buffer.input_buffer_mut().before.capture(simulation);
    }

    pub fn publish(&mut self, simulation: &Simulation, status: Status, now: Instant) {
        self.buffer.input_buffer_mut().capture(simulation, status, self.capture, now);
        self.buffer.publish();
    }
}
