//! Files or standard input as the events of one query, read once and never stored.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::read::Reader;
use super::{Format, Parser, Stream};
use crate::engine::{Cursor, RunError, Scan};
use crate::store::{OpenBlock, Rows, Slice};

/// The path that stands for standard input.
pub const STDIN: &str = "-";
/// Keeps a block, and what steps make of it, inside a core's cache.
const BLOCK_BYTES: usize = 1024 * 1024;

/// How to make events of some files.
pub struct Files {
    pub paths: Vec<PathBuf>,
    pub format: Format,
    /// The names have no `#`.
    pub tags: Vec<(String, String)>,
    /// The time of events that have none.
    pub now: i64,
}

/// Workers take turns to read a chunk, and parse their chunks side by side.
pub struct FileScan<'a> {
    files: &'a Files,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    file: usize,
    reader: Option<Reader>,
    pieces: usize,
    /// The bytes read so far, which puts slices in order.
    position: u64,
    truncated: u64,
}

struct Chunk {
    file: usize,
    piece: usize,
    position: u64,
}

impl<'a> FileScan<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, progress: Mutex::default() }
    }

    /// How many lines have been cut for their length.
    pub fn truncated(&self) -> u64 {
        let progress = self.progress.lock();
        progress.truncated + progress.reader.as_ref().map_or(0, Reader::truncated)
    }

    fn read(&self, buffer: &mut Vec<u8>) -> Result<Option<Chunk>, RunError> {
        let progress = &mut *self.progress.lock();
        while let Some(path) = self.files.paths.get(progress.file) {
            let failed = |cause| RunError::new("io", format!("cannot read {}: {cause}", path.display()));
            let mut reader = match progress.reader.take() {
                Some(reader) => reader,
                None if path.as_os_str() == STDIN => Reader::stdin(),
                None => Reader::open(path).map_err(failed)?,
            };
            let has_lines = reader.next_chunk(buffer).map_err(failed);
            if has_lines != Ok(true) {
                progress.truncated += reader.truncated();
                progress.file = if has_lines.is_ok() { progress.file + 1 } else { usize::MAX };
                has_lines?;
                continue;
            }
            let chunk = Chunk { file: progress.file, piece: progress.pieces, position: progress.position };
            progress.reader = Some(reader);
            progress.pieces += 1;
            progress.position += buffer.len() as u64;
            return Ok(Some(chunk));
        }
        Ok(None)
    }
}

impl Scan for FileScan<'_> {
    fn pieces(&self) -> usize {
        usize::MAX
    }

    fn cursor(&self) -> Box<dyn Cursor + '_> {
        Box::new(FileCursor {
            scan: self,
            buffer: Vec::new(),
            parser: Parser::default(),
            stream: None,
            spare: Arc::default(),
        })
    }
}

struct FileCursor<'a> {
    scan: &'a FileScan<'a>,
    buffer: Vec<u8>,
    parser: Parser,
    /// With the number of its file.
    stream: Option<(usize, Stream)>,
    /// The last block, whose memory is used again once the query has let go of it.
    spare: Arc<OpenBlock>,
}

impl Cursor for FileCursor<'_> {
    fn next(&mut self, slices: &mut Vec<Slice>) -> Result<Option<usize>, RunError> {
        let Some(Chunk { file, piece, position }) = self.scan.read(&mut self.buffer)? else { return Ok(None) };
        let Files { paths, format, tags, now } = self.scan.files;
        self.stream.take_if(|(known, _)| *known != file);
        let (_, stream) = self.stream.get_or_insert_with(|| {
            let tags = tags.iter().map(|(name, value)| (&**name, &**value));
            (file, Stream::new(&paths[file].to_string_lossy(), *format, tags))
        });
        let mut lines = &self.buffer[..];
        while !lines.is_empty() {
            let position = position + (self.buffer.len() - lines.len()) as u64;
            let mut block = Arc::into_inner(std::mem::take(&mut self.spare)).unwrap_or_default();
            block.clear();
            let rows = Rows::All(self.parser.fill(&mut block, BLOCK_BYTES, &mut lines, stream, *now));
            self.spare = Arc::new(block);
            slices.push(Slice { block: self.spare.clone().into(), rows, position });
        }
        Ok(Some(piece))
    }
}
