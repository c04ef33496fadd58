//! Ground as a regular grid of heights. Each cell is two triangles, which are located by index arithmetic and
//! need no BVH.

use std::ops::Range;

use rayon::prelude::*;

use super::{Aabb, Plane, Triangle};
use crate::math::{Vec2, Vec3};

/// The number of cells along each side of a block. A search skips the blocks that lie wholly below its
/// region.
const BLOCK_SIZE: usize = 8;

/// A grid of heights over a rectangle of the x-y plane.
#[derive(Debug)]
pub struct HeightField {
    /// The number of grid points along x and along y.
    counts: [usize; 2],
    /// The distance between grid points along x and along y, m.
    spacing: Vec2,
    /// Heights in row-major order, starting at the minimum x and y, m.
    heights: Vec<f32>,
    /// The maximum height in each block, in row-major order, m.
    block_tops: Vec<f32>,
    pub bounds: Aabb,
}

impl HeightField {
    /// `counts` must be at least 2 along each axis. The grid extends by `size` from `corner`, its minimum x
    /// and y.
    pub fn new(counts: [usize; 2], heights: Vec<f32>, corner: Vec2, size: Vec2) -> Self {
        debug_assert_eq!(heights.len(), counts[0] * counts[1], "each grid point needs one height");
        let [block_columns, block_rows] = counts.map(|count| (count - 1).div_ceil(BLOCK_SIZE));
        let (mut block_tops, mut lowest) = (vec![f32::MIN; block_columns * block_rows], f32::MAX);
        for (index, top) in block_tops.iter_mut().enumerate() {
            let [xs, ys] = [(index % block_columns, counts[0]), (index / block_columns, counts[1])]
                .map(|(block, count)| block * BLOCK_SIZE..(block * BLOCK_SIZE + BLOCK_SIZE + 1).min(count));
            for &height in ys.flat_map(|y| &heights[y * counts[0]..][xs.clone()]) {
                (*top, lowest) = (top.max(height), lowest.min(height));
            }
        }
        let highest = block_tops.iter().copied().fold(f32::MIN, f32::max);
        let bounds = Aabb { min: corner.push(lowest.into()), max: (corner + size).push(highest.into()) };
        Self {
            spacing: size.component_div(&Vec2::from(counts.map(|count| (count - 1) as f64))),
            counts,
            heights,
            block_tops,
            bounds,
        }
    }

    pub fn translate(&mut self, shift: &Vec3) {
        self.heights.iter_mut().chain(&mut self.block_tops).for_each(|height| *height += shift.z as f32);
        self.bounds = Aabb { min: self.bounds.min + shift, max: self.bounds.max + shift };
    }

    #[inline]
    fn point(&self, x: usize, y: usize) -> Vec3 {
        (self.bounds.min.xy() + self.spacing.component_mul(&Vec2::new(x as f64, y as f64)))
            .push(self.heights[y * self.counts[0] + x].into())
    }

