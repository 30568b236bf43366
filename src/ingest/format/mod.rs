//! Turns lines into events: finds their fields and their time.

mod predict;

use std::sync::Arc;

use self::predict::{Layout, Predictor};
use crate::store::{Extent, Name, OpenBlock, Origin, SOURCE, Shape};
use crate::text::time::TimeFinder;
use crate::text::{json, logfmt};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Line by line: JSON, else logfmt, else text
    #[default]
    Auto,
    /// One object on each line
    Json,
    /// key=value pairs
    Logfmt,
    /// No fields, only the time
    Text,
}

/// The latest times among some events.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Times {
    pub newest: Option<i64>,
    /// Among those that had no time of their own.
    pub untimed: Option<i64>,
}

impl Times {
    pub fn merge(self, other: Times) -> Times {
        Times { newest: self.newest.max(other.newest), untimed: self.untimed.max(other.untimed) }
    }
}

/// What the lines of one file share.
pub struct Stream {
    format: Format,
    origin: Arc<Origin>,
    times: TimeFinder,
    /// Of the events so far.
    pub latest: Times,
    /// Where set, only the lines with a time of their own, this or later, become events.
    pub only_since: Option<i64>,
}

impl Stream {
    /// Tags are named without their `#`.
    pub fn new<'a>(path: &str, format: Format, tags: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let tags = tags.into_iter().map(|(name, value)| (Name::from(format!("#{name}")), value.to_owned()));
        let fields = [(SOURCE.into(), path.to_owned())].into_iter().chain(tags).collect();
        Self {
            format,
            origin: Arc::new(Origin { fields }),
            times: TimeFinder::default(),
            latest: Times::default(),
            only_since: None,
        }
    }
}

/// Remembers the shapes that it has met, so one parser should see many lines.
pub struct Parser {
    json: Predictor,
    logfmt: Predictor,
    text: Arc<Shape>,
    values: Vec<Extent>,
}

impl Default for Parser {
    fn default() -> Self {
        Self {
            json: Predictor::default(),
            logfmt: Predictor::default(),
            text: Arc::new(Shape::text()),
            values: Vec::new(),
        }
    }
}

impl Parser {
    /// Moves lines, each ended by a newline, from the front of `lines` to `block`, until none is left or the block is
    /// full at `max_bytes`. `now` is the time of an event that has none. Returns the number of events.
    pub fn fill(
        &mut self,
        block: &mut OpenBlock,
        max_bytes: usize,
        lines: &mut &[u8],
        stream: &mut Stream,
        now: i64,
    ) -> usize {
        let (text, before, mut start) = (*lines, block.len(), 0);
        for end in memchr::memchr_iter(b'\n', text) {
            let line = &text[start..end];
            start = end + 1;
            if !line.trim_ascii_start().is_empty() {
                self.push(block, line.strip_suffix(b"\r").unwrap_or(line), stream, now);
                if block.is_full(max_bytes) {
                    break;
                }
            }
        }
        *lines = &text[start..];
        block.len() - before
    }

    #[inline]
    fn push(&mut self, block: &mut OpenBlock, line: &[u8], stream: &mut Stream, now: i64) {
        let (format, values) = (stream.format, &mut self.values);
        let layout = match format {
            Format::Auto | Format::Json if line.trim_ascii_start().starts_with(b"{") => {
                self.json.layout(line, values, json::parse)
            }
            Format::Auto => {
                let only_pairs = |layout: &&Layout| !layout.has_strays;
                self.logfmt.layout(line, values, |line| logfmt::parse(line, false)).filter(only_pairs)
            }
            Format::Logfmt => self.logfmt.layout(line, values, |line| logfmt::parse(line, true)),
            Format::Json | Format::Text => None,
        };
        let (shape, stamp) = match layout {
            Some(layout) => {
                let in_slot = |&slot: &usize| stream.times.in_value(&line[values[slot].range()], now);
                (&layout.shape, layout.time_slots.iter().find_map(in_slot))
            }
            None => {
                values.clear();
                values.push(Extent::new(0, line.len()));
                (&self.text, stream.times.in_line(line, now))
            }
        };
        let own_time = stamp.map(|stamp| stamp.ms);
        if own_time >= stream.only_since {
            let time = own_time.unwrap_or(now);
            stream.latest =
                stream.latest.merge(Times { newest: Some(time), untimed: own_time.is_none().then_some(now) });
            block.push(line, shape, values, time, &stream.origin);
        }
    }
}
