//! Puts an island to sleep once all its bodies have been still for a while, and wakes it as a whole.

use super::islands::Islands;
use super::{Activity, Body, System};
use crate::physics::{Id, reserve, save_state};

/// The search for islands that can sleep runs at most once in this many steps.
const STEPS_BETWEEN_CHECKS: u32 = 16;

/// When bodies fall asleep.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { speed = 0.005, time = 0.5 }")]
#[non_exhaustive]
pub struct SleepSpec {
    /// Whether bodies may sleep at all.
    pub enabled: bool,
    /// A body is still while none of its points moves faster than this, m/s.
    pub speed: f64,
    /// How long a body, and every body that it touches or is joined to, must be still before they sleep, s.
    pub time: f64,
}

impl Default for SleepSpec {
    fn default() -> Self {
        Self { enabled: true, speed: 0.005, time: 0.5 }
    }
}

/// The state that decides when islands sleep and wake.
#[derive(Clone, Default)]
pub struct Sleep {
    pub spec: SleepSpec,
    /// How many bodies are asleep.
    pub sleeping_count: usize,
    /// Step counter, modulo `STEPS_BETWEEN_CHECKS`.
    steps: u32,
    islands: Islands,
    /// Indexed by an island's root: whether any of its bodies has not yet been still for long enough.
    must_stay_awake: Vec<bool>,
    /// The sleeping islands that the next `wake` will wake, sorted.
    wake_queue: Vec<u32>,
}

save_state!(Sleep { steps; skip: spec, sleeping_count, islands, must_stay_awake, wake_queue });

impl Sleep {
    pub fn reserve(&mut self, system: &System) {
        let nodes = system.bodies.len() + system.shafts.len();
        self.islands.reserve(nodes);
        reserve(&mut self.must_stay_awake, nodes);
        reserve(&mut self.wake_queue, nodes);
    }

    /// Resets the body's sleep timer. If the body is asleep, its island wakes at the next `wake`.
    #[inline]
    pub fn disturb(&mut self, body: &mut Body) {
        body.sleep_timer = 0.0;
        self.request_wake(body);
    }

    /// If the body is asleep, queues its island for the next `wake`. An awake body's timer is not reset.
    #[inline]
    pub fn request_wake(&mut self, body: &Body) {
        if let Activity::Asleep { island } = body.activity
            && let Err(position) = self.wake_queue.binary_search(&island)
        {
            self.wake_queue.insert(position, island);
        }
    }

    /// Wakes all the queued islands, and returns whether there were any.
    pub fn wake(&mut self, bodies: &mut [Body]) -> bool {
        if self.wake_queue.is_empty() {
            return false;
        }
        for body in bodies {
            if matches!(body.activity, Activity::Asleep { island }
                if self.wake_queue.binary_search(&island).is_ok())
            {
                (body.activity, body.sleep_timer) = (Activity::Awake, 0.0);
                self.sleeping_count -= 1;
            }
        }
        self.wake_queue.clear();
        true
    }

    /// Advances the sleep timers of `candidates` after a step, and periodically puts still islands to sleep.
    /// Returns whether any body fell asleep. An active body that is not a candidate keeps its island awake.
    pub fn update(&mut self, system: &mut System, candidates: &[Id<Body>], dt: f64) -> bool {
        let SleepSpec { enabled: true, speed, time } = self.spec else { return false };
        let mut is_any_ready = false;
        for &id in candidates {
            let body = &mut system.bodies[id];
            if body.is_active() {
                let max_point_speed =
                    body.velocity.linear.norm() + body.velocity.angular.norm() * body.radius;
                body.sleep_timer = if max_point_speed < speed { body.sleep_timer + dt } else { 0.0 };
                is_any_ready |= body.sleep_timer > time;
            }
        }
        self.steps = (self.steps + 1) % STEPS_BETWEEN_CHECKS;
        if !is_any_ready || self.steps != 0 {
            return false;
        }

        let before = self.sleeping_count;
        self.islands.find(system);
        self.must_stay_awake.clear();
        self.must_stay_awake.resize(system.bodies.len(), false);
        for (index, _) in
            system.bodies.iter().enumerate().filter(|(_, body)| body.is_active() && body.sleep_timer <= time)
        {
            self.must_stay_awake[self.islands.root(index)] = true;
        }
        for &id in candidates {
            let (body, root) = (&mut system.bodies[id], self.islands.root(id.index()));
            if body.is_active() && !self.must_stay_awake[root] {
                (body.activity, body.velocity) =
                    (Activity::Asleep { island: root as u32 }, Default::default());
                self.sleeping_count += 1;
            }
        }
        self.sleeping_count > before
    }
}
