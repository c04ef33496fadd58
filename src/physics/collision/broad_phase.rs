//! Finds the colliders whose loose bounds overlap. It looks again only when one leaves its bounds.

use super::{Collider, Ignored};
use crate::math::Vec3;
use crate::physics::geometry::Aabb;
use crate::physics::{Id, SaveState, StateReader, reserve};

/// Loose bounds reach this far beyond the shape, m, and this many steps ahead of it.
const SLACK: f64 = 0.05;
const STEPS_AHEAD: f64 = 20.0;
/// Up to this many that have moved are tried against the rest, with no sorting.
const FEW: usize = 32;

/// The most pairs that may be close enough to touch. Each takes some 2 kB, and a heap of shapes has
/// about ten for each shape. Shapes that all overlap would have billions.
pub const MAX_PAIRS: usize = 1_000_000;

/// How the pairs that may touch are found. The choice never changes a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PairSearch {
    /// Sorts the shapes along the axis on which they are most spread out.
    #[default]
    #[serde(alias = "sweep_and_prune")]
    SweepAndPrune,
    /// Tries every pair.
    #[serde(alias = "all_pairs")]
    AllPairs,
}

#[derive(Clone, Default)]
pub struct BroadPhase {
    pub search: PairSearch,
    ignored: Ignored,
    /// All that each collider may touch in this step, and its loose bounds.
    pub reaches: Vec<Aabb>,
    bounds: Vec<Aabb>,
    /// Those whose bounds have changed since `pairs` was right, if that is known.
    changed: Vec<u32>,
    knows_changes: bool,
    newly_found: Vec<[u32; 2]>,
    /// Loose bounds with their colliders' indices, by lower end along the sweep axis.
    sorted: Vec<(Aabb, u32)>,
    /// Overlapping colliders, the lower index first, in rising order.
    pairs: Vec<[u32; 2]>,
    is_stale: bool,
    /// A collider of one of the pairs, if the last search found more than `MAX_PAIRS`.
    pub overflow: Option<Id<Collider>>,
}

impl SaveState for BroadPhase {
    fn save(&self, out: &mut Vec<u64>) {
        self.bounds.save(out);
        self.is_stale.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.bounds.load(from);
        self.is_stale.load(from);
        self.knows_changes = false;
    }
}

impl BroadPhase {
    pub fn add(&mut self, collider: &Collider) {
        self.sorted.push((Aabb::EMPTY, self.bounds.len() as u32));
        self.bounds.push(collider.reach());
        self.reaches.push(collider.reach());
        (self.is_stale, self.knows_changes) = (true, false);
    }

    /// Until `moved` puts it back, the collider overlaps nothing.
    pub fn remove(&mut self, id: Id<Collider>) {
        (self.bounds[id.index()], self.is_stale, self.knows_changes) = (Aabb::EMPTY, true, false);
    }

    pub fn ignore(&mut self, groups: [u32; 2]) {
        self.ignored.add(groups);
        (self.is_stale, self.knows_changes) = (true, false);
    }

    pub fn reserve(&mut self, pairs: usize) {
        reserve(&mut self.pairs, pairs);
        reserve(&mut self.newly_found, pairs);
        reserve(&mut self.changed, FEW);
    }

    /// Returns whether it has left its loose bounds, and must be loosened again.
    #[inline(always)]
    pub fn moved(&mut self, id: Id<Collider>, collider: &Collider) -> bool {
        self.reaches[id.index()] = collider.reach();
        !self.bounds[id.index()].contains(&self.reaches[id.index()])
    }

    /// When one has left its bounds, loosening all that move puts off the next search for longest.
    pub fn loosen(&mut self, id: Id<Collider>, collider: &Collider) {
        self.bounds[id.index()] =
            self.reaches[id.index()].swept(&(collider.travel * STEPS_AHEAD)).grown(SLACK);
        (self.is_stale, self.knows_changes) = (true, self.knows_changes && self.changed.len() < FEW);
        if self.knows_changes {
            self.changed.push(id.index() as u32);
        }
    }

