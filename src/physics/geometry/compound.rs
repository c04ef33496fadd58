//! Several convex solids that move as one.

use super::{Aabb, Bvh, Convex};
use crate::math::Pose;

#[derive(Clone, Debug)]
pub struct Piece {
    pub shape: Convex,
    /// In the compound's frame.
    pub pose: Pose,
    /// Beside the other pieces' densities. Only the ratios count.
    pub density: f64,
}

#[derive(Debug)]
pub struct Compound {
    pub pieces: Vec<Piece>,
    pub tree: Bvh,
}

impl Compound {
    /// There must be at least one piece.
    pub fn new(pieces: Vec<Piece>) -> Self {
        let bounds: Vec<Aabb> =
            pieces.iter().map(|piece| piece.shape.local_bounds().transformed(&piece.pose)).collect();
        Self { tree: Bvh::new(&bounds), pieces }
    }
}
