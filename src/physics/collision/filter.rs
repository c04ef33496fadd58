//! Which shapes pass through each other.

/// A shape's layer, and the layers that it passes through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter {
    layer: u32,
    /// One bit for each layer.
    ignored: u32,
}

impl Filter {
    pub const LAYERS: u32 = u32::BITS;

    pub fn new(layer: u32, ignored: &[u32]) -> Self {
        Self { layer, ignored: ignored.iter().fold(0, |bits, layer| bits | 1 << layer) }
    }

    /// It takes only one of the two to refuse.
    pub fn allows(&self, other: &Self) -> bool {
        (self.ignored >> other.layer | other.ignored >> self.layer) & 1 == 0
    }
}

/// Pairs of collider groups, sorted.
#[derive(Clone, Default)]
pub struct Ignored(Vec<[u32; 2]>);

impl Ignored {
    pub fn add(&mut self, [a, b]: [u32; 2]) {
        if let Err(place) = self.0.binary_search(&[a.min(b), a.max(b)]) {
            self.0.insert(place, [a.min(b), a.max(b)]);
        }
    }

    pub fn has(&self, [a, b]: [u32; 2]) -> bool {
        self.0.binary_search(&[a.min(b), a.max(b)]).is_ok()
    }
}
