//! Follows files as they grow and rotate, giving out each line once.
//!
//! A file is known by its inode and stays open, so a rename loses nothing and its inode cannot be
//! reused unseen. Before each read its text is checked against what was read before, which shows
//! truncation even if it has regrown. `decide` has the states that a file goes through.

mod bookmark;
mod content;
mod decide;
mod find;
mod hints;
mod history;
mod limits;
mod names;
mod position;
mod replay;
mod source;
#[cfg(test)]
mod tests;
mod tracked;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

pub use self::bookmark::{Bookmark, Offsets, Record, Serial};
pub use self::decide::{Discovery, State};
use self::hints::Hints;
pub use self::hints::Waker;
pub use self::history::{History, Stretch};
pub use self::limits::FILE_TIME_SLACK;
pub use self::position::{FileId, Position, Stat};
pub use self::replay::{Recent, Replay, Watched};
pub use self::source::Fault;
use self::source::{Goals, Source};
use super::{Cause, FileGap, Framing, Times};

/// A set of files to follow. A file that two watches match is read for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Watch {
    /// Globs, in which `**` stands for any number of folders.
    pub paths: Vec<String>,
    /// Globs for whole paths or, unless they start with `/`, for the end of one.
    pub exclude: Vec<String>,
    /// Applies only to the files that exist at the first start.
    pub start_at_end: bool,
    pub framing: Arc<Framing>,
}

/// Takes lines, and returns the times of their events.
pub type Sink<'a> = dyn FnMut(Lines<'_>) -> Times + 'a;

pub struct Lines<'a> {
    /// An index into the watches.
    pub watch: usize,
    /// Where the file was first found. It stays the same when the file is rotated.
    pub path: &'a Arc<str>,
    /// Whole lines, each ending in `\n`.
    pub bytes: &'a [u8],
    /// When they were first read, in epoch milliseconds.
    pub arrived: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WatchStats {
    /// Followed files, rotated ones included.
    pub files: usize,
    pub lag_bytes: u64,
    /// Lines cut to `max_line`.
    pub truncated_events: u64,
    pub lost_bytes: LostBytes,
}

/// Bytes that were seen to exist and can no longer be read, by [cause](super::Loss).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LostBytes {
    pub truncated: u64,
    pub deleted: u64,
    pub unreadable: u64,
}

impl LostBytes {
    pub fn by_reason(&self) -> [(&'static str, u64); 3] {
        [
            ("truncated", self.truncated),
            ("deleted", self.deleted),
            ("unreadable", self.unreadable),
        ]
    }
}

/// The sizes that the files had at one moment.
#[derive(Clone, Debug)]
pub struct Mark(Vec<Goals>);

#[derive(Debug, thiserror::Error)]
#[error("bad path pattern `{pattern}`: {reason}")]
pub struct BadPattern {
    pub pattern: String,
    pub reason: String,
}

pub struct Tailer {
    sources: Vec<Source>,
    /// Past this many open files, they take turns.
    descriptors: usize,
    next_serial: Arc<AtomicU64>,
    hints: Hints,
    buffer: Vec<u8>,
    /// As of the last poll.
    now: Instant,
    looked_at: Option<Instant>,
    read_at: Instant,
    /// The source whose files have the next turns of this round.
    next_source: usize,
    /// Whether a file that has had its turn in this round needs another.
    needs_another_round: bool,
}

impl Tailer {
    /// A watch with a bookmark goes on from it.
    pub fn new(
        watches: Vec<(Watch, Option<Bookmark>)>,
        descriptors: usize,
    ) -> Result<Tailer, BadPattern> {
        Self::with_ended(watches, Vec::new(), descriptors)
    }

