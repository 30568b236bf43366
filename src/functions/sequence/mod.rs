//! Functions that walk each group's events in order. Each holds all its input, and works on it at
//! the end.

mod neighbor;
mod partition;
mod running;
mod series;

use std::ops::Range;
use std::sync::Arc;

use super::order::oldest_first;
use crate::column::Name;
use crate::engine::Batch;
use crate::engine::aggregate::{Aggregate, Combined, Ranking, Yield, rows_by_group};
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::lang::Error;

pub use self::neighbor::NEIGHBOR;
pub use self::partition::{PARTITION, SESSION};
pub use self::running::{ACCUMULATE, SLIDING_TIME_WINDOW, SLIDING_WINDOW};
pub use self::series::SERIES;

/// Runs `walk` on all the rows, in the order that an earlier aggregate gave them.
fn in_given_order(
    args: &Args,
    walk: impl Fn(&mut Batch, &Context) -> Fallible<()> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    if !args.planner.is_past_an_aggregate() {
        return Err(args
            .error(format!(
                "`{}()` needs the events to have an order",
                args.name()
            ))
            .with_help("put an aggregate before it, such as `head()` or `sort()`"));
    }
    Ok(Operation::chain([
        Operation::aggregate(Ranking::keep_all()),
        Operation::transform(walk),
    ]))
}

/// Returns a step that holds all the rows, and gives them oldest first.
fn in_time_order(args: &Args) -> Operation {
    Operation::aggregate(Ranking {
        keys: vec![oldest_first(args)],
        ..Ranking::keep_all()
    })
}

/// Returns the rows of each group.
fn sequences(batch: &Batch) -> Vec<Range<u32>> {
    rows_by_group(batch, batch.groups_in_use())
}

/// A `function` argument that is run on rows which were held.
struct HeldRowFunctions {
    combined: Combined,
    /// All the fields that the functions read, where that is known.
    needed: Option<Arc<[Name]>>,
}

impl HeldRowFunctions {
    fn plan(args: &Args) -> Result<Self, Error> {
        let (combined, reads) = args
            .planner
            .on_held_rows(|| args.get("function").aggregates());
        let combined = combined?;
        let needed = if combined.yields() == Yield::Summary {
            reads.names().map(Arc::from)
        } else {
            None
        };
        Ok(Self { combined, needed })
    }
}
