//! The LogScale query language: text to syntax tree, with errors that point at the spot.
//!
//! The parser knows no function names, so the planner refuses unknown ones.

pub mod ast;
mod error;
mod lex;
mod mask;
mod parser;
mod regex;
#[cfg(test)]
mod tests;
mod time;

use std::collections::BTreeMap;

use ast::{Pipeline, Span};
pub use error::{Error, nearest};
pub use regex::{MAX_REGEX_BYTES, MAX_REGEX_STEPS, Matcher, Regex, RegexError, TooManySteps};
pub use time::{parse_duration, parse_time_point, parse_time_point_in};

/// The longest query, in bytes: room for a list of several thousand values.
pub const MAX_QUERY_BYTES: usize = 256 * 1024;

/// How deeply brackets, calls and operators may nest. Each operator of `a + b + c` is a level too,
/// so this bounds the height of the tree, and code that walks it may recurse.
pub const MAX_NESTING: usize = 128;

/// A parsed query and the text that its spans refer to.
#[derive(Clone, Debug)]
pub struct Query {
    pub pipeline: Pipeline,
    text: String,
    tokens: Vec<mask::QueryToken>,
}

/// Parses a query. A `?parameter` becomes its value in `params`, else its default, else `*`, and
/// always a literal.
pub fn parse(text: &str, params: &BTreeMap<String, String>) -> Result<Query, Error> {
    if text.len() > MAX_QUERY_BYTES {
        let at = text.floor_char_boundary(MAX_QUERY_BYTES);
        let message = format!("the query is longer than the limit of {MAX_QUERY_BYTES} bytes");
        return Err(Error::new(Span { start: at, end: at }, message)
            .with_help("put a long list of values in a lookup file, and use `match()`"));
    }
    parser::parse(text, params)
}

impl Query {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns that part of the text, as it was written.
    pub fn written(&self, span: Span) -> &str {
        self.text.get(span.start..span.end).unwrap_or_default()
    }

    /// Returns that part of the text without its comments, and with `?` for each literal that is
    /// not inside a span of `kept`.
    pub fn masked(&self, span: Span, kept: &[Span]) -> String {
        mask::masked(&self.text, &self.tokens, span, kept)
    }
}
