//! Cuts a stream of bytes into the texts of events, in bounded memory.

mod decode;
mod split;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use self::decode::Decoding;
use self::split::{Splitter, Unfinished};

pub const DEFAULT_MAX_LINE: usize = 1 << 20;

/// Takes one or more whole lines, each with its `\n`.
pub type Sink<'a> = dyn FnMut(&[u8]) + 'a;

/// How to find the events in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Framing {
    pub max_line: usize,
    pub encoding: &'static Encoding,
}

impl Default for Framing {
    fn default() -> Self {
        Self { max_line: DEFAULT_MAX_LINE, encoding: UTF_8 }
    }
}

/// Gives the same events however the stream is split into pieces.
pub struct Framer {
    framing: Arc<Framing>,
    pub(super) held: Held,
    truncated: u64,
}

/// What has been read and not yet given out. Saved with an offset, it makes any offset a boundary between events.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Held {
    decoding: Decoding,
    line: Unfinished,
}

impl Held {
    pub fn bytes(&self) -> usize {
        self.line.partial.len()
    }
}

impl Framer {
    pub fn new(framing: &Arc<Framing>) -> Framer {
        Framer { framing: Arc::clone(framing), held: Held::default(), truncated: 0 }
    }

    /// A new framer for the rest of a stream that began with `head` and has got as far as `tail`. It starts at the
    /// next line.
    pub(super) fn resuming(&self, head: &[u8], tail: &[u8]) -> Framer {
        let mut framer = Framer::new(&self.framing);
        (framer.held.decoding, framer.held.line.skipping) = Decoding::resuming(self.framing.encoding, head, tail);
        framer
    }

    pub fn push(&mut self, bytes: &[u8], sink: &mut Sink) {
        let Held { decoding, line } = &mut self.held;
        let mut splitter = Splitter { max_line: self.framing.max_line.max(1), line, truncated: &mut self.truncated };
        decoding.push(self.framing.encoding, bytes, &mut |text| splitter.push(text, sink));
    }

    /// Gives out all that it holds, such as a last line that has no newline.
    pub fn flush(&mut self, sink: &mut Sink) {
        let Held { decoding, line } = &mut self.held;
        let mut splitter = Splitter { max_line: self.framing.max_line.max(1), line, truncated: &mut self.truncated };
        decoding.flush(self.framing.encoding, &mut |text| splitter.push(text, sink));
        splitter.flush(sink);
    }

    /// Gives out what `other`, at the same point of the same stream, no longer holds.
    pub(super) fn flush_like(&mut self, other: &Framer, sink: &mut Sink) {
        if other.held.bytes() == 0 {
            self.flush(sink);
        }
    }

    pub(super) fn holds_a_line(&self) -> bool {
        self.held.bytes() > 0
    }

    /// Whether what it holds is plainly not all there: a JSON object that is not closed.
    pub(super) fn is_mid_record(&self) -> bool {
        let line = self.held.line.partial.trim_ascii();
        line.starts_with(b"{") && !line.ends_with(b"}")
    }

    /// How many lines were cut since the last call.
    pub fn take_truncated(&mut self) -> u64 {
        std::mem::take(&mut self.truncated)
    }
}
