//! Stored poses, quantised to the millimetre: capturing, encoding and playing them. They drive ghosts, and
//! let any later engine version show a replay.

use std::sync::Arc;

use super::messages::{Poses, differences, prefix_sums};
use super::{Replay, Setup};
use crate::math::{Quat, Vec3, lerp};
use crate::physics::dynamics::{Activity, Motion};
use crate::physics::{World, match_by_name};
use crate::sim::{Error, Simulation};

/// Quantisation steps per metre, per unit of a quaternion component, and per radian.
const PER_METRE: f64 = 1000.0;
const PER_COMPONENT: f64 = 4096.0;
const PER_RADIAN: f64 = 100.0;
/// A body that moves faster than this between two samples is taken to have been reset or rewound, m/s.
const JUMP_SPEED: f64 = 150.0;

/// The poses and telemetry of a simulation after one step.
#[derive(Default)]
pub struct Sample {
    pub step: u64,
    pub time: f64,
    pub telemetry: Vec<f64>,
    /// The name of each value in `telemetry`.
    pub names: Arc<[String]>,
    gear: i32,
    /// The position and orientation of each body: in the world frame after `capture`, and in the frame of the
    /// body's carrier after `decode`.
    bodies: Vec<(Vec3, Quat)>,
    /// For each body: 0 awake, 1 asleep, 2 absent.
    activities: Vec<u8>,
    digests: Vec<u8>,
    shaft_angles: Vec<f64>,
    particles: Vec<Vec3>,
}

/// The top 8 bits of the digest of each rigid body, and then of each soft body.
pub fn short_digests(world: &World) -> impl Iterator<Item = u8> {
    world.digests().map(|digest| (digest >> 56) as u8)
}

/// Replaces the contents of `list`, and reuses its allocation.
fn refill<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) {
    list.clear();
    list.extend(items);
}

/// Quantises vectors to `1 / per_unit` and delta-encodes them: all first coordinates, then all second ones,
/// and so on.
fn pack<const N: usize>(values: impl Iterator<Item = [f64; N]> + Clone, per_unit: f64) -> Vec<i64> {
    let integers =
        (0..N).flat_map(|axis| values.clone().map(move |value| (value[axis] * per_unit).round() as i64));
    differences(integers).collect()
}

/// The inverse of `pack`.
fn unpack<const N: usize>(packed: &[i64], per_unit: f64) -> Vec<[f64; N]> {
    let (integers, count): (Vec<i64>, _) = (prefix_sums(packed.iter().copied()).collect(), packed.len() / N);
    (0..count)
        .map(|index| std::array::from_fn(|axis| integers[axis * count + index] as f64 / per_unit))
        .collect()
}

impl Sample {
    /// An empty sample with enough capacity for `simulation`, so that `capture` does not allocate.
    pub fn sized_for(simulation: &Simulation, channels: usize) -> Self {
        let (world, bodies) = (simulation.world(), simulation.world().bodies().len());
        Self {
            telemetry: Vec::with_capacity(channels),
            bodies: Vec::with_capacity(bodies),
            activities: Vec::with_capacity(bodies),
            digests: Vec::with_capacity(bodies + world.soft().bodies.len()),
            shaft_angles: Vec::with_capacity(world.shafts().len()),
            particles: Vec::with_capacity(world.soft().particles.len()),
            ..Self::default()
        }
    }

    /// The memory that the sample occupies, including unused capacity.
    pub fn reserved_bytes(&self) -> usize {
        fn reserved<T>(list: &Vec<T>) -> usize {
            list.capacity() * size_of::<T>()
        }
        size_of::<Self>()
            + reserved(&self.telemetry)
            + reserved(&self.bodies)
            + reserved(&self.activities)
            + reserved(&self.digests)
            + reserved(&self.shaft_angles)
            + reserved(&self.particles)
    }

    pub fn capture(&mut self, simulation: &Simulation) {
        let (world, bodies) = (simulation.world(), simulation.world().bodies());
        (self.step, self.time) = (simulation.steps(), simulation.time());
        self.gear = simulation.dashboard().map_or(0, |dashboard| dashboard.gear);
        simulation.read_outputs(&mut self.telemetry);
        self.names.clone_from(simulation.output_names());
        refill(&mut self.bodies, bodies.iter().map(|body| (body.pose().position, *body.orientation())));
        let activities = bodies.iter().map(|body| match body.activity {
            Activity::Awake => 0,
            Activity::Asleep { .. } => 1,
            Activity::Absent => 2,
        });
        refill(&mut self.activities, activities);
        refill(&mut self.digests, short_digests(world));
        refill(&mut self.shaft_angles, world.shafts().iter().map(|shaft| shaft.angle));
        refill(&mut self.particles, world.soft().particles.iter().map(|particle| particle.position));
    }

