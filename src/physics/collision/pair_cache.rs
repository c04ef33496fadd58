//! The cache of broad-phase pairs, which keeps each pair's contact manifold from step to step.

use rayon::prelude::*;

use super::manifold::Manifold;
use super::{Collider, mesh_contacts, narrow_phase};
use crate::math::vectorised;
use crate::physics::geometry::{Aabb, Shape};
use crate::physics::{Id, SaveState, StateReader, reserve};

/// The narrow phase runs in parallel if the last step recomputed at least this many manifolds. With fewer,
/// threading costs more than it saves.
const MIN_PARALLEL_PAIRS: usize = 400;

/// The outcome of a pair's last update.
#[derive(Clone, Copy, Default)]
struct PairState {
    /// Whether the swept bounds of the two colliders overlapped.
    is_near: bool,
    /// Whether the manifold had any points, speculative ones included.
    is_touching: bool,
    /// Whether the points were recomputed rather than reused.
    was_recomputed: bool,
}

impl PairState {
    /// Runs the narrow phase on the pair in `slot`, whose colliders are `a` and `b`.
    #[inline(always)]
    fn update(
        &mut self,
        slot: &mut Option<Pair>,
        [a, b]: [u32; 2],
        colliders: &[Collider],
        swept_bounds: &[Aabb],
    ) {
        let is_near = swept_bounds[a as usize].overlaps(&swept_bounds[b as usize]);
        if (is_near || self.is_near)
            && let Some(Pair { a, b, manifold }) = slot
        {
            let was_recomputed =
                is_near && narrow_phase::collide(&colliders[a.index()], &colliders[b.index()], manifold);
            if !is_near {
                manifold.points.clear();
                manifold.reuse_margin = 0.0;
            }
            *self = Self { is_near, is_touching: !manifold.points.is_empty(), was_recomputed };
        }
    }
}

/// Two colliders whose fat bounds overlap, and their contact points. Normals point from `b` to `a`.
#[derive(Clone)]
pub struct Pair {
    /// The collider with the simpler shape, in the order convex, compound, mesh, then plane or height field.
    pub a: Id<Collider>,
    pub b: Id<Collider>,
    pub manifold: Manifold,
}

/// All current pairs. A `Pair` is large, so a step works from compact lists and reads as few as it can.
#[derive(Clone, Default)]
pub struct PairCache {
    /// Storage for the pairs. A pair keeps its slot for as long as it exists.
    slots: Vec<Option<Pair>>,
    free_slots: Vec<u32>,
    /// The key (two collider indices, the lower first) and the slot of each pair, in ascending order of key.
    order: Vec<([u32; 2], u32)>,
    /// Scratch space that holds the old `order` during `update`.
    previous_order: Vec<([u32; 2], u32)>,
    /// The entries of `order` in which at least one collider is moving.
    active: Vec<([u32; 2], u32)>,
    /// The slots of the active pairs that have contact points, in the same order.
    touching: Vec<u32>,
    /// The state of the pair in each slot.
    states: Vec<PairState>,
    /// The number of manifolds that the last step recomputed.
    recomputed_count: usize,
    /// For the parallel narrow phase: the key of the pair in each slot, or `None` unless that pair is active.
    keys: Vec<Option<[u32; 2]>>,
}

impl PairCache {
    /// Allocates room for `pairs` pairs, and the mesh scratch space of this thread and of its pool's workers.
    pub fn reserve(&mut self, pairs: usize) {
        mesh_contacts::reserve();
        if rayon::current_thread_index().is_some() {
            rayon::spawn_broadcast(|_| mesh_contacts::reserve());
        }
        reserve(&mut self.slots, pairs);
        reserve(&mut self.free_slots, pairs);
        reserve(&mut self.order, pairs);
        reserve(&mut self.active, pairs);
        reserve(&mut self.touching, pairs);
        reserve(&mut self.states, pairs);
        reserve(&mut self.keys, pairs);
        reserve(&mut self.previous_order, pairs);
    }

