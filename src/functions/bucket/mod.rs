//! `bucket()` and `timeChart()`.

mod borders;
mod slots;
mod state;
mod unit;
mod window;

use std::sync::Arc;

use self::slots::Rule;
use self::state::Buckets;
use self::unit::Conversion;
use self::window::Length;
pub use self::window::WINDOW;
use super::group_by::FUNCTION;
use super::{Function, Param};
use crate::column::Name;
use crate::engine::aggregate::{Accumulator, Aggregate, Combined};
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;
use crate::store::{BUCKET as SLOT_START, TIMESTAMP};

const MAX_SERIES: usize = 500;
const MAX_BUCKETS: usize = 1_500;

const SPAN: Param = Param::default(
    "span",
    "auto",
    "The length of a slot. `auto` picks a round one that gives up to 120 slots.",
);
const BUCKETS: Param = Param::optional(
    "buckets",
    "Divide the search interval into this many slots instead, up to 1,500.",
);
const LIMIT: Param = Param::default(
    "limit",
    "10",
    "The most series to keep, up to 500 (`max`): those with the largest result.",
);
const MIN_SPAN: Param = Param::optional("minSpan", "The shortest that a slot may be.");
const TIME_ZONE: Param = Param::optional(
    "timezone",
    "The zone to whose clock slots are aligned, UTC otherwise. A slot in which the clocks change \
     may be shorter or longer than its span.",
);
const UNIT: Param = Param::optional(
    "unit",
    "Rescales results, as in `\"bytes/span to Mbytes/hour\"`: for all functions, or as a list \
     with one for each. `span` is each slot's own length. The units are those of \
     `unit:convert()`, or any word that both sides end in.",
);
const SERIES_HELP: &str = "Fields whose values split the events into series.";

pub const BUCKET: Function = Function {
    name: "bucket",
    summary: "Aggregates each slot of time, empty ones too. `_bucket` is the slot's start.",
    params: &[
        SPAN.unnamed(),
        BUCKETS,
        Param::optional("field", SERIES_HELP),
        FUNCTION,
        LIMIT,
        MIN_SPAN,
        TIME_ZONE,
        UNIT,
    ],
    example: "bucket(1m, field=service, function=avg(ms))",
    plan: |args| plan(args, args.chosen("field")),
};

pub const TIME_CHART: Function = Function {
    name: "timeChart",
    summary: "The same as `bucket()`, with the series as its unnamed argument.",
    params: &[
        Param::optional("series", SERIES_HELP).unnamed(),
        SPAN,
        BUCKETS,
        FUNCTION,
        LIMIT,
        MIN_SPAN,
        TIME_ZONE,
        UNIT,
    ],
    example: "timeChart(service, span=1m)",
    plan: |args| plan(args, args.chosen("series")),
};

struct Spec {
    name: &'static str,
    rule: Rule,
    series: Arc<[Name]>,
    functions: Combined,
    /// By function.
    windows: Vec<Option<Length>>,
    /// By function.
    units: Vec<Option<Conversion>>,
    limit: usize,
    warn_when_cut: bool,
}

fn plan(args: &Args, series: Option<Arg>) -> Result<Operation, Error> {
    args.planner.input(TIMESTAMP);
    let span = args.get("span");
    let rule = Rule {
        span: if span.text()?.eq_ignore_ascii_case("auto") {
            None
        } else {
            Some(span.duration()?)
        },
        buckets: args
            .chosen("buckets")
            .map(|buckets| buckets.count(1..=MAX_BUCKETS))
            .transpose()?
            .map(|count| count as i64),
        min_span: args
            .chosen("minSpan")
            .map(Arg::duration)
            .transpose()?
            .unwrap_or(1),
        zone: args
            .chosen("timezone")
            .map(Arg::time_zone)
            .transpose()?
            .or_else(|| args.planner.time_zone()),
    };
    if rule.span.is_none() {
        args.planner.reads_run_times();
    }
    let (functions, windows): (Vec<_>, _) =
        args.get("function").each(window::plan)?.into_iter().unzip();
    args.planner.output(SLOT_START);
    Ok(Operation::aggregate(Arc::new(Spec {
        name: args.name(),
        rule,
        series: series
            .map(|series| series.each(Arg::field))
            .transpose()?
            .unwrap_or_default()
            .into(),
        units: Conversion::plan_each(args.chosen("unit"), functions.len())?,
        functions: Combined(functions),
        windows,
        limit: args.get("limit").count(1..=MAX_SERIES)?,
        warn_when_cut: !args.get("limit").is_given,
    })))
}

impl Aggregate for Arc<Spec> {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(Buckets::new(self.clone()))
    }
}
