//! A `{ pipeline }` in the place of an aggregate function.

use std::sync::Arc;

use super::{Accumulator, Additive, Aggregate, Combined, Ranking, SortKey, Yield};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::plan::Planner;
use crate::lang::Error;
use crate::lang::ast::{Expr, ExprKind};

impl Planner<'_> {
    /// The steps of an argument that is a call or a `{ pipeline }`.
    pub fn function(&self, function: &Expr) -> Result<Vec<Operation>, Error> {
        self.nested(|| match &function.kind {
            ExprKind::Query(pipeline) => self.operations(pipeline),
            ExprKind::Call(call) => Ok(vec![self.call(call, None)?.1]),
            ExprKind::Assign(field, value) => Ok(vec![self.assignment(field, value)?.1]),
            _ => Err(Error::new(function.span, "expected a function")
                .with_help("write a call, such as `count()`, or steps in `{ }`")),
        })
    }

    /// The items of a `function=` argument.
    pub fn aggregates(&self, functions: &[&Expr]) -> Result<Combined, Error> {
        functions
            .iter()
            .map(|function| self.function(function).map(chain))
            .collect::<Result<_, _>>()
            .map(Combined)
    }
}

/// With no aggregate among `steps`, every row that they output is kept.
pub fn chain(steps: impl IntoIterator<Item = Operation>) -> Box<dyn Aggregate> {
    let (mut steps, mut before) = (steps.into_iter(), Vec::new());
    let aggregate = loop {
        match steps.next() {
            Some(Operation::Each(step)) => before.push(step),
            Some(Operation::Aggregate(aggregate)) => break aggregate,
            None => break Box::new(Ranking::keep_all()),
        }
    };
    let after: Vec<_> = steps.collect();
    if before.is_empty() && after.is_empty() {
        return aggregate;
    }
    Box::new(Subquery {
        steps: Arc::new(Steps { before, after }),
        aggregate,
    })
}

/// The steps around the pipeline's first aggregate.
struct Steps {
    before: Vec<PerEvent>,
    after: Vec<Operation>,
}

struct Subquery {
    steps: Arc<Steps>,
    aggregate: Box<dyn Aggregate>,
}

impl Aggregate for Subquery {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(Running {
            steps: self.steps.clone(),
            accumulator: self.aggregate.start(),
        })
    }

    fn additive(&self) -> Option<Additive> {
        self.aggregate
            .additive()
            .filter(|_| self.steps.after.is_empty())
    }

    fn top_n(&self) -> Option<(&SortKey, usize)> {
        self.aggregate
            .top_n()
            .filter(|_| self.steps.before.is_empty())
    }

    fn yields(&self) -> Yield {
        let last = self.steps.after.iter().rev().find_map(|step| match step {
            Operation::Aggregate(aggregate) => Some(aggregate),
            Operation::Each(_) => None,
        });
        last.unwrap_or(&self.aggregate).yields()
    }
}

struct Running {
    steps: Arc<Steps>,
    accumulator: Box<dyn Accumulator>,
}

impl Accumulator for Running {
    fn add(&mut self, batch: &mut Batch, groups: usize, context: &Context) -> Fallible<()> {
        let mut own = batch.fork();
        for step in &self.steps.before {
            if !own.is_empty() {
                step.apply_or_skip(&mut own, context)?;
            }
        }
        self.accumulator.add(&mut own, groups, context)?;
        batch.add_bytes_read(own.take_bytes_read());
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        self.accumulator
            .merge(&*other.as_twin::<Self>().accumulator, mapping, groups);
    }

    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch> {
        let mut output = self.accumulator.finish(groups, context)?;
        self.steps
            .after
            .iter()
            .try_for_each(|step| step.apply_whole(&mut output, groups, context))?;
        Ok(output)
    }

    fn heap_size(&self) -> usize {
        self.accumulator.heap_size()
    }
}
