//! Scheduled runs and the series that they feed. The caller says when to run, and what time it is.

mod completeness;
mod counters;
mod cursor;
pub mod diagnosis;
mod feed;
mod incremental;
mod memory;
mod numbered;
pub mod problems;
mod query;
pub mod series;
pub mod spec;
pub mod state;
mod stopwatch;
mod window;
mod windows;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use self::completeness::{Completeness, Coverage, Gap, LineSet, Search, TagRules};
pub use self::counters::{Checkpoint, Counter, Counters};
pub use self::cursor::Cursor;
use self::feed::Observed;
pub use self::memory::{Lane, Lease, Ledger, Supervisor};
use self::numbered::Numbered;
use self::problems::{Finder, Kind, LOSS_LISTED_MS, Problem, Problems};
pub use self::query::{Fault, Scheduled};
pub use self::stopwatch::{Stopwatch, now_ms, parse_interval};
pub use self::window::Windowed;
pub use self::windows::Windows;
use crate::engine::{
    Batch, Events, Execution, Interval, Limits, PaneUpdate, Resources, RowSink, RunError, Skipped,
    StoredEvents, Strategy, execute_with_panes, hints, is_advice,
};
use crate::profile::{Outcome, Profile, Run};
use crate::store::{ByPart, Room, Slice, Store};

/// How long the tailer may wait for a scheduled run to let go of evicted events.
const PATIENCE: Duration = Duration::from_secs(2);

/// What scheduled runs work with.
pub struct Runner {
    pub store: Arc<Store>,
    pub resources: Resources,
    pub lane: Arc<Lane>,
    pub ledger: Arc<Ledger>,
    pub observer: Arc<dyn Observer>,
    pub counters: Counters,
    pub windows: Windows,
    pub coverage: Coverage,
    pub problems: Arc<Problems>,
}

/// What one run covers.
#[derive(Clone, Copy)]
struct Occasion<'a> {
    input: Input<'a>,
    interval: Interval,
    now: i64,
    time_limit: Option<Duration>,
    cancelled: Option<&'a AtomicBool>,
    stopwatch: Stopwatch,
}

#[derive(Clone, Copy)]
enum Input<'a> {
    /// These stay in memory until the run ends.
    Snapshot(&'a [Slice]),
    Numbered(&'a Numbered<'a>),
}

impl Occasion<'_> {
    /// It has no events, and no bounds in time.
    fn new(now: i64, stopwatch: Stopwatch) -> Self {
        let input = Input::Snapshot(&[]);
        Self {
            input,
            interval: Interval::default(),
            now,
            time_limit: None,
            cancelled: None,
            stopwatch,
        }
    }
}

impl Runner {
    /// It has no queries yet.
    pub fn new(
        store: Arc<Store>,
        resources: Resources,
        lane: Arc<Lane>,
        ledger: Arc<Ledger>,
        observer: Arc<dyn Observer>,
        problems: Arc<Problems>,
    ) -> Self {
        Self {
            store,
            resources,
            lane,
            ledger,
            observer,
            counters: Counters::default(),
            windows: Windows::default(),
            coverage: Coverage::default(),
            problems,
        }
    }

    /// Those of the queries that take each event in once: the counters, and the windows that have
    /// panes.
    pub fn cursors(&self) -> Vec<Arc<Cursor>> {
        let of_counters = self
            .counters
            .all()
            .into_iter()
            .map(|counter| counter.cursor.clone());
        of_counters
            .chain(
                self.windows
                    .all()
                    .iter()
                    .filter_map(|window| window.cursor().cloned()),
            )
            .collect()
    }

    /// Evicts what the store has no room for, unless a query that has not been left behind still
    /// needs it.
    pub fn make_room(&self) -> Room {
        let mut awaited = self.cursors();
        awaited.retain(|cursor| !cursor.is_left_behind());
        let keep_from = |part| {
            awaited
                .iter()
                .map(|cursor| cursor.next(part))
                .min()
                .unwrap_or(u64::MAX)
        };
        self.store.make_room(ByPart::from_fn(keep_from))
    }