    /// Encodes each body's pose in the frame of its carrier, the chassis of its vehicle (-1 for the world
    /// frame). In that frame neighbouring track shoes have similar poses, so the deltas are small.
    pub fn encode(&self, carriers: &[i32]) -> Poses {
        let relative = |(&(position, orientation), &carrier): (&(Vec3, Quat), &i32)| {
            let (origin, axes) =
                usize::try_from(carrier).map_or_else(|_| Default::default(), |body| self.bodies[body]);
            (axes.inverse() * (position - origin), axes.inverse() * orientation)
        };
        let bodies: Vec<(Vec3, Quat)> = self.bodies.iter().zip(carriers).map(relative).collect();
        Poses {
            step: self.step,
            gear: self.gear,
            positions: pack(bodies.iter().map(|body| body.0.into()), PER_METRE),
            orientations: pack(bodies.iter().map(|body| body.1.coords.into()), PER_COMPONENT),
            shaft_angles: pack(self.shaft_angles.iter().map(|&angle| [angle]), PER_RADIAN),
            particles: pack(self.particles.iter().map(|&particle| particle.into()), PER_METRE),
            activities: self.activities.clone(),
            digests: self.digests.clone(),
        }
    }

    /// Decodes poses, which stay in their carriers' frames. `None` if their counts do not match `setup`.
    fn decode(poses: Poses, time: f64, setup: &Setup) -> Option<Self> {
        let to_quat = |parts: [f64; 4]| Quat::try_new(parts.into(), 0.5).unwrap_or_default();
        let positions = unpack::<3>(&poses.positions, PER_METRE).into_iter().map(Vec3::from);
        let sample = Self {
            time,
            gear: poses.gear,
            bodies: positions
                .zip(unpack(&poses.orientations, PER_COMPONENT).into_iter().map(to_quat))
                .collect(),
            shaft_angles: unpack::<1>(&poses.shaft_angles, PER_RADIAN).into_flattened(),
            particles: unpack::<3>(&poses.particles, PER_METRE).into_iter().map(Vec3::from).collect(),
            activities: poses.activities,
            ..Self::default()
        };
        let is_complete = [sample.bodies.len(), sample.activities.len()] == [setup.header.bodies.len(); 2]
            && sample.shaft_angles.len() == setup.header.shafts.len();
        is_complete.then_some(sample)
    }
}

/// Moves a simulation's bodies through a replay's stored poses, with no physics.
pub struct PosePlayer {
    replay: Replay,
    setup: Arc<Setup>,
    /// The two samples on either side of the current time, preceded by the index of the earlier one.
    samples: Option<(usize, [Sample; 2])>,
    /// For each body of the simulation, its index among the stored bodies. They are matched by name, since a
    /// later engine may order them differently.
    bodies: Vec<Option<usize>>,
    /// For each shaft of the simulation, its index among the stored shafts.
    shafts: Vec<Option<usize>>,
}

impl PosePlayer {
    /// Builds the pose player, and a simulation that is posed at time zero.
    pub fn new(replay: Replay) -> Result<(Self, Simulation), Error> {
        let (setup, bodies, shafts) = (replay.setup_at(0).clone(), Vec::new(), Vec::new());
        let mut player = Self { replay, setup, samples: None, bodies, shafts };
        let mut simulation = player.build()?;
        player.pose(0.0, &mut simulation)?;
        Ok((player, simulation))
    }

    /// Builds the simulation of the current setup, and matches its bodies and shafts to the stored ones.
    fn build(&mut self) -> Result<Simulation, Error> {
        let simulation = self.setup.unsettled()?;
        let (world, stored) = (simulation.world(), &self.setup.header);
        let bodies: Vec<_> = world.bodies().iter().map(|body| body.name.to_string()).collect();
        let shafts: Vec<_> = world.shafts().iter().map(|shaft| shaft.name.to_string()).collect();
        (self.bodies, self.shafts) =
            (match_by_name(&bodies, &stored.bodies), match_by_name(&shafts, &stored.shafts));
        Ok(simulation)
    }

