//! The thread that has the queries take in new events, and that alone saves the state and publishes
//! the counters.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::intake::IntakeHandle;
use super::jobs::Jobs;
use crate::schedule::problems::{Problem, ProblemFinder, ProblemKind};
use crate::schedule::state::{SavedState, StateFolder};
use crate::schedule::{Checkpoint, Counter, Runner, ScheduledQuery, now_ms};
use crate::store::ByPart;

/// While queries run one after another, those that have ended are published after this long at
/// most.
const COMMIT_EVERY: Duration = Duration::from_millis(250);
/// A query is said to be behind once one run has lasted for its `every`, and at least this long.
const BEHIND_AFTER: Duration = Duration::from_secs(10);
/// How long the last runs may take. A query that needs longer goes on from its place after a
/// restart.
const LAST_RUNS_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CountingReason {
    /// Every counter runs, even if it has no new events or is failing.
    Due,
    /// Only the counters that have new events run, so that the state can be saved.
    Early,
    /// The panes also take in what has arrived, so that it can be evicted.
    NeedsRoom,
}

enum CountingMessage {
    Count(Arc<Checkpoint>, CountingReason),
    Replace(Arc<Checkpoint>, Vec<ScheduledQuery>, Sender<()>),
    JobEnded,
    /// This carries the last checkpoint, unless the intake has died.
    Finish(Option<Arc<Checkpoint>>),
}

pub struct CountingHandle {
    messages: Sender<CountingMessage>,
    has_checkpoint_waiting: Arc<AtomicBool>,
}

impl CountingHandle {
    /// Returns false, and takes no checkpoint, while the last one is still waiting.
    pub fn count(
        &self,
        reason: CountingReason,
        checkpoint: impl FnOnce() -> Arc<Checkpoint>,
    ) -> bool {
        let is_free = !self.has_checkpoint_waiting.swap(true, Ordering::AcqRel);
        if is_free {
            let _ = self
                .messages
                .send(CountingMessage::Count(checkpoint(), reason));
        }
        is_free
    }

    /// `answer` is told once `queries` have taken the place of the windowless ones, from
    /// `checkpoint` on.
    pub fn replace(
        &self,
        checkpoint: Arc<Checkpoint>,
        queries: Vec<ScheduledQuery>,
        answer: Sender<()>,
    ) {
        let _ = self
            .messages
            .send(CountingMessage::Replace(checkpoint, queries, answer));
    }

    pub fn finish(&self, checkpoint: Option<Arc<Checkpoint>>) {
        let _ = self.messages.send(CountingMessage::Finish(checkpoint));
    }
}

pub struct Counting {
    runner: Arc<Runner>,
    intake: IntakeHandle,
    folder: StateFolder,
    /// The latest checkpoint.
    checkpoint: Arc<Checkpoint>,
    jobs: Jobs,
    messages: Receiver<CountingMessage>,
    has_checkpoint_waiting: Arc<AtomicBool>,
}

impl Counting {
    pub fn new(
        runner: Arc<Runner>,
        intake: IntakeHandle,
        folder: StateFolder,
        checkpoint: Arc<Checkpoint>,
    ) -> (Self, CountingHandle) {
        let (sender, messages) = channel();
        let has_checkpoint_waiting = Arc::<AtomicBool>::default();
        let handle = CountingHandle {
            messages: sender.clone(),
            has_checkpoint_waiting: has_checkpoint_waiting.clone(),
        };
        let jobs = Jobs::new(move || _ = sender.send(CountingMessage::JobEnded));
        (
            Self {
                runner,
                intake,
                folder,
                checkpoint,
                jobs,
                messages,
                has_checkpoint_waiting,
            },
            handle,
        )
    }

