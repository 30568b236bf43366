//! The full JSON parser. It gives the position of each value, which a JSON library does not, and
//! accepts invalid UTF-8 and control characters inside strings.

use super::value::{Kind, Parsed};
use crate::store::{find_byte, unescape};

/// A line nested deeper than this is kept as text.
pub const MAX_DEPTH: usize = 128;

/// `None` unless the line is one object.
pub fn parse(line: &[u8]) -> Option<Parsed> {
    parse_object_or_array(Some(line).filter(|line| line.trim_ascii_start().starts_with(b"{"))?)
}

/// The names in an array start with its indexes, as in `[0].x`.
pub fn parse_object_or_array(line: &[u8]) -> Option<Parsed> {
    let mut reader = Reader {
        line,
        at: 0,
        path: Vec::with_capacity(64),
        parsed: Parsed::default(),
    };
    reader.peek().filter(|first| b"{[".contains(first))?;
    reader.value(0)?;
    reader.peek().is_none().then_some(reader.parsed)
}

struct Reader<'a> {
    line: &'a [u8],
    at: usize,
    /// The flattened name of the value being read.
    path: Vec<u8>,
    parsed: Parsed,
}

impl Reader<'_> {
    fn peek(&mut self) -> Option<u8> {
        self.at = self.line.len() - self.line[self.at..].trim_ascii_start().len();
        self.line.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        } else if self.eat(b'{') {
            self.members(depth)?;
        } else if self.eat(b'[') {
            self.items(b']', depth, |reader, index| {
                reader.path.extend(
                    b"[".iter()
                        .chain(itoa::Buffer::new().format(index).as_bytes())
                        .chain(b"]"),
                );
                Some(())
            })?;
        } else if self.eat(b'"') {
            self.at = self
                .parsed
                .read(self.line, self.at, Kind::Quoted, &self.path)?
                + 1;
        } else {
            // A line holds no newline, so `Kind::Scalar` does not spend time looking for one. A
            // field's value may.
            let rest = &self.line[self.at..];
            let end = self.at + find_byte(rest, [b'\n', b',']).unwrap_or(rest.len());
            self.at = self
                .parsed
                .read(&self.line[..end], self.at, Kind::Scalar, &self.path)?;
        }
        Some(())
    }

    fn members(&mut self, depth: usize) -> Option<()> {
        self.items(b'}', depth, |reader, _| {
            reader.eat(b'"').then_some(())?;
            let rest = &reader.line[reader.at..];
            let key = &rest[..Kind::Quoted.measure(rest)?];
            reader.path.extend((depth > 0).then_some(b'.'));
            unescape(key, &mut reader.path);
            reader.at += key.len() + 1;
            reader.eat(b':').then_some(())
        })
    }

    /// Reads values up to `close`. `name` reads what comes before each one, and extends the path.
    fn items(
        &mut self,
        close: u8,
        depth: usize,
        name: impl Fn(&mut Self, usize) -> Option<()>,
    ) -> Option<()> {
        let (parent, mut index) = (self.path.len(), 0);
        while !self.eat(close) {
            (index == 0 || self.eat(b',')).then_some(())?;
            name(self, index)?;
            self.value(depth + 1)?;
            self.path.truncate(parent);
            index += 1;
        }
        Some(())
    }
}
