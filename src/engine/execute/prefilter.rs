//! Drops what cannot match before the first step sees it, and counts the raw bytes on each side.

use crate::column::RowSet;
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::PlannedStep;
use crate::profile::Prefilters;
use crate::simd;
use crate::store::{SkipCause, Slice};

/// What can drop rows of a block without reading their fields.
pub struct Prefilter<'a> {
    pub tag_filters: &'a [PlannedStep],
    /// The steps to ask whether they rule a whole block out.
    pub block_filters: &'a [PlannedStep],
    pub context: &'a Context<'a>,
}

impl Prefilter<'_> {
    /// Returns the rows of `slice` that are left, if any.
    pub fn apply(&self, mut slice: Slice, counts: &mut Prefilters) -> Fallible<Option<Batch>> {
        let interval = self.context.interval;
        let mut bytes = slice.block.raw_bytes(&slice.rows);
        let Some(range) = slice.block.time_range() else {
            return Ok(None);
        };
        if interval.misses(range) {
            counts.skipped.time += bytes;
            return Ok(None);
        }
        if !interval.contains(range.first) || !interval.contains(range.last) {
            let times = slice.block.times(&slice.rows);
            let is_inside = simd::map(&times, move |time| interval.contains(time));
            slice.rows = slice.rows.narrowed(&RowSet::passing(&is_inside));
            let bytes_left = slice.block.raw_bytes(&slice.rows);
            counts.skipped.time += bytes - bytes_left;
            bytes = bytes_left;
        }
        if !self.tag_filters.is_empty() {
            self.filter_by_tags(&mut slice)?;
            let bytes_left = slice.block.raw_bytes(&slice.rows);
            counts.skipped.tag += bytes - bytes_left;
            bytes = bytes_left;
        }
        if slice.rows.is_empty() {
            return Ok(None);
        }
        match self.skip_cause(&slice) {
            Some(SkipCause::Range) => counts.skipped.range += bytes,
            Some(SkipCause::Dictionary) => counts.skipped.dictionary += bytes,
            Some(SkipCause::Filter) => counts.skipped.filter += bytes,
            None => {
                counts.bytes_searched += bytes;
                return Ok(Some(Batch::from(slice)));
            }
        }
        Ok(None)
    }

    /// The tags are read into a batch of their own. In the batch that goes on, they would have to
    /// be narrowed at every step.
    fn filter_by_tags(&self, slice: &mut Slice) -> Fallible<()> {
        let mut batch = Batch::from(slice.clone());
        for step in self.tag_filters {
            step.operation.apply_whole(&mut batch, 1, self.context)?;
        }
        if let Some((_, rows)) = batch.source() {
            slice.rows = rows.clone();
        }
        Ok(())
    }

    fn skip_cause(&self, slice: &Slice) -> Option<SkipCause> {
        self.block_filters
            .iter()
            .filter(|step| !step.is_added)
            .find_map(|step| step.filter()?.rules_out(&slice.block, self.context))
    }
}
