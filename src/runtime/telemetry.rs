//! Writes telemetry as CSV on a background thread. Preallocated rows circulate between a queue of full rows
//! and a queue of empty ones, so the physics thread does not allocate.

use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TryRecvError};

use crate::math::Ticker;
use crate::physics::match_by_name;
use crate::sim::Simulation;

/// The memory budget of the row queue. The number of rows is clamped to `QUEUE_ROWS`.
const QUEUE_BYTES: usize = 32 << 20;
const QUEUE_ROWS: RangeInclusive<usize> = 4..=4096;
/// The writer thread polls, because waking it would make the physics thread take a lock.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

type Row = Vec<f64>;

/// The physics thread's handle to a telemetry file that is being written.
pub struct Telemetry {
    ticker: Ticker,
    columns: Columns,
    empty_rows: Receiver<Row>,
    full_rows: Sender<Row>,
    writer: JoinHandle<csv::Result<()>>,
    dropped_rows: u64,
}

/// Maps the simulation's channels to the file's columns. The two differ where an edit in a replay adds or
/// removes a channel.
struct Columns {
    names: Arc<[String]>,
    /// For each channel of the current simulation, its column, or `None` if the file has none for it.
    column_of_channel: Vec<Option<usize>>,
    /// A scratch buffer for the channel values.
    channels: Row,
}

impl Telemetry {
    /// Starts the writer, with `names` as the header. It calls `on_failure` as soon as a write fails.
    pub fn start(
        file: impl Write + Send + 'static,
        names: Vec<String>,
        rate_hz: f64,
        on_failure: impl FnOnce(&csv::Error) + Send + 'static,
    ) -> Self {
        let rows =
            (QUEUE_BYTES / (names.len() * size_of::<f64>())).clamp(*QUEUE_ROWS.start(), *QUEUE_ROWS.end());
        let (recycle, empty_rows) = crossbeam_channel::bounded(rows);
        let (full_rows, to_write) = crossbeam_channel::bounded(rows);
        while recycle.try_send(Vec::with_capacity(names.len())).is_ok() {}
        let names: Arc<[String]> = names.into();
        let columns = Columns { names: names.clone(), column_of_channel: Vec::new(), channels: Vec::new() };
        let writer =
            std::thread::spawn(move || write(file, &names, &to_write, &recycle).inspect_err(on_failure));
        Self { ticker: Ticker::new(rate_hz), columns, empty_rows, full_rows, writer, dropped_rows: 0 }
    }

    /// Matches the simulation's `channels` to the columns by name. Call it before the first row, and whenever
    /// an edit replaces the simulation. A column that the simulation lacks gets empty cells.
    pub fn match_channels(&mut self, channels: &[String]) {
        self.columns.column_of_channel = match_by_name(channels, &self.columns.names);
        self.columns.channels.reserve(channels.len());
    }

    /// Queues a row if one is due. If the queue is full, it blocks when `may_wait` is set, and otherwise
    /// drops the row.
    pub fn sample(&mut self, simulation: &Simulation, may_wait: bool) {
        self.sample_edited(simulation, may_wait, |_| {});
    }

    /// Like `sample`, but `edit` may change the row's cells first.
    pub fn sample_edited(&mut self, simulation: &Simulation, may_wait: bool, edit: impl FnOnce(&mut [f64])) {
        if !self.ticker.is_due(simulation.time(), simulation.rate_hz()) {
            return;
        }
        let row = if may_wait { self.empty_rows.recv().ok() } else { self.empty_rows.try_recv().ok() };
        let is_sent = row.is_some_and(|mut row| {
            self.columns.fill(&mut row, simulation);
            edit(&mut row);
            self.full_rows.try_send(row).is_ok()
        });
        self.dropped_rows += u64::from(!is_sent);
    }

    /// Whether a write has failed. `finish` then gives the error.
    pub fn has_failed(&self) -> bool {
        self.writer.is_finished()
    }

    /// Waits until the file is complete, and returns the number of dropped rows.
    pub fn finish(self) -> csv::Result<u64> {
        drop(self.full_rows);
        self.writer.join().expect("the telemetry writer does not panic").map(|()| self.dropped_rows)
    }

    /// Whether `head`, the start of a file, is a telemetry header, judged by its first and last columns. An
    /// input script fails this test, and so does a telemetry file to which the user has appended a column.
    pub fn is_own_file(head: &[u8]) -> bool {
        let header = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
        // The first release's files end with `solver_residual`.
        let last_columns: [&[u8]; 2] = [b",solver_iterations", b",solver_residual"];
        header.starts_with(b"time,") && last_columns.iter().any(|last| header.ends_with(last))
    }
}

impl Columns {
    fn fill(&mut self, row: &mut Row, simulation: &Simulation) {
        simulation.read_outputs(&mut self.channels);
        debug_assert_eq!(
            self.channels.len(),
            self.column_of_channel.len(),
            "channels must be matched to columns"
        );
        row.clear();
        row.resize(self.names.len(), f64::NAN);
        for (&value, column) in self.channels.iter().zip(&self.column_of_channel) {
            column.iter().for_each(|&column| row[column] = value);
        }
    }
}

/// A CSV cell. Integers are written without a decimal point, so that `gear` reads as an integer. NaN becomes
/// an empty cell.
#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Cell {
    Whole(i32),
    Real(f64),
    Empty(()),
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        if value.is_nan() {
            Self::Empty(())
        } else if f64::from(value as i32) == value {
            Self::Whole(value as i32)
        } else {
            Self::Real(value)
        }
    }
}

/// The writer thread's loop: writes and recycles rows until the sender disconnects.
fn write(file: impl Write, names: &[String], rows: &Receiver<Row>, recycle: &Sender<Row>) -> csv::Result<()> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).buffer_capacity(1 << 18).from_writer(file);
    csv.write_record(names)?;
    loop {
        match rows.try_recv() {
            Ok(row) => {
                csv.serialize(row.iter().copied().map(Cell::from).collect::<Vec<_>>())?;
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
