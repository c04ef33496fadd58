//! The shoes against the ground, obstacles and loose bodies.
//!
//! The broad phase sees one box round the whole track, and the shoes are tried only against what
//! is near that. A shoe that is planted on the ground hardly moves, so it keeps its contact points.

use arrayvec::ArrayVec;

use super::guide::Shoe;
use super::plate::Plate;
use super::spec::ShoeSpec;
use crate::math::{Lanes, Pose, Vec2, Vec3, axes_of};
use crate::physics::collision::{Collider, Proximities, Proximity, Response, Surface, touch_points};
use crate::physics::dynamics::{Body, CompliantContact, Motion, Shear, Spring};
use crate::physics::geometry::{Aabb, Convex, Shape};
use crate::physics::{Id, World, reserve, save_state};
use crate::vehicle::support::Support;

/// Parts this close get a row even at rest, m.
pub const SKIN: f64 = 0.001;
/// A shoe keeps its contact points until a corner has moved this far, m.
const REUSE: f64 = 0.002;
/// The rounding of a shoe's edges, over its thickness. The notch that it leaves at each hinge catches corners.
const ROUNDING: f64 = 0.4;
/// Rubber hardens: pressed in by this share of the shoe's thickness, a pad is twice as stiff.
const HARDENING_DEPTH: f64 = 0.04;
/// The pad's damping over its stiffness, pressed and sheared, s.
const PRESS_RELAXATION: f64 = 0.0004;
const SHEAR_RELAXATION: f64 = 0.001;
/// Normals that agree by this cosine are of the same surface.
const SAME_SURFACE: f64 = 0.9;

/// One surface under one shoe.
#[derive(Clone, Default)]
struct ShoeContact {
    collider: Id<Collider>,
    other: Id<Body>,
    /// Two tangents, then the normal.
    axes: [Vec3; 3],
    friction: f64,
    /// The x, y and z of each corner in the shoe's frame, and the surface's height along its normal there.
    corners: [Lanes; 3],
    levels: Lanes,
    corner_impulses: Lanes,
    deflection: Vec2,
    friction_impulse: Vec2,
    pad: Id<CompliantContact>,
}

save_state!(ShoeContact {
    collider, other, axes, friction, corners, levels, corner_impulses, deflection, friction_impulse;
    skip: pad
});

#[derive(Clone, Default)]
struct Footing {
    patches: ArrayVec<ShoeContact, 3>,
    /// The shoe as it was when they were found, if all that was near stood still.
    found_at: Option<Shoe>,
    /// Its print in soft soil, which takes the place of a patch on that ground.
    plate: Option<Plate>,
}

save_state!(Footing { patches, found_at, plate });

/// A collider near the track.
#[derive(Clone)]
struct Neighbour {
    collider: Id<Collider>,
    body: Id<Body>,
    is_static: bool,
    has_soil: bool,
    bounds: Aabb,
    /// For a plane, its normal and its height along that.
    plane: Option<(Vec3, f64)>,
}

#[derive(Clone)]
pub struct Pads {
    pub shape: Convex,
    half_size: Vec3,
    grip: f64,
    corner_spring: Spring,
    shear_spring: Spring,
    watcher: Id<Collider>,
    neighbours: Vec<Neighbour>,
    /// For each shoe. The flag spares the step a look at the footings of those in the air.
    footings: Vec<Footing>,
    touching: Vec<bool>,
    /// Of the ground under the shoe that touched it last.
    pub rolling_resistance: f64,
    /// Under this track.
    pub surface: Support,
}

save_state!(Pads { footings, touching, rolling_resistance, surface;
    skip: shape, half_size, grip, corner_spring, shear_spring, watcher, neighbours
});

