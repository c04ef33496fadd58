//! The driver model in one vehicle's seat: it follows `target_speed` with the pedals, and a path with the
//! steering.

use std::sync::Arc;

use super::driver_model::{ChassisMotion, DriverModel, FroudeScale, PathPoint, clutch_pedal};
use super::path::Path;
use crate::math::{Vec3, lerp};
use crate::physics::{World, save_state};
use crate::vehicle::demands::TARGET_SPEED;
use crate::vehicle::{DriverInput, Gear, InputOverrides, Vehicle, VehicleSpec};

/// With a target below this speed, the model holds the vehicle on its brake, m/s at full size.
const STANDSTILL_SPEED: f64 = 0.05;
const HOLDING_BRAKE: f64 = 0.3;
/// The time constant of the filter on the speed error, s. Without it the pedal drives a hull's surge on soft tracks.
const SPEED_FILTER_TIME: f64 = 0.15;
/// In a gear in which full throttle gives more than this acceleration, the speed controller's gains are reduced in
/// proportion, which keeps it stable behind that filter, m/s² at full size.
const FULL_GAIN_ACCELERATION: f64 = 3.3;
/// The path is smoothed over the distance covered in this time, s, but at least over `MIN_SPAN`, m at full size.
const SPAN_TIME: f64 = 0.25;
const MIN_SPAN: f64 = 3.0;
/// How far ahead the path's curvature is read, s.
const PREVIEW_TIME: f64 = 0.15;
/// A larger offset from the path counts as this many spans, so that the vehicle approaches it at a moderate
/// angle and does not circle.
const MAX_OFFSET_SPANS: f64 = 1.0;

#[derive(Clone)]
pub struct Autopilot {
    spec: Arc<VehicleSpec>,
    scale: FroudeScale,
    /// Maps a curvature, 1/m, and a speed, m/s, to the steering input.
    steering_for: Arc<dyn Fn(f64, f64) -> f64 + Send + Sync + std::panic::RefUnwindSafe>,
    pub model: DriverModel,
    /// The factor on the speed controller's gains in each forward gear. Reverse uses the first.
    gain_factors: Vec<f64>,
    /// The filtered target speed less the speed, m/s.
    speed_error: f64,
    path: Option<Arc<Path>>,
    /// The distance along the path, m, or `None` until the vehicle has joined it.
    progress: Option<f64>,
    /// The vehicle's distance to the left of the path, m.
    pub path_offset: f64,
}

save_state!(Autopilot { model, speed_error, progress, path_offset; skip: spec, gain_factors, scale, steering_for, path });

impl Autopilot {
    pub fn new(spec: &VehicleSpec, path: Option<Arc<Path>>) -> Self {
        let (scale, figures) = (FroudeScale::of(spec), spec.figures());
        let factor = |force: &f64| (FULL_GAIN_ACCELERATION * scale.speed / (force / figures.mass)).min(1.0);
        Self {
            spec: Arc::new(spec.clone()),
            scale,
            steering_for: Arc::new(spec.kinematic_steering()),
            model: DriverModel::new(spec),
            path,
            gain_factors: figures.gear_forces.iter().map(factor).collect(),
            speed_error: 0.0,
            progress: None,
            path_offset: 0.0,
        }
    }

    pub fn has_path(&self) -> bool {
        self.path.is_some()
    }

    /// The factor on a speed controller's gains in the vehicle's present gear.
    pub fn gain_factor(&self, vehicle: &Vehicle) -> f64 {
        self.gain_factors[usize::try_from(vehicle.gear() - 1).unwrap_or(0)]
    }

    /// The clutch pedal that keeps an engine with a manual clutch from stalling.
    pub fn clutch(&self, vehicle: &Vehicle, world: &World) -> f64 {
        clutch_pedal(&self.spec, || vehicle.dashboard(world))
    }

    /// Adds the model's pedals and steering to `input`. The driver overrides it by braking or steering.
    pub fn assist(
        &mut self,
        input: &mut DriverInput,
        held: &InputOverrides,
        vehicle: &Vehicle,
        world: &World,
    ) {
        let target_speed = held.get(TARGET_SPEED.slot).filter(|_| input.brake == 0.0);
        if target_speed.is_none() && self.path.is_none() {
            return;
        }
        let (motion, dt) =
            (ChassisMotion::of(&world[vehicle.chassis()], 0.0, &Vec3::zeros(), 0.0), world.dt());
        if let Some(speed) = target_speed {
            let sense = if input.gear == Gear::Reverse { -1.0 } else { 1.0 };
            self.speed_error =
                lerp(self.speed_error, speed - sense * motion.speed, dt / (dt + SPEED_FILTER_TIME));
            let felt =
                ChassisMotion { speed: speed - self.speed_error * self.gain_factor(vehicle), ..motion };
            let mut pedals = self.model.pedals(speed, &felt, dt);
            if input.gear == Gear::Neutral {
                pedals.throttle = 0.0;
                self.model.trim(0.0);
            }
            if speed < STANDSTILL_SPEED * self.scale.speed {
                self.model.trim(0.0);
                (pedals.throttle, pedals.brake) = (0.0, pedals.brake.max(HOLDING_BRAKE));
            }
            (input.throttle, input.brake) = (pedals.throttle, pedals.brake);
            input.clutch = input.clutch.max(self.clutch(vehicle, world));
        }
        let Some(path) = &self.path else { return };
        let (position, speed) = (motion.position.xy(), motion.speed.max(0.1));
        let progress = self.progress.get_or_insert_with(|| path.entry_for(&position));
        let span = (MIN_SPAN * self.scale.length).max(SPAN_TIME * self.scale.time * speed);
        let nearest = path.track(progress, &position, span, PREVIEW_TIME * self.scale.time * speed);
        self.path_offset = -nearest.offset;
        if input.steering == 0.0 && !held.steers() {
            let offset = nearest.offset.clamp(-MAX_OFFSET_SPANS * span, MAX_OFFSET_SPANS * span);
            let curvature = self.model.follow_path(PathPoint { offset, ..nearest }, &motion, dt);
            input.steering = (self.steering_for)(curvature, speed).clamp(-1.0, 1.0);
        }
    }
}
