//! Functions that run steps on each element of an array.

use super::array::{Array, Elements};
use super::rewriting::Rewrite;
use super::{ARRAY, AS_ARRAY};
use crate::column::{Column, Name, positions};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::filter::{Condition, Filter};
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::Args;
use crate::functions::limits::check_repeating;
use crate::functions::mapping::filtering;
use crate::functions::{Function, Param};
use crate::lang::Error;

const VAR: Param = Param::optional(
    "var",
    "The field that holds the element. By default, the array's name.",
);
const OBJECT_VAR: Param = Param::optional(
    "var",
    "The element's members are read as `var.member`. By default, the array's name.",
);
const CONDITION: Param = Param::required(
    "condition",
    "A filter function or `{ steps }`, run on each element.",
);
const MAPPING: Param = Param::required(
    "function",
    "Steps that assign the new element to the output array's name, without `[]`. An element that \
     gets no value is left out.",
);

pub const EXISTS: Function = Function {
    name: "array:exists",
    summary: "Keeps the events in which some element of an array passes a condition.",
    params: &[ARRAY, CONDITION, VAR],
    example: concat!(
        r#"splitString(ip, by="\\.", as=octets) | "#,
        r#"array:exists("octets[]", var=x, condition={ x = 7 })"#,
    ),
    plan: |args| plan_exists(args, Array::new(args.get("array"))?),
};

pub const OBJECT_EXISTS: Function = Function {
    name: "objectArray:exists",
    summary: "Keeps the events in which some object of an array passes a condition.",
    params: &[ARRAY, CONDITION, OBJECT_VAR],
    example: concat!(
        r#"calls[0].ms := ms | objectArray:exists("calls[]", var=call, "#,
        "condition={ call.ms > 500 })",
    ),
    plan: |args| plan_exists(args, Array::new(args.get("array"))?.with_members()),
};

pub const FILTER: Function = Function {
    name: "array:filter",
    summary: "Keeps the elements of an array that pass a condition, in order and renumbered.",
    params: &[
        ARRAY,
        Param {
            name: "function",
            ..CONDITION
        },
        VAR,
        AS_ARRAY,
    ],
    example: concat!(
        r#"splitString(path, by="/", as=parts) | "#,
        r#"array:filter("parts[]", var=x, function={ x != "" })"#,
    ),
    plan: plan_filter,
};

fn plan_filter(args: &Args) -> Result<Operation, Error> {
    let Rewrite { source, target } = Rewrite::read(args)?;
    let variable = ElementVariable::new(args, &source)?;
    let condition = args.get("function").condition()?;
    Ok(Operation::transform(move |batch, context| {
        let elements = source.read(batch, context)?;
        let passes = variable.test(&condition, batch, &elements, context)?;
        let values = elements.values();
        target.write(batch, &elements, &values, context, |row, picks| {
            picks.extend(elements.of(row).filter(|&element| passes[element as usize]));
        })
    }))
}

pub const EVAL: Function = Function {
    name: "array:eval",
    summary: "Makes an array by running steps on each element of another.",
    params: &[ARRAY, MAPPING, VAR, AS_ARRAY],
    example: concat!(
        r#"splitString(msg, by=" ", as=words) | "#,
        r#"array:eval("words[]", var=x, function={ words := upper(x) })"#,
    ),
    plan: |args| plan_eval(args, Rewrite::read(args)?),
};

pub const OBJECT_EVAL: Function = Function {
    name: "objectArray:eval",
    summary: "Makes a flat array by running steps on each object of another array.",
    params: &[
        ARRAY,
        Param::required("asArray", "Another array, to write. It is replaced."),
        MAPPING,
        OBJECT_VAR,
    ],
    example: concat!(
        r#"calls[0].ms := ms | objectArray:eval("calls[]", asArray="s[]", var=c, "#,
        "function={ s := c.ms / 1000 })",
    ),
    plan: plan_object_eval,
};

