//! The tuning panel's live plots: the torque curve, tyre forces or track tension, and suspension travel.

use std::collections::VecDeque;

use super::gfx::{Color, Vec2};
use super::painter::{ACCENT_COLOUR, DIM_COLOUR, MARGIN, PANEL_COLOUR, Painter, TEXT_COLOUR};
use crate::runtime::Frame;
use crate::runtime::tuner::PanelData;

/// The width of a plot, in overlay units.
const WIDTH: f32 = 250.0;
/// The heights kept free for the status text above the plots and for the dials below, in overlay units.
const RESERVED_HEIGHTS: [f32; 2] = [82.0, 190.0];
const PADDING: f32 = 10.0;
const TITLE_FONT_SIZE: f32 = 16.0;
/// The colours of the vehicle's left and right sides.
const SIDE_COLOURS: [Color; 2] = [ACCENT_COLOUR, Color::new(0.35, 0.8, 1.0, 1.0)];
/// The time span of a trace, s.
const HISTORY_TIME: f64 = 5.0;

/// The drawing area of one plot. Its coordinates run from 0 to 1, rightwards and upwards.
struct Plot {
    /// The bottom left corner, in overlay units.
    origin: Vec2,
    /// The offset from `origin` to the top right corner. Its y is negative.
    span: Vec2,
}

impl Plot {
    /// Draws the background and title of the plot in `slot`: 0, 1 or 2 from the top.
    fn open(painter: &mut Painter, slot: f32, title: &str) -> Self {
        let height = (painter.size().y - RESERVED_HEIGHTS[0] - RESERVED_HEIGHTS[1]) / 3.0;
        let from = Vec2::new(MARGIN, RESERVED_HEIGHTS[0] + slot * height);
        let to = from + Vec2::new(WIDTH, height - 4.0);
        painter.fill_rect(from, to, PANEL_COLOUR);
        painter.write(title, [from.x + PADDING, from.y + 4.0], TITLE_FONT_SIZE, TEXT_COLOUR);
        Self {
            origin: Vec2::new(from.x + PADDING, to.y - PADDING),
            span: (to - from - Vec2::new(0.0, TITLE_FONT_SIZE) - 2.0 * PADDING) * Vec2::new(1.0, -1.0),
        }
    }

    /// Converts plot coordinates, clamped to the plot, to overlay units.
    fn at(&self, [x, y]: [f64; 2]) -> Vec2 {
        self.origin + self.span * Vec2::new(x as f32, y as f32).clamp(Vec2::ZERO, Vec2::ONE)
    }

    fn trace(&self, painter: &mut Painter, points: impl IntoIterator<Item = [f64; 2]>, colour: Color) {
        painter.line(&points.into_iter().map(|point| self.at(point)).collect::<Vec<_>>(), 1.5, colour);
    }
}

/// The values of the wheels' and tracks' telemetry channels whose names end in `suffix`.
fn values(frame: &Frame, suffix: &str) -> Vec<f64> {
    let wheels_and_tracks = frame
        .channels_with_suffix(suffix)
        .filter(|(name, _)| ["axle", "left", "right"].iter().any(|start| name.starts_with(start)));
    wheels_and_tracks.map(|(_, value)| value).collect()
}

/// The recent history of signals that share a scale: each entry is a time, s, and every signal's value.
#[derive(Default)]
struct Traces(VecDeque<(f64, Vec<f64>)>);

impl Traces {
    /// Appends a sample, drops those outside the time span, and returns the largest magnitude that remains.
    fn record(&mut self, time: f64, values: Vec<f64>) -> f64 {
        self.0.retain(|(sample_time, old)| {
            (time - HISTORY_TIME..time).contains(sample_time) && old.len() == values.len()
        });
        self.0.push_back((time, values));
        self.0.iter().flat_map(|(_, values)| values).fold(0.0, |largest, value| value.abs().max(largest))
    }

