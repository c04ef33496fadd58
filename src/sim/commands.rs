//! Commands that act on a running simulation: throwing balls, pushing and removing bodies, and setting
//! velocities and joint motors.

use super::scene::SPEED_RANGE;
use super::{MotorSpec, Simulation};
use crate::files::{Check, InputError, Range};
use crate::math::{Pose, Vec3};
use crate::physics::collision::Surface;
use crate::physics::dynamics::{Body, Motion, Motor, Twist, Wrench};
use crate::physics::geometry::{Convex, MassProperties, Shape};
use crate::physics::{Fixture, Id, World};
use crate::terrain::WORLD_COORDINATE;
use crate::visual::{Appearance, Visual};

/// The size of the pool of throwable balls. Once all are in use, the oldest is reused.
const BALL_COUNT: usize = 12;
/// Radius of a thrown ball, m.
const BALL_RADIUS: f64 = 0.2;
/// Mass of a thrown ball, kg.
const BALL_MASS: f64 = 3.0;
/// The allowed range of each component of a force, N, or a torque, N·m.
const FORCE_RANGE: Range = Range(-1e12, 1e12);

/// Creates the pool of throwable balls, all absent from the world, so that a throw need not allocate.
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
            finish: Appearance::Paint,
        });
        body
    };
    (0..BALL_COUNT).map(add).collect()
}

/// Converts the argument `name` to a vector, or fails if a component is outside the symmetric `range`.
fn checked_vector(name: &str, values: [f64; 3], range: Range) -> Result<Vec3, InputError> {
    let is_valid = values.iter().all(|value| (range.0..=range.1).contains(value));
    is_valid
        .then(|| values.into())
        .ok_or_else(|| InputError::new(format!("`{name}` must be within ±{:e}, but is {values:?}", range.1)))
}

impl Simulation {
    /// Whether `throw_ball` would accept these arguments.
    pub(crate) fn is_valid_throw(position: &[f64; 3], velocity: &[f64; 3]) -> bool {
        checked_vector("position", *position, WORLD_COORDINATE)
            .and(checked_vector("velocity", *velocity, SPEED_RANGE))
            .is_ok()
    }

    /// Throws a ball of 3 kg and 0.2 m radius from `position`, m, at `velocity`, m/s, both in world axes.
    ///
    /// At most twelve balls exist at once; a further throw reuses the oldest.
    pub fn throw_ball(&mut self, position: [f64; 3], velocity: [f64; 3]) -> Result<(), InputError> {
        let (pose, linear) = (
            Pose::at(checked_vector("position", position, WORLD_COORDINATE)?),
            checked_vector("velocity", velocity, SPEED_RANGE)?,
        );
        let ball = self.balls[self.state.balls_thrown as usize % BALL_COUNT];
        self.state.world.place(ball, &pose, Twist { linear, angular: Vec3::zeros() });
        self.state.balls_thrown = (self.state.balls_thrown + 1) % BALL_COUNT as u32;
        Ok(())
    }

    /// Applies a force, N, and a torque, N·m, to the named dynamic body during the next step only. Both are
    /// in world axes, and the force acts at the centre of mass.
    pub fn push(&mut self, body: &str, force: [f64; 3], torque: [f64; 3]) -> Result<(), InputError> {
        let load = Wrench {
            linear: checked_vector("force", force, FORCE_RANGE)?,
            angular: checked_vector("torque", torque, FORCE_RANGE)?,
        };
        let body = self.find_and_wake(body, Body::is_dynamic, "only a dynamic body can be pushed")?;
        self.state.world[body].load.add_scaled(&load, 1.0);
        Ok(())
    }

    /// Sets the linear velocity, m/s, and the angular velocity, rad/s, of the named dynamic or kinematic
    /// body. Both are in world axes.
    pub fn set_velocity(
        &mut self,
        body: &str,
        linear: [f64; 3],
        angular: [f64; 3],
    ) -> Result<(), InputError> {
        let velocity = Twist {
            linear: checked_vector("linear", linear, SPEED_RANGE)?,
            angular: checked_vector("angular", angular, SPEED_RANGE)?,
        };
        let body =
            self.find_and_wake(body, |body| body.motion() != Motion::Static, "a static body cannot move")?;
        self.state.world[body].velocity = velocity;
        Ok(())
    }

    /// Removes the named body, with its joints and soft-body anchors, from the world until the next reset.
    /// Vehicles cannot be removed.
    pub fn remove_body(&mut self, name: &str) -> Result<(), InputError> {
        if self.drivers.iter().any(|driver| driver.name.as_deref() == Some(name)) {
            return Err(InputError::new(format!("`{name}` is a vehicle, and cannot be removed")));
        }
        let body = self.find_and_wake(name, |_| true, "")?;
        self.state.world.remove(body);
        Ok(())
    }

    /// Adds or replaces the motor of the named joint, or removes it if `motor` is `None`. A fixed joint
    /// cannot have a motor.
    pub fn set_motor(&mut self, joint: &str, motor: Option<MotorSpec>) -> Result<(), InputError> {
        if let Some((_, cause)) = Check::first_error(&motor) {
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

    /// Finds the named body among those in the world, and wakes it. Fails with `cause` unless `is_allowed`.
    fn find_and_wake(
        &mut self,
        name: &str,
        is_allowed: impl Fn(&Body) -> bool,
        cause: &str,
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
        if !is_allowed(&self.state.world[body]) {
            return Err(InputError::at(cause, name));
        }
        self.state.world.wake(body);
        Ok(body)
    }
}
