//! JSON escapes only the first 32 control characters, and a terminal obeys others too.

use std::io::{self, Write};

use crate::text::terminal::steers;

/// A writer that escapes the others. Each write must hold whole characters.
pub struct TerminalSafeJson<W>(pub W);

impl<W: Write> Write for TerminalSafeJson<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let mut written = 0;
        // In UTF-8, they all start with one of these.
        for at in memchr::memchr3_iter(0x7f, 0xc2, 0xe2, json) {
            if let Some(character) = first_character(&json[at..])
                && steers(character)
            {
                self.0.write_all(&json[written..at])?;
                write!(self.0, "\\u{:04x}", u32::from(character))?;
                written = at + character.len_utf8();
            }
        }
        self.0.write_all(&json[written..])?;
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Decodes the character that `bytes` start with, if it takes three bytes at most.
fn first_character(bytes: &[u8]) -> Option<char> {
    let head = &bytes[..bytes.len().min(3)];
    head.utf8_chunks().next()?.valid().chars().next()
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    TerminalSafeJson(io::stdout()).write_all((serde_json::to_string(value)? + "\n").as_bytes())
}
