//! The contact points of a pair. A point inherits the impulse of the one that it replaces.

use arrayvec::ArrayVec;

use super::{Collider, Shift};
use crate::math::{Pose, Vec3};
use crate::physics::save_state;

/// Of one pair. Each has up to four points.
pub const MAX_SURFACES: usize = 4;
const MAX_POINTS: usize = 4 * MAX_SURFACES;
/// A point that has moved farther than this over its shape in one step is a new point, m.
const MATCH_DISTANCE: f64 = 0.03;
/// One that has moved less than this needs no search for a nearer match, m.
const STAYED: f64 = 0.001;

/// Where two shapes are closest, or overlap most.
#[derive(Clone, Copy, Debug, Default)]
pub struct Proximity {
    /// On the surface of shape B.
    pub point: Vec3,
    /// From B to A.
    pub normal: Vec3,
    /// Negative when they overlap, m.
    pub separation: f64,
}

save_state!(Proximity { point, normal, separation });

impl Proximity {
    /// From the cores to the surfaces.
    #[inline]
    pub fn with_margins(&self, of_a: f64, of_b: f64) -> Self {
        Self {
            point: self.point + self.normal * of_b,
            normal: self.normal,
            separation: self.separation - (of_a + of_b),
        }
    }

    /// With A and B swapped.
    #[inline]
    pub fn flipped(&self) -> Self {
        Self {
            point: self.point + self.normal * self.separation,
            normal: -self.normal,
            separation: self.separation,
        }
    }

    #[inline]
    pub fn transformed(&self, pose: &Pose) -> Self {
        Self {
            point: pose.point(&self.point),
            normal: pose.vector(&self.normal),
            separation: self.separation,
        }
    }
}

pub type Proximities = ArrayVec<Proximity, MAX_POINTS>;

#[derive(Clone, Copy, Debug, Default)]
pub struct ManifoldPoint {
    pub at: Proximity,
    /// From the origin of A, which is how the point is recognised in the next step.
    offset: Vec3,
    /// On A in the last step, in world axes, N·s.
    pub impulse: Vec3,
    /// Its share of the friction against twisting, N·s.
    pub twist: f64,
    /// How far soil has given way under it for good, m.
    pub set: f64,
}

save_state!(ManifoldPoint { at, offset, impulse, twist, set });

#[derive(Clone, Default)]
pub struct Manifold {
    /// How much further the shapes may move on each other before the points are found anew, m.
    pub leeway: f64,
    pub points: ArrayVec<ManifoldPoint, MAX_POINTS>,
}

save_state!(Manifold { leeway, points });

impl Manifold {
    /// Moves the points with the shapes, if there is leeway for that. Returns whether there was.
    #[inline(always)]
    pub fn carry(&mut self, a: &Collider, b: &Collider) -> bool {
        let [by_a, by_b] =
            [a, b].map(|collider| if collider.is_moving { collider.shift } else { Shift::default() });
        self.leeway -= (by_a.linear - by_b.linear).norm() + by_a.swing + by_b.swing;
        if self.leeway <= (a.travel - b.travel).norm() + a.swing + b.swing {
            return false;
        }
        let normal_turn = by_b.angular;
        for ManifoldPoint { at, .. } in &mut self.points {
            let of_b = by_b.linear + by_b.angular.cross(&(at.point - b.pose.position));
            let of_a =
                by_a.linear + by_a.angular.cross(&(at.point + at.normal * at.separation - a.pose.position));
            at.separation += at.normal.dot(&(of_a - of_b));
            at.point += of_b;
            at.normal += normal_turn.cross(&at.normal);
        }
        true
    }

