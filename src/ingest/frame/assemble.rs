//! Makes events of lines: wrappers come off first, then lines are joined, stream by stream.

use super::multiline::Stage;
use super::wrapper::{Piece, unwrap};
use super::{Framing, Sink};
use crate::ingest::envelope::Envelope;
use crate::ingest::format::csv;

/// A file that starts with this many lines without a wrapper is not searched for one again.
const PLAIN_PROOF: u8 = 16;
/// A quote that is never closed swallows no more lines than this.
const MAX_CSV_LINES: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub is_wrapped: bool,
    pub plain_lines: u8,
    pub csv_header: Option<Vec<u8>>,
    /// For each stream, the parts so far of a line.
    pub parts: [Pending; 2],
    /// For each stream, the lines so far of an event.
    pub events: [Pending; 2],
}

#[derive(Clone, Debug, Default)]
pub struct Pending {
    pub text: Vec<u8>,
    /// The wrapper's times, for the first piece and the last.
    pub time: Option<i64>,
    pub last_time: Option<i64>,
    pub lines: usize,
    pub stage: Stage,
    pub is_cut: bool,
}

impl Pending {
    fn add(&mut self, text: &[u8], time: Option<i64>, max_bytes: usize) {
        (self.time, self.last_time) = (self.time.or(time), time);
        if !self.is_cut {
            let room = max_bytes.saturating_sub(self.text.len());
            self.text.extend_from_slice(&text[..text.len().min(room)]);
            self.is_cut = text.len() > room;
        }
    }
}

impl Assembly {
    pub fn unwrapped() -> Self {
        Self {
            plain_lines: PLAIN_PROOF,
            ..Self::default()
        }
    }

    pub fn is_unwrapped(&self) -> bool {
        self.plain_lines >= PLAIN_PROOF
    }

    pub fn bytes(&self) -> usize {
        self.parts
            .iter()
            .chain(&self.events)
            .map(|pending| pending.text.len())
            .sum()
    }

    pub fn holds_part_of_a_line(&self) -> bool {
        self.parts.iter().any(|part| !part.text.is_empty())
    }
}

pub(super) struct Assembler<'a> {
    framing: &'a Framing,
    state: &'a mut Assembly,
    out: Vec<u8>,
    pub truncated: u64,
}

impl<'a> Assembler<'a> {
    pub fn new(framing: &'a Framing, state: &'a mut Assembly) -> Self {
        Self {
            framing,
            state,
            out: Vec::new(),
            truncated: 0,
        }
    }

    /// Takes whole lines.
    pub fn push(&mut self, mut lines: &[u8], sink: &mut Sink) {
        let joins = self.framing.is_csv || self.framing.multiline.is_some();
        while (joins || self.state.plain_lines < PLAIN_PROOF)
            && let Some(end) = memchr::memchr(b'\n', lines)
        {
            let (line, rest) = lines.split_at(end + 1);
            let text = without_return(&line[..end]);
            lines = rest;
            if let Some(piece) = (self.state.plain_lines < PLAIN_PROOF)
                .then(|| unwrap(text))
                .flatten()
            {
                self.state.is_wrapped = true;
                self.piece(piece);
                continue;
            }
            if !self.state.is_wrapped && !text.is_empty() {
                self.state.plain_lines = self.state.plain_lines.saturating_add(1);
            }
            if joins {
                self.line(0, text, None)
            } else {
                self.out.extend_from_slice(line)
            }
        }
        self.give(sink);
        if !lines.is_empty() {
            sink(lines);
        }
    }

    /// Ends the lines that are in parts, and then the events.
    pub fn flush(&mut self, sink: &mut Sink) {
        (0..2).for_each(|stream| self.end_line(stream));
        self.end_events(sink);
    }

    pub fn end_events(&mut self, sink: &mut Sink) {
        let second_is_older = self.state.events[1].time < self.state.events[0].time;
        [second_is_older, !second_is_older]
            .into_iter()
            .for_each(|stream| self.end_event(stream.into()));
        self.give(sink);
    }

    fn give(&mut self, sink: &mut Sink) {
        if !self.out.is_empty() {
            sink(&self.out);
            self.out.clear();
        }
    }

