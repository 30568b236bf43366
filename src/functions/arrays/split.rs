//! `split()`.

use std::fmt::Write;

use super::array::{Array, Elements};
use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::columns::{NO_ROW, number_at, small_numbers};
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::limits::check_repeating;
use crate::functions::{Function, Param};
use crate::lang::Error;

/// The field for the plain values of a top-level array, which have no name of their own.
const NAMELESS: &str = "_value";

pub const SPLIT: Function = Function {
    name: "split",
    summary: "Makes an event of each element of an array. `a[i]` becomes `a`, `a[i].x` becomes \
              `a.x`, `_index` holds `i`, and any `@id` gains `__i`. An event without the array \
              passes unchanged.",
    params: &[
        Param::default(
            "field",
            "_events",
            "The array's name, without `[]`. `\"\"` is a top-level array, whose plain values go \
             to `_value`.",
        )
        .unnamed(),
        Param::default("strip", "false", "With `true`, `a[i].x` becomes `x`."),
    ],
    example: r#"splitString(msg, by=" ", as=word) | split(word) | groupBy(word)"#,
    plan: plan_split,
};

fn plan_split(args: &Args) -> Result<Operation, Error> {
    let array = Array::called(args.get("field").setting()?)
        .with_members()
        .written_by(args.planner);
    let strips_name = args.get("strip").flag()? || array.name.is_empty();
    let written_prefix = if strips_name { "" } else { &array.name };
    args.planner.writes(FieldSet::starting_with(written_prefix));
    args.planner.repeats_events();
    let split = Split {
        array,
        strips_name,
        index_field: args.planner.output("_index"),
        id_field: args.planner.output(&args.planner.input("@id")),
    };
    Ok(Operation::transform(move |batch, context| {
        split.apply(batch, context)
    }))
}

struct Split {
    array: Array,
    strips_name: bool,
    index_field: Name,
    id_field: Name,
}

/// Where each output row comes from. An event without the array has [`NO_ROW`] for its element and
/// its index.
#[derive(Default)]
struct SplitRows {
    events: Vec<u32>,
    elements: Vec<u32>,
    indexes: Vec<u32>,
}

impl SplitRows {
    fn new(elements: &Elements, events: usize) -> Self {
        let mut rows = Self::default();
        for event in 0..events {
            let own = elements.of(event);
            if own.is_empty() {
                rows.indexes.push(NO_ROW);
                rows.elements.push(NO_ROW);
            } else {
                rows.indexes.extend(0..own.len() as u32);
                rows.elements.extend(own);
            }
            rows.events.resize(rows.elements.len(), event as u32);
        }
        rows
    }
}

impl Split {
    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let elements = self.array.read(batch, context)?;
        if elements.owners.is_empty() {
            return Ok(());
        }
        let rows = SplitRows::new(&elements, batch.len());
        self.array.clear(batch, |_| true, context)?;
        check_repeating(batch, rows.events.len(), elements.members.len(), context)?;
        batch.keep(&rows.events);
        for member in &elements.members {
            batch.assign(
                &self.field_for(&member.suffix),
                member.values.take_or_missing(&rows.elements),
            );
        }
        let indexes = small_numbers(&rows.indexes);
        self.extend_ids(batch, &indexes, context)?;
        batch.assign(&self.index_field, indexes);
        Ok(())
    }

    fn field_for(&self, suffix: &str) -> Name {
        match suffix.strip_prefix('.') {
            Some(key) if self.strips_name => key.into(),
            _ if self.array.name.is_empty() => [NAMELESS, suffix].concat().into(),
            _ => [&*self.array.name, suffix].concat().into(),
        }
    }

    /// Appends each element's index to its event's `@id`, so that ids stay unique.
    fn extend_ids(&self, batch: &mut Batch, indexes: &Column, context: &Context) -> Fallible<()> {
        let ids = batch.column(&self.id_field);
        if ids.codes().iter().all(|&code| code == 0) {
            return Ok(());
        }
        let distinct = DistinctRows::of_all(&[ids.clone(), indexes.clone()], batch.len());
        let extended = distinct.texts(context, |row, out| {
            let id = ids.str(row)?;
            let index = number_at(indexes, row).to_i64()?;
            write!(out, "{id}__{index}").ok()
        })?;
        batch.assign(&self.id_field, extended);
        Ok(())
    }
}
