//! Files or standard input as the events of one query, read as they are needed and never stored.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::file_scan::FileScan;
use super::read::Reader;
use super::{Format, Framing, Parsing, Sieve, Stream, StreamSettings};
use crate::engine::{ErrorKind, Events, Plan, RunError, Scan};
use crate::store::IndexSpec;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// How to make events of some files.
pub struct Files {
    pub(super) inputs: Vec<InputFile>,
    format: Format,
    pub framing: Framing,
    pub parsing: Parsing,
    /// The names have no `#`.
    tags: Vec<(String, String)>,
    /// The time of events that have none.
    pub now: i64,
    /// Whether blocks are sealed, with `indexes`, as the daemon's are.
    pub seals: bool,
    pub indexes: Vec<IndexSpec>,
    pub(super) sieve: Option<Sieve>,
    pub(super) truncated: AtomicU64,
    pub(super) bytes_read: AtomicU64,
    pub(super) warnings: Mutex<BTreeSet<String>>,
    /// The lines that the `parser` failed on, in the pass that found most.
    pub(super) skipped: AtomicU64,
}

pub(super) struct InputFile {
    pub path: PathBuf,
    /// What was read from a pipe.
    copy: Option<NamedTempFile>,
    /// The bytes that the first whole pass found. Later passes stop there, even if the file has
    /// grown.
    pub len: AtomicU64,
}

impl InputFile {
    pub fn open(&self, framing: &Arc<Framing>) -> io::Result<Reader> {
        if self.copy.is_none() && self.path == *STDIN {
            return Ok(Reader::stdin(framing));
        }
        Reader::open(
            self.path_to_read(),
            self.len.load(Ordering::Relaxed),
            framing,
        )
    }

    fn path_to_read(&self) -> &Path {
        match &self.copy {
            Some(copy) => copy.path(),
            None => &self.path,
        }
    }

    fn is_a_pipe(&self) -> bool {
        self.path == *STDIN || !self.path.is_file()
    }

    fn copy_to_a_file(&self) -> io::Result<NamedTempFile> {
        let mut copy = NamedTempFile::new()?;
        if self.path == *STDIN {
            io::copy(&mut io::stdin(), &mut copy)?;
        } else {
            io::copy(&mut File::open(&self.path)?, &mut copy)?;
        }
        Ok(copy)
    }
}

pub fn unreadable(path: &Path, cause: io::Error) -> RunError {
    RunError::new(
        ErrorKind::Io,
        format!("cannot read {}: {cause}", path.display()),
    )
}

impl Files {
    pub fn new(paths: Vec<PathBuf>, format: Format, tags: Vec<(String, String)>, now: i64) -> Self {
        let inputs = paths
            .into_iter()
            .map(|path| InputFile {
                path,
                copy: None,
                len: u64::MAX.into(),
            })
            .collect();
        Self {
            inputs,
            format,
            framing: Framing::default(),
            parsing: Parsing::default(),
            tags,
            now,
            seals: false,
            indexes: Vec::new(),
            sieve: None,
            truncated: AtomicU64::new(0),
            bytes_read: AtomicU64::new(0),
            warnings: Mutex::default(),
            skipped: AtomicU64::new(0),
        }
    }

    /// Copies what can be read only once to temporary files. Without this, there can be only one
    /// pass.
    pub fn make_repeatable(&mut self) -> Result<(), RunError> {
        for input in self.inputs.iter_mut().filter(|input| input.is_a_pipe()) {
            let copy = input
                .copy_to_a_file()
                .map_err(|cause| unreadable(&input.path, cause))?;
            input.copy = Some(copy);
        }
        Ok(())
    }

    /// Leaves out lines that `plan` is sure to drop. Its profile then counts only the others.
    pub fn sift_for(&mut self, plan: &Plan) {
        // A `parser` may make the text out of a line that does not spell it.
        if self.parsing.steps.is_none() {
            self.sieve = plan.required_text().and_then(Sieve::new);
        }
    }

    /// Undoes [`Self::sift_for`].
    pub fn stop_sifting(&mut self) {
        self.sieve = None;
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().map(|input| &*input.path)
    }

    /// Returns the files' size on disk, unless one of them is a pipe.
    pub fn size(&self) -> Option<u64> {
        let mut total = 0;
        for input in &self.inputs {
            let file = input.path_to_read().metadata().ok()?;
            if !file.is_file() {
                return None;
            }
            total += file.len();
        }
        Some(total)
    }

    /// Returns the bytes that all passes have read so far, before any decompression.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Returns the framing, with what the format adds to it.
    pub fn whole_framing(&self) -> Arc<Framing> {
        Arc::new(Framing {
            is_csv: self.format == Format::Csv,
            ..self.framing.clone()
        })
    }

    /// Returns what makes events of the lines of one file.
    pub fn stream(&self, path: &str) -> Stream {
        Stream::new(
            path,
            self.format,
            self.tags.iter().map(|(name, value)| (&**name, &**value)),
        )
        .with(&self.parsing)
    }

    /// Returns what was wrong with the lines so far.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().iter().cloned().collect()
    }

    /// Returns how many lines the `parser` has failed on.
    pub fn skipped(&self) -> u64 {
        self.skipped.load(Ordering::Relaxed)
    }

    /// Returns how many lines have been cut for their length.
    pub fn truncated(&self) -> u64 {
        self.truncated.load(Ordering::Relaxed)
    }
}

impl StreamSettings for &Files {
    fn stream_of(&self, _: usize, path: &str) -> Stream {
        self.stream(path)
    }
}

impl Events for Files {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(FileScan::new(self))
    }

    fn indexes(&self) -> &[IndexSpec] {
        &self.indexes
    }
}
