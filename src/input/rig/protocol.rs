//! Splits the rig's byte stream into messages and decodes them, and encodes replies, in the configured
//! framing.

use arrayvec::ArrayVec;

use super::spec::Framing;
use super::{Feedback, RigSpec, RigState, binary, text};

/// The maximum length of a message, in bytes. Longer ones are rejected.
const MAX_MESSAGE_LENGTH: usize = 256;

impl Feedback {
    /// The reply's bytes. The text and CSV framings share the text reply.
    pub fn encode(&self, framing: Framing) -> Vec<u8> {
        if framing == Framing::Binary { binary::reply(self) } else { text::reply(self) }
    }
}

/// An incremental decoder of the rig's messages. It never allocates.
#[derive(Default)]
pub struct Decoder {
    spec: RigSpec,
    /// The bytes of the current message so far.
    message: ArrayVec<u8, MAX_MESSAGE_LENGTH>,
    /// Whether the current message must be rejected, because it is too long or may be missing its start.
    is_corrupt: bool,
    pub state: RigState,
    /// The number of valid messages so far.
    pub accepted: u64,
    /// The number of invalid messages so far. Blank ones are not counted.
    pub rejected: u64,
}

impl Decoder {
    pub fn new(spec: RigSpec) -> Self {
        let mut decoder = Self { spec, ..Self::default() };
        decoder.restart();
        decoder
    }

    /// Consumes one byte, and returns whether it completed a valid message.
    pub fn push_byte(&mut self, byte: u8) -> bool {
        let is_binary = self.spec.framing == Framing::Binary;
        if !if is_binary { byte == 0 } else { byte == b'\n' || byte == b'\r' } {
            self.is_corrupt |= self.message.try_push(byte).is_err();
            return false;
        }
        let (mut message, is_corrupt) = (self.message.take(), std::mem::take(&mut self.is_corrupt));
        if message.is_empty() || (!is_binary && !is_corrupt && message.trim_ascii().is_empty()) {
            return false;
        }
        let state = self.parse(&mut message).filter(|_| !is_corrupt);
        self.state = state.unwrap_or(self.state);
        *if state.is_some() { &mut self.accepted } else { &mut self.rejected } += 1;
        state.is_some()
    }

    /// Discards any partial message. Call it for a newly opened port, whose stream may start mid-message.
    pub fn restart(&mut self) {
        self.message.clear();
        // A CSV line that lacks its start can still parse (`23,0,0` from `1023,0,0`), so drop the first.
        self.is_corrupt = self.spec.framing == Framing::Csv;
    }

    fn parse(&self, message: &mut [u8]) -> Option<RigState> {
        match self.spec.framing {
            Framing::Text => text::parse_key_values(std::str::from_utf8(message).ok()?, self.state),
            Framing::Csv => text::parse_csv(std::str::from_utf8(message).ok()?, &self.spec, self.state),
            Framing::Binary => binary::parse(message, self.state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocations::count_allocations;
    use crate::input::axis::AxisSpec;
    use crate::vehicle::DriverInput;
    use crate::vehicle::Gear;

    impl Decoder {
        fn feed(&mut self, bytes: &[u8]) -> bool {
            bytes.iter().filter(|&&byte| self.push_byte(byte)).count() > 0
        }
    }

    fn decoder_for(framing: Framing) -> Decoder {
        let pedal = AxisSpec { control: "throttle".into(), source: 1, rest: 1000.0, ..AxisSpec::default() };
        Decoder::new(RigSpec {
            framing,
            columns: 3,
            seq_column: Some(0),
            axis: vec![pedal],
            ..RigSpec::default()
        })
    }

    #[test]
    fn csv_lines_are_accepted_only_if_complete_and_with_the_right_column_count() {
        let mut decoder = decoder_for(Framing::Csv);
        assert!(!decoder.feed(b"7,0,0\n8,0\n9,0,0,0\n10,nan,0\n"), "the first line may lack its start");
        assert!(decoder.feed(b"11, 750, 3,\r\n"));
        assert_eq!((decoder.state.input.throttle, decoder.state.seq, decoder.rejected), (0.25, Some(11), 4));
    }

    #[test]
    fn a_binary_frame_is_read_unless_any_one_bit_of_it_is_wrong() {
        // The catalogue's check value for CRC-16/IBM-3740 is 0x29B1.
        assert_eq!(binary::frame(b"123456789"), b"\x0c123456789\xb1\x29\0");
        let (mut decoder, frame) =
            (decoder_for(Framing::Binary), binary::frame(&[5, 0x01, 0x80, 51, 0, 255, 0xff]));
        for bit in 0..8 * (frame.len() - 1) {
            let mut damaged = frame.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(!decoder.feed(&damaged), "{bit}");
        }
        assert!(frame.len() == 11 && decoder.feed(&frame));
        let input = DriverInput {
            steering: -1.0,
            throttle: 0.2,
            clutch: 1.0,
            gear: Gear::Reverse,
            ..DriverInput::default()
        };
        assert_eq!(decoder.state, RigState { input, wheel: -1.0, seq: Some(5) });
        let reply = Feedback { seq: 258, torque: -0.01, speed: 2.56, engine_rpm: 2910.0, gear: -1 };
        assert_eq!(reply.encode(Framing::Binary), binary::frame(&[2, 0xff, 0xff, 0, 1, 29, 0xff]));
    }

    #[test]
    fn a_million_damaged_messages_in_each_framing_allocate_nothing_and_leave_the_input_in_range() {
        let mut rng = fastrand::Rng::with_seed(6);
        for (framing, good) in [
            (Framing::Text, b"steering=-0.5e0 throttle=0.75 gear=3 seq=12\n".to_vec()),
            (Framing::Csv, b"12,5e2,3\n".to_vec()),
            (Framing::Binary, binary::frame(&[1, 0, 0x80, 4, 5, 6, 0x80, 8])),
        ] {
            let mut decoder = decoder_for(framing);
            let allocations = count_allocations(|| {
                for _ in 0..1_000_000 {
                    let damage = rng.f32().powi(3);
                    for &byte in &good {
                        let noise =
                            if rng.bool() { rng.u8(..) } else { rng.choice(*b"-e9=,. nainf").unwrap() };
                        decoder.push_byte(if rng.f32() < damage { noise } else { byte });
                    }
                    assert_eq!(decoder.state.input, decoder.state.input.clamped());
                }
            });
            assert!(
                allocations == 0 && decoder.accepted > 100_000 && decoder.rejected > 100_000,
                "{framing:?}"
            );
        }
    }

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
        assert_eq!(decoder.state, RigState { input, wheel: -0.25, seq: Some(7) });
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
