//! What the sprocket and the wheels share: the shoes as they see them, rows that remember their
//! impulses, and the horns that guide a shoe sideways.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::spec::{MAX_SHOES, ShoeSpec};
use crate::math::{Lanes, Vec3};
use crate::physics::dynamics::{AxialConstraint, Body, Spring};
use crate::physics::{Id, SaveState, StateReader, World, reserve, save_state};

/// A horn's stiffness, over the pad's in shear. Its damping over its stiffness, s.
const HORN_STIFFNESS: f64 = 1.5;
const HORN_RELAXATION: f64 = 0.001;
/// Pushed aside by more than this share of its height, a horn rides on the wheel's chamfer, and its force stops rising.
const HORN_YIELD: f64 = 0.15;

/// A shoe in this step. Its x axis points the way that it travels, and its z axis outwards.
#[derive(Clone, Copy, Default)]
pub struct Shoe {
    pub body: Id<Body>,
    pub centre: Vec3,
    pub axes: [Vec3; 3],
    pub velocity: Vec3,
}

save_state!(Shoe { centre, axes; skip: body, velocity });

/// A track's shoes in this step.
#[derive(Clone, Default)]
pub struct Shoes {
    pub all: Vec<Shoe>,
    /// The x, y and z of their centres, four at a time, for a quick search.
    centres: Vec<[Lanes; 3]>,
}

impl Shoes {
    #[inline(always)]
    pub fn update(&mut self, bodies: Range<usize>, world: &World) {
        const NOWHERE: [Lanes; 3] = [Lanes([1e30; 4]); 3];
        self.centres.resize(bodies.len().div_ceil(4), NOWHERE);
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

    /// The indices of those whose centres are within `range` of `point`. A wheel is near only a few.
    #[inline(always)]
    pub fn near(&self, point: &Vec3, range: f64) -> ArrayVec<u16, MAX_SHOES> {
        let mut found = ArrayVec::new();
        for (group, &[x, y, z]) in self.centres.iter().enumerate() {
            let (x, y, z) = (x - point.x, y - point.y, z - point.z);
            let Lanes(excess) = x * x + y * y + z * z - range * range;
            if (excess[0] <= 0.0) | (excess[1] <= 0.0) | (excess[2] <= 0.0) | (excess[3] <= 0.0) {
                for lane in (0..4).filter(|&lane| excess[lane] <= 0.0) {
                    found.push((4 * group + lane) as u16);
                }
            }
        }
        found
    }
}

/// Rows that come and go, each of which starts from the impulse that its slot had in the last step.
#[derive(Clone)]
pub struct Rows {
    impulses: Vec<f64>,
    live: Vec<(usize, Id<AxialConstraint>)>,
    ended: Vec<(usize, Id<AxialConstraint>)>,
}

impl Rows {
    pub fn new(slots: usize) -> Self {
        Self { impulses: vec![0.0; slots], live: Vec::new(), ended: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, slot: usize, prop: AxialConstraint, world: &mut World) {
        self.live.push((slot, world.add(AxialConstraint { impulse: self.impulses[slot], ..prop })));
    }

    /// Returns each row of this step, with its slot.
    pub fn after_solve<'a>(
        &'a mut self,
        world: &'a World,
    ) -> impl Iterator<Item = (usize, &'a AxialConstraint)> {
        self.ended.drain(..).for_each(|(slot, _)| self.impulses[slot] = 0.0);
        std::mem::swap(&mut self.live, &mut self.ended);
        reserve(&mut self.live, self.impulses.len());
        reserve(&mut self.ended, self.impulses.len());
        self.ended.iter().for_each(|&(slot, prop)| self.impulses[slot] = world[prop].impulse);
        self.ended.iter().map(|&(slot, prop)| (slot, &world[prop]))
    }
}

impl SaveState for Rows {
    fn save(&self, out: &mut Vec<u64>) {
        out.push(self.ended.len() as u64);
        self.ended.iter().for_each(|&(slot, _)| (slot as u64, self.impulses[slot]).save(out));
    }

    fn load(&mut self, from: &mut StateReader) {
        self.impulses.fill(0.0);
        self.live.clear();
        self.ended.clear();
        for _ in 0..from.below(self.impulses.len() + 1) {
            let slot = from.below(self.impulses.len());
            self.impulses[slot].load(from);
            self.ended.push((slot, Id::default()));
        }
    }
}

#[derive(Clone, Copy)]
pub struct Horn {
    spring: Spring,
    limit: f64,
}

impl Horn {
    pub fn new(shoe: &ShoeSpec) -> Self {
        let stiffness = HORN_STIFFNESS * shoe.shear_stiffness;
        Self {
            spring: Spring { stiffness, damping: stiffness * HORN_RELAXATION },
            limit: stiffness * HORN_YIELD * shoe.horn_height,
        }
    }

    /// Holds the shoe's `point` in the plane of a wheel, from which it is `offset` along `axle`.
    #[inline(always)]
    pub fn row(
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
