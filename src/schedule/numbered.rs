//! Stored events by their numbers, fetched a block at a time.
//!
//! Unlike a snapshot, this keeps no block in memory until its turn comes. So a slow query holds up
//! no eviction: it fails when it comes to a block that is gone.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::engine::{self, ErrorKind, Events, Panes, RunError, Scan};
use crate::store::{IndexSpec, Slice, Store};

pub struct NumberedEvents<'a> {
    store: &'a Store,
    /// The events that are wanted of each block.
    pieces: Vec<Range<u64>>,
    indexes: Arc<[IndexSpec]>,
    is_for_panes: bool,
}

impl<'a> NumberedEvents<'a> {
    pub fn new(store: &'a Store, events: &[Range<u64>]) -> Self {
        let mut pieces = Vec::new();
        for range in events {
            let mut start = range.start;
            for slice in store.slices(range) {
                // The first piece takes in any events that are gone already, so that the run fails
                // on it.
                let end = slice.position + slice.rows.len() as u64;
                pieces.push(start..end);
                start = end;
            }
            if start < range.end {
                pieces.push(start..range.end);
            }
        }
        Self {
            store,
            pieces,
            indexes: store.indexes(),
            is_for_panes: false,
        }
    }

    /// Gives each slice the position that [panes](Panes::numbered) need.
    pub fn for_panes(self) -> Self {
        Self {
            is_for_panes: true,
            ..self
        }
    }

    /// Returns the events that are still held.
    pub fn slices(&self) -> Vec<Slice> {
        self.pieces
            .iter()
            .flat_map(|piece| self.store.slices(piece))
            .collect()
    }

    fn fetch(&self, piece: &Range<u64>) -> Result<Slice, RunError> {
        let slice = self.store.slices(piece).pop();
        let Some(slice) = slice.filter(|slice| slice.position == piece.start) else {
            let message = "events were evicted before the query had read them";
            return Err(RunError::new(ErrorKind::Evicted, message));
        };
        Ok(if self.is_for_panes {
            Panes::numbered(slice)
        } else {
            slice
        })
    }
}

impl Events for NumberedEvents<'_> {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(NumberedScan {
            events: self,
            next: AtomicUsize::new(0),
        })
    }

    fn indexes(&self) -> &[IndexSpec] {
        &self.indexes
    }
}

struct NumberedScan<'a> {
    events: &'a NumberedEvents<'a>,
    next: AtomicUsize,
}

impl Scan for NumberedScan<'_> {
    fn pieces_in_memory(&self) -> Option<usize> {
        Some(self.events.pieces.len())
    }

    fn cursor(&self) -> Box<dyn engine::ScanCursor + '_> {
        Box::new(self)
    }
}

impl engine::ScanCursor for &NumberedScan<'_> {
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError> {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let Some(piece) = self.events.pieces.get(number) else {
            return Ok(None);
        };
        slices.push(self.events.fetch(piece)?);
        Ok(Some(number))
    }
}
