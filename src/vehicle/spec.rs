//! The top level of the vehicle file: loading, validation and static loads. Each part's table is defined in
//! that part's module.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::brake_actuator::BrakeActuatorSpec;
use super::chassis::ChassisSpec;
use super::powertrain::{
    ClutchSpec, ConverterSpec, DifferentialSpec, EngineSpec, GearboxSpec, MotorSpec, PowertrainSpec,
};
use super::sensors::SensorsSpec;
use super::statics::{self, Station};
use super::tracked::{TrackMotor, TracksSpec};
use super::turret::{MountSpec, ShellSpec};
use super::tyre::Tyre;
use super::wheeled::{self, AxleSpec, BrakesSpec, ControllerSpec, SteeringSpec, WheeledSpec};
use crate::files::{Check, Document, Format, InputError, Kind, Location, Override, Schema, Validate};
use crate::math::Vec2;
use crate::physics::GRAVITY;

/// The contents of a vehicle file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VehicleSpec {
    /// Version of the file format.
    #[schemars(extend("x-default" = "1"))]
    #[serde(default, rename = "format")]
    _format: Format,
    /// Base vehicle to inherit from: a built-in name or a path. This file then lists only what it changes.
    #[serde(rename = "extends")]
    _extends: Option<String>,
    /// Keys of the base vehicle to leave out, as in `["clutch", "axle.0.geometry"]`.
    #[serde(rename = "remove")]
    _remove: Option<Vec<String>>,
    /// Name of the vehicle in tables and reports.
    #[schemars(extend("x-default" = "the file's name"))]
    pub name: Option<String>,
    /// One-line description of the vehicle.
    #[serde(default)]
    pub description: String,
    /// The sprung body: its mass, shapes and aerodynamic drag.
    pub(super) chassis: ChassisSpec,
    /// A combustion engine. It drives through a clutch or a converter.
    pub(super) engine: Option<EngineSpec>,
    /// An electric motor, in place of an engine and its clutch or converter. With `motor-per-track` steering,
    /// it describes each of the two motors.
    pub(super) motor: Option<MotorSpec>,
    /// A dry clutch between the engine and the gearbox.
    pub(super) clutch: Option<ClutchSpec>,
    /// A torque converter between the engine and the gearbox.
    pub(super) converter: Option<ConverterSpec>,
    /// Gear ratios, final drive and automatic shift points.
    pub(super) gearbox: GearboxSpec,
    /// Default settings for every differential: across each driven axle, and between driven axles.
    pub(super) differential: Option<DifferentialSpec>,
    /// Steering system. Only for wheeled vehicles.
    steering: Option<SteeringSpec>,
    /// Brake bias, ABS and traction control. Only for wheeled vehicles.
    brakes: Option<BrakesSpec>,
    /// The lag and rate limits with which each wheel's or track's brake follows a `brake_demand` signal.
    pub(super) brake_actuator: Option<BrakeActuatorSpec>,
    /// Works ABS, traction control and stability control from the sensors, in place of the ideal ABS and
    /// traction control. It needs the `imu`, `wheel_speed` and `steering` sensors, and a brake on each wheel.
    controller: Option<ControllerSpec>,
    /// Sensors, each with its own rate, delay and errors.
    pub(super) sensors: Option<SensorsSpec>,
    /// The axles of a wheeled vehicle: 2 to 32 of them, listed from front to back.
    #[serde(default)]
    pub(super) axle: Vec<AxleSpec>,
    /// Tracked running gear, in place of axles.
    pub(super) tracks: Option<TracksSpec>,
    /// A turret, which traverses on the chassis.
    pub(super) turret: Option<MountSpec>,
    /// A gun, which elevates on the turret.
    pub(super) gun: Option<MountSpec>,
    /// The shell that the gun fires. Without one, the gun does not fire.
    pub(super) shell: Option<ShellSpec>,
}

impl VehicleSpec {
    /// Reads and validates a vehicle file, with the tyre files and the glTF model that it names.
    pub fn load(location: &Location, overrides: Vec<Override>) -> Result<Self, InputError> {
        Self::read(&Self::open(location, overrides)?)
    }

    /// Opens a vehicle file and merges in the files that it extends, without deserialising it.
    pub fn open(location: &Location, overrides: Vec<Override>) -> Result<Document, InputError> {
        Document::open(location, overrides)?.extended(Kind::Vehicle, Self::schema())
    }

