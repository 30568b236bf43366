//! JSON escapes only the first 32 control characters, and a terminal obeys others too.

use std::io::{self, Write};

use crate::text::terminal::steers;

/// Escapes the others. Each write must hold whole characters.
pub struct Escaped<W>(pub W);

impl<W: Write> Write for Escaped<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let mut written = 0;
        // In UTF-8, they all start with one of these.
        for at in memchr::memchr3_iter(0x7f, 0xc2, 0xe2, json) {
            let head = json[at..json.len().min(at + 3)].utf8_chunks().next();
            if let Some(character) = head
                .and_then(|head| head.valid().chars().next())
                .filter(|&c| steers(c))
            {
                self.0.write_all(&json[written..at])?;
                write!(self.0, "\\u{:04x}", u32::from(character))?;
                written = at + character.len_utf8();
            }
        }
        self.0.write_all(&json[written..]).map(|()| json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    Escaped(io::stdout()).write_all((serde_json::to_string(value)? + "\n").as_bytes())
}
