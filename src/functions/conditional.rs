//! Choosing between values.

use super::mapping::{assigning, only};
use super::{Function, Param};
use crate::column::{Column, Needle};
use crate::engine::expression::is_true;
use crate::engine::operation::Operation;
use crate::engine::plan::Arg;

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
    plan: |args| {
        let [condition, then, otherwise] =
            ["condition", "then", "else"].map(|name| args.get(name).expression());
        let (condition, then, otherwise) = (condition?, then?, otherwise?);
        assigning(args, move |batch, context| {
            let (condition, rows) = (condition.evaluate(batch, context)?, batch.len() as u32);
            let holds = is_true(&condition).into_iter().zip(condition.row_numbers());
            let holds = holds.map(|(is_true, number)| is_true || number.to_f64().abs() > 0.0);
            let picks: Vec<u32> = (0..)
                .zip(holds)
                .map(|(row, holds)| if holds { row } else { rows + row })
                .collect();
            Ok(Column::concat(&[
                then.evaluate(batch, context)?,
                otherwise.evaluate(batch, context)?,
            ])
            .take(&picks))
        })
    },
};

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
    plan: |args| {
        let expressions = args.get("expressions").each(Arg::expression)?;
        let ignores_empty = args.get("ignoreEmpty").flag()?;
        assigning(args, move |batch, context| {
            let mut found = Column::missing(batch.len());
            for expression in &expressions {
                if found.codes().contains(&0) {
                    found = found.or(&less_empty(
                        expression.evaluate(batch, context)?,
                        ignores_empty,
                    ));
                }
            }
            Ok(found)
        })
    },
};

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
    plan: |args| {
        let fields = args
            .get("field")
            .each(|field| field.field().and(field.output()))?;
        let (value, replaces_empty) = (
            args.get("value").text()?.to_owned(),
            args.get("replaceEmpty").flag()?,
        );
        Ok(Operation::change(move |batch| {
            let value = Column::constant(&value, batch.len());
            for field in &fields {
                let filled = less_empty(batch.column(field), replaces_empty).or(&value);
                batch.set(field, filled);
            }
        }))
    },
};

fn less_empty(column: Column, drops_empty: bool) -> Column {
    if drops_empty {
        only(
            &column,
            column
                .find(Needle::whole(b""))
                .into_iter()
                .map(|empty| !empty),
        )
    } else {
        column
    }
}
