//! The table that `explain:asTable()` gives: a row for each subquery and each step.

use std::time::Duration;

use super::display::{millis, with_commas};
use super::{PipelineProfile, Prefilters, ViewRow};

pub fn rows(pipeline: &PipelineProfile, shows_prefilters: bool) -> Vec<ViewRow> {
    let mut rows = Vec::new();
    for subquery in &pipeline.subqueries {
        rows.push(StepRow {
            text: &subquery.label.written,
            work: Some(subquery.pipeline.work()),
            ..StepRow::default()
        });
    }
    if shows_prefilters {
        rows.push(StepRow {
            text: "prefilters",
            details: Some(prefilter_details(&pipeline.prefilters)),
            ..StepRow::default()
        });
    }
    for step in pipeline.steps() {
        rows.push(StepRow {
            id: Some(step.id),
            text: &step.text.written,
            work: Some(step.counts.time),
            events_in: Some(step.counts.events_in),
            details: None,
        });
    }
    rows.into_iter().map(StepRow::into_cells).collect()
}

#[derive(Default)]
struct StepRow<'a> {
    id: Option<usize>,
    text: &'a str,
    work: Option<Duration>,
    events_in: Option<u64>,
    details: Option<String>,
}

impl StepRow<'_> {
    fn into_cells(self) -> ViewRow {
        vec![
            ("stepID", self.id.map(|id| id.to_string())),
            ("step", Some(self.text.to_owned())),
            ("timeMs", self.work.map(millis)),
            ("events", self.events_in.map(|events| events.to_string())),
            ("additionalData", self.details),
        ]
    }
}

fn prefilter_details(prefilters: &Prefilters) -> String {
    format!(
        "bytes searched: {}, bytes skipped: {}, skip rate: {}",
        with_commas(prefilters.bytes_searched),
        with_commas(prefilters.bytes_skipped()),
        prefilters.skip_percent()
    )
}
