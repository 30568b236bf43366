//! Expressions: the right side of `:=`, and arguments that take one.

use super::Batch;
use super::context::{Context, Fallible};
use super::functions::{self, Presence};
use super::operation::{Expression, Operation, PerEvent};
use super::plan::Planner;
use crate::lang::Error;
use crate::lang::ast::{Call, Comparison, Expr, ExprKind, Operator, Word};
use crate::store::{Column, Name, Needle, Number, Texts, simd};

impl Planner<'_> {
    pub fn expression(&self, expr: &Expr) -> Result<Box<dyn Expression>, Error> {
        let not_a_value = |what: &str| Error::new(expr.span, format!("{what} is not a value"));
        Ok(match &expr.kind {
            ExprKind::Field(field) => {
                self.keep(expr.span);
                let field = self.source(field);
                boxed(move |batch, _| Ok(batch.column(&field)))
            }
            ExprKind::Literal(text) => {
                let text = text.clone();
                boxed(move |batch, _| Ok(Column::constant(&text, batch.len())))
            }
            ExprKind::Negate(operand) => {
                let operand = self.expression(operand)?;
                boxed(move |batch, context| {
                    Ok(apply(
                        Operator::Subtract,
                        &Column::constant("0", batch.len()),
                        &operand.evaluate(batch, context)?,
                    ))
                })
            }
            ExprKind::Not(operand) => {
                let operand = self.expression(operand)?;
                boxed(move |batch, context| Ok(not(&operand.evaluate(batch, context)?)))
            }
            &ExprKind::Binary(operator, ref left, ref right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                let fields = operands(expr);
                boxed(move |batch, context| {
                    batch.value_where_present(&fields, |batch| {
                        Ok(apply(
                            operator,
                            &left.evaluate(batch, context)?,
                            &right.evaluate(batch, context)?,
                        ))
                    })
                })
            }
            ExprKind::Call(call) => match self.call(call, stand_in_target(call)?.as_ref())?.1 {
                Operation::Each(PerEvent::Assign(_, expression)) => expression,
                Operation::Each(PerEvent::Filter(filter)) => boxed(move |batch, context| {
                    Ok(booleans(filter.test(batch, context)?.into_iter().map(Some)))
                }),
                _ => {
                    let help = "make it a step of its own, and use the field that it writes";
                    return Err(not_a_value(&format!("`{}()`", call.name.text)).with_help(help));
                }
            },
            ExprKind::Pattern => {
                return Err(not_a_value("this").with_help("put text in double quotes"));
            }
            ExprKind::List(_) => return Err(not_a_value("a list")),
            ExprKind::Query(_) => return Err(not_a_value("a subquery")),
            ExprKind::Assign(..) => return Err(not_a_value("an assignment")),
        })
    }
}

/// Fields without which an expression is null.
fn operands(expr: &Expr) -> Vec<Name> {
    match &expr.kind {
        ExprKind::Field(field) => vec![field.as_str().into()],
        ExprKind::Negate(operand) => operands(operand),
        ExprKind::Binary(_, left, right) => [operands(left), operands(right)].concat(),
        _ => Vec::new(),
    }
}

/// A call that is used as a value writes no field, so needs no `as` even if its function requires
/// one.
fn stand_in_target(call: &Call) -> Result<Option<Word>, Error> {
    let params = functions::find(&call.name)?.params;
    let is_required = params
        .iter()
        .any(|param| param.name == "as" && param.presence == Presence::Required);
    let is_given = call
        .args
        .iter()
        .flat_map(|arg| &arg.name)
        .any(|name| name.text.eq_ignore_ascii_case("as"));
    Ok((is_required && !is_given).then(|| Word {
        text: "_".to_owned(),
        span: call.name.span,
    }))
}

fn boxed(
    expression: impl Fn(&mut Batch, &Context) -> Fallible<Column> + Send + Sync + 'static,
) -> Box<dyn Expression> {
    Box::new(expression)
}

pub fn booleans(values: impl Iterator<Item = Option<bool>>) -> Column {
    let mut texts = Texts::default();
    let (no, yes) = (texts.push(b"false"), texts.push(b"true"));
    Column::from_texts(
        texts,
        values
            .map(|value| value.map_or(0, |value| if value { yes } else { no }))
            .collect(),
    )
}

/// By row, whether the value is `true`.
pub fn is_true(column: &Column) -> Vec<bool> {
    column.find(Needle::whole(b"true"))
}

fn not(column: &Column) -> Column {
    booleans(
        column
            .row_numbers()
            .enumerate()
            .map(|(row, number)| match column.text(row)? {
                b"true" => Some(false),
                b"false" => Some(true),
                _ => (!number.is_none()).then(|| number.to_f64() == 0.0),
            }),
    )
}

#[inline]
pub fn compare(comparison: Comparison, left: Number, right: Number) -> bool {
    match comparison {
        Comparison::Less => left.is_less(right),
        Comparison::LessOrEqual => left.is_at_most(right),
        Comparison::Greater => right.is_less(left),
        Comparison::GreaterOrEqual => right.is_at_most(left),
    }
}

fn apply(operator: Operator, left: &Column, right: &Column) -> Column {
    let pairs = left.row_numbers().zip(right.row_numbers());
    let both = |left: Number, right: Number| !left.is_none() && !right.is_none();
    match operator {
        Operator::Add => arithmetic(left, right, |a, b| a + b, i64::checked_add),
        Operator::Subtract => arithmetic(left, right, |a, b| a - b, i64::checked_sub),
        Operator::Multiply => arithmetic(left, right, |a, b| a * b, i64::checked_mul),
        Operator::Divide => arithmetic(
            left,
            right,
            |a, b| a / b,
            |a, b| (a.checked_rem(b)? == 0).then(|| a / b),
        ),
        Operator::Remainder => arithmetic(left, right, |a, b| a % b, i64::checked_rem),
        Operator::Compare(comparison) => {
            booleans(pairs.map(|(a, b)| both(a, b).then(|| compare(comparison, a, b))))
        }
        Operator::Equal | Operator::NotEqual => booleans(pairs.enumerate().map(|(row, (a, b))| {
            let equal = if both(a, b) {
                a == b
            } else {
                left.text(row)? == right.text(row)?
            };
            Some(equal == (operator == Operator::Equal))
        })),
    }
}

/// `exact` takes over where whole numbers are too large for doubles.
#[inline]
fn arithmetic(
    left: &Column,
    right: &Column,
    approximate: impl Fn(f64, f64) -> f64 + Copy,
    exact: impl Fn(i64, i64) -> Option<i64>,
) -> Column {
    if let Some((left, right)) = left.row_doubles().zip(right.row_doubles()) {
        // A large operand passes for a large result, so that one test finds either.
        let result = move |a: f64, b: f64| {
            let is_large = Number::plain(a).is_large() | Number::plain(b).is_large();
            if is_large {
                f64::MAX
            } else {
                Number::from(approximate(a, b)).to_f64()
            }
        };
        let column =
            Column::from_doubles(left.len(), |out| simd::combine(out, &left, &right, result));
        if !column.numbers().has_large() {
            return column;
        }
    }
    let pairs = left.row_numbers().zip(right.row_numbers());
    let result =
        |(left, right): (Number, Number)| Number::from(approximate(left.to_f64(), right.to_f64()));
    Column::from_numbers(pairs.map(|(left, right)| {
        left.to_i64()
            .zip(right.to_i64())
            .and_then(|(a, b)| exact(a, b))
            .map_or(result((left, right)), Number::from)
    }))
}
