//! The lines that are painted along the borders of lanes.

use super::plan::{DISTANCE, Records};
use crate::files::{Element, InputError, Range};
use crate::terrain::circuit::PAINT_WHITE;
use crate::terrain::roads::Painter;
use crate::visual::Colour;

/// The widths of a standard and of a bold line whose file gives none, m.
const WIDTHS: [f64; 2] = [0.12, 0.25];
/// The lengths of a dash and of the gap after it, for a broken line and for a row of studs whose file gives none, m.
const BROKEN: [f64; 2] = [3.0, 6.0];
const STUDS: [f64; 2] = [0.15, 1.05];
/// A pattern that repeats within less than this is painted solid, m.
const MIN_PERIOD: f64 = 0.2;
/// No more strokes are painted once there are this many.
const MAX_STROKES: usize = 1_000_000;
const MAX_LINES: usize = 16;

struct Line {
    /// The distance from the start of the mark to that of the first dash, m.
    start: f64,
    /// The lengths of a dash and of a gap, m.
    pattern: [f64; 2],
    /// The distance to the left of the border, m.
    offset: f64,
    width: f64,
}

pub struct RoadMark {
    lines: Vec<Line>,
    colour: Colour,
    /// Whether the lines are in order from the inside of the road, so that their offsets are mirrored on its right.
    is_mirrored: bool,
}

impl RoadMark {
    pub fn read(element: &Element) -> Result<Self, InputError> {
        // Some exporters write 0 or -1 for a width that they do not know.
        let width_of = |element: &Element| {
            Ok::<_, InputError>(element.number_if_given("width", Range(-1.0, 50.0))?.filter(|&it| it > 0.0))
        };
        let width =
            width_of(element)?.unwrap_or(WIDTHS[usize::from(element.attribute("weight") == Some("bold"))]);
        let (kind, mut lines) = (element.attribute("type").unwrap_or("none"), Vec::new());
        for (parent, gap) in [("type", 0.0), ("explicit", DISTANCE.1)] {
            for line in
                element.all_in(parent, "line").take(if parent == "type" { MAX_LINES } else { MAX_STROKES })
            {
                let length = |name: &str| line.number_if_given(name, DISTANCE);
                lines.push(Line {
                    start: length("sOffset")?.unwrap_or(0.0),
                    pattern: [length("length")?.unwrap_or(0.0), length("space")?.unwrap_or(gap)],
                    offset: line.number_if_given("tOffset", Range(-100.0, 100.0))?.unwrap_or(0.0),
                    width: width_of(line)?.unwrap_or(width),
                });
            }
        }
        let is_mirrored = lines.is_empty();
        if kind == "none" {
            lines.clear();
        } else if is_mirrored {
            let patterns = kind.split(' ').take(2).filter_map(|word| match word {
                "solid" => Some([0.0; 2]),
                "broken" => Some(BROKEN),
                "botts" => Some(STUDS),
                _ => None,
            });
            let offsets = if patterns.clone().count() == 2 { [-width, width] } else { [0.0; 2] };
            lines.extend(patterns.zip(offsets).map(|(pattern, offset)| Line {
                start: 0.0,
                pattern,
                offset,
                width,
            }));
        }
        let colour = match element.attribute("color") {
            Some("yellow") => [0.93, 0.76, 0.15],
            Some("orange") => [0.95, 0.5, 0.1],
            Some("red") => [0.8, 0.15, 0.12],
            Some("blue") => [0.15, 0.35, 0.8],
            Some("green") => [0.15, 0.6, 0.3],
            Some("violet") => [0.55, 0.25, 0.7],
            Some("black") => [0.08; 3],
            _ => PAINT_WHITE,
        };
        Ok(Self { lines, colour, is_mirrored })
    }
}

/// Paints a lane's `marks` in the lane section between `start` and `end`. `border` gives the offset of the lane's outer
/// border in each row. `outwards` is 1 for a lane on the left, and -1 for the others. It stops when the `budget` of points is spent.
pub fn paint(
    marks: &Records<RoadMark>,
    [start, end]: [f64; 2],
    outwards: f64,
    border: impl Fn(usize) -> f64,
    painter: &mut Painter,
    budget: &mut usize,
) {
    for (index, (from, mark)) in marks.0.iter().enumerate() {
        let (from, to) = (start + from, marks.0.get(index + 1).map_or(end, |next| end.min(start + next.0)));
        for &Line { start, pattern: [dash, gap], offset, width } in &mark.lines {
            let offset = if mark.is_mirrored { offset * outwards } else { offset };
            let (dash, period) = if gap <= 0.0 || dash + gap < MIN_PERIOD {
                (DISTANCE.1, DISTANCE.1)
            } else {
                (dash, dash + gap)
            };
            let starts =
                (0..).map(|count| from + start + f64::from(count) * period).take_while(|&at| at < to);
            for at in starts.take(MAX_STROKES.saturating_sub(painter.markings.len())) {
                let sides = |row: usize| [-0.5, 0.5].map(|side| border(row) + offset + side * width);
                let count = painter.markings.len();
                painter.paint([at, to.min(at + dash)], mark.colour, sides);
                *budget =
                    budget.saturating_sub(painter.markings.get(count).map_or(0, |it| 2 * it.edges.len()));
                if *budget == 0 {
                    return;
                }
            }
        }
    }
}
