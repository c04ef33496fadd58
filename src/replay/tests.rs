//! Tests of recording, seeking, verifying, and reading damaged replays.

use std::io::{Read, Seek, Write};
use std::sync::Arc;

use super::inputs::StepRecord;
use super::*;
use crate::sim::{Scenario, Selection};
use crate::vehicle::{DriverInput, Gear};

fn scenario(name: &str, settings: &[&str]) -> Scenario {
    let overrides = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    Scenario::load(&Selection { overrides, ..Selection::default() }, name).unwrap()
}

/// A simulation that is being recorded to a temporary file.
struct Recording {
    simulation: Simulation,
    recorder: Recorder,
    file: std::fs::File,
    /// The state hash at each step, from step 0.
    hashes: Vec<u64>,
}

impl Recording {
    fn start(scenario: &Scenario, engine: u32) -> Self {
        Self::start_with(scenario, |header| header.engine = engine)
    }

    fn start_with(scenario: &Scenario, change: impl FnOnce(&mut messages::Setup)) -> Self {
        let (simulation, file) = (Simulation::new(scenario, 1000.0).unwrap(), tempfile::tempfile().unwrap());
        let mut recorder = Recorder::new(
            file.try_clone().unwrap(),
            "".into(),
            SAMPLE_RATE_HZ,
            &simulation,
            Arc::new(|_, _| {}),
        );
        let mut setup = Setup::new(scenario, &simulation);
        change(&mut Arc::get_mut(&mut setup).unwrap().header);
        recorder.begin(setup, &simulation);
        Self { hashes: vec![simulation.state_hash()], simulation, recorder, file }
    }

    fn drive(&mut self, steps: u32) {
        for _ in 0..steps {
            let input = DriverInput {
                throttle: 0.8,
                steering: 0.3 * libm::sin(self.simulation.time()),
                ..DriverInput::default()
            };
            self.simulation.step(&input).unwrap();
            self.recorder.after_step(&input, &self.simulation);
            self.hashes.push(self.simulation.state_hash());
        }
    }

    fn apply_event(&mut self, event: &Event) {
        self.recorder.before_event(event, &self.simulation);
        event.apply(&mut self.simulation).unwrap();
    }

    /// Returns the bytes of the replay file, and the state hashes.
    fn finish(mut self) -> (Vec<u8>, Vec<u64>) {
        self.recorder.finish(&self.simulation).unwrap();
        let mut bytes = Vec::new();
        self.file.rewind().and_then(|()| self.file.read_to_end(&mut bytes)).unwrap();
        (bytes, self.hashes)
    }
}

fn open(bytes: &[u8]) -> Result<Replay, InputError> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Replay::from_file(file, "drive.mcap".into())
}

/// Records a drive with a throw, a rate change, a rewind, an edit and resets.
fn record_drive_with_events(vehicle: &str) -> (Vec<u8>, Vec<u64>) {
    let name = format!("vehicle={vehicle}");
    let (mut recording, mut saved_state) =
        (Recording::start(&scenario("test-pad", &[&name]), ENGINE), Vec::new());
    recording.drive(1500);
    recording.simulation.save(&mut saved_state);
    recording.apply_event(&Event::Throw { position: [3.0, 0.0, 5.0], velocity: [0.0, 0.0, -9.0] });
    recording.drive(1200);
    recording.apply_event(&Event::Rate(500.0));
    recording.drive(333);
    recording.apply_event(&Event::Rewind(1500));
    recording.simulation.rewind_to(&saved_state);
    recording.drive(900);
    recording.apply_event(&Event::Reset);
    recording.drive(1300);
    let edited = scenario("test-pad", &[&name, "vehicle.chassis.drag_area=9"]);
    let mut simulation = Simulation::unsettled(&edited, 1000.0).unwrap();
    recording.apply_event(&Event::Edit(Setup::new(&edited, &simulation)));
    simulation.transfer_state_from(&recording.simulation);
    recording.simulation = simulation;
    recording.drive(700);
    recording.apply_event(&Event::Reset);
    recording.drive(400);
    recording.finish()
}

#[test]
fn input_encoding_round_trips_bit_for_bit() {
    let mut rng = fastrand::Rng::with_seed(1);
    let step = |index: usize| {
        let gear = [Gear::Drive, Gear::Reverse, Gear::Neutral, Gear::Manual(255)][index % 4];
        let input = DriverInput {
            steering: rng.f64() * 2.0 - 1.0,
            throttle: 0.6,
            brake: -0.0,
            gun: index as f64 / 700.0,
            gear,
            ..DriverInput::default()
        };
        StepRecord { input, digest: rng.u16(..) }
    };
    let steps: Vec<StepRecord> = (0..500).map(step).collect();
    let decoded = messages::Inputs::new(0, 1000.0, &steps, 0).batch().unwrap().steps;
    assert!(decoded == steps && decoded[7].input.brake.is_sign_negative());
}