    pub fn run(mut self) {
        loop {
            match self.messages.recv() {
                Ok(CountingMessage::Count(checkpoint, reason)) => {
                    self.checkpoint = checkpoint;
                    self.has_checkpoint_waiting.store(false, Ordering::Release);
                    self.count(reason);
                    self.commit();
                }
                Ok(CountingMessage::Replace(checkpoint, queries, answer)) => {
                    self.checkpoint = checkpoint;
                    self.count(CountingReason::Early);
                    let state = self.commit();
                    self.runner
                        .counters
                        .start(queries, &state.counters, &self.checkpoint);
                    self.jobs.forget_all();
                    let _ = answer.send(());
                }
                Ok(CountingMessage::JobEnded) => _ = self.commit(),
                Ok(CountingMessage::Finish(Some(checkpoint))) => return self.finish(checkpoint),
                Ok(CountingMessage::Finish(None)) | Err(_) => return,
            }
        }
    }

    fn count(&mut self, reason: CountingReason) {
        let mut counters = self.runner.counters.all();
        if reason != CountingReason::Due {
            counters.retain(|counter| {
                !counter.has_reached(self.checkpoint.end) && !counter.is_failing()
            });
        }
        self.run_counters(counters);
        if reason == CountingReason::NeedsRoom {
            self.feed_panes();
        }
    }

    fn run_counters(&mut self, mut counters: Vec<Arc<Counter>>) {
        counters.sort_by_cached_key(|counter| self.jobs.last_duration(&counter.query.spec.name));
        let mut committed_at = Instant::now();
        for counter in counters {
            let name = counter.query.spec.name.clone();
            let runner = self.runner.clone();
            let checkpoint = self.checkpoint.clone();
            self.jobs.run(&name, move || {
                counter.advance(&checkpoint, &runner, now_ms(), Instant::now())
            });
            if committed_at.elapsed() >= COMMIT_EVERY {
                self.commit();
                committed_at = Instant::now();
            }
        }
    }

    fn feed_panes(&mut self) {
        let held = self.runner.store.held();
        let ends = ByPart::from_fn(|part| held[part].end);
        for window in self.runner.windows.all() {
            if window.cursor().is_some_and(|cursor| cursor.is_before(ends)) {
                let name = window.query.spec.name.clone();
                let runner = self.runner.clone();
                self.jobs
                    .run(&name, move || window.catch_up(&runner, now_ms()));
            }
        }
    }

    fn commit(&mut self) -> SavedState {
        // The cursors have moved, so reading may have room to go on.
        self.intake.wake();
        self.jobs.collect();
        self.report_slow_counters();
        self.runner
            .counters
            .commit(&self.checkpoint, Some(&mut self.folder), &self.runner)
    }

    fn report_slow_counters(&self) {
        let mut problems = Vec::new();
        for counter in self.runner.counters.all() {
            let spec = &counter.query.spec;
            let running_for = self.jobs.running_for(&spec.name).unwrap_or_default();
            if running_for > spec.every.max(BEHIND_AFTER) {
                let detail = "it is slower than the logs, so its metrics are late: find the costly \
                              step in its profile, and filter before that";
                problems.push(Problem::new(ProblemKind::QueryBehind, detail).of_query(&spec.name));
            }
        }
        self.runner.problems.set(ProblemFinder::Pace, problems);
    }

    /// Runs each counter once more, and waits for the disk.
    fn finish(mut self, checkpoint: Arc<Checkpoint>) {
        self.checkpoint = checkpoint;
        let deadline = Instant::now() + LAST_RUNS_TIME;
        self.count(CountingReason::Due);
        let time_left = || deadline.saturating_duration_since(Instant::now());
        while !self.jobs.are_all_done() && self.messages.recv_timeout(time_left()).is_ok() {
            // One that was running on an earlier checkpoint has the last one still to reach.
            self.jobs.collect();
            self.count(CountingReason::Early);
            self.commit();
        }
        self.count(CountingReason::Early);
        for counter in self.runner.counters.all() {
            counter.cancel();
        }
        self.folder.sync_next();
        self.commit();
    }
}
