//! A rigid body that a scenario puts into the world.

use serde::Deserialize;

use super::{NameRegistry, NamedBody, Names, SPEED, validate_outside};
use crate::files::{ANGLE, Check, POSITIVE, Range, Shaped, Validate, one_or_many};
use crate::math::rotation::EulerOrder;
use crate::math::{Pose, Vec3};
use crate::physics::collision::{Filter, Surface};
use crate::physics::dynamics::{Body, Motion, Twist};
use crate::physics::geometry::MassProperties;
use crate::physics::{Fixture, Id, World};
use crate::shapes::ShapeSpec;
use crate::terrain::{PLACE, RepeatSpec};
use crate::visual::{Colour, Finish, Visual};

const TIMBER: Colour = [0.8, 0.58, 0.3];

/// A rigid body: a `[[body]]` table of a scenario file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BodySpec {
    /// A body with a name is in the results and the telemetry. Copies add `_0`, `_1` and so on.
    pub name: Option<String>,
    /// In a file, one key such as `box` or `mesh`.
    pub shape: ShapeSpec,
    /// Dynamic unless given.
    #[serde(default)]
    pub motion: Motion,
    /// A dynamic body needs one, kg.
    pub mass: Option<f64>,
    /// Of the shape's origin, m.
    #[serde(default)]
    pub position: [f64; 3],
    /// About x, y and z, rad.
    #[serde(default)]
    pub rotation: [f64; 3],
    /// The order of those turns.
    #[serde(default)]
    pub rotation_order: EulerOrder,
    /// Of the centre of mass, in world axes, m/s.
    #[serde(default)]
    pub velocity: [f64; 3],
    /// In world axes, rad/s.
    #[serde(default)]
    pub angular_velocity: [f64; 3],
    /// By default, that of what it touches.
    pub friction: Option<f64>,
    /// Speed out over speed in. A contact takes the greater of its two.
    pub restitution: Option<f64>,
    /// Red, green and blue, from 0 to 1.
    #[serde(alias = "color")]
    pub colour: Option<[f64; 3]>,
    /// From 0 to 31. The ground and vehicles are in layer 0.
    #[serde(default)]
    pub layer: u32,
    /// The layers that it passes through.
    #[serde(default)]
    pub ignore_layers: Vec<u32>,
    /// The names of bodies that it passes through.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// Makes a row of copies. Each further entry repeats all that came before.
    #[serde(default, deserialize_with = "one_or_many")]
    pub repeat: Vec<RepeatSpec>,
}

impl Shaped for BodySpec {
    const KEYS: &'static [&'static str] = ShapeSpec::KEYS;
}

impl Validate for BodySpec {
    fn validate(&self, check: &mut Check) {
        self.shape.validate(check);
        check.require(
            "",
            self.mass.is_some() || self.motion != Motion::Dynamic,
            "a dynamic body needs a `mass`",
        );
        check.if_given("mass", self.mass, POSITIVE);
        check.each_within("position", &self.position, PLACE);
        check.each_within("rotation", &self.rotation, ANGLE);
        for (key, velocity) in [("velocity", self.velocity), ("angular_velocity", self.angular_velocity)] {
            check.each_within(key, &velocity, SPEED);
            let cause = "a static body cannot move; make it `motion = \"kinematic\"`";
            check.require(key, self.motion != Motion::Static || velocity == [0.0; 3], cause);
        }
        validate_outside(self.surface(), self.colour, self.layer, &self.ignore_layers, check);
        for (index, repeat) in self.repeat.iter().enumerate() {
            check.within(&format!("repeat.{index}.count"), repeat.count.into(), Range(1.0, 1e6));
            check.each_within(&format!("repeat.{index}.step"), &repeat.step, PLACE);
        }
    }
}

impl BodySpec {
    /// A dynamic body at rest at the origin. `mass` is in kg.
    pub fn new(name: &str, shape: ShapeSpec, mass: f64) -> Self {
        Self {
            name: Some(name.into()),
            shape,
            motion: Motion::Dynamic,
            mass: Some(mass),
            position: [0.0; 3],
            rotation: [0.0; 3],
            rotation_order: EulerOrder::default(),
            velocity: [0.0; 3],
            angular_velocity: [0.0; 3],
            friction: None,
            restitution: None,
            colour: None,
            layer: 0,
            ignore_layers: Vec::new(),
            ignore: Vec::new(),
            repeat: Vec::new(),
        }
    }

    pub(super) fn copies(&self) -> usize {
        self.repeat.iter().fold(1, |copies: usize, repeat| copies.saturating_mul(repeat.count as usize))
    }

    pub(super) fn name_of(&self, copy: usize) -> Option<String> {
        self.name
            .as_ref()
            .map(|name| if self.repeat.is_empty() { name.clone() } else { format!("{name}_{copy}") })
    }

    fn surface(&self) -> Surface {
        Surface { friction: self.friction, restitution: self.restitution }
    }

    fn position_of(&self, mut copy: usize) -> Vec3 {
        let mut position = Vec3::from(self.position);
        for repeat in &self.repeat {
            position += Vec3::from(repeat.step) * (copy % repeat.count as usize) as f64;
            copy /= repeat.count as usize;
        }
        position
    }

    /// Messages know a body with no name by `label`. Returns its copies.
    pub(super) fn add_to(
        &self,
        label: &str,
        world: &mut World,
        names: &mut Names,
        cast: &mut NameRegistry,
    ) -> Vec<Id<Body>> {
        let (shape, mass) = (self.shape.build(self.motion != Motion::Static), self.mass.unwrap_or(1.0));
        let MassProperties { inertia, frame } =
            MassProperties::of_shape(&shape, mass).expect("a body is no plane");
        let (offset, orientation) = (frame.inverse(), self.rotation_order.compose(self.rotation));
        let add = |copy| {
            let (name, pose) =
                (self.name_of(copy), Pose::new(self.position_of(copy), &orientation).then(&frame));
            let mut body = match self.motion {
                Motion::Dynamic => Body::dynamic(name.as_deref().unwrap_or(label), &pose, mass, inertia),
                motion => Body::immovable(name.as_deref().unwrap_or(label), &pose, motion),
            };
            body.velocity = Twist { linear: self.velocity.into(), angular: self.angular_velocity.into() };
            let body = world.add(body);
            let surface = self.surface();
            let filter = Filter::new(self.layer, &self.ignore_layers);
            world.attach(body, Fixture { surface, filter, ..Fixture::new(shape.clone(), offset) });
            world.allow_sleep(body);
            // Copies differ a little in shade, so that a wall shows its bricks.
            let colour = self
                .colour
                .unwrap_or(TIMBER)
                .map(|channel| channel * (1.0 - 0.25 * (copy as f64 * 0.618).fract()));
            cast.visuals.push(Visual { body, offset, shape: shape.clone(), colour, finish: Finish::Paint });
            if let Some(name) = name {
                names.insert(name.clone(), body);
                cast.bodies.push(NamedBody { name, body, offset });
            }
            body
        };
        (0..self.copies()).map(add).collect()
    }
}
