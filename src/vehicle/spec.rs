//! The vehicle file. Each part's own table is defined beside the part.

use serde::Deserialize;

use super::chassis::ChassisSpec;
use super::powertrain::{ClutchSpec, ConverterSpec, DifferentialSpec, EngineSpec, GearboxSpec};
use super::tracked::TracksSpec;
use super::turret::MountSpec;
use super::wheeled::{self, AxleSpec, SteeringSpec};
use crate::files::{Check, Format, Validate};
use crate::math::Vec2;
use crate::physics::GRAVITY;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VehicleSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    pub description: String,
    pub(super) chassis: ChassisSpec,
    pub(super) engine: EngineSpec,
    pub(super) clutch: Option<ClutchSpec>,
    pub(super) converter: Option<ConverterSpec>,
    pub(super) gearbox: GearboxSpec,
    pub(super) differential: Option<DifferentialSpec>,
    pub(super) steering: Option<SteeringSpec>,
    #[serde(default)]
    pub(super) axle: Vec<AxleSpec>,
    pub(super) tracks: Option<TracksSpec>,
    pub(super) turret: Option<MountSpec>,
    pub(super) gun: Option<MountSpec>,
}

impl VehicleSpec {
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

    /// The force that each wheel of one side must carry for the chassis to rest level, N: in the
    /// spring of a car, and on the ground under a track. Beyond two axles statics does not fix
    /// it, so the load is shared as springs of equal length would share it.
    pub(super) fn static_loads(&self) -> Vec<f64> {
        let mounts = self.turret.iter().chain(&self.gun).map(|mount| (mount.mass, mount.centre_of_mass[0]));
        let running_gear = self.tracks.iter().map(|tracks| (tracks.carried_mass(), tracks.middle()));
        let masses: Vec<_> =
            mounts.chain(running_gear).chain([(self.chassis.mass, self.chassis.centre_of_mass[0])]).collect();
        let mass: f64 = masses.iter().map(|(mass, _)| mass).sum();
        let centre = masses.iter().map(|(mass, x)| mass * x).sum::<f64>() / mass;

        let springs: Vec<_> =
            self.stations().iter().map(|station| (station.stiffness, station.x - centre)).collect();
        let total: f64 = springs.iter().map(|(k, _)| k).sum();
        let first: f64 = springs.iter().map(|(k, x)| k * x).sum();
        let second: f64 = springs.iter().map(|(k, x)| k * x * x).sum();
        springs
            .iter()
            .map(|(k, x)| mass * GRAVITY / 2.0 * k * (second - first * x) / (total * second - first * first))
            .collect()
    }

    fn stations(&self) -> Vec<Station> {
        let axle = |axle: &AxleSpec| Station {
            x: axle.position,
            track: axle.track,
            stiffness: axle.suspension.stiffness,
        };
        let road_wheels = self.tracks.iter().flat_map(|tracks| {
            tracks.road_wheels.positions.iter().map(|&x| Station {
                x,
                track: tracks.tread,
                stiffness: tracks.road_wheels.stiffness,
            })
        });
        self.axle.iter().map(axle).chain(road_wheels).collect()
    }
}

/// A pair of sprung wheels.
struct Station {
    x: f64,
    track: f64,
    stiffness: f64,
}

impl Validate for VehicleSpec {
    fn validate(&self, check: &mut Check) {
        check.table("chassis", &self.chassis);
        check.table("engine", &self.engine);
        let cause = "the engine drives through either a [clutch] or a [converter]: give one of them";
        check.require("converter", self.clutch.is_some() != self.converter.is_some(), cause);
        check.table("clutch", &self.clutch);
        check.table("converter", &self.converter);
        if let Some(clutch) = &self.clutch {
            let cause = "`launch_rpm` must be at least 20% above the engine's `idle_rpm`";
            check.require("clutch.launch_rpm", clutch.launch_rpm >= 1.2 * self.engine.idle_rpm, cause);
        }
        check.table("gearbox", &self.gearbox);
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
        for (key, is_given) in
            [("steering", self.steering.is_some()), ("differential", self.differential.is_some())]
        {
            let cause = format!("[{key}] is for wheels; a tracked vehicle has [tracks.steering]");
            check.require(key, !is_given || self.tracks.is_none(), cause);
        }
        check.table("tracks", &self.tracks);
        if self.tracks.is_none() {
            wheeled::validate_axles(&self.axle, check);
        }
        let all_loaded = self.static_loads().iter().all(|&load| load > 0.0);
        check.require(
            "chassis.centre_of_mass",
            all_loaded,
            "the centre of mass is so far to one end that an axle would lift",
        );
    }
}
