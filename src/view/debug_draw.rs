//! Debug drawing of the physics: body state colours, contact points and contact forces.

use kiss3d::egui::{Rect, Stroke, Ui, Vec2};

use super::ui::from_scene_colour;
use super::{Camera, Overlays};
use crate::math::Vec3;
use crate::physics::dynamics::{Activity, Motion};
use crate::physics::{GRAVITY, Id};
use crate::runtime::Frame;
use crate::visual::Colour;

pub const AWAKE_COLOUR: Colour = [0.95, 0.55, 0.15];
const ASLEEP_COLOUR: Colour = [0.3, 0.45, 0.8];
const KINEMATIC_COLOUR: Colour = [0.3, 0.75, 0.4];
const STATIC_COLOUR: Colour = [0.75, 0.75, 0.75];
/// The legend of the body state overlay: each label with its colour.
pub const STATE_LEGEND: [(&str, Colour); 4] = [
    ("awake", AWAKE_COLOUR),
    ("asleep", ASLEEP_COLOUR),
    ("kinematic", KINEMATIC_COLOUR),
    ("static", STATIC_COLOUR),
];
/// The legend of the contact overlay, in the order of a contact's two points.
pub const CONTACT_LEGEND: [(&str, Colour); 2] =
    [("on the first shape", [1.0, 0.15, 0.15]), ("on the second", [0.1, 1.0, 1.0])];

/// The legend of the force overlay: the normal component, then the tangential one.
pub const FORCE_LEGEND: [(&str, Colour); 2] = [("load", [0.3, 1.0, 0.4]), ("friction", [1.0, 0.45, 0.9])];
/// The marker sizes of a contact's two points, in points. The points usually coincide, so the first is
/// drawn larger and behind the second.
const MARKER_SIZES: [f32; 2] = [7.0, 3.0];

pub fn state_colour(motion: Motion, activity: Activity) -> Colour {
    match (motion, activity) {
        (Motion::Static, _) => STATIC_COLOUR,
        (Motion::Kinematic, _) => KINEMATIC_COLOUR,
        (_, Activity::Awake) => AWAKE_COLOUR,
        _ => ASLEEP_COLOUR,
    }
}

/// The force whose arrow is 1 m long, N. It is a fraction of the vehicle's weight or, with no vehicle, of the
/// heaviest body's. The fraction is smaller with tracks, which spread the load over many shoes.
pub fn force_scale(frame: &Frame) -> f64 {
    let (world, fraction) = (&frame.scene.world, if frame.tensions.is_empty() { 0.25 } else { 0.06 });
    let vehicle: f64 = frame
        .scene
        .vehicle
        .clone()
        .map(|body| world[Id::<crate::physics::dynamics::Body>::new(body)].mass())
        .sum();
    let heaviest = || world.bodies().iter().map(|body| body.mass()).fold(0.0, f64::max);
    fraction * GRAVITY * if vehicle > 0.0 { vehicle } else { heaviest() }
}

/// Draws the frame's contact points and, if enabled, force arrows. They go on the interface, because in the
/// scene the touching shapes would hide them.
pub fn draw(ui: &Ui, frame: &Frame, overlays: Overlays, camera: &Camera) {
    let (painter, centre) = (ui.painter(), ui.max_rect().center());
    let to_screen = |point: &Vec3| {
        camera
            .project(point)
            .map(|position| centre + Vec2::new(position.x as f32, position.y as f32) * centre.y)
    };
    for (side, (size, (_, colour))) in MARKER_SIZES.into_iter().zip(CONTACT_LEGEND).enumerate() {
        for position in frame.contacts().iter().filter_map(|points| to_screen(&points[side])) {
            painter.rect_filled(
                Rect::from_center_size(position, Vec2::splat(size)),
                0.0,
                from_scene_colour(colour),
            );
        }
    }
    let Some(scale) = overlays.forces.then(|| force_scale(frame)) else { return };
    for contact in frame.contact_forces() {
        let load = contact.normal * contact.normal.dot(&contact.force);
        for (force, (_, colour)) in [load, contact.force - load].into_iter().zip(FORCE_LEGEND) {
            let Some((from, to)) = to_screen(&contact.point).zip(to_screen(&(contact.point + force / scale)))
            else {
                continue;
            };
            let (barb, stroke) = (
                (from - to) * (9.0 / from.distance(to)).min(1.0),
                Stroke::new(2.5, from_scene_colour(colour)),
            );
            for start in [from, to + barb + barb.rot90() * 0.45, to + barb - barb.rot90() * 0.45] {
                painter.line_segment([start, to], stroke);
            }
        }
    }
}
