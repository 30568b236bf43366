//! Runs one pipeline's steps: on every worker up to the first aggregate, and on the calling thread
//! from there.

use super::meter::Meter;
use super::worker::{Shared, Worker};
use super::{Execution, Sink};
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::{Pipeline, Step};
use crate::engine::{Batch, Reuse};
use crate::profile::{self, Role, Segment, Share};

pub fn run_segments(
    pipeline: &Pipeline,
    execution: &Execution,
    context: &Context,
    reuse: Option<&mut Reuse>,
    sink: &mut dyn Sink,
    record: &mut profile::Pipeline,
) -> Fallible<()> {
    let (mut segments, mut ids) = (
        pipeline
            .steps
            .split_inclusive(|step| step.aggregate().is_some()),
        1..,
    );
    let mut begin = |steps: &[Step]| {
        let now = execution.origin.elapsed();
        Segment {
            interval: now..now,
            steps: steps.iter().zip(&mut ids).map(blank).collect(),
            ..Segment::default()
        }
    };

    let first = segments.next().unwrap_or_default();
    let mut segment = begin(first);
    let scanning = reuse
        .as_ref()
        .map_or(*context, |reuse| context.over(reuse.interval()));
    let start_panes = reuse.as_ref().map(|reuse| reuse.starter(context.now));
    let shared = Shared::new(
        execution,
        pipeline,
        first,
        start_panes.as_ref().map(|start| start as _),
        sink,
        &scanning,
    );
    let mut output = run_in_parallel(shared, execution, context, reuse, &mut segment, record);
    let mut meter = Meter::start();
    while let Ok(Some(batch)) = &mut output
        && let Some(steps) = segments.next()
    {
        segment.interval.end = meter.since(execution.origin);
        record
            .segments
            .push(std::mem::replace(&mut segment, begin(steps)));
        let ran = steps
            .iter()
            .zip(&mut segment.steps)
            .try_for_each(|(step, record)| {
                meter.measure((step, &mut record.counts), batch, context, |batch| {
                    step.operation.apply_whole(batch, 1, context)
                })
            });
        output = ran.and(output);
    }
    if let Ok(Some(batch)) = output
        .as_mut()
        .map(|batch| batch.take_if(|batch| !batch.is_empty()))
    {
        let _ = sink.accept(batch);
        segment.output += meter.lap();
    }
    segment.interval.end = execution.origin.elapsed();
    record.segments.push(segment);
    output.map(drop)
}

fn blank((step, id): (&Step, usize)) -> profile::Step {
    let role = match (step.aggregate(), step.filter()) {
        (Some(aggregate), _) if aggregate.top_n().is_some() => Role::Sort,
        (Some(_), _) => Role::Aggregate,
        (None, _) if !step.effects.tables.is_empty() => Role::HashJoin,
        (None, Some(_)) => Role::Filter,
        (None, None) => Role::Project,
    };
    profile::Step {
        id,
        kind: step.kind.into(),
        role,
        text: step.text.clone(),
        counts: Default::default(),
    }
}

/// Returns the output of the segment's aggregate. With none, the rows have gone to the sink or into
/// panes.
fn run_in_parallel(
    shared: Shared,
    execution: &Execution,
    context: &Context,
    reuse: Option<&mut Reuse>,
    segment: &mut Segment,
    record: &mut profile::Pipeline,
) -> Fallible<Option<Batch>> {
    let (workers, mut accumulators) = (&execution.resources.workers, Vec::new());
    for worker in workers.run(shared.pieces(), || Worker::run(&shared)) {
        record.prefilters.add(&worker.prefilters);
        worker
            .stages
            .inspect(|stages| record.stages.get_or_insert_default().add(stages));
        segment.add(worker.share);
        accumulators.extend(worker.accumulator);
    }
    let (start, steps) = (
        segment.interval.start,
        vec![Default::default(); segment.steps.len()],
    );
    segment.workers.resize(
        workers.count(),
        Share {
            interval: start..start,
            steps,
            ..Share::default()
        },
    );
    shared.into_result()?;
    // Into the largest, which then has the least to take in.
    accumulators.sort_by_key(|accumulator| accumulator.heap_size());
    let (Some(mut whole), Some(last)) = (accumulators.pop(), segment.steps.last_mut()) else {
        return Ok(None);
    };
    let mut meter = Meter::start();
    for part in accumulators {
        whole.merge(&*part, &[0], 1);
        drop(part);
        segment.merge += meter.lap();
        context.check_memory(whole.heap_size())?;
    }
    if let Some(reuse) = reuse {
        let window = reuse.complete(whole, context);
        segment.merge += meter.lap();
        let Some(window) = window? else {
            return Ok(None);
        };
        whole = window;
    }
    let mut output = whole.finish(1, context)?;
    drop(whole);
    last.counts.time += meter.lap();
    last.counts.events_out = output.len() as u64;
    last.counts.bytes += output.take_bytes_read();
    Ok(Some(output.with_groups(None)))
}
