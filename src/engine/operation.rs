//! The kinds of thing that a step can be. A function gives one of them, written against whole
//! batches.

use super::Batch;
use super::aggregate::{Aggregate, chain};
use super::context::{Context, Fallible};
use super::filter::Filter;
use super::policy::skip_bad_events;
use crate::column::{Column, Name};

pub enum Operation {
    Each(PerEvent),
    Aggregate(Box<dyn Aggregate>),
}

/// An operation that treats each event by itself.
pub enum PerEvent {
    /// A filter can be negated, and used as a boolean in an expression.
    Filter(Box<dyn Filter>),
    /// An assignment sets one field, or is used as a value in an expression.
    Assign(Name, Box<dyn Expression>),
    Transform(Box<dyn Transform>),
}

pub trait Expression: Send + Sync {
    /// Returns a value for each row. A row without one is null.
    fn evaluate(&self, batch: &mut Batch, context: &Context) -> Fallible<Column>;
}

impl<F: Fn(&mut Batch, &Context) -> Fallible<Column> + Send + Sync> Expression for F {
    fn evaluate(&self, batch: &mut Batch, context: &Context) -> Fallible<Column> {
        self(batch, context)
    }
}

pub trait Transform: Send + Sync {
    /// Changes, drops or repeats rows, but keeps their order.
    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()>;
}

impl<F: Fn(&mut Batch, &Context) -> Fallible<()> + Send + Sync> Transform for F {
    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        self(batch, context)
    }
}

impl Operation {
    pub fn filter(filter: impl Filter + 'static) -> Self {
        Self::Each(PerEvent::Filter(Box::new(filter)))
    }

    pub fn transform(
        transform: impl Fn(&mut Batch, &Context) -> Fallible<()> + Send + Sync + 'static,
    ) -> Self {
        Self::Each(PerEvent::Transform(Box::new(transform)))
    }

    /// Returns a transform that cannot fail.
    pub fn change(change: impl Fn(&mut Batch) + Send + Sync + 'static) -> Self {
        Self::transform(move |batch, _| {
            change(batch);
            Ok(())
        })
    }

    /// Returns the operation of a directive, which never runs.
    pub fn nothing() -> Self {
        Self::change(|_| {})
    }

    pub fn aggregate(aggregate: impl Aggregate + 'static) -> Self {
        Self::Aggregate(Box::new(aggregate))
    }

    /// Returns one aggregate made of several steps, which run on each group as a `{ pipeline }`
    /// does.
    pub fn chain(steps: impl IntoIterator<Item = Self>) -> Self {
        Self::Aggregate(chain(steps))
    }

    /// Runs on all its input at once. The rows of `batch` are in `groups` groups, in order of
    /// group.
    pub fn apply_whole(&self, batch: &mut Batch, groups: usize, context: &Context) -> Fallible<()> {
        match self {
            Self::Each(step) => step.apply_or_skip(batch, context),
            Self::Aggregate(aggregate) => {
                *batch = aggregate.run(batch, groups, context)?;
                Ok(())
            }
        }
    }
}

impl PerEvent {
    pub fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        match self {
            Self::Filter(filter) => filter.apply(batch, context),
            Self::Assign(field, expression) => {
                let column = expression.evaluate(batch, context)?;
                batch.assign(field, column);
                Ok(())
            }
            Self::Transform(transform) => transform.apply(batch, context),
        }
    }

    /// Runs as a step of a pipeline, which drops the events on which it fails. A step inside
    /// another leaves that to the outer one, or an event that a branch had failed on would go on to
    /// the next branch.
    pub fn apply_or_skip(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        skip_bad_events(batch, context, &|batch| self.apply_or_undo(batch, context))
    }

    /// Leaves `batch` as it was if the step fails.
    fn apply_or_undo(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        // Only a transform can fail after it has changed the batch.
        let Self::Transform(transform) = self else {
            return self.apply(batch, context);
        };
        let before = batch.clone();
        let result = transform.apply(batch, context);
        if result.is_err() {
            *batch = before;
        }
        result
    }

    pub fn apply_all(steps: &[Self], batch: &mut Batch, context: &Context) -> Fallible<()> {
        for step in steps {
            if batch.is_empty() {
                break;
            }
            step.apply(batch, context)?;
        }
        Ok(())
    }
}
