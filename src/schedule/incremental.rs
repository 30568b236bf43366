//! Feeds a window's panes with the events that arrive, by a cursor that eviction waits for.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::numbered::Numbered;
use super::{Cursor, Gap, Input, Occasion, Runner, Scheduled, Stopwatch};
use crate::engine::{
    DiscardRows, ErrorClass, ErrorKind, PaneGrid, PaneUpdate, Panes, RowSink, RunError, Skipped,
    take_in,
};
use crate::ingest::Cause;
use crate::profile::Profile;
use crate::store::{ByPart, Evicted, Part};

/// How long a query whose panes did not fit goes without them.
const REST_MS: i64 = 5 * 60 * 1000;
/// A run starts over after a changed lookup file, and after events that were too much at once.
const MAX_ATTEMPTS: usize = 3;

pub struct Incremental {
    grid: PaneGrid,
    /// It wants no events while there are no panes.
    pub cursor: Arc<Cursor>,
    state: Mutex<State>,
}

struct State {
    panes: Option<Panes>,
    /// The times of events that never reached the panes.
    missing: Evicted,
    /// Where the latest window starts.
    start: i64,
    /// With no panes, when to try them again.
    rests_until: i64,
}

pub enum Answer {
    /// With the events that the panes lack.
    Given {
        profile: Box<Profile>,
        result: Result<(), RunError>,
        gaps: Vec<Gap>,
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

/// What came of one run on the panes.
struct Fed {
    profile: Profile,
    result: Result<(), RunError>,
    /// The panes may have the run's events even if it went on to fail.
    is_taken_in: bool,
}

impl Incremental {
    /// `None` if the query cannot keep panes. `start` is that of its first window.
    pub fn new(query: &Scheduled, grid: PaneGrid, start: i64) -> Option<Self> {
        let panes = Some(Panes::new(&query.plan, grid, start)?);
        let state = State {
            panes,
            missing: Evicted::default(),
            start,
            rests_until: i64::MIN,
        };
        Some(Self {
            grid,
            cursor: Arc::new(Cursor::new(ByPart::default())),
            state: Mutex::new(state),
        })
    }

    /// Takes in what has arrived, without giving a result.
    pub fn catch_up(&self, query: &Scheduled, runner: &Runner, now: i64) {
        // The next run meets the same error, and reports it.
        let _ = Feeding {
            incremental: self,
            state: &mut self.state.lock(),
            query,
            runner,
            now,
        }
        .catch_up();
    }

    /// `occasion` gives all but the events. `is_whole` says whether the window can do without the
    /// lines of some gaps.
    pub fn run(
        &self,
        (query, runner): (&Scheduled, &Runner),
        window: Range<i64>,
        occasion: Occasion,
        is_whole: &dyn Fn(Vec<Gap>) -> bool,
        sink: &mut dyn RowSink,
    ) -> Answer {
        let mut feeding = Feeding {
            incremental: self,
            state: &mut self.state.lock(),
            query,
            runner,
            now: occasion.now,
        };
        feeding.move_to(window.start);
        for attempt in 1..=MAX_ATTEMPTS {
            let Some(arrived) = feeding.arrived() else {
                break;
            };
            let gaps = feeding.gaps(&window);
            if !is_whole(gaps.clone())
                && is_whole(Gap::of_evicted(&runner.store.evicted()).collect())
            {
                let _ = feeding.catch_up();
                return Answer::AskTheStore;
            }
            let Fed {
                profile,
                result,
                is_taken_in,
            } = feeding.feed(arrived, occasion, Some(window.clone()), sink);
            if is_taken_in {
                runner.note_skipped(query, Skipped::of(&profile));
            }
            let may_pass = result.as_ref().is_err_and(|error| match error.kind {
                ErrorKind::LookupChanged | ErrorKind::PanesFull | ErrorKind::Evicted => true,
                _ => {
                    !is_taken_in && error.class() != ErrorClass::Query && feeding.catch_up().is_ok()
                }
            });
            if feeding.state.panes.is_some() && (!may_pass || attempt == MAX_ATTEMPTS) {
                return Answer::Given {
                    profile: profile.into(),
                    result,
                    gaps,
                };
            }
        }
        if feeding.state.panes.is_some() {
            Answer::AskTheStore
        } else {
            Answer::Resting
        }
    }
}

impl Feeding<'_> {
    fn move_to(&mut self, start: i64) {
        self.state.start = start;
        match &mut self.state.panes {
            Some(panes) => panes.expire(start),
            None if self.now >= self.state.rests_until => self.refill_panes(),
            None => {}
        }
    }

    /// New panes fill from the store.
    fn refill_panes(&mut self) {
        self.replace_panes(Panes::new(
            &self.query.plan,
            self.incremental.grid,
            self.state.start,
        ));
    }

    fn replace_panes(&mut self, panes: Option<Panes>) {
        let next = if panes.is_some() {
            ByPart::default()
        } else {
            Cursor::NOWHERE
        };
        for part in Part::BOTH {
            self.incremental.cursor.move_to(part, next[part]);
        }
        *self.state = State {
            panes,
            missing: Evicted::default(),
            rests_until: self.now + REST_MS,
            ..*self.state
        };
        self.runner.ledger.hold_panes(&self.query.spec.name, 0);
    }

    fn gaps(&self, window: &Range<i64>) -> Vec<Gap> {
        let mut gaps: Vec<Gap> = Gap::of_evicted(&self.state.missing).collect();
        if !self
            .state
            .panes
            .as_ref()
            .is_some_and(|panes| panes.cover(window))
        {
            gaps.push(Gap::of_any_source(
                window.start..=window.end - 1,
                Cause::Evicted,
            ));
        }
        gaps
    }

    /// The stored events that the panes lack, if there are panes. Any that were evicted meanwhile
    /// are given up.
    fn arrived(&mut self) -> Option<ByPart<Range<u64>>> {
        self.state.panes.as_ref()?;
        let store = &self.runner.store;
        let cursor = &self.incremental.cursor;
        let held = store.held();
        let first_ever = ByPart {
            restored: 0,
            live: store.first_live(),
        };
        if Part::BOTH
            .into_iter()
            .any(|part| held[part].start > cursor.next(part).max(first_ever[part]))
        {
            self.state.missing.add_all(&store.evicted());
        }
        Some(ByPart::from_fn(|part| {
            cursor.move_to(part, cursor.next(part).max(held[part].start));
            cursor.next(part)..held[part].end
        }))
    }

    /// Moves the cursor past `events` if they were taken in, and replaces panes that are of no more
    /// use.
    fn feed(
        &mut self,
        events: ByPart<Range<u64>>,
        occasion: Occasion,
        window: Option<Range<i64>>,
        sink: &mut dyn RowSink,
    ) -> Fed {
        let Some(panes) = self.state.panes.as_mut() else {
            let result = Err(RunError::new(
                ErrorKind::PanesFull,
                "the window's panes do not fit in memory",
            ));
            return Fed {
                profile: Profile::default(),
                result,
                is_taken_in: false,
            };
        };
        let may_hold = |bytes| self.runner.ledger.hold_panes(&self.query.spec.name, bytes);
        let mut reuse = PaneUpdate::new(panes, window, &may_hold);
        let numbered = Numbered::new(
            &self.runner.store,
            &[events.restored.clone(), events.live.clone()],
        )
        .for_panes();
        let occasion = Occasion {
            input: Input::Numbered(&numbered),
            ..occasion
        };
        let (profile, result) = self
            .runner
            .execute(self.query, &occasion, Some(&mut reuse), sink);
        let is_taken_in = reuse.is_taken_in;

        let cursor = &self.incremental.cursor;
        if is_taken_in {
            for part in Part::BOTH {
                cursor.move_to(part, cursor.next(part).max(events[part].end));
            }
            cursor.set_left_behind(false);
        }
        match result.as_ref().map_err(|error| error.kind) {
            Err(ErrorKind::LookupChanged) => self.refill_panes(),
            Err(ErrorKind::PanesFull) => self.replace_panes(None),
            _ => {}
        }
        Fed {
            profile,
            result,
            is_taken_in,
        }
    }

    /// On an error, the query keeps its place until eviction forces it on.
    fn catch_up(&mut self) -> Result<(), RunError> {
        let Some(arrived) = self.arrived() else {
            return Ok(());
        };
        for part in Part::BOTH
            .into_iter()
            .filter(|&part| !arrived[part].is_empty())
        {
            let skipped = take_in(arrived[part].clone(), &mut |events| {
                self.take_in(part, events)
            });
            match skipped {
                Ok(skipped) => {
                    self.incremental.cursor.move_to(part, arrived[part].end);
                    self.runner.note_skipped(self.query, skipped);
                }
                // The panes have been replaced, and their cursor says what they need now.
                Err(error)
                    if matches!(error.kind, ErrorKind::LookupChanged | ErrorKind::PanesFull) =>
                {
                    return Ok(());
                }
                Err(error) => {
                    self.incremental.cursor.set_left_behind(true);
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    fn take_in(&mut self, part: Part, numbers: Range<u64>) -> Result<Skipped, RunError> {
        let mut events = ByPart::<Range<u64>>::default();
        events[part] = numbers;
        let time_limit = Some(self.query.time_limit());
        let occasion = Occasion {
            time_limit,
            ..Occasion::new(self.now, Stopwatch::start())
        };
        let Fed {
            profile, result, ..
        } = self.feed(events, occasion, None, &mut DiscardRows);
        self.runner
            .observer
            .worked_ahead(&self.query.spec.name, &profile);
        result.map(|()| Skipped::of(&profile))
    }
}
