//! Where a run's events come from.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::RunError;
use crate::store::{IndexSpec, Slice};

/// Events that can be passed over any number of times, and are the same each time.
pub trait Events: Sync {
    fn scan(&self) -> Box<dyn Scan + '_>;

    /// For a reader to whom the order is all one, but who can skip more once it has seen the last
    /// events.
    fn scan_backwards(&self) -> Box<dyn Scan + '_> {
        self.scan()
    }

    /// Those that sealed blocks have.
    fn indexes(&self) -> &[IndexSpec];
}

/// One pass, which workers share out by each taking the next piece.
pub trait Scan: Sync {
    /// How many pieces there are, if they are all in memory. Taking one is then too quick to be
    /// worth timing.
    fn pieces_in_memory(&self) -> Option<usize>;

    fn cursor(&self) -> Box<dyn Cursor + '_>;
}

/// One worker's end of a [`Scan`].
pub trait Cursor {
    /// Appends the next piece to `slices` and returns its number. Pieces are numbered from 0, in
    /// order of arrival.
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError>;
}

/// Some of a snapshot.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub slices: &'a [Slice],
    pub indexes: &'a [IndexSpec],
}

impl Events for Stored<'_> {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(SliceScan {
            slices: self.slices,
            next: AtomicUsize::new(0),
            is_backwards: false,
        })
    }

    fn scan_backwards(&self) -> Box<dyn Scan + '_> {
        Box::new(SliceScan {
            slices: self.slices,
            next: AtomicUsize::new(0),
            is_backwards: true,
        })
    }

    fn indexes(&self) -> &[IndexSpec] {
        self.indexes
    }
}

struct SliceScan<'a> {
    slices: &'a [Slice],
    next: AtomicUsize,
    is_backwards: bool,
}

impl Scan for SliceScan<'_> {
    fn pieces_in_memory(&self) -> Option<usize> {
        Some(self.slices.len())
    }

    fn cursor(&self) -> Box<dyn Cursor + '_> {
        Box::new(self)
    }
}

impl Cursor for &SliceScan<'_> {
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError> {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let mut all = self.slices.iter();
        slices.extend(
            if self.is_backwards {
                all.nth_back(number)
            } else {
                all.nth(number)
            }
            .cloned(),
        );
        Ok((number < self.slices.len()).then_some(number))
    }
}
