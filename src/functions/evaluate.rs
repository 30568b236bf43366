//! Expressions as steps.

use super::{Function, Param};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::expression::is_true;
use crate::engine::filter::Filter;
use crate::engine::operation::{Expression, Operation, PerEvent};

pub const EVAL: Function = Function {
    name: "eval",
    summary: "Assigns fields from left to right. `x := ...` is short for `eval(x = ...)`.",
    params: &[Param::any_name(
        "FIELD",
        "The expression whose value the field gets.",
    )],
    example: "eval(seconds = ms / 1000)",
    plan: |args| {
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
    },
};

pub const TEST: Function = Function {
    name: "test",
    summary: "Keeps the events for which an expression is true.",
    params: &[Param::required("expression", "The condition. Null counts as false.").unnamed()],
    example: "test(ms > status)",
    plan: |args| {
        Ok(Operation::filter(Holds(
            args.get("expression").expression()?,
        )))
    },
};

struct Holds(Box<dyn Expression>);

impl Filter for Holds {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        Ok(is_true(&self.0.evaluate(batch, context)?))
    }
}
