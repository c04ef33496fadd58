//! A ribbon prepared for collision: thinned to triangles of a useful size, and summarised in blocks of about a
//! square metre.

use rayon::prelude::*;

use super::{Paving, Ribbon, Spot};
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::{Aabb, Triangle};

/// The least length and width of a collision triangle on a measured grid, m.
const MIN_TRIANGLE_SIZE: [f64; 2] = [0.039, 0.099];
/// The length and the width of a block, m.
pub const BLOCK_SIZE: f64 = 1.0;
/// A block's relief includes the surface this far round it, m.
pub const BLOCK_MARGIN: f64 = 0.5;
/// A shape that is deeper than this under a road is not pushed out of it, so that it can pass under a bridge, m.
pub const THICKNESS: f64 = 0.5;

/// The mean plane of a block, and how far the surface departs from it.
#[derive(Clone, Copy, Default)]
pub struct Block {
    /// The plane's rise along x and along y.
    pub gradient: [f32; 2],
    /// The least and the greatest height of the surface above a parallel plane through the span's first station, m.
    pub range: [f32; 2],
    /// The most by which the slope departs from the plane's, along the road and across it. It is the largest `f32` where
    /// it has not been measured.
    pub steepness: [f32; 2],
}

impl Block {
    #[inline(always)]
    pub fn gradient(&self) -> Vec2 {
        Vec2::new(self.gradient[0].into(), self.gradient[1].into())
    }

    /// The distance between the highest and the lowest point, relative to the plane, m.
    #[inline(always)]
    pub fn relief(&self) -> f64 {
        (self.range[1] - self.range[0]).into()
    }
}

/// A ribbon with its blocks. A *span* is one row of blocks.
pub struct BlockedRibbon {
    pub ribbon: Ribbon,
    /// Whether none of it is paved.
    pub is_verge: bool,
    /// The median distance between rows, m.
    pub resolution: f64,
    /// The rows and the columns that the collision triangles use.
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    /// The index in `rows` at which each span starts, and then that at which the last one ends.
    spans: Vec<u32>,
    /// The lateral offset at which the blocks start, m, and the number of them in each span.
    right: f64,
    width: usize,
    blocks: Vec<Block>,
    /// The bounds of each span, with the road's thickness.
    pub bounds: Vec<Aabb>,
}

/// Indices from 0 to `count - 1`, both included, that `is_apart` from the one before.
pub fn thin(count: usize, is_apart: impl Fn(usize, usize) -> bool) -> Vec<u32> {
    let mut kept = vec![0];
    for index in 1..count {
        if index == count - 1 || is_apart(kept[kept.len() - 1] as usize, index) {
            kept.push(index as u32);
        }
    }
    kept
}

impl BlockedRibbon {
    pub fn new(ribbon: Ribbon) -> Self {
        let distance =
            |a: usize, b: usize| (ribbon.stations[a].position - ribbon.stations[b].position).norm();
        let [length, width] = if ribbon.is_gridded() { MIN_TRIANGLE_SIZE } else { [0.0; 2] };
        // The points on both sides of a wide gap are kept, or its slope would take in the detail beside it.
        let (rows, columns) = (ribbon.stations.len(), ribbon.columns);
        let rows = thin(rows, |last, row| distance(last, row).max(distance(row, row + 1)) >= length);
        let apart = |a: usize, b: usize| ribbon.offset(0, b) - ribbon.offset(0, a);
        let columns =
            thin(columns, |last, column| apart(last, column).max(apart(column, column + 1)) >= width);
        let spans = thin(rows.len(), |last, next| {
            distance(rows[last] as usize, rows[next] as usize) >= 0.95 * BLOCK_SIZE
        });
        let [right, left] = rows
            .iter()
            .map(|&row| ribbon.edges(row as usize))
            .fold([f64::MAX, f64::MIN], |[right, left], edges| [right.min(edges[0]), left.max(edges[1])]);
        let width = ((left - right) / BLOCK_SIZE) as usize + 1;
        let cells = ribbon.stations.len() - 1;
        let mut spacings: Vec<f64> = (0..cells).map(|row| distance(row, row + 1)).collect();
        let resolution = *spacings.select_nth_unstable_by(cells / 2, f64::total_cmp).1;
        let is_verge = (0..cells)
            .all(|row| (1..ribbon.columns).all(|next| ribbon.paving(row, next - 1) == Paving::Verge));
        let mut blocked = Self {
            ribbon,
            is_verge,
            resolution,
            rows,
            columns,
            spans,
            right,
            width,
            blocks: Vec::new(),
            bounds: Vec::new(),
        };
        let indices = (0..blocked.span_count() * width).into_par_iter().with_min_len(1024);
        blocked.blocks = indices.map(|index| blocked.measure(index / width, index % width)).collect();
        blocked.bounds =
            (0..blocked.span_count()).into_par_iter().map(|span| blocked.span_bounds(span)).collect();
        blocked
    }

