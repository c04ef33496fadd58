//! Plausibility checks: warnings about settings that can be simulated but are unrealistic.

use super::{Figures, VehicleSpec};
use crate::physics::GRAVITY;

/// Pairs of a key's path and the warning about it.
type Warnings = Vec<(String, String)>;

impl VehicleSpec {
    pub fn warnings(&self, figures: &Figures) -> Warnings {
        let mut warnings = Vec::new();
        let mut warn = |is_suspect: bool, key: &str, cause: String| {
            warnings.extend(is_suspect.then(|| (key.into(), cause)))
        };
        self.check_springs(figures, &mut warn);
        self.check_powertrain(figures, &mut warn);

        let [roll, pitch, yaw] = self.chassis.inertia;
        let largest = roll.max(pitch).max(yaw);
        warn(
            2.0 * largest > 1.02 * (roll + pitch + yaw),
            "chassis.inertia",
            "one moment of inertia exceeds the sum of the other two, which is physically impossible".into(),
        );
        let gyration_ratio = (yaw / self.chassis.mass).sqrt() / figures.length;
        warn(
            !(0.1..0.6).contains(&gyration_ratio),
            "chassis.inertia",
            format!(
                "the yaw radius of gyration is {gyration_ratio:.2} of the vehicle's length; about 0.3 is typical"
            ),
        );
        warn(figures.ride_height <= 0.0, "chassis.shape", "the bodywork reaches the ground".into());
        let stability_factor = self.static_stability_factor();
        warn(
            stability_factor < 0.35,
            "chassis.centre_of_mass",
            format!("the vehicle would roll over at {stability_factor:.2} g"),
        );
        let torques = self
            .axle
            .iter()
            .map(|axle| axle.brake_torque)
            .chain(self.tracks.iter().map(|tracks| tracks.sprocket.brake_torque));
        let braking = 2.0 * torques.sum::<f64>() / figures.rolling_radius / (figures.mass * GRAVITY);
        let key = if self.tracks.is_some() { "tracks.sprocket.brake_torque" } else { "axle.0.brake_torque" };
        warn(braking < 0.25, key, format!("the brakes can decelerate the vehicle at only {braking:.2} g"));
        warnings
    }

    fn check_springs(&self, figures: &Figures, warn: &mut impl FnMut(bool, &str, String)) {
        for (index, axle) in figures.axles.iter().enumerate() {
            let table = if self.tracks.is_some() {
                "tracks.road_wheels".into()
            } else {
                format!("axle.{index}.suspension")
            };
            let (stiffness, damping) = (format!("{table}.stiffness"), format!("{table}.damping"));
            warn(
                axle.bottoming_load < 1.25,
                &stiffness,
                format!(
                    "the springs of axle {index} bottom out at {:.2} g; stiffen them, or give them more travel",
                    axle.bottoming_load
                ),
            );
            warn(
                !(0.5..5.0).contains(&axle.ride_frequency),
                &stiffness,
                format!(
                    "axle {index} has a ride frequency of {:.2} Hz; 1 to 3 Hz is typical",
                    axle.ride_frequency
                ),
            );
            warn(
                !(0.08..1.5).contains(&axle.damping_ratio),
                &damping,
                format!(
                    "axle {index} has a damping ratio of {:.2}; 0.2 to 0.7 is typical",
                    axle.damping_ratio
                ),
            );
            let deflection_ratio = self.tyre(index).map_or(0.0, |tyre| axle.tyre_deflection / tyre.radius);
            warn(
                deflection_ratio > 0.2,
                &format!("axle.{index}.tyre"),
                format!(
                    "the tyres of axle {index} are deflected by {:.0}% of their radius at rest",
                    100.0 * deflection_ratio
                ),
            );
        }
    }

    fn check_powertrain(&self, figures: &Figures, warn: &mut impl FnMut(bool, &str, String)) {
        let (gearbox, limit) = (&self.gearbox, self.limit_rpm());
        for (index, (&up, &down)) in gearbox.upshift_rpm.iter().zip(&gearbox.downshift_rpm).enumerate() {
            warn(
                up >= 0.995 * limit,
                &format!("gearbox.upshift_rpm.{index}"),
                format!("the limiter keeps the engine below {up} rpm, so the gearbox never shifts up"),
            );
            let low_landings: Vec<f64> = gearbox
                .ratios
                .windows(2)
                .map(|pair| up * pair[1] / pair[0])
                .filter(|&rpm| rpm < down)
                .collect();
            // The wide steps between the low gears of a normal gearbox can land below the downshift point,
            // and the shift logic guards against hunting there. So warn only if most upshifts do.
            let cause = format!(
                "the shift points hunt: {} of the upshifts at {up} rpm land below the downshift point of {down} rpm",
                low_landings.len()
            );
            warn(
                2 * low_landings.len() > gearbox.ratios.len() - 1,
                &format!("gearbox.downshift_rpm.{index}"),
                cause,
            );
        }
        let Some(engine) = &self.engine else { return };
        let lugs = gearbox.downshift_rpm.iter().any(|&rpm| rpm < engine.idle_rpm);
        warn(
            lugs,
            "gearbox.downshift_rpm",
            "the gearbox shifts down only once the engine is below its idle speed".into(),
        );
        let slips = self.clutch.as_ref().is_some_and(|clutch| clutch.max_torque < figures.peak_torque);
        warn(
            slips,
            "clutch.max_torque",
            format!("the clutch slips under the engine's peak torque of {:.0} N·m", figures.peak_torque),
        );
        let never_engages =
            self.clutch.as_ref().and_then(|clutch| clutch.launch_rpm).is_some_and(|rpm| rpm >= limit);
        warn(
            never_engages,
            "clutch.launch_rpm",
            "`launch_rpm` is not below the engine's `limit_rpm`, so the clutch cannot engage fully at launch"
                .into(),
        );
        let is_out_of_range = self
            .converter
            .as_ref()
            .is_some_and(|converter| !(engine.idle_rpm..limit).contains(&converter.stall_rpm));
        warn(
            is_out_of_range,
            "converter.stall_rpm",
            "the stall speed is not between the engine's `idle_rpm` and `limit_rpm`".into(),
        );
    }
}
