//! The thread that starts windowed queries when they fall due.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::intake::IntakeHandle;
use super::jobs::HEAD_START;
use super::stop::Stop;
use crate::schedule::{Runner, Stopwatch, WindowedQuery, now_ms};

/// The longest that a windowed run waits for the tailer, however rarely it runs.
const MAX_CATCH_UP: Duration = Duration::from_secs(10);
/// Windows follow the wall clock, which may be set while the thread sleeps, and a reload may bring
/// other queries.
const MAX_SLEEP: Duration = Duration::from_secs(1);
/// A run starts late by up to this, or by a quarter of its `every` if that is less.
const MAX_JITTER: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct WindowTimers<'a> {
    pub intake: &'a IntakeHandle,
    pub runner: &'a Runner,
    pub stop: &'a Stop,
}

/// When one window runs.
struct Timer<'scope> {
    window: Arc<WindowedQuery>,
    /// How long after the window moves it runs, in milliseconds.
    jitter: i64,
    next_run_at: i64,
    last_run: Option<ScopedJoinHandle<'scope, ()>>,
}

impl<'a> WindowTimers<'a> {
    /// Returns once `stop` is set. Each run has a thread of its own, so a slow one holds up no
    /// other.
    pub fn run(self) {
        // Pods that share a node or a collector would otherwise all work at the same moment.
        let lateness = fastrand::f64();
        thread::scope(|scope| {
            let mut timers = Vec::new();
            loop {
                self.follow_reloads(&mut timers, lateness);
                self.start_due_runs(&mut timers, scope);
                let now = now_ms();
                let waits = timers.iter().map(|timer| timer.time_until_due(now));
                if self
                    .stop
                    .is_set_within(waits.fold(MAX_SLEEP, Duration::min))
                {
                    return;
                }
            }
        });
    }

    /// Leaves a timer for each window that is scheduled now, and no others.
    fn follow_reloads(self, timers: &mut Vec<Timer>, lateness: f64) {
        let windows = self.runner.windows.all();
        timers.retain(|timer| {
            windows
                .iter()
                .any(|window| Arc::ptr_eq(window, &timer.window))
        });
        for window in windows {
            if !timers
                .iter()
                .any(|timer| Arc::ptr_eq(&window, &timer.window))
            {
                timers.push(Timer::new(window, lateness));
            }
        }
    }

    fn start_due_runs<'scope>(self, timers: &mut [Timer<'scope>], scope: &'scope Scope<'scope, '_>)
    where
        'a: 'scope,
    {
        let now = now_ms();
        // Once one run has seen the tailer catch up, the others of this moment need not ask.
        let is_caught_up = Arc::new(AtomicBool::new(false));
        for timer in timers {
            timer.window.expire(Instant::now());
            if !timer.fires(now) {
                continue;
            }
            let window = timer.window.clone();
            let is_caught_up = is_caught_up.clone();
            let (report_end, ended) = channel();
            timer.last_run = Some(scope.spawn(move || {
                self.stop
                    .set_on_panic(|| self.run_window(&window, now, &is_caught_up));
                // No one listens once the head start is over.
                let _ = report_end.send(());
            }));
            let _ = ended.recv_timeout(HEAD_START);
        }
    }

    fn run_window(self, window: &WindowedQuery, now: i64, is_caught_up: &AtomicBool) {
        let stopwatch = Stopwatch::start();
        let spec = &window.query.spec;
        let mut unread = Vec::new();
        if !is_caught_up.load(Ordering::Acquire) {
            unread = self.intake.catch_up(spec.every.min(MAX_CATCH_UP));
            if unread.is_empty() && !self.runner.coverage.is_restoring() {
                is_caught_up.store(true, Ordering::Release);
            }
        }
        if !self.stop.is_set() {
            window.run(self.runner, stopwatch, now, &unread);
        }
        // A reload may have removed the query meanwhile.
        if self.runner.windows.named(&spec.name).is_none() {
            self.runner.forget(&spec.name);
        }
    }
}

impl Timer<'_> {
    /// `lateness` is from 0 to 1.
    fn new(window: Arc<WindowedQuery>, lateness: f64) -> Self {
        let max_jitter = (window.query.spec.every / 4).min(MAX_JITTER);
        Self {
            window,
            jitter: max_jitter.mul_f64(lateness).as_millis() as i64,
            next_run_at: i64::MIN,
            last_run: None,
        }
    }

    /// Returns whether to run now. Runs that were missed, or that fell due during another, are not
    /// made up for: only the latest window matters.
    fn fires(&mut self, now: i64) -> bool {
        let next_run_at = self
            .window
            .next_due(now - self.jitter)
            .saturating_add(self.jitter);
        // This also notices a clock that was set back.
        let has_moved = next_run_at != self.next_run_at;
        self.next_run_at = next_run_at;
        has_moved
            && self
                .last_run
                .as_ref()
                .is_none_or(ScopedJoinHandle::is_finished)
    }

    fn time_until_due(&self, now: i64) -> Duration {
        Duration::from_millis(self.next_run_at.saturating_sub(now).max(0) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::daemon::plan_queries;

    #[test]
    fn a_window_runs_late_by_its_jitter_and_never_twice_at_once() {
        let text = "{sources: [{name: a, paths: [/a]}], queries: [{name: q, query: x, every: 8s, \
                    window: 1m, delay: 0s}]}";
        let config = Config::parse(text, "", &|_| None).unwrap();
        let query = plan_queries(&config).unwrap().remove(0);
        let window = query.spec.window.unwrap();
        let window = Arc::new(WindowedQuery::new(query, window, 0));
        thread::scope(|scope| {
            let mut timer = Timer::new(window, 0.5);
            assert_eq!(
                [1_000, 8_999, 9_000, 9_001].map(|now| timer.fires(now)),
                [true, false, true, false]
            );

            let (_keeps_it_running, release) = channel::<()>();
            timer.last_run = Some(scope.spawn(move || _ = release.recv()));
            assert_eq!([17_000, 25_000].map(|now| timer.fires(now)), [false, false]);

            timer.last_run = None;
            assert_eq!(
                [26_000, 33_000, 33_001].map(|now| timer.fires(now)),
                [false, true, false]
            );
        });
    }
}
