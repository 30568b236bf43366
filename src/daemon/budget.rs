//! Shares out the `memory` setting. The shares are all that can be in use at once, so no mix of
//! work adds up to more.

use std::sync::Arc;

use crate::schedule::Lane;

const MIB: usize = 1 << 20;
/// This is set aside for the program itself, its threads, and buffers for reading, sealing and
/// export.
const RESERVED: usize = 14 * MIB;
const MIN_SHARED: usize = 4 * MIB;
/// Each thread of a run has a batch in hand, so a small pod on a large node must not use every
/// core.
const MEMORY_PER_THREAD: usize = 48 * MIB;
/// Text in a column is addressed with 32 bits.
pub const MAX_QUERY_MEMORY: usize = 2048 * MIB;

pub struct MemoryBudget {
    /// The share for blocks, open and sealed, with their indexes; and panes and series, which
    /// borrow from them.
    pub store: usize,
    /// The most that panes may borrow.
    pub panes: usize,
    pub scheduled: Arc<Lane>,
    /// This lane is apart from that of the scheduled queries, which therefore never wait for it. It
    /// also covers replies.
    pub ad_hoc: Arc<Lane>,
    /// The most threads that one run may use.
    pub max_threads: usize,
}

impl MemoryBudget {
    /// What is left over covers evicted blocks that a query still reads, and the batches that runs
    /// are working on.
    pub fn of(memory: usize) -> Self {
        let shared = memory.saturating_sub(RESERVED).max(MIN_SHARED);
        let store = shared / 2;
        let large = (shared / 7).min(MAX_QUERY_MEMORY);
        let lane = || Lane::new(large, large / 4);
        Self {
            store,
            panes: store / 8 * 7,
            scheduled: lane(),
            ad_hoc: lane(),
            max_threads: (memory / MEMORY_PER_THREAD).max(1),
        }
    }
}
