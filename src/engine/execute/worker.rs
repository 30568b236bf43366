//! One thread's share of the first segment.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::turns::Turns;
use super::{Execution, Sink, contain_panic, measure, timed};
use crate::engine::aggregate::Accumulator;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::engine::plan::Step;
use crate::engine::prefilter::prefilter;
use crate::engine::{Batch, RunError};
use crate::profile::{self, Prefilters, Segment};

pub struct Shared<'a> {
    execution: &'a Execution<'a>,
    steps: &'a [Step],
    context: &'a Context<'a>,
    reads_every_field: bool,
    turns: Turns<'a>,
    /// What the workers' accumulators hold together.
    memory: AtomicUsize,
    first_error: OnceLock<RunError>,
}

impl<'a> Shared<'a> {
    pub fn new(execution: &'a Execution, steps: &'a [Step], sink: &'a mut dyn Sink, context: &'a Context) -> Self {
        let (reads_every_field, turns) = (sink.wants_every_field(), Turns::new(sink));
        Self {
            execution,
            steps,
            context,
            reads_every_field,
            turns,
            memory: AtomicUsize::new(0),
            first_error: OnceLock::new(),
        }
    }

    pub fn into_result(self) -> Fallible<()> {
        self.first_error.into_inner().map_or(Ok(()), Err)
    }
}

pub struct Worker {
    pub segment: Segment,
    pub prefilters: Prefilters,
    pub accumulator: Option<Box<dyn Accumulator>>,
    memory: usize,
}

impl Worker {
    pub fn run(shared: &Shared) -> Self {
        let accumulator = shared.steps.last().and_then(|step| match &step.operation {
            Operation::Aggregate(aggregate) => Some(aggregate.start()),
            Operation::Each(_) => None,
        });
        let segment = Segment { steps: vec![profile::Step::default(); shared.steps.len()], ..Segment::default() };
        let mut worker = Self { segment, prefilters: Prefilters::default(), accumulator, memory: 0 };
        if let Err(error) = contain_panic(|| worker.work(shared)) {
            shared.first_error.get_or_init(|| error);
            shared.turns.stop();
        }
        worker
    }

    fn work(&mut self, shared: &Shared) -> Fallible<()> {
        let (mut cursor, mut slices) = (shared.execution.scan.cursor(), Vec::new());
        while !shared.turns.is_stopped()
            && let Some(piece) = timed(&mut self.segment.scan, || cursor.next(&mut slices))?
        {
            let mut outputs = Vec::new();
            for slice in slices.drain(..) {
                let mut time = self.prefilters.time;
                let batch =
                    timed(&mut time, || prefilter(slice, shared.execution.plan, shared.context, &mut self.prefilters));
                self.prefilters.time = time;
                if let Some(batch) = batch? {
                    outputs.extend(self.process(batch, shared)?);
                }
            }
            if self.accumulator.is_none() {
                shared.turns.take(piece, outputs, |sink, batch| timed(&mut self.segment.output, || sink.accept(batch)));
            }
        }
        Ok(())
    }

    /// Returns the rows that come out of the last step, if that is not an aggregate.
    fn process(&mut self, mut batch: Batch, shared: &Shared) -> Fallible<Option<Batch>> {
        let context = shared.context;
        for (step, counts) in shared.steps.iter().zip(&mut self.segment.steps) {
            context.check_running()?;
            measure(step, counts, &mut batch, |batch| match (&step.operation, &mut self.accumulator) {
                (Operation::Aggregate(_), Some(accumulator)) => {
                    accumulator.add(batch, 1, context)?;
                    batch.keep(&[]);
                    let change = accumulator.heap_size().wrapping_sub(self.memory);
                    self.memory = self.memory.wrapping_add(change);
                    context.check_memory(shared.memory.fetch_add(change, Ordering::Relaxed).wrapping_add(change))
                }
                (operation, _) => operation.apply_whole(batch, 1, context),
            })?;
            if batch.is_empty() {
                return Ok(None);
            }
        }
        if shared.reads_every_field {
            timed(&mut self.segment.output, || batch.detach());
        }
        Ok(Some(batch))
    }
}
