//! Reads a centre line from a CSV file: x and y, or latitude and longitude, and optionally height, widths and bank.

use super::trace::{SIZE_LIMIT_MIB, Trace};
use crate::console::say;
use crate::files::{InputError, Location, Source, Table, split_heading, units};
use crate::math::Vec2;
use crate::terrain::circuit::{LinePoint, MAX_POINTS};

/// The steepest bank, rad.
const MAX_BANK: f64 = 75.0_f64.to_radians();

/// At most this many unused columns are named.
const MAX_NOTES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    X,
    Y,
    Latitude,
    Longitude,
    Height,
    RightWidth,
    LeftWidth,
    Width,
    Bank,
}

/// What a heading stands for, and its unit, which may be empty.
fn classify(cell: &str) -> Option<(Column, String)> {
    let (name, unit) = split_heading(cell.trim_start_matches('#'));
    let suffix = name.rsplit_once('_').filter(|(_, unit)| ["m", "deg", "rad"].contains(unit));
    let (name, unit) = suffix.unwrap_or((&name, unit));
    let is_side = |side: &str| name.split('_').any(|word| word == side);
    let column = match name {
        "x" => Column::X,
        "y" => Column::Y,
        "lat" | "latitude" => Column::Latitude,
        "lon" | "lng" | "long" | "longitude" => Column::Longitude,
        "z" | "height" | "elevation" | "ele" | "altitude" | "alt" => Column::Height,
        "width" | "w" | "w_tr" => Column::Width,
        "bank" | "banking" => Column::Bank,
        _ if is_side("right") => Column::RightWidth,
        _ if is_side("left") => Column::LeftWidth,
        _ => return None,
    };
    Some((column, unit.to_lowercase()))
}

fn find_table(source: &Source) -> Option<Table<'_>> {
    Table::find(source, |cell| matches!(classify(cell), Some((Column::X | Column::Latitude, _))))
}

/// Whether a CSV file has a circuit's header: a position, and no `time` column as in a log or a script.
pub fn is_circuit_file(location: &Location) -> bool {
    let is_circuit = |table: Table| !table.header.iter().any(|cell| cell.to_lowercase().starts_with("time"));
    location.read(SIZE_LIMIT_MIB).is_ok_and(|source| find_table(&source).is_some_and(is_circuit))
}

/// `width` is that of a file that gives none, m. The first release accepted anything in the columns of height and bank,
/// so a fault in those leaves the circuit level, with a warning.
pub fn read(source: &Source, width: f64) -> Result<Trace, InputError> {
    read_columns(source, width, true).or_else(|error| {
        let level = read_columns(source, width, false)?;
        say!("warning: the circuit is read without heights or banks, because {error}");
        Ok(Trace { notes: vec!["the heights and banks".into()], ..level })
    })
}

fn read_columns(source: &Source, width: f64, has_relief: bool) -> Result<Trace, InputError> {
    const HEADER: &str = "a circuit needs a header with `x` and `y`, or `latitude` and `longitude`";
    let table = find_table(source).ok_or_else(|| source.error_on_line(1, HEADER))?;
    let headings: Vec<_> = table.header.iter().map(classify).collect();
    // A column's index, and the factor from its unit to `unit`.
    let find = |wanted: Column, unit: &str| {
        let matching = |(index, heading): (usize, &Option<(Column, String)>)| {
            heading.clone().filter(|heading| heading.0 == wanted).map(|(_, unit)| (index, unit))
        };
        match &headings.iter().enumerate().filter_map(matching).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [(index, given)] if given.is_empty() || given == unit || unit.is_empty() => {
                Ok(Some((*index, 1.0)))
            }
            [(index, given)] => units::factor(given, unit)
                .map(|factor| Some((*index, factor)))
                .map_err(|cause| table.error(format!("`{:.40}`: {cause}", &table.header[*index]))),
            [(first, _), (second, _), ..] => Err(table.error(format!(
                "`{:.40}` and `{:.40}` stand for the same thing; give it once",
                &table.header[*first], &table.header[*second]
            ))),
        }
    };
    let metres = find(Column::X, "m")?.zip(find(Column::Y, "m")?);
    let (x, y) = match metres {
        Some(columns) => columns,
        None => find(Column::Longitude, "")?
            .zip(find(Column::Latitude, "")?)
            .ok_or_else(|| table.error(HEADER))?,
    };
    let sides = match (find(Column::RightWidth, "m"), find(Column::LeftWidth, "m"), find(Column::Width, "m"))
    {
        (Ok(Some(right)), Ok(Some(left)), _) => Some(([right, left], 1.0)),
        (_, _, Ok(Some(whole))) => Some(([whole; 2], 0.5)),
        (right, left, whole) => match right?.or(left?).or(whole?) {
            Some(_) => return Err(table.error("give `width`, or both `w_right` and `w_left`")),
            None => None,
        },
    };
    let (height, bank) =
        if has_relief { (find(Column::Height, "m")?, find(Column::Bank, "rad")?) } else { (None, None) };
    let needed = sides.iter().flat_map(|(sides, _)| *sides).chain([x, y]).map(|(index, _)| index + 1).max();
    let (mut points, mut given) = (Vec::new(), None);
    table.read_rows(needed.unwrap_or(0), |row| {
        let read = |(index, factor), name, [min, max]: [f64; 2]| {
            row.quantity(index, name, factor, [min, max], false)
        };
        let position = match metres {
            Some(_) => Vec2::new(read(x, "x", [-1e7, 1e7])?, read(y, "y", [-1e7, 1e7])?),
            None => Vec2::new(read(x, "longitude", [-180.0, 360.0])?, read(y, "latitude", [-90.0, 90.0])?),
        };
        let mut point = LinePoint::new(position, width);
        if let Some(([right, left], share)) = sides {
            point.widths =
                Vec2::new(read(right, "width", [0.0, 200.0])?, read(left, "width", [0.0, 200.0])?) * share;
        }
        let filled = [height, bank].map(|column| {
            column.filter(|(index, _)| row.cells.get(*index).is_some_and(|cell| !cell.is_empty()))
        });
        if *given.get_or_insert(filled) != filled {
            return Err("the height and the bank must be given in every row, or in none".into());
        }
        point.height = filled[0].map_or(Ok(0.0), |column| read(column, "z", [-1e5, 1e5]))?;
        let angle = filled[1].map_or(Ok(0.0), |column| read(column, "bank", [-MAX_BANK, MAX_BANK]));
        point.bank = libm::tan(angle.map_err(|cause| cause + "; for degrees, head the column `bank (deg)`")?);
        points.push(point);
        if points.len() > MAX_POINTS + 1 {
            Err(format!("a circuit has at most {MAX_POINTS} points"))
        } else {
            Ok(())
        }
    })?;
    let has_heights = given.is_some_and(|[height, _]| height.is_some());
    let unused =
        table.header.iter().zip(&headings).filter(|(cell, heading)| heading.is_none() && !cell.is_empty());
    let notes = unused.take(MAX_NOTES).map(|(cell, _)| format!("the column `{cell:.40}`")).collect();
    Ok(Trace { points, has_heights, is_geographic: metres.is_none(), notes })
}
