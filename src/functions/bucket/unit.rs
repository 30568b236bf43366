//! The `unit` of `bucket()`, which rescales a function's results: `"bytes/span to Mbytes/hour"`.

use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::plan::Arg;
use crate::functions::numbers::unit::{Spellings, Unit};
use crate::lang::Error;

#[derive(Clone)]
pub struct Conversion {
    /// Where either names no period, it is per slot.
    from: Unit,
    to: Unit,
}

impl Conversion {
    /// One for each of `functions` functions.
    pub fn plan_each(units: Option<Arg>, functions: usize) -> Result<Vec<Option<Self>>, Error> {
        units.map_or(Ok(vec![None; functions]), |units| {
            units.one_each(functions, "functions", Self::plan)
        })
    }

    /// A rate alone, such as `/s`, is what to convert to. Any other unit alone only names the
    /// result's.
    fn plan(unit: Arg) -> Result<Option<Self>, Error> {
        let text = unit.setting()?;
        let (from, to) = match (text.split_once(" to "), text.split_once('/')) {
            (Some(both), _) => both,
            (None, Some((base, _))) => (base, text),
            (None, None) => return Ok(None),
        };
        let from = without_span(from);
        let to = without_span(to);
        match Spellings::for_pair(from, to, false).read_pair(from, to) {
            Ok((from, to)) => Ok(Some(Self { from, to })),
            Err(reason) => Err(unit
                .error(reason)
                .with_help("for example `bytes/span to Mbytes/hour`")),
        }
    }

    /// Rescales the numbers in all fields but `keys`. Each is a result for as many milliseconds as
    /// its group has.
    pub fn apply(&self, results: &mut Batch, keys: &[Name], millis_of_group: &[i64]) {
        for (field, column) in results
            .columns()
            .into_iter()
            .filter(|(field, _)| !keys.contains(field))
        {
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
