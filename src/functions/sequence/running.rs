//! Functions that give each event an aggregate of the events up to it.

use std::ops::Range;

use super::{HeldRowFunctions, in_given_order, sequences};
use crate::engine::Batch;
use crate::engine::aggregate::{Aggregate, Yield};
use crate::engine::context::Context;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::arguments::count_or;
use crate::functions::columns::row_floats;
use crate::functions::{Function, Param};
use crate::lang::Error;

/// The range of rows that each row aggregates.
type Windows = Vec<Range<u32>>;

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
    plan: plan_sliding_window,
};

fn plan_sliding_window(args: &Args) -> Result<Operation, Error> {
    let events = count_or(args.chosen("events"), 1..=MAX_EVENTS, MAX_EVENTS)? as u32;
    running(args, move |_, windows, _| {
        windows
            .into_iter()
            .map(|window| last_rows(events, window))
            .collect()
    })
}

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
    plan: plan_sliding_time_window,
};

fn plan_sliding_time_window(args: &Args) -> Result<Operation, Error> {
    let span = match args.chosen("span") {
        Some(span) => span.duration()?,
        None => i64::MAX,
    };
    let field = args.get("timestampfield").field()?;
    running(args, move |batch, windows, context| {
        let times = row_floats(&batch.column(&field));
        let is_in_order = |rows: Range<u32>| {
            let times = &times[rows.start as usize..rows.end as usize];
            times.is_sorted() || times.iter().rev().is_sorted()
        };
        if !sequences(batch).into_iter().all(is_in_order) {
            context.warn(
                "slidingTimeWindow() was given events that lack a time or are not in order of \
                     it",
            );
        }
        within_span(span as f64, &times, windows, context)
    })
}

fn last_rows(count: u32, window: Range<u32>) -> Range<u32> {
    window.start.max(window.end.saturating_sub(count))..window.end
}

/// Narrows each row's window to the rows whose times are less than `span` from its own.
fn within_span(span: f64, times: &[f64], mut windows: Windows, context: &Context) -> Windows {
    let mut start = 0;
    let mut has_cut = false;
    for (window, time) in windows.iter_mut().zip(times) {
        start = window.start.max(start);
        start = (start..window.end)
            .find(|&row| (time - times[row as usize]).abs() < span)
            .unwrap_or(window.end);
        *window = last_rows(MAX_EVENTS_IN_SPAN, start..window.end);
        has_cut |= window.start > start;
    }
    if has_cut {
        context.warn(format!(
            "slidingTimeWindow() cut a window to its last {MAX_EVENTS_IN_SPAN} events"
        ));
    }
    windows
}

/// Plans a function that aggregates a window for each row. `narrow` is given windows that reach
/// back to the start of their group, and moves their starts forward.
fn running(
    args: &Args,
    narrow: impl Fn(&mut Batch, Windows, &Context) -> Windows + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let HeldRowFunctions { combined, needed } = HeldRowFunctions::plan(args)?;
    if combined.yields() == Yield::Rows {
        return Err(args.get("function").error(format!(
            "`{}()` takes only functions that give one row",
            args.name()
        )));
    }
    // A row's window ends this far past the row.
    let reach = args
        .get("current")
        .choice(&[("include", 1), ("exclude", 0)])?;
    in_given_order(args, move |batch, context| {
        let so_far = |rows: Range<u32>| rows.clone().map(move |row| rows.start..row + reach);
        let windows = sequences(batch).into_iter().flat_map(so_far).collect();
        let windows = narrow(batch, windows, context);
        let mut input = batch.fork().with_groups(None);
        if let Some(needed) = &needed {
            input.select(needed);
        }
        let mut results = combined.over_windows(&mut input, &windows, context)?;
        for (field, column) in results.columns() {
            batch.assign(&field, column);
        }
        Ok(())
    })
}
