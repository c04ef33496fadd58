//! Detects, for a calibration, which axis the user has moved out and back, or which button they pressed.

use std::collections::BTreeMap;

use super::{DeviceInfo, Event};

/// The fraction of its range that an axis must travel to count as a stroke.
const MIN_TRAVEL: f64 = 0.15;
/// A change within this fraction of an axis' range is noise.
const NOISE_THRESHOLD: f64 = 0.02;

/// A movement of one axis from rest to an extreme and back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    /// The index of the device, as given to `GestureDetector::handle_event`.
    pub device: usize,
    /// The evdev axis code.
    pub code: u16,
    /// The raw reading that the axis returned to.
    pub rest: f64,
    /// The raw reading farthest from `rest`.
    pub full: f64,
}

/// A summary of one axis' raw readings so far.
#[derive(Default)]
struct AxisTrace {
    first: f64,
    min: f64,
    max: f64,
    last: f64,
    /// The reading at the last change that exceeded the noise threshold.
    anchor: f64,
    /// The width of the range that the device declares for the axis.
    range: f64,
}

/// Accumulates the events of all devices while the user answers one calibration prompt.
#[derive(Default)]
pub struct GestureDetector {
    /// The readings so far, by device index and axis code.
    traces: BTreeMap<(usize, u16), AxisTrace>,
    /// The device index and key code of the first button that was pressed.
    pub button: Option<(usize, u16)>,
}

impl GestureDetector {
    /// Records an event, and returns whether it moved an axis by more than the noise threshold.
    pub fn handle_event(&mut self, device: usize, description: &DeviceInfo, event: Event) -> bool {
        let (code, value) = match event {
            Event::Axis(code, value) => (code, f64::from(value)),
            Event::Button(code, is_down) => {
                self.button = self.button.or(is_down.then_some((device, code)));
                return false;
            }
        };
        let Some(axis) = description.axes.iter().find(|axis| axis.code == code) else { return false };
        let range = (f64::from(axis.max) - f64::from(axis.min)).max(1.0);
        let trace = self.traces.entry((device, code)).or_insert(AxisTrace {
            first: value,
            min: value,
            max: value,
            last: value,
            anchor: value,
            range,
        });
        (trace.min, trace.max, trace.last) = (trace.min.min(value), trace.max.max(value), value);
        let has_moved = (value - trace.anchor).abs() > NOISE_THRESHOLD * range;
        if has_moved {
            trace.anchor = value;
        }
        has_moved
    }

    /// The longest stroke relative to its axis' range, among the axes that have returned towards their start.
    pub fn stroke(&self) -> Option<Stroke> {
        let strokes = self.traces.iter().filter_map(|(&(device, code), trace)| {
            let rest = trace.last;
            let full = if rest - trace.min > trace.max - rest { trace.min } else { trace.max };
            let travel = (full - rest).abs();
            let is_complete = travel > MIN_TRAVEL * trace.range && (trace.first - rest).abs() < travel / 2.0;
            is_complete.then_some((travel / trace.range, Stroke { device, code, rest, full }))
        });
        strokes.max_by(|a, b| a.0.total_cmp(&b.0)).map(|longest| longest.1)
    }
}

#[cfg(test)]
mod tests {
    use super::super::AxisInfo;
    use super::*;

    #[test]
    fn a_stroke_is_detected_once_the_pedal_returns_and_noise_is_ignored() {
        let axes = [0, 1].map(|code| AxisInfo { code, value: 0, min: 0, max: 255 }).into();
        let pedals = DeviceInfo {
            id: String::new(),
            name: String::new(),
            axes,
            pressed: Vec::new(),
            has_force: false,
            is_pad: false,
        };
        let mut gesture = GestureDetector::default();
        let mut after = |code, values: &[i32]| {
            let moves = values
                .iter()
                .filter(|&&value| gesture.handle_event(0, &pedals, Event::Axis(code, value)))
                .count();
            (moves, gesture.stroke().map(|stroke| (stroke.code, stroke.rest, stroke.full)))
        };
        assert_eq!(after(0, &[128, 130, 127, 128]), (0, None));
        assert_eq!(after(1, &[240, 100, 3]), (2, None));
        assert_eq!(after(1, &[150, 255]), (2, Some((1, 255.0, 3.0))));
    }
}
