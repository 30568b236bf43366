//! Where a run's events come from.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::RunError;
use crate::store::Slice;

/// One pass over some events, which workers share out by each taking the next piece.
pub trait Scan: Sync {
    /// At most how many pieces there are.
    fn pieces(&self) -> usize;

    fn cursor(&self) -> Box<dyn Cursor + '_>;
}

/// One worker's end of a [`Scan`].
pub trait Cursor {
    /// Appends the next piece to `slices` and returns its number. Pieces are numbered from 0, in order of arrival.
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError>;
}

pub struct SliceScan<'a> {
    slices: &'a [Slice],
    next: AtomicUsize,
}

impl<'a> SliceScan<'a> {
    pub fn new(slices: &'a [Slice]) -> Self {
        Self { slices, next: AtomicUsize::new(0) }
    }
}

impl Scan for SliceScan<'_> {
    fn pieces(&self) -> usize {
        self.slices.len()
    }

    fn cursor(&self) -> Box<dyn Cursor + '_> {
        Box::new(self)
    }
}

impl Cursor for &SliceScan<'_> {
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError> {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        slices.extend(self.slices.get(number).cloned());
        Ok((number < self.slices.len()).then_some(number))
    }
}
