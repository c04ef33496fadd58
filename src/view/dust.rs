//! Dust that tyres and tracks raise from loose ground, and smoke from tyres that slide on paving.

use std::collections::VecDeque;

use super::render::{DrawList, Drawable};
use super::skid_marks::skid_strength;
use crate::math::{Pose, Quat, Vec3, lerp, ramp};
use crate::physics::Id;
use crate::runtime::Frame;
use crate::visual::Colour;

const MAX_PUFFS: usize = 240;
/// How long a puff lasts, s.
const LIFETIME: f64 = 2.2;
/// The most puffs that a tyre and a shoe raise in a second.
const RATES: [f64; 2] = [16.0, 1.1];
/// The speeds at which dust starts to rise and is thickest, m/s.
const SPEEDS: [f64; 2] = [1.5, 14.0];
const MAX_SPEED: f64 = 60.0;
/// Ground that is less loose than this, such as turf or mud, raises none.
const MIN_LOOSENESS: f64 = 0.5;
/// A sliding tyre smokes only if its friction coefficient is more than this.
const SMOKING_FRICTION: f64 = 0.55;
const SMOKE: Colour = [0.9, 0.9, 0.92];
/// A puff's width at its birth and its end, as fractions of a vehicle's bounding radius.
const WIDTHS: [f64; 2] = [0.25, 1.3];
/// The time constant in which the air stops a puff, s, and the speed at which it rises, m/s.
const STOPPING_TIME: f64 = 0.4;
const RISING_SPEED: f64 = 0.35;
/// Puffs fade out between these multiples of their width from the camera, so that they never fill the picture.
const NEAR_FADE: [f64; 2] = [1.0, 3.0];

struct Puff {
    born: f64,
    position: Vec3,
    velocity: Vec3,
    /// The bounding radius of the vehicle that raised it, m.
    scale: f64,
    colour: Colour,
    opacity: f64,
    /// Its turn about the line of sight, rad.
    spin: f64,
}

/// All current puffs, oldest first. They age in simulated time, so they stand still in a pause.
#[derive(Default)]
pub struct Dust {
    puffs: VecDeque<Puff>,
    time: f64,
    /// Where each vehicle was at `time`.
    positions: Vec<Vec3>,
}

impl Dust {
    pub fn update(&mut self, frame: &Frame) {
        let elapsed = (frame.time - std::mem::replace(&mut self.time, frame.time)).clamp(0.0, 0.2);
        self.puffs.retain(|puff| (0.0..LIFETIME).contains(&(frame.time - puff.born)));
        let (scene, mut random) = (&frame.scene, fastrand::Rng::with_seed(frame.steps));
        let positions = scene.vehicles.iter().map(|bodies| frame.body_pose(bodies.start, 1.0).0).collect();
        let earlier = std::mem::replace(&mut self.positions, positions);
        for contact in frame.contact_forces().iter().filter(|contact| contact.is_tread) {
            let is_shoe =
                scene.world.chains().iter().any(|chain| chain.bodies.contains(&contact.body.index()));
            if random.f64() >= RATES[usize::from(is_shoe)] * elapsed {
                continue;
            }
            let vehicle = scene.vehicles.iter().position(|it| it.contains(&contact.body.index()));
            let Some(vehicle) = vehicle.filter(|&vehicle| vehicle < earlier.len()) else { continue };
            let (chassis, travel) =
                (scene.vehicles[vehicle].start, self.positions[vehicle] - earlier[vehicle]);
            // The limit hides the jump of a vehicle that has been moved.
            let velocity = (travel / elapsed).cap_magnitude(MAX_SPEED);
            let (ground, point, sliding) =
                (&scene.ground.colour_map, contact.point.xy(), skid_strength(contact));
            let (looseness, load) = (ground.looseness_at(&point), contact.force.dot(&contact.normal));
            let stirring = ramp(velocity.norm().max(contact.body_speed), SPEEDS[0], SPEEDS[1]).max(sliding);
            let (colour, strength) = match scene.ground.water_level {
                Some(level) if contact.point.z < level => ([0.92, 0.95, 0.97], stirring.sqrt()),
                _ if looseness > 0.0 => (
                    ground.colour_at(&point, 0.0).map(|it| lerp(it, 1.0, 0.3)),
                    stirring * ramp(looseness, MIN_LOOSENESS, 1.0),
                ),
                _ if is_shoe || contact.force.cross(&contact.normal).norm() < SMOKING_FRICTION * load => {
                    continue;
                }
                _ => (SMOKE, ramp(sliding, 0.5, 1.0)),
            };
            if strength > 0.05 {
                let scale = scene.world.bodies()[Id::new(chassis)].radius.min(3.0);
                let scatter = Vec3::new(random.f64() - 0.5, random.f64() - 0.5, 0.5 * random.f64()) * scale;
                let position = contact
                    .point
                    .xy()
                    .push(contact.point.z.max(scene.ground.water_level.unwrap_or(f64::MIN)));
                let (velocity, spin) = (velocity * 0.3 + scatter, std::f64::consts::TAU * random.f64());
                self.puffs.push_back(Puff {
                    born: frame.time,
                    position,
                    velocity,
                    scale,
                    colour,
                    opacity: 0.5 * strength,
                    spin,
                });
            }
        }
        self.puffs.drain(..self.puffs.len().saturating_sub(MAX_PUFFS));
    }

