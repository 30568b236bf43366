//! From a scalar's text to its value: `${VAR}`, then one of the parsers here.

use std::fmt::Display;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;

use super::document::Scalar;
use crate::lang;

const MAX_NAME_BYTES: usize = 128;
/// This is far beyond any use, and short enough that no sum of times overflows.
const MAX_DURATION: Duration = Duration::from_hours(10 * 365 * 24);

/// A result whose error has a span in the file.
pub type Checked<T> = Result<T, lang::Error>;

/// Why a text is not a value. No message repeats the text, which may come from a secret variable.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("`${{` is never closed; write `$${{` for a plain one")]
    UnclosedVariable,
    #[error("the variable `{0}` is not set")]
    UnsetVariable(String),
    #[error("this must not be empty")]
    Empty,
    #[error("a name has at most {MAX_NAME_BYTES} bytes, and no control character")]
    BadName,
    #[error("this is longer than ten years")]
    TooLong,
    #[error("this must be longer than zero")]
    ZeroDuration,
    /// The text is not of the form that this phrase describes.
    #[error("expected {0}")]
    Expected(String),
}

impl ValueError {
    pub fn expected(form: impl Into<String>) -> Self {
        Self::Expected(form.into())
    }
}

/// Reads scalars, and fills in their `${VAR}`s from `env`.
pub struct ValueReader<'a> {
    pub env: &'a dyn Fn(&str) -> Option<String>,
}

impl ValueReader<'_> {
    /// Parses a scalar, and shows any error at its place in the file.
    pub fn read<T, E: Display>(
        &self,
        scalar: &Scalar,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Checked<T> {
        let text = self
            .expand(&scalar.text)
            .map_err(|error| scalar.error(error))?;
        parse(&text).map_err(|error| scalar.error(error))
    }

    pub fn optional<T, E: Display>(
        &self,
        scalar: &Option<Scalar>,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Checked<Option<T>> {
        match scalar {
            Some(scalar) => Ok(Some(self.read(scalar, parse)?)),
            None => Ok(None),
        }
    }

    /// Fills in each `${VAR}`. This runs after the YAML is parsed, so a variable can only ever be
    /// part of one value.
    pub fn expand(&self, mut rest: &str) -> Result<String, ValueError> {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            text += before;
            if before.ends_with('$') {
                text.push('{');
                rest = after;
                continue;
            }
            let (reference, after) = after.split_once('}').ok_or(ValueError::UnclosedVariable)?;
            text += &self.resolve(reference)?;
            rest = after;
        }
        Ok(text + rest)
    }

    /// Returns the value of `VAR` or `VAR:-default`.
    fn resolve(&self, reference: &str) -> Result<String, ValueError> {
        let Some((name, default)) = reference.split_once(":-") else {
            return self
                .variable(reference)
                .ok_or_else(|| ValueError::UnsetVariable(reference.into()));
        };
        match self.variable(name) {
            Some(value) if !value.is_empty() => Ok(value),
            _ => Ok(default.into()),
        }
    }

    fn variable(&self, name: &str) -> Option<String> {
        if is_identifier(name) {
            (self.env)(name)
        } else {
            None
        }
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn any(text: &str) -> Result<String, ValueError> {
    Ok(text.into())
}

pub fn non_empty(text: &str) -> Result<String, ValueError> {
    if text.trim().is_empty() {
        return Err(ValueError::Empty);
    }
    Ok(text.into())
}

pub fn path(text: &str) -> Result<PathBuf, ValueError> {
    Ok(non_empty(text)?.into())
}

/// Parses the name of a source, query or tag.
pub fn name(text: &str) -> Result<String, ValueError> {
    if text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(ValueError::BadName);
    }
    non_empty(text)
}

/// Returns a parser for `choices`, each of which is a word and the value that it stands for.
pub fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl FnOnce(&str) -> Result<T, ValueError> {
    move |text| {
        for &(word, value) in choices {
            if word.eq_ignore_ascii_case(text.trim()) {
                return Ok(value);
            }
        }
        let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
        Err(ValueError::Expected(format!("one of {}", words.join(", "))))
    }
}

pub fn flag(text: &str) -> Result<bool, ValueError> {
    one_of(&[("true", true), ("false", false)])(text)
}

/// Parses a number. `expected` describes those that `is_valid` accepts.
pub fn number<T: std::str::FromStr>(
    text: &str,
    is_valid: impl Fn(&T) -> bool,
    expected: impl Into<String>,
) -> Result<T, ValueError> {
    match text.trim().parse() {
        Ok(number) if is_valid(&number) => Ok(number),
        _ => Err(ValueError::expected(expected)),
    }
}

pub fn duration(text: &str) -> Result<Duration, ValueError> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let Some(millis) = lang::parse_duration(text).and_then(|millis| millis.try_into().ok()) else {
        return Err(ValueError::expected(
            "a whole number and one unit, such as 500ms, 15s, 90m or 2h",
        ));
    };
    let duration = Duration::from_millis(millis);
    if duration > MAX_DURATION {
        return Err(ValueError::TooLong);
    }
    Ok(duration)
}

pub fn positive_duration(text: &str) -> Result<Duration, ValueError> {
    let duration = duration(text)?;
    if duration.is_zero() {
        return Err(ValueError::ZeroDuration);
    }
    Ok(duration)
}

pub fn size(text: &str) -> Result<usize, ValueError> {
    let not_a_size = || ValueError::expected("a size, such as 512KiB or 128MiB");
    let size: ByteSize = text.trim().parse().map_err(|_| not_a_size())?;
    size.as_u64().try_into().map_err(|_| not_a_size())
}

pub fn address(text: &str) -> Result<SocketAddr, ValueError> {
    let expected = "an IP address and a port, such as 127.0.0.1:9464 or [::]:9464";
    parse_address(text).ok_or_else(|| ValueError::expected(expected))
}

fn parse_address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.trim().rsplit_once(':')?;
    let ip = match host {
        "" => Ipv4Addr::UNSPECIFIED.into(),
        "localhost" => Ipv4Addr::LOCALHOST.into(),
        // Brackets go round any `${POD_IP}`, whose family the file cannot know.
        _ if host.starts_with('[') => host.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?,
        _ => host.parse::<Ipv4Addr>().ok()?.into(),
    };
    Some(SocketAddr::new(ip, port.parse().ok()?))
}
