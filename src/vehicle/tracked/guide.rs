//! What the sprocket and the wheels share: a per-step copy of the shoes' poses, a cache that warm-starts
//! their constraints, and the guide horns that hold the shoes in line.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::spec::{MAX_SHOES, ShoeSpec};
use crate::math::{Lanes, Vec3};
use crate::physics::dynamics::{AxialConstraint, Body, Spring};
use crate::physics::{Id, SaveState, StateReader, World, reserve, save_state};

/// A horn's stiffness, as a multiple of the pad's shear stiffness.
const HORN_STIFFNESS: f64 = 1.5;
/// A horn's ratio of damping to stiffness, s.
const HORN_RELAXATION: f64 = 0.001;
/// The sideways deflection at which a horn's force stops rising, as a fraction of the horn's height. Beyond
/// it, the horn rides on the wheel's chamfer.
const HORN_YIELD: f64 = 0.15;

/// A shoe's pose and linear velocity at the start of this step, in world coordinates. Its x axis points in
/// the direction of travel, and its z axis out of the loop.
#[derive(Clone, Copy, Default)]
pub struct Shoe {
    pub body: Id<Body>,
    pub centre: Vec3,
    pub axes: [Vec3; 3],
    pub velocity: Vec3,
}

save_state!(Shoe { centre, axes; skip: body, velocity });

/// All the shoes of one track at the start of this step, in chain order.
#[derive(Clone, Default)]
pub struct Shoes {
    pub all: Vec<Shoe>,
    /// The x, y and z of the shoes' centres, in SIMD groups of four, for `near`.
    centres: Vec<[Lanes; 3]>,
}

impl Shoes {
    /// Copies the state of the shoes, which are the world's bodies with the indices `bodies`.
    #[inline(always)]
    pub fn update(&mut self, bodies: Range<usize>, world: &World) {
        debug_assert!(bodies.len() <= MAX_SHOES, "`near` has room for only MAX_SHOES indices");
        // Fills the unused lanes of the last group, so that no search finds them.
        const FAR_AWAY: [Lanes; 3] = [Lanes([1e30; 4]); 3];
        self.centres.resize(bodies.len().div_ceil(4), FAR_AWAY);
        self.all.resize(bodies.len(), Shoe::default());
        for (index, (shoe, body)) in self.all.iter_mut().zip(&world.bodies()[bodies.clone()]).enumerate() {
            let pose = body.pose();
            (shoe.body, shoe.centre, shoe.velocity) =
                (Id::new(bodies.start + index), pose.position, body.velocity.linear);
            shoe.axes = [pose.axis(0), pose.axis(1), pose.axis(2)];
            let [x, y, z] = &mut self.centres[index / 4];
            (x.0[index % 4], y.0[index % 4], z.0[index % 4]) =
                (pose.position.x, pose.position.y, pose.position.z);
        }
    }

    /// The indices of the shoes whose centres are within `range` of `point`.
    #[inline(always)]
    pub fn near(&self, point: &Vec3, range: f64) -> ArrayVec<u16, MAX_SHOES> {
        let mut found = ArrayVec::new();
        for (group, &[x, y, z]) in self.centres.iter().enumerate() {
            let (x, y, z) = (x - point.x, y - point.y, z - point.z);
            let Lanes(excess) = x * x + y * y + z * z - range * range;
            // A wheel is near only a few shoes, so one branch rejects most groups.
            if (excess[0] <= 0.0) | (excess[1] <= 0.0) | (excess[2] <= 0.0) | (excess[3] <= 0.0) {
                for lane in (0..4).filter(|&lane| excess[lane] <= 0.0) {
                    found.push((4 * group + lane) as u16);
                }
            }
        }
        found
    }
}

/// Warm starting for axial constraints that are made anew in each step. The caller gives each possible
/// contact a fixed slot, and a constraint starts from the impulse that its slot had in the last step.
#[derive(Clone)]
pub struct ConstraintCache {
    /// Each slot's impulse in the last step, or zero if it had no constraint, N·s.
    impulses: Vec<f64>,
    /// The slot and id of each constraint added since the last solve.
    pending: Vec<(usize, Id<AxialConstraint>)>,
    /// The slot and id of each constraint in the last solve.
    solved: Vec<(usize, Id<AxialConstraint>)>,
}

impl ConstraintCache {
    pub fn new(slots: usize) -> Self {
        Self { impulses: vec![0.0; slots], pending: Vec::new(), solved: Vec::new() }
    }

    /// Adds `constraint` to the world, with the impulse of `slot` in place of its own.
    #[inline(always)]
    pub fn add(&mut self, slot: usize, constraint: AxialConstraint, world: &mut World) {
        self.pending.push((slot, world.add(AxialConstraint { impulse: self.impulses[slot], ..constraint })));
    }

    /// Stores the solved impulses, and returns each constraint of this step with its slot.
    pub fn after_solve<'a>(
        &'a mut self,
        world: &'a World,
    ) -> impl Iterator<Item = (usize, &'a AxialConstraint)> {
        self.solved.drain(..).for_each(|(slot, _)| self.impulses[slot] = 0.0);
        std::mem::swap(&mut self.pending, &mut self.solved);
        reserve(&mut self.pending, self.impulses.len());
        reserve(&mut self.solved, self.impulses.len());
        self.solved.iter().for_each(|&(slot, id)| self.impulses[slot] = world[id].impulse);
        self.solved.iter().map(|&(slot, id)| (slot, &world[id]))
    }
}

impl SaveState for ConstraintCache {
    fn save(&self, out: &mut Vec<u64>) {
        out.push(self.solved.len() as u64);
        self.solved.iter().for_each(|&(slot, _)| (slot as u64, self.impulses[slot]).save(out));
    }

    fn load(&mut self, from: &mut StateReader) {
        self.impulses.fill(0.0);
        self.pending.clear();
        self.solved.clear();
        for _ in 0..from.next_below(self.impulses.len() + 1) {
            let slot = from.next_below(self.impulses.len());
            self.impulses[slot].load(from);
            self.solved.push((slot, Id::default()));
        }
    }
}

/// A shoe's guide horn, modelled as a sideways spring with a force limit.
#[derive(Clone, Copy)]
pub struct GuideHorn {
    spring: Spring,
    /// The maximum sideways force, N.
    limit: f64,
}

impl GuideHorn {
    pub fn new(shoe: &ShoeSpec) -> Self {
        let stiffness = HORN_STIFFNESS * shoe.shear_stiffness;
        Self {
            spring: Spring { stiffness, damping: stiffness * HORN_RELAXATION },
            limit: stiffness * HORN_YIELD * shoe.horn_height,
        }
    }

    /// A constraint that pulls the shoe's `point` into the plane of a wheel, from which it is `offset` metres
    /// along `axle`. `engagement`, from 0 to 1, scales the spring and the force limit.
    #[inline(always)]
    pub fn constraint(
        &self,
        bodies: [Id<Body>; 2],
        point: Vec3,
        axle: Vec3,
        offset: f64,
        engagement: f64,
    ) -> AxialConstraint {
        let (spring, limit) = (self.spring.scaled(engagement), Some(self.limit * engagement));
        AxialConstraint {
            bodies,
            points: [point; 2],
            direction: axle,
            shaft: None,
            gap: offset,
            spring,
            limit,
            impulse: 0.0,
        }
    }
}
