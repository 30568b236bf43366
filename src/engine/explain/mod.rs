//! Says how a query would run, and what would make it faster, without running it.

mod hints;
mod survey;

pub use self::hints::hints;
use self::survey::{FilterLeaf, IndexSurvey};
use super::context::{Context, Fallible, RunState};
use super::execute::Execution;
use super::filter::Op;
use super::plan::Pipeline;
use super::{RunError, Scan, Strategy};
use crate::profile::explanation::{
    ExplainedFilter, Explanation, FilterRole, OrderKind, PlanKind, PlanStep,
};
use crate::store::{IndexKind, IndexSpec};

/// Passes over the events once, for their indexes' statistics.
pub fn explain(execution: &Execution) -> Result<Explanation, RunError> {
    let surveys = survey_events(execution)?;
    let main = &surveys[0];
    let (seeds, postfilters): (Vec<&[FilterLeaf]>, Vec<&[FilterLeaf]>) = main
        .filters()
        .partition(|leaves| leaves.iter().all(FilterLeaf::is_seed));
    let indexes = execution.events.indexes();
    let usable_indexes = match execution.strategy {
        Strategy::Scan => &[],
        Strategy::Auto | Strategy::Index => indexes,
    };
    let tag_filters = main.pipeline.tag_filters.iter();
    Ok(Explanation {
        plan: plan_kind(&seeds),
        order: order(main, usable_indexes),
        total_cheap: postfilters.is_empty(),
        table_rows: main.rows,
        source: entries(&seeds, FilterRole::Seed),
        postfilter: entries(&postfilters, FilterRole::Postfilter),
        hints: hints::of_surveys(&surveys, main.rows, indexes),
        prefilters: tag_filters.map(|step| step.text.written.clone()).collect(),
        steps: plan_steps(main.pipeline),
    })
}

/// Returns a survey of the query's own pipeline, and then one of each subquery.
fn survey_events<'a>(execution: &Execution<'a>) -> Fallible<Vec<IndexSurvey<'a>>> {
    let state = RunState::new(execution.limits, 0);
    let context = Context::new(execution.search_interval(), execution.now, &state);
    let scan = execution.events.scan();
    let pieces = scan.pieces_in_memory().unwrap_or(usize::MAX);
    let pool = &execution.resources.workers;
    let mut surveys = IndexSurvey::of_each_pipeline(execution.plan);
    for shares in pool.run(pieces, || survey_share(execution, &*scan, &context)) {
        for (survey, share) in surveys.iter_mut().zip(shares?) {
            survey.merge(&share);
        }
    }
    Ok(surveys)
}

/// Surveys the pieces that one worker takes from `scan`.
fn survey_share<'a>(
    execution: &Execution<'a>,
    scan: &dyn Scan,
    context: &Context,
) -> Fallible<Vec<IndexSurvey<'a>>> {
    let mut surveys = IndexSurvey::of_each_pipeline(execution.plan);
    let mut cursor = scan.cursor();
    let mut slices = Vec::new();
    while cursor.next(&mut slices)?.is_some() {
        context.check_running()?;
        for slice in slices.drain(..) {
            let block = slice.block.sealed(execution.events.indexes());
            for survey in &mut surveys {
                survey.add(&block, execution.strategy, context)?;
            }
        }
    }
    Ok(surveys)
}

fn plan_kind(seeds: &[&[FilterLeaf]]) -> PlanKind {
    match seeds {
        [] => PlanKind::Scan,
        [[only]] if only.index == Some(IndexKind::Bitmap) => PlanKind::Bitmap,
        [[_]] => PlanKind::Leaf,
        [_] => PlanKind::Union,
        _ => PlanKind::Intersect,
    }
}

fn entries(filters: &[&[FilterLeaf]], role: FilterRole) -> Vec<ExplainedFilter> {
    let leaves = filters.iter().copied().flatten();
    leaves.map(|leaf| leaf.entry(role)).collect()
}

fn plan_steps(pipeline: &Pipeline) -> Vec<PlanStep> {
    (1..)
        .zip(&pipeline.steps)
        .map(|(id, step)| PlanStep {
            id,
            kind: step.kind.to_owned(),
            text: step.text.written.clone(),
        })
        .collect()
}

fn order(survey: &IndexSurvey, indexes: &[IndexSpec]) -> OrderKind {
    let pipeline = survey.pipeline;
    let walk = pipeline.walk.as_ref();
    let Some(index) = walk.and_then(|walk| walk.best_index(indexes.iter())) else {
        let sorts = pipeline.steps.iter().any(|step| step.top_n().is_some());
        return if sorts {
            OrderKind::Sort
        } else {
            OrderKind::None
        };
    };
    let is_served = |leaves: &[FilterLeaf]| match leaves {
        [leaf] => leaf.op == Some(Op::Eq) && index.fields().contains(&leaf.field),
        _ => false,
    };
    match index.kind() {
        IndexKind::Composite if survey.filters().all(is_served) => OrderKind::CompositeExact,
        IndexKind::Composite => OrderKind::Composite,
        _ => OrderKind::IndexWalk,
    }
}
