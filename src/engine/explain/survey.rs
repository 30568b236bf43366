//! Asks blocks' indexes about a pipeline's filters.

use crate::column::Name;
use crate::engine::Strategy;
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::{Filter, Op, postings};
use crate::engine::plan::{Pipeline, Plan, PlannedStep};
use crate::profile::explanation::{ExplainedFilter, FilterRole};
use crate::store::{Block, IndexKind, RAWSTRING};

/// What indexes can do for the user's filters before a pipeline's first aggregate.
pub struct IndexSurvey<'a> {
    pub pipeline: &'a Pipeline,
    /// Each filter is listed as the sides of its `or`, or as itself alone.
    filters: Vec<Vec<FilterLeaf<'a>>>,
    /// The rows of the blocks that were surveyed.
    pub rows: u64,
}

/// A filter with no `or` in it.
pub struct FilterLeaf<'a> {
    filter: &'a dyn Filter,
    pub field: Name,
    /// This is `None` where no index could serve it, as it is not a test of one field as stored.
    pub op: Option<Op>,
    op_name: &'static str,
    /// The kind of index that blocks have for it.
    pub index: Option<IndexKind>,
    /// The rows of the blocks that have the field.
    rows: u64,
    /// The rows of the blocks that have a bitmap index on the field.
    bitmap_rows: u64,
    /// The rows of the blocks in which the strategy would use an index.
    served_rows: u64,
    /// The rows that pass, by the indexes.
    estimate: u64,
}

impl<'a> IndexSurvey<'a> {
    /// Returns an empty survey of the query's own pipeline, and then one of each subquery.
    pub fn of_each_pipeline(plan: &'a Plan) -> Vec<Self> {
        plan.main
            .with_subqueries()
            .into_iter()
            .map(Self::new)
            .collect()
    }

    fn new(pipeline: &'a Pipeline) -> Self {
        let leading = pipeline.leading_filters();
        let mut filters = Vec::new();
        for (index, step) in pipeline.first_segment().iter().enumerate() {
            if let Some(filter) = step.filter()
                && !step.is_added
            {
                let leaf = |filter| FilterLeaf::new(filter, step, index < leading);
                filters.push(match filter.alternatives() {
                    [] => vec![leaf(filter)],
                    sides => sides.iter().map(|side| leaf(&**side)).collect(),
                });
            }
        }
        Self {
            pipeline,
            filters,
            rows: 0,
        }
    }

    pub fn filters(&self) -> impl Iterator<Item = &[FilterLeaf<'a>]> {
        self.filters.iter().map(Vec::as_slice)
    }

    /// Counts a sealed block, unless it lies outside the search interval.
    pub fn add(&mut self, block: &Block, strategy: Strategy, context: &Context) -> Fallible<()> {
        if !context.interval.touches(block) {
            return Ok(());
        }
        self.rows += block.all_rows().len() as u64;
        for leaf in self.filters.iter_mut().flatten() {
            leaf.add(block, strategy, context)?;
        }
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        let leaves = self.filters.iter_mut().flatten();
        for (leaf, other) in leaves.zip(other.filters.iter().flatten()) {
            leaf.rows += other.rows;
            leaf.bitmap_rows += other.bitmap_rows;
            leaf.served_rows += other.served_rows;
            leaf.estimate += other.estimate;
            if let Some(kind) = other.index {
                leaf.note_index(kind);
            }
        }
    }
}

impl<'a> FilterLeaf<'a> {
    fn new(filter: &'a dyn Filter, step: &PlannedStep, is_leading: bool) -> Self {
        let first_input = step.effects.reads.first_name().unwrap_or_default();
        let criterion = filter.criterion();
        let (field, op_name) = match &criterion {
            Some(criterion) => (criterion.field.clone(), criterion.op.name()),
            None if filter.searches_lines() => (RAWSTRING.into(), Op::Contains.name()),
            None if step.uses_tables() => (first_input.into(), Op::In.name()),
            None => (first_input.into(), step.kind),
        };
        let op = match criterion {
            Some(criterion) if is_leading => Some(criterion.op),
            _ => None,
        };
        Self {
            filter,
            field,
            op,
            op_name,
            index: None,
            rows: 0,
            bitmap_rows: 0,
            served_rows: 0,
            estimate: 0,
        }
    }

    fn add(&mut self, block: &Block, strategy: Strategy, context: &Context) -> Fallible<()> {
        let Some(op) = self.op else { return Ok(()) };
        // Only a negation passes the rows of a block that lacks the field.
        if op != Op::Neq
            && block
                .rows_having(&self.field)
                .is_some_and(|rows| rows.is_empty())
        {
            return Ok(());
        }
        let rows = block.all_rows().len() as u64;
        self.rows += rows;
        if block.value_index(&self.field, &[]).is_some() {
            self.bitmap_rows += rows;
        }
        if postings(self.filter, block, strategy, context)?.is_some() {
            self.served_rows += rows;
        }
        match postings(self.filter, block, Strategy::Index, context)? {
            Some(postings) => {
                self.estimate += postings.rows.len() as u64;
                self.note_index(postings.kind);
            }
            None => self.estimate += rows,
        }
        Ok(())
    }

    /// A short last block has few values in any field, so an index that was asked for says more
    /// than a bitmap does.
    fn note_index(&mut self, kind: IndexKind) {
        if kind != IndexKind::Bitmap || self.index.is_none() {
            self.index = Some(kind);
        }
    }

    /// Returns whether most rows have a bitmap index on the field.
    pub fn has_bitmap(&self) -> bool {
        self.bitmap_rows * 2 > self.rows
    }

    /// Returns whether an index would answer the filter for most rows.
    pub fn is_seed(&self) -> bool {
        self.served_rows * 2 > self.rows
    }

    /// Returns the length of the longest text that a passing value must hold.
    pub fn literal_len(&self) -> usize {
        let Some(criterion) = self.filter.criterion() else {
            return 0;
        };
        let needles = criterion.needles();
        needles
            .iter()
            .map(|needle| needle.text.len())
            .max()
            .unwrap_or(0)
    }

    pub fn entry(&self, role: FilterRole) -> ExplainedFilter {
        let is_seed = matches!(role, FilterRole::Seed);
        let index = match self.index {
            Some(IndexKind::Bitmap) if !is_seed && !self.has_bitmap() => None,
            index => index,
        };
        ExplainedFilter {
            field: self.field.to_string(),
            op: self.op_name.to_owned(),
            index,
            role,
            estimated_rows: is_seed.then_some(self.estimate),
        }
    }
}