impl Pads {
    pub fn new(spec: &ShoeSpec, count: usize, watcher: Id<Collider>) -> Self {
        let size = Vec3::new(spec.pitch, spec.width, spec.thickness);
        Self {
            shape: Convex::rounded_cuboid(size, ROUNDING * spec.thickness),
            half_size: size / 2.0,
            grip: spec.grip,
            corner_spring: Spring {
                stiffness: spec.pad_stiffness,
                damping: spec.pad_stiffness * PRESS_RELAXATION,
            }
            .scaled(0.25),
            shear_spring: Spring {
                stiffness: spec.shear_stiffness,
                damping: spec.shear_stiffness * SHEAR_RELAXATION,
            },
            watcher,
            neighbours: Vec::new(),
            footings: vec![Footing::default(); count],
            touching: vec![false; count],
            rolling_resistance: 0.0,
            surface: Default::default(),
        }
    }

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
                if self.touching[index] {
                    self.footings[index].plate.iter().for_each(|plate| plate.leave(&self.half_size, world));
                    (self.footings[index], self.touching[index]) = (Footing::default(), false);
                }
                continue;
            }
            self.touching[index] = true;
            if let Some(ground) = ground {
                let footing = &mut self.footings[index];
                if Plate::before_solve(
                    &mut footing.plate,
                    shoe,
                    ground,
                    &self.half_size,
                    self.shear_spring,
                    world,
                ) {
                    footing.found_at = None;
                }
            }
            let has_stayed = self.footings[index].found_at.as_ref().is_some_and(|then| {
                let swing =
                    |axis: usize| ((shoe.axes[axis] - then.axes[axis]) * self.half_size[axis]).norm_squared();
                3.0 * ((shoe.centre + travel - then.centre).norm_squared() + swing(0) + swing(1))
                    < REUSE * REUSE
            });
            if !(all_static && has_stayed) {
                self.find_patches(index, shoe, world);
                self.footings[index].found_at = all_static.then_some(*shoe);
            }
            for patch in &mut self.footings[index].patches {
                patch.pad = world.add(patch.pad(
                    shoe,
                    self.corner_spring,
                    self.shear_spring,
                    HARDENING_DEPTH * 2.0 * self.half_size.z,
                ));
            }
        }
    }

    pub fn after_solve(&mut self, world: &World) {
        // With only fixed ground near, the surface is at rest, and the pads need not be counted.
        let may_move = self.neighbours.iter().any(|neighbour| !neighbour.is_static);
        if !may_move && !self.neighbours.is_empty() {
            self.surface = Default::default();
        }
        for (footing, _) in
            self.footings.iter_mut().zip(&self.touching).filter(|(_, is_touching)| **is_touching)
        {
            footing.plate.iter_mut().for_each(|plate| plate.after_solve(world));
            for patch in &mut footing.patches {
                let pad = &world[patch.pad];
                (patch.corner_impulses, patch.friction_impulse) = (pad.corner_impulses, pad.friction_impulse);
                patch.deflection =
                    pad.shear.deflection_after(&(pad.friction_impulse * (1.0 / world.dt())), world.dt());
            }
            if may_move {
                let in_soil = footing.plate.as_ref().and_then(|plate| plate.pad);
                for pad in footing.patches.iter().map(|patch| patch.pad).chain(in_soil).map(|pad| &world[pad])
                {
                    self.surface.add(&world[pad.bodies[1]], &pad.point, pad.corner_impulses.sum());
                }
            }
        }
        self.surface.finish();
    }

    fn find_neighbours(&mut self, world: &World) {
        self.neighbours.clear();
        reserve(&mut self.neighbours, 256);
        self.neighbours.extend(world.neighbours(self.watcher).map(|(id, body)| {
            let (collider, up) = (world.collider(id), world.collider(id).pose.axis(2));
            let plane = matches!(collider.shape, Shape::Plane).then(|| (up, up.dot(&collider.pose.position)));
            Neighbour {
                collider: id,
                body,
                is_static: world[body].motion() == Motion::Static,
                has_soil: collider.has_soil(),
                bounds: collider.reach(),
                plane,
            }
        }));
    }

    fn find_patches(&mut self, index: usize, shoe: &Shoe, world: &World) {
        let (body, travel) = (&world[shoe.body], shoe.velocity * world.dt());
        let slack = REUSE + body.velocity.angular.norm() * world.dt() * self.half_size.x;
        let is_in_soil = self.footings[index].plate.is_some();
        let (patches, mut found) = (&mut self.footings[index].patches, Proximities::new());
        let before = patches.take();
        for neighbour in self.neighbours.iter().filter(|neighbour| {
            !(is_in_soil && neighbour.has_soil) && neighbour.may_touch(shoe, &self.half_size, &travel)
        }) {
            let collider = world.collider(neighbour.collider);
            touch_points(&self.shape, body.pose(), &travel, slack, Response::Rigid, collider, &mut found);
            for points in found.chunk_by(|a, b| a.normal == b.normal).take(patches.remaining_capacity()) {
                let under = collider.material_at(&points[0].point);
                let friction = self.grip * under.surface.friction_with(&Surface::default());
                self.rolling_resistance = under.rolling_resistance;
                let mut patch = ShoeContact::new(neighbour, points, body.pose(), friction);
                if let Some(old) = before.iter().find(|old| {
                    old.collider == patch.collider && old.axes[2].dot(&patch.axes[2]) > SAME_SURFACE
                }) {
                    patch.inherit(old, self.half_size.z / 2.0);
                }
                patches.push(patch);
            }
        }
    }
}

