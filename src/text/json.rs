//! The full JSON parser. It gives the position of each value, which a JSON library does not, and
//! accepts invalid UTF-8 and control characters inside strings.

use super::value::{ParsedLine, ValueKind};
use crate::column::unescape;
use crate::simd::find_byte;

/// A line nested deeper than this is kept as text.
pub const MAX_DEPTH: usize = 128;

/// Returns `None` unless the line is one object.
pub fn parse(line: &[u8]) -> Option<ParsedLine> {
    if !line.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    parse_object_or_array(line)
}

/// Parses one object or array. The names in an array start with its indexes, as in `[0].x`.
pub fn parse_object_or_array(line: &[u8]) -> Option<ParsedLine> {
    let mut reader = JsonReader {
        line,
        at: 0,
        path: Vec::with_capacity(64),
        parsed: ParsedLine::default(),
    };
    if !matches!(reader.peek(), Some(b'{' | b'[')) {
        return None;
    }
    reader.value(0)?;
    reader.peek().is_none().then_some(reader.parsed)
}

/// Its methods that read return `None` where the text is not JSON.
struct JsonReader<'a> {
    line: &'a [u8],
    at: usize,
    /// The flattened name of the value being read.
    path: Vec<u8>,
    parsed: ParsedLine,
}

impl JsonReader<'_> {
    /// Skips white space, and returns the next byte.
    fn peek(&mut self) -> Option<u8> {
        self.at = self.line.len() - self.line[self.at..].trim_ascii_start().len();
        self.line.get(self.at).copied()
    }

    /// Takes the next byte if it is `byte`, and returns whether it was.
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.eat(b'{') {
            self.members(depth)?;
        } else if self.eat(b'[') {
            self.items(b']', depth, |reader, index| {
                reader.path.push(b'[');
                reader
                    .path
                    .extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
                reader.path.push(b']');
                Some(())
            })?;
        } else if self.eat(b'"') {
            self.at = self
                .parsed
                .read(self.line, self.at, ValueKind::Quoted, &self.path)?
                + 1;
        } else {
            // A line holds no newline, so `ValueKind::Scalar` does not spend time looking for one.
            // A field's value may.
            let rest = &self.line[self.at..];
            let end = self.at + find_byte(rest, [b'\n', b',']).unwrap_or(rest.len());
            self.at =
                self.parsed
                    .read(&self.line[..end], self.at, ValueKind::Scalar, &self.path)?;
        }
        Some(())
    }

    fn require(&mut self, byte: u8) -> Option<()> {
        if self.eat(byte) { Some(()) } else { None }
    }

    fn members(&mut self, depth: usize) -> Option<()> {
        self.items(b'}', depth, |reader, _| {
            reader.require(b'"')?;
            let rest = &reader.line[reader.at..];
            let key = &rest[..ValueKind::Quoted.measure(rest)?];
            if depth > 0 {
                reader.path.push(b'.');
            }
            unescape(key, &mut reader.path);
            reader.at += key.len() + 1;
            reader.require(b':')
        })
    }

    /// Reads values up to `close`. `name` reads what comes before each one, and extends the path.
    fn items(
        &mut self,
        close: u8,
        depth: usize,
        name: impl Fn(&mut Self, usize) -> Option<()>,
    ) -> Option<()> {
        let parent = self.path.len();
        let mut index = 0;
        while !self.eat(close) {
            if index > 0 {
                self.require(b',')?;
            }
            name(self, index)?;
            self.value(depth + 1)?;
            self.path.truncate(parent);
            index += 1;
        }
        Some(())
    }
}
