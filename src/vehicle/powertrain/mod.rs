//! The powertrain, from the engine or motor to the driven shafts. Every part is a shaft or a constraint row
//! in the physics solver, so engine braking, wheelspin and locked brakes need no special handling.
//!
//! ```text
//! engine -- clutch or converter -- input shaft -- gear -- mean speed of the driven shafts
//!                        or motor --'
//! ```

mod brake;
mod clutch;
mod converter;
mod differential;
mod engine;
mod gearbox;
mod gearbox_spec;
mod motor;
mod road_load;
mod shift_map;
mod upshift;

pub use self::brake::Brake;
use self::clutch::Clutch;
pub use self::clutch::ClutchSpec;
use self::converter::Converter;
pub use self::converter::ConverterSpec;
pub use self::differential::{Differential, DifferentialSpec};
pub use self::engine::EngineSpec;
use self::engine::{Engine, EngineDemand};
use self::gearbox::Gearbox;
pub use self::gearbox_spec::GearboxSpec;
use self::motor::Motor;
pub use self::motor::MotorSpec;
use self::road_load::RoadLoad;
use super::energy::EnergyLedger;
use super::{DriverInput, Gear};
use crate::math::RPM;
use crate::physics::dynamics::{Body, Shaft};
use crate::physics::{Id, SaveState, StateReader, World, save_state};
use crate::signals::{Direction, SignalList};

/// Output shafts, each with its share of the torque. The shares sum to 1. The same weights give the shafts'
/// mean speed, so a constraint on that mean acts as an open differential.
pub type OutputShafts = Vec<(Id<Shaft>, f64)>;

/// What drives the gearbox's input shaft.
#[derive(Clone)]
enum PowerSource {
    WithClutch(Engine, Clutch),
    WithConverter(Engine, Converter),
    Electric(Motor),
}

impl PowerSource {
    /// Steady-state torque into the gearbox in `gear`, with the input shaft at `rpm`, N·m.
    fn steady_torque(&self, throttle: f64, gear: i32, rpm: f64) -> f64 {
        match self {
            Self::WithClutch(engine, _) => engine.spec.steady_torque(throttle, rpm),
            Self::WithConverter(Engine { spec, .. }, converter) => {
                converter.steady_torque(gear, rpm, spec.limit_rpm, |rpm| spec.steady_torque(throttle, rpm))
            }
            Self::Electric(motor) => motor.drive_torque(throttle, rpm * RPM),
        }
    }
}

impl SaveState for PowerSource {
    fn save(&self, out: &mut Vec<u64>) {
        match self {
            Self::WithClutch(engine, _) => engine.save(out),
            Self::WithConverter(engine, converter) => {
                engine.save(out);
                converter.save(out);
            }
            Self::Electric(motor) => motor.save(out),
        }
    }

    fn load(&mut self, from: &mut StateReader) {
        match self {
            Self::WithClutch(engine, _) => engine.load(from),
            Self::WithConverter(engine, converter) => {
                engine.load(from);
                converter.load(from);
            }
            Self::Electric(motor) => motor.load(from),
        }
    }
}

/// The running gear's inputs to the powertrain for one step.
#[derive(Clone, Copy)]
pub struct DriveConditions {
    /// Forward speed relative to the surface under the vehicle, m/s.
    pub speed: f64,
    /// Effective radius of the driven wheels or sprockets, m.
    pub rolling_radius: f64,
    /// Throttle that reaches the engine, for example after traction control. Gear selection still uses the
    /// pedal's position.
    pub throttle: f64,
    /// Minimum engine speed, as a fraction of the range from idle to the rev limit.
    pub min_rpm_fraction: f64,
    /// The fraction of an electric motor's drive torque that is not needed for steering.
    pub torque_fraction: f64,
}

/// The tables of a vehicle file that make up its powertrain.
pub struct PowertrainSpec<'a> {
    pub engine: Option<&'a EngineSpec>,
    pub motor: Option<MotorSpec>,
    pub clutch: Option<&'a ClutchSpec>,
    pub converter: Option<&'a ConverterSpec>,
    pub gearbox: &'a GearboxSpec,
    /// Total mass of the vehicle, for the automatic gearbox's road load estimate, kg.
    pub vehicle_mass: f64,
    /// Drag coefficient times frontal area, for the road load estimate, m².
    pub drag_area: f64,
}

