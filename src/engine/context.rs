//! What the steps of one run share.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::table::{Slot, Table};
use super::{ErrorKind, RunError, Skipped};

/// The most rows that a step may multiply one batch into.
pub const MAX_BATCH_ROWS: usize = 4_000_000;

/// The search interval in epoch milliseconds. `end` is exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub start: Option<i64>,
    pub end: Option<i64>,
}

impl Interval {
    /// Whether it holds no time from `earliest` to `latest`.
    pub fn misses(self, (earliest, latest): (i64, i64)) -> bool {
        self.start.is_some_and(|start| latest < start)
            || self.end.is_some_and(|end| earliest >= end)
    }

    #[inline]
    pub fn contains(self, time: i64) -> bool {
        self.start.is_none_or(|start| time >= start) && self.end.is_none_or(|end| time < end)
    }
}

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// Bytes that aggregates may hold.
    pub memory: usize,
    pub time: Option<Duration>,
    pub cancelled: Option<&'a AtomicBool>,
    pub warden: Option<&'a dyn Warden>,
}

impl Limits<'_> {
    pub const NONE: Self = Self {
        memory: usize::MAX,
        time: None,
        cancelled: None,
        warden: None,
    };
}

/// Speaks for the rest of the process, with which a run shares its memory.
pub trait Warden: Sync {
    /// An error ends the run. Asked for every step and batch, so must be quick.
    fn check(&self) -> Result<(), RunError>;

    /// Whether the run may hold this many bytes yet. It is asked until it agrees, so waits a little
    /// before it refuses.
    fn grant(&self, bytes: usize) -> bool;
}

pub type Fallible<T> = Result<T, RunError>;

/// What a query shares with its subqueries.
pub struct RunState<'a> {
    limits: Limits<'a>,
    started: Instant,
    notes: Mutex<Notes>,
    tables: Vec<OnceLock<Arc<Table>>>,
    table_bytes: AtomicUsize,
}

impl<'a> RunState<'a> {
    pub fn new(limits: Limits<'a>, tables: usize) -> Self {
        let tables = vec![OnceLock::new(); tables];
        Self {
            limits,
            started: Instant::now(),
            notes: Mutex::default(),
            tables,
            table_bytes: AtomicUsize::new(0),
        }
    }

    pub fn into_notes(self) -> Notes {
        self.notes.into_inner()
    }
}

/// What steps report besides their rows.
#[derive(Default)]
pub struct Notes {
    pub warnings: Vec<String>,
    pub skipped: Skipped,
    /// Values left out of a sum that feeds a counter.
    pub negative_values: u64,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub interval: Interval,
    /// When the query was issued, in epoch milliseconds.
    pub now: i64,
    run: &'a RunState<'a>,
}

impl<'a> Context<'a> {
    pub fn new(interval: Interval, now: i64, run: &'a RunState<'a>) -> Self {
        Self { interval, now, run }
    }

    /// The context of a subquery.
    pub fn over(self, interval: Interval) -> Self {
        Self { interval, ..self }
    }

    /// The text goes into spans, so must hold neither log content nor the query's literals.
    pub fn warn(&self, warning: impl Into<String>) {
        let warnings = &mut self.run.notes.lock().warnings;
        let warning = warning.into();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn note_skipped(&self, skipped: Skipped) {
        self.run.notes.lock().skipped.add(skipped);
    }

    pub fn note_negative_values(&self, count: u64) {
        self.run.notes.lock().negative_values += count;
    }

    pub fn table(&self, slot: Slot) -> &'a Table {
        self.shared_table(slot)
    }

    pub fn shared_table(&self, slot: Slot) -> &'a Arc<Table> {
        self.run.tables[slot.0]
            .get()
            .expect("a pipeline's tables are built before its steps run")
    }

    /// From here on, the table counts against the run's memory.
    pub fn set_table(&self, slot: Slot, table: Arc<Table>) -> Fallible<()> {
        self.run
            .table_bytes
            .fetch_add(table.heap_size(), Ordering::Relaxed);
        self.run.tables[slot.0].get_or_init(|| table);
        self.check_memory(0)
    }

    pub fn check_running(&self) -> Fallible<()> {
        self.check_running_at(Instant::now())
    }

    pub fn check_running_at(&self, now: Instant) -> Fallible<()> {
        let RunState {
            limits, started, ..
        } = self.run;
        if limits
            .cancelled
            .is_some_and(|cancelled| cancelled.load(Ordering::Relaxed))
        {
            return Err(RunError::new(
                ErrorKind::Cancelled,
                "the query was cancelled",
            ));
        }
        limits.warden.map_or(Ok(()), Warden::check)?;
        match limits.time {
            Some(limit) if now.duration_since(*started) > limit => Err(RunError::new(
                ErrorKind::Timeout,
                format!("the query ran for longer than its limit of {limit:?}"),
            )),
            _ => Ok(()),
        }
    }

    pub fn check_memory(&self, bytes: usize) -> Fallible<()> {
        let bytes = bytes.saturating_add(self.run.table_bytes.load(Ordering::Relaxed));
        if bytes <= self.run.limits.memory {
            while self
                .run
                .limits
                .warden
                .is_some_and(|warden| !warden.grant(bytes))
            {
                self.check_running()?;
            }
            return Ok(());
        }
        let limit = self.run.limits.memory as f64 / f64::from(1 << 20);
        let advice = "filter first, group by fields with fewer values, or raise `memory`";
        Err(RunError::new(
            ErrorKind::Memory,
            format!("the query needs more than its {limit:.1} MiB of memory: {advice}"),
        ))
    }

    /// Call before making a batch of this many rows.
    pub fn check_rows(&self, rows: usize) -> Fallible<()> {
        if rows > MAX_BATCH_ROWS {
            return Err(RunError::new(
                ErrorKind::Rows,
                format!("a step would multiply its input into more than {MAX_BATCH_ROWS} rows"),
            ));
        }
        self.check_memory(rows * 4 * size_of::<u32>())
    }
}
