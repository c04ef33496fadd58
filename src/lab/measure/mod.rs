//! The standard manoeuvres, and the figures that each measures. docs/tuning.md describes their methods.

mod absorbed_power;
mod drawbar;
mod handling;
mod mobility;
mod split_friction;
mod stability;
mod steady_state;
mod straight;

use rayon::prelude::*;

use super::run_single_threaded;
pub use super::trial::VehicleUnderTest;
use crate::files::unknown;
use crate::sim::Error;

/// A named quantity that a manoeuvre measures, such as `braking_distance`.
pub struct Figure {
    pub name: &'static str,
    /// The SI unit in which values are computed, and written to JSON and CSV.
    pub unit: &'static str,
    /// The unit for text tables and HTML reports.
    pub display_unit: &'static str,
}

const fn figure(name: &'static str, unit: &'static str, shown_in: &'static str) -> Figure {
    Figure { name, unit, display_unit: shown_in }
}

impl Figure {
    /// Formats an SI value in the display unit, with one to three decimals and no unit symbol. `None` gives
    /// `-`.
    pub fn format_value(&self, value: Option<f64>) -> String {
        let factor = crate::files::units::factor(self.unit, self.display_unit)
            .expect("both units have the same dimension");
        let decimals = |magnitude: f64| {
            1 + usize::from(magnitude < 20.0) + usize::from(magnitude > 0.0 && magnitude < 0.1)
        };
        value
            .map(|value| value * factor)
            .map_or("-".into(), |value| format!("{value:.*}", decimals(value.abs())))
    }
}

/// The result of one manoeuvre for one vehicle.
#[derive(Default)]
pub struct Outcome {
    /// The SI value of each figure, or `None` if the vehicle cannot achieve it.
    pub values: Vec<Option<f64>>,
    /// The `[x, y]` points of the plot, in the units of the manoeuvre's axes. It is empty if there is no
    /// plot.
    pub trace: Vec<[f64; 2]>,
}

/// A standard test procedure.
pub struct Manoeuvre {
    pub name: &'static str,
    pub figures: &'static [Figure],
    /// The labels of the plot's x and y axes.
    pub axes: [&'static str; 2],
    /// Drives the manoeuvre. It may omit trailing values, which then count as `None`.
    run: fn(VehicleUnderTest) -> Result<Outcome, Error>,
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
    Manoeuvre {
        name: "ride-limit",
        figures: &[figure("six_watt_speed", "m/s", "km/h"), figure("absorbed_power", "W", "W")],
        axes: ["speed, km/h", "absorbed power, W"],
        run: absorbed_power::ride_limit,
    },
    Manoeuvre {
        name: "drawbar",
        figures: &[
            figure("drawbar_pull", "N", "kN"),
            figure("drawbar_coefficient", "", "%"),
            figure("drawbar_slip", "", "%"),
            figure("drawbar_pull_at_20", "N", "kN"),
        ],
        axes: ["slip, %", "drawbar pull, kN"],
        run: drawbar::drawbar,
    },
    Manoeuvre {
        name: "sine-with-dwell",
        figures: &[
            figure("swd_reference_angle", "rad", "deg"),
            figure("swd_yaw_ratio_1_00", "", "%"),
            figure("swd_yaw_ratio_1_75", "", "%"),
            figure("swd_displacement", "m", "m"),
            figure("swd_passed_amplitude", "rad", "deg"),
            figure("fmvss_126", "", ""),
        ],
        axes: ["time, s", "yaw rate, deg/s"],
        run: stability::sine_with_dwell,
    },
    Manoeuvre {
        name: "fishhook",
        figures: &[
            figure("fishhook_speed", "m/s", "km/h"),
            figure("fishhook_roll", "rad", "deg"),
            figure("fishhook_lift", "m", "mm"),
        ],
        axes: ["time, s", "roll, deg"],
        run: stability::fishhook,
    },
    Manoeuvre {
        name: "split-friction",
        figures: &[
            figure("split_from", "m/s", "km/h"),
            figure("split_yaw_rate", "rad/s", "deg/s"),
            figure("split_heading", "rad", "deg"),
            figure("split_distance", "m", "m"),
            figure("split_deviation", "m", "m"),
        ],
        axes: ["time, s", "heading with the steering held, deg"],
        run: split_friction::split_friction,
    },
];

impl Manoeuvre {
    /// Looks up a manoeuvre by name, ignoring case and accepting `_` or a space for `-`.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let normalised = name.to_lowercase().replace(['_', ' '], "-");
        let normalised = match normalised.as_str() {
            "double-lane-change" => "lane-change",
            "pivot-rate" => "pivot",
            "split-mu" | "split-friction-braking" => "split-friction",
            other => other,
        };
        let found = MANOEUVRES.iter().find(|manoeuvre| manoeuvre.name == normalised);
        found.ok_or_else(|| {
            unknown("manoeuvre", name, &MANOEUVRES.iter().map(|manoeuvre| manoeuvre.name).collect::<Vec<_>>())
        })
    }

    /// Finds the manoeuvre that measures the figure `name`, and the figure's index in it.
    pub fn with_figure(name: &str) -> Result<(&'static Self, usize), String> {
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

    /// Drives the manoeuvre. The outcome has one entry for each figure, with `None` for a non-finite value.
    pub fn measure(&self, subject: VehicleUnderTest) -> Result<Outcome, Error> {
        let mut outcome = (self.run)(subject)?;
        debug_assert!(outcome.values.len() <= self.figures.len(), "each value must have a figure");
        outcome.values.resize(self.figures.len(), None);
        outcome.values.iter_mut().for_each(|value| *value = value.filter(|value| value.is_finite()));
        Ok(outcome)
    }
}

/// Runs every manoeuvre on every vehicle, in parallel on the current rayon pool. The result is indexed by
/// vehicle, and then by manoeuvre.
pub fn measure_all(
    subjects: &[VehicleUnderTest],
    manoeuvres: &[&Manoeuvre],
) -> Vec<Vec<Result<Outcome, Error>>> {
    let of_subject = |&subject| {
        manoeuvres
            .par_iter()
            .with_max_len(1)
            .map(|manoeuvre| run_single_threaded(|| manoeuvre.measure(subject)))
            .collect()
    };
    subjects.par_iter().map(of_subject).collect()
}

/// Appends `point` to `trace`, at most once in each `interval` of `time`, which starts at zero.
fn sample_trace(trace: &mut Vec<[f64; 2]>, time: f64, interval: f64, point: [f64; 2]) {
    if time >= trace.len() as f64 * interval {
        trace.push(point);
    }
}

/// The interpolated time at which a quantity rises through `level` between two `[time, quantity]` points, or
/// `None` if it does not.
fn crossing_time([before, after]: [[f64; 2]; 2], level: f64) -> Option<f64> {
    (before[1] < level && after[1] >= level)
        .then(|| crate::math::lerp(before[0], after[0], (level - before[1]) / (after[1] - before[1])))
}
