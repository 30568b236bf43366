//! `splitString()`.

use std::fmt::Write;
use std::ops::ControlFlow;

use super::matches::for_each_match;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::columns::assign_all;
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::mapping::converting;
use crate::functions::{Function, Param};
use crate::lang::{Error, Matcher, Regex};

pub const SPLIT_STRING: Function = Function {
    name: "splitString",
    summary: "Cuts a value into an array, of at most 10,000 pieces. Empty pieces at the end are \
              left out.",
    params: &[
        Param::default("field", "@rawstring", "The field to cut.").unnamed(),
        Param::required(
            "by",
            "A regular expression for what lies between the pieces.",
        ),
        Param::optional(
            "index",
            "Writes only this piece, to `as` itself. The first is 0 and the last is -1.",
        ),
        Param::default("as", "_splitstring", "The array to write."),
    ],
    example: r#"splitString(path, by="/", index=1, as=section)"#,
    plan: plan_split,
};

fn plan_split(args: &Args) -> Result<Operation, Error> {
    let regex = args.get("by").regex(None)?;
    match args.chosen("index") {
        Some(index) => plan_one_piece(args, regex, index),
        None => plan_array(args, regex),
    }
}

fn plan_one_piece(args: &Args, regex: Regex, index: Arg) -> Result<Operation, Error> {
    let Ok(index) = index.setting()?.parse::<isize>() else {
        return Err(index.error("expected a whole number"));
    };
    converting(args, move |column, distinct, context| {
        let mut matcher = regex.matcher();
        distinct.try_texts(context, |row, out| {
            let Some(text) = column.str(row) else {
                return Ok(None);
            };
            let pieces = split(&mut matcher, text, context)?;
            let counted_from = if index < 0 { pieces.len() } else { 0 };
            let position = counted_from.checked_add_signed(index);
            let Some(piece) = position.and_then(|position| pieces.get(position)) else {
                return Ok(None);
            };
            out.push_str(piece);
            Ok(Some(()))
        })
    })
}

fn plan_array(args: &Args, regex: Regex) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    let array = args.get("as").setting()?;
    let prefix = format!("{}[", array.strip_suffix("[]").unwrap_or(array));
    args.planner.writes(FieldSet::starting_with(&prefix));
    Ok(Operation::transform(move |batch, context| {
        let column = batch.column(&field);
        let mut matcher = regex.matcher();
        let mut name = prefix.clone();
        let elements = DistinctRows::of(&column).fields(context, |row, fields| {
            let Some(text) = column.str(row) else {
                return Ok(());
            };
            for (index, piece) in split(&mut matcher, text, context)?.into_iter().enumerate() {
                name.truncate(prefix.len());
                _ = write!(name, "{index}]");
                fields.set(&name, piece);
            }
            Ok(())
        })?;
        assign_all(elements, batch);
        Ok(())
    }))
}

/// Cuts `text` as Java's `split` does: an empty match at the start makes no piece, and empty pieces
/// at the end are dropped.
fn split<'t>(matcher: &mut Matcher, text: &'t str, context: &Context) -> Fallible<Vec<&'t str>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for_each_match(matcher, text, context, |found, _| {
        if found.end > 0 {
            pieces.push(&text[start..found.start]);
            start = found.end;
        }
        ControlFlow::Continue(())
    })?;
    pieces.push(&text[start..]);
    while !text.is_empty() && pieces.last() == Some(&"") {
        pieces.pop();
    }
    Ok(pieces)
}
