//! Compound shapes: several convex shapes fixed rigidly together.

use super::{Aabb, Bvh, Convex};
use crate::math::Pose;

/// One convex part of a compound.
#[derive(Clone, Debug)]
pub struct Piece {
    pub shape: Convex,
    /// The piece's pose in the compound's frame.
    pub pose: Pose,
    /// Relative density: only the ratios between the pieces matter.
    pub density: f64,
}

/// A set of convex pieces, with a BVH whose item indices are indices into `pieces`.
#[derive(Debug)]
pub struct Compound {
    pub pieces: Vec<Piece>,
    pub tree: Bvh,
}

impl Compound {
    /// `pieces` must not be empty.
    pub fn new(pieces: Vec<Piece>) -> Self {
        debug_assert!(!pieces.is_empty(), "a compound needs at least one piece");
        let bounds: Vec<Aabb> =
            pieces.iter().map(|piece| piece.shape.local_bounds().transformed(&piece.pose)).collect();
        Self { tree: Bvh::new(&bounds), pieces }
    }
}
