//! Checks a log's channels against each other by kinematics, to find a wrong sign or a wrong unit.

use super::assign::Assigned;
use crate::lab::series::{Point, Regression, low_pass, standard_deviation, values};
use crate::math::Curve;

/// The channels are compared below this frequency, Hz, at this many times.
const CUTOFF_HZ: f64 = 0.5;
const SAMPLES: u32 = 2000;
/// A shorter log says too little, s.
const MIN_DURATION: f64 = 2.0;
/// Two series are related if their correlation has at least this magnitude.
const MIN_CORRELATION: f64 = 0.7;
/// A measured acceleration is doubted if it differs from the kinematic one by more than this factor.
const MAX_FACTOR: f64 = 2.0;
/// The least standard deviation of an acceleration, m/s², and of a yaw rate, rad/s, that is more than noise.
const MIN_ACCELERATION: f64 = 0.2;
const MIN_YAW_RATE: f64 = 0.01;

/// A contradiction between columns.
pub struct Doubt {
    pub message: String,
    /// Whether the user has mapped one of the columns, and so has vouched for it.
    pub is_vouched_for: bool,
}

/// A channel's source with its smoothed values.
struct Smoothed<'a>(&'a Assigned, Curve);

pub fn doubts(signals: &[Assigned], duration: f64) -> Vec<Doubt> {
    let smoothed = |names: &[&str]| {
        let found =
            signals.iter().find(|it| names.contains(&it.source.signal.as_str()) && it.column.is_some())?;
        let mut points = found.points.clone();
        points.dedup_by_key(|point| point[0]);
        low_pass(&mut points, CUTOFF_HZ);
        Some(Smoothed(found, Curve { points }))
    };
    let Some(speed) = smoothed(&["vx"]).filter(|_| duration >= MIN_DURATION) else { return Vec::new() };
    let steering = smoothed(&["steering_wheel", "road_wheel_angle", "steering"]);
    let [ax, ay, yaw_rate] = ["ax", "ay", "yaw_rate"].map(|name| smoothed(&[name]));
    // The line of a channel against what is expected of it, if the two are related and either varies enough.
    let relation = |channel: &Smoothed, expected: &dyn Fn(f64) -> f64, min_deviation: f64| {
        let times = (0..SAMPLES).map(|index| duration * f64::from(index) / f64::from(SAMPLES));
        let pairs: Vec<Point> = times.map(|time| [expected(time), channel.1.at(time)]).collect();
        let deviation =
            standard_deviation(values(&pairs)).max(standard_deviation(pairs.iter().map(|pair| pair[0])));
        Some(Regression::of(&pairs))
            .filter(|line| line.correlation.abs() >= MIN_CORRELATION && deviation > min_deviation)
    };

    let mut doubts = Vec::new();
    let mut doubt = |columns: &[&Smoothed], message: String| {
        doubts.push(Doubt { message, is_vouched_for: columns.iter().any(|column| column.0.is_mapped) });
    };
    let flip = |column: &Smoothed| format!("--map '{}=-{}'", column.0.source.signal, column.0.source.column);
    let opposed = |a: &Smoothed, b: &Smoothed| {
        let (first, second) = (&a.0.source.column, &b.0.source.column);
        format!(
            "`{first}` and `{second}` have opposite signs, but both must be positive to the left; give {} or {}",
            flip(a),
            flip(b)
        )
    };
    let misscaled = |column: &Smoothed, factor: f64, expected: &str| {
        let cause =
            format!("`{}` is {factor:.2} times {expected}, so a unit is wrong", column.0.source.column);
        format!("{cause}; give the right one, as in --map 'vx={} (km/h)'", speed.0.source.column)
    };
    let is_to_scale = |line: &Regression| (1.0 / MAX_FACTOR..=MAX_FACTOR).contains(&line.slope.abs());

    if let Some((steering, turning)) = steering.as_ref().zip(yaw_rate.as_ref().or(ay.as_ref())) {
        // In reverse the yaw rate changes its sign, and the lateral acceleration does not.
        let (power, min_deviation) =
            if yaw_rate.is_some() { (1, MIN_YAW_RATE) } else { (2, MIN_ACCELERATION) };
        let expected = |time: f64| steering.1.at(time) * speed.1.at(time).powi(power);
        let varies = standard_deviation(values(&turning.1.points)) > min_deviation;
        if relation(turning, &expected, 0.0).is_some_and(|line| varies && line.slope < 0.0) {
            doubt(&[steering, turning], opposed(steering, turning));
        }
    }
    if let Some((ay, yaw_rate)) = ay.as_ref().zip(yaw_rate.as_ref()) {
        match relation(ay, &|time| speed.1.at(time) * yaw_rate.1.at(time), MIN_ACCELERATION) {
            Some(line) if line.slope < 0.0 => doubt(&[ay, yaw_rate], opposed(ay, yaw_rate)),
            Some(line) if !is_to_scale(&line) => {
                doubt(&[ay, yaw_rate, &speed], misscaled(ay, line.slope, "the speed times the yaw rate"))
            }
            _ => {}
        }
    }
    if let Some(ax) = &ax {
        match relation(ax, &|time| (speed.1.at(time + 0.1) - speed.1.at(time - 0.1)) / 0.2, MIN_ACCELERATION)
        {
            Some(line) if line.slope < 0.0 => {
                doubt(
                    &[ax],
                    format!("`{}` is negative while the speed rises; give {}", ax.0.source.column, flip(ax)),
                );
            }
            Some(line) if !is_to_scale(&line) => {
                doubt(&[ax, &speed], misscaled(ax, line.slope, "the speed's rate of change"))
            }
            _ => {}
        }
    }
    doubts
}
