//! Contacts of the shoes with the ground, obstacles and loose bodies.
//!
//! The broad phase sees one box round the whole track, and the shoes are tested only against the colliders
//! near that box. A shoe that is planted on static ground hardly moves, so its contact points are reused from
//! step to step.

use arrayvec::ArrayVec;

use super::guide::Shoe;
use super::soil_plate::SoilPlate;
use super::spec::ShoeSpec;
use crate::math::{Lanes, Pose, Vec2, Vec3, tangent_basis};
use crate::physics::collision::{Collider, Proximities, Proximity, Response, Surface, find_convex_contacts};
use crate::physics::dynamics::{Body, CompliantContact, Motion, Shear, Spring};
use crate::physics::geometry::{Aabb, Convex, Shape};
use crate::physics::{Id, World, reserve, save_state};
use crate::vehicle::support::SupportSurface;

/// The gap below which a shoe and a wheel or tooth get a constraint even if they are not approaching, m.
pub const CONTACT_MARGIN: f64 = 0.001;
/// A shoe's contact points are reused until one of its corners has moved this far, m.
const REUSE_DISTANCE: f64 = 0.002;
/// The radius of a shoe's edges, as a fraction of its thickness. The notch that this leaves at each hinge
/// lets the track catch on the corner of an obstacle.
const EDGE_RADIUS: f64 = 0.4;
/// The deflection at which a pad's stiffness has doubled, as a fraction of the shoe's thickness.
const HARDENING_DEPTH: f64 = 0.04;
/// The pad's ratio of damping to stiffness in compression, s.
const NORMAL_RELAXATION: f64 = 0.0004;
/// The pad's ratio of damping to stiffness in shear, s.
const SHEAR_RELAXATION: f64 = 0.001;
/// A new contact continues an old one with the same collider if the cosine between their normals exceeds
/// this.
const SAME_SURFACE_COSINE: f64 = 0.9;

/// The contact manifold between one shoe and one surface: up to four corners that share a normal.
#[derive(Clone, Default)]
struct ShoeContact {
    collider: Id<Collider>,
    other: Id<Body>,
    /// Two tangents, then the normal.
    axes: [Vec3; 3],
    friction: f64,
    /// The x, y and z of each corner in the shoe's frame, m.
    corners: [Lanes; 3],
    /// The surface's coordinate along the normal at each corner, m. An unused lane holds
    /// `-CompliantContact::NO_CORNER`.
    levels: Lanes,
    /// The normal impulses of the last step, for warm starting, N·s.
    corner_impulses: Lanes,
    /// The pad's elastic shear deflection along the two tangents, m.
    deflection: Vec2,
    friction_impulse: Vec2,
    /// The constraint that was made from this manifold in the current step.
    constraint: Id<CompliantContact>,
}

save_state!(ShoeContact {
    collider, other, axes, friction, corners, levels, corner_impulses, deflection, friction_impulse;
    skip: constraint
});

/// The contact state that one shoe keeps between steps.
#[derive(Clone, Default)]
struct ShoeCache {
    contacts: ArrayVec<ShoeContact, 3>,
    /// The shoe's pose when `contacts` were found. `None` if they cannot be reused, as when a moving collider
    /// was near.
    found_at: Option<Shoe>,
    /// The shoe's contact with soft soil, which replaces its rigid contact with that ground.
    plate: Option<SoilPlate>,
}

save_state!(ShoeCache { contacts, found_at, plate });

/// A collider that the broad phase found near the track.
#[derive(Clone)]
struct Neighbour {
    collider: Id<Collider>,
    body: Id<Body>,
    is_static: bool,
    has_soil: bool,
    bounds: Aabb,
    /// If the collider is a plane, its normal and its offset along that normal.
    plane: Option<(Vec3, f64)>,
}

