//! Statistics and filters for measured series of `[time, value]` points, whose times rise but need not be evenly
//! spaced.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::ops::Range;

use crate::math::lerp;

pub type Point = [f64; 2];

/// An interval is a gap if it exceeds both this time, s, and this many usual intervals.
const MIN_GAP: f64 = 2.0;
const MIN_GAP_INTERVALS: f64 = 10.0;
/// A series is not filtered at more than this fraction of its sample rate, since little is left to remove.
const MAX_CUTOFF_RATIO: f64 = 0.4;
/// A spike departs from the median of five samples by more than this many deviations of the noise.
const SPIKE_DEVIATIONS: f64 = 8.0;
/// It also departs by more than this fraction of the series' range, plus `SPIKE_CURVATURE`, 1/s², times the square
/// of the time that the five samples span. The peak of a smooth signal therefore stays, however slowly it is sampled.
const SPIKE_HEIGHT: f64 = 0.08;
const SPIKE_CURVATURE: f64 = 3.0;
/// Where the five samples span more than this, s, one that stands alone may be a real, brief event.
const MAX_LONE_SPIKE_SPAN: f64 = 0.9;

pub fn values(points: &[Point]) -> impl Iterator<Item = f64> + Clone {
    points.iter().map(|point| point[1])
}

/// The mean of `values`, or 0 if there are none.
pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0_f64), |(sum, count), value| (sum + value, count + 1.0));
    sum / count.max(1.0)
}

pub fn rms(values: impl Iterator<Item = f64>) -> f64 {
    mean(values.map(|value| value * value)).sqrt()
}

pub fn standard_deviation(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let centre = mean(values.clone());
    rms(values.map(|value| value - centre))
}

/// The value below which `fraction` of `values` lie, or 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((fraction * last as f64).round() as usize, f64::total_cmp).1
}

/// The median time between two points, s.
pub fn usual_interval(points: &[Point]) -> f64 {
    quantile(points.array_windows().map(|[a, b]| b[0] - a[0]), 0.5)
}

/// The least-squares line through some `[x, y]` points.
pub struct Regression {
    centre: Point,
    /// It is 0 if x does not vary.
    pub slope: f64,
    /// Pearson's coefficient, which is 0 if x or y does not vary.
    pub correlation: f64,
}

impl Regression {
    pub fn of(points: &[Point]) -> Self {
        let centre = [0, 1].map(|axis| mean(points.iter().map(|point| point[axis])));
        let moment = |a: usize, b: usize| {
            mean(points.iter().map(|point| (point[a] - centre[a]) * (point[b] - centre[b])))
        };
        let over = |divisor: f64| if divisor > 0.0 { moment(0, 1) / divisor } else { 0.0 };
        Self { centre, slope: over(moment(0, 0)), correlation: over((moment(0, 0) * moment(1, 1)).sqrt()) }
    }

    pub fn at(&self, x: f64) -> f64 {
        self.centre[1] + self.slope * (x - self.centre[0])
    }
}

/// Estimates the standard deviation σ of the white noise in a series. Its second differences have a deviation of
/// √6·σ, and their median magnitude is 0.6745 of that.
pub fn noise(points: &[Point]) -> f64 {
    let second_differences = points.array_windows().map(|[a, b, c]| (a[1] - 2.0 * b[1] + c[1]).abs());
    quantile(second_differences, 0.5) / (0.6745 * 6.0_f64.sqrt())
}

/// Removes the spikes of one or two samples from a series, and returns their times. No real value
/// changes faster than `max_slope`, per second.
pub fn remove_spikes(points: &mut Vec<Point>, max_slope: f64) -> Vec<f64> {
    if points.len() < 5 {
        return Vec::new();
    }
    let (floor, range) =
        (SPIKE_DEVIATIONS * noise(points), quantile(values(points), 0.995) - quantile(values(points), 0.005));
    let is_spike = |index: usize| {
        let first = index.saturating_sub(2).min(points.len() - 5);
        let (window, span) = (&points[first..first + 5], points[first + 4][0] - points[first][0]);
        let mut sorted: [f64; 5] = std::array::from_fn(|at| window[at][1]);
        sorted.sort_by(f64::total_cmp);
        // At an end the window is off centre, so a steady rise departs from its median too.
        let rise = if first + 2 == index { 0.0 } else { 2.0 * (sorted[3] - sorted[1]) };
        let (departure, least) =
            ((points[index][1] - sorted[2]).abs() - rise, floor.max(range * SPIKE_HEIGHT));
        // One sample that leaves four level ones is a spike even if it sets the series' range by itself.
        let scatter =
            if points[index][1] > sorted[2] { sorted[3] - sorted[0] } else { sorted[4] - sorted[1] };
        let is_alone = span <= MAX_LONE_SPIKE_SPAN && departure > SPIKE_DEVIATIONS * scatter;
        let is_too_sharp = departure > range * (SPIKE_HEIGHT + SPIKE_CURVATURE * span * span)
            || departure > max_slope * span / 4.0;
        departure > least && (is_alone || is_too_sharp)
    };
    let flags: Vec<bool> = (0..points.len()).map(is_spike).collect();
    let times =
        points.iter().zip(&flags).filter(|(_, is_spike)| **is_spike).map(|(point, _)| point[0]).collect();
    let mut flags = flags.into_iter();
    points.retain(|_| flags.next() == Some(false));
    times
}

