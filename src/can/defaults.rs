//! The default messages, which carry every signal of a simulation under its own name, as 32-bit floats in its own unit.

use std::fmt::Write;

use super::DEFAULT_BITRATE;
use super::frame::{Frame, MAX_STANDARD_ID};
use crate::signals::{Direction, Signal};

/// The prefixes of the names of the messages that grouser receives and sends.
pub const INPUT_PREFIX: &str = "set_";
pub const OUTPUT_PREFIX: &str = "state_";
/// The first identifiers of those. The inputs have the lower, and so win arbitration.
const FIRST_IDS: [u32; 2] = [0x100, 0x200];
/// The cycle time of the vehicle's motion and controls, ms, and those of which the other outputs get the first that fits.
const FAST_CYCLE: u32 = 10;
const SLOW_CYCLES: [u32; 9] = [10, 20, 50, 100, 200, 500, 1000, 5000, 60_000];
/// The fraction of the default bit rate that the outputs may take, which leaves room for a controller.
const MAX_LOAD: f64 = 0.6;

/// A signal's name as a DBC file can hold it.
pub fn identifier(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

fn ascii(text: &str) -> String {
    let spelled = text.replace('²', "^2").replace('³', "^3").replace('·', "*").replace('"', "'");
    spelled.replace(|character: char| !character.is_ascii(), "?")
}

/// The DBC file of the default messages of a simulation with these signals.
pub fn default_dbc(signals: &[Signal]) -> String {
    let outputs = signals.iter().filter(|signal| signal.direction != Direction::Input);
    let is_fast = |signal: &&Signal| {
        !signal.name.starts_with("vehicle_")
            && (signal.group == "Chassis" || signal.direction == Direction::Both || signal.id.index == 0)
    };
    let (fast, slow): (Vec<&Signal>, Vec<&Signal>) = outputs.partition(is_fast);
    let load = |signals: &[&Signal], cycle: u32| {
        (signals.len().div_ceil(2) * Frame { length: 8, ..Frame::default() }.worst_case_bits()) as f64 * 1e3
            / f64::from(cycle)
            / f64::from(DEFAULT_BITRATE)
    };
    let slow_cycle =
        SLOW_CYCLES.into_iter().find(|&cycle| load(&fast, FAST_CYCLE) + load(&slow, cycle) <= MAX_LOAD);
    let slow_cycle = slow_cycle.unwrap_or(SLOW_CYCLES[SLOW_CYCLES.len() - 1]);
    let sent =
        fast.chunks(2).map(|pair| (pair, FAST_CYCLE)).chain(slow.chunks(2).map(|pair| (pair, slow_cycle)));
    let inputs: Vec<&Signal> =
        signals.iter().filter(|signal| signal.direction != Direction::Output).collect();
    // Each input has a message of its own, so that a controller sets only what it means to.
    let received = (FIRST_IDS[0]..)
        .zip(inputs.chunks(1))
        .map(|(id, one)| (id, format!("{INPUT_PREFIX}{}", identifier(&one[0].name)), one, 0));
    let first_sent = FIRST_IDS[1].max(FIRST_IDS[0] + inputs.len() as u32);
    let sent = (0..)
        .zip(sent)
        .map(|(index, (pair, cycle))| (first_sent + index, format!("{OUTPUT_PREFIX}{index}"), pair, cycle));

    let [mut messages, mut comments, mut cycles, mut types] = [const { String::new() }; 4];
    for (id, name, signals, cycle) in received.chain(sent) {
        let (id, [sender, receiver]) = (
            id | u32::from(id > MAX_STANDARD_ID) << 31,
            if cycle > 0 { ["grouser", "controller"] } else { ["controller", "grouser"] },
        );
        _ = write!(messages, "\nBO_ {id} {name}: {} {sender}\n", 4 * signals.len());
        for (index, signal) in signals.iter().enumerate() {
            let (name, unit, [min, max]) = (
                identifier(&signal.name),
                ascii(signal.unit),
                signal.range.filter(|_| cycle == 0).unwrap_or_default(),
            );
            _ = writeln!(
                messages,
                " SG_ {name} : {}|32@1- (1,0) [{min}|{max}] \"{unit}\" {receiver}",
                32 * index
            );
            _ = writeln!(comments, "CM_ SG_ {id} {name} \"{}\";", ascii(signal.description));
            _ = writeln!(types, "SIG_VALTYPE_ {id} {name} : 1;");
        }
        if cycle > 0 {
            _ = writeln!(cycles, "BA_ \"GenMsgCycleTime\" BO_ {id} {cycle};");
        }
    }
    format!(
        "VERSION \"\"\n\nNS_ :\n\tCM_\n\tBA_DEF_\n\tBA_\n\tBA_DEF_DEF_\n\tSIG_VALTYPE_\n\nBS_:\n\nBU_: grouser controller\n{messages}\n{comments}\
         BA_DEF_ BO_ \"GenMsgCycleTime\" INT 0 65535;\nBA_DEF_DEF_ \"GenMsgCycleTime\" 0;\n{cycles}{types}"
    )
}
