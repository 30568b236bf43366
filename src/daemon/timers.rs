//! The threads that run scheduled queries when they fall due.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::intake::IntakeHandle;
use crate::schedule::{Arrivals, Runner, Stopwatch, Windowed, now_ms};

/// The longest that a windowed run waits for the tailer, however rarely it runs.
const MAX_CATCH_UP: Duration = Duration::from_secs(10);
/// Windows follow the wall clock, which may be set while a thread sleeps.
const MAX_SLEEP: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Stop {
    is_set: Mutex<bool>,
    changed: Condvar,
}

impl Stop {
    pub fn set(&self) {
        *self.is_set.lock() = true;
        self.changed.notify_all();
    }

    /// Does `work`, and is set when that ends, by panic or otherwise.
    pub fn set_after<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        self.set();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Sleeps for `duration`, or returns true as soon as it is set.
    pub fn is_set_within(&self, duration: Duration) -> bool {
        let mut is_set = self.is_set.lock();
        self.changed.wait_while_for(&mut is_set, |is_set| !*is_set, duration);
        *is_set
    }
}

pub fn run_arrivals(arrivals: &Arrivals, every: Duration, runner: &Runner, stop: &Stop) {
    let mut started = Instant::now();
    while !stop.is_set_within(every.saturating_sub(started.elapsed())) {
        started = Instant::now();
        arrivals.run(runner, now_ms());
    }
}

/// `read_from` is the time before which lines were passed over on purpose.
pub fn run_windows(windows: &[Windowed], read_from: i64, intake: &IntakeHandle, runner: &Runner, stop: &Stop) {
    let mut due = vec![i64::MIN; windows.len()];
    loop {
        let (now, mut is_read) = (now_ms(), None);
        // Runs that were missed are not made up for: only the latest window matters.
        for (window, due) in windows.iter().zip(&mut due).filter(|(window, due)| **due != window.next_due(now)) {
            let stopwatch = Stopwatch::start();
            let is_read = *is_read.get_or_insert_with(|| intake.catch_up(window.query.spec.every.min(MAX_CATCH_UP)));
            if stop.is_set_within(Duration::ZERO) {
                return;
            }
            window.run(runner, stopwatch, now, is_read.then_some(read_from));
            *due = window.next_due(now);
        }
        let wait = due.iter().min().map_or(0, |next| next.saturating_sub(now_ms()).max(0));
        if stop.is_set_within(Duration::from_millis(wait as u64).min(MAX_SLEEP)) {
            return;
        }
    }
}
