//! A test's `input`: which lines reach which file, and when.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{Setting, find, length, optional, read};
use crate::config::document::{Scalar, span};
use crate::config::file::{read_bytes, unreadable};
use crate::config::values::{self, Checked};
use crate::lang;

/// Of one test, with every repeat.
const MAX_BYTES: usize = 16 << 20;
const MAX_REPEAT: i64 = 100_000;
/// In `lines`, it stands for when they are written.
const TIME: &str = "{{time}}";

/// One write to a log file.
pub struct Arrival {
    pub at: i64,
    /// Its position in the configuration.
    pub source: usize,
    pub path: Arc<str>,
    pub bytes: Vec<u8>,
    /// A whole file, in the source's encoding, as opposed to lines in UTF-8.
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

pub fn check(inputs: &[Spanned<RawInput>], setting: &Setting) -> Checked<Vec<Arrival>> {
    let (mut arrivals, mut total) = (Vec::new(), 0);
    for Spanned {
        value: raw,
        defined,
        ..
    } in inputs
    {
        let fault = |message: &str| lang::Error::new(span(*defined), message);
        let source = raw
            .source(setting)?
            .ok_or_else(|| fault("there are several sources, so give `source`"))?;
        let file = match (&raw.lines, &raw.file) {
            (Some(_), None) => None,
            (None, Some(file)) => Some(read(file, |name| {
                let path = setting.folder.join(name);
                read_bytes(&path).map_err(|cause| unreadable(&path, &cause))
            })?),
            _ => return Err(fault("an input takes either `lines` or `file`")),
        };
        let glob = &setting.config.sources[source].watch.paths[0];
        let path: Arc<str> = raw
            .path
            .as_ref()
            .map_or(glob, |path| &path.text)
            .as_str()
            .into();
        let late_by = raw.late_by()?;
        for at in raw.times(setting)? {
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
            arrivals.push(Arrival {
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
    fn source(&self, setting: &Setting) -> Checked<Option<usize>> {
        let names: Vec<&str> = setting
            .config
            .sources
            .iter()
            .map(|source| &*source.name)
            .collect();
        let named = self
            .source
            .as_ref()
            .map(|name| find(&name.text, &names, ("source", "sources"), name));
        Ok(named.transpose()?.or((names.len() == 1).then_some(0)))
    }

    fn times(&self, setting: &Setting) -> Checked<impl Iterator<Item = i64>> {
        if let (None, Some(every)) = (&self.repeat, &self.every) {
            return Err(every.error("this applies only with `repeat`"));
        }
        let first = optional(&self.at, |text| setting.time(text))?.unwrap_or(setting.start);
        let expected = format!("a whole number from 1 to {MAX_REPEAT}");
        let repeat = optional(&self.repeat, |text| {
            values::number(text, |n| (1..=MAX_REPEAT).contains(n), expected)
        })?;
        let every = optional(&self.every, length)?
            .unwrap_or_default()
            .as_millis() as i64;
        Ok((0..repeat.unwrap_or(1)).map(move |turn| first + turn * every))
    }

    fn late_by(&self) -> Checked<i64> {
        match &self.late_by {
            None => Ok(0),
            Some(late_by)
                if self
                    .lines
                    .as_ref()
                    .is_some_and(|lines| lines.text.contains(TIME)) =>
            {
                Ok(read(late_by, length)?.as_millis() as i64)
            }
            Some(late_by) => {
                Err(late_by.error(format!("this applies only to `lines` that hold `{TIME}`")))
            }
        }
    }
}

/// With `time` filled in, and the last line ended.
fn stamped(lines: &str, time: i64) -> Result<Vec<u8>, String> {
    let time = Timestamp::from_millisecond(time)
        .map_err(|_| "these lines would be written after the year 9999")?;
    let ending = if lines.ends_with('\n') { "" } else { "\n" };
    Ok((lines.replace(TIME, &format!("{time:.3}")) + ending).into_bytes())
}
