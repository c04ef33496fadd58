//! Finds where a membrane touches rigid shapes: with its particles, and with its triangles, so
//! that nothing slips between them.

use super::contact::{Blend, Contact};
use super::{Particle, SoftBody};
use crate::math::Pose;
use crate::physics::Id;
use crate::physics::collision::{BroadPhase, Collider, MAX_PAIRS, Proximities, Response, touch_points};
use crate::physics::dynamics::{Body, Chain, System};
use crate::physics::geometry::{Aabb, Convex, Shape, Triangle};

/// A triangle's contact this near to one corner is that particle's own.
const AT_A_CORNER: f64 = 0.98;

pub struct Surroundings<'a> {
    pub broad_phase: &'a BroadPhase,
    pub colliders: &'a [Collider],
    pub owners: &'a [Id<Body>],
    pub chain_shapes: &'a [(Id<Collider>, Id<Chain>, Convex)],
    pub system: &'a System,
}

pub fn find(
    soft: &SoftBody,
    particles: &[Particle],
    world: &Surroundings,
    dt: f64,
    stamps: &mut (u32, Vec<u32>),
    contacts: &mut Vec<Contact>,
) {
    let mut search = Search { soft, particles, bodies: &world.system.bodies, dt, stamps, contacts };
    for id in world.broad_phase.near(soft.tree.bounds()) {
        if search.contacts.len() > MAX_PAIRS {
            return;
        }
        let collider = &world.colliders[id.index()];
        if !soft.filter.allows(&collider.filter) || soft.ignored.contains(&Id::new(collider.group as usize)) {
            continue;
        }
        if collider.response != Response::Watch {
            search.against(collider, world.owners[id.index()]);
        }
        for (_, chain, shape) in world.chain_shapes.iter().filter(|(watcher, ..)| *watcher == id) {
            for link in world.system.chains[*chain].bodies.clone().map(Id::new) {
                let body = &world.system.bodies[link];
                let plain = Collider::new(Shape::Convex(shape.clone()), *body.pose(), collider.group, true);
                search.against(&Collider { travel: body.velocity.linear * dt, ..plain }, link);
            }
        }
    }
}

struct Search<'a> {
    soft: &'a SoftBody,
    particles: &'a [Particle],
    bodies: &'a [Body],
    dt: f64,
    stamps: &'a mut (u32, Vec<u32>),
    contacts: &'a mut Vec<Contact>,
}

impl Search<'_> {
    fn against(&mut self, collider: &Collider, body: Id<Body>) {
        let (soft, reach, to_local) = (self.soft, collider.reach(), collider.pose.inverse());
        let movement = collider.travel.norm() + collider.swing;
        let is_near = |_, bounds: &Aabb| {
            bounds.overlaps(&reach)
                && collider.shape.may_reach(&bounds.transformed(&to_local).grown(movement))
        };
        self.stamps.0 = self.stamps.0.wrapping_add(1);
        soft.tree.search_by(is_near, |triangle| {
            let corners = soft.corners(triangle);
            for corner in corners {
                if std::mem::replace(&mut self.stamps.1[corner], self.stamps.0) != self.stamps.0 {
                    let pose = Pose::at(self.particles[corner].position);
                    self.touch(&Convex::sphere(soft.radius), &pose, &[corner], collider, body);
                }
            }
            let triangle = Triangle(corners.map(|corner| self.particles[corner].position));
            if !matches!(collider.shape, Shape::Plane) && triangle.has_area() {
                self.touch(
                    &Convex::triangle(triangle, soft.radius),
                    &Pose::IDENTITY,
                    &corners,
                    collider,
                    body,
                );
            }
        });
    }

    /// `shape` is one particle, or the triangle of three.
    fn touch(&mut self, shape: &Convex, pose: &Pose, corners: &[usize], collider: &Collider, body: Id<Body>) {
        let particles = self.particles;
        // An anchor may hold its particle inside the body that it is tied to.
        if corners.iter().any(|&corner| particles[corner].is_anchored) {
            return;
        }
        // Its neighbours can pull a particle up to their own speed within the step.
        let slack = self.soft.radius / 2.0 + self.soft.top_speed * self.dt / 2.0;
        let (travel, mut found) = (particles[corners[0]].velocity * self.dt, Proximities::new());
        touch_points(shape, pose, &travel, slack, Response::Reported, collider, &mut found);
        for at in &found {
            let mut blend: Blend = corners.iter().map(|&corner| (corner, 1.0)).collect();
            if let &[a, b, c] = corners {
                let on_core = at.point + at.normal * (at.separation + self.soft.radius);
                let weights = Triangle([a, b, c].map(|corner| particles[corner].position))
                    .weights(&on_core)
                    .map(|weight| weight.max(0.0));
                if weights.max() > AT_A_CORNER * weights.sum() {
                    continue;
                }
                blend
                    .iter_mut()
                    .zip(&weights)
                    .for_each(|((_, share), weight)| *share = weight / weights.sum());
            }
            let friction = self.soft.surface.friction_with(&collider.material_at(&at.point).surface);
            self.contacts.push(Contact::new(
                blend,
                Some((body, &self.bodies[body.index()])),
                at,
                friction,
                particles,
            ));
        }
    }
}
