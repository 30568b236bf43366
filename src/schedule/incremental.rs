//! Feeds a window's panes with the events that arrive, by a cursor that eviction waits for.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::{Occasion, Runner, Scheduled, Stopwatch};
use crate::engine::{Discard, ErrorKind, Grid, Interval, Panes, Reuse, RunError, Sink};
use crate::profile::Profile;
use crate::store::{Gone, Slice, Snapshot};

/// How long a query whose panes did not fit goes without them.
const REST_MS: i64 = 5 * 60 * 1000;
/// A run starts over after a changed lookup file, and after a batch that failed.
const MAX_ATTEMPTS: usize = 3;

pub struct Incremental {
    grid: Grid,
    /// The number of the first event that the panes lack; `u64::MAX` while there are none.
    cursor: AtomicU64,
    state: Mutex<State>,
}

struct State {
    panes: Option<Panes>,
    /// The times of events that never reached the panes.
    missing: Gone,
    /// Where the latest window starts.
    start: i64,
    /// With no panes, when to try them again.
    rests_until: i64,
}

pub enum Answer {
    Given {
        profile: Box<Profile>,
        result: Result<(), RunError>,
        is_complete: bool,
    },
    /// The stored events can answer better than the panes.
    AskTheStore,
    /// The panes did not fit in memory.
    Resting,
}

/// One query's use of its panes, while it has them locked.
struct Feeding<'a> {
    incremental: &'a Incremental,
    state: &'a mut State,
    query: &'a Scheduled,
    runner: &'a Runner,
    now: i64,
}

impl Incremental {
    /// `None` if the query cannot keep panes. `start` is that of its first window.
    pub fn new(query: &Scheduled, grid: Grid, start: i64) -> Option<Self> {
        let panes = Some(Panes::new(&query.plan, grid, start)?);
        let state = State { panes, missing: Gone::default(), start, rests_until: i64::MIN };
        Some(Self { grid, cursor: AtomicU64::new(0), state: Mutex::new(state) })
    }

    pub fn needs_from(&self) -> u64 {
        self.cursor.load(Ordering::Acquire)
    }

    /// Takes in what has arrived, without giving a result.
    pub fn catch_up(&self, query: &Scheduled, runner: &Runner, now: i64) {
        Feeding { incremental: self, state: &mut self.state.lock(), query, runner, now }.catch_up();
    }

    /// `occasion` gives all but the events.
    pub fn run(
        &self,
        (query, runner): (&Scheduled, &Runner),
        window: Range<i64>,
        occasion: Occasion,
        sink: &mut dyn Sink,
    ) -> Answer {
        let mut feeding =
            Feeding { incremental: self, state: &mut self.state.lock(), query, runner, now: occasion.now };
        feeding.move_to(window.start);
        for attempt in 1..=MAX_ATTEMPTS {
            let Some(snapshot) = feeding.arrived() else { break };
            let (start, end) = (Some(window.start), Some(window.end));
            let is_covered = feeding.covers(&window);
            if !is_covered && snapshot.covers(start, end) {
                feeding.catch_up();
                return Answer::AskTheStore;
            }
            let slices = Panes::numbered(snapshot.slices());
            let occasion = Occasion { slices: &slices, ..occasion };
            let Some((profile, result)) = feeding.feed(&occasion, Some(window.clone()), snapshot.end(), sink) else {
                continue;
            };
            // A fault in the query, such as a missing lookup file, is no reason to skip events.
            let is_stuck = self.needs_from() < snapshot.end()
                && result.as_ref().is_err_and(|error| error.kind != ErrorKind::BadQuery);
            if is_stuck && attempt < MAX_ATTEMPTS {
                feeding.take_in_singly(&snapshot);
                continue;
            }
            return Answer::Given { profile: profile.into(), result, is_complete: is_covered };
        }
        if feeding.state.panes.is_some() { Answer::AskTheStore } else { Answer::Resting }
    }
}

