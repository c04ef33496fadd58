//! Checks a log's columns against each other, to find a wrong sign, a wrong unit or an input that drops out.

use super::convert::Assigned;
use crate::lab::series::{self, Point, Regression, low_pass, standard_deviation, values};
use crate::math::Curve;
use crate::vehicle::VehicleSpec;

/// The channels are compared below this frequency, Hz, at this many times.
const CUTOFF_HZ: f64 = 0.5;
const SAMPLES: u32 = 2000;
/// A shorter log says too little, s.
const MIN_DURATION: f64 = 2.0;
/// Two series have a clear sign if their correlation has the first magnitude, and a clear ratio if it has the second.
const MIN_CORRELATIONS: [f64; 2] = [0.7, 0.85];
/// An acceleration may differ from the kinematic one by this factor.
const KINEMATIC_TOLERANCE: f64 = 1.45;
/// A yaw rate may differ by this factor from that of a vehicle with a usual understeer gradient, rad·s²/m.
const STEERING_TOLERANCE: f64 = 5.0;
const UNDERSTEER_GRADIENT: f64 = 0.003;
/// The least standard deviation of an acceleration, m/s², and of a yaw rate, rad/s, that is more than noise.
const MIN_ACCELERATION: f64 = 0.2;
const MIN_YAW_RATE: f64 = 0.01;
/// Units that logs often have without saying so, each with its signal and its size in that signal's unit.
const LIKELY_UNITS: [(&str, &str, f64); 6] = [
    ("ax", "g", 9.81),
    ("ay", "g", 9.81),
    ("yaw_rate", "deg/s", 0.01745),
    ("vx", "km/h", 0.2778),
    ("vx", "mph", 0.447),
    ("steering_wheel", "deg", 0.01745),
];
const STEERING: [&str; 3] = ["steering_wheel", "road_wheel_angle", "steering"];
/// An input that has fewer values than this is a script's, whose rows may lie far apart.
const MIN_LOGGED_SAMPLES: usize = 20;

/// A signal with its smoothed values.
struct Smoothed<'a> {
    signal: &'a Assigned,
    curve: Curve,
}

/// A message for each inconsistency. `start` is the time in the file of the signals' time zero, s.
pub fn check(signals: &[Assigned], [start, duration]: [f64; 2], vehicle: &VehicleSpec) -> Vec<String> {
    let mut messages = dropouts(signals, start);
    let smoothed = |names: &[&str]| {
        let signal =
            signals.iter().find(|it| names.contains(&it.source.signal.as_str()) && it.column.is_some())?;
        let mut points = signal.points.clone();
        points.dedup_by_key(|point| point[0]);
        low_pass(&mut points, CUTOFF_HZ);
        Some(Smoothed { signal, curve: Curve { points } })
    };
    let Some(speed) = smoothed(&["vx"]).filter(|_| duration >= MIN_DURATION) else { return messages };
    let ([ax, ay, yaw_rate], v) =
        (["ax", "ay", "yaw_rate"].map(|name| smoothed(&[name])), |time: f64| speed.curve.at(time));
    let line = |channel: &Smoothed, expected: &dyn Fn(f64) -> f64, min_deviation: f64| {
        let times = (0..SAMPLES).map(|index| duration * f64::from(index) / f64::from(SAMPLES));
        let pairs: Vec<Point> = times.map(|time| [expected(time), channel.curve.at(time)]).collect();
        let deviations = [0, 1].map(|axis| standard_deviation(pairs.iter().map(|pair| pair[axis])));
        (deviations[0].max(deviations[1]) > min_deviation).then(|| Regression::of(&pairs))
    };

    if let Some(ax) = &ax {
        let line = line(ax, &|time| (v(time + 0.1) - v(time - 0.1)) / 0.2, MIN_ACCELERATION);
        messages.extend(line.and_then(|line| {
            judge(&line, KINEMATIC_TOLERANCE, [ax, &speed], &[], "the speed's rate of change")
        }));
    }
    if let Some((ay, yaw_rate)) = ay.as_ref().zip(yaw_rate.as_ref()) {
        let line = line(ay, &|time| v(time) * yaw_rate.curve.at(time), MIN_ACCELERATION);
        messages.extend(line.and_then(|line| {
            judge(&line, KINEMATIC_TOLERANCE, [ay, yaw_rate], &[&speed], "the speed times the yaw rate")
        }));
    }
    if let Some((steering, turning)) = smoothed(&STEERING).as_ref().zip(yaw_rate.as_ref().or(ay.as_ref())) {
        let (angle_per_unit, tolerance) = match steering.signal.source.signal.as_str() {
            "steering_wheel" => (1.0 / vehicle.steering_ratio(), STEERING_TOLERANCE),
            "road_wheel_angle" => (1.0, STEERING_TOLERANCE),
            _ => (vehicle.full_lock().unwrap_or(1.0), f64::INFINITY),
        };
        let (power, min_deviation) =
            if yaw_rate.is_some() { (1, MIN_YAW_RATE) } else { (2, MIN_ACCELERATION) };
        let wheelbase = vehicle.wheelbase();
        let curvature = |time| {
            steering.curve.at(time) * angle_per_unit / (wheelbase + UNDERSTEER_GRADIENT * v(time).powi(2))
        };
        // Tracks turn the same way at any speed, and in reverse too.
        let expected = |time| match vehicle.full_lock() {
            Some(_) => curvature(time) * v(time).powi(power),
            None => steering.curve.at(time) * v(time).powi(power - 1),
        };
        let is_clear = vehicle.full_lock().is_some() || values(&speed.curve.points).all(|speed| speed > -0.1);
        let line = line(turning, &expected, min_deviation).filter(|_| is_clear);
        messages.extend(line.and_then(|line| {
            judge(&line, tolerance, [turning, steering], &[], "what this vehicle's steering would give")
        }));
    }
    messages
}

