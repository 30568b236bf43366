//! How one column of a sealed block is stored.
//!
//! A [`ColumnBuilder`] takes the values and picks an [`Encoding`]. The [`EncodedColumn`] that it
//! makes keeps integers in `packed` or `planes`, large dictionaries in `patterns` or `pages`, the
//! rows that have a value in `presence`, and summaries for filters in `skip`.

mod builder;
mod column;
mod packed;
mod pages;
mod patterns;
mod planes;
mod presence;
mod skip;
mod thresholds;

pub use self::builder::ColumnBuilder;
pub use self::column::{EncodedColumn, Encoding};
pub use self::packed::{Integers, Packed};
pub use self::skip::{Probe, SkipCause};
pub use self::thresholds::Thresholds;
