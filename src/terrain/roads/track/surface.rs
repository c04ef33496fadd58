//! Builds the surface of a circuit that is not flat: the track with its kerbs and run-off, and the barriers.

use crate::math::{Vec2, ramp};
use crate::physics::geometry::road::{CrossSections, Paving, Ribbon, SectionPoint, Station};
use crate::terrain::circuit::{
    CentreLine, Circuit, EDGE_LINE_WIDTH, KERB_RADIUS, KERB_RED, KERB_STRIPE, PAINT_WHITE, START_LINE,
};
use crate::terrain::roads::{Network, Painter};

/// The distance between cross-sections, m.
const ROW_SPACING: f64 = 1.0;
/// How far outside the track's edge a kerb is highest, and how far it ends, m.
const KERB_OFFSETS: [f64; 2] = [0.85, 1.1];
/// The width of the level verge beyond a barrier, or beyond an edge that has none, m.
const VERGE_WIDTH: f64 = 2.0;
/// The verge takes up at most this fraction of the radius on the inside of a bend.
const MAX_RADIUS_FRACTION: f64 = 0.7;
/// The verge's width and the kerbs' height change over this length, m.
const VERGE_TAPER: f64 = 40.0;
const KERB_TAPER: f64 = 8.0;
/// A concrete barrier's cross-section, as distances from the foot of its face and heights, m. The face is nearly
/// upright, so that a tyre does not climb it.
const BARRIER: [[f64; 2]; 4] = [[0.0, -0.1], [0.05, 1.0], [0.45, 1.0], [0.5, -0.1]];
/// No barrier stands nearer to the edge than this, m.
const MIN_BARRIER_DISTANCE: f64 = 1.5;
/// The sign of the lateral offset on the right and on the left.
const SIDES: [f64; 2] = [-1.0, 1.0];

/// How far the verge can reach beyond one edge at each point, up to `wanted`, m. It must not fold on the inside of a
/// bend, nor come nearer to another part of the track than to its own.
fn verge_widths(line: &CentreLine, track: &Circuit, side: usize, wanted: f64) -> Vec<f64> {
    const STEP: f64 = 0.5;
    let room: Vec<f64> = track.points[..line.points.len()]
        .iter()
        .map(|point| {
            let (edge, outwards) =
                (point.widths[side], Vec2::new(-point.tangent.y, point.tangent.x) * SIDES[side]);
            let radius = 1.0 / (point.curvature * SIDES[side]).max(1e-9);
            let mut width = wanted.min(MAX_RADIUS_FRACTION * radius - edge);
            let is_crowded = |width: f64| {
                let nearest = track.project_within(&(point.position + outwards * (edge + width)), width);
                nearest.is_some_and(|nearest| -nearest.edge_distance < width - STEP)
            };
            while width > 0.0 && is_crowded(width) {
                width -= STEP.max(0.1 * width);
            }
            width.max(0.0)
        })
        .collect();
    // Taking the least within the smoothing window first keeps the smoothed width within the room.
    let (reach, count) = ((VERGE_TAPER / ROW_SPACING / 2.0) as isize, room.len() as isize);
    let at = |index: isize| {
        room[if line.is_closed { index.rem_euclid(count) } else { index.clamp(0, count - 1) } as usize]
    };
    let least = (0..count).map(|index| (index - reach..=index + reach).map(at).fold(wanted, f64::min));
    line.smoothed(least.collect(), VERGE_TAPER)
}

