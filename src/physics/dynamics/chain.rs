//! A closed chain of identical bodies, each hinged to the next, such as a track.

use std::ops::Range;

use super::{AxialConstraint, Body, CompliantContact, Spring, WheelContact};
use crate::math::{Octet, Octet3, Ring, Slot, Vec3};
use crate::physics::geometry::Aabb;
use crate::physics::{SaveState, StateReader, reserve, save_state};

/// The properties that all the hinges of a chain share.
#[derive(Clone, Copy, Debug)]
pub struct Hinge {
    /// Distance between neighbouring pins, m.
    pub pitch: f64,
    /// Length of a pin, m.
    pub pin_length: f64,
    /// The spring against stretch and shear.
    pub stretch: Spring,
    /// The spring against twisting about x.
    pub twist: Spring,
    /// The spring against bending about z.
    pub bend: Spring,
    /// Coulomb friction torque, N·m.
    pub friction: f64,
    /// The pin load that breaks a hinge, N. See `Chain::max_pin_load`.
    pub strength: f64,
}

/// A chain's links, hinges and contacts. Each link's x axis runs along the chain, and its y axis along the
/// pins. Hinge `i` joins the front of link `i` to the back of the next.
///
/// The fields with an entry for each link or hinge are laid out in `ring`.
#[derive(Clone, Debug)]
pub struct Chain {
    /// Indices of the links: at least nine bodies, consecutive, dynamic and alike.
    pub bodies: Range<usize>,
    pub hinge: Hinge,
    pub ring: Ring,
    pub(super) hinges: HingeStates,
    pub frames: LinkFrames,
    /// This step's contacts of the links with the wheels, grouped by `wheels`.
    pub wheel_rows: Vec<AxialConstraint>,
    pub wheels: Vec<WheelContact>,
    /// This step's contacts of the links with anything else. The first body of each is a link, and those of
    /// one link are consecutive.
    pub contacts: Vec<CompliantContact>,
}

save_state!(Chain { hinges; skip: bodies, hinge, ring, frames, wheel_rows, wheels, contacts });

/// The state that the hinges keep between steps.
#[derive(Clone, Debug)]
pub struct HingeStates {
    /// The elastic force and torque of each hinge on the link ahead of it, in the axes of the link behind.
    pub loads: Vec<[Octet3; 2]>,
    /// 1 for a sound hinge, and 0 for a broken one or for padding.
    pub intact: Vec<Octet>,
}

save_state!(HingeStates { loads, intact });
save_state!(Octet3 { x, y, z });

impl SaveState for Octet {
    fn save(&self, out: &mut Vec<u64>) {
        let word = |pair: &[f32]| u64::from(pair[0].to_bits()) << 32 | u64::from(pair[1].to_bits());
        out.extend(self.0.chunks_exact(2).map(word));
    }

    fn load(&mut self, from: &mut StateReader) {
        for pair in self.0.chunks_exact_mut(2) {
            let word = from.next();
            let numbers = [(word >> 32) as u32, word as u32].map(f32::from_bits);
            let is_valid = from.require(!numbers[0].is_nan() && !numbers[1].is_nan());
            pair.copy_from_slice(&if is_valid { numbers } else { [0.0; 2] });
        }
    }
}

/// A single-precision copy of the links' poses at the start of this step, for SIMD work.
///
/// Only differences of position are rounded, so its precision does not depend on where the chain is.
#[derive(Clone, Debug)]
pub struct LinkFrames {
    /// The world point from which `centres` are measured.
    pub origin: Vec3,
    /// The acceleration of gravity, m/s².
    pub(super) gravity: Vec3,
    pub centres: Vec<Octet3>,
    pub axes: Vec<[Octet3; 3]>,
    /// The links' linear velocities.
    pub velocities: Vec<Octet3>,
    /// For each hinge, the vector from the pin's place on the link behind to its place on the link ahead, m.
    pub(super) gaps: Vec<Octet3>,
}

impl Chain {
    /// The greatest number of `contacts` of one link.
    pub const MAX_LINK_CONTACTS: usize = 5;

    pub fn new(bodies: Range<usize>, hinge: Hinge) -> Self {
        let ring = Ring::new(bodies.len());
        let vectors = vec![Octet3::default(); ring.rows()];
        Self {
            bodies,
            hinge,
            hinges: HingeStates {
                loads: vec![Default::default(); ring.rows()],
                intact: (0..ring.rows()).map(|row| ring.occupied(row)).collect(),
            },
            frames: LinkFrames {
                origin: Vec3::zeros(),
                gravity: Vec3::zeros(),
                centres: vectors.clone(),
                axes: vec![Default::default(); ring.rows()],
                velocities: vectors.clone(),
                gaps: vectors,
            },
            ring,
            wheel_rows: Vec::new(),
            wheels: Vec::new(),
            contacts: Vec::new(),
        }
    }

    pub fn reserve(&mut self) {
        reserve(&mut self.wheel_rows, 64 + 6 * self.bodies.len());
        reserve(&mut self.wheels, 40);
        reserve(&mut self.contacts, Self::MAX_LINK_CONTACTS * self.bodies.len());
    }

