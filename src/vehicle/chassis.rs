//! The chassis, or sprung body: its mass, its collision shapes and its aerodynamic loads.

use schemars::JsonSchema;
use serde::Deserialize;

use super::aero::{Aero, AeroSpec, drag};
use super::limits::POSITION_RANGE;
use super::model::ModelSpec;
use crate::files::{
    Check, Document, FRACTION, InputError, NOT_NEGATIVE, POSITIVE, Shaped, Validate, shaped_tables,
};
use crate::math::rotation::EulerOrder;
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::collision::Surface;
use crate::physics::dynamics::{Body, Wrench};
use crate::physics::geometry::Aabb;
use crate::physics::{Fixture, Id, World, save_state};
use crate::shapes::{PartShapes, ShapeSpec};
use crate::signals::SignalList;
use crate::visual::{Appearance, Colour, Finish, Visual};

/// Contact properties of the bodywork. The friction is roughly that of steel on steel.
const BODYWORK_SURFACE: Surface = Surface { friction: Some(0.4), restitution: None };

/// The `[chassis]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ChassisSpec {
    /// Sprung mass, excluding the running gear, turret and gun.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Roll, pitch and yaw moments of inertia about the centre of mass.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: [f64; 3],
    /// Position `[x, y, z]` of the centre of mass.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(alias = "center_of_mass")]
    pub centre_of_mass: [f64; 3],
    /// Drag coefficient times frontal area.
    #[schemars(extend("x-unit" = "m²"))]
    #[serde(default)]
    pub drag_area: f64,
    /// Maps of drag and downforce by ride height and pitch, and the side force and yaw moment in a crosswind.
    pub(super) aero: Option<AeroSpec>,
    /// Position `[x, y, z]` of the tow ball for a trailer.
    #[schemars(extend("x-unit" = "m"))]
    pub hitch: Option<[f64; 3]>,
    /// Position `[x, y, z]` of the driver's eye, for the cockpit camera.
    #[schemars(extend("x-unit" = "m", "x-default" = "above the bodywork"))]
    pub eye: Option<[f64; 3]>,
    /// A glTF model to draw in place of the shapes. The shapes are still used for collisions.
    model: Option<ModelSpec>,
    /// The shapes that make up the bodywork. At least one must collide, that is, not be `trim`.
    #[serde(deserialize_with = "shaped_tables")]
    #[schemars(with = "Vec<PartSpec>")]
    pub shape: Vec<PartSpec>,
}

/// One shape of the bodywork of a chassis, turret or gun.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct PartSpec {
    #[schemars(flatten, with = "PartShapes")]
    shape: ShapeSpec,
    /// Position `[x, y, z]` of the shape in the vehicle frame.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(default)]
    position: [f64; 3],
    /// Rotation of the shape: roll, pitch and yaw.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    rotation: [f64; 3],
    /// Adds a second copy, placed symmetrically on the other side of the vehicle.
    #[serde(default)]
    pair: bool,
    /// Makes the shape visual only: it is drawn, but does not collide.
    #[serde(default)]
    trim: bool,
    /// Colour as red, green and blue, each from 0 to 1.
    #[schemars(extend("x-default" = "grey"))]
    #[serde(alias = "color")]
    colour: Option<Colour>,
    /// How the surface looks. A head lamp always shines, a tail lamp brightens with the brake, and a reversing lamp with
    /// reverse gear.
    #[schemars(extend("x-default" = "paint"))]
    #[serde(default)]
    finish: Finish,
}

impl ChassisSpec {
    /// Completes a validated table: reads the glTF model, if any, and takes `drag_area` from its map, if any.
    /// `key` is the path of this table, for error messages.
    pub fn load(&mut self, document: &Document, key: &str) -> Result<(), InputError> {
        let mapped_area = self.aero.as_ref().and_then(|aero| aero.design_drag_area(self.bounds().min.z));
        self.drag_area = mapped_area.unwrap_or(self.drag_area);
        let bodywork = self.model.is_some().then(|| self.bounds());
        self.model
            .iter_mut()
            .zip(bodywork)
            .try_for_each(|(model, bodywork)| model.load(document, &format!("{key}.model"), &bodywork))
    }

