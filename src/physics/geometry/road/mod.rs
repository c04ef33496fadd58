//! Roads: ribbons of exact surface that lie on a height field of the surrounding land.

mod blocks;
mod height_grid;
mod ribbon;

use std::ops::Range;

use fnv::FnvHashMap;
use rayon::prelude::*;

pub use self::blocks::{BLOCK_MARGIN, BLOCK_SIZE, BlockedRibbon, thin};
pub use self::height_grid::{HEIGHT_BYTES, HeightGrid};
pub use self::ribbon::{CrossSections, GridColumn, GridRow, Paving, Ribbon, SectionPoint, Spot, Station};
use super::{Aabb, Bvh, HeightField, Plane, Triangle};
use crate::math::{Vec2, lerp};

/// The side of the squares by which a point finds its ribbons, m.
const SQUARE_SIZE: f64 = 4.0;
const TILES: u64 = 8;
/// Added to the index of a square to keep it positive, so that truncation rounds down.
const SQUARE_BIAS: f64 = (1 << 30) as f64;
/// A run has at most this many spans, so that it cannot turn back on itself.
const MAX_RUN: u32 = 8;
/// Of two overlapping surfaces, that with the prevailing paving counts unless the other is this much higher for each
/// rank between them, m.
const HEIGHT_PER_RANK: f64 = 0.4;

/// Consecutive spans of one ribbon that pass through a square.
struct Run {
    ribbon: u32,
    spans: [u32; 2],
}

/// A square of the plan.
struct Square {
    /// Its part of `Roads::runs`, in the order of the ribbons.
    runs: Range<u32>,
    /// One bit for each of its `TILES` by `TILES` tiles, set if all four corners of the tile are paved.
    paved: u64,
}

/// A point of a road's surface.
#[derive(Clone, Copy)]
pub struct RoadPoint<'a> {
    pub ribbon: &'a BlockedRibbon,
    pub span: usize,
    pub spot: Spot,
    pub height: f64,
    pub paving: Paving,
}

/// The ribbons of a road network, and the land under them, which nowhere rises through a paved one.
pub struct Roads {
    pub ribbons: Vec<BlockedRibbon>,
    pub land: HeightField,
    /// The ribbon and the span of each item of `tree`.
    spans: Vec<[u32; 2]>,
    tree: Bvh,
    squares: FnvHashMap<u64, Square>,
    runs: Vec<Run>,
    pub bounds: Aabb,
}

impl std::fmt::Debug for Roads {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Roads of {} ribbons", self.ribbons.len())
    }
}

/// The index of the tile along one axis.
#[inline(always)]
fn tile_index(coordinate: f64) -> u64 {
    ((coordinate / SQUARE_SIZE + SQUARE_BIAS) * TILES as f64) as i64 as u64
}

#[inline(always)]
fn square_index(coordinate: f64) -> u64 {
    (tile_index(coordinate) / TILES) & u64::from(u32::MAX)
}

/// The keys of the squares that a span may pass through, some of them more than once.
fn squares_of(blocked: &BlockedRibbon, span: usize) -> Vec<u64> {
    /// Allows for the bulge of a span on a curve, m.
    const MARGIN: f64 = 0.2;
    let (ribbon, rows) = (&blocked.ribbon, [span, span + 1].map(|span| blocked.first_row(span)));
    let pieces = (rows.map(|row| ribbon.edges(row)[1] - ribbon.edges(row)[0]).into_iter().fold(0.0, f64::max)
        / SQUARE_SIZE) as u32
        + 1;
    let mut keys = Vec::new();
    for piece in 0..pieces {
        let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(end, side)| {
            let (station, [right, left]) = (&ribbon.stations[rows[end]], ribbon.edges(rows[end]));
            (station.position
                + station.across * lerp(right, left, f64::from(piece + side) / f64::from(pieces)))
            .push(0.0)
        });
        let Aabb { min, max } = Aabb::from_points(&corners).grown(MARGIN);
        for x in square_index(min.x)..=square_index(max.x) {
            keys.extend((square_index(min.y)..=square_index(max.y)).map(|y| x << 32 | y));
        }
    }
    keys
}

