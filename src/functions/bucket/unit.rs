//! The `unit` of `bucket()`, which rescales a function's results: `"bytes/span to Mbytes/hour"`.

use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::plan::Arg;
use crate::functions::numbers::unit::{MeasureUnit, PrefixBase};
use crate::functions::numbers::unit_reader::{UnitPair, UnitReader};
use crate::lang::Error;

/// A conversion between two units. One that names no period is per slot.
#[derive(Clone)]
pub struct UnitConversion {
    from: MeasureUnit,
    to: MeasureUnit,
}

impl UnitConversion {
    /// Reads one item of `unit`. A rate alone, such as `/s`, is what to convert to. Any other unit
    /// alone only labels the result, and gives `None`.
    pub fn plan(unit: Arg) -> Result<Option<Self>, Error> {
        let text = unit.setting()?;
        let (from, to) = match (text.split_once(" to "), text.split_once('/')) {
            (Some(both), _) => both,
            (None, Some((base, _))) => (base, text),
            (None, None) => return Ok(None),
        };
        let from = without_span(from);
        let to = without_span(to);
        match UnitReader::for_pair(from, to, PrefixBase::Decimal).read_pair(from, to) {
            Ok(UnitPair { from, to }) => Ok(Some(Self { from, to })),
            Err(error) => Err(unit
                .error(error.to_string())
                .with_help("for example `bytes/span to Mbytes/hour`")),
        }
    }

    /// Rescales the numbers in all fields but `keys`. Each is a result for as many milliseconds as
    /// its group has.
    pub fn apply(&self, results: &mut Batch, keys: &[Name], millis_of_group: &[i64]) {
        for (field, column) in results.columns() {
            if keys.contains(&field) {
                continue;
            }
            let converted = column.row_numbers().enumerate().map(|(row, number)| {
                let millis = millis_of_group[results.group_of(row) as usize];
                self.from
                    .convert(number, &self.to, millis)
                    .unwrap_or(Number::NONE)
            });
            let converted = Column::from_numbers(converted);
            results.assign(&field, converted);
        }
    }
}

fn without_span(unit: &str) -> &str {
    match unit.split_once('/') {
        Some((amount, period)) if matches!(period.trim(), "span" | "bucket") => amount,
        _ => unit,
    }
}
