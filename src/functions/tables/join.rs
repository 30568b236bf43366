//! `join()`.

use super::lookup_step::LookupStep;
use super::{END, START, TableQuery, VIEW};
use crate::column::Name;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::engine::table::TableSpec;
use crate::functions::{Function, Param};
use crate::lang::Error;

const MAX_ROWS: usize = 200_000;

pub const JOIN: Function = Function {
    name: "join",
    summary: "Keeps the events that match a row of a subquery, and can copy fields from that row. \
              The subquery runs first, on the same events; keep it the smaller side.",
    params: &[
        Param::required("query", "The `{ subquery }`.").unnamed(),
        Param::required("field", "The event's fields to match on."),
        Param::optional(
            "key",
            "The subquery's fields that they must equal. By default, those of the same names.",
        ),
        Param::optional(
            "include",
            "The fields to copy. One that the row lacks becomes the empty string.",
        ),
        Param::default(
            "mode",
            "inner",
            "`left` also keeps the events without a match.",
        ),
        Param::default(
            "max",
            "1",
            "The most rows to keep for each key, in order of arrival. Each gives an event.",
        ),
        Param::optional(
            "limit",
            "Take only this many of the subquery's rows, up to 200,000. Without it, or with \
             `max`, all.",
        ),
        START,
        END,
        VIEW,
        Param {
            name: "repo",
            ..VIEW
        },
        Param::optional(
            "live",
            "Accepted for LogScale's sake: both sides always read one snapshot.",
        ),
    ],
    example: "join({ level = error }, field=user)",
    plan: plan_join,
};

fn plan_join(args: &Args) -> Result<Operation, Error> {
    args.planner.joins();
    let fields = args.get("field").fields()?;
    let include = match args.optional("include") {
        Some(include) => include.each(Arg::output)?,
        None => Vec::new(),
    };
    let rows_per_match = args.get("max").count(1..=MAX_ROWS)?;
    let adds_data = !include.is_empty() || rows_per_match > 1;
    let limit = match args.chosen("limit") {
        Some(limit) if !limit.setting()?.eq_ignore_ascii_case("max") => {
            Some(limit.count(1..=MAX_ROWS)?)
        }
        _ => None,
    };
    let spec = TableSpec {
        keys: table_keys(args, "key", &fields)?,
        columns: Some(include),
        rows_per_match,
        limit,
        ..TableSpec::default()
    };
    let keeps_unmatched = args
        .get("mode")
        .choice(&[("inner", false), ("left", true)])?;
    let table = TableQuery::read(args)?.plan(args, spec)?;
    Ok(Operation::filter(LookupStep {
        table,
        fields,
        keeps_unmatched,
        adds_data,
        is_join: true,
    }))
}

/// Returns the table's side of each of `fields`: those that the parameter `name` gives, or else the
/// same names.
pub(super) fn table_keys(args: &Args, name: &str, fields: &[Name]) -> Result<Vec<Name>, Error> {
    let Some(arg) = args.optional(name) else {
        return Ok(fields.to_vec());
    };
    let keys = arg.each(|key| key.setting().map(Name::from))?;
    if keys.len() != fields.len() {
        return Err(arg.error(format!(
            "`field` and `{name}` must be lists of the same length"
        )));
    }
    Ok(keys)
}
