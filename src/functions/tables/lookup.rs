//! `defineTable()`, `match()` and `readFile()`.

use std::path::{Component, Path};

use super::join::keys;
use super::probe::Lookup;
use super::{END, START, VIEW, interval_rule, subquery};
use crate::column::Name;
use crate::engine::fields::FieldSet;
use crate::engine::filter::Filter;
use crate::engine::operation::Operation;
use crate::engine::plan::TableInput;
use crate::engine::plan::{Arg, Args};
use crate::engine::table::{LookupFile, Matching, TableId, TableSpec};
use crate::engine::{Batch, aggregate};
use crate::functions::{Function, Param};
use crate::lang::Error;

const MAX_DEFINED: usize = 10;
const MAX_MATCHED_ROWS: usize = 500;

const FILE: Param = Param::optional(
    "file",
    "A CSV or JSON file in the `lookups` folder, or a table from `defineTable()`.",
)
.unnamed();
const TABLE: Param = Param::optional("table", "Another name for `file`.");

pub const DEFINE_TABLE: Function = Function {
    name: "defineTable",
    summary: "Runs a subquery first, and keeps its rows as a table for `match()` and \
              `readFile()`. Up to 10 may start a query.",
    params: &[
        Param::required("query", "The `{ subquery }`.").unnamed(),
        Param::required("name", "The table's name."),
        Param::required("include", "The fields to keep, or `*`."),
        START,
        END,
        VIEW,
    ],
    example: "defineTable({ groupBy(service, function=max(ms)) }, name=worst, include=[service, \
              _max]) | match(worst, field=service) | test(ms == _max)",
    plan: define_table,
};

pub const MATCH: Function = Function {
    name: "match",
    summary: "Looks each event up in a file or table, and copies in the columns of the last row \
              that matches.",
    params: &[
        FILE,
        TABLE,
        Param::required("field", "The event's fields to match on."),
        Param::optional(
            "column",
            "The columns that they must match. By default, those of the same names.",
        ),
        Param::optional(
            "include",
            "The columns to copy. By default, all the others.",
        ),
        Param::default(
            "strict",
            "true",
            "With `false`, events without a match are kept.",
        ),
        Param::default(
            "mode",
            "string",
            "`glob` reads the columns as patterns with `*`, of up to 20,000 rows; `cidr` reads \
             one as subnets.",
        ),
        Param::default("glob", "false", "`true` is an old spelling of `mode=glob`."),
        Param::default("ignoreCase", "false", "With `true`, case does not matter."),
        Param::default(
            "nrows",
            "1",
            "Give an event for each of this many last rows, up to 500 (`max`).",
        ),
    ],
    example: "defineTable({ level = error }, name=failing, include=[user]) | !match(failing, \
              field=user)",
    plan: plan_match,
};

pub const READ_FILE: Function = Function {
    name: "readFile",
    summary: "Discards its input, and gives an event for each row of some files or tables.",
    params: &[
        FILE,
        TABLE,
        Param::optional("include", "The columns to keep. By default, all."),
        Param::optional("limit", "The most rows to give."),
    ],
    example: "defineTable({ groupBy(user) }, name=users, include=*) | readFile(users)",
    plan: read_file,
};

/// `None` for all columns.
fn included(include: Option<Arg>) -> Result<Option<Vec<Name>>, Error> {
    let names = include
        .map(|include| include.each(|name| name.setting().map(Name::from)))
        .transpose()?;
    Ok(names.filter(|names| !names.iter().any(|name| &**name == "*")))
}

fn declare_writes(args: &Args, columns: Option<&[Name]>) {
    args.planner
        .writes(columns.map_or_else(FieldSet::any, FieldSet::of));
}

