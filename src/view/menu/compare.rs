//! Compares two laps by distance: their speeds, their pedals, and the time that one loses to the other.

use std::path::{Path, PathBuf};

use egui_plot::Line;
use kiss3d::egui::{Color32, RichText, Ui, Vec2};

use super::page::{MenuContext, Page, WIDE};
use crate::files::Location;
use crate::replay::Replay;
use crate::replay::lap_trace::{self, LapTrace};
use crate::user::Units;
use crate::view::ui::units::Unit;
use crate::view::ui::{
    ACCENT, BLUE, Cursor, Form, GAP, Lookup, RED, TEXT, cut_left, cut_top, lap_time, region, titled_plot,
};

const COLOURS: [Color32; 2] = [ACCENT, BLUE];
/// A curve is thinned to about this many points for drawing.
const MAX_POINTS: usize = 600;

/// One of the two laps.
#[derive(Clone, Copy)]
struct Side {
    /// The replay's index.
    replay: usize,
    /// The lap's index. `None` until one has been picked from the replay's laps.
    lap: Option<usize>,
}

pub struct ComparePage {
    replays: Vec<PathBuf>,
    laps: Lookup<Vec<LapTrace>>,
    sides: [Side; 2],
    cursor: Cursor,
}

impl ComparePage {
    /// Opens with two laps of `first`, which must be one of `replays`.
    pub fn new(replays: Vec<PathBuf>, first: &Path) -> Self {
        let replay = replays.iter().position(|path| path == first).unwrap_or(0);
        Self {
            replays,
            laps: Lookup::default(),
            sides: [Side { replay, lap: None }; 2],
            cursor: Cursor::default(),
        }
    }

    fn lap(&self, side: Side) -> Option<&LapTrace> {
        self.laps.known(&self.replays[side.replay].to_string_lossy())?.as_ref().ok()?.get(side.lap?)
    }
}

/// The index of the fastest finished lap, or else of the longest, that is not `taken` if there is another.
fn best_lap(laps: &[LapTrace], taken: Option<usize>) -> Option<usize> {
    let rank = |index: &usize| {
        (Some(*index) == taken, laps[*index].lap_time.unwrap_or(f64::INFINITY), -laps[*index].length())
    };
    (0..laps.len()).min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal))
}

fn read_laps(path: &str) -> Result<Vec<LapTrace>, String> {
    Replay::open(Path::new(path))
        .and_then(|mut replay| lap_trace::read(&mut replay))
        .map_err(|error| error.to_string())
}

impl Page for ComparePage {
    fn title(&self) -> String {
        "Compare by distance".into()
    }

    fn size(&self) -> Vec2 {
        WIDE
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        let (mut rest, units) = (ui.max_rect(), context.settings.units);
        let choices =
            if rest.width() > rest.height() { cut_left(&mut rest, 290.0) } else { cut_top(&mut rest, 170.0) };
        Form::show(&mut region(ui, "choices", choices), &mut self.cursor, context.input, |form| {
            for (index, heading) in ["This lap", "against this one"].into_iter().enumerate() {
                let (other, side) = (self.sides[1 - index], &mut self.sides[index]);
                form.paragraph(RichText::new(heading).color(COLOURS[index]), 4);
                let before = side.replay;
                form.cycle(
                    "Drive",
                    &Location::disk(&self.replays[before]).stem(),
                    &mut side.replay,
                    self.replays.len(),
                );
                side.lap.take_if(|_| side.replay != before);
                let read = self.laps.get(&self.replays[side.replay].to_string_lossy(), read_laps);
                let laps = read.and_then(|read| read.as_deref().ok()).unwrap_or_default();
                side.lap = side.lap.or(best_lap(laps, other.lap.filter(|_| other.replay == side.replay)));
                let name = |lap: usize| {
                    format!(
                        "{}: {}",
                        lap + 1,
                        laps[lap]
                            .lap_time
                            .map_or(Unit::distance(units).show(laps[lap].length(), 2), lap_time)
                    )
                };
                let shown = side.lap.map_or(if read.is_none() { "reading…" } else { "none" }.into(), name);
                form.cycle("Lap", &shown, side.lap.as_mut().unwrap_or(&mut 0), laps.len());
                if let Some(Err(error)) = read {
                    form.paragraph(RichText::new(error).small().color(RED), 2);
                }
            }
        });
        if let [Some(first), Some(second)] = self.sides.map(|side| self.lap(side)) {
            show_plots(&mut region(ui, "plots", rest), [first, second], units);
        }
    }
}

fn show_plots(ui: &mut Ui, laps: [&LapTrace; 2], units: Units) {
    let (distance, speed, mut rest) = (Unit::distance(units), Unit::of("m/s", units), ui.max_rect());
    let (behind, height) = (laps[0].time_behind(laps[1]), (rest.height() - 2.0 * GAP) / 3.0);
    let length = laps[0].length().max(laps[1].length()) * distance.scale;
    let both =
        |curve: fn(&LapTrace) -> &[[f64; 2]]| laps.map(curve).into_iter().zip(COLOURS).collect::<Vec<_>>();
    let total = behind.last().map_or(0.0, |point| point[1]);
    for (title, scale, curves) in [
        (
            format!("Speed, {}, against distance, {}", speed.symbol, distance.symbol),
            speed.scale,
            both(|lap| &lap.speed.points),
        ),
        (format!("Time that the first loses, s: {total:+.2} in all"), 1.0, vec![(&behind[..], TEXT)]),
        ("Throttle, and brake below zero, %".into(), 100.0, both(|lap| &lap.pedals.points)),
    ] {
        let ui = &mut region(ui, &format!("plot {}", rest.top()), cut_top(&mut rest, height));
        let plot =
            titled_plot(ui, &title).include_x(0.0).include_x(length).link_cursor("laps", [true, false]);
        plot.show(ui, |plot| {
            for (points, colour) in curves {
                let thinned = points.iter().step_by(points.len().div_ceil(MAX_POINTS).max(1));
                plot.line(
                    Line::new("", thinned.map(|[x, y]| [x * distance.scale, y * scale]).collect::<Vec<_>>())
                        .color(colour),
                );
            }
        });
    }
}
