//! Splits a replay's stored telemetry into laps, as functions of distance, so that two can be compared.

use std::collections::BTreeMap;

use super::Replay;
use crate::files::InputError;
use crate::math::{Curve, Vec2};

/// An unfinished lap is left out if it is shorter than this, m.
const MIN_LENGTH: f64 = 5.0;
/// Off a circuit, a run starts once the vehicle is this fast, m/s.
const STARTING_SPEED: f64 = 0.1;
/// Off a circuit, a new run starts where the vehicle has moved this much further than its speed explains, m.
const JUMP_DISTANCE: f64 = 1.0;

/// One lap of a circuit, or elsewhere one run between resets. Each curve's x is the distance from its start, m.
#[derive(Default)]
pub struct LapTrace {
    /// The lap time, s, if the lap was finished.
    pub lap_time: Option<f64>,
    /// The time since the start, s.
    pub time: Curve,
    /// The forward speed, m/s.
    pub speed: Curve,
    /// The throttle less the brake.
    pub pedals: Curve,
}

impl LapTrace {
    pub fn length(&self) -> f64 {
        self.time.points.last().map_or(0.0, |point| point[0])
    }

    /// How far this lap is behind `other`, s, at each distance that both reach.
    pub fn time_behind(&self, other: &Self) -> Vec<[f64; 2]> {
        let shared = self.time.points.iter().take_while(|point| point[0] <= other.length());
        shared.map(|&[distance, time]| [distance, time - other.time.at(distance)]).collect()
    }

    fn curves(&mut self) -> [&mut Curve; 3] {
        [&mut self.time, &mut self.speed, &mut self.pedals]
    }

    /// Adds a sample, unless the vehicle has been this far before.
    fn push(&mut self, distance: f64, time: f64, row: &Row) {
        if distance > self.length() {
            let values = [time, value(row, "vx"), value(row, "throttle") - value(row, "brake")];
            self.curves()
                .into_iter()
                .zip(values)
                .for_each(|(curve, value)| curve.points.push([distance, value]));
        }
    }
}

type Row = BTreeMap<String, f64>;

/// A signal's value, or 0 if the row lacks it.
fn value(row: &Row, name: &str) -> f64 {
    row.get(name).copied().filter(|value| value.is_finite()).unwrap_or(0.0)
}

/// The laps or runs of the main vehicle, in order.
pub fn read(replay: &mut Replay) -> Result<Vec<LapTrace>, InputError> {
    split((0..replay.row_count()).map(|index| replay.row(index)))
}

fn split(rows: impl Iterator<Item = Result<Row, InputError>>) -> Result<Vec<LapTrace>, InputError> {
    let (mut laps, mut lap, mut before) = (Vec::new(), LapTrace::default(), None::<Row>);
    // The distance and the time of a run off a circuit.
    let mut run = [0.0; 2];
    for row in rows {
        let row = row?;
        let before = before.replace(row.clone()).unwrap_or_else(|| row.clone());
        let change = |name: &str| value(&row, name) - value(&before, name);
        if row.contains_key("lap") {
            let (distance, time) = (value(&row, "lap_distance"), value(&row, "lap_time"));
            if change("lap") > 0.0 {
                lap.lap_time = Some(change("time") - change("lap_time"));
                laps.push(std::mem::take(&mut lap));
            } else if (change("lap") < 0.0 || change("lap_time") < 0.0)
                && value(&row, "lap") == 1.0
                && time <= change("time")
            {
                laps.push(std::mem::take(&mut lap));
            } else if change("lap") < 0.0 || change("lap_time") < 0.0 {
                // A rewind takes back the part that is driven again, even across the line.
                if change("lap") < 0.0 {
                    lap = LapTrace { lap_time: None, ..laps.pop().unwrap_or_default() };
                }
                lap.curves().into_iter().for_each(|curve| curve.points.retain(|point| point[0] < distance));
            }
            lap.push(distance, time, &row);
        } else {
            let moved = Vec2::new(change("x"), change("y")).norm();
            let speed = [&row, &before]
                .map(|row| value(row, "vx").hypot(value(row, "vy")))
                .into_iter()
                .fold(0.0, f64::max);
            if moved > speed * change("time") + JUMP_DISTANCE {
                laps.push(std::mem::take(&mut lap));
                run = [0.0; 2];
            } else if run[1] > 0.0 || speed > STARTING_SPEED {
                run = [run[0] + moved, run[1] + change("time")];
                lap.push(run[0], run[1], &row);
            }
        }
    }
    laps.push(lap);
    laps.retain(|lap| lap.length() >= MIN_LENGTH);
    Ok(laps)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row<const N: usize>(values: [(&str, f64); N]) -> Result<Row, InputError> {
        Ok(values.map(|(name, value)| (name.into(), value)).into())
    }

    #[test]
    fn a_slower_lap_falls_behind_by_distance_over_speed() {
        // A circuit of 100 m, lapped at 10 m/s and then at 20 m/s, in rows 0.07 s apart.
        let rows = (0..230).map(|index| {
            let time = 0.07 * f64::from(index);
            let (lap, start, speed) = if time < 10.0 {
                (1.0, 0.0, 10.0)
            } else if time < 15.0 {
                (2.0, 10.0, 20.0)
            } else {
                (3.0, 15.0, 20.0)
            };
            row([
                ("time", time),
                ("lap", lap),
                ("lap_time", time - start),
                ("lap_distance", speed * (time - start)),
            ])
        });
        let laps = split(rows).unwrap();
        let times: Vec<_> =
            laps.iter().map(|lap| lap.lap_time.map(|time| (time * 1e6).round() / 1e6)).collect();
        assert_eq!(times, [Some(10.0), Some(5.0), None]);
        let behind = laps[0].time_behind(&laps[1]);
        assert!(
            behind.len() > 100
                && behind[2..].iter().all(|[distance, gap]| (gap - distance / 20.0).abs() < 1e-9)
        );
    }

    #[test]
    fn a_rewind_across_the_line_reopens_the_lap() {
        // At 10 m/s round 100 m, with a rewind from 11 s to 8 s.
        let rows = (0..150).map(|index| {
            let driven = if index < 110 { index } else { index - 30 };
            let [time, lap, distance] = [index, 1 + driven / 100, driven % 100].map(f64::from);
            row([
                ("time", time / 10.0),
                ("lap", lap),
                ("lap_time", distance / 10.0),
                ("lap_distance", distance),
            ])
        });
        let laps = split(rows).unwrap();
        assert_eq!(
            laps.iter().map(|lap| (lap.lap_time.is_some(), lap.time.points.len())).collect::<Vec<_>>(),
            [(true, 99), (false, 19)]
        );
    }

    #[test]
    fn off_a_circuit_a_reset_starts_another_run() {
        let rows = (0..200).map(|index| {
            row([("time", 0.1 * f64::from(index)), ("x", f64::from(index % 120)), ("vx", 10.0)])
        });
        assert_eq!(split(rows).unwrap().iter().map(LapTrace::length).collect::<Vec<_>>(), [119.0, 79.0]);
    }
}