impl Neighbour {
    #[inline(always)]
    fn may_touch(&self, shoe: &Shoe, half_size: &Vec3, travel: &Vec3) -> bool {
        let [x, y, z] = &shoe.axes;
        if let Some((up, level)) = &self.plane {
            let reach = Vec3::new(x.dot(up), y.dot(up), z.dot(up)).abs().dot(half_size);
            return up.dot(&shoe.centre) - level + up.dot(travel).min(0.0) < reach + REUSE;
        }
        let reach = x.abs() * half_size.x + y.abs() * half_size.y + z.abs() * half_size.z;
        self.bounds.overlaps(&Aabb::centred(shoe.centre + travel / 2.0, reach + travel.abs() / 2.0))
    }
}

impl ShoeContact {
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
        let (collider, other, axes) = (neighbour.collider, neighbour.body, axes_of(normal));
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
            pad: Id::new(0),
        }
    }

    /// Takes over the shear, and the impulse of each corner that has moved less than `tolerance` on the shoe.
    fn inherit(&mut self, old: &Self, tolerance: f64) {
        let carried = |along: &Vec2| {
            let in_world = old.axes[0] * along.x + old.axes[1] * along.y;
            Vec2::new(self.axes[0].dot(&in_world), self.axes[1].dot(&in_world))
        };
        (self.deflection, self.friction_impulse) = (carried(&old.deflection), carried(&old.friction_impulse));
        for lane in (0..4).filter(|&lane| self.levels.0[lane] != -CompliantContact::NO_CORNER) {
            let apart = |axis: usize| (old.corners[axis] - self.corners[axis].0[lane]).map(f64::abs);
            let same = (apart(0) + apart(1) + apart(2)).0.iter().position(|&distance| distance < tolerance);
            self.corner_impulses.0[lane] = same.map_or(0.0, |same| old.corner_impulses.0[same]);
        }
    }

    #[inline(always)]
    fn pad(&self, shoe: &Shoe, spring: Spring, shear: Spring, hardening_depth: f64) -> CompliantContact {
        let ([x, y, z], [u, w, normal]) = (&shoe.axes, &self.axes);
        let along = |axis: &Vec3| {
            self.corners[0] * x.dot(axis) + self.corners[1] * y.dot(axis) + self.corners[2] * z.dot(axis)
        };
        let (by_u, by_w, heights) = (along(u), along(w), along(normal));
        let gaps = heights + normal.dot(&shoe.centre) - self.levels;
        // Friction acts at the centre of pressure.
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
