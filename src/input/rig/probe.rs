//! Listens to a serial port to find what a rig sends, and presents a CSV rig's columns as the axes of a device, so
//! that the steps of a wheel's calibration apply to it.

use std::io::ErrorKind;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::RigSpec;
use super::link::Link;
use super::spec::Framing;
use crate::input::AxisSpec;
use crate::input::wheel::{AxisInfo, DeviceInfo, Event};

/// An event's value is a whole number, so a column is multiplied by this if any of them has decimals.
const DECIMAL_SCALE: f64 = 1000.0;
/// The least range that a column of whole numbers is taken to have: that of an Arduino's 10-bit converter.
const MIN_RANGE: f64 = 1023.0;
/// The number of lines from which the layout is worked out.
const SAMPLE_LINES: usize = 12;
const MAX_LINE_LENGTH: usize = 4096;
/// How long the port may still be held by a rig that has just been disconnected.
const RELEASE_TIME: Duration = Duration::from_millis(600);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// What the probe reports.
pub enum Finding {
    /// The rig sends `key=value` lines, which need no calibration.
    Text,
    /// The rig sends CSV lines. `Reading`s follow.
    Csv(RigLayout),
    Reading(Event),
    /// Nothing has changed. It lets the probe notice that nobody listens any more.
    Nothing,
    Failed(String),
}

/// The columns of a CSV rig.
#[derive(Clone)]
pub struct RigLayout {
    /// The columns as axes, whose codes are their indices.
    pub device: DeviceInfo,
    columns: u16,
    /// A column that counts the lines.
    seq_column: Option<u16>,
    /// The factor from a column's value to its axis'.
    scale: f64,
}

impl RigLayout {
    fn new(port: &str, rows: &[Vec<f64>]) -> Self {
        let counts = |column: &usize| rows.windows(2).all(|pair| pair[1][*column] == pair[0][*column] + 1.0);
        let seq_column = (0..rows[0].len()).find(counts);
        let analogue = || (0..rows[0].len()).filter(|&column| Some(column) != seq_column);
        let values = || rows.iter().flat_map(|row| analogue().map(|column| row[column]));
        let scale = if values().any(|value| value.fract() != 0.0) { DECIMAL_SCALE } else { 1.0 };
        let max = values().fold(MIN_RANGE, |max, value| max.max(value.abs() * scale)) as i32;
        let min = if values().any(|value| value < 0.0) { -max } else { 0 };
        let axis = |column: usize| AxisInfo {
            code: column as u16,
            value: (rows[0][column] * scale) as i32,
            min,
            max,
        };
        let (id, name, axes) = (String::new(), format!("The rig on {port}"), analogue().map(axis).collect());
        Self {
            device: DeviceInfo { id, name, axes, pressed: Vec::new(), has_force: false, is_pad: false },
            columns: rows[0].len() as u16,
            seq_column: seq_column.map(|column| column as u16),
            scale,
        }
    }

    /// `base`, changed to read this rig with the `axes` that were calibrated on `device`.
    pub fn spec(&self, base: &RigSpec, axes: &[AxisSpec]) -> RigSpec {
        let unscaled = |axis: &AxisSpec| AxisSpec {
            rest: axis.rest / self.scale,
            full: axis.full / self.scale,
            opposite: axis.opposite.map(|raw| raw / self.scale),
            ..axis.clone()
        };
        RigSpec {
            framing: Framing::Csv,
            columns: self.columns,
            seq_column: self.seq_column,
            axis: axes.iter().map(unscaled).collect(),
            ..base.as_text_rig()
        }
    }
}

impl RigSpec {
    /// These settings, for a rig that sends `key=value` lines.
    pub fn as_text_rig(&self) -> Self {
        let (framing, columns, seq_column, gear_column, axis, send) = Default::default();
        Self { framing, columns, seq_column, gear_column, axis, send, ..self.clone() }
    }
}

/// A thread that reads a port, and writes nothing to it. Dropping this waits until the port is free again.
pub struct Probe {
    pub findings: Receiver<Finding>,
    thread: Option<JoinHandle<()>>,
}

