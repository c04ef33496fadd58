//! Turns the surfaces that a tyre touches into contacts for the solver.
//!
//! In each direction the carcass is a spring and damper in series with the slip of the tread, as
//! in Rill's first-order tyre ("Road Vehicle Dynamics"). That gives the steady-state curve at
//! speed, a relaxation length in transients, and a spring that holds at rest.

use arrayvec::ArrayVec;

use super::soil_contact::TyreSoilContact;
use crate::math::{Vec2, Vec3, perpendicular, ramp};
use crate::physics::collision::{Collider, Proximity, Surface};
use crate::physics::dynamics::{Body, PointContact, Rotor, Shaft, Shear, Spring};
use crate::physics::{ContactPoint, Id, World, save_state};
use crate::vehicle::energy::Ledger;
use crate::vehicle::support::Support;
use crate::vehicle::tyre::{CRAWL, Grip, Rolling, Tyre};

const MAX_PATCHES: usize = 3;
/// The rounding of the shoulders, over the width.
const SHOULDER: f64 = 0.25;
/// The tread's radius across, over the width. It lets the patch move sideways smoothly with camber.
const CROWN: f64 = 2.0;
/// Damping over stiffness in shear and in compression, s.
const SHEAR_RELAXATION: f64 = 0.005;
const VERTICAL_RELAXATION: f64 = 0.002;
/// The deflection, over the radius, at which the rim strikes; and its stiffness over the tyre's.
const RIM_DEPTH: f64 = 0.3;
const RIM_STIFFNESS: f64 = 20.0;
/// Surfaces whose normals agree by more than this cosine lie partly within one footprint.
const ONE_FOOTPRINT: f64 = 0.88;

pub fn shoulder_radius(spec: &Tyre) -> f64 {
    SHOULDER * spec.width.min(spec.radius)
}

/// The height of the hub over flat ground under a steady `load`.
pub fn loaded_radius(spec: &Tyre, load: f64) -> f64 {
    spec.radius - (load / spec.stiffness).min(RIM_DEPTH * spec.radius)
}

#[derive(Clone, Copy, Default)]
struct TyreContactPoint {
    contact: Id<PointContact>,
    normal: Vec3,
    deflection: Vec2,
    impulse: Vec3,
    /// Of the tread over the ground, along the contact's axes, m/s.
    velocity: Vec3,
}

save_state!(TyreContactPoint { normal, deflection, impulse; skip: contact, velocity });

#[derive(Clone)]
pub struct TyreContact {
    tyre: Tyre,
    hub: Id<Body>,
    spin: Id<Shaft>,
    collider: Id<Collider>,
    patches: ArrayVec<TyreContactPoint, MAX_PATCHES>,
    wader: TyreSoilContact,
    /// From all patches, each along, across and normal to itself, N.
    pub force: Vec3,
    /// The most that they could carry along the ground, N.
    pub grip: f64,
    /// About the normal, and against the spin, N·m.
    pub aligning_moment: f64,
    pub rolling_moment: f64,
    /// Of the deepest patch: the tread's speed over the ground, along and across, m/s.
    slip_velocity: Vec2,
    /// The hub's forward speed over that ground, m/s.
    pub forward_speed: f64,
    /// From the axle to that patch, or to the last one, m.
    pub rolling_radius: f64,
}

save_state!(TyreContact {
    patches, wader, force, grip, aligning_moment, rolling_moment, slip_velocity, forward_speed, rolling_radius;
    skip: tyre, hub, spin, collider
});

impl TyreContact {
    pub fn new(tyre: Tyre, hub: Id<Body>, spin: Id<Shaft>, collider: Id<Collider>) -> Self {
        let (patches, force, slip_velocity) = Default::default();
        Self {
            rolling_radius: tyre.radius,
            tyre,
            wader: TyreSoilContact::default(),
            grip: 0.0,
            aligning_moment: 0.0,
            rolling_moment: 0.0,
            hub,
            spin,
            collider,
            patches,
            force,
            slip_velocity,
            forward_speed: 0.0,
        }
    }

