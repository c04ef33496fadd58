//! `grouser fmu`: writes a co-simulation FMU.

use std::path::PathBuf;

use super::model_args::ModelArgs;
use super::{Failure, print_result};
use crate::app::{DEFAULT_RUN_SCENARIO, number_in};
use crate::files::{InputError, Outputs, Replaces};
use crate::fmu::{FmiVersion, Fmu, find_library, parameter, signal_variables};
use crate::sim::{DEFAULT_RATE_HZ, RATES_HZ, Scenario, Simulation};

#[derive(clap::Args)]
pub struct FmuArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// File to write
    #[arg(long, value_name = "FILE.fmu")]
    output: PathBuf,
    /// Version of the FMI standard
    #[arg(long, alias = "fmi-version", default_value = "3")]
    fmi: FmiVersion,
    /// Make these keys parameters, as in vehicle.chassis.mass,initial_speed
    #[arg(long = "parameter", value_name = "KEY", value_delimiter = ',')]
    parameters: Vec<String>,
    /// Give the FMU only these inputs and outputs, as in throttle,brake,vx [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    signals: Vec<String>,
    /// Physics steps per simulated second; each communication step must be a whole number of them
    #[arg(long, value_name = "HZ", default_value_t = DEFAULT_RATE_HZ, allow_negative_numbers = true, value_parser = number_in(RATES_HZ))]
    rate: f64,
    /// Replace an existing file
    #[arg(long, alias = "force")]
    overwrite: bool,
}

pub fn fmu(args: &FmuArgs, json: bool) -> Result<(), Failure> {
    let (path, library) = (args.output.display().to_string(), find_library()?);
    if !args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fmu")) {
        return Err(InputError::new(format!("cannot write {path}: an FMU's name must end in .fmu")).into());
    }
    let scenario = Scenario::load(&args.model.selection(), DEFAULT_RUN_SCENARIO)?;
    let mut output = Outputs::new(args.overwrite).claim(&args.output, Replaces::Nothing)?;
    let simulation = Simulation::new(&scenario, args.rate)?;
    let mut variables = signal_variables(&scenario, &simulation, &args.signals)?;
    for key in args.parameters.iter().collect::<std::collections::BTreeSet<_>>() {
        variables.push(parameter(key, &scenario)?);
    }
    let (count, fmu) =
        (variables.len(), Fmu { version: args.fmi, scenario: &scenario, simulation: &simulation, variables });
    let archive = fmu.pack(library).map_err(|cause| Failure::Run(format!("cannot write {path}: {cause}")))?;
    output.write(archive).map_err(Failure::from_write_error)?;
    print_result(
        json,
        &serde_json::json!({ "output": path, "variables": count }),
        format!("saved {path}, with {count} variables"),
    )
}
