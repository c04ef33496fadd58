//! The panel's side of its link to the tuner thread. It shows a change at once, sends changes no faster than the vehicle
//! can be rebuilt, and keeps the history for undo.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::files::Number;
use crate::runtime::tuner::{PanelData, Request, TunerHandle};

/// The least time between two batches of changes. Each is a new vehicle, and an event in the replay.
const SEND_INTERVAL: Duration = Duration::from_millis(120);
/// Changes to the same keys within this time, as in a drag, are undone together.
const GESTURE_TIME: Duration = Duration::from_millis(600);
const MAX_WAIT: Duration = Duration::from_secs(10);

pub struct TunerLink {
    handle: TunerHandle,
    /// What the tuner last reported.
    pub data: Arc<PanelData>,
    /// Why something that was typed has not been sent, until the panel has reported it.
    pub refusal: Option<String>,
    /// The changes that the tuner has not answered yet, by key, each with whether it has been sent.
    pending: BTreeMap<String, (Number, bool)>,
    requests_sent: u64,
    is_answered: bool,
    sent_at: Instant,
    /// The earlier values of each change, the latest last.
    history: Vec<Vec<Number>>,
    changed_at: Option<Instant>,
    /// The key of the number that a button last pressed, and when.
    pressed: Option<(String, Instant)>,
}

impl TunerLink {
    pub fn new(handle: TunerHandle) -> Self {
        let (data, refusal, pending, requests_sent, history, changed_at, pressed) = Default::default();
        Self {
            handle,
            data,
            refusal,
            pending,
            requests_sent,
            is_answered: true,
            sent_at: Instant::now(),
            history,
            changed_at,
            pressed,
        }
    }

    /// Takes over the unsaved changes and the history of the same vehicle's last drive.
    pub fn continue_from(&mut self, earlier: Self) {
        let changes = earlier
            .data
            .changes
            .iter()
            .cloned()
            .chain(earlier.pending.into_values().map(|(number, _)| number));
        self.pending = changes.map(|number| (number.key.clone(), (number, false))).collect();
        self.history = earlier.history;
        self.flush();
    }

    /// Takes in the tuner's answers, and sends what is due. Call it in each frame.
    pub fn update(&mut self) {
        let state = self.handle.state.read();
        (self.data, self.is_answered) = (state.data.clone(), state.requests_handled == self.requests_sent);
        if self.is_answered {
            self.pending.retain(|_, (_, is_sent)| !*is_sent);
            if self.sent_at.elapsed() >= SEND_INTERVAL {
                self.flush();
            }
        }
    }

    fn flush(&mut self) {
        let unsent = self
            .pending
            .values_mut()
            .filter_map(|(number, is_sent)| (!std::mem::replace(is_sent, true)).then(|| number.clone()));
        unsent.collect::<Vec<_>>().into_iter().for_each(|number| self.send(Request::Set(number)));
    }

    fn send(&mut self, request: Request) {
        self.requests_sent += u64::from(self.handle.requests.send(request).is_ok());
        (self.is_answered, self.sent_at) = (false, Instant::now());
    }

    /// Sends a request to save, after every change.
    pub fn save(&mut self, request: Request) {
        self.flush();
        self.send(request);
    }

    /// Waits until the tuner has answered everything, or for `MAX_WAIT`.
    pub fn wait(&mut self) {
        let start = Instant::now();
        while !self.is_settled() && start.elapsed() < MAX_WAIT {
            std::thread::sleep(Duration::from_millis(5));
            self.update();
        }
    }

    /// Notes a press on the number `key`, and returns whether it is the second of a double press.
    pub fn is_double_press(&mut self, key: &str) -> bool {
        let earlier = self.pressed.replace((key.into(), Instant::now()));
        earlier.is_some_and(|(pressed, at)| pressed == key && at.elapsed() < GESTURE_TIME)
    }

    /// The latest value of one of the vehicle's numbers.
    pub fn value(&self, number: &Number) -> f64 {
        self.pending.get(&number.key).map_or(number.value, |(pending, _)| pending.value)
    }

    /// Gives each number its new value, as one step of the history.
    pub fn set(&mut self, changes: &[(&Number, f64)]) {
        let before: Vec<Number> = changes
            .iter()
            .map(|&(number, _)| Number { value: self.value(number), ..number.clone() })
            .collect();
        if before.iter().zip(changes).all(|(before, change)| before.value == change.1) {
            return;
        }
        let has_same_keys = |last: &Vec<Number>| {
            last.iter().map(|number| &number.key).eq(before.iter().map(|number| &number.key))
        };
        let is_recent = self
            .changed_at
            .replace(Instant::now())
            .is_some_and(|changed_at| changed_at.elapsed() < GESTURE_TIME);
        if !(is_recent && self.history.last().is_some_and(has_same_keys)) {
            self.history.push(before);
        }
        self.pending.extend(
            changes
                .iter()
                .map(|&(number, value)| (number.key.clone(), (Number { value, ..number.clone() }, false))),
        );
    }

    /// The key whose change `undo` would take back.
    pub fn last_change(&self) -> Option<&str> {
        Some(&self.history.last()?.last()?.key)
    }

    pub fn undo(&mut self) {
        self.pending.extend(
            self.history.pop().into_iter().flatten().map(|number| (number.key.clone(), (number, false))),
        );
        self.changed_at = None;
    }

    /// Whether the tuner has answered everything.
    pub fn is_settled(&self) -> bool {
        self.is_answered && self.pending.is_empty()
    }

    pub fn has_unsaved_changes(&self) -> bool {
        self.data.has_unsaved_changes || !self.pending.is_empty()
    }
}
