//! From a scalar's text to its value: `${VAR}`, then one of the parsers here.

use std::fmt::Display;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use bytesize::ByteSize;

use super::document::Scalar;
use crate::lang;

const MAX_NAME_BYTES: usize = 128;
/// Far beyond any use, and short enough that no sum of times overflows.
const MAX_DURATION: Duration = Duration::from_hours(10 * 365 * 24);

/// The error's span is in the file.
pub type Checked<T> = Result<T, lang::Error>;
/// The message does not repeat the text, which may have come from a secret variable.
pub type Parsed<T> = Result<T, String>;

pub struct Reader<'a> {
    pub env: &'a dyn Fn(&str) -> Option<String>,
}

impl Reader<'_> {
    pub fn read<T>(&self, scalar: &Scalar, parse: impl FnOnce(&str) -> Parsed<T>) -> Checked<T> {
        self.expand(&scalar.text)
            .and_then(|text| parse(&text))
            .map_err(|message| scalar.error(message))
    }

    pub fn optional<T>(
        &self,
        scalar: &Option<Scalar>,
        parse: impl FnOnce(&str) -> Parsed<T>,
    ) -> Checked<Option<T>> {
        scalar
            .as_ref()
            .map(|scalar| self.read(scalar, parse))
            .transpose()
    }

    /// This runs after the YAML is parsed, so a variable can only ever be part of one value.
    pub fn expand(&self, mut rest: &str) -> Parsed<String> {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            text += before;
            if before.ends_with('$') {
                text.push('{');
                rest = after;
                continue;
            }
            let (reference, after) = after
                .split_once('}')
                .ok_or("`${` is never closed; write `$${` for a plain one")?;
            let variable = |name: &str| {
                Some(name)
                    .filter(|name| is_identifier(name))
                    .and_then(self.env)
            };
            text += &match reference.split_once(":-") {
                Some((name, default)) => variable(name)
                    .filter(|value| !value.is_empty())
                    .unwrap_or(default.into()),
                None => variable(reference)
                    .ok_or_else(|| format!("the variable `{reference}` is not set"))?,
            };
            rest = after;
        }
        Ok(text + rest)
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

pub fn any(text: &str) -> Parsed<String> {
    Ok(text.into())
}

pub fn filled(text: &str) -> Parsed<String> {
    if text.trim().is_empty() {
        Err("this must not be empty".into())
    } else {
        any(text)
    }
}

/// Of a source, query or tag.
pub fn name(text: &str) -> Parsed<String> {
    if text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(format!(
            "a name has at most {MAX_NAME_BYTES} bytes, and no control character"
        ));
    }
    filled(text)
}

pub fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl FnOnce(&str) -> Parsed<T> {
    |text| {
        let found = choices
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
        let words = || {
            choices
                .iter()
                .map(|&(word, _)| word)
                .collect::<Vec<_>>()
                .join(", ")
        };
        found
            .map(|&(_, value)| value)
            .ok_or_else(|| format!("expected one of {}", words()))
    }
}

pub fn flag(text: &str) -> Parsed<bool> {
    one_of(&[("true", true), ("false", false)])(text)
}

pub fn number<T: std::str::FromStr>(
    text: &str,
    is_valid: impl Fn(&T) -> bool,
    expected: impl Display,
) -> Parsed<T> {
    text.trim()
        .parse()
        .ok()
        .filter(is_valid)
        .ok_or_else(|| format!("expected {expected}"))
}

pub fn duration(text: &str) -> Parsed<Duration> {
    let millis = if text == "0" {
        Some(0)
    } else {
        lang::parse_duration(text)
    };
    match millis
        .and_then(|millis| millis.try_into().ok())
        .map(Duration::from_millis)
    {
        Some(duration) if duration > MAX_DURATION => Err("this is longer than ten years".into()),
        Some(duration) => Ok(duration),
        None => Err("expected a whole number and one unit, such as 500ms, 15s, 90m or 2h".into()),
    }
}

pub fn positive_duration(text: &str) -> Parsed<Duration> {
    Some(duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or("this must be longer than zero".into())
}

pub fn size(text: &str) -> Parsed<usize> {
    let bytes = text
        .trim()
        .parse::<ByteSize>()
        .ok()
        .and_then(|size| size.as_u64().try_into().ok());
    bytes.ok_or("expected a size, such as 512KiB or 128MiB".into())
}

pub fn address(text: &str) -> Parsed<SocketAddr> {
    let parse = || {
        let (host, port) = text.trim().rsplit_once(':')?;
        let ip = match host {
            "" => Ipv4Addr::UNSPECIFIED.into(),
            "localhost" => Ipv4Addr::LOCALHOST.into(),
            // Brackets go round any `${POD_IP}`, whose family the file cannot know.
            _ if host.starts_with('[') => {
                host.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?
            }
            _ => host.parse::<Ipv4Addr>().ok()?.into(),
        };
        Some(SocketAddr::new(ip, port.parse().ok()?))
    };
    parse().ok_or("expected an IP address and a port, such as 127.0.0.1:9464 or [::]:9464".into())
}
