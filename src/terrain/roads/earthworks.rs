//! Fits the land to the roads: it lies just under them, and meets its natural height by cuttings and embankments.

use rayon::prelude::*;

use super::skirts::{self, is_barrier};
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::physics::geometry::road::{BLOCK_SIZE, BlockedRibbon, Ribbon, Roads};
use crate::physics::geometry::{Aabb, HeightField};
use crate::terrain::generators::noise;

/// How far the land reaches beyond the roads if it is made up, and at most if it is given, m.
const MARGINS: [f64; 2] = [500.0, 1500.0];
/// The land has at most about this many grid points, and they are at least `MIN_CELL` apart, m.
const MAX_POINTS: f64 = 1.5e6;
const MIN_CELL: f64 = 2.0;
/// The roads must fit in a square with this side, m.
const MAX_EXTENT: f64 = 200e3;
/// The roads' total area is at most this, m².
const MAX_AREA: f64 = 2e7;
/// How far the land lies under the paving, m.
const CLEARANCE: f64 = 0.08;
/// The land under a road follows its slope up to this gradient. Beside a steeper bank it would leave a ditch.
const MAX_FOLLOWED_GRADIENT: f64 = 0.2;
/// The gradient of cuttings and embankments.
const SIDE_SLOPE: f64 = 0.35;
/// Made-up land has low hills of this wavelength and height, m. They begin this far from a road, and are fully grown
/// this far from it, m.
const HILLS: [f64; 2] = [260.0, 14.0];
const HILL_DISTANCES: [f64; 2] = [30.0, 300.0];

/// A regular grid over the land.
struct Grid {
    counts: [usize; 2],
    corner: Vec2,
    cell: f64,
}

impl Grid {
    fn point(&self, index: usize) -> Vec2 {
        self.corner + Vec2::new((index % self.counts[0]) as f64, (index / self.counts[0]) as f64) * self.cell
    }

    /// The indices of the grid points that are less than `reach` from `point` along both axes.
    fn around(&self, point: &Vec2, reach: f64) -> impl Iterator<Item = usize> {
        let [xs, ys] = [0, 1].map(|axis| {
            let index = |shift: f64| (point[axis] + shift - self.corner[axis]) / self.cell + 1.0;
            index(-reach) as usize..(index(reach) as usize).min(self.counts[axis])
        });
        ys.flat_map(move |y| xs.clone().map(move |x| y * self.counts[0] + x))
    }

    /// Lowers `values` until none exceeds a neighbour's by more than `slope` times their distance. It is a chamfer
    /// distance transform: one pass forwards and one backwards.
    fn limit_slope(&self, mut values: Vec<f32>, slope: f64) -> Vec<f32> {
        let ([columns, rows], straight) = (self.counts, (slope * self.cell) as f32);
        let diagonal = straight * std::f32::consts::SQRT_2;
        for _ in 0..2 {
            for (y, x) in (0..rows).flat_map(|y| (0..columns).map(move |x| (y, x))) {
                let mut least =
                    values[y * columns + x].min(values[y * columns + x.saturating_sub(1)] + straight);
                if let Some(above) = y.checked_sub(1).map(|y| &values[y * columns..][..columns]) {
                    let corners = above[x.saturating_sub(1)].min(above[(x + 1).min(columns - 1)]);
                    least = least.min(above[x] + straight).min(corners + diagonal);
                }
                values[y * columns + x] = least;
            }
            values.reverse();
        }
        values
    }
}

/// Land that is about as high as the roads near it: Shepard's interpolation of some of their points, on a coarse grid.
fn interpolate(ribbons: &[BlockedRibbon], corner: Vec2, size: Vec2) -> HeightField {
    const MAX_SAMPLES: usize = 600;
    const GRID_POINTS: f64 = 8000.0;
    let spans: Vec<&Aabb> =
        ribbons.iter().filter(|it| !is_barrier(it)).flat_map(|ribbon| &ribbon.bounds).collect();
    let samples = spans.iter().step_by(spans.len().div_ceil(MAX_SAMPLES));
    let samples: Vec<Vec3> = samples.map(|span| span.centre().xy().push(span.max.z - CLEARANCE)).collect();
    let cell = (size.product() / GRID_POINTS).sqrt();
    let grid = Grid { counts: [size.x, size.y].map(|side| (side / cell) as usize + 2), corner, cell };
    let height = |index: usize| {
        let weighted = |sample: &Vec3| {
            Vec2::new(sample.z, 1.0)
                / ((sample.xy() - grid.point(index)).norm_squared() + cell * cell).powi(2)
        };
        let sums: Vec2 = samples.iter().map(weighted).sum();
        (sums.x / sums.y) as f32
    };
    let heights = (0..grid.counts[0] * grid.counts[1]).into_par_iter().map(height).collect();
    HeightField::new(
        grid.counts,
        heights,
        corner,
        Vec2::from(grid.counts.map(|count| (count - 1) as f64 * cell)),
    )
}

