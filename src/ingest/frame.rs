//! Cuts a stream of bytes into whole lines, in bounded memory.

use encoding_rs::{Decoder, Encoding, UTF_8};
use memchr::{memchr, memrchr};

const BOMS: [&[u8]; 3] = [b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"];

/// Takes one or more whole lines, each with its `\n`.
pub(super) type Sink<'a> = dyn FnMut(&[u8]) + 'a;

/// Gives the same lines however the stream is split into pieces.
///
/// A byte order mark is removed, and UTF-16 that has one is decoded. NULs at the start of a line are skipped: they are
/// the hole that truncation leaves when the writer does not append. A line over the limit is cut.
pub(super) struct Framer {
    text: Text,
    lines: Splitter,
}

enum Text {
    /// The first bytes, which may yet turn out to be a byte order mark.
    Undecided(Vec<u8>),
    Utf8,
    Utf16(Decoder),
}

impl Text {
    /// For a stream that begins with `head`, with the length of its byte order mark.
    fn of(head: &[u8]) -> (Text, usize) {
        match Encoding::for_bom(head) {
            Some((encoding, len)) if encoding != UTF_8 => {
                (Text::Utf16(encoding.new_decoder_without_bom_handling()), len)
            }
            bom => (Text::Utf8, bom.map_or(0, |(_, len)| len)),
        }
    }
}

impl Framer {
    pub fn new(max_line: usize) -> Framer {
        let lines = Splitter { max_line: max_line.max(1), partial: Vec::new(), skipping: false, truncated: 0 };
        Framer { text: Text::Undecided(Vec::new()), lines }
    }

    /// For the rest of a stream that began with `head` and has got as far as `tail`. Starts at the next line.
    pub fn resuming(max_line: usize, head: &[u8], tail: &[u8]) -> Framer {
        let mut framer = Framer::new(max_line);
        if !tail.is_empty() {
            let (text, bom) = Text::of(head);
            let newline: &[u8] = if head.starts_with(b"\xFF\xFE") { b"\n\0" } else { b"\n" };
            framer.lines.skipping = !tail.ends_with(newline) && head.len() > bom;
            framer.text = text;
        }
        framer
    }

    pub fn push(&mut self, bytes: &[u8], sink: &mut Sink) {
        match &mut self.text {
            Text::Utf8 => self.lines.push(bytes, sink),
            Text::Utf16(decoder) => {
                let mut decoded = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
                let _ = decoder.decode_to_string(bytes, &mut decoded, false);
                self.lines.push(decoded.as_bytes(), sink);
            }
            Text::Undecided(held) => {
                held.extend_from_slice(bytes);
                if !BOMS.iter().any(|bom| held.len() < bom.len() && bom.starts_with(held)) {
                    let held = std::mem::take(held);
                    let bom;
                    (self.text, bom) = Text::of(&held);
                    self.push(&held[bom..], sink);
                }
            }
        }
    }

    /// Gives out a last line that has no newline.
    pub fn flush(&mut self, sink: &mut Sink) {
        if !self.lines.partial.is_empty() {
            self.lines.give_partial(sink);
        }
    }

    /// How many lines were cut since the last call.
    pub fn take_truncated(&mut self) -> u64 {
        std::mem::take(&mut self.lines.truncated)
    }
}

struct Splitter {
    max_line: usize,
    /// The start of a line whose newline has not come.
    partial: Vec<u8>,
    /// Whether the rest of the current line is unwanted.
    skipping: bool,
    truncated: u64,
}

impl Splitter {
    fn push(&mut self, mut bytes: &[u8], sink: &mut Sink) {
        while !bytes.is_empty() {
            let used = if self.skipping {
                let end = memchr(b'\n', bytes);
                self.skipping = end.is_none();
                end.map_or(bytes.len(), |end| end + 1)
            } else if !self.partial.is_empty() {
                self.extend_partial(bytes, sink)
            } else if bytes[0] == 0 {
                bytes.iter().take_while(|&&byte| byte == 0).count()
            } else if let whole @ [_, ..] = self.whole_lines(bytes) {
                sink(whole);
                whole.len()
            } else {
                self.extend_partial(bytes, sink)
            };
            bytes = &bytes[used..];
        }
    }

    /// The lines at the start that can be given out just as they are.
    fn whole_lines<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let mut end: usize = 0;
        // No line that ends within this window is too long, so only the window's last newline need be found.
        while let window = &bytes[end..bytes.len().min(end.saturating_add(self.max_line).saturating_add(1))]
            && !window.starts_with(&[0])
        {
            let hole = memchr::memchr_iter(0, window).find(|&at| window[at - 1] == b'\n');
            let Some(last) = memrchr(b'\n', &window[..hole.unwrap_or(window.len())]) else { break };
            end += last + 1;
        }
        &bytes[..end]
    }

    /// Returns how many bytes it used.
    fn extend_partial(&mut self, bytes: &[u8], sink: &mut Sink) -> usize {
        let room = self.max_line - self.partial.len();
        let newline = memchr(b'\n', bytes);
        let piece = &bytes[..newline.unwrap_or(bytes.len())];
        self.partial.extend_from_slice(&piece[..piece.len().min(room)]);
        if let Some(&first_dropped) = piece.get(room) {
            self.drop_split_character(first_dropped);
            self.truncated += 1;
            self.skipping = newline.is_none();
        }
        if newline.is_some() || self.skipping {
            self.give_partial(sink);
        }
        piece.len() + usize::from(newline.is_some())
    }

    fn drop_split_character(&mut self, first_dropped: u8) {
        let continues = |byte: &u8| byte & 0xC0 == 0x80;
        if continues(&first_dropped)
            && let Some(from_end) = self.partial.iter().rev().take(3).position(|byte| !continues(byte))
        {
            self.partial.truncate(self.partial.len() - from_end - 1);
        }
    }

    fn give_partial(&mut self, sink: &mut Sink) {
        // Taking it frees the space, which one long line would otherwise hold for the file's lifetime.
        let mut line = std::mem::take(&mut self.partial);
        line.push(b'\n');
        sink(&line);
    }
}

