//! The reply to a poll of a query job.

use std::ops::ControlFlow;

use serde_json::{Value, json};

use crate::engine::{Batch, RowSink};
use crate::export::rows::ResultSummary;
use crate::profile::Run;
use crate::store::BUCKET;

/// How long a client should wait before it polls a live job again.
const POLL_AFTER_MS: u64 = 1000;

/// Returns all that follows the `events`.
pub fn trailer(run: &Run, summary: &ResultSummary, is_aggregate: bool, now: i64) -> Value {
    let pipeline = &run.profile.pipeline;
    // Grafana reads these as unsigned.
    let start = run.profile.start.unwrap_or(0).max(0);
    let end = run.profile.end.unwrap_or(now).max(0);

    json!({
        "done": true,
        "cancelled": false,
        "complete": summary.complete,
        "warnings": summary.warnings,
        "metaData": {
            "eventCount": summary.rows,
            "fieldOrder": summary.fields.iter().map(|name| &**name).collect::<Vec<_>>(),
            "isAggregate": is_aggregate,
            // `humiolib` polls until this is false, and a job has one page.
            "extraData": {"hasMoreEvents": "false"},
            "pollAfter": POLL_AFTER_MS,
            "processedEvents": pipeline.scanned_events(),
            "processedBytes": pipeline.prefilters.bytes_searched,
            "queryStart": start,
            "queryEnd": end,
            "timeMillis": run.duration.as_millis() as u64,
            "totalWork": 1,
            "workDone": 1,
            "warnings": summary.warnings,
        },
    })
}

/// A sink that puts time series in order of time, without which Grafana cannot draw them. Other
/// rows pass straight through.
pub struct InBucketOrder<'a> {
    rows: &'a mut dyn RowSink,
    held: Vec<Batch>,
}

impl<'a> InBucketOrder<'a> {
    pub fn new(rows: &'a mut dyn RowSink) -> Self {
        Self {
            rows,
            held: Vec::new(),
        }
    }

    pub fn finish(self) {
        if !self.held.is_empty() {
            let mut all = Batch::concat(self.held);
            let times: Vec<f64> = all
                .column(BUCKET)
                .row_numbers()
                .map(|time| time.to_f64())
                .collect();
            let mut order: Vec<u32> = (0..all.len() as u32).collect();
            order.sort_by(|&one, &other| times[one as usize].total_cmp(&times[other as usize]));
            let _ = self.rows.accept(all.take(&order));
        }
    }
}

impl RowSink for InBucketOrder<'_> {
    fn accept(&mut self, batch: Batch) -> ControlFlow<()> {
        if !batch.field_names().iter().any(|name| **name == *BUCKET) {
            return self.rows.accept(batch);
        }
        self.held.push(batch);
        ControlFlow::Continue(())
    }
}
