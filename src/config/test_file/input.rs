//! A test's `input`: which lines reach which file, and when.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{TestContext, TestTimeError, find, length, optional, read};
use crate::config::document::{Scalar, span};
use crate::config::file::read_bytes;
use crate::config::values::{self, Checked};
use crate::lang;

/// The most input that one test may have, with every repeat.
const MAX_BYTES: usize = 16 << 20;
const MAX_REPEAT: i64 = 100_000;
/// The placeholder in `lines` for the time at which they are written.
const TIME: &str = "{{time}}";

/// One write to a log file.
pub struct LogWrite {
    pub at: i64,
    /// The source's position in the configuration.
    pub source: usize,
    pub path: Arc<str>,
    pub bytes: Vec<u8>,
    /// Whether the bytes are a whole file in the source's encoding, and not lines in UTF-8.
    pub is_file: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawInput {
    at: Option<Scalar>,
    source: Option<Scalar>,
    path: Option<Scalar>,
    lines: Option<Scalar>,
    file: Option<Scalar>,
    repeat: Option<Scalar>,
    every: Option<Scalar>,
    late_by: Option<Scalar>,
}

pub fn check(inputs: &[Spanned<RawInput>], context: &TestContext) -> Checked<Vec<LogWrite>> {
    let mut arrivals = Vec::new();
    let mut total = 0;
    for Spanned {
        value: raw,
        defined,
        ..
    } in inputs
    {
        let fault = |message: &str| lang::Error::new(span(*defined), message);
        let source = raw
            .source(context)?
            .ok_or_else(|| fault("there are several sources, so give `source`"))?;
        let file = match (&raw.lines, &raw.file) {
            (Some(_), None) => None,
            (None, Some(file)) => Some(read(file, |name| read_bytes(&context.folder.join(name)))?),

            _ => return Err(fault("an input takes either `lines` or `file`")),
        };
        let path: Arc<str> = match &raw.path {
            Some(path) => path.text.as_str().into(),
            None => context.config.sources[source].watch.paths[0]
                .as_str()
                .into(),
        };

        let late_by = raw.late_by()?;
        for at in raw.times(context)? {
            let bytes = match &raw.lines {
                Some(lines) => read(lines, |text| stamped(text, at - late_by))?,
                None => file.clone().unwrap_or_default(),
            };
            total += bytes.len().max(1);
            if total > MAX_BYTES {
                return Err(fault(&format!(
                    "a test's input may be {} MiB at most",
                    MAX_BYTES >> 20
                )));
            }
            arrivals.push(LogWrite {
                at,
                source,
                path: path.clone(),
                bytes,
                is_file: file.is_some(),
            });
        }
    }
    arrivals.sort_by_key(|arrival| arrival.at);
    Ok(arrivals)
}

impl RawInput {
    /// Returns the position of the source that is named, or of the only one.
    fn source(&self, context: &TestContext) -> Checked<Option<usize>> {
        let names: Vec<&str> = context
            .config
            .sources
            .iter()
            .map(|source| &*source.name)
            .collect();
        match &self.source {
            Some(name) => Ok(Some(find(&name.text, &names, "source", name)?)),
            None if names.len() == 1 => Ok(Some(0)),
            None => Ok(None),
        }
    }

    fn times(&self, context: &TestContext) -> Checked<impl Iterator<Item = i64>> {
        if self.repeat.is_none()
            && let Some(every) = &self.every
        {
            return Err(every.error("this applies only with `repeat`"));
        }
        let first = optional(&self.at, |text| context.time(text))?.unwrap_or(context.start);
        let expected = format!("a whole number from 1 to {MAX_REPEAT}");
        let repeat = optional(&self.repeat, |text| {
            values::number(text, |count| (1..=MAX_REPEAT).contains(count), expected)
        })?;
        let every = optional(&self.every, length)?
            .unwrap_or_default()
            .as_millis() as i64;
        Ok((0..repeat.unwrap_or(1)).map(move |turn| first + turn * every))
    }

    fn late_by(&self) -> Checked<i64> {
        let Some(late_by) = &self.late_by else {
            return Ok(0);
        };
        let has_time = self
            .lines
            .as_ref()
            .is_some_and(|lines| lines.text.contains(TIME));
        if !has_time {
            return Err(late_by.error(format!("this applies only to `lines` that hold `{TIME}`")));
        }
        Ok(read(late_by, length)?.as_millis() as i64)
    }
}

/// Returns the lines with `time` filled in, and the last one ended.
fn stamped(lines: &str, time: i64) -> Result<Vec<u8>, TestTimeError> {
    let time = Timestamp::from_millisecond(time).map_err(|_| TestTimeError::AfterLastYear)?;
    let ending = if lines.ends_with('\n') { "" } else { "\n" };
    Ok((lines.replace(TIME, &format!("{time:.3}")) + ending).into_bytes())
}
