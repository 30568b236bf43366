//! Says how a query would run, and what would make it faster, without running it.

mod hints;
mod survey;

pub use self::hints::hints;
use self::survey::{Leaf, Survey};
use super::context::{Context, Fallible, RunState};
use super::filter::Op;
use super::plan::Pipeline;
use super::{Execution, RunError, Strategy};
use crate::profile::explanation::{Explanation, Order, PlanKind, PlanStep};
use crate::store::{IndexKind, IndexSpec};

/// Passes over the events once, for their indexes' statistics.
pub fn explain(execution: &Execution) -> Result<Explanation, RunError> {
    let (state, pipelines) = (
        RunState::new(execution.limits, 0),
        execution.plan.main.with_subqueries(),
    );
    let context = Context::new(execution.search_interval(), execution.now, &state);
    let (scan, indexes) = (execution.events.scan(), execution.events.indexes());
    let blank = || {
        pipelines
            .iter()
            .map(|pipeline| Survey::new(pipeline))
            .collect::<Vec<_>>()
    };
    let survey = || -> Fallible<Vec<Survey>> {
        let (mut surveys, mut cursor, mut slices) = (blank(), scan.cursor(), Vec::new());
        while cursor.next(&mut slices)?.is_some() {
            context.check_running()?;
            for slice in slices.drain(..) {
                let block = slice.block.sealed(indexes);
                surveys
                    .iter_mut()
                    .try_for_each(|survey| survey.add(&block, execution.strategy, &context))?;
            }
        }
        Ok(surveys)
    };
    let mut surveys = blank();
    for shares in execution
        .resources
        .workers
        .run(scan.pieces_in_memory().unwrap_or(usize::MAX), survey)
    {
        surveys
            .iter_mut()
            .zip(shares?)
            .for_each(|(whole, share)| whole.merge(&share));
    }

    let (main, rows) = (&surveys[0], surveys[0].rows);
    let (seeds, others): (Vec<&[Leaf]>, Vec<&[Leaf]>) = main
        .filters()
        .partition(|leaves| leaves.iter().all(|leaf| leaf.is_seed()));
    let plan = match seeds[..] {
        [] => PlanKind::Scan,
        [[only]] if only.kind == Some(IndexKind::Bitmap) => PlanKind::Bitmap,
        [[_]] => PlanKind::Leaf,
        [_] => PlanKind::Union,
        _ => PlanKind::Intersect,
    };
    let pipeline = &execution.plan.main;
    let steps = (1..).zip(&pipeline.steps).map(|(id, step)| PlanStep {
        id,
        kind: step.kind.to_owned(),
        text: step.text.written.clone(),
    });
    Ok(Explanation {
        plan,
        order: order(
            pipeline,
            main,
            if execution.strategy == Strategy::Scan {
                &[]
            } else {
                indexes
            },
        ),
        total_cheap: others.is_empty(),
        table_rows: rows,
        source: seeds
            .iter()
            .copied()
            .flatten()
            .map(|leaf| leaf.entry(true))
            .collect(),
        postfilter: others
            .iter()
            .copied()
            .flatten()
            .map(|leaf| leaf.entry(false))
            .collect(),
        hints: hints::of_surveys(&surveys, rows, indexes),
        prefilters: pipeline
            .tag_filters
            .iter()
            .map(|step| step.text.written.clone())
            .collect(),
        steps: steps.collect(),
    })
}

fn order(pipeline: &Pipeline, survey: &Survey, indexes: &[IndexSpec]) -> Order {
    let Some(index) = pipeline
        .walk
        .as_ref()
        .and_then(|walk| walk.best_index(indexes.iter()))
    else {
        let sorts = pipeline.steps.iter().any(|step| {
            step.aggregate()
                .is_some_and(|aggregate| aggregate.top_n().is_some())
        });
        return if sorts { Order::Sort } else { Order::None };
    };
    let is_served = |leaves: &[Leaf]| matches!(leaves, [leaf] if leaf.op == Some(Op::Eq) && index.fields().contains(&leaf.field));
    match index.kind() {
        IndexKind::Composite if survey.filters().all(is_served) => Order::CompositeExact,
        IndexKind::Composite => Order::Composite,
        _ => Order::IndexWalk,
    }
}
