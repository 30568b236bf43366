//! Shares memory out among runs that go on at the same time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::engine::{ErrorKind, RunError, RunSupervisor};
use crate::store::Store;

/// A run draws memory in steps of this size, so that it seldom has to ask.
const DRAW_STEP: usize = 32 * 1024;
/// How often a run that waits for memory looks whether it should go on at all.
const WAIT_STEP: Duration = Duration::from_millis(20);
/// The size of a lease that holds the large part.
const LARGE_PART: usize = usize::MAX;

/// Small runs share a common part of a lane. A run that finds no room there waits for the large
/// part, which one run has at a time. So none fails for what the others hold, and none waits in a
/// circle.
pub struct Lane {
    /// The size of the large part, which is the most that one run may hold.
    pub large: usize,
    common: usize,
    usage: Mutex<MemoryUsage>,
    freed: Condvar,
}

#[derive(Default)]
struct MemoryUsage {
    common: usize,
    is_large_taken: bool,
}

/// What one run holds of a lane, until this is dropped.
pub struct Lease {
    lane: Arc<Lane>,
    /// This is a number of bytes in the common part, or [`LARGE_PART`].
    held: AtomicUsize,
}

impl Lane {
    pub fn new(large: usize, common: usize) -> Arc<Self> {
        Arc::new(Self {
            large,
            common,
            usage: Mutex::default(),
            freed: Condvar::new(),
        })
    }

    pub fn lease(self: &Arc<Self>) -> Lease {
        Lease {
            lane: self.clone(),
            held: AtomicUsize::new(0),
        }
    }
}

impl Lease {
    /// Returns whether the run may now hold `bytes`. It waits a little before it says no.
    pub fn grow_to(&self, bytes: usize) -> bool {
        if bytes <= self.held.load(Ordering::Relaxed) {
            return true;
        }
        let mut usage = self.lane.usage.lock();
        // Another worker of the same run may have grown the lease meanwhile.
        let held = self.held.load(Ordering::Relaxed);
        if bytes <= held {
            return true;
        }
        let wanted = bytes.next_multiple_of(DRAW_STEP);
        let held_by_others = usage.common - held;
        if held_by_others + wanted <= self.lane.common {
            usage.common = held_by_others + wanted;
            self.held.store(wanted, Ordering::Relaxed);
            true
        } else if !usage.is_large_taken {
            usage.common = held_by_others;
            usage.is_large_taken = true;
            self.held.store(LARGE_PART, Ordering::Relaxed);
            true
        } else {
            self.lane.freed.wait_for(&mut usage, WAIT_STEP);
            false
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.lane.usage.lock();
        match *self.held.get_mut() {
            LARGE_PART => usage.is_large_taken = false,
            held => usage.common -= held,
        }
        self.lane.freed.notify_all();
    }
}

/// Keeps a run within its lane, and ends it if the events that it holds on to keep the tailer
/// waiting.
pub struct Supervisor<'a> {
    pub lease: &'a Lease,
    pub store: &'a Store,
    /// The number of the first event of the run's snapshot.
    pub first_event: u64,
    /// How long the tailer may wait for the run.
    pub patience: Duration,
}

impl RunSupervisor for Supervisor<'_> {
    fn check(&self) -> Result<(), RunError> {
        if let Some(waited) = self.store.waiting_for(self.first_event)
            && waited >= self.patience
        {
            let message = "new lines need the memory of the events that the query was reading: \
                           make it quicker, or raise `memory`";
            return Err(RunError::new(ErrorKind::Evicted, message));
        }
        Ok(())
    }

    fn grant(&self, bytes: usize) -> bool {
        self.lease.grow_to(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_runs_go_on_beside_a_large_one_and_a_second_large_one_waits() {
        let lane = Lane::new(100 * DRAW_STEP, 4 * DRAW_STEP);
        let large = lane.lease();
        assert!(large.grow_to(3 * DRAW_STEP));
        assert!(large.grow_to(50 * DRAW_STEP));
        let small = lane.lease();
        assert!(small.grow_to(4 * DRAW_STEP));

        let second = lane.lease();
        assert!(!second.grow_to(1));
        drop(small);
        assert!(second.grow_to(1));
        assert!(!second.grow_to(5 * DRAW_STEP));
        drop(large);
        assert!(second.grow_to(5 * DRAW_STEP));
    }
}
