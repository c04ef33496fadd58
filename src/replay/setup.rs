//! A replay's setup: the files and arguments that its simulation is built from, and the names of the bodies,
//! shafts and channels in its stored poses and telemetry.

use std::sync::Arc;

use super::{ENGINE, FORMAT, messages};
use crate::files::{Bundle, Contents, FileName};
use crate::physics::match_by_name;
use crate::sim::{Error, Scenario, Selection, Simulation};

/// The in-memory form of a `/setup` message.
pub struct Setup {
    /// The message with its `files` left empty. The files are in the bundle of `selection`.
    pub(super) header: messages::Setup,
    pub selection: Selection,
}

impl Setup {
    /// Describes `simulation`, which must have just been built from `scenario`.
    pub fn new(scenario: &Scenario, simulation: &Simulation) -> Arc<Self> {
        let (selection, world) = (scenario.selection.clone(), simulation.world());
        let header = messages::Setup {
            step: 0,
            format: FORMAT,
            engine: ENGINE,
            version: env!("CARGO_PKG_VERSION").into(),
            rate_hz: simulation.rate_hz(),
            scenario: selection.scenario.clone().unwrap_or_default(),
            vehicle: selection.vehicle.clone().unwrap_or_default(),
            terrain: selection.terrain.clone().unwrap_or_default(),
            inputs: selection.inputs.clone().unwrap_or_default(),
            overrides: selection.overrides.iter().map(|setting| setting.text.clone()).collect(),
            files: Vec::new(),
            bodies: world.bodies().iter().map(|body| body.name.to_string()).collect(),
            carriers: simulation
                .parent_chassis()
                .iter()
                .map(|body| body.map_or(-1, |body| body as i32))
                .collect(),
            soft_bodies: world.soft().bodies.iter().map(|body| body.name.to_string()).collect(),
            shafts: world.shafts().iter().map(|shaft| shaft.name.to_string()).collect(),
            channels: simulation.output_names().to_vec(),
        };
        Arc::new(Self { header, selection })
    }

    /// Builds the message, with only the files that are not in `known` already. `known` holds the files of
    /// the earlier setups, and this setup's files are added to it.
    pub(super) fn encode(&self, step: u64, known: &mut Contents) -> messages::Setup {
        let mut files = Vec::new();
        for (name, contents) in self.selection.files.contents() {
            if known.get(&name) != Some(&contents) {
                let path = name.path.to_string_lossy().replace('\\', "/");
                files.push(messages::File { path, is_builtin: name.is_builtin, contents: contents.to_vec() });
                known.insert(name, contents);
            }
        }
        messages::Setup { step, files, ..self.header.clone() }
    }

    /// The inverse of `encode`. The message's files are added to `known`, and the setup gets all of those.
    pub(super) fn decode(mut header: messages::Setup, known: &mut Contents) -> Result<Self, String> {
        for messages::File { path, is_builtin, contents } in std::mem::take(&mut header.files) {
            known.insert(FileName { is_builtin, path: path.into() }, Arc::new(contents));
        }
        let carriers_come_first =
            (0..).zip(&header.carriers).all(|(body, carrier)| (-1..body).contains(carrier));
        if !carriers_come_first || header.carriers.len() != header.bodies.len() {
            return Err("its list of bodies does not match its list of reference frames".into());
        }
        let given = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
        let selection = Selection {
            scenario: Some(header.scenario.clone()),
            vehicle: given(&header.vehicle),
            terrain: given(&header.terrain),
            inputs: given(&header.inputs),
            overrides: header.overrides.iter().map(|text| text.parse()).collect::<Result<_, _>>()?,
            files: Bundle::sealed(known.clone()),
        };
        Ok(Self { header, selection })
    }

    /// Loads the recorded scenario, with the vehicle, terrain and overrides of `changes` applied.
    pub fn scenario(&self, changes: &Selection) -> Result<Scenario, Error> {
        let selection =
            if changes.has_changes() { &self.selection.with_changes(changes) } else { &self.selection };
        Ok(Scenario::load(selection, "")?)
    }

    /// Builds the recorded simulation without settling it, for a snapshot or stored poses to overwrite.
    pub(super) fn unsettled(&self) -> Result<Simulation, Error> {
        Simulation::unsettled(&self.scenario(&Selection::default())?, self.header.rate_hz)
    }

    pub fn rate_hz(&self) -> f64 {
        self.header.rate_hz
    }

    pub fn engine(&self) -> u32 {
        self.header.engine
    }

    pub fn format(&self) -> u32 {
        self.header.format
    }

    /// The version of grouser that recorded the replay.
    pub fn version(&self) -> &str {
        &self.header.version
    }

    /// The names of the telemetry channels.
    pub fn channels(&self) -> &[String] {
        &self.header.channels
    }
}

/// Adds to `all` each of `channels` that it lacks, at or near its end.
pub fn add_new_channels(all: &mut Vec<String>, channels: &[String]) {
    let indices = match_by_name(channels, all);
    let has_same_last = indices.last().is_some_and(Option::is_some);
    let new = channels.iter().zip(indices).filter(|(_, index)| index.is_none()).map(|(name, _)| name.clone());
    // The last of `channels` must come last, since a telemetry file is recognised by it.
    let end = all.len() - usize::from(has_same_last);
    all.splice(end..end, new);
}
