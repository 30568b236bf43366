//! The `text:` functions, whose arguments are expressions and whose positions count grapheme
//! clusters.

use std::iter;

use unicode_segmentation::UnicodeSegmentation;

use crate::column::Column;
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::{Expression, Operation};
use crate::engine::plan::{Arg, Args};
use crate::functions::columns::number_at;
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::mapping::{assigning, filtering};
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
    plan: plan_length,
};

fn plan_length(args: &Args) -> Result<Operation, Error> {
    let text = args.get("string").expression()?;
    assigning(args, move |batch, context| {
        let texts = text.evaluate(batch, context)?;
        Ok(DistinctRows::of(&texts)
            .numbers(|row| Some(boundaries(texts.str(row)?).count() as i64 - 1)))
    })
}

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
    plan: plan_position_of,
};

fn plan_position_of(args: &Args) -> Result<Operation, Error> {
    let inputs = expressions(args, &["string", "character", "begin", "occurrence"])?;
    assigning(args, move |batch, context| {
        let columns = evaluate_all(&inputs, batch, context)?;
        Ok(DistinctRows::of_all(&columns, batch.len()).numbers(|row| {
            let text = columns[0].str(row)?;
            let sought = columns[1].str(row)?;
            let begin = position(&columns[2], row)?;
            let skipped = position(&columns[3], row)?.checked_sub(1)?;
            Some(find_clusters(text, sought, begin, skipped)? as i64)
        }))
    })
}

/// Returns the position of `sought` at or after `begin`, passing over `skipped` occurrences. Only
/// one that is made of whole clusters counts.
fn find_clusters(text: &str, sought: &str, begin: usize, skipped: usize) -> Option<usize> {
    let boundaries: Vec<usize> = boundaries(text).collect();
    let start = *boundaries.get(begin)?;
    let offsets = text[start..]
        .match_indices(sought)
        .map(|(offset, _)| start + offset);
    offsets
        .filter(|offset| boundaries.binary_search(&(offset + sought.len())).is_ok())
        .filter_map(|offset| boundaries.binary_search(&offset).ok())
        .nth(skipped)
}

pub const SUBSTRING: Function = Function {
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
    plan: plan_substring,
};

fn plan_substring(args: &Args) -> Result<Operation, Error> {
    let inputs = expressions(args, &["string", "begin", "end"])?;
    assigning(args, move |batch, context| {
        let columns = evaluate_all(&inputs, batch, context)?;
        DistinctRows::of_all(&columns, batch.len()).texts(context, |row, out| {
            let text = columns[0].str(row)?;
            let offset = |positions| boundaries(text).nth(position(positions, row)?);
            let begin = offset(&columns[1])?;
            let end = match columns.get(2) {
                Some(ends) => offset(ends)?,
                None => text.len(),
            };
            out.push_str(text.get(begin..end)?);
            Some(())
        })
    })
}

fn comparing(args: &Args, test: fn(&str, &str) -> bool) -> Result<Operation, Error> {
    let inputs = expressions(args, &["string", "substring"])?;
    Ok(filtering(move |batch, context| {
        let columns = evaluate_all(&inputs, batch, context)?;
        let distinct = DistinctRows::of_all(&columns, batch.len());
        Ok(
            distinct.map(|row| match (columns[0].str(row), columns[1].str(row)) {
                (Some(text), Some(part)) => test(text, part),
                _ => false,
            }),
        )
    }))
}

/// Reads the expressions of some parameters, leaving out an optional one that is not given.
fn expressions(args: &Args, names: &[&str]) -> Result<Vec<Box<dyn Expression>>, Error> {
    let given = names.iter().filter_map(|name| args.optional(name));
    given.map(Arg::expression).collect()
}

fn evaluate_all(
    inputs: &[Box<dyn Expression>],
    batch: &mut Batch,
    context: &Context,
) -> Fallible<Vec<Column>> {
    inputs
        .iter()
        .map(|input| input.evaluate(batch, context))
        .collect()
}

fn position(column: &Column, row: usize) -> Option<usize> {
    number_at(column, row).to_i64()?.try_into().ok()
}

/// Returns the offset of each grapheme cluster, and of the end.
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
