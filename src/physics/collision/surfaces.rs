//! Sorts the contacts of many pieces by their normals, and keeps four points of each surface.

use arrayvec::ArrayVec;

use super::Response;
use super::manifold::{ContactPolygon, MAX_SURFACES, Proximities, Proximity};

/// Normals that agree by this cosine, which is about 1°, are of one surface.
const SAME_SURFACE: f64 = 0.99985;

#[derive(Default)]
pub struct Surfaces(ArrayVec<ContactPolygon, MAX_SURFACES>);

impl Surfaces {
    /// With too many surfaces, the one farthest from touching is dropped.
    pub fn add(&mut self, found: &[Proximity]) {
        for at in found {
            if let Some(patch) =
                self.0.iter_mut().find(|patch| patch.deepest.normal.dot(&at.normal) > SAME_SURFACE)
            {
                patch.merge(at);
            } else if !self.0.is_full() {
                self.0.push(ContactPolygon::starting_with(*at));
            } else if let Some(widest) =
                self.0.iter_mut().max_by(|a, b| a.deepest.separation.total_cmp(&b.deepest.separation))
                && widest.deepest.separation > at.separation
            {
                *widest = ContactPolygon::starting_with(*at);
            }
        }
    }

    pub fn finish(&mut self, response: Response, found: &mut Proximities) {
        found.clear();
        for patch in &mut self.0 {
            if response == Response::Reported { found.push(patch.deepest) } else { patch.finish(found) }
        }
    }
}
