//! A linkage assembled at rest, and its sweep through travel and rack.

use super::mounts::Element;
use super::solver::{Assembly, Solver};
use super::spec::{LinkageSpec, Refusal};
use crate::physics::dynamics::CornerPose;

/// The step of travel or rack with which a mount's velocity is found by finite difference, m.
pub(super) const PROBE: f64 = 1e-7;
/// A motion ratio below this is zero, to within the error of its finite difference.
const MIN_MOTION_RATIO: f64 = 1e-4;
/// A rack that steers the wheel by less than this does not steer it, rad/m.
pub(super) const MIN_STEER_PER_RACK: f64 = 1e-4;

pub(super) struct Mechanism {
    solver: Solver,
    has_tie_rod: bool,
    pub rest: Assembly,
    /// The spring and the damper. `None` stands for one that moves with the wheel centre.
    pub elements: [Option<Element>; 2],
    /// Their lengths at rest, m.
    pub rest_lengths: [f64; 2],
}

impl Mechanism {
    /// Assembles a spec whose parts are valid.
    pub fn new(spec: &LinkageSpec) -> Result<Self, Refusal> {
        let (elements, solver) = (Element::spring_and_damper(spec)?, Solver::new(spec));
        let (rest, has_tie_rod) = (solver.rest()?, spec.tie_rod.is_some());
        let mut mechanism = Self { solver, has_tie_rod, rest, elements, rest_lengths: [0.0; 2] };
        mechanism.rest_lengths = mechanism.lengths(&rest)?;
        Ok(mechanism)
    }

    /// The pose at each travel and rack, with the rack's index varying fastest.
    pub fn sweep(&self, travels: &[f64], racks: &[f64]) -> Result<Vec<CornerPose>, Refusal> {
        // The travel comes first, so that the steering is not blamed for a fault that is there without it.
        let rest = (self.rest, self.corner_pose(&self.rest)?);
        let with_pose = |assembly: Assembly| Ok((assembly, self.corner_pose(&assembly)?));
        let straight =
            outwards(&rest, travels, |from, travel| with_pose(self.solver.advance(&from.0, travel, 0.0)?))?;
        let mut poses = Vec::with_capacity(travels.len() * racks.len());
        for start in &straight {
            let row = outwards(start, racks, |from, rack| with_pose(self.steer(&from.0, rack)?))?;
            poses.extend(row.into_iter().map(|(_, pose)| pose));
        }
        Ok(poses)
    }

    /// Moves the rack at constant travel, and requires the wheel to keep turning the same way.
    fn steer(&self, from: &Assembly, rack: f64) -> Result<Assembly, Refusal> {
        if !self.has_tie_rod || rack == from.rack {
            return Ok(*from);
        }
        let next = self.solver.advance(from, from.travel, rack)?;
        if next.steer_per_rack() * self.rest.steer_per_rack().signum() < MIN_STEER_PER_RACK {
            let cause =
                format!("`tie_rod` goes over centre, and steers the wheel no further, {}", next.place());
            return Err(("tie_rod".into(), cause));
        }
        Ok(next)
    }

    fn corner_pose(&self, assembly: &Assembly) -> Result<CornerPose, Refusal> {
        let lengths = self.lengths(assembly)?;
        Ok(CornerPose {
            position: assembly.pose.centre - self.rest.pose.centre,
            rotation: assembly.pose.rotation,
            spring: self.rest_lengths[0] - lengths[0],
            damper: self.rest_lengths[1] - lengths[1],
        })
    }

    /// The lengths of the spring and the damper, each of which must shorten in bump.
    fn lengths(&self, assembly: &Assembly) -> Result<[f64; 2], Refusal> {
        let ahead = assembly.pose.moved(&(assembly.per_travel * PROBE));
        let length = |element: &Option<Element>| {
            let Some(element) = element else { return Ok(-assembly.travel) };
            let at = |pose| element.length(pose).map_err(|locked| locked.refusal(&assembly.place()));
            let now = at(&assembly.pose)?;
            let ratio = (now - at(&ahead)?) / PROBE;
            if ratio >= MIN_MOTION_RATIO {
                return Ok(now);
            }
            let (key, place) = (element.key, assembly.place());
            Err((
                key.into(),
                format!("`{key}` must shorten in bump, but its motion ratio is {ratio:.3} {place}"),
            ))
        };
        Ok([length(&self.elements[0])?, length(&self.elements[1])?])
    }
}

/// Visits the ascending `values` outwards from zero, and returns the results in the order of `values`. Each
/// `step` is given the result of its inner neighbour, or `start`.
fn outwards<T>(
    start: &T,
    values: &[f64],
    step: impl Fn(&T, f64) -> Result<T, Refusal>,
) -> Result<Vec<T>, Refusal> {
    let (below, above) = values.split_at(values.partition_point(|&value| value < 0.0));
    let walk = |values: &mut dyn Iterator<Item = &f64>| {
        let mut results = Vec::new();
        for &value in values {
            results.push(step(results.last().unwrap_or(start), value)?);
        }
        Ok::<_, Refusal>(results)
    };
    let (above, below) = (walk(&mut above.iter())?, walk(&mut below.iter().rev())?);
    Ok(below.into_iter().rev().chain(above).collect())
}
