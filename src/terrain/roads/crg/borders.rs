//! What lies beyond the measured grid. OpenCRG's border modes define a surface without end; a few metres of it are
//! built at each side, and a stretch at each end.

use super::header::Section;
use crate::math::Vec2;
use crate::physics::geometry::road::{GridColumn, GridRow, Paving, Station};

/// The width that is added at each side, m. On the inside of a bend it reaches at most this fraction of the radius.
const SIDE_WIDTH: f64 = 4.0;
const MAX_RADIUS_FRACTION: f64 = 0.8;
/// The length that is added at each end, m.
const RUN_OUT: f64 = 30.0;
/// The length that is added ahead of a road that repeats, m, and the most rows that it may take.
const REPEATED_LENGTH: f64 = 2000.0;
const MAX_REPEATED_ROWS: f64 = 200_000.0;
/// The run of a vertical step, m.
const STEP_RUN: f64 = 1e-3;
/// A road is closed if its ends are this near, m, or the second distance if its options ask for that.
const CLOSING_GAPS: [f64; 2] = [2.0, 30.0];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Refuse,
    Zero,
    Keep,
    Repeat,
    Reflect,
}

/// The mode and the height offset of the border in `u` or in `v`.
fn border(options: &Section, axis: &str) -> (Mode, f64) {
    let modes = [Mode::Refuse, Mode::Zero, Mode::Keep, Mode::Repeat, Mode::Reflect];
    let mode =
        options.get(&format!("border_mode_{axis}")).map_or(Mode::Keep, |index| modes[index.round() as usize]);
    (mode, options.or_zero(&format!("border_offset_{axis}")))
}

impl Mode {
    /// The index that is `steps` beyond the end of a grid whose last index is `last`, and that of the cell crossed to
    /// reach it. Both count from the far end of the grid.
    fn source(self, steps: usize, last: usize) -> (usize, usize) {
        let phase = (steps - 1) % last;
        match self {
            Self::Reflect if ((steps - 1) / last).is_multiple_of(2) => (last - phase - 1, last - phase - 1),
            _ => (phase + 1, phase),
        }
    }
}

/// The cross-sections of a road.
#[derive(Clone)]
pub struct Rows {
    pub stations: Vec<Station>,
    pub rows: Vec<GridRow>,
}

fn ahead(station: &Station) -> Vec2 {
    Vec2::new(station.across.y, -station.across.x).normalize()
}

pub fn ends_meet(rows: &Rows, options: &Section) -> bool {
    let (first, last) = (&rows.stations[0], &rows.stations[rows.stations.len() - 1]);
    let limit = CLOSING_GAPS[usize::from(options.or_zero("refline_continuation") == 1.0)];
    let has_turned_back = rows.stations.iter().any(|station| station.across.dot(&first.across) < 0.0);
    has_turned_back
        && (first.position - last.position).norm() <= limit
        && ahead(first).dot(&ahead(last)) > 0.5
}

impl Rows {
    /// Bridges the gap from the last cross-section to the first.
    pub fn close(&mut self) {
        let (first, last) = (self.stations[0], self.stations[self.stations.len() - 1]);
        let gap = (first.position - last.position).dot(&ahead(&last));
        if gap > STEP_RUN {
            self.stations.push(first);
            self.rows.push(self.rows[0]);
        } else if gap > -STEP_RUN && (first.position - last.position).norm() < 10.0 * STEP_RUN {
            // Both ends take one direction, or they would leave a wedge open on the outside of the bend.
            let (across, end) = ((first.across + last.across).normalize(), self.stations.len() - 1);
            for index in [0, end] {
                self.stations[index].across = across / across.dot(&first.across.normalize());
            }
        }
    }

