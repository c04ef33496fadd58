//! Groups the contacts of many convex pieces into surfaces by their normals, and keeps up to four points of
//! each surface.

use arrayvec::ArrayVec;

use super::Response;
use super::manifold::{ContactPolygon, MAX_SURFACES, Proximities, Proximity};

/// Contacts belong to one surface if the cosine between their normals exceeds this, which is about 1°.
const SAME_SURFACE_COSINE: f64 = 0.99985;

/// The contacts of one pair so far, as one polygon for each distinct normal.
#[derive(Default)]
pub struct SurfaceGroups(ArrayVec<ContactPolygon, MAX_SURFACES>);

impl SurfaceGroups {
    /// Adds each contact to its surface. If there are too many surfaces, the one with the largest separation
    /// is dropped.
    pub fn add(&mut self, found: &[Proximity]) {
        for contact in found {
            if let Some(polygon) = self
                .0
                .iter_mut()
                .find(|polygon| polygon.deepest.normal.dot(&contact.normal) > SAME_SURFACE_COSINE)
            {
                polygon.merge(contact);
            } else if !self.0.is_full() {
                self.0.push(ContactPolygon::starting_with(*contact));
            } else if let Some(farthest) =
                self.0.iter_mut().max_by(|a, b| a.deepest.separation.total_cmp(&b.deepest.separation))
                && farthest.deepest.separation > contact.separation
            {
                *farthest = ContactPolygon::starting_with(*contact);
            }
        }
    }

    /// Replaces the contents of `found` with the reduced points of each surface, or with only the deepest of
    /// each for `Response::Reported`.
    pub fn finish(&mut self, response: Response, found: &mut Proximities) {
        found.clear();
        for polygon in &mut self.0 {
            if response == Response::Reported { found.push(polygon.deepest) } else { polygon.finish(found) }
        }
    }
}
