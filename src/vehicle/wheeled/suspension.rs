//! An axle's springs, dampers, travel stops and anti-roll bar. They act on each upright's joint in an
//! independent suspension, and on the heave and roll axes of the beam's joint in a solid axle.

use schemars::JsonSchema;
use serde::Deserialize;

use super::geometry::TravelPath;
use super::upright::Upright;
use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::{Curve, Pose, Quat, Vec3};
use crate::physics::dynamics::{Axis, Body, Dof, Joint, Limits, Spring};
use crate::physics::{Id, World, save_state};

/// Default stiffness of the travel stops, as a multiple of the spring rate.
const DEFAULT_STOP_STIFFNESS_RATIO: f64 = 20.0;
/// A rubber stop's damping divided by its stiffness, s.
const STOP_RELAXATION: f64 = 0.005;

/// The `[axle.suspension]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SuspensionSpec {
    /// Spring rate of each side: the wheel rate, or on a solid axle the rate at the spring.
    #[schemars(extend("x-unit" = "N/m"))]
    pub stiffness: f64,
    /// Damping coefficient of each side, at the same point as `stiffness`. It applies in any direction that
    /// has no damper curve.
    #[schemars(extend("x-unit" = "N·s/m"))]
    damping: Option<f64>,
    /// Damper curve in bump, as positive `[speed, force]` points. It starts at the origin and is extrapolated
    /// past its last point.
    #[schemars(extend("x-unit" = ["m/s", "N"]))]
    bump_damping: Option<Curve>,
    /// Damper curve in rebound, as positive `[speed, force]` points. It starts at the origin and is
    /// extrapolated past its last point.
    #[schemars(extend("x-unit" = ["m/s", "N"]))]
    rebound_damping: Option<Curve>,
    /// Travel from the design height up to the bump stop.
    #[schemars(extend("x-unit" = "m"))]
    pub bump_travel: f64,
    /// Travel from the design height down to the droop stop.
    #[schemars(extend("x-unit" = "m"))]
    droop_travel: f64,
    /// Stiffness of the bump and droop stops.
    #[schemars(extend("x-unit" = "N/m", "x-default" = "20 × the spring rate"))]
    stop_stiffness: Option<f64>,
    /// Anti-roll bar rate: force at each wheel per unit of difference between left and right travel.
    #[schemars(extend("x-unit" = "N/m"))]
    #[serde(default)]
    anti_roll: f64,
    /// Makes this a solid axle, with both wheels on one beam.
    pub beam: Option<BeamSpec>,
    /// Pairs this axle with the one ahead as a load-sharing tandem: on each side, their springs carry equal
    /// loads.
    #[serde(default)]
    pub tandem: bool,
}

/// The beam of a solid axle.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { mass = 80.0, spring_track = 1.0 }")]
pub struct BeamSpec {
    /// Mass of the beam, excluding its wheels.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Lateral distance between the two springs.
    #[schemars(extend("x-unit" = "m"))]
    spring_track: f64,
}

impl Validate for SuspensionSpec {
    fn validate(&self, check: &mut Check) {
        check.within("stiffness", self.stiffness, POSITIVE);
        check.within_if_given("damping", self.damping, NOT_NEGATIVE);
        let has_curves = self.bump_damping.is_some() && self.rebound_damping.is_some();
        check.require("", self.damping.is_some() != has_curves, "give either `damping`, or both `bump_damping` and `rebound_damping`, or `damping` and one of them");
        for (key, curve) in [("bump_damping", &self.bump_damping), ("rebound_damping", &self.rebound_damping)]
        {
            let Some(curve) = curve else { continue };
            check.curve(key, curve, "damper speeds", NOT_NEGATIVE);
            let starts_from_zero = curve.points.first().is_some_and(|&[speed, force]| {
                speed > 0.0 || (speed == 0.0 && force == 0.0 && curve.points.len() > 1)
            });
            check.require(
                key,
                starts_from_zero,
                "a damper curve must start at a positive speed, or at `[0, 0]` followed by more points",
            );
        }
        check.all_within(
            &[("bump_travel", self.bump_travel), ("droop_travel", self.droop_travel)],
            Range(0.0, 10.0),
        );
        check.within_if_given("stop_stiffness", self.stop_stiffness, POSITIVE);
        check.within("anti_roll", self.anti_roll, NOT_NEGATIVE);
        if let Some(beam) = self.beam {
            check.within("beam.mass", beam.mass, POSITIVE);
            check.within("beam.spring_track", beam.spring_track, Range(0.01, 100.0));
        }
    }
}

