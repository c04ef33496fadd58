//! The standard manoeuvres, and the figures that each gives. docs/tuning.md has their methods.

mod handling;
mod mobility;
mod steady_state;
mod straight;

use rayon::prelude::*;

use super::alone;
pub use super::trial::Subject;
use crate::files::unknown;
use crate::sim::Error;

pub struct Figure {
    pub name: &'static str,
    /// The SI unit of results, and the one that people read.
    pub unit: &'static str,
    pub shown_in: &'static str,
}

const fn figure(name: &'static str, unit: &'static str, shown_in: &'static str) -> Figure {
    Figure { name, unit, shown_in }
}

impl Figure {
    /// Two to four digits, with no unit.
    pub fn show(&self, value: Option<f64>) -> String {
        let factor = crate::files::units::factor(self.unit, self.shown_in).expect("both are of one kind");
        let decimals = |size: f64| 1 + usize::from(size < 20.0) + usize::from(size > 0.0 && size < 0.1);
        value
            .map(|value| value * factor)
            .map_or("-".into(), |value| format!("{value:.*}", decimals(value.abs())))
    }
}

#[derive(Default)]
pub struct Outcome {
    /// One for each figure. A vehicle that cannot do it has none.
    pub values: Vec<Option<f64>>,
    /// In the units of the manoeuvre's axes.
    pub trace: Vec<[f64; 2]>,
}

pub struct Manoeuvre {
    pub name: &'static str,
    pub figures: &'static [Figure],
    /// Of its plot, across and up.
    pub axes: [&'static str; 2],
    run: fn(Subject) -> Result<Outcome, Error>,
}

const NO_PLOT: [&str; 2] = [""; 2];

pub static MANOEUVRES: &[Manoeuvre] = &[
    Manoeuvre {
        name: "acceleration",
        figures: &[
            figure("zero_to_30", "s", "s"),
            figure("zero_to_50", "s", "s"),
            figure("zero_to_60_mph", "s", "s"),
            figure("zero_to_100", "s", "s"),
            figure("quarter_mile", "s", "s"),
        ],
        axes: ["time, s", "speed, km/h"],
        run: straight::acceleration,
    },
    Manoeuvre {
        name: "top-speed",
        figures: &[figure("top_speed", "m/s", "km/h")],
        axes: ["time, s", "speed, km/h"],
        run: straight::top_speed,
    },
    Manoeuvre {
        name: "braking",
        figures: &[
            figure("braking_from", "m/s", "km/h"),
            figure("braking_distance", "m", "m"),
            figure("deceleration", "m/s²", "g"),
        ],
        axes: ["distance, m", "speed, km/h"],
        run: straight::braking,
    },
    Manoeuvre {
        name: "constant-radius",
        figures: &[
            figure("max_lateral_acceleration", "m/s²", "g"),
            figure("understeer_gradient", "rad·s²/m", "deg/g"),
            figure("roll_gradient", "rad·s²/m", "deg/g"),
        ],
        axes: ["lateral acceleration, m/s²", "steering, % of full lock"],
        run: steady_state::constant_radius,
    },
    Manoeuvre {
        name: "step-steer",
        figures: &[
            figure("step_steer_at", "m/s", "km/h"),
            figure("yaw_gain", "1/s", "1/s"),
            figure("yaw_response_time", "s", "s"),
            figure("yaw_overshoot", "", "%"),
            figure("lateral_response_time", "s", "s"),
        ],
        axes: ["time, s", "yaw rate over its steady value"],
        run: handling::step_steer,
    },
    Manoeuvre {
        name: "lane-change",
        figures: &[figure("lane_change_speed", "m/s", "km/h")],
        axes: ["along, m", "across, m"],
        run: handling::lane_change,
    },
    Manoeuvre {
        name: "gradeability",
        figures: &[figure("grade", "", "%")],
        axes: NO_PLOT,
        run: mobility::gradeability,
    },
    Manoeuvre {
        name: "side-slope",
        figures: &[figure("side_slope", "", "%")],
        axes: NO_PLOT,
        run: mobility::side_slope,
    },
    Manoeuvre {
        name: "step",
        figures: &[figure("step_height", "m", "m")],
        axes: NO_PLOT,
        run: mobility::step,
    },
    Manoeuvre {
        name: "trench",
        figures: &[figure("trench_width", "m", "m")],
        axes: NO_PLOT,
        run: mobility::trench,
    },
    Manoeuvre {
        name: "pivot",
        figures: &[figure("pivot_rate", "rad/s", "deg/s"), figure("turning_circle", "m", "m")],
        axes: NO_PLOT,
        run: mobility::pivot,
    },
    Manoeuvre {
        name: "ride",
        figures: &[figure("ride_at", "m/s", "km/h"), figure("ride_acceleration", "m/s²", "m/s²")],
        axes: ["time, s", "vertical acceleration, m/s²"],
        run: straight::ride,
    },
];

impl Manoeuvre {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let spelt = name.to_lowercase().replace(['_', ' '], "-");
        let spelt = match spelt.as_str() {
            "double-lane-change" => "lane-change",
            "pivot-rate" => "pivot",
            other => other,
        };
        let found = MANOEUVRES.iter().find(|manoeuvre| manoeuvre.name == spelt);
        found.ok_or_else(|| {
            unknown("manoeuvre", name, &MANOEUVRES.iter().map(|manoeuvre| manoeuvre.name).collect::<Vec<_>>())
        })
    }

    /// The one that gives a figure, and the figure's place among its own.
    pub fn giving(name: &str) -> Result<(&'static Self, usize), String> {
        let all = || {
            MANOEUVRES.iter().flat_map(|manoeuvre| {
                manoeuvre
                    .figures
                    .iter()
                    .enumerate()
                    .map(move |(index, figure)| (figure.name, (manoeuvre, index)))
            })
        };
        let found = all().find(|(figure, _)| *figure == name.replace('-', "_")).map(|(_, found)| found);
        found.ok_or_else(|| unknown("figure", name, &all().map(|(name, _)| name).collect::<Vec<_>>()))
    }

    pub fn measure(&self, subject: Subject) -> Result<Outcome, Error> {
        let mut outcome = (self.run)(subject)?;
        outcome.values.resize(self.figures.len(), None);
        outcome.values.iter_mut().for_each(|value| *value = value.filter(|value| value.is_finite()));
        Ok(outcome)
    }
}

/// For each subject, the outcome of each manoeuvre. They share the threads of the present pool.
pub fn measure_all(subjects: &[Subject], manoeuvres: &[&Manoeuvre]) -> Vec<Vec<Result<Outcome, Error>>> {
    let of_subject = |&subject| {
        manoeuvres.par_iter().with_max_len(1).map(|manoeuvre| alone(|| manoeuvre.measure(subject))).collect()
    };
    subjects.par_iter().map(of_subject).collect()
}

/// Keeps one point in each `interval` of `time`.
fn note(trace: &mut Vec<[f64; 2]>, time: f64, interval: f64, point: [f64; 2]) {
    if time >= trace.len() as f64 * interval {
        trace.push(point);
    }
}

/// Where a rising quantity passes `level` between two `[time, quantity]` points.
fn crossing([before, after]: [[f64; 2]; 2], level: f64) -> Option<f64> {
    (before[1] < level && after[1] >= level)
        .then(|| crate::math::lerp(before[0], after[0], (level - before[1]) / (after[1] - before[1])))
}