/// The message if `line`, that of the first column against what the second and `others` lead one to expect, has the
/// wrong sign or a slope beyond `tolerance`. `expected` says that in words.
fn judge(
    line: &Regression,
    tolerance: f64,
    [measured, cause]: [&Smoothed; 2],
    others: &[&Smoothed],
    expected: &str,
) -> Option<String> {
    let [first, second] = [measured, cause].map(|column| &column.signal.source);
    if line.correlation <= -MIN_CORRELATIONS[0] {
        let [this, that] =
            [first, second].map(|source| format!("--map '{}=-{}'", source.signal, source.column));
        return Some(match second.signal.as_str() {
            "vx" => format!("`{}` is negative while the speed rises; give {this}", first.column),
            _ => format!(
                "`{}` and `{}` have opposite signs, but both must be positive to the left; give {this} or {that}",
                first.column, second.column
            ),
        });
    }
    let is_near_one = |slope: f64| (1.0 / tolerance..=tolerance).contains(&slope);
    if line.correlation < MIN_CORRELATIONS[1] || is_near_one(line.slope) {
        return None;
    }
    // Find the unit, for a column that has none, which brings the slope nearest to 1.
    let suspects = [(measured, 1), (cause, -1)].into_iter().chain(others.iter().map(|&other| (other, -1)));
    let remedies = suspects.filter(|(column, _)| !column.signal.has_unit).flat_map(|(column, power)| {
        let source = &column.signal.source;
        let units = LIKELY_UNITS.iter().filter(|(signal, ..)| *signal == source.signal);
        units.map(move |(signal, unit, size)| {
            (line.slope * size.powi(power), format!("--map '{signal}={} ({unit})'", source.column))
        })
    });
    let best = remedies
        .filter(|(slope, _)| is_near_one(*slope))
        .min_by(|a, b| a.0.max(1.0 / a.0).total_cmp(&b.0.max(1.0 / b.0)));
    let remedy = best.map_or("--map can give a column another unit or scale".into(), |(_, map)| {
        format!("perhaps give {map}")
    });
    let factor = crate::files::units::rounded(line.slope, 2);
    Some(format!("`{}` is {factor} times {expected}, so a unit is wrong; {remedy}", first.column))
}

/// A message for the steering and for the throttle, if that has no values for a time in which a channel has.
fn dropouts(signals: &[Assigned], start: f64) -> Vec<String> {
    let densest = signals.iter().filter(|signal| !signal.is_input).max_by_key(|signal| signal.points.len());
    let Some(measured) = densest.map(|signal| &signal.points) else { return Vec::new() };
    let dropout = |input: &Assigned| {
        let ends = [measured[0][0], measured[measured.len() - 1][0]];
        let times: Vec<f64> =
            [ends[0]].into_iter().chain(input.points.iter().map(|point| point[0])).chain([ends[1]]).collect();
        let count_before = |time: f64| measured.partition_point(|point| point[0] < time);
        let (limit, is_measured) = (series::gap_limit(&input.points), |from, to| {
            count_before(to) > count_before(from) + MIN_LOGGED_SAMPLES / 2
        });
        let &[from, to] =
            times.array_windows().find(|&&[from, to]| to - from > limit && is_measured(from, to))?;
        Some(format!(
            "`{}` has no values from {:.1} to {:.1} s; --from and --to choose a part that has",
            input.source.column,
            start + from,
            start + to
        ))
    };
    let is_main = |input: &&Assigned| {
        STEERING.contains(&input.source.signal.as_str()) || input.source.signal == "throttle"
    };
    signals
        .iter()
        .filter(|signal| signal.is_input && signal.points.len() >= MIN_LOGGED_SAMPLES)
        .filter(is_main)
        .filter_map(dropout)
        .collect()
}
