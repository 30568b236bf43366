//! Drops what cannot match before the first step sees it, and counts the raw bytes on each side.

use super::context::{Context, Fallible};
use super::{Batch, Plan};
use crate::profile::Prefilters;
use crate::store::{Rows, SkipCause, Slice, positions};

/// The rows of `slice` that are left, if any.
pub fn prefilter(mut slice: Slice, plan: &Plan, context: &Context, counts: &mut Prefilters) -> Fallible<Option<Batch>> {
    let (block, interval, skipped) = (slice.block.clone(), context.interval, &mut counts.skipped);
    let mut left = block.raw_bytes(&slice.rows);
    let Some((earliest, latest)) = block.time_bounds() else { return Ok(None) };
    if interval.start.is_some_and(|start| latest < start) || interval.end.is_some_and(|end| earliest >= end) {
        skipped.time += left;
        return Ok(None);
    }
    // Moves what is no longer among `rows` from `left` to a cause.
    let mut charge =
        |cause: &mut u64, rows: &Rows| *cause += std::mem::replace(&mut left, block.raw_bytes(rows)) - left;
    if !interval.contains(earliest) || !interval.contains(latest) {
        let inside: Vec<bool> = block.times(&slice.rows).into_iter().map(|time| interval.contains(time)).collect();
        slice.rows = slice.rows.take(&positions(&inside));
        charge(&mut skipped.time, &slice.rows);
    }
    let mut batch = Batch::from(slice);
    for filter in &plan.tag_filters {
        filter.apply(&mut batch, context)?;
    }
    if let Some((_, rows)) = batch.source().filter(|_| !plan.tag_filters.is_empty()) {
        charge(&mut skipped.tag, rows);
    }
    if batch.is_empty() {
        return Ok(None);
    }
    let cause = plan.leading_filters().find_map(|filter| filter.rules_out(&block));
    *match cause {
        Some(SkipCause::Range) => &mut skipped.range,
        Some(SkipCause::Dictionary) => &mut skipped.dictionary,
        Some(SkipCause::Filter) => &mut skipped.filter,
        None => &mut counts.bytes_searched,
    } += left;
    batch.take_bytes_read();
    Ok(cause.is_none().then_some(batch))
}
