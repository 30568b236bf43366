//! One open file.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::position::{FileId, Position};
use super::rules::{self, AtEnd, Whereabouts};
use crate::ingest::archive::Archive;
use crate::ingest::frame::Framer;

/// Takes a file's path and whole lines from it.
pub(super) type Sink<'a> = dyn FnMut(&Arc<str>, &[u8]) + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stat {
    pub len: u64,
    pub modified: Option<SystemTime>,
    pub deleted: bool,
}

impl Stat {
    fn of(metadata: &Metadata) -> Stat {
        Stat { len: metadata.len(), modified: metadata.modified().ok(), deleted: metadata.nlink() == 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Log,
    /// Not read yet, because it may be a rotated copy of another file.
    Newcomer,
    /// Holds what a truncated file held, and is read in its place.
    Copy,
}

pub(super) enum Progress {
    Continued,
    /// What was read is no longer in the file.
    Truncated,
}

pub(super) struct OpenFile {
    pub path: Arc<str>,
    /// With links resolved, as it was when the file was opened.
    pub real_path: PathBuf,
    pub id: FileId,
    pub kind: Kind,
    pub handle: File,
    pub stat: Stat,
    pub position: Position,
    pub framer: Framer,
    /// How many times the content has been checked.
    pub checks: u64,
    /// The file as it was at the last of those.
    checked: Option<Stat>,
    /// When the last bytes were written, as of the last time that there were none left to read.
    caught_up_with: Option<SystemTime>,
    matched: bool,
    growth: u64,
    /// These two are set at the next poll, which has the time.
    changed_at: Option<Instant>,
    opened_at: Option<Instant>,
    failing: bool,
}

impl OpenFile {
    pub fn open(path: &Path, max_line: usize) -> io::Result<OpenFile> {
        let handle = File::open(path)?;
        let metadata = handle.metadata()?;
        Ok(OpenFile {
            path: path.to_string_lossy().into(),
            real_path: path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            id: FileId::of(&metadata),
            kind: Kind::Newcomer,
            handle,
            stat: Stat::of(&metadata),
            position: Position::default(),
            framer: Framer::new(max_line),
            checks: 0,
            checked: None,
            caught_up_with: None,
            matched: true,
            growth: 0,
            changed_at: None,
            opened_at: None,
            failing: false,
        })
    }

    /// Reads on from the first line that starts at or after `position`.
    pub fn resume(&mut self, position: Position, max_line: usize) {
        self.kind = Kind::Log;
        self.framer = Framer::resuming(max_line, &position.head, &position.tail);
        self.position = position;
        self.checked = None;
    }

    pub fn end(&self) -> io::Result<Position> {
        Position::at(&self.handle, self.stat.len)
    }

    pub fn measure(&mut self) {
        let stat = match self.handle.metadata() {
            Ok(metadata) => Stat::of(&metadata),
            // As on NFS, where a deleted file cannot be kept open.
            Err(_) => Stat { deleted: !self.matched, ..self.stat },
        };
        if stat.len != self.stat.len {
            self.growth = stat.len.abs_diff(self.stat.len);
        }
        if stat != self.stat {
            (self.stat, self.changed_at) = (stat, None);
        }
    }

    pub fn set_matched(&mut self, matched: bool) {
        if matched != self.matched {
            (self.matched, self.changed_at) = (matched, None);
        }
    }

    pub fn whereabouts(&self) -> Whereabouts {
        match (self.matched, self.stat.deleted) {
            (true, _) => Whereabouts::Matched,
            (false, false) => Whereabouts::Renamed,
            (false, true) => Whereabouts::Deleted,
        }
    }

    pub fn unread(&self) -> u64 {
        self.stat.len.saturating_sub(self.position.offset)
    }

    /// What was left unread when the content was last known to be intact.
    pub fn unread_when_checked(&self) -> u64 {
        self.checked.map_or(0, |stat| stat.len.saturating_sub(self.position.offset))
    }

    pub fn needs_check(&self) -> bool {
        self.kind != Kind::Newcomer && self.checked != Some(self.stat)
    }

    /// Whether another turn would get further.
    pub fn has_more(&self) -> bool {
        !self.failing && self.kind != Kind::Newcomer && (self.unread() > 0 || self.needs_check())
    }

    pub fn quiet(&mut self, now: Instant) -> Duration {
        now - *self.changed_at.get_or_insert(now)
    }

    pub fn age(&mut self, now: Instant) -> Duration {
        now - *self.opened_at.get_or_insert(now)
    }

    /// What to do, if there is nothing to read.
    pub fn at_end(&mut self, now: Instant) -> AtEnd {
        let quiet = self.quiet(now);
        let growth = if self.growth == 0 { self.stat.len } else { self.growth };
        if self.has_more() { AtEnd::Wait } else { rules::at_end(self.whereabouts(), quiet, self.stat.len, growth) }
    }

    /// Checks the content if the file has changed, and reads at most `budget` bytes. A failure is tried again.
    pub fn read(&mut self, budget: usize, buffer: &mut Vec<u8>, sink: &mut Sink) -> Progress {
        let len = self.unread().min(budget as u64) as usize;
        if len == 0 && !self.needs_check() {
            return Progress::Continued;
        }
        let result = self.try_read(len, buffer, sink);
        if let Some(error) = result.as_ref().err().filter(|_| !self.failing) {
            tracing::warn!("cannot read {}: {error}", self.path);
        }
        self.failing = result.is_err();
        result.unwrap_or(Progress::Continued)
    }

    fn try_read(&mut self, len: usize, buffer: &mut Vec<u8>, sink: &mut Sink) -> io::Result<Progress> {
        let Some(bytes) = self.position.advance(&self.handle, len, buffer)? else { return Ok(Progress::Truncated) };
        if bytes.len() < len {
            self.stat.len = self.position.offset;
        }
        if Archive::of(&self.position.head).is_some() {
            self.position = self.end()?;
        } else {
            self.framer.push(bytes, &mut |lines| sink(&self.path, lines));
        }
        self.checks += 1;
        self.checked = Some(self.stat);
        if self.unread() == 0 {
            self.caught_up_with = self.stat.modified;
        }
        Ok(Progress::Continued)
    }

    pub fn flush(&mut self, sink: &mut Sink) {
        self.framer.flush(&mut |lines| sink(&self.path, lines));
    }

    pub fn is_original_of(&self, path: &Path) -> bool {
        rules::is_named_after(path, &self.real_path)
    }

    /// Whether `other` holds what this file held before it was truncated.
    pub fn was_copied_to(&self, other: &OpenFile) -> bool {
        // An old rotation of a log that repeats itself may have the same content, but it cannot hold newer lines.
        let stale = other.stat.len > self.position.offset && other.stat.modified < self.caught_up_with;
        let has_content = other.stat.len > 0 && !self.position.head.is_empty();
        has_content && !stale && self.position.agrees_with(&other.handle).unwrap_or(false)
    }

    /// Whether `other` looks like a copy of this file, finished or not.
    pub fn is_repeated_by(&self, other: &OpenFile) -> bool {
        // In this order, a truncation at any moment leaves one of the two true.
        other.end().and_then(|end| end.is_in(&self.handle)).unwrap_or(false)
            || (self.was_copied_to(other) && !self.position.is_in(&self.handle).unwrap_or(true))
    }

    /// Has `copy` go on from where this file had got to.
    pub fn hand_over(&mut self, copy: &mut OpenFile) {
        copy.kind = Kind::Copy;
        copy.path = Arc::clone(&self.path);
        std::mem::swap(&mut copy.framer, &mut self.framer);
        // Lines that were written after the copy was made may have been read already.
        let offset = self.position.offset.min(copy.stat.len);
        copy.position = Position::at(&copy.handle, offset).unwrap_or_else(|_| self.position.clone());
    }
}
