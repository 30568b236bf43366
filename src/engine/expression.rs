//! The operators of expressions, on whole columns.

use crate::column::{Column, Needle, Number, Texts};
use crate::lang::ast::{Comparison, Operator};
use crate::simd;

/// Returns a column of `true` and `false`, with no value for each `None`.
pub fn booleans(values: impl Iterator<Item = Option<bool>>) -> Column {
    let mut texts = Texts::default();
    let false_code = texts.push(b"false");
    let true_code = texts.push(b"true");
    let codes = values.map(|value| match value {
        Some(true) => true_code,
        Some(false) => false_code,
        None => 0,
    });
    Column::from_texts(texts, codes.collect())
}

/// Returns, for each row, whether its value is `true`.
pub fn is_true(column: &Column) -> Vec<bool> {
    column.find(Needle::whole(b"true"))
}

/// Negates booleans, and numbers, of which only 0 is false.
pub(super) fn not(column: &Column) -> Column {
    let negated = |(row, number): (usize, Number)| match column.text(row)? {
        b"true" => Some(false),
        b"false" => Some(true),
        _ if number.is_none() => None,
        _ => Some(number.to_f64() == 0.0),
    };
    booleans(column.row_numbers().enumerate().map(negated))
}

pub(super) fn apply_operator(operator: Operator, left: &Column, right: &Column) -> Column {
    match operator {
        Operator::Add => arithmetic(left, right, |a, b| a + b, i64::checked_add),
        Operator::Subtract => arithmetic(left, right, |a, b| a - b, i64::checked_sub),
        Operator::Multiply => arithmetic(left, right, |a, b| a * b, i64::checked_mul),
        Operator::Divide => arithmetic(left, right, |a, b| a / b, divide_exactly),
        Operator::Remainder => arithmetic(left, right, |a, b| a % b, i64::checked_rem),
        Operator::Compare(comparison) => compare_columns(comparison, left, right),
        Operator::Equal => equality(left, right, true),
        Operator::NotEqual => equality(left, right, false),
    }
}

fn divide_exactly(dividend: i64, divisor: i64) -> Option<i64> {
    (dividend.checked_rem(divisor)? == 0).then(|| dividend / divisor)
}

fn compare_columns(comparison: Comparison, left: &Column, right: &Column) -> Column {
    let pairs = left.row_numbers().zip(right.row_numbers());
    booleans(pairs.map(|(left, right)| {
        if left.is_none() || right.is_none() {
            return None;
        }
        Some(match comparison {
            Comparison::Less => left.is_less(right),
            Comparison::LessOrEqual => left.is_at_most(right),
            Comparison::Greater => right.is_less(left),
            Comparison::GreaterOrEqual => right.is_at_most(left),
        })
    }))
}

/// Two numbers are compared as numbers, and any other values as text.
fn equality(left: &Column, right: &Column, wants_equal: bool) -> Column {
    let pairs = left.row_numbers().zip(right.row_numbers());
    booleans(pairs.enumerate().map(|(row, (left_number, right_number))| {
        let is_equal = if left_number.is_none() || right_number.is_none() {
            left.text(row)? == right.text(row)?
        } else {
            left_number == right_number
        };
        Some(is_equal == wants_equal)
    }))
}

/// Works in doubles with `approximate`. Where whole numbers are too large for those, `exact` takes
/// over.
#[inline]
fn arithmetic(
    left: &Column,
    right: &Column,
    approximate: impl Fn(f64, f64) -> f64 + Copy,
    exact: impl Fn(i64, i64) -> Option<i64>,
) -> Column {
    if let (Some(left), Some(right)) = (left.row_doubles(), right.row_doubles()) {
        // A large operand passes for a large result, so that one test afterwards finds either.
        let result = move |left: f64, right: f64| {
            if Number::plain(left).is_large() | Number::plain(right).is_large() {
                f64::MAX
            } else {
                Number::from(approximate(left, right)).to_f64()
            }
        };
        let column =
            Column::from_doubles(left.len(), |out| simd::combine(out, &left, &right, result));
        if !column.numbers().has_large() {
            return column;
        }
    }
    let pairs = left.row_numbers().zip(right.row_numbers());
    Column::from_numbers(pairs.map(|(left, right)| {
        if let (Some(left), Some(right)) = (left.to_i64(), right.to_i64())
            && let Some(result) = exact(left, right)
        {
            return Number::from(result);
        }
        Number::from(approximate(left.to_f64(), right.to_f64()))
    }))
}
