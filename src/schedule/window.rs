//! A query over a window of event time, whose result replaces its gauges.

use std::time::Duration;

use super::feed::Replacing;
use super::spec::Window;
use super::{Runner, Scheduled, Stopwatch};
use crate::engine::{Execution, Interval, Limits, RunError, SliceScan, execute};

/// A run may take this long, or its `every` if that is longer.
const MIN_TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Windowed {
    pub query: Scheduled,
    pub window: Window,
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Windowed {
    fn end(&self, now: i64) -> i64 {
        let delayed = now.saturating_sub(millis(self.window.delay));
        delayed.saturating_sub(delayed.rem_euclid(millis(self.query.spec.every)))
    }

    /// When the window next moves.
    pub fn next_due(&self, now: i64) -> i64 {
        self.end(now).saturating_add(millis(self.query.spec.every)).saturating_add(millis(self.window.delay))
    }

    /// `read_from` is the event time from which every line written by `now` has been read, if there is one.
    pub fn run(&self, runner: &Runner, stopwatch: Stopwatch, now: i64, read_from: Option<i64>) {
        let (query, end) = (&self.query, self.end(now));
        let start = end.saturating_sub(millis(self.window.length));
        let (snapshot, mut sink) = (runner.store.snapshot(0), Replacing::new(query));
        let execution = Execution {
            plan: &query.plan,
            scan: &SliceScan::new(snapshot.slices()),
            interval: Interval { start: Some(start), end: Some(end) },
            now,
            limits: Limits { memory: runner.memory, time: Some(query.spec.every.max(MIN_TIME_LIMIT)), cancelled: None },
            workers: &runner.workers,
            origin: stopwatch.origin,
        };
        let (profile, mut result) = execute(&execution, &mut sink);
        let is_complete = read_from.is_some_and(|from| from <= start) && snapshot.covers(profile.start, profile.end);
        let may_publish = is_complete || self.window.allow_partial;
        if may_publish {
            result = result.and_then(|()| sink.publish().map_err(|error| RunError::new("labels", error.to_string())));
        }
        if !may_publish || result.is_err() {
            query.series.iter().for_each(|series| series.lock().withhold());
        }
        runner.observer.finished(&stopwatch.finish(Some(&query.spec.name), profile, &result, is_complete));
    }
}