/// The external contacts of all the shoes of one track.
#[derive(Clone)]
pub struct ShoeContacts {
    /// The collision shape of every shoe.
    pub shape: Convex,
    half_size: Vec3,
    /// The multiplier on the ground's friction coefficient.
    grip: f64,
    /// The normal spring at each of a contact's four corners: a quarter of the pad.
    corner_spring: Spring,
    shear_spring: Spring,
    /// The box round the track, whose broad-phase pairs give `neighbours`.
    sensor: Id<Collider>,
    neighbours: Vec<Neighbour>,
    /// The contact state of each shoe.
    caches: Vec<ShoeCache>,
    /// Whether each shoe is near any collider. It lets a step skip the caches of the shoes in the air.
    near_flags: Vec<bool>,
    /// The rolling resistance coefficient of the ground at the most recently found contact.
    pub rolling_resistance: f64,
    /// The motion of the surface under this track.
    pub support: SupportSurface,
}

save_state!(ShoeContacts { caches, near_flags, rolling_resistance, support;
    skip: shape, half_size, grip, corner_spring, shear_spring, sensor, neighbours
});

impl ShoeContacts {
    pub fn new(spec: &ShoeSpec, count: usize, sensor: Id<Collider>) -> Self {
        let size = Vec3::new(spec.pitch, spec.width, spec.thickness);
        Self {
            shape: Convex::rounded_cuboid(size, EDGE_RADIUS * spec.thickness),
            half_size: size / 2.0,
            grip: spec.grip,
            corner_spring: Spring {
                stiffness: spec.pad_stiffness,
                damping: spec.pad_stiffness * NORMAL_RELAXATION,
            }
            .scaled(0.25),
            shear_spring: Spring {
                stiffness: spec.shear_stiffness,
                damping: spec.shear_stiffness * SHEAR_RELAXATION,
            },
            sensor,
            neighbours: Vec::new(),
            caches: vec![ShoeCache::default(); count],
            near_flags: vec![false; count],
            rolling_resistance: 0.0,
            support: Default::default(),
        }
    }

    /// Updates each shoe's contacts, and adds their constraints to the world.
    #[inline(always)]
    pub fn before_solve(&mut self, shoes: &[Shoe], world: &mut World) {
        self.find_neighbours(world);
        let ground = self
            .neighbours
            .iter()
            .find(|neighbour| neighbour.has_soil)
            .map(|ground| (ground.collider, ground.body));
        for (index, shoe) in shoes.iter().enumerate() {
            let (travel, mut is_near, mut all_static) = (shoe.velocity * world.dt(), false, true);
            for neighbour in &self.neighbours {
                if neighbour.may_touch(shoe, &self.half_size, &travel) {
                    (is_near, all_static) = (true, all_static && neighbour.is_static);
                }
            }
            if !is_near {
                if self.near_flags[index] {
                    self.caches[index].plate.iter().for_each(|plate| plate.stamp_rut(&self.half_size, world));
                    (self.caches[index], self.near_flags[index]) = (ShoeCache::default(), false);
                }
                continue;
            }
            self.near_flags[index] = true;
            // Entering or leaving soil changes which colliders give rigid contacts, so the cache is stale.
            if let Some(ground) = ground {
                let cache = &mut self.caches[index];
                if SoilPlate::before_solve(
                    &mut cache.plate,
                    shoe,
                    ground,
                    &self.half_size,
                    self.shear_spring,
                    world,
                ) {
                    cache.found_at = None;
                }
            }
            // A corner moves by at most the centre's shift plus the swings of the two long half-axes, and
            // (a + b + c)² ≤ 3·(a² + b² + c²) bounds that sum without a square root.
            let can_reuse = self.caches[index].found_at.as_ref().is_some_and(|cached| {
                let swing = |axis: usize| {
                    ((shoe.axes[axis] - cached.axes[axis]) * self.half_size[axis]).norm_squared()
                };
                3.0 * ((shoe.centre + travel - cached.centre).norm_squared() + swing(0) + swing(1))
                    < REUSE_DISTANCE * REUSE_DISTANCE
            });
            if !(all_static && can_reuse) {
                self.find_contacts(index, shoe, world);
                self.caches[index].found_at = all_static.then_some(*shoe);
            }
            for contact in &mut self.caches[index].contacts {
                contact.constraint = world.add(contact.to_constraint(
                    shoe,
                    self.corner_spring,
                    self.shear_spring,
                    HARDENING_DEPTH * 2.0 * self.half_size.z,
                ));
            }
        }
    }

