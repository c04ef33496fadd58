//! [`BodySpec`]: a rigid body of a scene, its validation, and how it is added to the world.

use serde::Deserialize;

use super::{BodyIds, NameRegistry, NamedBody, SPEED_RANGE, validate_shared_keys};
use crate::files::{ANGLE, Check, POSITIVE, Range, Shaped, Validate, one_or_many};
use crate::math::rotation::EulerOrder;
use crate::math::{Pose, Vec3};
use crate::physics::collision::{Filter, Surface};
use crate::physics::dynamics::{Body, Motion, Twist};
use crate::physics::geometry::MassProperties;
use crate::physics::{Fixture, Id, World};
use crate::shapes::ShapeSpec;
use crate::terrain::{RepeatSpec, WORLD_COORDINATE};
use crate::visual::{Appearance, Colour, Visual};

const DEFAULT_COLOUR: Colour = [0.8, 0.58, 0.3];

/// A rigid body: a `[[body]]` table of a scenario file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BodySpec {
    /// The body's name, which puts it in the results and the telemetry, and lets other tables refer to it.
    /// Copies made by `repeat` get the suffixes `_0`, `_1` and so on.
    pub name: Option<String>,
    /// The body's collision shape. In a file it is a single key, such as `box` or `mesh`.
    pub shape: ShapeSpec,
    /// Whether the body is dynamic, kinematic or static. The default is dynamic.
    #[serde(default)]
    pub motion: Motion,
    /// The body's mass, kg. It is required for a dynamic body.
    pub mass: Option<f64>,
    /// The initial world position of the shape's origin, m.
    #[serde(default)]
    pub position: [f64; 3],
    /// The initial orientation, as Euler angles about x, y and z, rad.
    #[serde(default)]
    pub rotation: [f64; 3],
    /// The order in which the Euler angles apply, each about the already rotated axis. The default is `zyx`:
    /// yaw, then pitch, then roll.
    #[serde(default)]
    pub rotation_order: EulerOrder,
    /// The initial velocity of the centre of mass, in world axes, m/s.
    #[serde(default)]
    pub velocity: [f64; 3],
    /// The initial angular velocity, in world axes, rad/s.
    #[serde(default)]
    pub angular_velocity: [f64; 3],
    /// The coefficient of friction. A contact uses the geometric mean of its two shapes' coefficients, the
    /// only one if just one is given, or 0.6 if neither is.
    pub friction: Option<f64>,
    /// The coefficient of restitution, from 0 (the default) to 1: rebound speed over impact speed. A contact
    /// uses the greater of its two shapes' values.
    pub restitution: Option<f64>,
    /// The body's colour as red, green and blue, each from 0 to 1.
    #[serde(alias = "color")]
    pub colour: Option<[f64; 3]>,
    /// The body's collision layer, from 0 to 31. The ground and vehicles are in layer 0.
    #[serde(default)]
    pub layer: u32,
    /// The collision layers that the body passes through.
    #[serde(default)]
    pub ignore_layers: Vec<u32>,
    /// The names of bodies that this body passes through.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// Repeats the body in a row. Each further entry repeats all the copies so far, so two entries make a
    /// grid.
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
        check.within_if_given("mass", self.mass, POSITIVE);
        check.each_within("position", &self.position, WORLD_COORDINATE);
        check.each_within("rotation", &self.rotation, ANGLE);
        for (key, velocity) in [("velocity", self.velocity), ("angular_velocity", self.angular_velocity)] {
            check.each_within(key, &velocity, SPEED_RANGE);
            let cause = "a static body cannot move; make it `motion = \"kinematic\"`";
            check.require(key, self.motion != Motion::Static || velocity == [0.0; 3], cause);
        }
        validate_shared_keys(self.surface(), self.colour, self.layer, &self.ignore_layers, check);
        for (index, repeat) in self.repeat.iter().enumerate() {
            check.within(&format!("repeat.{index}.count"), repeat.count.into(), Range(1.0, 1e6));
            check.each_within(&format!("repeat.{index}.step"), &repeat.step, WORLD_COORDINATE);
        }
    }
}

impl BodySpec {
    /// Creates a dynamic body at rest at the origin. `mass` is in kg.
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

    /// The number of bodies that this spec creates, which is 1 without `repeat`.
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

    /// The position of the copy with this index. The first `repeat` entry varies fastest.
    fn position_of(&self, mut copy: usize) -> Vec3 {
        let mut position = Vec3::from(self.position);
        for repeat in &self.repeat {
            position += Vec3::from(repeat.step) * (copy % repeat.count as usize) as f64;
            copy /= repeat.count as usize;
        }
        position
    }

    /// Adds every copy to `world`, and returns their ids. `label` stands for an unnamed body in messages.
    pub(super) fn add_to(
        &self,
        label: &str,
        world: &mut World,
        names: &mut BodyIds,
        registry: &mut NameRegistry,
    ) -> Vec<Id<Body>> {
        let (shape, mass) = (self.shape.build(self.motion != Motion::Static), self.mass.unwrap_or(1.0));
        debug_assert!(mass > 0.0, "a validated body has a positive mass");
        let MassProperties { inertia, frame } =
            MassProperties::of_shape(&shape, mass).expect("a body's shape is never a plane");
        let (offset, orientation) = (frame.inverse(), self.rotation_order.compose(self.rotation));
        let add = |copy| {
            let (name, pose) =
                (self.name_of(copy), Pose::new(self.position_of(copy), &orientation).compose(&frame));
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
            // Vary the shade of each copy, so that the bricks of a wall can be told apart.
            let colour = self
                .colour
                .unwrap_or(DEFAULT_COLOUR)
                .map(|channel| channel * (1.0 - 0.25 * (copy as f64 * 0.618).fract()));
            registry.visuals.push(Visual {
                body,
                offset,
                shape: shape.clone(),
                colour,
                finish: Appearance::Paint,
            });
            if let Some(name) = name {
                names.insert(name.clone(), body);
                registry.bodies.push(NamedBody { name, body, offset });
            }
            body
        };
        (0..self.copies()).map(add).collect()
    }
}
