//! A query over a window of event time, whose result replaces its gauges.

use std::time::Duration;

use super::feed::Replacing;
use super::spec::Window;
use super::{Occasion, Runner, Scheduled, Stopwatch};
use crate::engine::{Interval, RunError};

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
        let (interval, time_limit) =
            (Interval { start: Some(start), end: Some(end) }, Some(query.spec.every.max(MIN_TIME_LIMIT)));
        let occasion = Occasion { slices: snapshot.slices(), interval, now, time_limit, stopwatch };
        let (profile, mut result) = runner.execute(query, &occasion, &mut sink);
        let is_held = |(start, end): (Option<i64>, _)| {
            read_from.is_some_and(|from| Some(from) <= start) && snapshot.covers(start, end)
        };
        let is_complete = profile.intervals().into_iter().all(is_held);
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
