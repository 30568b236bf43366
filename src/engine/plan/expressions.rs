//! Plans expressions: the right side of `:=`, and arguments that take one.

use super::{Param, ParamPresence, Planner};
use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::expression::{apply_operator, booleans, not};
use crate::engine::operation::{Expression, Operation, PerEvent};
use crate::lang::Error;
use crate::lang::ast::{Call, Expr, ExprKind, Operator, Span, Word};

impl Planner<'_> {
    pub fn expression(&self, expr: &Expr) -> Result<Box<dyn Expression>, Error> {
        match &expr.kind {
            ExprKind::Field(field) => {
                self.leave_unmasked(expr.span);
                let field = self.input(field);
                Ok(boxed(move |batch, _| Ok(batch.column(&field))))
            }
            ExprKind::Literal(text) => {
                let text = text.clone();
                Ok(boxed(move |batch, _| {
                    Ok(Column::constant(&text, batch.len()))
                }))
            }
            ExprKind::Negate(operand) => {
                let operand = self.expression(operand)?;
                Ok(boxed(move |batch, context| {
                    let zero = Column::constant("0", batch.len());
                    let values = operand.evaluate(batch, context)?;
                    Ok(apply_operator(Operator::Subtract, &zero, &values))
                }))
            }
            ExprKind::Not(operand) => {
                let operand = self.expression(operand)?;
                Ok(boxed(move |batch, context| {
                    Ok(not(&operand.evaluate(batch, context)?))
                }))
            }
            ExprKind::Binary(operator, left, right) => {
                let operator = *operator;
                let left = self.expression(left)?;
                let right = self.expression(right)?;
                let fields = required_fields(expr);
                Ok(boxed(move |batch, context| {
                    batch.value_where_present(&fields, |batch| {
                        let left = left.evaluate(batch, context)?;
                        let right = right.evaluate(batch, context)?;
                        Ok(apply_operator(operator, &left, &right))
                    })
                }))
            }
            ExprKind::Call(call) => self.call_as_value(call, expr.span),
            ExprKind::Pattern => {
                Err(not_a_value("this", expr.span).with_help("put text in double quotes"))
            }
            ExprKind::List(_) => Err(not_a_value("a list", expr.span)),
            ExprKind::Query(_) => Err(not_a_value("a subquery", expr.span)),
            ExprKind::Assign(..) => Err(not_a_value("an assignment", expr.span)),
        }
    }

    fn call_as_value(&self, call: &Call, span: Span) -> Result<Box<dyn Expression>, Error> {
        let output = self.placeholder_output(call)?;
        match self.call(call, output.as_ref())?.operation {
            Operation::Each(PerEvent::Assign(_, expression)) => Ok(expression),
            Operation::Each(PerEvent::Filter(filter)) => Ok(boxed(move |batch, context| {
                let passes = filter.test(batch, context)?;
                Ok(booleans(passes.into_iter().map(Some)))
            })),
            Operation::Each(PerEvent::Transform(_)) | Operation::Aggregate(_) => {
                Err(not_a_value(&format!("`{}()`", call.name.text), span)
                    .with_help("make it a step of its own, and use the field that it writes"))
            }
        }
    }

    /// Returns an `as` for a function that requires one. A call that is used as a value writes no
    /// field, so the user need not give it.
    fn placeholder_output(&self, call: &Call) -> Result<Option<Word>, Error> {
        let param = self.state.registry.find(&call.name)?.output_param();
        let is_required = param.is_some_and(|param| param.presence == ParamPresence::Required);
        let mut names = call.args.iter().filter_map(|arg| arg.name.as_ref());
        let is_given = names.any(|name| name.text.eq_ignore_ascii_case(Param::OUTPUT));
        if is_given || !is_required {
            return Ok(None);
        }
        Ok(Some(Word {
            text: "_".to_owned(),
            span: call.name.span,
        }))
    }
}

fn not_a_value(what: &str, span: Span) -> Error {
    Error::new(span, format!("{what} is not a value"))
}

/// Returns the fields without which an expression is null.
fn required_fields(expr: &Expr) -> Vec<Name> {
    match &expr.kind {
        ExprKind::Field(field) => vec![field.as_str().into()],
        ExprKind::Negate(operand) => required_fields(operand),
        ExprKind::Binary(_, left, right) => {
            [required_fields(left), required_fields(right)].concat()
        }
        _ => Vec::new(),
    }
}

fn boxed(
    expression: impl Fn(&mut Batch, &Context) -> Fallible<Column> + Send + Sync + 'static,
) -> Box<dyn Expression> {
    Box::new(expression)
}
