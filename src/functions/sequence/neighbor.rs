//! `neighbor()`.

use super::{in_given_order, sequences};
use crate::column::Name;
use crate::engine::Batch;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::arguments::setting_or_empty;
use crate::functions::columns::{NO_ROW, read_columns};
use crate::functions::{Function, Param};
use crate::lang::Error;

const MAX_DISTANCE: usize = 10_000;

pub const NEIGHBOR: Function = Function {
    name: "neighbor",
    summary: "Copies fields from an earlier or later event, where there is one. An aggregate must \
              come before it.",
    params: &[
        Param::required("include", "The fields to copy.").unnamed(),
        Param::optional(
            "prefix",
            "They are written as `prefix.field`. Without it, under their own names.",
        ),
        Param::default("direction", "preceding", "Or `succeeding`."),
        Param::default("distance", "1", "How many events away, up to 10,000."),
    ],
    example: "head() | neighbor([ms], prefix=before) | change := ms - before.ms",
    plan: plan_neighbor,
};

fn plan_neighbor(args: &Args) -> Result<Operation, Error> {
    let sources = args.get("include").fields()?;
    let prefix = match setting_or_empty(args.optional("prefix"))? {
        "" => String::new(),
        prefix => format!("{prefix}."),
    };
    let targets: Vec<Name> = sources
        .iter()
        .map(|field| args.planner.output(&format!("{prefix}{field}")))
        .collect();
    let sign = args
        .get("direction")
        .choice(&[("preceding", -1), ("succeeding", 1)])?;
    let offset = sign * args.get("distance").count(1..=MAX_DISTANCE)? as i32;
    in_given_order(args, move |batch, _| {
        let neighbors = rows_at_offset(batch, offset);
        // Every source is read before any target is written, as they may be the same fields.
        let columns = read_columns(&sources, batch);
        for (target, column) in targets.iter().zip(columns) {
            batch.assign(target, column.take_or_missing(&neighbors));
        }
        Ok(())
    })
}

/// Returns the row that is `offset` away from each row, or [`NO_ROW`] if that is outside its group.
fn rows_at_offset(batch: &Batch, offset: i32) -> Vec<u32> {
    let mut neighbors = Vec::with_capacity(batch.len());
    for rows in sequences(batch) {
        neighbors.extend(
            rows.clone()
                .map(|row| match row.checked_add_signed(offset) {
                    Some(neighbor) if rows.contains(&neighbor) => neighbor,
                    _ => NO_ROW,
                }),
        );
    }
    neighbors
}
