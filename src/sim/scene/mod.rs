//! [`Scene`]: a scenario's physics settings and its bodies, joints, ropes and soft bodies. This module
//! validates them and adds them to the world.

mod body;
mod joint;
mod rope;
mod soft;
mod solver;

use std::collections::{BTreeMap, BTreeSet};

pub use self::body::BodySpec;
pub use self::joint::{JointKind, JointSpec, MotorSpec, SpringSpec};
pub use self::rope::RopeSpec;
pub use self::soft::{AnchorSpec, SoftBodySpec, SoftShapeSpec};
use crate::files::{Check, Document, FRACTION, InputError, NOT_NEGATIVE, Range, unknown};
use crate::math::Pose;
use crate::physics::collision::{Filter, PairSearch, Surface};
use crate::physics::dynamics::{Axis, Body, Joint, Motion, SleepSpec, SolverSpec};
use crate::physics::{GRAVITY, Id, World};
use crate::terrain::FRICTION;
use crate::visual::{Colour, SoftBodyVisual, Visual};

/// The terrain's body, which is always the first in the world.
pub const GROUND: Id<Body> = Id::new(0);
/// The allowed range of each component of a velocity, m/s or rad/s.
pub const SPEED_RANGE: Range = Range(-1e4, 1e4);
/// The maximum number of rigid bodies, counting every copy and every rope link.
const MAX_BODIES: usize = 50_000;
const MAX_SOFT_BODIES: usize = 100;

/// Maps each name that a joint, a rope or an anchor may use to its rigid body.
pub type BodyIds = BTreeMap<String, Id<Body>>;

/// The physics settings of a scenario, and everything in it apart from the terrain and the vehicles.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scene {
    /// The acceleration of gravity, in world axes, m/s². By default it is 9.80665 downwards.
    pub gravity: [f64; 3],
    /// The velocity of the air, in world axes, m/s. It acts on the chassis of every vehicle and trailer.
    pub wind: [f64; 3],
    /// The choice of constraint solver, and its settings.
    pub solver: SolverSpec,
    /// The thresholds at which resting bodies fall asleep.
    pub sleep: SleepSpec,
    /// The broad-phase method, which finds the pairs of shapes that may collide.
    pub broad_phase: PairSearch,
    /// The rigid bodies.
    pub bodies: Vec<BodySpec>,
    /// The joints, which connect rigid bodies, vehicles and the ground.
    pub joints: Vec<JointSpec>,
    /// The soft bodies: pressure volumes and cloth.
    pub soft_bodies: Vec<SoftBodySpec>,
    /// The ropes, each simulated as a chain of rigid links.
    pub ropes: Vec<RopeSpec>,
}

impl Default for Scene {
    fn default() -> Self {
        let (wind, solver, sleep, broad_phase, bodies, joints, soft_bodies, ropes) = Default::default();
        Self {
            gravity: [0.0, 0.0, -GRAVITY],
            wind,
            solver,
            sleep,
            broad_phase,
            bodies,
            joints,
            soft_bodies,
            ropes,
        }
    }
}

/// A rigid body that can be looked up by name.
pub struct NamedBody {
    pub name: String,
    pub body: Id<Body>,
    /// The pose of the body's shape in the body's frame.
    pub offset: Pose,
}

/// A joint that can be looked up by name.
pub struct NamedJoint {
    pub name: String,
    pub joint: Id<Joint>,
    /// The axis of the joint coordinate, or `None` for a fixed joint.
    pub coordinate: Option<Axis>,
}

/// A rope that can be looked up by name.
pub struct NamedRope {
    pub name: String,
    /// Each link's body and half-length, m, in order along the rope.
    pub links: Vec<(Id<Body>, f64)>,
    pub joints: Vec<Id<Joint>>,
}

/// A simulation's named objects, and the visuals with which to draw it. It does not change after the build.
#[derive(Default)]
pub struct NameRegistry {
    pub visuals: Vec<Visual>,
    pub skins: Vec<SoftBodyVisual>,
    /// The other vehicles' chassis, followed by the scene's named bodies.
    pub bodies: Vec<NamedBody>,
    pub joints: Vec<NamedJoint>,
    pub ropes: Vec<NamedRope>,
    /// The named soft bodies, as indices into the world's list.
    pub soft_bodies: Vec<usize>,
}

