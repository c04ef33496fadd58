//! Turns one of a tyre's contact patches into a contact constraint for the solver.
//!
//! In each tangential direction the carcass is a spring and damper in series with the slip of the tread, as
//! in Rill's first-order tyre model ("Road Vehicle Dynamics"). That gives the steady-state curve at speed, a
//! relaxation length in transients, and a spring that holds the tyre at rest.

use std::hint::cold_path;

use super::{TyreContact, TyreContactPoint};
use crate::math::{Vec2, Vec3, greater, perpendicular};
use crate::physics::collision::{Proximity, Surface};
use crate::physics::dynamics::{Motion, PointContact, Rotor, Shear, Spring, Twist};
use crate::physics::{ContactPoint, World};
use crate::vehicle::tyre::{MIN_REFERENCE_SPEED, OperatingPoint, Tyre, TyreForces};
use crate::vehicle::wheeled::bore_torque::BoreConditions;
use crate::vehicle::wheeled::soil_contact;
use crate::vehicle::wheeled::tyre_shape::{RIM_DEFLECTION_RATIO, crowned_contact};

/// The carcass' damping divided by its stiffness in shear, s.
const SHEAR_RELAXATION: f64 = 0.005;
/// Stiffness that the rim adds once the tyre has bottomed on it, as a multiple of the tyre's.
const RIM_STIFFNESS_RATIO: f64 = 20.0;

impl TyreContact {
    #[cold]
    #[inline(never)]
    pub(super) fn add_contact_near_soil(
        &mut self,
        contact_point: &ContactPoint,
        place: &PatchPlace,
        steering_motion: Option<&Twist>,
        world: &mut World,
    ) {
        self.add_contact::<true>(contact_point, place, steering_motion, world);
    }

