//! `selfJoinFilter()` and `selfJoin()`: each clause is a subquery over the events that reach the
//! step.

use super::TableQuery;
use super::lookup_step::LookupStep;
use crate::engine::filter::{All, Any, Filter};
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args, IntervalRule};
use crate::engine::table::TableSpec;
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::lang::ast::{self, Call, Expr, ExprKind, Word};

const FIELD: Param = Param::required(
    "field",
    "The fields that make the key. An event must have them all.",
)
.unnamed();
const WHERE: Param = Param::required(
    "where",
    "The `{ filters }` that must each be met by some event with the key.",
);
const PREFILTER: Param = Param::default(
    "prefilter",
    "false",
    "With `true`, only events that meet a clause are kept.",
);

pub const SELF_JOIN_FILTER: Function = Function {
    name: "selfJoinFilter",
    summary: "Keeps the events whose key has, among all the events that reach this step, one for \
              each clause. It is exact.",
    params: &[FIELD, WHERE, PREFILTER],
    example: "selfJoinFilter(user, where=[{ status = 200 }, { status >= 500 }])",
    plan: |args| Ok(Operation::filter(key_filter(args)?)),
};

pub const SELF_JOIN: Function = Function {
    name: "selfJoin",
    summary: "`selfJoinFilter()`, then one row for each key.",
    params: &[
        FIELD,
        WHERE,
        Param::optional(
            "collect",
            "Fields whose distinct values to gather, as `collect()` does.",
        ),
        Param::optional(
            "select",
            "Fields whose newest value to keep, as `selectLast()` does.",
        ),
        Param::optional(
            "limit",
            "Keep only this many keys. Without it, all are kept.",
        ),
        PREFILTER,
        Param::default(
            "postfilter",
            "false",
            "With `true`, each row must also meet every clause.",
        ),
    ],
    example: "selfJoin(user, where=[{ status = 200 }, { status >= 500 }], collect=[path])",
    plan: plan_self_join,
};

fn plan_self_join(args: &Args) -> Result<Operation, Error> {
    let mut steps = vec![Operation::filter(key_filter(args)?), grouping(args)?];
    if args.get("postfilter").flag()? {
        steps.push(Operation::filter(All(args.get("where").each(condition)?)));
    }
    Ok(Operation::chain(steps))
}

fn condition(clause: Arg) -> Result<Box<dyn Filter>, Error> {
    Ok(Box::new(clause.condition()?))
}

/// Returns a filter for the events whose key is among the results of every clause.
fn key_filter(args: &Args) -> Result<All, Error> {
    let Some(preceding_steps) = args.planner.preceding_steps() else {
        return Err(args.error(format!("`{}()` cannot be inside another step", args.name())));
    };
    let fields = args.get("field").fields()?;
    let clauses = args.get("where");
    let mut filters = clauses.each(|clause| -> Result<Box<dyn Filter>, Error> {
        let spec = TableSpec {
            keys: fields.clone(),
            columns: Some(Vec::new()),
            rows_per_match: 1,
            ..TableSpec::default()
        };
        let subquery = TableQuery {
            query: clause,
            preceding_steps: preceding_steps.clone(),
            interval: IntervalRule::default(),
            name: None,
        };
        let table = subquery.plan(args, spec)?;
        Ok(Box::new(LookupStep::matching(table, fields.clone())))
    })?;
    if filters.is_empty() {
        return Err(clauses.error("expected at least one `{ filter }`"));
    }
    if args.get("prefilter").flag()? {
        filters.push(Box::new(Any(clauses.each(condition)?)));
    }
    Ok(All(filters))
}

/// Plans `groupBy(field, function=[collect(...), selectLast(...)], limit=...)` from this call's
/// arguments.
fn grouping(args: &Args) -> Result<Operation, Error> {
    let span = args.span();
    let word = |text: &str| Word {
        text: text.to_owned(),
        span,
    };
    let expr = |kind| Expr {
        kind,
        span,
        plain: None,
    };
    let call = |name, args: Vec<(&str, Expr)>| {
        let args = args
            .into_iter()
            .map(|(name, value)| ast::Arg {
                name: Some(word(name)),
                value,
            })
            .collect();
        Call {
            name: word(name),
            args,
            negated: false,
            span,
        }
    };
    let mut functions = Vec::new();
    for (param, function) in [("collect", "collect"), ("select", "selectLast")] {
        if let Some(fields) = args.optional(param) {
            let call = call(function, vec![("fields", fields.expr.clone())]);
            functions.push(expr(ExprKind::Call(call)));
        }
    }
    let mut arguments = vec![
        ("field", args.get("field").expr.clone()),
        ("function", expr(ExprKind::List(functions))),
    ];
    if let Some(limit) = args.optional("limit") {
        arguments.push(("limit", limit.expr.clone()));
    }
    let group_by = call("groupBy", arguments);
    let planned = args.planner.nested(|| args.planner.call(&group_by, None))?;
    Ok(planned.operation)
}