    fn execute(
        &self,
        query: &Scheduled,
        occasion: &Occasion,
        reuse: Option<&mut PaneUpdate>,
        sink: &mut dyn RowSink,
    ) -> (Profile, Result<(), RunError>) {
        let &Occasion {
            input,
            interval,
            now,
            time_limit,
            cancelled,
            stopwatch,
        } = occasion;
        let indexes = &self.store.indexes();
        let (events, first_pinned): (&dyn Events, _) = match input {
            Input::Snapshot(slices) => (
                &StoredEvents { slices, indexes },
                slices.first().map(|slice| slice.position),
            ),
            Input::Numbered(numbered) => (numbered, None),
        };
        let first_event = first_pinned.unwrap_or(u64::MAX);
        let supervisor = Supervisor {
            lease: &self.lane.lease(),
            store: &self.store,
            first_event,
            patience: PATIENCE,
        };
        let execution = Execution {
            plan: &query.plan,
            events,
            interval,
            now,
            strategy: Strategy::Auto,
            limits: Limits {
                memory: self.lane.large,
                time: time_limit,
                cancelled,
                supervisor: Some(&supervisor),
            },
            resources: &self.resources,
            origin: stopwatch.origin,
        };
        let sink = &mut Observed {
            query: &query.spec.name,
            observer: &*self.observer,
            sink,
        };
        let (profile, result) = execute_with_panes(&execution, reuse, sink);
        let slices = match input {
            Input::Snapshot(slices) => slices,
            Input::Numbered(numbered) => &numbered.slices(),
        };
        (
            Profile {
                hints: hints(&query.plan, StoredEvents { slices, indexes }, interval),
                ..profile
            },
            result,
        )
    }

    /// Reports runs whose values have been published, and what is wrong as of the last of them.
    fn finish_runs(&self, query: &Scheduled, runs: &[Run], completeness: &Completeness) {
        let name = &query.spec.name;
        let series: usize = query
            .series
            .iter()
            .map(|series| series.lock().heap_size())
            .sum();
        self.ledger
            .hold_series(name, series + query.plan.lookup_bytes());

        let profiles = Vec::from_iter(
            runs.iter()
                .filter(|run| !run.has_failed())
                .map(|run| &run.profile),
        );
        let mut problems = query.check.lock().conclude(query, &profiles, now_ms());
        problems.extend(
            runs.last()
                .into_iter()
                .flat_map(|run| problems_of(query, run, completeness)),
        );
        let problems = problems
            .into_iter()
            .map(|problem| problem.of_query(name))
            .collect();
        self.problems.set(Finder::Runs(name.clone()), problems);
        runs.iter().for_each(|run| self.observer.finished(run));
    }

    /// For events that `query` has moved past without counting them.
    fn note_skipped(&self, query: &Scheduled, skipped: Skipped) {
        let Some(cause) = skipped.cause else { return };
        let name = &query.spec.name;
        self.observer.skipped(name, skipped.events);
        let detail = format!(
            "some events were skipped, as `tailspan_query_skipped_events_total` counts: {cause}"
        );
        let problem = Problem::new(Kind::EventsSkipped, detail)
            .of_query(name)
            .until(now_ms() + LOSS_LISTED_MS);
        self.problems
            .set(Finder::Skips(name.clone()), vec![problem]);
    }
}

fn problems_of(query: &Scheduled, run: &Run, completeness: &Completeness) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Outcome::Error { message, kind } = &run.outcome {
        let effect = if query.spec.window.is_some() {
            "its gauges are withheld"
        } else {
            "its counters wait"
        };
        problems.push(
            Problem::new(
                Kind::QueryFailing,
                format!("it fails, and {effect}: {message}"),
            )
            .about(&**kind),
        );
    }
    if let Some(gap) = completeness.latest() {
        let is_published = query.spec.window.is_some_and(|window| window.allow_partial);
        let effect = if is_published {
            "its gauges may be short"
        } else {
            "its gauges are withheld"
        };
        let detail = format!(
            "its window is missing data, so {effect} until it has passed the gap: {completeness}"
        );
        problems.push(Problem::new(Kind::Incomplete, detail).of_lines(gap.lines.clone()));
    }
    for fault in query.plan.lookup_faults() {
        let detail = format!(
            "it goes on with a lookup file's last good content until the file is mended: {fault}"
        );
        problems.push(Problem::new(Kind::LookupStale, detail).about(fault.message));
    }
    let is_of_skips = |warning: &str| {
        run.profile
            .skip_cause
            .as_ref()
            .is_some_and(|cause| warning.ends_with(cause))
    };
    for warning in run
        .profile
        .warnings
        .iter()
        .filter(|warning| !is_advice(warning) && !is_of_skips(warning))
    {
        problems.push(Problem::new(Kind::QueryWarning, warning).about(warning));
    }
    problems
}

pub trait Observer: Send + Sync {
    /// Called once the run's series are up to date.
    fn finished(&self, run: &Run);

    /// Part of the result of a run that is under way.
    fn gave_rows(&self, _query: &str, _rows: &Batch) {}

    /// A query took events in apart from its runs.
    fn worked_ahead(&self, query: &str, profile: &Profile);

    /// A query failed on these events, and has moved past them.
    fn skipped(&self, query: &str, events: u64);
}