    /// Positive when driving, and -1 when locked.
    pub fn slip_ratio(&self) -> f64 {
        -self.slip_velocity.x / self.forward_speed.abs().max(CRAWL)
    }

    /// Positive when the tyre slides to its left, rad.
    pub fn slip_angle(&self) -> f64 {
        libm::atan2(self.slip_velocity.y, self.forward_speed.abs().max(CRAWL))
    }

    pub fn before_solve(&mut self, world: &mut World) {
        let mut before = self.patches.take();
        self.wader.begin_step();
        (self.slip_velocity, self.forward_speed, self.aligning_moment, self.rolling_moment) =
            Default::default();
        for index in 0..world.reported_contacts(self.collider).len() {
            let touch = world.reported_contacts(self.collider)[index];
            let normal = touch.at.normal;
            // A surface adds only the stiffness that no deeper one has used already.
            let overlap = self.patches.iter().map(|patch| patch.normal.dot(&normal)).fold(-1.0, f64::max);
            let share = 1.0 - ramp(overlap, ONE_FOOTPRINT, 1.0);
            if share < 0.01 || self.patches.is_full() {
                continue;
            }
            let same = before.iter().position(|patch| patch.normal.dot(&normal) > ONE_FOOTPRINT);
            let (deflection, impulse) = same
                .map(|index| before.remove(index))
                .map_or_else(Default::default, |old| (old.deflection, old.impulse));
            let (contact, velocity) = self.contact(&touch, share, deflection, impulse, world);
            self.patches.push(TyreContactPoint {
                contact: world.add(contact),
                normal,
                deflection,
                impulse,
                velocity,
            });
        }
    }

    pub fn after_solve(&mut self, ledger: &mut Ledger, world: &World) {
        (self.force, self.grip) = (Vec3::zeros(), 0.0);
        ledger.rolling += self.wader.after_solve(self.hub, world);
        for patch in &mut self.patches {
            let contact = &world[patch.contact];
            let force = contact.impulse * (1.0 / world.dt());
            patch.impulse = contact.impulse;
            patch.deflection =
                contact.shear.map_or(Vec2::zeros(), |shear| shear.deflection_after(&force.xy(), world.dt()));
            self.force += force;
            self.grip += contact.friction * force.z;
            ledger.slip -= contact.impulse.xy().dot(&patch.velocity.xy());
            ledger.suspension -= contact.impulse.z * patch.velocity.z;
        }
    }

    /// Counts its contacts of the last step towards the motion of the surface under the vehicle.
    pub fn add_to(&self, surface: &mut Support, world: &World) {
        for contact in self.patches.iter().map(|patch| &world[patch.contact]) {
            surface.add(&world[contact.bodies[1]], &contact.point, contact.impulse.z);
        }
    }