impl SuspensionSpec {
    /// The secant damping coefficient (force over speed) at a travel `rate` that is positive in bump, N·s/m.
    /// In this form the solver can integrate a nonlinear damper implicitly.
    #[inline]
    pub fn damping_at(&self, rate: f64) -> f64 {
        let Some(curve) = (if rate > 0.0 { &self.bump_damping } else { &self.rebound_damping }) else {
            return self.damping.unwrap_or(0.0);
        };
        let (speed, points) = (rate.abs().max(1e-6), &curve.points);
        let next = points.partition_point(|point| point[0] < speed).min(points.len() - 1);
        let ([from, low], [to, high]) =
            (next.checked_sub(1).map_or([0.0; 2], |before| points[before]), points[next]);
        ((low + (high - low) * (speed - from) / (to - from)) / speed).max(0.0)
    }

    /// A joint axis that stands for `spring_count` springs and their stops. The springs' travel is `lever`
    /// times the axis' position.
    fn spring_axis(&self, spring_count: f64, lever: f64, [droop, bump]: [f64; 2]) -> Dof {
        let (stop, scale) = (
            self.stop_stiffness.unwrap_or(DEFAULT_STOP_STIFFNESS_RATIO * self.stiffness),
            spring_count * lever * lever,
        );
        let stops = Spring { stiffness: stop, damping: stop * STOP_RELAXATION }.scaled(scale);
        let limits = Some(Limits {
            min: -droop / lever,
            max: bump / lever,
            spring: stops,
            dissipation: crate::vehicle::RUBBER_DISSIPATION * lever,
        });
        Dof { spring: Some(Spring { stiffness: self.stiffness * scale, damping: 0.0 }), target: 0.0, limits }
    }
}

/// The joint between the chassis and a solid axle.
#[derive(Clone)]
struct Beam {
    joint: Id<Joint>,
    path: TravelPath,
    /// Distance from the centre line to each spring, m.
    lever: f64,
}

/// The simulated springs and dampers of one axle.
#[derive(Clone)]
pub struct Suspension {
    spec: SuspensionSpec,
    track: f64,
    /// Each spring's force at the design height, N.
    preload: f64,
    beam: Option<Beam>,
    /// Travel of the left and the right spring, positive in bump, m.
    pub travels: [f64; 2],
    /// Rate of change of `travels`, m/s.
    rates: [f64; 2],
}

save_state!(Suspension { travels, rates; skip: spec, track, preload, beam });

impl Suspension {
    /// Puts a spring and its stops on the vertical axis of each upright's joint.
    pub fn independent(
        spec: &SuspensionSpec,
        track: f64,
        preload: f64,
        uprights: [&Upright; 2],
        world: &mut World,
    ) -> Self {
        for upright in uprights {
            *world[upright.joint].dof_mut(Axis::Z) =
                spec.spring_axis(1.0, 1.0, [spec.droop_travel, spec.bump_travel]);
        }
        Self { spec: spec.clone(), track, preload, beam: None, travels: [0.0; 2], rates: [0.0; 2] }
    }

    /// Joins a beam to the chassis so that it heaves along `path` and rolls about `roll_centre`. `bodies` are
    /// the chassis and the beam.
    pub fn solid(
        spec: &SuspensionSpec,
        track: f64,
        preload: f64,
        bodies: [Id<Body>; 2],
        roll_centre: &Pose,
        path: TravelPath,
        world: &mut World,
    ) -> Self {
        let lever = spec.beam.map_or(track, |beam| beam.spring_track) / 2.0;
        let mut joint = world.locked_joint(bodies, roll_centre);
        *joint.dof_mut(Axis::Z) = spec.spring_axis(2.0, 1.0, [spec.droop_travel, spec.bump_travel]);
        *joint.dof_mut(Axis::Roll) =
            spec.spring_axis(2.0, lever, [(spec.droop_travel + spec.bump_travel) / 2.0; 2]);
        joint.slopes = path.slopes();
        let beam = Some(Beam { joint: world.add(joint), path, lever });
        Self { spec: spec.clone(), track, preload, beam, travels: [0.0; 2], rates: [0.0; 2] }
    }

