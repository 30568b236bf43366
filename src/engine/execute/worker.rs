//! One thread's share of a pipeline's first segment.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::meter::Meter;
use super::turns::Turns;
use super::{Execution, Sink, contain_panic};
use crate::engine::aggregate::Accumulator;
use crate::engine::batch::ReadClock;
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::{Filter, postings};
use crate::engine::plan::{Pipeline, Step};
use crate::engine::prefilter::prefilter;
use crate::engine::{Batch, RunError, Scan, Strategy};
use crate::profile::{Prefilters, Share, Stages};
use crate::store::TIMESTAMP;

/// Makes an accumulator that keeps the aggregate's state for each pane.
type StartPanes<'a> = &'a (dyn Fn() -> Box<dyn Accumulator> + Sync);

/// While each block takes less than this, a worker takes several at a time. Slower ones are shared
/// out one by one.
const QUICK: Duration = Duration::from_micros(25);
const QUICK_BLOCKS: usize = 16;

pub struct Shared<'a> {
    execution: &'a Execution<'a>,
    pipeline: &'a Pipeline,
    steps: &'a [Step],
    start_panes: Option<StartPanes<'a>>,
    leading_filters: usize,
    context: &'a Context<'a>,
    /// `None` where the pipeline has no use for the events.
    scan: Option<Box<dyn Scan + 'a>>,
    reads_every_field: bool,
    turns: Turns<'a>,
    /// What the workers' accumulators hold together.
    memory: AtomicUsize,
    first_error: OnceLock<RunError>,
}

impl<'a> Shared<'a> {
    pub fn new(
        execution: &'a Execution,
        pipeline: &'a Pipeline,
        steps: &'a [Step],
        start_panes: Option<StartPanes<'a>>,
        sink: &'a mut dyn Sink,
        context: &'a Context,
    ) -> Self {
        let (events, order) = (
            execution.events,
            steps
                .last()
                .and_then(Step::aggregate)
                .and_then(|it| it.top_n()),
        );
        let wants_newest = order.is_some_and(|(key, _)| key.descending && *key.field == *TIMESTAMP);
        Self {
            execution,
            pipeline,
            steps,
            start_panes,
            leading_filters: pipeline.leading_filters(),
            context,
            scan: (!pipeline.ignores_events()).then(|| {
                if wants_newest {
                    events.scan_backwards()
                } else {
                    events.scan()
                }
            }),
            reads_every_field: sink.wants_every_field(),
            turns: Turns::new(sink),
            memory: AtomicUsize::new(0),
            first_error: OnceLock::new(),
        }
    }

    /// At most how many there are to share out.
    pub fn pieces(&self) -> usize {
        self.scan
            .as_ref()
            .map_or(0, |scan| scan.pieces_in_memory().unwrap_or(usize::MAX))
    }

    pub fn into_result(self) -> Fallible<()> {
        self.first_error.into_inner().map_or(Ok(()), Err)
    }
}

pub struct Worker {
    pub share: Share,
    pub prefilters: Prefilters,
    pub stages: Option<Stages>,
    pub accumulator: Option<Box<dyn Accumulator>>,
    meter: Meter,
    read_clock: Option<ReadClock>,
    memory: usize,
}

impl Worker {
    pub fn run(shared: &Shared) -> Self {
        let (meter, times_stages) = (Meter::start(), shared.execution.strategy != Strategy::Auto);
        let start = meter.since(shared.execution.origin);
        let mut worker = Self {
            share: Share {
                interval: start..start,
                steps: vec![Default::default(); shared.steps.len()],
                ..Share::default()
            },
            prefilters: Prefilters::default(),
            stages: times_stages.then(Stages::default),
            accumulator: match shared.start_panes {
                Some(start) => Some(start()),
                None => shared
                    .steps
                    .last()
                    .and_then(|step| Some(step.aggregate()?.start())),
            },
            meter,
            read_clock: times_stages.then(ReadClock::default),
            memory: 0,
        };
        if let Err(error) = contain_panic(|| {
            shared
                .scan
                .as_deref()
                .map_or(Ok(()), |scan| worker.work(scan, shared))
        }) {
            shared.first_error.get_or_init(|| error);
            shared.turns.stop();
        }
        worker.prefilters.time += worker.meter.lap();
        worker.share.interval.end = worker.meter.since(shared.execution.origin);
        if let Some((stages, clock)) = worker.stages.as_mut().zip(worker.read_clock.as_ref()) {
            stages.decode = clock.total();
        }
        worker
    }

    fn work(&mut self, scan: &dyn Scan, shared: &Shared) -> Fallible<()> {
        let (mut cursor, mut slices, is_in_memory) =
            (scan.cursor(), Vec::new(), scan.pieces_in_memory().is_some());
        let skipping = if shared.execution.strategy == Strategy::Scan {
            0
        } else {
            shared.leading_filters
        };
        let mut are_quick = false;
        while !shared.turns.is_stopped() {
            let (began, piece) = (
                self.meter.since(shared.execution.origin),
                cursor.next(&mut slices),
            );
            if !is_in_memory {
                self.share.scan += self.meter.lap();
            }
            let (Some(piece), mut batches) = (piece?, Vec::new()) else {
                break;
            };
            while are_quick && slices.len() < QUICK_BLOCKS && cursor.next(&mut slices)?.is_some() {}
            let taken = slices.len() as u32;
            // Freeing a file's block is part of reading the file, not of the step that happens to
            // use it last.
            let _held: Vec<_> = slices
                .iter()
                .filter(|_| !is_in_memory)
                .map(|slice| slice.block.clone())
                .collect();
            for slice in slices.drain(..) {
                self.share.scanned_events += slice.rows.len() as u64;
                let batch = prefilter(
                    slice,
                    shared.pipeline,
                    skipping,
                    shared.context,
                    &mut self.prefilters,
                )?;
                batches.extend(batch.map(|batch| (0, batch.timing_reads(self.read_clock.clone()))));
            }
            // A run of skipped blocks is timed as one.
            if !batches.is_empty() || !is_in_memory {
                self.prefilters.time += self.meter.lap();
            }
            self.answer_by_index(&mut batches, shared)?;
            let mut outputs = Vec::new();
            for (next_step, batch) in batches.into_iter().filter(|(_, batch)| !batch.is_empty()) {
                outputs.extend(self.process(batch, next_step, shared)?);
            }
            if self.accumulator.is_none() {
                self.hand_over(piece, outputs, shared);
            } else {
                are_quick = is_in_memory
                    && self.meter.since(shared.execution.origin) - began < QUICK * taken;
            }
        }
        self.share.scanned_bytes = self.prefilters.bytes_searched + self.prefilters.bytes_skipped();
        Ok(())
    }

