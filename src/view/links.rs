//! Struts, wishbones and road-wheel arms. They only show how the joints move.

use super::parts;
use super::render::{Figure, List};
use crate::math::{Pose, Vec3};
use crate::physics::Id;
use crate::physics::dynamics::Body;
use crate::runtime::Frame;
use crate::visual::{Finish, RenderScene};

/// A point in a body's frame.
type End = (Id<Body>, Vec3);

pub struct Links {
    figure: Figure,
    /// Each with its radius.
    rods: Vec<([End; 2], f64)>,
}

impl Links {
    pub fn new(looks: &RenderScene) -> Self {
        let (world, mut rods) = (&looks.world, Vec::new());
        let carrying = |body: Id<Body>| world.joints().iter().find(|joint| joint.bodies[1] == body);
        for visual in looks
            .visuals
            .iter()
            .filter(|visual| matches!(visual.finish, Finish::Wheel(_) | Finish::RoadWheel(_)))
        {
            let Some(joint) = carrying(visual.body) else { continue };
            let (half_size, [carrier, hub], anchor) =
                (visual.shape.bounds(&Pose::IDENTITY).max, joint.bodies, joint.anchors[0]);
            let (radius, inwards) = (half_size.x, Vec3::y() * -anchor.y.signum());
            let behind = inwards * (half_size.z + 0.15 * radius);
            let foot = (hub, visual.offset.position + behind);
            if matches!(visual.finish, Finish::RoadWheel(_)) {
                rods.push(([foot, (carrier, anchor + behind)], 0.16 * radius));
                continue;
            }
            let strut = anchor + behind + (inwards * 0.2 + Vec3::z() * 0.9) * radius;
            let arms = [-0.5, 0.5].map(|along| anchor + behind + (inwards + Vec3::x() * along) * radius);
            rods.push(([(hub, visual.offset.position), foot], 0.2 * radius));
            rods.extend(arms.map(|point| ([foot, (carrier, point)], 0.06 * radius)));
            // A strut goes past a beam, to the body above it.
            let above = carrying(carrier)
                .filter(|beam| !beam.freedoms[0..3].iter().all(|freedom| freedom.is_locked()))
                .map_or(carrier, |beam| beam.bodies[0]);
            rods.push((
                [foot, (above, world[above].pose().local_point(&world[carrier].pose().point(&strut)))],
                0.12 * radius,
            ));
        }
        Self { figure: Figure::new(parts::rod(), [0.24, 0.24, 0.26], 0.4), rods }
    }

    pub fn show(&self, frame: &Frame, blend: f64, list: &mut List) {
        for (ends, radius) in &self.rods {
            let in_world = |(body, point): End| {
                let (position, orientation) = frame.body_pose(body.index(), blend);
                position + orientation * point
            };
            list.put_between(&self.figure, ends.map(in_world), *radius);
        }
    }
}
