//! Which file, and how far into it.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

const HEAD_BYTES: usize = 1024;
const TAIL_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct FileId {
    device: u64,
    inode: u64,
    /// Tells apart the files that have had one inode, where the file system records it.
    created: Option<SystemTime>,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> FileId {
        FileId {
            device: metadata.dev(),
            inode: metadata.ino(),
            created: metadata.created().ok().filter(is_after_epoch),
        }
    }

    pub fn inode(self) -> u64 {
        self.inode
    }

    /// Whether this is the file that had the id `earlier`. A volume gets a new device number when it is mounted again.
    pub fn was(self, earlier: FileId) -> bool {
        FileId { device: earlier.device, ..self } == earlier
    }
}

/// An offset, with enough of the content to know it again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub offset: u64,
    /// The file's first bytes, which may reach past the offset.
    pub head: Vec<u8>,
    /// The bytes just before the offset.
    pub tail: Vec<u8>,
}

impl Position {
    pub fn at(file: &File, offset: u64) -> io::Result<Position> {
        let tail_len = offset.min(TAIL_BYTES as u64);
        let (mut head, mut tail) = (vec![0; offset.min(HEAD_BYTES as u64) as usize], vec![0; tail_len as usize]);
        file.read_exact_at(&mut head, 0)?;
        file.read_exact_at(&mut tail, offset - tail_len)?;
        Ok(Position { offset, head, tail })
    }

    /// Whether `file` holds the content that this position was reached in, as far as both go.
    pub fn agrees_with(&self, file: &File) -> io::Result<bool> {
        let mut buffer = [0; HEAD_BYTES];
        Ok(agree(&self.head, read_at(file, &mut buffer, 0)?)
            && agree(&self.tail, read_at(file, &mut buffer, self.offset - self.tail.len() as u64)?))
    }

    /// Whether `file` holds that content, and all of it.
    pub fn is_in(&self, file: &File) -> io::Result<bool> {
        Ok(file.metadata()?.len() >= self.offset.max(self.head.len() as u64) && self.agrees_with(file)?)
    }

    /// Reads on by at most `len` bytes. Gives `None` if the content before the offset has changed.
    pub fn advance<'a>(&mut self, file: &File, len: usize, buffer: &'a mut Vec<u8>) -> io::Result<Option<&'a [u8]>> {
        let mut head = [0; HEAD_BYTES];
        let head = read_at(file, &mut head, 0)?;
        // The tail comes in the same read as the new bytes, so that no truncation can fall between the two.
        let wanted = self.tail.len() + len;
        buffer.resize(buffer.len().max(wanted), 0);
        let bytes = read_at(file, &mut buffer[..wanted], self.offset - self.tail.len() as u64)?;
        let unchanged = head.starts_with(&self.head) && (self.offset > 0 || agree(head, bytes));
        let Some(new) = bytes.strip_prefix(self.tail.as_slice()).filter(|_| unchanged) else { return Ok(None) };

        head.clone_into(&mut self.head);
        bytes[bytes.len().saturating_sub(TAIL_BYTES)..].clone_into(&mut self.tail);
        self.offset += new.len() as u64;
        Ok(Some(new))
    }
}

/// Earlier times are placeholders, and cannot be saved.
pub(super) fn is_after_epoch(time: &SystemTime) -> bool {
    *time >= SystemTime::UNIX_EPOCH
}

fn agree(a: &[u8], b: &[u8]) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

/// Fills the buffer, unless the file ends first.
fn read_at<'a>(file: &File, buffer: &'a mut [u8], offset: u64) -> io::Result<&'a [u8]> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(len) => filled += len,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(&buffer[..filled])
}
