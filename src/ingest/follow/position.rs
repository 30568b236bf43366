//! Which file, and how far into it.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use super::content::Content;

pub(super) const HEAD_BYTES: usize = 1024;
pub(super) const TAIL_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
    /// Tells apart the files that have had one inode, where the file system records it.
    pub created: Option<SystemTime>,
}

impl FileId {
    pub(super) fn of(metadata: &Metadata) -> FileId {
        let created = metadata.created().ok().filter(is_after_epoch);
        FileId {
            device: metadata.dev(),
            inode: metadata.ino(),
            created,
        }
    }

    /// What stays the same when a volume is mounted again, and gets a new device number.
    pub(super) fn on_any_device(self) -> FileId {
        FileId { device: 0, ..self }
    }
}

/// What shows that a file has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stat {
    /// On disk, so an archive's is not that of its text.
    pub len: u64,
    pub modified: Option<SystemTime>,
}

impl Stat {
    pub(super) fn of(metadata: &Metadata) -> Stat {
        Stat {
            len: metadata.len(),
            modified: metadata.modified().ok().filter(is_after_epoch),
        }
    }
}

/// An offset, with enough of the text to know it again.
#[derive(Clone, Debug, Default)]
pub struct Position {
    pub offset: u64,
    /// The text's first bytes, which may reach past the offset.
    pub head: Vec<u8>,
    /// The bytes just before the offset.
    pub tail: Vec<u8>,
}

impl Position {
    /// Fails if the text is shorter than `offset`.
    pub(super) fn at(content: &mut Content, offset: u64) -> io::Result<Position> {
        let head = content.read_at(&mut [0; HEAD_BYTES], 0)?.to_vec();
        let mut tail = vec![0; offset.min(TAIL_BYTES as u64) as usize];
        let tail_len = tail.len();
        if content.read_at(&mut tail, offset - tail_len as u64)?.len() < tail_len {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(Position { offset, head, tail })
    }

    fn tail_start(&self) -> u64 {
        self.offset - self.tail.len() as u64
    }

    /// Whether `content` is the text that this position was reached in, as far as both go.
    pub(super) fn agrees_with(&self, content: &mut Content) -> io::Result<bool> {
        let mut buffer = [0; HEAD_BYTES];
        Ok(agree(&self.head, content.read_at(&mut buffer, 0)?)
            && agree(
                &self.tail,
                content.read_at(&mut buffer[..self.tail.len()], self.tail_start())?,
            ))
    }

    /// Whether `content` is that text, and has all of it.
    pub(super) fn is_in(&self, content: &mut Content) -> io::Result<bool> {
        let mut buffer = [0; HEAD_BYTES];
        Ok(content.read_at(&mut buffer, 0)?.starts_with(&self.head)
            && content.read_at(&mut buffer[..self.tail.len()], self.tail_start())? == self.tail)
    }

    /// Reads on by at most `len` bytes. Gives `None` if the text before the offset has changed.
    pub(super) fn advance<'a>(
        &mut self,
        content: &mut Content,
        len: usize,
        buffer: &'a mut Vec<u8>,
    ) -> io::Result<Option<&'a [u8]>> {
        let mut head = [0; HEAD_BYTES];
        let head = content.read_at(&mut head, 0)?;
        if !head.starts_with(&self.head) {
            return Ok(None);
        }
        // The tail comes in the same read as the new bytes, so that no truncation can fall between
        // the two.
        let wanted = self.tail.len() + len;
        buffer.resize(buffer.len().max(wanted), 0);
        let bytes = content.read_at(&mut buffer[..wanted], self.tail_start())?;
        let Some(new) = bytes.strip_prefix(self.tail.as_slice()) else {
            return Ok(None);
        };
        if self.offset == 0 && !agree(head, bytes) {
            return Ok(None);
        }

        head.clone_into(&mut self.head);
        bytes[bytes.len().saturating_sub(TAIL_BYTES)..].clone_into(&mut self.tail);
        self.offset += new.len() as u64;
        Ok(Some(new))
    }
}

/// Earlier times are placeholders, and cannot be saved.
fn is_after_epoch(time: &SystemTime) -> bool {
    *time >= SystemTime::UNIX_EPOCH
}

/// Whether one is a start of the other.
pub(super) fn agree(one: &[u8], other: &[u8]) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
