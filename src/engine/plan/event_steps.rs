//! Steps that look at one event at a time, for use outside a run.

use super::{Options, Plan, Step};
use crate::engine::context::{Context, Fallible, RunState};
use crate::engine::execute::contain_panic;
use crate::engine::{Batch, Interval, Limits, Skipped};
use crate::lang::Error;

/// What the steps may make of one batch.
const MAX_BYTES: usize = 16 << 20;

pub struct EventSteps(Plan);

impl EventSteps {
    pub fn new(text: &str) -> Result<Self, Error> {
        let plan = Plan::new(
            text,
            Options {
                optimise: false,
                ..Options::default()
            },
        )?;
        plan.check_schedulable()?;
        let is_unfit = |step: &&Step| step.aggregate().is_some() || step.effects.repeats_events;
        let unfit = plan.main.steps.iter().find(is_unfit).map(|step| step.span);
        match unfit.or(plan.main.tables.first().map(|table| table.span)) {
            Some(span) => Err(Error::new(
                span,
                "a parser may only change or drop one event at a time",
            )
            .with_help(
                "move aggregates, joins, lookups, `split()` and regexes with `g` to a query",
            )),
            None => Ok(Self(plan)),
        }
    }

    /// Whether it drops the events that a regex cannot take apart.
    pub fn requires_a_match(&self) -> bool {
        !self.0.extracting_steps().is_empty()
    }

    /// The rows that are left keep their order. Those on which a step fails are not among them.
    pub fn apply(&self, batch: &mut Batch, now: i64) -> Fallible<Skipped> {
        let state = RunState::new(
            Limits {
                memory: MAX_BYTES,
                ..Limits::NONE
            },
            0,
        );
        let context = Context::new(Interval::default(), now, &state);
        contain_panic(|| {
            for step in &self.0.main.steps {
                if !batch.is_empty() {
                    step.operation.apply_whole(batch, 1, &context)?;
                }
            }
            Ok(())
        })?;
        Ok(state.into_notes().skipped)
    }
}
