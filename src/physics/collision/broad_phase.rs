//! Sweep-and-prune over loose bounds. It sweeps again only when a collider leaves its bounds.

use super::Collider;
use crate::math::Vec3;
use crate::physics::geometry::Aabb;
use crate::physics::{Id, reserve};

/// Loose bounds reach this far beyond the shape, m, and this many steps ahead of it.
const SLACK: f64 = 0.05;
const STEPS_AHEAD: f64 = 20.0;

#[derive(Clone, Default)]
pub struct BroadPhase {
    bounds: Vec<Aabb>,
    /// Loose bounds with their colliders' indices, by lower end along the sweep axis.
    sorted: Vec<(Aabb, u32)>,
    /// Overlapping colliders, the lower index first, in rising order.
    pairs: Vec<[u32; 2]>,
    is_stale: bool,
}

impl BroadPhase {
    pub fn add(&mut self, collider: &Collider) {
        self.sorted.push((Aabb::EMPTY, self.bounds.len() as u32));
        self.bounds.push(collider.reach());
        self.is_stale = true;
    }

    pub fn reserve(&mut self, pairs: usize) {
        reserve(&mut self.pairs, pairs);
    }

    #[inline]
    pub fn moved(&mut self, id: Id<Collider>, collider: &Collider) {
        let reach = collider.reach();
        if !self.bounds[id.index()].contains(&reach) {
            self.bounds[id.index()] = reach.swept(&(collider.travel * STEPS_AHEAD)).grown(SLACK);
            self.is_stale = true;
        }
    }

    /// The overlapping pairs, unless they cannot have changed since the last call.
    pub fn sweep(&mut self, colliders: &[Collider]) -> Option<&[[u32; 2]]> {
        if !std::mem::take(&mut self.is_stale) {
            return None;
        }
        let axis = self.axis_of_greatest_variance();
        for (bounds, index) in &mut self.sorted {
            *bounds = self.bounds[*index as usize];
        }
        self.sorted.sort_unstable_by(|a, b| a.0.min[axis].total_cmp(&b.0.min[axis]));
        self.pairs.clear();
        for (rank, &(bounds, a)) in self.sorted.iter().enumerate() {
            let ahead =
                self.sorted[rank + 1..].iter().take_while(|(other, _)| other.min[axis] <= bounds.max[axis]);
            for &(other, b) in ahead {
                if bounds.overlaps(&other) && colliders[a as usize].may_touch(&colliders[b as usize]) {
                    self.pairs.push([a.min(b), a.max(b)]);
                }
            }
        }
        self.pairs.sort_unstable();
        Some(&self.pairs)
    }

    fn axis_of_greatest_variance(&self) -> usize {
        let centres = || self.bounds.iter().map(Aabb::centre);
        let mean = centres().sum::<Vec3>() / self.bounds.len() as f64;
        centres().map(|centre| (centre - mean).map(|offset| offset * offset)).sum::<Vec3>().imax()
    }
}
