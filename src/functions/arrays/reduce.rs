//! `array:reduceAll()`.

use super::ARRAY;
use super::array::Array;
use crate::engine::operation::Operation;
use crate::functions::group_by::FUNCTION;
use crate::functions::mapping::check_repeating;
use crate::functions::{Function, Param};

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
    example: r#"splitString(msg, by=" ", as=words) | array:reduceAll("words[]", var=word, function=top(word))"#,
    plan: |args| {
        let array = Array::new(args.get("array"))?
            .with_members()
            .read_by(args.planner);
        let (var, functions) = (
            args.get("var").setting()?.to_owned(),
            args.get("function").aggregates()?,
        );
        let expand = Operation::transform(move |batch, context| {
            let elements = array.read(batch, context)?;
            check_repeating(
                batch,
                elements.owners.len(),
                elements.members.len(),
                context,
            )?;
            batch.keep(&elements.owners);
            for (member, values) in elements.members {
                batch.assign(&[&*var, &member].concat().into(), values);
            }
            Ok(())
        });
        Ok(Operation::chain([expand, Operation::aggregate(functions)]))
    },
};
