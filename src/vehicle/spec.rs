//! The top level of the vehicle file: loading, validation and static loads. Each part's table is defined in
//! that part's module.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::brake_actuator::BrakeActuatorSpec;
use super::chassis::ChassisSpec;
use super::coast_down::RoadLoadSpec;
use super::logger::LoggerSpec;
use super::powertrain::{
    BatterySpec, ClutchSpec, ConverterSpec, DifferentialSpec, DriveUnitSpec, EngineSpec, GearboxSpec,
    MotorSpec, SkidSteeringSpec, TorqueVectoringSpec,
};
use super::sensors::SensorsSpec;
use super::statics::{self, Station};
use super::tracked::TracksSpec;
use super::trailer::TrailerSpec;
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
    /// The road load A + B·v + C·v² from a coast-down test. It takes the place of `chassis.drag_area` and of the
    /// tyres' rolling resistance. Only for wheeled vehicles.
    road_load: Option<RoadLoadSpec>,
    /// A combustion engine. It drives through a clutch or a converter.
    pub(super) engine: Option<EngineSpec>,
    /// An electric motor, in place of an engine and its clutch or converter. With `motor-per-track` steering,
    /// it describes each of the two motors.
    pub(super) motor: Option<MotorSpec>,
    /// A dry clutch between the engine and the gearbox.
    pub(super) clutch: Option<ClutchSpec>,
    /// A torque converter between the engine and the gearbox.
    pub(super) converter: Option<ConverterSpec>,
    /// Gear ratios, final drive and automatic shift points. A vehicle that has only drive units at its axles or
    /// wheels has no gearbox.
    pub(super) gearbox: Option<GearboxSpec>,
    /// Engines and motors at the gearbox, at axles or at wheels, beside or in place of the engine or motor above.
    #[serde(default)]
    pub(super) drive_unit: Vec<DriveUnitSpec>,
    /// The battery that all the motors share. Without this table it never runs down, and has no power limit.
    pub(super) battery: Option<BatterySpec>,
    /// Turns the vehicle into a bend with a difference between the torques of its left and right wheel motors.
    pub(super) torque_vectoring: Option<TorqueVectoringSpec>,
    /// Settings for a wheeled vehicle that has no steered axle, and so steers by the speeds of its two sides.
    pub(super) skid_steering: Option<SkidSteeringSpec>,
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
    /// The data logger of the real vehicle, through which `compare` and `fit` view the simulation. It has no effect
    /// on driving.
    pub logger: Option<LoggerSpec>,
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
    /// The trailers that the vehicle tows, from front to back.
    #[serde(default)]
    pub(super) trailer: Vec<TrailerSpec>,
    /// Whether the springs are preloaded without the trailer: it is a scenario's, and on a ball.
    #[serde(skip)]
    sags_under_trailer: bool,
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
        for (index, trailer) in spec.trailer.iter_mut().enumerate() {
            trailer.load(document, &trailer_key(index))?;
        }
        document.validate(&spec)?;
        for (index, trailer) in spec.trailer.iter_mut().enumerate() {
            trailer.load_model(document, &trailer_key(index))?;
        }
        spec.chassis.load(document, "chassis")?;
        if let Some(key) =
            spec.road_load.and(spec.keys_replaced_by_road_load().find(|key| document.is_overridden(key)))
        {
            return Err(
                document.error(&key, format!("`{key}` has no effect, since [road_load] takes its place"))
            );
        }
        spec.apply_road_load();
        Ok(spec)
    }

    fn keys_replaced_by_road_load(&self) -> impl Iterator<Item = String> {
        let of_tyres = (0..self.axle.len()).map(|index| format!("axle.{index}.tyre.rolling_resistance"));
        of_tyres.chain(["chassis.drag_area".into()])
    }

    /// Sets the drag area and the tyres' rolling resistance from the `[road_load]` table, if there is one.
    fn apply_road_load(&mut self) {
        let Some(road_load) = self.road_load else { return };
        let axles = self.axle.iter().zip(self.loads_with(None));
        let weight =
            axles.map(|(axle, load)| axle.tyre_count() * axle.tyre_and_static_load(load, 1.0).1).sum();
        self.chassis.drag_area = road_load.drag_area();
        for axle in &mut self.axle {
            axle.tyre.from_road_load = Some(road_load.rolling_resistance(weight));
        }
    }

    /// This vehicle with one more trailer at the end of its chain.
    pub fn towing(&self, trailer: &TrailerSpec) -> Self {
        let hitch_x = self.chassis.hitch.unwrap_or_default()[0];
        Self {
            trailer: [&self.trailer[..], std::slice::from_ref(trailer)].concat(),
            sags_under_trailer: self.trailer.is_empty()
                && trailer.coupling_behind(&self.axle, hitch_x) == super::trailer::CouplingType::Ball,
            ..self.clone()
        }
    }

    /// Checks the vehicle and its trailers together. Each must have passed its own validation. `key_of` gives the
    /// path of a trailer's table.
    pub fn validate_combination(&self, key_of: impl Fn(usize) -> String, check: &mut Check) {
        TrailerSpec::validate_chain(&self.trailer, &self.chassis, &key_of, check);
        if !self.trailer.is_empty() && check.is_ok() {
            let all_loaded = self.static_loads().iter().all(|&load| load > 0.0);
            let cause = "the load at this coupling would lift an axle of the towing vehicle";
            check.require(&format!("{}.coupling", key_of(0)), all_loaded, cause);
        }
        if self.tracks.is_none() && check.is_ok() {
            self.wheeled().validate_under(&self.static_loads(), check);
        }
        if check.is_ok() {
            for (index, (trailer, loads)) in
                self.trailer.iter().zip(TrailerSpec::static_loads(&self.trailer)).enumerate()
            {
                check.in_table(&key_of(index), |check| {
                    trailer.wheeled().validate_under(&loads.springs, check)
                });
            }
        }
    }

    /// The left tyre of an axle, or `None` if there is no such axle.
    pub fn tyre(&self, axle: usize) -> Option<Tyre> {
        Some(self.axle.get(axle)?.tyre_and_static_load(self.static_loads()[axle], 1.0).0)
    }

    /// The kinematics of an axle's left wheel over its travel and steering, or `None` if there is no such axle.
    pub fn rig_sweep(&self, axle: usize) -> Option<Vec<wheeled::RigPoint>> {
        self.wheeled().rig_sweep(&self.static_loads(), axle)
    }

    pub(super) fn wheeled(&self) -> WheeledSpec<'_> {
        WheeledSpec {
            axles: &self.axle,
            steering: self.steering.clone().unwrap_or_default(),
            differential: self.differential.unwrap_or_default(),
            drive_units: &self.drive_unit,
            brakes: self.brakes.unwrap_or_default(),
            controller: self.controller,
            centre_of_mass: self.chassis.centre_of_mass.into(),
        }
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
    /// wheel puts on the track. It includes the load of the trailers on the hitch.
    pub(super) fn static_loads(&self) -> Vec<f64> {
        let hitch_mass = TrailerSpec::static_loads(&self.trailer).first().map(|first| first.coupling);
        self.loads_with(hitch_mass.filter(|_| !self.sags_under_trailer))
    }

    /// Like `static_loads`, with `hitch_mass` in kg resting on the hitch.
    fn loads_with(&self, hitch_mass: Option<f64>) -> Vec<f64> {
        let towed = hitch_mass.zip(self.chassis.hitch.map(|hitch| hitch[0]));
        let mounts = self.turret.iter().chain(&self.gun).map(|mount| (mount.mass, mount.centre_of_mass[0]));
        let running_gear =
            self.tracks.iter().map(|tracks| (tracks.carried_mass(), tracks.mean_road_wheel_x()));
        let masses: Vec<_> = mounts
            .chain(running_gear)
            .chain([(self.chassis.mass, self.chassis.centre_of_mass[0])])
            .chain(towed)
            .collect();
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
        check.table("logger", &self.logger);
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
            let has_pairs = self.axle.iter().all(|axle| axle.track > 0.0);
            check.require("controller", has_pairs, "a [controller] needs two wheels on every axle");
        }
    }
}

