//! `defineTable()`, `match()` and `readFile()`.

use std::path::{Component, Path};

use super::join::table_keys;
use super::lookup_step::LookupStep;
use super::{END, START, TableQuery, VIEW};
use crate::column::Name;
use crate::engine::fields::FieldSet;
use crate::engine::filter::Filter;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args, TableInput};
use crate::engine::table::{LookupFile, Matching, TableId, TableSpec};
use crate::engine::{Batch, aggregate};
use crate::functions::arguments::count_or;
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
    plan: plan_define_table,
};

fn plan_define_table(args: &Args) -> Result<Operation, Error> {
    let planner = args.planner;
    let name = args.get("name").setting()?;
    let is_at_start = planner.directive().is_some()
        && planner
            .preceding_steps()
            .is_some_and(|steps| steps.is_empty());
    if !is_at_start {
        return Err(args.error("`defineTable()` must come before the query's other steps"));
    }
    if planner.named_tables().len() == MAX_DEFINED {
        return Err(args.error(format!("a query may define at most {MAX_DEFINED} tables")));
    }
    if planner.named_tables().contains_key(name) {
        return Err(args.get("name").error("another table has this name"));
    }
    let spec = TableSpec {
        columns: included_columns(args.optional("include"))?,
        ..TableSpec::default()
    };
    let subquery = TableQuery {
        name: Some(name.to_owned()),
        ..TableQuery::read(args)?
    };
    let table = subquery.plan(args, spec)?;
    planner.named_tables().insert(name.to_owned(), table);
    Ok(Operation::nothing())
}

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

fn plan_match(args: &Args) -> Result<Operation, Error> {
    let fields = args.get("field").fields()?;
    let columns = included_columns(args.optional("include"))?;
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
    let adds_data =
        rows_per_match > 1 || columns.as_ref().is_none_or(|columns| !columns.is_empty());
    let keys = table_keys(args, "column", &fields)?;
    let ignore_case = args.get("ignoreCase").flag()?;
    let spec = TableSpec {
        keys,
        columns,
        matching,
        ignore_case,
        rows_per_match,
        last_wins: true,
        limit: None,
    };
    let table = open(args, file_or_table(args)?, spec)?;
    Ok(Operation::filter(LookupStep {
        keeps_unmatched: !args.get("strict").flag()?,
        adds_data,
        ..LookupStep::matching(table, fields)
    }))
}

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
    plan: plan_read_file,
};

fn plan_read_file(args: &Args) -> Result<Operation, Error> {
    let spec = TableSpec {
        columns: included_columns(args.optional("include"))?,
        ..TableSpec::default()
    };
    declare_writes(args, spec.columns.as_deref());
    let tables = file_or_table(args)?.each(|name| open(args, name, spec.clone()))?;
    let limit = count_or(args.chosen("limit"), 1..=u32::MAX as usize, usize::MAX)?;
    Ok(aggregate::replacing_input(move |context| {
        let batches = tables
            .iter()
            .map(|&table| Batch::from_columns(&context.table(table).columns));
        let all = Batch::concat(batches.collect());
        let kept: Vec<u32> = (0..all.len().min(limit) as u32).collect();
        all.take(&kept)
    }))
}

/// Reads an `include` argument. Returns `None` for all columns.
fn included_columns(include: Option<Arg>) -> Result<Option<Vec<Name>>, Error> {
    let Some(include) = include else {
        return Ok(None);
    };
    let names = include.each(|name| name.setting().map(Name::from))?;
    if names.iter().any(|name| &**name == "*") {
        return Ok(None);
    }
    Ok(Some(names))
}

fn declare_writes(args: &Args, columns: Option<&[Name]>) {
    args.planner
        .writes(columns.map_or_else(FieldSet::any, FieldSet::of));
}

fn file_or_table<'a>(args: &'a Args) -> Result<Arg<'a>, Error> {
    args.either("file", "table")?
        .ok_or_else(|| args.error(format!("`{}()` needs `file` or `table`", args.name())))
}

/// Plans to load the table or file called `name`.
fn open(args: &Args, name: Arg, spec: TableSpec) -> Result<TableId, Error> {
    let text = name.setting()?;
    let defined = args.planner.named_tables().get(text).copied();
    let input = match defined {
        Some(table) => TableInput::Table(table),
        None if stays_in_folder(Path::new(text)) => TableInput::File(LookupFile::new(text)),
        None => {
            return Err(name
                .error("a lookup file must be inside the `lookups` folder")
                .with_help("give its path from that folder"));
        }
    };
    args.planner.table(input, spec, name.expr.span)
}

fn stays_in_folder(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Returns a filter for the events whose `field` is an address in one of the subnets in a file's
/// `column`.
pub fn subnet_filter(
    args: &Args,
    field: Name,
    file: Arg,
    column: Arg,
) -> Result<Box<dyn Filter>, Error> {
    let keys = vec![column.setting()?.into()];
    let spec = TableSpec {
        keys,
        columns: Some(Vec::new()),
        matching: Matching::Cidr,
        rows_per_match: 1,
        ..TableSpec::default()
    };
    Ok(Box::new(LookupStep::matching(
        open(args, file, spec)?,
        vec![field],
    )))
}
