//! [`RopeSpec`]: a rope, built as a chain of capsules linked by elastic ball joints. The joints go to the
//! direct solver, so that the rope holds under any load.

use serde::Deserialize;

use super::{BodyIds, GROUND, NameRegistry, NamedRope, validate_shared_keys};
use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::rotation::basis_along;
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::collision::{Filter, Surface};
use crate::physics::dynamics::{Body, Dof, JointCoordinates, Spring};
use crate::physics::geometry::{Convex, MassProperties, Shape};
use crate::physics::{Fixture, Id, World};
use crate::shapes::SIZE;
use crate::terrain::WORLD_COORDINATE;
use crate::visual::{Appearance, Colour, Visual};

const DEFAULT_COLOUR: Colour = [0.85, 0.72, 0.42];
const MAX_SEGMENTS: u32 = 1000;
/// The minimum length of a link, in radii. A shorter link would collide with the next link but one.
const MIN_SLENDERNESS: f64 = 2.5;
/// The rate at which internal friction damps the rotation of one link relative to the next, 1/s.
const ANGULAR_DAMPING_RATE: f64 = 300.0;

/// A rope: a `[[rope]]` table of a scenario file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct RopeSpec {
    /// The rope's name, which puts it in the results and the telemetry.
    pub name: Option<String>,
    /// The world points of the polyline along which the rope starts, m. The polyline's length is the rope's
    /// unstretched length.
    pub points: Vec<[f64; 3]>,
    /// The mass of the whole rope, kg.
    pub mass: f64,
    /// The name of the body to which the first point is tied. Without one, that end is loose.
    pub start: Option<String>,
    /// The name of the body to which the last point is tied. Without one, that end is loose.
    pub end: Option<String>,
    /// The rope's radius, m. The default is 0.015.
    pub radius: Option<f64>,
    /// The approximate number of links; each leg of the polyline gets a whole number. The default is 30.
    pub segments: Option<u32>,
    /// The axial stiffness, as force per unit strain, N. The default is 10⁶.
    pub stiffness: Option<f64>,
    /// The axial damping, as force per unit strain rate, N·s. The default is a hundredth of `stiffness`.
    pub damping: Option<f64>,
    /// The coefficient of friction. By default a contact uses that of the other shape.
    pub friction: Option<f64>,
    /// The rope's colour as red, green and blue, each from 0 to 1.
    #[serde(alias = "color")]
    pub colour: Option<[f64; 3]>,
    /// The rope's collision layer, from 0 to 31. The ground and vehicles are in layer 0.
    #[serde(default)]
    pub layer: u32,
    /// The collision layers that the rope passes through.
    #[serde(default)]
    pub ignore_layers: Vec<u32>,
}

impl Validate for RopeSpec {
    fn validate(&self, check: &mut Check) {
        let cause = format!("a rope needs from 2 to {MAX_SEGMENTS} points");
        check.require("points", (2..=MAX_SEGMENTS as usize).contains(&self.points.len()), cause);
        for (index, point) in self.points.iter().enumerate() {
            check.each_within(&format!("points.{index}"), point, WORLD_COORDINATE);
        }
        check.within("mass", self.mass, POSITIVE);
        check.within_if_given("radius", self.radius, SIZE);
        check.within_if_given("segments", self.segments.map(f64::from), Range(1.0, MAX_SEGMENTS.into()));
        check.within_if_given("stiffness", self.stiffness, POSITIVE);
        check.within_if_given("damping", self.damping, NOT_NEGATIVE);
        validate_shared_keys(self.surface(), self.colour, self.layer, &self.ignore_layers, check);
        if check.is_ok() {
            let min_length = MIN_SLENDERNESS * self.radius();
            let is_slender = self.nodes().windows(2).all(|link| (link[1] - link[0]).norm() >= min_length);
            let cause = format!(
                "each link must be at least {min_length:.4} m long: give fewer `segments`, a smaller `radius`, or points further apart"
            );
            check.require("segments", is_slender, cause);
        }
    }
}

impl RopeSpec {
    /// Creates a rope along `points`, m, that is loose at both ends. `mass` is that of the whole rope, kg.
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

    /// The straight sections of the initial polyline, each as its two end points.
    fn legs(&self) -> impl Iterator<Item = [Vec3; 2]> {
        self.points.windows(2).map(|leg| [leg[0].into(), leg[1].into()])
    }

    fn length(&self) -> f64 {
        self.legs().map(|[from, to]| (to - from).norm()).sum()
    }

