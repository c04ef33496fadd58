//! `grouser fit`: loads the vehicle and the logs, runs the fit, and writes the fitted values to a vehicle
//! file.

use super::args::FitArgs;
use super::{Failure, print_result};
use crate::app::{STOP, catch_interrupt, check_interrupt};
use crate::console::say;
use crate::files::{self, Bundle, Kind, Location, Number, Outputs, Replaces};
use crate::lab::fit::Problem;
use crate::lab::log::Log;
use crate::sim::{DEFAULT_RATE_HZ, Scenario, Simulation};
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

/// The key prefixes that `--set` accepts in this command.
const SECTIONS: [&str; 2] = ["vehicle", "terrain"];

pub fn fit(args: &FitArgs, json: bool) -> Result<(), Failure> {
    let (folder, overrides) =
        (Location::working_folder(&Bundle::default()), args.lab.overrides_of("vehicle", &SECTIONS)?);
    let vehicle = Location::find(Kind::Vehicle, &args.vehicle, Some(&folder))?;
    let spec = VehicleSpec::load(&vehicle, overrides.clone())?;
    let terrain = Terrain::open(
        &Location::find(Kind::Terrain, &args.terrain, Some(&folder))?,
        args.lab.overrides_of("terrain", &SECTIONS)?,
    )?;
    let (gears, mut scenario) = (spec.forward_gears(), Scenario::from_terrain(terrain.clone()));
    scenario.vehicle = Some(spec);
    let model = Simulation::unsettled(&scenario, DEFAULT_RATE_HZ)?;
    let logs = args
        .log
        .iter()
        .map(|path| {
            Log::load(
                &Location::disk(path).with_bundle(folder.bundle()),
                &args.channel,
                model.signals(),
                gears,
            )
        })
        .collect::<Result<Vec<_>, _>>()?;
    for log in logs.iter().filter(|log| !log.unused.is_empty()) {
        let more = if log.unused.len() > 8 { ", ..." } else { "" };
        say!(
            "{}: not using the columns {}{more}",
            log.name,
            log.unused[..log.unused.len().min(8)].join(", ")
        );
    }
    catch_interrupt()?;
    let output = args.output.as_ref().map(|path| Outputs::new(args.overwrite).claim(path, Replaces::Nothing));
    let output = output.transpose()?;

    let problem = Problem {
        vehicle: &vehicle,
        overrides: &overrides,
        targets: &args.target,
        logs: &logs,
        terrain: &terrain,
        rate_hz: args.lab.rate,
        stop: &STOP,
    };
    let fit = args.lab.threads.pool(usize::MAX)?.install(|| problem.solve(&args.vary));
    check_interrupt()?;
    let fit = fit?;
    // A fit is slow, so attempt both outputs before failing: a closed stdout must not prevent the file, and a
    // full disk must not prevent the printed result.
    let printed = print_result(json, &fit, &fit);
    if let Some(mut output) = output {
        let numbers: Vec<_> = fit
            .keys
            .iter()
            .map(|key| Number { key: key.key.clone(), value: key.value, unit: key.unit.clone() })
            .collect();
        let comment = format!("From `grouser fit`:\n{fit}");
        let text = files::setup_text(output.path(), &vehicle, &comment, &overrides, &numbers)?;
        output.write(text).map_err(Failure::from_write_error)?;
    }
    printed
}