    pub fn span_count(&self) -> usize {
        self.spans.len() - 1
    }

    /// The ribbon's row at which a span starts.
    #[inline(always)]
    pub fn first_row(&self, span: usize) -> usize {
        self.rows[self.spans[span] as usize] as usize
    }

    fn rows_of(&self, span: usize) -> &[u32] {
        &self.rows[self.spans[span] as usize..=self.spans[span + 1] as usize]
    }

    /// The indices in `columns` of the points of `row` whose offsets are between `right` and `left`.
    fn columns_within(&self, row: usize, [right, left]: [f64; 2]) -> std::ops::Range<usize> {
        let count_before = |offset: f64| {
            self.columns.partition_point(|&column| self.ribbon.offset(row, column as usize) < offset)
        };
        count_before(right)..count_before(left)
    }

    fn measure(&self, span: usize, index: usize) -> Block {
        let (ribbon, right) = (&self.ribbon, self.right + index as f64 * BLOCK_SIZE);
        let position = |index: usize| ribbon.stations[self.rows[index] as usize].position;
        let ends = [self.spans[span] as usize, self.spans[span + 1] as usize];
        let is_clear = |index: usize, end: usize| (position(index) - position(end)).norm() >= BLOCK_MARGIN;
        let first = (0..ends[0]).rfind(|&index| is_clear(index, ends[0])).unwrap_or(0);
        let last =
            (ends[1]..self.rows.len()).find(|&index| is_clear(index, ends[1])).unwrap_or(self.rows.len() - 1);
        let sides = |row: usize| {
            let [low, high] = ribbon.edges(row);
            [right - BLOCK_MARGIN, right + BLOCK_SIZE + BLOCK_MARGIN].map(|offset| offset.max(low).min(high))
        };
        let [[a, b], [c, d]] = [first, last]
            .map(|index| self.rows[index] as usize)
            .map(|row| sides(row).map(|offset| ribbon.point_at(row, offset)));
        let normal = (d - a).cross(&(b - c));
        let gradient = if normal.z > 1e-6 { -normal.xy() / normal.z } else { Vec2::zeros() };
        let mut block = Block {
            gradient: [gradient.x as f32, gradient.y as f32],
            range: [f32::MAX, f32::MIN],
            steepness: [f32::MAX; 2],
        };
        let (origin, gradient) = (&ribbon.stations[self.first_row(span)], block.gradient());
        for row in self.rows[first..=last].iter().map(|&row| row as usize) {
            let inner = self.columns[self.columns_within(row, sides(row))].iter();
            let points = inner.map(|&column| ribbon.vertex(row, column as usize));
            for point in points.chain(sides(row).map(|offset| ribbon.point_at(row, offset))) {
                let above = (point.z - origin.height - gradient.dot(&(point.xy() - origin.position))) as f32;
                block.range = [block.range[0].min(above), block.range[1].max(above)];
            }
        }
        if ribbon.is_gridded()
            && [ribbon.stations.len(), ribbon.columns] == [self.rows.len(), self.columns.len()]
        {
            let [right, left] = sides(first).map(|offset| ribbon.column_at(first, offset));
            let slope = |step: Vec3| ((step.z - gradient.dot(&step.xy())).abs() / step.xy().norm()) as f32;
            block.steepness = [0.0; 2];
            for (row, column) in
                (first..=last).flat_map(|row| (right..=left + 1).map(move |column| (row, column)))
            {
                let neighbours =
                    [(row > first).then(|| (row - 1, column)), (column > right).then(|| (row, column - 1))];
                for (steepness, (other_row, other_column)) in
                    block.steepness.iter_mut().zip(neighbours).filter_map(|(it, other)| Some((it, other?)))
                {
                    *steepness = steepness
                        .max(slope(ribbon.vertex(row, column) - ribbon.vertex(other_row, other_column)));
                }
            }
        }
        // Where the block's side cuts a twisted cell, a triangle may be higher than the bilinear surface.
        let twist = |[near, far]: [usize; 2], offset: f64| {
            let column = ribbon.column_at(near, offset);
            let rise = |row: usize| {
                let step = ribbon.vertex(row, column + 1) - ribbon.vertex(row, column);
                step.z - gradient.dot(&step.xy())
            };
            (rise(far) - rise(near)).abs() / 4.0
        };
        if !ribbon.is_gridded() || ribbon.columns == self.columns.len() {
            let cells = self.rows[first..=last].array_windows().map(|rows| rows.map(|row| row as usize));
            let bulges = cells.flat_map(|rows| sides(rows[0]).map(|offset| twist(rows, offset)));
            block.range[1] += bulges.fold(0.0, f64::max) as f32;
        }
        block
    }

