//! `join()`.

use super::probe::Lookup;
use super::{END, START, VIEW, interval_rule, subquery};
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
    plan,
};

/// The names of the table's side of `fields`: those given as `name`, else their own.
pub(super) fn keys(args: &Args, name: &str, fields: &[Name]) -> Result<Vec<Name>, Error> {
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

fn plan(args: &Args) -> Result<Operation, Error> {
    args.planner.joins();
    let fields = args.get("field").fields()?;
    let include = args
        .optional("include")
        .map(|include| include.each(Arg::output))
        .transpose()?
        .unwrap_or_default();
    let rows_per_match = args.get("max").count(1..=MAX_ROWS)?;
    let adds = !include.is_empty() || rows_per_match > 1;
    let limit = args
        .chosen("limit")
        .map(|limit| limit.count(1..=MAX_ROWS).map(|count| (limit, count)))
        .transpose()?;
    let limit = limit
        .filter(|(arg, _)| {
            arg.text()
                .is_ok_and(|text| !text.eq_ignore_ascii_case("max"))
        })
        .map(|(_, count)| count);
    let layout = TableSpec {
        keys: keys(args, "key", &fields)?,
        columns: Some(include),
        rows_per_match,
        limit,
        ..TableSpec::default()
    };
    let keeps_unmatched = args
        .get("mode")
        .choice(&[("inner", false), ("left", true)])?;
    let table = subquery(
        args,
        args.get("query"),
        Vec::new(),
        interval_rule(args)?,
        None,
        layout,
    )?;
    Ok(Operation::filter(Lookup {
        table,
        fields,
        keeps_unmatched,
        adds,
        is_join: true,
    }))
}
