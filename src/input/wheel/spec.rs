//! The control profile's `[[device]]` tables: calibrations of wheels, pedal sets and shifters, whose axes are
//! read raw, without the gamepad's dead zone and steering curve.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::files::{Check, Range, Validate};
use crate::input::Action;
use crate::input::axis::AxisSpec;
use crate::vehicle::Gear;

/// The calibration of one device, as `grouser calibrate` saves it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct DeviceSpec {
    /// The vendor and product ids in hexadecimal, such as `046d:c24f`.
    pub id: String,
    /// The name that messages use for the device.
    #[serde(default)]
    pub name: String,
    /// Whether the device is a gamepad. A gamepad gets less steering lock at speed, and keeps the `[gamepad]`
    /// bindings for every action that is not set here.
    #[serde(default)]
    pub pad: bool,
    /// The wheel's rotation from lock to lock, rad.
    pub rotation: Option<f64>,
    /// The motor's torque at full strength, N·m. Without it the device gets no force feedback. A negative
    /// value reverses the force.
    pub peak_torque: Option<f64>,
    #[serde(default)]
    pub axis: Vec<AxisSpec>,
    /// The key code of the button for each action.
    #[serde(default)]
    pub buttons: BTreeMap<Action, u16>,
    /// For an H-pattern shifter, the key code that is held down in each gear.
    #[serde(default)]
    pub gears: BTreeMap<String, u16>,
}

impl DeviceSpec {
    /// The first spec with this id, ignoring case.
    pub fn find<'a>(specs: &'a [Self], id: &str) -> Option<&'a Self> {
        specs.iter().find(|spec| spec.id.eq_ignore_ascii_case(id))
    }

    /// The vendor and product ids. `None` if `id` does not give them.
    pub fn numeric_id(&self) -> Option<[u16; 2]> {
        let (vendor, product) = self.id.split_once(':')?;
        Some([u16::from_str_radix(vendor, 16).ok()?, u16::from_str_radix(product, 16).ok()?])
    }

    /// This new calibration, with each control that it leaves out taken from the `earlier` one, unless the axis or the
    /// button has another use now.
    #[cfg(feature = "view")]
    pub fn completed_by(mut self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        let (axes, codes): (_, Vec<u16>) =
            (self.axis.clone(), self.buttons.values().chain(self.gears.values()).copied().collect());
        for axis in earlier
            .axis
            .iter()
            .filter(|old| axes.iter().all(|new| new.control != old.control && new.source != old.source))
        {
            if axis.control == "steering" {
                (self.pad, self.rotation, self.peak_torque) =
                    (earlier.pad, earlier.rotation, earlier.peak_torque);
            }
            self.axis.push(axis.clone());
        }
        for (&action, &code) in earlier.buttons.iter().filter(|(_, code)| !codes.contains(code)) {
            self.buttons.entry(action).or_insert(code);
        }
        for (gear, &code) in earlier.gears.iter().filter(|(_, code)| !codes.contains(code)) {
            self.gears.entry(gear.clone()).or_insert(code);
        }
        self
    }

    /// Whether this calibration maps `action` itself, and so replaces the `[gamepad]` binding for it.
    pub fn overrides(&self, action: Action) -> bool {
        let name =
            if matches!(action, Action::Left | Action::Right) { "steering".into() } else { action.name() };
        self.buttons.contains_key(&action) || self.axis.iter().any(|axis| axis.control == name)
    }
}

/// Formats vendor and product ids as in `046d:c24f`.
pub fn device_id(vendor: u16, product: u16) -> String {
    format!("{vendor:04x}:{product:04x}")
}

impl Validate for DeviceSpec {
    fn validate(&self, check: &mut Check) {
        let id = self.numeric_id().map(|[vendor, product]| device_id(vendor, product));
        check.require(
            "id",
            id.is_some_and(|id| id.eq_ignore_ascii_case(&self.id)),
            "`id` must be a vendor and product id as `grouser devices` prints it, such as \"046d:c24f\"",
        );
        check.within_if_given("rotation", self.rotation, Range(0.1, 60.0));
        check.within_if_given("peak_torque", self.peak_torque.map(f64::abs), Range(0.1, 300.0));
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

#[cfg(all(test, feature = "view"))]
mod tests {
    use super::*;

    #[test]
    fn a_new_calibration_keeps_what_it_skipped_unless_that_has_another_use() {
        let axis =
            |control: &str, source| AxisSpec { control: control.into(), source, ..AxisSpec::default() };
        let earlier = DeviceSpec {
            peak_torque: Some(2.5),
            axis: vec![axis("steering", 0), axis("throttle", 1), axis("brake", 2)],
            buttons: [(Action::Camera, 300), (Action::Pause, 301)].into(),
            ..DeviceSpec::default()
        };
        let new = DeviceSpec {
            axis: vec![axis("throttle", 2)],
            buttons: [(Action::ShiftUp, 301)].into(),
            ..DeviceSpec::default()
        };
        let DeviceSpec { peak_torque, axis: axes, buttons, .. } = new.completed_by(Some(&earlier));
        assert_eq!((peak_torque, axes), (Some(2.5), vec![axis("throttle", 2), axis("steering", 0)]));
        assert_eq!(buttons, [(Action::Camera, 300), (Action::ShiftUp, 301)].into());
    }
}