    pub fn replace(&mut self, found: &[Proximity], origin_of_a: &Vec3) {
        // Mostly the same points come in the same order.
        let has_stayed = |(old, at): (&ManifoldPoint, &Proximity)| {
            (at.point - origin_of_a - old.offset).norm_squared() < STAYED * STAYED
        };
        if self.points.len() == found.len() && self.points.iter().zip(found).all(has_stayed) {
            for (point, &at) in self.points.iter_mut().zip(found) {
                (point.at, point.offset) = (at, at.point - origin_of_a);
            }
            return;
        }
        let mut old: ArrayVec<(Vec3, (Vec3, f64, f64)), MAX_POINTS> = self
            .points
            .drain(..)
            .map(|point| (point.offset, (point.impulse, point.twist, point.set)))
            .collect();
        for &at in found {
            let offset = at.point - origin_of_a;
            let distances = old.iter().map(|(before, _)| (before - offset).norm_squared()).enumerate();
            let nearest = distances.min_by(|a, b| a.1.total_cmp(&b.1));
            let inherited = nearest.filter(|(_, squared)| *squared < MATCH_DISTANCE * MATCH_DISTANCE);
            let (impulse, twist, set) =
                inherited.map_or_else(Default::default, |(index, _)| old.swap_remove(index).1);
            self.points.push(ManifoldPoint { at, offset, impulse, twist, set });
        }
    }
}

/// Gathers points that share a normal, and keeps the four that support the shape best.
pub struct ContactPolygon {
    pub deepest: Proximity,
    points: ArrayVec<Proximity, 32>,
}

impl ContactPolygon {
    /// Depths and positions closer than this count as equal, so that noise does not pick the points, m.
    const TOLERANCE: f64 = 1e-4;

    pub fn around(deepest: Proximity) -> Self {
        Self { deepest, points: ArrayVec::new() }
    }

    pub fn starting_with(first: Proximity) -> Self {
        Self { deepest: first, points: ArrayVec::from_iter([first]) }
    }

    /// Adds to `found` the best four of points that share a normal.
    #[inline]
    pub fn of(mut points: impl Iterator<Item = Proximity>, found: &mut Proximities) {
        if let Some(first) = points.next() {
            let mut patch = Self::around(first);
            patch.points.push(first);
            points.for_each(|at| patch.merge(&at));
            patch.finish(found);
        }
    }

    /// Adds a point whose normal is nearly the same. The deepest gives the normal of all.
    #[inline]
    pub fn merge(&mut self, at: &Proximity) {
        if at.separation < self.deepest.separation {
            self.deepest = *at;
        }
        self.add(at.point, at.separation);
    }

    #[inline]
    pub fn add(&mut self, point: Vec3, separation: f64) {
        if self.points.is_full() {
            self.reduce();
        }
        if self
            .points
            .iter()
            .all(|other| (other.point - point).norm_squared() > Self::TOLERANCE * Self::TOLERANCE)
        {
            self.points.push(Proximity { point, normal: self.deepest.normal, separation });
        }
    }

    #[inline]
    pub fn finish(&mut self, found: &mut Proximities) {
        // Faces stand in for curved surfaces, and may miss the deepest point.
        if self.points.iter().all(|point| point.separation > self.deepest.separation + Self::TOLERANCE) {
            self.add(self.deepest.point, self.deepest.separation);
        }
        self.reduce();
        let normal = self.deepest.normal;
        found.extend(
            self.points.iter().map(|at| Proximity { normal, ..*at }).take(found.remaining_capacity()),
        );
    }

    /// Keeps the deepest point, the one farthest from it, and the farthest on each side of those two.
    fn reduce(&mut self) {
        if self.points.len() <= 4 {
            return;
        }
        // A slight lean towards one side settles ties on a corner of the patch.
        let lean = crate::math::perpendicular(&self.deepest.normal) + Vec3::new(0.1, 0.3, 0.2);
        let first = self.take_best(|at| at.point.dot(&lean) * 10.0 * Self::TOLERANCE - at.separation);
        let second = self.take_best(|at| (at.point - first.point).norm_squared());
        let across = first.normal.cross(&(second.point - first.point));
        let third = self.take_best(|at| at.point.dot(&across));
        let fourth = self.take_best(|at| -at.point.dot(&across));
        self.points.clear();
        self.points.extend([first, second, third, fourth]);
    }

    fn take_best(&mut self, score: impl Fn(&Proximity) -> f64) -> Proximity {
        let scores = self.points.iter().map(score).enumerate();
        let index = scores.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
        self.points.remove(index)
    }
}
