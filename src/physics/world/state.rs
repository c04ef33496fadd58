//! The world's state as words, and as digests by which two runs can be compared at every step.

use super::World;
use crate::physics::dynamics::{Activity, Body};
use crate::physics::save_state::HandleCounts;
use crate::physics::{SaveState, StateReader};

impl World {
    /// A reader of what this world, or one built alike, has saved.
    pub fn state_reader<'a>(&self, words: &'a [u64]) -> StateReader<'a> {
        let (bodies, shafts) = (self.system.bodies.len(), self.system.shafts.len());
        StateReader::new(words, HandleCounts { bodies, shafts, colliders: self.colliders.len() })
    }

    /// Gives `to` the state of `from`, which is part of another world, if it fits.
    pub fn copy_state<T: SaveState + Clone>(&self, from: &T, to: &mut T) {
        let (mut saved, mut taker) = (Vec::new(), to.clone());
        from.save(&mut saved);
        let mut words = self.state_reader(&saved);
        taker.load(&mut words);
        if words.finish() {
            *to = taker;
        }
    }

    /// Of the position and velocity of each rigid body, and then of each soft one.
    #[inline]
    pub fn digests(&self) -> impl Iterator<Item = u64> {
        let rigid = |body: &Body| {
            if !body.is_present() {
                return 0;
            }
            let place = mix(mix(0, body.pose().position.as_slice()), body.orientation().coords.as_slice());
            mix(mix(place, body.velocity.linear.as_slice()), body.velocity.angular.as_slice())
        };
        let soft = self.soft.bodies.iter().map(|body| {
            self.soft.particles_of(body).iter().fold(0, |digest, particle| {
                mix(mix(digest, particle.position.as_slice()), particle.velocity.as_slice())
            })
        });
        self.system.bodies.iter().map(rigid).chain(soft)
    }

    /// Of all the bodies and shafts. As in each of `digests`, its top bits are the best mixed.
    pub fn digest(&self) -> u64 {
        let shafts = self.system.shafts.iter().map(|shaft| mix(0, &[shaft.angle, shaft.speed]));
        self.digests().chain(shafts).fold(0, stir)
    }
}

/// Replays store these digests, so the mixing must never change.
#[inline(always)]
fn stir(digest: u64, word: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (digest.rotate_left(23) ^ word).wrapping_mul(GOLDEN_RATIO)
}

#[inline(always)]
fn mix(digest: u64, numbers: &[f64]) -> u64 {
    numbers.iter().fold(digest, |digest, number| stir(digest, number.to_bits()))
}

impl SaveState for World {
    fn save(&self, out: &mut Vec<u64>) {
        self.dt.save(out);
        self.system.save(out);
        self.soft.save(out);
        self.solver.save(out);
        self.sleep.save(out);
        self.broad_phase.save(out);
        self.mounts.iter().for_each(|mount| self.colliders[mount.collider].save(out));
        self.pairs.save(out);
        self.ruts.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.dt.load(from);
        self.system.load(from);
        self.soft.load(from);
        self.solver.load(from);
        self.sleep.load(from);
        self.broad_phase.load(from);
        self.mounts.iter().for_each(|mount| self.colliders[mount.collider].load(from));
        self.pairs.load(from, &self.colliders);

        self.mounts
            .iter()
            .for_each(|mount| _ = self.broad_phase.moved(mount.collider, &self.colliders[mount.collider]));
        self.active_set.is_stale = true;
        self.ruts.load(from);
        self.list_neighbours();
        self.system.compliant_contacts.clear();
        let is_asleep = |body: &&Body| matches!(body.activity, Activity::Asleep { .. });
        self.sleep.sleepers = self.system.bodies.iter().filter(is_asleep).count();
    }
}
