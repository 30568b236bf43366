//! Which labels a label set keeps once its metric has no room for more series.
//!
//! A scanner's 2,000 paths should cost a later request its `path`, and not its `status`. So only
//! the labels with many values are left out, and the series that this gives come from a small
//! reserve.

use std::collections::HashSet;

/// The reserve is this share of `max_series`, within these bounds.
const RESERVE_SHARE: usize = 20;
const MIN_RESERVE: usize = 10;
const MAX_RESERVE: usize = 100;

/// Returns how many overflow series may keep some labels. One more, which keeps none, takes all
/// that is left.
pub(super) fn reserve(max_series: usize) -> usize {
    (max_series / RESERVE_SHARE).clamp(MIN_RESERVE, MAX_RESERVE)
}

/// Returns whether to keep each of `labels` labels. Labels are taken from the one with the fewest
/// values up, for as long as their combinations in `sets` fill no more than half of the reserve.
/// The one with the most is never kept.
pub(super) fn labels_to_keep(sets: &[&[String]], labels: usize, reserve: usize) -> Vec<bool> {
    let combinations = |kept: &[usize]| {
        let combination = |set: &&[String]| -> Vec<String> {
            kept.iter().map(|&label| set[label].clone()).collect()
        };
        sets.iter().map(combination).collect::<HashSet<_>>().len()
    };
    let mut order: Vec<usize> = (0..labels).collect();
    order.sort_by_cached_key(|&label| combinations(&[label]));
    let few = (reserve / 2).min(sets.len() / 2);
    let count = (1..labels)
        .take_while(|&count| combinations(&order[..count]) <= few)
        .count();
    (0..labels)
        .map(|label| order[..count].contains(&label))
        .collect()
}

/// Returns `set` without the values of the labels that are not kept.
pub(super) fn folded(set: &[String], is_kept: &[bool]) -> Vec<String> {
    let value = |(label, value): (usize, &String)| match is_kept.get(label) {
        Some(true) => value.clone(),
        _ => String::new(),
    };
    set.iter().enumerate().map(value).collect()
}
