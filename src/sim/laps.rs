//! Lap timing, and the lap driver, which drives round a circuit unattended.

use std::sync::Arc;

use serde::Serialize;

use super::driver_model::{DriverModel, PathPoint, clutch_pedal};
use super::{Scenario, Simulation};
use crate::math::{Vec2, Vec3};
use crate::physics::{GRAVITY, save_state};
use crate::signals::SignalList;
use crate::terrain::{Circuit, CircuitPosition};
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
            (self.completed, self.last, self.best) =
                (self.completed + 1, Some(time), Some(self.best.map_or(time, |best| best.min(time))));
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
    /// Plans the speed profile. Returns `None` unless the scenario has both a main vehicle and a circuit.
    pub fn new(scenario: &Scenario, laps: u32) -> Option<Self> {
        let (spec, circuit) = (scenario.vehicle.clone()?, scenario.terrain.circuit()?.clone());
        let cornering = MAX_LATERAL_ACCELERATION[usize::from(spec.full_lock().is_none())]
            .min(ROLLOVER_FRACTION * spec.static_stability_factor() * GRAVITY);
        let (points, count) = (&circuit.points, circuit.points.len() - 1);
        let mut speeds: Vec<f64> =
            points.iter().map(|point| (cornering / point.curvature.abs()).sqrt().min(MAX_SPEED)).collect();
        // Limit each speed so that braking at 0.8 of the cornering limit reaches the next: v² = v_next² +
        // 2·a·s. The pass runs backwards, and twice round so that the limit carries across the start line.
        for index in (0..2 * count).rev().map(|index| index % count) {
            let (next, length) =
                (speeds[(index + 1) % count], points[index + 1].distance - points[index].distance);
            speeds[index] = speeds[index].min((next * next + 1.6 * cornering * length).sqrt());
        }
        Some(Self {
            laps,
            speeds,
            circuit,
            steering_for: Box::new(spec.kinematic_steering()),
            model: DriverModel::new(&spec),
            spec,
        })
    }

    /// The simulated time within which the laps should be finished, s.
    pub fn time_limit(&self) -> f64 {
        60.0 + f64::from(self.laps + 1) * self.circuit.length() / 4.0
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
            curvature: bend.curvature,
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
