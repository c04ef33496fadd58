//! What a driver sees of the inside of a vehicle: a dash, doors, a roof on two pillars, and the hand wheel.

use super::render::{Figure, List};
use super::{meshes, parts};
use crate::math::{Pose, Quat, Vec3, from_roll_pitch_yaw};
use crate::physics::geometry::{Convex, Shape};
use crate::runtime::Frame;

const TRIM: [f64; 3] = [0.27, 0.27, 0.29];
/// It is drawn this much smaller and nearer. That looks the same, and keeps it clear of the bodywork.
const SHRINK: f64 = 0.3;

pub struct Cabin {
    dash: Figure,
    panel: Figure,
    pillar: Figure,
    hand_wheel: Figure,
}

impl Cabin {
    pub fn new() -> Self {
        let trim = |mesh| Figure { casts_shadow: false, ..Figure::new(mesh, TRIM, 0.05) };
        let convex = |convex| trim(meshes::of_shape(&Shape::Convex(convex)));
        Self {
            dash: convex(Convex::capsule(0.25, 2.0)),
            panel: convex(Convex::cuboid(Vec3::repeat(1.0))),
            pillar: trim(parts::rod()),
            hand_wheel: Figure { colour: [0.5, 0.36, 0.24], gloss: 0.4, ..trim(parts::hand_wheel(0.18)) },
        }
    }

    pub fn show(&self, frame: &Frame, blend: f64, list: &mut List) {
        let Some(seat) = &frame.scene.seat else { return };
        let (position, orientation) = frame.body_pose(frame.scene.vehicle.start, blend);
        let (chassis, half_width) = (Pose::new(position, &orientation), seat.eye.y.abs() + 0.45);
        // Ahead of the eye, across the vehicle, and above the eye.
        let at = |[x, y, z]: [f64; 3]| chassis.point(&(seat.eye + Vec3::new(x, y - seat.eye.y, z) * SHRINK));
        let mut put = |figure, place, turn: Quat, size: [f64; 3]| {
            list.put_scaled(figure, &at(place), &(orientation * turn), &(Vec3::from(size) * SHRINK))
        };
        let (level, across) =
            (Quat::identity(), from_roll_pitch_yaw([std::f64::consts::FRAC_PI_2, 0.0, 0.0]));
        put(&self.dash, [0.85, 0.0, -0.42], across, [0.9, 0.8, half_width]);
        put(&self.panel, [0.3, 0.0, -0.62], level, [1.4, 2.0 * half_width, 0.1]);
        put(&self.panel, [0.0, 0.0, 0.26], level, [1.1, 1.9 * half_width, 0.03]);
        for y in [half_width, -half_width] {
            put(&self.panel, [0.3, y, -0.45], level, [1.4, 0.12, 0.4]);
        }
        if let Some(lock) = frame.dashboard.and_then(|dashboard| dashboard.hand_wheel_lock) {
            let turn = from_roll_pitch_yaw([0.0, -1.2, 0.0])
                * Quat::from_scaled_axis(Vec3::z() * lock * frame.status.input.steering);
            put(&self.hand_wheel, [0.52, seat.eye.y, -0.33], turn, [1.0; 3]);
        }
        for y in [half_width, -half_width] {
            list.put_between(&self.pillar, [at([0.95, y, -0.3]), at([0.5, 0.9 * y, 0.27])], 0.03 * SHRINK);
        }
    }
}
