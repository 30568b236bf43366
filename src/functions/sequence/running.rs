//! Functions that give each event an aggregate of the events up to it.

use std::ops::Range;

use super::{Functions, in_given_order, sequences};
use crate::column::Number;
use crate::engine::Batch;
use crate::engine::aggregate::{Aggregate, Yield};
use crate::engine::context::Context;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::{Function, Param};
use crate::lang::Error;

const MAX_EVENTS: usize = 1_000;
const MAX_EVENTS_IN_SPAN: u32 = 10_000;

const FUNCTION: Param =
    Param::required("function", "Aggregates that each give at most one row.").unnamed();
const CURRENT: Param = Param::default(
    "current",
    "include",
    "With `exclude`, the event itself is left out.",
);

pub const ACCUMULATE: Function = Function {
    name: "accumulate",
    summary: "Gives each event an aggregate of all the events so far. An aggregate must come \
              before it.",
    params: &[FUNCTION, CURRENT],
    example: "bucket(1m) | accumulate(sum(_count, as=total))",
    plan: |args| running(args, |_, windows, _| windows),
};

pub const SLIDING_WINDOW: Function = Function {
    name: "slidingWindow",
    summary: "Gives each event an aggregate of the last few events. An aggregate must come before \
              it.",
    params: &[
        FUNCTION,
        Param::required(
            "events",
            "How many, up to 1,000, which is what a `?parameter` left at `*` gives.",
        ),
        CURRENT,
    ],
    example: "head() | slidingWindow(avg(ms), events=2)",
    plan: |args| {
        let events =
            args.chosen("events")
                .map_or(Ok(MAX_EVENTS), |events| events.count(1..=MAX_EVENTS))? as u32;
        running(args, move |_, windows, _| {
            windows
                .into_iter()
                .map(|window| last(events, window))
                .collect()
        })
    },
};

pub const SLIDING_TIME_WINDOW: Function = Function {
    name: "slidingTimeWindow",
    summary: "Gives each event an aggregate of those less than `span` before it, 10,000 at most. \
              An aggregate must have put the events in order of time.",
    params: &[
        FUNCTION,
        Param::required(
            "span",
            "The window's length. A `?parameter` left at `*` is any length.",
        ),
        CURRENT,
        Param::default(
            "timestampfield",
            "@timestamp",
            "The field that holds the time, in epoch milliseconds.",
        ),
    ],
    example: "head() | slidingTimeWindow(count(), span=1m, timestampfield=@timestamp)",
    plan: |args| {
        let span = args.chosen("span").map_or(Ok(i64::MAX), Arg::duration)?;
        let field = args.get("timestampfield").field()?;
        running(args, move |batch, windows, context| {
            let times: Vec<f64> = batch
                .column(&field)
                .row_numbers()
                .map(Number::to_f64)
                .collect();
            let is_monotonic = |times: &[f64]| times.is_sorted() || times.iter().rev().is_sorted();
            if !sequences(batch)
                .into_iter()
                .all(|rows| is_monotonic(&times[rows.start as usize..rows.end as usize]))
            {
                context.warn(
                    "slidingTimeWindow() was given events that lack a time or are not in order of \
                     it",
                );
            }
            within(span as f64, &times, windows, context)
        })
    },
};

fn last(count: u32, window: Range<u32>) -> Range<u32> {
    window.start.max(window.end.saturating_sub(count))..window.end
}

fn within(
    span: f64,
    times: &[f64],
    mut windows: Vec<Range<u32>>,
    context: &Context,
) -> Vec<Range<u32>> {
    let (mut start, mut has_cut) = (0, false);
    for (window, time) in windows.iter_mut().zip(times) {
        start = window.start.max(start);
        start = (start..window.end)
            .find(|&row| (time - times[row as usize]).abs() < span)
            .unwrap_or(window.end);
        *window = last(MAX_EVENTS_IN_SPAN, start..window.end);
        has_cut |= window.start > start;
    }
    if has_cut {
        context.warn(format!(
            "slidingTimeWindow() cut a window to its last {MAX_EVENTS_IN_SPAN} events"
        ));
    }
    windows
}

/// `narrow` is given a window for each row that reaches back to the start of its group, and moves
/// the starts forward.
fn running(
    args: &Args,
    narrow: impl Fn(&mut Batch, Vec<Range<u32>>, &Context) -> Vec<Range<u32>> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let Functions { combined, needed } = Functions::plan(args)?;
    if combined.yields() == Yield::Rows {
        return Err(args.get("function").error(format!(
            "`{}()` takes only functions that give one row",
            args.name()
        )));
    }
    let current = args
        .get("current")
        .choice(&[("include", 1), ("exclude", 0)])?;
    in_given_order(args, move |batch, context| {
        let so_far = |rows: Range<u32>| rows.clone().map(move |row| rows.start..row + current);
        let windows = sequences(batch).into_iter().flat_map(so_far).collect();
        let (windows, mut input) = (
            narrow(batch, windows, context),
            batch.fork().with_groups(None),
        );
        needed.as_ref().inspect(|needed| input.select(needed));
        for (field, column) in combined
            .over_windows(&mut input, &windows, context)?
            .columns()
        {
            batch.assign(&field, column);
        }
        Ok(())
    })
}
