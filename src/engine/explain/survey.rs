//! Asks blocks' indexes about a pipeline's filters.

use crate::engine::Strategy;
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::{Filter, Op, postings};
use crate::engine::plan::{Pipeline, Step};
use crate::profile::explanation::{Entry, FilterRole};
use crate::store::{Block, IndexKind, Name, RAWSTRING};

/// The user's filters before a pipeline's first aggregate.
pub struct Survey<'a> {
    pub pipeline: &'a Pipeline,
    /// For each filter, the sides of its `or`; or itself alone.
    filters: Vec<Vec<Leaf<'a>>>,
    pub rows: u64,
}

pub struct Leaf<'a> {
    filter: &'a dyn Filter,
    pub field: Name,
    /// `None` where no index could serve it: it is not a test of one field as stored.
    pub op: Option<Op>,
    op_name: &'static str,
    /// The index that most rows have for it, and how many have a bitmap index on the field.
    pub kind: Option<IndexKind>,
    bitmap_rows: u64,
    /// The rows of the blocks that have the field, and of those in which the strategy would use an
    /// index.
    rows: u64,
    served_rows: u64,
    estimate: u64,
}

impl<'a> Leaf<'a> {
    fn new(filter: &'a dyn Filter, step: &Step, is_leading: bool) -> Self {
        let criterion = filter.criterion();
        let (field, op_name) = match &criterion {
            Some(criterion) => (criterion.field.clone(), criterion.op.name()),
            None if filter.searches_lines() => (RAWSTRING.into(), Op::Contains.name()),
            None if step.effects.tables.is_empty() => (
                step.effects.reads.first_name().unwrap_or_default().into(),
                step.kind,
            ),
            None => (
                step.effects.reads.first_name().unwrap_or_default().into(),
                Op::In.name(),
            ),
        };
        let op = criterion
            .filter(|_| is_leading)
            .map(|criterion| criterion.op);
        Self {
            filter,
            field,
            op,
            op_name,
            kind: None,
            bitmap_rows: 0,
            rows: 0,
            served_rows: 0,
            estimate: 0,
        }
    }

    fn add(&mut self, block: &Block, strategy: Strategy, context: &Context) -> Fallible<()> {
        let rows = block.all_rows().len() as u64;
        if self.op.is_none()
            || self.op != Some(Op::Neq)
                && block
                    .rows_having(&self.field)
                    .is_some_and(|rows| rows.is_empty())
        {
            return Ok(());
        }
        self.rows += rows;
        self.bitmap_rows += block.value_index(&self.field, &[]).map_or(0, |_| rows);
        self.served_rows += postings(self.filter, block, strategy, context)?.map_or(0, |_| rows);
        let postings = postings(self.filter, block, Strategy::Index, context)?;
        self.estimate += postings
            .as_ref()
            .map_or(rows, |postings| postings.rows.len() as u64);
        self.note_kind(postings.map(|postings| postings.kind));
        Ok(())
    }

    /// A short last block has few values in any field, so an index that was asked for says more
    /// than a bitmap does.
    fn note_kind(&mut self, kind: Option<IndexKind>) {
        self.kind = kind
            .filter(|&kind| kind != IndexKind::Bitmap)
            .or(self.kind)
            .or(kind);
    }

    pub fn has_bitmap(&self) -> bool {
        self.bitmap_rows * 2 > self.rows
    }

    pub fn is_seed(&self) -> bool {
        self.served_rows * 2 > self.rows
    }

    pub fn literal_len(&self) -> usize {
        let needles = self
            .filter
            .criterion()
            .map(|criterion| criterion.needles())
            .unwrap_or_default();
        needles
            .iter()
            .map(|needle| needle.text.len())
            .max()
            .unwrap_or(0)
    }

    pub fn entry(&self, is_seed: bool) -> Entry {
        Entry {
            field: self.field.to_string(),
            op: self.op_name.to_owned(),
            index: self
                .kind
                .filter(|&kind| kind != IndexKind::Bitmap || is_seed || self.has_bitmap()),
            role: if is_seed {
                FilterRole::Seed
            } else {
                FilterRole::Postfilter
            },
            estimated_rows: is_seed.then_some(self.estimate),
        }
    }
}

impl<'a> Survey<'a> {
    pub fn new(pipeline: &'a Pipeline) -> Self {
        let leading = pipeline.leading_filters();
        let leaves = |(index, step): (usize, &'a Step)| {
            let filter = step.filter().filter(|_| !step.is_added)?;
            let sides = filter.alternatives().iter().map(|side| &**side);
            let sides = sides.chain(filter.alternatives().is_empty().then_some(filter));
            Some(
                sides
                    .map(|side| Leaf::new(side, step, index < leading))
                    .collect(),
            )
        };
        let steps = pipeline
            .steps
            .iter()
            .take_while(|step| step.aggregate().is_none());
        Self {
            pipeline,
            filters: steps.enumerate().filter_map(leaves).collect(),
            rows: 0,
        }
    }

    pub fn filters(&self) -> impl Iterator<Item = &[Leaf<'a>]> {
        self.filters.iter().map(Vec::as_slice)
    }

    /// Counts a sealed block, unless it lies outside the search interval.
    pub fn add(&mut self, block: &Block, strategy: Strategy, context: &Context) -> Fallible<()> {
        if block
            .time_bounds()
            .is_none_or(|bounds| context.interval.misses(bounds))
        {
            return Ok(());
        }
        self.rows += block.all_rows().len() as u64;
        self.filters
            .iter_mut()
            .flatten()
            .try_for_each(|leaf| leaf.add(block, strategy, context))
    }

    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        for (leaf, other) in self
            .filters
            .iter_mut()
            .flatten()
            .zip(other.filters.iter().flatten())
        {
            leaf.rows += other.rows;
            leaf.bitmap_rows += other.bitmap_rows;
            leaf.served_rows += other.served_rows;
            leaf.estimate += other.estimate;
            leaf.note_kind(other.kind);
        }
    }
}
