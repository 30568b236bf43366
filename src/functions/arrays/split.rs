//! `split()`.

use std::fmt::Write;

use super::array::Array;
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::mapping::{Distinct, check_repeating, counts, number_at};
use crate::functions::{Function, Param};
use crate::lang::Error;

/// For the elements of a top-level array that are not objects, which have no name.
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
    let strips = args.get("strip").flag()? || array.name.is_empty();
    args.planner.writes(FieldSet::starting_with(if strips {
        ""
    } else {
        &array.name
    }));
    args.planner.repeats_events();
    let (index_field, id_field) = (
        args.planner.output("_index"),
        args.planner.output(&args.planner.input("@id")),
    );
    Ok(Operation::transform(move |batch, context| {
        let elements = array.read(batch, context)?;
        if elements.owners.is_empty() {
            return Ok(());
        }
        // For each output row: its event, its element and that element's index. `u32::MAX` is none.
        let (mut rows, mut picks, mut indexes) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..batch.len() {
            match elements.of(row) {
                none if none.is_empty() => [&mut picks, &mut indexes]
                    .into_iter()
                    .for_each(|list| list.push(u32::MAX)),
                own => {
                    indexes.extend(0..own.len() as u32);
                    picks.extend(own);
                }
            }
            rows.resize(picks.len(), row as u32);
        }
        array.clear(batch, |_| true, context)?;
        check_repeating(batch, rows.len(), elements.members.len(), context)?;
        batch.keep(&rows);
        for (member, values) in &elements.members {
            let name = match member.strip_prefix('.') {
                Some(key) if strips => key.to_owned(),
                _ if array.name.is_empty() => [NAMELESS, member].concat(),
                _ => [&*array.name, member].concat(),
            };
            batch.assign(&name.into(), values.take_or_missing(&picks));
        }
        let inputs = [batch.column(&id_field), counts(&indexes)];
        if inputs[0].codes().iter().any(|&code| code != 0) {
            let ids = Distinct::of_all(&inputs, batch.len()).texts(context, |row, out| {
                write!(
                    out,
                    "{}__{}",
                    inputs[0].str(row)?,
                    number_at(&inputs[1], row).to_i64()?
                )
                .ok()
            })?;
            batch.assign(&id_field, ids);
        }
        batch.assign(&index_field, inputs[1].clone());
        Ok(())
    }))
}
