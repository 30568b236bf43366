//! The threads that queries run on.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A fixed set of threads. The thread that runs a query is one of its workers, so the pool holds
/// one fewer.
pub struct Workers {
    count: usize,
    pool: OnceLock<Option<ThreadPool>>,
    /// A run uses only the threads that are free, so it never waits for another's work.
    idle: AtomicUsize,
}

impl Workers {
    /// The threads start when a query first has enough to share out.
    pub fn new(count: usize) -> Self {
        Self {
            count: count.max(1),
            pool: OnceLock::new(),
            idle: AtomicUsize::new(count.saturating_sub(1)),
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` once on each of up to `wanted` threads.
    pub(in crate::engine) fn run<T: Send>(
        &self,
        wanted: usize,
        work: impl Fn() -> T + Sync,
    ) -> Vec<T> {
        let others = wanted.clamp(1, self.count) - 1;
        let build = || {
            ThreadPoolBuilder::new()
                .num_threads(self.count - 1)
                .thread_name(|_| "query".into())
                .build()
                .ok()
        };
        let Some(pool) = (others > 0)
            .then(|| self.pool.get_or_init(build).as_ref())
            .flatten()
        else {
            return vec![work()];
        };
        let others = others.min(
            self.idle
                .update(Ordering::Relaxed, Ordering::Relaxed, |idle| {
                    idle.saturating_sub(others)
                }),
        );
        let results = Mutex::new(Vec::new());
        let own = pool.in_place_scope(|scope| {
            for _ in 0..others {
                scope.spawn(|_| {
                    let result = work();
                    results.lock().push(result);
                    self.idle.fetch_add(1, Ordering::Relaxed);
                });
            }
            work()
        });
        [own].into_iter().chain(results.into_inner()).collect()
    }
}