    #[inline(always)]
    fn block_index(&self, offset: f64) -> usize {
        (((offset - self.right) / BLOCK_SIZE) as usize).min(self.width - 1)
    }

    #[inline(always)]
    pub fn block(&self, span: usize, offset: f64) -> &Block {
        &self.blocks[span * self.width + self.block_index(offset)]
    }

    /// The corners of the blocks of a span between two lateral offsets, at the top of their relief.
    fn block_tops(&self, span: usize, [right, left]: [f64; 2]) -> impl Iterator<Item = Vec3> {
        let ends = [span, span + 1].map(|span| &self.ribbon.stations[self.first_row(span)]);
        (self.block_index(right)..=self.block_index(left)).flat_map(move |index| {
            let block = &self.blocks[span * self.width + index];
            [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(end, side)| {
                let point =
                    ends[end].position + ends[end].across * (self.right + (index + side) as f64 * BLOCK_SIZE);
                let rise = block.gradient().dot(&(point - ends[0].position));
                point.push(ends[0].height + rise + f64::from(block.range[1]))
            })
        })
    }

    /// Visits points about a block apart, each with the gradient of a plane through it that the surface round it does
    /// not dip below.
    pub fn visit_underside(&self, mut visit: impl FnMut(Vec3, Vec2)) {
        for span in 0..self.span_count() {
            let rows = [self.first_row(span), self.first_row(span + 1)];
            let ([from, to], [near, far]) =
                (rows.map(|row| &self.ribbon.stations[row]), rows.map(|row| self.ribbon.edges(row)));
            let [right, left] = [near[0].min(far[0]), near[1].max(far[1])];
            for index in self.block_index(right)..=self.block_index(left) {
                let block = &self.blocks[span * self.width + index];
                let offset = (self.right + (index as f64 + 0.5) * BLOCK_SIZE).clamp(right, left);
                let [start, end] = [from, to].map(|station| station.position + station.across * offset);
                let count = ((end - start).norm() / BLOCK_SIZE).round().max(1.0);
                for step in 0..count as u32 {
                    let point = start.lerp(&end, (f64::from(step) + 0.5) / count);
                    let rise = block.gradient().dot(&(point - from.position));
                    visit(point.push(from.height + rise + f64::from(block.range[0])), block.gradient());
                }
            }
        }
    }

    fn span_bounds(&self, span: usize) -> Aabb {
        let mut bounds = Aabb::EMPTY;
        for &row in self.rows_of(span) {
            for point in self.columns.iter().map(|&column| self.ribbon.vertex(row as usize, column as usize))
            {
                bounds = bounds.union(&Aabb { min: point - Vec3::z() * THICKNESS, max: point });
            }
        }
        bounds
    }

