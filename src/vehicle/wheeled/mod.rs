//! Running gear of any number of axles, each steered or not and driven or not.

mod axle;
mod driveline;
mod steering;
mod suspension;
mod tyre;
mod tyre_contact;
mod wheel;

use self::axle::Axle;
pub use self::axle::{AxleSpec, validate_axles};
use self::driveline::Driveline;
use self::steering::Steering;
pub use self::steering::SteeringSpec;
use super::chassis::Chassis;
use super::powertrain::Outputs;
use super::{Channels, DriverInput, VehicleSpec};
use crate::physics::World;
use crate::visual::Visual;

#[derive(Clone)]
pub struct Wheeled {
    axles: Vec<Axle>,
    steering: Steering,
    driveline: Driveline,
}

impl Wheeled {
    pub fn build(
        spec: &VehicleSpec,
        loads: &[f64],
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let build = |(index, (axle, &load))| Axle::build(axle, index, load, chassis, world, visuals);
        let axles: Vec<Axle> = spec.axle.iter().zip(loads).enumerate().map(build).collect();
        let driveline = Driveline::build(&spec.differential.unwrap_or_default(), &axles, world);
        Self {
            axles,
            steering: Steering::new(&spec.steering.clone().unwrap_or_default(), &spec.axle),
            driveline,
        }
    }

    pub fn driven_shafts(&self) -> Outputs {
        self.driveline.outputs.clone()
    }

    pub fn rolling_radius(&self) -> f64 {
        self.driveline.rolling_radius
    }

    pub fn before_solve(&mut self, input: &DriverInput, drive_torque: f64, world: &mut World) {
        self.steering.update(input.steering, world.dt);
        self.driveline.update(drive_torque, &mut self.axles, world);
        self.axles.iter_mut().for_each(|axle| axle.before_solve(input, &self.steering, world));
    }

    pub fn after_solve(&mut self, world: &World) {
        self.axles.iter_mut().flat_map(|axle| &mut axle.wheels).for_each(|wheel| wheel.after_solve(world));
    }

    pub fn steering_torque(&self) -> f64 {
        let steered = self.axles.iter().filter(|axle| axle.spec.steered);
        steered.map(|axle| self.steering.torque(axle.spec.position, axle.side_force())).sum()
    }

    pub fn report(&self, world: &World, channel: &mut impl Channels) {
        self.axles.iter().flat_map(|axle| &axle.wheels).for_each(|wheel| wheel.report(world, channel));
        channel(format_args!("steering_torque"), self.steering_torque());
    }
}
