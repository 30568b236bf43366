//! Takes off what a container runtime writes around a program's output.

use std::borrow::Cow;

use serde::Deserialize;

/// A line of output, or a part of one.
pub(super) struct RuntimeRecord<'a> {
    /// This is 0 for standard output, and 1 for standard error.
    pub stream: usize,
    pub time: i64,
    pub text: Cow<'a, [u8]>,
    pub ends_line: bool,
}

/// A record of Docker's `json-file` driver.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DockerRecord<'a> {
    log: String,
    stream: &'a str,
    time: &'a str,
    #[serde(default, rename = "attrs")]
    _attrs: serde::de::IgnoredAny,
}

pub(super) fn unwrap(line: &[u8]) -> Option<RuntimeRecord<'_>> {
    if line.first()?.is_ascii_digit() {
        cri(line)
    } else {
        docker(line)
    }
}

/// Reads `TIME STREAM TAGS TEXT`. Colons separate the tags, and the first is `P` for a part of a
/// line or `F` for its last part.
fn cri(line: &[u8]) -> Option<RuntimeRecord<'_>> {
    let mut words = line.splitn(4, |&byte| byte == b' ');
    let time = words.next()?;
    let stream = stream_number(words.next()?)?;
    let ends_line = match words.next()? {
        [b'F'] | [b'F', b':', ..] => true,
        [b'P'] | [b'P', b':', ..] => false,
        _ => return None,
    };
    Some(RuntimeRecord {
        stream,
        time: millis(time)?,
        text: words.next().unwrap_or_default().into(),
        ends_line,
    })
}

fn docker(line: &[u8]) -> Option<RuntimeRecord<'static>> {
    if !line.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    let line = String::from_utf8_lossy(line);
    let DockerRecord {
        mut log,
        stream,
        time,
        ..
    } = serde_json::from_str(&line).ok()?;
    let ends_line = log.ends_with('\n');
    if ends_line {
        log.pop();
    }
    Some(RuntimeRecord {
        stream: stream_number(stream.as_bytes())?,
        time: millis(time.as_bytes())?,
        text: log.into_bytes().into(),
        ends_line,
    })
}

fn stream_number(name: &[u8]) -> Option<usize> {
    [b"stdout", b"stderr"]
        .iter()
        .position(|known| name == *known)
}

fn millis(time: &[u8]) -> Option<i64> {
    Some(
        str::from_utf8(time)
            .ok()?
            .parse::<jiff::Timestamp>()
            .ok()?
            .as_millisecond(),
    )
}