    /// The cross-sections beyond the start or the end, going outwards. `step` is the distance between rows, m.
    fn beyond(&self, is_end: bool, (mode, offset): (Mode, f64), step: f64) -> Vec<(Station, GridRow)> {
        let last = self.stations.len() - 1;
        let index = |from_far_end: usize| if is_end { from_far_end } else { last - from_far_end };
        let (edge, row) = (self.stations[index(last)], self.rows[index(last)]);
        let outwards = ahead(&edge) * if is_end { 1.0 } else { -1.0 };
        let station = |distance: f64, height: f64| Station {
            position: edge.position + outwards * distance,
            height,
            ..edge
        };
        let distances = (offset != 0.0 || mode == Mode::Zero).then_some(STEP_RUN).into_iter();
        let distances = distances.chain((1..=RUN_OUT as u32).map(f64::from));
        match mode {
            Mode::Refuse => Vec::new(),
            Mode::Zero => {
                distances.map(|it| (station(it, offset), GridRow { gain: 0.0, bank: 0.0, ..row })).collect()
            }
            Mode::Keep => distances.map(|it| (station(it, edge.height + offset), row)).collect(),
            Mode::Repeat | Mode::Reflect => {
                let count =
                    (if is_end { REPEATED_LENGTH } else { RUN_OUT } / step).min(MAX_REPEATED_ROWS).ceil();
                let copy = |distance: f64, source: usize| {
                    (station(distance, self.stations[index(source)].height), self.rows[index(source)])
                };
                let rows = (1..=count as usize).flat_map(|steps| {
                    let (source, cell) = mode.source(steps, last);
                    let jump = (mode == Mode::Repeat && cell == 0 && step > 4.0 * STEP_RUN)
                        .then(|| copy((steps - 1) as f64 * step + STEP_RUN, 0));
                    jump.into_iter().chain([copy(steps as f64 * step, source)])
                });
                rows.collect()
            }
        }
    }

    /// Adds what the options put before the start and beyond the end.
    pub fn extend(&mut self, options: &Section, step: f64) {
        let [before, after] = [false, true].map(|is_end| self.beyond(is_end, border(options, "u"), step));
        self.stations.splice(0..0, before.iter().rev().map(|row| row.0));
        self.rows.splice(0..0, before.iter().rev().map(|row| row.1));
        self.stations.extend(after.iter().map(|row| row.0));
        self.rows.extend(after.iter().map(|row| row.1));
    }
}

/// `columns`, with those that the options put at each side.
pub fn widened(columns: Vec<GridColumn>, rows: &Rows, options: &Section) -> Vec<GridColumn> {
    let ((mode, lift), last) = (border(options, "v"), columns.len() - 1);
    let [mut right, mut left] = [-1.0, 1.0].map(|sign: f64| {
        let from_far_end = |index: usize| columns[if sign > 0.0 { index } else { last - index }];
        let edge = GridColumn { paving: Paving::Shoulder, ..from_far_end(last) };
        let curvature = |[from, to]: &[Station; 2]| {
            sign * from.across.perp(&to.across) / (to.position - from.position).norm()
        };
        let radius = 1.0 / rows.stations.array_windows().map(curvature).fold(1e-9, f64::max);
        let width = SIDE_WIDTH.min(MAX_RADIUS_FRACTION * radius - sign * edge.offset);
        let at = |distance: f64, column: GridColumn| GridColumn {
            offset: edge.offset + sign * distance,
            paving: Paving::Shoulder,
            ..column
        };
        let flat = GridColumn { gain: f32::from(mode == Mode::Keep), lift: lift as f32, ..edge };
        match mode {
            _ if width < 100.0 * STEP_RUN => Vec::new(),
            Mode::Refuse => Vec::new(),
            Mode::Keep if lift == 0.0 => vec![at(width, flat)],
            Mode::Keep | Mode::Zero => vec![at(STEP_RUN, flat), at(width, flat)],
            Mode::Repeat | Mode::Reflect => {
                let (mut added, mut distance) = (Vec::new(), 0.0);
                for (source, cell) in (1..=usize::from(u16::MAX)).map(|steps| mode.source(steps, last)) {
                    let run = (from_far_end(cell + 1).offset - from_far_end(cell).offset).abs();
                    if distance + run > width {
                        break;
                    } else if mode == Mode::Repeat && cell == 0 && run > 4.0 * STEP_RUN {
                        added.push(at(distance + STEP_RUN, from_far_end(0)));
                    }
                    distance += run;
                    added.push(at(distance, from_far_end(source)));
                }
                added
            }
        }
    });
    right.reverse();
    right.extend(columns);
    right.last_mut().into_iter().for_each(|edge| edge.paving = Paving::Shoulder);
    right.append(&mut left);
    right
}
