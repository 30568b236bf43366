//! `top()`.

use std::sync::Arc;

use super::count::counting;
use super::group_by::grouping;
use super::order::MAX_ROWS;
use super::percentage::percent;
use super::statistics::{largest, summing};
use super::{Function, Param};
use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::aggregate::{Aggregate, rows_by_group};
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;

pub const TOP: Function = Function {
    name: "top",
    summary: "The most frequent combinations of the fields' values, largest first. Every count is \
              exact.",
    params: &[
        Param::required("field", "The fields whose values are counted.").unnamed(),
        Param::default(
            "limit",
            "10",
            "The most rows to keep, up to 200,000 (`max`).",
        ),
        Param::optional(
            "as",
            "The field to write. Otherwise `_count`, `_sum` or `_max`.",
        ),
        Param::optional("sum", "Rank by the sum of this field instead."),
        Param::optional("max", "Rank by the largest number in this field instead."),
        Param::default(
            "percent",
            "false",
            "With `true`, `percent` holds each row's share of the total.",
        ),
        Param::optional("rest", "Adds a row with this label for all that was cut."),
        Param::default(
            "error",
            "5",
            "Accepted for LogScale's sake; there is no error to bound.",
        ),
    ],
    example: "top(path, limit=2, rest=other, percent=true)",
    plan,
};

/// Cuts the output of a grouping.
struct Cut {
    keys: Arc<[Name]>,
    score: Name,
    limit: usize,
    warns: bool,
    percent: Option<Name>,
    /// The label, and how to make one score of many.
    rest: Option<(String, Box<dyn Aggregate>)>,
}

fn plan(args: &Args) -> Result<Operation, Error> {
    args.planner.orders_rows();
    let keys: Arc<[Name]> = args.get("field").fields()?.into();
    let field = |name| args.optional(name).map(Arg::field).transpose();
    let (by, default, reduce) = match (field("sum")?, field("max")?) {
        (None, None) => (None, "_count", summing as fn(_, _) -> _),
        (sum, None) => (sum, "_sum", summing as _),
        (None, max) => (max, "_max", largest as _),
        (Some(_), Some(_)) => return Err(args.error("`top()` takes `sum` or `max`, not both")),
    };
    let score = args
        .optional("as")
        .map_or_else(|| Ok(args.planner.output(default)), Arg::output)?;
    let scoring = by.map_or_else(
        || counting(None, score.clone()),
        |by| reduce(by, score.clone()),
    );
    args.get("error").number(0.0..=100.0)?;
    let rest = args.optional("rest").map(Arg::text).transpose()?;
    let cut = Cut {
        keys: keys.clone(),
        limit: args.get("limit").count(1..=MAX_ROWS)?,
        warns: !args.get("limit").is_given && rest.is_none(),
        percent: args
            .get("percent")
            .flag()?
            .then(|| args.planner.output("percent")),
        rest: rest.map(|label| (label.to_owned(), reduce(score.clone(), score.clone()))),
        score,
    };
    Ok(Operation::chain([
        grouping(keys, vec![scoring]),
        Operation::transform(move |batch, context| cut.apply(batch, context)),
    ]))
}

impl Cut {
    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let groups = batch.groups_in_use();
        let (kept, cut) = self.rank(batch, groups);
        if self.warns && !cut.is_empty() {
            context.warn(format!(
                "top() cut its result to {} rows; `limit=` keeps more",
                self.limit
            ));
        }
        let mut output = batch.take(&kept);
        if let Some((label, rescoring)) = self.rest.as_ref().filter(|_| !cut.is_empty()) {
            let mut cut_groups: Vec<u32> = cut
                .iter()
                .map(|&row| batch.group_of(row as usize))
                .collect();
            cut_groups.dedup();
            let mut rest = rescoring
                .run(&mut batch.take(&cut), groups, context)?
                .take(&cut_groups);
            self.keys
                .iter()
                .for_each(|key| rest.set(key, Column::constant(label, rest.len())));
            output = Batch::concat(vec![output, rest]).sorted_by_group();
        }
        if let Some(field) = &self.percent {
            let totals = summing(self.score.clone(), self.score.clone())
                .run(batch, groups, context)?
                .column(&self.score);
            let (scores, totals) = (
                output.column(&self.score),
                totals.take(output.groups().unwrap_or_default()),
            );
            let shares = scores.row_numbers().zip(totals.row_numbers());
            output.set(
                field,
                Column::from_numbers(
                    shares.map(|(part, all)| percent(part.to_f64(), all.to_f64())),
                ),
            );
        }
        *batch = output;
        Ok(())
    }

    /// The rows to keep, in order, and the others. Only the kept ones are sorted, as there may be
    /// millions of others.
    fn rank(&self, batch: &mut Batch, groups: usize) -> (Vec<u32>, Vec<u32>) {
        let scores: Vec<Number> = batch.column(&self.score).row_numbers().collect();
        let order = |a: &u32, b: &u32| {
            let (first, second) = (scores[*a as usize], scores[*b as usize]);
            first
                .is_none()
                .cmp(&second.is_none())
                .then(second.compare(first))
                .then(a.cmp(b))
        };
        let (mut kept, mut cut) = (Vec::new(), Vec::new());
        for rows in rows_by_group(batch, groups) {
            let mut rows: Vec<u32> = rows.collect();
            if rows.len() > self.limit {
                rows.select_nth_unstable_by(self.limit, order);
                cut.extend(rows.drain(self.limit..));
            }
            rows.sort_unstable_by(order);
            kept.extend(rows);
        }
        (kept, cut)
    }
}
