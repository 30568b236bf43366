//! Drops lines that a query cannot match, before they are parsed.

use memchr::memmem::Finder;
use memchr::{memchr, memchr2, memrchr};

/// After a chunk of which most lines pass, this many are not sifted.
const REST_CHUNKS: usize = 16;

/// Keeps the lines whose text or fields may hold a literal: those that spell it, and those with a
/// field that is not spelt as it reads, which takes an escape or a syslog priority.
#[derive(Clone)]
pub struct Sieve {
    literal: Finder<'static>,
    /// How many more chunks pass without being sifted.
    chunks_to_skip: usize,
    kept: Vec<u8>,
}

#[inline]
fn find_oddity(bytes: &[u8]) -> Option<usize> {
    memchr2(b'\\', b'<', bytes)
}

impl Sieve {
    /// Returns `None` for a literal that invalid UTF-8 could stand for.
    pub fn new(literal: &[u8]) -> Option<Self> {
        if literal.is_empty()
            || String::from_utf8_lossy(literal).contains(char::REPLACEMENT_CHARACTER)
        {
            return None;
        }
        Some(Self {
            literal: Finder::new(literal).into_owned(),
            chunks_to_skip: 0,
            kept: Vec::new(),
        })
    }

    /// Returns whether `line` is kept whatever the literal, as a field of it may be spelt otherwise
    /// than it reads.
    pub fn always_keeps(line: &[u8]) -> bool {
        find_oddity(line).is_some()
    }

    /// Returns the lines that may hold the literal. `lines` must be whole and plain, with no
    /// envelopes.
    pub fn sift<'a>(&'a mut self, lines: &'a [u8]) -> &'a [u8] {
        if self.chunks_to_skip > 0 {
            self.chunks_to_skip -= 1;
            return lines;
        }
        let next_literal = |from: usize| {
            self.literal
                .find(&lines[from..])
                .map_or(lines.len(), |at| from + at)
        };
        let next_oddity =
            |from: usize| find_oddity(&lines[from..]).map_or(lines.len(), |at| from + at);
        let mut literal = next_literal(0);
        let mut oddity = next_oddity(0);
        self.kept.clear();
        while let at = literal.min(oddity)
            && at < lines.len()
        {
            let start = memrchr(b'\n', &lines[..at]).map_or(0, |end| end + 1);
            let end = memchr(b'\n', &lines[at..]).map_or(lines.len(), |end| at + end + 1);
            self.kept.extend_from_slice(&lines[start..end]);
            if literal < end {
                literal = next_literal(end);
            }
            if oddity < end {
                oddity = next_oddity(end);
            }
        }
        if self.kept.len() * 2 > lines.len() {
            self.chunks_to_skip = REST_CHUNKS;
        }
        &self.kept
    }
}