#[cfg(test)]
mod tests {
    use super::Framer;

    /// With lines of at most 5 bytes, and the input in pieces of every size.
    #[track_caller]
    fn check(input: &[u8], expected: &str, truncated: u64) {
        for size in 1..=input.len() {
            let (mut framer, mut out) = (Framer::new(5), String::new());
            let mut sink = |lines: &[u8]| {
                assert!(lines.ends_with(b"\n"));
                out += &String::from_utf8_lossy(lines);
            };
            input.chunks(size).for_each(|piece| framer.push(piece, &mut sink));
            framer.flush(&mut sink);
            assert_eq!((out.as_str(), framer.take_truncated()), (expected, truncated), "in pieces of {size}");
        }
    }

    #[test]
    fn lines_come_out_whole() {
        check(b"a\r\n\nbc\n12345\nlast", "a\r\n\nbc\n12345\nlast\n", 0);
    }

    #[test]
    fn long_lines_are_cut_between_characters() {
        check(b"a\n123456\nb\n1234567890123", "a\n12345\nb\n12345\n", 2);
        check("123日本\n12日本\n".as_bytes(), "123\n12日\n", 2);
    }

    #[test]
    fn holes_are_skipped() {
        check(b"\0\0\0\0\0\0\0a\nb\n\0\0c\0d\n\0", "a\nb\nc\0d\n", 0);
    }

    #[test]
    fn byte_order_marks_choose_the_encoding() {
        check(b"\xEF\xBB\xBFa\n", "a\n", 0);
        check(b"\xFF\xFE\xE9\0\n\0b\0", "é\nb\n", 0);
        check(b"\xFE\xFF\0\xE9\0\n", "é\n", 0);
        check(b"\xEFa\n", "\u{FFFD}a\n", 0);
    }
}
