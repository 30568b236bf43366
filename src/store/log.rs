//! The blocks in order of arrival: appending, snapshots and eviction.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut, Range};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::sealed::SealedBlock;
use super::{Block, Evicted, IndexSpec, OpenBlock, Slice, Snapshot};

/// The open block takes this share of the limit, within the bounds below.
const OPEN_SHARE: usize = 8;
const MIN_OPEN_BYTES: usize = 256 * 1024;
pub const MAX_OPEN_BYTES: usize = 4 * 1024 * 1024;
/// Evicted blocks that running queries still read may take this share of the limit on top of it.
const PINNED_SHARE: usize = 8;
/// However much is lent, this share of the limit stays for events.
const KEPT_SHARE: usize = 8;
/// After a restart, new events are numbered from here, which leaves room for any number of earlier
/// ones.
const FIRST_AFTER_RESTART: u64 = 1 << 48;

/// After a restart, earlier lines are read again while new ones arrive. The store keeps the two
/// apart, so that the earlier ones come first in every snapshot and are the first to be evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Restored,
    Live,
}

impl Part {
    pub const BOTH: [Part; 2] = [Part::Restored, Part::Live];
}

/// One value for each [`Part`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByPart<T> {
    pub restored: T,
    pub live: T,
}

impl<T> ByPart<T> {
    pub fn from_fn(mut value: impl FnMut(Part) -> T) -> Self {
        Self {
            restored: value(Part::Restored),
            live: value(Part::Live),
        }
    }
}

impl<T> Index<Part> for ByPart<T> {
    type Output = T;

    fn index(&self, part: Part) -> &T {
        match part {
            Part::Restored => &self.restored,
            Part::Live => &self.live,
        }
    }
}

impl<T> IndexMut<Part> for ByPart<T> {
    fn index_mut(&mut self, part: Part) -> &mut T {
        match part {
            Part::Restored => &mut self.restored,
            Part::Live => &mut self.live,
        }
    }
}

/// Events are numbered in order of arrival. One thread appends to each part; any may read.
pub struct Store {
    limit: usize,
    first_live: u64,
    indexes: Mutex<Arc<[IndexSpec]>>,
    lent: AtomicUsize,
    state: Mutex<State>,
    /// While there is no room but what snapshots pin: since when, and the number after the last
    /// event that they pin.
    stall: Mutex<Option<(Instant, u64)>>,
}

#[derive(Default)]
struct State {
    parts: ByPart<Blocks>,
    sealed_bytes: usize,
    evicted_events: u64,
    /// Copied on write, as every snapshot has it.
    evicted: Arc<Evicted>,
    /// When the newest of the evicted events arrived.
    evicted_arrivals_until: Option<i64>,
    pinned: Vec<Pinned>,
}

#[derive(Default)]
struct Blocks {
    sealed: VecDeque<Sealed>,
    /// Copied on write, so only while a snapshot is using it.
    open: Arc<OpenBlock>,
    /// The number of the open block's first event, and when its last one arrived.
    open_start: u64,
    last_arrival: i64,
}

struct Sealed {
    block: Arc<SealedBlock>,
    events: Range<u64>,
    last_arrival: i64,
}

/// An evicted block that a query may still be reading.
struct Pinned {
    block: Weak<SealedBlock>,
    bytes: usize,
    end: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    Enough,
    /// The oldest events must be read before they can go.
    Unread,
    /// Running queries hold too much of what was evicted.
    Pinned,
}

#[derive(Clone, Copy, Debug)]
pub struct StoreStats {
    pub bytes: usize,
    pub events: u64,
    pub evicted_events: u64,
    pub oldest_time: Option<i64>,
}

impl Blocks {
    fn held(&self) -> Range<u64> {
        let start = self
            .sealed
            .front()
            .map_or(self.open_start, |oldest| oldest.events.start);
        start..self.open_start + self.open.len() as u64
    }

    /// Each block that may hold some of `events`, with the number of its first event.
    fn overlapping(&self, events: &Range<u64>) -> impl Iterator<Item = (Block, u64)> {
        let first = self
            .sealed
            .partition_point(|sealed| sealed.events.end <= events.start);
        let sealed = self
            .sealed
            .range(first..)
            .take_while(|sealed| sealed.events.start < events.end);
        let open =
            (self.open_start < events.end).then(|| (self.open.clone().into(), self.open_start));
        sealed
            .map(|sealed| (sealed.block.clone().into(), sealed.events.start))
            .chain(open)
    }
}

