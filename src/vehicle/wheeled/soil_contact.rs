//! A tyre in soft soil: how deep it runs, the drag of pressing its rut, and the soil's grip.

use crate::math::{Vec2, Vec3, axes_of};
use crate::physics::collision::Proximity;
use crate::physics::dynamics::{Body, PointContact, Shear, Spring};
use crate::physics::ruts::CELL;
use crate::physics::soil::{Soil, Wading};
use crate::physics::{ContactPoint, Id, World, save_state};
use crate::vehicle::tyre::{CRAWL, Grip, Rolling, Tyre};

/// In which a standing tyre sinks to its depth, s.
const SETTLING_TIME: f64 = 0.1;
/// A tyre reads the rut this far ahead, clear of the cells that it presses itself, m.
const AHEAD: f64 = 2.0 * CELL;
/// The soil in front of a tyre gives this slowly until it breaks, N·s/m.
const HOLD: Spring = Spring { stiffness: 0.0, damping: 1e7 };

#[derive(Clone, Default)]
pub struct TyreSoilContact {
    sinkage: f64,
    /// Of the drag in the last step, in world axes, N·s.
    impulse: Vec3,
    drag: Option<Id<PointContact>>,
}

save_state!(TyreSoilContact { sinkage, impulse; skip: drag });

impl TyreSoilContact {
    pub fn begin_step(&mut self) {
        self.drag = None;
    }

    /// It wades in one surface at a time. Past the edge of the soil, it still has to climb out.
    #[inline]
    pub fn meets(&self, touch: &ContactPoint, soil: Option<Soil>) -> bool {
        self.drag.is_none()
            && (soil.is_some() || (self.sinkage > 0.0 && -touch.at.separation > self.sinkage / 2.0))
    }

    /// `at` is on the ground as it was at first. Adds the drag, and presses the rut.
    #[expect(clippy::too_many_arguments)]
    pub fn wade(
        &mut self,
        soil: Option<Soil>,
        tyre: &Tyre,
        at: &Proximity,
        bodies: [Id<Body>; 2],
        travel: Vec3,
        load: f64,
        world: &mut World,
    ) -> Wading {
        let (load, heading) = (load.max(1.0), travel.xy().try_normalize(1e-9).unwrap_or(Vec2::x()));
        let squash = (load / tyre.stiffness).min(tyre.radius / 3.0);
        let flat = 2.0 * (squash * (2.0 * tyre.radius - squash)).sqrt();
        let rut = world.ruts().depth_at(&(at.point.xy() + heading * AHEAD));
        let steady = soil.map_or(Wading { sinkage: 0.0, resistance: 0.0, length: flat }, |soil| {
            soil.wade(load, [tyre.width, 2.0 * tyre.radius, flat], rut)
        });

        // It sinks with time or travel, but rises only onto new ground. Its own spring would make a longer step swing.
        let by_travel = world[bodies[0]].velocity.linear.norm() / steady.length.max(tyre.radius / 2.0);
        let rate =
            (by_travel + if steady.sinkage > self.sinkage { 1.0 / SETTLING_TIME } else { 0.0 }) * world.dt();
        let share = rate / (1.0 + rate * (1.0 + steady.sinkage / squash.max(1e-3)));
        self.sinkage =
            (self.sinkage + (steady.sinkage - self.sinkage) * share).min((-at.separation).max(rut));
        if steady.sinkage == 0.0 && self.sinkage < 1e-3 {
            self.sinkage = 0.0;
        }
        if soil.is_some() && load > 1.0 {
            world.ruts_mut().press(
                &at.point.xy(),
                &(Vec2::new(-heading.y, heading.x) * (tyre.width / 2.0)),
                self.sinkage.min(steady.sinkage),
            );
        }

        // Climbing out of soil that is deeper than the load calls for takes work too.
        let climbing = load
            * ((self.sinkage - steady.sinkage) / steady.length.max(tyre.radius / 2.0)).clamp(0.0, 1.0)
            * f64::from(soil.is_none());
        let axes = axes_of(at.normal);
        self.drag = Some(world.add(PointContact {
            bodies,
            point: world[bodies[0]].pose().position,
            axes,
            separation: 1e3,
            spring: Spring::RIGID,
            friction: 0.0,
            cohesion: (steady.resistance + climbing) * world.dt(),
            rebound: None,
            shear: Some(Shear {
                springs: [HOLD; 2],
                creep: Vec2::zeros(),
                drift: Vec2::zeros(),
                deflection: Vec2::zeros(),
            }),
            rotor: None,
            impulse: Vec3::new(axes[0].dot(&self.impulse), axes[1].dot(&self.impulse), 0.0),
        }));
        Wading { sinkage: self.sinkage, ..steady }
    }

    /// Returns the work that the drag took, J.
    #[inline]
    pub fn after_solve(&mut self, hub: Id<Body>, world: &World) -> f64 {
        let Some(drag) = self.drag.map(|drag| &world[drag]) else {
            (self.sinkage, self.impulse) = Default::default();
            return 0.0;
        };
        self.impulse = drag.axes[0] * drag.impulse.x + drag.axes[1] * drag.impulse.y;
        -self.impulse.dot(&world[hub].velocity.linear)
    }
}

/// The soil shears before the rubber slips. Its displacement grows along the contact with the slip.
pub fn grip(soil: &Soil, wading: &Wading, width: f64, rolling: &Rolling) -> Grip {
    let strength =
        soil.cohesion * (width * wading.length).min(rolling.load / 1e4) + soil.tan_phi * rolling.load;
    let speed = rolling.tread_speed.abs().max(rolling.forward_speed.abs());
    let slip = (rolling.slip_velocity.norm() / speed.max(CRAWL)).max(1e-6);
    let force = (strength * soil.mean_mobilised(slip * wading.length)).max(1e-9);
    Grip { creep: Vec2::repeat(speed * slip / force), limit: strength, ..Grip::default() }
}
