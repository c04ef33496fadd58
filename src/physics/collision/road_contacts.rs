//! The shortcuts of collision with roads: a tyre samples the exact surface, and a body that is clear of the road is
//! not tested against its triangles.

use super::{Collider, SKIN};
use crate::math::{Pose, Vec2, Vec3, greater, lesser};
use crate::physics::geometry::road::{BLOCK_MARGIN, Paving, Roads};
use crate::physics::geometry::{Aabb, Convex, Core, Plane, Shape};

/// Where the surface departs from a plane by more than this, a tyre may touch it in two places, and so collides with
/// its triangles instead, m.
const MAX_RELIEF: f64 = 0.06;
/// The least and the greatest distance between the samples of the profile under a tyre, m.
const SAMPLE_SPACING: [f64; 2] = [0.01, 0.04];
/// The profile is searched at least this far ahead and behind, m.
const MIN_REACH: f64 = 0.004;
/// The cross slope is measured between two points this fraction of the tread's half width from its middle.
const CROSS_SLOPE_SPAN: f64 = 0.7;
/// A ceiling is found for a region this much larger than its body, so that it serves for many steps, m.
const CEILING_MARGIN: f64 = 0.3;
/// That region also covers this many steps of the body's travel, up to `MAX_CEILING_TRAVEL`, m.
const CEILING_STEPS: f64 = 80.0;
const MAX_CEILING_TRAVEL: f64 = 2.0;

/// A tyre keeps its plane for at most this far, so that it soon finds another road that overlaps its own, m.
const MAX_PLANE_RANGE: f64 = 0.3;

/// A plane with which a tyre makes the same contact as with the road.
pub struct TyrePlane {
    pub point: Vec3,
    pub normal: Vec3,
    /// How far the contact may move before the plane must be found again, m.
    pub range: f64,
}

