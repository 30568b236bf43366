//! `array:reduceAll()`.

use super::ARRAY;
use super::array::Array;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::group_by::FUNCTION;
use crate::functions::limits::check_repeating;
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const REDUCE_ALL: Function = Function {
    name: "array:reduceAll",
    summary: "Aggregates every element of every event's array.",
    params: &[
        ARRAY,
        Param::required(
            "var",
            "The field through which the functions see an element; `var.x` is an object's member.",
        ),
        Param::required("function", FUNCTION.help),
    ],
    example: concat!(
        r#"splitString(msg, by=" ", as=words) | "#,
        r#"array:reduceAll("words[]", var=word, function=top(word))"#,
    ),
    plan: plan_reduce_all,
};

fn plan_reduce_all(args: &Args) -> Result<Operation, Error> {
    let array = Array::new(args.get("array"))?
        .with_members()
        .read_by(args.planner);
    let variable = args.get("var").setting()?.to_owned();
    let functions = args.get("function").aggregates()?;
    let expand = Operation::transform(move |batch, context| {
        let elements = array.read(batch, context)?;
        check_repeating(
            batch,
            elements.owners.len(),
            elements.members.len(),
            context,
        )?;
        batch.keep(&elements.owners);
        for member in elements.members {
            let name = [&*variable, &member.suffix].concat();
            batch.assign(&name.into(), member.values);
        }
        Ok(())
    });
    Ok(Operation::chain([expand, Operation::aggregate(functions)]))
}
