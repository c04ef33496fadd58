//! The pairs that are near each other, each with the manifold that it had in the last step.

use rayon::prelude::*;

use super::manifold::Manifold;
use super::{Collider, mesh_contacts, narrow_phase};
use crate::physics::geometry::{Aabb, Shape};
use crate::physics::{Id, SaveState, StateReader, reserve};

/// With fewer pairs to find anew, handing them to other threads costs more than it saves.
const PARALLEL_PAIRS: usize = 400;

#[derive(Clone, Copy, Default)]
struct State {
    /// At the last look: its shapes were within reach, it had points, and they were found anew.
    is_near: bool,
    is_touching: bool,
    is_fresh: bool,
}

#[derive(Clone)]
pub struct Pair {
    /// Never a more general shape than `b`. Normals point from `b` to `a`.
    pub a: Id<Collider>,
    pub b: Id<Collider>,
    pub manifold: Manifold,
}

#[derive(Clone, Default)]
pub struct PairCache {
    /// A pair keeps its slot for as long as it lasts.
    slots: Vec<Option<Pair>>,
    free_slots: Vec<u32>,
    /// Collider indices and slot of each pair, in the broad phase's order.
    order: Vec<([u32; 2], u32)>,
    previous_order: Vec<([u32; 2], u32)>,
    /// Those in which something moves, and the slots of those among them that have points, in the same order.
    /// A pair is large, so the step keeps to these lists and reads as few as it can.
    live: Vec<([u32; 2], u32)>,
    touching: Vec<u32>,
    /// By slot.
    states: Vec<State>,
    fresh_pairs: usize,
    /// `live` by slot, for handing out to threads.
    keys: Vec<Option<[u32; 2]>>,
}

impl PairCache {
    pub fn reserve(&mut self, pairs: usize) {
        mesh_contacts::reserve();
        if rayon::current_thread_index().is_some() {
            rayon::spawn_broadcast(|_| mesh_contacts::reserve());
        }
        reserve(&mut self.slots, pairs);
        reserve(&mut self.free_slots, pairs);
        reserve(&mut self.order, pairs);
        reserve(&mut self.live, pairs);
        reserve(&mut self.touching, pairs);
        reserve(&mut self.states, pairs);
        reserve(&mut self.keys, pairs);
        reserve(&mut self.previous_order, pairs);
    }

    /// Keeps the pairs that are in the sorted list `keys`, drops the rest and adds the new ones.
    pub fn update(&mut self, keys: &[[u32; 2]], colliders: &[Collider]) {
        std::mem::swap(&mut self.order, &mut self.previous_order);
        self.order.clear();
        let mut previous = self.previous_order.iter().peekable();
        for &key in keys.iter().chain(&[[u32::MAX; 2]]) {
            while let Some(&(_, slot)) = previous.next_if(|old| old.0 < key) {
                self.slots[slot as usize] = None;
                self.free_slots.push(slot);
            }
            if let Some(&kept) = previous.next_if(|old| old.0 == key) {
                self.order.push(kept);
            } else if key[0] != u32::MAX {
                let slot = self.free_slots.pop().unwrap_or_else(|| {
                    self.slots.push(None);
                    self.states.push(State::default());
                    self.slots.len() as u32 - 1
                });
                self.slots[slot as usize] = Some(new_pair(key, colliders));
                self.states[slot as usize] = State::default();
                self.order.push((key, slot));
            }
        }
    }

    /// After an update, or when a collider has started or stopped.
    pub fn list_live(&mut self, colliders: &[Collider]) {
        let is_live =
            |(key, _): &&([u32; 2], u32)| key.iter().any(|&collider| colliders[collider as usize].is_moving);
        self.live.clear();
        self.live.extend(self.order.iter().filter(is_live));
        self.list_touching();
    }

    fn list_touching(&mut self) {
        self.touching.clear();
        self.touching.extend(
            self.live.iter().map(|&(_, slot)| slot).filter(|&slot| self.states[slot as usize].is_touching),
        );
    }