/// Adds whole turns to a series of angles in radians, so that it has no jumps.
pub fn unwrap_angles(points: &mut [Point]) {
    for index in 1..points.len() {
        points[index][1] = nearest_turn(points[index][1], points[index - 1][1]);
    }
}

/// `angle` with the whole turns added that bring it nearest to `other`.
pub fn nearest_turn(angle: f64, other: f64) -> f64 {
    angle - TAU * ((angle - other) / TAU).round()
}

/// The longest interval in a series that is no gap, s.
pub fn gap_limit(points: &[Point]) -> f64 {
    MIN_GAP.max(MIN_GAP_INTERVALS * usual_interval(points))
}

/// The ranges of indices between a series' gaps.
pub fn runs(points: &[Point]) -> Vec<Range<usize>> {
    let (limit, mut start) = (gap_limit(points), 0);
    let lengths = points.chunk_by(|a, b| b[0] - a[0] <= limit).map(<[_]>::len);
    let next_run = |length: usize| {
        start += length;
        start - length..start
    };
    lengths.map(next_run).collect()
}

/// Filters a series with no phase shift: a second-order Butterworth low-pass at `cutoff_hz` runs forwards and then
/// backwards. Each run between gaps is filtered by itself, on an even grid. A cutoff of 0 leaves the series as it is.
pub fn low_pass(points: &mut [Point], cutoff_hz: f64) {
    for run in runs(points) {
        let run = &mut points[run];
        let (start, last) = (run[0][0], run.len() - 1);
        let interval = (run[last][0] - start) / last as f64;
        let ratio = cutoff_hz * interval;
        if !(ratio > 0.0 && ratio < MAX_CUTOFF_RATIO) {
            continue;
        }
        let mut next = 1;
        let on_grid = |index: usize| {
            let time = start + index as f64 * interval;
            next += run[next..last].iter().take_while(|point| point[0] < time).count();
            let ([t0, before], [t1, after]) = (run[next - 1], run[next]);
            lerp(before, after, (time - t0) / (t1 - t0))
        };
        let filtered = forwards_and_backwards(&(0..=last).map(on_grid).collect::<Vec<_>>(), ratio);
        for [time, value] in run {
            let position = (*time - start) / interval;
            let index = (position as usize).min(last - 1);
            *value = lerp(filtered[index], filtered[index + 1], position - index as f64);
        }
    }
}

/// Filters evenly spaced `values` at `ratio` times their sample rate. Each end is continued by its point reflection,
/// so that a straight line stays one.
fn forwards_and_backwards(values: &[f64], ratio: f64) -> Vec<f64> {
    let last = values.len() - 1;
    let padding = ((2.0 / ratio) as usize).min(last);
    let before = (1..=padding).rev().map(|index| 2.0 * values[0] - values[index]);
    let after = (1..=padding).map(|index| 2.0 * values[last] - values[last - index]);
    let mut padded: Vec<f64> = before.chain(values.iter().copied()).chain(after).collect();
    // The bilinear transform of ω²/(s² + √2·ω·s + ω²), with the cutoff prewarped.
    let k = libm::tan(PI * ratio);
    let a0 = 1.0 + SQRT_2 * k + k * k;
    let (b0, a1, a2) = (k * k / a0, 2.0 * (k * k - 1.0) / a0, (1.0 - SQRT_2 * k + k * k) / a0);
    for _ in 0..2 {
        let (mut inputs, mut outputs) = ([padded[0]; 2], [padded[0]; 2]);
        for value in &mut padded {
            let output = b0 * (*value + 2.0 * inputs[0] + inputs[1]) - a1 * outputs[0] - a2 * outputs[1];
            (inputs, outputs) = ([*value, inputs[0]], [output, outputs[0]]);
            *value = output;
        }
        padded.reverse();
    }
    padded[padding..=padding + last].into()
}