/// `circuit` is that of `line`, and gives the distances at which the lines are painted.
/// `barrier_distance` is measured from each edge. It and `kerb_height` are in metres.
pub fn build(
    line: &CentreLine,
    circuit: &Circuit,
    kerb_height: f64,
    barrier_distance: Option<f64>,
) -> Network {
    let line = line.resampled(ROW_SPACING);
    let (track, count) = (Circuit::new(&line), line.points.len());
    let wanted = barrier_distance.unwrap_or(0.0) + VERGE_WIDTH;
    let verges = [0, 1].map(|side| verge_widths(&line, &track, side, wanted));
    let curvatures = line.smoothed(track.points[..count].iter().map(|it| it.curvature).collect(), KERB_TAPER);
    let bends = curvatures.iter().map(|curvature| f64::from(curvature.abs() * KERB_RADIUS > 1.0));
    let kerbs = line.smoothed(bends.collect(), KERB_TAPER);
    let has_kerb = |row: usize| kerbs[row % count] > 0.01;

    let (mut stations, mut points) = (Vec::new(), Vec::new());
    for (row, point) in track.points.iter().enumerate() {
        let across = Vec2::new(-point.tangent.y, point.tangent.x);
        stations.push(Station { position: point.position, across, height: point.height });
        let kerb = if has_kerb(row) { Paving::Kerb } else { Paving::Verge };
        let rise = kerb_height * ramp(kerbs[row % count], 0.0, 1.0);
        // From the edge outwards. The kerb follows the bank, and the verge is level.
        let [right, left] = [0, 1].map(|side| {
            let verge = verges[side][row % count].max(KERB_OFFSETS[1]);
            [(0.0, 0.0), (KERB_OFFSETS[0], rise), (KERB_OFFSETS[1], 0.0), (verge, 0.0)].map(
                |(beyond, rise)| {
                    let offset = |beyond: f64| SIDES[side] * (point.widths[side] + beyond);
                    (offset(beyond) as f32, (point.bank * offset(beyond.min(KERB_OFFSETS[1])) + rise) as f32)
                },
            )
        });
        let pavings = [Paving::Verge, kerb, kerb, Paving::Lane, kerb, kerb, Paving::Verge, Paving::Verge];
        let section = right.into_iter().rev().chain(left).zip(pavings);
        points.extend(section.map(|((offset, height), paving)| SectionPoint { offset, height, paving }));
    }
    let ribbon = Ribbon::new(stations, CrossSections::Listed(points));

    let distances: Vec<f64> =
        track.points.iter().map(|it| it.distance * circuit.length() / track.length()).collect();
    let (mut markings, length) = (Vec::new(), circuit.length());
    let mut painter = Painter { ribbon: &ribbon, distances: &distances, markings: &mut markings };
    let column = |row: usize, column: usize| ribbon.offset(row, column);
    painter.paint([0.0, length], PAINT_WHITE, |row| [column(row, 3), column(row, 3) + EDGE_LINE_WIDTH]);
    painter.paint([0.0, length], PAINT_WHITE, |row| [column(row, 4) - EDGE_LINE_WIDTH, column(row, 4)]);
    let finish = (!line.is_closed).then_some([length - (START_LINE[1] - START_LINE[0]), length]);
    for range in finish.into_iter().chain([START_LINE]) {
        painter.paint(range, PAINT_WHITE, |row| [column(row, 3), column(row, 4)]);
    }
    for row in (0..distances.len() - 1).filter(|&row| has_kerb(row)) {
        let is_white = ((row as f64 * ROW_SPACING / KERB_STRIPE) as u32).is_multiple_of(2);
        for first in [1, 2, 4, 5] {
            painter.paint(
                [distances[row], distances[row + 1]],
                if is_white { PAINT_WHITE } else { KERB_RED },
                |row| [column(row, first), column(row, first + 1)],
            );
        }
    }

    let barriers = barrier_distance.iter().flat_map(|&distance| {
        let (ribbon, track, verges) = (&ribbon, &track, &verges);
        (0..2).flat_map(move |side| {
            let room = |row: usize| distance.min(verges[side][row % count] - BARRIER[3][0]);
            let rows: Vec<usize> = (0..track.points.len()).collect();
            let runs = rows.split(|&row| room(row) < MIN_BARRIER_DISTANCE).filter(|rows| rows.len() > 1);
            let offset = |row: usize| SIDES[side] * (track.points[row].widths[side] + room(row));
            runs.map(|rows| barrier(ribbon, rows, SIDES[side], offset)).collect::<Vec<_>>()
        })
    });
    let barriers: Vec<Ribbon> = barriers.collect();
    Network { ribbons: [ribbon].into_iter().chain(barriers).collect(), markings, ..Network::default() }
}

/// A barrier along `rows` of `track`, whose face is at a lateral `offset` and whose back lies towards `side`.
fn barrier(track: &Ribbon, rows: &[usize], side: f64, offset: impl Fn(usize) -> f64) -> Ribbon {
    let (mut stations, mut points) = (Vec::new(), Vec::new());
    let mut section = BARRIER.map(|[behind, height]| [side * behind, height]);
    section.sort_by(|a, b| a[0].total_cmp(&b[0]));
    for (index, &row) in rows.iter().enumerate() {
        let foot = track.point_at(row, offset(row));
        stations.push(Station { position: foot.xy(), across: track.stations[row].across, height: foot.z });
        // A free end slopes into the ground, since a ribbon has no end face.
        let is_end = (index == 0 || index == rows.len() - 1) && rows.len() < track.stations.len();
        points.extend(section.map(|[offset, height]| SectionPoint {
            offset: offset as f32,
            height: if is_end { BARRIER[0][1] } else { height } as f32,
            paving: Paving::Barrier,
        }));
    }
    Ribbon::new(stations, CrossSections::Listed(points))
}