    pub fn schema() -> &'static Schema {
        static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::of::<VehicleSpec>("A grouser vehicle"));
        &SCHEMA
    }

    /// Deserialises and validates an opened document, and loads the files that it names.
    pub fn read(document: &Document) -> Result<Self, InputError> {
        let mut spec: Self = document.parse()?;
        spec.name.get_or_insert_with(|| document.location().stem());
        for (index, axle) in spec.axle.iter_mut().enumerate() {
            axle.tyre.load(document, &format!("axle.{index}.tyre"))?;
        }
        document.validate(&spec)?;
        spec.chassis.load(document, "chassis").map(|()| spec)
    }

    pub fn has_hitch(&self) -> bool {
        self.chassis.hitch.is_some()
    }

    /// The left tyre of an axle, or `None` if there is no such axle.
    pub fn tyre(&self, axle: usize) -> Option<Tyre> {
        Some(self.axle.get(axle)?.tyre_and_static_load(self.static_loads()[axle], 1.0).0)
    }

    pub(super) fn wheeled(&self) -> WheeledSpec<'_> {
        WheeledSpec {
            axles: &self.axle,
            steering: self.steering.unwrap_or_default(),
            differential: self.differential.unwrap_or_default(),
            brakes: self.brakes.unwrap_or_default(),
            controller: self.controller,
            centre_of_mass: self.chassis.centre_of_mass.into(),
        }
    }

    pub(super) fn powertrain(&self) -> PowertrainSpec<'_> {
        PowertrainSpec {
            engine: self.engine.as_ref(),
            motor: self.combined_motor(),
            clutch: self.clutch.as_ref(),
            converter: self.converter.as_ref(),
            gearbox: &self.gearbox,
            vehicle_mass: self.figures().mass,
            drag_area: self.chassis.drag_area,
        }
    }

    /// The motor of each track, if each has its own.
    pub(super) fn track_motor(&self) -> Option<TrackMotor> {
        let motor =
            self.motor.filter(|_| self.tracks.as_ref().is_some_and(TracksSpec::has_motor_per_track))?;
        Some(TrackMotor { motor, ratio: self.gearbox.ratios.first()? * self.gearbox.final_drive })
    }

    /// The motor, or the one that has the torque and power of both tracks' motors. Those add their rotors'
    /// inertia to their sprockets, so it has none of its own.
    pub(super) fn combined_motor(&self) -> Option<MotorSpec> {
        self.motor.map(|motor| if self.track_motor().is_some() { motor.pair() } else { motor })
    }

    pub fn forward_gears(&self) -> usize {
        self.gearbox.ratios.len()
    }

    /// The lowest usable step rate, Hz. Below it a track shoe turns too far round a wheel in one step.
    pub fn min_rate_hz(&self) -> f64 {
        if self.tracks.is_some() { 500.0 } else { 0.0 }
    }

    /// The `[x, y]` of each tyre or road wheel relative to the chassis' centre of mass, m.
    pub fn footprint(&self) -> Vec<Vec2> {
        let [x, y, _] = self.chassis.centre_of_mass;
        let sides =
            |station: Station| [0.5, -0.5].map(|side| Vec2::new(station.x - x, side * station.track - y));
        self.stations().into_iter().flat_map(sides).collect()
    }

    /// The static load at each wheel of one side, N: the spring force on an axle, or the load that a road
    /// wheel puts on the track.
    pub(super) fn static_loads(&self) -> Vec<f64> {
        let mounts = self.turret.iter().chain(&self.gun).map(|mount| (mount.mass, mount.centre_of_mass[0]));
        let running_gear =
            self.tracks.iter().map(|tracks| (tracks.carried_mass(), tracks.mean_road_wheel_x()));
        let masses: Vec<_> =
            mounts.chain(running_gear).chain([(self.chassis.mass, self.chassis.centre_of_mass[0])]).collect();
        statics::static_loads(&masses, &self.stations())
    }

    fn stations(&self) -> Vec<Station> {
        let road_wheels = self.tracks.iter().flat_map(|tracks| {
            let station = |&x: &f64| Station {
                x,
                track: tracks.tread,
                stiffness: tracks.road_wheels.stiffness,
                is_tandem: false,
            };
            tracks.road_wheels.positions.iter().map(station)
        });
        self.axle.iter().map(Station::from).chain(road_wheels).collect()
    }

    /// Checks that the road wheels' springs resist a small pitch more than the hull's weight drives it.
    fn validate_pitch_stability(&self, check: &mut Check) {
        let Some(tracks) = &self.tracks else { return };
        let (wheels, middle) = (&tracks.road_wheels, tracks.mean_road_wheel_x());
        let wheel_rate = wheels.stiffness / wheels.arm[0].powi(2);
        let restoring: f64 = wheels.positions.iter().map(|x| 2.0 * wheel_rate * (x - middle).powi(2)).sum();
        let toppling = self.chassis.mass * GRAVITY * (self.chassis.centre_of_mass[2] - tracks.wheel_height());
        let cause = format!(
            "with this `arm` and `stiffness`, the springs resist pitch with {restoring:.3e} N·m/rad, \
             but the hull's weight tips it with {toppling:.3e}; shorten the arms or stiffen the springs"
        );
        check.require("tracks.road_wheels.arm", restoring > toppling, cause);
    }

    fn validate_electronics(&self, check: &mut Check) {
        check.table("brake_actuator", &self.brake_actuator);
        check.table("sensors", &self.sensors);
        check.table("controller", &self.controller);
        if self.controller.is_some() {
            let has_sensors = self.sensors.as_ref().is_some_and(|sensors| {
                sensors.imu.is_some() && sensors.wheel_speed.is_some() && sensors.steering.is_some()
            });
            let cause = "a [controller] needs [sensors.imu], [sensors.wheel_speed] and [sensors.steering]";
            check.require("controller", has_sensors, cause);
            let torques = self.wheeled().brakes.torques(&self.axle, self.chassis.centre_of_mass[0]);
            let has_brakes = torques.into_iter().flatten().all(|torque| torque > 0.0);
            check.require("controller", has_brakes, "a [controller] needs a `brake_torque` on every axle");
        }
    }

    fn validate_powertrain(&self, check: &mut Check) {
        check.require(
            "motor",
            self.engine.is_some() != self.motor.is_some(),
            "a vehicle has either an [engine] or a [motor]: give one of them",
        );
        check.table("engine", &self.engine);
        check.table("motor", &self.motor);
        check.table("clutch", &self.clutch);
        check.table("converter", &self.converter);
        check.table("gearbox", &self.gearbox);
        if self.tracks.as_ref().is_some_and(TracksSpec::has_motor_per_track) {
            let cause = "`motor-per-track` steering needs a [motor], not an [engine]";
            check.require("tracks.steering.kind", self.motor.is_some(), cause);
            let is_single_speed =
                self.gearbox.ratios == [self.gearbox.reverse] && self.gearbox.low_range.is_none();
            let cause =
                "with a motor for each track, give one ratio, the same for `reverse`, and no `low_range`";
            check.require("gearbox.ratios", is_single_speed, cause);
        }
        let Some(engine) = &self.engine else {
            let given = [("clutch", self.clutch.is_some()), ("converter", self.converter.is_some())];
            return given.into_iter().for_each(|(key, is_given)| {
                check.require(key, !is_given, format!("[{key}] needs an [engine], not a [motor]"))
            });
        };
        let cause = "the engine drives through either a [clutch] or a [converter]: give one of them";
        check.require("converter", self.clutch.is_some() != self.converter.is_some(), cause);
        let is_launch_rpm_valid = self
            .clutch
            .as_ref()
            .and_then(|clutch| clutch.launch_rpm)
            .is_none_or(|rpm| rpm >= 1.2 * engine.idle_rpm);
        check.require(
            "clutch.launch_rpm",
            is_launch_rpm_valid,
            "`launch_rpm` must be at least 20% above the engine's `idle_rpm`",
        );
    }
}

