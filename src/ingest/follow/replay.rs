//! Reads lines again that the tailer has given out before, wherever they are now.
//!
//! It works from bookmarks alone, so it can run on any thread and never holds up the tailer. It
//! serves a store that is filled again after a restart, and a counter that has fallen behind the
//! store.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirEntryExt;
use std::path::PathBuf;
use std::sync::Arc;

use super::bookmark::{Bookmark, Offsets, Record};
use super::content::Content;
use super::history::{Stretch, newest_in};
use super::limits::TURN_BYTES;
use super::names::is_named_after;
use super::tracked::{now_ms, resume_at};
use super::{Lines, Sink};
use crate::ingest::archive::has_archive_name;
use crate::ingest::{Cause, FileGap, Framer, Framing, GapList};

/// Reading starts this far before the lines that are wanted, so that the first of them is framed as
/// it was before.
const LEAD_IN_BYTES: u64 = 64 * 1024;
/// Past this many, the file that was opened first is closed until its next step.
const MAX_OPEN: usize = 8;
const MAX_GAPS: usize = 512;
/// Local time read as UTC is at most this far ahead. A time beyond it is a stray, and must not
/// leave windows incomplete until then.
const MAX_AHEAD_MS: i64 = 14 * 60 * 60 * 1000;

/// One watch, as far as it had been read.
#[derive(Clone, Copy)]
pub struct Watched<'a> {
    pub framing: &'a Arc<Framing>,
    pub bookmark: &'a Bookmark,
}

/// Which lines a store needs again: those that it held, and those that its windows cover.
#[derive(Clone, Copy)]
pub struct Recent {
    pub arrived_since: i64,
    pub timed_since: i64,
}

#[derive(Default)]
pub struct Replay {
    files: Vec<FileReplay>,
    /// In the order in which they were first read.
    steps: VecDeque<Step>,
    open: VecDeque<usize>,
    buffer: Vec<u8>,
    /// For each watch, the lines that are not given again.
    gaps: Vec<GapList>,
}

/// Some of one file.
struct Step {
    file: usize,
    end: u64,
    arrived: i64,
}

struct FileReplay {
    watch: usize,
    record: Record,
    content: Option<Content>,
    offset: u64,
    framer: Framer,
    /// Whether the framer is yet to be set up for a start in mid-file.
    must_resume: bool,
    /// What is framed before this offset is only the lead-in.
    wanted_from: u64,
    steps_left: usize,
}

impl Replay {
    /// The lines from `offsets` up to the bookmarks.
    pub fn since(offsets: &Offsets, watches: &[Watched]) -> Self {
        let mut replay = Self {
            gaps: vec![GapList::default(); watches.len()],
            ..Self::default()
        };
        for (watch, watched) in watches.iter().enumerate() {
            for record in &watched.bookmark.files {
                let mut file = FileReplay::from_start(watch, record, watched.framing);
                if let Some((offset, held)) = offsets.0.get(&record.serial) {
                    if *offset >= record.position.offset && held.bytes() == record.held.bytes() {
                        continue;
                    }
                    file.offset = *offset;
                    file.framer = Framer::holding(watched.framing, held.clone());
                    file.must_resume = false;
                }
                replay.add(file, &record.history.stretches);
            }
        }
        replay.in_order()
    }

    /// The recent lines before the bookmarks, with some older ones among them.
    pub fn recent(recent: Recent, watches: &[Watched]) -> Self {
        let mut replay = Self::default();
        let is_needed = |stretch: &Stretch| {
            *stretch.arrived.end() >= recent.arrived_since
                || stretch.times.newest >= Some(recent.timed_since)
        };
        for (watch, watched) in watches.iter().enumerate() {
            replay.gaps.push(GapList::default());
            for gap in watched.bookmark.forgotten.iter() {
                replay.note_missing(watch, gap.path.as_ref(), Some(*gap.times.end()));
            }
            for record in &watched.bookmark.files {
                let stretches = &record.history.stretches;
                let first = stretches
                    .iter()
                    .position(is_needed)
                    .unwrap_or(stretches.len());
                replay.note_missing(watch, Some(&record.path), newest_in(&stretches[..first]));
                let mut file = FileReplay::from_start(watch, record, watched.framing);
                file.start_at(record.history.start_of(first));
                replay.add(file, &stretches[first..]);
            }
        }
        replay.in_order()
    }