    /// Bounding box of the colliding shapes, in the vehicle frame.
    pub fn bounds(&self) -> Aabb {
        let part_bounds = |part: &PartSpec| {
            let bounds = part
                .shape
                .build(true)
                .bounds(&Pose::new(part.position.into(), &from_roll_pitch_yaw(part.rotation)));
            let mirrored = [bounds.min, bounds.max].map(|corner| Vec3::new(corner.x, -corner.y, corner.z));
            if part.pair { bounds.union(&Aabb::from_points(&mirrored)) } else { bounds }
        };
        self.shape
            .iter()
            .filter(|part| !part.trim)
            .map(part_bounds)
            .fold(Aabb::EMPTY, |all, one| all.union(&one))
    }

    pub fn validate_mass(mass: f64, inertia: &[f64; 3], centre_of_mass: &[f64; 3], check: &mut Check) {
        check.within("mass", mass, POSITIVE);
        check.each_within("inertia", inertia, POSITIVE);
        check.each_within("centre_of_mass", centre_of_mass, POSITION_RANGE);
    }

    /// Replaces the wheels, the turret and the gun among `visuals[first..]` with those of the model, if it has any.
    pub fn dress(&self, chassis: &Chassis, world: &World, visuals: &mut Vec<Visual>, first: usize) {
        let frame = world[chassis.body].pose().compose(&Pose::at(-chassis.centre_of_mass));
        self.model.iter().for_each(|model| model.add_moving_parts(&frame, world, visuals, first));
    }
}

impl Validate for ChassisSpec {
    fn validate(&self, check: &mut Check) {
        Self::validate_mass(self.mass, &self.inertia, &self.centre_of_mass, check);
        check.each_within("hitch", &self.hitch.unwrap_or_default(), POSITION_RANGE);
        check.each_within("eye", &self.eye.unwrap_or_default(), POSITION_RANGE);
        check.table("model", &self.model);
        check.within("drag_area", self.drag_area, NOT_NEGATIVE);
        check.table("aero", &self.aero);
        check.require(
            "shape",
            self.shape.iter().any(|part| !part.trim),
            "a chassis needs a shape that is not trim",
        );
        check.tables("shape", &self.shape);
    }
}

impl Validate for PartSpec {
    fn validate(&self, check: &mut Check) {
        self.shape.validate(check);
        check.each_within("position", &self.position, POSITION_RANGE);
        check.each_within("colour", &self.colour.unwrap_or_default(), FRACTION);
    }
}

impl Shaped for PartSpec {
    /// Every shape key except `mesh`.
    const KEYS: &'static [&'static str] = ShapeSpec::KEYS.split_at(7).0;
}

impl PartSpec {
    /// Attaches the shape to `body`, whose centre of mass is at `centre` in the vehicle frame. Fixtures with
    /// the same `group` do not collide with each other.
    pub fn mount(
        &self,
        world: &mut World,
        visuals: &mut Vec<Visual>,
        body: Id<Body>,
        centre: &Vec3,
        group: Id<Body>,
    ) {
        const DEFAULT_COLOUR: Colour = [0.6, 0.6, 0.62];
        let shape = self.shape.build(true);
        let ([x, y, z], [roll, pitch, yaw]) = (self.position, self.rotation);
        for side in [1.0, -1.0].into_iter().take(if self.pair { 2 } else { 1 }) {
            let offset = Pose::new(
                Vec3::new(x, y * side, z) - centre,
                &from_roll_pitch_yaw([roll * side, pitch, yaw * side]),
            );
            if !self.trim {
                world.attach(
                    body,
                    Fixture {
                        surface: BODYWORK_SURFACE,
                        group: Some(group),
                        ..Fixture::new(shape.clone(), offset)
                    },
                );
            }
            visuals.push(Visual {
                body,
                offset,
                shape: shape.clone(),
                colour: self.colour.unwrap_or(DEFAULT_COLOUR),
                finish: Appearance::Bodywork(self.finish),
            });
        }
    }
}

