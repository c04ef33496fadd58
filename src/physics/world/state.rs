//! Saves and restores the world's state, and computes the digests by which two runs are compared at every
//! step.

use super::World;
use crate::physics::dynamics::{Activity, Body, Chain};
use crate::physics::save_state::HandleCounts;
use crate::physics::{SaveState, StateReader};

impl World {
    /// Creates a reader for state that was saved by this world, or by one built from the same files.
    pub fn state_reader<'a>(&self, words: &'a [u64]) -> StateReader<'a> {
        let (bodies, shafts) = (self.system.bodies.len(), self.system.shafts.len());
        StateReader::new(words, HandleCounts { bodies, shafts, colliders: self.colliders.len() })
    }

    /// Copies the saved state of `from`, which belongs to another world, into `to`. If that state is not
    /// valid for `to` in this world, `to` is left unchanged.
    pub fn copy_state<T: SaveState + Clone>(&self, from: &T, to: &mut T) {
        let (mut saved, mut copy) = (Vec::new(), to.clone());
        from.save(&mut saved);
        let mut reader = self.state_reader(&saved);
        copy.load(&mut reader);
        if reader.finish() {
            *to = copy;
        }
    }

    /// A digest of the pose and velocity of each rigid body (0 if it is removed), and then of the particles
    /// of each soft body.
    #[inline]
    pub fn digests(&self) -> impl Iterator<Item = u64> {
        let rigid = |body: &Body| {
            if !body.is_present() {
                return 0;
            }
            let pose_digest =
                mix(mix(0, body.pose().position.as_slice()), body.orientation().coords.as_slice());
            mix(mix(pose_digest, body.velocity.linear.as_slice()), body.velocity.angular.as_slice())
        };
        let soft = self.soft.bodies.iter().map(|body| {
            self.soft.particles_of(body).iter().fold(0, |digest, particle| {
                mix(mix(digest, particle.position.as_slice()), particle.velocity.as_slice())
            })
        });
        self.system.bodies.iter().map(rigid).chain(soft)
    }

    /// A single digest of all bodies and shafts. As with `digests`, the high bits are the best mixed, so a
    /// shortened digest should keep those.
    pub fn digest(&self) -> u64 {
        let shafts = self.system.shafts.iter().map(|shaft| mix(0, &[shaft.angle, shaft.speed]));
        self.digests().chain(shafts).fold(0, mix_word)
    }
}

/// Mixes one word into a digest. Replays store these digests, so this function must never change.
#[inline(always)]
fn mix_word(digest: u64, word: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (digest.rotate_left(23) ^ word).wrapping_mul(GOLDEN_RATIO)
}

#[inline(always)]
fn mix(digest: u64, numbers: &[f64]) -> u64 {
    numbers.iter().fold(digest, |digest, number| mix_word(digest, number.to_bits()))
}

impl SaveState for World {
    fn save(&self, out: &mut Vec<u64>) {
        self.dt.save(out);
        self.save_scenery(out);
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
        self.rate = 1.0 / self.dt;
        self.load_scenery(from);
        self.system.load(from);
        self.soft.load(from);
        self.solver.load(from);
        self.sleep.load(from);
        self.broad_phase.load(from);
        self.mounts.iter().for_each(|mount| self.colliders[mount.collider].load(from));
        self.pairs.load(from, &self.colliders);

        // Rebuild the derived data that is not saved.
        self.mounts.iter().for_each(|mount| {
            _ = self.broad_phase.update_swept_bounds(mount.collider, &self.colliders[mount.collider])
        });
        self.active_set.is_stale = true;
        self.ruts.load(from);
        self.rebuild_neighbours();
        self.system.compliant_contacts.clear();
        self.system.chains.iter_mut().for_each(Chain::clear_contacts);
        let is_asleep = |body: &&Body| matches!(body.activity, Activity::Asleep { .. });
        self.sleep.sleeping_count = self.system.bodies.iter().filter(is_asleep).count();
    }
}
