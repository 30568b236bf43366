//! The queries without a window, which feed counters and histograms.
//!
//! Each has its own place among the events, so one that fails or is slow holds up no other. It
//! moves only from one [`Checkpoint`] to the next, where the files' offsets are known, and its
//! totals are published only once they have been saved with those offsets: whatever a scrape has
//! seen, a restart goes on from.

mod counter;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

pub use self::counter::Counter;
use super::state::{SavedCounter, SavedState, StateFolder};
use super::{Runner, ScheduledQuery};
use crate::ingest::Source;
use crate::ingest::follow::{Bookmark, Offsets, WatchProgress};

/// With no query to ask for it, offsets are still saved this often.
const DEFAULT_EVERY: Duration = Duration::from_secs(5);

/// A point between two events, both in the store and in the files.
pub struct Checkpoint {
    /// The number of the event after it.
    pub end: u64,
    pub sources: Arc<[Source]>,
    /// The bookmark of each source.
    pub bookmarks: Vec<Bookmark>,
    /// The store held every event that had arrived after this time.
    pub evicted_arrivals_until: Option<i64>,
    offsets: Arc<Offsets>,
}

impl Checkpoint {
    pub fn new(
        end: u64,
        sources: Arc<[Source]>,
        bookmarks: Vec<Bookmark>,
        evicted_arrivals_until: Option<i64>,
    ) -> Self {
        let offsets = Arc::new(Offsets::of(&bookmarks));
        Self {
            end,
            sources,
            bookmarks,
            evicted_arrivals_until,
            offsets,
        }
    }

    pub fn watched(&self) -> Vec<WatchProgress<'_>> {
        let sources = self.sources.iter().zip(&self.bookmarks);
        sources
            .map(|(source, bookmark)| WatchProgress {
                framing: &source.watch.framing,
                bookmark,
            })
            .collect()
    }
}

/// The windowless queries that are scheduled at present.
#[derive(Default)]
pub struct Counters {
    all: Mutex<Vec<Arc<Counter>>>,
    /// The counters that read from the files take turns, as each has a block of lines in hand.
    replay_turn: Mutex<()>,
    /// A query's metrics are left out of the scrape until it has counted the events before this
    /// number.
    withheld_until: AtomicU64,
}

impl Counters {
    pub fn all(&self) -> Vec<Arc<Counter>> {
        self.all.lock().clone()
    }

    /// Schedules `queries` in the place of any others. Metrics that are defined as one of `saved`
    /// was go on from its values and its place. The others start from 0 at `checkpoint`, which is
    /// the one that `saved` was made at.
    pub fn start(
        &self,
        queries: Vec<ScheduledQuery>,
        saved: &[SavedCounter],
        checkpoint: &Checkpoint,
    ) {
        let withheld_until = self.withheld_until.load(Ordering::Acquire);
        let counter = |query| Arc::new(Counter::new(query, saved, checkpoint, withheld_until));
        let counters = queries.into_iter().map(counter).collect();
        for ended in std::mem::replace(&mut *self.all.lock(), counters) {
            ended.cancel();
        }
    }

    /// Leaves the counters out of the scrape after a start from a state that may be older than what
    /// was last scraped. Prometheus would take the lower values for a reset, and add them whole to
    /// every `increase()`, so they are not shown until they have caught up.
    pub fn withhold_until(&self, event: u64) {
        self.withheld_until.store(event, Ordering::Release);
    }

    /// Returns whether the counters are withheld until an event whose number is not known yet.
    pub fn are_withheld(&self) -> bool {
        self.withheld_until.load(Ordering::Acquire) == u64::MAX
    }

    /// Returns the time between runs. The counters run together, as often as the most frequent
    /// asks.
    pub fn every(&self) -> Duration {
        self.all
            .lock()
            .iter()
            .map(|counter| counter.query.spec.every)
            .min()
            .unwrap_or(DEFAULT_EVERY)
    }

    /// Saves what each has counted, and then publishes it. None must be ahead of `checkpoint`.
    /// Returns what was saved.
    pub fn commit(
        &self,
        checkpoint: &Checkpoint,
        folder: Option<&mut StateFolder>,
        runner: &Runner,
    ) -> SavedState {
        let counters = self.all();
        let progress: Vec<_> = counters
            .iter()
            .map(|counter| counter.take_progress())
            .collect();
        let names = checkpoint.sources.iter().map(|source| source.name.clone());
        let state = SavedState {
            bookmarks: names.zip(checkpoint.bookmarks.iter().cloned()).collect(),
            evicted_arrivals_until: checkpoint.evicted_arrivals_until,
            counters: counters
                .iter()
                .zip(&progress)
                .map(|(counter, progress)| counter.save(progress, checkpoint))
                .collect(),
        };
        if let Some(folder) = folder {
            folder.save(&state, &runner.problems);
        }
        for (counter, progress) in counters.iter().zip(progress) {
            counter.publish(
                progress,
                self.withheld_until.load(Ordering::Acquire),
                runner,
            );
        }
        state
    }
}