    pub fn is_tandem(&self) -> bool {
        self.spec.tandem
    }

    /// Travel at the wheel, positive in bump, m. On a solid axle it differs from the spring's travel in roll.
    pub fn wheel_travel(&self, side: usize) -> f64 {
        let (mean, own) = ((self.travels[0] + self.travels[1]) / 2.0, self.travels[side]);
        self.beam.as_ref().map_or(own, |beam| mean + (own - mean) * self.track / (2.0 * beam.lever))
    }

    /// Updates the travels and rates after a step. Returns the work that the springs, dampers and stops
    /// absorbed in that step, J.
    #[inline]
    pub fn measure(&mut self, uprights: [&Upright; 2], world: &World) -> f64 {
        let (heave, roll) = (Axis::Z as usize, Axis::Roll as usize);
        let axis_force = |joint: &Joint, axis: usize| joint.forces[axis] + joint.limit_forces[axis];
        let (travels, forces) = if let Some(beam) = &self.beam {
            let joint = &world[beam.joint];
            let [chassis, axle] = joint.bodies.map(|body| world[body].pose());
            let (rise, tilt) = (
                joint.z_position(world.bodies()),
                libm::asin(chassis.axis(2).dot(&axle.axis(1))) * beam.lever,
            );
            let (lift, couple) =
                (axis_force(joint, heave) / 2.0, axis_force(joint, roll) / (2.0 * beam.lever));
            ([rise + tilt, rise - tilt], [lift + couple, lift - couple])
        } else {
            let joints = uprights.map(|upright| &world[upright.joint]);
            (
                [0, 1].map(|side| joints[side].z_position(world.bodies()) - uprights[side].lift()),
                joints.map(|joint| axis_force(joint, heave)),
            )
        };
        self.rates = [0, 1].map(|side| (travels[side] - self.travels[side]) / world.dt());
        self.travels = travels;
        -(forces[0] * self.rates[0] + forces[1] * self.rates[1]) * world.dt()
    }

    /// Sets the joints' springs for this step. Preload, tandem and independent anti-roll forces are applied
    /// by shifting a spring's rest position.
    ///
    /// `tandem_travels` are the travels of the other axle of a tandem. Each spring's force then follows the
    /// mean of the two axles' travels.
    #[inline]
    pub fn update_springs(
        &self,
        tandem_travels: Option<[f64; 2]>,
        uprights: [&Upright; 2],
        world: &mut World,
    ) {
        let (stiffness, dampings) = (self.spec.stiffness, self.rates.map(|rate| self.spec.damping_at(rate)));
        // Each spring's force in addition to stiffness times its own travel.
        let offset_force = |side: usize| {
            self.preload
                + tandem_travels.map_or(0.0, |other| stiffness * (other[side] - self.travels[side]) / 2.0)
        };
        let Some(beam) = &self.beam else {
            let anti_roll_force = (self.travels[0] - self.travels[1]) * self.spec.anti_roll;
            for (side, anti_roll_force) in [anti_roll_force, -anti_roll_force].into_iter().enumerate() {
                let freedom = world[uprights[side].joint].dof_mut(Axis::Z);
                (freedom.spring, freedom.target) = (
                    Some(Spring { stiffness, damping: dampings[side] }),
                    uprights[side].lift() - (offset_force(side) + anti_roll_force) / stiffness,
                );
            }
            return;
        };
        // The dampers' mean coefficient is implicit, and each one's difference from it is an explicit force.
        let damping = (dampings[0] + dampings[1]) / 2.0;
        let [left, right] =
            [0, 1].map(|side| offset_force(side) + (dampings[side] - damping) * self.rates[side]);
        let (heave_spring, joint) = (Spring { stiffness, damping }.scaled(2.0), &mut world[beam.joint]);
        let mut roll_spring = heave_spring.scaled(beam.lever * beam.lever);
        roll_spring.stiffness += self.spec.anti_roll * self.track * self.track;
        for (axis, spring, force) in
            [(Axis::Z, heave_spring, left + right), (Axis::Roll, roll_spring, (left - right) * beam.lever)]
        {
            (joint.dof_mut(axis).spring, joint.dof_mut(axis).target) =
                (Some(spring), -force / spring.stiffness);
        }
        beam.path.update_targets(
            (self.travels[0] + self.travels[1]) / 2.0,
            &Quat::identity(),
            &Vec3::zeros(),
            joint,
        );
    }
}
