//! A logged drive: the driver's inputs, and the channels that were measured.

use super::trial::{Subject, Trial};
use crate::files::{InputError, Location, Table, units, unknown};
use crate::math::Curve;
use crate::signals::Signal;
use crate::sim::{Error, LONGEST_DURATION, Script, script};
use crate::terrain::Terrain;
use crate::vehicle::CONTROLS;

/// The signals that are fitted unless others are asked for. Positions would add up every error.
const DEFAULT_CHANNELS: [&str; 8] = ["vx", "vy", "ax", "ay", "yaw_rate", "roll", "pitch", "engine_rpm"];
const ALIASES: [(&str, &str); 2] = [("speed", "vx"), ("rpm", "engine_rpm")];
/// A sensor may read this far past the end of a control's travel.
const OVERTRAVEL: f64 = 0.1;
const LONGEST_LOG: f64 = 3600.0;
/// A log that starts faster than this needs a run-up, m/s.
const ROLLING_START: f64 = 1.0;

pub struct Channel {
    pub name: String,
    /// `[time, value]`, from the log's first row.
    pub samples: Curve,
    /// Its standard deviation, from the roughness of the samples.
    pub noise: f64,
}

pub struct Log {
    pub name: String,
    script: Script,
    pub channels: Vec<Channel>,
    pub unused: Vec<String>,
}

enum Column {
    Time,
    Gear,
    Control(usize),
    Channel(usize),
    Unused,
}

/// The name and the unit in a heading such as `Speed (km/h)`.
fn heading(cell: &str) -> (String, &str) {
    let (name, unit) = cell.split_once(['(', '[']).unwrap_or((cell, ""));
    let name = name.trim().to_lowercase().replace(' ', "_");
    (
        ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1.into()),
        unit.trim_end_matches([')', ']']).trim(),
    )
}

impl Log {
    /// With no channels `wanted`, it takes the usual ones that it has. `signals` are those of the vehicle to fit.
    pub fn load(
        location: &Location,
        wanted: &[String],
        signals: &[Signal],
        forward_gears: usize,
    ) -> Result<Self, InputError> {
        let source = location.read(script::SIZE_LIMIT_MIB)?;
        let table = Table::find(&source, |cell| heading(cell).0 == "time");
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
        let (clock, mut start) = (
            columns.iter().position(|column| matches!(column.0, Column::Time)).expect("the header has it"),
            None,
        );
        table.read_rows(needed, |row| {
            let stamp = row.number(clock, "time", -LONGEST_DURATION, 1e13)? * columns[clock].1;
            let time = stamp - *start.get_or_insert(stamp);
            if !(log.script.end..=LONGEST_LOG).contains(&time) {
                return Err(format!("times must not fall, and a log is at most {LONGEST_LOG} s long, but {time} s follows {} s", log.script.end));
            }
            log.script.end = time;
            for (place, (column, factor)) in columns.iter().enumerate().take(needed).filter(|(place, _)| !row.cells[*place].is_empty()) {
                let (name, factor) = (&table.header[place], if row.cells[place].ends_with('%') { 1.0 } else { *factor });
                match *column {
                    Column::Gear => log.script.gears.push((time, script::gear(&row.cells[place], Some(forward_gears))?)),
                    Column::Control(index) => {
                        let least = CONTROLS[index].min;
                        let value = row.number(place, name, (least - OVERTRAVEL) / factor, (1.0 + OVERTRAVEL) / factor)? * factor;
                        log.script.curves[index].points.push([time, value.clamp(least, 1.0)]);
                    }
                    Column::Channel(index) => log.channels[index].samples.points.push([time, row.number(place, name, -1e9, 1e9)? * factor]),
                    Column::Time | Column::Unused => {}
                }
            }
            Ok(())
        })?;
        for channel in &mut log.channels {
            channel.noise = noise(&channel.samples.points)
                .ok_or_else(|| table.error(format!("`{}` has too few values to fit", channel.name)))?;
        }
        Ok(log)
    }

    /// Each with the factor that converts it to its signal's unit.
    fn columns(
        &mut self,
        table: &Table,
        wanted: &[String],
        signals: &[Signal],
    ) -> Result<Vec<(Column, f64)>, String> {
        let (mut columns, mut names) = (Vec::new(), Vec::<String>::new());
        for (name, unit) in table.header.iter().map(heading) {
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

    /// Drives its inputs. For each channel, gives the simulated value less each sample.
    pub fn errors(&self, subject: Subject, terrain: &Terrain) -> Result<Vec<Vec<f64>>, Error> {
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
            .filter(|&speed| speed > ROLLING_START)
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
            // A row has the input of the step that ended at its time.
            trial.step_as_given(&self.script.at(time + trial.dt()))?;
        }
    }
}

/// The second differences of white noise have √6 times its deviation, and their median size is 0.6745 of that.
/// No model is taken to be better than a hundredth of the signal.
fn noise(points: &[[f64; 2]]) -> Option<f64> {
    let mut bends: Vec<f64> =
        points.array_windows().map(|[a, b, c]| (a[1] - 2.0 * b[1] + c[1]).abs()).collect();
    bends.sort_by(f64::total_cmp);
    let size = (points.iter().map(|point| point[1] * point[1]).sum::<f64>() / points.len() as f64).sqrt();
    Some((bends.get(bends.len() / 2)? / (0.6745 * 6.0_f64.sqrt())).max(0.01 * size).max(1e-3))
}
