//! The queries without a window. They share one cursor, so each sees every event once.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::feed::Adding;
use super::{Occasion, Runner, Scheduled, Stopwatch};
use crate::engine::Interval;
use crate::store::Slice;

pub struct Arrivals {
    queries: Vec<Scheduled>,
    /// The number of the first event that they have not seen.
    cursor: AtomicU64,
    running: Mutex<()>,
}

impl Arrivals {
    pub fn new(queries: Vec<Scheduled>) -> Self {
        Self { queries, cursor: AtomicU64::new(0), running: Mutex::new(()) }
    }

    /// They run together, as often as the most frequent asks.
    pub fn every(&self) -> Option<Duration> {
        self.queries.iter().map(|query| query.spec.every).min()
    }

    /// Events from this number on must not be evicted.
    pub fn needs_from(&self) -> u64 {
        if self.queries.is_empty() { u64::MAX } else { self.cursor.load(Ordering::Acquire) }
    }

    /// Runs each query on the events that have arrived since the last call.
    pub fn run(&self, runner: &Runner, now: i64) {
        let _running = self.running.lock();
        let snapshot = runner.store.snapshot(self.needs_from());
        for query in &self.queries {
            count(query, snapshot.slices(), runner, now);
            query.series.iter().for_each(|series| series.lock().expire(Instant::now()));
            runner.charge_series(query);
        }
        self.cursor.store(snapshot.end(), Ordering::Release);
    }
}

/// Results add up, so a run that fails is tried again by halves: a backlog with too many groups for one run is still
/// counted whole, and only a block that fails by itself is skipped.
fn count(query: &Scheduled, slices: &[Slice], runner: &Runner, now: i64) {
    let (stopwatch, mut sink) = (Stopwatch::start(), Adding { query, last: None });
    let occasion = Occasion { slices, interval: Interval::default(), now, time_limit: None, stopwatch };
    let (profile, result) = runner.execute(query, &occasion, &mut sink);
    if result.is_err() {
        if slices.len() > 1 {
            let left = &slices[slices.partition_point(|slice| Some(slice.position) <= sink.last)..];
            let (first, second) = left.split_at(left.len() / 2);
            return [first, second]
                .into_iter()
                .filter(|half| !half.is_empty())
                .for_each(|half| count(query, half, runner, now));
        }
        runner.observer.skipped(&query.spec.name, slices.iter().map(|slice| slice.rows.len() as u64).sum());
    }
    runner.observer.finished(&stopwatch.finish(Some(&query.spec.name), profile, &result, true));
}
