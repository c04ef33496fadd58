//! The shoes against the ground, obstacles and loose bodies.
//!
//! The broad phase sees one box round the whole track, and the shoes are tried only against what
//! is near that. A shoe that is planted on the ground hardly moves, so it keeps its contact points.

use arrayvec::ArrayVec;

use super::guide::Shoe;
use super::spec::ShoeSpec;
use crate::math::{Vec2, Vec3, perpendicular};
use crate::physics::collision::{Collider, Proximities, Response, Surface, touch_points};
use crate::physics::dynamics::{Body, Grip, Motion, Prop, Shear, Spring};
use crate::physics::geometry::{Aabb, Convex, Shape};
use crate::physics::{Id, World, reserve};

/// Parts this close get a row even at rest, m.
pub const SKIN: f64 = 0.001;
/// A shoe keeps its contact points until a corner has moved this far, m.
const REUSE: f64 = 0.002;
/// The rounding of a shoe's edges, over its thickness. The notch that it leaves at each hinge catches corners.
const ROUNDING: f64 = 0.4;
/// The pad's damping over its stiffness, pressed and sheared, s.
const PRESS_RELAXATION: f64 = 0.0004;
const SHEAR_RELAXATION: f64 = 0.001;
/// Normals that agree by this cosine are of the same surface.
const SAME_SURFACE: f64 = 0.9;

#[derive(Clone, Copy)]
struct Corner {
    on_shoe: Vec3,
    /// The surface's height along its normal.
    level: f64,
    impulse: f64,
}

/// One surface under one shoe.
#[derive(Clone)]
struct Patch {
    collider: Id<Collider>,
    other: Id<Body>,
    normal: Vec3,
    friction: f64,
    corners: ArrayVec<Corner, 4>,
    /// In world axes.
    deflection: Vec3,
    impulse: Vec3,
    grip: Id<Grip>,
}

#[derive(Clone, Default)]
struct Pad {
    patches: ArrayVec<Patch, 3>,
    /// The shoe as it was when they were found, if all that was near stood still.
    found_at: Option<Shoe>,
}

/// A collider near the track.
#[derive(Clone)]
struct Neighbour {
    collider: Id<Collider>,
    body: Id<Body>,
    is_static: bool,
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
    pads: Vec<Pad>,
}

impl Pads {
    pub fn new(spec: &ShoeSpec, count: usize, watcher: Id<Collider>) -> Self {
        let size = Vec3::new(spec.pitch, spec.width, spec.thickness);
        Self {
            shape: Convex::rounded_cuboid(size, ROUNDING * spec.thickness),
            half_size: size / 2.0,
            grip: spec.grip,
            corner_spring: Spring { stiffness: spec.pad_stiffness, damping: spec.pad_stiffness * PRESS_RELAXATION }.scaled(0.25),
            shear_spring: Spring { stiffness: spec.shear_stiffness, damping: spec.shear_stiffness * SHEAR_RELAXATION },
            watcher,
            neighbours: Vec::new(),
            pads: vec![Pad::default(); count],
        }
    }

    pub fn before_solve(&mut self, shoes: &[Shoe], world: &mut World) {
        self.neighbours.clear();
        reserve(&mut self.neighbours, 256);
        self.neighbours.extend(world.neighbours(self.watcher).map(|(id, body)| {
            let (collider, up) = (world.collider(id), world.collider(id).pose.axis(2));
            let plane = matches!(collider.shape, Shape::Plane).then(|| (up, up.dot(&collider.pose.position)));
            Neighbour { collider: id, body, is_static: world[body].motion() == Motion::Static, bounds: collider.reach(), plane }
        }));
        for (index, shoe) in shoes.iter().enumerate() {
            let travel = shoe.velocity * world.dt;
            let near = || self.neighbours.iter().filter(|neighbour| neighbour.may_touch(shoe, &self.half_size, &travel));
            let has_stayed = |then: &Shoe| {
                let squared = |axis: usize| (shoe.axes[axis] - then.axes[axis]).norm_squared() * self.half_size[axis] * self.half_size[axis];
                3.0 * ((shoe.centre + travel - then.centre).norm_squared() + squared(0) + squared(1)) < REUSE * REUSE
            };
            if near().next().is_none() {
                self.pads[index].patches.clear();
                self.pads[index].found_at = None;
                continue;
            }
            let all_static = near().all(|neighbour| neighbour.is_static);
            if !(all_static && self.pads[index].found_at.as_ref().is_some_and(has_stayed)) {
                self.find_patches(index, shoe, world);
                self.pads[index].found_at = all_static.then_some(*shoe);
            }
            for patch in &mut self.pads[index].patches {
                patch.add_rows(shoe, self.corner_spring, self.shear_spring, world);
            }
        }
    }

