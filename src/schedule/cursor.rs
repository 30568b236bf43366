//! How far a query has taken in the stored events, which is what eviction waits for.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::store::{ByPart, Part};

pub struct StoreCursor {
    /// The number of the first event that it has not taken in, or `u64::MAX` where it wants none.
    next: ByPart<AtomicU64>,
    /// Eviction does not wait for a query that is failing, or far slower than the others.
    is_left_behind: AtomicBool,
}

impl StoreCursor {
    /// The place of a query that wants no events.
    pub const NOWHERE: ByPart<u64> = ByPart {
        restored: u64::MAX,
        live: u64::MAX,
    };

    pub fn new(next: ByPart<u64>) -> Self {
        Self {
            next: ByPart::from_fn(|part| AtomicU64::new(next[part])),
            is_left_behind: AtomicBool::new(false),
        }
    }

    pub fn next(&self, part: Part) -> u64 {
        self.next[part].load(Ordering::Acquire)
    }

    pub fn move_to(&self, part: Part, next: u64) {
        self.next[part].store(next, Ordering::Release);
    }

    /// Moves to `next`, unless that would be backwards.
    pub fn advance_to(&self, part: Part, next: u64) {
        self.next[part].fetch_max(next, Ordering::AcqRel);
    }

    pub fn is_left_behind(&self) -> bool {
        self.is_left_behind.load(Ordering::Acquire)
    }

    pub fn set_left_behind(&self, is_left_behind: bool) {
        self.is_left_behind.store(is_left_behind, Ordering::Release);
    }

    /// Returns whether the query has yet to take in some event before `ends`.
    pub fn is_before(&self, ends: ByPart<u64>) -> bool {
        Part::BOTH
            .into_iter()
            .any(|part| self.next(part) < ends[part])
    }
}
