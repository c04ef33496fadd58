//! Finds, among all that the devices report, the control that someone has moved out and back.

use std::collections::BTreeMap;

use super::{Description, Event};

/// The share of an axis' range that counts as a move.
const MIN_TRAVEL: f64 = 0.15;
/// Within this share of its range, an axis only trembles.
const TREMOR: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    pub device: usize,
    pub code: u16,
    pub rest: f64,
    pub full: f64,
}

#[derive(Default)]
struct Trace {
    first: f64,
    least: f64,
    greatest: f64,
    last: f64,
    /// Where it last truly moved to.
    anchor: f64,
    range: f64,
}

#[derive(Default)]
pub struct Gesture {
    traces: BTreeMap<(usize, u16), Trace>,
    pub button: Option<(usize, u16)>,
}

impl Gesture {
    /// Returns whether that was more than a tremor.
    pub fn take(&mut self, device: usize, description: &Description, event: Event) -> bool {
        let (code, value) = match event {
            Event::Axis(code, value) => (code, f64::from(value)),
            Event::Button(code, is_down) => {
                self.button = self.button.or(is_down.then_some((device, code)));
                return false;
            }
        };
        let Some(axis) = description.axes.iter().find(|axis| axis.code == code) else { return false };
        let range = (f64::from(axis.max) - f64::from(axis.min)).max(1.0);
        let trace = self.traces.entry((device, code)).or_insert(Trace {
            first: value,
            least: value,
            greatest: value,
            last: value,
            anchor: value,
            range,
        });
        (trace.least, trace.greatest, trace.last) =
            (trace.least.min(value), trace.greatest.max(value), value);
        let has_moved = (value - trace.anchor).abs() > TREMOR * range;
        if has_moved {
            trace.anchor = value;
        }
        has_moved
    }

    /// The longest, among the axes that have come back.
    pub fn stroke(&self) -> Option<Stroke> {
        let strokes = self.traces.iter().filter_map(|(&(device, code), trace)| {
            let rest = trace.last;
            let full = if rest - trace.least > trace.greatest - rest { trace.least } else { trace.greatest };
            let travel = (full - rest).abs();
            let is_whole = travel > MIN_TRAVEL * trace.range && (trace.first - rest).abs() < travel / 2.0;
            is_whole.then_some((travel / trace.range, Stroke { device, code, rest, full }))
        });
        strokes.max_by(|a, b| a.0.total_cmp(&b.0)).map(|longest| longest.1)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Reading;
    use super::*;

    #[test]
    fn a_pedal_counts_once_it_is_back_and_a_trembling_one_never() {
        let axes = [0, 1].map(|code| Reading { code, value: 0, min: 0, max: 255 }).into();
        let pedals = Description {
            id: String::new(),
            name: String::new(),
            axes,
            pressed: Vec::new(),
            has_force: false,
            is_pad: false,
        };
        let mut gesture = Gesture::default();
        let mut after = |code, values: &[i32]| {
            let moves =
                values.iter().filter(|&&value| gesture.take(0, &pedals, Event::Axis(code, value))).count();
            (moves, gesture.stroke().map(|stroke| (stroke.code, stroke.rest, stroke.full)))
        };
        assert_eq!(after(0, &[128, 130, 127, 128]), (0, None));
        assert_eq!(after(1, &[240, 100, 3]), (2, None));
        assert_eq!(after(1, &[150, 255]), (2, Some((1, 255.0, 3.0))));
    }
}
