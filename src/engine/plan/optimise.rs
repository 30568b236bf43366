//! Rewrites a pipeline so that it runs faster and gives the same result.

use std::sync::Arc;

use super::planner::equality_text;
use super::{Pipeline, Step};
use crate::engine::aggregate::SortType;
use crate::engine::effects::{Effects, Fields};
use crate::engine::filter::{Criterion, Filter, Op, exists};
use crate::engine::operation::Operation;
use crate::store::{Name, Probe, RAWSTRING, TIMESTAMP, Walk};

/// Applies the rules in order. Of the pipeline's output, only `needed` is used, if that is given.
pub fn optimise(pipeline: &mut Pipeline, needed: Option<Fields>) {
    move_filters_ahead(pipeline);
    make_tag_filters_prefilters(pipeline);
    check_existence_first(pipeline);
    read_only_needed_columns(pipeline, needed);
    keep_top_n_by_index(pipeline);
}

fn tests_only_tags(step: &Step) -> bool {
    let only_tags =
        |names: &[Name]| !names.is_empty() && names.iter().all(|name| name.starts_with('#'));
    step.pure_filter()
        .is_some_and(|filter| !filter.searches_lines())
        && step.effects.tables.is_empty()
        && step.effects.reads.names().is_some_and(only_tags)
}

/// Lower for a filter that costs less, or usually keeps less.
fn rank(step: &Step) -> u8 {
    fn of(filter: &dyn Filter) -> u8 {
        match filter.criterion().map(|criterion| criterion.op) {
            Some(Op::Eq | Op::Exists) => 1,
            Some(Op::Lt | Op::Lte | Op::Gt | Op::Gte | Op::In | Op::Starts) => 2,
            Some(Op::Neq) => 3,
            Some(Op::Contains) => 4,
            Some(Op::Like) | None => filter
                .alternatives()
                .iter()
                .map(|filter| of(&**filter))
                .max()
                .unwrap_or(5),
        }
    }
    match step.filter() {
        _ if tests_only_tags(step) => 0,
        // Rebuilding the lines costs more than any test on them.
        Some(_) if step.effects.reads.contains(RAWSTRING) => 5,
        Some(filter) if step.effects.tables.is_empty() => of(filter),
        Some(_) => 6,
        None => 7,
    }
}

/// A filter passes a costlier step that treats each event by itself and writes nothing that the
/// filter reads. The two then commute, even if the step drops or repeats events. Free text reads no
/// field: it sees events as they came.
fn move_filters_ahead(pipeline: &mut Pipeline) {
    let mut ranked: Vec<(u8, Step)> = Vec::with_capacity(pipeline.steps.len());
    for step in pipeline.steps.drain(..) {
        let own = rank(&step);
        let can_pass = |(rank, earlier): &&(u8, Step)| {
            *rank > own
                && earlier.aggregate().is_none()
                && !earlier.effects.writes.overlaps(&step.effects.reads)
        };
        let passed = step
            .pure_filter()
            .map_or(0, |_| ranked.iter().rev().take_while(can_pass).count());
        ranked.insert(ranked.len() - passed, (own, step));
    }
    pipeline.steps = ranked.into_iter().map(|(_, step)| step).collect();
}

fn make_tag_filters_prefilters(pipeline: &mut Pipeline) {
    let count = pipeline
        .steps
        .iter()
        .take_while(|step| tests_only_tags(step))
        .count();
    pipeline.tag_filters = pipeline.steps.drain(..count).collect();
}

/// Before a test that no event without the field can pass goes `field = *`, which a block answers
/// without reading it.
fn check_existence_first(pipeline: &mut Pipeline) {
    let mut known: Vec<Name> = vec![TIMESTAMP.into(), RAWSTRING.into()];
    for step in std::mem::take(&mut pipeline.steps) {
        let filter = step
            .filter()
            .filter(|_| step.kind == "filter" || !step.effects.tables.is_empty());
        let is_existence = filter
            .and_then(Filter::criterion)
            .is_some_and(|criterion| criterion.op == Op::Exists);
        for field in filter.map(Filter::required_fields).unwrap_or_default() {
            if !known.contains(&field) && !is_existence {
                let effects = Effects {
                    reads: Fields::named(&field),
                    ..Effects::default()
                };
                let (text, operation) = (
                    equality_text(&field, "*"),
                    Arc::new(Operation::filter(exists(field.clone()))),
                );
                pipeline.steps.push(Step {
                    kind: "filter",
                    text,
                    span: step.span,
                    operation,
                    effects,
                    is_added: true,
                    needs: None,
                });
            }
            known.push(field);
        }
        known.retain(|field| step.aggregate().is_none() && !step.effects.writes.contains(field));
        pipeline.steps.push(step);
    }
}

/// Columns are read only when a step asks for them, but an aggregate that keeps whole events, such
/// as `sort`, would ask for all. This tells it which of them a later step can use.
fn read_only_needed_columns(pipeline: &mut Pipeline, mut needed: Option<Fields>) {
    for step in pipeline.steps.iter_mut().rev() {
        if step.effects.is_closed
            || step
                .aggregate()
                .is_some_and(|aggregate| aggregate.is_closed())
        {
            needed = Some(Fields::default());
        }
        if let Some(needed) = &mut needed {
            needed.add(step.effects.reads.clone());
        }
        step.needs = needed
            .as_ref()
            .filter(|_| step.aggregate().is_some())
            .cloned()
            .map(Arc::new);
    }
}

/// A sort with a limit holds only the rows that may be among its first. Where it sorts stored
/// events by a number, a sorted index can also give it each block's first rows without its reading
/// the rest.
fn keep_top_n_by_index(pipeline: &mut Pipeline) {
    let filters: Vec<&dyn Filter> = pipeline.steps.iter().map_while(Step::pure_filter).collect();
    let top_n = pipeline
        .steps
        .get(filters.len())
        .and_then(|step| step.aggregate()?.top_n());
    let fixed = |criterion: Criterion| match criterion.probes[..] {
        [Probe::Holds(needle), ..] if needle.is_whole() => {
            Some((criterion.field.clone(), needle.text.to_vec()))
        }
        _ => None,
    };
    pipeline.walk = top_n
        .filter(|(key, _)| key.kind == SortType::Number)
        .map(|(key, limit)| Walk {
            field: key.field.clone(),
            descending: key.descending,
            // One more, so that the sort sees that it has cut.
            count: limit.saturating_add(1),
            fixed: filters
                .iter()
                .filter_map(|filter| fixed(filter.criterion()?))
                .collect(),
        });
}
