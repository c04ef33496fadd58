use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checksum::{Checksum, Method};
use super::field::Bits;
use super::frame::{Frame, FrameId};
use super::receiver::Receiver;
use super::slcan::{self, Arrival, Decoder};
use super::transmitter::Transmitter;
use super::*;
use crate::allocations::count_allocations;
use crate::files::{Bundle, FileName, InputError, Location};
use crate::math::testing::assert_near;
use crate::vehicle::CONTROLS;
use crate::{Scenario, Simulation};

const DBC: &str = r#"VERSION ""
NS_ :
    CM_
    BA_
BS_:
BU_: CAR ECU
BO_ 2147484161 MOTION: 8 CAR
 SG_ SPEED : 7|16@0+ (0.01,-67.67) [0|0] "km/h" ECU
 SG_ HEIGHT : 16|12@1- (0.001,1) [0|0] "m" ECU
 SG_ MODE : 28|4@1+ (1,0) [0|0] "" ECU
 SG_ SPARE : 32|8@1+ (1,0) [0|0] "" ECU
 SG_ COUNT : 48|4@1+ (1,0) [0|0] "" ECU
 SG_ SUM : 56|8@1+ (1,0) [0|0] "" ECU
BO_ 48 PAGES: 3 CAR
 SG_ PAGE M : 0|2@1+ (1,0) [0|0] "" ECU
 SG_ FIRST m1 : 8|16@1+ (1,0) [0|0] "rpm" ECU
 SG_ SECOND m2 : 8|16@1+ (0.1,0) [0|0] "mph" ECU
BO_ 16 COMMAND: 5 ECU
 SG_ ANGLE : 7|16@0- (0.1,0) [0|0] "deg" CAR
 SG_ PEDAL : 16|8@1+ (0.5,0) [0|0] "%" CAR
 SG_ ACTIVE : 24|1@1+ (1,0) [0|0] "" CAR
 SG_ COUNT : 28|4@1+ (1,0) [0|0] "" CAR
 SG_ SUM : 32|8@1+ (1,0) [0|0] "" CAR
CM_ BO_ 16 "A comment that runs on,
BO_ and lacks its semicolon"
BA_ "GenMsgCycleTime" BO_ 2147484161 20;
BA_ "GenSigStartValue" SG_ 2147484161 SPARE 90;
"#;

const MAP: &str = r#"dbc = "car.dbc"
[[send]]
message = "MOTION"
signals = { SPEED = "vx", HEIGHT = "z" }
values = { MODE = 5 }
counter = "COUNT"
checksum = { signal = "SUM", method = "xor" }
[[send]]
message = "PAGES"
cycle = "10 ms"
signals = { FIRST = "engine_rpm", SECOND = "vx" }
[[receive]]
message = "COMMAND"
cycle = 0.05
signals = { ANGLE = "steering_wheel", PEDAL = "throttle" }
values = { ACTIVE = 1 }
counter = "COUNT"
checksum = { signal = "SUM", method = "sum" }
"#;

fn sedan() -> Simulation {
    Simulation::new(&Scenario::open_with("test-pad", &["initial_speed=20"]).unwrap(), 1000.0).unwrap()
}

fn plan(dbc: &str, map: &str, simulation: &Simulation) -> Result<Plan, InputError> {
    let file = |name: &str, text: &str| {
        (FileName { is_builtin: false, path: name.into() }, Arc::new(text.as_bytes().to_vec()))
    };
    let bundle = Bundle::sealed([file("car.dbc", dbc), file("map.toml", map)].into());
    Plan::new(Some(&Location::disk("map.toml").with_bundle(&bundle)), None, simulation)
}

/// A frame of `COMMAND` with a right checksum.
fn command(angle: i16, pedal: u8, is_active: bool, count: u8) -> Frame {
    let [high, low] = angle.to_be_bytes();
    let bytes = [high, low, pedal, count << 4 | u8::from(is_active)];
    Frame::new(
        FrameId { number: 16, is_extended: false },
        &[&bytes[..], &[bytes.iter().fold(0, |sum, byte| byte.wrapping_add(sum))]].concat(),
    )
    .unwrap()
}

