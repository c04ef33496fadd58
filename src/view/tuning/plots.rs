//! The live plots beside the tuning panel. Each shows a ready-made subject or any one signal.

use std::collections::VecDeque;

use egui_plot::{Line, Points};
use kiss3d::egui::{Color32, Rect, Ui};

use crate::runtime::Frame;
use crate::runtime::tuner::PanelData;
use crate::user::Units;
use crate::view::seats::own_tracks;
use crate::view::ui::units::Unit;
use crate::view::ui::{ACCENT, BLUE, CORNER_RADIUS, DIM, GAP, GLASS, TEXT, cut_top, region, titled_plot};

pub const SLOTS: usize = 3;
/// The time span of a trace, s.
const HISTORY_TIME: f64 = 8.0;
/// The least time between two samples of a trace, s.
const SAMPLE_INTERVAL: f64 = 0.02;
/// The limits on a plot's size. The last plots are left out where they would be lower.
const HEIGHTS: [f32; 2] = [96.0, 170.0];
const MAX_WIDTH: f32 = 340.0;

#[derive(Clone, PartialEq)]
pub enum Subject {
    Nothing,
    TorqueCurve,
    TyreGrip,
    Travel,
    TrackTension,
    Signal(String),
}

impl Subject {
    /// The ready-made subjects that suit the vehicle.
    pub fn ready_made(frame: &Frame) -> [Self; 4] {
        let has_tracks = own_tracks(&frame.scene).next().is_some();
        [
            Self::Travel,
            if has_tracks { Self::TrackTension } else { Self::TyreGrip },
            Self::TorqueCurve,
            Self::Nothing,
        ]
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Nothing => "Nothing",
            Self::TorqueCurve => "Torque curve",
            Self::TyreGrip => "Tyre grip",
            Self::Travel => "Suspension travel",
            Self::TrackTension => "Greatest track tension",
            Self::Signal(name) => name,
        }
    }

    /// The name and the present value of each signal that is traced against time.
    fn signals<'a>(&'a self, frame: &'a Frame) -> Vec<(&'a str, f64)> {
        match self {
            Self::Travel => running_gear(frame, "_travel"),
            Self::TrackTension => running_gear(frame, "_max_tension"),
            Self::Signal(name) => frame
                .channel_names
                .iter()
                .zip(&frame.channels)
                .filter(|channel| channel.0 == name)
                .map(|(name, &value)| (&name[..], value))
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// The signals of the wheels and the tracks whose names end in `suffix`.
fn running_gear<'a>(frame: &'a Frame, suffix: &'a str) -> Vec<(&'a str, f64)> {
    frame
        .channels_with_suffix(suffix)
        .filter(|(name, _)| ["axle", "left", "right"].iter().any(|start| name.starts_with(start)))
        .collect()
}

/// Yellow for the left side, and blue for the right.
fn side_colour(name: &str) -> Color32 {
    if name.contains("right") { BLUE } else { ACCENT }
}

pub struct Slot {
    pub subject: Subject,
    /// The recent samples: each a time, s, and every signal's value.
    history: VecDeque<(f64, Vec<f64>)>,
}

impl Slot {
    pub fn new(subject: Subject) -> Self {
        Self { subject, history: VecDeque::new() }
    }

    fn show_traces(&mut self, ui: &mut Ui, frame: &Frame, units: Units) {
        let signals = self.subject.signals(frame);
        self.history.retain(|(time, values)| {
            (frame.time - HISTORY_TIME..=frame.time).contains(time) && values.len() == signals.len()
        });
        if self.history.back().is_none_or(|(time, _)| frame.time - time >= SAMPLE_INTERVAL) {
            self.history.push_back((frame.time, signals.iter().map(|signal| signal.1).collect()));
        }
        let (unit, detail) = match &self.subject {
            Subject::Signal(name) => {
                let si = frame
                    .scene
                    .signals
                    .iter()
                    .find(|signal| signal.name == *name)
                    .map_or("", |signal| signal.unit);
                let unit = if si == "m" && !name.ends_with("_travel") {
                    Unit::distance(units)
                } else {
                    Unit::of(si, units)
                };
                (unit, signals.first().map_or("not in this drive".into(), |signal| unit.show(signal.1, 3)))
            }
            subject => {
                let unit =
                    if *subject == Subject::Travel { Unit::of("m", units) } else { Unit::like("kN", units) };
                (unit, format!("{}; left is yellow", unit.symbol))
            }
        };
        let plot = titled_plot(ui, &format!("{}, {detail}", self.subject.name()))
            .include_x(-HISTORY_TIME)
            .include_x(0.0);
        plot.include_y(0.0)
            .include_y(if signals.len() > 1 { 1.0 } else { 0.01 })
            .x_axis_formatter(|mark, _| format!("{} s", mark.value))
            .show(ui, |plot| {
                for (index, (name, _)) in signals.iter().enumerate() {
                    let points = self
                        .history
                        .iter()
                        .map(|(time, values)| [time - frame.time, values[index] * unit.scale]);
                    plot.line(
                        Line::new("", points.filter(|point| point[1].is_finite()).collect::<Vec<_>>())
                            .color(side_colour(name)),
                    );
                }
            });
    }
}

fn show_torque_curve(ui: &mut Ui, frame: &Frame, data: Option<&PanelData>, units: Units) {
    let (unit, dashboard) = (Unit::of("N·m", units), frame.dashboard.unwrap_or_default());
    let title =
        format!("Torque, {} at {:.0} rpm", unit.show(dashboard.engine_torque, 1), dashboard.engine_rpm);
    titled_plot(ui, &title).include_x(0.0).include_y(0.0).show(ui, |plot| {
        if let Some(PanelData { torque, limit_rpm, .. }) = data.filter(|data| !data.torque.points.is_empty())
        {
            let speeds = (0..=40).map(|step| limit_rpm * f64::from(step) / 40.0);
            plot.line(
                Line::new("", speeds.map(|rpm| [rpm, torque.at(rpm) * unit.scale]).collect::<Vec<_>>())
                    .color(TEXT),
            );
        }
        plot.points(
            Points::new("", [dashboard.engine_rpm.abs(), dashboard.engine_torque * unit.scale])
                .radius(4.0)
                .color(ACCENT),
        );
    });
}

/// Shows each tyre's force as a fraction of its grip, seen from above, in the circle that it cannot leave.
fn show_tyre_grip(ui: &mut Ui, frame: &Frame) {
    let [grips, along, across] = ["_grip", "_fx", "_fy"].map(|suffix| running_gear(frame, suffix));
    titled_plot(ui, "Tyre grip used, %; front tyres are filled").data_aspect(1.0).show(ui, |plot| {
        let circle = (0..=36)
            .map(|step| (f64::from(step) * 10.0).to_radians().sin_cos())
            .map(|(sin, cos)| [100.0 * cos, 100.0 * sin]);
        plot.line(Line::new("", circle.collect::<Vec<_>>()).color(DIM));
        for (((name, grip), (_, along)), (_, across)) in grips.into_iter().zip(along).zip(across) {
            let point = [-across, along].map(|force| (100.0 * force / grip.max(1.0)).clamp(-100.0, 100.0));
            plot.points(
                Points::new("", point).radius(4.0).filled(name.starts_with("axle0")).color(side_colour(name)),
            );
        }
    });
}

/// Shows as many of the plots as fit, down the left of `free`. Returns what they cover.
pub fn show(
    ui: &mut Ui,
    free: Rect,
    slots: &mut [Slot],
    frame: &Frame,
    data: Option<&PanelData>,
    units: Units,
) -> Rect {
    let mut rest = free.with_max_x(free.right().min(free.left() + MAX_WIDTH));
    let wanted: Vec<_> =
        slots.iter_mut().enumerate().filter(|(_, slot)| slot.subject != Subject::Nothing).collect();
    let count = wanted.len().min(((rest.height() + GAP) / (HEIGHTS[0] + GAP)) as usize);
    let (height, mut covered) = (((rest.height() + GAP) / count as f32 - GAP).min(HEIGHTS[1]), Rect::NOTHING);
    for (index, slot) in wanted.into_iter().take(count) {
        let rect = cut_top(&mut rest, height);
        covered = covered.union(rect);
        ui.painter().rect_filled(rect, CORNER_RADIUS, GLASS);
        let ui = &mut region(
            ui,
            &format!("plot {index} {}", slot.subject.name()),
            rect.shrink2([8.0, 3.0].into()),
        );
        match slot.subject {
            Subject::TorqueCurve => show_torque_curve(ui, frame, data, units),
            Subject::TyreGrip => show_tyre_grip(ui, frame),
            _ => slot.show_traces(ui, frame, units),
        }
    }
    covered
}
