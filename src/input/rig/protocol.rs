//! The rig's text protocol: one message a line, of `key=value` words.

use arrayvec::ArrayVec;

use crate::vehicle::{CONTROLS, Dashboard, DriverInput, Gear};

const LONGEST_LINE: usize = 256;

/// All that the rig has said so far. A key that a message leaves out keeps its value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RigState {
    pub input: DriverInput,
    pub seq: Option<u64>,
}

#[derive(Default)]
pub struct Decoder {
    line: ArrayVec<u8, LONGEST_LINE>,
    is_overlong: bool,
    pub state: RigState,
    pub accepted: u64,
    pub rejected: u64,
}

impl Decoder {
    /// Returns whether the bytes completed at least one good message.
    pub fn feed(&mut self, bytes: &[u8]) -> bool {
        let before = self.accepted;
        for &byte in bytes {
            if byte == b'\n' || byte == b'\r' {
                self.end_line();
            } else {
                self.is_overlong |= self.line.try_push(byte).is_err();
            }
        }
        self.accepted > before
    }

    /// Forgets a line that a lost link has cut short.
    pub fn drop_partial_line(&mut self) {
        self.line.clear();
        self.is_overlong = false;
    }

    fn end_line(&mut self) {
        if !self.line.trim_ascii().is_empty() {
            let text = std::str::from_utf8(&self.line).ok().filter(|_| !self.is_overlong);
            match text.and_then(|text| parse(text, self.state)) {
                Some(state) => (self.state, self.accepted) = (state, self.accepted + 1),
                None => self.rejected += 1,
            }
        }
        self.drop_partial_line();
    }
}

/// A line counts whole or not at all, since damage to one word casts doubt on the rest.
fn parse(line: &str, mut state: RigState) -> Option<RigState> {
    let mut knows_a_key = false;
    for word in line.split_ascii_whitespace() {
        let (key, value) = word.split_once('=')?;
        if let Some(control) = CONTROLS.iter().find(|control| control.name == key) {
            let number = value.parse().ok().filter(|number: &f64| number.is_finite())?;
            // A potentiometer's ends are never exact.
            *(control.field)(&mut state.input) = number.clamp(control.least, 1.0);
        } else if key == "gear" {
            state.input.gear = Gear::parse(value)?;
        } else if key == "seq" {
            state.seq = Some(value.parse().ok()?);
        } else {
            continue;
        }
        knows_a_key = true;
    }
    knows_a_key.then_some(state)
}

/// What the host tells the rig.
#[derive(Clone, Copy, Debug, Default)]
pub struct Feedback {
    /// The last that a step has applied.
    pub seq: u64,
    pub dashboard: Dashboard,
}

impl Feedback {
    pub fn line(&self) -> String {
        let Dashboard { steering_torque: torque, speed, engine_rpm, gear, .. } = self.dashboard;
        // Adding zero turns a rounded -0 into 0.
        let [torque, speed] = [torque, speed].map(|value| (value * 100.0).round() / 100.0 + 0.0);
        format!("seq={} torque={torque:.2} speed={speed:.2} rpm={engine_rpm:.0} gear={gear}\n", self.seq)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_left_out_keeps_its_value_across_split_lines() {
        let mut decoder = Decoder::default();
        assert!(!decoder.feed(b"steering=-0.25 thr"));
        assert!(decoder.feed(b"ottle=0.6 seq=7\r\nbrake=1.02 gear=R horn=1\n"));
        let input = DriverInput {
            steering: -0.25,
            throttle: 0.6,
            brake: 1.0,
            gear: Gear::Reverse,
            ..DriverInput::default()
        };
        assert_eq!(decoder.state, RigState { input, seq: Some(7) });
    }

    #[test]
    fn noise_changes_nothing_and_is_counted() {
        let mut decoder = Decoder::default();
        let endless = format!("throttle=1{}\n", " ".repeat(1000));
        for line in
            [b"\xff\xfeboot\n", &b"throttle=1 brake=nan\n"[..], b"ready\n", b"horn=1\n", endless.as_bytes()]
        {
            assert!(!decoder.feed(line));
        }
        assert_eq!((decoder.state, decoder.rejected), (RigState::default(), 5));
    }
}
