//! The tuning panel's live plots.

use std::collections::VecDeque;

use super::gfx::{Color, Vec2};
use super::pen::{ALERT, FAINT, INK, MARGIN, Pen, SHADE};
use crate::runtime::Frame;
use crate::runtime::tuner::Sheet;

/// In the overlay's units.
const WIDTH: f32 = 250.0;
/// Of the figures above them, and of the gauges below.
const CLEAR: [f32; 2] = [82.0, 190.0];
const PADDING: f32 = 10.0;
const TEXT: f32 = 16.0;
const SIDES: [Color; 2] = [ALERT, Color::new(0.35, 0.8, 1.0, 1.0)];
/// How far back a trace goes, s.
const MEMORY: f64 = 5.0;

/// A place to draw, in which points run from 0 to 1, rightwards and upwards.
struct Plot {
    origin: Vec2,
    span: Vec2,
}

impl Plot {
    fn open(pen: &mut Pen, slot: f32, title: &str) -> Self {
        let height = (pen.size().y - CLEAR[0] - CLEAR[1]) / 3.0;
        let from = Vec2::new(MARGIN, CLEAR[0] + slot * height);
        let to = from + Vec2::new(WIDTH, height - 4.0);
        pen.fill(from, to, SHADE);
        pen.write(title, [from.x + PADDING, from.y + 4.0], TEXT, INK);
        Self {
            origin: Vec2::new(from.x + PADDING, to.y - PADDING),
            span: (to - from - Vec2::new(0.0, TEXT) - 2.0 * PADDING) * Vec2::new(1.0, -1.0),
        }
    }

    fn at(&self, [x, y]: [f64; 2]) -> Vec2 {
        self.origin + self.span * Vec2::new(x as f32, y as f32).clamp(Vec2::ZERO, Vec2::ONE)
    }

    fn trace(&self, pen: &mut Pen, points: impl IntoIterator<Item = [f64; 2]>, colour: Color) {
        pen.line(&points.into_iter().map(|point| self.at(point)).collect::<Vec<_>>(), 1.5, colour);
    }
}

fn values(frame: &Frame, ending: &str) -> Vec<f64> {
    let wheels_and_tracks = frame
        .channels_ending(ending)
        .filter(|(name, _)| ["axle", "left", "right"].iter().any(|start| name.starts_with(start)));
    wheels_and_tracks.map(|(_, value)| value).collect()
}

/// Lines that share a scale, over the last seconds.
#[derive(Default)]
struct Traces(VecDeque<(f64, Vec<f64>)>);

impl Traces {
    /// Returns the largest size that it holds.
    fn note(&mut self, time: f64, values: Vec<f64>) -> f64 {
        self.0.retain(|(then, old)| (time - MEMORY..time).contains(then) && old.len() == values.len());
        self.0.push_back((time, values));
        self.0.iter().flat_map(|(_, values)| values).fold(0.0, |largest, value| value.abs().max(largest))
    }

    fn draw(
        &self,
        pen: &mut Pen,
        plot: &Plot,
        [low, high]: [f64; 2],
        side_of: impl Fn(usize, usize) -> usize,
    ) {
        let Some((now, newest)) = self.0.back() else { return };
        plot.trace(pen, [0.0, 1.0].map(|x| [x, -low / (high - low)]), FAINT);
        for index in 0..newest.len() {
            let points = self
                .0
                .iter()
                .map(|(time, values)| [1.0 - (now - time) / MEMORY, (values[index] - low) / (high - low)]);
            plot.trace(pen, points, SIDES[side_of(index, newest.len())]);
        }
    }
}

#[derive(Default)]
pub struct Plots {
    travels: Traces,
    tensions: Traces,
}

impl Plots {
    pub fn draw(&mut self, pen: &mut Pen, frame: &Frame, sheet: Option<&Sheet>) {
        let Some(dashboard) = frame.dashboard else { return };
        if let Some(Sheet { torque, limit_rpm, .. }) = sheet {
            let (rpm, full) = (dashboard.engine_rpm, 1.1 * torque.peak());
            let plot =
                Plot::open(pen, 0.0, &format!("torque: {:.0} N·m at {rpm:.0} rpm", dashboard.engine_torque));
            plot.trace(pen, [[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]], FAINT);
            plot.trace(
                pen,
                (0..=50).map(|step| f64::from(step) / 50.0).map(|x| [x, torque.at(x * limit_rpm) / full]),
                INK,
            );
            pen.ring(plot.at([rpm / limit_rpm, dashboard.engine_torque / full]), 3.0, 3.0, ALERT);
        }
        let (tensions, is_tracked) = (values(frame, "_max_tension"), dashboard.hand_wheel_lock.is_none());
        if is_tracked {
            let most = (self.tensions.note(frame.time, tensions) / 1e4).ceil().max(1.0) * 1e4;
            let plot = Plot::open(pen, 1.0, &format!("track tension, to {:.0} kN", most / 1e3));
            self.tensions.draw(pen, &plot, [0.0, most], |index, _| index % 2);
        } else {
            draw_friction_circles(pen, frame);
        }
        let most = (self.travels.note(frame.time, values(frame, "_travel")) / 0.02).ceil().max(1.0) * 0.02;
        let plot = Plot::open(pen, 2.0, &format!("travel, ±{:.0} mm; left is yellow", most * 1e3));
        self.travels.draw(
            pen,
            &plot,
            [-most, most],
            |index, count| {
                if is_tracked { 2 * index / count } else { index % 2 }
            },
        );
    }
}

/// Seen from above. A circle is the tyre's grip, and the line its force.
fn draw_friction_circles(pen: &mut Pen, frame: &Frame) {
    let (plot, [grips, along, across]) = (
        Plot::open(pen, 1.0, "tyre forces and their limits"),
        ["_grip", "_fx", "_fy"].map(|ending| values(frame, ending)),
    );
    let (axles, largest) =
        ((grips.len() / 2).max(1) as f64, grips.iter().fold(1.0, |largest: f64, &grip| largest.max(grip)));
    let scale = (plot.span.y.abs() / axles as f32).min(plot.span.x / 2.0) * 0.48 / largest as f32;
    for (wheel, grip) in grips.iter().enumerate() {
        let centre = plot.at([0.25 + 0.5 * (wheel % 2) as f64, 1.0 - ((wheel / 2) as f64 + 0.5) / axles]);
        let tip = centre - Vec2::new(across[wheel] as f32, along[wheel] as f32) * scale;
        pen.ring(centre, *grip as f32 * scale, 1.5, INK);
        pen.line(&[centre, tip], 2.0, SIDES[wheel % 2]);
        pen.ring(tip, 2.0, 2.0, SIDES[wheel % 2]);
    }
}
