//! `series()`.

use std::ops::Range;

use bytesize::ByteSize;

use super::{in_time_order, sequences};
use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::expression::{booleans, is_true};
use crate::engine::filter::Filter;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::collect::Joiner;
use crate::functions::columns::row_floats;
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::store::TIMESTAMP;

// These fields carry the conditions' verdicts while the rows are held.
const START_MARK: &str = "@series.starts";
const END_MARK: &str = "@series.ends";

pub const SERIES: Function = Function {
    name: "series",
    summary: "Joins each field's values in order of time, repeats too. Adds the first \
              `@timestamp`, and `_duration` in milliseconds.",
    params: &[
        Param::required("collect", "The fields to join.").unnamed(),
        Param::default("separator", "\n", "What goes between two values."),
        Param::optional("maxpause", "A longer pause ends a series."),
        Param::optional("maxduration", "The longest that a series may last."),
        Param::optional(
            "startmatch",
            "A `{ filter }` for the events that start one. Events outside any are ignored.",
        ),
        Param::optional("endmatch", "A `{ filter }` for the events that end one."),
        Param::default(
            "memlimit",
            "1KiB",
            "The most text to keep of one field in one series.",
        ),
    ],
    example: concat!(
        r#"groupBy(user, function=series([status], separator=" ", "#,
        "endmatch={ level = error }))",
    ),
    plan: plan_series,
};

fn plan_series(args: &Args) -> Result<Operation, Error> {
    let start_condition = args
        .optional("startmatch")
        .map(Arg::condition)
        .transpose()?;
    let end_condition = args.optional("endmatch").map(Arg::condition).transpose()?;
    let memlimit = args.get("memlimit");
    let Ok(max_bytes) = memlimit.setting()?.parse::<ByteSize>() else {
        return Err(memlimit.error("expected a size, such as `64KiB`"));
    };
    let series = SeriesStep {
        fields: args.get("collect").each(Arg::input_and_output)?,
        duration: args.planner.output("_duration"),
        separator: args.get("separator").text()?.to_owned(),
        max_bytes: max_bytes.as_u64() as usize,
        max_pause: time_limit(args.chosen("maxpause"))?,
        max_duration: time_limit(args.chosen("maxduration"))?,
        needs_a_start: start_condition.is_some(),
    };
    let mut held = series.fields.clone();
    held.extend([
        args.planner.output(TIMESTAMP),
        START_MARK.into(),
        END_MARK.into(),
    ]);
    // The conditions are tested first, while free text still has a line to search.
    let mark = Operation::transform(move |batch, context| {
        for (condition, mark) in [(&start_condition, START_MARK), (&end_condition, END_MARK)] {
            if let Some(condition) = condition {
                let passes = condition.test(batch, context)?;
                batch.set(&mark.into(), booleans(passes.into_iter().map(Some)));
            }
        }
        batch.select(&held);
        Ok(())
    });
    let join = Operation::transform(move |batch, context| series.join(batch, context));
    Ok(Operation::chain([mark, in_time_order(args), join]))
}

/// Reads a length of time in milliseconds. An absent one is endless.
fn time_limit(arg: Option<Arg>) -> Result<f64, Error> {
    match arg {
        Some(limit) => Ok(limit.duration()? as f64),
        None => Ok(f64::MAX),
    }
}

struct SeriesStep {
    fields: Vec<Name>,
    duration: Name,
    separator: String,
    max_bytes: usize,
    max_pause: f64,
    max_duration: f64,
    needs_a_start: bool,
}

impl SeriesStep {
    /// Returns the rows of each series.
    fn cut(&self, batch: &mut Batch, times: &[f64]) -> Vec<Range<u32>> {
        let starts = is_true(&batch.column(START_MARK));
        let ends = is_true(&batch.column(END_MARK));
        let mut all: Vec<Range<u32>> = Vec::new();
        for rows in sequences(batch) {
            let mut is_open = false;
            for row in rows {
                let is_start = starts[row as usize];
                if is_open
                    && !is_start
                    && let Some(series) = all.last_mut()
                    && !self.has_expired(series, times)
                {
                    series.end += 1;
                } else if is_start || !self.needs_a_start {
                    all.push(row..row + 1);
                } else {
                    is_open = false;
                    continue;
                }
                is_open = !ends[row as usize];
            }
        }
        all
    }

    /// Returns whether the row after `series` comes too late to join it.
    fn has_expired(&self, series: &Range<u32>, times: &[f64]) -> bool {
        let since = |row: u32| times[series.end as usize] - times[row as usize];
        since(series.end - 1) > self.max_pause || since(series.start) > self.max_duration
    }

    fn join(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let times = row_floats(&batch.column(TIMESTAMP));
        let all = self.cut(batch, &times);
        let first_rows: Vec<u32> = all.iter().map(|rows| rows.start).collect();
        let mut output = batch.take(&first_rows);
        output.select(&[TIMESTAMP.into()]);
        let duration = |rows: &Range<u32>| {
            Number::from(times[rows.end as usize - 1] - times[rows.start as usize])
        };
        output.set(
            &self.duration,
            Column::from_numbers(all.iter().map(duration)),
        );
        let warning = "series() cut a field to its `memlimit`; a larger one keeps more";
        let joiner = Joiner {
            separator: &self.separator,
            max_bytes: self.max_bytes,
            warning,
        };
        for field in &self.fields {
            output.set(field, joiner.join(&batch.column(field), &all, context)?);
        }
        *batch = output;
        Ok(())
    }
}
