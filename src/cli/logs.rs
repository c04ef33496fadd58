//! What `grouser compare` and `fit` share: loading the vehicle, the terrain and the logs, and writing the page.

use std::path::Path;

use super::Failure;
use super::lab_args::LabArgs;
use super::log_args::LogArgs;
use crate::console::say;
use crate::files::{Bundle, InputError, Kind, Location, Output, Outputs, Override, Replaces, unwritable};
use crate::lab::compare::{Comparison, LoggedDrive, page};
use crate::lab::log::{Log, Request};
use crate::sim::{DEFAULT_RATE_HZ, Scenario, Simulation, check_rate};
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

/// The key prefixes that `--set` accepts in these commands.
const SECTIONS: [&str; 2] = ["vehicle", "terrain"];
const DEFAULT_TERRAIN: &str = "flat";
/// The shortest time between restarts, s.
const MIN_WINDOW: f64 = 0.1;

/// A vehicle and a terrain, for which logs can be read.
pub struct Inputs<'a> {
    args: &'a LogArgs,
    pub vehicle: Location,
    /// The vehicle's `--set` overrides.
    pub overrides: Vec<Override>,
    pub spec: VehicleSpec,
    terrain: Terrain,
    /// Whether the user has chosen or changed the terrain, which then applies to a replay too.
    is_terrain_given: bool,
    /// A simulation that is never stepped, for its signals.
    pub model: Simulation,
}

impl<'a> Inputs<'a> {
    pub fn load(vehicle: &str, args: &'a LogArgs, lab: &LabArgs) -> Result<Self, Failure> {
        if let Some(window) = args.window.filter(|&window| window > 0.0 && window < MIN_WINDOW) {
            return Err(InputError::at(
                format!("a window is 0, or at least {MIN_WINDOW} s"),
                format!("--window {window}"),
            )
            .into());
        }
        let (folder, overrides) =
            (Location::working_folder(&Bundle::default()), lab.overrides_of("vehicle", &SECTIONS)?);
        let vehicle = Location::find(Kind::Vehicle, vehicle, Some(&folder))?;
        let spec = VehicleSpec::load(&vehicle, overrides.clone())?;
        check_rate(lab.rate, spec.min_rate_hz())?;
        let edits = lab.overrides_of("terrain", &SECTIONS)?;
        let is_terrain_given = args.terrain.is_some() || !edits.is_empty();
        let name = args.terrain.as_deref().unwrap_or(DEFAULT_TERRAIN);
        let terrain = Terrain::open(&Location::find(Kind::Terrain, name, Some(&folder))?, edits)?;
        let mut scenario = Scenario::from_terrain(terrain.clone());
        scenario.vehicle = Some(spec.clone());
        let model = Simulation::unsettled(&scenario, DEFAULT_RATE_HZ)?;
        Ok(Self { args, vehicle, overrides, spec, terrain, is_terrain_given, model })
    }

    /// Reads a log, and says what each of its columns was taken for.
    pub fn read_log(&self, path: &Path) -> Result<Log, Failure> {
        let request = Request {
            vehicle: &self.spec,
            signals: self.model.signals(),
            maps: &self.args.map,
            channels: &self.args.channel,
            follow_speed: self.args.follow_speed,
            span: [self.args.from.unwrap_or(0.0), self.args.to.unwrap_or(f64::INFINITY)],
        };
        let log = Log::load(path, &request)?;
        say!("{log}");
        Ok(log)
    }

    pub fn drive<'b>(&'b self, log: &'b Log) -> LoggedDrive<'b> {
        LoggedDrive::new(
            log,
            log.terrain.as_ref().filter(|_| !self.is_terrain_given).unwrap_or(&self.terrain),
        )
    }

    pub fn claim_page(&self, outputs: &mut Outputs) -> Result<Option<Output>, InputError> {
        self.args
            .html
            .as_ref()
            .map(|path| outputs.claim(path, Replaces::OwnKind(page::is_own_file)))
            .transpose()
    }

    /// Says each comparison's warnings, and writes the page if there is an `output` for it. See `page::html`.
    pub fn report(
        &self,
        output: Option<Output>,
        fit: Option<&str>,
        comparisons: &[(&Comparison, &str)],
    ) -> Result<(), Failure> {
        for (comparison, _) in comparisons {
            comparison
                .run_warnings()
                .iter()
                .for_each(|warning| say!("warning: {}: {warning}", comparison.source.name));
        }
        let Some(mut output) = output else { return Ok(()) };
        let page = page::html(self.spec.name.as_deref().unwrap_or_default(), fit, comparisons)
            .map_err(|error| unwritable(output.path(), error));
        page.and_then(|page| output.write(page)).map_err(Failure::from_write_error)
    }
}
