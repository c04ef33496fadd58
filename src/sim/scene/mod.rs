//! What a scenario puts into the world beside its terrain and vehicles.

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
use crate::visual::{Colour, Skin, Visual};

/// The terrain's body.
pub const GROUND: Id<Body> = Id::new(0);
pub const SPEED: Range = Range(-1e4, 1e4);
/// With their copies, and the links of ropes.
const MAX_BODIES: usize = 50_000;
const MAX_SOFT_BODIES: usize = 100;

/// The bodies that joints, ropes and anchors can name.
pub type Names = BTreeMap<String, Id<Body>>;

/// The world's settings, and all that is in it beside the terrain and the vehicles.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scene {
    /// In m/s².
    pub gravity: [f64; 3],
    /// Which solver, and its settings.
    pub solver: SolverSpec,
    /// When bodies fall asleep.
    pub sleep: SleepSpec,
    /// How pairs are found.
    pub broad_phase: PairSearch,
    /// Rigid bodies.
    pub bodies: Vec<BodySpec>,
    /// Joints between those, the ground and vehicles.
    pub joints: Vec<JointSpec>,
    /// Pressure volumes and cloth.
    pub soft_bodies: Vec<SoftBodySpec>,
    /// Ropes.
    pub ropes: Vec<RopeSpec>,
}

impl Default for Scene {
    fn default() -> Self {
        let (solver, sleep, broad_phase, bodies, joints, soft_bodies, ropes) = Default::default();
        Self { gravity: [0.0, 0.0, -GRAVITY], solver, sleep, broad_phase, bodies, joints, soft_bodies, ropes }
    }
}

pub struct NamedBody {
    pub name: String,
    pub body: Id<Body>,
    /// Of its shape, in the body's frame.
    pub offset: Pose,
}

pub struct NamedJoint {
    pub name: String,
    pub joint: Id<Joint>,
    pub coordinate: Option<Axis>,
}

pub struct NamedRope {
    pub name: String,
    /// Each with half its length.
    pub links: Vec<(Id<Body>, f64)>,
    pub joints: Vec<Id<Joint>>,
}

/// What a simulation shows, and what it knows by name. None of it changes as it runs.
#[derive(Default)]
pub struct NameRegistry {
    pub visuals: Vec<Visual>,
    pub skins: Vec<Skin>,
    pub bodies: Vec<NamedBody>,
    pub joints: Vec<NamedJoint>,
    pub ropes: Vec<NamedRope>,
    pub soft_bodies: Vec<usize>,
}

/// The keys that bodies, ropes and soft bodies share.
fn validate_outside(
    surface: Surface,
    colour: Option<Colour>,
    layer: u32,
    ignored: &[u32],
    check: &mut Check,
) {
    check.if_given("friction", surface.friction, FRICTION);
    check.if_given("restitution", surface.restitution, FRACTION);
    check.each_within("colour", &colour.unwrap_or_default(), FRACTION);
    let layers = Range(0.0, (Filter::LAYERS - 1).into());
    check.within("layer", layer.into(), layers);
    check.each_within(
        "ignore_layers",
        &ignored.iter().map(|&layer| layer.into()).collect::<Vec<_>>(),
        layers,
    );
}

impl Scene {
    /// Reads the mesh files that it names.
    pub(super) fn load(&mut self, document: &Document) -> Result<(), InputError> {
        for (index, body) in self.bodies.iter_mut().enumerate() {
            body.shape.load(document, &format!("body.{index}"))?;
        }
        (self.soft_bodies.iter_mut().enumerate())
            .try_for_each(|(index, soft)| soft.load(document, &format!("soft_body.{index}")))
    }

    /// `vehicles` are the names by which it may refer to the scenario's vehicles.
    pub(super) fn validate(&self, vehicles: &[&str], check: &mut Check) {
        check.each_within("gravity", &self.gravity, Range(-1e4, 1e4));
        check.table("solver", &self.solver);
        check.all_within(&[("sleep.speed", self.sleep.speed), ("sleep.time", self.sleep.time)], NOT_NEGATIVE);
        let cause = format!("a scenario has at most {MAX_SOFT_BODIES} soft bodies");
        check.require("soft_body", self.soft_bodies.len() <= MAX_SOFT_BODIES, cause);
        check.tables("body", &self.bodies);
        check.tables("joint", &self.joints);
        check.tables("rope", &self.ropes);
        check.tables("soft_body", &self.soft_bodies);
        if check.is_clean() {
            let counts = self
                .bodies
                .iter()
                .map(BodySpec::copies)
                .chain(self.ropes.iter().map(|rope| rope.knots().len() - 1));
            let cause = format!(
                "a scenario has at most {MAX_BODIES} bodies, with their copies and the links of ropes"
            );
            check.require("body", counts.fold(0, usize::saturating_add) <= MAX_BODIES, cause);
        }
        if check.is_clean() {
            self.validate_names(vehicles, check);
        }
    }

    fn validate_names(&self, vehicles: &[&str], check: &mut Check) {
        // Whether each body that can be named is dynamic. A body may take the name `ground` or `vehicle` for itself.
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

    /// Every key that names a rigid body, with that name.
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

    /// An empty world with these settings.
    pub(super) fn world(&self, dt: f64) -> World {
        let mut world = World::new(dt, self.solver);
        world.set_gravity(self.gravity.into());
        world.set_sleep_thresholds(self.sleep);
        world.set_pair_search(self.broad_phase);
        world
    }

    /// It must have passed `validate`, and `names` must hold the ground and the vehicles.
    pub(super) fn add_to(&self, world: &mut World, mut names: Names, cast: &mut NameRegistry) {
        let add = |(index, spec): (usize, &BodySpec)| {
            spec.add_to(&format!("body.{index}"), world, &mut names, cast)
        };
        let copies: Vec<Vec<Id<Body>>> = self.bodies.iter().enumerate().map(add).collect();
        for (spec, copies) in self.bodies.iter().zip(copies) {
            for other in spec.ignore.iter().map(|name| names[name]) {
                copies.iter().for_each(|&body| world.ignore([body, other]));
            }
        }
        for spec in &self.joints {
            let (joint, coordinate) = (spec.add_to(world, &names), spec.coordinate());
            cast.joints.extend(spec.name.clone().map(|name| NamedJoint { name, joint, coordinate }));
        }
        for (index, spec) in self.ropes.iter().enumerate() {
            spec.add_to(&format!("rope.{index}"), world, &names, cast);
        }
        for (index, spec) in self.soft_bodies.iter().enumerate() {
            spec.add_to(&format!("soft_body.{index}"), world, &names, cast);
        }
    }
}
