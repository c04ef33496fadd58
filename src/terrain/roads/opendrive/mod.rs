//! The reader of ASAM OpenDRIVE files, versions 1.1 to 1.8. Each lane section becomes one ribbon.

mod marks;
mod plan;
mod road;
mod route;

use self::road::{CrossSection, LaneSection, Road};
use self::route::Leg;
pub use self::route::RouteSpec;
use super::{Network, Painter};
use crate::files::{Element, InputError, Location};
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::road::{CrossSections, Paving, Ribbon};
use crate::terrain::circuit::LinePoint;

const SIZE_LIMIT_MIB: u64 = 256;
/// The greatest total length of the roads, m.
const MAX_LENGTH: f64 = 1e6;
/// The greatest total number of points in their cross-sections.
const MAX_POINTS: usize = 20_000_000;
/// The least and the greatest distance between cross-sections, m.
const SPACING: [f64; 2] = [0.05, 2.0];
/// How far the surface between two cross-sections may depart from the true one in height, m.
const TOLERANCE: f64 = 2e-4;
/// The same for the two triangles of a twisted cell, which are what tracks and loose bodies meet, m.
const TWIST_TOLERANCE: f64 = 3e-3;
/// A departure in plan counts at least as if the road had this cross slope, which keeps it under a centimetre.
const MIN_CROSS_SLOPE: f64 = 0.03;
/// A lane section that is shorter than this has no surface, m.
const MIN_SECTION_LENGTH: f64 = 1e-3;

/// The elements that change a road or stand on it, but are not read: each one's parent, its name and what it is.
const IGNORED: [(&str, &str, &str); 8] = [
    ("objects", "object", "objects"),
    ("objects", "tunnel", "tunnels"),
    ("signals", "signal", "signals"),
    ("surface", "CRG", "OpenCRG surfaces"),
    ("lane", "material", "lane materials"),
    ("lateralProfile", "crossSectionSurface", "cross-section surfaces"),
    ("junction", "elevationGrid", "junction elevation grids"),
    ("roadMark", "sway", "sways of road marks"),
];

fn count_ignored(element: &Element, counts: &mut [usize; IGNORED.len()]) {
    for child in &element.children {
        let kind =
            IGNORED.iter().position(|(parent, name, _)| *parent == element.name && *name == child.name);
        kind.into_iter().for_each(|kind| counts[kind] += 1);
        count_ignored(child, counts);
    }
}

/// Whether `middle` lies near enough to halfway between two other cross-sections.
fn is_between(from: &CrossSection, middle: &CrossSection, to: &CrossSection) -> bool {
    let vertex = |section: &CrossSection, column: usize| -> Vec3 {
        let (station, point) = (&section.station, &section.points[column]);
        (station.position + station.across * f64::from(point.offset))
            .push(station.height + f64::from(point.height))
    };
    let twist = |column: usize| {
        vertex(from, column - 1).z - vertex(from, column).z - vertex(to, column - 1).z + vertex(to, column).z
    };
    (1..middle.points.len()).all(|column| twist(column).abs() / 4.0 <= TWIST_TOLERANCE)
        && (0..middle.points.len()).all(|column| {
            let error = vertex(middle, column) - (vertex(from, column) + vertex(to, column)) / 2.0;
            error.z.abs() + error.xy().norm() * middle.bank.abs().max(MIN_CROSS_SLOPE) <= TOLERANCE
        })
}

/// The cross-sections of a lane section, as close together as its shape needs. Their points are taken from `budget`.
fn sample(
    road: &Road,
    section: &LaneSection,
    [start, end]: [f64; 2],
    budget: &mut usize,
) -> Result<Vec<CrossSection>, String> {
    // The last is taken just short of the end, where the records of the next section do not yet hold.
    let at = |s: f64| road.cross_section(section, start, s.min(end - 1e-7));
    let (count, mut rows) = (((end - start) / SPACING[1]).ceil(), vec![at(start)?]);
    for step in 1..=count as u32 {
        let mut pending = vec![at(start + (end - start) * f64::from(step) / count)?];
        while let Some(to) = pending.pop() {
            let from = &rows[rows.len() - 1];
            let middle =
                (to.s - from.s >= 2.0 * SPACING[0]).then(|| at((from.s + to.s) / 2.0)).transpose()?;
            match middle.filter(|middle| !is_between(from, middle, &to)) {
                Some(middle) => pending.extend([to, middle]),
                None => {
                    *budget = budget.checked_sub(to.points.len()).ok_or_else(|| {
                        format!("the roads need more than the limit of {MAX_POINTS} points")
                    })?;
                    rows.push(to);
                }
            }
        }
    }
    Ok(rows)
}

