//! Aggregates. Each keeps state for many groups at once, so the same code serves a whole query, `groupBy` and `bucket`.

mod combine;
mod fold;
mod groups;
mod keys;
mod ranking;
mod subquery;

use std::any::Any;

pub use self::combine::{Combined, Parts, join_fields, rows_by_group};
pub use self::fold::{Fold, Folding};
pub use self::groups::Groups;
pub use self::keys::KeyTable;
pub use self::ranking::{Ranking, SortKey, SortType};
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
    /// Takes in `batch`, whose rows say which group they are in, and leaves its rows and fields as they were.
    /// Batches come in order of arrival.
    fn add(&mut self, batch: &mut Batch, groups: usize, context: &Context) -> Fallible<()>;

    /// Takes in the state of another accumulator of the same aggregate, whose group `n` is `mapping[n]` here.
    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize);

    /// Any number of rows for each group, in order of group. A group that had no input has its rows too.
    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch>;

    /// Asked after every batch, so must be quick.
    fn heap_size(&self) -> usize;
}

impl dyn Accumulator {
    /// For [`Accumulator::merge`].
    pub fn as_twin<T: Accumulator>(&self) -> &T {
        (self as &dyn Any).downcast_ref().expect("only accumulators of one aggregate are merged")
    }
}
