//! Turns a tyre's collision contacts into contact constraints for the solver.
//!
//! In each tangential direction the carcass is a spring and damper in series with the slip of the tread, as
//! in Rill's first-order tyre model ("Road Vehicle Dynamics"). That gives the steady-state curve at speed, a
//! relaxation length in transients, and a spring that holds the tyre at rest.

use arrayvec::ArrayVec;

use super::soil_contact::TyreSoilContact;
use crate::math::{Vec2, Vec3, perpendicular, ramp};
use crate::physics::collision::{Collider, Proximity, Surface};
use crate::physics::dynamics::{Body, PointContact, Rotor, Shaft, Shear, Spring};
use crate::physics::{ContactPoint, Id, World, save_state};
use crate::vehicle::energy::EnergyLedger;
use crate::vehicle::support::SupportSurface;
use crate::vehicle::tyre::{MIN_REFERENCE_SPEED, OperatingPoint, Tyre, TyreForces};

/// Maximum number of surfaces that one tyre touches at once.
const MAX_PATCHES: usize = 3;
/// Radius of the tyre's shoulders, as a fraction of its width or of its radius, whichever is smaller.
const SHOULDER_RADIUS_RATIO: f64 = 0.25;
/// Transverse radius of the tread, as a multiple of the width. It lets the contact patch move sideways
/// smoothly with camber.
const CROWN_RADIUS_RATIO: f64 = 2.0;
/// The carcass' damping divided by its stiffness in shear, s.
const SHEAR_RELAXATION: f64 = 0.005;
/// The tyre's vertical damping divided by its vertical stiffness, s.
const VERTICAL_RELAXATION: f64 = 0.002;
/// Deflection at which the tyre bottoms on the rim, as a fraction of its radius.
const RIM_DEFLECTION_RATIO: f64 = 0.3;
/// Stiffness that the rim adds beyond that deflection, as a multiple of the tyre's.
const RIM_STIFFNESS_RATIO: f64 = 20.0;
/// Two contacts belong at least partly to one contact patch if the dot product of their normals exceeds this.
const SAME_PATCH_COSINE: f64 = 0.88;

pub fn shoulder_radius(tyre: &Tyre) -> f64 {
    SHOULDER_RADIUS_RATIO * tyre.width.min(tyre.radius)
}

/// Height of the hub above flat ground under a steady `load` in N, m.
pub fn loaded_radius(tyre: &Tyre, load: f64) -> f64 {
    tyre.radius - (load / tyre.vertical_stiffness).min(RIM_DEFLECTION_RATIO * tyre.radius)
}

/// One contact patch. Its deflection and impulse carry over to the matching patch of the next step.
#[derive(Clone, Copy, Default)]
struct TyreContactPoint {
    contact: Id<PointContact>,
    normal: Vec3,
    /// Longitudinal and lateral deflection of the carcass, m.
    deflection: Vec2,
    /// The last step's impulse along the contact's axes, for warm starting and the load estimate, N·s.
    impulse: Vec3,
    /// Velocity of the tread relative to the ground, along the contact's axes, m/s.
    velocity: Vec3,
}

save_state!(TyreContactPoint { normal, deflection, impulse; skip: contact, velocity });

/// A tyre's contact patches, and their combined forces and slip.
#[derive(Clone)]
pub struct TyreContact {
    tyre: Tyre,
    hub: Id<Body>,
    spin: Id<Shaft>,
    collider: Id<Collider>,
    patches: ArrayVec<TyreContactPoint, MAX_PATCHES>,
    soil_contact: TyreSoilContact,
    /// Longitudinal, lateral and normal force, summed over the patches, each in its own axes, N.
    pub force: Vec3,
    /// Maximum tangential force, summed over the patches, N.
    pub force_limit: f64,
    /// Moment about the contact normal, N·m.
    pub aligning_moment: f64,
    /// Magnitude of the rolling resistance moment, N·m.
    pub rolling_moment: f64,
    /// Longitudinal and lateral velocity of the tread relative to the ground at the deepest patch, m/s.
    slip_velocity: Vec2,
    /// Forward speed of the hub relative to the ground at the deepest patch, m/s.
    pub forward_speed: f64,
    /// Distance from the spin axis to the deepest patch, m. It keeps its last value while the tyre is
    /// airborne.
    pub rolling_radius: f64,
}

save_state!(TyreContact {
    patches, soil_contact, force, force_limit, aligning_moment, rolling_moment, slip_velocity, forward_speed, rolling_radius;
    skip: tyre, hub, spin, collider
});

