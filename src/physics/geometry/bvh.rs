//! A bounding-volume hierarchy (BVH) over a fixed set of items, which it identifies by index.

use super::Aabb;

/// The maximum number of items in a leaf.
const LEAF_SIZE: usize = 2;

/// A node of the tree. Nodes are stored in depth-first order, so traversal needs no stack: it either steps to
/// the next node or jumps over a subtree.
#[derive(Clone, Debug)]
struct Node {
    bounds: Aabb,
    /// The index of the first node after this node's subtree.
    skip: u32,
    /// The leaf's range in `Bvh::items`; empty for an inner node.
    items: std::ops::Range<u32>,
}

/// A balanced binary tree of bounding boxes. Its topology is fixed once built.
#[derive(Clone, Debug)]
pub struct Bvh {
    nodes: Vec<Node>,
    /// Item indices, grouped by leaf.
    items: Vec<u32>,
}

impl Bvh {
    pub fn new(bounds: &[Aabb]) -> Self {
        Self::from_fn(bounds.len(), &|index| bounds[index])
    }

    /// Builds a tree over the items `0..count`, without storing a list of their bounds.
    pub fn from_fn(count: usize, bounds_of: &(impl Fn(usize) -> Aabb + Sync)) -> Self {
        // Centres are stored relative to the first item, so that `f32` is precise enough far from the origin.
        let origin = if count > 0 { bounds_of(0).centre() } else { Default::default() };
        let entry = |item: usize| Entry {
            centre: (bounds_of(item).centre() - origin).cast().into(),
            item: item as u32,
        };
        let (mut entries, mut nodes): (Vec<_>, _) = (
            (0..count).map(entry).collect(),
            vec![Node { bounds: Aabb::EMPTY, skip: 0, items: 0..0 }; node_count(count)],
        );
        build(&mut entries, [0, 0], &mut nodes, bounds_of);
        Self { nodes, items: entries.iter().map(|entry| entry.item).collect() }
    }

    pub fn bounds(&self) -> Aabb {
        self.nodes[0].bounds
    }

    /// The bounds of a node, by the index that `search_by` passes to its `accept` callback.
    #[inline]
    pub fn node_bounds(&self, node: usize) -> &Aabb {
        &self.nodes[node].bounds
    }

    /// Recomputes all bounds from the leaves up after the items have moved. The topology does not change.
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

    /// Visits the items of every leaf that overlaps `region`, in a deterministic order. An item that only
    /// shares a leaf with an overlapping one is visited too.
    #[inline]
    pub fn search(&self, region: &Aabb, visit: impl FnMut(usize)) {
        self.search_by(|_, bounds| bounds.overlaps(region), visit);
    }

    /// Whether any leaf overlaps `region`.
    pub fn overlaps_any(&self, region: &Aabb) -> bool {
        let is_found = std::cell::Cell::new(false);
        self.search_by(|_, bounds| !is_found.get() && bounds.overlaps(region), |_| is_found.set(true));
        is_found.get()
    }

    /// Descends into each node for which `accept(node index, bounds)` is true, and visits the items of the
    /// accepted leaves.
    #[inline]
    pub fn search_by(&self, accept: impl Fn(usize, &Aabb) -> bool, mut visit: impl FnMut(usize)) {
        let mut index = 0;
        while let Some(node) = self.nodes.get(index) {
            if accept(index, &node.bounds) {
                node.items.clone().for_each(|item| visit(self.items[item as usize] as usize));
                index += 1;
            } else {
                index = node.skip as usize;
            }
        }
    }
}

/// An item during the build. It is kept small because building a large tree is mostly moving these.
struct Entry {
    centre: [f32; 3],
    item: u32,
}

/// The number of nodes in a tree of `items` items, given that every leaf but the last is full.
fn node_count(items: usize) -> usize {
    2 * items.div_ceil(LEAF_SIZE).max(1) - 1
}

/// Builds the subtree over `entries` into `nodes`. It splits at the median along the longest axis, which
/// bounds the depth for any input. `first` holds the offsets of `entries` and of `nodes` in the whole tree.
fn build(
    entries: &mut [Entry],
    first: [usize; 2],
    nodes: &mut [Node],
    bounds_of: &(impl Fn(usize) -> Aabb + Sync),
) {
    /// Above this many items, the two halves are built in parallel.
    const PARALLEL_ITEMS: usize = 50_000;
    let ([first_item, first_node], count) = (first, entries.len());
    let (node, descendants) = nodes.split_first_mut().expect("a tree has a root");
    node.skip = (first_node + node_count(count)) as u32;
    if count <= LEAF_SIZE {
        entries.sort_unstable_by_key(|entry| entry.item);
        node.bounds =
            entries.iter().fold(Aabb::EMPTY, |all, entry| all.union(&bounds_of(entry.item as usize)));
        node.items = first_item as u32..(first_item + count) as u32;
        return;
    }
    // A sample of the centres is enough to estimate the longest axis.
    let extent = |axis: usize| {
        let coordinates = entries.iter().step_by((count / 64) | 1).map(|entry| entry.centre[axis]);
        coordinates.clone().fold(f32::MIN, f32::max) - coordinates.fold(f32::MAX, f32::min)
    };
    let (axis, middle) =
        (nalgebra::Vector3::from([0, 1, 2].map(extent)).imax(), count.div_ceil(LEAF_SIZE) / 2 * LEAF_SIZE);
    entries.select_nth_unstable_by(middle, |a, b| {
        a.centre[axis].total_cmp(&b.centre[axis]).then(a.item.cmp(&b.item))
    });
    let ((low, high), (low_nodes, high_nodes)) =
        (entries.split_at_mut(middle), descendants.split_at_mut(node_count(middle)));
    let mut low = || build(low, [first_item, first_node + 1], low_nodes, bounds_of);
    let mut high =
        || build(high, [first_item + middle, first_node + 1 + node_count(middle)], high_nodes, bounds_of);
    if count > PARALLEL_ITEMS {
        rayon::join(low, high)
    } else {
        (low(), high())
    };
    node.bounds = descendants[0].bounds.union(&descendants[node_count(middle)].bounds);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::random_vector;

    #[test]
    fn search_finds_every_overlap_and_few_false_positives() {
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
