//! The times of the query itself.

use crate::column::{Column, Number};
use crate::engine::context::Context;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::mapping::assigning;
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const NOW: Function = Function {
    name: "now",
    summary: "When the query was issued, in epoch milliseconds.",
    params: &[Param::output("_now").unnamed()],
    example: "age_ms := now() - @timestamp",
    plan: |args| plan_run_time(args, |context| Some(context.now)),
};

pub const START: Function = Function {
    name: "start",
    summary: "The start of the search interval, in epoch milliseconds; 0 if it has none.",
    params: &[Param::output("_start").unnamed()],
    example: "setTimeInterval(start=10m) | offset_ms := @timestamp - start()",
    plan: |args| plan_run_time(args, |context| context.interval.start.or(Some(0))),
};

pub const END: Function = Function {
    name: "end",
    summary: "The end of the search interval, in epoch milliseconds; when the query was issued if \
              it has none.",
    params: &[Param::output("_end").unnamed()],
    example: "left_ms := end() - @timestamp",
    plan: |args| plan_run_time(args, |context| context.interval.end.or(Some(context.now))),
};

fn plan_run_time(args: &Args, time: fn(&Context) -> Option<i64>) -> Result<Operation, Error> {
    args.planner.reads_run_times();
    assigning_constant(args, time)
}

/// Returns a step that assigns the same number to every event.
pub(super) fn assigning_constant(
    args: &Args,
    value: impl Fn(&Context) -> Option<i64> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    assigning(args, move |batch, context| {
        let number = value(context).map_or(Number::NONE, Number::from);
        Ok(Column::from_numbers([number]).take(&vec![0; batch.len()]))
    })
}
