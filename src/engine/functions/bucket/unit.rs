//! The `unit` of `bucket()`, which rescales a function's results: `"bytes/span to Mbytes/hour"`.

use crate::engine::Batch;
use crate::engine::args::Arg;
use crate::engine::functions::numbers::units::Unit;
use crate::lang::Error;
use crate::store::{Column, Name, Number};

#[derive(Clone)]
pub struct Conversion {
    from: String,
    to: String,
}

impl Conversion {
    /// One for each of `functions` functions.
    pub fn plan_each(units: Option<Arg>, functions: usize) -> Result<Vec<Option<Self>>, Error> {
        units.map_or(Ok(vec![None; functions]), |units| units.one_each(functions, "functions", Self::plan))
    }

    /// A rate alone, such as `/s`, is what to convert to. Any other unit alone only names the result's.
    fn plan(unit: Arg) -> Result<Option<Self>, Error> {
        let text = unit.setting()?;
        let (from, to) = match (text.split_once(" to "), text.split_once('/')) {
            (Some(both), _) => both,
            (None, Some((base, _))) => (base, text),
            (None, None) => return Ok(None),
        };
        let conversion = Self { from: from.trim().to_owned(), to: to.trim().to_owned() };
        let wrong = || unit.error("expected a unit of time after `/`").with_help("write `bytes/span to Mbytes/hour`");
        conversion.units(1).ok_or_else(wrong)?;
        Ok(Some(conversion))
    }

    /// A unit that names no period is per `span`.
    fn units(&self, span: i64) -> Option<[Unit<'_>; 2]> {
        let [from, to] = [&self.from, &self.to].map(|unit| unit.split_once('/').unwrap_or((unit, "span")));
        // What both end in is no prefix, though it may look like one, as `hits` does.
        let shared = from.0.char_indices().map(|(at, _)| &from.0[at..]).find(|end| to.0.ends_with(end));
        let base =
            shared.map(|base| base.strip_prefix('i').filter(|rest| rest.starts_with(['B', 'b'])).unwrap_or(base));
        let parse = |whole, (amount, period): (_, &str)| match period.trim() {
            "span" | "bucket" => Unit::parse(amount, base, false).map(|unit| unit.per(span)),
            _ => Unit::parse(whole, base, false),
        };
        Some([parse(&self.from, from)?, parse(&self.to, to)?])
    }

    /// Rescales the numbers in all fields but `keys`. Each is a result for `span` milliseconds.
    pub fn apply(&self, results: &mut Batch, keys: &[Name], span: i64) {
        let [from, to] = self.units(span).expect("the units were checked when they were planned");
        for (field, column) in results.columns().into_iter().filter(|(field, _)| !keys.contains(field)) {
            let converted = column.row_numbers().map(|number| Number::from(from.convert(number.to_f64(), to)));
            results.assign(&field, Column::from_numbers(converted));
        }
    }
}