    /// The end points of the links, in order along the rope. Each leg has a whole number of links.
    pub(super) fn nodes(&self) -> Vec<Vec3> {
        let (mut nodes, per_metre) =
            (vec![self.points[0].into()], f64::from(self.segments.unwrap_or(30)) / self.length());
        for [from, to] in self.legs() {
            let links = ((to - from).norm() * per_metre).round().max(1.0);
            nodes.extend((1..=links as u32).map(|link| from.lerp(&to, f64::from(link) / links)));
        }
        nodes
    }

    /// Adds the links and their joints to `world`. `label` stands for an unnamed rope in messages.
    pub(super) fn add_to(
        &self,
        label: &str,
        world: &mut World,
        names: &BodyIds,
        registry: &mut NameRegistry,
    ) {
        let (nodes, name) = (self.nodes(), self.name.as_deref().unwrap_or(label));
        let links: Vec<Id<Body>> =
            nodes.windows(2).map(|ends| self.add_link(name, [ends[0], ends[1]], world, registry)).collect();
        let [start, end] = [&self.start, &self.end].map(|tied| tied.as_ref().map(|name| names[name]));
        let chain: Vec<_> = [start].into_iter().chain(links.iter().copied().map(Some)).chain([end]).collect();
        let (stiffness, mut joints) = (self.stiffness.unwrap_or(1e6), Vec::new());
        for (index, (ends, &node)) in chain.windows(2).zip(&nodes).enumerate() {
            let [Some(a), Some(b)] = [ends[0], ends[1]] else { continue };
            // Each joint models the stretch of the rope from the middle of one link to the middle of the
            // next.
            let [before, after] = [nodes[index.saturating_sub(1)], nodes[(index + 1).min(links.len())]];
            let span = ((node - before).norm() + (after - node).norm()) / 2.0;
            let link = &world[links[index.min(links.len() - 1)]];
            let stretch =
                Spring { stiffness, damping: self.damping.unwrap_or(stiffness / 100.0) }.scaled(1.0 / span);
            let angular_damper = |inertia: f64| Dof {
                spring: Some(Spring { stiffness: 0.0, damping: ANGULAR_DAMPING_RATE * inertia }),
                ..Dof::FREE
            };
            let (axial, twist, bend) = (
                Dof { spring: Some(stretch), ..Dof::FREE },
                angular_damper(link.inertia().x),
                angular_damper(link.inertia().y),
            );
            let mut joint = world.locked_joint([a, b], &Pose { position: node, ..*link.pose() });
            (joint.coordinates, joint.is_solved_directly) = (JointCoordinates::SwingAndTwist, true);
            joint.dofs = [axial, axial, axial, twist, bend, bend];
            joints.push(world.add(joint));
            if a != GROUND && b != GROUND {
                world.disable_collision([a, b]);
            }
        }
        let half_lengths = nodes.windows(2).map(|ends| (ends[1] - ends[0]).norm() / 2.0);
        registry.ropes.extend(self.name.clone().map(|name| NamedRope {
            name,
            links: links.into_iter().zip(half_lengths).collect(),
            joints,
        }));
    }

    /// Adds one capsule between two nodes. The body's x axis runs along the rope.
    fn add_link(
        &self,
        name: &str,
        [from, to]: [Vec3; 2],
        world: &mut World,
        registry: &mut NameRegistry,
    ) -> Id<Body> {
        let (length, capsule) = ((to - from).norm(), Convex::capsule(self.radius(), (to - from).norm()));
        debug_assert!(length > 0.0, "a validated rope has no link of zero length");
        let mass = self.mass * length / self.length();
        let pose = Pose { position: from.lerp(&to, 0.5), rotation: basis_along(&((to - from) / length)) };
        let body =
            world.add(Body::dynamic(name, &pose, mass, MassProperties::of(&capsule, mass).inertia.zxy()));
        let offset = Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([0.0, std::f64::consts::FRAC_PI_2, 0.0]));
        let (shape, filter) = (Shape::Convex(capsule), Filter::new(self.layer, &self.ignore_layers));
        let surface = self.surface();
        world.attach(body, Fixture { surface, filter, ..Fixture::new(shape.clone(), offset) });
        world.allow_sleep(body);
        registry.visuals.push(Visual {
            body,
            offset,
            shape,
            colour: self.colour.unwrap_or(DEFAULT_COLOUR),
            finish: Appearance::Paint,
        });
        body
    }
}