    /// `ended` are the bookmarks of watches that are gone. Any watch that matches their files goes
    /// on with those.
    pub fn with_ended(
        watches: Vec<(Watch, Option<Bookmark>)>,
        ended: Vec<Bookmark>,
        descriptors: usize,
    ) -> Result<Tailer, BadPattern> {
        let now = Instant::now();
        let mut tailer = Tailer {
            sources: Vec::new(),
            descriptors,
            // Starting from the clock, it gives no serial that an earlier run gave to a file since
            // forgotten.
            next_serial: Arc::new(AtomicU64::new(tracked::now_ms() as u64 * 1000)),
            hints: Hints::new(),
            buffer: Vec::new(),
            now,
            looked_at: None,
            read_at: now,
            next_source: 0,
            needs_another_round: false,
        };
        let count = watches.len();
        let nothing = Watch {
            paths: Vec::new(),
            exclude: Vec::new(),
            start_at_end: false,
            framing: Arc::default(),
        };
        for (watch, bookmark) in watches
            .into_iter()
            .chain(ended.into_iter().map(|it| (nothing.clone(), Some(it))))
        {
            let mut source = tailer.new_source(watch, count.max(1))?;
            if let Some(bookmark) = bookmark {
                source.restore(bookmark);
            }
            tailer.sources.push(source);
        }
        let ended = tailer.sources.split_off(count);
        Source::transfer_logs(&mut tailer.sources, ended);
        tailer.sources.iter_mut().for_each(Source::look_if_new);
        Ok(tailer)
    }

    fn new_source(&self, watch: Watch, watches: usize) -> Result<Source, BadPattern> {
        Source::new(
            watch,
            (self.descriptors / watches).max(1),
            self.next_serial.clone(),
        )
    }

    /// Goes on with other watches, each with the index of the one whose place it takes, if any.
    /// Returns, for each, whether it has taken over files from another. On an error, nothing has
    /// changed.
    pub fn replace(
        &mut self,
        watches: Vec<(Watch, Option<usize>)>,
    ) -> Result<Vec<bool>, BadPattern> {
        let count = watches.len();
        let mut fresh = Vec::new();
        for (watch, predecessor) in watches {
            fresh.push((self.new_source(watch, count)?, predecessor));
        }
        let mut old: Vec<Option<Source>> = self.sources.drain(..).map(Some).collect();
        for (mut source, predecessor) in fresh {
            if let Some(old) = predecessor.and_then(|index| old[index].take()) {
                source.succeed(old);
            }
            self.sources.push(source);
        }
        let has_taken_over =
            Source::transfer_logs(&mut self.sources, old.into_iter().flatten().collect());
        self.sources.iter_mut().for_each(Source::look_if_new);
        self.looked_at = None;
        Ok(has_taken_over)
    }

    /// For each watch, the point just after the lines given out so far.
    pub fn bookmarks(&self) -> Vec<Bookmark> {
        self.sources.iter().map(Source::bookmark).collect()
    }

    /// Grows whenever a file is found that no bookmark knows yet.
    pub fn newly_found(&self) -> u64 {
        self.sources.iter().map(|source| source.newly_found).sum()
    }

    /// Reads a little from each file, and returns whether more is waiting.
    pub fn poll(&mut self, now: Instant, sink: &mut Sink) -> bool {
        self.poll_until(now, sink, &|| false)
    }

    /// As [`Self::poll`], but stops between two files once `must_pause`. The next poll goes on with
    /// the next file.
    pub fn poll_until(
        &mut self,
        now: Instant,
        sink: &mut Sink,
        must_pause: &dyn Fn() -> bool,
    ) -> bool {
        self.now = now;
        // The files that have changed since a paused round was planned are found by the next.
        let is_paused = self.sources.iter().any(Source::has_turns);
        self.needs_another_round |= is_paused;
        let is_hinted = self.hints.pending();
        if self
            .looked_at
            .is_none_or(|then| limits::look_is_due(now - then, is_hinted, self.files()))
        {
            self.looked_at = Some(now);
            self.look();
            self.settle(sink);
        } else if !is_paused {
            self.sources.iter_mut().for_each(Source::measure);
            self.settle(sink);
        }
        self.take_turns(sink, must_pause)
    }

