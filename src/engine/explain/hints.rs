//! Indexes that would make a query faster.

use super::survey::{Leaf, Survey};
use crate::engine::context::{Context, RunState};
use crate::engine::{Interval, Limits, Plan, Stored, Strategy};
use crate::profile::explanation::{Hint, HintKind};
use crate::store::{IndexKind, IndexSpec, Name};

/// With fewer rows a scan is quick anyway, and only a trigram index is suggested.
const MIN_ROWS: u64 = 100_000;
/// How many of the newest sealed blocks stand for all, in a scheduled run.
const SAMPLED_BLOCKS: usize = 2;
const MAX_FIXED_FIELDS: usize = 3;

/// The hints for a run over `events`, at a cost that does not grow with them.
pub fn hints(plan: &Plan, events: Stored, interval: Interval) -> Vec<Hint> {
    let state = RunState::new(Limits::NONE, 0);
    let context = Context::new(interval, 0, &state);
    let slices = events.slices.iter().filter(|slice| {
        slice
            .block
            .time_bounds()
            .is_some_and(|bounds| !interval.misses(bounds))
    });
    let mut surveys: Vec<Survey> = plan
        .main
        .with_subqueries()
        .into_iter()
        .map(Survey::new)
        .collect();
    for slice in slices
        .clone()
        .rev()
        .filter(|slice| slice.block.is_sealed())
        .take(SAMPLED_BLOCKS)
    {
        // A filter that fails here has failed the run too, and that is where it is reported.
        surveys
            .iter_mut()
            .for_each(|survey| _ = survey.add(&slice.block, Strategy::Auto, &context));
    }
    of_surveys(
        &surveys,
        slices.map(|slice| slice.rows.len() as u64).sum(),
        events.indexes,
    )
}

pub(super) fn of_surveys(surveys: &[Survey], rows: u64, indexes: &[IndexSpec]) -> Vec<Hint> {
    let mut hints: Vec<Hint> = Vec::new();
    for survey in surveys {
        let for_filters = survey
            .filters()
            .flatten()
            .filter_map(|leaf| for_filter(leaf, rows, indexes));
        for hint in for_filters.chain(for_order(survey, indexes).filter(|_| rows >= MIN_ROWS)) {
            if !hints.iter().any(|known| known.config == hint.config) {
                hints.push(hint);
            }
        }
    }
    hints
}

/// `None` for a field that cannot be indexed.
fn hint(kind: HintKind, fields: Vec<Name>, reason: &str) -> Option<Hint> {
    let spec = IndexSpec::new(
        fields,
        (kind == HintKind::AddTrigramIndex).then_some(IndexKind::Trigram),
    )
    .ok()?;
    Some(Hint {
        kind,
        field: spec.fields().join("+"),
        reason: reason.to_owned(),
        config: format!("indexes: [{spec}]"),
    })
}

fn for_filter(leaf: &Leaf, rows: u64, indexes: &[IndexSpec]) -> Option<Hint> {
    let (op, is_large) = (leaf.op?, rows >= MIN_ROWS);
    let has = |trigram: bool| {
        indexes.iter().any(|spec| {
            spec.fields()[0] == leaf.field && (spec.kind() == IndexKind::Trigram) == trigram
        })
    };
    // In a small log every field has few values, which says nothing of the log to come.
    if is_large && leaf.has_bitmap() {
        None
    } else if op.searches_text() && leaf.literal_len() >= 3 && !has(true) {
        let reason = "every distinct value is searched; where they are irregular, as ids are, a \
                      trigram index reads far fewer";
        hint(HintKind::AddTrigramIndex, vec![leaf.field.clone()], reason)
    } else if op.is_range() && is_large && !has(false) {
        let reason = "every row's value is tested; where few pass, a sorted index finds them \
                      without reading the rest";
        hint(HintKind::AddIndex, vec![leaf.field.clone()], reason)
    } else {
        None
    }
}

fn for_order(survey: &Survey, indexes: &[IndexSpec]) -> Option<Hint> {
    let walk = survey
        .pipeline
        .walk
        .as_ref()
        .filter(|walk| walk.best_index(indexes.iter()).is_none())?;
    let mut fields: Vec<Name> = walk
        .fixed
        .iter()
        .map(|(field, _)| field.clone())
        .filter(|field| *field != walk.field)
        .collect();
    fields.dedup();
    fields.truncate(MAX_FIXED_FIELDS);
    let (kind, reason) = match fields[..] {
        [] => (
            HintKind::AddIndex,
            "every row's value is read to sort by it; a sorted index gives each block's first rows",
        ),
        _ => (
            HintKind::CompositeIndex,
            "it filters on one field and sorts by another; a composite index gives each block's \
             first matches",
        ),
    };
    fields.push(walk.field.clone());
    hint(kind, fields, reason)
}
