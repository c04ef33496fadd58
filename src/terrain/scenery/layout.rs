//! Where the pieces of one `[[scenery]]` table stand.

use super::spec::{BesideSpec, MAX_PIECES, ScatterSpec, ScenerySpec, Side};
use crate::math::{Pose, Vec2, ramp};
use crate::physics::geometry::{Aabb, Bvh, Shape};
use crate::terrain::generators::noise;
use crate::terrain::ground::Ground;

/// Nothing is scattered this near to the spawn point, m.
const SPAWN_CLEARANCE: f64 = 15.0;
/// A scatter tries at most this many places for each piece.
const MAX_TRIES: usize = 40;

/// A place for one piece.
#[derive(Clone, Copy)]
pub struct Site {
    pub position: Vec2,
    /// The direction of the row that it is in, rad.
    pub heading: f64,
    /// The length of a piece that joins its neighbours, m.
    pub length: f64,
}

/// What a layout must fit round.
pub struct Surroundings<'a> {
    pub ground: &'a Ground,
    pub spawn: Vec2,
    /// The plan of each building so far, at a height of zero.
    pub buildings: &'a [Aabb],
}

fn too_many() -> String {
    format!("a terrain has at most {MAX_PIECES} pieces of scenery")
}

/// A row through `posts`: a length between each two, or else a piece at each.
fn row(spec: &ScenerySpec, posts: &[Vec2]) -> impl Iterator<Item = Site> {
    let count = posts.len() - usize::from(spec.is_in_lengths() && posts.len() > 1);
    (0..count).map(move |index| {
        let first = index.min(posts.len().saturating_sub(2));
        let step = posts[(first + 1).min(posts.len() - 1)] - posts[first];
        let position = if spec.is_in_lengths() { posts[index] + step / 2.0 } else { posts[index] };
        Site { position, heading: libm::atan2(step.y, step.x), length: step.norm() }
    })
}

fn along(spec: &ScenerySpec, corners: &[[f64; 2]], room: usize) -> Result<Vec<Site>, String> {
    let mut posts = vec![Vec2::from(corners[0])];
    for [from, to] in corners
        .array_windows()
        .map(|ends: &[[f64; 2]; 2]| ends.map(Vec2::from))
        .filter(|[from, to]| from != to)
    {
        let count = ((to - from).norm() / spec.spacing()).round().max(1.0);
        if posts.len() + count as usize > room + 1 {
            return Err(too_many());
        }
        posts.extend((1..=count as u32).map(|step| from.lerp(&to, f64::from(step) / count)));
    }
    let is_loop = !spec.is_in_lengths() && posts.len() > 2 && corners.first() == corners.last();
    Ok(row(spec, &posts).take(posts.len() - usize::from(is_loop)).collect())
}

fn beside(
    spec: &ScenerySpec,
    beside: &BesideSpec,
    ground: &Ground,
    room: usize,
) -> Result<Vec<Site>, String> {
    let route = ground.circuit.as_ref().ok_or("`beside` needs a circuit, a road or a timed trail")?;
    let (from, to) = (beside.from, beside.to.unwrap_or(route.length()));
    if from > to || (!route.is_closed && (from < 0.0 || to > route.length())) {
        return Err(format!("this row must lie on the route, which is {:.1} m long", route.length()));
    }
    let count = ((to - from) / spec.spacing()).round().max(f64::from(to > from));
    if count as usize > room {
        return Err(too_many());
    }
    let is_loop = route.is_closed && !spec.is_in_lengths() && to - from == route.length();
    let mut sites = Vec::new();
    for (side, sign) in
        [(0, -1.0), (1, 1.0)].into_iter().filter(|&(side, _)| beside.side != [Side::Left, Side::Right][side])
    {
        let points = (0..=count as u32 - u32::from(is_loop))
            .map(|step| route.at(from + (to - from) * f64::from(step) / count.max(1.0)));
        let posts: Vec<Vec2> = points
            .clone()
            .map(|it| {
                it.position
                    + Vec2::new(-it.tangent.y, it.tangent.x) * sign * (it.widths[side] + beside.offset)
            })
            .collect();
        sites.extend(row(spec, &posts).zip(points).map(|(site, point)| {
            match spec.is_in_lengths() && count > 0.0 {
                true => site,
                false => Site {
                    heading: libm::atan2(point.tangent.y, point.tangent.x),
                    length: spec.spacing(),
                    ..site
                },
            }
        }));
    }
    Ok(sites)
}

