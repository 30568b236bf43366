//! The files of one watch, through their rotations.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::file::{Kind, OpenFile, Progress, Sink};
use super::find::{Finder, Found};
use super::position::{FileId, Position};
use super::rules::{self, AtEnd, Whereabouts};
use super::{BadPattern, Watch, WatchStats};

/// For each file at a mark: the offset to reach, and the number of checks to have made.
pub(super) type Goals = HashMap<FileId, (u64, u64)>;

pub(super) struct Source {
    finder: Finder,
    max_line: usize,
    /// Of those with one path, the oldest comes first.
    files: Vec<OpenFile>,
    /// Files that were closed while they still existed.
    remembered: VecDeque<(FileId, Position)>,
    /// The sizes at the start of files that could not be opened then, where reading starts at the end.
    start_offsets: HashMap<FileId, u64>,
    /// How many bytes wait in each file that cannot be opened.
    unopened: HashMap<FileId, u64>,
    reported: HashSet<PathBuf>,
    counts: WatchStats,
}

impl Source {
    pub fn new(watch: &Watch) -> Result<Source, BadPattern> {
        let mut source = Source {
            finder: Finder::new(&watch.paths, &watch.exclude)?,
            max_line: watch.max_line,
            files: Vec::new(),
            remembered: VecDeque::new(),
            start_offsets: HashMap::new(),
            unopened: HashMap::new(),
            reported: HashSet::new(),
            counts: WatchStats::default(),
        };
        let found = source.finder.find();
        if watch.start_at_end {
            source.start_offsets = found.files.iter().map(|(_, file)| (FileId::of(file), file.len())).collect();
        }
        source.take_in(found);
        source.files.iter_mut().for_each(|file| file.kind = Kind::Log);
        Ok(source)
    }

    /// Opens new files and notes those that have gone. Returns the folders in which a change would matter.
    pub fn scan(&mut self) -> Vec<PathBuf> {
        let mut found = self.finder.find();
        let mut folders = std::mem::take(&mut found.folders);
        self.take_in(found);
        folders.extend(self.files.iter().filter_map(|file| file.real_path.parent()).map(Path::to_owned));
        folders.dedup();
        folders
    }

