//! Puts an island to sleep once all its bodies have been still for a while, and wakes it as a whole.

use super::islands::Islands;
use super::{Activity, Body, System};
use crate::physics::{Id, reserve, save_state};

/// Islands are looked for once in this many steps.
const STEPS_BETWEEN_CHECKS: u32 = 16;

/// When bodies fall asleep.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { speed = 0.005, time = 0.5 }")]
#[non_exhaustive]
pub struct SleepSpec {
    /// With `false`, nothing sleeps.
    pub enabled: bool,
    /// A body is still while none of its points moves faster than this, m/s.
    pub speed: f64,
    /// How long it, and all that it touches or is joined to, must be still, s.
    pub time: f64,
}

impl Default for SleepSpec {
    fn default() -> Self {
        Self { enabled: true, speed: 0.005, time: 0.5 }
    }
}

#[derive(Clone, Default)]
pub struct Sleep {
    pub spec: SleepSpec,
    /// How many bodies are asleep.
    pub sleepers: usize,
    steps: u32,
    islands: Islands,
    /// By the root of each island.
    is_restless: Vec<bool>,
    /// The islands that have been disturbed, and will wake.
    alarms: Vec<u32>,
}

save_state!(Sleep { steps; skip: spec, sleepers, islands, is_restless, alarms });

impl Sleep {
    pub fn reserve(&mut self, system: &System) {
        let nodes = system.bodies.len() + system.shafts.len();
        self.islands.reserve(nodes);
        reserve(&mut self.is_restless, nodes);
        reserve(&mut self.alarms, nodes);
    }

    /// Restarts the body's timer. If it sleeps, its island wakes at the next `wake`.
    #[inline]
    pub fn disturb(&mut self, body: &mut Body) {
        body.still_for = 0.0;
        self.touch(body);
    }

    /// The same, but an awake body's timer runs on.
    #[inline]
    pub fn touch(&mut self, body: &Body) {
        if let Activity::Asleep { island } = body.activity
            && let Err(place) = self.alarms.binary_search(&island)
        {
            self.alarms.insert(place, island);
        }
    }

    /// Returns whether any body woke.
    pub fn wake(&mut self, bodies: &mut [Body]) -> bool {
        if self.alarms.is_empty() {
            return false;
        }
        for body in bodies {
            if matches!(body.activity, Activity::Asleep { island } if self.alarms.binary_search(&island).is_ok())
            {
                (body.activity, body.still_for) = (Activity::Awake, 0.0);
                self.sleepers -= 1;
            }
        }
        self.alarms.clear();
        true
    }

    /// After a step: runs the timers, and now and then puts islands to sleep. Returns whether it did.
    pub fn update(&mut self, system: &mut System, candidates: &[Id<Body>], dt: f64) -> bool {
        let SleepSpec { enabled: true, speed, time } = self.spec else { return false };
        let mut is_any_ready = false;
        for &id in candidates {
            let body = &mut system.bodies[id];
            if body.is_active() {
                let fastest = body.velocity.linear.norm() + body.velocity.angular.norm() * body.radius;
                body.still_for = if fastest < speed { body.still_for + dt } else { 0.0 };
                is_any_ready |= body.still_for > time;
            }
        }
        self.steps = (self.steps + 1) % STEPS_BETWEEN_CHECKS;
        if !is_any_ready || self.steps != 0 {
            return false;
        }

        let before = self.sleepers;
        self.islands.find(system);
        self.is_restless.clear();
        self.is_restless.resize(system.bodies.len(), false);
        for (index, _) in
            system.bodies.iter().enumerate().filter(|(_, body)| body.is_active() && body.still_for <= time)
        {
            self.is_restless[self.islands.root(index)] = true;
        }
        for &id in candidates {
            let (body, root) = (&mut system.bodies[id], self.islands.root(id.index()));
            if body.is_active() && !self.is_restless[root] {
                (body.activity, body.velocity) =
                    (Activity::Asleep { island: root as u32 }, Default::default());
                self.sleepers += 1;
            }
        }
        self.sleepers > before
    }
}