/// Validates the surface, colour and collision-layer keys that bodies, ropes and soft bodies share.
fn validate_shared_keys(
    surface: Surface,
    colour: Option<Colour>,
    layer: u32,
    ignored: &[u32],
    check: &mut Check,
) {
    check.within_if_given("friction", surface.friction, FRICTION);
    check.within_if_given("restitution", surface.restitution, FRACTION);
    check.each_within("colour", &colour.unwrap_or_default(), FRACTION);
    let layers = Range(0.0, (Filter::LAYER_COUNT - 1).into());
    check.within("layer", layer.into(), layers);
    check.each_within(
        "ignore_layers",
        &ignored.iter().map(|&layer| layer.into()).collect::<Vec<_>>(),
        layers,
    );
}

impl Scene {
    /// Reads the mesh files that the bodies and soft bodies name.
    pub(super) fn load(&mut self, document: &Document) -> Result<(), InputError> {
        for (index, body) in self.bodies.iter_mut().enumerate() {
            body.shape.load(document, &format!("body.{index}"))?;
        }
        (self.soft_bodies.iter_mut().enumerate())
            .try_for_each(|(index, soft)| soft.load(document, &format!("soft_body.{index}")))
    }

    /// Validates the whole scene. `vehicles` holds the names by which it may refer to the scenario's
    /// vehicles.
    pub(super) fn validate(&self, vehicles: &[&str], check: &mut Check) {
        check.each_within("gravity", &self.gravity, Range(-1e4, 1e4));
        check.each_within("wind", &self.wind, Range(-200.0, 200.0));
        check.table("solver", &self.solver);
        check.all_within(&[("sleep.speed", self.sleep.speed), ("sleep.time", self.sleep.time)], NOT_NEGATIVE);
        let cause = format!("a scenario has at most {MAX_SOFT_BODIES} soft bodies");
        check.require("soft_body", self.soft_bodies.len() <= MAX_SOFT_BODIES, cause);
        check.tables("body", &self.bodies);
        check.tables("joint", &self.joints);
        check.tables("rope", &self.ropes);
        check.tables("soft_body", &self.soft_bodies);
        if check.is_ok() {
            let counts = self
                .bodies
                .iter()
                .map(BodySpec::copies)
                .chain(self.ropes.iter().map(|rope| rope.nodes().len() - 1));
            let cause = format!(
                "a scenario has at most {MAX_BODIES} bodies, with their copies and the links of ropes"
            );
            check.require("body", counts.fold(0, usize::saturating_add) <= MAX_BODIES, cause);
        }
        if check.is_ok() {
            self.validate_names(vehicles, check);
        }
    }

    /// Checks that names are unique, that every reference resolves, and that each joint has a dynamic body.
    fn validate_names(&self, vehicles: &[&str], check: &mut Check) {
        // Maps each name that can be referred to onto whether its body is dynamic. A scene body may itself be
        // named `ground` or `vehicle`, and then shadows that name.
        let mut bodies: BTreeMap<String, bool> =
            vehicles.iter().map(|&name| (name.into(), true)).chain([("ground".into(), false)]).collect();
        let mut taken: BTreeSet<String> =
            vehicles.iter().filter(|&&name| name != "vehicle").map(|&name| name.into()).collect();
        let mut claim = |key: String, name: &String| {
            check.require(&key, taken.insert(name.clone()), format!("two bodies are named `{name}`"))
        };
        for (index, body) in self.bodies.iter().enumerate() {
            for name in (0..body.copies()).filter_map(|copy| body.name_of(copy)) {
                claim(format!("body.{index}.name"), &name);
                bodies.insert(name, body.motion == Motion::Dynamic);
            }
        }
        for (index, name) in
            self.ropes.iter().enumerate().filter_map(|(index, rope)| Some((index, rope.name.as_ref()?)))
        {
            claim(format!("rope.{index}.name"), name);
        }
        for (index, name) in
            self.soft_bodies.iter().enumerate().filter_map(|(index, soft)| Some((index, soft.name.as_ref()?)))
        {
            claim(format!("soft_body.{index}.name"), name);
        }

        if let Some((key, name)) = self.references().find(|(_, name)| !bodies.contains_key(*name)) {
            let cause = match name.as_str() {
                "vehicle" => "the scenario has no vehicle; name one, or add --vehicle".into(),
                _ => unknown("body", name, &bodies.keys().take(200).collect::<Vec<_>>()),
            };
            return check.require(&key, false, cause);
        }
        let mut taken = BTreeSet::new();
        for (index, joint) in self.joints.iter().enumerate() {
            let can_move = joint.bodies.iter().any(|name| bodies[name]);
            check.require(&format!("joint.{index}.bodies"), can_move, "one body of a joint must be dynamic");
            if let Some(name) = &joint.name {
                check.require(
                    &format!("joint.{index}.name"),
                    taken.insert(name),
                    format!("two joints are named `{name}`"),
                );
            }
        }
    }

