//! Expressions as steps.

use super::mapping::filtering;
use super::{Function, Param};
use crate::engine::expression::is_true;
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::Args;
use crate::lang::Error;

pub const EVAL: Function = Function {
    name: "eval",
    summary: "Assigns fields from left to right. `x := ...` is short for `eval(x = ...)`.",
    params: &[Param::any_name(
        "FIELD",
        "The expression whose value the field gets.",
    )],
    example: "eval(seconds = ms / 1000)",
    plan: plan_eval,
};

fn plan_eval(args: &Args) -> Result<Operation, Error> {
    let mut steps = Vec::new();
    for (field, value) in &args.extra {
        steps.push(PerEvent::Assign(
            args.planner.output(&field.text),
            args.planner.expression(value)?,
        ));
    }
    Ok(Operation::transform(move |batch, context| {
        PerEvent::apply_all(&steps, batch, context)
    }))
}

pub const TEST: Function = Function {
    name: "test",
    summary: "Keeps the events for which an expression is true.",
    params: &[Param::required("expression", "The condition. Null counts as false.").unnamed()],
    example: "test(ms > status)",
    plan: |args| {
        let expression = args.get("expression").expression()?;
        Ok(filtering(move |batch, context| {
            Ok(is_true(&expression.evaluate(batch, context)?))
        }))
    },
};
