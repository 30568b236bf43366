//! Shares memory out among runs, and among what queries keep between runs.

use std::collections::BTreeMap;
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

/// Memory for runs that go on at the same time. Small runs share a common part. A run that finds no
/// room there waits for the large part, which one run has at a time; so none fails for what the
/// others hold, and none waits in a circle.
pub struct Lane {
    /// The most that one run may hold.
    pub large: usize,
    common: usize,
    usage: Mutex<Usage>,
    freed: Condvar,
}

#[derive(Default)]
struct Usage {
    common: usize,
    is_large_taken: bool,
}

/// What one run holds of a lane, until this is dropped.
pub struct Lease {
    lane: Arc<Lane>,
    /// `usize::MAX` stands for the large part.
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
    /// Says whether the run may now hold `bytes`. It waits a little before it says no.
    pub fn grow_to(&self, bytes: usize) -> bool {
        if bytes <= self.held.load(Ordering::Relaxed) {
            return true;
        }
        let mut usage = self.lane.usage.lock();
        let (held, wanted) = (
            self.held.load(Ordering::Relaxed),
            bytes.next_multiple_of(DRAW_STEP),
        );
        if bytes <= held {
            return true;
        } else if usage.common - held + wanted <= self.lane.common {
            usage.common += wanted - held;
            self.held.store(wanted, Ordering::Relaxed);
        } else if !usage.is_large_taken {
            *usage = Usage {
                common: usage.common - held,
                is_large_taken: true,
            };
            self.held.store(usize::MAX, Ordering::Relaxed);
        } else {
            self.lane.freed.wait_for(&mut usage, WAIT_STEP);
            return false;
        }
        true
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.lane.usage.lock();
        match *self.held.get_mut() {
            usize::MAX => usage.is_large_taken = false,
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
    /// The number of the first event of its snapshot.
    pub first_event: u64,
    /// How long the tailer may wait for it.
    pub patience: Duration,
}

impl RunSupervisor for Supervisor<'_> {
    fn check(&self) -> Result<(), RunError> {
        if self
            .store
            .waiting_for(self.first_event)
            .is_some_and(|waited| waited >= self.patience)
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

/// What queries keep between runs: panes, series and lookup files. The store lends it, and holds
/// that much less.
pub struct Ledger {
    store: Arc<Store>,
    max_pane_bytes: usize,
    /// By query.
    accounts: Mutex<BTreeMap<String, Account>>,
}

#[derive(Default)]
struct Account {
    panes: usize,
    series: usize,
}

impl Ledger {
    pub fn new(store: Arc<Store>, max_pane_bytes: usize) -> Self {
        Self {
            store,
            max_pane_bytes,
            accounts: Mutex::default(),
        }
    }

    /// Says whether a query's panes may take `bytes`, and notes it if so. The last sixteenth is
    /// refused to the query that has the most, so that it is the one to give way.
    pub(super) fn hold_panes(&self, query: &str, bytes: usize) -> bool {
        let mut accounts = self.accounts.lock();
        let others = || {
            accounts
                .iter()
                .filter(|(name, _)| *name != query)
                .map(|(_, account)| account.panes)
        };
        let is_largest = others().all(|other| other <= bytes);
        let limit = self.max_pane_bytes
            - if is_largest {
                self.max_pane_bytes / 16
            } else {
                0
            };
        let fits = bytes == 0 || others().sum::<usize>() + bytes <= limit;
        if fits {
            accounts.entry(query.to_owned()).or_default().panes = bytes;
            self.borrow(&accounts);
        }
        fits
    }

    /// Series and lookup files have caps of their own, so are never refused.
    pub(super) fn hold_series(&self, query: &str, bytes: usize) {
        let mut accounts = self.accounts.lock();
        accounts.entry(query.to_owned()).or_default().series = bytes;
        self.borrow(&accounts);
    }

    /// For a query that is no longer scheduled.
    pub fn close(&self, query: &str) {
        let mut accounts = self.accounts.lock();
        accounts.remove(query);
        self.borrow(&accounts);
    }

    /// By query, the bytes in its panes.
    pub fn pane_bytes(&self) -> Vec<(String, usize)> {
        self.accounts
            .lock()
            .iter()
            .map(|(name, account)| (name.clone(), account.panes))
            .collect()
    }

    fn borrow(&self, accounts: &BTreeMap<String, Account>) {
        self.store.lend(
            accounts
                .values()
                .map(|account| account.panes + account.series)
                .sum(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_runs_go_on_beside_a_large_one_and_a_second_large_one_waits() {
        let lane = Lane::new(100 * DRAW_STEP, 4 * DRAW_STEP);
        let (large, small, second) = (lane.lease(), lane.lease(), lane.lease());
        assert!(large.grow_to(3 * DRAW_STEP) && large.grow_to(50 * DRAW_STEP));
        assert!(small.grow_to(4 * DRAW_STEP) && !second.grow_to(1));
        drop(small);
        assert!(second.grow_to(1) && !second.grow_to(5 * DRAW_STEP));
        drop(large);
        assert!(second.grow_to(5 * DRAW_STEP));
    }

    #[test]
    fn the_query_with_the_most_panes_gives_way() {
        let ledger = Ledger::new(Arc::new(Store::new(1 << 20, Vec::new())), 800);
        assert!(ledger.hold_panes("large", 750) && ledger.hold_panes("small", 20));
        assert!(!ledger.hold_panes("large", 750) && !ledger.hold_panes("small", 51));
        ledger.close("large");
        assert!(ledger.hold_panes("small", 700));
    }
}