    fn take_in(&mut self, Found { files, mut failures, .. }: Found) {
        let matched: HashSet<FileId> = files.iter().map(|(_, metadata)| FileId::of(metadata)).collect();
        self.files.iter_mut().for_each(|file| file.set_matched(matched.contains(&file.id)));
        let vanished = self.unopened.drain().filter(|(id, _)| !matched.contains(id));
        self.counts.lost_bytes.unreadable += vanished.map(|(_, bytes)| bytes).sum::<u64>();

        let mut open: HashSet<FileId> = self.files.iter().map(|file| file.id).collect();
        let mut new: Vec<_> = files.into_iter().filter(|(_, metadata)| !open.contains(&FileId::of(metadata))).collect();
        new.sort_by_key(|(_, metadata)| metadata.modified().ok());
        for (path, metadata) in new {
            match OpenFile::open(&path, self.max_line) {
                // The path may lead to another file by now, and two paths may lead to one.
                Ok(file) if !open.insert(file.id) => {}
                Ok(file) => self.admit(file),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    let id = FileId::of(&metadata);
                    let skipped = self.start_offsets.get(&id).copied().unwrap_or(0);
                    self.unopened.insert(id, metadata.len().saturating_sub(skipped));
                    failures.push((path, error));
                }
            }
        }
        self.report(failures);
    }

    fn admit(&mut self, mut file: OpenFile) {
        let known = self.remembered.iter().position(|(id, _)| *id == file.id);
        let position = match known.and_then(|index| self.remembered.remove(index)) {
            Some((_, position)) => position.is_in(&file.handle).unwrap_or(false).then_some(position),
            None => self.start_offsets.remove(&file.id).and_then(|offset| Position::at(&file.handle, offset).ok()),
        };
        if let Some(position) = position {
            file.resume(position, self.max_line);
        }
        self.files.push(file);
    }

    fn report(&mut self, failures: Vec<(PathBuf, io::Error)>) {
        let earlier = std::mem::take(&mut self.reported);
        for (path, error) in failures {
            if self.reported.insert(path.clone()) && !earlier.contains(&path) {
                tracing::warn!("cannot read {}: {error}", path.display());
            }
        }
    }

    pub fn measure(&mut self) {
        self.files.iter_mut().for_each(OpenFile::measure);
    }

    /// Gives each file one turn, up to its size as last measured. Returns whether more is waiting.
    pub fn pass(&mut self, now: Instant, buffer: &mut Vec<u8>, sink: &mut Sink) -> bool {
        // A path's older file is finished first, so that its lines stay in order.
        let mut behind: HashSet<Arc<str>> = HashSet::new();
        let mut index = 0;
        while index < self.files.len() {
            if self.files[index].kind == Kind::Newcomer {
                self.vet(index, now);
            }
            let file = &mut self.files[index];
            let budget = if behind.contains(&file.path) { 0 } else { rules::TURN_BYTES };
            if file.kind != Kind::Newcomer
                && let Progress::Truncated = file.read(budget, buffer, sink)
            {
                index = self.restart(index, sink);
            }
            let file = &mut self.files[index];
            self.counts.truncated_events += file.framer.take_truncated();
            if file.has_more() {
                behind.insert(Arc::clone(&file.path));
            }
            index += 1;
        }
        self.retire(now, sink);
        self.files.iter().any(OpenFile::has_more)
    }

    /// Lets a new file be read, unless it may be a copy of one that is about to be truncated.
    fn vet(&mut self, index: usize, now: Instant) {
        let newcomer = &self.files[index];
        if newcomer.stat.len == 0 {
            return;
        }
        let original = (self.files.iter())
            .find(|file| file.is_original_of(&newcomer.real_path) && file.is_repeated_by(newcomer))
            .map(|file| file.stat);
        let file = &mut self.files[index];
        match original {
            // Copied and then deleted: the original is still open, and gives these lines.
            Some(stat) if stat.deleted && stat.len == file.stat.len => {
                file.resume(file.end().unwrap_or_default(), self.max_line);
            }
            Some(_) if rules::may_yet_be_a_copy(file.age(now), file.quiet(now)) => {}
            _ => file.kind = Kind::Log,
        }
    }

    /// Starts a truncated file afresh, and finishes its old content from a copy if there is one.
    /// Returns where that copy, or else the file, now is in the list.
    fn restart(&mut self, index: usize, sink: &mut Sink) -> usize {
        self.scan();
        let (copy, index) = self.take_copy(index);
        let file = &mut self.files[index];
        let (mut lost, offset) = (file.unread_when_checked(), file.position.offset);
        let copy = copy.map(|mut copy| {
            file.hand_over(&mut copy);
            lost = lost.saturating_sub(copy.stat.len.saturating_sub(offset));
            copy
        });
        file.flush(sink);
        file.resume(Position::default(), self.max_line);
        file.measure();
        self.counts.lost_bytes.truncated += lost;
        self.files.splice(index..index, copy);
        index
    }

    /// Looks among the newcomers, then in the file's own folder, where the globs may not reach.
    /// Also returns the file's index, which taking a newcomer may change.
    fn take_copy(&mut self, index: usize) -> (Option<OpenFile>, usize) {
        self.files.iter_mut().filter(|other| other.kind == Kind::Newcomer).for_each(OpenFile::measure);
        let file = &self.files[index];
        let is_copy = |other: &OpenFile| file.is_original_of(&other.real_path) && file.was_copied_to(other);
        if let Some(found) = self.files.iter().position(|other| other.kind == Kind::Newcomer && is_copy(other)) {
            return (Some(self.files.remove(found)), index - usize::from(found < index));
        }
        let is_known =
            |id| self.files.iter().any(|open| open.id == id) || self.remembered.iter().any(|old| old.0 == id);
        let neighbours = file.real_path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        let copy = neighbours
            .map(|entry| entry.path())
            .filter(|path| file.is_original_of(path) && path.is_file())
            .filter_map(|path| OpenFile::open(&path, self.max_line).ok())
            .filter(|other| !is_known(other.id) && is_copy(other))
            .max_by_key(|other| other.stat.modified);
        (copy, index)
    }

    /// Closes the files that are finished, and deleted ones that pin too much disk space.
    fn retire(&mut self, now: Instant, sink: &mut Sink) {
        let pinned = |file: &OpenFile| if file.whereabouts() == Whereabouts::Deleted { file.stat.len } else { 0 };
        let mut all_pinned: u64 = self.files.iter().map(pinned).sum();
        self.files.retain_mut(|file| {
            let over_cap = pinned(file) > 0 && all_pinned > rules::MAX_DELETED_BYTES;
            let next = if over_cap { AtEnd::Close } else { file.at_end(now) };
            if next != AtEnd::Wait {
                file.flush(sink);
            }
            if next != AtEnd::Close {
                return true;
            }
            all_pinned -= pinned(file);
            let lost = &mut self.counts.lost_bytes;
            *if over_cap { &mut lost.deleted } else { &mut lost.unreadable } += file.unread();
            if !file.stat.deleted {
                self.remembered.truncate(rules::MAX_REMEMBERED - 1);
                self.remembered.push_front((file.id, std::mem::take(&mut file.position)));
            }
            false
        });
    }

    pub fn flush(&mut self, sink: &mut Sink) {
        self.files.iter_mut().for_each(|file| file.flush(sink));
    }

    pub fn goals(&self) -> Goals {
        // A file that has changed may have been rewritten, even if it is no longer than before.
        let open =
            self.files.iter().map(|file| (file.id, (file.stat.len, file.checks + u64::from(file.needs_check()))));
        open.chain(self.unopened.iter().map(|(&id, &bytes)| (id, (bytes, 0)))).collect()
    }

    pub fn reached(&self, goals: &Goals) -> bool {
        let is_done = |file: &OpenFile| match goals.get(&file.id) {
            Some(&(len, checks)) => file.position.offset >= len.min(file.stat.len) && file.checks >= checks,
            None => file.kind != Kind::Copy || file.unread() == 0,
        };
        self.files.iter().all(is_done) && self.unopened.keys().all(|id| goals.get(id).is_none_or(|goal| goal.0 == 0))
    }

    pub fn open_files(&self) -> usize {
        self.files.len()
    }

    pub fn stats(&self) -> WatchStats {
        let lag_bytes = self.files.iter().map(OpenFile::unread).chain(self.unopened.values().copied()).sum();
        WatchStats { files: self.files.len(), lag_bytes, ..self.counts }
    }
}
