//! `neighbor()`.

use super::{in_given_order, sequences};
use crate::column::Column;
use crate::engine::plan::Arg;
use crate::functions::{Function, Param};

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
    plan: |args| {
        let (sources, prefix) = (
            args.get("include").fields()?,
            args.optional("prefix").map(Arg::setting).transpose()?,
        );
        let prefix = prefix
            .filter(|prefix| !prefix.is_empty())
            .map(|prefix| format!("{prefix}."))
            .unwrap_or_default();
        let targets: Vec<_> = sources
            .iter()
            .map(|field| args.planner.output(&format!("{prefix}{field}")))
            .collect();
        let sign = args
            .get("direction")
            .choice(&[("preceding", -1), ("succeeding", 1)])?;
        let offset = sign * args.get("distance").count(1..=MAX_DISTANCE)? as i32;
        in_given_order(args, move |batch, _| {
            let mut neighbors = Vec::with_capacity(batch.len());
            for rows in sequences(batch) {
                let neighbor = |row: u32| {
                    row.checked_add_signed(offset)
                        .filter(|other| rows.contains(other))
                };
                neighbors.extend(rows.clone().map(|row| neighbor(row).unwrap_or(u32::MAX)));
            }
            let copies: Vec<Column> = sources
                .iter()
                .map(|field| batch.column(field).take_or_missing(&neighbors))
                .collect();
            targets
                .iter()
                .zip(copies)
                .for_each(|(target, copy)| batch.assign(target, copy));
            Ok(())
        })
    },
};