    /// Stores the impulses and shear deflections for the next step, and measures the surface's velocity.
    pub fn after_solve(&mut self, world: &World) {
        // If every neighbour is static, the surface is at rest, and the contacts need not be averaged.
        let may_move = self.neighbours.iter().any(|neighbour| !neighbour.is_static);
        if !may_move && !self.neighbours.is_empty() {
            self.support = Default::default();
        }
        for (cache, _) in self.caches.iter_mut().zip(&self.near_flags).filter(|(_, is_near)| **is_near) {
            cache.plate.iter_mut().for_each(|plate| plate.after_solve(world));
            for contact in &mut cache.contacts {
                let constraint = &world[contact.constraint];
                (contact.corner_impulses, contact.friction_impulse) =
                    (constraint.corner_impulses, constraint.friction_impulse);
                contact.deflection = constraint
                    .shear
                    .deflection_after(&(constraint.friction_impulse * (1.0 / world.dt())), world.dt());
            }
            if may_move {
                let in_soil = cache.plate.as_ref().and_then(|plate| plate.constraint);
                for constraint in cache
                    .contacts
                    .iter()
                    .map(|contact| contact.constraint)
                    .chain(in_soil)
                    .map(|constraint| &world[constraint])
                {
                    self.support.add(
                        &world[constraint.bodies[1]],
                        &constraint.point,
                        constraint.corner_impulses.sum(),
                    );
                }
            }
        }
        self.support.finish();
    }

    fn find_neighbours(&mut self, world: &World) {
        self.neighbours.clear();
        reserve(&mut self.neighbours, 256);
        self.neighbours.extend(world.neighbours(self.sensor).map(|(id, body)| {
            let (collider, up) = (world.collider(id), world.collider(id).pose.axis(2));
            let plane = matches!(collider.shape, Shape::Plane).then(|| (up, up.dot(&collider.pose.position)));
            Neighbour {
                collider: id,
                body,
                is_static: world[body].motion() == Motion::Static,
                has_soil: collider.has_soil(),
                bounds: collider.swept_bounds(),
                plane,
            }
        }));
    }

    /// Runs the narrow phase for one shoe. A new contact inherits the state of the old one on the same
    /// surface.
    fn find_contacts(&mut self, index: usize, shoe: &Shoe, world: &World) {
        let (body, travel) = (&world[shoe.body], shoe.velocity * world.dt());
        let slack = REUSE_DISTANCE + body.velocity.angular.norm() * world.dt() * self.half_size.x;
        let is_in_soil = self.caches[index].plate.is_some();
        let (contacts, mut found) = (&mut self.caches[index].contacts, Proximities::new());
        let old_contacts = contacts.take();
        for neighbour in self.neighbours.iter().filter(|neighbour| {
            !(is_in_soil && neighbour.has_soil) && neighbour.may_touch(shoe, &self.half_size, &travel)
        }) {
            let collider = world.collider(neighbour.collider);
            find_convex_contacts(
                &self.shape,
                body.pose(),
                &travel,
                slack,
                Response::Rigid,
                collider,
                &mut found,
            );
            for points in found.chunk_by(|a, b| a.normal == b.normal).take(contacts.remaining_capacity()) {
                let material = collider.material_at(&points[0].point);
                let friction = self.grip * material.surface.combined_friction(&Surface::default());
                self.rolling_resistance = material.rolling_resistance;
                let mut contact = ShoeContact::new(neighbour, points, body.pose(), friction);
                if let Some(old) = old_contacts.iter().find(|old| {
                    old.collider == contact.collider
                        && old.axes[2].dot(&contact.axes[2]) > SAME_SURFACE_COSINE
                }) {
                    contact.inherit(old, self.half_size.z / 2.0);
                }
                contacts.push(contact);
            }
        }
    }
}

impl Neighbour {
    /// A cheap test of whether the shoe's box can reach this collider while it moves by `travel` in this
    /// step.
    #[inline(always)]
    fn may_touch(&self, shoe: &Shoe, half_size: &Vec3, travel: &Vec3) -> bool {
        let [x, y, z] = &shoe.axes;
        if let Some((up, level)) = &self.plane {
            let reach = Vec3::new(x.dot(up), y.dot(up), z.dot(up)).abs().dot(half_size);
            return up.dot(&shoe.centre) - level + up.dot(travel).min(0.0) < reach + REUSE_DISTANCE;
        }
        let reach = x.abs() * half_size.x + y.abs() * half_size.y + z.abs() * half_size.z;
        self.bounds.overlaps(&Aabb::centred(shoe.centre + travel / 2.0, reach + travel.abs() / 2.0))
    }
}

