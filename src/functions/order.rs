//! Sorting, and taking the oldest or newest events.

use super::{Function, Param};
use crate::column::Name;
use crate::engine::aggregate::{Ranking, SortKey, SortType};
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;
use crate::store::{BLOCK_ROWS, TIMESTAMP};

pub(super) const MAX_ROWS: usize = 200_000;
pub(super) const LIMIT: Param = Param::default(
    "limit",
    "200",
    "The most rows to keep, up to 200,000 (`max`).",
);
const ORDER: Param = Param::default(
    "order",
    "desc",
    "`asc` or `desc`, for all fields or as a list with one for each.",
);
const TYPE: Param = Param::default("type", "number", "`number`, `string` or `hex`, likewise.");
const REVERSE: Param = Param::optional(
    "reverse",
    "`true` is an old spelling of `order=desc`, and `false` of `order=asc`.",
);

pub const SORT: Function = Function {
    name: "sort",
    summary: "Sorts events. Numbers come first, then text, ignoring case, then events without the \
              field.",
    params: &[
        Param::default("field", "_count", "The fields to sort by.").unnamed(),
        ORDER,
        TYPE,
        LIMIT,
        REVERSE,
    ],
    example: "groupBy(path) | sort(_count, limit=10)",
    plan: |args| {
        args.planner.orders_rows();
        let keys = sort_keys(args, "field")?;
        Ok(Operation::aggregate(ranking(args, keys, MAX_ROWS)?))
    },
};

pub const TABLE: Function = Function {
    name: "table",
    summary: "Sorts events as `sort()` does, by default the newest first, and keeps only the \
              given fields.",
    params: &[
        Param::required("fields", "The columns, in order.").unnamed(),
        Param::default("sortby", "@timestamp", "The fields to sort by."),
        ORDER,
        TYPE,
        LIMIT,
        REVERSE,
    ],
    example: "table([path, ms], sortby=ms, limit=3)",
    plan: plan_table,
};

fn plan_table(args: &Args) -> Result<Operation, Error> {
    let fields = args.get("fields").each(Arg::field)?;
    let keys = sort_keys(args, "sortby")?;
    args.planner.writes(FieldSet::any());
    args.planner.keeps_only_what_it_reads();
    args.planner.orders_rows();
    let select = |fields: Vec<Name>| Operation::change(move |batch| batch.select(&fields));
    let ranking = ranking(args, keys, MAX_ROWS)?;
    let mut steps = Vec::new();
    // With a high limit most rows are held, so they had better be narrow. With a low one, few are
    // ever read.
    if ranking.limit > BLOCK_ROWS / 4 {
        let sorted_by = ranking.keys.iter().map(|key| &key.field);
        steps.push(select(sorted_by.chain(&fields).cloned().collect()));
    }
    steps.push(Operation::aggregate(ranking));
    steps.push(select(fields));
    Ok(Operation::chain(steps))
}

pub const HEAD: Function = Function {
    name: "head",
    summary: "Keeps the oldest events, oldest first.",
    params: &[LIMIT.unnamed()],
    example: "head(2) | select([@timestamp, path])",
    plan: |args| {
        args.planner.orders_rows();
        let keys = vec![oldest_first(args)];
        Ok(Operation::aggregate(ranking(args, keys, MAX_ROWS)?))
    },
};

pub const TAIL: Function = Function {
    name: "tail",
    summary: "Keeps the newest events, oldest first.",
    params: &[LIMIT.unnamed()],
    example: "tail(2) | select([@timestamp, path])",
    plan: plan_tail,
};

fn plan_tail(args: &Args) -> Result<Operation, Error> {
    args.planner.orders_rows();
    let newest_first = SortKey {
        descending: true,
        ..oldest_first(args)
    };
    Ok(Operation::aggregate(Ranking {
        from_the_end: true,
        ..ranking(args, vec![newest_first], MAX_ROWS)?
    }))
}

pub(super) fn oldest_first(args: &Args) -> SortKey {
    SortKey {
        field: args.planner.input(TIMESTAMP),
        descending: false,
        kind: SortType::Number,
    }
}

/// Returns a ranking that keeps as many rows as the call's `limit` says. It warns if the default
/// limit cuts any.
pub(super) fn ranking(args: &Args, keys: Vec<SortKey>, max_limit: usize) -> Result<Ranking, Error> {
    let limit = args.get("limit").count(1..=max_limit)?;
    let warning = if args.get("limit").is_given {
        None
    } else {
        let name = args.name();
        Some(format!(
            "{name}() cut its result to {limit} rows; `limit=` keeps more"
        ))
    };
    Ok(Ranking {
        keys,
        limit,
        warning,
        from_the_end: false,
    })
}

/// The spellings of `order`, each with whether it descends.
pub(super) const ORDERS: [(&str, bool); 4] = [
    ("asc", false),
    ("desc", true),
    ("ascending", false),
    ("descending", true),
];
/// The spellings of `type`. Older queries call the default `any`.
pub(super) const TYPES: [(&str, SortType); 4] = [
    ("number", SortType::Number),
    ("string", SortType::String),
    ("hex", SortType::Hex),
    ("any", SortType::Number),
];

fn sort_keys(args: &Args, parameter: &str) -> Result<Vec<SortKey>, Error> {
    let fields = args.get(parameter).fields()?;
    let order = args.get("order");
    let descending = match args.chosen("reverse") {
        Some(reverse) if !order.is_given => reverse.one_each(fields.len(), "fields", Arg::flag)?,
        _ => order.one_each(fields.len(), "fields", |order| order.choice(&ORDERS))?,
    };
    let kinds = args
        .get("type")
        .one_each(fields.len(), "fields", |kind| kind.choice(&TYPES))?;
    let keys = fields.into_iter().zip(descending).zip(kinds);
    Ok(keys
        .map(|((field, descending), kind)| SortKey {
            field,
            descending,
            kind,
        })
        .collect())
}