impl Roads {
    /// Ribbons that are only verge must come after all the others.
    pub fn new(ribbons: Vec<BlockedRibbon>, land: HeightField) -> Self {
        let spans: Vec<[u32; 2]> = (0..)
            .zip(&ribbons)
            .flat_map(|(index, ribbon)| (0..ribbon.span_count() as u32).map(move |span| [index, span]))
            .collect();
        let bounds: Vec<Aabb> = ribbons.iter().flat_map(|ribbon| &ribbon.bounds).copied().collect();
        let mut entries: Vec<(u64, [u32; 2])> = Vec::new();
        for &[ribbon, span] in &spans {
            let keys = squares_of(&ribbons[ribbon as usize], span as usize);
            entries.extend(keys.into_iter().map(|key| (key, [ribbon, span])));
        }
        entries.par_sort_unstable();
        entries.dedup();
        let (mut squares, mut runs) = (FnvHashMap::default(), Vec::<Run>::new());
        for square in entries.chunk_by(|a, b| a.0 == b.0) {
            let start = runs.len() as u32;
            let stretches = square.chunk_by(|(_, a), (_, b)| [a[0], a[1] + 1] == *b);
            for run in stretches.flat_map(|stretch| stretch.chunks(MAX_RUN as usize)) {
                runs.push(Run { ribbon: run[0].1[0], spans: [run[0].1[1], run[run.len() - 1].1[1]] });
            }
            squares.insert(square[0].0, Square { runs: start..runs.len() as u32, paved: 0 });
        }
        let tree = Bvh::new(&bounds);
        let mut roads =
            Self { bounds: tree.bounds().union(&land.bounds), ribbons, land, spans, tree, squares, runs };
        let masks: Vec<_> =
            roads.squares.par_iter().map(|(&key, square)| (key, roads.paved_tiles(key, square))).collect();
        for (key, paved) in masks {
            roads.squares.entry(key).and_modify(|square| square.paved = paved);
        }
        roads
    }

    fn paved_tiles(&self, key: u64, square: &Square) -> u64 {
        let origin =
            Vec2::from([key >> 32, key & u64::from(u32::MAX)].map(|index| index as f64 - SQUARE_BIAS));
        let corners = |y: u64| {
            let point = |x: u64| (origin + Vec2::new(x as f64, y as f64) / TILES as f64) * SQUARE_SIZE;
            (0..=TILES).map(|x| u64::from(self.is_paved_in(square, &point(x))) << x).sum::<u64>()
        };
        let (mut mask, mut below) = (0, corners(0));
        for y in 0..TILES {
            let above = corners(y + 1);
            mask |= (below & above & (below & above) >> 1) << (y * TILES);
            below = above;
        }
        mask
    }

    #[inline(always)]
    fn square_at(&self, point: &Vec2) -> Option<&Square> {
        self.squares.get(&(square_index(point.x) << 32 | square_index(point.y)))
    }

    #[inline(always)]
    fn runs_in(&self, square: &Square) -> &[Run] {
        &self.runs[square.runs.start as usize..square.runs.end as usize]
    }