#[test]
fn a_drive_with_events_verifies_and_every_seek_reproduces_the_recorded_state() {
    for vehicle in ["sedan", "m113"] {
        let (bytes, hashes) = record_drive_with_events(vehicle);
        let replay = open(&bytes).unwrap();
        let verdict = verify(&replay).unwrap();
        assert!(
            verdict.verified && !verdict.cut_short && verdict.steps + 1 == hashes.len() as u64,
            "{verdict}"
        );

        let (mut player, mut simulation) = Player::seekable(replay.clone()).unwrap();
        let beside_events = replay.events().iter().flat_map(|event| [event.0 + 1, event.0, event.0 + 2]);
        let mut rng = fastrand::Rng::with_seed(2);
        for step in beside_events.chain((0..8).map(|_| rng.u64(..=replay.steps()))).chain([replay.steps(), 0])
        {
            player.seek(replay.time_at(step), &mut simulation).unwrap();
            assert_eq!((simulation.steps(), simulation.state_hash()), (step, hashes[step as usize]));
        }
        for hash in &hashes[1..] {
            if let NextStep::Simulate(input) = player.next(&mut simulation, |_, _| {}).unwrap() {
                simulation.step(&input).unwrap();
            }
            assert_eq!(simulation.state_hash(), *hash);
        }
    }
}

#[test]
fn verify_names_the_first_step_and_the_body_that_differ() {
    let ball = "body=[{ name = 'ball', sphere = { radius = 0.3 }, mass = 1, position = [0, 9, 50] }]";
    let mut recording = Recording::start(&scenario("test-pad", &[ball]), ENGINE);
    recording.drive(1233);
    recording.simulation.push("ball", [1e-9, 0.0, 0.0], [0.0; 3]).unwrap();
    recording.drive(500);
    let mismatch = verify(&open(&recording.finish().0).unwrap()).unwrap().mismatch.unwrap();
    assert_eq!((mismatch.step, mismatch.body.as_deref(), mismatch.body_count), (1234, Some("ball"), 1));
}

#[test]
fn a_replay_of_another_engine_plays_from_its_poses() {
    let (mut recording, mut expected) =
        (Recording::start(&scenario("test-pad", &["vehicle=m113"]), ENGINE + 1), Vec::new());
    for _ in 0..40 {
        recording.drive(75);
        expected.push((
            recording.simulation.time(),
            recording.simulation.world().bodies().clone(),
            recording.simulation.dashboard().unwrap(),
        ));
    }
    let replay = open(&recording.finish().0).unwrap();
    assert!(verify(&replay).unwrap().to_string().contains("the engine differs"));
    let (mut player, mut simulation) = Player::seekable(replay).unwrap();
    assert!(player.uses_stored_poses());
    for (index, (time, bodies, dashboard)) in expected.iter().enumerate().rev().skip(1) {
        player.seek(*time, &mut simulation).unwrap();
        // Odd indices fall on stored samples. Between samples, a track shoe is held fixed relative to its
        // hull.
        let tolerance = if index % 2 == 1 { 0.004 } else { 0.03 * dashboard.speed + 0.02 };
        for (posed, real) in simulation.world().bodies().iter().zip(bodies.iter()) {
            assert!(
                (posed.pose().position - real.pose().position).norm() < tolerance,
                "{} at {time}",
                real.name
            );
        }
        assert!((simulation.dashboard().unwrap().speed - dashboard.speed).abs() < 0.2);
    }
}

#[test]
fn a_truncated_file_is_reported_and_verifies_up_to_the_cut() {
    let (bytes, hashes) = record_drive_with_events("sedan");
    let mut lengths = std::collections::BTreeSet::new();
    for length in (0..bytes.len()).step_by(bytes.len() / 23).chain([bytes.len() - 1]) {
        for zeros in [0, 9] {
            // Trailing zeros may complete a record, which then reads as damaged rather than cut short.
            match open(&[&bytes[..length], &vec![0; zeros][..]].concat()) {
                Ok(replay) => {
                    assert!(replay.is_cut_short());
                    if lengths.insert(replay.steps()) {
                        let verdict = verify(&replay).unwrap();
                        assert_eq!(verdict.state_hash, format!("{:016x}", hashes[replay.steps() as usize]));
                    }
                }
                Err(error) => assert!(length < bytes.len() / 3 || zeros > 0, "{length}: {error}"),
            }
        }
    }
    assert!(lengths.len() > 2 && lengths.contains(&(hashes.len() as u64 - 1)), "{lengths:?}");
}

#[test]
fn any_damaged_byte_is_found() {
    let mut recording = Recording::start(&scenario("test-pad", &[]), ENGINE);
    recording.drive(300);
    let (bytes, mut rng) = (recording.finish().0, fastrand::Rng::with_seed(3));
    let near_the_ends = (0..200).chain(bytes.len() - 60..bytes.len());
    for at in near_the_ends.chain((0..1500).map(|_| rng.usize(..bytes.len()))) {
        let mut damaged = bytes.clone();
        damaged[at] ^= [0x01, 0x80, 0xff][at % 3];
        let outcome = open(&damaged).map(|replay| replay.is_cut_short()).map_err(|error| error.to_string());
        assert!(
            outcome.clone().unwrap_or_else(|error| error.starts_with("cannot read drive.mcap: ")),
            "byte {at}: {outcome:?}"
        );
    }
}

#[test]
fn a_recording_keeps_its_own_channels_when_the_simulation_has_more_signals() {
    let scenario = scenario("test-pad", &[]);
    let mut recording = Recording::start_with(&scenario, |header| header.channels.retain(|name| name != "y"));
    recording.drive(1000);
    let speed = recording.simulation.value(recording.simulation.signal_id("vx").unwrap());
    let mut replay = open(&recording.finish().0).unwrap();
    let last = replay.row(replay.row_count() - 1).unwrap();
    assert!(!last.contains_key("y") && (last["vx"] / speed - 1.0).abs() < 1e-3);
}
