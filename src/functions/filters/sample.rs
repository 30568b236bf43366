//! Dropping events whatever they say.

use twox_hash::XxHash64;

use crate::engine::fields::FieldSet;
use crate::functions::mapping::{Distinct, passing};
use crate::functions::{Function, Param};
use crate::store::{RAWSTRING, TIMESTAMP};

pub const DROP_EVENT: Function = Function {
    name: "dropEvent",
    summary: "Drops every event, as `false` does.",
    params: &[],
    example: "case { level=info | dropEvent(); status>=500 }",
    plan: |_| Ok(passing(|batch, _| Ok(vec![false; batch.len()]))),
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
    plan: |args| {
        let (share, field) = (
            args.get("percentage").number(0.0..=100.0)? / 100.0,
            args.get("field").field()?,
        );
        // An aggregate's rows have no line, so all their fields stand for it.
        let identity = (!args.planner.is_past_an_aggregate())
            .then(|| vec![args.planner.input(RAWSTRING), args.planner.input(TIMESTAMP)]);
        if identity.is_none() {
            args.planner.reads(FieldSet::any());
        }
        Ok(passing(move |batch, _| {
            let mut hashes = vec![0_u64; batch.len()];
            for name in identity.clone().unwrap_or_else(|| batch.field_names()) {
                let column = if identity.is_some() {
                    batch.original_column(&name)
                } else {
                    batch.column(&name)
                };
                let seed = XxHash64::oneshot(0, name.as_bytes());
                let parts = Distinct::of(&column).map(|row| {
                    column
                        .text(row)
                        .map_or(0, |text| XxHash64::oneshot(seed, text))
                });
                hashes
                    .iter_mut()
                    .zip(parts)
                    .for_each(|(hash, part)| *hash ^= part);
            }
            let is_chosen = |hash: u64| ((hash >> 32) as f64) < share * (1_u64 << 32) as f64;
            Ok(batch
                .column(&field)
                .present()
                .into_iter()
                .zip(hashes)
                .map(|(has, hash)| has && is_chosen(hash))
                .collect())
        }))
    },
};