/// The simulated sprung body of a vehicle or trailer.
#[derive(Clone)]
pub struct Chassis {
    pub body: Id<Body>,
    /// Position of the centre of mass in the vehicle frame, m.
    pub centre_of_mass: Vec3,
    drag_area: f64,
    aero: Option<Aero>,
    /// Linear velocity at the start of the step, for the acceleration signals, m/s.
    previous_velocity: Vec3,
    /// This step's drag and downforce, in world axes.
    air_load: Wrench,
}

save_state!(Chassis { previous_velocity; optional: aero; skip: body, centre_of_mass, drag_area, air_load });

impl Chassis {
    /// `ground_pose` is the frame on the ground directly below the centre of mass.
    pub fn build(
        spec: &ChassisSpec,
        name: &str,
        ground_pose: &Pose,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let centre_of_mass = Vec3::from(spec.centre_of_mass);
        let pose = ground_pose.compose(&Pose::at(Vec3::z() * centre_of_mass.z));
        let body = world.add(Body::dynamic(name, &pose, spec.mass, spec.inertia.into()));
        let mut parts = Vec::new();
        spec.shape.iter().for_each(|part| part.mount(world, &mut parts, body, &centre_of_mass, body));
        visuals.extend(
            spec.model
                .as_ref()
                .and_then(|model| model.visual(body, &centre_of_mass))
                .map_or(parts, |model| vec![model]),
        );
        Self {
            body,
            centre_of_mass,
            drag_area: spec.drag_area,
            aero: spec.aero.as_ref().map(|aero| Aero::new(aero, &centre_of_mass, spec.bounds().min.z)),
            previous_velocity: Vec3::zeros(),
            air_load: Wrench::default(),
        }
    }

    /// Records the velocity, and applies aerodynamic drag.
    pub fn before_step(&mut self, world: &mut World) {
        let wind = world.wind();
        let body = &mut world[self.body];
        self.previous_velocity = body.velocity.linear;
        let drag = drag(self.drag_area, &(body.velocity.linear - wind));
        self.air_load = Wrench { linear: drag, angular: Vec3::zeros() };
        body.load.linear += drag;
    }

    #[inline]
    pub fn has_aero_map(&self) -> bool {
        self.aero.is_some()
    }

    /// Applies the loads of the `[chassis.aero]` table, if there is one. `ground_point` is a point on the ground
    /// under the vehicle and the ground's unit normal there, or `None` in the air. Call it after every
    /// `before_step`.
    pub fn apply_aero_map(&mut self, ground_point: Option<(Vec3, Vec3)>, world: &mut World) {
        let airspeed = self.airspeed(world);
        let Some(aero) = &mut self.aero else { return };
        let body = &mut world[self.body];
        let Wrench { linear, angular } = aero.update(body.pose(), ground_point, &airspeed, self.drag_area);
        // `before_step` has applied the plain drag already.
        let linear = linear - drag(self.drag_area, &airspeed);
        let load = Wrench { linear: body.pose().vector(&linear), angular: body.pose().vector(&angular) };
        body.load.add_scaled(&load, 1.0);
        self.air_load.add_scaled(&load, 1.0);
    }

    /// Applies a downforce of `force` newtons at `x` in the vehicle frame. Call it after `before_step`, which
    /// resets `air_load`.
    pub fn apply_downforce(&mut self, force: f64, x: f64, world: &mut World) {
        let (body, arm) = (&mut world[self.body], x - self.centre_of_mass.x);
        let load = Wrench { linear: -body.pose().axis(2), angular: body.pose().axis(1) * arm };
        body.load.add_scaled(&load, force);
        self.air_load.add_scaled(&load, force);
    }