    fn add(&mut self, mut file: FileReplay, stretches: &[Stretch]) {
        if stretches.is_empty() {
            return;
        }
        for stretch in stretches {
            self.steps.push_back(Step {
                file: self.files.len(),
                end: stretch.end,
                arrived: *stretch.arrived.end(),
            });
        }
        file.steps_left = stretches.len();
        self.files.push(file);
    }

    fn in_order(mut self) -> Self {
        self.steps
            .make_contiguous()
            .sort_by_key(|step| step.arrived);
        self
    }

    fn note_missing(&mut self, watch: usize, path: Option<&Arc<str>>, newest: Option<i64>) {
        if let Some(newest) = newest {
            let now = now_ms();
            let until = if newest > now + MAX_AHEAD_MS {
                now
            } else {
                newest
            };
            self.gaps[watch].add(FileGap::until(until, path, Cause::NotRestored));
        }
    }

    pub fn is_finished(&self) -> bool {
        self.steps.is_empty()
    }

    /// Gives a few lines.
    pub fn step(&mut self, sink: &mut Sink) {
        let Some(&Step {
            file: index,
            end,
            arrived,
        }) = self.steps.front()
        else {
            return;
        };
        let file = &mut self.files[index];
        let watch = file.watch;
        let path = file.record.path.clone();
        let give = &mut |bytes: &[u8]| {
            _ = sink(Lines {
                watch,
                path: &path,
                bytes,
                arrived,
            })
        };
        if file.read_towards(end, &mut self.buffer, give).is_err() {
            let newest = file.record.history.newest();
            file.content = None;
            self.note_missing(watch, Some(&path), newest);
            self.steps.retain(|step| step.file != index);
        } else if file.offset >= end {
            self.steps.pop_front();
            file.steps_left -= 1;
            if file.steps_left == 0 {
                file.finish(give);
            }
        }
        self.limit_open_files(index);
    }

    fn limit_open_files(&mut self, last_read: usize) {
        self.open
            .retain(|&index| index != last_read && self.files[index].content.is_some());
        self.open.push_back(last_read);
        if self.open.len() > MAX_OPEN
            && let Some(oldest) = self.open.pop_front()
        {
            self.files[oldest].content = None;
        }
    }

    /// For each watch, the lines that have not been given again, or not yet, and those whose times
    /// are only rough.
    pub fn gaps(&self) -> Vec<Vec<FileGap>> {
        let mut gaps: Vec<Vec<FileGap>> = self
            .gaps
            .iter()
            .map(|gaps| gaps.iter().cloned().collect())
            .collect();
        for FileReplay {
            watch,
            record,
            wanted_from,
            ..
        } in &self.files
        {
            let is_rough = |stretch: &&Stretch| {
                stretch.times.has_untimed
                    && stretch.end > *wanted_from
                    && stretch.arrived.start() < stretch.arrived.end()
            };
            for stretch in record.history.stretches.iter().filter(is_rough) {
                let path = Some(record.path.clone());
                gaps[*watch].push(FileGap {
                    path,
                    times: stretch.arrived.clone(),
                    cause: Cause::ApproximateTimes,
                });
            }
        }
        gaps.iter_mut().for_each(join_rough_times);
        let mut waiting: Vec<usize> = self.steps.iter().map(|step| step.file).collect();
        waiting.sort_unstable();
        waiting.dedup();
        for FileReplay { watch, record, .. } in waiting.into_iter().map(|index| &self.files[index])
        {
            let until = record.history.newest().unwrap_or(i64::MIN);
            gaps[*watch].push(FileGap::until(until, Some(&record.path), Cause::Restoring));
        }
        gaps
    }
}