    /// Gives out unfinished last lines, before the tailer ends.
    pub fn flush(&mut self, sink: &mut Sink) {
        for (watch, source) in self.sources.iter_mut().enumerate() {
            source.flush(&mut |path, bytes, arrived| {
                sink(Lines {
                    watch,
                    path,
                    bytes,
                    arrived,
                })
            });
        }
    }

    /// Sleeps until it is worth polling again, for `timeout` at most.
    pub fn wait(&self, timeout: Duration) {
        let quiet = if self.hints.pending() {
            Duration::ZERO
        } else {
            self.now - self.read_at
        };
        self.hints
            .sleep(timeout.min(limits::poll_interval(quiet, self.files())));
    }

    pub fn waker(&self) -> Waker {
        self.hints.waker()
    }

    /// Looks for new files, and records how far each file reaches.
    pub fn mark(&mut self, sink: &mut Sink) -> Mark {
        self.look();
        self.settle(sink);
        Mark(self.sources.iter().map(Source::goals).collect())
    }

    /// Whether all that the files held at the mark has been read, apart from the
    /// [gaps](Self::gaps).
    pub fn reached(&self, mark: &Mark) -> bool {
        self.sources
            .iter()
            .zip(&mark.0)
            .all(|(source, goals)| source.short_of(goals).next().is_none())
    }

    /// For each watch, the files that have not been read as far as the mark.
    pub fn short_of(&self, mark: &Mark) -> Vec<Vec<FileGap>> {
        let gap = |path| FileGap::ongoing(Some(path), Cause::NotReadYet);
        self.sources
            .iter()
            .zip(&mark.0)
            .map(|(source, goals)| source.short_of(goals).map(gap).collect())
            .collect()
    }

    /// For each watch, the lines that were lost or passed over, and those that cannot be read at
    /// present.
    pub fn gaps(&self) -> Vec<Vec<FileGap>> {
        self.sources.iter().map(Source::gaps).collect()
    }

    /// For each watch, what is wrong with its files.
    pub fn faults(&self) -> Vec<Vec<Fault>> {
        self.sources.iter().map(Source::faults).collect()
    }

    /// One for each watch.
    pub fn stats(&self) -> Vec<WatchStats> {
        self.sources.iter().map(Source::stats).collect()
    }

    fn files(&self) -> usize {
        self.sources.iter().map(Source::open_files).sum()
    }

    fn look(&mut self) {
        self.hints.clear();
        self.sources.iter_mut().for_each(Source::look);
        self.hints.watch_only(
            self.sources
                .iter()
                .flat_map(|source| &source.folders)
                .cloned()
                .collect(),
        );
    }

    fn settle(&mut self, sink: &mut Sink) {
        for (watch, source) in self.sources.iter_mut().enumerate() {
            source.settle(self.now, &mut |path, bytes, arrived| {
                sink(Lines {
                    watch,
                    path,
                    bytes,
                    arrived,
                })
            });
        }
    }

    /// Returns whether more is waiting.
    fn take_turns(&mut self, sink: &mut Sink, must_pause: &dyn Fn() -> bool) -> bool {
        while let Some(source) = self.sources.get_mut(self.next_source) {
            let watch = self.next_source;
            while source.has_turns() {
                if must_pause() {
                    return true;
                }
                self.needs_another_round |=
                    source.take_turn(&mut self.buffer, &mut |path, bytes, arrived| {
                        self.read_at = self.now;
                        sink(Lines {
                            watch,
                            path,
                            bytes,
                            arrived,
                        })
                    });
            }
            self.next_source += 1;
        }
        self.next_source = 0;
        let has_work = |source: &Source| source.has_turns() || source.has_queue();
        std::mem::take(&mut self.needs_another_round) || self.sources.iter().any(has_work)
    }
}
