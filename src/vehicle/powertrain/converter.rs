//! A torque converter, and its lock-up clutch.
//!
//! With speed ratio s, the pump takes `capacity(s) · ω²`. With no curve, that falls as 1 - s⁸:
//! nearly level up to s = 0.7 and zero at 1, as measured curves are. The stator's reaction adds to
//! the turbine's torque below the coupling point.

use schemars::JsonSchema;
use serde::Deserialize;

use super::engine::{ENGINE_RPM, EngineSpec};
use crate::files::{Check, POSITIVE, Range, Validate};
use crate::math::{Curve, RPM, approach, lerp, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World, save_state};

/// The speed ratio at which torque multiplication ends, with no curve.
const COUPLING_POINT: f64 = 0.85;
/// How long the lock-up clutch takes to close, and to open, s.
const CLOSING_TIME: f64 = 0.8;
const OPENING_TIME: f64 = 0.05;
/// It opens again at this share of the speed at which it closes.
const RELEASE: f64 = 0.85;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ConverterSpec {
    /// Where full throttle holds the engine while the turbine stands still.
    #[schemars(extend("x-unit" = "rpm"))]
    pub stall_rpm: f64,
    /// Turbine torque over pump torque at stall, up to 3. It falls to 1 at a speed ratio of 0.85.
    stall_ratio: Option<f64>,
    /// In place of that, points of `[speed ratio, torque ratio]`.
    torque_ratio: Option<Curve>,
    /// Points of `[speed ratio s, pump torque over that at stall]`.
    #[schemars(extend("x-default" = "1 - s⁸"))]
    capacity: Option<Curve>,
    /// A clutch across the converter.
    lock_up: Option<LockUpSpec>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { from_gear = 3, rpm = 1300, max_torque = 900.0 }")]
struct LockUpSpec {
    /// It closes in this gear and above.
    from_gear: u32,
    /// It closes once the turbine is faster than this.
    #[schemars(extend("x-unit" = "rpm"))]
    rpm: f64,
    /// Fully shut.
    #[schemars(extend("x-unit" = "N·m"))]
    max_torque: f64,
}

impl ConverterSpec {
    fn torque_ratio_at(&self, s: f64) -> f64 {
        self.torque_ratio.as_ref().map_or_else(
            || lerp(self.stall_ratio.unwrap_or(1.0), 1.0, ramp(s, 0.0, COUPLING_POINT)),
            |curve| curve.at(s),
        )
    }

    /// The capacity over 1 - s, which stays finite as both go to zero.
    fn shape_at(&self, s: f64) -> f64 {
        match &self.capacity {
            _ if s < 0.0 => 1.0 / (1.0 - s),
            None => (1.0 + s) * (1.0 + s * s) * (1.0 + s * s * s * s),
            Some(curve) => {
                let s = s.min(curve.points.iter().map(|point| point[0]).rfind(|&s| s < 1.0).unwrap_or(0.0));
                curve.at(s) / (curve.at(0.0) * (1.0 - s))
            }
        }
    }
}

impl Validate for ConverterSpec {
    fn validate(&self, check: &mut Check) {
        check.within("stall_rpm", self.stall_rpm, ENGINE_RPM);
        check.require(
            "",
            self.stall_ratio.is_some() != self.torque_ratio.is_some(),
            "give either a `stall_ratio` or a `torque_ratio` curve",
        );
        check.if_given("stall_ratio", self.stall_ratio, Range(1.0, 3.0));
        if let Some(curve) = &self.torque_ratio {
            check.curve("torque_ratio", curve, "speed ratios", Range(0.5, 10.0));
            let gains = check.is_clean()
                && (0..=100).map(|s| f64::from(s) / 100.0).any(|s| s * curve.at(s) > 1.0 + 1e-9);
            check.require(
                "torque_ratio",
                !gains,
                "the speed ratio times the torque ratio is the efficiency, and must not pass 1",
            );
        }
        if let Some(curve) = &self.capacity {
            check.curve("capacity", curve, "speed ratios", Range(0.0, 100.0));
            check.require(
                "capacity",
                check.is_clean() && curve.at(0.0) > 0.0,
                "a converter needs some capacity at stall",
            );
        }
        if let Some(lock_up) = self.lock_up {
            check.within("lock_up.from_gear", lock_up.from_gear.into(), Range(1.0, 32.0));
            check.within("lock_up.rpm", lock_up.rpm, ENGINE_RPM);
            check.within("lock_up.max_torque", lock_up.max_torque, POSITIVE);
        }
    }
}

#[derive(Clone)]
pub struct Converter {
    spec: ConverterSpec,
    /// Pump torque over the square of its speed at stall, N·m·s².
    capacity: f64,
    turbine: Id<Shaft>,
    fluid: Id<Coupling>,
    lock_up: Id<Coupling>,
    /// How far that is closed, from 0 to 1.
    locked: f64,
    /// On the turbine in this step, N·m.
    stator_torque: f64,
}

save_state!(Converter { locked, stator_torque; skip: spec, capacity, turbine, fluid, lock_up });

impl Converter {
    pub fn build(
        spec: &ConverterSpec,
        engine: &EngineSpec,
        [pump, turbine]: [Id<Shaft>; 2],
        world: &mut World,
    ) -> Self {
        let [fluid, lock_up] = [(); 2].map(|()| world.add(Coupling::new(vec![(pump, 1.0), (turbine, -1.0)])));
        let capacity = engine.torque.at(spec.stall_rpm) / (spec.stall_rpm * RPM).powi(2);
        Self { spec: spec.clone(), capacity, turbine, fluid, lock_up, locked: 0.0, stator_torque: 0.0 }
    }

    pub fn update(
        &mut self,
        [pump_rpm, turbine_rpm]: [f64; 2],
        gear: i32,
        is_shifting: bool,
        world: &mut World,
    ) {
        // On the overrun the turbine is the faster wheel, and pumps.
        let (fast, slow) = if pump_rpm.abs() >= turbine_rpm.abs() {
            (pump_rpm, turbine_rpm)
        } else {
            (turbine_rpm, pump_rpm)
        };
        let s = if fast == 0.0 { 0.0 } else { slow / fast };
        // The torque over the slip, so that the solver can treat the fluid as an implicit damper.
        let damping = self.capacity * fast.abs() * RPM * self.spec.shape_at(s);
        let fluid = &mut world[self.fluid];
        (fluid.max_torque, fluid.fluidity) =
            if damping > 0.0 { (f64::INFINITY, 1.0 / damping) } else { (0.0, 0.0) };
        let pump_torque = if fast == pump_rpm { (-fluid.torque).max(0.0) } else { 0.0 };
        self.stator_torque = pump_torque * (self.spec.torque_ratio_at(s) - 1.0);
        world[self.turbine].torque += self.stator_torque;

        if let Some(spec) = self.spec.lock_up {
            let least_rpm = if self.locked > 0.0 { RELEASE * spec.rpm } else { spec.rpm };
            let (target, time) = if gear >= spec.from_gear as i32 && !is_shifting && turbine_rpm > least_rpm {
                (1.0, CLOSING_TIME)
            } else {
                (0.0, OPENING_TIME)
            };
            self.locked = approach(self.locked, target, world.dt() / time);
            world[self.lock_up].max_torque = self.locked * spec.max_torque;
        }
    }

    /// The turbine's torque once the engine has settled, N·m. `engine_torque` takes the engine's speed in rpm.
    pub fn steady_torque(
        &self,
        gear: i32,
        turbine_rpm: f64,
        limit_rpm: f64,
        engine_torque: impl Fn(f64) -> f64,
    ) -> f64 {
        const HALVINGS: u32 = 12;
        let is_locked = self
            .spec
            .lock_up
            .is_some_and(|spec| gear >= spec.from_gear as i32 && turbine_rpm > RELEASE * spec.rpm);
        if is_locked || turbine_rpm <= 0.0 || engine_torque(turbine_rpm) <= 0.0 {
            return engine_torque(turbine_rpm);
        }
        let pump_torque = |rpm: f64| {
            let s = turbine_rpm / rpm;
            self.capacity * (rpm * RPM).powi(2) * self.spec.shape_at(s) * (1.0 - s)
        };
        // The engine speeds up until the pump takes all of its torque.
        let (mut slow, mut fast) = (turbine_rpm, limit_rpm);
        for _ in 0..HALVINGS {
            let rpm = (slow + fast) / 2.0;
            *(if engine_torque(rpm) > pump_torque(rpm) { &mut slow } else { &mut fast }) = rpm;
        }
        pump_torque(slow) * self.spec.torque_ratio_at(turbine_rpm / slow)
    }

    /// In the last step, J.
    pub fn heat(&self, world: &World) -> f64 {
        world.heat_of(self.fluid) + world.heat_of(self.lock_up)
            - self.stator_torque * world[self.turbine].speed * world.dt()
    }
}
