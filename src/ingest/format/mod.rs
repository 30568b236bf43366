//! Turns lines into events: finds their fields and their time.

mod access_log;
pub(super) mod csv;
mod fields;
mod parsed;
mod predict;
mod scanner;
mod steps;
mod stream;
mod syslog;

use std::sync::Arc;

use self::access_log::AccessLog;
use self::fields::{LayoutCache, LineFields};
use self::parsed::{FoundFields, ParsedLines};
use self::predict::Predictor;
pub use self::steps::ParserSteps;
use self::steps::{ParserOutput, Rewriter};
pub(super) use self::stream::origin_of;
pub use self::stream::{EventTimes, KUBELET_TAGS, ParseReport, Parsing, StrayCounts, Stream};
use self::syslog::Certainty;
use super::Sieve;
use super::envelope::Envelope;
use crate::column::Extent;
use crate::store::{BLOCK_ROWS, OpenBlock, Part, Shape, Store};
use crate::text::{json, logfmt};

/// A `parser` works on this share of a block at a time, by which it may overfill the block.
const STEPS_SHARE: usize = 8;
/// This many lines are parsed before they are copied into the store, so that they are still in the
/// cache by then.
const LINES_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Line by line: JSON, logfmt, an access log or syslog, else text
    #[default]
    Auto,
    /// One object on each line
    Json,
    /// key=value pairs
    Logfmt,
    /// RFC 3164 or RFC 5424
    Syslog,
    /// The common or combined access log format
    Clf,
    /// Values under a header line
    Csv,
    /// No fields, only the time
    Text,
}

/// Finds the fields and the time of each line. It remembers the shapes that it has met, so one
/// parser should see many lines.
pub struct LineParser {
    json: Predictor,
    logfmt: Predictor,
    access_log: AccessLog,
    /// The layouts of the formats that are parsed line by line, without prediction.
    unpredicted: LayoutCache,
    /// The shape of a line with no fields.
    text: Arc<Shape>,
    /// The fields of the line in hand.
    fields: LineFields,
    rewriter: Rewriter,
}

struct ParsedEvent<'a> {
    found: FoundFields<'a>,
    /// The time that the line or its envelope gives.
    own_time: Option<i64>,
}

impl Default for LineParser {
    fn default() -> Self {
        Self {
            json: Predictor::default(),
            logfmt: Predictor::default(),
            access_log: AccessLog::default(),
            unpredicted: LayoutCache::default(),
            text: Shape::text(),
            fields: LineFields::default(),
            rewriter: Rewriter::default(),
        }
    }
}

impl LineParser {
    /// Moves what a framer gave from the front of `lines` to `block`, until nothing is left or the
    /// block is full at `max_bytes`. `now` is the time of an event that has none. Returns the
    /// number of events.
    pub fn fill(
        &mut self,
        block: &mut OpenBlock,
        max_bytes: usize,
        lines: &mut &[u8],
        stream: &mut Stream,
        now: i64,
    ) -> usize {
        let before = block.len();
        if let Some(output) = self.run_steps(lines, stream, max_bytes, BLOCK_ROWS - before, now) {
            self.rewriter.write(&output, block, stream, now);
            return block.len() - before;
        }
        while let Some(event) = next_event(lines, stream) {
            let ParsedEvent { found, own_time } = self.parse(&event, stream, now);
            let time = stream.admit(own_time, now);
            found.push_to(block, event.text, time, &stream.origin);
            if block.is_full(max_bytes) {
                break;
            }
        }
        block.len() - before
    }

    /// Adds all that a framer gave to the store. The lines are parsed, and any `parser` is run,
    /// before the store is locked.
    pub fn append(
        &mut self,
        store: &Store,
        part: Part,
        mut lines: &[u8],
        stream: &mut Stream,
        now: i64,
    ) {
        let max_bytes = store.max_open_bytes();
        let mut parsed = ParsedLines::default();
        while !lines.is_empty() {
            let max_rows = BLOCK_ROWS - store.open_rows(part);
            if let Some(output) = self.run_steps(&mut lines, stream, max_bytes, max_rows, now) {
                store.append(part, now, |block| {
                    self.rewriter.write(&output, block, stream, now)
                });
                continue;
            }
            parsed.clear();
            while parsed.left() < LINES_AT_ONCE
                && let Some(event) = next_event(&mut lines, stream)
            {
                let ParsedEvent { found, own_time } = self.parse(&event, stream, now);
                parsed.add(event.text, stream.admit(own_time, now), &found);
            }
            while parsed.left() > 0 {
                store.append(part, now, |block| {
                    parsed.copy_to(block, max_bytes, &stream.origin)
                });
            }
        }
    }

