//! One open file.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::history::History;
use super::position::{FileId, Position, is_after_epoch};
use super::record::Record;
use super::rules::{self, AtEnd, Whereabouts};
use crate::ingest::archive::{Archive, decompressed, has_archive_name};
use crate::ingest::frame::Framer;
use crate::ingest::{Framing, Times};

/// Takes a file's path and whole lines from it, and returns their times.
pub(super) type Sink<'a> = dyn FnMut(&Arc<str>, &[u8]) -> Times + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stat {
    pub len: u64,
    pub modified: Option<SystemTime>,
    pub deleted: bool,
}

impl Stat {
    fn of(metadata: &Metadata) -> Stat {
        let modified = metadata.modified().ok().filter(is_after_epoch);
        Stat { len: metadata.len(), modified, deleted: metadata.nlink() == 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub history: History,
    /// How far the second reading of earlier lines has got.
    refill: Option<Box<(Position, Framer)>>,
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

pub(super) struct Opener {
    pub framing: Arc<Framing>,
    /// Where archives are unpacked.
    pub scratch: PathBuf,
}

impl Opener {
    /// An archive stands for its content.
    pub fn open(&self, path: &Path) -> io::Result<OpenFile> {
        let mut handle = File::open(path)?;
        let metadata = handle.metadata()?;
        if has_archive_name(path) {
            handle = self.unpack(handle)?;
            handle.set_modified(metadata.modified()?)?;
        }
        Ok(OpenFile {
            path: path.to_string_lossy().into(),
            real_path: path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            id: FileId::of(&metadata),
            kind: Kind::Newcomer,
            stat: Stat::of(&handle.metadata()?),
            handle,
            position: Position::default(),
            framer: Framer::new(&self.framing),
            history: History::default(),
            refill: None,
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

    fn unpack(&self, archive: File) -> io::Result<File> {
        let mut content = decompressed(Box::new(archive))?.take(rules::MAX_UNPACKED_BYTES);
        let mut unpacked = tempfile::tempfile_in(&self.scratch)?;
        io::copy(&mut content, &mut unpacked)?;
        if content.limit() == 0 { Err(ErrorKind::FileTooLarge.into()) } else { Ok(unpacked) }
    }
}

impl OpenFile {
    /// Reads on from the first line that starts at or after `offset`.
    pub fn skip_to(&mut self, offset: u64) -> io::Result<()> {
        (self.position, self.framer) = self.reading_from(offset)?;
        (self.kind, self.checked, self.history) = (Kind::Log, None, History::starting_at(offset));
        Ok(())
    }

    fn reading_from(&self, offset: u64) -> io::Result<(Position, Framer)> {
        let position = Position::at(&self.handle, offset)?;
        let mut head = vec![0; offset.min(self.framer.head_bytes()) as usize];
        self.handle.read_exact_at(&mut head, 0)?;
        let framer = self.framer.resuming(&head, &position.tail);
        Ok((position, framer))
    }

    pub fn start_afresh(&mut self) {
        (self.position, self.framer) = (Position::default(), self.framer.resuming(&[], &[]));
        (self.kind, self.checked, self.history, self.refill) = (Kind::Log, None, History::default(), None);
        self.measure();
    }

    pub fn record(&self) -> Record {
        Record {
            id: self.id,
            path: self.path.to_string(),
            real_path: self.real_path.clone().into(),
            kind: self.kind,
            len: self.checked_len().max(self.stat.len),
            caught_up_with: self.caught_up_with,
            position: self.position.clone(),
            held: self.framer.held.clone(),
            history: self.history.clone(),
        }
    }

    /// Goes on from where the record of this file ends.
    pub fn restore(&mut self, record: Record) {
        if !has_archive_name(&self.real_path) && record.kind != Kind::Newcomer {
            // Later rotations are named after the file as it was first found.
            self.real_path = record.real_path.into();
        }
        (self.path, self.kind, self.caught_up_with) = (record.path.into(), record.kind, record.caught_up_with);
        (self.position, self.framer.held, self.history) = (record.position, record.held, record.history);
    }

    /// Goes on from where the record ends of a file that this is a copy of.
    pub fn take_over(&mut self, original: Record) {
        // Lines that were written after the copy was made may have been read already.
        let position = Position::at(&self.handle, original.position.offset.min(self.stat.len));
        let position = position.unwrap_or_else(|_| original.position.clone());
        self.restore(Record { kind: Kind::Copy, position, real_path: self.real_path.clone().into(), ..original });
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

    /// Its size when its content was last known to be intact.
    pub fn checked_len(&self) -> u64 {
        self.checked.map_or(0, |stat| stat.len)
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
        if self.has_more() { AtEnd::Wait } else { rules::at_end(self.whereabouts(), quiet, self.is_mid_write()) }
    }

    pub fn is_mid_write(&self) -> bool {
        self.framer.holds_a_line()
            && (rules::is_written_in_blocks(self.stat.len, self.growth) || self.framer.is_mid_record())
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
        let offset = self.position.offset;
        let Some(bytes) = self.position.advance(&self.handle, len, buffer)? else { return Ok(Progress::Truncated) };
        if bytes.len() < len {
            self.stat.len = self.position.offset;
        }
        if Archive::of(&self.position.head).is_some() {
            self.position = self.end()?;
        } else {
            self.framer.push(bytes, &mut |lines| self.history.add(offset, sink(&self.path, lines)));
        }
        self.checks += 1;
        self.checked = Some(self.stat);
        if self.unread() == 0 {
            self.caught_up_with = self.stat.modified;
        }
        Ok(Progress::Continued)
    }

    pub fn flush(&mut self, sink: &mut Sink) {
        self.framer.flush(&mut |lines| self.history.times = self.history.times.merge(sink(&self.path, lines)));
    }

    pub fn time_out(&mut self, now: Instant, sink: &mut Sink) {
        let (quiet, times) = (if self.has_more() { Duration::ZERO } else { self.quiet(now) }, &mut self.history.times);
        self.framer.time_out(quiet, &mut |lines| *times = times.merge(sink(&self.path, lines)));
    }

    /// Plans to read again the events of time `since` or later. Returns the time of the newest event that will be
    /// missing after that.
    pub fn plan_refill(&mut self, since: i64) -> Option<i64> {
        let start = self.history.offset_for(since).and_then(|offset| self.reading_from(offset).ok());
        self.refill = start.map(Box::new);
        match self.refill {
            Some(_) => self.history.times.untimed.max(Some(since.saturating_sub(1))),
            None => self.history.times.newest,
        }
    }

    /// Takes one turn at that, if there is any left. An error is the time of the newest event that may be missing.
    pub fn refill(&mut self, buffer: &mut Vec<u8>, sink: &mut Sink) -> Option<Result<(), Option<i64>>> {
        let mut refill = self.refill.take()?;
        let ((position, framer), sink) = (&mut *refill, &mut |lines: &[u8]| _ = sink(&self.path, lines));
        let len = self.position.offset.saturating_sub(position.offset).min(rules::TURN_BYTES as u64) as usize;
        match position.advance(&self.handle, len, buffer) {
            Ok(Some(bytes)) if bytes.len() == len => framer.push(bytes, sink),
            _ => return Some(Err(self.history.times.newest)),
        }
        if len == 0 {
            framer.flush_like(&self.framer, sink);
        } else {
            self.refill = Some(refill);
        }
        Some(Ok(()))
    }

    pub fn is_named_after(&self, original: &Path) -> bool {
        rules::is_named_after(&self.real_path, original)
    }

    /// Whether this holds what another file held when it had been read to `position`.
    pub fn is_copy_of(&self, position: &Position, caught_up_with: Option<SystemTime>) -> bool {
        // An old rotation of a log that repeats itself may have the same content, but it cannot hold newer lines.
        let stale = self.stat.len > position.offset && self.stat.modified < caught_up_with;
        let has_content = self.stat.len > 0 && !position.head.is_empty();
        has_content && !stale && position.agrees_with(&self.handle).unwrap_or(false)
    }

    /// Whether `other` looks like a copy of this file, finished or not.
    pub fn is_repeated_by(&self, other: &OpenFile) -> bool {
        // In this order, a truncation at any moment leaves one of the two true.
        other.end().and_then(|end| end.is_in(&self.handle)).unwrap_or(false)
            || (other.is_copy_of(&self.position, self.caught_up_with)
                && !self.position.is_in(&self.handle).unwrap_or(true))
    }
}
