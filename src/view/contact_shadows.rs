//! Soft shadows where a vehicle meets the ground and hides the sky from it. The sun's shadow map cannot show these.

use super::render::{DrawList, Drawable};
use super::{meshes, textures};
use crate::math::{Mat3, Pose, Vec3};
use crate::physics::geometry::Aabb;
use crate::runtime::Frame;
use crate::visual::{Appearance, RenderScene};

/// The opacity under a chassis and round a tyre.
const OPACITIES: [f64; 2] = [0.5, 0.55];
/// How much larger a shadow is than the chassis above it.
const SPREAD: f64 = 1.25;
/// The height of a shadow above the ground, as a fraction of its width.
const LIFT: f64 = 0.012;
/// Shadows are drawn within this distance of the camera, m.
const MAX_DISTANCE: f64 = 80.0;

pub struct ContactShadows {
    drawable: Drawable,
    /// The bounds of each vehicle's chassis in its own frame.
    chassis: Vec<Aabb>,
    /// The size of the shadow of each body that is a wheel, by its index.
    wheels: fnv::FnvHashMap<usize, Vec3>,
}

impl ContactShadows {
    pub fn new(scene: &RenderScene) -> Self {
        let (mut chassis, mut wheels) = (vec![Aabb::EMPTY; scene.vehicles.len()], fnv::FnvHashMap::default());
        for visual in &scene.visuals {
            let bounds = visual.shape.bounds(&visual.offset);
            if matches!(visual.finish, Appearance::Wheel(_)) {
                wheels.insert(
                    visual.body.index(),
                    Vec3::new(1.1 * bounds.size().x, bounds.size().y + 0.35 * bounds.size().x, 1.0),
                );
            } else if let Ok(index) =
                scene.vehicles.binary_search_by_key(&visual.body.index(), |bodies| bodies.start)
            {
                chassis[index] = chassis[index].union(&bounds);
            }
        }
        let blot = Drawable::new(meshes::picture(), [0.02, 0.025, 0.035], 0.0);
        Self {
            drawable: Drawable { texture: Some(textures::blot(false)), is_sprite: true, ..blot },
            chassis,
            wheels,
        }
    }

    fn add(
        &mut self,
        centre: Vec3,
        normal: &Vec3,
        ahead: &Vec3,
        size: &Vec3,
        opacity: f64,
        list: &mut DrawList,
    ) {
        let Some(left) = normal.cross(ahead).try_normalize(0.3) else { return };
        let rotation =
            Pose { position: centre, rotation: Mat3::from_columns(&[left.cross(normal), left, *normal]) }
                .orientation();
        self.drawable.opacity = opacity;
        list.push_scaled(&self.drawable, &(centre + normal * LIFT * size.y), &rotation, size);
    }

    pub fn draw(&mut self, frame: &Frame, blend: f64, eye: &Vec3, list: &mut DrawList) {
        for (index, bodies) in frame.scene.vehicles.iter().enumerate() {
            let ((position, orientation), bounds) =
                (frame.body_pose(bodies.start, blend), self.chassis[index]);
            if (position - eye).norm() > MAX_DISTANCE {
                continue;
            }
            let (chassis, mut under) = (Pose::new(position, &orientation), Vec::new());
            for contact in frame
                .contact_forces()
                .iter()
                .filter(|it| it.is_tread && bodies.contains(&it.body.index()) && it.normal.z > 0.5)
            {
                let local = chassis.local_point(&contact.point);
                under.extend(
                    (bounds.min.x..bounds.max.x).contains(&local.x).then_some((local, contact.normal)),
                );
                if let Some(&size) = self.wheels.get(&contact.body.index()) {
                    let ahead = frame.body_pose(contact.body.index(), blend).1 * Vec3::x();
                    self.add(contact.point, &contact.normal, &ahead, &size, OPACITIES[1], list);
                }
            }
            // The ground is known only at the contacts, so the chassis has a shadow only while they surround it.
            let spread = Aabb::from_points(under.iter().map(|(point, _)| point));
            if under.len() >= 3
                && spread.size().x > 0.3 * bounds.size().x
                && spread.size().y > 0.3 * bounds.size().y
            {
                let normal = under.iter().map(|(_, normal)| normal).sum::<Vec3>().normalize();
                let ground = under.iter().map(|(point, _)| point).sum::<Vec3>() / under.len() as f64;
                let above = chassis.point(&bounds.centre());
                let centre = above - normal * normal.dot(&(above - chassis.point(&ground)));
                let size = bounds.size().xy().add_scalar((SPREAD - 1.0) * bounds.size().y).push(1.0);
                let flatness = 1.0 - crate::math::ramp(spread.size().z / bounds.size().y, 0.08, 0.2);
                self.add(centre, &normal, &chassis.axis(0), &size, OPACITIES[0] * flatness, list);
            }
        }
    }
}
