//! Splits the rig's byte stream into messages and decodes them, and encodes replies, in the configured
//! framing.

use arrayvec::ArrayVec;

use super::keys::{Draft, Key, KeyFaults, Keys, Lockstep};
use super::message::{Feedback, RigState, SAVE_SLOTS};
use super::spec::{Framing, RigSpec};
use super::{binary, text};
use crate::vehicle::DriverInput;

/// The maximum length of a message, in bytes. Longer ones are rejected.
const MAX_MESSAGE_LENGTH: usize = 4096;

impl Feedback {
    /// The reply's bytes. The text and CSV framings share the text reply.
    pub fn encode(&self, spec: &RigSpec) -> Vec<u8> {
        if spec.framing == Framing::Binary { binary::reply(self) } else { text::reply(self, spec) }
    }
}

/// An incremental decoder of the rig's messages. It never allocates once it is built.
pub struct Decoder {
    spec: RigSpec,
    keys: Keys,
    /// The name and the key of each item of the profile's `send` list.
    send: Vec<(String, Key)>,
    /// The bytes of the current message so far.
    message: ArrayVec<u8, MAX_MESSAGE_LENGTH>,
    /// Whether the current message must be rejected, because it is too long or may be missing its start.
    is_corrupt: bool,
    draft: Draft,
    pub state: RigState,
    /// The lockstep keys of the last valid message.
    pub lockstep: Lockstep,
    /// The newest value of each input that a message has named since this list was last drained, oldest first.
    pub writes: Vec<(usize, Option<f64>)>,
    /// The controls as they were at each `save`.
    saved: [Option<DriverInput>; SAVE_SLOTS],
    pub faults: KeyFaults,
    /// The number of valid messages so far.
    pub accepted: u64,
    /// The number of invalid messages so far. Blank ones are not counted.
    pub rejected: u64,
}

impl Decoder {
    /// It fails with the first name in the profile's `send` list that is not among `keys`.
    pub fn new(spec: RigSpec, keys: Keys) -> Result<Self, String> {
        let send =
            spec.send.iter().map(|name| keys.find_for_frame(name).map(|key| (name.clone(), key)).ok_or(name));
        Ok(Self {
            send: send.collect::<Result<_, _>>()?,
            message: ArrayVec::new(),
            is_corrupt: false,
            draft: Draft { writes: Vec::with_capacity(MAX_MESSAGE_LENGTH / 4), ..Draft::default() },
            state: RigState::default(),
            lockstep: Lockstep::default(),
            writes: Vec::with_capacity(keys.inputs.len()),
            saved: Default::default(),
            faults: KeyFaults::default(),
            accepted: 0,
            rejected: 0,
            spec,
            keys,
        })
    }

    /// The byte that ends a message.
    pub fn terminator(&self) -> u8 {
        if self.spec.framing == Framing::Binary { 0 } else { b'\n' }
    }

    /// Consumes one byte, and returns whether it completed a valid message.
    pub fn push_byte(&mut self, byte: u8) -> bool {
        let is_binary = self.spec.framing == Framing::Binary;
        if byte != self.terminator() && (is_binary || byte != b'\r') {
            self.is_corrupt |= self.message.try_push(byte).is_err();
            return false;
        }
        let is_corrupt = std::mem::take(&mut self.is_corrupt);
        let is_blank =
            self.message.is_empty() || (!is_binary && !is_corrupt && self.message.trim_ascii().is_empty());
        let is_valid = !is_blank && !is_corrupt && self.decode().is_some();
        self.message.clear();
        *if is_valid { &mut self.accepted } else { &mut self.rejected } += u64::from(!is_blank);
        is_valid
    }

    /// Discards any partial message. Call it for a newly opened serial port, whose stream may start mid-message.
    pub fn restart(&mut self) {
        self.message.clear();
        // A CSV line that lacks its start can still parse (`23,0,0` from `1023,0,0`), so drop the first.
        self.is_corrupt = self.spec.framing == Framing::Csv;
    }

    /// Parses the complete message, and takes in its contents if it is valid.
    fn decode(&mut self) -> Option<()> {
        self.parse(self.state.input)?;
        // A reset or a restore also sets the controls that its message omits, so that message is read again.
        let (lockstep, mut before) = (self.draft.lockstep, self.state.input);
        if lockstep.resets || lockstep.restore.is_some() {
            let Some(restored) =
                lockstep.restore.map_or(Some(DriverInput::default()), |slot| self.saved[slot])
            else {
                self.faults.bad_values.add("restore");
                return None;
            };
            before = restored;
            let counted = std::mem::take(&mut self.faults);
            self.parse(before)?;
            self.faults = counted;
        }
        lockstep.save.into_iter().for_each(|slot| self.saved[slot] = Some(before));
        (self.state, self.lockstep) = (self.draft.state, lockstep);
        let released =
            self.keys.steering_angles().filter(|_| self.draft.steers_by_fraction).map(|index| (index, None));
        for write in released.chain(self.draft.writes.drain(..)) {
            self.writes.retain(|earlier| earlier.0 != write.0);
            self.writes.push(write);
        }
        Some(())
    }

    /// Parses the message into `draft`, with `input` as the controls before it.
    fn parse(&mut self, input: DriverInput) -> Option<()> {
        let (draft, faults) = (&mut self.draft, &mut self.faults);
        (draft.state, draft.lockstep, draft.steers_by_fraction) =
            (RigState { input, ..self.state }, Lockstep::default(), false);
        draft.writes.clear();
        let line = || std::str::from_utf8(&self.message).ok();
        match self.spec.framing {
            Framing::Text => text::parse_key_values(line()?, &self.keys, draft, faults),
            Framing::Csv => {
                text::parse_csv(line()?, &self.spec, draft.state).map(|state| draft.state = state)
            }
            Framing::Binary => binary::parse(&mut self.message.clone(), &self.send, draft, faults),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocations::count_allocations;
    use crate::input::axis::AxisSpec;
    use crate::vehicle::Gear;

    impl Decoder {
        fn feed(&mut self, bytes: &[u8]) -> bool {
            bytes.iter().filter(|&&byte| self.push_byte(byte)).count() > 0
        }
    }

    fn decoder_for(framing: Framing) -> Decoder {
        let pedal = AxisSpec { control: "throttle".into(), source: 1, rest: 1000.0, ..AxisSpec::default() };
        let spec =
            RigSpec { framing, columns: 3, seq_column: Some(0), axis: vec![pedal], ..RigSpec::default() };
        let mut decoder = Decoder::new(spec, Keys::default()).unwrap();
        decoder.restart();
        decoder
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
        let reply = Feedback {
            seq: 258,
            torque: -0.01,
            speed: 2.56,
            engine_rpm: 2910.0,
            gear: -1,
            ..Feedback::default()
        };
        assert_eq!(reply.encode(&decoder.spec), binary::frame(&[2, 0xff, 0xff, 0, 1, 29, 0xff]));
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
        let mut decoder = decoder_for(Framing::Text);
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
        let mut decoder = decoder_for(Framing::Text);
        let endless = format!("throttle=1{}\n", " ".repeat(5000));
        for line in
            [b"\xff\xfeboot\n", &b"throttle=1 brake=nan\n"[..], b"ready\n", b"horn=1\n", endless.as_bytes()]
        {
            assert!(!decoder.feed(line));
        }
        assert_eq!((decoder.state, decoder.rejected), (RigState::default(), 5));
    }
}