    fn piece(
        &mut self,
        Piece {
            stream,
            time,
            text,
            ends_line,
        }: Piece,
    ) {
        // The file is not idle while the other stream is busy, so here the wrapper's clock tells.
        let (other, timeout) = (
            1 - stream,
            self.framing
                .multiline
                .as_ref()
                .map(|multiline| multiline.timeout),
        );
        if let (Some(last), Some(timeout)) = (self.state.events[other].last_time, timeout)
            && i128::from(time) - i128::from(last) >= timeout.as_millis() as i128
            && self.state.parts[other].text.is_empty()
        {
            self.end_event(other);
        }
        let part = &mut self.state.parts[stream];
        if ends_line && part.time.is_none() {
            return self.line(stream, without_return(&text), Some(time));
        }
        part.add(&text, Some(time), self.framing.max_line);
        if ends_line {
            self.end_line(stream);
        }
    }

    fn end_line(&mut self, stream: usize) {
        let part = std::mem::take(&mut self.state.parts[stream]);
        self.truncated += u64::from(part.is_cut);
        if !part.text.is_empty() {
            self.line(stream, without_return(&part.text), part.time);
        }
    }

    fn line(&mut self, stream: usize, text: &[u8], time: Option<i64>) {
        let (stage, is_blank) = (
            self.state.events[stream].stage,
            text.trim_ascii().is_empty(),
        );
        match &self.framing.multiline {
            _ if is_blank && self.state.events[stream].lines == 0 => {}
            _ if self.framing.is_csv => {
                let delimiter = csv::delimiter(self.state.csv_header.as_deref().unwrap_or(text));
                let is_open =
                    csv::ends_in_quotes(text, delimiter, self.state.events[stream].lines > 0);
                self.append(stream, text, time, MAX_CSV_LINES);
                if !is_open || self.state.events[stream].lines >= MAX_CSV_LINES {
                    self.end_event(stream);
                }
            }
            Some(multiline) => {
                let (continues, stage) = if is_blank {
                    (true, stage)
                } else {
                    multiline.rule.continues(stage, text)
                };
                if !continues {
                    self.end_event(stream);
                }
                self.state.events[stream].stage = stage;
                self.append(stream, text, time, multiline.max_lines);
            }
            None => Envelope::event(text, time).write(&mut self.out),
        }
    }

    fn append(&mut self, stream: usize, text: &[u8], time: Option<i64>, max_lines: usize) {
        let (event, is_blank) = (&mut self.state.events[stream], text.trim_ascii().is_empty());
        event.is_cut |= event.lines >= max_lines && !is_blank;
        if event.lines > 0 && !event.is_cut && event.text.len() < self.framing.max_line {
            event.text.push(b'\n');
        }
        event.add(
            if is_blank && !self.framing.is_csv {
                b""
            } else {
                text
            },
            time,
            self.framing.max_line,
        );
        event.lines += usize::from(!is_blank);
    }

    fn end_event(&mut self, stream: usize) {
        let event = std::mem::take(&mut self.state.events[stream]);
        self.truncated += u64::from(event.is_cut);
        let text = &event.text[..event
            .text
            .iter()
            .rposition(|&byte| byte != b'\n')
            .map_or(0, |last| last + 1)];
        match &self.state.csv_header {
            _ if text.is_empty() || self.framing.is_csv && csv::holds_no_data(text) => return,
            None if self.framing.is_csv => return self.state.csv_header = Some(text.to_vec()),
            Some(first)
                if self.state.plain_lines < PLAIN_PROOF && csv::is_title_of(first, text) =>
            {
                return self.state.csv_header = Some(text.to_vec());
            }
            // As where files have been joined, or the writer has been restarted.
            Some(header) if header == text => return,
            // What is given out in one piece may be parsed apart from the rest.
            Some(header) if self.out.is_empty() => {
                Envelope {
                    text: header,
                    time: None,
                    is_header: true,
                }
                .write(&mut self.out);
            }
            _ => {}
        }
        Envelope::event(text, event.time).write(&mut self.out);
    }
}

fn without_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}
