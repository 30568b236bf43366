//! Choosing between values.

use super::columns::masked;
use super::mapping::assigning;
use super::{Function, Param};
use crate::column::{Column, Needle};
use crate::engine::expression::is_true;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;

pub const IF: Function = Function {
    name: "if",
    summary: "Gives one of two values.",
    params: &[
        Param::required(
            "condition",
            "An expression. It holds if it is `true` or a number other than 0.",
        )
        .unnamed(),
        Param::required("then", "The expression to use where it holds."),
        Param::required(
            "else",
            "The expression to use where it does not, or is null.",
        ),
        Param::output("_if"),
    ],
    example: r#"speed := if(ms > 500, then="slow", else="fast")"#,
    plan: plan_if,
};

fn plan_if(args: &Args) -> Result<Operation, Error> {
    let condition = args.get("condition").expression()?;
    let then = args.get("then").expression()?;
    let otherwise = args.get("else").expression()?;
    assigning(args, move |batch, context| {
        let holds = is_true_or_nonzero(&condition.evaluate(batch, context)?);
        // The two branches are put end to end, and each row picks its value from one half.
        let branches = Column::concat(&[
            then.evaluate(batch, context)?,
            otherwise.evaluate(batch, context)?,
        ]);
        let rows = batch.len() as u32;
        let picks: Vec<u32> = (0..)
            .zip(holds)
            .map(|(row, holds)| if holds { row } else { rows + row })
            .collect();
        Ok(branches.take(&picks))
    })
}

fn is_true_or_nonzero(column: &Column) -> Vec<bool> {
    let rows = is_true(column).into_iter().zip(column.row_numbers());
    rows.map(|(is_true, number)| is_true || number.to_f64().abs() > 0.0)
        .collect()
}

pub const COALESCE: Function = Function {
    name: "coalesce",
    summary: "Gives the first value that is not null. If there is none, nothing is set.",
    params: &[
        Param::required("expressions", "The expressions to try, in order.").unnamed(),
        Param::default(
            "ignoreEmpty",
            "true",
            "Whether an empty value is passed over too.",
        ),
        Param::output("_coalesce"),
    ],
    example: r#"who := coalesce([user, ip, "unknown"])"#,
    plan: plan_coalesce,
};

fn plan_coalesce(args: &Args) -> Result<Operation, Error> {
    let expressions = args.get("expressions").each(Arg::expression)?;
    let ignores_empty = args.get("ignoreEmpty").flag()?;
    assigning(args, move |batch, context| {
        let mut found = Column::missing(batch.len());
        for expression in &expressions {
            if !found.codes().contains(&0) {
                break;
            }
            let mut values = expression.evaluate(batch, context)?;
            if ignores_empty {
                values = without_empty(&values);
            }
            found = found.or(&values);
        }
        Ok(found)
    })
}

pub const DEFAULT: Function = Function {
    name: "default",
    summary: "Gives a value to fields that are missing.",
    params: &[
        Param::required("value", "The value, as a literal.").unnamed(),
        Param::required("field", "The fields to fill."),
        Param::default(
            "replaceEmpty",
            "false",
            "With `true`, empty fields get the value too.",
        ),
    ],
    example: r#"default("anonymous", field=user)"#,
    plan: plan_default,
};

fn plan_default(args: &Args) -> Result<Operation, Error> {
    let fields = args.get("field").each(Arg::input_and_output)?;
    let value = args.get("value").text()?.to_owned();
    let replaces_empty = args.get("replaceEmpty").flag()?;
    Ok(Operation::change(move |batch| {
        let value = Column::constant(&value, batch.len());
        for field in &fields {
            let mut own = batch.column(field);
            if replaces_empty {
                own = without_empty(&own);
            }
            batch.set(field, own.or(&value));
        }
    }))
}

/// Returns `column` with its empty values made missing.
fn without_empty(column: &Column) -> Column {
    let is_empty = column.find(Needle::whole(b""));
    masked(column, is_empty.into_iter().map(|is_empty| !is_empty))
}
