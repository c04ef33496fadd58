//! The places in a vehicle from which the camera can look out: the driver's seat, the hatch and the gunner's sight.

use crate::math::{Pose, Vec3};
use crate::physics::Id;
use crate::physics::dynamics::Body;
use crate::physics::geometry::Aabb;
use crate::runtime::Frame;
use crate::visual::{CameraMode, RenderScene};

/// The eye's height above the roof for someone who stands in a hatch, m.
const HATCH_HEIGHT: f64 = 0.5;
/// The sight's height above the top of the gun, m.
const SIGHT_HEIGHT: f64 = 0.12;

/// An eye point, in the frame of the body that carries it.
#[derive(Clone, Copy)]
pub struct Seat {
    body: usize,
    eye: Vec3,
}

impl Seat {
    /// The seat of a camera mode. `None` if the mode is not a seat, or the vehicle has no such place.
    pub fn of(mode: CameraMode, scene: &RenderScene) -> Option<Self> {
        let (chassis, turret) = (scene.vehicle.clone().next()?, vehicle_body(scene, "turret"));
        let pose_of = |body: usize| scene.world[Id::<Body>::new(body)].pose();
        match mode {
            CameraMode::Cockpit => {
                // A seat in the turret, or above it, turns with it.
                let eye = scene.cockpit_info?.eye;
                let in_turret = turret
                    .map(|body| Self { body, eye: pose_of(body).local_point(&pose_of(chassis).point(&eye)) });
                let is_inside = |seat: &Self| {
                    let bounds = bounds_of(scene, seat.body);
                    (0..3).all(|axis| seat.eye[axis] > bounds.min[axis])
                        && (0..2).all(|axis| seat.eye[axis] < bounds.max[axis])
                };
                in_turret.filter(is_inside).or(Some(Self { body: chassis, eye }))
            }
            CameraMode::Hatch => {
                let body = turret.or(own_tracks(scene).next().map(|_| chassis))?;
                let bounds = bounds_of(scene, body);
                let beside_gun = bounds.centre().xy() - Vec3::y().xy() * (0.18 * bounds.size().y);
                Some(Self { body, eye: beside_gun.push(bounds.max.z + HATCH_HEIGHT) })
            }
            CameraMode::Sight => {
                let body = vehicle_body(scene, "gun")?;
                let bounds = bounds_of(scene, body);
                Some(Self { body, eye: Vec3::new(bounds.centre().x, 0.0, bounds.max.z + SIGHT_HEIGHT) })
            }
            _ => None,
        }
    }

    /// The eye's pose in the world, looking straight ahead, with the seat moved by `shift` in its body's frame.
    pub fn pose(self, frame: &Frame, blend: f64, shift: &Vec3) -> Pose {
        let (position, orientation) = frame.body_pose(self.body, blend);
        Pose::new(position, &orientation).compose(&Pose::at(self.eye + shift))
    }
}

/// The index of the main vehicle's body of this name.
pub fn vehicle_body(scene: &RenderScene, name: &str) -> Option<usize> {
    scene.vehicle.clone().find(|&body| *scene.world[Id::<Body>::new(body)].name == *name)
}

/// Each track of the main vehicle, the left one first: its index among the chains, and its first shoe's body.
pub fn own_tracks(scene: &RenderScene) -> impl Iterator<Item = (usize, usize)> {
    scene
        .world
        .chains()
        .iter()
        .map(|chain| chain.bodies.start)
        .enumerate()
        .filter(|(_, shoe)| scene.vehicle.contains(shoe))
}

/// The bounds of a body's bodywork, in its own frame.
fn bounds_of(scene: &RenderScene, body: usize) -> Aabb {
    let parts =
        scene.visuals.iter().filter(|visual| visual.body.index() == body && visual.finish.is_bodywork());
    let all = parts.map(|visual| visual.shape.bounds(&visual.offset)).reduce(|all, one| all.union(&one));
    all.unwrap_or(Aabb::centred(Vec3::zeros(), Vec3::zeros()))
}
