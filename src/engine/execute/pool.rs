//! The threads that queries run on.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A fixed number of workers. The thread that runs a query is one of them, and the others are
/// helper threads.
pub struct WorkerPool {
    count: usize,
    /// This holds `None` if the system would not start the threads.
    helpers: OnceLock<Option<ThreadPool>>,
    /// A run uses only the helpers that are idle, so it never waits for another's work.
    idle: AtomicUsize,
}

impl WorkerPool {
    /// The threads start when a query first has enough to share out.
    pub fn new(count: usize) -> Self {
        Self {
            count: count.max(1),
            helpers: OnceLock::new(),
            idle: AtomicUsize::new(count.saturating_sub(1)),
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` once on each of up to `wanted` threads, and returns the results.
    pub(in crate::engine) fn run<T: Send>(
        &self,
        wanted: usize,
        work: impl Fn() -> T + Sync,
    ) -> Vec<T> {
        let wanted_helpers = wanted.clamp(1, self.count) - 1;
        if wanted_helpers == 0 {
            return vec![work()];
        }
        let Some(helpers) = self.helpers() else {
            return vec![work()];
        };
        let claimed = self.claim_idle(wanted_helpers);
        let helpers_results = Mutex::new(Vec::new());
        let own_result = helpers.in_place_scope(|scope| {
            for _ in 0..claimed {
                scope.spawn(|_| {
                    let result = work();
                    helpers_results.lock().push(result);
                    self.idle.fetch_add(1, Ordering::Relaxed);
                });
            }
            work()
        });
        let mut results = vec![own_result];
        results.extend(helpers_results.into_inner());
        results
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = || {
            ThreadPoolBuilder::new()
                .num_threads(self.count - 1)
                .thread_name(|_| "query".into())
                .build()
                .ok()
        };
        self.helpers.get_or_init(start).as_ref()
    }

    /// Marks up to `wanted` idle helpers as busy, and returns how many there were.
    fn claim_idle(&self, wanted: usize) -> usize {
        let were_idle = self
            .idle
            .update(Ordering::Relaxed, Ordering::Relaxed, |idle| {
                idle.saturating_sub(wanted)
            });
        wanted.min(were_idle)
    }
}
