//! The contacts of `Response::Reported` colliders, which their owners turn into constraints.

use std::ops::Range;

use super::World;
use crate::physics::collision::{Collider, PairCache, Proximity, Response};
use crate::physics::dynamics::Body;
use crate::physics::{Id, reserve};

/// The deepest point of one surface that a `Response::Reported` collider touches or is about to touch.
#[derive(Clone, Copy)]
pub struct ContactPoint {
    /// The `Response::Reported` collider.
    pub collider: Id<Collider>,
    /// The body of `other_collider`.
    pub other_body: Id<Body>,
    pub other_collider: Id<Collider>,
    /// The contact in world space. The point is on `other_collider`, and the normal points towards
    /// `collider`.
    pub proximity: Proximity,
}

/// The contacts of one step.
#[derive(Clone, Default)]
pub struct ReportedContacts {
    /// Sorted by collider and then by separation.
    points: Vec<ContactPoint>,
    /// Each collider's part of `points`.
    ranges: Vec<Range<u32>>,
    /// Whether every pair that touches is a reported one, so that the engine has no contact to solve.
    pub are_all_contacts: bool,
}

impl ReportedContacts {
    pub fn reserve(&mut self, points: usize, colliders: usize) {
        reserve(&mut self.points, points);
        reserve(&mut self.ranges, colliders);
    }

    /// Replaces the contacts with those in `pairs`. `bodies` holds the body of each collider.
    pub fn collect(&mut self, pairs: &PairCache, colliders: &[Collider], bodies: &[Id<Body>]) {
        self.ranges.resize(colliders.len(), 0..0);
        self.points.drain(..).for_each(|point| self.ranges[point.collider.index()] = 0..0);
        self.are_all_contacts = true;
        for pair in pairs.touching() {
            if colliders[pair.a.index()].response != Response::Reported {
                self.are_all_contacts = false;
                continue;
            }
            let (collider, other_body, other_collider) = (pair.a, bodies[pair.b.index()], pair.b);
            for point in &pair.manifold.points {
                self.points.push(ContactPoint {
                    collider,
                    other_body,
                    other_collider,
                    proximity: point.proximity,
                });
            }
        }
        let key = |point: &ContactPoint| point.collider.index();
        if !self.points.is_sorted_by(|a, b| key(a) < key(b)) {
            self.points.sort_unstable_by(|a, b| {
                key(a).cmp(&key(b)).then(a.proximity.separation.total_cmp(&b.proximity.separation))
            });
        }
        for (index, point) in (0..).zip(&self.points) {
            let range = &mut self.ranges[key(point)];
            *range = if range.end == 0 { index } else { range.start }..index + 1;
        }
    }
}

impl World {
    /// One contact for each surface that a `Response::Reported` collider touches or is about to, deepest
    /// first.
    pub fn reported_contacts(&self, collider: Id<Collider>) -> &[ContactPoint] {
        &self.reported_contacts.points[self.reported_contact_range(collider)]
    }

    /// The indices of a collider's `reported_contacts`, for a caller that changes the world as it reads them.
    #[inline(always)]
    pub fn reported_contact_range(&self, collider: Id<Collider>) -> Range<usize> {
        let range = self.reported_contacts.ranges.get(collider.index());
        range.map_or(0..0, |range| range.start as usize..range.end as usize)
    }

    #[inline(always)]
    pub fn reported_contact(&self, index: usize) -> &ContactPoint {
        &self.reported_contacts.points[index]
    }
}
