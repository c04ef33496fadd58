//! Reads a logged drive from CSV for `grouser fit`, and compares its measured channels with a simulation of
//! its driver inputs.

use super::trial::{Trial, VehicleUnderTest};
use crate::files::{InputError, Location, Table, split_heading, units, unknown};
use crate::math::Curve;
use crate::signals::Signal;
use crate::sim::{Error, MAX_DURATION, Script, script};
use crate::terrain::Terrain;
use crate::vehicle::CONTROLS;

/// The signals that are fitted by default. Positions are left out, since their errors accumulate over a
/// drive.
const DEFAULT_CHANNELS: [&str; 8] = ["vx", "vy", "ax", "ay", "yaw_rate", "roll", "pitch", "engine_rpm"];
/// Other accepted column names, each with the signal that it means.
const ALIASES: [(&str, &str); 2] = [("speed", "vx"), ("rpm", "engine_rpm")];
/// How far a logged control may read outside its range, where 1 is full travel. Such values are clamped.
const OVERTRAVEL: f64 = 0.1;
/// Maximum duration of a log, s.
const MAX_LOG_DURATION: f64 = 3600.0;
/// If a log starts above this speed, m/s, the simulated vehicle is first brought up to the log's speed.
const ROLLING_START_SPEED: f64 = 1.0;

/// One measured signal of a log.
pub struct Channel {
    pub name: String,
    /// `[time, value]` points, with time counted from the log's first row. A loaded log has at least three.
    pub samples: Curve,
    /// The estimated standard deviation of the measurement noise, in the signal's unit.
    pub noise: f64,
}

/// A logged drive: the driver's inputs, and the measured channels.
pub struct Log {
    pub name: String,
    script: Script,
    pub channels: Vec<Channel>,
    /// The names of the columns that were ignored.
    pub unused: Vec<String>,
}

/// The role of a CSV column.
enum Column {
    Time,
    Gear,
    /// A driver input, by its index in `CONTROLS`.
    Control(usize),
    /// A measured signal, by its index in `Log::channels`.
    Channel(usize),
    Unused,
}

/// Splits a column heading such as `Speed (km/h)` into a signal name and a unit, which may be empty.
fn parse_heading(cell: &str) -> (String, &str) {
    let (name, unit) = split_heading(cell);
    (ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1.into()), unit)
}

impl Log {
    /// Reads a log. `wanted` names the channels to fit; if it is empty, those of `DEFAULT_CHANNELS` that the
    /// log has are used. `signals` and `forward_gears` are those of the vehicle to fit.
    pub fn load(
        location: &Location,
        wanted: &[String],
        signals: &[Signal],
        forward_gears: usize,
    ) -> Result<Self, InputError> {
        let source = location.read(script::SIZE_LIMIT_MIB)?;
        let table = Table::find(&source, |cell| parse_heading(cell).0 == "time");
        let table = table.ok_or_else(|| {
            source.error_on_line(
                1,
                "there is no header with a `time` column, as in `time,steering,throttle,brake,vx`",
            )
        })?;
        let mut log = Self {
            name: location.to_string(),
            script: Script::default(),
            channels: Vec::new(),
            unused: Vec::new(),
        };
        let columns = log.columns(&table, wanted, signals).map_err(|cause| table.error(cause))?;
        let needed = columns.iter().rposition(|column| !matches!(column.0, Column::Unused)).unwrap_or(0) + 1;
        let (time_column, mut start) = (
            columns.iter().position(|column| matches!(column.0, Column::Time)).expect("the header has it"),
            None,
        );
        table.read_rows(needed, |row| {
            let stamp = row.number(time_column, "time", -MAX_DURATION, 1e13)? * columns[time_column].1;
            let time = stamp - *start.get_or_insert(stamp);
            if !(log.script.end..=MAX_LOG_DURATION).contains(&time) {
                return Err(format!("times must not decrease, and a log is at most {MAX_LOG_DURATION} s long, but {time} s follows {} s", log.script.end));
            }
            log.script.end = time;
            for (position, (column, factor)) in columns.iter().enumerate().take(needed).filter(|(position, _)| !row.cells[*position].is_empty()) {
                let (name, factor) = (&table.header[position], if row.cells[position].ends_with('%') { 1.0 } else { *factor });
                match *column {
                    Column::Gear => log.script.gears.push((time, script::parse_gear(&row.cells[position], Some(forward_gears))?)),
                    Column::Control(index) => {
                        let min = CONTROLS[index].min;
                        let value = row.number(position, name, (min - OVERTRAVEL) / factor, (1.0 + OVERTRAVEL) / factor)? * factor;
                        log.script.curves[index].points.push([time, value.clamp(min, 1.0)]);
                    }
                    Column::Channel(index) => log.channels[index].samples.points.push([time, row.number(position, name, -1e9, 1e9)? * factor]),
                    Column::Time | Column::Unused => {}
                }
            }
            Ok(())
        })?;
        for channel in &mut log.channels {
            channel.noise = estimate_noise(&channel.samples.points)
                .ok_or_else(|| table.error(format!("`{}` has too few values to fit", channel.name)))?;
        }
        Ok(log)
    }

