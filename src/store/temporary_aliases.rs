// TEMPORARY ALIASES
use std::sync::Arc;

use super::{Block, Evicted, OpenBlock, Shape, TimeRange};
pub use super::{FileFields as Origin, IndexWalk as Walk, TimeRanges as Gone, ValueSlot as Slot};
pub use crate::column::{
    Column, Dictionary, Extent, Name, Needle, Number, Numbers, RequiredLiterals as Clues, RowSet,
    Rows, Texts, gather, positions, unescape,
};
pub use crate::grouping::{KeyCodes, ValueSet};
pub use crate::simd::{bytes, find_byte};
pub mod simd {
    pub use crate::simd::*;
}

impl Block {
    pub fn time_bounds(&self) -> Option<(i64, i64)> {
        self.time_range().map(|range| (range.first, range.last))
    }
    pub fn origins(&self, rows: &Rows) -> (&[Arc<Origin>], Vec<u32>) {
        (self.files(), self.file_numbers(rows))
    }
    pub fn mentions(&self, text: &[u8], rows: &Rows) -> (Vec<bool>, u64) {
        let found = self.search(text, rows);
        (found.by_row, found.bytes_read)
    }
}
impl OpenBlock {
    pub fn row(&self, row: u32) -> (&[u8], &Arc<Shape>, &[Extent]) {
        let row = self.pushed_row(row);
        (row.line, row.shape, row.values)
    }
}
impl Gone {
    pub fn add(&mut self, times: impl IntoIterator<Item = (i64, i64)>) {
        self.insert(
            times
                .into_iter()
                .map(|(first, last)| TimeRange { first, last }),
        );
    }
    pub fn intervals(&self) -> impl Iterator<Item = (i64, i64)> {
        self.iter().map(|range| (range.first, range.last))
    }
}
impl Evicted {
    pub fn intervals(&self) -> impl Iterator<Item = (Option<&Arc<Origin>>, (i64, i64))> {
        self.ranges()
            .map(|range| (range.tags, (range.times.first, range.times.last)))
    }
}
impl Texts {
    pub fn codes(&self) -> usize {
        self.code_limit()
    }
}
