//! Functions that run steps on each element of an array.

use std::iter::from_fn;

use super::array::{Array, Elements};
use super::rewriting::input_and_output;
use super::{ARRAY, AS_ARRAY};
use crate::column::{Name, positions};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::filter::Filter;
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::Args;
use crate::functions::mapping::{check_repeating, passing};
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
    example: r#"splitString(ip, by="\\.", as=octets) | array:exists("octets[]", var=x, condition={ x = 7 })"#,
    plan: |args| plan_exists(args, Array::new(args.get("array"))?),
};

pub const OBJECT_EXISTS: Function = Function {
    name: "objectArray:exists",
    summary: "Keeps the events in which some object of an array passes a condition.",
    params: &[ARRAY, CONDITION, OBJECT_VAR],
    example: r#"calls[0].ms := ms | objectArray:exists("calls[]", var=call, condition={ call.ms > 500 })"#,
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
    example: r#"splitString(path, by="/", as=parts) | array:filter("parts[]", var=x, function={ x != "" })"#,
    plan: |args| {
        let (source, target) = input_and_output(args)?;
        let (var, condition) = (Var::new(args, &source)?, args.get("function").condition()?);
        Ok(Operation::transform(move |batch, context| {
            let elements = source.read(batch, context)?;
            let passes = var.on_copies(batch, &elements, None, context, |copies| {
                condition.test(copies, context)
            })?;
            target.write(
                batch,
                &elements,
                &elements.values(),
                context,
                |row, picks| {
                    picks.extend(elements.of(row).filter(|&element| passes[element as usize]));
                },
            )
        }))
    },
};

pub const EVAL: Function = Function {
    name: "array:eval",
    summary: "Makes an array by running steps on each element of another.",
    params: &[ARRAY, MAPPING, VAR, AS_ARRAY],
    example: r#"splitString(msg, by=" ", as=words) | array:eval("words[]", var=x, function={ words := upper(x) })"#,
    plan: |args| {
        let (source, target) = input_and_output(args)?;
        plan_eval(args, source, target)
    },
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
    example: r#"calls[0].ms := ms | objectArray:eval("calls[]", asArray="s[]", var=c, function={ s := c.ms / 1000 })"#,
    plan: |args| match input_and_output(args)? {
        (source, target) if source.name == target.name => {
            Err(args.get("asArray").error("expected another array"))
        }
        (source, target) => plan_eval(args, source.with_members(), target),
    },
};

fn plan_exists(args: &Args, array: Array) -> Result<Operation, Error> {
    let array = array.read_by(args.planner);
    let (var, condition) = (Var::new(args, &array)?, args.get("condition").condition()?);
    Ok(passing(move |batch, context| {
        let elements = array.read(batch, context)?;
        Ok(
            elements.any(&var.on_copies(batch, &elements, None, context, |copies| {
                condition.test(copies, context)
            })?),
        )
    }))
}

fn plan_eval(args: &Args, source: Array, target: Array) -> Result<Operation, Error> {
    let result = Name::from(&*target.name);
    let (var, steps) = (
        Var::new(args, &source)?,
        args.get("function").per_event_steps()?,
    );
    Ok(Operation::transform(move |batch, context| {
        let elements = source.read(batch, context)?;
        let (values, origins) =
            var.on_copies(batch, &elements, Some(&result), context, |copies| {
                PerEvent::apply_all(&steps, copies, context)?;
                Ok((
                    copies.column(&result),
                    copies.groups().unwrap_or_default().to_vec(),
                ))
            })?;
        let mut results = positions(&values.present()).into_iter().peekable();
        target.write(batch, &elements, &values, context, |row, picks| {
            picks.extend(from_fn(|| {
                results.next_if(|&at| elements.of(row).contains(&origins[at as usize]))
            }));
        })
    }))
}

/// The field through which steps see an element.
struct Var(String);

impl Var {
    fn new(args: &Args, array: &Array) -> Result<Self, Error> {
        let name = args
            .optional("var")
            .map_or(Ok(&*array.name), |var| var.setting())?
            .replace('`', "");
        // Where an element lacks a member, the event's own field of that name shows through.
        args.planner.reads(FieldSet::starting_with(&name));
        Ok(Self(name))
    }

    /// Runs `work` on a copy of each event for each of its elements, which lacks the event's own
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
        hidden.into_iter().for_each(|hidden| copies.remove(hidden));
        for (member, values) in &elements.members {
            copies.assign(&[&*self.0, member].concat().into(), values.clone());
        }
        let result = work(&mut copies);
        batch.add_bytes_read(copies.take_bytes_read());
        result
    }
}
