//! Input scripts: driver input over time, read from a CSV file in any of the dialects that editors and
//! spreadsheets save.

use std::sync::Arc;

use csv::StringRecord;

use super::path::Path;
use crate::files::{InputError, Location, Row, Source, Table, split_heading, units, unknown};
use crate::math::{Curve, Vec2, lerp};
use crate::terrain::WORLD_COORDINATE;
use crate::vehicle::demands::{Demand, STEERING_TORQUE};
use crate::vehicle::{CONTROLS, DriverInput, Gear, VehicleSpec};

/// The cell that ends a demand. The rig protocol uses the same word.
pub const RELEASE: &str = "none";
const PATH_COLUMNS: [&str; 2] = ["path_x", "path_y"];
/// The maximum duration of a script or a run, s.
pub const MAX_DURATION: f64 = 1e7;
/// The maximum size of a script file.
pub const SIZE_LIMIT_MIB: u64 = 256;

/// The meaning of one column of a script.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    Time,
    Gear,
    /// An analogue control, by its index in `CONTROLS`.
    Analogue(usize),
    /// A demand, by its index in `Script::demands`.
    Demand(usize),
    /// The x (0) or the y (1) of the points of the driver model's path.
    Path(usize),
    /// A column of notes, or one with no heading, such as the index column of a data frame.
    Ignored,
}

/// The column of an input that acts only while it has a value, such as one wheel's brake demand.
#[derive(Clone)]
pub struct DemandColumn {
    pub name: String,
    kind: &'static Demand,
    /// Each time, s, with its value, or `None` where the demand ends.
    points: Vec<(f64, Option<f64>)>,
}

impl DemandColumn {
    /// The value at `time`, interpolated linearly. It is `None` before the first value, and from a release until
    /// the next value.
    pub fn at(&self, time: f64) -> Option<f64> {
        let next = self.points.partition_point(|point| point.0 <= time);
        let (start, value) = self.points[next.checked_sub(1)?];
        match self.points.get(next) {
            Some(&(end, Some(later))) => Some(lerp(value?, later, (time - start) / (end - start))),
            _ => value,
        }
    }
}

/// Driver input as a function of time. Analogue controls are interpolated linearly between rows, and a gear
/// holds until the next row that sets one.
#[derive(Clone, Default)]
pub struct Script {
    /// Each analogue control's value against time, in the order of `CONTROLS`.
    pub curves: [Curve; CONTROLS.len()],
    /// Each gear selection with its start time, s, in time order.
    pub gears: Vec<(f64, Gear)>,
    /// The time of the last row, s.
    pub end: f64,
    pub demands: Vec<DemandColumn>,
    /// The path that the driver model follows, if the script has one.
    pub path: Option<Arc<Path>>,
    /// Where the header is in its file, for messages.
    pub header_location: String,
}

impl Script {
    /// Reads a script file. If `vehicle` is given, a gear that it does not have is an error.
    pub fn load(location: &Location, vehicle: Option<&VehicleSpec>) -> Result<Self, InputError> {
        Self::parse(&location.read(SIZE_LIMIT_MIB)?, vehicle.map(VehicleSpec::forward_gears))
    }

    /// `forward_gears` is the vehicle's number of forward gears, if it is known.
    fn parse(source: &Source, forward_gears: Option<usize>) -> Result<Self, InputError> {
        let table = Table::find(source, |cell| split_heading(cell).0 == "time").ok_or_else(|| {
            source.error_on_line(
                1,
                "there is no header with a `time` column, as in `time,steering,throttle,brake`",
            )
        })?;
        let mut script =
            Self { header_location: table.error("").place().unwrap_or_default().into(), ..Self::default() };
        let columns = script.parse_header(&table.header).map_err(|cause| table.error(cause))?;
        let needed = columns.iter().rposition(|column| column.0 != Column::Ignored).unwrap_or(0) + 1;
        let mut path_points = Vec::new();
        table.read_rows(needed, |row| {
            path_points.extend(script.add_row(row, &columns, forward_gears)?);
            Ok(())
        })?;
        if columns.iter().any(|column| matches!(column.0, Column::Path(_))) {
            script.path = Some(Arc::new(Path::through(&path_points).map_err(|cause| table.error(cause))?));
        }
        // Of two demands that steer, the later in this list wins. A torque does so whatever the order of the columns.
        script.demands.sort_by_key(|column| column.name == STEERING_TORQUE.name);
        Ok(script)
    }

