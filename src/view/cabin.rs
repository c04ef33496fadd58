//! A generic interior for the cockpit camera: a dashboard, doors, a roof on two pillars, and the hand wheel.

use super::meshes;
use super::render::{DrawList, Drawable};
use crate::math::{Pose, Quat, Vec3, from_roll_pitch_yaw};
use crate::physics::geometry::{Convex, Shape};
use crate::runtime::Frame;

const TRIM_COLOUR: [f64; 3] = [0.27, 0.27, 0.29];
/// The cabin is scaled about the driver's eye by this factor. It looks the same from there, and no longer
/// intersects the bodywork.
pub const SCALE: f64 = 0.3;

/// The drawables that the interior is assembled from.
pub struct Cabin {
    dash: Drawable,
    panel: Drawable,
    pillar: Drawable,
    hand_wheel: Drawable,
}

impl Cabin {
    pub fn new() -> Self {
        let trim = |mesh| Drawable { casts_shadow: false, ..Drawable::new(mesh, TRIM_COLOUR, 0.05) };
        let convex = |convex| trim(meshes::from_shape(&Shape::Convex(convex)));
        Self {
            dash: convex(Convex::capsule(0.25, 2.0)),
            panel: convex(Convex::cuboid(Vec3::repeat(1.0))),
            pillar: trim(meshes::rod()),
            hand_wheel: Drawable { colour: [0.5, 0.36, 0.24], gloss: 0.4, ..trim(meshes::hand_wheel(0.18)) },
        }
    }

    /// Adds the interior to `list`, with the hand wheel turned by the steering input.
    pub fn draw(&self, frame: &Frame, blend: f64, list: &mut DrawList) {
        let Some(seat) = &frame.scene.cockpit_info else { return };
        let (position, orientation) = frame.body_pose(frame.scene.vehicle.start, blend);
        let (chassis, half_width) = (Pose::new(position, &orientation), seat.eye.y.abs() + 0.45);
        // Coordinates before scaling, m: x ahead of the eye, y left of the centre line, z above the eye.
        let to_world =
            |[x, y, z]: [f64; 3]| chassis.point(&(seat.eye + Vec3::new(x, y - seat.eye.y, z) * SCALE));
        let mut add = |drawable, offset, rotation: Quat, size: [f64; 3]| {
            list.push_scaled(
                drawable,
                &to_world(offset),
                &(orientation * rotation),
                &(Vec3::from(size) * SCALE),
            )
        };
        let (level, across) =
            (Quat::identity(), from_roll_pitch_yaw([std::f64::consts::FRAC_PI_2, 0.0, 0.0]));
        add(&self.dash, [0.85, 0.0, -0.42], across, [0.9, 0.8, half_width]);
        add(&self.panel, [0.3, 0.0, -0.62], level, [1.4, 2.0 * half_width, 0.1]);
        add(&self.panel, [0.0, 0.0, 0.26], level, [1.1, 1.9 * half_width, 0.03]);
        for y in [half_width, -half_width] {
            add(&self.panel, [0.3, y, -0.45], level, [1.4, 0.12, 0.4]);
        }
        if let Some(lock) = frame.dashboard.and_then(|dashboard| dashboard.hand_wheel_lock) {
            let rotation = from_roll_pitch_yaw([0.0, -1.2, 0.0])
                * Quat::from_scaled_axis(Vec3::z() * lock * frame.status.input.steering);
            add(&self.hand_wheel, [0.52, seat.eye.y, -0.33], rotation, [1.0; 3]);
        }
        for y in [half_width, -half_width] {
            list.push_between(
                &self.pillar,
                [to_world([0.95, y, -0.3]), to_world([0.5, 0.9 * y, 0.27])],
                0.03 * SCALE,
            );
        }
    }
}
