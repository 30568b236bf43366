//! The threads that tail and run scheduled queries, from their start to the last runs.

use std::sync::Arc;
use std::thread;

use super::intake::{Intake, IntakeHandle};
use super::restore::Restore;
use super::scheduler::{Scheduler, SchedulerHandle};
use super::stop::Stop;

use super::tracer::Tracer;
use super::{Error, failed, inspect};
use crate::schedule::spec::QuerySpec;
use crate::schedule::state::{SavedCounter, StateFolder};
use crate::schedule::{Runner, ScheduledQuery, Stopwatch, now_ms};

pub struct WorkThreads {
    runner: Arc<Runner>,
    intake: Intake,
    intake_handle: IntakeHandle,
    scheduler: Scheduler,
    scheduler_handle: SchedulerHandle,
    restore: Restore,
}

impl WorkThreads {
    /// Once this returns, the counters have their saved values.
    pub fn new(
        runner: Arc<Runner>,
        queries: Vec<ScheduledQuery>,
        saved: &[SavedCounter],
        folder: StateFolder,
        intake: Intake,
        intake_handle: IntakeHandle,
    ) -> Self {
        let checkpoint = intake.checkpoint(&runner);
        let specs: Vec<QuerySpec> = queries.iter().map(|query| query.spec.clone()).collect();
        runner.coverage.set_sources(checkpoint.sources.clone());
        let restore = Restore::plan(&checkpoint, &specs, &runner);
        let windowless = runner.windows.start(queries, now_ms());
        if folder.may_be_out_of_date() {
            runner.counters.withhold_until(u64::MAX);
        }
        runner.counters.start(windowless, saved, &checkpoint);
        let (scheduler, scheduler_handle) =
            Scheduler::new(runner.clone(), intake_handle.clone(), folder, checkpoint);
        Self {
            runner,
            intake,
            intake_handle,
            scheduler,
            scheduler_handle,
            restore,
        }
    }

    /// Returns after the last runs, once `stop` is set. A thread that dies sets it too: a daemon
    /// that only looks alive is worse than one that is restarted.
    pub fn run(self, tracer: &Tracer, stop: &Stop) -> Result<(), Error> {
        let Self {
            runner,
            intake,
            intake_handle,
            scheduler,
            scheduler_handle,
            restore,
        } = self;

        let unread = thread::scope(|scope| {
            let intake = scope.spawn(|| stop.set_after(|| intake.run(&runner, &scheduler_handle)));
            let others = [
                scope.spawn(|| stop.set_after(|| scheduler.run(stop))),
                scope.spawn(|| stop.set_after(|| inspect::run(&runner, tracer, stop))),
                scope.spawn(|| stop.set_on_panic(|| restore.run(&runner, &intake_handle, stop))),
            ];
            stop.wait();
            if stop.has_seen_a_panic() {
                // The intake must not wait for queries that no thread is left to run.
                for cursor in runner.cursors() {
                    cursor.set_left_behind(true);
                }
            }
            intake_handle.stop();
            let end = intake.join().ok();
            scheduler_handle.finish(end.as_ref().map(|end| end.checkpoint.clone()));
            for thread in others {
                // A thread's panic has been printed, and `stop` has seen it.
                let _ = thread.join();
            }
            end.map(|end| end.unread).unwrap_or_default()
        });
        if stop.has_seen_a_panic() {
            return Err(failed("a thread hit a bug in tailspan"));
        }
        for window in runner.windows.all() {
            window.run(&runner, Stopwatch::start(), now_ms(), &unread);
        }
        Ok(())
    }
}
