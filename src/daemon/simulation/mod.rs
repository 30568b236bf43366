//! The daemon without its threads, files, listeners and saved state, on a clock that moves only
//! when told to.

mod files;
mod recorder;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::files::Files;
pub use self::recorder::Recorded;
use self::recorder::Recorder;
use super::budget::Budget;
use super::ingest::Ingest;
use super::{metrics, plan_queries};
use crate::config::test_file::{Arrival, Test};
use crate::config::{self, Config};
use crate::engine::{Resources, WorkerPool};
use crate::export::metrics::{Exposition, Status};
use crate::ingest::follow::Lines;
use crate::ingest::lookups::LookupFolder;
use crate::schedule::{Checkpoint, Ledger, Runner, Stopwatch, Windowed};
use crate::store::{Room, Store};

/// Not the cgroup's share, so that a test gives the same result everywhere.
const DEFAULT_MEMORY: usize = 256 << 20;

pub struct Simulation<'a> {
    start: i64,
    /// The start, on the clock by which series expire.
    origin: Instant,
    /// What is still to be written.
    input: &'a [Arrival],
    files: Files,
    ingest: Ingest,
    runner: Runner,
    recorder: Arc<Recorder>,
    /// None where every query has a window.
    counters_due: Option<i64>,
    /// Each with when it is due.
    windows: Vec<(Arc<Windowed>, i64)>,
}

impl<'a> Simulation<'a> {
    pub fn new(config: &Config, test: &'a Test) -> Result<Self, config::Error> {
        let (queries, start) = (plan_queries(config)?, test.start);
        let budget = Budget::of(config.memory.unwrap_or(DEFAULT_MEMORY));
        let store = Arc::new(Store::new(budget.store, config.indexes.clone()));
        let ledger = Arc::new(Ledger::new(store.clone(), budget.panes));
        let ingest = Ingest::new(config.sources.clone());
        let sources = ingest.status.clone();
        let status = move || Status {
            sources: sources.lock().clone(),
            ..Status::default()
        };
        let recorder = Arc::new(Recorder::new(
            metrics(&queries, store.clone(), ledger.clone(), status),
            test,
        ));
        let lookups = Arc::new(LookupFolder::new(config.lookups.clone()));
        let resources = Resources {
            workers: WorkerPool::new(1),
            lookups,
        };
        let runner = Runner::new(
            store,
            resources,
            budget.scheduled,
            ledger,
            recorder.clone(),
            Arc::default(),
        );
        runner.coverage.set_sources(config.sources.clone());
        let windowless = runner.windows.start(queries, start);
        let has_windowless = !windowless.is_empty();
        runner.counters.start(windowless, &[], &checkpoint(&runner));
        Ok(Self {
            start,
            origin: Instant::now(),
            input: &test.arrivals,
            files: Files::default(),
            ingest,
            recorder,
            counters_due: has_windowless.then(|| next_due(&runner, start)),
            windows: runner
                .windows
                .all()
                .into_iter()
                .map(|window| (window, start))
                .collect(),
            runner,
        })
    }

    /// Does all that falls due up to and including `time`. At any one moment, lines come before
    /// runs.
    pub fn advance_to(&mut self, time: i64) {
        while let Some(now) = self.next_moment().filter(|&moment| moment <= time) {
            self.read(now);
            self.run_queries(now);
            self.expire_gauges(now);
        }
        self.expire_gauges(time);
    }

    fn expire_gauges(&self, now: i64) {
        self.windows
            .iter()
            .for_each(|(window, _)| window.expire(self.instant(now)));
    }

    fn instant(&self, now: i64) -> Instant {
        self.origin + Duration::from_millis((now - self.start) as u64)
    }

    /// What `/metrics` would answer.
    pub fn scrape(&self) -> String {
        String::from_utf8_lossy(&self.recorder.metrics.render(Exposition::Text, None)).into_owned()
    }

    pub fn latest_run(&self, query: &str) -> Option<Arc<Recorded>> {
        self.recorder.latest(query)
    }

    /// The runs that have failed since the last call: the first of each query.
    pub fn take_failures(&self) -> Vec<Arc<Recorded>> {
        self.recorder.take_failures()
    }

    /// A test has few lines, so a field that none of them gave a metric is worth a word, even if it
    /// may only be rare.
    pub fn warn_of_unseen_fields(&self) {
        let counters = self.runner.counters.all();
        let windows = self.windows.iter().map(|(window, _)| &window.query);
        for query in counters.iter().map(|counter| &counter.query).chain(windows) {
            for (field, metric) in query.unseen_fields() {
                tracing::warn!(
                    "query {:?}: its rows lack `{field}`, which metric `{metric}` reads",
                    query.spec.name
                );
            }
        }
    }

    fn next_moment(&self) -> Option<i64> {
        let others = [
            self.input.first().map(|arrival| arrival.at),
            self.files.next_time_out(),
            self.counters_due,
        ];
        self.windows
            .iter()
            .map(|&(_, due)| due)
            .chain(others.into_iter().flatten())
            .min()
    }

    fn read(&mut self, now: i64) {
        let Self {
            files,
            ingest,
            runner,
            input,
            ..
        } = self;
        let (due, rest) = input.split_at(input.partition_point(|arrival| arrival.at <= now));
        *input = rest;
        due.iter()
            .for_each(|arrival| files.open(arrival, &ingest.sources()[arrival.source]));
        let write = &mut |lines: Lines| _ = ingest.write(&runner.store, lines);
        files.time_out(now, write);
        due.iter().for_each(|arrival| files.append(arrival, write));
        for (source, events) in files.take_truncated() {
            ingest.status.lock()[source].truncated_events += events;
        }
        self.make_room(now);
    }

    /// As in the daemon, the queries take in the events early if those must be evicted.
    fn make_room(&self, now: i64) {
        if self.runner.make_room() == Room::Unread {
            self.run_counters(now);
            self.windows
                .iter()
                .for_each(|(window, _)| window.catch_up(&self.runner, now));
            self.runner.make_room();
        }
    }

    fn run_counters(&self, now: i64) {
        let runner = &self.runner;
        let checkpoint = checkpoint(runner);
        runner
            .counters
            .all()
            .iter()
            .for_each(|counter| counter.advance(&checkpoint, runner, now, self.instant(now)));
        runner.counters.commit(&checkpoint, None, runner);
    }

    fn run_queries(&mut self, now: i64) {
        if self.counters_due.is_some_and(|due| due <= now) {
            self.run_counters(now);
            self.counters_due = Some(next_due(&self.runner, now));
        }
        for (window, due) in self.windows.iter_mut().filter(|(_, due)| *due <= now) {
            window.run(&self.runner, Stopwatch::start(), now, &[]);
            *due = window.next_due(now);
        }
        self.make_room(now);
        self.recorder.close_runs(now);
    }
}

/// There are no files to have a place in.
fn checkpoint(runner: &Runner) -> Checkpoint {
    Checkpoint::new(runner.store.end(), Arc::default(), Vec::new(), None)
}

fn next_due(runner: &Runner, now: i64) -> i64 {
    now + runner.counters.every().as_millis() as i64
}