impl ShoeContact {
    /// Makes a manifold from one to four `points` that share a normal.
    fn new(neighbour: &Neighbour, points: &[Proximity], shoe: &Pose, friction: f64) -> Self {
        let normal = points[0].normal;
        let (mut corners, mut levels) = ([Lanes::default(); 3], Lanes::splat(-CompliantContact::NO_CORNER));
        for lane in 0..4 {
            let at = points.get(lane).unwrap_or(&points[0]);
            let on_shoe = shoe.local_point(&(at.point + normal * at.separation));
            (0..3).for_each(|axis| corners[axis].0[lane] = on_shoe[axis]);
            if lane < points.len() {
                levels.0[lane] = normal.dot(&at.point);
            }
        }
        let (corner_impulses, deflection, friction_impulse) = Default::default();
        let (collider, other, axes) = (neighbour.collider, neighbour.body, tangent_basis(normal));
        Self {
            collider,
            other,
            axes,
            friction,
            corners,
            levels,
            corner_impulses,
            deflection,
            friction_impulse,
            constraint: Id::new(0),
        }
    }

    /// Takes over the friction state of `old`, and the impulse of each corner that has moved less than
    /// `tolerance` in the shoe's frame.
    fn inherit(&mut self, old: &Self, tolerance: f64) {
        let reproject = |along: &Vec2| {
            let in_world = old.axes[0] * along.x + old.axes[1] * along.y;
            Vec2::new(self.axes[0].dot(&in_world), self.axes[1].dot(&in_world))
        };
        (self.deflection, self.friction_impulse) =
            (reproject(&old.deflection), reproject(&old.friction_impulse));
        for lane in (0..4).filter(|&lane| self.levels.0[lane] != -CompliantContact::NO_CORNER) {
            let apart = |axis: usize| (old.corners[axis] - self.corners[axis].0[lane]).map(f64::abs);
            let same = (apart(0) + apart(1) + apart(2)).0.iter().position(|&distance| distance < tolerance);
            self.corner_impulses.0[lane] = same.map_or(0.0, |same| old.corner_impulses.0[same]);
        }
    }

    /// The constraint for the shoe's current pose. `spring` is that of one corner, and its stiffness doubles
    /// at a penetration of `hardening_depth`.
    #[inline(always)]
    fn to_constraint(
        &self,
        shoe: &Shoe,
        spring: Spring,
        shear: Spring,
        hardening_depth: f64,
    ) -> CompliantContact {
        let ([x, y, z], [u, w, normal]) = (&shoe.axes, &self.axes);
        let along = |axis: &Vec3| {
            self.corners[0] * x.dot(axis) + self.corners[1] * y.dot(axis) + self.corners[2] * z.dot(axis)
        };
        let (by_u, by_w, heights) = (along(u), along(w), along(normal));
        let gaps = heights + normal.dot(&shoe.centre) - self.levels;
        // Friction acts at the centre of pressure. The minimum depth keeps that defined when no corner
        // touches.
        let depths = gaps.map(|gap| if gap < -1e-9 { -gap } else { 1e-9 });
        let weights = depths * (1.0 / depths.sum());
        let (centre_u, centre_w) = ((by_u * weights).sum(), (by_w * weights).sum());
        CompliantContact {
            bodies: [shoe.body, self.other],
            point: shoe.centre + u * centre_u + w * centre_w + normal * (heights * weights).sum(),
            axes: self.axes,
            offsets: [by_u - centre_u, by_w - centre_w],
            gaps,
            spring: spring.scaled(1.0 + (depths * weights).sum() / hardening_depth),
            friction: self.friction,
            cohesion: 0.0,
            shear: Shear {
                springs: [shear; 2],
                creep: Vec2::zeros(),
                drift: Vec2::zeros(),
                deflection: self.deflection,
            },
            corner_impulses: self.corner_impulses,
            friction_impulse: self.friction_impulse,
        }
    }
}