/// How many successive `values` hold as much information as one independent value: 1 + 2·Σρ, where the sum of the
/// autocorrelations ρ runs to the first that is not positive, and at most to `max_lag`.
pub fn correlation_length(values: &[f64], max_lag: usize) -> f64 {
    let centre = mean(values.iter().copied());
    let covariance = |lag: usize| -> f64 {
        values.iter().zip(values.iter().skip(lag)).map(|(a, b)| (a - centre) * (b - centre)).sum()
    };
    let variance = covariance(0);
    let sum: f64 = (1..=max_lag).map(covariance).take_while(|&covariance| covariance > 0.0).sum();
    if variance > 0.0 { 1.0 + 2.0 * sum / variance } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::assert_near;

    fn sampled(rate_hz: f64, seconds: f64, value: impl Fn(f64) -> f64) -> Vec<Point> {
        (0..=(rate_hz * seconds) as usize)
            .map(|index| index as f64 / rate_hz)
            .map(|time| [time, value(time)])
            .collect()
    }

    #[test]
    fn the_filter_has_the_squared_gain_of_a_butterworth_and_no_lag_even_on_uneven_samples() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (hz, jitter) in [(0.5, 0.0), (3.0, 0.0), (6.0, 0.0), (3.0, 0.003)] {
            let times = (0..4000).map(|index| 0.005 * f64::from(index) + jitter * rng.f64());
            let mut points: Vec<Point> = times.map(|time| [time, (TAU * hz * time).sin()]).collect();
            low_pass(&mut points, 3.0);
            for &[time, value] in &points[400..3600] {
                assert_near(value, (TAU * hz * time).sin() / (1.0 + (hz / 3.0_f64).powi(4)), 0.004);
            }
        }
    }

    #[test]
    fn the_filter_does_not_smear_across_a_gap() {
        let mut points = sampled(50.0, 20.0, |time| if time < 10.0 { 1.0 } else { 5.0 });
        points.retain(|point| !(8.0..12.0).contains(&point[0]));
        low_pass(&mut points, 3.0);
        points
            .iter()
            .for_each(|&[time, value]| assert_near(value, if time < 10.0 { 1.0 } else { 5.0 }, 1e-9));
    }

    #[test]
    fn spikes_are_removed_but_steps_peaks_and_ramps_stay() {
        let mut points =
            sampled(100.0, 10.0, |time| (TAU * 2.0 * time).sin() + if time < 5.0 { 0.0 } else { 3.0 });
        for index in [0, 200, 700, 701] {
            points[index][1] -= 4.0;
        }
        assert_eq!(remove_spikes(&mut points, f64::INFINITY), [0.0, 2.0, 7.0, 7.01]);
        assert_eq!(points.len(), 997);
        for (rate_hz, max_slope) in [(5.0, f64::INFINITY), (1.0, 12.0)] {
            let mut speeds =
                sampled(rate_hz, 30.0, |time| if time == 10.0 { 0.0 } else { 15.0 + 0.5 * time });
            assert_eq!(remove_spikes(&mut speeds, max_slope), [10.0]);
        }
        for mut clean in [
            sampled(10.0, 60.0, |time| if (30.0..31.0).contains(&time) { (TAU * time).sin() } else { 0.0 }),
            sampled(100.0, 0.1, |time| time),
            vec![[0.0, 0.0], [15.0, 0.0], [17.0, 0.02], [19.0, -0.03], [21.0, 0.04], [25.0, 0.0]],
        ] {
            assert!(remove_spikes(&mut clean, f64::INFINITY).is_empty());
        }
    }

    #[test]
    fn the_correlation_length_of_a_first_order_process_is_one_plus_phi_over_one_less_phi() {
        let (mut rng, mut state) = (fastrand::Rng::with_seed(2), 0.0);
        let mut next = |_| {
            state = 0.8 * state + rng.f64() - 0.5;
            state
        };
        let values: Vec<f64> = (0..100_000).map(&mut next).collect();
        assert_near(correlation_length(&values, 100), 1.8 / 0.2, 0.6);
    }
}
