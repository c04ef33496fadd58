//! A ribbon: one stretch of road, as a grid that follows a reference line.
//!
//! Its rows are cross-sections, and its columns run along the road, from right to left. Heights are interpolated
//! bilinearly in each cell. This is OpenCRG's curved regular grid, except that the spacing may vary.

use super::HeightGrid;
use crate::math::{Vec2, Vec3, lerp, lesser};

/// What a strip between two columns is. Where ribbons overlap, as in a junction, the later kinds prevail.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Paving {
    /// Unpaved ground beside the road.
    Verge,
    /// A wall along the road.
    Barrier,
    Pavement,
    /// Paved, but not meant for traffic.
    Shoulder,
    Kerb,
    Lane,
}

/// Where one cross-section lies.
#[derive(Clone, Copy, Debug)]
pub struct Station {
    /// The point of the reference line, m.
    pub position: Vec2,
    /// The displacement for each metre of lateral offset to the left. At a corner it is longer than 1.
    pub across: Vec2,
    /// The height from which the cross-section's own heights count, m.
    pub height: f64,
}

impl Station {
    /// How far `point` lies ahead of this cross-section, m.
    #[inline(always)]
    pub(super) fn ahead(&self, point: &Vec2) -> f64 {
        (point - self.position).perp(&self.across)
    }
}

/// How a cross-section uses a `HeightGrid`.
#[derive(Clone, Copy)]
pub struct GridRow {
    pub source: u32,
    /// The factor on the grid's heights.
    pub gain: f32,
    /// The cross slope that is added to them, as the rise for each metre to the left.
    pub bank: f32,
    /// The paving from this cross-section to the next.
    pub paving: Paving,
}

/// How a column uses a `HeightGrid`.
#[derive(Clone, Copy)]
pub struct GridColumn {
    /// The lateral offset, m.
    pub offset: f64,
    pub source: u32,
    /// The lateral offset by which the bank is multiplied, m.
    pub bank_arm: f32,
    /// The column's height is `lift` plus `gain` times the road's, m.
    pub gain: f32,
    pub lift: f32,
    /// The paving from this column to the next.
    pub paving: Paving,
}

/// A point of a listed cross-section.
#[derive(Clone, Copy)]
pub struct SectionPoint {
    /// The lateral offset, m. It never decreases from one column to the next.
    pub offset: f32,
    /// The height above the station's, m.
    pub height: f32,
    /// The paving of the cell that has this point as its rear right corner.
    pub paving: Paving,
}

/// The shape of a ribbon's cross-sections.
#[derive(Clone)]
pub enum CrossSections {
    /// Every point, row by row.
    Listed(Vec<SectionPoint>),
    /// Columns at fixed offsets, with heights from a table.
    Gridded { rows: Vec<GridRow>, columns: Vec<GridColumn>, grid: HeightGrid },
}

/// A cell of a ribbon, and a place in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spot {
    pub row: usize,
    pub column: usize,
    /// The fraction of the way to the next row.
    pub along: f64,
    /// The lateral offset, m.
    pub offset: f64,
}

/// A stretch of road. It has at least two rows and two columns.
#[derive(Clone)]
pub struct Ribbon {
    pub stations: Vec<Station>,
    sections: CrossSections,
    pub columns: usize,
}

impl Ribbon {
    pub fn new(stations: Vec<Station>, sections: CrossSections) -> Self {
        let columns = match &sections {
            CrossSections::Listed(points) => points.len() / stations.len(),
            CrossSections::Gridded { columns, .. } => columns.len(),
        };
        debug_assert!(stations.len() >= 2 && columns >= 2, "a ribbon has at least one cell");
        Self { stations, sections, columns }
    }

    /// Whether each column has the same offset in every row.
    pub fn is_gridded(&self) -> bool {
        matches!(self.sections, CrossSections::Gridded { .. })
    }

    /// The lateral offset of a grid point, m.
    #[inline(always)]
    pub fn offset(&self, row: usize, column: usize) -> f64 {
        match &self.sections {
            CrossSections::Listed(points) => points[row * self.columns + column].offset.into(),
            CrossSections::Gridded { columns, .. } => columns[column].offset,
        }
    }

    /// The offsets of the right and the left edge, m.
    #[inline(always)]
    pub fn edges(&self, row: usize) -> [f64; 2] {
        [self.offset(row, 0), self.offset(row, self.columns - 1)]
    }

    #[inline(always)]
    pub fn height(&self, row: usize, column: usize) -> f64 {
        let base = self.stations[row].height;
        match &self.sections {
            CrossSections::Listed(points) => base + f64::from(points[row * self.columns + column].height),
            CrossSections::Gridded { rows, columns, grid } => {
                let (row, column) = (&rows[row], &columns[column]);
                let measured = f64::from(row.gain) * grid.height(row.source as usize, column.source as usize);
                f64::from(column.gain) * (base + f64::from(row.bank * column.bank_arm) + measured)
                    + f64::from(column.lift)
            }
        }
    }

    #[inline(always)]
    pub fn vertex(&self, row: usize, column: usize) -> Vec3 {
        let station = &self.stations[row];
        (station.position + station.across * self.offset(row, column)).push(self.height(row, column))
    }

    #[inline(always)]
    pub fn paving(&self, row: usize, column: usize) -> Paving {
        match &self.sections {
            CrossSections::Listed(points) => points[row * self.columns + column].paving,
            CrossSections::Gridded { rows, columns, .. } => {
                let (along, across) = (rows[row].paving, columns[column].paving);
                if along < across { along } else { across }
            }
        }
    }

