//! Calls that are not steps, but say how the whole query is run.

use super::tables::interval_rule;
use super::{Function, Param};
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args, ExplainDirective, IntervalDirective, IntervalRule};
use crate::lang::Error;

pub const EXPLAIN: Function = Function {
    name: "explain:asTable",
    summary: "Written last. Runs the query, and gives its profile in place of its result: a row \
              for each step of the optimised plan, with `stepID`, `step`, `timeMs`, `events` (the \
              step's input) and `additionalData`.",
    params: &[Param::default(
        "showPrefilters",
        "true",
        "With `false`, the row for the prefilters is left out.",
    )],
    example: "status = 500 | count() | explain:asTable()",
    plan: plan_explain,
};

fn plan_explain(args: &Args) -> Result<Operation, Error> {
    let shows_prefilters = args.get("showPrefilters").flag()?;
    let Some(mut directives) = args.planner.directive() else {
        return Err(args.error("`explain:asTable()` must be the query's last step"));
    };
    directives.explain = Some(ExplainDirective {
        shows_prefilters,
        call: args.directive_call(),
    });
    Ok(Operation::nothing())
}

pub const SET_TIME_INTERVAL: Function = Function {
    name: "setTimeInterval",
    summary: "Written first. Replaces the search interval.",
    params: &[
        Param::required("start", "Epoch milliseconds, or how long ago.").unnamed(),
        Param::default("end", "now", "Likewise. It is exclusive."),
        Param::optional(
            "timezone",
            "The zone of the query: for times such as `1d@d`, slots and the `time:` functions. \
             UTC otherwise.",
        ),
    ],
    example: "setTimeInterval(start=3m) | count()",
    plan: plan_set_time_interval,
};

fn plan_set_time_interval(args: &Args) -> Result<Operation, Error> {
    let rule = IntervalRule {
        zone: args.chosen("timezone").map(Arg::time_zone).transpose()?,
        ..interval_rule(args)?
    };
    let planner = args.planner;
    let is_first = planner.named_tables().is_empty()
        && planner
            .preceding_steps()
            .is_some_and(|steps| steps.is_empty());
    match planner.directive() {
        Some(mut directives) if is_first && directives.interval.is_none() => {
            directives.interval = Some(IntervalDirective {
                rule,
                call: args.directive_call(),
            });
            Ok(Operation::nothing())
        }
        _ => Err(args.error("`setTimeInterval()` must be the query's first step")),
    }
}
