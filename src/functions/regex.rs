//! `regex()`.

use super::{Function, Param};
use crate::engine::context::MAX_BATCH_ROWS;
use crate::engine::filter::Repeat;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::lang::Error;

pub const REGEX: Function = Function {
    name: "regex",
    summary: "Keeps the events in which one field matches, and sets a field for each named group.",
    params: &[
        Param::required("regex", "The regular expression.").unnamed(),
        Param::default("field", "@rawstring", "The field to search."),
        Param::default(
            "flags",
            "m",
            "`i` ignores case, `m` lets `^` and `$` match at line ends, `d` lets `.` match a \
             newline.",
        ),
        Param::default(
            "strict",
            "true",
            "With `false`, events that do not match are kept.",
        ),
        Param::default("repeat", "false", "With `true`, each match gives an event."),
        Param::default(
            "limit",
            "100",
            "The most events that `repeat` makes of one.",
        ),
    ],
    example: r#"regex("^/api/(?<resource>[a-z]+)", field=path)"#,
    plan: plan_regex,
};

fn plan_regex(args: &Args) -> Result<Operation, Error> {
    let regex = args.get("regex").regex(Some(args.get("flags")))?;
    let limit = args.get("limit");
    let mut extraction = args.planner.extraction(args.get("field").field()?, regex);
    let repeat = Repeat {
        limit: limit.count(1..=MAX_BATCH_ROWS)?,
        warn_when_cut: !limit.is_given,
    };
    if args.get("repeat").flag()? {
        extraction.repeat = Some(repeat);
    }
    extraction.strict = args.get("strict").flag()?;
    Ok(Operation::filter(extraction))
}
