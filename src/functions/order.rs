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
        ranking(args, sort_keys(args, "field")?, false)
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
    plan: |args| {
        let (fields, keys) = (
            args.get("fields").each(Arg::field)?,
            sort_keys(args, "sortby")?,
        );
        args.planner.writes(FieldSet::any());
        args.planner.keeps_only_what_it_reads();
        args.planner.orders_rows();
        let select = |fields: Vec<Name>| Operation::change(move |batch| batch.select(&fields));
        // With so high a limit most rows are held, and had better be small. Otherwise few are ever
        // read.
        let holds_most = args.get("limit").count(1..=MAX_ROWS)? > BLOCK_ROWS / 4;
        let narrow = holds_most.then(|| {
            select(
                keys.iter()
                    .map(|key| &key.field)
                    .chain(&fields)
                    .cloned()
                    .collect(),
            )
        });
        Ok(Operation::chain(
            narrow
                .into_iter()
                .chain([ranking(args, keys, false)?, select(fields)]),
        ))
    },
};

pub const HEAD: Function = Function {
    name: "head",
    summary: "Keeps the oldest events, oldest first.",
    params: &[LIMIT.unnamed()],
    example: "head(2) | select([@timestamp, path])",
    plan: |args| by_time(args, false),
};

pub const TAIL: Function = Function {
    name: "tail",
    summary: "Keeps the newest events, oldest first.",
    params: &[LIMIT.unnamed()],
    example: "tail(2) | select([@timestamp, path])",
    plan: |args| by_time(args, true),
};

fn by_time(args: &Args, newest: bool) -> Result<Operation, Error> {
    args.planner.orders_rows();
    ranking(args, vec![time_key(args, newest)], newest)
}

pub(super) fn time_key(args: &Args, descending: bool) -> SortKey {
    SortKey {
        field: args.planner.input(TIMESTAMP),
        descending,
        kind: SortType::Number,
    }
}

pub(super) fn ranking(
    args: &Args,
    keys: Vec<SortKey>,
    from_the_end: bool,
) -> Result<Operation, Error> {
    ranking_up_to(MAX_ROWS, args, keys, from_the_end)
}

/// Keeps as many rows as the function's `limit` says.
pub(super) fn ranking_up_to(
    max_limit: usize,
    args: &Args,
    keys: Vec<SortKey>,
    from_the_end: bool,
) -> Result<Operation, Error> {
    let (limit, is_default) = (
        args.get("limit").count(1..=max_limit)?,
        !args.get("limit").is_given,
    );
    let warning = is_default.then(|| {
        format!(
            "{}() cut its result to {limit} rows; `limit=` keeps more",
            args.name()
        )
    });
    Ok(Operation::aggregate(Ranking {
        keys,
        limit,
        warning,
        from_the_end,
    }))
}

/// Each with whether it descends.
pub(super) const ORDERS: [(&str, bool); 4] = [
    ("asc", false),
    ("desc", true),
    ("ascending", false),
    ("descending", true),
];
/// `any` is what older queries call `sort`'s default.
pub(super) const TYPES: [(&str, SortType); 4] = [
    ("number", SortType::Number),
    ("string", SortType::String),
    ("hex", SortType::Hex),
    ("any", SortType::Number),
];

fn sort_keys(args: &Args, parameter: &str) -> Result<Vec<SortKey>, Error> {
    let fields = args.get(parameter).fields()?;
    let descending = match args
        .chosen("reverse")
        .filter(|_| !args.get("order").is_given)
    {
        Some(reverse) => reverse.one_each(fields.len(), "fields", Arg::flag)?,
        None => args
            .get("order")
            .one_each(fields.len(), "fields", |order| order.choice(&ORDERS))?,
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