    /// Takes each batch, which comes with the number of its next step, through as many of the first
    /// filters as indexes answer outright. That takes so little time that reading the clock after
    /// each would show, so a step is timed once for all the batches.
    fn answer_by_index(&mut self, batches: &mut [(usize, Batch)], shared: &Shared) -> Fallible<()> {
        let filters = shared.steps[..shared.leading_filters]
            .iter()
            .map_while(Step::pure_filter);
        for (index, (filter, counts)) in filters.zip(&mut self.share.steps).enumerate() {
            let mut waiting = batches
                .iter_mut()
                .filter(|(next, batch)| *next == index && !batch.is_empty())
                .peekable();
            if waiting.peek().is_none() {
                break;
            }
            for (next, batch) in waiting {
                let events_in = batch.len() as u64;
                if narrow_by_index(filter, batch, shared)? {
                    (counts.events_in, counts.events_out) = (
                        counts.events_in + events_in,
                        counts.events_out + batch.len() as u64,
                    );
                    *next += 1;
                }
            }
            let time = self.meter.lap();
            counts.time += time;
            self.stages
                .iter_mut()
                .for_each(|stages| stages.intersect += time);
        }
        Ok(())
    }

    fn hand_over(&mut self, piece: usize, outputs: Vec<Batch>, shared: &Shared) {
        shared.turns.take(piece, outputs, |sink, batch| {
            // Waiting for a turn is nobody's work.
            self.meter.lap();
            let flow = sink.accept(batch);
            self.share.output += self.meter.lap();
            flow
        });
    }

    /// Returns the rows that come out of the last step, if that is not an aggregate.
    fn process(
        &mut self,
        mut batch: Batch,
        next_step: usize,
        shared: &Shared,
    ) -> Fallible<Option<Batch>> {
        let context = shared.context;
        for (index, (step, counts)) in shared
            .steps
            .iter()
            .zip(&mut self.share.steps)
            .enumerate()
            .skip(next_step)
        {
            let was_asked = index == next_step && step.pure_filter().is_some();
            self.meter
                .measure((step, counts), &mut batch, context, |batch| {
                    let start = self.stages.is_some().then(Instant::now);
                    let is_done = !was_asked && use_index(step, index, batch, shared)?;
                    self.stages
                        .iter_mut()
                        .zip(start)
                        .for_each(|(stages, start)| stages.intersect += start.elapsed());
                    match self
                        .accumulator
                        .as_mut()
                        .filter(|_| step.aggregate().is_some())
                    {
                        Some(accumulator) => {
                            accumulator.add(batch, 1, context)?;
                            batch.clear();
                            let change = accumulator.heap_size().wrapping_sub(self.memory);
                            self.memory = self.memory.wrapping_add(change);
                            context.check_memory(
                                shared
                                    .memory
                                    .fetch_add(change, Ordering::Relaxed)
                                    .wrapping_add(change),
                            )
                        }
                        None if is_done || batch.is_empty() => Ok(()),
                        None => step.operation.apply_whole(batch, 1, context),
                    }
                })?;
            if batch.is_empty() {
                return Ok(None);
            }
        }
        self.share.events_out += batch.len() as u64;
        if shared.reads_every_field {
            batch.detach();
            self.share.output += self.meter.lap();
        }
        Ok(Some(batch))
    }
}

/// Keeps the rows that pass `filter`, if an index can tell which they are.
fn narrow_by_index(filter: &dyn Filter, batch: &mut Batch, shared: &Shared) -> Fallible<bool> {
    let Some((block, _)) = batch.source() else {
        return Ok(false);
    };
    let postings = postings(filter, block, shared.execution.strategy, shared.context)?;
    Ok(postings
        .map(|postings| batch.retain_rows(postings.rows))
        .is_some())
}

/// Drops the rows that an index shows to be of no use to step `index`, and says whether that leaves
/// it nothing to do.
fn use_index(step: &Step, index: usize, batch: &mut Batch, shared: &Shared) -> Fallible<bool> {
    if let Some(filter) = step.filter().filter(|_| index < shared.leading_filters) {
        return Ok(narrow_by_index(filter, batch, shared)? && !filter.changes_events());
    }
    let (Some((block, rows)), strategy) = (batch.source(), shared.execution.strategy) else {
        return Ok(false);
    };
    let walk = shared
        .pipeline
        .walk
        .as_ref()
        .filter(|_| step.aggregate().is_some() && strategy != Strategy::Scan);
    // A block's first rows need not be those of each pane in it.
    if let Some(first) = walk
        .filter(|_| shared.start_panes.is_none())
        .and_then(|walk| block.walk(walk, rows))
    {
        batch.retain_rows(first);
    }
    Ok(false)
}