#[test]
fn messages_go_at_their_cycles_with_both_byte_orders_pages_counters_and_checksums() {
    let (simulation, stats, mut frames) = (sedan(), BusStats::default(), Vec::with_capacity(1000));
    let value = |name: &str| simulation.value(simulation.signal_id(name).unwrap());
    let mut transmitter = Transmitter::new(plan(DBC, MAP, &simulation).unwrap().sent);
    let run = || {
        (1..=1000).for_each(|step| {
            transmitter.advance(0.001, &simulation, &stats, |frame, _| frames.push((step, frame)))
        })
    };
    assert_eq!(count_allocations(run), 0);
    let (motion, pages): (Vec<_>, Vec<_>) =
        frames.into_iter().partition(|(_, frame)| frame.id == FrameId { number: 513, is_extended: true });
    assert!(
        motion.iter().map(|it| it.0).eq((1..=50).map(|cycle| 20 * cycle))
            && pages.iter().map(|it| it.0).eq((1..=100).map(|cycle| 10 * cycle))
    );
    for (index, (_, Frame { data, .. })) in (0..).zip(motion) {
        assert_near(
            f64::from(u16::from_be_bytes([data[0], data[1]])) * 0.01 - 67.67,
            value("vx") * 3.6,
            0.005,
        );
        assert_near(
            f64::from(i16::from_le_bytes([data[2], data[3]]) << 4 >> 4) * 0.001 + 1.0,
            value("z"),
            0.0005,
        );
        assert_eq!(
            [data[3] >> 4, data[4], data[6], data.iter().fold(0, |all, byte| all ^ byte)],
            [5, 90, index % 16, 0]
        );
    }
    for (index, (_, Frame { data, length, .. })) in (0..).zip(pages) {
        let expected = if index % 2 == 0 { value("engine_rpm") } else { value("vx") / 0.044704 };
        assert_eq!((length, data[0]), (3, 1 + index % 2));
        assert_near(u16::from_le_bytes([data[1], data[2]]).into(), expected, 0.5);
    }
}

#[test]
fn checksums_give_their_published_values() {
    // "123456789" is the check message of the catalogue of CRCs.
    let frame = Frame::new(FrameId::default(), b"3456789\0").unwrap();
    let of = |method, bits, prefix: &[u8], frame: &Frame| {
        Checksum { bits, method, prefix: prefix.into(), suffixes: Vec::new() }.of(frame, 0)
    };
    let last_byte = Bits::new(56, 8, false, 8).unwrap();
    assert_eq!(
        [Method::Crc8SaeJ1850, Method::Crc8SaeJ1850Zero, Method::Crc8Autosar]
            .map(|method| of(method, last_byte, b"12", &frame)),
        [0x4b, 0x37, 0xdf]
    );
    let frame =
        Frame::new(FrameId { number: 0x2e4, is_extended: false }, &[0x80, 0x01, 0x02, 0x00, 0x3f]).unwrap();
    assert_eq!(
        of(Method::Toyota, Bits::new(39, 8, true, 5).unwrap(), &[], &frame),
        (0x02 + 0xe4 + 5 + 0x83) % 256
    );
    assert_eq!(
        of(Method::Honda, Bits::new(35, 4, true, 5).unwrap(), &[], &frame),
        8 + 32 - (2 + 14 + 4) - (8 + 1 + 2 + 3)
    );
}

#[test]
fn only_a_sound_and_fresh_frame_sets_inputs_and_feeds_the_watchdog() {
    let (stats, now) = (BusStats::default(), Instant::now());
    let mut receiver = Receiver::new(plan(DBC, MAP, &sedan()).unwrap().received, Duration::from_millis(100));
    assert!(receiver.accept(&command(-900, 50, true, 15), now, &stats));
    assert_near(receiver.inputs.demands[0].unwrap(), -std::f64::consts::FRAC_PI_2, 1e-12);
    assert_near(receiver.inputs.controls.throttle, 0.25, 1e-12);
    let (mut corrupt, later) = (command(0, 200, true, 0), now + Duration::from_millis(50));
    corrupt.data[2] ^= 1;
    for frame in [corrupt, command(0, 200, true, 15), Frame { length: 4, ..command(0, 0, false, 0) }] {
        assert!(!receiver.accept(&frame, later, &stats));
    }
    assert_eq!(receiver.inputs.deadline, Some(now + Duration::from_secs_f64(3.5 * 0.05)));
    assert!(receiver.accept(&command(100, 50, false, 2), later, &stats));
    assert_eq!((receiver.inputs.demands[0], receiver.inputs.controls.throttle), (None, 0.0));
    assert_eq!(
        [&stats.bad_frames, &stats.bad_checksums, &stats.repeated_counters, &stats.missed_frames]
            .map(|it| it.get()),
        [3, 1, 1, 2]
    );
}

