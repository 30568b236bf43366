//! The file's text, and the way from a value back to its place in it.

use std::fmt::Display;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_saphyr::{Location, MessageFormatter, Spanned, UserMessageFormatter};

use super::ConfigError;
use super::values::Checked;
use crate::lang::{self, ast::Span};

#[derive(Clone, Debug)]
pub struct YamlDocument {
    name: String,
    text: Arc<str>,
    when_empty: &'static str,
}

/// A value as it was written. Even numbers are read as text, so that any value can be a `${VAR}`.
/// Scalars sort by their place in the file, so a map with these as keys keeps the file's order.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(from = "Spanned<String>")]
pub struct Scalar {
    start: usize,
    end: usize,
    pub text: String,
}

impl YamlDocument {
    /// Wraps a file's text. `when_empty` is the error for a text that holds nothing.
    pub fn new(name: &str, text: &str, when_empty: &'static str) -> Self {
        Self {
            name: name.into(),
            text: text.trim_start_matches('\u{feff}').into(),
            when_empty,
        }
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Checked<T> {
        serde_saphyr::from_str(&self.text).map_err(|error| self.explain(&error))
    }

    /// Shows an error at its place in the file.
    pub fn error(&self, error: &lang::Error) -> ConfigError {
        ConfigError::Located(error.render(&self.text, &self.name))
    }

    /// Shows an error whose span counts from the start of `scalar`'s text.
    pub fn error_inside(&self, scalar: &Scalar, title: &str, error: &lang::Error) -> ConfigError {
        if let Some(error) = self.place(scalar, title, error) {
            return self.error(&error);
        }
        let origin = format!("{}, line {}: in {title}", self.name, self.line_of(scalar));
        ConfigError::Located(error.render(&scalar.text, &origin))
    }

    /// Returns the number of the line on which `scalar` starts, counted from 1.
    pub fn line_of(&self, scalar: &Scalar) -> usize {
        self.text[..self.text.floor_char_boundary(scalar.start)]
            .matches('\n')
            .count()
            + 1
    }

    /// Moves an error in `scalar`'s text to its place in the file, if that can be found.
    pub fn place(&self, scalar: &Scalar, title: &str, error: &lang::Error) -> Option<lang::Error> {
        let start = self.offset_in_file(scalar, error.span.start)?;
        let span = Span {
            start,
            end: start + error.span.end - error.span.start,
        };
        Some(lang::Error {
            span,
            message: format!("{title}: {}", error.message),
            help: error.help.clone(),
        })
    }

    /// Refuses `query: level = error #source = app`, in which YAML sees a comment where the user
    /// meant a tag filter.
    pub fn refuse_tag_in_comment(&self, query: &Scalar) -> Checked<()> {
        let up_to_end = self.text.get(..query.end).unwrap_or_default();
        if up_to_end.trim_end_matches(' ').ends_with('\n') {
            return Ok(());
        }
        let after = self.text.get(query.end..).unwrap_or_default();
        let after = after.trim_start_matches([' ', '\t']);
        let Some(tag) = leading_tag_filter(after) else {
            return Ok(());
        };
        let start = self.text.len() - after.len();
        let span = Span {
            start,
            end: start + '#'.len_utf8() + tag.len(),
        };
        Err(
            lang::Error::new(span, "YAML takes the rest of this query for a comment")
                .with_help("quote the query; if this is a comment, put a space after `#`"),
        )
    }

    /// Finds an offset of `scalar`'s text in the file. Returns `None` where escapes or folding make
    /// the scalar's lines differ from the file's.
    fn offset_in_file(&self, scalar: &Scalar, mut offset: usize) -> Option<usize> {
        let written = self.text.get(..scalar.end)?;
        let mut line_start = scalar.start;
        let text = scalar.text.trim_end();
        offset = offset.min(text.len());
        for line in text.split('\n') {
            line_start += written.get(line_start..)?.find(line)?;
            if offset <= line.len() {
                return Some(line_start + offset);
            }
            line_start += line.len();
            offset -= line.len() + 1;
        }
        None
    }

    /// Returns a location's span in bytes. A syntax error's location has no byte offset, only one
    /// in characters.
    fn span(&self, location: Location) -> Span {
        if location.span().byte_offset().is_some() {
            return span(location);
        }
        let found = self
            .text
            .char_indices()
            .nth(location.span().offset() as usize);
        let start = found.map_or(self.text.trim_end().len(), |(start, _)| start);
        Span { start, end: start }
    }

    fn explain(&self, error: &serde_saphyr::Error) -> lang::Error {
        use serde_saphyr::Error::{
            Eof, ExternalMessage, NullIntoString, SerdeMissingField, SerdeUnknownField, Unexpected,
        };

        let error = error.original_error();
        let at = |message: String| {
            lang::Error::new(
                error.location().map(|at| self.span(at)).unwrap_or_default(),
                message,
            )
        };
        match error {
            SerdeUnknownField {
                field, expected, ..
            } => {
                at(format!("unknown key `{field}`")).with_help(suggestion(field, expected, "keys"))
            }
            SerdeMissingField { field, .. } => at(format!("the key `{field}` is missing")),
            Eof { .. } => at(self.when_empty.into()),
            NullIntoString { .. } => at("this needs a value".into()).with_help(
                "YAML takes `#` for the start of a comment, so quote a value that begins with one",
            ),
            Unexpected { expected, .. } if expected.contains("sequence") => {
                at("expected a list, such as `[a]`".into())
            }
            Unexpected { expected, .. } if expected.contains("mapping") => {
                at("expected `key: value` pairs".into())
            }
            Unexpected { .. } => at("expected a single value".into()).with_help(QUOTING),
            ExternalMessage { msg, .. } if msg.contains("tab") => {
                at(format!("not valid YAML: {msg}"))
            }
            ExternalMessage { msg, .. } => at(format!("not valid YAML: {msg}")).with_help(QUOTING),
            _ => at(UserMessageFormatter.format_message(error).into_owned()),
        }
    }
}

/// Returns the tag's name, if `text` starts like `#tag = value` or `#tag != value`.
fn leading_tag_filter(text: &str) -> Option<&str> {
    let (tag, _) = text.lines().next()?.strip_prefix('#')?.split_once('=')?;
    let tag = tag.trim_end_matches([' ', '!']);
    if tag.is_empty() || tag.contains(' ') {
        return None;
    }
    Some(tag)
}

/// Returns help for a name that is not among those `known`. `plural` says what they are.
pub fn suggestion(name: &str, known: &[&str], plural: &str) -> String {
    match lang::nearest(name, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => format!("there are no {plural} here"),
        None => format!("the {plural} here are {}", known.join(", ")),
    }
}

const QUOTING: &str = "quote a value that holds `: ` or begins with one of `*{[@!&`, and any \
                       `${VAR}` inside brackets";

impl Scalar {
    pub fn error(&self, message: impl Display) -> lang::Error {
        let span = Span {
            start: self.start,
            end: self.end,
        };
        lang::Error::new(span, message.to_string())
    }
}

impl From<Spanned<String>> for Scalar {
    fn from(Spanned { value, defined, .. }: Spanned<String>) -> Self {
        let Span { start, end } = span(defined);
        Self {
            start,
            end,
            text: value,
        }
    }
}

pub fn span(location: Location) -> Span {
    let start = location.span().byte_offset().unwrap_or(0) as usize;
    let length = location.span().byte_len().unwrap_or(0) as usize;

    Span {
        start,
        end: start + length,
    }
}