/// Adds the ribbons and markings of a road to `network`, and its driving lanes to `legs`.
fn add_road(
    road: &Road,
    network: &mut Network,
    legs: &mut Vec<Leg>,
    budget: &mut usize,
) -> Result<(), String> {
    let sections = &road.sections.0;
    for (index, (start, section)) in sections.iter().enumerate() {
        let range = [*start, sections.get(index + 1).map_or(road.length, |next| next.0.min(road.length))];
        if range[1] - range[0] < MIN_SECTION_LENGTH || section.sides.iter().all(Vec::is_empty) {
            continue;
        }
        let rows = sample(road, section, range, budget)?;
        let points = rows.iter().flat_map(|row| &row.points).copied().collect();
        let ribbon = Ribbon::new(rows.iter().map(|row| row.station).collect(), CrossSections::Listed(points));
        let distances: Vec<f64> = rows.iter().map(|row| row.s).collect();
        let mut painter = Painter { ribbon: &ribbon, distances: &distances, markings: &mut network.markings };
        // Each lane, with the indices of its inner and its outer border.
        let centre = section.sides[0].len();
        let right =
            section.sides[0].iter().enumerate().map(|(rank, lane)| (lane, centre - rank, centre - rank - 1));
        let left =
            section.sides[1].iter().enumerate().map(|(rank, lane)| (lane, centre + rank, centre + rank + 1));
        for (lane, inner, outer) in
            right.chain(left).chain(section.centre.iter().map(|lane| (lane, centre, centre)))
        {
            let outwards = if outer > inner { 1.0 } else { -1.0 };
            marks::paint(&lane.marks, range, outwards, |row| rows[row].borders[outer], &mut painter, budget);
            if *budget == 0 {
                return Err(format!(
                    "the roads and their marks need more than the limit of {MAX_POINTS} points"
                ));
            }
            if lane.paving != Paving::Lane || inner == outer {
                continue;
            }
            let sense = if road.has_left_hand_traffic { outwards } else { -outwards };
            let point = |(index, row): (usize, &CrossSection)| {
                let middle = ribbon.point_at(index, (row.borders[inner] + row.borders[outer]) / 2.0);
                let limit = lane.speed_limits.at(row.s - start).or(road.speed_limits.at(row.s));
                LinePoint {
                    height: middle.z,
                    bank: sense * row.bank,
                    speed_limit: limit.map_or(f64::INFINITY, |(limit, _)| *limit),
                    ..LinePoint::new(middle.xy(), (row.borders[outer] - row.borders[inner]).abs())
                }
            };
            let mut points: Vec<LinePoint> = rows.iter().enumerate().map(point).collect();
            let mut directions = [&rows[0], &rows[rows.len() - 1]]
                .map(|row| Vec2::new(row.station.across.y, -row.station.across.x) * sense);
            if sense < 0.0 {
                points.reverse();
                directions.reverse();
            }
            let order = if sense > 0.0 { index } else { sections.len() - 1 - index };
            legs.push(Leg {
                road: road.id.clone(),
                is_in_junction: road.is_in_junction,
                lane: lane.id,
                order,
                points,
                directions,
            });
        }
        network.ribbons.push(ribbon);
    }
    Ok(())
}

pub fn load(location: &Location, route: &RouteSpec) -> Result<Network, InputError> {
    let source = location.read(SIZE_LIMIT_MIB)?;
    let root = Element::parse(&source, "OpenDRIVE")?;
    let roads: Vec<Road> = root.all("road").map(Road::read).collect::<Result<_, _>>()?;
    if roads.iter().map(|road| road.length).sum::<f64>() > MAX_LENGTH {
        return Err(
            root.error(format!("the roads are longer than the limit of {} km in all", MAX_LENGTH / 1e3))
        );
    }
    let (mut network, mut legs, mut budget) = (Network::default(), Vec::new(), MAX_POINTS);
    for (road, element) in roads.iter().zip(root.all("road")) {
        add_road(road, &mut network, &mut legs, &mut budget)
            .map_err(|cause| element.error(format!("road `{:.40}`: {cause}", road.id)))?;
    }
    if network.ribbons.is_empty() {
        return Err(root.error("there is no road with a lane"));
    }
    let mut counts = [0; IGNORED.len()];
    count_ignored(&root, &mut counts);
    let ignored = IGNORED
        .iter()
        .zip(counts)
        .filter(|(_, count)| *count > 0)
        .map(|((.., what), count)| format!("{what} ({count})"));
    Ok(Network { route: route.choose(legs).map_err(InputError::new)?, ignored: ignored.collect(), ..network })
}
