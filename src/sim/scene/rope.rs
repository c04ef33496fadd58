//! A rope is a row of capsules on elastic ball joints, which the direct solver holds under any load.

use serde::Deserialize;

use super::{GROUND, NameRegistry, NamedRope, Names, validate_outside};
use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::rotation::basis_along;
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::collision::{Filter, Surface};
use crate::physics::dynamics::{Body, Freedom, Measure, Spring};
use crate::physics::geometry::{Convex, MassProperties, Shape};
use crate::physics::{Fixture, Id, World};
use crate::shapes::SIZE;
use crate::terrain::PLACE;
use crate::visual::{Colour, Finish, Visual};

const HEMP: Colour = [0.85, 0.72, 0.42];
const MAX_SEGMENTS: u32 = 1000;
/// A link is at least this many radii long, so that it clears the next but one.
const MIN_SLENDERNESS: f64 = 2.5;
/// How fast inner friction stops one link turning against the next, 1/s.
const FLEXING_DECAY: f64 = 300.0;

/// A rope: a `[[rope]]` table of a scenario file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct RopeSpec {
    /// A rope with a name is in the results and the telemetry.
    pub name: Option<String>,
    /// It starts out along these, and that path is its length, m.
    pub points: Vec<[f64; 3]>,
    /// In kg.
    pub mass: f64,
    /// The name of the body that its first point is tied to.
    pub start: Option<String>,
    /// The same for its last point.
    pub end: Option<String>,
    /// 0.015 m unless given.
    pub radius: Option<f64>,
    /// About how many links it has; 30 unless given.
    pub segments: Option<u32>,
    /// Force over strain, N; 10⁶ unless given.
    pub stiffness: Option<f64>,
    /// Force over the rate of strain, N·s; a hundredth of the stiffness unless given.
    pub damping: Option<f64>,
    /// By default, that of what it touches.
    pub friction: Option<f64>,
    /// Red, green and blue, from 0 to 1.
    #[serde(alias = "color")]
    pub colour: Option<[f64; 3]>,
    /// As for a body.
    #[serde(default)]
    pub layer: u32,
    /// The layers that it passes through.
    #[serde(default)]
    pub ignore_layers: Vec<u32>,
}

impl Validate for RopeSpec {
    fn validate(&self, check: &mut Check) {
        let cause = format!("a rope needs from 2 to {MAX_SEGMENTS} points");
        check.require("points", (2..=MAX_SEGMENTS as usize).contains(&self.points.len()), cause);
        for (index, point) in self.points.iter().enumerate() {
            check.each_within(&format!("points.{index}"), point, PLACE);
        }
        check.within("mass", self.mass, POSITIVE);
        check.if_given("radius", self.radius, SIZE);
        check.if_given("segments", self.segments.map(f64::from), Range(1.0, MAX_SEGMENTS.into()));
        check.if_given("stiffness", self.stiffness, POSITIVE);
        check.if_given("damping", self.damping, NOT_NEGATIVE);
        validate_outside(self.surface(), self.colour, self.layer, &self.ignore_layers, check);
        if check.is_clean() {
            let least = MIN_SLENDERNESS * self.radius();
            let is_slender = self.knots().windows(2).all(|link| (link[1] - link[0]).norm() >= least);
            let cause = format!(
                "each link must be at least {least:.4} m long: give fewer `segments`, a smaller `radius`, or points further apart"
            );
            check.require("segments", is_slender, cause);
        }
    }
}

impl RopeSpec {
    /// Loose at both ends. `mass` is in kg.
    pub fn new(name: &str, points: Vec<[f64; 3]>, mass: f64) -> Self {
        let (start, end, radius, segments, stiffness, damping, friction, colour, layer, ignore_layers) =
            Default::default();
        Self {
            name: Some(name.into()),
            points,
            mass,
            start,
            end,
            radius,
            segments,
            stiffness,
            damping,
            friction,
            colour,
            layer,
            ignore_layers,
        }
    }

    fn radius(&self) -> f64 {
        self.radius.unwrap_or(0.015)
    }

    fn surface(&self) -> Surface {
        Surface { friction: self.friction, restitution: None }
    }

    fn legs(&self) -> impl Iterator<Item = [Vec3; 2]> {
        self.points.windows(2).map(|leg| [leg[0].into(), leg[1].into()])
    }