impl Store {
    /// Its events are numbered from 0.
    pub fn new(limit: usize, indexes: Vec<IndexSpec>) -> Self {
        Self {
            limit,
            first_live: 0,
            indexes: Mutex::new(indexes.into()),
            lent: AtomicUsize::new(0),
            state: Mutex::default(),
            stall: Mutex::default(),
        }
    }

    /// Makes room in its numbering for [restored](Part::Restored) events.
    pub fn after_restart(mut self) -> Self {
        self.first_live = FIRST_AFTER_RESTART;
        self.state.get_mut().parts.live.open_start = FIRST_AFTER_RESTART;
        self
    }

    /// The number of the first event that arrived, or will, since the start.
    pub fn first_live(&self) -> u64 {
        self.first_live
    }

    pub fn indexes(&self) -> Arc<[IndexSpec]> {
        self.indexes.lock().clone()
    }

    /// For the blocks that are sealed from now on.
    pub fn set_indexes(&self, indexes: &[IndexSpec]) {
        *self.indexes.lock() = indexes.into();
    }

    /// Sets how much of the limit is in use elsewhere.
    pub fn lend(&self, bytes: usize) {
        self.lent.store(
            bytes.min(self.limit - self.limit / KEPT_SHARE),
            Ordering::Relaxed,
        );
    }

    /// How long appending has been held up, if a snapshot whose first event is `first` is a cause.
    pub fn waiting_for(&self, first: u64) -> Option<Duration> {
        self.stall
            .lock()
            .filter(|&(_, pinned_end)| first < pinned_end)
            .map(|(since, _)| since.elapsed())
    }

    /// The size at which an open block [is full](OpenBlock::is_full).
    pub fn max_open_bytes(&self) -> usize {
        (self.limit / OPEN_SHARE).clamp(MIN_OPEN_BYTES, MAX_OPEN_BYTES)
    }

    pub fn open_rows(&self, part: Part) -> usize {
        self.state.lock().parts[part].open.len()
    }

    /// Lets `write` push lines that arrived at the time given, then seals the block if it is full.
    /// Readers wait meanwhile, so `write` must be quick.
    pub fn append<T>(
        &self,
        part: Part,
        arrived: i64,
        write: impl FnOnce(&mut OpenBlock) -> T,
    ) -> T {
        let mut state = self.state.lock();
        let blocks = &mut state.parts[part];
        let written = write(Arc::make_mut(&mut blocks.open));
        blocks.last_arrival = arrived;
        if blocks.open.is_full(self.max_open_bytes()) {
            self.seal(part, &mut state);
        }
        written
    }

    /// Seals the last of the restored events, so that they can be evicted like the others.
    pub fn finish_restoring(&self) {
        let mut state = self.state.lock();
        if !state.parts.restored.open.is_empty() {
            self.seal(Part::Restored, &mut state);
        }
        state.parts.restored.open = Arc::default();
    }

    fn seal(&self, part: Part, state: &mut MutexGuard<State>) {
        let open = state.parts[part].open.clone();
        // Readers go on seeing the open block meanwhile.
        let sealed = MutexGuard::unlocked(state, move || SealedBlock::seal(&open, &self.indexes()));
        state.sealed_bytes += sealed.heap_size();
        let blocks = &mut state.parts[part];
        let events = blocks.open_start..blocks.open_start + sealed.header.len() as u64;
        blocks.open_start = events.end;
        blocks.sealed.push_back(Sealed {
            block: Arc::new(sealed),
            events,
            last_arrival: blocks.last_arrival,
        });
        match Arc::get_mut(&mut blocks.open) {
            Some(open) => open.clear(),
            None => blocks.open = Arc::default(),
        }
    }

    /// Whether it holds blocks that it has no room for.
    pub fn is_over_limit(&self) -> bool {
        self.part_to_evict_from(&self.state.lock()).is_some()
    }

