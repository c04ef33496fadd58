//! The fixed figures of a vehicle that its maker would program into its brake controller.

use super::VehicleSpec;
use super::brake_actuator::BrakeActuatorSpec;
use super::wheeled::{Assists, ControllerSpec, Steering, rolling_radius};

/// What a controller knows of one axle, whose two wheels are alike.
#[derive(Clone, Copy)]
pub struct AxleCalibration {
    /// Whether the axle is ahead of the centre of mass.
    pub is_front: bool,
    pub is_driven: bool,
    pub track: f64,
    /// The tyres' static rolling radius, m.
    pub radius: f64,
    /// Each wheel's moment of inertia, kg·m².
    pub inertia: f64,
    /// Each brake's torque at full pedal, N·m.
    pub max_torque: f64,
}

#[derive(Clone)]
pub struct Calibration {
    pub controller: ControllerSpec,
    pub actuator: BrakeActuatorSpec,
    /// The assists that are on until the driver switches them.
    pub assists: Assists,
    /// The slip ratio that ABS and traction control aim for.
    pub slip: f64,
    pub yaw_inertia: f64,
    /// The path curvature per radian of the hand wheel, with no slip, 1/m.
    pub curvature_per_angle: f64,
    pub wheelbase: f64,
    pub axles: Vec<AxleCalibration>,
}

impl VehicleSpec {
    /// `None` unless the vehicle has a `[controller]`.
    pub fn calibration(&self) -> Option<Calibration> {
        let wheeled = self.wheeled();
        let (controller, steering) = (wheeled.controller?, Steering::new(&wheeled.steering, &self.axle));
        let torques = wheeled.brakes.torques(&self.axle, wheeled.centre_of_mass.x)?;
        let axles =
            self.axle.iter().zip(self.static_loads()).zip(torques).map(|((axle, load), max_torque)| {
                let (tyre, load) = axle.tyre_and_static_load(load, 1.0);
                AxleCalibration {
                    is_front: axle.position > wheeled.centre_of_mass.x,
                    is_driven: axle.driven,
                    track: axle.track,
                    radius: rolling_radius(&tyre, load),
                    inertia: axle.wheel.inertia,
                    max_torque,
                }
            });
        Some(Calibration {
            controller,
            actuator: self.brake_actuator.unwrap_or_default(),
            assists: Assists::of_file(&wheeled.brakes, Some(&controller)),
            slip: wheeled.brakes.slip,
            yaw_inertia: self.chassis.inertia[2],
            curvature_per_angle: 1.0 / (steering.spec.ratio * steering.ackermann.wheelbase),
            wheelbase: steering.ackermann.wheelbase,
            axles: axles.collect(),
        })
    }
}