    /// The colliders that may reach into `region`, by rising index.
    pub fn near(&self, region: Aabb) -> impl Iterator<Item = Id<Collider>> {
        let overlapping = self.bounds.iter().enumerate().filter(move |(_, bounds)| bounds.overlaps(&region));
        overlapping.map(|(index, _)| Id::new(index))
    }

    /// The overlapping pairs, unless they cannot have changed since the last call.
    pub fn sweep(&mut self, colliders: &[Collider]) -> Option<&[[u32; 2]]> {
        if !std::mem::take(&mut self.is_stale) {
            return None;
        }
        let is_partial =
            std::mem::replace(&mut self.knows_changes, true) && self.search == PairSearch::SweepAndPrune;
        self.newly_found.clear();
        let axis =
            if is_partial || self.search == PairSearch::AllPairs { 0 } else { self.sort_along_best_axis() };
        let mut found = std::mem::take(&mut self.newly_found);
        let may_touch = |&[a, b]: &[u32; 2]| {
            let (a, b) = (&colliders[a as usize], &colliders[b as usize]);
            a.may_touch(b) && !self.ignored.has([a.group, b.group])
        };
        // Twice the limit, since a partial search finds a pair of two changed colliders twice.
        let most = 2 * MAX_PAIRS + 1;
        match self.search {
            _ if is_partial => found.extend(self.pairs_of_changed().filter(may_touch).take(most)),
            PairSearch::SweepAndPrune => found.extend(self.swept_pairs(axis).filter(may_touch).take(most)),
            PairSearch::AllPairs => found.extend(self.all_pairs().filter(may_touch).take(most)),
        }
        self.newly_found = found;
        self.newly_found.sort_unstable();
        self.newly_found.dedup();
        let span =
            self.changed.iter().fold([u32::MAX, 0], |[low, high], &index| [low.min(index), high.max(index)]);
        let is_redone = |pair: &[u32; 2]| {
            !is_partial
                || pair
                    .iter()
                    .any(|index| (span[0]..=span[1]).contains(index) && self.changed.contains(index))
        };
        let is_same = is_partial && self.pairs.iter().filter(|pair| is_redone(pair)).eq(&self.newly_found);
        if !is_same {
            self.pairs.retain(|pair| !is_redone(pair));
            self.pairs.extend_from_slice(&self.newly_found);
            self.pairs.sort_unstable();
        }
        self.changed.clear();
        self.overflow = self.pairs.get(MAX_PAIRS).map(|&[_, collider]| Id::new(collider as usize));
        if self.overflow.is_some() {
            (self.is_stale, self.knows_changes) = (true, false);
            return None;
        }
        (!is_same).then_some(&self.pairs)
    }

    fn pairs_of_changed(&self) -> impl Iterator<Item = [u32; 2]> {
        let all =
            self.changed.iter().fold(Aabb::EMPTY, |all, &index| all.union(&self.bounds[index as usize]));
        (0..).zip(&self.bounds).filter(move |(_, bounds)| bounds.overlaps(&all)).flat_map(|(b, bounds)| {
            let overlapping = self.changed.iter().filter(|&&a| self.bounds[a as usize].overlaps(bounds));
            overlapping.map(move |&a| [a.min(b), a.max(b)])
        })
    }

    /// Sorts `sorted` for a sweep, and returns the axis that it chose.
    fn sort_along_best_axis(&mut self) -> usize {
        let axis = self.axis_of_greatest_variance();
        for (bounds, index) in &mut self.sorted {
            *bounds = self.bounds[*index as usize];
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
        let all = (0..self.bounds.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
        let overlapping = all.filter(|&[a, b]| self.bounds[a].overlaps(&self.bounds[b]));
        overlapping.map(|pair| pair.map(|index| index as u32))
    }

    pub(super) fn axis_of_greatest_variance(&self) -> usize {
        let is_finite = |bounds: &&Aabb| bounds.min.x.abs() < 1e20;
        let centres = || self.bounds.iter().filter(is_finite).map(Aabb::centre);
        let mean = centres().sum::<Vec3>() / centres().count().max(1) as f64;
        centres().map(|centre| (centre - mean).map(|offset| offset * offset)).sum::<Vec3>().imax()
    }
}
