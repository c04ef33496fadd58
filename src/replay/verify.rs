//! Simulates a replay again from its files, and finds the first step and body that differ from the recording.

use serde::Serialize;

use super::messages::{Poses, Topic};
use super::poses::short_digests;
use super::{ENGINE, NextStep, Player, Replay};
use crate::sim::{Error, Selection, Simulation};

/// How many steps after the first mismatch to search the stored poses for a body that differs.
const BODY_SEARCH_STEPS: u64 = 2000;

/// The first difference between the recording and the new simulation.
#[derive(Debug, Serialize)]
pub struct Mismatch {
    /// The first step that differs. Step 0 is the initial state, after the vehicles have settled.
    pub step: u64,
    pub time: f64,
    /// The first body that differs in the following stored poses, or the body that diverged. `None` if no
    /// such body was found.
    pub body: Option<String>,
    /// How many bodies differ in those poses.
    pub body_count: usize,
}

/// The result of `replay verify`. The field names are the keys of its JSON output.
#[derive(Debug, Serialize)]
pub struct VerifyReport {
    pub verified: bool,
    pub steps: u64,
    pub sim_time: f64,
    pub state_hash: String,
    pub cut_short: bool,
    pub engine_differs: bool,
    pub recorded_engine: u32,
    pub mismatch: Option<Mismatch>,
}

/// Reruns the replay, and compares it with every stored digest, state hash and snapshot.
pub fn verify(replay: &Replay) -> Result<VerifyReport, Error> {
    let (mut player, mut simulation) = Player::rerun(replay.clone(), &Selection::default())?;
    let (mut stored, mut mismatch, mut is_same) = (replay.clone(), None::<Mismatch>, true);
    loop {
        let (step, time) = (simulation.steps(), simulation.time());
        let bodies = differing_bodies(&mut stored, &simulation)?;
        if replay.has_current_engine()
            && let Some(recorded) = stored.snapshot_at(step)?
        {
            let mut current = Vec::new();
            simulation.save(&mut current);
            is_same &= current == recorded;
        }
        if !is_same || !bodies.is_empty() {
            let found = mismatch.get_or_insert(Mismatch { step, time, body: None, body_count: 0 });
            (found.body_count, found.body) = (bodies.len(), bodies.into_iter().next());
            if found.body.is_some() || step > found.step + BODY_SEARCH_STEPS {
                break;
            }
        }
        let NextStep::Simulate(input) = player.next(&mut simulation, |_, _| {})? else { break };
        if let Err(divergence) = simulation.step(&input) {
            mismatch.get_or_insert(Mismatch {
                step: step + 1,
                time,
                body: Some(divergence.body),
                body_count: 1,
            });
            break;
        }
        is_same &= player.step_after(step)?.digest == (simulation.world().digest() >> 48) as u16
            && player.state_hash_at(step + 1).is_none_or(|hash| hash == simulation.state_hash());
    }
    Ok(VerifyReport {
        verified: mismatch.is_none(),
        steps: simulation.steps(),
        sim_time: simulation.time(),
        state_hash: format!("{:016x}", simulation.state_hash()),
        cut_short: replay.is_cut_short(),
        engine_differs: !replay.has_current_engine(),
        recorded_engine: replay.setup_at(0).engine(),
        mismatch,
    })
}

/// The names of the bodies whose digests differ from the stored ones. Empty if this step has no stored poses.
fn differing_bodies(replay: &mut Replay, simulation: &Simulation) -> Result<Vec<String>, Error> {
    let Some(poses) = replay.message_at::<Poses>(Topic::Poses, simulation.steps())? else {
        return Ok(Vec::new());
    };
    let stored = &replay.setup_at(poses.step).header;
    let digests = poses.digests.iter().copied().zip(short_digests(simulation.world()));
    let names = stored.bodies.iter().chain(&stored.soft_bodies).zip(digests);
    Ok(names.filter(|(_, (recorded, current))| recorded != current).map(|(name, _)| name.clone()).collect())
}

impl std::fmt::Display for VerifyReport {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.mismatch {
            None => write!(
                out,
                "all {} steps ({:.3} s) give the same bits; state hash {}",
                self.steps, self.sim_time, self.state_hash
            )?,
            Some(Mismatch { step, time, body, body_count }) => {
                write!(out, "it first differs at step {step} ({time:.3} s), in ")?;
                match (body, body_count) {
                    (Some(body), 1) => write!(out, "the body `{body}`")?,
                    (Some(body), _) => write!(out, "the body `{body}` and {} more", body_count - 1)?,
                    (None, _) => write!(out, "state other than a body's position or velocity")?,
                }
            }
        }
        if self.engine_differs {
            write!(
                out,
                "\nthe engine differs: it was recorded with engine {}, and this is engine {ENGINE}",
                self.recorded_engine
            )?;
        }
        Ok(())
    }
}
