//! An axle's springs, dampers, stops and anti-roll bar: at each upright, or on a beam.

use schemars::JsonSchema;
use serde::Deserialize;

use super::geometry::Path;
use super::upright::Upright;
use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::{Curve, Pose, Quat, Vec3};
use crate::physics::dynamics::{Axis, Body, Freedom, Joint, Limits, Spring};
use crate::physics::{Id, World, save_state};

/// A stop's stiffness, in suspension springs, unless the file gives it.
const STOP_TO_SPRING: f64 = 20.0;
/// A rubber stop's damping over its stiffness, s.
const STOP_RELAXATION: f64 = 0.005;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SuspensionSpec {
    /// Of each side: at the wheel, or on a beam at its spring.
    #[schemars(extend("x-unit" = "N/m"))]
    pub stiffness: f64,
    /// The same, where there is no curve.
    #[schemars(extend("x-unit" = "N·s/m"))]
    damping: Option<f64>,
    /// Positive points of a curve that starts at zero and runs on past its end.
    #[schemars(extend("x-unit" = ["m/s", "N"]))]
    bump_damping: Option<Curve>,
    /// The same.
    #[schemars(extend("x-unit" = ["m/s", "N"]))]
    rebound_damping: Option<Curve>,
    /// From the design height up to the stop.
    #[schemars(extend("x-unit" = "m"))]
    pub bump_travel: f64,
    /// And down to the other.
    #[schemars(extend("x-unit" = "m"))]
    droop_travel: f64,
    /// Of both stops.
    #[schemars(extend("x-unit" = "N/m", "x-default" = "20 springs"))]
    stop_stiffness: Option<f64>,
    /// Force at each wheel for the difference in travel across the axle.
    #[schemars(extend("x-unit" = "N/m"))]
    #[serde(default)]
    anti_roll: f64,
    /// Makes it a solid axle.
    pub beam: Option<BeamSpec>,
    /// On each side, it shares its spring's load with the axle in front.
    #[serde(default)]
    pub tandem: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { mass = 80.0, spring_track = 1.0 }")]
pub struct BeamSpec {
    /// Without its wheels.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Between its two springs.
    #[schemars(extend("x-unit" = "m"))]
    spring_track: f64,
}

impl Validate for SuspensionSpec {
    fn validate(&self, check: &mut Check) {
        check.within("stiffness", self.stiffness, POSITIVE);
        check.if_given("damping", self.damping, NOT_NEGATIVE);
        let has_curves = self.bump_damping.is_some() && self.rebound_damping.is_some();
        check.require("", self.damping.is_some() != has_curves, "give either `damping`, or both `bump_damping` and `rebound_damping`, or `damping` and one of them");
        for (key, curve) in [("bump_damping", &self.bump_damping), ("rebound_damping", &self.rebound_damping)]
        {
            let Some(curve) = curve else { continue };
            check.curve(key, curve, "damper speeds", NOT_NEGATIVE);
            let starts_well = curve.points.first().is_some_and(|&[speed, force]| {
                speed > 0.0 || (speed == 0.0 && force == 0.0 && curve.points.len() > 1)
            });
            check.require(key, starts_well, "a damper's speeds are positive, and it has no force at rest");
        }
        check.all_within(
            &[("bump_travel", self.bump_travel), ("droop_travel", self.droop_travel)],
            Range(0.0, 10.0),
        );
        check.if_given("stop_stiffness", self.stop_stiffness, POSITIVE);
        check.within("anti_roll", self.anti_roll, NOT_NEGATIVE);
        if let Some(beam) = self.beam {
            check.within("beam.mass", beam.mass, POSITIVE);
            check.within("beam.spring_track", beam.spring_track, Range(0.01, 100.0));
        }
    }
}

impl SuspensionSpec {
    /// The damper's force over its speed, which the solver takes implicitly.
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

    /// For `share` springs together, whose travel is `lever` times the axis' position.
    fn sprung(&self, share: f64, lever: f64, [down, up]: [f64; 2]) -> Freedom {
        let (stop, scale) =
            (self.stop_stiffness.unwrap_or(STOP_TO_SPRING * self.stiffness), share * lever * lever);
        let stops = Spring { stiffness: stop, damping: stop * STOP_RELAXATION }.scaled(scale);
        let limits = Some(Limits { min: -down / lever, max: up / lever, spring: stops });
        Freedom {
            spring: Some(Spring { stiffness: self.stiffness * scale, damping: 0.0 }),
            target: 0.0,
            limits,
        }
    }
}

#[derive(Clone)]
struct Beam {
    joint: Id<Joint>,
    path: Path,
    /// From the middle to each spring, m.
    lever: f64,
}

#[derive(Clone)]
pub struct Suspension {
    spec: SuspensionSpec,
    track: f64,
    /// Each spring's force at the design height, N.
    preload: f64,
    beam: Option<Beam>,
    /// Of the left and the right spring, positive in bump, m and m/s.
    pub travels: [f64; 2],
    rates: [f64; 2],
}

save_state!(Suspension { travels, rates; skip: spec, track, preload, beam });

impl Suspension {
    pub fn independent(
        spec: &SuspensionSpec,
        track: f64,
        preload: f64,
        uprights: [&Upright; 2],
        world: &mut World,
    ) -> Self {
        for upright in uprights {
            *world[upright.joint].freedom(Axis::Z) =
                spec.sprung(1.0, 1.0, [spec.droop_travel, spec.bump_travel]);
        }
        Self { spec: spec.clone(), track, preload, beam: None, travels: [0.0; 2], rates: [0.0; 2] }
    }

    /// The beam heaves along `path`, and rolls about `roll_centre`.
    pub fn solid(
        spec: &SuspensionSpec,
        track: f64,
        preload: f64,
        bodies: [Id<Body>; 2],
        roll_centre: &Pose,
        path: Path,
        world: &mut World,
    ) -> Self {
        let lever = spec.beam.map_or(track, |beam| beam.spring_track) / 2.0;
        let mut joint = world.locked_joint(bodies, roll_centre);
        *joint.freedom(Axis::Z) = spec.sprung(2.0, 1.0, [spec.droop_travel, spec.bump_travel]);
        *joint.freedom(Axis::Roll) =
            spec.sprung(2.0, lever, [(spec.droop_travel + spec.bump_travel) / 2.0; 2]);
        joint.slopes = path.slopes();
        let beam = Some(Beam { joint: world.add(joint), path, lever });
        Self { spec: spec.clone(), track, preload, beam, travels: [0.0; 2], rates: [0.0; 2] }
    }

    pub fn is_tandem(&self) -> bool {
        self.spec.tandem
    }

    /// Of a wheel, which on a beam lies outside its spring, m.
    pub fn wheel_travel(&self, side: usize) -> f64 {
        let (mean, own) = ((self.travels[0] + self.travels[1]) / 2.0, self.travels[side]);
        self.beam.as_ref().map_or(own, |beam| mean + (own - mean) * self.track / (2.0 * beam.lever))
    }

    /// After a step. Returns the work that the springs, dampers and stops took in it, J.
    #[inline]
    pub fn measure(&mut self, uprights: [&Upright; 2], world: &World) -> f64 {
        let (heave, roll) = (Axis::Z as usize, Axis::Roll as usize);
        let push = |joint: &Joint, axis: usize| joint.forces[axis] + joint.limit_forces[axis];
        let (travels, forces) = if let Some(beam) = &self.beam {
            let joint = &world[beam.joint];
            let [chassis, axle] = joint.bodies.map(|body| world[body].pose());
            let (rise, tilt) =
                (joint.rise(world.bodies()), libm::asin(chassis.axis(2).dot(&axle.axis(1))) * beam.lever);
            let (lift, couple) = (push(joint, heave) / 2.0, push(joint, roll) / (2.0 * beam.lever));
            ([rise + tilt, rise - tilt], [lift + couple, lift - couple])
        } else {
            let joints = uprights.map(|upright| &world[upright.joint]);
            (
                [0, 1].map(|side| joints[side].rise(world.bodies()) - uprights[side].lift()),
                joints.map(|joint| push(joint, heave)),
            )
        };
        self.rates = [0, 1].map(|side| (travels[side] - self.travels[side]) / world.dt());
        self.travels = travels;
        -(forces[0] * self.rates[0] + forces[1] * self.rates[1]) * world.dt()
    }

    /// `partner` has the travels of the other axle of a tandem, whose springs then carry the mean of both.
    #[inline]
    pub fn set(&self, partner: Option<[f64; 2]>, uprights: [&Upright; 2], world: &mut World) {
        let (stiffness, dampings) = (self.spec.stiffness, self.rates.map(|rate| self.spec.damping_at(rate)));
        // What each spring pushes beyond its own deflection.
        let extra = |side: usize| {
            self.preload + partner.map_or(0.0, |other| stiffness * (other[side] - self.travels[side]) / 2.0)
        };
        let Some(beam) = &self.beam else {
            let bar = (self.travels[0] - self.travels[1]) * self.spec.anti_roll;
            for (side, bar) in [bar, -bar].into_iter().enumerate() {
                let freedom = world[uprights[side].joint].freedom(Axis::Z);
                (freedom.spring, freedom.target) = (
                    Some(Spring { stiffness, damping: dampings[side] }),
                    uprights[side].lift() - (extra(side) + bar) / stiffness,
                );
            }
            return;
        };
        let damping = (dampings[0] + dampings[1]) / 2.0;
        let [left, right] = [0, 1].map(|side| extra(side) + (dampings[side] - damping) * self.rates[side]);
        let (both, joint) = (Spring { stiffness, damping }.scaled(2.0), &mut world[beam.joint]);
        let mut rolling = both.scaled(beam.lever * beam.lever);
        rolling.stiffness += self.spec.anti_roll * self.track * self.track;
        for (axis, spring, push) in
            [(Axis::Z, both, left + right), (Axis::Roll, rolling, (left - right) * beam.lever)]
        {
            (joint.freedom(axis).spring, joint.freedom(axis).target) =
                (Some(spring), -push / spring.stiffness);
        }
        beam.path.guide((self.travels[0] + self.travels[1]) / 2.0, &Quat::identity(), &Vec3::zeros(), joint);
    }
}