    /// Sets the bodies, shafts and particles to their interpolated state at `time`, s. It replaces
    /// `simulation` if another setup applies at that time.
    pub fn pose(&mut self, time: f64, simulation: &mut Simulation) -> Result<(), Error> {
        let index = self.replay.poses_before(time);
        if self.samples.as_ref().is_none_or(|(loaded, _)| *loaded != index) {
            self.load(index, simulation)?;
        }
        let (_, [from, to]) = self.samples.as_ref().expect("they have just been loaded");
        let (span, step) = ((to.time - from.time).max(1e-9), self.replay.step_at(time));
        let fraction = ((time - from.time) / span).clamp(0.0, 1.0);
        let world = simulation.pose_at(step, time, from.gear);

        let mut world_poses: Vec<(Vec3, Quat)> = Vec::with_capacity(from.bodies.len());
        let mut is_shoe = vec![false; from.bodies.len()];
        let shoes = world.chains().iter().flat_map(|chain| &self.bodies[chain.bodies.clone()]);
        shoes.flatten().for_each(|&stored| is_shoe[stored] = true);
        for (stored, ((a, b), &carrier)) in
            from.bodies.iter().zip(&to.bodies).zip(&self.setup.header.carriers).enumerate()
        {
            // Track shoes are not interpolated: one may go round a wheel between two samples, and a straight
            // line would leave the track. Nor are bodies that were teleported or are absent.
            let has_jumped =
                is_shoe[stored] || (b.0 - a.0).norm() > JUMP_SPEED * span || from.activities[stored] == 2;
            let fraction = if has_jumped { 0.0 } else { fraction };
            let towards = if a.1.dot(&b.1) < 0.0 { Quat::new_unchecked(-b.1.into_inner()) } else { b.1 };
            let (origin, axes) =
                usize::try_from(carrier).map_or_else(|_| Default::default(), |body| world_poses[body]);
            world_poses
                .push((origin + axes * a.0.lerp(&b.0, fraction), axes * a.1.nlerp(&towards, fraction)));
        }
        for (body, stored) in world.bodies_mut().iter_mut().zip(&self.bodies) {
            let Some(stored) = stored.filter(|_| body.motion() != Motion::Static) else { continue };
            body.set_position_and_orientation(world_poses[stored].0, world_poses[stored].1);
            body.velocity.linear = (to.bodies[stored].0 - from.bodies[stored].0) / span;
            body.activity = [Activity::Awake, Activity::Asleep { island: 0 }, Activity::Absent]
                [usize::from(from.activities[stored].min(2))];
        }
        for (shaft, stored) in world.shafts_mut().iter_mut().zip(&self.shafts) {
            let Some([a, b]) = stored.map(|stored| [from.shaft_angles[stored], to.shaft_angles[stored]])
            else {
                continue;
            };
            (shaft.angle, shaft.speed) = (lerp(a, b, fraction), (b - a) / span);
        }
        if from.particles.len() == world.soft().particles.len() {
            for (particle, (a, b)) in
                world.particles_mut().iter_mut().zip(from.particles.iter().zip(&to.particles))
            {
                particle.position = a.lerp(b, fraction);
            }
        }
        Ok(())
    }

    /// Loads sample `index` and the next. At the end of the replay or before an edit, it uses `index` for
    /// both.
    fn load(&mut self, index: usize, simulation: &mut Simulation) -> Result<(), Error> {
        let (from, mut to) = (self.replay.poses(index)?, self.replay.poses(index + 1).ok());
        let setup = self.replay.setup_at(from.1.step).clone();
        to = to.filter(|to| Arc::ptr_eq(self.replay.setup_at(to.1.step), &setup));
        if !Arc::ptr_eq(&std::mem::replace(&mut self.setup, setup), &self.setup) {
            *simulation = self.build()?;
        }
        let [Some(from), Some(to)] =
            [from.clone(), to.unwrap_or(from)].map(|(time, poses)| Sample::decode(poses, time, &self.setup))
        else {
            return Err(self.replay.read_error("its poses do not match its bodies").into());
        };
        self.samples = Some((index, [from, to]));
        Ok(())
    }
}
