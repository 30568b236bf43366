//! Functions that add, remove and reorder elements.

use hashbrown::HashSet;

use super::array::Array;
use super::{ARRAY, AS_ARRAY};
use crate::column::Texts;
use crate::engine::aggregate::SortKey;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::mapping::{Distinct, assign_all, counts};
use crate::functions::order::{ORDERS, TYPES};
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const APPEND: Function = Function {
    name: "array:append",
    summary: "Adds values to the end of an array, which is made if need be. Nulls are skipped.",
    params: &[
        ARRAY,
        Param::required("values", "The expressions to add, in order."),
    ],
    example: r#"array:append("labels[]", values=[service, level, "web"])"#,
    plan: |args| {
        let array = Array::new(args.get("array"))?.written_by(args.planner);
        let values = args.get("values").each(Arg::expression)?;
        Ok(Operation::transform(move |batch, context| {
            let lengths = array.clone().with_members().lengths(batch, context)?;
            // The lengths are a column too, so that rows of one kind have their new elements in the
            // same places.
            let mut inputs = vec![counts(&lengths)];
            for value in &values {
                inputs.push(value.evaluate(batch, context)?);
            }
            let added = Distinct::of_all(&inputs, batch.len()).fields(context, |row, fields| {
                let present = inputs[1..].iter().filter_map(|column| column.str(row));
                (lengths[row] as usize..)
                    .zip(present)
                    .for_each(|(index, value)| fields.set(&array.element(index), value));
                Ok(())
            })?;
            assign_all(added, batch);
            Ok(())
        }))
    },
};

pub const DROP: Function = Function {
    name: "array:drop",
    summary: "Removes every element of an array, be they values or objects.",
    params: &[ARRAY],
    example: r#"splitString(path, by="/", as=parts) | section := parts[1] | array:drop("parts[]")"#,
    plan: |args| {
        let array = Array::new(args.get("array"))?
            .with_members()
            .written_by(args.planner);
        Ok(Operation::transform(move |batch, context| {
            array.clear(batch, |_| true, context)
        }))
    },
};

pub const RENAME: Function = Function {
    name: "array:rename",
    summary: "Moves every element of an array to another.",
    params: &[
        ARRAY,
        Param::required("asArray", "The array to move them to, which is replaced."),
    ],
    example: r#"splitString(path, by="/") | array:rename("_splitstring[]", asArray="parts[]")"#,
    plan: |args| {
        let (source, target) = input_and_output(args)?;
        let source = source.written_by(args.planner);
        Ok(Operation::transform(move |batch, context| {
            let elements = source.read(batch, context)?;
            source.clear(batch, |_| true, context)?;
            target.write(
                batch,
                &elements,
                &elements.values(),
                context,
                |row, picks| picks.extend(elements.of(row)),
            )
        }))
    },
};

pub const DEDUP: Function = Function {
    name: "array:dedup",
    summary: "Keeps the first occurrence of each value in an array.",
    params: &[ARRAY, AS_ARRAY],
    example: r#"splitString(ip, by="\\.", as=octets) | array:dedup("octets[]")"#,
    plan: |args| {
        let (source, target) = input_and_output(args)?;
        Ok(Operation::transform(move |batch, context| {
            let elements = source.read(batch, context)?;
            let values = elements.values();
            let mut seen = HashSet::new();
            target.write(batch, &elements, &values, context, |row, picks| {
                seen.clear();
                picks.extend(
                    elements
                        .of(row)
                        .filter(|&element| seen.insert(values.text(element as usize))),
                );
            })
        }))
    },
};

pub const SORT: Function = Function {
    name: "array:sort",
    summary: "Sorts an array.",
    params: &[
        ARRAY,
        Param::default("order", "asc", "`asc` or `desc`."),
        Param::default(
            "type",
            "string",
            "`string` ignores case. With `number` or `hex`, other values come last.",
        ),
        AS_ARRAY,
    ],
    example: r#"splitString(ip, by="\\.", as=octets) | array:sort("octets[]", type=number)"#,
    plan: |args| {
        let (source, target) = input_and_output(args)?;
        let (descending, kind) = (
            args.get("order").choice(&ORDERS)?,
            args.get("type").choice(&TYPES)?,
        );
        let key = SortKey {
            field: source.element(0),
            descending,
            kind,
        };
        Ok(Operation::transform(move |batch, context| {
            let elements = source.read(batch, context)?;
            let (values, mut places) = (elements.values(), Texts::default());
            let place_of = Distinct::of(&values).map(|element| {
                places.push_with(|out| key.write(&values, values.codes()[element], out))
            });
            target.write(batch, &elements, &values, context, |row, picks| {
                picks.extend(elements.of(row));
                picks.sort_by_key(|&element| places.get(place_of[element as usize]));
            })
        }))
    },
};

/// The `array` and `asArray` parameters.
pub(super) fn input_and_output(args: &Args) -> Result<(Array, Array), Error> {
    let (source, target) = (args.get("array"), args.optional("asArray"));
    Ok((
        Array::new(source)?.read_by(args.planner),
        Array::new(target.unwrap_or(source))?.written_by(args.planner),
    ))
}