    /// Also puts the aligning moment on the hub, and gives the tread's velocity.
    fn contact(
        &mut self,
        touch: &ContactPoint,
        share: f64,
        deflection: Vec2,
        impulse: Vec3,
        world: &mut World,
    ) -> (PointContact, Vec3) {
        let (spec, hub) = (&self.tyre, &world[self.hub]);
        let (centre, axle) = (hub.pose().position, hub.pose().axis(1));
        let Proximity { point, normal, separation } = on_crown(spec, &touch.at, &centre, &axle);
        let along = axle.cross(&normal).try_normalize(1e-6).unwrap_or_else(|| perpendicular(&normal));
        let across = normal.cross(&along);

        // The shaft's speed replaces the hub's own about the axle.
        let lever = axle.cross(&(point - centre));
        let carried = hub.velocity_at(&point)
            - lever * axle.dot(&hub.velocity.angular)
            - world[touch.other].velocity_at(&point);
        let rolling = lever * world[self.spin].speed;

        let (footing, stiffness) =
            (world.collider(touch.touched).material_at(&point), spec.stiffness * share);
        let wading = self.wader.meets(touch, footing.soil).then(|| {
            let travel = if carried.norm() > 0.05 { carried } else { -rolling };
            let at = Proximity { point, normal, separation };
            self.wader.wade(
                footing.soil,
                spec,
                &at,
                [self.hub, touch.other],
                travel,
                impulse.z / world.dt(),
                world,
            )
        });
        // A tyre that has sunk meets the soil at the bottom of its rut.
        let sinkage = wading.map_or(0.0, |wading| wading.sinkage);
        let (point, separation) = (point - normal * sinkage, separation + sinkage);
        let rolling = axle.cross(&(point - centre)) * world[self.spin].speed;
        let slip_velocity = Vec2::new(along.dot(&(carried + rolling)), across.dot(&(carried + rolling)));
        if self.patches.is_empty() {
            (self.slip_velocity, self.forward_speed) = (slip_velocity, along.dot(&carried));
            self.rolling_radius = axle.cross(&(point - centre)).norm().max(0.5 * spec.radius);
        }

        let past_rim = (-separation - RIM_DEPTH * spec.radius).max(0.0);
        let hardening = if past_rim > 0.0 { 1.0 + RIM_STIFFNESS * past_rim / -separation } else { 1.0 };
        let load = (impulse.z / world.dt()).max(-separation * stiffness * 0.5).max(1e-3);
        let state = Rolling {
            slip_velocity,
            forward_speed: along.dot(&carried),
            tread_speed: -along.dot(&rolling),
            camber: axle.dot(&normal),
            load,
            ground_friction: footing.surface.friction_with(&Surface::default()),
        };
        let mut grip = spec.grip(&state);
        if let Some((soil, wading)) = footing.soil.zip(wading).filter(|(_, wading)| wading.sinkage > 0.0) {
            grip = Grip {
                rolling_moment: grip.rolling_moment,
                ..super::soil_contact::grip(&soil, &wading, spec.width, &state)
            };
        }
        grip.rolling_moment += footing.rolling_resistance * load * self.rolling_radius;
        let is_loaded = f64::from(impulse.z > 0.0);
        let moment = grip.aligning_moment(impulse.y / world.dt()) * is_loaded;
        self.aligning_moment += moment;
        self.rolling_moment += grip.rolling_moment * is_loaded;
        world[self.hub].load.angular += normal * moment;
        if world[touch.other].is_dynamic() {
            world[touch.other].load.angular -= normal * moment;
        }
        let spring = |stiffness: f64, relaxation: f64| Spring { stiffness, damping: stiffness * relaxation };
        let springs =
            [spec.carcass.x, spec.carcass.y].map(|carcass| spring(carcass * share, SHEAR_RELAXATION));
        let contact = PointContact {
            bodies: [self.hub, touch.other],
            point,
            axes: [along, across, normal],
            separation,
            spring: spring(stiffness * hardening, VERTICAL_RELAXATION),
            friction: grip.limit / load,
            cohesion: 0.0,
            rebound: None,
            shear: Some(Shear { springs, creep: grip.creep, drift: grip.drift, deflection }),
            rotor: Some(Rotor { shaft: self.spin, axis: axle }),
            impulse,
        };
        (contact, slip_velocity.push(normal.dot(&carried)))
    }
}

/// A cylinder touches with one rim or the other, and would rock between them. A tread is crowned.
fn on_crown(spec: &Tyre, at: &Proximity, centre: &Vec3, axle: &Vec3) -> Proximity {
    let (tilt, crown) = (at.normal.dot(axle), CROWN * spec.width);
    let on_core = at.point + at.normal * (at.separation + shoulder_radius(spec));
    let at_rim = (on_core - centre).dot(axle);
    let crowned = (-crown * tilt).max(-at_rim.abs()).min(at_rim.abs());
    let lift = tilt * (crowned - at_rim) + crowned * crowned / (2.0 * crown);
    let sideways = (axle - at.normal * tilt) * (crowned - at_rim);
    Proximity { point: at.point + sideways, normal: at.normal, separation: at.separation + lift }
}