/// Checks the ribbons' size before any work that grows with it.
fn check_size(ribbons: &[Ribbon]) -> Result<(), String> {
    let (mut bounds, mut area) = (Aabb::EMPTY, 0.0);
    for ribbon in ribbons {
        let corners = |row: usize| [0, ribbon.columns - 1].map(|column| ribbon.vertex(row, column));
        let (mut length, mut edges) = (0.0, ribbon.edges(0));
        for row in 1..ribbon.stations.len() {
            let ([a, b], [c, d]) = (corners(row - 1), corners(row));
            bounds = bounds.union(&Aabb::from_points(&[a, b, c, d]));
            length += (c - a).xy().norm().max((d - b).xy().norm());
            edges = [edges[0].min(ribbon.edges(row)[0]), edges[1].max(ribbon.edges(row)[1])];
        }
        area += length * (edges[1] - edges[0] + BLOCK_SIZE);
    }
    if !(..=MAX_AREA).contains(&area) {
        Err(format!("the roads cover more than the limit of {} km²", MAX_AREA / 1e6))
    } else if bounds.size().max() > MAX_EXTENT || bounds.centre().amax() > 1e8 {
        Err(format!("the roads spread over more than the limit of {} km", MAX_EXTENT / 1e3))
    } else {
        Ok(())
    }
}

/// Lays `ribbons` into the `natural` land, or into land that is made up for them.
pub fn build(ribbons: Vec<Ribbon>, natural: Option<&HeightField>) -> Result<Roads, String> {
    check_size(&ribbons)?;
    let ribbons: Vec<BlockedRibbon> = ribbons.into_par_iter().map(BlockedRibbon::new).collect();
    let bounds =
        ribbons.iter().flat_map(|ribbon| &ribbon.bounds).fold(Aabb::EMPTY, |all, span| all.union(span));
    let extent = natural.map_or(bounds.grown(MARGINS[0]), |natural| {
        let widest = bounds.grown(MARGINS[1]);
        let [min, max] =
            [natural.bounds.min, natural.bounds.max].map(|it| it.sup(&widest.min).inf(&widest.max));
        Aabb { min, max }.union(&bounds.grown(HILL_DISTANCES[0]))
    });
    let (corner, size) = (extent.min.xy(), extent.size().xy());
    let cell = (size.product() / MAX_POINTS).sqrt().max(MIN_CELL);
    let grid = Grid { counts: [size.x, size.y].map(|side| (side / cell).round() as usize + 1), corner, cell };

    // The land is linear in each cell, so it is under a plane if the cell's corners are.
    let mut beds = vec![f32::INFINITY; grid.counts[0] * grid.counts[1]];
    for ribbon in ribbons.iter().filter(|ribbon| !is_barrier(ribbon)) {
        ribbon.visit_underside(|point, gradient| {
            let followed = gradient.cap_magnitude(MAX_FOLLOWED_GRADIENT);
            let height = point.z - CLEARANCE - (gradient - followed).norm() * BLOCK_SIZE;
            for index in grid.around(&point.xy(), cell + 0.75 * BLOCK_SIZE) {
                beds[index] =
                    beds[index].min((height + followed.dot(&(grid.point(index) - point.xy()))) as f32);
            }
        });
    }
    let seeds = |value: fn(f32) -> f32| {
        beds.iter().map(|&bed| if bed.is_finite() { value(bed) } else { bed }).collect()
    };
    let (cuttings, (embankments, distances)) = rayon::join(
        || grid.limit_slope(seeds(|bed| bed), SIDE_SLOPE),
        || (grid.limit_slope(seeds(|bed| -bed), SIDE_SLOPE), grid.limit_slope(seeds(|_| 0.0), 1.0)),
    );
    let made_up = natural.is_none().then(|| interpolate(&ribbons, corner, size));
    let height = |index: usize| {
        let point = grid.point(index);
        let mut height = natural.or(made_up.as_ref()).map_or(0.0, |land| land.height_near(&point));
        if natural.is_none() {
            let growth = ramp(distances[index].into(), HILL_DISTANCES[0], HILL_DISTANCES[1]);
            height +=
                lerp(0.0, HILLS[1], growth * growth * (3.0 - 2.0 * growth)) * noise(&(point / HILLS[0]), 1);
        }
        // Where roads cross, the cutting of the lower prevails, which leaves the upper as a bridge.
        (height as f32).max(-embankments[index]).min(cuttings[index])
    };
    let heights = (0..beds.len()).into_par_iter().map(height).collect();
    let size = Vec2::from(grid.counts.map(|count| (count - 1) as f64 * cell));
    let paved = Roads::new(ribbons, HeightField::new(grid.counts, heights, corner, size));
    let skirts = skirts::around(&paved, cell);
    let Roads { mut ribbons, land, .. } = paved;
    ribbons.sort_by_key(|ribbon| ribbon.is_verge);
    ribbons.par_extend(skirts.into_par_iter().map(BlockedRibbon::new));
    Ok(Roads::new(ribbons, land))
}
