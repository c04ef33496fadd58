//! Draws suspensions as rods: a linkage from its hard points, and plausible struts, wishbones and road-wheel arms
//! where the vehicle's file gives none.

use std::sync::Arc;

use super::meshes;
use super::render::{DrawList, Drawable};
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::Body;
use crate::physics::{Id, World};
use crate::runtime::Frame;
use crate::visual::{Appearance, RenderScene, RodLayout, Visual};

/// One end of a rod: a body, and a point in that body's frame.
type End = (Id<Body>, Vec3);
/// A rod's two ends and its radius, m.
type Rod = ([End; 2], f64);
/// A chassis and a hub, and the layout of the rods between them.
type Linkage = ([Id<Body>; 2], Arc<dyn RodLayout>);

/// The suspension rods of every wheel in a scene.
pub struct SuspensionLinks {
    link: Drawable,
    spring: Drawable,
    /// The rods of wheels that have no linkage.
    rods: Vec<Rod>,
    linkages: Vec<Linkage>,
}

/// The chassis that carries `hub`, and the beam between the two if there is one.
fn carriers(world: &World, hub: Id<Body>) -> Option<(Id<Body>, Option<Id<Body>>)> {
    let carried = world[hub].carried()?;
    let articulation = &world.articulations()[Id::new(carried.articulation as usize)];
    let (group, lane) = articulation.corner(carried.corner as usize);
    Some((articulation.base, group.beams.as_ref().and_then(|beams| beams.links.bodies[lane])))
}

/// A stub axle, two arms and a strut, in proportion to the wheel's size.
fn plausible_rods(world: &World, wheel: &Visual) -> Option<[Rod; 4]> {
    let ((chassis, beam), hub) = (carriers(world, wheel.body)?, wheel.body);
    let (half_size, frame) = (wheel.shape.bounds(&Pose::IDENTITY).max, world[chassis].pose());
    let centre = frame.local_point(&world[hub].pose().point(&wheel.offset.position));
    let (radius, inwards) = (half_size.x, Vec3::y() * -centre.y.signum());
    let inboard = inwards * (half_size.z + 0.15 * radius);
    let (hub_end, carrier) = ((hub, wheel.offset.position + inboard), beam.unwrap_or(chassis));
    let arm = |along: f64| {
        let point = frame.point(&(centre + inboard + (inwards + Vec3::x() * along) * radius));
        ([hub_end, (carrier, world[carrier].pose().local_point(&point))], 0.06 * radius)
    };
    let strut_top = (chassis, centre + inboard + (inwards * 0.2 + Vec3::z() * 0.9) * radius);
    Some([
        ([(hub, wheel.offset.position), hub_end], 0.2 * radius),
        arm(-0.5),
        arm(0.5),
        ([hub_end, strut_top], 0.12 * radius),
    ])
}

/// The arm from a road wheel to its pivot on the hull.
fn road_wheel_arm(world: &World, wheel: &Visual) -> Option<Rod> {
    let mut carriers = world
        .chain_drives()
        .iter()
        .flat_map(|drive| drive.carriers.iter().map(|carrier| (drive.base, carrier)));
    let (hull, carrier) = carriers.find(|(_, carrier)| carrier.body == wheel.body)?;
    let (half_size, pivot) = (wheel.shape.bounds(&Pose::IDENTITY).max, carrier.anchors[0]);
    let inboard = Vec3::y() * -pivot.y.signum() * (half_size.z + 0.15 * half_size.x);
    Some(([(wheel.body, wheel.offset.position + inboard), (hull, pivot + inboard)], 0.16 * half_size.x))
}

impl SuspensionLinks {
    pub fn new(scene: &RenderScene) -> Self {
        let world = &scene.world;
        let linkage = |visual: &Visual| match &visual.finish {
            Appearance::Linkage(layout) => {
                Some(([carriers(world, visual.body)?.0, visual.body], layout.clone()))
            }
            _ => None,
        };
        let linkages: Vec<_> = scene.visuals.iter().filter_map(linkage).collect();
        let has_no_linkage = |wheel: &&Visual| linkages.iter().all(|([_, hub], _)| *hub != wheel.body);
        let wheels = scene.visuals.iter().filter(|visual| matches!(visual.finish, Appearance::Wheel(_)));
        let rods = wheels.filter(has_no_linkage).filter_map(|wheel| plausible_rods(world, wheel)).flatten();
        let road_wheels =
            scene.visuals.iter().filter(|visual| matches!(visual.finish, Appearance::RoadWheel(_)));
        let rods = rods.chain(road_wheels.filter_map(|wheel| road_wheel_arm(world, wheel))).collect();
        Self {
            link: Drawable::new(meshes::rod(), [0.24, 0.24, 0.26], 0.4),
            spring: Drawable::new(meshes::rod(), [0.85, 0.62, 0.08], 0.4),
            rods,
            linkages,
        }
    }

    pub fn draw(&self, frame: &Frame, blend: f64, list: &mut DrawList) {
        let pose_of = |body: Id<Body>| {
            let (position, orientation) = frame.body_pose(body.index(), blend);
            Pose::new(position, &orientation)
        };
        for (ends, radius) in &self.rods {
            list.push_between(&self.link, ends.map(|(body, point)| pose_of(body).point(&point)), *radius);
        }
        for (bodies, layout) in &self.linkages {
            let [chassis, hub] = bodies.map(pose_of);
            layout.lay_out(&chassis.local_pose(&hub), &mut |rod| {
                let drawable = if rod.is_spring { &self.spring } else { &self.link };
                list.push_between(drawable, rod.ends.map(|end| chassis.point(&end)), rod.radius);
            });
        }
    }
}
