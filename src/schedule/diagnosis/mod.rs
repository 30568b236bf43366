//! Finds the faults that fail no run: a query that reads a field which the logs do not have, or no
//! longer have, gives a healthy-looking 0.
//!
//! A field that has never been seen may simply be rare, so it is reported only with further
//! evidence: another field that is spelt almost the same, or a time when it was common.

mod fields;
mod metrics;
mod spelling;
mod trend;

pub use self::fields::{FieldCheck, misspelt_fields};
pub(super) use self::metrics::MetricCheck;
pub use self::metrics::UnseenField;
pub use self::trend::Trend;
use crate::column::{Column, Number};

/// What logs write where a number is missing. These are left out like any other text, and are no
/// fault.
const PLACEHOLDERS: [&str; 5] = ["", "-", "null", "nil", "None"];

/// How many of some values are numbers, and how many are other text.
#[derive(Clone, Copy, Debug, Default)]
struct NumberTally {
    good: u64,
    bad: u64,
}

impl NumberTally {
    fn add(&mut self, column: &Column, row: usize, number: Number) {
        if !number.is_none() {
            self.good += 1;
        } else if column
            .str(row)
            .is_some_and(|text| !PLACEHOLDERS.contains(&text))
        {
            self.bad += 1;
        }
    }
}
