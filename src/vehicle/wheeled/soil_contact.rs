//! A tyre in soft soil: its sinkage, the compaction resistance of forming a rut, and traction from the soil's
//! shear strength.

use crate::math::{Vec2, Vec3, tangent_basis};
use crate::physics::collision::Proximity;
use crate::physics::dynamics::{Body, PointContact, Spring};
use crate::physics::ruts::CELL_SIZE;
use crate::physics::soil::{Soil, WheelSinkage};
use crate::physics::{ContactPoint, Id, World, save_state};
use crate::vehicle::tyre::{MIN_REFERENCE_SPEED, OperatingPoint, Tyre, TyreForces};

/// Time constant of static sinkage, s.
const SETTLING_TIME: f64 = 0.1;
/// Distance ahead of the contact at which the existing rut depth is sampled, m. It is clear of the cells that
/// the tyre is itself compacting.
const RUT_LOOK_AHEAD: f64 = 2.0 * CELL_SIZE;
/// A stiff damper, in N·s/m, through which the soil ahead of the tyre holds it almost still until the force
/// reaches the compaction resistance.
const HOLDING_DAMPER: Spring = Spring { stiffness: 0.0, damping: 1e7 };

/// The state of one tyre's interaction with soft soil.
#[derive(Clone, Default)]
pub struct TyreSoilContact {
    /// Current depth of the tyre below the undisturbed surface, m.
    sinkage: f64,
    /// The last step's impulse of the motion resistance, in world axes, for warm starting, N·s.
    pub impulse: Vec3,
    /// The constraint that applies the motion resistance in this step. `None` if the tyre is not in soil.
    resistance_contact: Option<Id<PointContact>>,
}

save_state!(TyreSoilContact { sinkage, impulse; skip: resistance_contact });

impl TyreSoilContact {
    pub fn begin_step(&mut self) {
        self.resistance_contact = None;
    }

    #[inline(always)]
    pub fn is_sunk(&self) -> bool {
        self.sinkage > 0.0
    }

    /// Whether the soil model handles this contact. It handles at most one per step, and stays active past
    /// the edge of the soil until the tyre has climbed out.
    #[inline]
    pub fn handles(&self, contact_point: &ContactPoint, soil: Option<Soil>) -> bool {
        self.resistance_contact.is_none()
            && (soil.is_some()
                || (self.sinkage > 0.0 && -contact_point.proximity.separation > self.sinkage / 2.0))
    }

    /// Advances the sinkage, deepens the rut and adds the motion resistance. Returns the steady-state
    /// solution with its sinkage replaced by the current one.
    ///
    /// `at` is the contact with the undisturbed surface, `bodies` are the hub and the ground, `travel` gives
    /// the direction of motion, `load` is the tyre's normal load in N, and `share` is the part of the tyre that
    /// this contact stands for.
    #[expect(clippy::too_many_arguments)]
    pub fn update(
        &mut self,
        soil: Option<Soil>,
        tyre: &Tyre,
        at: &Proximity,
        bodies: [Id<Body>; 2],
        travel: Vec3,
        [load, share]: [f64; 2],
        world: &mut World,
    ) -> WheelSinkage {
        let (load, heading) = (load.max(1.0), travel.xy().try_normalize(1e-9).unwrap_or(Vec2::x()));
        let deflection = (load / tyre.vertical_stiffness).min(tyre.radius / 3.0);
        let footprint_length = 2.0 * (deflection * (2.0 * tyre.radius - deflection)).sqrt();
        let rut_depth = world.ruts().depth_at(&(at.point.xy() + heading * RUT_LOOK_AHEAD)).max(0.0);
        let steady = soil.map_or(
            WheelSinkage { sinkage: 0.0, resistance: 0.0, contact_length: footprint_length },
            |soil| soil.wheel_sinkage(load, [tyre.width, 2.0 * tyre.radius, footprint_length], rut_depth),
        );

        // The tyre sinks with time or distance, but rises only by moving onto new ground. Sinking unloads the
        // tyre's spring, which lowers the steady sinkage; `blend` is reduced so that this feedback cannot
        // oscillate.
        let travel_rate =
            world[bodies[0]].velocity.linear.norm() / steady.contact_length.max(tyre.radius / 2.0);
        let rate = (travel_rate + if steady.sinkage > self.sinkage { 1.0 / SETTLING_TIME } else { 0.0 })
            * world.dt();
        let blend = rate / (1.0 + rate * (1.0 + steady.sinkage / deflection.max(1e-3)));
        self.sinkage =
            (self.sinkage + (steady.sinkage - self.sinkage) * blend).min((-at.separation).max(rut_depth));
        if steady.sinkage == 0.0 && self.sinkage < 1e-3 {
            self.sinkage = 0.0;
        }
        if soil.is_some() && load > 1.0 {
            world.ruts_mut().deepen(
                &at.point.xy(),
                &(Vec2::new(-heading.y, heading.x) * (tyre.width / 2.0)),
                self.sinkage.min(steady.sinkage),
            );
        }

        // At the edge of the soil, climbing out of the rut adds a gradient resistance.
        let climbing_resistance = load
            * ((self.sinkage - steady.sinkage) / steady.contact_length.max(tyre.radius / 2.0))
                .clamp(0.0, 1.0)
            * f64::from(soil.is_none());
        let (hub, max_impulse) = (
            world[bodies[0]].pose().position,
            (steady.resistance + climbing_resistance) * share * world.dt(),
        );
        let resistance = PointContact::resistance(
            bodies,
            hub,
            tangent_basis(at.normal),
            max_impulse,
            HOLDING_DAMPER,
            &self.impulse,
        );
        self.resistance_contact = Some(world.add(resistance));
        WheelSinkage { sinkage: self.sinkage, ..steady }
    }

    /// Returns the work done against the motion resistance in the last step, J.
    #[inline]
    pub fn after_solve(&mut self, hub: Id<Body>, world: &World) -> f64 {
        let Some(resistance_contact) =
            self.resistance_contact.map(|resistance_contact| &world[resistance_contact])
        else {
            (self.sinkage, self.impulse) = Default::default();
            return 0.0;
        };
        self.impulse = resistance_contact.axes[0] * resistance_contact.impulse.x
            + resistance_contact.axes[1] * resistance_contact.impulse.y;
        -self.impulse.dot(&world[hub].velocity.linear)
    }
}

/// The slip compliance and force limit of a tyre on soil, which shears before the rubber slides. The limit is
/// the Mohr-Coulomb strength, and the shear displacement grows along the contact patch in proportion to slip.
pub fn steady_state(
    soil: &Soil,
    soil_state: &WheelSinkage,
    width: f64,
    state: &OperatingPoint,
) -> TyreForces {
    let strength =
        soil.cohesion * (width * soil_state.contact_length).min(state.load / 1e4) + soil.tan_phi * state.load;
    let speed = state.tread_speed.abs().max(state.forward_speed.abs());
    let slip = (state.slip_velocity.norm() / speed.max(MIN_REFERENCE_SPEED)).max(1e-6);
    let force = (strength * soil.mean_mobilised(slip * soil_state.contact_length)).max(1e-9);
    TyreForces {
        slip_compliance: Vec2::repeat(speed * slip / force),
        force_limit: strength,
        ..TyreForces::default()
    }
}
