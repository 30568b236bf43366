//! Runs a plan, and records what each of its parts did.

mod meter;
mod segments;
mod turns;
mod worker;
mod workers;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use self::segments::run_segments;
pub use self::workers::Workers;
use super::context::{Context, Fallible, Notes, RunState};
use super::plan::Pipeline;
use super::table::{Collect, Lookups, Origin, Table, TableSource, batch_of};
use super::{Batch, ErrorKind, Events, Interval, Limits, Plan, Reuse, RunError, Strategy};
use crate::profile::{self, Profile, QueryText, Subquery};

const SWAP_ADVICE: &str = "filter it more, or swap the sides";

/// Where a run's rows go. Batches come in order, and never two at once.
pub trait Sink: Send {
    /// Whether to read every field first, which workers can then do side by side.
    fn wants_every_field(&self) -> bool {
        false
    }

    /// `Break` ends the run early, and without an error.
    fn accept(&mut self, batch: Batch) -> ControlFlow<()>;
}

/// For a run of which only the profile is wanted.
pub struct Discard;

impl Sink for Discard {
    fn accept(&mut self, _: Batch) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// What runs work with, whatever their query.
pub struct Resources {
    pub workers: Workers,
    pub lookups: Arc<dyn Lookups>,
}

/// One run of a plan.
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    pub plan: &'a Plan,
    pub events: &'a dyn Events,
    /// Unless the query sets its own.
    pub interval: Interval,
    /// When the query was issued, in epoch milliseconds.
    pub now: i64,
    /// Anything but `Auto` is asked for in order to compare, so the run then times its stages too.
    pub strategy: Strategy,
    pub limits: Limits<'a>,
    pub resources: &'a Resources,
    /// The moment that the profile's offsets count from.
    pub origin: Instant,
}

impl Execution<'_> {
    pub(super) fn search_interval(&self) -> Interval {
        self.plan.search_interval(self.interval, self.now)
    }
}

/// A run that fails has a profile too, of what it did until then.
pub fn execute(execution: &Execution, sink: &mut dyn Sink) -> (Profile, Result<(), RunError>) {
    execute_reusing(execution, None, sink)
}

/// With `reuse`, the events are only those that its panes lack, [numbered](super::Panes::numbered)
/// for them.
pub fn execute_reusing(
    execution: &Execution,
    mut reuse: Option<&mut Reuse>,
    sink: &mut dyn Sink,
) -> (Profile, Result<(), RunError>) {
    let (plan, interval, begun) = (
        execution.plan,
        execution.search_interval(),
        execution.origin.elapsed(),
    );
    let state = RunState::new(execution.limits, plan.tables);
    let context = Context::new(interval, execution.now, &state);
    let mut pipeline = profile::Pipeline::default();
    let rows: &mut dyn Sink = if plan.directives.explain.is_some() {
        &mut Discard
    } else {
        &mut *sink
    };
    let result = contain_panic(|| {
        run_pipeline(
            &plan.main,
            execution,
            &context,
            reuse.as_deref_mut(),
            rows,
            &mut pipeline,
        )
    });
    if let Some((shows_prefilters, _)) = plan.directives.explain.filter(|_| result.is_ok()) {
        let _ = sink.accept(Batch::from_rows(&profile::as_table::rows(
            &pipeline,
            shows_prefilters,
        )));
    }
    let Notes {
        mut warnings,
        skipped,
        negative_values,
    } = state.into_notes();
    if let Some(cause) = &skipped.cause {
        warnings.push(format!("{} left out: {cause}", events_were(skipped.events)));
    }
    let profile = Profile {
        query: plan.text.clone(),
        start: interval.start,
        end: interval.end,
        planning: begun..begun,
        pipeline,
        events_reused: reuse.map_or(0, |reuse| reuse.events_reused),
        skipped_events: skipped.events,
        skip_cause: skipped.cause,
        negative_values,
        warnings,
        hints: Vec::new(),
    };
    (profile, result)
}

fn events_were(count: u64) -> String {
    if count == 1 {
        "1 event was".to_owned()
    } else {
        format!("{count} events were")
    }
}

/// Whether a run's warning is only about its speed, and not about its result.
pub fn is_advice(warning: &str) -> bool {
    warning.ends_with(SWAP_ADVICE)
}

fn run_pipeline(
    pipeline: &Pipeline,
    execution: &Execution,
    context: &Context,
    mut reuse: Option<&mut Reuse>,
    sink: &mut dyn Sink,
    record: &mut profile::Pipeline,
) -> Fallible<()> {
    for source in &pipeline.tables {
        let table = match &source.origin {
            Origin::File(name) => source.load(name, &*execution.resources.lookups, context)?,
            Origin::Table(slot) => {
                Table::new(batch_of(&context.table(*slot).columns), &source.layout)?.into()
            }
            Origin::Subquery {
                pipeline: inner,
                interval,
                name,
            } => {
                let context = context.over(interval.for_subquery(context.interval, context.now));
                let step = (1..)
                    .zip(&pipeline.steps)
                    .find(|(_, step)| step.effects.tables.contains(&source.slot));
                let label = match (name, step) {
                    (None, Some((id, step))) => format!("{} subquery at stepID={id}", step.kind),
                    (name, _) => format!("table: {}", name.as_deref().unwrap_or_default()),
                };
                let mut subquery = Subquery {
                    label: QueryText {
                        written: label.clone(),
                        masked: label,
                    },
                    step_id: step.map(|(id, _)| id),
                    ..Subquery::default()
                };
                let table = run_subquery(inner, source, execution, &context, &mut subquery);
                record.subqueries.push(subquery);
                table?.into()
            }
        };
        context.set_table(source.slot, table)?;
    }
    reuse
        .iter_mut()
        .try_for_each(|reuse| reuse.check_tables(execution.plan, context))?;
    run_segments(pipeline, execution, context, reuse, sink, record)?;
    for subquery in &record.subqueries {
        let join = record
            .steps()
            .find(|step| Some(step.id) == subquery.step_id && step.kind == "join");
        if let Some(join) =
            join.filter(|join| subquery.rows > join.counts.events_in && join.counts.events_in > 0)
        {
            context.warn(format!(
                "the subquery of the join at step {} is the larger side: {SWAP_ADVICE}",
                join.id
            ));
        }
    }
    Ok(())
}

fn run_subquery(
    pipeline: &Pipeline,
    source: &TableSource,
    execution: &Execution,
    context: &Context,
    record: &mut Subquery,
) -> Fallible<Table> {
    (record.start, record.end) = (context.interval.start, context.interval.end);
    record.interval.start = execution.origin.elapsed();
    let mut rows = Collect::new(&source.layout, context);
    let result = run_pipeline(
        pipeline,
        execution,
        context,
        None,
        &mut rows,
        &mut record.pipeline,
    );
    record.rows = rows.rows as u64;
    let table = result.and_then(|()| rows.finish());
    record.interval.end = execution.origin.elapsed();
    table
}

/// A bug in a step fails one run. It must not end the process, or leave other workers waiting for
/// their turn.
pub(super) fn contain_panic(work: impl FnOnce() -> Fallible<()>) -> Fallible<()> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(RunError::new(
            ErrorKind::Internal,
            "the query hit a bug in tailspan; its standard error says where",
        ))
    })
}
