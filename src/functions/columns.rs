//! Small operations on columns that many functions share.

use crate::column::{Column, Name, Number};
use crate::engine::Batch;

/// A row number that `Column::take_or_missing` turns into a missing value.
pub const NO_ROW: u32 = u32::MAX;

/// Returns `column` with its value missing in each row where `is_kept` is false.
pub fn masked(column: &Column, is_kept: impl IntoIterator<Item = bool>) -> Column {
    let rows: Vec<u32> = (0..)
        .zip(is_kept)
        .map(|(row, is_kept)| if is_kept { row } else { NO_ROW })
        .collect();
    column.take_or_missing(&rows)
}

/// Returns a column of numbers that are small enough to be their own dictionary codes. [`NO_ROW`]
/// gives a missing value.
pub fn small_numbers(numbers: &[u32]) -> Column {
    let present = numbers.iter().copied().filter(|&number| number != NO_ROW);
    let greatest = i64::from(present.max().unwrap_or(0));
    Column::from_numbers((0..=greatest).map(Number::from)).take_or_missing(numbers)
}

pub fn read_columns(fields: &[Name], batch: &mut Batch) -> Vec<Column> {
    fields.iter().map(|field| batch.column(field)).collect()
}

pub fn assign_all(fields: Vec<(Name, Column)>, batch: &mut Batch) {
    for (name, column) in fields {
        batch.assign(&name, column);
    }
}

pub fn number_at(column: &Column, row: usize) -> Number {
    column.numbers().get(column.codes()[row])
}

/// Returns each row's number, or NaN where it has none.
pub fn row_floats(column: &Column) -> Vec<f64> {
    column.row_numbers().map(Number::to_f64).collect()
}
