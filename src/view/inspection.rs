//! What the picture can show of the engine's workings: body states, contact points and forces.

use super::Camera;
use super::Overlays;
use super::gfx::Vec2;
use super::pen::{Pen, ink};
use crate::math::Vec3;
use crate::physics::dynamics::{Activity, Motion};
use crate::physics::{GRAVITY, Id};
use crate::runtime::Frame;
use crate::visual::Colour;

pub const AWAKE: Colour = [0.95, 0.55, 0.15];
const ASLEEP: Colour = [0.3, 0.45, 0.8];
const KINEMATIC: Colour = [0.3, 0.75, 0.4];
const STATIC: Colour = [0.75, 0.75, 0.75];
pub const STATES: [(&str, Colour); 4] =
    [("awake", AWAKE), ("asleep", ASLEEP), ("kinematic", KINEMATIC), ("static", STATIC)];
pub const SIDES: [(&str, Colour); 2] =
    [("on the first shape", [1.0, 0.15, 0.15]), ("on the second", [0.1, 1.0, 1.0])];

pub const FORCES: [(&str, Colour); 2] = [("load", [0.3, 1.0, 0.4]), ("friction", [1.0, 0.45, 0.9])];
/// The two points of a contact mostly coincide, so one is drawn larger and behind.
const MARKS: [f32; 2] = [7.0, 3.0];

pub fn state_colour(motion: Motion, activity: Activity) -> Colour {
    match (motion, activity) {
        (Motion::Static, _) => STATIC,
        (Motion::Kinematic, _) => KINEMATIC,
        (_, Activity::Awake) => AWAKE,
        _ => ASLEEP,
    }
}

/// The force that is drawn a metre long: a share of the heaviest thing's weight, N.
pub fn force_scale(frame: &Frame) -> f64 {
    let (world, share) = (&frame.scene.world, if frame.tensions.is_empty() { 0.25 } else { 0.06 });
    let vehicle: f64 = frame
        .scene
        .vehicle
        .clone()
        .map(|body| world[Id::<crate::physics::dynamics::Body>::new(body)].mass())
        .sum();
    let heaviest = || world.bodies().iter().map(|body| body.mass()).fold(0.0, f64::max);
    share * GRAVITY * if vehicle > 0.0 { vehicle } else { heaviest() }
}

/// Contacts are hidden between their shapes, so these are drawn over the picture.
pub fn draw(pen: &mut Pen, frame: &Frame, overlays: Overlays, camera: &Camera) {
    let middle = pen.size() / 2.0;
    let seen = |point: &Vec3| {
        camera.project(point).map(|at| middle + Vec2::new(at.x as f32, at.y as f32) * middle.y)
    };
    for (side, (size, (_, colour))) in MARKS.into_iter().zip(SIDES).enumerate() {
        for at in frame.contacts().iter().filter_map(|points| seen(&points[side])) {
            pen.fill(at - size / 2.0, at + size / 2.0, ink(colour));
        }
    }
    let Some(scale) = overlays.forces.then(|| force_scale(frame)) else { return };
    for press in frame.presses() {
        let load = press.normal * press.normal.dot(&press.force);
        for (force, (_, colour)) in [load, press.force - load].into_iter().zip(FORCES) {
            let Some((from, to)) = seen(&press.point).zip(seen(&(press.point + force / scale))) else {
                continue;
            };
            let barb = (from - to).clamp_length_max(9.0);
            pen.line(&[from, to], 2.5, ink(colour));
            pen.line(&[to + barb + barb.perp() * 0.45, to, to + barb - barb.perp() * 0.45], 2.5, ink(colour));
        }
    }
}
