//! Aggregates. Each keeps state for many groups at once, so the same code serves a whole query,
//! `groupBy` and `bucket`.

mod combine;
mod fold;
mod groups;
mod keys;
mod level;
mod ranking;
mod replacing;
mod subquery;
mod windows;

use std::any::Any;

pub use self::combine::{Combined, Parts, join_fields, product, rows_by_group};
pub use self::fold::{Fold, Folding};
pub use self::groups::Groups;
pub use self::keys::KeyTable;
pub use self::ranking::{Ranking, SortKey, SortType};
pub use self::replacing::replacing_input;
pub use self::subquery::chain;
pub use self::windows::Windows;
use super::Batch;
use super::context::{Context, Fallible};
use crate::store::Name;

pub trait Aggregate: Send + Sync {
    /// Empty state. Each worker has its own.
    fn start(&self) -> Box<dyn Accumulator>;

    /// `Some` where the results for any two sets of events add up to the result for both.
    fn additive(&self) -> Option<Additive> {
        None
    }

    fn yields(&self) -> Yield {
        Yield::Rows
    }

    /// Whether its output depends on no field but those that it says it reads.
    fn is_closed(&self) -> bool {
        self.yields() == Yield::Summary
    }

    fn ignores_input(&self) -> bool {
        false
    }

    /// Where it starts by keeping the first rows in some order: the first key of that order, and
    /// how many.
    fn top_n(&self) -> Option<(&SortKey, usize)> {
        None
    }

    /// The result for `batch` alone.
    fn run(&self, batch: &mut Batch, groups: usize, context: &Context) -> Fallible<Batch> {
        let mut accumulator = self.start();
        // With no groups there is nothing that a row could be added to.
        if groups > 0 {
            accumulator.add(batch, groups, context)?;
        }
        context.check_memory(accumulator.heap_size())?;
        accumulator.finish(groups, context)
    }

    /// A row for each window: the result for its rows alone. Not for an aggregate that yields
    /// [`Yield::Rows`].
    fn over_windows(
        &self,
        batch: &mut Batch,
        windows: &Windows,
        context: &Context,
    ) -> Fallible<Batch> {
        windows::row_by_row(self, batch, windows, context)
    }
}

/// What an aggregate gives for one group, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Yield {
    /// At most one row, which depends only on the fields that the aggregate says it reads.
    Summary,
    /// At most one event, with all its fields.
    Event,
    Rows,
}

/// The output of an aggregate whose results add up.
#[derive(Clone, Debug, Default)]
pub struct Additive {
    /// The fields that tell its rows apart.
    pub keys: Vec<Name>,
    /// The fields that add up.
    pub sums: Vec<Name>,
}

/// Groups are numbered from 0. Their count, `groups`, never falls from one call to the next.
pub trait Accumulator: Any + Send + Sync {
    /// Takes in `batch`, whose rows say which group they are in, and leaves its rows and fields as
    /// they were. Batches come in order of arrival, unless the aggregate has a
    /// [`top_n`](Aggregate::top_n).
    fn add(&mut self, batch: &mut Batch, groups: usize, context: &Context) -> Fallible<()>;

    /// Takes in the state of another accumulator of the same aggregate, whose group `n` is
    /// `mapping[n]` here.
    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize);

    /// Any number of rows for each group, in order of group. A group that had no input has its rows
    /// too.
    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch>;

    /// Asked after every batch, so must be quick.
    fn heap_size(&self) -> usize;
}

impl dyn Accumulator {
    /// For [`Accumulator::merge`].
    pub fn as_twin<T: Accumulator>(&self) -> &T {
        (self as &dyn Any)
            .downcast_ref()
            .expect("only accumulators of one aggregate are merged")
    }
}