fn scatter(
    spec: &ScenerySpec,
    scatter: &ScatterSpec,
    around: &Surroundings,
    random: &mut fastrand::Rng,
) -> Result<Vec<Site>, String> {
    let (ground, clearance) = (around.ground, scatter.clearance.unwrap_or(3.0));
    let bounds = (!matches!(ground.shape, Shape::Plane)).then(|| ground.shape.bounds(&Pose::IDENTITY));
    let size = scatter
        .size
        .map(Vec2::from)
        .or(bounds.map(|it| it.size().xy()))
        .ok_or("on a plane, `scatter` needs a `size`")?;
    let centre = scatter.position.map(Vec2::from).or(bounds.map(|it| it.centre().xy())).unwrap_or_default();
    let buildings = (!around.buildings.is_empty()).then(|| Bvh::new(around.buildings));
    let is_clear = |point: &Vec2| {
        let mut lines = ground.circuit.iter().chain(&ground.trails);
        let is_on_road = |offset: &[f64; 2]| matches!(&ground.shape, Shape::Roads(roads) if roads.point_below(&(point + Vec2::from(*offset) * clearance), f64::MAX).is_some());
        (point - around.spawn).norm() > SPAWN_CLEARANCE
            && ground
                .height_at(point)
                .is_some_and(|height| ground.water_level.is_none_or(|level| height > level))
            && !lines.any(|line| {
                line.project_within(point, clearance).is_some_and(|it| it.edge_distance > -clearance)
            })
            && ![[0.0, 0.0], [1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]].iter().any(is_on_road)
            && !buildings
                .as_ref()
                .is_some_and(|it| it.overlaps_any(&Aabb::from_points([&point.push(0.0)]).grown(clearance)))
    };
    let (count, clump_seed) = (scatter.count as usize, random.u64(..));
    let places = std::iter::repeat_with(|| {
        (centre + size.component_mul(&Vec2::new(random.f64() - 0.5, random.f64() - 0.5)), random.f64())
    });
    let density = |point: &Vec2| {
        scatter.clumps.map_or(1.0, |size| 0.02 + ramp(noise(&(point / (2.0 * size)), clump_seed), 0.02, 0.12))
    };
    let places = places
        .take(MAX_TRIES * (count + 10))
        .filter(|(point, chance)| *chance < density(point) && is_clear(point));
    let sites: Vec<Site> = places
        .take(count)
        .map(|(position, _)| Site { position, heading: 0.0, length: spec.spacing() })
        .collect();
    if sites.len() < count {
        return Err(format!(
            "only {} of the {count} pieces find clear ground; check the area's `position` and `size`",
            sites.len()
        ));
    }
    Ok(sites)
}

/// The sites of a validated table, which may have at most `room` pieces.
pub fn sites(
    spec: &ScenerySpec,
    around: &Surroundings,
    room: usize,
    random: &mut fastrand::Rng,
) -> Result<Vec<Site>, String> {
    let sites = match (&spec.along, &spec.beside, &spec.scatter) {
        (Some(corners), ..) => along(spec, corners, room)?,
        (_, Some(row), _) => beside(spec, row, around.ground, room)?,
        (.., Some(area)) if area.count as usize > room => return Err(too_many()),
        (.., Some(area)) => scatter(spec, area, around, random)?,
        _ => spec
            .at
            .iter()
            .flatten()
            .map(|&at| Site { position: at.into(), heading: 0.0, length: spec.spacing() })
            .collect(),
    };
    if sites.len() > room { Err(too_many()) } else { Ok(sites) }
}