/// A power source and its gearbox. Differentials and brakes belong to the running gear.
#[derive(Clone)]
pub struct Powertrain {
    source: PowerSource,
    gearbox: Gearbox,
}

save_state!(Powertrain { source, gearbox });

impl Powertrain {
    /// `housing` is the body that takes the gearbox's reaction torque.
    pub fn build(spec: &PowertrainSpec, housing: Id<Body>, outputs: OutputShafts, world: &mut World) -> Self {
        let engine = spec.engine.map(|engine| Engine::build(engine, world));
        let inertia = spec.gearbox.inertia + spec.motor.map_or(0.0, |motor| motor.inertia);
        let input = world.add(Shaft::new("gearbox input", inertia));
        let peak_torque = engine
            .as_ref()
            .map(|engine| engine.spec.torque.peak())
            .or(spec.motor.map(|motor| motor.max_torque));
        let source = match (engine, spec.clutch, spec.converter, spec.motor) {
            (Some(engine), Some(clutch), ..) => {
                let clutch = Clutch::build(clutch, &engine.spec, [engine.shaft, input], world);
                PowerSource::WithClutch(engine, clutch)
            }
            (Some(engine), _, Some(converter), _) => {
                let converter = Converter::build(converter, &engine.spec, [engine.shaft, input], world);
                PowerSource::WithConverter(engine, converter)
            }
            (.., motor) => {
                PowerSource::Electric(Motor::build(&motor.expect("a validated powertrain"), input, world))
            }
        };
        Self {
            source,
            gearbox: Gearbox::build(
                spec.gearbox,
                peak_torque.unwrap_or_default(),
                RoadLoad::new(spec.vehicle_mass, spec.drag_area),
                input,
                outputs,
                housing,
                world,
            ),
        }
    }

    /// Adds a trailer's mass, in kg, to the automatic gearbox's road load estimate.
    pub fn add_towed_mass(&mut self, mass: f64) {
        self.gearbox.road_load.mass += mass;
    }

    pub fn transfer_state_from(&mut self, old: &Self, world: &mut World) {
        if std::mem::discriminant(&self.source) == std::mem::discriminant(&old.source) {
            world.copy_state(&old.source, &mut self.source);
        }
        self.gearbox.transfer_state_from(&old.gearbox, world);
    }

    /// Engages the gear for cruising at `road_speed`, m/s, and spins every shaft up to match. If that is past
    /// the rev limit, the error is the road speed at that limit.
    pub fn start_rolling(
        &mut self,
        lever: Gear,
        road_speed: f64,
        rolling_radius: f64,
        world: &mut World,
    ) -> Result<(), f64> {
        self.gearbox.start_rolling(lever, road_speed, rolling_radius, world);
        let ((source, limit), input_speed) = (self.power_take_off(), world[self.gearbox.input].speed);
        world[source].speed = world[source].speed.max(input_speed);
        if input_speed <= limit { Ok(()) } else { Err(road_speed * limit / input_speed) }
    }

    pub fn select_gear(&mut self, gear: i32, world: &mut World) {
        self.gearbox.engage(gear.clamp(-1, self.gearbox.top_gear()), world);
    }

    /// Selects the gear, and sets this step's engine torque and coupling capacities.
    pub fn update(&mut self, input: &DriverInput, conditions: &DriveConditions, world: &mut World) {
        let input_torque = |gear, rpm| self.source.steady_torque(input.throttle, gear, rpm);
        self.gearbox.update(input, conditions.speed, conditions.rolling_radius, input_torque, world);
        let rpms = [self.power_take_off().0, self.gearbox.input].map(|shaft| world[shaft].speed / RPM);
        let (gear, shift_target_rpm) = (self.gearbox.gear(), self.gearbox.shift_target_rpm());
        let demand = EngineDemand {
            throttle: conditions.throttle,
            min_rpm_fraction: conditions.min_rpm_fraction,
            shift_target_rpm,
            may_stall: false,
        };
        match &mut self.source {
            PowerSource::WithClutch(engine, clutch) => {
                // With a manual clutch the engine can stall, and does not match revs during a shift. It
                // restarts in neutral or with the clutch pedal down.
                let manual_demand = EngineDemand {
                    shift_target_rpm: None,
                    may_stall: gear != 0 && input.clutch < 0.9,
                    ..demand
                };
                engine.update(if clutch.is_manual() { &manual_demand } else { &demand }, world);
                clutch.update(input, rpms, gear, shift_target_rpm.is_some(), world);
            }
            PowerSource::WithConverter(engine, converter) => {
                engine.update(&demand, world);
                converter.update(rpms, gear, shift_target_rpm.is_some(), world);
            }
            PowerSource::Electric(motor) => {
                let throttle = match (shift_target_rpm, gear) {
                    (Some(_), _) => 0.0,
                    (None, 0) => {
                        motor.governed_throttle(conditions.min_rpm_fraction, conditions.throttle, world)
                    }
                    _ => conditions.throttle,
                };
                motor.update(throttle, conditions.torque_fraction, world)
            }
        }
    }

