//! Telemetry as CSV. A thread of its own writes it, from rows that go round between two queues.

use std::fs::File;
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TryRecvError};

use crate::sim::Simulation;

const ROWS_IN_FLIGHT: usize = 4096;
/// The writer polls: waking it would make the physics thread take a lock.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

type Row = Vec<f64>;

pub struct Telemetry {
    rate_hz: f64,
    rows_due: u64,
    empty_rows: Receiver<Row>,
    full_rows: Sender<Row>,
    writer: JoinHandle<csv::Result<()>>,
    dropped_rows: u64,
}

impl Telemetry {
    pub fn start(file: File, rate_hz: f64, simulation: &Simulation) -> Self {
        let mut names = Vec::new();
        simulation.report(&mut |name: std::fmt::Arguments, _| names.push(name.to_string()));
        let (recycle, empty_rows) = crossbeam_channel::bounded(ROWS_IN_FLIGHT);
        let (full_rows, to_write) = crossbeam_channel::bounded(ROWS_IN_FLIGHT);
        while recycle.try_send(Vec::with_capacity(names.len())).is_ok() {}
        let writer = std::thread::spawn(move || write(file, &names, &to_write, &recycle));
        Self { rate_hz, rows_due: 0, empty_rows, full_rows, writer, dropped_rows: 0 }
    }

    /// Takes a row if one is due. When the writer is behind, it waits only if `may_wait`.
    pub fn sample(&mut self, simulation: &Simulation, may_wait: bool) {
        let due = ((simulation.time() + 1e-3 / simulation.rate_hz()) * self.rate_hz) as u64 + 1;
        if std::mem::replace(&mut self.rows_due, due) == due {
            return;
        }
        let row = if may_wait { self.empty_rows.recv().ok() } else { self.empty_rows.try_recv().ok() };
        let is_sent = row.is_some_and(|mut row| {
            row.clear();
            simulation.report(&mut |_: std::fmt::Arguments, value| row.push(value));
            self.full_rows.try_send(row).is_ok()
        });
        self.dropped_rows += u64::from(!is_sent);
    }

    /// Waits for the file to be complete, and returns how many rows it lacks.
    pub fn finish(self) -> csv::Result<u64> {
        drop(self.full_rows);
        self.writer.join().expect("the telemetry writer does not panic").map(|()| self.dropped_rows)
    }
}

/// A whole number is written with no point, so that `gear` reads as an integer.
#[derive(serde::Serialize)]
#[serde(untagged)]
enum Cell {
    Whole(i32),
    Real(f64),
}

fn write(file: File, names: &[String], rows: &Receiver<Row>, recycle: &Sender<Row>) -> csv::Result<()> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).buffer_capacity(1 << 18).from_writer(file);
    csv.write_record(names)?;
    loop {
        match rows.try_recv() {
            Ok(row) => {
                let cell = |&value: &f64| {
                    if f64::from(value as i32) == value {
                        Cell::Whole(value as i32)
                    } else {
                        Cell::Real(value)
                    }
                };
                csv.serialize(row.iter().map(cell).collect::<Vec<_>>())?;
                recycle.try_send(row).ok();
            }
            Err(TryRecvError::Empty) => {
                csv.flush()?;
                std::thread::sleep(POLL_INTERVAL);
            }
            Err(TryRecvError::Disconnected) => return Ok(csv.flush()?),
        }
    }
}
