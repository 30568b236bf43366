//! Where a run's events come from.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::RunError;
use crate::store::{IndexSpec, Slice};

/// Events that can be passed over any number of times, and are the same each time.
pub trait Events: Sync {
    fn scan(&self) -> Box<dyn Scan + '_>;

    /// Starts a pass for a reader that does not need the events in order, but can skip more once it
    /// has seen the last ones.
    fn scan_backwards(&self) -> Box<dyn Scan + '_> {
        self.scan()
    }

    /// Returns the indexes that sealed blocks have.
    fn indexes(&self) -> &[IndexSpec];
}

/// One pass, which workers share out by each taking the next piece.
pub trait Scan: Sync {
    /// Returns how many pieces there are, if they are all in memory. Taking one is then too quick
    /// to be worth timing.
    fn pieces_in_memory(&self) -> Option<usize>;

    fn cursor(&self) -> Box<dyn ScanCursor + '_>;
}

/// One worker's end of a [`Scan`].
pub trait ScanCursor {
    /// Appends the next piece to `slices` and returns its number. Pieces are numbered from 0, in
    /// order of arrival.
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError>;
}

/// Some of the events of a snapshot.
#[derive(Clone, Copy)]
pub struct StoredEvents<'a> {
    pub slices: &'a [Slice],
    pub indexes: &'a [IndexSpec],
}

impl Events for StoredEvents<'_> {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(SliceScan {
            slices: self.slices,
            taken: AtomicUsize::new(0),
            is_backwards: false,
        })
    }

    fn scan_backwards(&self) -> Box<dyn Scan + '_> {
        Box::new(SliceScan {
            slices: self.slices,
            taken: AtomicUsize::new(0),
            is_backwards: true,
        })
    }

    fn indexes(&self) -> &[IndexSpec] {
        self.indexes
    }
}

struct SliceScan<'a> {
    slices: &'a [Slice],
    taken: AtomicUsize,
    is_backwards: bool,
}

impl Scan for SliceScan<'_> {
    fn pieces_in_memory(&self) -> Option<usize> {
        Some(self.slices.len())
    }

    fn cursor(&self) -> Box<dyn ScanCursor + '_> {
        Box::new(self)
    }
}

impl ScanCursor for &SliceScan<'_> {
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError> {
        let number = self.taken.fetch_add(1, Ordering::Relaxed);
        if number >= self.slices.len() {
            return Ok(None);
        }
        let index = if self.is_backwards {
            self.slices.len() - 1 - number
        } else {
            number
        };
        slices.push(self.slices[index].clone());
        Ok(Some(number))
    }
}
