//! A profile's `[[device]]` tables: wheels, pedal sets and shifters, read without a pad's filters.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::files::{Check, Range, Validate};
use crate::input::Action;
use crate::input::axis::AxisSpec;
use crate::vehicle::Gear;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct DeviceSpec {
    /// Vendor and product, as `046d:c24f`.
    pub id: String,
    #[serde(default)]
    pub name: String,
    /// A pad gives less lock at speed, and keeps the gamepad's bindings for all that is not set here.
    #[serde(default)]
    pub pad: bool,
    /// From lock to lock, rad.
    pub rotation: Option<f64>,
    /// What its motor gives at full strength, N·m. With none it gets no force; below zero turns the force round.
    pub peak_torque: Option<f64>,
    #[serde(default)]
    pub axis: Vec<AxisSpec>,
    /// Key codes: by what they do, and by the gear that an H-pattern shifter holds with them.
    #[serde(default)]
    pub buttons: BTreeMap<Action, u16>,
    #[serde(default)]
    pub gears: BTreeMap<String, u16>,
}

impl DeviceSpec {
    /// Of two with that id, the first.
    pub fn find<'a>(specs: &'a [Self], id: &str) -> Option<&'a Self> {
        specs.iter().find(|spec| spec.id.eq_ignore_ascii_case(id))
    }

    /// Whether the gamepad's own binding for this must give way.
    pub fn covers(&self, action: Action) -> bool {
        let name =
            if matches!(action, Action::Left | Action::Right) { "steering".into() } else { action.name() };
        self.buttons.contains_key(&action) || self.axis.iter().any(|axis| axis.control == name)
    }
}

pub fn device_id(vendor: u16, product: u16) -> String {
    format!("{vendor:04x}:{product:04x}")
}

impl Validate for DeviceSpec {
    fn validate(&self, check: &mut Check) {
        let number = |text| u16::from_str_radix(text, 16).ok();
        let id = self
            .id
            .split_once(':')
            .and_then(|(vendor, product)| Some(device_id(number(vendor)?, number(product)?)));
        check.require(
            "id",
            id.is_some_and(|id| id.eq_ignore_ascii_case(&self.id)),
            "an id is as `grouser devices` prints it, such as \"046d:c24f\"",
        );
        check.if_given("rotation", self.rotation, Range(0.1, 60.0));
        check.if_given("peak_torque", self.peak_torque.map(f64::abs), Range(0.1, 300.0));
        check.tables("axis", &self.axis);
        for gear in self.gears.keys() {
            check.require(
                &format!("gears.{gear}"),
                Gear::parse(gear).is_some(),
                "a gear is a number, D, N or R",
            );
        }
    }
}