    /// Draws the zero line and each signal, scaled from `low` to `high`. `side_of` takes a signal's index and
    /// the number of signals, and returns 0 for the left side or 1 for the right.
    fn draw(
        &self,
        painter: &mut Painter,
        plot: &Plot,
        [low, high]: [f64; 2],
        side_of: impl Fn(usize, usize) -> usize,
    ) {
        let Some((now, newest)) = self.0.back() else { return };
        plot.trace(painter, [0.0, 1.0].map(|x| [x, -low / (high - low)]), DIM_COLOUR);
        for index in 0..newest.len() {
            let points = self.0.iter().map(|(time, values)| {
                [1.0 - (now - time) / HISTORY_TIME, (values[index] - low) / (high - low)]
            });
            plot.trace(painter, points, SIDE_COLOURS[side_of(index, newest.len())]);
        }
    }
}

/// The histories that the plots keep between rendered frames.
#[derive(Default)]
pub struct Plots {
    travels: Traces,
    tensions: Traces,
}

impl Plots {
    pub fn draw(&mut self, painter: &mut Painter, frame: &Frame, data: Option<&PanelData>) {
        // Frames carry no signals until the physics thread has heard that the panel is open.
        let Some(dashboard) = frame.dashboard.filter(|_| !frame.channels.is_empty()) else { return };
        if let Some(PanelData { torque, limit_rpm, .. }) = data {
            let (rpm, max_torque) = (dashboard.engine_rpm, 1.1 * torque.peak());
            let plot = Plot::open(
                painter,
                0.0,
                &format!("torque: {:.0} N·m at {rpm:.0} rpm", dashboard.engine_torque),
            );
            plot.trace(painter, [[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]], DIM_COLOUR);
            plot.trace(
                painter,
                (0..=50)
                    .map(|step| f64::from(step) / 50.0)
                    .map(|x| [x, torque.at(x * limit_rpm) / max_torque]),
                TEXT_COLOUR,
            );
            painter.ring(
                plot.at([rpm / limit_rpm, dashboard.engine_torque / max_torque]),
                3.0,
                3.0,
                ACCENT_COLOUR,
            );
        }
        let (tensions, is_tracked) = (values(frame, "_max_tension"), dashboard.hand_wheel_lock.is_none());
        if is_tracked {
            let scale_max = (self.tensions.record(frame.time, tensions) / 1e4).ceil().max(1.0) * 1e4;
            let plot = Plot::open(painter, 1.0, &format!("track tension, to {:.0} kN", scale_max / 1e3));
            self.tensions.draw(painter, &plot, [0.0, scale_max], |index, _| index % 2);
        } else {
            draw_friction_circles(painter, frame);
        }
        let scale_max =
            (self.travels.record(frame.time, values(frame, "_travel")) / 0.02).ceil().max(1.0) * 0.02;
        let plot = Plot::open(painter, 2.0, &format!("travel, ±{:.0} mm; left is yellow", scale_max * 1e3));
        self.travels.draw(painter, &plot, [-scale_max, scale_max], |index, count| {
            if is_tracked { 2 * index / count } else { index % 2 }
        });
    }
}

/// Draws each tyre's friction circle, seen from above: the radius is its grip limit, and the line its force.
fn draw_friction_circles(painter: &mut Painter, frame: &Frame) {
    let (plot, [grips, along, across]) = (
        Plot::open(painter, 1.0, "tyre forces and their limits"),
        ["_grip", "_fx", "_fy"].map(|suffix| values(frame, suffix)),
    );
    let (axles, largest) =
        ((grips.len() / 2).max(1) as f64, grips.iter().fold(1.0, |largest: f64, &grip| largest.max(grip)));
    let scale = (plot.span.y.abs() / axles as f32).min(plot.span.x / 2.0) * 0.48 / largest as f32;
    for (wheel, grip) in grips.iter().enumerate() {
        let centre = plot.at([0.25 + 0.5 * (wheel % 2) as f64, 1.0 - ((wheel / 2) as f64 + 0.5) / axles]);
        let tip = centre - Vec2::new(across[wheel] as f32, along[wheel] as f32) * scale;
        painter.ring(centre, *grip as f32 * scale, 1.5, TEXT_COLOUR);
        painter.line(&[centre, tip], 2.0, SIDE_COLOURS[wheel % 2]);
        painter.ring(tip, 2.0, 2.0, SIDE_COLOURS[wheel % 2]);
    }
}