    /// The surface of the ribbons at `point`, leaving out what is higher than `ceiling`.
    #[inline(always)]
    pub fn point_below(&self, point: &Vec2, ceiling: f64) -> Option<RoadPoint<'_>> {
        let score = |point: &RoadPoint| point.height + HEIGHT_PER_RANK * f64::from(point.paving as u8);
        let mut best: Option<RoadPoint> = None;
        for run in self.runs_in(self.square_at(point)?) {
            let ribbon = &self.ribbons[run.ribbon as usize];
            if best.is_some_and(|best| best.paving != Paving::Verge) && ribbon.is_verge {
                break;
            }
            let Some((span, mut spot)) = ribbon.locate(run.spans.map(|span| span as usize), point) else {
                continue;
            };
            let height = ribbon.ribbon.height_at(&mut spot);
            let found =
                RoadPoint { ribbon, span, spot, height, paving: ribbon.ribbon.paving(spot.row, spot.column) };
            if height <= ceiling && best.is_none_or(|best| score(&found) > score(&best)) {
                best = Some(found);
            }
        }
        best
    }

    /// Whether any road at `point` is more than verge.
    #[inline]
    pub fn is_paved(&self, point: &Vec2) -> bool {
        let tile = tile_index(point.y) % TILES * TILES + tile_index(point.x) % TILES;
        self.square_at(point)
            .is_some_and(|square| square.paved >> tile & 1 == 1 || self.is_paved_in(square, point))
    }

    fn is_paved_in(&self, square: &Square, point: &Vec2) -> bool {
        self.runs_in(square)
            .iter()
            .map(|run| (&self.ribbons[run.ribbon as usize], run))
            .take_while(|(ribbon, _)| !ribbon.is_verge)
            .any(|(ribbon, run)| {
                let found = ribbon.locate(run.spans.map(|span| span as usize), point);
                found.is_some_and(|(_, spot)| ribbon.ribbon.paving(spot.row, spot.column) != Paving::Verge)
            })
    }

    /// The height of the road or the land at `point`, leaving out roads higher than `ceiling`.
    pub fn height_below(&self, point: &Vec2, ceiling: f64) -> Option<f64> {
        let (road, land) = (self.point_below(point, ceiling), self.land.height_at(point));
        match road {
            Some(road) if road.paving == Paving::Verge => Some(road.height.max(land.unwrap_or(f64::MIN))),
            _ => road.map(|road| road.height).or(land),
        }
    }

    /// The mean plane of the road or the land at `point`, leaving out roads higher than `ceiling`.
    pub fn plane_below(&self, point: &Vec2, ceiling: f64) -> Option<Plane> {
        let land = self.land.triangle_at(point).map(|triangle| triangle.plane());
        let road = self.point_below(point, ceiling);
        let on_top = road.filter(|road| land.is_none_or(|land| land.z_at(point) < road.height)).map(|road| {
            let gradient = road.ribbon.block(road.span, road.spot.offset).gradient();
            Plane::through(&point.push(road.height), (-gradient).push(1.0).normalize())
        });
        on_top.or(land)
    }

    /// A height that no road whose plan may overlap that of `region` is below, or `None` if there is no such road.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub fn lowest_in(&self, region: &Aabb) -> Option<f64> {
        let (column, mut lowest) =
            (Aabb { min: region.min.xy().push(f64::MIN), max: region.max.xy().push(f64::MAX) }, None::<f64>);
        self.for_each_span(&column, |ribbon, span| {
            let (bounds, is_paved) = (&ribbon.bounds[span], !ribbon.is_verge);
            if is_paved && bounds.overlaps(&column) {
                lowest = Some(lowest.unwrap_or(f64::MAX).min(bounds.min.z + blocks::THICKNESS));
            }
        });
        lowest
    }

    /// A conservative overlap test with `region`.
    pub fn may_overlap(&self, region: &Aabb) -> bool {
        self.land.may_overlap(region) || self.tree.overlaps_any(region)
    }

    /// Visits each span whose bounds may overlap `region`.
    #[inline]
    fn for_each_span(&self, region: &Aabb, mut visit: impl FnMut(&BlockedRibbon, usize)) {
        self.tree.search(region, |item| {
            let [ribbon, span] = self.spans[item];
            visit(&self.ribbons[ribbon as usize], span as usize);
        });
    }

    /// A plane that lies above all of the surface that may be within `region`, or `None` if the region is too large.
    pub fn ceiling(&self, region: &Aabb) -> Option<Plane> {
        /// Allows for the rounding of the blocks' heights, m.
        const ALLOWANCE: f64 = 1e-3;
        let normal = self.plane_below(&region.centre().xy(), region.max.z)?.normal;
        let mut offset = self.land.highest_along(region, &normal)?;
        self.for_each_span(region, |ribbon, span| {
            offset = offset.max(ribbon.highest_along(span, region, &normal))
        });
        Some(Plane { normal, offset: offset + ALLOWANCE })
    }

    /// Visits every triangle that may overlap `region` or lie just above it, in a deterministic order.
    pub fn search(&self, region: &Aabb, mut visit: impl FnMut(Triangle)) {
        self.for_each_span(region, |ribbon, span| ribbon.search(span, region, &mut visit));
        self.land.search(region, visit);
    }

    /// Visits the triangles whose bounds pass `accept`, which must also pass any box that contains them.
    pub fn search_by(&self, accept: &impl Fn(&Aabb) -> bool, visit: &mut impl FnMut(Triangle)) {
        self.tree.search_by(
            |_, bounds| accept(bounds),
            |item| {
                let [ribbon, span] = self.spans[item];
                self.ribbons[ribbon as usize].search(span as usize, &self.bounds, &mut |triangle| {
                    if accept(&Aabb::from_points(&triangle.0)) {
                        visit(triangle);
                    }
                });
            },
        );
        self.land.search_by(accept, visit);
    }
}
