//! Lap timing, and the lap driver, which drives round a circuit unattended.

use std::sync::Arc;

use serde::Serialize;

use super::driver_model::{DriverModel, PathPoint, clutch_pedal};
use super::{Scenario, Simulation};
use crate::math::{Vec2, Vec3};
use crate::physics::{GRAVITY, save_state};
use crate::signals::SignalList;
use crate::terrain::{Circuit, CircuitPosition, Waypoint};
use crate::vehicle::{DriverInput, VehicleSpec};

/// A vehicle that starts less than this far past the start line is already on its first lap, m. From anywhere
/// else it must reach the line first.
const START_LINE_TOLERANCE: f64 = 20.0;
/// For a vehicle that starts on the line, the first lap begins when it reaches this speed, m/s.
const STARTING_SPEED: f64 = 0.1;
/// The lap driver's maximum speed, m/s.
const MAX_SPEED: f64 = 55.0;
/// The lap driver's maximum lateral acceleration on `[wheels, tracks]`, m/s².
const MAX_LATERAL_ACCELERATION: [f64; 2] = [4.5, 1.5];
/// On a bank that leans out of a bend, it still uses this fraction of that.
const MIN_CORNERING_FRACTION: f64 = 0.3;
/// Its maximum vertical acceleration over a crest or in a dip, m/s².
const MAX_CREST_ACCELERATION: f64 = 3.0;
/// Its speed at the end of an open route, m/s.
const FINISHING_SPEED: f64 = 8.0;
/// The lap driver uses at most this fraction of the lateral acceleration that would roll the vehicle over.
const ROLLOVER_FRACTION: f64 = 0.4;
/// How far ahead the lap driver reads `[the curvature, the target speed]`, s.
const PREVIEW_TIMES: [f64; 2] = [0.15, 0.8];

/// The main vehicle's lap times and its progress round a circuit.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Laps {
    pub completed: u32,
    /// The time of the last completed lap, s.
    pub last: Option<f64>,
    /// The time of the fastest completed lap, s.
    pub best: Option<f64>,
    /// The time elapsed in the current lap, s.
    pub current: f64,
    /// The total time spent with the centre of mass beyond an edge of the circuit, s.
    pub off_track: f64,
    /// Distance along the centre line in the current lap, m. It is negative before the first lap.
    pub distance: f64,
    /// Distance to the left of the centre line, m.
    pub offset: f64,
    /// The nearest segment of the centre line, from which the next search starts.
    #[serde(skip)]
    segment: u32,
}

save_state!(Laps { completed, last, best, current, off_track, distance, offset, segment });

impl Laps {
    pub(super) fn signals() -> SignalList<Self> {
        SignalList::<Self>::new("Laps")
            .output("lap", "", "Number of the present lap, counted from 1.", |laps, _| {
                f64::from(laps.completed + 1)
            })
            .output("lap_time", "s", "Time in the present lap.", |laps, _| laps.current)
            .output(
                "lap_distance",
                "m",
                "Distance along the centre line in this lap; negative before the first.",
                |laps, _| laps.distance,
            )
            .output("lap_offset", "m", "Distance to the left of the centre line.", |laps, _| laps.offset)
    }

    /// Starts timing a vehicle whose horizontal position is `point`.
    pub fn new(circuit: &Circuit, point: &Vec2) -> Self {
        let CircuitPosition { segment, distance, offset, .. } =
            circuit.project(point).unwrap_or_else(|| circuit.project_from(0, point));
        let distance = if distance < START_LINE_TOLERANCE { distance } else { distance - circuit.length() };
        Self { segment: segment as u32, distance, offset, ..Self::default() }
    }

    /// Advances the timing by `dt`, with the vehicle now at `point`. Distance accumulates with its sign, so
    /// reversing over the line and crossing it again does not count as a lap.
    pub fn update(&mut self, circuit: &Circuit, point: &Vec2, dt: f64) {
        let (nearest, length) = (circuit.project_from(self.segment as usize, point), circuit.length());
        if !circuit.is_closed {
            return self.update_stage(circuit, nearest, point, dt);
        }
        let progress = (nearest.distance - self.distance + length / 2.0).rem_euclid(length) - length / 2.0;
        (self.segment, self.offset, self.distance) =
            (nearest.segment as u32, nearest.offset, self.distance + progress);
        self.off_track += if nearest.edge_distance < 0.0 { dt } else { 0.0 };
        let is_on_grid = self.current == 0.0 && progress < STARTING_SPEED * dt;
        let is_waiting = self.completed == 0 && (self.distance < 0.0 || is_on_grid);
        self.current = if is_waiting { 0.0 } else { self.current + dt };
        if self.distance >= length {
            self.distance -= length;
            // Interpolate the moment of crossing within the step.
            let time_past_line = dt * (self.distance / progress).clamp(0.0, 1.0);
            let time = std::mem::replace(&mut self.current, time_past_line) - time_past_line;
            self.complete(time);
        }
    }

    fn complete(&mut self, time: f64) {
        (self.completed, self.last, self.best) =
            (self.completed + 1, Some(time), Some(self.best.map_or(time, |best| best.min(time))));
    }

