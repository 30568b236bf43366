//! The threads that queries run on.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A fixed set of threads. The thread that runs a query is one of its workers, so the pool holds one fewer.
pub struct Workers {
    count: usize,
    pool: OnceLock<Option<ThreadPool>>,
}

impl Workers {
    /// The threads start when a query first has enough to share out.
    pub fn new(count: usize) -> Self {
        Self { count: count.max(1), pool: OnceLock::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` once on each of up to `wanted` threads.
    pub(in crate::engine) fn run<T: Send>(&self, wanted: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
        let others = wanted.clamp(1, self.count) - 1;
        let build =
            || ThreadPoolBuilder::new().num_threads(self.count - 1).thread_name(|_| "query".into()).build().ok();
        let Some(pool) = (others > 0).then(|| self.pool.get_or_init(build).as_ref()).flatten() else {
            return vec![work()];
        };
        let results = Mutex::new(Vec::new());
        let own = pool.in_place_scope(|scope| {
            for _ in 0..others {
                scope.spawn(|_| {
                    let result = work();
                    results.lock().push(result);
                });
            }
            work()
        });
        [own].into_iter().chain(results.into_inner()).collect()
    }
}
