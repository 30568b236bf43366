//! The text of an open file, whether it is plain or an archive.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::limits::MAX_UNPACKED_BYTES;
use super::position::{HEAD_BYTES, TAIL_BYTES};
use crate::ingest::archive::{Archive, ByteStream, decompressed, has_archive_name};

const MEASURE_BUFFER_BYTES: usize = 64 * 1024;

pub(super) struct FileText {
    file: File,
    /// An archive is unpacked as it is read, so it needs no disk space.
    unpacker: Option<Box<Unpacker>>,
}

/// Serves the reads that following a file makes: of its head, and onward from just before the last
/// read's end. Any other read starts again from the archive's beginning.
#[derive(Default)]
struct Unpacker {
    head: Option<Vec<u8>>,
    decoder: Option<ByteStream>,
    /// The number of bytes that the decoder has given.
    offset: u64,
    /// The last of those bytes.
    tail: Vec<u8>,
}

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

impl FileText {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: File::open(path)?,
            unpacker: has_archive_name(path).then(Box::default),
        })
    }

    pub fn is_archive(&self) -> bool {
        self.unpacker.is_some()
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.file.metadata()
    }

    /// Fills the buffer, unless the text ends first.
    pub fn read_at<'a>(&mut self, buffer: &'a mut [u8], offset: u64) -> io::Result<&'a [u8]> {
        let filled = match &mut self.unpacker {
            Some(unpacker) => unpacker.read_at(&self.file, buffer, offset)?,
            None => fill(buffer, |rest, filled| {
                self.file.read_at(rest, offset + filled as u64)
            })?,
        };
        Ok(&buffer[..filled])
    }

    /// Measures the text. For an archive this unpacks all of it, as only the checksum at its end
    /// shows that the text before is sound.
    pub fn extent(&self) -> io::Result<TextLength> {
        if self.unpacker.is_none() {
            return Ok(TextLength {
                len: self.file.metadata()?.len(),
                damage: None,
            });
        }
        let mut lines_end = 0;
        Ok(match measure(&self.file, &mut lines_end) {
            Ok(len) => TextLength { len, damage: None },
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => TextLength {
                len: lines_end,
                damage: Some(Damage::CutShort),
            },
            Err(error) if error.raw_os_error().is_some() => return Err(error),
            Err(error) => TextLength {
                len: 0,
                damage: Some(Damage::Broken(error.to_string())),
            },
        })
    }

    /// Returns whether this is a gzip file whose trailer gives `len` as its text's length, modulo
    /// 2^32 (RFC 1952, ISIZE).
    pub fn declares_len(&self, len: u64) -> bool {
        let mut magic = [0; 2];
        let mut size = [0; 4];
        let mut read = || {
            self.file.read_exact_at(&mut magic, 0)?;
            self.file
                .read_exact_at(&mut size, self.file.metadata()?.len().saturating_sub(4))
        };
        read().is_ok()
            && Archive::of(&magic) == Some(Archive::Gzip)
            && u32::from_le_bytes(size) == len as u32
    }
}

impl Unpacker {
    fn read_at(&mut self, file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset != 0 || buffer.len() > HEAD_BYTES {
            return self.read_on(file, buffer, offset);
        }
        if self.head.is_none() {
            let mut head = vec![0; HEAD_BYTES];
            let len = self.read_on(file, &mut head, 0)?;
            head.truncate(len);
            self.head = Some(head);
        }
        self.head.as_deref().unwrap_or_default().read(buffer)
    }

    fn read_on(&mut self, file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        // After an error the decoder is dropped, since how far it got is not known.
        let mut decoder = match self.decoder.take() {
            Some(decoder) if offset + self.tail.len() as u64 >= self.offset => decoder,
            _ => {
                self.offset = 0;
                self.tail.clear();
                decode_from_start(file)?
            }
        };
        if offset > self.offset {
            self.tail.clear();
            let mut unwanted = decoder.by_ref().take(offset - self.offset);
            match io::copy(&mut unwanted, &mut io::sink()) {
                Ok(skipped) => self.offset += skipped,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(0),
                Err(error) => return Err(error),
            }
        }
        let repeated = self.offset.saturating_sub(offset) as usize;
        let from_tail = (&self.tail[self.tail.len() - repeated..]).read(buffer)?;
        let unpacked = fill(&mut buffer[from_tail..], |rest, _| decoder.read(rest))?;

        let new = &buffer[from_tail..from_tail + unpacked];
        self.tail
            .extend_from_slice(&new[new.len().saturating_sub(TAIL_BYTES)..]);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        self.offset += unpacked as u64;
        self.decoder = Some(decoder);
        Ok(from_tail + unpacked)
    }
}

/// Reads a file without moving its own offset, which all clones of its handle share. Two decoders
/// of one file would otherwise move each other's place.
struct OffsetReader {
    file: File,
    offset: u64,
}

impl Read for OffsetReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read_at(buffer, self.offset)?;
        self.offset += len as u64;
        Ok(len)
    }
}

fn decode_from_start(file: &File) -> io::Result<ByteStream> {
    let file = file.try_clone()?;
    decompressed(Box::new(OffsetReader { file, offset: 0 }))
}

/// Returns the length of an archive's text, and keeps `lines_end` at the end of the last whole line
/// so far.
fn measure(file: &File, lines_end: &mut u64) -> io::Result<u64> {
    let mut decoder = decode_from_start(file)?;
    let mut buffer = vec![0; MEASURE_BUFFER_BYTES];
    let mut len = 0;
    while len <= MAX_UNPACKED_BYTES {
        let unpacked = decoder.read(&mut buffer)?;
        if unpacked == 0 {
            return Ok(len);
        }
        if let Some(newline) = memchr::memrchr(b'\n', &buffer[..unpacked]) {
            *lines_end = len + newline as u64 + 1;
        }
        len += unpacked as u64;
    }
    Err(io::Error::other(format!(
        "it unpacks to more than {} GiB",
        MAX_UNPACKED_BYTES >> 30
    )))
}

/// Calls `read` with the rest of the buffer and the bytes so far, until it is full or the text
/// ends.
fn fill(
    buffer: &mut [u8],
    mut read: impl FnMut(&mut [u8], usize) -> io::Result<usize>,
) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match read(&mut buffer[filled..], filled) {
            Ok(0) => break,
            Ok(len) => filled += len,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
