//! A query over a window of event time, whose result replaces its gauges.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::feed::Replacing;
use super::incremental::{Answer, Incremental};
use super::spec::Window;
use super::{Cursor, Gap, Input, Occasion, Runner, Scheduled, Search, Stopwatch};
use crate::engine::{ErrorKind, Interval, PaneGrid, RunError, Skipped};
use crate::profile::Profile;

const RESTING: &str = "the window's panes do not fit in memory, so it needs all its events in the \
                       store: group by fields with fewer values, run it less often, or raise \
                       `memory`";

pub struct Windowed {
    pub query: Scheduled,
    pub window: Window,
    incremental: Option<Arc<Incremental>>,
    /// How many events the last run on the store skipped.
    skipped_afresh: AtomicU64,
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Windowed {
    /// Its first run is at `now` or later.
    pub fn new(query: Scheduled, window: Window, now: i64) -> Self {
        let grid = PaneGrid::new(millis(query.spec.every), millis(window.length));
        let plain = Self {
            query,
            window,
            incremental: None,
            skipped_afresh: AtomicU64::new(0),
        };
        Self {
            incremental: Incremental::new(&plain.query, grid, plain.times(now).start).map(Arc::new),
            ..plain
        }
    }

    /// What takes its place when a reload brings `query` under its name: itself if nothing has
    /// changed, and one with its panes if they are still of use.
    pub fn succeeded_by(self: &Arc<Self>, query: Scheduled, window: Window, now: i64) -> Arc<Self> {
        let (old, new) = (&self.query, &query);
        if (&old.definition, old.spec.every, self.window.length)
            != (&new.definition, new.spec.every, window.length)
        {
            Arc::new(Self::new(query, window, now))
        } else if old.spec == new.spec {
            self.clone()
        } else {
            let query = Scheduled {
                plan: old.plan.clone(),
                ..query
            };
            Arc::new(Self {
                query,
                window,
                incremental: self.incremental.clone(),
                skipped_afresh: AtomicU64::new(0),
            })
        }
    }

    /// The event times that a run at `now` covers.
    pub fn times(&self, now: i64) -> Range<i64> {
        let delayed = now.saturating_sub(millis(self.window.delay));
        let end = delayed.saturating_sub(delayed.rem_euclid(millis(self.query.spec.every)));
        end.saturating_sub(millis(self.window.length))..end
    }

    /// When the window next moves.
    pub fn next_due(&self, now: i64) -> i64 {
        self.times(now)
            .end
            .saturating_add(millis(self.query.spec.every))
            .saturating_add(millis(self.window.delay))
    }

    /// `None` for a window that cannot keep panes.
    pub fn cursor(&self) -> Option<&Arc<Cursor>> {
        self.incremental
            .as_ref()
            .map(|incremental| &incremental.cursor)
    }

    /// Takes in the events that have arrived, so that they can be evicted. It publishes nothing.
    pub fn catch_up(&self, runner: &Runner, now: i64) {
        self.incremental
            .iter()
            .for_each(|incremental| incremental.catch_up(&self.query, runner, now));
    }

    /// Removes the gauges' values that no run has replaced for `expire_after`, counted from the
    /// first call after it.
    pub fn expire(&self, now: Instant) {
        self.query
            .series
            .iter()
            .for_each(|series| series.lock().expire(now));
    }

    /// `unread` are the lines that had been written by `now`, and that the tailer has not reached.
    pub fn run(&self, runner: &Runner, stopwatch: Stopwatch, now: i64, unread: &[Gap]) {
        let query = &self.query;
        let times = self.times(now);
        let interval = Interval {
            start: Some(times.start),
            end: Some(times.end),
        };
        let occasion = Occasion {
            interval,
            time_limit: Some(query.time_limit()),
            ..Occasion::new(now, stopwatch)
        };
        let never_stored = [&runner.coverage.gaps(), unread].concat();
        let rules = runner.coverage.tag_rules(&runner.store);
        let search = Search {
            plan: &query.plan,
            interval,
            now,
            source: None,
        };
        let is_whole = |gaps| rules.completeness(search, gaps).is_whole();

        let mut sink = Replacing::new(query);
        let answer = self
            .incremental
            .as_ref()
            .map(|it| it.run((query, runner), times, occasion, &is_whole, &mut sink));
        let is_resting = matches!(answer, Some(Answer::Resting));
        let (mut profile, mut result, evicted) = match answer {
            Some(Answer::Given {
                profile,
                result,
                gaps,
            }) => (*profile, result, gaps),
            _ => self.run_afresh(runner, occasion, &is_whole, &mut sink),
        };
        profile
            .warnings
            .extend(is_resting.then(|| RESTING.to_owned()));
        let completeness = rules.completeness(search, never_stored.into_iter().chain(evicted));
        let may_publish = completeness.is_whole() || self.window.allow_partial;
        if may_publish && result.is_ok() {
            result = sink
                .publish()
                .map_err(|error| RunError::new(ErrorKind::Labels, error.to_string()));
        }
        if !may_publish || result.is_err() {
            query
                .series
                .iter()
                .for_each(|series| series.lock().withhold());
        }
        let run = stopwatch.finish(
            Some(&query.spec.name),
            profile,
            &result,
            completeness.is_whole(),
        );
        runner.finish_runs(query, &[run], &completeness);
    }

    /// Also gives the events that the store had evicted.
    fn run_afresh(
        &self,
        runner: &Runner,
        occasion: Occasion,
        is_whole: &dyn Fn(Vec<Gap>) -> bool,
        sink: &mut Replacing,
    ) -> (Profile, Result<(), RunError>, Vec<Gap>) {
        let snapshot = runner.store.snapshot(0);
        let evicted: Vec<Gap> = Gap::of_evicted(snapshot.evicted()).collect();
        // A result that cannot be published is not worth the memory and time, which a flood has
        // made scarce.
        let is_wanted = self.window.allow_partial || is_whole(evicted.clone());
        let input = Input::Snapshot(if is_wanted { snapshot.slices() } else { &[] });
        let (profile, result) =
            runner.execute(&self.query, &Occasion { input, ..occasion }, None, sink);
        // Each run meets the same bad events again, so only a rise counts.
        let before = self
            .skipped_afresh
            .swap(profile.skipped_events, Ordering::Relaxed);
        if profile.skipped_events > before {
            let skipped = Skipped {
                events: profile.skipped_events - before,
                ..Skipped::of(&profile)
            };
            runner.note_skipped(&self.query, skipped);
        }
        (profile, result, evicted)
    }
}
