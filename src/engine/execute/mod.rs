//! Runs a plan, and times and counts each of its steps.

mod turns;
mod worker;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use self::worker::{Shared, Worker};
use super::context::{Context, Fallible};
use super::operation::Operation;
use super::plan::Step;
use super::{Batch, Interval, Limits, Plan, RunError, Scan};
use crate::profile::{self, Profile, Segment};

/// Where a run's rows go. Batches come in order, and never two at once.
pub trait Sink: Send {
    /// Whether to read every field first, which workers can then do side by side.
    fn wants_every_field(&self) -> bool;

    /// `Break` ends the run early, and without an error.
    fn accept(&mut self, batch: Batch) -> ControlFlow<()>;
}

/// A fixed set of threads. The thread that runs a query is one of its workers, so the pool holds one fewer.
pub struct Workers {
    count: usize,
    pool: std::sync::OnceLock<Option<rayon::ThreadPool>>,
}

impl Workers {
    /// The threads start when a query first has enough to share out.
    pub fn new(count: usize) -> Self {
        Self { count: count.max(1), pool: Default::default() }
    }

    /// Calls `work` once on each of up to `wanted` threads.
    fn run<T: Send>(&self, wanted: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
        let others = wanted.clamp(1, self.count) - 1;
        let build =
            || rayon::ThreadPoolBuilder::new().num_threads(self.count - 1).thread_name(|_| "query".into()).build().ok();
        let Some(pool) = (others > 0).then(|| self.pool.get_or_init(build).as_ref()).flatten() else {
            return vec![work()];
        };
        let results = parking_lot::Mutex::new(Vec::new());
        let work = || {
            let result = work();
            results.lock().push(result);
        };
        pool.in_place_scope(|scope| {
            (0..others).for_each(|_| scope.spawn(|_| work()));
            work();
        });
        results.into_inner()
    }
}

/// One run of a plan.
pub struct Execution<'a> {
    pub plan: &'a Plan,
    pub scan: &'a dyn Scan,
    pub interval: Interval,
    /// When the query was issued, in epoch milliseconds.
    pub now: i64,
    pub limits: Limits<'a>,
    pub workers: &'a Workers,
    /// The moment that the profile's offsets count from.
    pub origin: Instant,
}

/// A run that fails has a profile too, of what it did until then.
pub fn execute(execution: &Execution, sink: &mut dyn Sink) -> (Profile, Result<(), RunError>) {
    let Execution { plan, interval, limits, origin, .. } = *execution;
    let (context, now) = (Context::new(interval, execution.now, limits), origin.elapsed());
    let mut profile = Profile {
        query: plan.text.clone(),
        start: interval.start,
        end: interval.end,
        planning: now..now,
        ..Profile::default()
    };
    let result = contain_panic(|| run_segments(execution, sink, &context, &mut profile.pipeline));
    profile.warnings = context.into_warnings();
    (profile, result)
}

fn run_segments(
    execution: &Execution,
    sink: &mut dyn Sink,
    context: &Context,
    record: &mut profile::Pipeline,
) -> Fallible<()> {
    let mut segments = execution.plan.steps.split_inclusive(|step| matches!(step.operation, Operation::Aggregate(_)));
    let mut ids = 1..;
    let mut begin = |steps: &[Step]| {
        let blank = |(step, id): (&Step, usize)| profile::Step {
            id,
            kind: step.kind,
            text: step.text.clone(),
            ..Default::default()
        };
        let now = execution.origin.elapsed();
        Segment { interval: now..now, steps: steps.iter().zip(&mut ids).map(blank).collect(), ..Segment::default() }
    };

    let first = segments.next().unwrap_or_default();
    let mut segment = begin(first);
    let mut output = run_in_parallel(execution, first, sink, context, &mut segment, &mut record.prefilters);
    while let Ok(Some(batch)) = &mut output
        && let Some(steps) = segments.next()
    {
        segment.interval.end = execution.origin.elapsed();
        record.segments.push(std::mem::replace(&mut segment, begin(steps)));
        let ran = steps.iter().zip(&mut segment.steps).try_for_each(|(step, counts)| {
            context.check_running()?;
            measure(step, counts, batch, |batch| step.operation.apply_whole(batch, 1, context))
        });
        output = ran.and(output);
    }
    let result = output.map(|batch| {
        if let Some(batch) = batch.filter(|batch| !batch.is_empty()) {
            let _ = timed(&mut segment.output, || sink.accept(batch));
        }
    });
    segment.interval.end = execution.origin.elapsed();
    record.segments.push(segment);
    result
}

/// Returns the output of the segment's aggregate. With none, the rows have gone to `sink`.
fn run_in_parallel(
    execution: &Execution,
    steps: &[Step],
    sink: &mut dyn Sink,
    context: &Context,
    segment: &mut Segment,
    prefilters: &mut profile::Prefilters,
) -> Fallible<Option<Batch>> {
    let shared = Shared::new(execution, steps, sink, context);
    let workers = execution.workers.run(execution.scan.pieces(), || Worker::run(&shared));
    let mut accumulators = Vec::new();
    for worker in workers {
        segment.add(&worker.segment);
        prefilters.add(&worker.prefilters);
        accumulators.extend(worker.accumulator);
    }
    shared.into_result()?;
    // Into the largest, which then has the least to take in.
    accumulators.sort_by_key(|accumulator| accumulator.heap_size());
    let (Some(mut whole), Some(counts)) = (accumulators.pop(), segment.steps.last_mut()) else { return Ok(None) };
    for part in accumulators {
        timed(&mut segment.merge, || whole.merge(&*part, &[0], 1));
        context.check_memory(whole.heap_size())?;
    }
    let mut output = timed(&mut counts.time, move || whole.finish(1, context))?;
    counts.events_out = output.len() as u64;
    counts.bytes += output.take_bytes_read();
    Ok(Some(output.with_groups(None)))
}

/// A bug in a step fails one run. It must not end the process, or leave other workers waiting for their turn.
fn contain_panic(work: impl FnOnce() -> Fallible<()>) -> Fallible<()> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(RunError::new("internal", "the query hit a bug in tailspan; its standard error says where"))
    })
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

/// Runs one step on one batch. Every step goes through here, so none can forget to be counted.
fn measure(
    step: &Step,
    counts: &mut profile::Step,
    batch: &mut Batch,
    run: impl FnOnce(&mut Batch) -> Fallible<()>,
) -> Fallible<()> {
    counts.events_in += batch.len() as u64;
    let before = (cfg!(debug_assertions) && matches!(step.operation, Operation::Each(_))).then(|| batch.clone());
    timed(&mut counts.time, || run(batch))?;
    before.inspect(|before| step.effects.assert_cover(before, batch));
    counts.events_out += batch.len() as u64;
    counts.bytes += batch.take_bytes_read();
    Ok(())
}