impl Validate for VehicleSpec {
    fn validate(&self, check: &mut Check) {
        check.table("chassis", &self.chassis);
        self.validate_powertrain(check);
        check.table("brakes", &self.brakes);
        check.table("differential", &self.differential);
        check.table("steering", &self.steering);
        check.table("turret", &self.turret);
        check.table("gun", &self.gun);
        check.require("gun", self.gun.is_none() || self.turret.is_some(), "a [gun] needs a [turret]");
        check.table("shell", &self.shell);
        check.require("shell", self.shell.is_none() || self.gun.is_some(), "a [shell] needs a [gun]");
        check.require(
            "tracks",
            self.axle.is_empty() == self.tracks.is_some(),
            "a vehicle runs on either [[axle]]s or [tracks]: give one of them",
        );
        for (key, is_given) in [
            ("steering", self.steering.is_some()),
            ("differential", self.differential.is_some()),
            ("brakes", self.brakes.is_some()),
            ("controller", self.controller.is_some()),
            ("sensors.steering", self.sensors.as_ref().is_some_and(|sensors| sensors.steering.is_some())),
        ] {
            let cause = format!("[{key}] is for wheels; a tracked vehicle has [tracks.steering]");
            check.require(key, !is_given || self.tracks.is_none(), cause);
        }
        self.validate_electronics(check);
        check.table("tracks", &self.tracks);
        if self.tracks.is_some() && check.is_ok() {
            self.validate_pitch_stability(check);
        }
        if self.tracks.is_none() {
            wheeled::validate_axles(&self.axle, 2, check);
            check.require("axle", self.axle.iter().any(|axle| axle.driven), "no axle has `driven = true`");
            check.require(
                "axle",
                self.axle.iter().filter(|axle| !axle.suspension.tandem).count() > 1,
                "a tandem pivots freely, so the vehicle needs at least one more axle",
            );
            if check.is_ok() {
                self.wheeled().validate(check);
            }
        }
        let all_loaded = self.static_loads().iter().all(|&load| load > 0.0);
        check.require(
            "chassis.centre_of_mass",
            all_loaded,
            "the centre of mass is so far to one end that an axle would lift",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::mutation::assert_no_mistake_is_misread;

    #[test]
    fn no_mistake_in_a_built_in_vehicle_is_misread() {
        assert_no_mistake_is_misread::<VehicleSpec>(Kind::Vehicle, Some(VehicleSpec::schema()));
    }
}
