//! Strips of verge that slope from the edges and the ends of the roads down into the land, so that there is no step.

use rayon::prelude::*;

use crate::math::{Vec2, Vec3};
use crate::physics::geometry::road::{
    BlockedRibbon, CrossSections, Paving, Ribbon, Roads, SectionPoint, Station,
};

/// The width of a skirt where there is no room for more, as on a bridge or beside another road, m.
const MIN_WIDTH: f64 = 0.1;
/// How far a skirt's outer edge is buried, m.
const BURIED_DEPTH: f64 = 0.15;
/// A road that is further above the land than this, plus what its slope explains, is a bridge, m.
const BRIDGE_HEIGHT: f64 = 1.5;
/// How far the side of a bridge reaches down, m.
const DECK_DEPTH: f64 = 0.6;

/// The width of the skirt from `edge` along `outwards`, and the height of its outer edge above `edge`, m. `slope` is the
/// magnitude of the road's gradient there.
fn reach(roads: &Roads, edge: &Vec3, outwards: &Vec2, slope: f64, cell: f64) -> (f64, f64) {
    const STEP: f64 = 0.5;
    let (full_width, at) = (2.0 + cell, |distance: f64| edge.xy() + outwards * distance);
    if edge.z - roads.land.height_near(&edge.xy()) > BRIDGE_HEIGHT + slope * 2.0 * (cell + 1.0) {
        return (MIN_WIDTH, -DECK_DEPTH);
    }
    let is_taken = |distance: &f64| roads.point_below(&at(*distance), edge.z + BRIDGE_HEIGHT).is_some();
    let count = (full_width / STEP).min(16.0) as u32;
    let taken = (1..=count).map(|step| full_width * f64::from(step) / f64::from(count)).find(is_taken);
    let width =
        taken.map_or(full_width, |distance| (distance - full_width / f64::from(count)).max(MIN_WIDTH));
    (width, (roads.land.height_near(&at(width)) - edge.z).min(0.0) - BURIED_DEPTH)
}

fn verge(offset: f64, height: f64) -> SectionPoint {
    SectionPoint { offset: offset as f32, height: height as f32, paving: Paving::Verge }
}

/// The skirts along the right edge (`side` 0) or the left. There are none where another road adjoins.
fn side_skirts(roads: &Roads, blocked: &BlockedRibbon, side: usize, cell: f64) -> Vec<Ribbon> {
    let (ribbon, sign) = (&blocked.ribbon, [-1.0, 1.0][side]);
    let section = |span: usize| {
        let row = blocked.first_row(span);
        let (offset, across) = (ribbon.edges(row)[side], ribbon.stations[row].across.normalize());
        let (edge, block) =
            (ribbon.point_at(row, offset), blocked.block(span.min(blocked.span_count() - 1), offset));
        let (width, drop) = reach(roads, &edge, &(across * sign), block.gradient().norm(), cell);
        let mut points = [verge(sign * width, drop), verge(0.0, 0.0)];
        points.rotate_left(side);
        let is_covered = roads.point_below(&(edge.xy() + across * sign * MIN_WIDTH), edge.z + BURIED_DEPTH);
        let is_covered = is_covered.is_some_and(|other| other.height > edge.z - BURIED_DEPTH / 3.0);
        (Station { position: edge.xy(), across, height: edge.z }, points, is_covered)
    };
    let sections: Vec<_> = (0..=blocked.span_count()).map(section).collect();
    let is_needed = |span: usize| !(sections[span].2 && sections[span + 1].2);
    let spans: Vec<usize> = (0..blocked.span_count()).collect();
    let runs = spans.split(|&span| !is_needed(span)).filter(|run| !run.is_empty());
    runs.map(|run| {
        let rows = &sections[run[0]..=run[run.len() - 1] + 1];
        let points = rows.iter().flat_map(|row| row.1).collect();
        Ribbon::new(rows.iter().map(|row| row.0).collect(), CrossSections::Listed(points))
    })
    .collect()
}

/// The ramp before the start (`end` 0) or beyond the end of a ribbon, unless another road continues it.
fn end_ramp(roads: &Roads, blocked: &BlockedRibbon, end: usize, cell: f64) -> Option<Ribbon> {
    let (ribbon, span) = (&blocked.ribbon, end * blocked.span_count());
    let row = blocked.first_row(span);
    let (station, [right, left]) = (ribbon.stations[row], ribbon.edges(row));
    let outwards = Vec2::new(station.across.y, -station.across.x).normalize() * [-1.0, 1.0][end];
    let (middle, slope) =
        ((right + left) / 2.0, blocked.block(span - end, (right + left) / 2.0).gradient().norm());
    let (length, _) = reach(roads, &ribbon.point_at(row, middle), &outwards, slope, cell);
    if length <= MIN_WIDTH {
        return None;
    }
    let foot = Station { position: station.position + outwards * length, ..station };
    let columns = || {
        blocked
            .columns
            .iter()
            .map(|&column| (ribbon.offset(row, column as usize), ribbon.height(row, column as usize)))
    };
    let top = columns().map(|(offset, height)| verge(offset, height - station.height));
    let bottom = columns().map(|(offset, height)| {
        let land = roads.land.height_near(&(foot.position + foot.across * offset));
        verge(offset, land.min(height) - BURIED_DEPTH - station.height)
    });
    Some(match end {
        0 => Ribbon::new(vec![foot, station], CrossSections::Listed(bottom.chain(top).collect())),
        _ => Ribbon::new(vec![station, foot], CrossSections::Listed(top.chain(bottom).collect())),
    })
}

/// The skirts and ramps of all the roads. `cell` is the spacing of the land's grid, m.
pub fn around(roads: &Roads, cell: f64) -> Vec<Ribbon> {
    let of_ribbon = |blocked: &BlockedRibbon| {
        let sides = [0, 1].map(|side| side_skirts(roads, blocked, side, cell));
        sides
            .into_iter()
            .flatten()
            .chain([0, 1].into_iter().filter_map(|end| end_ramp(roads, blocked, end, cell)))
            .collect::<Vec<_>>()
    };
    roads.ribbons.par_iter().filter(|ribbon| !is_barrier(ribbon)).flat_map_iter(of_ribbon).collect()
}

pub(super) fn is_barrier(blocked: &BlockedRibbon) -> bool {
    blocked.ribbon.paving(0, 0) == Paving::Barrier
}
