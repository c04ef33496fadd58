//! `grouser dbc`: writes the DBC file of the default CAN messages, or checks a map.

use std::path::PathBuf;

use serde_json::json;

use super::model_args::ModelArgs;
use super::{Failure, print_result};
use crate::app::DEFAULT_RUN_SCENARIO;
use crate::can::{Plan, default_dbc};
use crate::files::{Location, Outputs, Replaces};
use crate::sim::{DEFAULT_RATE_HZ, Scenario, Simulation};

#[derive(clap::Args)]
pub struct DbcArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// Write to this file, instead of to stdout
    #[arg(long, value_name = "FILE.dbc")]
    output: Option<PathBuf>,
    /// Check this map against its DBC file and the vehicle, and list its messages
    #[arg(long, value_name = "FILE.toml", conflicts_with = "output")]
    can_map: Option<PathBuf>,
    /// Replace an existing file
    #[arg(long, alias = "force")]
    overwrite: bool,
}

pub fn dbc(args: &DbcArgs, json: bool) -> Result<(), Failure> {
    let simulation = Simulation::unsettled(
        &Scenario::load(&args.model.selection(), DEFAULT_RUN_SCENARIO)?,
        DEFAULT_RATE_HZ,
    )?;
    let plan = Plan::new(args.can_map.as_ref().map(Location::disk).as_ref(), None, &simulation)?;
    let mut result = json!({ "sent": plan.sent.len(), "received": plan.received.len(), "bitrate": plan.bitrate, "load": plan.load() });
    if args.can_map.is_some() {
        let lines =
            [("send", &plan.sent), ("receive", &plan.received)].into_iter().flat_map(|(verb, messages)| {
                messages.iter().map(move |message| {
                    let cycle =
                        message.cycle.map_or("on events".into(), |cycle| format!("every {} ms", cycle * 1e3));
                    let signals: Vec<&str> =
                        message.bindings.iter().map(|binding| &*binding.summary).collect();
                    format!(
                        "{verb} {} (0x{:X}) {cycle}: {}\n",
                        message.name,
                        message.pages[0].id.number,
                        signals.join(", ")
                    )
                })
            });
        return print_result(json, &result, lines.collect::<String>() + &plan.to_string());
    }
    let text = default_dbc(simulation.signals());
    let Some(path) = &args.output else {
        result["dbc"] = text.as_str().into();
        return print_result(json, &result, text);
    };
    Outputs::new(args.overwrite)
        .claim(path, Replaces::Nothing)?
        .write(text)
        .map_err(Failure::from_write_error)?;
    result["output"] = path.display().to_string().into();
    print_result(json, &result, format!("saved {}: {plan}", path.display()))
}
