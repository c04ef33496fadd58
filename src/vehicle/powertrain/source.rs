//! A power source: an engine with its clutch or converter, or a motor. It drives a gearbox's input shaft.

use super::DriveConditions;
use super::clutch::{Clutch, ClutchSpec};
use super::converter::{Converter, ConverterSpec};
use super::engine::{Engine, EngineDemand, EngineSpec};
use super::gearbox::Gearbox;
use super::motor::{Motor, MotorSpec};
use crate::files::{Check, Validate};
use crate::math::{Curve, RPM};
use crate::physics::dynamics::Shaft;
use crate::physics::{Id, SaveState, StateReader, World};
use crate::vehicle::DriverInput;

/// The tables that describe one power source. Once validated, it has either an engine or a motor.
#[derive(Clone, Copy)]
pub struct SourceSpec<'a> {
    pub engine: Option<&'a EngineSpec>,
    pub motor: Option<MotorSpec>,
    pub clutch: Option<&'a ClutchSpec>,
    pub converter: Option<&'a ConverterSpec>,
}

impl SourceSpec<'_> {
    /// Whether none of the tables is given.
    pub fn is_absent(&self) -> bool {
        self.engine.is_none() && self.motor.is_none() && self.clutch.is_none() && self.converter.is_none()
    }

    pub fn limit_rpm(&self) -> f64 {
        self.engine
            .map(|engine| engine.limit_rpm)
            .or(self.motor.map(|motor| motor.limit_rpm))
            .unwrap_or_default()
    }

    /// Full-throttle torque, as `[rpm, N·m]` points.
    pub fn torque_curve(&self) -> Curve {
        let Some(motor) = self.motor else {
            return self.engine.map(|engine| engine.torque.clone()).unwrap_or_default();
        };
        let speeds = (0..=40).map(|step| motor.limit_rpm * f64::from(step) / 40.0);
        Curve { points: speeds.map(|rpm| [rpm, motor.available_torque(rpm * RPM)]).collect() }
    }

    pub fn peak_torque(&self) -> f64 {
        self.torque_curve().peak()
    }

    /// The greatest shaft power below the rev limit, W.
    pub fn peak_power(&self) -> f64 {
        if let Some(motor) = self.motor {
            return motor.max_power.min(motor.max_torque * motor.limit_rpm * RPM);
        }
        let torque = self.torque_curve();
        let speeds = (0..=1000).map(|step| self.limit_rpm() * f64::from(step) / 1000.0);
        speeds.map(|rpm| torque.at(rpm) * rpm * RPM).fold(0.0, f64::max)
    }
}

impl Validate for SourceSpec<'_> {
    fn validate(&self, check: &mut Check) {
        check.require(
            "motor",
            self.engine.is_some() != self.motor.is_some(),
            "the power comes from either an [engine] or a [motor]: give one of them, and any more as a [[drive_unit]] each",
        );
        self.engine.into_iter().for_each(|engine| check.table("engine", engine));
        check.table("motor", &self.motor);
        self.clutch.into_iter().for_each(|clutch| check.table("clutch", clutch));
        self.converter.into_iter().for_each(|converter| check.table("converter", converter));
        let Some(engine) = self.engine else {
            let given = [("clutch", self.clutch.is_some()), ("converter", self.converter.is_some())];
            return given.into_iter().for_each(|(key, is_given)| {
                check.require(key, !is_given, format!("[{key}] needs an [engine], not a [motor]"))
            });
        };
        let cause = "the engine drives through either a [clutch] or a [converter]: give one of them";
        check.require("converter", self.clutch.is_some() != self.converter.is_some(), cause);
        let launch_rpm = self.clutch.and_then(|clutch| clutch.launch_rpm);
        check.require(
            "clutch.launch_rpm",
            launch_rpm.is_none_or(|rpm| rpm >= 1.2 * engine.idle_rpm),
            "`launch_rpm` must be at least 20% above the engine's `idle_rpm`",
        );
    }
}

#[derive(Clone)]
pub enum PowerSource {
    WithClutch(Engine, Clutch),
    WithConverter(Engine, Converter),
    Electric(Motor),
}