#[test]
fn a_million_damaged_frames_allocate_nothing_and_leave_every_input_in_range() {
    let (mut simulation, stats, now, mut random) =
        (sedan(), BusStats::default(), Instant::now(), fastrand::Rng::with_seed(25));
    let plans = Plan::new(None, None, &simulation).unwrap().received;
    let ids: Vec<FrameId> = plans.iter().map(|plan| plan.pages[0].id).collect();
    let (mut receiver, mut decoder, mut line) =
        (Receiver::new(plans, Duration::from_secs(1)), Decoder::default(), Vec::with_capacity(256));
    let demands: Vec<_> = receiver.demands.iter().map(|name| simulation.signal_id(name).unwrap()).collect();
    let flood = || {
        for round in 0..1_000_000 {
            line.clear();
            slcan::encode(
                &Frame::new(ids[random.usize(..ids.len())], &random.u32(..).to_le_bytes()).unwrap(),
                &mut line,
            );
            let at = random.usize(..line.len());
            match random.u8(..4) {
                0 => line[at] = random.u8(..),
                1 => line[at] = b"0123456789ABCDEF"[random.usize(..16)],
                2 => _ = line.remove(at),
                _ => (0..random.usize(1..40)).for_each(|_| line.insert(at, random.u8(..))),
            }
            for arrival in line.iter().filter_map(|&byte| decoder.push(byte)) {
                match arrival {
                    Arrival::Frame(frame) => _ = receiver.accept(&frame, now, &stats),
                    _ => stats.bad_frames.add(1),
                }
            }
            assert!(
                CONTROLS.iter().all(|it| (it.min..=1.0).contains((it.field)(&mut receiver.inputs.controls)))
            );
            for (&id, value) in demands.iter().zip(&receiver.inputs.demands).filter(|_| round % 1000 == 0) {
                assert!(value.is_none_or(|value| value.is_finite() && simulation.hold(id, value).is_ok()));
            }
        }
    };
    assert_eq!(count_allocations(flood), 0);
    assert!(stats.received.get() > 100_000 && stats.bad_frames.get() > 500_000);
    simulation.for_each_written(|index, value| {
        assert!(simulation.signals()[index].range.is_some_and(|[min, max]| (min..=max).contains(&value)))
    });
}

#[test]
fn the_default_messages_of_every_vehicle_carry_each_signal_and_leave_room_on_the_bus() {
    for name in crate::files::Kind::Vehicle.names() {
        let simulation = Simulation::unsettled(
            &Scenario::open_with("test-pad", &[format!("vehicle={name}")]).unwrap(),
            1000.0,
        )
        .unwrap();
        let plan = Plan::new(None, None, &simulation).unwrap();
        let [sent, received] =
            [&plan.sent, &plan.received].map(|plans| plans.iter().flat_map(|plan| &plan.bindings).count());
        assert_eq!(
            [sent, received],
            [
                simulation.output_names().len(),
                simulation.signals().iter().filter(|it| it.range.is_some()).count()
            ]
        );
        assert!(plan.load() <= 0.6 && plan.sent[0].cycle == Some(0.01), "{name}");
    }
    assert!(
        Plan::new(None, Some(125_000), &sedan())
            .err()
            .unwrap()
            .message()
            .contains("but the bus has 125 kbit/s")
    );
}

