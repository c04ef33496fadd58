//! A torque converter and its lock-up clutch.
//!
//! At speed ratio s (turbine over pump), the pump absorbs a torque of `capacity(s) · ω²`. The default
//! capacity is proportional to 1 - s⁸: nearly constant up to s = 0.7 and zero at 1, like measured curves.
//! Below the coupling point, the stator's reaction adds to the turbine's torque.

use schemars::JsonSchema;
use serde::Deserialize;

use super::engine::{ENGINE_RPM, EngineSpec};
use crate::files::{Check, POSITIVE, Range, Validate};
use crate::math::{Curve, RPM, approach, lerp, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World, save_state};

/// The speed ratio at which torque multiplication ends, if the file has no `torque_ratio` curve.
const COUPLING_POINT: f64 = 0.85;
/// Time that the lock-up clutch takes to close, s.
const CLOSING_TIME: f64 = 0.8;
/// Time that the lock-up clutch takes to open, s.
const OPENING_TIME: f64 = 0.05;
/// Hysteresis: the lock-up clutch opens at this fraction of the speed at which it closes.
const RELEASE_FRACTION: f64 = 0.85;

/// The `[converter]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ConverterSpec {
    /// Stall speed: the engine speed at full throttle with the turbine held still.
    #[schemars(extend("x-unit" = "rpm"))]
    pub stall_rpm: f64,
    /// Torque ratio (turbine over pump) at stall, up to 3. The ratio falls to 1 at a speed ratio of 0.85.
    stall_ratio: Option<f64>,
    /// Torque ratio curve, as `[speed ratio, torque ratio]` points. An alternative to `stall_ratio`.
    torque_ratio: Option<Curve>,
    /// Capacity curve, as `[speed ratio s, pump torque relative to that at stall]` points at constant pump
    /// speed.
    #[schemars(extend("x-default" = "1 - s⁸"))]
    capacity: Option<Curve>,
    /// A lock-up clutch, which joins the pump to the turbine.
    lock_up: Option<LockUpSpec>,
}

/// The `[converter.lock_up]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { from_gear = 3, rpm = 1300, max_torque = 900.0 }")]
struct LockUpSpec {
    /// Lowest gear in which the lock-up clutch closes.
    from_gear: u32,
    /// Turbine speed above which the lock-up clutch closes.
    #[schemars(extend("x-unit" = "rpm"))]
    rpm: f64,
    /// Torque capacity of the lock-up clutch when fully closed.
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

    /// The relative capacity at speed ratio `s`, divided by the slip 1 - s. It stays finite as both tend to
    /// zero.
    fn capacity_over_slip(&self, s: f64) -> f64 {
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
        check.within_if_given("stall_ratio", self.stall_ratio, Range(1.0, 3.0));
        if let Some(curve) = &self.torque_ratio {
            check.curve("torque_ratio", curve, "speed ratios", Range(0.5, 10.0));
            let creates_energy = check.is_ok()
                && (0..=100).map(|s| f64::from(s) / 100.0).any(|s| s * curve.at(s) > 1.0 + 1e-9);
            check.require(
                "torque_ratio",
                !creates_energy,
                "the speed ratio times the torque ratio is the efficiency, and must not exceed 1",
            );
        }
        if let Some(curve) = &self.capacity {
            check.curve("capacity", curve, "speed ratios", Range(0.0, 100.0));
            check.require(
                "capacity",
                check.is_ok() && curve.at(0.0) > 0.0,
                "`capacity` must be above 0 at a speed ratio of 0",
            );
        }
        if let Some(lock_up) = self.lock_up {
            check.within("lock_up.from_gear", lock_up.from_gear.into(), Range(1.0, 32.0));
            check.within("lock_up.rpm", lock_up.rpm, ENGINE_RPM);
            check.within("lock_up.max_torque", lock_up.max_torque, POSITIVE);
        }
    }
}

/// A fluid coupling and a lock-up coupling between pump and turbine, plus the stator's torque.
#[derive(Clone)]
pub struct Converter {
    spec: ConverterSpec,
    /// Pump torque divided by the square of the pump's speed, at stall, N·m·s².
    capacity: f64,
    turbine: Id<Shaft>,
    fluid: Id<Coupling>,
    lock_up: Id<Coupling>,
    /// Engagement of the lock-up clutch, from 0 (open) to 1.
    lock_up_engagement: f64,
    /// Extra torque on the turbine from the stator in this step, N·m.
    stator_torque: f64,
}