impl TyreContact {
    pub fn new(tyre: Tyre, hub: Id<Body>, spin: Id<Shaft>, collider: Id<Collider>) -> Self {
        let (patches, force, slip_velocity) = Default::default();
        Self {
            rolling_radius: tyre.radius,
            tyre,
            soil_contact: TyreSoilContact::default(),
            force_limit: 0.0,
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

    /// The world z of the lowest point of the unloaded tread's centre line, m.
    pub fn lowest_point(&self, world: &World) -> f64 {
        let pose = world[self.hub].pose();
        pose.position.z - self.tyre.radius * pose.axis(1).xy().norm()
    }

    /// Longitudinal slip: positive when driving, and -1 when locked.
    pub fn slip_ratio(&self) -> f64 {
        -self.slip_velocity.x / self.forward_speed.abs().max(MIN_REFERENCE_SPEED)
    }

    /// Slip angle, positive when the tyre slides to its left, rad.
    pub fn slip_angle(&self) -> f64 {
        libm::atan2(self.slip_velocity.y, self.forward_speed.abs().max(MIN_REFERENCE_SPEED))
    }

    /// Adds a contact constraint for each distinct surface that the tyre touches, starting with the deepest.
    pub fn before_solve(&mut self, world: &mut World) {
        let mut previous_patches = self.patches.take();
        self.soil_contact.begin_step();
        (self.slip_velocity, self.forward_speed, self.aligning_moment, self.rolling_moment) =
            Default::default();
        for index in 0..world.reported_contacts(self.collider).len() {
            let contact_point = world.reported_contacts(self.collider)[index];
            let normal = contact_point.proximity.normal;
            // A contact nearly parallel to a deeper one shares its patch, so it gets only part of the
            // stiffness. Otherwise the tyre would stiffen wherever it straddles two faces.
            let overlap = self.patches.iter().map(|patch| patch.normal.dot(&normal)).fold(-1.0, f64::max);
            let stiffness_share = 1.0 - ramp(overlap, SAME_PATCH_COSINE, 1.0);
            if stiffness_share < 0.01 || self.patches.is_full() {
                continue;
            }
            let matching =
                previous_patches.iter().position(|patch| patch.normal.dot(&normal) > SAME_PATCH_COSINE);
            let (deflection, impulse) = matching
                .map(|index| previous_patches.remove(index))
                .map_or_else(Default::default, |old| (old.deflection, old.impulse));
            let (contact, velocity) =
                self.build_contact(&contact_point, stiffness_share, deflection, impulse, world);
            self.patches.push(TyreContactPoint {
                contact: world.add(contact),
                normal,
                deflection,
                impulse,
                velocity,
            });
        }
    }

    /// Reads back the contact forces, and updates the carcass' deflection and the energy ledger.
    pub fn after_solve(&mut self, ledger: &mut EnergyLedger, world: &World) {
        (self.force, self.force_limit) = (Vec3::zeros(), 0.0);
        ledger.rolling += self.soil_contact.after_solve(self.hub, world);
        for patch in &mut self.patches {
            let contact = &world[patch.contact];
            let force = contact.impulse * (1.0 / world.dt());
            patch.impulse = contact.impulse;
            patch.deflection =
                contact.shear.map_or(Vec2::zeros(), |shear| shear.deflection_after(&force.xy(), world.dt()));
            self.force += force;
            self.force_limit += contact.friction * force.z;
            ledger.slip -= contact.impulse.xy().dot(&patch.velocity.xy());
            ledger.suspension -= contact.impulse.z * patch.velocity.z;
        }
    }

    /// Adds the last step's contacts to the estimate of the supporting surface's velocity.
    pub fn add_to_support(&self, support: &mut SupportSurface, world: &World) {
        for contact in self.patches.iter().map(|patch| &world[patch.contact]) {
            support.add(&world[contact.bodies[1]], &contact.point, contact.impulse.z);
        }
    }

    /// Returns the constraint for one patch, and the tread's velocity relative to the ground along its axes.
    /// Also applies the aligning moment and, on soil, the compaction resistance.
    fn build_contact(
        &mut self,
        contact_point: &ContactPoint,
        stiffness_share: f64,
        deflection: Vec2,
        impulse: Vec3,
        world: &mut World,
    ) -> (PointContact, Vec3) {
        let (tyre, hub) = (&self.tyre, &world[self.hub]);
        let (centre, axle) = (hub.pose().position, hub.pose().axis(1));
        let Proximity { point, normal, separation } =
            crowned_contact(tyre, &contact_point.proximity, &centre, &axle);
        let along = axle.cross(&normal).try_normalize(1e-6).unwrap_or_else(|| perpendicular(&normal));
        let across = normal.cross(&along);

        // The shaft carries the spin, so remove the hub body's own rotation about the spin axis.
        let lever = axle.cross(&(point - centre));
        let hub_velocity = hub.velocity_at(&point)
            - lever * axle.dot(&hub.velocity.angular)
            - world[contact_point.other_body].velocity_at(&point);
        let spin_velocity = lever * world[self.spin].speed;

        let (material, stiffness) = (
            world.collider(contact_point.other_collider).material_at(&point),
            tyre.vertical_stiffness * stiffness_share,
        );
        let soil_state = self.soil_contact.handles(contact_point, material.soil).then(|| {
            let travel = if hub_velocity.norm() > 0.05 { hub_velocity } else { -spin_velocity };
            let at = Proximity { point, normal, separation };
            self.soil_contact.update(
                material.soil,
                tyre,
                &at,
                [self.hub, contact_point.other_body],
                travel,
                impulse.z / world.dt(),
                world,
            )
        });
        // A tyre that has sunk touches the soil at the bottom of its rut.
        let sinkage = soil_state.map_or(0.0, |soil_state| soil_state.sinkage);
        let (point, separation) = (point - normal * sinkage, separation + sinkage);
        let spin_velocity = axle.cross(&(point - centre)) * world[self.spin].speed;
        let slip_velocity = Vec2::new(
            along.dot(&(hub_velocity + spin_velocity)),
            across.dot(&(hub_velocity + spin_velocity)),
        );
        if self.patches.is_empty() {
            (self.slip_velocity, self.forward_speed) = (slip_velocity, along.dot(&hub_velocity));
            self.rolling_radius = axle.cross(&(point - centre)).norm().max(0.5 * tyre.radius);
        }

        let past_rim = (-separation - RIM_DEFLECTION_RATIO * tyre.radius).max(0.0);
        let hardening = if past_rim > 0.0 { 1.0 + RIM_STIFFNESS_RATIO * past_rim / -separation } else { 1.0 };
        // Over the second half of the way to the rim, the sidewall folds and loses energy.
        let crushed = -separation - RIM_DEFLECTION_RATIO * tyre.radius / 2.0;
        // The tyre model needs the load before the solve. Use the last step's, but at least half the spring
        // force, since a new contact has no impulse yet.
        let load = (impulse.z / world.dt()).max(-separation * stiffness * 0.5).max(1e-3);
        let state = OperatingPoint {
            slip_velocity,
            forward_speed: along.dot(&hub_velocity),
            tread_speed: -along.dot(&spin_velocity),
            camber: axle.dot(&normal),
            load,
            ground_friction: material.surface.combined_friction(&Surface::default()),
        };
        let mut forces = tyre.steady_state(&state);
        if let Some((soil, soil_state)) =
            material.soil.zip(soil_state).filter(|(_, soil_state)| soil_state.sinkage > 0.0)
        {
            forces = TyreForces {
                rolling_moment: forces.rolling_moment,
                ..super::soil_contact::steady_state(&soil, &soil_state, tyre.width, &state)
            };
        }
        forces.rolling_moment += material.rolling_resistance * load * self.rolling_radius;
        let is_loaded = f64::from(impulse.z > 0.0);
        let moment = forces.aligning_moment(impulse.y / world.dt()) * is_loaded;
        self.aligning_moment += moment;
        self.rolling_moment += forces.rolling_moment * is_loaded;
        world[self.hub].load.angular += normal * moment;
        if world[contact_point.other_body].is_dynamic() {
            world[contact_point.other_body].load.angular -= normal * moment;
        }
        let spring = |stiffness: f64, relaxation: f64| Spring { stiffness, damping: stiffness * relaxation };
        let springs = [tyre.carcass_stiffness.x, tyre.carcass_stiffness.y]
            .map(|carcass| spring(carcass * stiffness_share, SHEAR_RELAXATION));
        let contact = PointContact {
            bodies: [self.hub, contact_point.other_body],
            point,
            axes: [along, across, normal],
            separation,
            spring: spring(stiffness * hardening, VERTICAL_RELAXATION)
                .with_dissipation(crate::vehicle::RUBBER_DISSIPATION, crushed),
            friction: forces.force_limit / load,
            cohesion: 0.0,
            rebound: None,
            shear: Some(Shear {
                springs,
                creep: forces.slip_compliance,
                drift: forces.slip_offset,
                deflection,
            }),
            rotor: Some(Rotor { shaft: self.spin, axis: axle, offset: Vec3::zeros() }),
            impulse,
        };
        (contact, slip_velocity.push(normal.dot(&hub_velocity)))
    }
}

/// Moves a contact from the collision cylinder onto a crowned tread. A cylinder touches at one edge or the
/// other, so the contact point would jump between them as the camber changes sign.
fn crowned_contact(tyre: &Tyre, at: &Proximity, centre: &Vec3, axle: &Vec3) -> Proximity {
    let (tilt, crown) = (at.normal.dot(axle), CROWN_RADIUS_RATIO * tyre.width);
    let on_core = at.point + at.normal * (at.separation + shoulder_radius(tyre));
    let axial_offset = (on_core - centre).dot(axle);
    let crowned = (-crown * tilt).max(-axial_offset.abs()).min(axial_offset.abs());
    let lift = tilt * (crowned - axial_offset) + crowned * crowned / (2.0 * crown);
    let sideways = (axle - at.normal * tilt) * (crowned - axial_offset);
    Proximity { point: at.point + sideways, normal: at.normal, separation: at.separation + lift }
}
