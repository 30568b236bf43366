//! What a filter asks of one field, in terms that indexes and skip filters can answer; and how
//! indexes answer it.

use super::Filter;
use crate::engine::context::{Context, Fallible};
use crate::engine::{Batch, ErrorClass};
use crate::store::{Block, IndexKind, Name, Needle, Probe, RowSet, ValueIndex};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Exists,
    Eq,
    /// Any negation.
    Neq,
    Lt,
    Lte,
    Gt,
    Gte,
    In,
    Starts,
    Contains,
    /// Any other pattern, or a regex.
    Like,
}

impl Op {
    pub fn name(self) -> &'static str {
        [
            "exists", "eq", "neq", "lt", "lte", "gt", "gte", "in", "starts", "contains", "like",
        ][self as usize]
    }

    pub fn searches_text(self) -> bool {
        matches!(self, Self::Contains | Self::Like)
    }

    /// Whether a sorted index holds its matches together.
    pub fn is_range(self) -> bool {
        matches!(
            self,
            Self::Eq | Self::Lt | Self::Lte | Self::Gt | Self::Gte | Self::Starts
        )
    }
}

/// Describes a filter whose verdict depends on the value of `field` alone.
pub struct Criterion<'a> {
    pub field: &'a Name,
    pub op: Op,
    /// A value that passes meets all of these. With none, an event without the field may pass.
    pub probes: Vec<Probe<'a>>,
}

impl<'a> Criterion<'a> {
    pub fn needles(&self) -> Vec<Needle<'a>> {
        self.probes
            .iter()
            .filter_map(|probe| {
                if let Probe::Holds(needle) = probe {
                    Some(*needle)
                } else {
                    None
                }
            })
            .collect()
    }
}

/// The rows of one block that pass a filter, by an index.
pub struct Postings {
    pub rows: RowSet,
    pub kind: IndexKind,
}

/// `None` where no index applies, or `strategy` would rather test the rows.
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
    let Criterion { field, op, probes } = &criterion;
    if *op == Op::Exists {
        return Ok(block.rows_having(field).map(|rows| Postings {
            rows,
            kind: IndexKind::Bitmap,
        }));
    }
    let narrows = |rows: usize| rows * MIN_NARROWING < block.all_rows().len();
    let is_worth =
        |index: &ValueIndex| strategy == Strategy::Index || index.row_bound().is_none_or(narrows);
    let by_trigrams = || {
        block
            .trigram_index(field, &criterion.needles())
            .filter(is_worth)
    };
    // A value too common for a sorted index to pay may still have a bitmap.
    let by_value = || {
        block
            .value_index(field, probes)
            .filter(is_worth)
            .or_else(|| block.value_index(field, &[]))
    };
    let index = if op.searches_text() {
        by_trigrams().or_else(by_value)
    } else {
        by_value().or_else(by_trigrams)
    };
    let Some(index) = index else { return Ok(None) };
    // The filter itself judges the index's values, so the two cannot disagree.
    let values = index.values();
    let passes = match filter.test(&mut Batch::blank(values.len()).with(field, values), context) {
        // The step itself will find out which events have the value that it fails on.
        Err(error) if error.class() == ErrorClass::Event => return Ok(None),
        passes => passes?,
    };
    let passing = passes.iter().filter(|&&passes| passes).count();
    let is_quick =
        index.row_bound().is_some() || passing.min(passes.len() - passing) <= MAX_BITMAPS;
    Ok((is_quick || strategy == Strategy::Index).then(|| Postings {
        rows: index.rows(&passes),
        kind: index.kind(),
    }))
}

fn union(
    filters: &[Box<dyn Filter>],
    block: &Block,
    strategy: Strategy,
    context: &Context,
) -> Fallible<Option<Postings>> {
    let mut all: Option<Postings> = None;
    for filter in filters {
        let Some(one) = postings(&**filter, block, strategy, context)? else {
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