/// The plane that is tangent to a tyre at `pose` where the road's profile, along the tyre's heading, comes nearest to the
/// wheel's centre. Returns `None` off the paving, and near an edge or a step.
#[inline(always)]
pub fn tyre_plane(tyre: &Convex, pose: &Pose, roads: &Roads) -> Option<TyrePlane> {
    let Core::Cylinder { radius, half_length } = tyre.core else { return None };
    let (radius, half_width, centre, axle) =
        (radius + tyre.margin, half_length + tyre.margin, pose.position, pose.axis(2));
    let under = roads.point_below(&centre.xy(), centre.z)?;
    let (ribbon, block, mut spot) =
        (&under.ribbon.ribbon, under.ribbon.block(under.span, under.spot.offset), under.spot);
    let (gradient, relief) = (block.gradient(), block.relief());
    let (lean, up) = (axle.z - axle.xy().dot(&gradient), (-gradient).push(1.0));
    if under.paving == Paving::Verge
        || relief > MAX_RELIEF
        || 2.0 * lean * lean > up.norm_squared()
        || ribbon.edge_distance(&spot) < BLOCK_MARGIN
    {
        return None;
    }
    // At a distance x from its lowest point a circle has risen by x² / 2r, and slopes by x / r. It can touch only where
    // neither is more than the surface's.
    let sideways = axle.xy().perp(&ribbon.stations[spot.row].across).abs();
    let steepness = f64::from(block.steepness[0]) + sideways * f64::from(block.steepness[1]);
    let reach = greater(lesser((2.0 * radius * relief).sqrt(), radius * steepness), MIN_REACH);
    // On a slope the tyre touches uphill of its centre.
    let (span, uphill) = (CROSS_SLOPE_SPAN * half_width, centre.xy() + gradient * (radius / up.norm()));
    ribbon.walk(&mut spot, &uphill);
    let point = uphill.push(ribbon.height_at(&mut spot));
    if let Some((gradient, range)) =
        ribbon.gradient_inside_cell(&spot, [reach + sideways * span, span + sideways * reach])
    {
        let normal = (-gradient).push(1.0).normalize();
        return Some(TyrePlane { point, normal, range: range.min(MAX_PLANE_RANGE) });
    }

    let up = up.normalize();
    let lean = axle.dot(&up);
    // The frame of the mean plane: its origin is under the tyre's lowest point, and `ahead` is the tyre's heading.
    let (secant, height) = (1.0 / (1.0 - lean * lean).sqrt(), (centre.z - under.height) * up.z);
    let ahead = axle.cross(&up) * secant;
    let left = up.cross(&ahead);
    let origin = centre - (up - axle * lean) * (height * secant * secant);
    let mut elevation = std::convert::identity(
        #[inline(always)]
        |forward: f64, sideways: f64| {
            let point = origin + ahead * forward + left * sideways;
            ribbon.walk(&mut spot, &point.xy());
            (ribbon.height_at(&mut spot) - point.z) * up.z
        },
    );

    let spacing = under.ribbon.resolution.clamp(SAMPLE_SPACING[0], SAMPLE_SPACING[1]);
    let count = 2 * ((reach / spacing) as u32 + 1);
    let (hub, step) = (Vec2::new(0.0, height * secant), 2.0 * reach / f64::from(count));
    let mut from = Vec2::new(-reach, elevation(-reach, 0.0));
    let (mut nearest, mut least) = (from, f64::INFINITY);
    for index in 1..=count {
        let forward = f64::from(index) * step - reach;
        let to = Vec2::new(forward, elevation(forward, 0.0));
        let along = to - from;
        let point = from + along * ((hub - from).dot(&along) / along.norm_squared()).clamp(0.0, 1.0);
        if (hub - point).norm_squared() < least {
            (nearest, least) = (point, (hub - point).norm_squared());
        }
        from = to;
    }
    let sides = [elevation(nearest.x, -span), elevation(nearest.x, span)];
    let towards_hub = hub - nearest;
    // A tread bridges a groove that is narrower than itself.
    let point = origin + ahead * nearest.x + up * greater(nearest.y, (sides[0] + sides[1]) / 2.0);
    let normal = ahead * towards_hub.x + (up - left * ((sides[1] - sides[0]) / (2.0 * span))) * towards_hub.y;
    (towards_hub.y > 0.0).then(|| TyrePlane { point, normal: normal.normalize(), range: 0.0 })
}

/// A plane above the road, and the region for which it holds. It only saves work and never changes a result, so it is
/// not part of a snapshot.
#[derive(Clone, Copy)]
pub struct Ceiling {
    region: Aabb,
    plane: Option<Plane>,
}

/// Whether `a` is certain to have no contact with `roads`, the shape of `b`. It renews `ceiling` as `a` moves.
#[inline]
pub fn is_clear(a: &Collider, b: &Collider, roads: &Roads, ceiling: &mut Option<Ceiling>) -> bool {
    // In soil a shape collides with a tangent plane, which may rise above the ceiling.
    if b.has_soil() && (!matches!(a.shape, Shape::Convex(_)) || b.soil_plane_at(&a.pose.position).is_some()) {
        return false;
    }
    let local = match &a.shape {
        Shape::Convex(convex) => convex.local_bounds(),
        shape => shape.bounds(&Pose::IDENTITY),
    };
    let margin = SKIN + a.angular_travel + a.travel.norm();
    let bounds = local.transformed(&a.pose).grown(margin);
    ceiling.take_if(|ceiling| !ceiling.region.contains(&bounds));
    let Ceiling { plane, .. } = ceiling.get_or_insert_with(|| {
        let travel: Vec3 = (a.travel * CEILING_STEPS).cap_magnitude(MAX_CEILING_TRAVEL);
        let region = bounds.swept(&travel).grown(CEILING_MARGIN);
        Ceiling { region, plane: roads.ceiling(&region) }
    });
    plane.is_some_and(|plane| {
        let extent = a.pose.local_vector(&plane.normal).abs().dot(&local.size()) / 2.0;
        plane.signed_distance(&a.pose.point(&local.centre())) - extent > margin
    })
}
