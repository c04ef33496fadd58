//! The tables of a vehicle's wheels taken together, and what each axle derives from them.

use super::axle::AxleDesign;
use super::axle_spec::AxleSpec;
use super::braking::{BrakesSpec, ControllerSpec};
use super::geometry::LoadShares;
use super::kinematics::{Kinematics, KinematicsError};
use super::steering::Steering;
use super::steering_spec::SteeringSpec;
use super::tyre_shape::loaded_radius;
use crate::files::Check;
use crate::math::Vec3;
use crate::vehicle::powertrain::{DifferentialSpec, DriveUnitSpec};

/// The tables that describe the wheels of a vehicle or a trailer.
#[derive(Clone)]
pub struct WheeledSpec<'a> {
    pub axles: &'a [AxleSpec],
    pub steering: SteeringSpec,
    pub differential: DifferentialSpec,
    pub drive_units: &'a [DriveUnitSpec],
    pub brakes: BrakesSpec,
    /// The controller that works ABS and traction control from sensors. Without one they are ideal.
    pub controller: Option<ControllerSpec>,
    /// The chassis' centre of mass in the vehicle frame, m.
    pub centre_of_mass: Vec3,
}

impl WheeledSpec<'_> {
    /// Each axle's brake torque per wheel after the bias, and its load shares. Longitudinal load transfer is
    /// distributed as by springs of equal free length. Returns `None` if the brake bias cannot be applied.
    fn brake_torques_and_shares(&self) -> Option<Vec<(f64, LoadShares)>> {
        let torques = self.brakes.torques(self.axles, self.centre_of_mass.x)?;
        let sum =
            |of: &dyn Fn(&AxleSpec) -> f64| self.axles.iter().map(of).sum::<f64>().max(f64::MIN_POSITIVE);
        let spring_centre = self.axles.iter().map(|axle| axle.side_rate() * axle.position).sum::<f64>()
            / sum(&|axle| axle.side_rate());
        let pitch_stiffness =
            sum(&|axle| axle.side_rate() * (axle.position - spring_centre).powi(2)).max(1e-3);
        let load_shares = |(axle, &torque): (&AxleSpec, &f64)| {
            let transfer =
                self.centre_of_mass.z * axle.side_rate() * (axle.position - spring_centre) / pitch_stiffness;
            (
                torque,
                LoadShares {
                    load_transfer: transfer,
                    braking: torque * axle.wheels_per_side()
                        / sum(&|axle| axle.brake_torque * axle.wheels_per_side()),
                    driving: axle.drive_weight() / sum(&AxleSpec::drive_weight),
                },
            )
        };
        Some(self.axles.iter().zip(&torques).map(load_shares).collect())
    }

    /// Checks the rules that involve several tables. Each table must have passed its own validation.
    pub fn validate(&self, check: &mut Check) {
        let Some(all_shares) = self.brake_torques_and_shares() else {
            return check.require(
                "brakes.bias",
                false,
                "a `bias` needs a `brake_torque` both ahead of the centre of mass and behind it",
            );
        };
        for (index, (axle, (_, load_shares))) in self.axles.iter().zip(all_shares).enumerate() {
            check.in_table(&format!("axle.{index}.geometry"), |check| {
                axle.geometry.validate_on_axle(
                    &load_shares,
                    axle.track,
                    axle.suspension.beam.is_some(),
                    check,
                );
            });
        }
    }

    /// Checks the rules that depend on `loads`, each axle's static sprung load on one side, N. Call it only if
    /// `validate` has passed. It checks nothing until the tyre files have been read.
    pub fn validate_under(&self, loads: &[f64], check: &mut Check) {
        if !self.axles.iter().all(|axle| axle.tyre.is_loaded()) {
            return;
        }
        let designs = match self.designs(loads) {
            Ok(designs) => designs,
            Err((key, cause)) => return check.require(key.trim_end_matches('.'), false, cause),
        };
        for (index, (axle, design)) in self.axles.iter().zip(designs).enumerate() {
            check.in_table(&format!("axle.{index}.suspension"), |check| {
                axle.suspension_under(design.side_load).validate(check)
            });
            let Some(compliance) = &axle.compliance else { continue };
            check.in_table(&format!("axle.{index}.compliance"), |check| {
                compliance.validate_under(axle.wheel_load(design.side_load), design.radius, check)
            });
        }
    }

    /// Each axle's design under `loads`. The error holds a key within the vehicle's table, and the cause.
    pub(super) fn designs(&self, loads: &[f64]) -> Result<Vec<AxleDesign>, KinematicsError> {
        debug_assert!(loads.len() >= self.axles.len(), "every axle needs a static load");
        let (ackermann, count) = (Steering::new(&self.steering, self.axles).ackermann, self.axles.len());
        let starts_group = |index: &usize| !self.axles[*index].suspension.tandem;
        let design = |(index, (brake_torque, load_shares)): (usize, (f64, LoadShares))| {
            let (axle, side_load) = (&self.axles[index], loads[index]);
            let (tyre, load) = axle.tyre_and_static_load(side_load, 1.0);
            let radius = loaded_radius(&tyre, load);
            let kinematics = Kinematics::new(axle, &load_shares, radius, &ackermann)
                .map_err(|(key, cause)| (format!("axle.{index}.{key}"), cause))?;
            let load_group = (0..=index).rfind(starts_group).unwrap_or(0)
                ..(index + 1..count).find(starts_group).unwrap_or(count);
            Ok(AxleDesign { side_load, radius, brake_torque, load_shares, kinematics, load_group })
        };
        self.brake_torques_and_shares()
            .expect("a validated bias")
            .into_iter()
            .enumerate()
            .map(design)
            .collect()
    }
}
