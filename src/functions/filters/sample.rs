//! `dropEvent()` and `sample()`, which drop events whatever their fields say.

use twox_hash::XxHash64;

use crate::column::Column;
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::mapping::filtering;
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::store::{RAWSTRING, TIMESTAMP};

pub const DROP_EVENT: Function = Function {
    name: "dropEvent",
    summary: "Drops every event, as `false` does.",
    params: &[],
    example: "case { level=info | dropEvent(); status>=500 }",
    plan: |_| Ok(filtering(|batch, _| Ok(vec![false; batch.len()]))),
};

pub const SAMPLE: Function = Function {
    name: "sample",
    summary: "Keeps about a given share of the events. The choice is a hash of the event, so \
              every run makes the same one, and identical lines with the same time stay or go \
              together.",
    params: &[
        Param::default("percentage", "1", "The share to keep, from 0 to 100.").unnamed(),
        Param::default(
            "field",
            "@timestamp",
            "Events that lack this field are dropped.",
        ),
    ],
    example: "sample(50)",
    plan: plan_sample,
};

fn plan_sample(args: &Args) -> Result<Operation, Error> {
    let share = args.get("percentage").number(0.0..=100.0)? / 100.0;
    let field = args.get("field").field()?;
    // An aggregate's rows have no line, so all their fields stand for it.
    let has_lines = !args.planner.is_past_an_aggregate();
    if has_lines {
        args.planner.input(RAWSTRING);
        args.planner.input(TIMESTAMP);
    } else {
        args.planner.reads(FieldSet::any());
    }
    // An event is chosen if the high half of its hash is below this.
    let threshold = share * (1_u64 << 32) as f64;
    Ok(filtering(move |batch, _| {
        let mut hashes = vec![0; batch.len()];
        if has_lines {
            for name in [RAWSTRING, TIMESTAMP] {
                mix_in(name, &batch.original_column(name), &mut hashes);
            }
        } else {
            for name in batch.field_names() {
                mix_in(&name, &batch.column(&name), &mut hashes);
            }
        }
        let mut passes = batch.column(&field).present();
        for (passes, hash) in passes.iter_mut().zip(hashes) {
            *passes &= ((hash >> 32) as f64) < threshold;
        }
        Ok(passes)
    }))
}

/// Mixes one field into each row's hash. The order of the fields does not matter.
fn mix_in(name: &str, column: &Column, hashes: &mut [u64]) {
    let seed = XxHash64::oneshot(0, name.as_bytes());
    let parts = DistinctRows::of(column).map(|row| {
        column
            .text(row)
            .map_or(0, |text| XxHash64::oneshot(seed, text))
    });
    for (hash, part) in hashes.iter_mut().zip(parts) {
        *hash ^= part;
    }
}
