//! `partition()` and `session()`, which cut a sequence into partitions and aggregate each.

use super::{HeldRowFunctions, in_given_order, in_time_order};
use crate::column::gather;
use crate::engine::Batch;
use crate::engine::aggregate::{Aggregate, Combined};
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::Filter;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::columns::row_floats;
use crate::functions::group_by::FUNCTION;
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::store::TIMESTAMP;

pub const PARTITION: Function = Function {
    name: "partition",
    summary: "Starts a new piece at each event that meets a condition, and aggregates each piece. \
              An aggregate must come before it.",
    params: &[
        Param::required("function", FUNCTION.help).unnamed(),
        Param::required("condition", "A `{ filter }`, or a filter function."),
        Param::default(
            "split",
            "before",
            "With `after`, that event ends the old piece instead.",
        ),
    ],
    example: "head() | partition(count(), condition={ level = error }, split=after)",
    plan: plan_partition,
};

fn plan_partition(args: &Args) -> Result<Operation, Error> {
    let functions = args.get("function").aggregates()?;
    let condition = args.get("condition").condition()?;
    // A row starts a partition if the row this far before it passes.
    let lag = args.get("split").choice(&[("before", 0), ("after", 1)])?;
    in_given_order(args, move |batch, context| {
        let passes = condition.test(batch, context)?;
        aggregate_partitions(&functions, |row| passes[row - lag], batch, context)
    })
}

pub const SESSION: Function = Function {
    name: "session",
    summary: "Puts events in order of time, cuts wherever there is a long pause, and aggregates \
              each piece.",
    params: &[
        FUNCTION.unnamed(),
        Param::default("maxpause", "15m", "The longest pause within a piece."),
    ],
    example: "groupBy(user, function=session([count(), range(@timestamp)], maxpause=1m))",
    plan: plan_session,
};

fn plan_session(args: &Args) -> Result<Operation, Error> {
    let HeldRowFunctions { combined, needed } = HeldRowFunctions::plan(args)?;
    let max_pause = args.get("maxpause").duration()? as f64;
    let mut steps = Vec::new();
    if let Some(needed) = needed {
        let mut held = needed.to_vec();
        held.push(TIMESTAMP.into());
        steps.push(Operation::change(move |batch| batch.select(&held)));
    }
    steps.push(in_time_order(args));
    steps.push(Operation::transform(move |batch, context| {
        let times = row_floats(&batch.column(TIMESTAMP));
        let follows_pause = |row: usize| times[row] - times[row - 1] > max_pause;
        aggregate_partitions(&combined, follows_pause, batch, context)
    }));
    Ok(Operation::chain(steps))
}

/// Replaces the rows with the functions' results for each partition. `starts_partition` is asked
/// about every row but the first of each group.
fn aggregate_partitions(
    functions: &Combined,
    starts_partition: impl Fn(usize) -> bool,
    batch: &mut Batch,
    context: &Context,
) -> Fallible<()> {
    if batch.is_empty() {
        return Ok(());
    }
    let mut group_of_partition = Vec::new();
    let mut partition_of_row = Vec::with_capacity(batch.len());
    for row in 0..batch.len() {
        if group_of_partition.last() != Some(&batch.group_of(row)) || starts_partition(row) {
            group_of_partition.push(batch.group_of(row));
        }
        partition_of_row.push(group_of_partition.len() as u32 - 1);
    }
    let output = batch.regrouped(partition_of_row, |batch| {
        functions.run(batch, group_of_partition.len(), context)
    })?;
    let groups = gather(&group_of_partition, output.groups().unwrap_or_default());
    *batch = output.with_groups(Some(groups));
    Ok(())
}
