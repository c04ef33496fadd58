//! The broad phase: finds the pairs of colliders whose fat bounds overlap.
//!
//! Fat bounds are loose bounding boxes that leave a collider room to move. The search is repeated only when a
//! collider has left its fat bounds.

use super::{Collider, IgnoredGroupPairs};
use crate::math::Vec3;
use crate::physics::geometry::Aabb;
use crate::physics::{Id, SaveState, StateReader, reserve};

/// The margin of the fat bounds on every side, m.
const FAT_MARGIN: f64 = 0.05;
/// The number of steps of predicted travel that the fat bounds cover.
const STEPS_AHEAD: f64 = 20.0;
/// If no more than this many fat bounds have changed, they are tested against all others, without sorting.
const MAX_INCREMENTAL: usize = 32;

/// The limit on the number of overlapping pairs, which bounds memory use. A pair takes about 2 kB, and a pile
/// of shapes has about ten pairs per shape. Shapes that all overlap each other could have billions.
pub const MAX_PAIRS: usize = 1_000_000;

/// The broad-phase algorithm, which finds the pairs of shapes that may touch. The choice affects only speed,
/// never a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PairSearch {
    /// Sorts the shapes along the axis on which they are most spread out, and tests those that overlap on it.
    #[default]
    #[serde(alias = "sweep_and_prune")]
    SweepAndPrune,
    /// Tests every pair of shapes.
    #[serde(alias = "all_pairs")]
    AllPairs,
}

/// The bounds of all colliders, and the list of overlapping pairs.
#[derive(Clone, Default)]
pub struct BroadPhase {
    pub search: PairSearch,
    ignored: IgnoredGroupPairs,
    /// For each collider, the bounds of everything that it may touch in this step.
    pub swept_bounds: Vec<Aabb>,
    /// For each collider, a looser box that contains its swept bounds.
    fat_bounds: Vec<Aabb>,
    /// The colliders whose fat bounds have changed since the last search.
    changed: Vec<u32>,
    /// Whether `changed` lists every change. If not, the next search is a full one.
    is_change_list_complete: bool,
    /// Scratch space for the pairs that one search finds.
    newly_found: Vec<[u32; 2]>,
    /// Fat bounds with their collider indices, sorted by their minimum along the sweep axis.
    sorted: Vec<(Aabb, u32)>,
    /// The overlapping pairs as collider indices, the lower first, in ascending order.
    pairs: Vec<[u32; 2]>,
    /// Whether `pairs` may be out of date.
    is_stale: bool,
    /// If the last search found more than `MAX_PAIRS` pairs, a collider of one of them.
    pub overflow: Option<Id<Collider>>,
}

impl SaveState for BroadPhase {
    fn save(&self, out: &mut Vec<u64>) {
        self.fat_bounds.save(out);
        self.is_stale.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.fat_bounds.load(from);
        self.is_stale.load(from);
        self.is_change_list_complete = false;
    }
}

impl BroadPhase {
    /// Registers the next collider. Colliders must be added in the order of their ids.
    pub fn add(&mut self, collider: &Collider) {
        self.sorted.push((Aabb::EMPTY, self.fat_bounds.len() as u32));
        self.fat_bounds.push(collider.swept_bounds());
        self.swept_bounds.push(collider.swept_bounds());
        (self.is_stale, self.is_change_list_complete) = (true, false);
    }

    /// Empties the collider's fat bounds, so that it overlaps nothing until `refresh_fat_bounds` is called.
    pub fn remove(&mut self, id: Id<Collider>) {
        (self.fat_bounds[id.index()], self.is_stale, self.is_change_list_complete) =
            (Aabb::EMPTY, true, false);
    }

    /// Disables collision between two collider groups.
    pub fn ignore_group_pair(&mut self, groups: [u32; 2]) {
        self.ignored.add(groups);
        (self.is_stale, self.is_change_list_complete) = (true, false);
    }

    pub fn reserve(&mut self, pairs: usize) {
        reserve(&mut self.pairs, pairs);
        reserve(&mut self.newly_found, pairs);
        reserve(&mut self.changed, MAX_INCREMENTAL);
    }

    /// Updates the collider's swept bounds. Returns whether they have left its fat bounds, in which case the
    /// caller must call `refresh_fat_bounds`.
    #[inline(always)]
    pub fn update_swept_bounds(&mut self, id: Id<Collider>, collider: &Collider) -> bool {
        let swept = collider.swept_bounds();
        self.swept_bounds[id.index()] = swept;
        !self.fat_bounds[id.index()].contains(&swept)
    }

    /// Rebuilds the collider's fat bounds around its swept bounds. When one collider has left its fat bounds,
    /// refreshing those of all moving colliders delays the next search the longest.
    pub fn refresh_fat_bounds(&mut self, id: Id<Collider>, collider: &Collider) {
        self.fat_bounds[id.index()] =
            self.swept_bounds[id.index()].swept(&(collider.travel * STEPS_AHEAD)).grown(FAT_MARGIN);
        (self.is_stale, self.is_change_list_complete) =
            (true, self.is_change_list_complete && self.changed.len() < MAX_INCREMENTAL);
        if self.is_change_list_complete {
            self.changed.push(id.index() as u32);
        }
    }

