//! Meshes of stretches of road, with their markings.

use std::ops::Range;

use super::{Mesh, TEXTURE_REPEAT, Tint, Vertex};
use crate::math::Vec3;
use crate::physics::geometry::road::{BlockedRibbon, Paving, thin};
use crate::visual::{Colour, ColourMap, Marking};

const CONCRETE: Colour = [0.76, 0.75, 0.72];
/// How far paint is drawn above the road for each metre between the mesh's rows, and at least, m.
const PAINT_LIFT: [f64; 2] = [0.004, 0.005];

impl Mesh {
    fn add_vertex(&mut self, position: Vec3, normal: Vec3, colour: Colour) {
        let tint = Tint { colour: colour.map(|channel| channel as f32), is_factor: true };
        self.vertices.push(Vertex { position, normal, uv: (position.xy() / TEXTURE_REPEAT).into(), tint });
    }

    /// Joins the last vertices, which are `rows` rows of `columns` from right to left, into triangles.
    fn join_grid(&mut self, rows: usize, columns: usize) {
        let (first, columns) = ((self.vertices.len() - rows * columns) as u32, columns as u32);
        for corner in (0..rows as u32 - 1)
            .flat_map(|row| (0..columns - 1).map(move |column| first + row * columns + column))
        {
            self.triangles.extend([
                [corner, corner + columns, corner + columns + 1],
                [corner, corner + columns + 1, corner + 1],
            ]);
        }
    }

    /// Adds some spans of a ribbon, leaving out rows and columns that are less than about `spacing` apart, m.
    pub fn add_road(
        &mut self,
        blocked: &BlockedRibbon,
        spans: Range<usize>,
        spacing: f64,
        colours: &dyn ColourMap,
    ) {
        let (ribbon, ends) =
            (&blocked.ribbon, [spans.start, spans.end].map(|span| blocked.first_row(span) as u32));
        let all = &blocked.rows[blocked.rows.partition_point(|&row| row < ends[0])
            ..blocked.rows.partition_point(|&row| row <= ends[1])];
        let position = |index: usize| ribbon.stations[all[index] as usize].position;
        let rows = thin(all.len(), |last, next| (position(next) - position(last)).norm() >= 0.95 * spacing);
        let rows: Vec<usize> = rows.iter().map(|&index| all[index as usize] as usize).collect();
        // Rows in which the paving is the same, and then columns in which it is, make up one patch of one colour.
        let pavings =
            |row: usize| blocked.columns.iter().map(move |&column| ribbon.paving(row, column as usize));
        let cells: Vec<[usize; 2]> = rows.array_windows().copied().collect();
        for stretch in cells.chunk_by(|a, b| pavings(a[0]).eq(pavings(b[0]))) {
            let rows: Vec<usize> =
                stretch.iter().map(|cell| cell[0]).chain([stretch[stretch.len() - 1][1]]).collect();
            let strips: Vec<[usize; 2]> = blocked
                .columns
                .array_windows()
                .map(|it: &[u32; 2]| it.map(|column| column as usize))
                .collect();
            let paving = |strip: &[usize; 2]| ribbon.paving(rows[0], strip[0]);
            let is_smooth = |strip: &[usize; 2]| ribbon.is_gridded() || paving(strip) == Paving::Lane;
            for patch in strips.chunk_by(|a, b| paving(a) == paving(b) && is_smooth(a)) {
                let all: Vec<usize> =
                    patch.iter().map(|strip| strip[0]).chain([patch[patch.len() - 1][1]]).collect();
                let is_apart = |a: usize, b: usize| {
                    !ribbon.is_gridded()
                        || ribbon.offset(0, all[b]) - ribbon.offset(0, all[a]) >= 0.95 * spacing
                };
                let columns: Vec<usize> =
                    thin(all.len(), is_apart).iter().map(|&index| all[index as usize]).collect();
                self.add_patch(blocked, &rows, &columns, paving(&patch[0]), spacing, colours);
            }
        }
    }

    fn add_patch(
        &mut self,
        blocked: &BlockedRibbon,
        rows: &[usize],
        columns: &[usize],
        paving: Paving,
        spacing: f64,
        colours: &dyn ColourMap,
    ) {
        let point = |row: usize, column: usize| {
            blocked.ribbon.vertex(rows[row.min(rows.len() - 1)], columns[column.min(columns.len() - 1)])
        };
        for (row, column) in
            (0..rows.len()).flat_map(|row| (0..columns.len()).map(move |column| (row, column)))
        {
            let ahead = point(row + 1, column) - point(row.saturating_sub(1), column);
            let left = point(row, column + 1) - point(row, column.saturating_sub(1));
            let (position, blur) = (point(row, column), spacing.max(0.5));
            let colour = match paving {
                Paving::Verge => colours.colour_at(&position.xy(), blur),
                Paving::Lane => colours.paving_colour_at(&position.xy(), blur),
                Paving::Shoulder => {
                    colours.paving_colour_at(&position.xy(), blur).map(|channel| 0.08 + channel)
                }
                Paving::Barrier | Paving::Pavement | Paving::Kerb => CONCRETE,
            };
            self.add_vertex(position, ahead.cross(&left).try_normalize(1e-12).unwrap_or(Vec3::z()), colour);
        }
        self.join_grid(rows.len(), columns.len());
    }

    /// Adds a marking between two of its pairs of points, for a road whose mesh has this `spacing`, m.
    pub fn add_marking(&mut self, marking: &Marking, range: Range<usize>, spacing: f64) {
        let edges = &marking.edges[range.start..=range.end];
        let kept = thin(edges.len(), |last, next| (edges[next][0] - edges[last][0]).norm() >= 0.95 * spacing);
        for index in kept.iter().map(|&index| index as usize) {
            let ([right, left], ahead) = (
                edges[index],
                edges[(index + 1).min(edges.len() - 1)][0] - edges[index.saturating_sub(1)][0],
            );
            let normal = ahead.cross(&(left - right)).try_normalize(1e-12).unwrap_or(Vec3::z());
            for point in [right, left] {
                self.add_vertex(
                    point + normal * (PAINT_LIFT[0] * spacing).max(PAINT_LIFT[1]),
                    normal,
                    marking.colour,
                );
            }
        }
        self.join_grid(kept.len(), 2);
    }
}