#[test]
fn a_bad_dbc_or_map_names_its_line_and_the_signal() {
    let simulation = sedan();
    for (from, to, place, words) in [
        ("7|16@0+ (0.01", "7|16@2+ (0.01", "car.dbc:8", "`SPEED`"),
        ("16|12@1-", "60|12@1-", "car.dbc:9", "`HEIGHT` of `MOTION` does not lie within"),
        ("(0.001,1)", "(0,1)", "car.dbc:9", "`HEIGHT` of `MOTION` has a factor of 0"),
        (
            "28|4@1+ (1,0) [0|0] \"\" ECU",
            "26|4@1+ (1,0) [0|0] \"\" ECU",
            "car.dbc:10",
            "`MODE` of `MOTION` overlaps",
        ),
        ("PAGE M", "PAGE", "car.dbc:16", "`FIRST` of `PAGES` is multiplexed"),
        ("PAGES: 3", "PAGES: 64", "car.dbc:14", "CAN FD"),
        ("\"km/h\"", "\"bar\"", "map.toml:4", "`scale.SPEED`"),
        ("SPEED = ", "SPEEED = ", "map.toml:4", "did you mean `SPEED`"),
        ("\"engine_rpm\"", "\"engine_rmp\"", "map.toml:11", "`FIRST`: unknown signal `engine_rmp`"),
        ("\"throttle\"", "\"side_slip\"", "map.toml:15", "`PEDAL`: `side_slip` is an output"),
        ("cycle = 0.05", "cycle = 50", "map.toml:14", "\"50 ms\""),
        (
            "\"throttle\" }",
            "\"steering_wheel\" }\nscale.PEDAL = 1",
            "map.toml:15",
            "`steering_wheel` is received twice",
        ),
        ("MODE = 5", "MODE = 16", "map.toml:5", "`MODE` cannot hold 16"),
        ("cycle = \"10 ms\"", "", "map.toml:9", "no cycle time"),
        ("\"10 ms\"", "\"0.5 ms\"", "map.toml:9", "one step"),
    ] {
        let error = plan(&DBC.replace(from, to), &MAP.replace(from, to), &simulation).err().expect(to);
        assert!(error.place().unwrap().starts_with(place) && error.message().contains(words), "{error}");
    }
}

#[test]
fn a_mutated_dbc_is_read_or_refused_with_a_place() {
    let (simulation, mut random, mut refused) = (sedan(), fastrand::Rng::with_seed(7), 0);
    for _ in 0..1500 {
        let (mut text, at) = (DBC.to_owned(), random.usize(..DBC.len()));
        text.replace_range(
            at..(at + random.usize(..3)).min(DBC.len()),
            ["", "\"", "\n", "9", "99999999999999999999", "-", "M", "1e999"][random.usize(..8)],
        );
        match plan(&text, MAP, &simulation) {
            Ok(plan) => {
                Transmitter::new(plan.sent)
                    .advance(1.0, &simulation, &BusStats::default(), |frame, _| assert!(frame.length <= 8))
            }
            Err(error) => refused += usize::from(!error.place().unwrap().is_empty()),
        }
    }
    assert!((300..1400).contains(&refused), "{refused}");
}

#[test]
fn the_limits_of_a_dbc_file_mark_a_missing_value_and_shorten_a_counter() {
    let dbc =
        DBC.replace("(0.5,0) [0|0]", "(0.5,0) [0|100]").replace("4@1+ (1,0) [0|0]", "4@1+ (1,0) [0|14]");
    let (simulation, stats, now, mut counts) = (sedan(), BusStats::default(), Instant::now(), Vec::new());
    let Plan { sent, received, .. } = plan(&dbc, MAP, &simulation).unwrap();
    let mut receiver = Receiver::new(received, Duration::from_millis(100));
    for (pedal, count, throttle) in [(200, 14, 1.0), (0xff, 0, 0.0)] {
        assert!(receiver.accept(&command(0, pedal, true, count), now, &stats));
        assert_near(receiver.inputs.controls.throttle, throttle, 1e-12);
    }
    assert_eq!(stats.missed_frames.get(), 0);
    let mut transmitter = Transmitter::new(sent[..1].into());
    (0..17)
        .for_each(|_| transmitter.advance(0.02, &simulation, &stats, |frame, _| counts.push(frame.data[6])));
    assert_eq!(counts[13..], [13, 14, 0, 1]);
}

#[test]
fn a_slow_message_does_not_put_off_the_watchdog_of_one_that_has_no_cycle() {
    let map = "dbc = 'car.dbc'\nreceive = [{ message = 'PAGES', cycle = '1 s' }, { message = 'COMMAND', signals.PEDAL = 'throttle' }]";
    let (stats, now, silence) = (BusStats::default(), Instant::now(), Duration::from_millis(100));
    let mut receiver = Receiver::new(plan(DBC, map, &sedan()).unwrap().received, silence);
    for frame in
        [command(0, 200, true, 0), Frame::new(FrameId { number: 48, is_extended: false }, &[0; 3]).unwrap()]
    {
        assert!(receiver.accept(&frame, now, &stats));
    }
    assert_eq!(receiver.inputs.deadline, Some(now + silence));
}