    /// Classifies the table's columns, and fills in `channels` and `unused`. Returns each column's role, and
    /// the factor that converts its values to the signal's unit.
    fn columns(
        &mut self,
        table: &Table,
        wanted: &[String],
        signals: &[Signal],
    ) -> Result<Vec<(Column, f64)>, String> {
        let (mut columns, mut names) = (Vec::new(), Vec::<String>::new());
        for (name, unit) in table.header.iter().map(parse_heading) {
            let (column, si) = match CONTROLS.iter().position(|control| control.name == name) {
                Some(index) => (Column::Control(index), ""),
                None if name == "time" => (Column::Time, "s"),
                None if name == "gear" => (Column::Gear, ""),
                None if wanted.contains(&name)
                    || (wanted.is_empty() && DEFAULT_CHANNELS.contains(&name.as_str())) =>
                {
                    let signal = signals.iter().find(|signal| signal.name == name);
                    let signal = signal.ok_or_else(|| {
                        unknown(
                            "signal",
                            &name,
                            &signals.iter().map(|signal| &signal.name).collect::<Vec<_>>(),
                        )
                    })?;
                    self.channels.push(Channel { name: name.clone(), samples: Curve::default(), noise: 0.0 });
                    (Column::Channel(self.channels.len() - 1), signal.unit)
                }
                None => {
                    // Reject a name that is one typo away from a main control, instead of ignoring that
                    // input.
                    if let Some(control) = CONTROLS[..5]
                        .iter()
                        .find(|control| strsim::damerau_levenshtein(control.name, &name) == 1)
                    {
                        return Err(unknown("column", &name, &[control.name]));
                    }
                    self.unused.extend((!name.is_empty()).then_some(name));
                    columns.push((Column::Unused, 1.0));
                    continue;
                }
            };
            if names.contains(&name) {
                return Err(format!("there are two `{name}` columns"));
            }
            let factor = if ["", "-"].contains(&unit) { Ok(1.0) } else { units::factor(unit, si) };
            columns.push((column, factor.map_err(|cause| format!("`{name}`: {cause}"))?));
            names.push(name);
        }
        if let Some(missing) =
            wanted.iter().find(|name| !self.channels.iter().any(|channel| channel.name == **name))
        {
            return Err(unknown("column", missing, &self.unused));
        }
        if self.channels.is_empty() {
            return Err(format!(
                "there is nothing to fit: a log needs one of {}",
                DEFAULT_CHANNELS.join(", ")
            ));
        }
        Ok(columns)
    }

    /// Simulates the logged inputs. Returns, for each channel, the simulated minus the logged value at each
    /// sample.
    pub fn errors(&self, subject: VehicleUnderTest, terrain: &Terrain) -> Result<Vec<Vec<f64>>, Error> {
        let mut trial = Trial::on_terrain(subject, terrain.clone())?;
        let ids: Result<Vec<_>, _> =
            self.channels.iter().map(|channel| trial.simulation.signal_id(&channel.name)).collect();
        let ids = ids.map_err(|error| error.located(&self.name))?;
        let first_speeds = self
            .channels
            .iter()
            .find(|channel| channel.name == "vx")
            .map(|channel| &channel.samples.points[..3]);
        if let Some(speed) = first_speeds
            .map(|points| points.iter().map(|point| point[1]).sum::<f64>() / 3.0)
            .filter(|&speed| speed > ROLLING_START_SPEED)
        {
            trial.cruise(speed)?;
        }
        let (start, mut errors) = (trial.motion.time, vec![Vec::new(); self.channels.len()]);
        loop {
            let (time, mut is_done) = (trial.motion.time - start, true);
            for ((channel, &id), errors) in self.channels.iter().zip(&ids).zip(&mut errors) {
                while let Some(sample) = channel
                    .samples
                    .points
                    .get(errors.len())
                    .filter(|sample| sample[0] < time + trial.dt() / 2.0)
                {
                    errors.push(trial.simulation.value(id) - sample[1]);
                }
                is_done &= errors.len() == channel.samples.points.len();
            }
            if is_done {
                return Ok(errors);
            }
            // A row holds the input of the step that ended at the row's time.
            trial.step_as_given(&self.script.at(time + trial.dt()))?;
        }
    }
}

/// Estimates the standard deviation σ of the noise in `[time, value]` points, or `None` for fewer than three.
///
/// Second differences of white noise have a deviation of √6·σ, and their median magnitude is 0.6745 of that.
/// The estimate is at least 1% of the signal's r.m.s., since no model is assumed to be more accurate.
fn estimate_noise(points: &[[f64; 2]]) -> Option<f64> {
    let mut second_differences: Vec<f64> =
        points.array_windows().map(|[a, b, c]| (a[1] - 2.0 * b[1] + c[1]).abs()).collect();
    second_differences.sort_by(f64::total_cmp);
    let rms = (points.iter().map(|point| point[1] * point[1]).sum::<f64>() / points.len() as f64).sqrt();
    Some(
        (second_differences.get(second_differences.len() / 2)? / (0.6745 * 6.0_f64.sqrt()))
            .max(0.01 * rms)
            .max(1e-3),
    )
}