    /// Runs the stream's `parser`, if it has one, on as many of the first lines as a block has room
    /// for.
    fn run_steps(
        &mut self,
        lines: &mut &[u8],
        stream: &mut Stream,
        max_bytes: usize,
        max_rows: usize,
        now: i64,
    ) -> Option<ParserOutput> {
        let steps = stream.parsing.steps.clone()?;
        let mut parsed = OpenBlock::default();
        let mut own_times = Vec::new();
        while let Some(event) = next_event(lines, stream) {
            let ParsedEvent { found, own_time } = self.parse(&event, stream, now);
            own_times.push(own_time);
            found.push_to(
                &mut parsed,
                event.text,
                own_time.unwrap_or(now),
                &stream.origin,
            );
            if parsed.is_full(max_bytes / STEPS_SHARE) || parsed.len() >= max_rows {
                break;
            }
        }
        Some(steps.run(parsed, own_times, stream, now))
    }

    #[inline]
    fn parse(&mut self, event: &Envelope, stream: &mut Stream, now: i64) -> ParsedEvent<'_> {
        let line = event.text;
        let fields = &mut self.fields;
        fields.derived.clear();
        let layout = match stream.format {
            Format::Auto | Format::Json if line.trim_ascii_start().starts_with(b"{") => {
                self.json.layout(line, &mut fields.values, json::parse)
            }
            Format::Auto => {
                let values = &mut fields.values;
                let pairs = self
                    .logfmt
                    .layout(line, values, |line| logfmt::parse(line, false));
                if pairs.is_some_and(|layout| !layout.has_bare_words) {
                    pairs
                } else if let Some(layout) = self.access_log.layout(line, values) {
                    Some(layout)
                } else {
                    self.unpredicted.read(line, fields, |fields| {
                        syslog::parse(line, Certainty::Guess, fields)
                    })
                }
            }
            Format::Logfmt => self
                .logfmt
                .layout(line, &mut fields.values, |line| logfmt::parse(line, true)),
            Format::Clf => self.access_log.layout(line, &mut fields.values),
            Format::Syslog => self.unpredicted.read(line, fields, |fields| {
                syslog::parse(line, Certainty::Known, fields)
            }),
            Format::Csv => self
                .unpredicted
                .read(line, fields, |fields| stream.csv_header.parse(line, fields)),
            Format::Json | Format::Text => None,
        };
        if layout.is_none() {
            fields.clear();
            fields.values.push(Extent::new(0, line.len()));
        }
        let own_time = stream
            .time_in(line, layout, &fields.values, now)
            .or(event.time);
        // CSV comes in envelopes, which are never sifted.
        debug_assert!(
            fields.derived.is_empty() || stream.format == Format::Csv || Sieve::always_keeps(line),
            "the sieve could drop this line although a decoded value of it matches"
        );
        let found = FoundFields {
            shape: layout.map_or(&self.text, |layout| &layout.shape),
            values: &fields.values,
            derived: &fields.derived,
        };
        ParsedEvent { found, own_time }
    }
}

/// Takes the next event off the front of `lines`, passing over blank lines and taking note of
/// headers.
#[inline]
fn next_event<'a>(lines: &mut &'a [u8], stream: &mut Stream) -> Option<Envelope<'a>> {
    loop {
        match Envelope::take(lines) {
            Some(header) if header.is_header => {
                if stream.csv_header.text != header.text {
                    stream.csv_header = csv::Header::new(header.text);
                }
            }
            Some(event) => return Some(event),
            None => {
                let end = memchr::memchr(b'\n', lines)?;
                let line = &lines[..end];
                *lines = &lines[end + 1..];
                if !line.trim_ascii_start().is_empty() {
                    return Some(Envelope::event(
                        line.strip_suffix(b"\r").unwrap_or(line),
                        None,
                    ));
                }
            }
        }
    }
}