    fn length(&self) -> f64 {
        self.legs().map(|[from, to]| (to - from).norm()).sum()
    }

    /// Where its links end. Each leg of the path has a whole number of them.
    pub(super) fn knots(&self) -> Vec<Vec3> {
        let (mut knots, per_metre) =
            (vec![self.points[0].into()], f64::from(self.segments.unwrap_or(30)) / self.length());
        for [from, to] in self.legs() {
            let links = ((to - from).norm() * per_metre).round().max(1.0);
            knots.extend((1..=links as u32).map(|link| from.lerp(&to, f64::from(link) / links)));
        }
        knots
    }

    pub(super) fn add_to(&self, label: &str, world: &mut World, names: &Names, cast: &mut NameRegistry) {
        let (knots, name) = (self.knots(), self.name.as_deref().unwrap_or(label));
        let links: Vec<Id<Body>> =
            knots.windows(2).map(|ends| self.add_link(name, [ends[0], ends[1]], world, cast)).collect();
        let [start, end] = [&self.start, &self.end].map(|tied| tied.as_ref().map(|name| names[name]));
        let row: Vec<_> = [start].into_iter().chain(links.iter().copied().map(Some)).chain([end]).collect();
        let (stiffness, mut joints) = (self.stiffness.unwrap_or(1e6), Vec::new());
        for (index, (ends, &knot)) in row.windows(2).zip(&knots).enumerate() {
            let [Some(a), Some(b)] = [ends[0], ends[1]] else { continue };
            // Each joint stands for the rope from the middle of one link to the middle of the next.
            let [before, after] = [knots[index.saturating_sub(1)], knots[(index + 1).min(links.len())]];
            let span = ((knot - before).norm() + (after - knot).norm()) / 2.0;
            let link = &world[links[index.min(links.len() - 1)]];
            let stretch =
                Spring { stiffness, damping: self.damping.unwrap_or(stiffness / 100.0) }.scaled(1.0 / span);
            let flexing = |inertia: f64| Freedom {
                spring: Some(Spring { stiffness: 0.0, damping: FLEXING_DECAY * inertia }),
                ..Freedom::FREE
            };
            let (along, twist, bend) = (
                Freedom { spring: Some(stretch), ..Freedom::FREE },
                flexing(link.inertia().x),
                flexing(link.inertia().y),
            );
            let mut joint = world.locked_joint([a, b], &Pose { position: knot, ..*link.pose() });
            (joint.measure, joint.is_solved_directly) = (Measure::SwingAndTwist, true);
            joint.freedoms = [along, along, along, twist, bend, bend];
            joints.push(world.add(joint));
            if a != GROUND && b != GROUND {
                world.ignore([a, b]);
            }
        }
        let halves = knots.windows(2).map(|ends| (ends[1] - ends[0]).norm() / 2.0);
        cast.ropes.extend(self.name.clone().map(|name| NamedRope {
            name,
            links: links.into_iter().zip(halves).collect(),
            joints,
        }));
    }

    /// Its x axis runs along the rope.
    fn add_link(
        &self,
        name: &str,
        [from, to]: [Vec3; 2],
        world: &mut World,
        cast: &mut NameRegistry,
    ) -> Id<Body> {
        let (length, capsule) = ((to - from).norm(), Convex::capsule(self.radius(), (to - from).norm()));
        let mass = self.mass * length / self.length();
        let pose = Pose { position: from.lerp(&to, 0.5), rotation: basis_along(&((to - from) / length)) };
        let body =
            world.add(Body::dynamic(name, &pose, mass, MassProperties::of(&capsule, mass).inertia.zxy()));
        let offset = Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([0.0, std::f64::consts::FRAC_PI_2, 0.0]));
        let (shape, filter) = (Shape::Convex(capsule), Filter::new(self.layer, &self.ignore_layers));
        let surface = self.surface();
        world.attach(body, Fixture { surface, filter, ..Fixture::new(shape.clone(), offset) });
        world.allow_sleep(body);
        cast.visuals.push(Visual {
            body,
            offset,
            shape,
            colour: self.colour.unwrap_or(HEMP),
            finish: Finish::Paint,
        });
        body
    }
}
