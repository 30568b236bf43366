//! The rows of `explain:asTable()`.

use std::time::Duration;

use super::figures::with_commas;
use super::{Pipeline, Row};

pub fn rows(pipeline: &Pipeline, shows_prefilters: bool) -> Vec<Row> {
    let row = |id: Option<usize>,
               step: &str,
               time: Option<Duration>,
               events: Option<u64>,
               more: Option<String>|
     -> Row {
        vec![
            ("stepID", id.map(|id| id.to_string())),
            ("step", Some(step.to_owned())),
            ("timeMs", time.map(super::millis)),
            ("events", events.map(|events| events.to_string())),
            ("additionalData", more),
        ]
    };
    let subqueries = pipeline.subqueries.iter().map(|subquery| {
        row(
            None,
            &subquery.label.written,
            Some(subquery.pipeline.work()),
            None,
            None,
        )
    });
    let prefilters = shows_prefilters.then(|| {
        let (searched, skipped) = (
            pipeline.prefilters.bytes_searched,
            pipeline.prefilters.bytes_skipped(),
        );
        let rate = skipped * 100 / (searched + skipped).max(1);
        let figures = format!(
            "bytes searched: {}, bytes skipped: {}, skip rate: {rate}",
            with_commas(searched),
            with_commas(skipped)
        );
        row(None, "prefilters", None, None, Some(figures))
    });
    let steps = pipeline.steps().map(|step| {
        row(
            Some(step.id),
            &step.text.written,
            Some(step.counts.time),
            Some(step.counts.events_in),
            None,
        )
    });
    subqueries.chain(prefilters).chain(steps).collect()
}
