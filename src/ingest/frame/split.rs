//! Cuts text into whole lines, in bounded memory.

use memchr::{memchr, memrchr};

use super::Sink;

#[derive(Clone, Debug, Default)]
pub struct Unfinished {
    /// The start of a line whose newline has not come.
    pub partial: Vec<u8>,
    /// Whether the rest of the current line is unwanted.
    pub skipping: bool,
    /// Whether that is because the line was given out before its newline came, and nothing has been
    /// dropped yet.
    pub given_early: bool,
}

/// NULs at the start of a line are skipped: they are the hole that truncation leaves when the
/// writer does not append. A line over the limit is cut. A CR ends a line only in text that no LF
/// ends, so a progress bar stays one line.
pub(super) struct Splitter<'a> {
    pub max_line: usize,
    pub line: &'a mut Unfinished,
    pub truncated: &'a mut u64,
}

impl Splitter<'_> {
    /// Gives out a line that has no newline. If more of it comes after all, it counts as cut, not
    /// as a second line.
    pub fn flush(&mut self, sink: &mut Sink) {
        self.give_lines_ended_by_returns(sink);
        if !self.line.partial.is_empty() {
            self.give_partial(sink);
            (self.line.skipping, self.line.given_early) = (true, true);
        }
    }

    pub fn push(&mut self, mut bytes: &[u8], sink: &mut Sink) {
        while !bytes.is_empty() {
            let used = if self.line.skipping {
                let end = memchr(b'\n', bytes);
                let drops_text = !bytes[..end.unwrap_or(bytes.len())].trim_ascii().is_empty();
                *self.truncated += u64::from(self.line.given_early && drops_text);
                self.line.given_early &= end.is_none() && !drops_text;
                self.line.skipping = end.is_none();
                end.map_or(bytes.len(), |end| end + 1)
            } else if !self.line.partial.is_empty() {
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
        // No line that ends within this window is too long, so only the window's last newline need
        // be found.
        while let window = &bytes[end..bytes
            .len()
            .min(end.saturating_add(self.max_line).saturating_add(1))]
            && !window.starts_with(&[0])
        {
            let hole = memchr::memchr_iter(0, window).find(|&at| window[at - 1] == b'\n');
            let Some(last) = memrchr(b'\n', &window[..hole.unwrap_or(window.len())]) else {
                break;
            };
            end += last + 1;
        }
        &bytes[..end]
    }

    /// Returns how many bytes it used.
    fn extend_partial(&mut self, bytes: &[u8], sink: &mut Sink) -> usize {
        let room = self.max_line.saturating_sub(self.line.partial.len());
        let newline = memchr(b'\n', bytes);
        let piece = &bytes[..newline.unwrap_or(bytes.len())];
        self.line
            .partial
            .extend_from_slice(&piece[..piece.len().min(room)]);
        if let Some(&first_dropped) = piece.get(room) {
            if self.give_lines_ended_by_returns(sink) {
                return room;
            }
            self.drop_split_character(first_dropped);
            *self.truncated += 1;
            self.line.skipping = newline.is_none();
        }
        if newline.is_some() || self.line.skipping {
            self.give_partial(sink);
        }
        piece.len() + usize::from(newline.is_some())
    }

    /// Says whether there were any.
    fn give_lines_ended_by_returns(&mut self, sink: &mut Sink) -> bool {
        let Some(last) = memrchr(b'\r', &self.line.partial) else {
            return false;
        };
        let mut lines = std::mem::take(&mut self.line.partial);
        lines[..=last]
            .iter_mut()
            .filter(|byte| **byte == b'\r')
            .for_each(|byte| *byte = b'\n');
        self.push(&lines, sink);
        true
    }

    fn drop_split_character(&mut self, first_dropped: u8) {
        let continues = |byte: &u8| byte & 0xC0 == 0x80;
        if continues(&first_dropped)
            && let Some(from_end) = self
                .line
                .partial
                .iter()
                .rev()
                .take(3)
                .position(|byte| !continues(byte))
        {
            self.line
                .partial
                .truncate(self.line.partial.len() - from_end - 1);
        }
    }

    fn give_partial(&mut self, sink: &mut Sink) {
        // Taking it frees the space, which one long line would otherwise hold for the file's
        // lifetime.
        let mut line = std::mem::take(&mut self.line.partial);
        line.push(b'\n');
        sink(&line);
    }
}