    /// The lateral offsets that `region` covers between two rows, or `None` if it is wholly before or beyond them.
    #[inline]
    fn offsets_under(&self, rows: [usize; 2], region: &Aabb) -> Option<[f64; 2]> {
        let (centre, half) = (region.centre().xy(), region.size().xy() / 2.0);
        let [from, to] = rows.map(|row| &self.ribbon.stations[row]);
        let reach = |across: &Vec2| half.dot(&across.yx().abs());
        if from.ahead(&centre) < -reach(&from.across) || to.ahead(&centre) > reach(&to.across) {
            return None;
        }
        let [first, second] = [from, to].map(|station| {
            let direction = station.across / station.across.norm_squared();
            let (middle, extent) = ((centre - station.position).dot(&direction), half.dot(&direction.abs()));
            [middle - extent, middle + extent]
        });
        Some([first[0].min(second[0]), first[1].max(second[1])])
    }

    /// The greatest value of `normal · p` that the span's surface can have over `region`.
    pub fn highest_along(&self, span: usize, region: &Aabb, normal: &Vec3) -> f64 {
        let offsets = self.offsets_under([self.first_row(span), self.first_row(span + 1)], region);
        let tops = offsets.into_iter().flat_map(|offsets| self.block_tops(span, offsets));
        tops.map(|top| normal.dot(&top)).fold(f64::MIN, f64::max)
    }

    /// Visits the span's triangles that may overlap `region` or lie just above it. They face upwards.
    pub fn search(&self, span: usize, region: &Aabb, visit: &mut impl FnMut(Triangle)) {
        let ribbon = &self.ribbon;
        if self.offsets_under([self.first_row(span), self.first_row(span + 1)], region).is_none() {
            return;
        }
        for rows in self.rows_of(span).array_windows().map(|rows: &[u32; 2]| rows.map(|row| row as usize)) {
            let Some(offsets) = self.offsets_under(rows, region) else { continue };
            let [near, far] = rows.map(|row| self.columns_within(row, offsets));
            let strips = near.start.min(far.start).saturating_sub(1)
                ..(near.end.max(far.end) + 1).min(self.columns.len());
            for &[right, left] in self.columns[strips].array_windows() {
                let [a, b, c, d] = [(0, right), (1, right), (1, left), (0, left)]
                    .map(|(row, column)| ribbon.vertex(rows[row], column as usize));
                for triangle in [Triangle([a, b, c]), Triangle([a, c, d])] {
                    let bounds = Aabb::from_points(&triangle.0).swept(&(Vec3::z() * -THICKNESS));
                    // A lane of no width has no area, and the inside of too tight a bend is folded over.
                    if bounds.overlaps(region) && triangle.area_vector().z > 1e-9 {
                        visit(triangle);
                    }
                }
            }
        }
    }

    /// The span and the spot of `point`, if it lies on the ribbon within `spans`.
    #[inline(always)]
    pub fn locate(&self, [first, last]: [usize; 2], point: &Vec2) -> Option<(usize, Spot)> {
        /// Roads that are meant to meet are often this far apart, m.
        const TOLERANCE: f64 = 0.02;
        let ahead = |span: usize| self.ribbon.stations[self.first_row(span)].ahead(point);
        let (behind, beyond) = (ahead(first), ahead(last + 1));
        if behind < -TOLERANCE || beyond > TOLERANCE {
            return None;
        }
        let share = |behind: f64, beyond: f64, count: usize| {
            ((behind / (behind - beyond) * count as f64) as usize).min(count - 1)
        };
        let mut span = first + share(behind, beyond, last + 1 - first);
        while span > first && ahead(span) < 0.0 {
            span -= 1;
        }
        while span < last && ahead(span + 1) > 0.0 {
            span += 1;
        }
        let rows = self.first_row(span + 1) - self.first_row(span);
        let row = self.first_row(span) + if rows > 1 { share(ahead(span), ahead(span + 1), rows) } else { 0 };
        let mut spot = Spot { row, ..Spot::default() };
        self.ribbon.walk(&mut spot, point);
        (self.ribbon.edge_distance(&spot) > -TOLERANCE)
            .then(|| (span, Spot { column: self.ribbon.column_at(spot.row, spot.offset), ..spot }))
    }
}