    /// Brings every manifold up to date. Pairs are independent, so threads change nothing.
    pub fn collide(&mut self, colliders: &[Collider], reaches: &[Aabb]) {
        let collide = |slot: &mut Option<Pair>, state: &mut State, [a, b]: [u32; 2]| {
            let is_near = reaches[a as usize].overlaps(&reaches[b as usize]);
            if (is_near || state.is_near)
                && let Some(Pair { a, b, manifold }) = slot
            {
                let is_fresh =
                    is_near && narrow_phase::collide(&colliders[a.index()], &colliders[b.index()], manifold);
                if !is_near {
                    manifold.points.clear();
                    manifold.leeway = 0.0;
                }
                *state = State { is_near, is_touching: !manifold.points.is_empty(), is_fresh };
            }
        };
        if self.fresh_pairs >= PARALLEL_PAIRS && rayon::current_num_threads() > 1 {
            self.keys.clear();
            self.keys.resize(self.slots.len(), None);
            self.live.iter().for_each(|&(key, slot)| self.keys[slot as usize] = Some(key));
            let pairs = self
                .slots
                .par_iter_mut()
                .zip(&mut self.states)
                .zip(&self.keys)
                .with_min_len(PARALLEL_PAIRS / 8);
            pairs.for_each(|((slot, state), key)| key.iter().for_each(|&key| collide(slot, state, key)));
        } else {
            self.live.iter().for_each(|&(key, slot)| {
                collide(&mut self.slots[slot as usize], &mut self.states[slot as usize], key)
            });
        }
        self.fresh_pairs = self.live.iter().filter(|&&(_, slot)| self.states[slot as usize].is_fresh).count();
        self.list_touching();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pair> {
        self.order.iter().filter_map(|&(_, slot)| self.slots[slot as usize].as_ref())
    }

    #[inline]
    pub fn touching(&self) -> impl Iterator<Item = &Pair> {
        self.touching.iter().filter_map(|&slot| self.slots[slot as usize].as_ref())
    }

    #[inline]
    pub fn for_each_touching(&mut self, mut visit: impl FnMut(&mut Pair)) {
        self.touching.iter().for_each(|&slot| self.slots[slot as usize].iter_mut().for_each(&mut visit));
    }

    pub fn save(&self, out: &mut Vec<u64>) {
        out.push(self.order.len() as u64);
        for ((key, _), pair) in self.order.iter().zip(self.iter()) {
            key.save(out);
            pair.manifold.save(out);
        }
    }

    pub fn load(&mut self, from: &mut StateReader, colliders: &[Collider]) {
        self.slots.clear();
        self.free_slots.clear();
        self.live.clear();
        self.touching.clear();
        self.states.clear();
        self.order.clear();
        for slot in 0..from.below(u32::MAX as usize) as u32 {
            let [a, b] = [(); 2].map(|()| from.below(colliders.len()));
            let key = [a as u32, b as u32];
            let is_in_order = a < b && self.order.last().is_none_or(|last| last.0 < key);
            if !from.require(is_in_order && colliders[a].may_touch(&colliders[b])) {
                return;
            }
            let mut pair = new_pair(key, colliders);
            pair.manifold.load(from);
            self.states.push(State {
                is_near: true,
                is_touching: !pair.manifold.points.is_empty(),
                is_fresh: false,
            });
            self.slots.push(Some(pair));
            self.order.push((key, slot));
        }
    }

    /// Visits the pairs by rising collider index, whatever their history.
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Pair)) {
        for &(_, slot) in &self.order {
            if let Some(pair) = &mut self.slots[slot as usize] {
                visit(pair);
            }
        }
    }
}

fn new_pair(key: [u32; 2], colliders: &[Collider]) -> Pair {
    let [low, high] = key.map(|index| index as usize);
    let simplicity = |shape: &Shape| match shape {
        Shape::Plane | Shape::Heights(_) => 0,
        Shape::Mesh(_) => 1,
        Shape::Compound(_) => 2,
        Shape::Convex(_) => 3,
    };
    let rank = |index: usize| (simplicity(&colliders[index].shape), colliders[index].response);
    let (a, b) = if rank(low) > rank(high) { (low, high) } else { (high, low) };
    Pair { a: Id::new(a), b: Id::new(b), manifold: Manifold::default() }
}
