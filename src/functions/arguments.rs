//! Reads optional arguments that have no declared default.

use std::ops::RangeInclusive;

use crate::engine::plan::Arg;
use crate::lang::Error;

/// Reads a literal as [`Arg::text`] does. An absent one is empty.
pub fn text_or_empty(arg: Option<Arg<'_>>) -> Result<&str, Error> {
    match arg {
        Some(arg) => arg.text(),
        None => Ok(""),
    }
}

/// Reads a setting as [`Arg::setting`] does. An absent one is empty.
pub fn setting_or_empty(arg: Option<Arg<'_>>) -> Result<&str, Error> {
    match arg {
        Some(arg) => arg.setting(),
        None => Ok(""),
    }
}

/// Reads a whole number as [`Arg::count`] does. An absent one is `default`.
pub fn count_or(
    arg: Option<Arg>,
    range: RangeInclusive<usize>,
    default: usize,
) -> Result<usize, Error> {
    match arg {
        Some(arg) => arg.count(range),
        None => Ok(default),
    }
}