    pub fn after_solve(&mut self, ledger: &mut EnergyLedger, world: &World) {
        let (work, heat) = match &mut self.source {
            PowerSource::WithClutch(engine, clutch) => {
                (engine.work(world), world.dissipated_energy(clutch.plates))
            }
            PowerSource::WithConverter(engine, converter) => (engine.work(world), converter.heat(world)),
            PowerSource::Electric(motor) => (motor.after_solve(world), 0.0),
        };
        ledger.engine += work;
        ledger.driveline += heat + self.gearbox.heat(world);
    }

    /// Draws from the battery, if there is one, the `work` that the motors did outside the gearbox, J.
    pub fn add_motor_work(&mut self, work: f64, ledger: &mut EnergyLedger) {
        if let PowerSource::Electric(motor) = &mut self.source {
            motor.extra_work = work;
            ledger.engine += work;
        }
    }

    /// The mean speed of the driven shafts, rad/s.
    pub fn output_speed(&self, world: &World) -> f64 {
        self.gearbox.output_speed(world)
    }

    /// Total torque on the driven shafts in the last step, N·m.
    pub fn output_torque(&self, world: &World) -> f64 {
        self.gearbox.output_torque(world)
    }

    /// The shaft of the engine or motor, and its speed at the rev limit in rad/s.
    pub fn power_take_off(&self) -> (Id<Shaft>, f64) {
        match &self.source {
            PowerSource::WithClutch(engine, _) | PowerSource::WithConverter(engine, _) => {
                (engine.shaft, engine.spec.limit_rpm * RPM)
            }
            PowerSource::Electric(motor) => (motor.shaft, motor.spec.limit_rpm * RPM),
        }
    }

    pub fn engine_rpm(&self, world: &World) -> f64 {
        world[self.power_take_off().0].speed / RPM
    }

    /// Net torque of the engine or motor in the last step, after friction or regeneration, N·m.
    pub fn engine_torque(&self, world: &World) -> f64 {
        match &self.source {
            PowerSource::WithClutch(engine, _) | PowerSource::WithConverter(engine, _) => {
                engine.torque + world[engine.friction].torque
            }
            PowerSource::Electric(motor) => motor.torque + world[motor.generator].torque,
        }
    }

    /// Net energy drawn from the battery so far, J. `None` unless the vehicle is electric.
    pub fn battery_energy(&self) -> Option<f64> {
        if let PowerSource::Electric(motor) = &self.source { Some(motor.battery_energy) } else { None }
    }

    pub fn signals() -> SignalList<Self> {
        let gear = "Reading gives the engaged gear: -1 is reverse, 0 neutral and 1 first. Writing sets the gear lever, where 127 selects automatic.";
        SignalList::<Self>::new("Powertrain")
            .input(
                "gear",
                super::InputOverrides::GEAR_SLOT,
                Direction::Both,
                Gear::SIGNAL_RANGE,
                gear,
                |powertrain, _| powertrain.gear().into(),
            )
            .output("engine_rpm", "rpm", "Speed of the engine or motor.", Self::engine_rpm)
    }

    /// The battery's signal, or an empty list unless the vehicle is electric.
    pub fn battery_signals(&self) -> SignalList<Self> {
        let list = SignalList::<Self>::new("Energy");
        if self.battery_energy().is_none() {
            return list;
        }
        list.output(
            "energy_battery",
            "J",
            "Energy drawn from the battery, less that recovered by regenerative braking.",
            |powertrain, _| powertrain.battery_energy().unwrap_or_default(),
        )
    }

    pub fn gear(&self) -> i32 {
        self.gearbox.gear()
    }

    pub fn is_in_low_range(&self) -> bool {
        self.gearbox.is_in_low_range
    }

    pub fn forward_gears(&self) -> i32 {
        self.gearbox.top_gear()
    }
}
