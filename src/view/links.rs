//! Draws struts, wishbones and road-wheel arms as rods. They only illustrate how the joints move, and are not
//! simulated.

use super::parts;
use super::render::{DrawList, Drawable};
use crate::math::{Pose, Vec3};
use crate::physics::Id;
use crate::physics::dynamics::Body;
use crate::runtime::Frame;
use crate::visual::{Appearance, RenderScene};

/// One end of a rod: a body, and a point in that body's frame.
type End = (Id<Body>, Vec3);

/// The suspension rods of every wheel in a scene.
pub struct SuspensionLinks {
    drawable: Drawable,
    /// Each rod's two ends and its radius, m.
    rods: Vec<([End; 2], f64)>,
}

impl SuspensionLinks {
    /// Lays out plausible rods from each wheel's joint, in proportion to the wheel's size.
    pub fn new(scene: &RenderScene) -> Self {
        let (world, mut rods) = (&scene.world, Vec::new());
        let parent_joint = |body: Id<Body>| world.joints().iter().find(|joint| joint.bodies[1] == body);
        for visual in scene
            .visuals
            .iter()
            .filter(|visual| matches!(visual.finish, Appearance::Wheel(_) | Appearance::RoadWheel(_)))
        {
            let Some(joint) = parent_joint(visual.body) else { continue };
            let (half_size, [carrier, hub], anchor) =
                (visual.shape.bounds(&Pose::IDENTITY).max, joint.bodies, joint.anchors[0]);
            let (radius, inwards) = (half_size.x, Vec3::y() * -anchor.y.signum());
            let inboard = inwards * (half_size.z + 0.15 * radius);
            let hub_end = (hub, visual.offset.position + inboard);
            if matches!(visual.finish, Appearance::RoadWheel(_)) {
                rods.push(([hub_end, (carrier, anchor + inboard)], 0.16 * radius));
                continue;
            }
            let strut = anchor + inboard + (inwards * 0.2 + Vec3::z() * 0.9) * radius;
            let arms = [-0.5, 0.5].map(|along| anchor + inboard + (inwards + Vec3::x() * along) * radius);
            rods.push(([(hub, visual.offset.position), hub_end], 0.2 * radius));
            rods.extend(arms.map(|point| ([hub_end, (carrier, point)], 0.06 * radius)));
            // On a beam axle the strut attaches to the body that carries the beam, not to the beam itself.
            let strut_body = parent_joint(carrier)
                .filter(|beam| !beam.dofs[0..3].iter().all(|freedom| freedom.is_locked()))
                .map_or(carrier, |beam| beam.bodies[0]);
            rods.push((
                [
                    hub_end,
                    (strut_body, world[strut_body].pose().local_point(&world[carrier].pose().point(&strut))),
                ],
                0.12 * radius,
            ));
        }
        Self { drawable: Drawable::new(parts::rod(), [0.24, 0.24, 0.26], 0.4), rods }
    }

    pub fn draw(&self, frame: &Frame, blend: f64, list: &mut DrawList) {
        for (ends, radius) in &self.rods {
            let in_world = |(body, point): End| {
                let (position, orientation) = frame.body_pose(body.index(), blend);
                position + orientation * point
            };
            list.push_between(&self.drawable, ends.map(in_world), *radius);
        }
    }
}