    /// The two triangles of a cell, both with upward normals.
    #[inline]
    fn triangles(&self, x: usize, y: usize) -> [Triangle; 2] {
        let [a, b, c, d] = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)].map(|(x, y)| self.point(x, y));
        [Triangle([a, b, c]), Triangle([a, c, d])]
    }

    /// The ranges of cell indices, along x and y, that `region` covers.
    #[inline]
    fn cells(&self, region: &Aabb) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let grid_position = |at: &Vec3| (at[axis] - self.bounds.min[axis]) / self.spacing[axis];
            grid_position(&region.min) as usize
                ..((grid_position(&region.max) + 1.0) as usize).min(self.counts[axis] - 1)
        })
    }

    /// For each block whose top is not below `region`, the ranges of its cells that `region` covers.
    #[inline]
    fn blocks(&self, region: &Aabb) -> impl Iterator<Item = [Range<usize>; 2]> {
        let ([xs, ys], block_columns, min_z) =
            (self.cells(region), (self.counts[0] - 1).div_ceil(BLOCK_SIZE), region.min.z);
        let blocks = |cells: &Range<usize>| {
            if cells.is_empty() { 0..0 } else { cells.start / BLOCK_SIZE..cells.end.div_ceil(BLOCK_SIZE) }
        };
        let within = |cells: &Range<usize>, block: usize| {
            cells.start.max(block * BLOCK_SIZE)..cells.end.min((block + 1) * BLOCK_SIZE)
        };
        let columns = blocks(&xs);
        let all = blocks(&ys).flat_map(move |y| columns.clone().map(move |x| (x, y)));
        all.filter(move |(x, y)| f64::from(self.block_tops[y * block_columns + x]) >= min_z)
            .map(move |(x, y)| [within(&xs, x), within(&ys, y)])
    }

    /// A conservative overlap test of `region` with the solid ground, at the resolution of blocks.
    pub fn may_overlap(&self, region: &Aabb) -> bool {
        self.blocks(region).next().is_some()
    }

    /// A plane that lies above all the ground under `region`, parallel to the triangle under its centre. `None`
    /// if the region covers so many cells that finding the plane would not repay its cost.
    pub fn ceiling(&self, region: &Aabb) -> Option<Plane> {
        let normal = self.triangle_at(&region.centre().xy())?.plane().normal;
        Some(Plane { normal, offset: self.highest_along(region, &normal)? })
    }

    /// The greatest value of `normal · p` on the cells under `region`, or `None` as for `ceiling`.
    pub fn highest_along(&self, region: &Aabb, normal: &Vec3) -> Option<f64> {
        const MAX_CELLS: usize = 256;
        let ([xs, ys], mut offset) = (self.cells(region), f64::MIN);
        if !(1..=MAX_CELLS).contains(&(xs.len() * ys.len())) {
            return None;
        }
        for y in ys.start..=ys.end {
            (xs.start..=xs.end).for_each(|x| offset = offset.max(normal.dot(&self.point(x, y))));
        }
        Some(offset)
    }

    /// Visits every triangle that may overlap `region` or lie above it, in a deterministic order.
    #[inline]
    pub fn search(&self, region: &Aabb, mut visit: impl FnMut(Triangle)) {
        let edge_reaches_region = |x: usize, y: usize| {
            self.heights[y * self.counts[0] + x..][..2]
                .iter()
                .any(|&height| f64::from(height) >= region.min.z)
        };
        for [xs, ys] in self.blocks(region) {
            for (x, y) in ys
                .flat_map(|y| xs.clone().map(move |x| (x, y)))
                .filter(|&(x, y)| edge_reaches_region(x, y) || edge_reaches_region(x, y + 1))
            {
                self.triangles(x, y).into_iter().for_each(&mut visit);
            }
        }
    }

    /// Bisects the grid recursively, descending into the parts whose bounds pass `accept`, and visits the
    /// triangles whose own bounds pass too.
    pub fn search_by(&self, accept: &impl Fn(&Aabb) -> bool, visit: &mut impl FnMut(Triangle)) {
        self.descend([0; 2], self.counts.map(|count| count - 1), accept, visit);
    }

    /// One level of `search_by`, over the cells from index `from` up to but excluding `to`.
    fn descend(
        &self,
        from: [usize; 2],
        to: [usize; 2],
        accept: &impl Fn(&Aabb) -> bool,
        visit: &mut impl FnMut(Triangle),
    ) {
        let corner = |[x, y]: [usize; 2], z: f64| self.point(x, y).xy().push(z);
        if !accept(&Aabb { min: corner(from, self.bounds.min.z), max: corner(to, self.bounds.max.z) }) {
            return;
        }
        let axis = usize::from(to[1] - from[1] > to[0] - from[0]);
        if to[axis] - from[axis] == 1 {
            return self
                .triangles(from[0], from[1])
                .into_iter()
                .filter(|triangle| accept(&Aabb::from_points(&triangle.0)))
                .for_each(visit);
        }
        let (mut start, mut end) = (from, to);
        start[axis] = (from[axis] + to[axis]) / 2;
        end[axis] = start[axis];
        self.descend(from, end, accept, visit);
        self.descend(start, to, accept, visit);
    }

    /// The height at the given x and y, or `None` outside the grid.
    #[inline]
    pub fn height_at(&self, point: &Vec2) -> Option<f64> {
        self.triangle_at(point)
            .map(|triangle| Plane::through(&triangle.0[0], triangle.area_vector()).z_at(point))
    }

    /// The height at the point of the grid that is nearest to the given x and y.
    pub fn height_near(&self, point: &Vec2) -> f64 {
        self.height_at(&point.sup(&self.bounds.min.xy()).inf(&self.bounds.max.xy())).unwrap_or(0.0)
    }

    /// The same grid, with the height that `change` gives for each of its points.
    pub fn map(&self, change: impl Fn(Vec3) -> f64 + Sync) -> Self {
        let height = |index: usize| change(self.point(index % self.counts[0], index / self.counts[0])) as f32;
        let heights = (0..self.heights.len()).into_par_iter().map(height).collect();
        Self::new(self.counts, heights, self.bounds.min.xy(), self.bounds.size().xy())
    }

    /// The distance between grid points along x and along y, m.
    pub fn spacing(&self) -> Vec2 {
        self.spacing
    }

    /// The triangle at the given x and y, or `None` outside the grid.
    #[inline]
    pub fn triangle_at(&self, point: &Vec2) -> Option<Triangle> {
        let grid_position = (point - self.bounds.min.xy()).component_div(&self.spacing);
        let is_inside =
            (0..2).all(|axis| (self.bounds.min[axis]..=self.bounds.max[axis]).contains(&point[axis]));
        let [x, y] = [0, 1].map(|axis| (grid_position[axis] as usize).min(self.counts[axis] - 2));
        is_inside.then(|| {
            self.triangles(x, y)[usize::from(grid_position.y - y as f64 > grid_position.x - x as f64)]
        })
    }
}