    /// Makes the cache hold exactly the pairs in the sorted list `keys`. Existing pairs keep their manifolds.
    pub fn update(&mut self, keys: &[[u32; 2]], colliders: &[Collider]) {
        debug_assert!(keys.is_sorted_by(|a, b| a < b), "the merge needs sorted, unique keys");
        std::mem::swap(&mut self.order, &mut self.previous_order);
        self.order.clear();
        let mut previous = self.previous_order.iter().peekable();
        // The sentinel key at the end frees all old pairs after the last real key.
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
                    self.states.push(PairState::default());
                    self.slots.len() as u32 - 1
                });
                self.slots[slot as usize] = Some(new_pair(key, colliders));
                self.states[slot as usize] = PairState::default();
                self.order.push((key, slot));
            }
        }
    }

    /// Rebuilds the lists of active and touching pairs. Call it after `update`, and whenever a collider has
    /// started or stopped moving.
    pub fn rebuild_active_list(&mut self, colliders: &[Collider]) {
        let is_active =
            |(key, _): &&([u32; 2], u32)| key.iter().any(|&collider| colliders[collider as usize].is_moving);
        self.active.clear();
        self.active.extend(self.order.iter().filter(is_active));
        self.rebuild_touching_list();
    }

    fn rebuild_touching_list(&mut self) {
        self.touching.clear();
        self.touching.extend(
            self.active.iter().map(|&(_, slot)| slot).filter(|&slot| self.states[slot as usize].is_touching),
        );
    }

    /// Runs the narrow phase on the active pairs. Pairs are independent, so the result does not depend on the
    /// number of threads.
    pub fn collide(&mut self, colliders: &[Collider], swept_bounds: &[Aabb]) {
        if self.recomputed_count >= MIN_PARALLEL_PAIRS && rayon::current_num_threads() > 1 {
            self.keys.clear();
            self.keys.resize(self.slots.len(), None);
            self.active.iter().for_each(|&(key, slot)| self.keys[slot as usize] = Some(key));
            let pairs = self
                .slots
                .par_iter_mut()
                .zip(&mut self.states)
                .zip(&self.keys)
                .with_min_len(MIN_PARALLEL_PAIRS / 8);
            pairs.for_each(|((slot, state), key)| {
                key.iter().for_each(|&key| state.update(slot, key, colliders, swept_bounds))
            });
            self.recomputed_count =
                self.active.iter().filter(|&&(_, slot)| self.states[slot as usize].was_recomputed).count();
            return self.rebuild_touching_list();
        }
        self.recomputed_count = 0;
        self.touching.clear();
        vectorised(
            #[inline(always)]
            || {
                for &(key, slot) in &self.active {
                    let state = &mut self.states[slot as usize];
                    state.update(&mut self.slots[slot as usize], key, colliders, swept_bounds);
                    self.recomputed_count += usize::from(state.was_recomputed);
                    if state.is_touching {
                        self.touching.push(slot);
                    }
                }
            },
        );
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pair> {
        self.order.iter().filter_map(|&(_, slot)| self.slots[slot as usize].as_ref())
    }

    /// The active pairs that have contact points, in ascending order of key.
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

    /// Restores the saved pairs, and marks the reader invalid if one is out of order or cannot collide. The
    /// active list is left empty.
    pub fn load(&mut self, from: &mut StateReader, colliders: &[Collider]) {
        self.slots.clear();
        self.free_slots.clear();
        self.active.clear();
        self.touching.clear();
        self.states.clear();
        self.order.clear();
        for slot in 0..from.next_below(u32::MAX as usize) as u32 {
            let [a, b] = [(); 2].map(|()| from.next_below(colliders.len()));
            let key = [a as u32, b as u32];
            let is_in_order = a < b && self.order.last().is_none_or(|last| last.0 < key);
            if !from.require(is_in_order && colliders[a].can_collide(&colliders[b])) {
                return;
            }
            let mut pair = new_pair(key, colliders);
            pair.manifold.load(from);
            self.states.push(PairState {
                is_near: true,
                is_touching: !pair.manifold.points.is_empty(),
                was_recomputed: false,
            });
            self.slots.push(Some(pair));
            self.order.push((key, slot));
        }
    }

    /// Visits all pairs in ascending order of key, so the order does not depend on when they were created.
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Pair)) {
        for &(_, slot) in &self.order {
            if let Some(pair) = &mut self.slots[slot as usize] {
                visit(pair);
            }
        }
    }
}

/// Creates a pair with an empty manifold, and decides which collider is A.
fn new_pair(key: [u32; 2], colliders: &[Collider]) -> Pair {
    let [low, high] = key.map(|index| index as usize);
    let simplicity = |shape: &Shape| match shape {
        Shape::Plane | Shape::HeightField(_) | Shape::Roads(_) => 0,
        Shape::Mesh(_) => 1,
        Shape::Compound(_) => 2,
        Shape::Convex(_) => 3,
    };
    let rank = |index: usize| (simplicity(&colliders[index].shape), colliders[index].response);
    let (a, b) = if rank(low) > rank(high) { (low, high) } else { (high, low) };
    Pair { a: Id::new(a), b: Id::new(b), manifold: Manifold::default() }
}
