//! The file's text, and the way from a value back to its place in it.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_saphyr::{Location, MessageFormatter, Spanned, UserMessageFormatter};

use super::Error;
use super::values::Checked;
use crate::lang::{self, ast::Span};

#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    text: Arc<str>,
    when_empty: &'static str,
}

/// A value as it was written. Even numbers are read as text, so that any value can be a `${VAR}`.
///
/// The order is the file's, which a map with these as keys therefore keeps.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(from = "Spanned<String>")]
pub struct Scalar {
    start: usize,
    end: usize,
    pub text: String,
}

impl Document {
    /// `when_empty` is the error for a text that holds nothing.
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

    pub fn error(&self, error: &lang::Error) -> Error {
        Error(error.render(&self.text, &self.name))
    }

    /// For an error whose span counts from the start of `scalar`'s text.
    pub fn error_inside(&self, scalar: &Scalar, title: &str, error: &lang::Error) -> Error {
        match self.place(scalar, title, error) {
            Some(error) => self.error(&error),
            None => {
                let line = self.line_of(scalar);
                Error(error.render(
                    &scalar.text,
                    &format!("{}, line {line}: in {title}", self.name),
                ))
            }
        }
    }

    /// Counts from 1.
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

    /// In `query: level = error #source = app`, YAML sees a comment where the user meant a tag
    /// filter.
    pub fn refuse_tag_in_comment(&self, query: &Scalar) -> Checked<()> {
        let after = self
            .text
            .get(query.end..)
            .unwrap_or_default()
            .trim_start_matches([' ', '\t']);
        let ends_mid_line = !self
            .text
            .get(..query.end)
            .unwrap_or_default()
            .trim_end_matches(' ')
            .ends_with('\n');
        let filter = after
            .lines()
            .next()
            .and_then(|line| line.strip_prefix('#')?.split_once('='));
        match filter.map(|(tag, _)| tag.trim_end_matches([' ', '!'])) {
            Some(tag) if ends_mid_line && !tag.is_empty() && !tag.contains(' ') => {
                let start = self.text.len() - after.len();
                let span = Span {
                    start,
                    end: start + 1 + tag.len(),
                };
                Err(
                    lang::Error::new(span, "YAML takes the rest of this query for a comment")
                        .with_help("quote the query; if this is a comment, put a space after `#`"),
                )
            }
            _ => Ok(()),
        }
    }

    /// None where escapes or folding make the scalar's lines differ from the file's.
    fn offset_in_file(&self, scalar: &Scalar, mut offset: usize) -> Option<usize> {
        let (written, mut line_start) = (self.text.get(..scalar.end)?, scalar.start);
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

    /// A syntax error's location has no byte offset, only one in characters.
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

/// Help for a name that is not among those `known`, which are `plural`.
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
    pub fn error(&self, message: impl Into<String>) -> lang::Error {
        lang::Error::new(
            Span {
                start: self.start,
                end: self.end,
            },
            message,
        )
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
    let [start, length] = [location.span().byte_offset(), location.span().byte_len()]
        .map(|n| n.unwrap_or(0) as usize);
    Span {
        start,
        end: start + length,
    }
}
