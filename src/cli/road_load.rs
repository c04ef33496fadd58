//! `grouser road-load`: looks a car up in the EPA's Test Car List, and writes its coast-down coefficients to a setup.

use super::log_args::RoadLoadArgs;
use super::{Failure, print_result};
use crate::files::{self, InputError, Kind, Location, Outputs, Override, Replaces};
use crate::lab::test_car_list::{TestCar, search};
use crate::vehicle::VehicleSpec;

/// A message lists at most this many cars.
const MAX_LISTED: usize = 20;

fn describe(car: &TestCar) -> String {
    let coefficients = car.published().map(|(key, value)| format!("{key} = {value}")).join(", ");
    let mass = car.test_mass.map_or(String::new(), |mass| format!("; tested at {mass:.0} kg"));
    format!("line {}: {}: {coefficients}{mass}", car.line, car.name)
}

pub fn road_load(args: &RoadLoadArgs, json: bool) -> Result<(), Failure> {
    let list = Location::disk(&args.list);
    let cars = search(&list, &args.words, args.line)?;
    let (lines, error) =
        (cars.iter().map(describe).collect::<Vec<_>>(), |cause| InputError::at(cause, list.to_string()));
    let Some(first) = cars.first() else {
        return Err(error("no car matches; try fewer words".into()).into());
    };
    if let Some((path, vehicle)) = args.output.as_ref().zip(args.vehicle.as_ref()) {
        if cars.iter().any(|car| [car.a, car.b, car.c] != [first.a, first.b, first.c]) {
            let listed = lines[..lines.len().min(MAX_LISTED)].join("\n  ");
            return Err(error(format!(
                "{} cars match; choose one with more words, or with --line\n  {listed}",
                cars.len()
            ))
            .into());
        }
        let setting =
            |(key, value)| format!("road_load.{key}=\"{value}\"").parse().expect("a key and a value");
        let (settings, vehicle): ([Override; 3], _) =
            (first.published().map(setting), Location::find(Kind::Vehicle, vehicle, None)?);
        VehicleSpec::load(&vehicle, settings.to_vec()).map_err(|error| error.located(vehicle.to_string()))?;
        let mut output = Outputs::new(args.overwrite).claim(path, Replaces::Nothing)?;
        let comment = format!("From `grouser road-load`, {}, {}", list.file_name(), lines[0]);
        output
            .write(files::setup_text(path, &vehicle, &comment, &settings, &[])?)
            .map_err(Failure::from_write_error)?;
    }
    print_result(json, &serde_json::json!({ "cars": cars }), lines.join("\n"))
}
