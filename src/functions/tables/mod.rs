//! Joins and lookups.

pub mod join;
pub mod lookup;
mod probe;
pub mod self_join;

use super::Param;
use crate::engine::fields::FieldSet;
use crate::engine::plan::{Arg, Args};
use crate::engine::plan::{IntervalRule, PlannedStep, TableInput};
use crate::engine::table::{TableId, TableSpec};
use crate::lang::Error;
use crate::lang::ast::{self, ExprKind, StepKind};

const START: Param = Param::optional(
    "start",
    "The subquery's own start: epoch milliseconds, or how long before the query's end.",
);
const END: Param = Param::optional("end", "The subquery's own end, likewise.");
const VIEW: Param = Param::optional(
    "view",
    "Accepted for LogScale's sake: there is one set of events. Filter on `#source`.",
);

/// Has `query` run first, after the steps `first`, and its rows kept as a table.
fn subquery(
    args: &Args,
    query: Arg,
    first: Vec<PlannedStep>,
    interval: IntervalRule,
    name: Option<String>,
    layout: TableSpec,
) -> Result<TableId, Error> {
    let only;
    let steps = match &query.expr.kind {
        ExprKind::Query(pipeline) => &pipeline.steps[..],
        ExprKind::Call(call) => {
            only = [ast::Step {
                kind: StepKind::Call(call.clone()),
                span: call.span,
            }];
            &only
        }
        _ => {
            return Err(query
                .error("expected a subquery")
                .with_help("put it in braces: `{ level = error }`"));
        }
    };
    let needed = layout.fields().map(|names| FieldSet::of(&names));
    let pipeline = args.planner.subquery(steps, first, needed)?;
    args.planner.table(
        TableInput::Subquery {
            pipeline,
            interval,
            name,
        },
        layout,
        args.span(),
    )
}

/// The arguments `start` and `end`.
pub(super) fn interval_rule(args: &Args) -> Result<IntervalRule, Error> {
    let point = |name| -> Result<Option<String>, Error> {
        let Some(arg) = args.chosen(name) else {
            return Ok(None);
        };
        let wrong = || {
            arg.error("expected a point in time")
                .with_help("for example `15m` (ago), `now` or epoch milliseconds")
        };
        let text = arg.setting()?;
        crate::lang::parse_time_point(text, 0)
            .map(|_| Some(text.to_owned()))
            .ok_or_else(wrong)
    };
    Ok(IntervalRule {
        start: point("start")?,
        end: point("end")?,
        zone: None,
    })
}