    /// The colliders whose fat bounds overlap `region`, in ascending order.
    pub fn query(&self, region: Aabb) -> impl Iterator<Item = Id<Collider>> {
        let overlapping =
            self.fat_bounds.iter().enumerate().filter(move |(_, bounds)| bounds.overlaps(&region));
        overlapping.map(|(index, _)| Id::new(index))
    }

    /// Updates the overlapping pairs, and returns them in ascending order. Returns `None` if they are known
    /// to be unchanged since the last call, or if there are too many, which sets `overflow`.
    pub fn update_pairs(&mut self, colliders: &[Collider]) -> Option<&[[u32; 2]]> {
        debug_assert_eq!(colliders.len(), self.fat_bounds.len(), "every collider must have been added");
        if !std::mem::take(&mut self.is_stale) {
            return None;
        }
        let is_incremental = std::mem::replace(&mut self.is_change_list_complete, true)
            && self.search == PairSearch::SweepAndPrune;
        self.newly_found.clear();
        let axis = if is_incremental || self.search == PairSearch::AllPairs {
            0
        } else {
            self.sort_along_best_axis()
        };
        let mut found = std::mem::take(&mut self.newly_found);
        let may_touch = |&[a, b]: &[u32; 2]| {
            let (a, b) = (&colliders[a as usize], &colliders[b as usize]);
            a.can_collide(b) && !self.ignored.contains([a.group, b.group])
        };
        // Allow twice the limit, since an incremental search finds a pair of two changed colliders twice.
        let max_found = 2 * MAX_PAIRS + 1;
        match self.search {
            _ if is_incremental => found.extend(self.pairs_of_changed().filter(may_touch).take(max_found)),
            PairSearch::SweepAndPrune => {
                found.extend(self.swept_pairs(axis).filter(may_touch).take(max_found))
            }
            PairSearch::AllPairs => found.extend(self.all_pairs().filter(may_touch).take(max_found)),
        }
        self.newly_found = found;
        self.newly_found.sort_unstable();
        self.newly_found.dedup();
        // The range of the changed indices is a cheap first test before the linear search of `changed`.
        let span =
            self.changed.iter().fold([u32::MAX, 0], |[low, high], &index| [low.min(index), high.max(index)]);
        let was_retested = |pair: &[u32; 2]| {
            !is_incremental
                || pair
                    .iter()
                    .any(|index| (span[0]..=span[1]).contains(index) && self.changed.contains(index))
        };
        let is_unchanged =
            is_incremental && self.pairs.iter().filter(|pair| was_retested(pair)).eq(&self.newly_found);
        if !is_unchanged {
            self.pairs.retain(|pair| !was_retested(pair));
            self.pairs.extend_from_slice(&self.newly_found);
            self.pairs.sort_unstable();
        }
        self.changed.clear();
        self.overflow = self.pairs.get(MAX_PAIRS).map(|&[_, collider]| Id::new(collider as usize));
        if self.overflow.is_some() {
            (self.is_stale, self.is_change_list_complete) = (true, false);
            return None;
        }
        (!is_unchanged).then_some(&self.pairs)
    }

    /// The overlaps of each changed collider with all colliders, itself included.
    fn pairs_of_changed(&self) -> impl Iterator<Item = [u32; 2]> {
        let all =
            self.changed.iter().fold(Aabb::EMPTY, |all, &index| all.union(&self.fat_bounds[index as usize]));
        (0..).zip(&self.fat_bounds).filter(move |(_, bounds)| bounds.overlaps(&all)).flat_map(
            |(b, bounds)| {
                let overlapping =
                    self.changed.iter().filter(|&&a| self.fat_bounds[a as usize].overlaps(bounds));
                overlapping.map(move |&a| [a.min(b), a.max(b)])
            },
        )
    }

    /// Refreshes and sorts `sorted` for a sweep, and returns the sweep axis.
    fn sort_along_best_axis(&mut self) -> usize {
        let axis = self.axis_of_greatest_variance();
        for (bounds, index) in &mut self.sorted {
            *bounds = self.fat_bounds[*index as usize];
        }
        self.sorted.sort_unstable_by(|a, b| a.0.min[axis].total_cmp(&b.0.min[axis]));
        axis
    }

    fn swept_pairs(&self, axis: usize) -> impl Iterator<Item = [u32; 2]> {
        self.sorted.iter().enumerate().flat_map(move |(rank, &(bounds, a))| {
            let ahead = self.sorted[rank + 1..]
                .iter()
                .take_while(move |(other, _)| other.min[axis] <= bounds.max[axis]);
            ahead.filter(move |(other, _)| bounds.overlaps(other)).map(move |&(_, b)| [a.min(b), a.max(b)])
        })
    }

    fn all_pairs(&self) -> impl Iterator<Item = [u32; 2]> {
        let all = (0..self.fat_bounds.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
        let overlapping = all.filter(|&[a, b]| self.fat_bounds[a].overlaps(&self.fat_bounds[b]));
        overlapping.map(|pair| pair.map(|index| index as u32))
    }

    /// The axis along which the colliders' centres vary most. Planes and removed colliders are ignored.
    pub(super) fn axis_of_greatest_variance(&self) -> usize {
        let is_finite = |bounds: &&Aabb| bounds.min.x.abs() < 1e20;
        let centres = || self.fat_bounds.iter().filter(is_finite).map(Aabb::centre);
        let mean = centres().sum::<Vec3>() / centres().count().max(1) as f64;
        centres().map(|centre| (centre - mean).map(|offset| offset * offset)).sum::<Vec3>().imax()
    }
}