    /// Times an open route from end to end. Between runs, `distance` is minus the straight distance to its start.
    fn update_stage(&mut self, route: &Circuit, nearest: CircuitPosition, point: &Vec2, dt: f64) {
        let (start, end) = (&route.points[0], &route.points[route.points.len() - 1]);
        let (from_start, progress) = (point - start.position, nearest.distance - self.distance);
        (self.segment, self.offset) = (nearest.segment as u32, nearest.offset);
        if self.distance < 0.0 {
            let is_at_start =
                from_start.norm() < START_LINE_TOLERANCE && from_start.dot(&start.tangent) <= 0.0;
            self.distance = if is_at_start { 0.0 } else { -from_start.norm() };
            self.segment *= u32::from(!is_at_start);
            return;
        }
        let is_on_grid = nearest.distance == 0.0 || (self.current == 0.0 && progress < STARTING_SPEED * dt);
        self.current = if is_on_grid { 0.0 } else { self.current + dt };
        self.off_track += if nearest.edge_distance < 0.0 && !is_on_grid { dt } else { 0.0 };
        self.distance = nearest.distance;
        if nearest.distance >= route.length() {
            let beyond = (point - end.position).dot(&end.tangent).max(0.0);
            let time = std::mem::take(&mut self.current) - dt * beyond / (beyond + progress).max(1e-12);
            self.complete(time);
            self.distance = -from_start.norm().max(f64::MIN_POSITIVE);
        }
    }
}

/// Drives along a circuit's centre line, at a speed that any reasonable vehicle can hold on asphalt.
pub struct LapDriver {
    /// The number of laps to drive.
    pub laps: u32,
    circuit: Arc<Circuit>,
    /// The target speed at each waypoint, m/s.
    speeds: Vec<f64>,
    spec: VehicleSpec,
    /// Maps a curvature, 1/m, and a speed, m/s, to the steering input.
    steering_for: Box<dyn Fn(f64, f64) -> f64 + Send>,
    model: DriverModel,
}

impl LapDriver {
    /// Plans the speed profile. Returns `None` unless the scenario has both a main vehicle and a route. An open route
    /// is driven once.
    pub fn new(scenario: &Scenario, laps: u32) -> Option<Self> {
        let (spec, circuit) = (scenario.vehicle.clone()?, scenario.terrain.circuit()?.clone());
        let cornering = MAX_LATERAL_ACCELERATION[usize::from(spec.full_lock().is_none())]
            .min(ROLLOVER_FRACTION * spec.static_stability_factor() * GRAVITY);
        let (points, count) = (&circuit.points, circuit.points.len() - 1);
        let speed = |point: &Waypoint| {
            // A bank that leans into the bend carries part of the lateral acceleration.
            let lateral = (cornering - GRAVITY * point.bank * point.curvature.signum())
                .max(MIN_CORNERING_FRACTION * cornering);
            let over_crest = (MAX_CREST_ACCELERATION / point.crest.abs()).sqrt();
            (lateral / point.curvature.abs()).sqrt().min(over_crest).min(point.speed_limit).min(MAX_SPEED)
        };
        let mut speeds: Vec<f64> = points.iter().map(speed).collect();
        if !circuit.is_closed {
            speeds[count - 1] = speeds[count - 1].min(FINISHING_SPEED);
        }
        // Limit each speed so that braking at 0.8 of the cornering limit reaches the next: v² = v_next² +
        // 2·a·s. The pass runs backwards, and twice round so that the limit carries across the start line.
        for index in
            (0..if circuit.is_closed { 2 * count } else { count - 1 }).rev().map(|index| index % count)
        {
            let (next, length) =
                (speeds[(index + 1) % count], points[index + 1].distance - points[index].distance);
            speeds[index] = speeds[index].min((next * next + 1.6 * cornering * length).sqrt());
        }
        Some(Self {
            laps: if circuit.is_closed { laps } else { 1 },
            speeds,
            circuit,
            steering_for: Box::new(spec.kinematic_steering()),
            model: DriverModel::new(&spec),
            spec,
        })
    }

    /// The simulated time within which the laps should be finished, s.
    pub fn time_limit(&self) -> f64 {
        60.0 + f64::from(self.laps + 1) * self.circuit.length()
            / self.speeds.iter().fold(4.0, |least, &speed| (0.8 * speed).min(least)).max(1.0)
    }

    /// The driver input for the next step.
    pub fn input(&mut self, simulation: &Simulation) -> DriverInput {
        let (motion, dt) = (simulation.chassis_motion(&Vec3::zeros()), simulation.world().dt());
        let here = self
            .circuit
            .project_from(simulation.laps().unwrap_or_default().segment as usize, &motion.position.xy());
        let [bend, ahead] = PREVIEW_TIMES.map(|time| {
            self.circuit.project_from(here.segment, &(motion.position + motion.velocity * time).xy())
        });
        let target = PathPoint {
            offset: -here.offset,
            heading: libm::atan2(here.tangent.y, here.tangent.x),
            // On a bank, only part of the bend lies in the road's plane.
            curvature: bend.curvature / libm::hypot(1.0, self.circuit.points[bend.segment].bank),
        };
        let pedals =
            self.model.pedals(self.speeds[here.segment].min(self.speeds[ahead.segment]), &motion, dt);
        let steering =
            (self.steering_for)(self.model.follow_path(target, &motion, dt), motion.speed.max(0.1));
        DriverInput {
            steering,
            clutch: clutch_pedal(&self.spec, || simulation.dashboard().unwrap_or_default()),
            abs: 1.0,
            traction_control: 1.0,
            ..pedals
        }
        .clamped()
        .quantised()
    }
}
