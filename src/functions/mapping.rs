//! Builds the steps of per-event functions. Their work is done once for each distinct value, not
//! once for each row.

use super::columns::assign_all;
use super::distinct_rows::DistinctRows;
use super::new_fields::NewFields;
use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::Filter;
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::Args;
use crate::lang::Error;

/// Returns a step that writes `value` to the field that `as` names, or else back to `field`.
pub fn assigning(
    args: &Args,
    value: impl Fn(&mut Batch, &Context) -> Fallible<Column> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let target = args
        .optional("as")
        .unwrap_or_else(|| args.get("field"))
        .output()?;
    Ok(Operation::Each(PerEvent::Assign(target, Box::new(value))))
}

/// Returns a step that keeps the rows for which `test` gives `true`.
pub fn filtering(
    test: impl Fn(&mut Batch, &Context) -> Fallible<Vec<bool>> + Send + Sync + 'static,
) -> Operation {
    Operation::filter(ClosureFilter { test })
}

struct ClosureFilter<F> {
    test: F,
}

impl<F: Fn(&mut Batch, &Context) -> Fallible<Vec<bool>> + Send + Sync> Filter for ClosureFilter<F> {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        (self.test)(batch, context)
    }
}

/// Returns a step like [`assigning`], for a value that depends on `field` alone.
pub fn converting(
    args: &Args,
    convert: impl Fn(&Column, DistinctRows, &Context) -> Fallible<Column> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    assigning(args, move |batch, context| {
        let column = batch.column(&field);
        convert(&column, DistinctRows::of(&column), context)
    })
}

/// Returns a step that converts the text of `field`. `write` appends the result to an empty string,
/// or returns `None` to set nothing.
pub fn text_to_text(
    args: &Args,
    write: impl Fn(&str, &mut String) -> Option<()> + Send + Sync + 'static,
) -> Result<Operation, Error> {
    converting(args, move |column, distinct, context| {
        distinct.texts(context, |row, out| write(column.str(row)?, out))
    })
}

/// Returns a step that converts the text of `field` to a number.
pub fn text_to_number<N: Into<Number>>(
    args: &Args,
    measure: impl Fn(&str) -> N + Send + Sync + 'static,
) -> Result<Operation, Error> {
    converting(args, move |column, distinct, _| {
        Ok(distinct.numbers(|row| column.str(row).map(&measure)))
    })
}

/// Returns a step that sets the fields which `set` finds in each value of `field`. The caller
/// declares them to the planner.
pub fn text_to_fields(
    field: Name,
    set: impl Fn(&str, &mut NewFields) + Send + Sync + 'static,
) -> Operation {
    Operation::transform(move |batch, context| {
        let found = fields_in(&batch.column(&field), context, &set)?;
        assign_all(found, batch);
        Ok(())
    })
}

/// Returns a column for each field that `set` finds in some value.
pub fn fields_in(
    column: &Column,
    context: &Context,
    mut set: impl FnMut(&str, &mut NewFields),
) -> Fallible<Vec<(Name, Column)>> {
    DistinctRows::of(column).fields(context, |row, fields| {
        if let Some(text) = column.str(row) {
            set(text, fields);
        }
        Ok(())
    })
}