    pub fn after_solve(&mut self, world: &World) {
        for patch in self.pads.iter_mut().flat_map(|pad| &mut pad.patches) {
            let grip = &world[patch.grip];
            for (corner, prop) in patch.corners.iter_mut().zip(&world.system.props[grip.props.clone()]) {
                corner.impulse = prop.impulse;
            }
            let in_world = |along: Vec2| grip.tangents[0] * along.x + grip.tangents[1] * along.y;
            patch.deflection = in_world(grip.shear.deflection_after(&(grip.impulse / world.dt), world.dt));
            patch.impulse = in_world(grip.impulse);
        }
    }

    fn find_patches(&mut self, index: usize, shoe: &Shoe, world: &World) {
        let (body, travel) = (&world[shoe.body], shoe.velocity * world.dt);
        let slack = REUSE + body.velocity.angular.norm() * world.dt * self.half_size.x;
        let (patches, mut found) = (&mut self.pads[index].patches, Proximities::new());
        let before = patches.take();
        for neighbour in self.neighbours.iter().filter(|neighbour| neighbour.may_touch(shoe, &self.half_size, &travel)) {
            let collider = world.collider(neighbour.collider);
            touch_points(&self.shape, body.pose(), &travel, slack, Response::Rigid, collider, &mut found);
            for points in found.chunk_by(|a, b| a.normal == b.normal).take(patches.remaining_capacity()) {
                let normal = points[0].normal;
                let old = before.iter().find(|old| old.collider == neighbour.collider && old.normal.dot(&normal) > SAME_SURFACE);
                let corners = points.iter().take(4).map(|at| {
                    let on_shoe = body.pose().local_point(&(at.point + normal * at.separation));
                    let is_same = |corner: &&Corner| (corner.on_shoe - on_shoe).norm_squared() < self.half_size.z * self.half_size.z / 4.0;
                    let impulse = old.and_then(|old| old.corners.iter().find(is_same)).map_or(0.0, |corner| corner.impulse);
                    Corner { on_shoe, level: normal.dot(&at.point), impulse }
                });
                let (deflection, impulse) = old.map_or_else(Default::default, |old| (old.deflection, old.impulse));
                patches.push(Patch {
                    collider: neighbour.collider,
                    other: neighbour.body,
                    normal,
                    friction: self.grip * collider.surface.friction_with(&Surface::default()),
                    corners: corners.collect(),
                    deflection,
                    impulse,
                    grip: Id::new(0),
                });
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

impl Patch {
    /// A row for each corner, and one grip at the centre of pressure.
    #[inline(always)]
    fn add_rows(&mut self, shoe: &Shoe, spring: Spring, shear: Spring, world: &mut World) {
        let (bodies, first, [x, y, z]) = ([shoe.body, self.other], world.system.props.len(), shoe.axes);
        let (mut moment, mut weight) = (Vec3::zeros(), 0.0);
        for &Corner { on_shoe, level, impulse } in &self.corners {
            let point = shoe.centre + x * on_shoe.x + y * on_shoe.y + z * on_shoe.z;
            let gap = self.normal.dot(&point) - level;
            let depth = (-gap).max(1e-9);
            (moment, weight) = (moment + point * depth, weight + depth);
            world.system.props.add(Prop { bodies, points: [point; 2], direction: self.normal, shaft: None, gap, spring, limit: None, impulse });
        }
        let tangent = perpendicular(&self.normal);
        let tangents = [tangent, self.normal.cross(&tangent)];
        let along = |vector: &Vec3| Vec2::new(tangents[0].dot(vector), tangents[1].dot(vector));
        self.grip = world.system.grips.add(Grip {
            bodies,
            point: moment / weight,
            tangents,
            props: first..world.system.props.len(),
            friction: self.friction,
            shear: Shear { springs: [shear; 2], creep: Vec2::zeros(), deflection: along(&self.deflection) },
            impulse: along(&self.impulse),
        });
    }
}