    /// The input at `time`, s. Before the first gear selection the gear is `Drive`.
    pub fn at(&self, time: f64) -> DriverInput {
        let next = self.gears.partition_point(|&(from, _)| from <= time);
        let gear = next.checked_sub(1).map_or(Gear::Drive, |index| self.gears[index].1);
        let mut input =
            DriverInput { gear, has_script_demands: !self.demands.is_empty(), ..DriverInput::default() };
        for (control, curve) in
            CONTROLS.iter().zip(&self.curves).filter(|(_, curve)| !curve.points.is_empty())
        {
            *(control.field)(&mut input) = curve.at(time);
        }
        input
    }

    /// Appends one row, and returns its point of the path, if it has one. The error is the cause alone; the
    /// caller adds the file and the line.
    fn add_row(
        &mut self,
        row: &Row,
        columns: &[(Column, f64)],
        forward_gears: Option<usize>,
    ) -> Result<Option<Vec2>, String> {
        let time_column =
            columns.iter().position(|column| column.0 == Column::Time).expect("the header has it");
        let time = row.quantity(time_column, "time", columns[time_column].1, [0.0, MAX_DURATION], false)?;
        if time < self.end {
            return Err(format!("times must not decrease, but {time} follows {}", self.end));
        }
        self.end = time;
        let mut path_point = [None; 2];
        // An empty cell adds no point, so its control follows the rows above and below.
        for (position, (cell, &(column, factor))) in row.cells.iter().zip(columns).enumerate() {
            match column {
                _ if cell.is_empty() => {}
                Column::Gear => self.gears.push((time, parse_gear(cell, forward_gears)?)),
                Column::Analogue(index) => {
                    let control = &CONTROLS[index];
                    let value = row.quantity(position, control.name, factor, [control.min, 1.0], true)?;
                    self.curves[index].points.push([time, value]);
                }
                Column::Demand(index) => {
                    let DemandColumn { name, kind, points } = &mut self.demands[index];
                    let value = || row.quantity(position, name, factor, kind.range, kind.unit.is_empty());
                    points.push((time, (!cell.eq_ignore_ascii_case(RELEASE)).then(value).transpose()?));
                }
                Column::Path(axis) => {
                    let range = [WORLD_COORDINATE.0, WORLD_COORDINATE.1];
                    path_point[axis] =
                        Some(row.quantity(position, PATH_COLUMNS[axis], factor, range, false)?);
                }
                Column::Time | Column::Ignored => {}
            }
        }
        match path_point {
            [Some(x), Some(y)] => Ok(Some(Vec2::new(x, y))),
            [None, None] => Ok(None),
            _ => Err("a point of the path needs both `path_x` and `path_y`".into()),
        }
    }

    /// Identifies each column of `header`, and adds those of demands to the script. Returns each with the factor
    /// from its heading's unit to its signal's. An unknown or repeated column is an error.
    fn parse_header(&mut self, header: &StringRecord) -> Result<Vec<(Column, f64)>, String> {
        const NOTES: [&str; 8] =
            ["", "note", "notes", "comment", "comments", "remark", "remarks", "description"];
        let (mut columns, mut names) = (Vec::new(), std::collections::BTreeSet::new());
        for cell in header {
            let (name, unit) = split_heading(cell);
            if NOTES.contains(&name.as_str()) && (!name.is_empty() || unit.is_empty()) {
                columns.push((Column::Ignored, 1.0));
                continue;
            }
            if !names.insert(name.clone()) {
                return Err(format!("there are two `{name}` columns"));
            }
            let (column, signal_unit) = self.add_column(name).ok_or_else(|| unknown_column(cell))?;
            // Headings are often in capitals, as in `TIME (S)`.
            let factor =
                |unit: &str| if unit.is_empty() { Ok(1.0) } else { units::factor(unit, signal_unit) };
            let factor = factor(unit).or_else(|cause| factor(&unit.to_lowercase()).map_err(|_| cause));
            let hint = if column == Column::Analogue(0) {
                "; an angle goes in `steering_wheel` or `road_wheel_angle`"
            } else {
                ""
            };
            columns.push((column, factor.map_err(|cause| format!("`{cell:.60}`: {cause}{hint}"))?));
        }
        Ok(columns)
    }