impl Probe {
    pub fn start(port: String, baud: u32) -> Self {
        let (sender, findings) = crossbeam_channel::unbounded();
        let run = move || {
            if let Err(cause) = listen(&port, baud, &sender) {
                sender.send(Finding::Failed(format!("{port}: {cause}"))).ok();
            }
        };
        Self { findings, thread: Some(std::thread::spawn(run)) }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.findings = crossbeam_channel::never();
        self.thread.take().into_iter().for_each(|thread| _ = thread.join());
    }
}

fn listen(port: &str, baud: u32, findings: &Sender<Finding>) -> Result<(), String> {
    let start = Instant::now();
    let mut link = loop {
        match Link::open(port, baud) {
            Err(_) if start.elapsed() < RELEASE_TIME => std::thread::sleep(RETRY_INTERVAL),
            opened => break opened?,
        }
    };
    let (mut buffer, mut line, mut lines) = ([0; MAX_LINE_LENGTH], Vec::new(), LineReader::default());
    while findings.send(Finding::Nothing).is_ok() {
        let count = match link.read(&mut buffer, b'\n') {
            Ok(0) => return Err("it has been closed".into()),
            Ok(count) => count,
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted
                ) =>
            {
                0
            }
            Err(error) => return Err(error.to_string()),
        };
        for &byte in &buffer[..count] {
            if byte == b'\n' || byte == b'\r' {
                let text = String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned();
                lines.read(port, &text).into_iter().for_each(|finding| _ = findings.send(finding));
            } else if line.len() < MAX_LINE_LENGTH {
                line.push(byte);
            }
        }
    }
    Ok(())
}

/// Turns lines into findings.
#[derive(Default)]
struct LineReader {
    /// The latest run of lines with the same number of columns, until there are enough for a layout.
    rows: Vec<Vec<f64>>,
    layout: Option<RigLayout>,
}

impl LineReader {
    fn read(&mut self, port: &str, line: &str) -> Vec<Finding> {
        let Ok(row) = line.split(',').map(|cell| cell.trim().parse()).collect::<Result<Vec<f64>, _>>() else {
            let is_text = self.layout.is_none()
                && ["steering=", "throttle=", "brake="].iter().any(|key| line.contains(key));
            return is_text.then_some(Finding::Text).into_iter().collect();
        };
        if let Some(layout) = &self.layout {
            let axes = layout.device.axes.iter().filter(|_| row.len() == usize::from(layout.columns));
            let reading =
                |axis: &AxisInfo| Event::Axis(axis.code, (row[usize::from(axis.code)] * layout.scale) as i32);
            return axes.map(reading).map(Finding::Reading).collect();
        }
        self.rows.retain(|earlier| earlier.len() == row.len());
        self.rows.push(row);
        self.layout = (self.rows.len() == SAMPLE_LINES).then(|| RigLayout::new(port, &self.rows));
        self.layout.clone().map(Finding::Csv).into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_not_an_axis_and_decimals_survive_the_calibration() {
        let mut reader = LineReader::default();
        let lines = ["booting".into(), "5,0".into()]
            .into_iter()
            .chain((0..SAMPLE_LINES).map(|count| format!("-0.25,{count}, 0")));
        let findings: Vec<Finding> = lines.flat_map(|line: String| reader.read("port", &line)).collect();
        let [Finding::Csv(layout)] = &findings[..] else { panic!("{} findings", findings.len()) };
        let [Finding::Reading(Event::Axis(0, full)), Finding::Reading(Event::Axis(2, 0))] =
            reader.read("port", "0.875,99,0")[..]
        else {
            panic!("there are two axes")
        };
        let spec = layout.spec(&RigSpec::default(), &[AxisSpec { full: full.into(), ..AxisSpec::default() }]);
        assert_eq!((spec.columns, spec.seq_column, spec.axis[0].full), (3, Some(1), 0.875));
    }
}
