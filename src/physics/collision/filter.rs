//! Collision filtering, by layer and by pair of collider groups.

/// A shape's collision layer, and the layers that it passes through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter {
    layer: u32,
    /// A bit mask of the layers that the shape passes through.
    ignored: u32,
}

impl Filter {
    pub const LAYER_COUNT: u32 = u32::BITS;

    /// All layers must be below `LAYER_COUNT`.
    pub fn new(layer: u32, ignored: &[u32]) -> Self {
        debug_assert!(layer < Self::LAYER_COUNT, "the layer must fit in the bit mask");
        Self { layer, ignored: ignored.iter().fold(0, |bits, layer| bits | 1 << layer) }
    }

    /// Whether the two shapes collide, which requires that neither ignores the other's layer.
    pub fn allows(&self, other: &Self) -> bool {
        (self.ignored >> other.layer | other.ignored >> self.layer) & 1 == 0
    }
}

/// The pairs of collider groups that do not collide. Each pair has the lower group first, and the list is
/// sorted.
#[derive(Clone, Default)]
pub struct IgnoredGroupPairs(Vec<[u32; 2]>);

impl IgnoredGroupPairs {
    pub fn add(&mut self, [a, b]: [u32; 2]) {
        if let Err(index) = self.0.binary_search(&[a.min(b), a.max(b)]) {
            self.0.insert(index, [a.min(b), a.max(b)]);
        }
    }

    pub fn contains(&self, [a, b]: [u32; 2]) -> bool {
        self.0.binary_search(&[a.min(b), a.max(b)]).is_ok()
    }
}
