//! Lap timing, and the driver model that laps a circuit.

use std::sync::Arc;

use serde::Serialize;

use super::driver_model::{DriverModel, Line, Motion, Scale, clutch_pedal};
use super::{Scenario, Simulation};
use crate::math::{Vec2, Vec3};
use crate::physics::{GRAVITY, save_state};
use crate::signals::SignalList;
use crate::terrain::{Circuit, Spot};
use crate::vehicle::{DriverInput, VehicleSpec};

/// A vehicle that starts within this of the line is on its first lap, m.
const ON_THE_LINE: f64 = 20.0;
/// The driver model's limits: m/s, m/s² on wheels and on tracks, and its share of the tipping point.
const TOP_SPEED: f64 = 55.0;
const CORNERING: [f64; 2] = [4.5, 1.5];
const TIPPING: f64 = 0.4;
/// How far ahead it reads the bend and the speed, s.
const PREVIEW: [f64; 2] = [0.15, 0.8];

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Laps {
    pub completed: u32,
    /// In seconds.
    pub last: Option<f64>,
    pub best: Option<f64>,
    pub current: f64,
    /// With the centre of mass beyond an edge, s.
    pub off_track: f64,
    /// Along the centre line in this lap, and to the left of it, m. Before the first lap it is negative.
    pub distance: f64,
    pub offset: f64,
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

    pub fn new(circuit: &Circuit, point: &Vec2) -> Self {
        let Spot { segment, distance, offset, .. } =
            circuit.near(point).unwrap_or_else(|| circuit.follow(0, point));
        let distance = if distance < ON_THE_LINE { distance } else { distance - circuit.length() };
        Self { segment: segment as u32, distance, offset, ..Self::default() }
    }

    /// Going back over the line, and forwards again, makes no lap.
    pub fn update(&mut self, circuit: &Circuit, point: &Vec2, dt: f64) {
        let (spot, length) = (circuit.follow(self.segment as usize, point), circuit.length());
        let gain = (spot.distance - self.distance + length / 2.0).rem_euclid(length) - length / 2.0;
        (self.segment, self.offset, self.distance) = (spot.segment as u32, spot.offset, self.distance + gain);
        self.off_track += if spot.inside < 0.0 { dt } else { 0.0 };
        self.current = if self.completed == 0 && self.distance < -1.0 { 0.0 } else { self.current + dt };
        if self.distance >= length {
            self.distance -= length;
            let past_the_line = dt * (self.distance / gain).clamp(0.0, 1.0);
            let time = std::mem::replace(&mut self.current, past_the_line) - past_the_line;
            (self.completed, self.last, self.best) =
                (self.completed + 1, Some(time), Some(self.best.map_or(time, |best| best.min(time))));
        }
    }
}

/// It keeps to the centre line, at a speed that any sound vehicle can hold on asphalt.
pub struct LapDriver {
    pub laps: u32,
    circuit: Arc<Circuit>,
    /// At each waypoint, m/s.
    speeds: Vec<f64>,
    spec: VehicleSpec,
    steering_for: Box<dyn Fn(f64, f64) -> f64 + Send>,
    pilot: DriverModel,
}

impl LapDriver {
    /// None without a vehicle and a circuit.
    pub fn new(scenario: &Scenario, laps: u32) -> Option<Self> {
        let (spec, circuit) = (scenario.vehicle.clone()?, scenario.terrain.circuit()?.clone());
        let cornering =
            CORNERING[usize::from(spec.full_lock().is_none())].min(TIPPING * spec.tipping_ratio() * GRAVITY);
        let (points, count) = (&circuit.points, circuit.points.len() - 1);
        let mut speeds: Vec<f64> =
            points.iter().map(|point| (cornering / point.curvature.abs()).sqrt().min(TOP_SPEED)).collect();
        // Backwards and twice round, so that it brakes in time for every bend.
        for index in (0..2 * count).rev().map(|index| index % count) {
            let (next, length) =
                (speeds[(index + 1) % count], points[index + 1].distance - points[index].distance);
            speeds[index] = speeds[index].min((next * next + 1.6 * cornering * length).sqrt());
        }
        Some(Self {
            laps,
            speeds,
            circuit,
            steering_for: Box::new(spec.steering_for()),
            pilot: DriverModel::new(Scale::of(&spec)),
            spec,
        })
    }

    /// In which it should have finished, s.
    pub fn time_allowed(&self) -> f64 {
        60.0 + f64::from(self.laps + 1) * self.circuit.length() / 4.0
    }

    pub fn input(&mut self, simulation: &Simulation) -> DriverInput {
        let (motion, dt) = (Motion::of(simulation, &Vec3::zeros()), simulation.world().dt());
        let here = self
            .circuit
            .follow(simulation.laps().unwrap_or_default().segment as usize, &motion.position.xy());
        let [bend, ahead] = PREVIEW
            .map(|time| self.circuit.follow(here.segment, &(motion.position + motion.velocity * time).xy()));
        let line = Line {
            offset: -here.offset,
            heading: libm::atan2(here.tangent.y, here.tangent.x),
            curvature: bend.curvature,
        };
        let pedals =
            self.pilot.pedals(self.speeds[here.segment].min(self.speeds[ahead.segment]), &motion, dt);
        let steering = (self.steering_for)(self.pilot.follow(line, &motion, dt), motion.speed.max(0.1));
        DriverInput {
            steering,
            clutch: clutch_pedal(&self.spec, simulation),
            abs: 1.0,
            traction_control: 1.0,
            ..pedals
        }
        .bounded()
        .rounded()
    }
}
