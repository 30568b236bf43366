//! Functions that cut a sequence into pieces, and aggregate each.

use super::{Functions, in_given_order, in_time_order};
use crate::column::{Number, gather};
use crate::engine::Batch;
use crate::engine::aggregate::{Aggregate, Combined};
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::Filter;
use crate::engine::operation::Operation;
use crate::functions::group_by::FUNCTION;
use crate::functions::{Function, Param};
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
    plan: |args| {
        let (functions, condition) = (
            args.get("function").aggregates()?,
            args.get("condition").condition()?,
        );
        let lag = args.get("split").choice(&[("before", 0), ("after", 1)])?;
        in_given_order(args, move |batch, context| {
            let passes = condition.test(batch, context)?;
            aggregate_pieces(&functions, |row| passes[row - lag], batch, context)
        })
    },
};

pub const SESSION: Function = Function {
    name: "session",
    summary: "Puts events in order of time, cuts wherever there is a long pause, and aggregates \
              each piece.",
    params: &[
        FUNCTION.unnamed(),
        Param::default("maxpause", "15m", "The longest pause within a piece."),
    ],
    example: "groupBy(user, function=session([count(), range(@timestamp)], maxpause=1m))",
    plan: |args| {
        let (Functions { combined, needed }, pause) =
            (Functions::plan(args)?, args.get("maxpause").duration()?);
        let held = needed.map(|needed| [&needed[..], &[TIMESTAMP.into()]].concat());
        let narrow = held.map(|held| Operation::change(move |batch| batch.select(&held)));
        let cut = Operation::transform(move |batch, context| {
            let times: Vec<f64> = batch
                .column(TIMESTAMP)
                .row_numbers()
                .map(Number::to_f64)
                .collect();
            aggregate_pieces(
                &combined,
                |row| times[row] - times[row - 1] > pause as f64,
                batch,
                context,
            )
        });
        Ok(Operation::chain(
            narrow.into_iter().chain([in_time_order(args), cut]),
        ))
    },
};

/// `starts_a_piece` is asked about every row but the first of each group.
fn aggregate_pieces(
    functions: &Combined,
    starts_a_piece: impl Fn(usize) -> bool,
    batch: &mut Batch,
    context: &Context,
) -> Fallible<()> {
    if batch.is_empty() {
        return Ok(());
    }
    let (mut group_of_piece, mut piece_of_row) = (Vec::new(), Vec::with_capacity(batch.len()));
    for row in 0..batch.len() {
        if group_of_piece.last() != Some(&batch.group_of(row)) || starts_a_piece(row) {
            group_of_piece.push(batch.group_of(row));
        }
        piece_of_row.push(group_of_piece.len() as u32 - 1);
    }
    let output = batch.regrouped(piece_of_row, |batch| {
        functions.run(batch, group_of_piece.len(), context)
    })?;
    let groups = gather(&group_of_piece, output.groups().unwrap_or_default());
    *batch = output.with_groups(Some(groups));
    Ok(())
}
