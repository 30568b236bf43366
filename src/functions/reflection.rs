//! Fields whose names are only known once the query runs.

use hashbrown::{HashMap, HashSet};

use super::columns::{NO_ROW, assign_all};
use super::distinct_rows::DistinctRows;
use super::limits::check_size;
use super::mapping::assigning;
use super::{Function, Param};
use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::Args;
use crate::lang::Error;
use crate::lang::ast::ExprKind;

pub const GET_FIELD: Function = Function {
    name: "getField",
    summary: "Reads the field whose name an expression gives.",
    params: &[
        Param::required("source", "The expression that gives the name.").unnamed(),
        Param::output("_getField"),
    ],
    example: r#"seconds := getField("ms") / 1000"#,
    plan: plan_get_field,
};

fn plan_get_field(args: &Args) -> Result<Operation, Error> {
    let source = args.get("source");
    if let ExprKind::Literal(_) = source.expr.kind {
        let field = source.field()?;
        return assigning(args, move |batch, _| Ok(batch.column(&field)));
    }
    let names = source.expression()?;
    args.planner.reads(FieldSet::any());
    assigning(args, move |batch, context| {
        read_named(&names.evaluate(batch, context)?, batch, context)
    })
}

/// Returns, for each row, the value of the field that `names` names in that row.
fn read_named(names: &Column, batch: &mut Batch, context: &Context) -> Fallible<Column> {
    let known: HashSet<Name> = batch.field_names().into_iter().collect();
    let rows = batch.len();
    // The columns that are named are put end to end, and each row picks from its own part.
    let mut part_of_name = HashMap::new();
    let part_of_row = DistinctRows::of(names).map(|row| {
        let name = known.get(names.str(row)?)?;
        let next = part_of_name.len();
        Some(*part_of_name.entry(name).or_insert(next))
    });
    check_size(part_of_name.len() * rows * size_of::<u32>(), context)?;
    let mut parts = vec![Column::missing(0); part_of_name.len()];
    for (name, part) in part_of_name {
        parts[part] = batch.column(name);
    }
    let pick = |row: usize| match part_of_row[row] {
        Some(part) => (part * rows + row) as u32,
        None => NO_ROW,
    };
    let picks: Vec<u32> = (0..rows).map(pick).collect();
    Ok(Column::concat(&parts).take_or_missing(&picks))
}

pub const SET_FIELD: Function = Function {
    name: "setField",
    summary: "Writes the field whose name an expression gives. If either expression is null, \
              nothing is set.",
    params: &[
        Param::required("target", "The expression that gives the name."),
        Param::required("value", "The expression that gives the value."),
    ],
    example: "setField(target=service, value=ms)",
    plan: plan_set_field,
};

fn plan_set_field(args: &Args) -> Result<Operation, Error> {
    let target = args.get("target");
    let value = args.get("value").expression()?;
    if let ExprKind::Literal(_) = target.expr.kind {
        return Ok(Operation::Each(PerEvent::Assign(target.output()?, value)));
    }
    let names = target.expression()?;
    args.planner.writes(FieldSet::any());
    Ok(Operation::transform(move |batch, context| {
        let inputs = [
            names.evaluate(batch, context)?,
            value.evaluate(batch, context)?,
        ];
        let [names, values] = &inputs;
        let fields =
            DistinctRows::of_all(&inputs, batch.len()).fields(context, |row, fields| {
                if let (Some(name), Some(value)) = (names.str(row), values.str(row)) {
                    fields.set(name, value);
                }
                Ok(())
            })?;
        assign_all(fields, batch);
        Ok(())
    }))
}

pub const EVENT_SIZE: Function = Function {
    name: "eventSize",
    summary: "The length in bytes of all the event's values, `@rawstring` included, before any \
              compression.",
    params: &[Param::output("_eventSize")],
    example: "eventSize() | sum(_eventSize)",
    plan: plan_event_size,
};

fn plan_event_size(args: &Args) -> Result<Operation, Error> {
    args.planner.reads(FieldSet::any());
    assigning(args, |batch, _| {
        let mut sizes = vec![0; batch.len()];
        for (_, column) in batch.columns() {
            let texts = column.texts();
            for (size, &code) in sizes.iter_mut().zip(column.codes()) {
                *size += texts.get(code).len() as i64;
            }
        }
        Ok(Column::from_numbers(sizes.into_iter().map(Number::from)))
    })
}
