//! `grouser measure`: drives the standard manoeuvres with each vehicle, and prints or saves the report.

use std::path::PathBuf;

use super::args::MeasureArgs;
use super::{Failure, print_result};
use crate::app::{STOP, catch_interrupt, check_interrupt};
use crate::files::{Bundle, Kind, Location, Outputs, Replaces, unwritable};
use crate::lab::measure::{MANOEUVRES, Manoeuvre, VehicleUnderTest, measure_all};
use crate::lab::report::{Report, VehicleResults};
use crate::sim::check_rate;
use crate::vehicle::VehicleSpec;

/// Returns the `requested` manoeuvres without duplicates, in the order of `MANOEUVRES`. An empty request
/// selects them all.
pub fn select_manoeuvres(requested: &[&Manoeuvre]) -> Vec<&'static Manoeuvre> {
    MANOEUVRES
        .iter()
        .filter(|known| requested.is_empty() || requested.iter().any(|one| one.name == known.name))
        .collect()
}

pub fn measure(args: &MeasureArgs, json: bool) -> Result<(), Failure> {
    let (folder, overrides) =
        (Location::working_folder(&Bundle::default()), args.lab.overrides_of("vehicle", &["vehicle"])?);
    let load = |name: &String| {
        VehicleSpec::load(&Location::find(Kind::Vehicle, name, Some(&folder))?, overrides.clone())
    };
    let specs = args.vehicle.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    specs.iter().try_for_each(|spec| check_rate(args.lab.rate, spec.min_rate_hz()))?;
    catch_interrupt()?;
    let mut outputs = Outputs::new(args.overwrite);
    let mut claim = |path: &Option<PathBuf>, is_own_kind| {
        path.as_ref().map(|path| outputs.claim(path, Replaces::OwnKind(is_own_kind))).transpose()
    };
    let (html, csv) = (claim(&args.html, Report::is_own_html)?, claim(&args.csv, Report::is_own_csv)?);

    let manoeuvres = select_manoeuvres(&args.manoeuvres);
    let subjects: Vec<_> =
        specs.iter().map(|spec| VehicleUnderTest { spec, rate_hz: args.lab.rate, stop: &STOP }).collect();
    let (results, mut vehicles) =
        (args.lab.threads.pool(usize::MAX)?.install(|| measure_all(&subjects, &manoeuvres)), Vec::new());
    check_interrupt()?;
    for (spec, results) in specs.into_iter().zip(results) {
        let errors = results
            .iter()
            .zip(&manoeuvres)
            .filter_map(|(result, manoeuvre)| Some(format!("{}: {}", manoeuvre.name, result.as_ref().err()?)))
            .collect();
        let outcomes = results.into_iter().map(Result::unwrap_or_default).collect();
        vehicles.push(VehicleResults {
            name: spec.name.unwrap_or_default(),
            description: spec.description,
            errors,
            outcomes,
        });
    }
    let report = Report { manoeuvres, vehicles };
    let printed = print_result(json, &report.json(), &report);
    if let Some(mut output) = html {
        let page = report.html().map_err(|error| unwritable(output.path(), error));
        page.and_then(|page| output.write(page)).map_err(Failure::from_write_error)?;
    }
    if let Some(mut output) = csv {
        let table = report.csv().map_err(|error| unwritable(output.path(), error));
        table.and_then(|table| output.write(table)).map_err(Failure::from_write_error)?;
    }
    printed?;
    let errors: Vec<_> = report
        .vehicles
        .iter()
        .flat_map(|vehicle| vehicle.errors.iter().map(|error| format!("{}, {error}", vehicle.name)))
        .collect();
    if errors.is_empty() { Ok(()) } else { Err(Failure::Run(errors.join("\nerror: "))) }
}
