//! Answers a filter from a block's indexes.

use super::{Criterion, Filter, Op};
use crate::column::RowSet;
use crate::engine::context::{Context, Fallible};
use crate::engine::{Batch, ErrorClass};
use crate::store::{Block, IndexKind, ValueIndex};

/// `auto` joins the bitmaps of at most this many values. Past it, a pass over the codes is quicker.
const MAX_BITMAPS: usize = 16;
/// `auto` uses a sorted or trigram index where it leaves less than one row in this many.
const MIN_NARROWING: usize = 4;

/// How filters find their rows. The rows are the same under each.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// Block by block, use an index where it should be quicker
    #[default]
    Auto,
    /// Use every index that applies
    Index,
    /// Skip only by tag and time, and test every event
    Scan,
}

/// The rows of one block that pass a filter, by an index.
pub struct Postings {
    pub rows: RowSet,
    pub kind: IndexKind,
}

/// Returns `None` where no index applies, or `strategy` would rather test the rows.
pub fn postings(
    filter: &dyn Filter,
    block: &Block,
    strategy: Strategy,
    context: &Context,
) -> Fallible<Option<Postings>> {
    if strategy == Strategy::Scan || !block.is_sealed() {
        return Ok(None);
    }
    let Some(criterion) = filter.criterion() else {
        return union(filter.alternatives(), block, strategy, context);
    };
    if criterion.op == Op::Exists {
        let rows = block.rows_having(criterion.field);
        return Ok(rows.map(|rows| Postings {
            rows,
            kind: IndexKind::Bitmap,
        }));
    }
    let Some(index) = choose_index(&criterion, block, strategy) else {
        return Ok(None);
    };

    // The filter itself judges the index's values, so the two cannot disagree.
    let values = index.values();
    let mut candidates = Batch::blank(values.len()).with(criterion.field, values);
    let passes = match filter.test(&mut candidates, context) {
        Ok(passes) => passes,
        // The step itself will find out which events have the value that it fails on.
        Err(error) if error.class() == ErrorClass::Event => return Ok(None),
        Err(error) => return Err(error),
    };
    let is_bitmap = index.row_bound().is_none();
    if strategy == Strategy::Auto && is_bitmap && bitmaps_to_join(&passes) > MAX_BITMAPS {
        return Ok(None);
    }
    Ok(Some(Postings {
        rows: index.rows(&passes),
        kind: index.kind(),
    }))
}

/// Either the values that pass are joined, or those that do not, whichever are fewer.
fn bitmaps_to_join(passes: &[bool]) -> usize {
    let passing = passes.iter().filter(|&&passes| passes).count();
    passing.min(passes.len() - passing)
}

fn choose_index<'a>(
    criterion: &Criterion,
    block: &'a Block,
    strategy: Strategy,
) -> Option<ValueIndex<'a>> {
    let Criterion { field, op, probes } = criterion;
    let pays = |index: &ValueIndex| match index.row_bound() {
        Some(rows) if strategy == Strategy::Auto => rows * MIN_NARROWING < block.all_rows().len(),
        _ => true,
    };
    let by_trigrams = || {
        block
            .trigram_index(field, &criterion.needles())
            .filter(pays)
    };
    // A value too common for a sorted index to pay may still have a bitmap.
    let by_value = || {
        let narrowed = block.value_index(field, probes).filter(pays);
        narrowed.or_else(|| block.value_index(field, &[]))
    };
    if op.searches_text() {
        by_trigrams().or_else(by_value)
    } else {
        by_value().or_else(by_trigrams)
    }
}

/// An `or` has postings only if each of its sides has.
fn union(
    sides: &[Box<dyn Filter>],
    block: &Block,
    strategy: Strategy,
    context: &Context,
) -> Fallible<Option<Postings>> {
    let mut all: Option<Postings> = None;
    for side in sides {
        let Some(one) = postings(&**side, block, strategy, context)? else {
            return Ok(None);
        };
        all = Some(match all {
            Some(all) => Postings {
                rows: all.rows.union(&one.rows),
                ..all
            },
            None => one,
        });
    }
    Ok(all)
}