    /// Starts a step: clears the contacts, and copies the links' state into `frames`.
    #[inline(always)]
    pub fn begin_step(&mut self, all_bodies: &[Body], gravity: &Vec3) {
        self.clear_contacts();
        let (links, frames, half) =
            (&all_bodies[self.bodies.clone()], &mut self.frames, self.hinge.pitch / 2.0);
        let origin = links[0].pose().position;
        let mut pin_ahead = links[0].pose().axis(0) * -half;
        for (link, &Slot { row, lane }) in links.iter().zip(self.ring.slots()).rev() {
            let (pose, axes) = (link.pose(), &mut frames.axes[row]);
            let (centre, to_pin) = (pose.position - origin, pose.axis(0) * half);
            (0..3).for_each(|axis| axes[axis].set_lane(lane, &pose.axis(axis)));
            frames.centres[row].set_lane(lane, &centre);
            frames.velocities[row].set_lane(lane, &link.velocity.linear);
            frames.gaps[row].set_lane(lane, &(pin_ahead - centre - to_pin));
            pin_ahead = centre - to_pin;
        }
        (frames.origin, frames.gravity) = (origin, *gravity);
    }

    pub fn clear_contacts(&mut self) {
        self.wheel_rows.clear();
        self.wheels.clear();
        self.contacts.clear();
    }

    /// The bounds of the links' centres as they move through a step of `dt` seconds.
    #[inline(always)]
    pub fn swept_centres(&self, dt: f64) -> Aabb {
        let (mut above, mut below) = ([Octet::ZERO; 3], [Octet::ZERO; 3]);
        for (&start, &velocity) in self.frames.centres.iter().zip(&self.frames.velocities) {
            let (start, end) = (start.to_array(), (start + velocity * dt).to_array());
            for axis in 0..3 {
                above[axis] = above[axis].at_least(start[axis].at_least(end[axis]));
                below[axis] = below[axis].at_least(-start[axis].at_most(end[axis]));
            }
        }
        let extent = |[x, y, z]: [Octet; 3]| Vec3::new(x.max(), y.max(), z.max());
        Aabb { min: self.frames.origin - extent(below), max: self.frames.origin + extent(above) }
    }

    /// The tension at each hinge, N.
    pub fn tensions(&self) -> impl Iterator<Item = f64> {
        self.ring.slots().iter().map(|slot| -self.hinges.loads[slot.row][0].x.lane(slot.lane))
    }

    /// The load on each pin of `row`: the hinge's force, plus the forces at the pin's two ends that carry its
    /// torque, N.
    #[inline(always)]
    fn pin_loads(&self, row: usize) -> Octet {
        let [force, torque] = self.hinges.loads[row];
        force.dot(force).sqrt() + torque.dot(torque).sqrt() * (2.0 / self.hinge.pin_length)
    }

    /// The greatest load on any pin: the hinge's force, plus the forces at the pin's two ends that carry its
    /// torque, N.
    #[inline(always)]
    pub fn max_pin_load(&self) -> f64 {
        let mut greatest = Octet::ZERO;
        for row in 0..self.ring.rows() {
            greatest = self.pin_loads(row).at_least(greatest);
        }
        greatest.max()
    }

    /// Breaks the most heavily loaded hinge, if its load exceeds its strength.
    #[inline(always)]
    pub(super) fn break_overloaded_hinge(&mut self) {
        let greatest = self.max_pin_load();
        if greatest > self.hinge.strength
            && let Some(&Slot { row, lane }) =
                self.ring.slots().iter().find(|slot| self.pin_loads(slot.row).lane(slot.lane) == greatest)
        {
            self.hinges.intact[row].0[lane] = 0.0;
            self.hinges.loads[row].iter_mut().for_each(|load| load.set_lane(lane, &Vec3::zeros()));
        }
    }

    /// Whether the hinge at the front of link `index` is sound.
    pub fn is_intact(&self, index: usize) -> bool {
        let slot = self.ring.slots()[index];
        self.hinges.intact[slot.row].lane(slot.lane) > 0.0
    }

    pub fn is_broken(&self) -> bool {
        self.hinges.intact.iter().fold(Octet::ZERO, |sum, &intact| sum + intact).sum()
            < self.bodies.len() as f64
    }

    /// Joins every hinge again, and clears its load.
    pub fn mend(&mut self) {
        self.hinges.loads.fill(Default::default());
        self.hinges.intact.iter_mut().enumerate().for_each(|(row, intact)| *intact = self.ring.occupied(row));
    }

    /// Takes over the loads and the breaks of a chain with as many links.
    pub fn copy_hinges_from(&mut self, other: &Self) {
        debug_assert_eq!(self.bodies.len(), other.bodies.len(), "the chains must have the same layout");
        self.hinges.clone_from(&other.hinges);
    }

    /// The elastic energy of the hinges, J.
    #[cfg(test)]
    pub fn elastic_energy(&self) -> f64 {
        let Hinge { stretch, twist, bend, .. } = self.hinge;
        let of_row = |&[force, torque]: &[Octet3; 2]| {
            force.dot(force).sum() / stretch.stiffness
                + (torque.x * torque.x).sum() / twist.stiffness
                + (torque.z * torque.z).sum() / bend.stiffness
        };
        self.hinges.loads.iter().map(of_row).sum::<f64>() / 2.0
    }

    /// The distance between the two halves of each sound hinge, m.
    pub fn hinge_gaps(&self, bodies: &[Body]) -> impl Iterator<Item = f64> {
        let (bodies, half) = (&bodies[self.bodies.clone()], self.hinge.pitch / 2.0);
        let pin = move |body: &Body, end: f64| body.pose().position + body.pose().axis(0) * (end * half);
        let hinges = bodies.iter().zip(bodies.iter().cycle().skip(1)).enumerate();
        hinges
            .filter(|&(index, _)| self.is_intact(index))
            .map(move |(_, (a, b))| (pin(b, -1.0) - pin(a, 1.0)).norm())
    }
}
