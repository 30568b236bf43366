//! Unpacks an archive from end to end, a part at a time, to learn whether its text is sound and how
//! long it is.

use std::io::{self, ErrorKind, Read};

use super::limits::MAX_UNPACKED_BYTES;
use super::position::TAIL_BYTES;
use crate::ingest::archive::ByteStream;

const BUFFER_BYTES: usize = 64 * 1024;

/// How much text there is.
#[derive(Debug)]
pub(super) struct TextLength {
    /// In a damaged archive, this is as far as there are whole lines that can be trusted.
    pub len: u64,
    pub damage: Option<Damage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Damage {
    /// The archive ends early, as it does while it is being written.
    CutShort,
    /// It cannot be unpacked, for this reason.
    Broken(String),
}

impl TextLength {
    /// Returns what an error in unpacking means, where whole lines reach to `lines_end`. An error
    /// of the system is no damage, and is given back.
    pub fn after_error(error: io::Error, lines_end: u64) -> io::Result<Self> {
        if error.kind() == ErrorKind::UnexpectedEof {
            Ok(Self {
                len: lines_end,
                damage: Some(Damage::CutShort),
            })
        } else if error.raw_os_error().is_some() {
            Err(error)
        } else {
            Ok(Self {
                len: 0,
                damage: Some(Damage::Broken(error.to_string())),
            })
        }
    }
}

/// The last bytes of a text before some offset.
#[derive(Clone, Default)]
pub(super) struct Excerpt {
    pub end: u64,
    pub bytes: Vec<u8>,
}

impl Excerpt {
    /// Moves its end past `more`.
    pub fn extend(&mut self, more: &[u8]) {
        self.end += more.len() as u64;
        self.bytes
            .extend_from_slice(&more[more.len().saturating_sub(TAIL_BYTES)..]);
        self.bytes
            .drain(..self.bytes.len().saturating_sub(TAIL_BYTES));
    }

    /// Returns its bytes from `offset` on, unless it starts after that.
    pub fn bytes_from(&self, offset: u64) -> Option<&[u8]> {
        let len = self.end.saturating_sub(offset) as usize;
        Some(&self.bytes[self.bytes.len().checked_sub(len)?..])
    }
}

/// What a check has kept of the text, so that comparing it with other files needs no second pass.
#[derive(Default)]
pub(super) struct Excerpts {
    inner: Vec<Excerpt>,
    /// The end of the text, if the check got there.
    last: Option<Excerpt>,
}

impl Excerpts {
    /// Returns the `len` bytes at `offset`, or as many as the text has, if they were kept.
    pub fn get(&self, offset: u64, len: usize) -> Option<&[u8]> {
        let inner = self
            .inner
            .iter()
            .find_map(|excerpt| excerpt.bytes_from(offset)?.get(..len));
        inner.or_else(|| self.last.as_ref()?.bytes_from(offset))
    }
}

pub(super) struct ArchiveCheck {
    decoder: ByteStream,
    /// The end of the text so far.
    tail: Excerpt,
    /// The offset after the last newline so far.
    lines_end: u64,
    /// The offsets at which to take an excerpt.
    excerpt_ends: Vec<u64>,
    pub excerpts: Excerpts,
}

impl ArchiveCheck {
    pub fn new(decoder: ByteStream, excerpt_ends: Vec<u64>) -> Self {
        Self {
            decoder,
            tail: Excerpt::default(),
            lines_end: 0,
            excerpt_ends,
            excerpts: Excerpts::default(),
        }
    }

    /// Unpacks at most `budget` more bytes, and returns the result if that ends the check. Only the
    /// checksum at an archive's end shows that the text before is sound.
    pub fn advance(&mut self, budget: u64) -> io::Result<Option<TextLength>> {
        let length = match self.unpack_until(self.tail.end.saturating_add(budget)) {
            Ok(false) => return Ok(None),
            Ok(true) => TextLength {
                len: self.tail.end,
                damage: None,
            },
            Err(error) => TextLength::after_error(error, self.lines_end)?,
        };
        if !matches!(length.damage, Some(Damage::Broken(_))) {
            self.excerpts.last = Some(self.tail.clone());
        }
        Ok(Some(length))
    }

    /// Returns whether the text has ended before `limit`.
    fn unpack_until(&mut self, limit: u64) -> io::Result<bool> {
        let mut buffer = vec![0; BUFFER_BYTES];
        while self.tail.end < limit {
            let start = self.tail.end;
            let later_ends = self.excerpt_ends.iter().copied().filter(|&end| end > start);
            let stop = later_ends.fold(limit, u64::min);
            let wanted = (stop - start).min(BUFFER_BYTES as u64) as usize;
            let unpacked = self.decoder.read(&mut buffer[..wanted])?;
            if unpacked == 0 {
                return Ok(true);
            }
            if let Some(newline) = memchr::memrchr(b'\n', &buffer[..unpacked]) {
                self.lines_end = start + newline as u64 + 1;
            }
            self.tail.extend(&buffer[..unpacked]);
            if self.excerpt_ends.contains(&self.tail.end) {
                self.excerpts.inner.push(self.tail.clone());
            }
            if self.tail.end > MAX_UNPACKED_BYTES {
                let limit = MAX_UNPACKED_BYTES >> 30;
                return Err(io::Error::other(format!(
                    "it unpacks to more than {limit} GiB"
                )));
            }
        }
        Ok(false)
    }
}
