//! A query over a window of event time, whose result replaces its gauges.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::feed::Replacing;
use super::incremental::{Answer, Incremental};
use super::spec::Window;
use super::{Occasion, Runner, Scheduled, Stopwatch};
use crate::engine::{ErrorKind, Grid, Interval, RunError};
use crate::profile::Profile;

const RESTING: &str = "the window's panes do not fit in memory, so it needs all its events in the store: group by fields \
                       with fewer values, run it less often, or raise `memory`";

pub struct Windowed {
    pub query: Scheduled,
    pub window: Window,
    incremental: Option<Arc<Incremental>>,
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Windowed {
    /// Its first run is at `now` or later.
    pub fn new(query: Scheduled, window: Window, now: i64) -> Self {
        let grid = Grid::new(millis(query.spec.every), millis(window.length));
        let plain = Self { query, window, incremental: None };
        Self { incremental: Incremental::new(&plain.query, grid, plain.times(now).start).map(Arc::new), ..plain }
    }

    /// What takes its place when a reload brings `query` under its name: itself if nothing has changed, and one with
    /// its panes if they are still of use.
    pub fn succeeded_by(self: &Arc<Self>, query: Scheduled, window: Window, now: i64) -> Arc<Self> {
        let (old, new) = (&self.query, &query);
        if (&old.definition, old.spec.every, self.window.length) != (&new.definition, new.spec.every, window.length) {
            Arc::new(Self::new(query, window, now))
        } else if old.spec == new.spec {
            self.clone()
        } else {
            let query = Scheduled { plan: old.plan.clone(), ..query };
            Arc::new(Self { query, window, incremental: self.incremental.clone() })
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
        self.times(now).end.saturating_add(millis(self.query.spec.every)).saturating_add(millis(self.window.delay))
    }

    /// Events from this number on must not be evicted.
    pub fn needs_from(&self) -> u64 {
        self.incremental.as_ref().map_or(u64::MAX, |incremental| incremental.needs_from())
    }

    /// Takes in the events that have arrived, so that they can be evicted. It publishes nothing.
    pub fn catch_up(&self, runner: &Runner, now: i64) {
        self.incremental.iter().for_each(|incremental| incremental.catch_up(&self.query, runner, now));
    }

    /// Removes the gauges' values that no run has replaced for `expire_after`, counted from the first call after it.
    pub fn expire(&self, now: Instant) {
        self.query.series.iter().for_each(|series| series.lock().expire(now));
    }

    /// `read_from` is the event time from which every line written by `now` has been read, if there is one.
    pub fn run(&self, runner: &Runner, stopwatch: Stopwatch, now: i64, read_from: Option<i64>) {
        let (query, times, mut sink) = (&self.query, self.times(now), Replacing::new(&self.query));
        let (interval, time_limit) = (Interval { start: Some(times.start), end: Some(times.end) }, query.time_limit());
        let occasion = Occasion { slices: &[], interval, now, time_limit: Some(time_limit), stopwatch };
        let answer = self.incremental.as_ref().map(|it| it.run((query, runner), times, occasion, &mut sink));
        let is_resting = matches!(answer, Some(Answer::Resting));
        let (mut profile, mut result, is_held) = match answer {
            Some(Answer::Given { profile, result, is_complete }) => (*profile, result, is_complete),
            _ => self.run_afresh(runner, occasion, &mut sink),
        };
        profile.warnings.extend(is_resting.then(|| RESTING.to_owned()));
        let is_read = |(start, _): (Option<i64>, _)| {
            read_from.is_some_and(|from| Some(from) <= start) && !runner.store.may_have_lost(start)
        };
        let is_complete = is_held && profile.intervals().into_iter().all(is_read);
        let may_publish = is_complete || self.window.allow_partial;
        if may_publish {
            result = result
                .and_then(|()| sink.publish().map_err(|error| RunError::new(ErrorKind::Labels, error.to_string())));
        }
        if !may_publish || result.is_err() {
            query.series.iter().for_each(|series| series.lock().withhold());
        }
        runner.charge_series(query);
        runner.observer.finished(&stopwatch.finish(Some(&query.spec.name), profile, &result, is_complete));
    }

    /// Also says whether the store held every event that the run needed.
    fn run_afresh(
        &self,
        runner: &Runner,
        occasion: Occasion,
        sink: &mut Replacing,
    ) -> (Profile, Result<(), RunError>, bool) {
        let snapshot = runner.store.snapshot(0);
        // A result that cannot be published is not worth the memory and time, which a flood has made scarce.
        let is_wanted = self.window.allow_partial || snapshot.covers(occasion.interval.start, occasion.interval.end);
        let slices = if is_wanted { snapshot.slices() } else { &[] };
        let (profile, result) = runner.execute(&self.query, &Occasion { slices, ..occasion }, sink);
        let is_held = profile.intervals().into_iter().all(|(start, end)| snapshot.covers(start, end));
        (profile, result, is_held)
    }
}
