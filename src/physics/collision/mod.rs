//! Which shapes touch, and where.

mod broad_phase;
mod clip;
mod closest;
mod direct;
mod epa;
mod filter;
mod gjk;
mod manifold;
mod material_map;
mod mesh_contacts;
mod narrow_phase;
#[cfg(test)]
mod oracle;
mod pair_cache;
mod ray;
mod reach;
mod surfaces;
#[cfg(test)]
mod tests;

pub use broad_phase::{BroadPhase, MAX_PAIRS, PairSearch};
pub use filter::Filter;
use filter::Ignored;
pub use manifold::{ManifoldPoint, Proximities, Proximity};
pub use material_map::{GroundMaterial, MaterialMap};
pub use narrow_phase::touch_points;
pub use pair_cache::{Pair, PairCache};
pub use ray::{Hit, cast_ray};

use super::geometry::{Aabb, Shape};
use crate::math::{Pose, Vec3};
use crate::physics::{Id, save_state, save_state_as_word};

/// Shapes this close get contacts even at rest, so that a resting contact does not flicker, m.
const SKIN: f64 = 0.002;

/// A small change of pose.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shift {
    linear: Vec3,
    angular: Vec3,
    /// The most that turning has moved any of its points, m.
    swing: f64,
}

impl Shift {
    /// `lever` is how far its surface is from its origin.
    #[inline(always)]
    pub fn between(from: &Pose, to: &Pose, lever: f64) -> Self {
        let angular = (from.axis(0).cross(&to.axis(0))
            + from.axis(1).cross(&to.axis(1))
            + from.axis(2).cross(&to.axis(2)))
            / 2.0;
        Self {
            linear: to.position - from.position,
            angular,
            swing: lever * (to.rotation - from.rotation).norm(),
        }
    }
}

/// What a shape is made of. A value left out is taken from the other shape of a contact.
#[derive(Clone, Copy, Debug, Default)]
pub struct Surface {
    pub friction: Option<f64>,
    pub restitution: Option<f64>,
}

impl Surface {
    const DEFAULT_FRICTION: f64 = 0.6;

    pub fn friction_with(&self, other: &Self) -> f64 {
        match (self.friction, other.friction) {
            (Some(a), Some(b)) => (a * b).sqrt(),
            (a, b) => a.or(b).unwrap_or(Self::DEFAULT_FRICTION),
        }
    }

    pub fn restitution_with(&self, other: &Self) -> f64 {
        self.restitution.unwrap_or(0.0).max(other.restitution.unwrap_or(0.0))
    }
}

/// Who turns a collider's contacts into forces.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Response {
    /// The engine, with up to four points for each surface touched.
    Rigid,
    /// The collider's owner, who is told the deepest point of each surface touched.
    Reported,
    /// The collider touches nothing. Its owner is told what is near, and collides shapes of its own with that.
    Watch,
}

#[derive(Clone, Debug)]
pub struct Collider {
    pub shape: Shape,
    pub surface: Surface,
    /// Ground has this, which takes the place of `surface`.
    pub material_map: Option<std::sync::Arc<dyn MaterialMap>>,
    pub response: Response,
    /// Colliders of one group ignore each other.
    pub group: u32,
    /// Whether contacts can move it. A pair needs at least one such collider.
    pub is_dynamic: bool,
    /// Whether its body is awake, or kinematic and moving. Other pairs keep the contacts that they have.
    pub is_moving: bool,
    pub filter: Filter,
    pub pose: Pose,
    /// How far its body's centre will move in this step.
    pub travel: Vec3,
    /// The most that turning can add to that at any of its points, m.
    pub swing: f64,
    /// How it has moved since the last step.
    pub shift: Shift,
}

save_state_as_word!(Id<Collider>, |id| id.index() as u64, |from| Id::new(from.below(from.counts.colliders)));

save_state!(Collider { is_moving, pose, travel, swing; skip: shape, surface, material_map, shift, response, group, is_dynamic, filter });

impl Collider {
    /// At rest, rigid, and in layer 0.
    pub fn new(shape: Shape, pose: Pose, group: u32, is_dynamic: bool) -> Self {
        let (surface, filter, travel) = Default::default();
        Self {
            shape,
            surface,
            material_map: None,
            response: Response::Rigid,
            group,
            is_dynamic,
            is_moving: is_dynamic,
            filter,
            pose,
            travel,
            swing: 0.0,
            shift: Shift::default(),
        }
    }

    /// All that it may touch during this step.
    #[inline(always)]
    pub fn reach(&self) -> Aabb {
        let reach = self.shape.bounds(&self.pose).swept(&self.travel).grown(SKIN + self.swing);
        if self.has_soil() { reach.swept(&(Vec3::z() * -material_map::DEEPEST)) } else { reach }
    }

    fn may_touch(&self, other: &Self) -> bool {
        self.group != other.group
            && (self.is_dynamic || other.is_dynamic)
            && self.filter.allows(&other.filter)
    }
}
