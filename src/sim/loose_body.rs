//! A body that a scenario puts into the world.

use serde::Deserialize;

use crate::files::{Check, FRACTION, POSITIVE, Range, Validate};
use crate::math::{Pose, from_roll_pitch_yaw};
use crate::physics::collision::Surface;
use crate::physics::dynamics::{Body, Motion, Twist};
use crate::physics::geometry::{
    BoxSpec, CylinderSpec, HullSpec, MassProperties, Shape, SolidSpec, SphereSpec,
};
use crate::physics::{Fixture, Id, World};
use crate::terrain::{FRICTION, PLACE};
use crate::visual::{Colour, Finish, Visual};

const SPEED: Range = Range(-1e4, 1e4);
const TIMBER: Colour = [0.8, 0.58, 0.3];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct BodySpec {
    /// A body with a name is in the results and the telemetry.
    pub name: Option<String>,
    #[serde(rename = "box")]
    cuboid: Option<BoxSpec>,
    sphere: Option<SphereSpec>,
    cylinder: Option<CylinderSpec>,
    hull: Option<HullSpec>,
    #[serde(default)]
    motion: Motion,
    /// A dynamic body needs one, kg.
    mass: Option<f64>,
    #[serde(default)]
    position: [f64; 3],
    /// Roll, pitch and yaw, rad.
    #[serde(default)]
    rotation: [f64; 3],
    /// In world axes, m/s and rad/s.
    #[serde(default)]
    velocity: [f64; 3],
    #[serde(default)]
    angular_velocity: [f64; 3],
    /// By default these two are those of what it touches.
    friction: Option<f64>,
    restitution: Option<f64>,
    #[serde(alias = "color")]
    colour: Option<Colour>,
}

impl Validate for BodySpec {
    fn validate(&self, check: &mut Check) {
        self.solid().validate(check);
        check.require(
            "",
            self.mass.is_some() || self.motion != Motion::Dynamic,
            "a dynamic body needs a `mass`",
        );
        check.if_given("mass", self.mass, POSITIVE);
        check.each_within("position", &self.position, PLACE);
        for (key, velocity) in [("velocity", self.velocity), ("angular_velocity", self.angular_velocity)] {
            check.each_within(key, &velocity, SPEED);
            let cause = "a static body cannot move; make it `motion = \"kinematic\"`";
            check.require(key, self.motion != Motion::Static || velocity == [0.0; 3], cause);
        }
        check.if_given("friction", self.friction, FRICTION);
        check.if_given("restitution", self.restitution, FRACTION);
        check.each_within("colour", &self.colour.unwrap_or_default(), FRACTION);
    }
}

impl BodySpec {
    fn solid(&self) -> SolidSpec<'_> {
        SolidSpec(&self.cuboid, &self.sphere, &self.cylinder, &self.hull)
    }

    /// `index` is its place in the file, by which messages know a body with no name.
    pub fn add_to(&self, index: usize, world: &mut World, visuals: &mut Vec<Visual>) -> Id<Body> {
        let solid = self.solid().build();
        let MassProperties { mass, inertia, frame } = MassProperties::of(&solid, self.mass.unwrap_or(1.0));
        let pose = Pose::new(self.position.into(), &from_roll_pitch_yaw(self.rotation)).then(&frame);
        let name = self.name.clone().unwrap_or_else(|| format!("body.{index}"));
        let mut body = match self.motion {
            Motion::Dynamic => Body::dynamic(&name, &pose, mass, inertia),
            motion => Body::immovable(&name, &pose, motion),
        };
        body.velocity = Twist { linear: self.velocity.into(), angular: self.angular_velocity.into() };
        let body = world.system.bodies.add(body);

        let (shape, offset) = (Shape::Convex(solid), frame.local_pose(&Pose::IDENTITY));
        let surface = Surface { friction: self.friction, restitution: self.restitution };
        world.attach(body, Fixture { surface, ..Fixture::new(shape.clone(), offset) });
        visuals.push(Visual {
            body,
            offset,
            shape,
            colour: self.colour.unwrap_or(TIMBER),
            finish: Finish::Paint,
        });
        body
    }
}
