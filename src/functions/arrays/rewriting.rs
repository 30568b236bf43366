//! Functions that add, remove and reorder elements.

use hashbrown::HashSet;

use super::array::Array;
use super::{ARRAY, AS_ARRAY};
use crate::column::Texts;
use crate::engine::aggregate::SortKey;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::columns::{assign_all, small_numbers};
use crate::functions::distinct_rows::DistinctRows;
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
    plan: plan_append,
};

fn plan_append(args: &Args) -> Result<Operation, Error> {
    let array = Array::new(args.get("array"))?.written_by(args.planner);
    let values = args.get("values").each(Arg::expression)?;
    Ok(Operation::transform(move |batch, context| {
        let lengths = array.clone().with_members().lengths(batch, context)?;
        // The lengths are a column too, so that rows of one class have their new elements in the
        // same places.
        let mut inputs = vec![small_numbers(&lengths)];
        for value in &values {
            inputs.push(value.evaluate(batch, context)?);
        }
        let added = DistinctRows::of_all(&inputs, batch.len()).fields(context, |row, fields| {
            let present = inputs[1..].iter().filter_map(|column| column.str(row));
            for (index, value) in (lengths[row] as usize..).zip(present) {
                fields.set(&array.element(index), value);
            }
            Ok(())
        })?;
        assign_all(added, batch);
        Ok(())
    }))
}

pub const DROP: Function = Function {
    name: "array:drop",
    summary: "Removes every element of an array, be they values or objects.",
    params: &[ARRAY],
    example: r#"splitString(path, by="/", as=parts) | section := parts[1] | array:drop("parts[]")"#,
    plan: plan_drop,
};

fn plan_drop(args: &Args) -> Result<Operation, Error> {
    let array = Array::new(args.get("array"))?
        .with_members()
        .written_by(args.planner);
    Ok(Operation::transform(move |batch, context| {
        array.clear(batch, |_| true, context)
    }))
}

pub const RENAME: Function = Function {
    name: "array:rename",
    summary: "Moves every element of an array to another.",
    params: &[
        ARRAY,
        Param::required("asArray", "The array to move them to, which is replaced."),
    ],
    example: r#"splitString(path, by="/") | array:rename("_splitstring[]", asArray="parts[]")"#,
    plan: plan_rename,
};

fn plan_rename(args: &Args) -> Result<Operation, Error> {
    let Rewrite { source, target } = Rewrite::read(args)?;
    let source = source.written_by(args.planner);
    Ok(Operation::transform(move |batch, context| {
        let elements = source.read(batch, context)?;
        source.clear(batch, |_| true, context)?;
        let values = elements.values();
        target.write(batch, &elements, &values, context, |row, picks| {
            picks.extend(elements.of(row))
        })
    }))
}

pub const DEDUP: Function = Function {
    name: "array:dedup",
    summary: "Keeps the first occurrence of each value in an array.",
    params: &[ARRAY, AS_ARRAY],
    example: r#"splitString(ip, by="\\.", as=octets) | array:dedup("octets[]")"#,
    plan: plan_dedup,
};

fn plan_dedup(args: &Args) -> Result<Operation, Error> {
    let Rewrite { source, target } = Rewrite::read(args)?;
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
}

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
    plan: plan_sort,
};

fn plan_sort(args: &Args) -> Result<Operation, Error> {
    let Rewrite { source, target } = Rewrite::read(args)?;
    let descending = args.get("order").choice(&ORDERS)?;
    let kind = args.get("type").choice(&TYPES)?;
    let key = SortKey {
        field: source.element(0),
        descending,
        kind,
    };
    Ok(Operation::transform(move |batch, context| {
        let elements = source.read(batch, context)?;
        let values = elements.values();
        let mut sort_keys = Texts::default();
        let key_of_element = DistinctRows::of(&values).map(|element| {
            sort_keys.push_with(|out| key.write(&values, values.codes()[element], out))
        });
        target.write(batch, &elements, &values, context, |row, picks| {
            picks.extend(elements.of(row));
            picks.sort_by_key(|&element| sort_keys.get(key_of_element[element as usize]));
        })
    }))
}

/// The arrays that the `array` and `asArray` parameters name.
pub(super) struct Rewrite {
    pub source: Array,
    pub target: Array,
}

impl Rewrite {
    pub fn read(args: &Args) -> Result<Self, Error> {
        let source = args.get("array");
        let target = args.optional("asArray").unwrap_or(source);
        Ok(Self {
            source: Array::new(source)?.read_by(args.planner),
            target: Array::new(target)?.written_by(args.planner),
        })
    }
}
