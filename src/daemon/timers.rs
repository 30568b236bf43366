//! The threads that run windowed queries when they fall due.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::intake::IntakeHandle;
use crate::schedule::{Runner, Stopwatch, Windowed, now_ms};

/// The longest that a windowed run waits for the tailer, however rarely it runs.
const MAX_CATCH_UP: Duration = Duration::from_secs(10);
/// Windows follow the wall clock, which may be set while a thread sleeps; and a reload may bring
/// other queries.
const MAX_SLEEP: Duration = Duration::from_secs(1);
/// A run starts late by up to this, or a quarter of its `every` if that is less.
const MAX_JITTER: Duration = Duration::from_secs(5);
/// Runs that fall due together go one after another, which takes less memory, unless one needs
/// longer than this.
const HEAD_START: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Stop {
    is_set: Mutex<bool>,
    changed: Condvar,
    has_seen_a_panic: AtomicBool,
}

impl Stop {
    pub fn set(&self) {
        *self.is_set.lock() = true;
        self.changed.notify_all();
    }

    /// Does `work`, and is set when that ends, by panic or otherwise.
    pub fn set_after<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = self.set_on_panic(work);
        self.set();
        result
    }

    pub fn has_seen_a_panic(&self) -> bool {
        self.has_seen_a_panic.load(Ordering::Acquire)
    }

    pub fn set_on_panic<T>(&self, work: impl FnOnce() -> T) -> T {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.has_seen_a_panic.store(true, Ordering::Release);
            self.set();
            std::panic::resume_unwind(panic)
        })
    }

    /// Sleeps for `duration`, or returns true as soon as it is set.
    pub fn is_set_within(&self, duration: Duration) -> bool {
        let mut is_set = self.is_set.lock();
        self.changed
            .wait_while_for(&mut is_set, |is_set| !*is_set, duration);
        *is_set
    }
}

/// When one window runs.
struct Timer<'scope> {
    window: Arc<Windowed>,
    /// How long after it falls due.
    jitter: i64,
    due: i64,
    run: Option<ScopedJoinHandle<'scope, ()>>,
}

impl Timer<'_> {
    /// `lateness` is from 0 to 1.
    fn new(window: Arc<Windowed>, lateness: f64) -> Self {
        let jitter = (window.query.spec.every / 4)
            .min(MAX_JITTER)
            .mul_f64(lateness)
            .as_millis() as i64;
        Self {
            window,
            jitter,
            due: i64::MIN,
            run: None,
        }
    }

    /// Says whether to run now. Runs that were missed, or that fell due during another, are not
    /// made up for: only the latest window matters.
    fn fires(&mut self, now: i64) -> bool {
        let next = self
            .window
            .next_due(now - self.jitter)
            .saturating_add(self.jitter);
        std::mem::replace(&mut self.due, next) != next
            && self.run.as_ref().is_none_or(ScopedJoinHandle::is_finished)
    }
}

/// Each run has a thread of its own, so a slow one holds up no other.
pub fn run_windows(intake: &IntakeHandle, runner: &Runner, stop: &Stop) {
    // Pods that share a node or a collector would otherwise all work at the same moment.
    let lateness = fastrand::f64();
    thread::scope(|scope| {
        let mut timers: Vec<Timer> = Vec::new();
        loop {
            let windows = runner.windows.all();
            timers.retain(|timer| {
                windows
                    .iter()
                    .any(|window| Arc::ptr_eq(window, &timer.window))
            });
            for window in windows {
                window.expire(Instant::now());
                if !timers
                    .iter()
                    .any(|timer| Arc::ptr_eq(&window, &timer.window))
                {
                    timers.push(Timer::new(window, lateness));
                }
            }
            let (now, is_read) = (now_ms(), Arc::new(AtomicBool::new(false)));
            for timer in timers
                .iter_mut()
                .filter_map(|timer| timer.fires(now).then_some(timer))
            {
                let (window, is_read, (running, ended)) =
                    (timer.window.clone(), is_read.clone(), channel::<()>());
                let run = move || {
                    let (_running, stopwatch) = (running, Stopwatch::start());
                    let patience = window.query.spec.every.min(MAX_CATCH_UP);
                    let unread = if is_read.load(Ordering::Acquire) {
                        Vec::new()
                    } else {
                        intake.catch_up(patience)
                    };
                    is_read.fetch_or(
                        unread.is_empty() && !runner.coverage.is_restoring(),
                        Ordering::Release,
                    );
                    if !stop.is_set_within(Duration::ZERO) {
                        window.run(runner, stopwatch, now, &unread);
                    }
                    // A reload may have removed it meanwhile.
                    let name = &window.query.spec.name;
                    if runner
                        .windows
                        .all()
                        .iter()
                        .all(|scheduled| scheduled.query.spec.name != *name)
                    {
                        runner.ledger.close(name);
                        runner.problems.forget_query(name);
                    }
                };
                timer.run = Some(scope.spawn(move || stop.set_on_panic(run)));
                let _ = ended.recv_timeout(HEAD_START);
            }
            let wait = timers
                .iter()
                .map(|timer| timer.due.saturating_sub(now_ms()).max(0) as u64)
                .min();
            if stop.is_set_within(wait.map_or(MAX_SLEEP, Duration::from_millis).min(MAX_SLEEP)) {
                return;
            }
        }
    });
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
        let query = plan_queries(&Config::parse(text, "", &|_| None).unwrap())
            .unwrap()
            .remove(0);
        let window = query.spec.window.unwrap();
        let window = Arc::new(Windowed::new(query, window, 0));
        let (running, ends) = channel::<()>();
        thread::scope(move |scope| {
            let (mut timer, _running) = (Timer::new(window, 0.5), running);
            assert_eq!(
                [1_000, 8_999, 9_000, 9_001].map(|now| timer.fires(now)),
                [true, false, true, false]
            );
            timer.run = Some(scope.spawn(move || _ = ends.recv()));
            assert_eq!([17_000, 25_000].map(|now| timer.fires(now)), [false, false]);
            timer.run = None;
            assert_eq!(
                [26_000, 33_000, 33_001].map(|now| timer.fires(now)),
                [false, true, false]
            );
        });
    }
}
