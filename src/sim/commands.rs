//! What a user can do to a running simulation, beside driving.

use super::scene::SPEED;
use super::{MotorSpec, Simulation};
use crate::files::{Check, InputError, Range};
use crate::math::{Pose, Vec3};
use crate::physics::collision::Surface;
use crate::physics::dynamics::{Body, Motion, Motor, Twist, Wrench};
use crate::physics::geometry::{Convex, MassProperties, Shape};
use crate::physics::{Fixture, Id, World};
use crate::terrain::PLACE;
use crate::visual::{Finish, Visual};

/// After this many, the oldest is thrown again.
const BALLS: usize = 12;
/// In m and kg.
const BALL_RADIUS: f64 = 0.2;
const BALL_MASS: f64 = 3.0;
const FORCE: Range = Range(-1e12, 1e12);

/// They exist from the start, so that a throw allocates nothing.
pub(super) fn add_balls(world: &mut World, visuals: &mut Vec<Visual>) -> Vec<Id<Body>> {
    let sphere = Convex::sphere(BALL_RADIUS);
    let (inertia, shape) = (MassProperties::of(&sphere, BALL_MASS).inertia, Shape::Convex(sphere));
    let add = |_| {
        let body = world.add(Body::dynamic("thrown ball", &Pose::IDENTITY, BALL_MASS, inertia));
        let surface = Surface { friction: None, restitution: Some(0.3) };
        world.attach(body, Fixture { surface, ..Fixture::new(shape.clone(), Pose::IDENTITY) });
        world.allow_sleep(body);
        world.remove(body);
        visuals.push(Visual {
            body,
            offset: Pose::IDENTITY,
            shape: shape.clone(),
            colour: [0.2, 0.2, 0.24],
            finish: Finish::Paint,
        });
        body
    };
    (0..BALLS).map(add).collect()
}

fn vector(name: &str, values: [f64; 3], range: Range) -> Result<Vec3, InputError> {
    let is_valid = values.iter().all(|value| (range.0..=range.1).contains(value));
    is_valid
        .then(|| values.into())
        .ok_or_else(|| InputError::new(format!("`{name}` must be within ±{:e}, but is {values:?}", range.1)))
}

impl Simulation {
    pub(crate) fn can_throw(position: &[f64; 3], velocity: &[f64; 3]) -> bool {
        vector("position", *position, PLACE).and(vector("velocity", *velocity, SPEED)).is_ok()
    }

    /// Throws a 3 kg ball of 0.2 m radius. The thirteenth takes the place of the first.
    pub fn throw_ball(&mut self, position: [f64; 3], velocity: [f64; 3]) -> Result<(), InputError> {
        let (pose, linear) =
            (Pose::at(vector("position", position, PLACE)?), vector("velocity", velocity, SPEED)?);
        let ball = self.balls[self.state.balls_thrown as usize % BALLS];
        self.state.world.place(ball, &pose, Twist { linear, angular: Vec3::zeros() });
        self.state.balls_thrown = (self.state.balls_thrown + 1) % BALLS as u32;
        Ok(())
    }

    /// Pushes a dynamic body in the next step: at its centre of mass, in world axes, N and N·m.
    pub fn push(&mut self, body: &str, force: [f64; 3], torque: [f64; 3]) -> Result<(), InputError> {
        let load =
            Wrench { linear: vector("force", force, FORCE)?, angular: vector("torque", torque, FORCE)? };
        let body = self.wake_if(body, Body::is_dynamic, "only a dynamic body can be pushed")?;
        self.state.world[body].load.add_scaled(&load, 1.0);
        Ok(())
    }

    /// Of a dynamic or a kinematic body: in world axes, m/s and rad/s.
    pub fn set_velocity(
        &mut self,
        body: &str,
        linear: [f64; 3],
        angular: [f64; 3],
    ) -> Result<(), InputError> {
        let velocity =
            Twist { linear: vector("linear", linear, SPEED)?, angular: vector("angular", angular, SPEED)? };
        let body = self.wake_if(body, |body| body.motion() != Motion::Static, "a static body cannot move")?;
        self.state.world[body].velocity = velocity;
        Ok(())
    }

    /// Takes a body out of the world, with its joints and anchors, until the next reset.
    pub fn remove_body(&mut self, name: &str) -> Result<(), InputError> {
        if self.drivers.iter().any(|driver| driver.name.as_deref() == Some(name)) {
            return Err(InputError::new(format!("`{name}` is a vehicle, and cannot be removed")));
        }
        let body = self.wake_if(name, |_| true, "")?;
        self.state.world.remove(body);
        Ok(())
    }

    /// Gives a joint a motor, changes it, or with `None` takes it away.
    pub fn set_motor(&mut self, joint: &str, motor: Option<MotorSpec>) -> Result<(), InputError> {
        if let Some((_, cause)) = Check::first_fault(&motor) {
            return Err(InputError::new(cause));
        }
        let joints = &self.registry.joints;
        let named = joints.iter().find(|named| named.name == joint);
        let named = named.ok_or_else(|| {
            InputError::unknown("joint", joint, &joints.iter().map(|named| &named.name).collect::<Vec<_>>())
        })?;
        let axis = named.coordinate.ok_or_else(|| InputError::new("a fixed joint has no motor"))?;
        let world = &mut self.state.world;
        let force = world[named.joint].motor.map_or(0.0, |motor| motor.force);
        world[named.joint].motor =
            motor.map(|MotorSpec { speed, max_force }| Motor { axis, speed, max_force, force });
        for body in world[named.joint].bodies {
            if world[body].is_dynamic() {
                world.wake(body);
            }
        }
        Ok(())
    }

    fn wake_if(
        &mut self,
        name: &str,
        is_fit: impl Fn(&Body) -> bool,
        why_not: &str,
    ) -> Result<Id<Body>, InputError> {
        let present =
            || self.registry.bodies.iter().filter(|named| self.state.world[named.body].is_present());
        let Some(body) = present().find(|named| named.name == name).map(|named| named.body) else {
            return Err(InputError::unknown(
                "body",
                name,
                &present().map(|named| &named.name).take(200).collect::<Vec<_>>(),
            ));
        };
        if !is_fit(&self.state.world[body]) {
            return Err(InputError::at(why_not, name));
        }
        self.state.world.wake(body);
        Ok(body)
    }
}
