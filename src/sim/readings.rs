//! What can be read from a running simulation by name: bodies, joints, soft bodies, ropes and rays.

use serde::Serialize;

use super::Simulation;
use super::scene::{NamedJoint, NamedRope};
use crate::math::rotation::components;
use crate::math::{Pose, Vec3};
use crate::physics::World;
use crate::physics::dynamics::{Activity, Body, Convergence};
use crate::physics::soft::SoftBody;

/// A rigid body, in world axes and SI units.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct BodyState {
    /// Of its centre of mass.
    pub position: [f64; 3],
    /// Of its centre of mass.
    pub velocity: [f64; 3],
    /// Of its shape, as a quaternion `[w, x, y, z]`.
    pub orientation: [f64; 4],
    /// In rad/s.
    pub angular_velocity: [f64; 3],
    /// Whether it sleeps.
    pub asleep: bool,
}

/// A joint in the last step, in SI units.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct JointState {
    /// Its own coordinate: an angle with its whole turns, a travel or a distance. 0 for a fixed joint.
    pub position: f64,
    /// All that it puts on its second body, in world axes.
    pub force: [f64; 3],
    /// The same, about the joint's point on that body.
    pub torque: [f64; 3],
    /// The motor's part, along the coordinate.
    pub motor_force: f64,
}

/// A pressure volume or a cloth, in world axes and SI units.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct SoftBodyState {
    /// Of its centre of mass.
    pub position: [f64; 3],
    /// Of its centre of mass.
    pub velocity: [f64; 3],
    /// 0 for cloth.
    pub volume: f64,
    /// Above the atmosphere's; 0 for cloth.
    pub pressure: f64,
}

/// A rope, in world axes and SI units.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct RopeState {
    /// Of its centre of mass.
    pub position: [f64; 3],
    /// Of its centre of mass.
    pub velocity: [f64; 3],
    /// The greatest force along it.
    pub tension: f64,
}

/// Where a ray meets a rigid shape.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RayHit<'a> {
    /// The body's name; `ground` for the terrain.
    pub body: &'a str,
    /// From the ray's origin, m. It is 0 inside a solid.
    pub distance: f64,
    /// Of the surface, on the ray's side.
    pub normal: [f64; 3],
}

impl BodyState {
    fn new(body: &Body, shape_offset: &Pose) -> Self {
        Self {
            position: body.pose().position.into(),
            velocity: body.velocity.linear.into(),
            orientation: components(&(body.orientation() * shape_offset.orientation())),
            angular_velocity: body.velocity.angular.into(),
            asleep: matches!(body.activity, Activity::Asleep { .. }),
        }
    }
}

impl JointState {
    pub(super) fn new(named: &NamedJoint, world: &World) -> Self {
        let (joint, bodies) = (&world[named.joint], world.bodies());
        let share = if joint.bodies.iter().all(|&body| bodies[body].is_present()) { 1.0 } else { 0.0 };
        Self {
            position: named.coordinate.map_or(0.0, |axis| joint.axes(bodies)[axis as usize].position),
            force: (joint.reaction.linear * share).into(),
            torque: (joint.reaction.angular * share).into(),
            motor_force: joint.motor.map_or(0.0, |motor| motor.force * share),
        }
    }
}

impl SoftBodyState {
    pub(super) fn new(soft: &SoftBody, world: &World) -> Self {
        let (_, position, velocity) = soft.bulk(&world.soft().particles);
        let (volume, pressure) = soft.gas.map_or((0.0, 0.0), |gas| (gas.volume, gas.pressure));
        Self { position: position.into(), velocity: velocity.into(), volume, pressure }
    }
}

impl RopeState {
    pub(super) fn new(NamedRope { links, joints, .. }: &NamedRope, world: &World) -> Self {
        let length = links.iter().map(|(_, half)| half).sum::<f64>();
        let mean = |of: fn(&Body) -> Vec3| {
            links.iter().map(|&(link, half)| of(&world[link]) * (half / length)).sum::<Vec3>().into()
        };
        let live = joints
            .iter()
            .map(|&joint| &world[joint])
            .filter(|joint| joint.bodies.iter().all(|&body| world[body].is_present()));
        Self {
            position: mean(|link| link.pose().position),
            velocity: mean(|link| link.velocity.linear),
            tension: live.map(|joint| joint.reaction.linear.norm()).fold(0.0, f64::max),
        }
    }
}