save_state!(Converter { lock_up_engagement, stator_torque; skip: spec, capacity, turbine, fluid, lock_up });

impl Converter {
    pub fn build(
        spec: &ConverterSpec,
        engine: &EngineSpec,
        [pump, turbine]: [Id<Shaft>; 2],
        world: &mut World,
    ) -> Self {
        let [fluid, lock_up] = [(); 2].map(|()| world.add(Coupling::new(vec![(pump, 1.0), (turbine, -1.0)])));
        let capacity = engine.torque.at(spec.stall_rpm) / (spec.stall_rpm * RPM).powi(2);
        Self {
            spec: spec.clone(),
            capacity,
            turbine,
            fluid,
            lock_up,
            lock_up_engagement: 0.0,
            stator_torque: 0.0,
        }
    }

    pub fn update(
        &mut self,
        [pump_rpm, turbine_rpm]: [f64; 2],
        gear: i32,
        is_shifting: bool,
        world: &mut World,
    ) {
        // On the overrun the turbine is the faster member, and acts as the pump.
        let (fast, slow) = if pump_rpm.abs() >= turbine_rpm.abs() {
            (pump_rpm, turbine_rpm)
        } else {
            (turbine_rpm, pump_rpm)
        };
        let s = if fast == 0.0 { 0.0 } else { slow / fast };
        // Torque divided by slip speed, so that the solver can treat the fluid as an implicit damper.
        let damping = self.capacity * fast.abs() * RPM * self.spec.capacity_over_slip(s);
        let fluid = &mut world[self.fluid];
        (fluid.max_torque, fluid.slip_per_torque) =
            if damping > 0.0 { (f64::INFINITY, 1.0 / damping) } else { (0.0, 0.0) };
        let pump_torque = if fast == pump_rpm { (-fluid.torque).max(0.0) } else { 0.0 };
        self.stator_torque = pump_torque * (self.spec.torque_ratio_at(s) - 1.0);
        world[self.turbine].torque += self.stator_torque;

        if let Some(spec) = self.spec.lock_up {
            let min_rpm = if self.lock_up_engagement > 0.0 { RELEASE_FRACTION * spec.rpm } else { spec.rpm };
            let (target, time) = if gear >= spec.from_gear as i32 && !is_shifting && turbine_rpm > min_rpm {
                (1.0, CLOSING_TIME)
            } else {
                (0.0, OPENING_TIME)
            };
            self.lock_up_engagement = approach(self.lock_up_engagement, target, world.dt() / time);
            world[self.lock_up].max_torque = self.lock_up_engagement * spec.max_torque;
        }
    }

    /// The turbine's torque once the engine speed has settled, N·m. `engine_torque` maps an engine speed in
    /// rpm to its torque.
    pub fn steady_torque(
        &self,
        gear: i32,
        turbine_rpm: f64,
        limit_rpm: f64,
        engine_torque: impl Fn(f64) -> f64,
    ) -> f64 {
        const BISECTION_STEPS: u32 = 12;
        let is_locked = self
            .spec
            .lock_up
            .is_some_and(|spec| gear >= spec.from_gear as i32 && turbine_rpm > RELEASE_FRACTION * spec.rpm);
        if is_locked || turbine_rpm <= 0.0 || engine_torque(turbine_rpm) <= 0.0 {
            return engine_torque(turbine_rpm);
        }
        let pump_torque = |rpm: f64| {
            let s = turbine_rpm / rpm;
            self.capacity * (rpm * RPM).powi(2) * self.spec.capacity_over_slip(s) * (1.0 - s)
        };
        // Bisect for the engine speed at which the pump absorbs all of the engine's torque.
        let (mut slow, mut fast) = (turbine_rpm, limit_rpm);
        for _ in 0..BISECTION_STEPS {
            let rpm = (slow + fast) / 2.0;
            *(if engine_torque(rpm) > pump_torque(rpm) { &mut slow } else { &mut fast }) = rpm;
        }
        pump_torque(slow) * self.spec.torque_ratio_at(turbine_rpm / slow)
    }

    /// Energy dissipated in the fluid and the lock-up clutch in the last step, J.
    pub fn heat(&self, world: &World) -> f64 {
        world.dissipated_energy(self.fluid) + world.dissipated_energy(self.lock_up)
            - self.stator_torque * world[self.turbine].speed * world.dt()
    }
}