    /// Work done against aerodynamic forces in the last step, J.
    pub fn air_work(&self, world: &World) -> f64 {
        -self.air_load.dot(&world[self.body].velocity) * world.dt()
    }

    /// Velocity of the centre of mass in chassis axes, m/s.
    pub fn velocity(&self, world: &World) -> Vec3 {
        world[self.body].pose().local_vector(&world[self.body].velocity.linear)
    }

    /// Velocity of the centre of mass relative to the air, in chassis axes, m/s.
    pub fn airspeed(&self, world: &World) -> Vec3 {
        world[self.body].pose().local_vector(&(world[self.body].velocity.linear - world.wind()))
    }

    /// The signals of the `[chassis.aero]` table. There are none without it.
    pub fn aero_signals(&self) -> SignalList<Self> {
        let list = SignalList::<Self>::new("Aerodynamics");
        if !self.has_aero_map() {
            return list;
        }
        list.include(Aero::signals(), |chassis| {
            chassis.aero.as_ref().expect("a chassis keeps its aerodynamic maps")
        })
    }

    pub fn signals() -> SignalList<Self> {
        /// Lower bound on the forward speed in the side-slip angle, so that the angle is zero at rest, m/s.
        const MIN_SLIP_SPEED: f64 = 0.1;
        let attitude = |axis: usize| {
            move |chassis: &Self, world: &World| {
                EulerOrder::Zyx.decompose(&world[chassis.body].pose().rotation).angles[axis]
            }
        };
        let rate = |axis: usize| {
            move |chassis: &Self, world: &World| {
                world[chassis.body].pose().axis(axis).dot(&world[chassis.body].velocity.angular)
            }
        };
        let positions = [
            "World x of the chassis' centre of mass.",
            "World y of the chassis' centre of mass.",
            "World z of the chassis' centre of mass.",
        ];
        let velocities = [
            "Forward velocity of the centre of mass, in chassis axes.",
            "Leftward velocity of the centre of mass, in chassis axes.",
            "Upward velocity of the centre of mass, in chassis axes.",
        ];
        let accelerations = [
            "Forward acceleration in chassis axes, without gravity.",
            "Leftward acceleration in chassis axes, without gravity.",
            "Upward acceleration in chassis axes, without gravity.",
        ];
        SignalList::<Self>::new("Chassis")
            .vector("", "m", positions, |chassis, world| world[chassis.body].pose().position.into())
            .output("roll", "rad", "Roll angle, positive with the left side up.", attitude(0))
            .output("pitch", "rad", "Pitch angle, positive with the nose down.", attitude(1))
            .output("yaw", "rad", "Heading, anticlockwise from the world's x axis.", attitude(2))
            .vector("v", "m/s", velocities, |chassis, world| chassis.velocity(world).into())
            .vector("a", "m/s²", accelerations, |chassis, world| {
                let body = &world[chassis.body];
                (body.pose().local_vector(&(body.velocity.linear - chassis.previous_velocity)) / world.dt()).into()
            })
            .output("yaw_rate", "rad/s", "Angular velocity about the chassis' z axis, positive to the left.", rate(2))
            .output("roll_rate", "rad/s", "Angular velocity about the chassis' x axis, positive as the left side rises.", rate(0)).since(2)
            .output("pitch_rate", "rad/s", "Angular velocity about the chassis' y axis, positive as the nose falls.", rate(1)).since(2)
            .output("side_slip", "rad", "Side-slip angle: the arctangent of `vy` over the magnitude of `vx`, which is taken as at least 0.1 m/s.", |chassis, world| {
                let velocity = chassis.velocity(world);
                libm::atan2(velocity.y, velocity.x.abs().max(MIN_SLIP_SPEED))
            }).since(2)
    }
}