fn define_table(args: &Args) -> Result<Operation, Error> {
    let (planner, name) = (args.planner, args.get("name").setting()?);
    if planner.directive().is_none()
        || planner
            .preceding_steps()
            .is_none_or(|steps| !steps.is_empty())
    {
        return Err(args.error("`defineTable()` must come before the query's other steps"));
    } else if planner.named_tables().len() == MAX_DEFINED {
        return Err(args.error(format!("a query may define at most {MAX_DEFINED} tables")));
    } else if planner.named_tables().contains_key(name) {
        return Err(args.get("name").error("another table has this name"));
    }
    let layout = TableSpec {
        columns: included(args.optional("include"))?,
        ..TableSpec::default()
    };
    let table = subquery(
        args,
        args.get("query"),
        Vec::new(),
        interval_rule(args)?,
        Some(name.to_owned()),
        layout,
    )?;
    planner.named_tables().insert(name.to_owned(), table);
    Ok(Operation::nothing())
}

fn file_or_table<'a>(args: &'a Args) -> Result<Arg<'a>, Error> {
    args.either("file", "table")?
        .ok_or_else(|| args.error(format!("`{}()` needs `file` or `table`", args.name())))
}

/// Has the file or table called `name` ready, in `layout`.
fn open(args: &Args, name: Arg, layout: TableSpec) -> Result<TableId, Error> {
    let text = name.setting()?;
    let defined = args
        .planner
        .named_tables()
        .get(text)
        .map(|&table| TableInput::Table(table));
    if defined.is_none()
        && !Path::new(text)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Err(name
            .error("a lookup file must be inside the `lookups` folder")
            .with_help("give its path from that folder"));
    }
    args.planner.table(
        defined.unwrap_or_else(|| TableInput::File(LookupFile::new(text))),
        layout,
        name.expr.span,
    )
}

fn plan_match(args: &Args) -> Result<Operation, Error> {
    let (fields, columns) = (
        args.get("field").fields()?,
        included(args.optional("include"))?,
    );
    let modes = [
        ("string", Matching::Exact),
        ("glob", Matching::Glob),
        ("cidr", Matching::Cidr),
    ];
    let matching = if args.get("glob").flag()? {
        Matching::Glob
    } else {
        args.get("mode").choice(&modes)?
    };
    if matching == Matching::Cidr && fields.len() > 1 {
        return Err(args.get("field").error("`mode=cidr` takes one field"));
    }
    declare_writes(args, columns.as_deref());
    let rows_per_match = args.get("nrows").count(1..=MAX_MATCHED_ROWS)?;
    let adds = rows_per_match > 1 || columns.as_ref().is_none_or(|columns| !columns.is_empty());
    let (keys, ignore_case) = (
        keys(args, "column", &fields)?,
        args.get("ignoreCase").flag()?,
    );
    let layout = TableSpec {
        keys,
        columns,
        matching,
        ignore_case,
        rows_per_match,
        last_wins: true,
        limit: None,
    };
    let table = open(args, file_or_table(args)?, layout)?;
    Ok(Operation::filter(Lookup {
        keeps_unmatched: !args.get("strict").flag()?,
        adds,
        ..Lookup::matching(table, fields)
    }))
}

/// Passes the events whose `field` is an address in one of the subnets in a file's `column`.
pub fn subnet_filter(
    args: &Args,
    field: Name,
    file: Arg,
    column: Arg,
) -> Result<Box<dyn Filter>, Error> {
    let keys = vec![column.setting()?.into()];
    let layout = TableSpec {
        keys,
        columns: Some(Vec::new()),
        matching: Matching::Cidr,
        rows_per_match: 1,
        ..TableSpec::default()
    };
    Ok(Box::new(Lookup::matching(
        open(args, file, layout)?,
        vec![field],
    )))
}

fn read_file(args: &Args) -> Result<Operation, Error> {
    let layout = TableSpec {
        columns: included(args.optional("include"))?,
        ..TableSpec::default()
    };
    declare_writes(args, layout.columns.as_deref());
    let tables = file_or_table(args)?.each(|name| open(args, name, layout.clone()))?;
    let limit = args
        .chosen("limit")
        .map_or(Ok(u32::MAX as usize), |limit| {
            limit.count(1..=u32::MAX as usize)
        })?;
    Ok(aggregate::replacing_input(move |context| {
        let rows = Batch::concat(
            tables
                .iter()
                .map(|&table| Batch::from_columns(&context.table(table).columns))
                .collect(),
        );
        rows.take(&(0..rows.len().min(limit) as u32).collect::<Vec<_>>())
    }))
}