fn plan_object_eval(args: &Args) -> Result<Operation, Error> {
    let mut rewrite = Rewrite::read(args)?;
    if rewrite.source.name == rewrite.target.name {
        return Err(args.get("asArray").error("expected another array"));
    }
    rewrite.source = rewrite.source.with_members();
    plan_eval(args, rewrite)
}

fn plan_exists(args: &Args, array: Array) -> Result<Operation, Error> {
    let array = array.read_by(args.planner);
    let variable = ElementVariable::new(args, &array)?;
    let condition = args.get("condition").condition()?;
    Ok(filtering(move |batch, context| {
        let elements = array.read(batch, context)?;
        let passes = variable.test(&condition, batch, &elements, context)?;
        Ok(elements.any(&passes))
    }))
}

fn plan_eval(args: &Args, rewrite: Rewrite) -> Result<Operation, Error> {
    let Rewrite { source, target } = rewrite;
    let result = Name::from(&*target.name);
    let variable = ElementVariable::new(args, &source)?;
    let steps = args.get("function").per_event_steps()?;
    Ok(Operation::transform(move |batch, context| {
        let elements = source.read(batch, context)?;
        let evaluate = |copies: &mut Batch| {
            PerEvent::apply_all(&steps, copies, context)?;
            Ok(Evaluated {
                values: copies.column(&result),
                element_of_row: copies.groups().unwrap_or_default().to_vec(),
            })
        };
        let Evaluated {
            values,
            element_of_row,
        } = variable.on_copies(batch, &elements, Some(&result), context, evaluate)?;
        let mut results = positions(&values.present()).into_iter().peekable();
        target.write(batch, &elements, &values, context, |row, picks| {
            let is_own =
                |result: &u32| elements.of(row).contains(&element_of_row[*result as usize]);
            while let Some(result) = results.next_if(is_own) {
                picks.push(result);
            }
        })
    }))
}

/// The field through which steps see an element.
struct ElementVariable {
    name: String,
}

/// What some steps made of the elements.
struct Evaluated {
    values: Column,
    /// The element that each row of `values` came from, in ascending order.
    element_of_row: Vec<u32>,
}

impl ElementVariable {
    fn new(args: &Args, array: &Array) -> Result<Self, Error> {
        let name = match args.optional("var") {
            Some(name) => name.setting()?,
            None => &array.name,
        };
        let name = name.replace('`', "");
        // Where an element lacks a member, the event's own field of that name shows through.
        args.planner.reads(FieldSet::starting_with(&name));
        Ok(Self { name })
    }

    /// Returns whether each element passes `condition`.
    fn test(
        &self,
        condition: &Condition,
        batch: &mut Batch,
        elements: &Elements,
        context: &Context,
    ) -> Fallible<Vec<bool>> {
        self.on_copies(batch, elements, None, context, |copies| {
            condition.test(copies, context)
        })
    }

    /// Runs `work` on a copy of each event for each of its elements. The copies lack the field
    /// `hidden`.
    fn on_copies<T>(
        &self,
        batch: &mut Batch,
        elements: &Elements,
        hidden: Option<&Name>,
        context: &Context,
        work: impl FnOnce(&mut Batch) -> Fallible<T>,
    ) -> Fallible<T> {
        let total = elements.owners.len();
        check_repeating(batch, total, elements.members.len(), context)?;
        // Each copy is its own group, which is how an output row says which element it came from.
        let mut copies = batch
            .take(&elements.owners)
            .with_groups(Some((0..total as u32).collect()));
        if let Some(hidden) = hidden {
            copies.remove(hidden);
        }
        for member in &elements.members {
            let name = [&*self.name, &member.suffix].concat();
            copies.assign(&name.into(), member.values.clone());
        }
        let result = work(&mut copies);
        batch.add_bytes_read(copies.take_bytes_read());
        result
    }
}
