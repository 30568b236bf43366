//! Steps that look at one event at a time, for use outside a run.

use super::{Options, Plan};
use crate::engine::context::{Context, Fallible, RunState};
use crate::engine::{Batch, ErrorKind, Interval, Limits};
use crate::lang::Error;

/// What the steps may make of one batch.
const MAX_BYTES: usize = 16 << 20;
/// These give more events than they take.
const REPEATING: [&str; 2] = ["split", "copyEvent"];

pub struct EventSteps(Plan);

impl EventSteps {
    pub fn new(text: &str) -> Result<Self, Error> {
        let plan = Plan::new(text, Options { optimise: false, ..Options::default() })?;
        plan.check_schedulable()?;
        let mut steps = plan.main.steps.iter();
        let unfit = steps.find(|step| step.aggregate().is_some() || REPEATING.contains(&step.kind));
        match unfit.map(|step| step.span).or(plan.main.tables.first().map(|table| table.span)) {
            Some(span) => Err(Error::new(span, "a parser may only change or drop one event at a time")
                .with_help("move aggregates, joins, lookups and `split()` to a query")),
            None => Ok(Self(plan)),
        }
    }

    /// The rows that are left keep their order.
    pub fn apply(&self, batch: &mut Batch, now: i64) -> Fallible<()> {
        let state = RunState::new(Limits { memory: MAX_BYTES, time: None, cancelled: None, warden: None }, 0);
        let (context, pipeline, rows) = (Context::new(Interval::default(), now, &state), &self.0.main, batch.len());
        for step in pipeline.tag_filters.iter().chain(&pipeline.steps) {
            if !batch.is_empty() {
                step.operation.apply_whole(batch, 1, &context)?;
            }
        }
        match batch.is_empty() || batch.len() <= rows && batch.source().is_some() {
            true => Ok(()),
            false => Err(crate::engine::RunError::new(ErrorKind::Internal, "the steps made new events")),
        }
    }
}