fn find<'a, T>(mut named: impl Iterator<Item = (&'a str, T)>, wanted: &str) -> Option<T> {
    named.find(|(name, _)| *name == wanted).map(|(_, state)| state)
}

impl Simulation {
    /// A named body or other vehicle that is in the world; or, as `vehicle`, the chassis that `step` drives.
    pub fn body(&self, name: &str) -> Option<BodyState> {
        let named = self
            .registry
            .bodies
            .iter()
            .find(|named| named.name == name)
            .map(|named| (named.body, &named.offset));
        let (body, offset) =
            named.or(self.chassis().filter(|_| name == "vehicle").map(|body| (body, &Pose::IDENTITY)))?;
        self.world()[body].is_present().then(|| BodyState::new(&self.world()[body], offset))
    }

    /// A named joint.
    pub fn joint(&self, name: &str) -> Option<JointState> {
        find(self.joints(), name)
    }

    /// A named pressure volume or cloth.
    pub fn soft_body(&self, name: &str) -> Option<SoftBodyState> {
        find(self.soft_bodies(), name)
    }

    /// A named rope.
    pub fn rope(&self, name: &str) -> Option<RopeState> {
        find(self.ropes(), name)
    }

    /// The particles of a named soft body, or the ends of a named rope's links, in the world.
    pub fn points(&self, name: &str) -> Option<Vec<[f64; 3]>> {
        let world = self.world();
        if let Some(soft) = self.named_soft().find(|soft| &*soft.name == name) {
            return Some(
                world.soft().particles_of(soft).iter().map(|particle| particle.position.into()).collect(),
            );
        }
        let links = &self.registry.ropes.iter().find(|rope| rope.name == name)?.links;
        let ends = [(links[0].0, -links[0].1)].into_iter().chain(links.iter().copied());
        Some(ends.map(|(link, along)| world[link].pose().point(&(Vec3::x() * along)).into()).collect())
    }

    /// The triangles of a named soft body, as indices into its [`points`](Self::points).
    pub fn triangles(&self, name: &str) -> Option<&[[u32; 3]]> {
        self.named_soft().find(|soft| &*soft.name == name).map(|soft| &soft.triangles[..])
    }

    /// The first rigid shape within `length` along a ray. It does not see soft bodies or track shoes.
    pub fn cast_ray(&self, origin: [f64; 3], direction: [f64; 3], length: f64) -> Option<RayHit<'_>> {
        let (body, hit) =
            self.world().cast_ray(&origin.into(), &Vec3::from(direction).try_normalize(0.0)?, length)?;
        let named =
            self.registry.bodies.iter().find(|named| named.body == body).map(|named| named.name.as_str());
        Some(RayHit {
            body: named.unwrap_or(&self.world()[body].name),
            distance: hit.distance,
            normal: hit.normal.into(),
        })
    }

    /// How well the last step was solved.
    pub fn convergence(&self) -> Convergence {
        self.world().solver().convergence
    }

    pub(crate) fn chassis_state(&self) -> Option<BodyState> {
        self.chassis().map(|body| BodyState::new(&self.world()[body], &Pose::IDENTITY))
    }

    pub(crate) fn bodies(&self) -> impl Iterator<Item = (&str, BodyState)> {
        self.registry
            .bodies
            .iter()
            .map(|named| (named.name.as_str(), BodyState::new(&self.world()[named.body], &named.offset)))
    }

    pub(crate) fn joints(&self) -> impl Iterator<Item = (&str, JointState)> {
        self.registry.joints.iter().map(|named| (named.name.as_str(), JointState::new(named, self.world())))
    }

    fn named_soft(&self) -> impl Iterator<Item = &SoftBody> {
        self.registry.soft_bodies.iter().map(|&index| &self.world().soft().bodies[index])
    }

    pub(crate) fn soft_bodies(&self) -> impl Iterator<Item = (&str, SoftBodyState)> {
        self.named_soft().map(|soft| (&*soft.name, SoftBodyState::new(soft, self.world())))
    }

    pub(crate) fn ropes(&self) -> impl Iterator<Item = (&str, RopeState)> {
        self.registry.ropes.iter().map(|named| (named.name.as_str(), RopeState::new(named, self.world())))
    }
}
