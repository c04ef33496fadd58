//! Plausibility checks: warnings about settings that can be simulated but are unrealistic.

use super::powertrain::{GearboxSpec, SourceSpec};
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
        if let Some(gearbox) = &self.gearbox {
            check_gearbox(gearbox, &self.first_source(), &mut warn);
        }
        check_engine(&self.own_source(), &mut warn);
        for (index, unit) in self.drive_unit.iter().enumerate() {
            let mut warn = |is_suspect: bool, key: &str, cause: String| {
                warn(is_suspect, &format!("drive_unit.{index}.{key}"), cause)
            };
            unit.gearbox().into_iter().for_each(|gearbox| check_gearbox(gearbox, &unit.source(), &mut warn));
            check_engine(&unit.source(), &mut warn);
        }

        for (index, axle) in self.axle.iter().enumerate() {
            let key = format!("axle.{index}.geometry");
            let cause = "with a `linkage`, only `camber` and `toe` of `geometry` apply";
            warn(axle.linkage.is_some() && axle.geometry.is_more_than_alignment(), &key, cause.into());
            let cause = "the `kinematics` tables take the place of the slopes in `geometry`";
            warn(axle.kinematics.is_some() && axle.geometry.has_slopes(), &key, cause.into());
            for (linkage, tyre) in axle.linkage.iter().zip(self.tyre(index)) {
                for (key, cause) in linkage.warnings(tyre.radius) {
                    warn(true, &format!("axle.{index}.linkage.{key}"), cause);
                }
            }
        }
        self.check_trailers(figures, &mut warn);
        if let Some(battery) = &self.battery {
            let cause = format!(
                "the battery holds only {:.2e} kWh; a plain number is in joules",
                battery.capacity / 3.6e6
            );
            warn(battery.capacity < 10.0 * figures.mass, "battery.capacity", cause);
        }
        let cause = format!(
            "the vehicle has only {:.0} W; a plain number for a power is in watts",
            figures.peak_power
        );
        warn(figures.peak_power < 0.2 * figures.mass, "chassis.mass", cause);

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
            .chain(self.trailer.iter().flat_map(|trailer| &trailer.axle))
            .map(|axle| axle.brake_torque)
            .chain(self.tracks.iter().map(|tracks| tracks.sprocket.brake_torque));
        let braking = 2.0 * torques.sum::<f64>() / figures.rolling_radius / (figures.mass * GRAVITY);
        let key = if self.tracks.is_some() { "tracks.sprocket.brake_torque" } else { "axle.0.brake_torque" };
        warn(braking < 0.25, key, format!("the brakes can decelerate the vehicle at only {braking:.2} g"));
        warnings
    }

    fn check_trailers(&self, figures: &Figures, warn: &mut impl FnMut(bool, &str, String)) {
        let units = std::iter::once(&self.chassis).chain(self.trailer.iter().map(|trailer| &trailer.chassis));
        for (index, (trailer, ahead)) in self.trailer.iter().zip(units).enumerate() {
            let [rise, length] = trailer.coupling_mismatch(ahead);
            let cause = format!(
                "the coupling and its hitch differ in height by {:.2} m, so the trailer will not rest level",
                rise.abs()
            );
            warn(rise.abs() > 0.03 * length, &format!("trailer.{index}.coupling"), cause);
            let cause =
                "the trailer lifts its hitch, and will sway; move its centre of mass ahead of its axles";
            warn(
                figures.trailers[index].coupling_load < 0.0,
                &format!("trailer.{index}.chassis.centre_of_mass"),
                cause.into(),
            );
        }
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
}

/// `source` is the first engine or motor that drives `gearbox`.
fn check_gearbox(gearbox: &GearboxSpec, source: &SourceSpec, warn: &mut impl FnMut(bool, &str, String)) {
    let limit = source.limit_rpm();
    for (index, (&up, &down)) in gearbox.upshift_rpm.iter().zip(&gearbox.downshift_rpm).enumerate() {
        warn(
            up >= 0.995 * limit,
            &format!("gearbox.upshift_rpm.{index}"),
            format!("the limiter keeps the engine below {up} rpm, so the gearbox never shifts up"),
        );
        let low_landings: Vec<f64> =
            gearbox.ratios.windows(2).map(|pair| up * pair[1] / pair[0]).filter(|&rpm| rpm < down).collect();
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
    let Some(engine) = source.engine else { return };
    let lugs = gearbox.downshift_rpm.iter().any(|&rpm| rpm < engine.idle_rpm);
    warn(
        lugs,
        "gearbox.downshift_rpm",
        "the gearbox shifts down only once the engine is below its idle speed".into(),
    );
}

fn check_engine(source: &SourceSpec, warn: &mut impl FnMut(bool, &str, String)) {
    let Some(engine) = source.engine else { return };
    let (limit, peak_torque) = (engine.limit_rpm, engine.torque.peak());
    let slips = source.clutch.is_some_and(|clutch| clutch.max_torque < peak_torque);
    warn(
        slips,
        "clutch.max_torque",
        format!("the clutch slips under the engine's peak torque of {peak_torque:.0} N·m"),
    );
    let never_engages = source.clutch.and_then(|clutch| clutch.launch_rpm).is_some_and(|rpm| rpm >= limit);
    warn(
        never_engages,
        "clutch.launch_rpm",
        "`launch_rpm` is not below the engine's `limit_rpm`, so the clutch cannot engage fully at launch"
            .into(),
    );
    let is_out_of_range =
        source.converter.is_some_and(|converter| !(engine.idle_rpm..limit).contains(&converter.stall_rpm));
    warn(
        is_out_of_range,
        "converter.stall_rpm",
        "the stall speed is not between the engine's `idle_rpm` and `limit_rpm`".into(),
    );
}