impl Validate for VehicleSpec {
    fn validate(&self, check: &mut Check) {
        check.table("chassis", &self.chassis);
        check.table("road_load", &self.road_load);
        let has_drag_map = self.chassis.aero.as_ref().is_some_and(|aero| aero.has_drag_map());
        let cause = "[road_load] sets the drag, and so does `chassis.aero.drag_area`; remove one of them";
        check.require("road_load", self.road_load.is_none() || !has_drag_map, cause);
        self.validate_sources(check);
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
            ("chassis.aero", self.chassis.aero.is_some()),
            ("road_load", self.road_load.is_some()),
            ("torque_vectoring", self.torque_vectoring.is_some()),
            ("skid_steering", self.skid_steering.is_some()),
            ("sensors.steering", self.sensors.as_ref().is_some_and(|sensors| sensors.steering.is_some())),
        ] {
            let is_drag = ["chassis.aero", "road_load"].contains(&key);
            let instead = if is_drag { "`chassis.drag_area`" } else { "[tracks.steering]" };
            let cause = format!("[{key}] is for wheels; a tracked vehicle has {instead}");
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
                "a tandem group pivots freely, so the vehicle needs at least one more axle",
            );
            if check.is_ok() {
                self.wheeled().validate(check);
                self.validate_driven_axles(check);
            }
        }
        let all_loaded = self.loads_with(None).iter().all(|&load| load > 0.0);
        check.require(
            "chassis.centre_of_mass",
            all_loaded,
            "the centre of mass is so far to one end that an axle would lift",
        );
        check.tables("trailer", &self.trailer);
        if check.is_ok() {
            self.validate_combination(trailer_key, check);
        }
    }
}

fn trailer_key(index: usize) -> String {
    format!("trailer.{index}")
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
