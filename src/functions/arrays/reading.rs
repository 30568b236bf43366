//! Functions that test or summarise an array.

use super::ARRAY;
use super::array::Array;
use crate::column::Needle;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::mapping::{Distinct, MAX_VALUE_BYTES, assigning, counts, passing};
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const CONTAINS: Function = Function {
    name: "array:contains",
    summary: "Keeps the events in which some element of an array equals a value.",
    params: &[
        ARRAY,
        Param::required("value", "The value, as a literal. `*` is not a wildcard."),
    ],
    example: r#"splitString(path, by="/", as=parts) | array:contains("parts[]", value=api)"#,
    plan: |args| {
        let (array, value) = (
            Array::new(args.get("array"))?.read_by(args.planner),
            args.get("value"),
        );
        let value = Some(value.text()?.to_owned()).filter(|_| !value.is_unset());
        Ok(passing(move |batch, context| {
            let elements = array.read(batch, context)?;
            Ok(elements.any(&match &value {
                Some(value) => elements.values().find(Needle::whole(value.as_bytes())),
                None => elements.values().present(),
            }))
        }))
    },
};

pub const REGEX: Function = Function {
    name: "array:regex",
    summary: "Keeps the events in which some element of an array matches a regex. Sets no fields.",
    params: &[
        ARRAY,
        Param::required("regex", "The regular expression."),
        Param::optional("flags", "As for `regex()`."),
    ],
    example: r#"splitString(msg, by=" ", as=words) | array:regex("words[]", regex="^time", flags=i)"#,
    plan: |args| {
        let array = Array::new(args.get("array"))?.read_by(args.planner);
        let regex = args.get("regex").regex(args.chosen("flags"))?;
        Ok(passing(move |batch, context| {
            let (elements, mut matcher) = (array.read(batch, context)?, regex.matcher());
            Ok(elements.any(
                &elements
                    .values()
                    .test(None, |value| matcher.is_match(value))?,
            ))
        }))
    },
};

pub const LENGTH: Function = Function {
    name: "array:length",
    summary: "How many elements an array has, be they values or objects; 0 if there is no such \
              array.",
    params: &[ARRAY, Param::output("_length")],
    example: r#"splitString(msg, by=" ", as=words) | array:length("words[]")"#,
    plan: |args| {
        let array = Array::new(args.get("array"))?
            .with_members()
            .read_by(args.planner);
        assigning(args, move |batch, context| {
            Ok(counts(&array.lengths(batch, context)?))
        })
    },
};

pub const CONCAT_ARRAY: Function = Function {
    name: "concatArray",
    summary: "Joins the elements of an array. If the first is missing, nothing is set.",
    params: &[
        Param::required("field", "The array's name, without `[]`.").unnamed(),
        Param::optional("separator", "Put between the elements."),
        Param::optional("prefix", "Put before them all."),
        Param::optional("suffix", "Put after them all."),
        Param::default("from", "0", "The index of the first element to take."),
        Param::optional("to", "The index of the last. By default, the array's last."),
        Param::output("_concatArray"),
    ],
    example: r#"splitString(msg, by=" ", as=words) | concatArray(words, separator="_", to=1)"#,
    plan: plan_concat,
};

fn plan_concat(args: &Args) -> Result<Operation, Error> {
    let array = Array::called(args.get("field").setting()?).read_by(args.planner);
    let text = |name| {
        args.optional(name)
            .map_or(Ok(""), Arg::text)
            .map(str::to_owned)
    };
    let (separator, prefix, suffix) = (text("separator")?, text("prefix")?, text("suffix")?);
    let index = |arg: Arg| arg.count(0..=i32::MAX as usize);
    let (from, to) = (
        index(args.get("from"))?,
        args.chosen("to").map_or(Ok(usize::MAX - 1), index)?,
    );
    assigning(args, move |batch, context| {
        let elements = array.read(batch, context)?;
        let values = elements.values();
        Distinct::each(batch.len()).texts(context, |row, out| {
            let mut taken = elements
                .of(row)
                .take(to + 1)
                .skip(from)
                .filter_map(|element| values.str(element as usize));
            out.extend([&prefix, taken.next()?]);
            taken.try_for_each(|value| {
                (out.len() <= MAX_VALUE_BYTES).then(|| out.extend([&separator, value]))
            })?;
            out.push_str(&suffix);
            Some(())
        })
    })
}
