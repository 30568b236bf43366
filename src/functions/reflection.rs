//! Fields whose names are only known once the query runs.

use hashbrown::{HashMap, HashSet};

use super::mapping::{Distinct, assign_all, assigning, check_size};
use super::{Function, Param};
use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::{Operation, PerEvent};
use crate::lang::ast::ExprKind;

pub const GET_FIELD: Function = Function {
    name: "getField",
    summary: "Reads the field whose name an expression gives.",
    params: &[
        Param::required("source", "The expression that gives the name.").unnamed(),
        Param::output("_getField"),
    ],
    example: r#"seconds := getField("ms") / 1000"#,
    plan: |args| {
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
    },
};

/// By row, the value of the field that `names` names there.
fn read_named(names: &Column, batch: &mut Batch, context: &Context) -> Fallible<Column> {
    let (known, rows): (HashSet<Name>, _) =
        (batch.field_names().into_iter().collect(), batch.len());
    let mut wanted = HashMap::new();
    let part_of_row = Distinct::of(names).map(|row| {
        let next = wanted.len();
        Some(*wanted.entry(known.get(names.str(row)?)?).or_insert(next))
    });
    check_size(wanted.len() * rows * size_of::<u32>(), context)?;
    let mut parts = vec![Column::missing(0); wanted.len()];
    wanted
        .into_iter()
        .for_each(|(name, part)| parts[part] = batch.column(name));
    let pick = |(row, part): (usize, Option<usize>)| {
        part.map_or(u32::MAX, |part| (part * rows + row) as u32)
    };
    Ok(Column::concat(&parts).take_or_missing(
        &part_of_row
            .into_iter()
            .enumerate()
            .map(pick)
            .collect::<Vec<_>>(),
    ))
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
    plan: |args| {
        let (target, value) = (args.get("target"), args.get("value").expression()?);
        if let ExprKind::Literal(_) = target.expr.kind {
            return Ok(Operation::Each(PerEvent::Assign(target.output()?, value)));
        }
        let names = target.expression()?;
        args.planner.writes(FieldSet::any());
        Ok(Operation::transform(move |batch, context| {
            let pair = [
                names.evaluate(batch, context)?,
                value.evaluate(batch, context)?,
            ];
            let fields = Distinct::of_all(&pair, batch.len()).fields(context, |row, fields| {
                if let (Some(name), Some(value)) = (pair[0].str(row), pair[1].str(row)) {
                    fields.set(name, value);
                }
                Ok(())
            })?;
            assign_all(fields, batch);
            Ok(())
        }))
    },
};

pub const EVENT_SIZE: Function = Function {
    name: "eventSize",
    summary: "The length in bytes of all the event's values, `@rawstring` included, before any \
              compression.",
    params: &[Param::output("_eventSize")],
    example: "eventSize() | sum(_eventSize)",
    plan: |args| {
        args.planner.reads(FieldSet::any());
        assigning(args, |batch, _| {
            let mut sizes = vec![0; batch.len()];
            for (_, column) in batch.columns() {
                let (texts, codes) = (column.texts(), column.codes());
                sizes
                    .iter_mut()
                    .zip(codes)
                    .for_each(|(size, &code)| *size += texts.get(code).len() as i64);
            }
            Ok(Column::from_numbers(sizes.into_iter().map(Number::from)))
        })
    },
};
