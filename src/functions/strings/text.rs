//! The `text:` functions, whose arguments are expressions and whose positions count grapheme
//! clusters.

use std::iter;

use unicode_segmentation::UnicodeSegmentation;

use crate::column::Column;
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::{Expression, Operation};
use crate::engine::plan::Args;
use crate::functions::mapping::{Distinct, assigning, number_at, passing};
use crate::functions::{Function, Param};
use crate::lang::Error;

const STRING: Param = Param::required("string", "An expression that gives the text.").unnamed();
const SUBSTRING_SOUGHT: Param = Param::required(
    "substring",
    "An expression that gives what to look for. Case matters.",
);

pub const CONTAINS: Function = Function {
    name: "text:contains",
    summary: "Keeps the events in which one text holds another.",
    params: &[STRING, SUBSTRING_SOUGHT],
    example: "text:contains(path, substring=service)",
    plan: |args| comparing(args, |text, part| text.contains(part)),
};

pub const STARTS_WITH: Function = Function {
    name: "text:startsWith",
    summary: "Keeps the events in which one text starts with another.",
    params: &[STRING, SUBSTRING_SOUGHT],
    example: r#"text:startsWith(path, substring="/api/")"#,
    plan: |args| comparing(args, |text, part| text.starts_with(part)),
};

pub const ENDS_WITH: Function = Function {
    name: "text:endsWith",
    summary: "Keeps the events in which one text ends with another.",
    params: &[STRING, SUBSTRING_SOUGHT],
    example: r#"text:endsWith(path, substring=".html")"#,
    plan: |args| comparing(args, |text, part| text.ends_with(part)),
};

pub const LENGTH: Function = Function {
    name: "text:length",
    summary: "The length of a text, in grapheme clusters.",
    params: &[STRING, Param::output("_length")],
    example: "text:length(msg)",
    plan: |args| {
        let inputs = Inputs::new(args, &["string"])?;
        assigning(args, move |batch, context| {
            let (columns, distinct) = inputs.evaluate(batch, context)?;
            Ok(distinct.numbers(|row| Some(boundaries(columns[0].str(row)?).count() as i64 - 1)))
        })
    },
};

pub const POSITION_OF: Function = Function {
    name: "text:positionOf",
    summary: "Where one text occurs in another, in grapheme clusters from 0. If it does not, \
              nothing is set.",
    params: &[
        STRING,
        Param::required(
            "character",
            "An expression that gives what to look for: one character or more.",
        ),
        Param::default(
            "begin",
            "0",
            "An expression that gives where to start looking.",
        ),
        Param::default(
            "occurrence",
            "1",
            "An expression that gives which occurrence to find, from 1.",
        ),
        Param::output("_position"),
    ],
    example: r#"text:positionOf(path, character="/", occurrence=2)"#,
    plan: |args| {
        let inputs = Inputs::new(args, &["string", "character", "begin", "occurrence"])?;
        assigning(args, move |batch, context| {
            let (columns, distinct) = inputs.evaluate(batch, context)?;
            Ok(distinct.numbers(|row| {
                let (text, sought) = (columns[0].str(row)?, columns[1].str(row)?);
                let boundaries: Vec<usize> = boundaries(text).collect();
                let start = *boundaries.get(position(&columns[2], row)?)?;
                let mut found = text[start..].match_indices(sought).filter_map(|(at, _)| {
                    boundaries
                        .binary_search(&(start + at + sought.len()))
                        .and(boundaries.binary_search(&(start + at)))
                        .ok()
                });
                found
                    .nth(position(&columns[3], row)?.checked_sub(1)?)
                    .map(|position| position as i64)
            }))
        })
    },
};

pub const SUBSTRING: Function =
    Function {
        name: "text:substring",
        summary: "Part of a text, by positions in grapheme clusters from 0. A position outside \
                  the text sets nothing.",
        params: &[
            STRING,
            Param::default("begin", "0", "An expression that gives the first position."),
            Param::optional(
                "end",
                "An expression that gives the position after the last. By default, the text's end.",
            ),
            Param::output("_substring"),
        ],
        example: "text:substring(path, begin=1, end=4)",
        plan: |args| {
            let inputs = Inputs::new(args, &["string", "begin", "end"])?;
            assigning(args, move |batch, context| {
                let (columns, distinct) = inputs.evaluate(batch, context)?;
                distinct.texts(context, |row, out| {
                    let text = columns[0].str(row)?;
                    let offset = |column| boundaries(text).nth(position(column, row)?);
                    out.push_str(text.get(
                        offset(&columns[1])?..columns.get(2).map_or(Some(text.len()), offset)?,
                    )?);
                    Some(())
                })
            })
        },
    };

struct Inputs(Vec<Box<dyn Expression>>);

impl Inputs {
    /// Leaves out an optional parameter that was not given.
    fn new(args: &Args, names: &[&str]) -> Result<Self, Error> {
        let given = names.iter().filter_map(|name| args.optional(name));
        given
            .map(|arg| arg.expression())
            .collect::<Result<_, _>>()
            .map(Self)
    }

    fn evaluate(&self, batch: &mut Batch, context: &Context) -> Fallible<(Vec<Column>, Distinct)> {
        let columns = self
            .0
            .iter()
            .map(|input| input.evaluate(batch, context))
            .collect::<Fallible<Vec<_>>>()?;
        let distinct = Distinct::of_all(&columns, batch.len());
        Ok((columns, distinct))
    }
}

fn comparing(args: &Args, test: fn(&str, &str) -> bool) -> Result<Operation, Error> {
    let inputs = Inputs::new(args, &["string", "substring"])?;
    Ok(passing(move |batch, context| {
        let (columns, distinct) = inputs.evaluate(batch, context)?;
        Ok(distinct.map(|row| {
            columns[0]
                .str(row)
                .zip(columns[1].str(row))
                .is_some_and(|(text, part)| test(text, part))
        }))
    }))
}

fn position(column: &Column, row: usize) -> Option<usize> {
    number_at(column, row).to_i64()?.try_into().ok()
}

/// The offset of each grapheme cluster, and of the end.
fn boundaries(text: &str) -> Box<dyn Iterator<Item = usize> + '_> {
    // In ASCII, only a carriage return and a newline make one cluster of two bytes.
    if text.is_ascii() && !text.contains('\r') {
        return Box::new(0..text.len() + 1);
    }
    Box::new(
        text.grapheme_indices(true)
            .map(|(offset, _)| offset)
            .chain(iter::once(text.len())),
    )
}