    /// The column that `name` stands for and its unit, or `None` if there is no such column.
    fn add_column(&mut self, name: String) -> Option<(Column, &'static str)> {
        if let Some(kind) = Demand::named(&name) {
            self.demands.push(DemandColumn { name, kind, points: Vec::new() });
            return Some((Column::Demand(self.demands.len() - 1), kind.unit));
        }
        let control = CONTROLS
            .iter()
            .position(|control| control.name == name)
            .map(|index| (Column::Analogue(index), ""));
        let axis = PATH_COLUMNS.iter().position(|&axis| axis == name).map(|axis| (Column::Path(axis), "m"));
        match name.as_str() {
            "time" => Some((Column::Time, "s")),
            "gear" => Some((Column::Gear, "")),
            _ => control.or(axis),
        }
    }
}

fn unknown_column(cell: &str) -> String {
    let demands = Demand::OF_VEHICLE.map(|demand| demand.name);
    let others = ["time", "gear", "axle0_left_brake_demand", "left_brake_demand"];
    let names: Vec<&str> = CONTROLS
        .iter()
        .map(|control| control.name)
        .chain(demands)
        .chain(others)
        .chain(PATH_COLUMNS)
        .collect();
    Demand::missing_actuator(&split_heading(cell).0).unwrap_or_else(|| unknown("column", cell, &names))
}

/// Parses a cell of the `gear` column, and checks it against the number of forward gears if that is known.
pub fn parse_gear(cell: &str, forward_gears: Option<usize>) -> Result<Gear, String> {
    match (Gear::parse(cell), forward_gears) {
        (Some(Gear::Manual(gear)), Some(count)) if usize::from(gear) > count => {
            Err(format!("there is no gear {gear}: the vehicle has {count}"))
        }
        (Some(gear), _) => Ok(gear),
        (None, _) => Err(format!("`gear` must be D, N, R or a whole number, but is `{cell:.40}`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Script, String> {
        Script::parse(&Source::from_text("s.csv", text), Some(6)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_script_parses_the_same_in_every_csv_dialect() {
        for text in [
            "time,throttle,gear\n0,0,N\n2,0.5,2\n",
            "My drive\n\nTime (s); Throttle ;Gear;\n0;0;n;\n;;;\n2,0;0,5;2;\n",
            "\"time\"\t\"throttle\"\t\"gear\"\n# note\n0\t0%\t0\n1\t\t\n2\t50%\t2.0",
            ",time,throttle,gear\n0,0,0,N\n1,2,\"0,5\",2\n",
        ] {
            let script = read(text).unwrap();
            assert_eq!(
                script.at(1.0),
                DriverInput { throttle: 0.25, gear: Gear::Neutral, ..DriverInput::default() },
                "{text}"
            );
            assert_eq!(
                script.at(9.0),
                DriverInput { throttle: 0.5, gear: Gear::Manual(2), ..DriverInput::default() }
            );
        }
    }

    #[test]
    fn a_steering_torque_is_applied_after_an_angle_in_any_order_of_the_columns() {
        let script = read("time,steering_torque_demand,steering_wheel\n0,,0.5\n1,0,").unwrap();
        assert_eq!(script.demands.last().unwrap().at(2.0), Some(0.0));
    }

    #[test]
    fn an_error_names_its_line_and_cause() {
        for (row, cause) in [
            ("0.5,0,D", "must not decrease"),
            ("2,NaN,D", "from 0 to 1"),
            ("2,1.5,D", "from 0 to 1"),
            ("2,0,5,D", "3 columns"),
            ("2,0", "3 columns"),
            ("2,0,7", "no gear 7"),
            ("#REF!,0,D", "`time` must be a number"),
            ("\"1,500\",0,D", "thousands"),
        ] {
            let error = read(&format!("time,brake,gear\n1,0,D\n\n{row}\n")).err().unwrap();
            assert!(error.contains(cause) && error.ends_with("s.csv:4"), "{error}");
        }
        assert!(read("time;target_speed\n0,5;1.200").err().unwrap().contains("could separate thousands"));
        assert!(read("time,throtle\n0,1").err().unwrap().contains("did you mean `throttle`"));
    }
}
