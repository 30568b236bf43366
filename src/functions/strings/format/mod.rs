//! `format()`, which follows Java's `Formatter`.

mod decimal;
mod specifier;

use self::specifier::{Argument, MAX_WIDTH, Specifier};
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::mapping::{Distinct, MAX_VALUE_BYTES, assigning, columns};
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const FORMAT: Function = Function {
    name: "format",
    summary: "Fills a printf-style template with the values of fields. A missing field, or text \
              where a number is needed, gives `null`.",
    params: &[
        Param::required(
            "format",
            "Text with specifiers of the form `%[n$][flags][width][.precision][h]type`. The types \
             are `s`, `d`, `i`, `f`, `e`, `g`, `x`, `X`, `o`, `c`, `b`, `n`, `%`, and `t` or `T` \
             before a letter of `formatTime()`. The flags are `-`, `0`, `+`, a space, `,`, `#` \
             and `<`. Width and precision are at most 10,000, and `f` gives at most 9 decimals. \
             Any other `%` is copied.",
        )
        .unnamed(),
        Param::required("field", "The fields, in the order of the specifiers."),
        Param::output("_format"),
        Param::default("timezone", "UTC", "The zone of times."),
    ],
    example: r#"format("%s took %,d ms", field=[path, ms])"#,
    plan: plan_format,
};

enum Part {
    Text(String),
    /// With the index of its field.
    Value(Specifier, usize),
}

fn plan_format(args: &Args) -> Result<Operation, Error> {
    let (parts, fields) = (
        template(args.get("format"))?,
        args.get("field").each(Arg::field)?,
    );
    let zone = args.get("timezone").time_zone()?;
    assigning(args, move |batch, context| {
        let columns = columns(&fields, batch);
        Distinct::of_all(&columns, batch.len()).texts(context, |row, out| {
            parts.iter().try_for_each(|part| {
                match part {
                    Part::Text(text) => out.push_str(text),
                    Part::Value(specifier, index) => specifier.write(
                        columns.get(*index).and_then(|column| column.str(row)),
                        &zone,
                        out,
                    ),
                }
                (out.len() <= MAX_VALUE_BYTES).then_some(())
            })
        })
    })
}

fn template(format: Arg) -> Result<Vec<Part>, Error> {
    let (mut rest, mut parts, mut unnumbered, mut previous) = (format.text()?, Vec::new(), 0.., 0);
    while let Some((before, after)) = rest.split_once('%') {
        parts.push(Part::Text(before.to_owned()));
        parts.push(match Specifier::read(after) {
            Some((specifier, _)) if specifier.is_too_wide() => {
                return Err(format.error(format!(
                    "a width or precision is more than the limit of {MAX_WIDTH}"
                )));
            }
            Some((specifier, after)) => {
                rest = after;
                previous = match specifier.argument {
                    Argument::Next => unnumbered.next().unwrap_or_default(),
                    Argument::Previous => previous,
                    Argument::At(index) => index,
                };
                Part::Value(specifier, previous)
            }
            None => {
                rest = after.strip_prefix(['%', 'n']).unwrap_or(after);
                Part::Text(if after.starts_with('n') { "\n" } else { "%" }.to_owned())
            }
        });
    }
    parts.push(Part::Text(rest.to_owned()));
    Ok(parts)
}
