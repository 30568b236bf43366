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
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::store::TIMESTAMP;

/// Fields that carry the conditions' verdicts while the rows are held.
const MARKS: [&str; 2] = ["@series.starts", "@series.ends"];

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
    example: r#"groupBy(user, function=series([status], separator=" ", endmatch={ level = error }))"#,
    plan,
};

struct Series {
    fields: Vec<Name>,
    duration: Name,
    separator: String,
    max_bytes: usize,
    max_pause: f64,
    max_duration: f64,
    needs_a_start: bool,
}

fn plan(args: &Args) -> Result<Operation, Error> {
    let limit = |name| {
        Ok(args
            .chosen(name)
            .map(Arg::duration)
            .transpose()?
            .map_or(f64::MAX, |limit| limit as f64))
    };
    let condition = |name| args.optional(name).map(Arg::condition).transpose();
    let (conditions, memlimit) = (
        [condition("startmatch")?, condition("endmatch")?],
        args.get("memlimit"),
    );
    let max_bytes = memlimit
        .setting()?
        .parse::<ByteSize>()
        .map_err(|_| memlimit.error("expected a size, such as `64KiB`"))?;
    let series = Series {
        fields: args.get("collect").each(Arg::input_and_output)?,
        duration: args.planner.output("_duration"),
        separator: args.get("separator").text()?.to_owned(),
        max_bytes: max_bytes.as_u64() as usize,
        max_pause: limit("maxpause")?,
        max_duration: limit("maxduration")?,
        needs_a_start: conditions[0].is_some(),
    };
    let held = [
        &series.fields[..],
        &[args.planner.output(TIMESTAMP)],
        &MARKS.map(Name::from),
    ]
    .concat();
    // The conditions are tested first, while free text still has a line to search.
    let mark = Operation::transform(move |batch, context| {
        for (condition, mark) in conditions.iter().zip(MARKS) {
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

impl Series {
    /// The rows of each series.
    fn cut(&self, batch: &mut Batch, times: &[f64]) -> Vec<Range<u32>> {
        let [starts, ends] = MARKS.map(|mark| is_true(&batch.column(mark)));
        let mut all: Vec<Range<u32>> = Vec::new();
        for rows in sequences(batch) {
            let mut is_open = false;
            for row in rows {
                let since = |earlier: u32| times[row as usize] - times[earlier as usize];
                let is_over = |rows: &Range<u32>| {
                    since(row - 1) > self.max_pause || since(rows.start) > self.max_duration
                };
                match all
                    .last_mut()
                    .filter(|rows| is_open && !starts[row as usize] && !is_over(rows))
                {
                    Some(rows) => rows.end += 1,
                    None if starts[row as usize] || !self.needs_a_start => all.push(row..row + 1),
                    None => {}
                }
                is_open = all.last().is_some_and(|rows| rows.end > row) && !ends[row as usize];
            }
        }
        all
    }

    fn join(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let times: Vec<f64> = batch
            .column(TIMESTAMP)
            .row_numbers()
            .map(Number::to_f64)
            .collect();
        let all = self.cut(batch, &times);
        let mut output = batch.take(&all.iter().map(|rows| rows.start).collect::<Vec<_>>());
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