    fn part_to_evict_from(&self, state: &State) -> Option<Part> {
        let restored = &state.parts.restored;
        let is_restoring = !restored.open.is_empty();
        let open_bytes = self.max_open_bytes() * (1 + usize::from(is_restoring));
        if state.sealed_bytes + open_bytes + self.lent.load(Ordering::Relaxed) <= self.limit {
            return None;
        }
        Part::BOTH
            .into_iter()
            .find(|&part| !state.parts[part].sealed.is_empty())
    }

    /// Evicts the oldest blocks until the store is within its limit, but no event numbered
    /// `keep_from` or later.
    pub fn make_room(&self, keep_from: ByPart<u64>) -> Room {
        let state = &mut *self.state.lock();
        while let Some(part) = self.part_to_evict_from(state) {
            let is_read = |oldest: &mut Sealed| oldest.events.end <= keep_from[part];
            let Some(Sealed {
                block,
                events,
                last_arrival,
            }) = state.parts[part].sealed.pop_front_if(is_read)
            else {
                return Room::Unread;
            };
            Arc::make_mut(&mut state.evicted).add_block(&block.header);
            state.evicted_arrivals_until = state.evicted_arrivals_until.max(Some(last_arrival));
            state.evicted_events += events.end - events.start;
            state.sealed_bytes -= block.heap_size();
            state.pinned.push(Pinned {
                block: Arc::downgrade(&block),
                bytes: block.heap_size(),
                end: events.end,
            });
        }
        state
            .pinned
            .retain(|pinned| pinned.block.strong_count() > 0);
        let pinned_bytes: usize = state.pinned.iter().map(|pinned| pinned.bytes).sum();
        let mut stall = self.stall.lock();
        if pinned_bytes <= self.limit / PINNED_SHARE {
            *stall = None;
            return Room::Enough;
        }
        let since = stall.map_or_else(Instant::now, |(since, _)| since);
        *stall = state.pinned.iter().map(|pinned| (since, pinned.end)).max();
        Room::Pinned
    }

    /// The events held that are numbered `first` or later.
    pub fn snapshot(&self, first: u64) -> Snapshot {
        let state = self.state.lock();
        let slices = slices_in(&state, &(first..u64::MAX));
        Snapshot {
            slices,
            end: state.parts.live.held().end,
            evicted: state.evicted.clone(),
        }
    }

    /// Those of `events` that are held.
    pub fn slices(&self, events: &Range<u64>) -> Vec<Slice> {
        slices_in(&self.state.lock(), events)
    }

    /// The numbers of the events that are held.
    pub fn held(&self) -> ByPart<Range<u64>> {
        let state = self.state.lock();
        ByPart::from_fn(|part| state.parts[part].held())
    }

    /// The number that the next event to arrive gets.
    pub fn end(&self) -> u64 {
        self.held().live.end
    }

    pub fn evicted(&self) -> Arc<Evicted> {
        self.state.lock().evicted.clone()
    }

    /// No event that arrived after this time has been evicted.
    pub fn evicted_arrivals_until(&self) -> Option<i64> {
        self.state.lock().evicted_arrivals_until
    }

    pub fn stats(&self) -> StoreStats {
        let state = self.state.lock();
        let parts = [&state.parts.restored, &state.parts.live];
        let sealed = parts
            .iter()
            .flat_map(|blocks| &blocks.sealed)
            .map(|sealed| &sealed.block.header);
        let headers = sealed.chain(parts.iter().map(|blocks| &blocks.open.header));
        StoreStats {
            bytes: state.sealed_bytes
                + parts
                    .iter()
                    .map(|blocks| blocks.open.used_bytes())
                    .sum::<usize>(),
            events: parts
                .iter()
                .map(|blocks| blocks.held().end - blocks.held().start)
                .sum(),
            evicted_events: state.evicted_events,
            oldest_time: headers
                .filter_map(|header| Some(header.time_bounds()?.0))
                .min(),
        }
    }
}

fn slices_in(state: &State, events: &Range<u64>) -> Vec<Slice> {
    let blocks = Part::BOTH
        .into_iter()
        .flat_map(|part| state.parts[part].overlapping(events));
    blocks
        .filter_map(|(block, first)| Slice::of(block, first, events))
        .collect()
}
