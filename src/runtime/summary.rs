//! The result of a run, as JSON or as text.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{DurationStats, Session};
use crate::input::rig;
use crate::physics::dynamics::{Convergence, SolverMethod};
use crate::sim::{BodyState, JointState, RopeState, SoftBodyState};
use crate::vehicle::{FailureCause, TrackFailure};

/// The final state of a named rigid body, soft body or rope.
#[derive(Serialize)]
#[serde(untagged)]
enum AnyBody {
    Rigid(BodyState),
    Soft(SoftBodyState),
    Rope(RopeState),
}

impl fmt::Display for AnyBody {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Rigid(BodyState { position, velocity, .. })
        | Self::Soft(SoftBodyState { position, velocity, .. })
        | Self::Rope(RopeState { position, velocity, .. })) = self;
        write!(out, "at {position:.3?} m, ")?;
        match self {
            Self::Rigid(body) if body.asleep => write!(out, "asleep"),
            Self::Soft(soft) if soft.volume != 0.0 => {
                write!(out, "moving {velocity:.3?} m/s, {:.3} m³ at {:.0} Pa", soft.volume, soft.pressure)
            }
            Self::Rope(rope) => write!(out, "moving {velocity:.3?} m/s, tension {:.1} N", rope.tension),
            _ => write!(out, "moving {velocity:.3?} m/s"),
        }
    }
}

/// The solver's convergence in the last step, and its largest residual over the run, m/s.
#[derive(Serialize)]
struct SolverReport {
    method: SolverMethod,
    #[serde(flatten)]
    last: Convergence,
    max_residual: f64,
}

#[derive(Serialize)]
struct VehicleState {
    #[serde(flatten)]
    chassis: BodyState,
    speed: f64,
    gear: i32,
    engine_rpm: f64,
}

/// A track that is thrown or broken at the end of the run.
#[derive(Serialize)]
struct FailedTrack {
    /// The vehicle's name, or `None` for the main vehicle.
    vehicle: Option<String>,
    side: &'static str,
    cause: FailureCause,
    /// The simulated time at which it failed, s.
    time: f64,
    #[serde(skip)]
    failure: TrackFailure,
}

/// The final state and timing statistics of a run. The field names are the keys of the JSON output.
#[derive(Serialize)]
pub struct Summary {
    steps: u64,
    sim_time: f64,
    wall_time: f64,
    pub step_us: DurationStats,
    /// How late the ticks started. `None` unless the clock paced the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    jitter_us: Option<DurationStats>,
    /// The time from the arrival of a rig message to the step that used it. `None` without rig input.
    #[serde(skip_serializing_if = "Option::is_none")]
    input_age_us: Option<DurationStats>,
    state_hash: String,
    overruns: u64,
    body_count: usize,
    sleeping: usize,
    solver: SolverReport,
    bodies: BTreeMap<String, AnyBody>,
    joints: BTreeMap<String, JointState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vehicle: Option<VehicleState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rig: Option<Arc<rig::LinkStats>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub can: Option<Arc<crate::can::BusStats>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    laps: Option<crate::sim::Laps>,
    recoveries: u32,
    track_failures: Vec<FailedTrack>,
}

impl Summary {
    pub fn new(session: &Session) -> Self {
        let &Session {
            ref simulation,
            step_times: ref times,
            wall_time,
            overruns,
            max_residual: worst_residual,
            ..
        } = session;
        let vehicle =
            simulation.chassis_state().zip(simulation.dashboard()).map(|(chassis, dashboard)| VehicleState {
                chassis,
                speed: dashboard.speed,
                gear: dashboard.gear,
                engine_rpm: dashboard.engine_rpm,
            });
        let rigid = simulation.bodies().map(|(name, state)| (name, AnyBody::Rigid(state)));
        let soft = simulation.soft_bodies().map(|(name, state)| (name, AnyBody::Soft(state)));
        let ropes = simulation.ropes().map(|(name, state)| (name, AnyBody::Rope(state)));
        let world = simulation.world();
        Self {
            steps: simulation.steps(),
            sim_time: simulation.time(),
            wall_time: wall_time.as_secs_f64(),
            step_us: times.stats_us().unwrap_or_default(),
            jitter_us: session.wake_delays.stats_us(),
            input_age_us: session.input_ages.stats_us(),
            state_hash: format!("{:016x}", simulation.state_hash()),
            overruns,
            body_count: world.bodies().iter().filter(|body| body.is_present()).count()
                + world.soft().bodies.len(),
            sleeping: world.sleeping_count(),
            solver: SolverReport {
                method: world.solver().spec.method,
                last: simulation.convergence(),
                max_residual: worst_residual,
            },
            bodies: rigid.chain(soft).chain(ropes).map(|(name, state)| (name.into(), state)).collect(),
            joints: simulation.joints().map(|(name, state)| (name.into(), state)).collect(),
            vehicle,
            rig: None,
            can: None,
            laps: simulation.laps(),
            recoveries: simulation.recoveries(),
            track_failures: simulation
                .track_failures()
                .map(|(vehicle, failure @ TrackFailure { side, cause, age })| {
                    let time = (simulation.time() - age).max(0.0);
                    FailedTrack { vehicle: vehicle.map(String::from), side, cause, time, failure }
                })
                .collect(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "simulated   {:.3} s in {} steps, {:.3} s of wall time",
            self.sim_time, self.steps, self.wall_time
        )?;
        writeln!(out, "step        {}; {} overruns", self.step_us, self.overruns)?;
        for (name, times) in [("jitter", &self.jitter_us), ("input age", &self.input_age_us)] {
            times.iter().try_for_each(|times| writeln!(out, "{name:<11} {times}"))?;
        }
        let SolverReport { last: Convergence { residual, iterations }, max_residual, .. } = self.solver;
        writeln!(
            out,
            "solver      residual {residual:.1e} m/s after {iterations} passes, at worst {max_residual:.1e}"
        )?;
        writeln!(out, "bodies      {}, of which {} sleep", self.body_count, self.sleeping)?;
        if let Some(VehicleState { chassis, speed, gear, engine_rpm }) = &self.vehicle {
            writeln!(
                out,
                "vehicle     at {:.2?} m, {:.1} km/h, gear {gear}, {engine_rpm:.0} rpm",
                chassis.position,
                speed * 3.6
            )?;
        }
        if let Some(laps) = self.laps {
            let times = laps.last.zip(laps.best).map_or(String::new(), |(last, best)| {
                format!(", the last in {last:.3} s and the best in {best:.3} s")
            });
            writeln!(out, "laps        {}{times}; {:.1} s off the track", laps.completed, laps.off_track)?;
        }
        if self.recoveries > 0 {
            writeln!(out, "recoveries  {}, after leaving the map or on request", self.recoveries)?;
        }
        for FailedTrack { vehicle, time, failure, .. } in &self.track_failures {
            writeln!(out, "{:<11} {failure} at {time:.2} s", vehicle.as_deref().unwrap_or("damage"))?;
        }
        for (name, body) in &self.bodies {
            writeln!(out, "{name:<11} {body}")?;
        }
        for (name, JointState { position, force, torque, .. }) in &self.joints {
            writeln!(out, "{name:<11} at {position:.4}, carrying {force:.1?} N and {torque:.1?} N·m")?;
        }
        if let Some(can) = &self.can {
            writeln!(out, "CAN         {can}")?;
        }
        if let Some(rig) = &self.rig {
            writeln!(out, "rig         {rig}")?;
        }
        write!(out, "state hash  {}", self.state_hash)
    }
}
