//! Tells the daemon's threads when to end.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// A flag that is set once, and that threads can sleep on.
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

    /// Does `work`, and sets the flag when that ends, by panic or otherwise.
    pub fn set_after<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = self.set_on_panic(work);
        self.set();
        result
    }

    pub fn set_on_panic<T>(&self, work: impl FnOnce() -> T) -> T {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.has_seen_a_panic.store(true, Ordering::Release);
            self.set();
            resume_unwind(panic)
        })
    }

    pub fn has_seen_a_panic(&self) -> bool {
        self.has_seen_a_panic.load(Ordering::Acquire)
    }

    pub fn is_set(&self) -> bool {
        *self.is_set.lock()
    }

    /// Sleeps for `duration`, or returns true as soon as the flag is set.
    pub fn is_set_within(&self, duration: Duration) -> bool {
        let mut is_set = self.is_set.lock();
        self.changed
            .wait_while_for(&mut is_set, |is_set| !*is_set, duration);
        *is_set
    }

    pub fn wait(&self) {
        self.changed
            .wait_while(&mut self.is_set.lock(), |is_set| !*is_set);
    }
}
