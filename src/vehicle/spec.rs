//! The vehicle file. Each part's own table is defined beside the part.

use serde::Deserialize;

use super::chassis::ChassisSpec;
use super::powertrain::{ClutchSpec, ConverterSpec, DifferentialSpec, EngineSpec, GearboxSpec, MotorSpec};
use super::statics::{self, Station};
use super::tracked::TracksSpec;
use super::turret::MountSpec;
use super::tyre::Tyre;
use super::wheeled::{self, AxleSpec, BrakesSpec, SteeringSpec, WheeledSpec};
use crate::files::{Check, Document, FileError, Format, Location, Override, Validate};
use crate::math::Vec2;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VehicleSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    pub description: String,
    pub(super) chassis: ChassisSpec,
    pub(super) engine: Option<EngineSpec>,
    pub(super) motor: Option<MotorSpec>,
    pub(super) clutch: Option<ClutchSpec>,
    pub(super) converter: Option<ConverterSpec>,
    pub(super) gearbox: GearboxSpec,
    pub(super) differential: Option<DifferentialSpec>,
    steering: Option<SteeringSpec>,
    brakes: Option<BrakesSpec>,
    #[serde(default)]
    pub(super) axle: Vec<AxleSpec>,
    pub(super) tracks: Option<TracksSpec>,
    pub(super) turret: Option<MountSpec>,
    pub(super) gun: Option<MountSpec>,
}

impl VehicleSpec {
    /// Reads the file, and the tyre files that it names.
    pub fn load(location: &Location, overrides: Vec<Override>) -> Result<Self, FileError> {
        let document = Document::open(location, overrides)?;
        let mut spec: Self = document.parse()?;
        for (index, axle) in spec.axle.iter_mut().enumerate() {
            axle.tyre.load(&document, &format!("axle.{index}.tyre"))?;
        }
        document.validate(&spec).map(|()| spec)
    }

    pub fn has_hitch(&self) -> bool {
        self.chassis.hitch.is_some()
    }

    /// The left one of an axle.
    pub fn tyre(&self, axle: usize) -> Option<Tyre> {
        Some(self.axle.get(axle)?.tyre_under(self.static_loads()[axle], 1.0).0)
    }

    pub(super) fn wheeled(&self) -> WheeledSpec<'_> {
        WheeledSpec {
            axles: &self.axle,
            steering: self.steering.unwrap_or_default(),
            differential: self.differential.unwrap_or_default(),
            brakes: self.brakes.unwrap_or_default(),
            centre_of_mass: self.chassis.centre_of_mass.into(),
        }
    }

    pub fn forward_gears(&self) -> usize {
        self.gearbox.ratios.len()
    }

    /// Below this a shoe turns too far round a wheel in one step, Hz.
    pub fn least_rate_hz(&self) -> f64 {
        if self.tracks.is_some() { 500.0 } else { 0.0 }
    }

    /// Where it touches the ground, from its centre of mass.
    pub fn footprint(&self) -> Vec<Vec2> {
        let [x, y, _] = self.chassis.centre_of_mass;
        let sides =
            |station: Station| [0.5, -0.5].map(|side| Vec2::new(station.x - x, side * station.track - y));
        self.stations().into_iter().flat_map(sides).collect()
    }

    /// For each wheel of one side: in the spring of a car, and on the ground under a track, N.
    pub(super) fn static_loads(&self) -> Vec<f64> {
        let mounts = self.turret.iter().chain(&self.gun).map(|mount| (mount.mass, mount.centre_of_mass[0]));
        let running_gear = self.tracks.iter().map(|tracks| (tracks.carried_mass(), tracks.middle()));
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
        let Some(engine) = &self.engine else {
            let given = [
                ("clutch", self.clutch.is_some()),
                ("converter", self.converter.is_some()),
                ("tracks", self.tracks.is_some()),
            ];
            return given.into_iter().for_each(|(key, is_given)| {
                check.require(key, !is_given, format!("[{key}] needs an [engine], not a [motor]"))
            });
        };
        let cause = "the engine drives through either a [clutch] or a [converter]: give one of them";
        check.require("converter", self.clutch.is_some() != self.converter.is_some(), cause);
        let launches = self
            .clutch
            .as_ref()
            .and_then(|clutch| clutch.launch_rpm)
            .is_none_or(|rpm| rpm >= 1.2 * engine.idle_rpm);
        check.require(
            "clutch.launch_rpm",
            launches,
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
        check.require(
            "tracks",
            self.axle.is_empty() == self.tracks.is_some(),
            "a vehicle runs on either [[axle]]s or [tracks]: give one of them",
        );
        for (key, is_given) in [
            ("steering", self.steering.is_some()),
            ("differential", self.differential.is_some()),
            ("brakes", self.brakes.is_some()),
        ] {
            let cause = format!("[{key}] is for wheels; a tracked vehicle has [tracks.steering]");
            check.require(key, !is_given || self.tracks.is_none(), cause);
        }
        check.table("tracks", &self.tracks);
        if self.tracks.is_none() {
            wheeled::validate_axles(&self.axle, 2, check);
            check.require("axle", self.axle.iter().any(|axle| axle.driven), "no axle has `driven = true`");
            check.require(
                "axle",
                self.axle.iter().filter(|axle| !axle.suspension.tandem).count() > 1,
                "a vehicle cannot stand on one tandem alone",
            );
            if check.is_clean() {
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