impl Feeding<'_> {
    fn move_to(&mut self, start: i64) {
        self.state.start = start;
        match &mut self.state.panes {
            Some(panes) => panes.expire(start),
            None if self.now >= self.state.rests_until => self.replace_panes(true),
            None => {}
        }
    }

    /// New panes fill from the store.
    fn replace_panes(&mut self, wants_new: bool) {
        let panes = Panes::new(&self.query.plan, self.incremental.grid, self.state.start).filter(|_| wants_new);
        self.incremental.cursor.store(if panes.is_some() { 0 } else { u64::MAX }, Ordering::Release);
        *self.state = State { panes, missing: Gone::default(), rests_until: self.now + REST_MS, ..*self.state };
        self.runner.ledger.hold_panes(&self.query.spec.name, 0);
    }

    fn covers(&self, window: &Range<i64>) -> bool {
        self.state.panes.as_ref().is_some_and(|panes| panes.cover(window))
            && !self.state.missing.overlaps(Some(window.start), Some(window.end))
    }

    /// The events that the panes lack, if there are panes.
    fn arrived(&mut self) -> Option<Snapshot> {
        self.state.panes.as_ref()?;
        let snapshot = self.runner.store.snapshot(self.incremental.needs_from());
        if snapshot.first() > self.incremental.needs_from() {
            self.state.missing.add(snapshot.evicted().intervals());
            self.incremental.cursor.store(snapshot.first(), Ordering::Release);
        }
        Some(snapshot)
    }

    /// Moves the cursor to `end` if the events were taken in. `None` if the panes had to be replaced.
    fn feed(
        &mut self,
        occasion: &Occasion,
        window: Option<Range<i64>>,
        end: u64,
        sink: &mut dyn Sink,
    ) -> Option<(Profile, Result<(), RunError>)> {
        let may_hold = |bytes| self.runner.ledger.hold_panes(&self.query.spec.name, bytes);
        let mut reuse = Reuse::new(self.state.panes.as_mut()?, window, &may_hold);
        let (profile, result) = self.runner.execute_reusing(self.query, occasion, Some(&mut reuse), sink);
        if reuse.is_taken_in {
            self.incremental.cursor.store(end, Ordering::Release);
        }
        let outgrew = |kind| kind == ErrorKind::Memory && occasion.slices.len() <= 1;
        match result.as_ref().err().map(|error| error.kind) {
            Some(ErrorKind::LookupChanged) => self.replace_panes(true),
            Some(kind) if kind == ErrorKind::PanesFull || outgrew(kind) && !reuse.is_taken_in => {
                self.replace_panes(false)
            }
            _ => return Some((profile, result)),
        }
        None
    }

    fn catch_up(&mut self) {
        let Some(snapshot) = self.arrived().filter(|snapshot| !snapshot.slices().is_empty()) else { return };
        if self.take_in(&Panes::numbered(snapshot.slices()), snapshot.end()) == Some(false) {
            self.take_in_singly(&snapshot);
        }
    }

    /// Says whether that went well. `None` if the panes had to be replaced.
    fn take_in(&mut self, slices: &[Slice], end: u64) -> Option<bool> {
        let (stopwatch, time_limit) = (Stopwatch::start(), Some(self.query.time_limit()));
        let occasion = Occasion { slices, interval: Interval::default(), now: self.now, time_limit, stopwatch };
        let (profile, result) = self.feed(&occasion, None, end, &mut Discard)?;
        self.runner.observer.worked_ahead(&self.query.spec.name, &profile);
        Some(result.is_ok())
    }

    /// Skips only the blocks that fail by themselves.
    fn take_in_singly(&mut self, snapshot: &Snapshot) {
        for slice in snapshot.slices() {
            let end = slice.position + slice.rows.len() as u64;
            let Some(is_taken_in) = self.take_in(&Panes::numbered(std::slice::from_ref(slice)), end) else { return };
            if !is_taken_in {
                self.state.missing.add(slice.block.times(&slice.rows).into_iter().map(|time| (time, time)));
                self.runner.observer.skipped(&self.query.spec.name, slice.rows.len() as u64);
                self.incremental.cursor.store(end, Ordering::Release);
            }
        }
    }
}
