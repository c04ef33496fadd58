//! From the engine to the driven shafts. Every part is a shaft or a row in the physics solver, so
//! engine braking, wheelspin and locked brakes need no code of their own.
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
use self::engine::{Demand, Engine};
use self::gearbox::Gearbox;
pub use self::gearbox_spec::GearboxSpec;
use self::motor::Motor;
pub use self::motor::MotorSpec;
use self::road_load::RoadLoad;
use super::energy::Ledger;
use super::{DriverInput, Gear};
use crate::math::RPM;
use crate::physics::dynamics::{Body, Shaft};
use crate::physics::{Id, SaveState, StateReader, World, save_state};
use crate::signals::{Direction, SignalList};

/// Shafts and their shares of a torque, which sum to 1. The same weights give their mean speed,
/// which is all that an open differential is.
pub type Outputs = Vec<(Id<Shaft>, f64)>;

#[derive(Clone)]
enum Source {
    WithClutch(Engine, Clutch),
    WithConverter(Engine, Converter),
    Electric(Motor),
}

impl Source {
    /// The steady torque that it gives the gearbox in `gear`, with the input shaft at `rpm`, N·m.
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

impl SaveState for Source {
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

/// What the running gear tells the powertrain in each step.
#[derive(Clone, Copy)]
pub struct Road {
    /// Forwards, over the surface under the vehicle, m/s.
    pub speed: f64,
    /// In m.
    pub rolling_radius: f64,
    /// What reaches the engine of the pedal, which still picks the gear.
    pub throttle: f64,
    /// The engine runs at least this share of the way from idle to its limit.
    pub min_revs: f64,
}

/// The tables of a vehicle file that make up its powertrain.
pub struct PowertrainSpec<'a> {
    pub engine: Option<&'a EngineSpec>,
    pub motor: Option<&'a MotorSpec>,
    pub clutch: Option<&'a ClutchSpec>,
    pub converter: Option<&'a ConverterSpec>,
    pub gearbox: &'a GearboxSpec,
    /// The whole vehicle's mass in kg and drag area in m², from which the automatic estimates the road load.
    pub vehicle_mass: f64,
    pub drag_area: f64,
}

#[derive(Clone)]
pub struct Powertrain {
    source: Source,
    gearbox: Gearbox,
}

save_state!(Powertrain { source, gearbox });

impl Powertrain {
    pub fn build(spec: &PowertrainSpec, housing: Id<Body>, outputs: Outputs, world: &mut World) -> Self {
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
                Source::WithClutch(engine, clutch)
            }
            (Some(engine), _, Some(converter), _) => {
                let converter = Converter::build(converter, &engine.spec, [engine.shaft, input], world);
                Source::WithConverter(engine, converter)
            }
            (.., motor) => {
                Source::Electric(Motor::build(motor.expect("a validated powertrain"), input, world))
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

    /// Tells the automatic of a trailer's mass, kg.
    pub fn add_towed_mass(&mut self, mass: f64) {
        self.gearbox.road_load.mass += mass;
    }

    pub fn transfer_state_from(&mut self, old: &Self, world: &mut World) {
        if std::mem::discriminant(&self.source) == std::mem::discriminant(&old.source) {
            world.copy_state(&old.source, &mut self.source);
        }
        self.gearbox.transfer_state_from(&old.gearbox, world);
    }

    pub fn select_gear(&mut self, gear: i32, world: &mut World) {
        self.gearbox.engage(gear.clamp(-1, self.gearbox.top_gear()), world);
    }

    pub fn update(&mut self, input: &DriverInput, road: &Road, world: &mut World) {
        let input_torque = |gear, rpm| self.source.steady_torque(input.throttle, gear, rpm);
        self.gearbox.update(input, road.speed, road.rolling_radius, input_torque, world);
        let rpms = [self.power_take_off().0, self.gearbox.input].map(|shaft| world[shaft].speed / RPM);
        let (gear, shift_target_rpm) = (self.gearbox.gear(), self.gearbox.shift_target_rpm());
        let demand =
            Demand { throttle: road.throttle, min_revs: road.min_revs, shift_target_rpm, may_stall: false };
        match &mut self.source {
            Source::WithClutch(engine, clutch) => {
                // A driver who has stalled presses the clutch or finds neutral, and starts it again.
                let by_hand =
                    Demand { shift_target_rpm: None, may_stall: gear != 0 && input.clutch < 0.9, ..demand };
                engine.update(if clutch.is_manual() { &by_hand } else { &demand }, world);
                clutch.update(input, rpms, gear, shift_target_rpm.is_some(), world);
            }
            Source::WithConverter(engine, converter) => {
                engine.update(&demand, world);
                converter.update(rpms, gear, shift_target_rpm.is_some(), world);
            }
            Source::Electric(motor) => {
                motor.update(if shift_target_rpm.is_some() || gear == 0 { 0.0 } else { road.throttle }, world)
            }
        }
    }

    pub fn after_solve(&mut self, ledger: &mut Ledger, world: &World) {
        let (work, heat) = match &mut self.source {
            Source::WithClutch(engine, clutch) => (engine.work(world), world.heat_of(clutch.plates)),
            Source::WithConverter(engine, converter) => (engine.work(world), converter.heat(world)),
            Source::Electric(motor) => (motor.after_solve(world), 0.0),
        };
        ledger.engine += work;
        ledger.driveline += heat + self.gearbox.heat(world);
    }

    /// On all the driven shafts together, in the last step, N·m.
    pub fn output_torque(&self, world: &World) -> f64 {
        self.gearbox.output_torque(world)
    }

    /// The engine's shaft, and its speed at the limiter in rad/s.
    pub fn power_take_off(&self) -> (Id<Shaft>, f64) {
        match &self.source {
            Source::WithClutch(engine, _) | Source::WithConverter(engine, _) => {
                (engine.shaft, engine.spec.limit_rpm * RPM)
            }
            Source::Electric(motor) => (motor.shaft, motor.spec.limit_rpm * RPM),
        }
    }

    pub fn engine_rpm(&self, world: &World) -> f64 {
        world[self.power_take_off().0].speed / RPM
    }

    pub fn engine_torque(&self, world: &World) -> f64 {
        match &self.source {
            Source::WithClutch(engine, _) | Source::WithConverter(engine, _) => {
                engine.torque + world[engine.friction].torque
            }
            Source::Electric(motor) => motor.drive + world[motor.generator].torque,
        }
    }

    /// Of an electric vehicle, J.
    pub fn battery_energy(&self) -> Option<f64> {
        if let Source::Electric(motor) = &self.source { Some(motor.battery_energy) } else { None }
    }

    pub fn signals() -> SignalList<Self> {
        let gear = "Read, the engaged gear: -1 is reverse and 0 neutral. Written, the lever: the same numbers, or 127 for automatic.";
        SignalList::<Self>::new("Powertrain")
            .input("gear", Direction::Both, Gear::SIGNAL_RANGE, gear, |powertrain, _| {
                powertrain.gear().into()
            })
            .output("engine_rpm", "rpm", "Speed of the engine or motor.", Self::engine_rpm)
    }

    /// Empty unless the vehicle is electric.
    pub fn battery_signals(&self) -> SignalList<Self> {
        let list = SignalList::<Self>::new("Energy");
        if self.battery_energy().is_none() {
            return list;
        }
        list.output(
            "energy_battery",
            "J",
            "Energy drawn from the battery, less what braking has returned.",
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
