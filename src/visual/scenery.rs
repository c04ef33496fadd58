//! What the renderer needs to draw a terrain's scenery.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Colour;
use crate::math::{Pose, Vec3};

/// The number of different shapes that a kind of scenery may have.
pub const VARIANTS: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SceneryKind {
    Tree,
    Conifer,
    Bush,
    Rock,
    Fence,
    Cone,
    Sign,
    Wall,
    Building,
    Target,
}

impl SceneryKind {
    /// The diameter of a tree's trunk, as a fraction of its height.
    pub fn trunk_ratio(self) -> f64 {
        if self == Self::Conifer { 0.027 } else { 0.035 }
    }
}

#[derive(Clone, Debug)]
pub struct SceneryPiece {
    pub kind: SceneryKind,
    pub variant: u8,
    /// The pose of the middle of its foot. A sign or a target faces -x, and a fence or a wall runs along x.
    pub pose: Pose,
    /// Its length, width and height, m.
    pub size: Vec3,
    /// The height above its foot of its centre of mass, by which it is placed once it has moved, m.
    pub centre_height: f64,
    pub colour: Colour,
    /// The words on a sign.
    pub text: Option<std::sync::Arc<str>>,
}

/// The corners of a rock that is one unit long, wide and high. It reaches below its foot, so that no slope bares it.
pub fn rock_corners(variant: u8) -> Vec<Vec3> {
    let mut random = fastrand::Rng::with_seed(variant.into());
    let mut corners = Vec::new();
    // Rings of corners, each as its height, its radius and its count.
    for (height, radius, count) in [(-0.5, 0.42, 5), (0.15, 0.5, 7), (0.65, 0.38, 6), (1.0, 0.16, 3)] {
        corners.extend((0..count).map(|corner| {
            let angle = std::f64::consts::TAU * (f64::from(corner) + 0.6 * random.f64()) / f64::from(count);
            let radius = radius * (1.0 - 0.25 * random.f64());
            Vec3::new(radius * libm::cos(angle), radius * libm::sin(angle), height - 0.15 * random.f64())
        }));
    }
    corners
}