impl PowerSource {
    /// `engine` is the one built from `spec`, if that has one, and `input` is the gearbox's input shaft.
    pub fn build(spec: &SourceSpec, engine: Option<Engine>, input: Id<Shaft>, world: &mut World) -> Self {
        match (engine, spec.clutch, spec.converter) {
            (Some(engine), Some(clutch), _) => {
                let clutch = Clutch::build(clutch, &engine.spec, [engine.shaft, input], world);
                Self::WithClutch(engine, clutch)
            }
            (Some(engine), _, Some(converter)) => {
                let converter = Converter::build(converter, &engine.spec, [engine.shaft, input], world);
                Self::WithConverter(engine, converter)
            }
            _ => Self::Electric(Motor::build(&spec.motor.expect("a validated source"), input, world)),
        }
    }

    pub fn motor(&self) -> Option<&Motor> {
        if let Self::Electric(motor) = self { Some(motor) } else { None }
    }

    pub fn motor_mut(&mut self) -> Option<&mut Motor> {
        if let Self::Electric(motor) = self { Some(motor) } else { None }
    }

    /// The shaft of the engine or motor, and its speed at the rev limit in rad/s.
    pub fn shaft_and_limit(&self) -> (Id<Shaft>, f64) {
        match self {
            Self::WithClutch(engine, _) | Self::WithConverter(engine, _) => {
                (engine.shaft, engine.spec.limit_rpm * RPM)
            }
            Self::Electric(motor) => (motor.shaft, motor.spec.limit_rpm * RPM),
        }
    }

    /// Steady-state torque into the gearbox in `gear`, with the input shaft at `rpm`, N·m.
    pub fn steady_torque(&self, throttle: f64, gear: i32, rpm: f64) -> f64 {
        match self {
            Self::WithClutch(engine, _) => engine.spec.steady_torque(throttle, rpm),
            Self::WithConverter(Engine { spec, .. }, converter) => {
                converter.steady_torque(gear, rpm, spec.limit_rpm, |rpm| spec.steady_torque(throttle, rpm))
            }
            Self::Electric(motor) => motor.drive_torque(throttle, rpm * RPM),
        }
    }

    /// Sets this step's torque and coupling capacities. `gearbox` has already selected its gear.
    #[inline]
    pub fn update(
        &mut self,
        input: &DriverInput,
        conditions: &DriveConditions,
        gearbox: &Gearbox,
        world: &mut World,
    ) {
        let rpms = [self.shaft_and_limit().0, gearbox.input].map(|shaft| world[shaft].speed / RPM);
        let (gear, shift_target_rpm) = (gearbox.gear(), gearbox.shift_target_rpm());
        let demand = EngineDemand {
            throttle: conditions.throttle,
            min_rpm_fraction: conditions.min_rpm_fraction,
            shift_target_rpm,
            may_stall: false,
        };
        match self {
            Self::WithClutch(engine, clutch) => {
                // With a manual clutch the engine can stall, and does not match revs during a shift. It
                // restarts in neutral or with the clutch pedal down.
                let manual_demand = EngineDemand {
                    shift_target_rpm: None,
                    may_stall: gear != 0 && input.clutch < 0.9,
                    ..demand
                };
                engine.update(if clutch.is_manual() { &manual_demand } else { &demand }, world);
                clutch.update(
                    input,
                    conditions.traction_factor,
                    rpms,
                    gear,
                    shift_target_rpm.is_some(),
                    world,
                );
            }
            Self::WithConverter(engine, converter) => {
                engine.update(&demand, world);
                converter.update(rpms, gear, shift_target_rpm.is_some(), world);
            }
            Self::Electric(motor) => {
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

    /// Returns the last step's net work at the shaft, and its heat in the clutch or converter, J.
    #[inline]
    pub fn after_solve(&mut self, world: &World) -> (f64, f64) {
        match self {
            Self::WithClutch(engine, clutch) => (engine.work(world), world.dissipated_energy(clutch.plates)),
            Self::WithConverter(engine, converter) => (engine.work(world), converter.heat(world)),
            Self::Electric(motor) => (motor.after_solve(world), 0.0),
        }
    }

    /// Net torque in the last step, after friction or regeneration, N·m.
    pub fn net_torque(&self, world: &World) -> f64 {
        match self {
            Self::WithClutch(engine, _) | Self::WithConverter(engine, _) => {
                engine.torque + world[engine.friction].torque
            }
            Self::Electric(motor) => motor.torque + world[motor.generator].torque,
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
