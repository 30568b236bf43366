//! Shares out the `memory` setting.

const MIB: usize = 1 << 20;
/// The program itself, its threads, and buffers for reading, sealing and export.
const RESERVED: usize = 14 * MIB;
const MIN_SHARED: usize = 4 * MIB;
/// Text in a column is addressed with 32 bits.
pub const MAX_QUERY_MEMORY: usize = 2048 * MIB;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub store: usize,
    /// For one run's aggregates, and again for one reply.
    pub query: usize,
}

impl Budget {
    /// What is left over covers evicted blocks that a query still reads, and the heap's slack.
    pub fn of(memory: usize) -> Self {
        let shared = memory.saturating_sub(RESERVED).max(MIN_SHARED);
        Self { store: shared / 2, query: (shared / 5).min(MAX_QUERY_MEMORY) }
    }
}