impl FileReplay {
    fn from_start(watch: usize, record: &Record, framing: &Arc<Framing>) -> Self {
        let history = &record.history;
        Self {
            watch,
            record: record.clone(),
            content: None,
            offset: history.start,
            framer: Framer::holding(
                framing,
                history.inherited.as_deref().cloned().unwrap_or_default(),
            ),
            must_resume: history.start > 0,
            wanted_from: 0,
            steps_left: 0,
        }
    }

    fn start_at(&mut self, offset: u64) {
        self.wanted_from = offset;
        // An even offset lies between two units of UTF-16.
        let lead_in = offset.saturating_sub(LEAD_IN_BYTES) & !1;
        if lead_in > self.offset {
            self.offset = lead_in;
            self.must_resume = true;
        }
    }

    fn read_towards(
        &mut self,
        end: u64,
        buffer: &mut Vec<u8>,
        give: &mut dyn FnMut(&[u8]),
    ) -> io::Result<()> {
        let is_lead_in = self.offset < self.wanted_from;
        let end = if is_lead_in { self.wanted_from } else { end };
        if self.offset >= end {
            return Ok(());
        }
        buffer.resize((end - self.offset).min(TURN_BYTES as u64) as usize, 0);
        // A file that is truncated meanwhile has its text in a copy, which a second search finds.
        self.fill(buffer).or_else(|_| self.fill(buffer))?;
        self.offset += buffer.len() as u64;
        self.framer.push(buffer, &mut |lines| {
            if !is_lead_in {
                give(lines);
            }
        });
        Ok(())
    }

    fn fill(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let mut content = match self.content.take() {
            Some(content) => content,
            None => locate(&self.record).ok_or(ErrorKind::NotFound)?,
        };
        if self.must_resume {
            (_, self.framer) = resume_at(self.offset, &mut content, &self.framer)?;
        }
        let is_filled = content.read_at(buffer, self.offset)?.len() == buffer.len();
        // The check comes after the read, so that no truncation can fall between the two. An
        // archive never changes.
        if !is_filled || !content.is_archive() && !self.record.position.is_in(&mut content)? {
            return Err(ErrorKind::NotFound.into());
        }
        self.must_resume = false;
        self.content = Some(content);
        Ok(())
    }

    /// Gives out what the tailer had given out by this point.
    fn finish(&mut self, give: &mut dyn FnMut(&[u8])) {
        if self.record.history.ends_in_mid_line {
            self.framer.drop_unfinished_line();
        }
        self.framer.flush_like(&self.record.held, give);
        self.content = None;
    }
}

/// Every query looks through the gaps, so with many files those of rough times become one.
fn join_rough_times(gaps: &mut Vec<FileGap>) {
    let is_rough = |gap: &mut FileGap| gap.cause == Cause::ApproximateTimes;
    if gaps.len() > MAX_GAPS {
        let rough = gaps
            .extract_if(.., is_rough)
            .map(|gap| FileGap { path: None, ..gap });
        let joined: GapList = rough.collect();
        gaps.extend(joined.iter().cloned());
    }
}

/// The file that now holds all the text that `record` has read: the one that it was last seen in,
/// under whatever name, or else a copy or an archive beside its log.
fn locate(record: &Record) -> Option<Content> {
    let holds_it = |path: &PathBuf| {
        // Opening anything but a regular file, such as a pipe, could block.
        let mut content = Content::open(Some(path).filter(|path| path.is_file())?).ok()?;
        record.position.is_in(&mut content).ok()?.then_some(content)
    };
    holds_it(&record.location).or_else(|| {
        let entries = record.log.parent()?.read_dir().ok()?.flatten();
        let is_likely = |entry: &std::fs::DirEntry| {
            record.id.is_some_and(|id| id.inode == entry.ino())
                || is_named_after(&entry.path(), &record.log)
        };
        let mut paths: Vec<PathBuf> = entries
            .filter(is_likely)
            .map(|entry| entry.path())
            .collect();
        paths.sort_by_key(|path| has_archive_name(path));
        paths.iter().find_map(holds_it)
    })
}
