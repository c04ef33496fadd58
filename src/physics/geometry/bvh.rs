//! A bounding-volume hierarchy over a fixed set of things.

use super::Aabb;

const LEAF_SIZE: usize = 2;

/// Nodes lie in depth-first order, so a search needs no stack: it steps on, or skips a subtree.
#[derive(Clone, Debug)]
struct Node {
    bounds: Aabb,
    /// The first node after this one's subtree.
    skip: u32,
    /// The leaf's range in `Bvh::items`; empty for an inner node.
    items: std::ops::Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Bvh {
    nodes: Vec<Node>,
    items: Vec<u32>,
}

impl Bvh {
    pub fn new(bounds: &[Aabb]) -> Self {
        let mut items: Vec<u32> = (0..bounds.len() as u32).collect();
        let mut nodes = Vec::with_capacity(bounds.len());
        build(bounds, &mut items, 0, &mut nodes);
        Self { nodes, items }
    }

    pub fn bounds(&self) -> Aabb {
        self.nodes[0].bounds
    }

    /// Of a node, as `search_by` numbers them.
    #[inline]
    pub fn node_bounds(&self, node: usize) -> &Aabb {
        &self.nodes[node].bounds
    }

    /// Gives the items new bounds, and keeps the tree's shape.
    pub fn refit(&mut self, bounds_of: impl Fn(usize) -> Aabb) {
        for index in (0..self.nodes.len()).rev() {
            let items = self.nodes[index].items.clone();
            self.nodes[index].bounds = if items.is_empty() {
                let first = &self.nodes[index + 1];
                first.bounds.union(&self.nodes[first.skip as usize].bounds)
            } else {
                items.fold(Aabb::EMPTY, |all, item| all.union(&bounds_of(self.items[item as usize] as usize)))
            };
        }
    }

    /// Visits every item that overlaps `region`, and a few beside them, in a fixed order.
    #[inline]
    pub fn search(&self, region: &Aabb, visit: impl FnMut(usize)) {
        self.search_by(|_, bounds| bounds.overlaps(region), visit);
    }

    /// Whether a search would find anything.
    pub fn reaches(&self, region: &Aabb) -> bool {
        let is_found = std::cell::Cell::new(false);
        self.search_by(|_, bounds| !is_found.get() && bounds.overlaps(region), |_| is_found.set(true));
        is_found.get()
    }

    /// Goes down into each node that `enters` accepts by its number and its bounds.
    #[inline]
    pub fn search_by(&self, enters: impl Fn(usize, &Aabb) -> bool, mut visit: impl FnMut(usize)) {
        let mut index = 0;
        while let Some(node) = self.nodes.get(index) {
            if enters(index, &node.bounds) {
                node.items.clone().for_each(|item| visit(self.items[item as usize] as usize));
                index += 1;
            } else {
                index = node.skip as usize;
            }
        }
    }
}

/// Splits at the median along the longest side, which bounds the depth whatever the input.
fn build(bounds: &[Aabb], items: &mut [u32], first: u32, nodes: &mut Vec<Node>) {
    let all = items.iter().fold(Aabb::EMPTY, |all, &item| all.union(&bounds[item as usize]));
    let index = nodes.len();
    nodes.push(Node { bounds: all, skip: 0, items: 0..0 });
    if items.len() <= LEAF_SIZE {
        items.sort_unstable();
        nodes[index].items = first..first + items.len() as u32;
    } else {
        let (axis, middle) = (all.size().imax(), items.len() / 2);
        let centre = |item: u32| bounds[item as usize].min[axis] + bounds[item as usize].max[axis];
        items.select_nth_unstable_by(middle, |&a, &b| centre(a).total_cmp(&centre(b)).then(a.cmp(&b)));
        let (low, high) = items.split_at_mut(middle);
        build(bounds, low, first, nodes);
        build(bounds, high, first + middle as u32, nodes);
    }
    nodes[index].skip = nodes.len() as u32;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::random_vector;

    #[test]
    fn a_search_finds_all_that_a_scan_finds_and_little_more() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut random_box =
            || Aabb::centred(random_vector(&mut rng, 10.0), random_vector(&mut rng, 1.0).abs());
        let boxes: Vec<_> = (0..1000).map(|_| random_box()).collect();
        let tree = Bvh::new(&boxes);
        for region in (0..100).map(|_| random_box()) {
            let mut found = Vec::new();
            tree.search(&region, |item| found.push(item));
            assert!((0..1000).all(|item| !boxes[item].overlaps(&region) || found.contains(&item)));
            assert!(found.len() < 50);
        }
    }
}
