//! One source's events, picked out as a run comes to each block.

use crate::column::{Needle, RowSet};
use crate::engine::{Events, RunError, Scan, ScanCursor, StoredEvents};
use crate::ingest::SOURCE_TAG;
use crate::store::{IndexSpec, Slice};

pub struct SourceEvents<'a> {
    pub stored: StoredEvents<'a>,
    pub source: &'a str,
}

/// A scan or a cursor of all the events.
struct Narrowed<'a, T: ?Sized> {
    all: Box<T>,
    source: &'a str,
}

impl Events for SourceEvents<'_> {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(Narrowed {
            all: self.stored.scan(),
            source: self.source,
        })
    }

    fn scan_backwards(&self) -> Box<dyn Scan + '_> {
        Box::new(Narrowed {
            all: self.stored.scan_backwards(),
            source: self.source,
        })
    }

    fn indexes(&self) -> &[IndexSpec] {
        self.stored.indexes
    }
}

impl Scan for Narrowed<'_, dyn Scan + '_> {
    fn pieces_in_memory(&self) -> Option<usize> {
        self.all.pieces_in_memory()
    }

    fn cursor(&self) -> Box<dyn ScanCursor + '_> {
        Box::new(Narrowed {
            all: self.all.cursor(),
            source: self.source,
        })
    }
}

impl ScanCursor for Narrowed<'_, dyn ScanCursor + '_> {
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError> {
        let mut piece = Vec::new();
        let number = self.all.next(&mut piece)?;
        for mut slice in piece {
            let sources = slice.block.column(SOURCE_TAG, &slice.rows);
            let kept = RowSet::passing(&sources.find(Needle::whole(self.source.as_bytes())));
            if !kept.is_all() {
                slice.rows = slice.rows.narrowed(&kept);
            }
            if !kept.is_empty() {
                slices.push(slice);
            }
        }
        Ok(number)
    }
}
