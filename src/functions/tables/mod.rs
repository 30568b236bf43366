//! Joins and lookups.

pub mod join;
pub mod lookup;
mod lookup_step;
pub mod self_join;

use super::Param;
use crate::engine::fields::FieldSet;
use crate::engine::plan::{Arg, Args, IntervalRule, PlannedStep, TableInput};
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

/// A query that runs before the main one, and whose rows are kept as a table.
struct TableQuery<'a> {
    query: Arg<'a>,
    /// Steps that run before the subquery's own.
    preceding_steps: Vec<PlannedStep>,
    interval: IntervalRule,
    /// The name that `defineTable()` gives it.
    name: Option<String>,
}

impl<'a> TableQuery<'a> {
    /// Reads the arguments `query`, `start` and `end`.
    fn read(args: &'a Args) -> Result<Self, Error> {
        Ok(Self {
            query: args.get("query"),
            preceding_steps: Vec::new(),
            interval: interval_rule(args)?,
            name: None,
        })
    }

    fn plan(self, args: &Args, spec: TableSpec) -> Result<TableId, Error> {
        let steps = match &self.query.expr.kind {
            ExprKind::Query(pipeline) => &pipeline.steps[..],
            ExprKind::Call(call) => &[ast::Step {
                kind: StepKind::Call(call.clone()),
                span: call.span,
            }],
            _ => {
                return Err(self
                    .query
                    .error("expected a subquery")
                    .with_help("put it in braces: `{ level = error }`"));
            }
        };
        let needed = spec.fields().map(|names| FieldSet::of(&names));
        let input = TableInput::Subquery {
            pipeline: args.planner.subquery(steps, self.preceding_steps, needed)?,
            interval: self.interval,
            name: self.name,
        };
        args.planner.table(input, spec, args.span())
    }
}

/// Reads the arguments `start` and `end`.
pub(super) fn interval_rule(args: &Args) -> Result<IntervalRule, Error> {
    Ok(IntervalRule {
        start: args.chosen("start").map(time_point).transpose()?,
        end: args.chosen("end").map(time_point).transpose()?,
        zone: None,
    })
}

/// Checks a point in time. It stays text, as its meaning depends on when the query runs.
fn time_point(arg: Arg) -> Result<String, Error> {
    let text = arg.setting()?;
    if crate::lang::parse_time_point(text, 0).is_none() {
        return Err(arg
            .error("expected a point in time")
            .with_help("for example `15m` (ago), `now` or epoch milliseconds"));
    }
    Ok(text.to_owned())
}