    /// The column at which the strip that contains `offset` starts.
    #[inline(always)]
    pub fn column_at(&self, row: usize, offset: f64) -> usize {
        let (mut low, mut high) = (0, self.columns - 1);
        while high - low > 1 {
            let middle = (low + high) / 2;
            if self.offset(row, middle) <= offset { low = middle } else { high = middle }
        }
        low
    }

    /// The point of a cross-section at a lateral offset. Beyond an edge it has the edge's height.
    pub fn point_at(&self, row: usize, offset: f64) -> Vec3 {
        let (station, mut spot) =
            (&self.stations[row], Spot { row, column: self.column_at(row, offset), along: 0.0, offset });
        if row == self.stations.len() - 1 {
            (spot.row, spot.along) = (row - 1, 1.0);
        }
        (station.position + station.across * offset).push(self.height_at(&mut spot))
    }

    /// Moves `spot` row by row to `point`, and leaves its column as it is. Beyond an end of the ribbon, `along`
    /// goes past 0 or 1 by at most a half.
    #[inline(always)]
    pub fn walk(&self, spot: &mut Spot, point: &Vec2) {
        let (stations, mut row) = (&self.stations, spot.row);
        let (mut behind, mut beyond) = (stations[row].ahead(point), stations[row + 1].ahead(point));
        while behind < 0.0 && row > 0 {
            row -= 1;
            (behind, beyond) = (stations[row].ahead(point), behind);
        }
        while beyond > 0.0 && behind >= 0.0 && row + 2 < stations.len() {
            row += 1;
            (behind, beyond) = (beyond, stations[row + 1].ahead(point));
        }
        let along = if behind > beyond { (behind / (behind - beyond)).clamp(-0.5, 1.5) } else { 0.0 };
        let (from, to) = (&stations[row], &stations[row + 1]);
        let across = from.across + (to.across - from.across) * along;
        let sideways = point - from.position - (to.position - from.position) * along;
        (spot.row, spot.along, spot.offset) = (row, along, sideways.dot(&across) / across.norm_squared());
    }

    /// Moves `spot` to the column at its offset, and returns the height there.
    #[inline(always)]
    pub fn height_at(&self, spot: &mut Spot) -> f64 {
        let Spot { row, mut column, along, offset } = *spot;
        let border = |column: usize| lerp(self.offset(row, column), self.offset(row + 1, column), along);
        let (mut right, mut left) = (border(column), border(column + 1));
        while offset < right && column > 0 {
            column -= 1;
            (right, left) = (border(column), right);
        }
        while offset > left && column + 2 < self.columns {
            column += 1;
            (right, left) = (left, border(column + 1));
        }
        spot.column = column;
        let across = if left > right { ((offset - right) / (left - right)).clamp(0.0, 1.0) } else { 0.0 };
        lerp(
            lerp(self.height(row, column), self.height(row, column + 1), across),
            lerp(self.height(row + 1, column), self.height(row + 1, column + 1), across),
            along,
        )
    }

    /// The rise along x and y at `spot`, if that lies at least `clearance` inside its cell, along and across, m. With it
    /// comes the distance for which that stays so, and the cell stays near its tangent plane, m.
    #[inline(always)]
    pub fn gradient_inside_cell(&self, spot: &Spot, clearance: [f64; 2]) -> Option<(Vec2, f64)> {
        /// How far a twisted cell may depart from the plane, m.
        const TOLERANCE: f64 = 1e-4;
        let Spot { row, column, along, offset } = *spot;
        let (from, to) = (&self.stations[row], &self.stations[row + 1]);
        let [right, left] =
            [column, column + 1].map(|column| [self.offset(row, column), self.offset(row + 1, column)]);
        let borders = [right, left].map(|[near, far]| lerp(near, far, along));
        let (width, share) = (borders[1] - borders[0], (offset - borders[0]) / (borders[1] - borders[0]));
        // The displacements across the whole cell, along it and across it, and the rises over them.
        let sideways = from.across + (to.across - from.across) * along;
        let forwards = to.position - from.position
            + (to.across - from.across) * offset
            + sideways * lerp(right[1] - right[0], left[1] - left[0], share);
        let length = forwards.norm();
        let room = lesser(
            lesser(along, 1.0 - along) * length - clearance[0],
            lesser(share, 1.0 - share) * width - clearance[1],
        );
        if room <= 0.0 || room.is_nan() {
            return None;
        }
        let [near, far] = [row, row + 1].map(|row| [self.height(row, column), self.height(row, column + 1)]);
        let rise = lerp(far[0] - near[0], far[1] - near[1], share);
        let (sideways, cross_rise) = (sideways * width, lerp(near[1] - near[0], far[1] - far[0], along));
        let gradient = Vec2::new(
            rise * sideways.y - cross_rise * forwards.y,
            cross_rise * forwards.x - rise * sideways.x,
        );
        let twist = (far[1] - far[0] - near[1] + near[0]).abs() / (length * width);
        Some((gradient / forwards.perp(&sideways), lesser(room, (TOLERANCE / twist).sqrt())))
    }

    /// How far `spot` lies inside the nearer edge, m.
    #[inline(always)]
    pub fn edge_distance(&self, spot: &Spot) -> f64 {
        let ([right, left], [next_right, next_left]) = (self.edges(spot.row), self.edges(spot.row + 1));
        (spot.offset - lerp(right, next_right, spot.along))
            .min(lerp(left, next_left, spot.along) - spot.offset)
    }
}
