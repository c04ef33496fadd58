//! From the engine to the driven shafts. Every part is a shaft or a row in the physics solver, so
//! engine braking, wheelspin and locked brakes need no code of their own.
//!
//! ```text
//! engine -- clutch or converter -- input shaft -- gear -- mean speed of the driven shafts
//! ```

mod brake;
mod clutch;
mod converter;
mod differential;
mod engine;
mod gearbox;

pub use self::brake::Brake;
use self::clutch::Clutch;
pub use self::clutch::ClutchSpec;
use self::converter::Converter;
pub use self::converter::ConverterSpec;
pub use self::differential::{Differential, DifferentialSpec};
use self::engine::Engine;
pub use self::engine::EngineSpec;
use self::gearbox::Gearbox;
pub use self::gearbox::GearboxSpec;
use super::{DriverInput, VehicleSpec};
use crate::math::RPM;
use crate::physics::dynamics::{Body, Coupling, Shaft};
use crate::physics::{Id, World};

/// Shafts and their shares of a torque, which sum to 1. The same weights give their mean speed,
/// which is all that an open differential is.
pub type Outputs = Vec<(Id<Shaft>, f64)>;

#[derive(Clone)]
enum Launch {
    Clutch(Clutch),
    Converter(Converter),
}

#[derive(Clone)]
pub struct Powertrain {
    engine: Engine,
    launch: Launch,
    gearbox: Gearbox,
}

impl Powertrain {
    pub fn build(spec: &VehicleSpec, housing: Id<Body>, outputs: Outputs, world: &mut World) -> Self {
        let engine = Engine::build(&spec.engine, world);
        let input = world.system.shafts.add(Shaft::new("gearbox input", spec.gearbox.inertia));
        let coupling = world.system.couplings.add(Coupling::new(vec![(engine.shaft, 1.0), (input, -1.0)]));
        let launch = match (&spec.clutch, &spec.converter) {
            (Some(clutch), _) => Launch::Clutch(Clutch::new(clutch, &spec.engine, coupling)),
            (_, Some(converter)) => Launch::Converter(Converter::new(converter, &spec.engine, coupling)),
            (None, None) => unreachable!("a validated vehicle has one of the two"),
        };
        let gearbox = Gearbox::build(&spec.gearbox, &spec.engine, input, outputs, housing, world);
        Self { engine, launch, gearbox }
    }

    /// The engine runs at least `least_revs` of the way from idle to its limit.
    pub fn update(
        &mut self,
        input: &DriverInput,
        least_revs: f64,
        road_speed: f64,
        rolling_radius: f64,
        world: &mut World,
    ) {
        self.gearbox.update(input, road_speed, rolling_radius, world);
        let rpms = [self.engine.shaft, self.gearbox.input].map(|shaft| world[shaft].speed / RPM);
        let shift_target = self.gearbox.shift_target_rpm();
        self.engine.update(input.throttle, least_revs, shift_target, world);
        match &self.launch {
            Launch::Clutch(clutch) => {
                clutch.update(input, rpms, self.gearbox.gear(), shift_target.is_some(), world)
            }
            Launch::Converter(converter) => converter.update(rpms, self.gearbox.input, world),
        }
    }

    /// On all the driven shafts together, in the last step, N·m.
    pub fn output_torque(&self, world: &World) -> f64 {
        self.gearbox.output_torque(world)
    }

    /// The engine's shaft, and its speed at the limiter in rad/s.
    pub fn power_take_off(&self) -> (Id<Shaft>, f64) {
        (self.engine.shaft, self.engine.spec.limit_rpm * RPM)
    }

    pub fn engine_rpm(&self, world: &World) -> f64 {
        world[self.engine.shaft].speed / RPM
    }

    pub fn gear(&self) -> i32 {
        self.gearbox.gear()
    }

    pub fn forward_gears(&self) -> i32 {
        self.gearbox.top_gear()
    }
}
