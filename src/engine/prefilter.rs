//! Drops what cannot match before the first step sees it, and counts the raw bytes on each side.

use super::Batch;
use super::context::{Context, Fallible};
use super::plan::Pipeline;
use crate::profile::Prefilters;
use crate::store::{RowSet, Rows, SkipCause, Slice, simd};

/// The rows of `slice` that are left, if any. The first `skipping` steps are asked whether they
/// rule the block out.
pub fn prefilter(
    mut slice: Slice,
    pipeline: &Pipeline,
    skipping: usize,
    context: &Context,
    counts: &mut Prefilters,
) -> Fallible<Option<Batch>> {
    let (block, interval, skipped) = (slice.block.clone(), context.interval, &mut counts.skipped);
    let mut left = block.raw_bytes(&slice.rows);
    let Some((earliest, latest)) = block.time_bounds() else {
        return Ok(None);
    };
    if interval.misses((earliest, latest)) {
        skipped.time += left;
        return Ok(None);
    }
    // Moves what is no longer among `rows` from `left` to a cause.
    let mut charge = |cause: &mut u64, rows: &Rows| {
        *cause += std::mem::replace(&mut left, block.raw_bytes(rows)) - left
    };
    if !interval.contains(earliest) || !interval.contains(latest) {
        let inside = simd::map(&block.times(&slice.rows), move |time| {
            interval.contains(time)
        });
        slice.rows = slice.rows.narrowed(&RowSet::passing(&inside));
        charge(&mut skipped.time, &slice.rows);
    }
    let (position, mut batch) = (slice.position, Batch::from(slice));
    for step in &pipeline.tag_filters {
        step.operation.apply_whole(&mut batch, 1, context)?;
    }
    if let Some((_, rows)) = batch.source().filter(|_| !pipeline.tag_filters.is_empty()) {
        charge(&mut skipped.tag, rows);
    }
    if batch.is_empty() {
        return Ok(None);
    }
    let cause = pipeline.steps[..skipping]
        .iter()
        .filter(|step| !step.is_added)
        .find_map(|step| step.filter()?.rules_out(&block, context));
    *match cause {
        Some(SkipCause::Range) => &mut skipped.range,
        Some(SkipCause::Dictionary) => &mut skipped.dictionary,
        Some(SkipCause::Filter) => &mut skipped.filter,
        None => &mut counts.bytes_searched,
    } += left;
    // A fresh batch holds no tags, which would have to be narrowed along with it at every step.
    let rows = batch
        .source()
        .map(|(_, rows)| rows.clone())
        .filter(|_| cause.is_none());
    Ok(rows.map(|rows| {
        Slice {
            block,
            rows,
            position,
        }
        .into()
    }))
}