    /// Every reference to a rigid body, as its key path and the name that it holds.
    fn references(&self) -> impl Iterator<Item = (String, &String)> {
        fn listed(table: String, names: &[String]) -> impl Iterator<Item = (String, &String)> {
            names.iter().enumerate().map(move |(index, name)| (format!("{table}.{index}"), name))
        }
        let ignored = self
            .bodies
            .iter()
            .enumerate()
            .flat_map(|(index, body)| listed(format!("body.{index}.ignore"), &body.ignore));
        let joined = self
            .joints
            .iter()
            .enumerate()
            .flat_map(|(index, joint)| listed(format!("joint.{index}.bodies"), &joint.bodies));
        let tied = self.ropes.iter().enumerate().flat_map(|(index, rope)| {
            [("start", &rope.start), ("end", &rope.end)]
                .into_iter()
                .filter_map(move |(key, name)| Some((format!("rope.{index}.{key}"), name.as_ref()?)))
        });
        let soft = self.soft_bodies.iter().enumerate().flat_map(|(index, soft)| {
            let anchored =
                soft.anchors.iter().enumerate().map(move |(anchor, spec)| {
                    (format!("soft_body.{index}.anchors.{anchor}.body"), &spec.body)
                });
            anchored.chain(listed(format!("soft_body.{index}.ignore"), &soft.ignore))
        });
        ignored.chain(joined).chain(tied).chain(soft)
    }

    /// Creates an empty world with the scene's physics settings and a time step of `dt`, s.
    pub(super) fn world(&self, dt: f64) -> World {
        let mut world = World::new(dt, self.solver);
        world.set_gravity(self.gravity.into());
        world.set_wind(self.wind.into());
        world.set_sleep_thresholds(self.sleep);
        world.set_pair_search(self.broad_phase);
        world
    }

    /// Adds the scene's contents to `world`, and records them in `registry`. The scene must have passed
    /// `validate`, and `names` must already hold the ground and the vehicles.
    pub(super) fn add_to(&self, world: &mut World, mut names: BodyIds, registry: &mut NameRegistry) {
        debug_assert!(names.get("ground") == Some(&GROUND), "the terrain must be the world's first body");
        let add = |(index, spec): (usize, &BodySpec)| {
            spec.add_to(&format!("body.{index}"), world, &mut names, registry)
        };
        let copies: Vec<Vec<Id<Body>>> = self.bodies.iter().enumerate().map(add).collect();
        for (spec, copies) in self.bodies.iter().zip(copies) {
            for other in spec.ignore.iter().map(|name| names[name]) {
                copies.iter().for_each(|&body| world.disable_collision([body, other]));
            }
        }
        for spec in &self.joints {
            let (joint, coordinate) = (spec.add_to(world, &names), spec.coordinate());
            registry.joints.extend(spec.name.clone().map(|name| NamedJoint { name, joint, coordinate }));
        }
        for (index, spec) in self.ropes.iter().enumerate() {
            spec.add_to(&format!("rope.{index}"), world, &names, registry);
        }
        for (index, spec) in self.soft_bodies.iter().enumerate() {
            spec.add_to(&format!("soft_body.{index}"), world, &names, registry);
        }
    }
}