    /// Adds the constraint for one patch, and applies the tyre's moments. With `SOIL` the ground may be soft, and then
    /// this also applies the compaction resistance.
    #[inline(always)]
    pub(super) fn add_contact<const SOIL: bool>(
        &mut self,
        contact_point: &ContactPoint,
        place: &PatchPlace,
        steering_motion: Option<&Twist>,
        world: &mut World,
    ) {
        let cam_count = self.cams.len() as f64;
        let (tyre, cam, centre) = (&self.tyre, &mut self.cams[place.cam], self.centre);
        let (hub, ground, spin) =
            (&world[self.hub], &world[contact_point.other_body], world[self.spin].speed);
        let (axle, TyreContactPoint { deflection, impulse, .. }) =
            (hub.pose().axis(1), cam.patches[place.rank]);
        // Each of two tandem cams stands for half of the tyre, and its force acts as if it were on the hub's axis.
        let (share, cams) = if tyre.enveloping { (0.5, 2.0) } else { (1.0, 1.0) };
        let mut on_cylinder = contact_point.proximity;
        if tyre.enveloping {
            on_cylinder.point -= hub.pose().vector(&self.forward) * cam.position.x;
        }
        let (Proximity { mut point, normal, mut separation }, crown_offset) =
            crowned_contact(tyre, &on_cylinder, &(centre + axle * cam.position.y), &axle);
        let (heading, camber) = (axle.cross(&normal), axle.dot(&normal));
        let length = heading.norm();
        let along = if length > 1e-6 {
            heading * (1.0 / length)
        } else {
            cold_path();
            perpendicular(&normal)
        };
        let across = normal.cross(&along);
        let ground_velocity = (ground.motion() != Motion::Static)
            .then(|| Twist { linear: ground.velocity_at(&point), ..ground.velocity });
        let (mut velocity, is_ground_dynamic) = (hub.velocity, ground.is_dynamic());
        // The shaft carries the spin, so the hub body's own rotation about the spin axis does not move the tread.
        let hub_spin = axle.dot(&velocity.angular);
        velocity.linear += velocity.angular.cross(&(point - centre));
        ground_velocity.iter().for_each(|ground| velocity.add_scaled(ground, -1.0));

        let other = world.collider(contact_point.other_collider);
        let material = if SOIL { other.material_at(&point) } else { other.hard_material_at(&point) };
        let last_force = impulse * (cams * world.rate());
        let soil_state = (SOIL && cam.soil_contact.handles(contact_point, material.soil)).then(|| {
            let travel = if velocity.linear.norm() > 0.05 {
                velocity.linear
            } else {
                (point - centre).cross(&axle) * spin
            };
            let (at, bodies) =
                (Proximity { point, normal, separation }, [self.hub, contact_point.other_body]);
            cam.soil_contact.update(material.soil, tyre, &at, bodies, travel, [last_force.z, share], world)
        });
        // A tyre that has sunk touches the soil at the bottom of its rut.
        if let Some(soil_state) = &soil_state {
            (point, separation) = (point - normal * soil_state.sinkage, separation + soil_state.sinkage);
        }
        let rate = tyre.vertical_rate(greater(-separation, 0.0), camber, spin) * place.stiffness_share;
        // The tyre model needs the load before the solve. Use the last step's, but at least half the spring
        // force, since a new contact has no impulse yet.
        let load = greater(greater(last_force.z, -separation * rate * 0.5), 1e-3);

        let (arm, mut offset) = (point - centre, Vec3::zeros());
        let mut lever = axle.cross(&arm);
        let mut rolling_radius = greater(lever.norm(), 0.5 * tyre.radius);
        if let Some(effective) = tyre.effective_radius(load, spin).filter(|_| separation < 0.0) {
            let scale = effective / rolling_radius;
            (offset, lever, rolling_radius) = (arm * (1.0 - scale), lever * scale, effective);
        }
        let hub_velocity = velocity.linear - lever * hub_spin;
        let (forward_speed, tread_velocity) = (along.dot(&hub_velocity), hub_velocity + lever * spin);
        let own_slip = Vec2::new(along.dot(&tread_velocity), across.dot(&tread_velocity));
        let (mut added_slip, own_turn_rate) = (Vec2::zeros(), normal.dot(&velocity.angular));
        let mut turn_rate = own_turn_rate;
        if let Some(motion) = steering_motion {
            let at_point = motion.linear + motion.angular.cross(&arm) - lever * axle.dot(&motion.angular);
            (added_slip, turn_rate) = (
                Vec2::new(along.dot(&at_point), across.dot(&at_point)),
                turn_rate + normal.dot(&motion.angular),
            );
        }
        if place.is_deepest {
            (self.slip_velocity, self.forward_speed, self.rolling_radius) =
                (own_slip + added_slip, forward_speed, rolling_radius);
        }
        // By the brush model, turn slip gives the side force of the slip at one pneumatic trail ahead of the centre.
        let tread_speed = -along.dot(&lever) * spin;
        added_slip.y += tyre.trail * turn_rate * (tread_speed * (1.0 / MIN_REFERENCE_SPEED)).clamp(-1.0, 1.0);

        let ground_friction = material.surface.combined_friction(&Surface::default());
        let state = OperatingPoint {
            slip_velocity: own_slip + added_slip,
            forward_speed,
            tread_speed,
            camber,
            load,
            ground_friction,
        };
        let mut forces = tyre.steady_state(&state);
        if let Some((soil, soil_state)) =
            material.soil.as_ref().zip(soil_state.as_ref()).filter(|(_, state)| state.sinkage > 0.0)
        {
            forces = TyreForces {
                rolling_moment: forces.rolling_moment,
                ..soil_contact::steady_state(soil, soil_state, tyre.width, &state)
            };
        }
        let carcass = tyre.carcass_stiffness_at(load) * place.stiffness_share;
        let mut bore_torque = 0.0;
        if place.rank == 0 {
            let patch = BoreConditions {
                deflection: -separation,
                turn_rate,
                stiffness: carcass.x,
                slip_compliance: forces.slip_compliance.x,
                spare_grip_squared: forces.force_limit * forces.force_limit - last_force.xy().norm_squared(),
            };
            bore_torque = cam.bore_torque.update(tyre, &patch, world.dt());
        }
        if impulse.z > 0.0 {
            let aligning = (forces.aligning_moment(last_force.y) + bore_torque) * share;
            // The crowned tread has an overturning moment of its own. That of a tyre file takes its place.
            let geometric = crown_offset * last_force.z * share;
            let overturning = forces.overturning_moment.map_or(geometric, |moment| moment * share);
            let moment = normal * aligning + along * (overturning - geometric);
            self.aligning_moment += aligning;
            self.overturning_moment += overturning;
            self.rolling_moment +=
                (forces.rolling_moment + material.rolling_resistance * load * rolling_radius) * share;
            self.bore_power -= bore_torque * share * own_turn_rate;
            world[self.hub].load.angular += moment;
            if is_ground_dynamic {
                cold_path();
                world[contact_point.other_body].load.angular -= moment;
            }
        }

        let mut shear_stiffness = carcass * share;
        if self.series_compliance != Vec2::zeros() {
            let in_series = shear_stiffness.component_mul(&self.series_compliance) * cam_count;
            shear_stiffness.component_div_assign(&in_series.add_scalar(1.0));
        }
        let shear_spring = |stiffness: f64| Spring { stiffness, damping: stiffness * SHEAR_RELAXATION };
        let contact = world.add(PointContact {
            bodies: [self.hub, contact_point.other_body],
            point,
            axes: [along, across, normal],
            separation,
            spring: vertical_spring(tyre, rate, place.stiffness_share, -separation).scaled(share),
            friction: forces.force_limit / load,
            cohesion: 0.0,
            rebound: None,
            shear: Some(Shear {
                springs: [shear_spring(shear_stiffness.x), shear_spring(shear_stiffness.y)],
                creep: forces.slip_compliance * cams,
                drift: forces.slip_offset + added_slip,
                deflection,
            }),
            rotor: Some(Rotor { shaft: self.spin, axis: axle, offset }),
            impulse,
        });
        let patch = &mut cam.patches[place.rank];
        (patch.contact, patch.normal, patch.velocity) =
            (contact, normal, own_slip.push(normal.dot(&hub_velocity)));
    }
}

/// Which of a wheel's contact patches is meant.
pub(super) struct PatchPlace {
    pub cam: usize,
    /// The patch's index among those of its cam, where 0 is the deepest.
    pub rank: usize,
    /// Whether no patch of the wheel so far is deeper.
    pub is_deepest: bool,
    /// The fraction of the stiffness that is not already taken by a deeper patch of the same cam.
    pub stiffness_share: f64,
}

/// The vertical spring and damper of a whole tyre at a `deflection`, m. `rate` is the carcass' secant stiffness,
/// which already includes the `share`.
#[inline(always)]
fn vertical_spring(tyre: &Tyre, rate: f64, share: f64, deflection: f64) -> Spring {
    let (rim, carcass) = (
        RIM_DEFLECTION_RATIO * tyre.radius,
        Spring { stiffness: rate, damping: tyre.vertical_damping * share },
    );
    let hardening =
        if deflection > rim { 1.0 + RIM_STIFFNESS_RATIO * (deflection - rim) / deflection } else { 1.0 };
    // Over the second half of the way to the rim, the sidewall folds and loses energy.
    carcass.scaled(hardening).with_dissipation(crate::vehicle::RUBBER_DISSIPATION, deflection - rim / 2.0)
}