    /// Adds the puffs to `list` as squares that face `eye`, but only every second one at low quality.
    pub fn draw(&self, drawable: &mut Drawable, eye: &Vec3, is_low_quality: bool, list: &mut DrawList) {
        for puff in self.puffs.iter().filter(|puff| !is_low_quality || puff.spin < std::f64::consts::PI) {
            let (age, life) = (self.time - puff.born, (self.time - puff.born) / LIFETIME);
            let width = puff.scale * lerp(WIDTHS[0], WIDTHS[1], life.sqrt());
            let drift = puff.velocity * STOPPING_TIME * (1.0 - (-age / STOPPING_TIME).exp());
            let centre = puff.position + drift + Vec3::z() * (0.3 * width + RISING_SPEED * age);
            let nearness = ramp((eye - centre).norm() / width, NEAR_FADE[0], NEAR_FADE[1]);
            (drawable.colour, drawable.opacity) =
                (puff.colour, puff.opacity * (1.0 - life).powi(2) * nearness);
            if drawable.opacity > 0.015 {
                let facing = Pose::facing(centre, &(eye - centre).normalize()).orientation();
                list.push_scaled(
                    drawable,
                    &centre,
                    &(facing * Quat::from_scaled_axis(Vec3::z() * puff.spin)),
                    &Vec3::repeat(width),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DriverInput, Scenario, Simulation};

    /// The colours of the puffs after the sports car has had `input` for a second, from 20 m/s on `material`.
    fn puffs(material: &str, input: DriverInput) -> Vec<Colour> {
        let settings =
            ["vehicle=sports", "initial_speed=20", &format!("terrain.material=[{{name='{material}'}}]")];
        let mut simulation =
            Simulation::new(&Scenario::open_with("test-pad", &settings).unwrap(), 1000.0).unwrap();
        let mut dust = Dust::default();
        for _ in 0..50 {
            (0..20).for_each(|_| simulation.step(&input).unwrap());
            dust.update(&Frame::new(&simulation, Default::default(), Default::default()));
        }
        assert!(dust.puffs.iter().all(|puff| puff.velocity.norm() < 10.0), "puffs lag the car");
        dust.puffs.iter().map(|puff| puff.colour).collect()
    }

    #[test]
    fn gravel_raises_dust_and_only_a_tyre_that_slides_on_asphalt_smokes() {
        let locked = DriverInput { brake: 1.0, handbrake: 1.0, abs: -1.0, ..DriverInput::default() };
        assert!(puffs("asphalt", DriverInput::default()).is_empty() && puffs("ice", locked).is_empty());
        let (smoke, dust) = (puffs("asphalt", locked), puffs("gravel", DriverInput::default()));
        assert!(smoke.len() > 10 && smoke.iter().all(|colour| *colour == SMOKE));
        assert!(dust.len() > 10 && dust.iter().all(|[red, _, blue]| red > blue));
    }
}
