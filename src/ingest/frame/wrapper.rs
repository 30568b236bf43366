//! Takes off what a container runtime writes around a program's output.

use std::borrow::Cow;

use serde::Deserialize;

/// A line of output, or a part of one.
pub(super) struct Piece<'a> {
    /// 0 for standard output, 1 for standard error.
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

pub(super) fn unwrap(line: &[u8]) -> Option<Piece<'_>> {
    if line.first()?.is_ascii_digit() {
        cri(line)
    } else {
        docker(line)
    }
}

/// `TIME STREAM TAGS TEXT`, where the first of the tags, which colons part, is `P` for a part or
/// `F` for the last.
fn cri(line: &[u8]) -> Option<Piece<'_>> {
    let mut words = line.splitn(4, |&byte| byte == b' ');
    let (time, stream) = (words.next()?, stream_number(words.next()?)?);
    let ([tag @ (b'P' | b'F')] | [tag @ (b'P' | b'F'), b':', ..]) = words.next()? else {
        return None;
    };
    Some(Piece {
        stream,
        time: millis(time)?,
        text: words.next().unwrap_or_default().into(),
        ends_line: *tag == b'F',
    })
}

fn docker(line: &[u8]) -> Option<Piece<'static>> {
    let line = String::from_utf8_lossy(
        Some(line).filter(|line| line.trim_ascii_start().starts_with(b"{"))?,
    );
    let DockerRecord {
        mut log,
        stream,
        time,
        ..
    } = serde_json::from_str(&line).ok()?;
    let ends_line = log.ends_with('\n');
    log.truncate(log.len() - usize::from(ends_line));
    Some(Piece {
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
