//! A row for each step on each worker.
//!
//! Each pipeline is a *stream*, and a subquery's comes before its parent's. A worker is a *slice*;
//! what runs after the first aggregate does so on the slice `leader`.

use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use super::display::millis;
use super::explanation::json_name;
use super::{
    PipelineProfile, Run, SegmentProfile, StepCounts, StepProfile, StepRole, SubqueryProfile,
    ViewRow,
};

const LEADER: &str = "leader";

pub fn rows(run: &Run) -> Vec<ViewRow> {
    let mut table = SliceTable {
        run,
        rows: Vec::new(),
        stream: 0,
        segment: 0,
    };
    table.add_stream(&run.profile.pipeline, None);
    table.rows
}

struct SliceTable<'a> {
    run: &'a Run,
    rows: Vec<ViewRow>,
    /// The number of the stream that is being added.
    stream: usize,
    /// The number of the segment that is being added. It runs on from one stream to the next.
    segment: usize,
}

/// What one step did on one slice.
#[derive(Default)]
struct SliceStep {
    step_type: String,
    rows: u64,
    bytes: u64,
    table: String,
    notes: String,
}

impl SliceStep {
    fn new(step_type: &str, rows: u64) -> Self {
        Self {
            step_type: step_type.to_owned(),
            rows,
            ..Self::default()
        }
    }

    fn of(step: &StepProfile, counts: &StepCounts) -> Self {
        Self {
            bytes: counts.bytes,
            notes: step.text.written.clone(),
            ..Self::new(&json_name(step.role), counts.events_in)
        }
    }

    /// Describes putting a subquery's result in a table, which ends the subquery's stream.
    fn hash(subquery: &SubqueryProfile, rows: u64) -> Self {
        Self {
            table: subquery.label.written.clone(),
            ..Self::new("hash", rows)
        }
    }

    /// Describes the merge of one partial result from each worker that had any events.
    fn merge(segment: &SegmentProfile, aggregate: &StepProfile) -> Self {
        let aggregates = segment
            .workers
            .iter()
            .filter_map(|worker| worker.steps.last());
        let partials = aggregates.filter(|counts| counts.events_in > 0).count();
        let notes = format!(
            "partial results of {}, giving {} rows",
            aggregate.kind, aggregate.counts.events_out
        );
        Self {
            notes,
            ..Self::new("merge", partials as u64)
        }
    }
}

impl SliceTable<'_> {
    /// Adds the streams of `pipeline`'s subqueries, and then its own. `subquery` is the one that
    /// `pipeline` belongs to, if any.
    fn add_stream(&mut self, pipeline: &PipelineProfile, subquery: Option<&SubqueryProfile>) {
        for inner in &pipeline.subqueries {
            self.add_stream(&inner.pipeline, Some(inner));
        }
        let Some((first, later)) = pipeline.segments.split_first() else {
            return;
        };
        match first.steps.last() {
            Some(aggregate) if matches!(aggregate.role, StepRole::Aggregate | StepRole::Sort) => {
                self.add_workers(first, None);
                self.add_leader(first, aggregate, later, subquery);
            }
            _ => self.add_workers(first, subquery),
        }
        self.stream += 1;
    }

    /// Adds a slice for each worker. `fills` is the subquery whose table their events go to.
    fn add_workers(&mut self, segment: &SegmentProfile, fills: Option<&SubqueryProfile>) {
        for (slice, worker) in segment.workers.iter().enumerate() {
            let mut steps = vec![SliceStep {
                bytes: worker.scanned_bytes,
                table: "events".to_owned(),
                ..SliceStep::new("scan", worker.scanned_events)
            }];
            for (step, counts) in segment.steps.iter().zip(&worker.steps) {
                steps.push(SliceStep::of(step, counts));
            }
            if let Some(subquery) = fills {
                steps.push(SliceStep::hash(subquery, worker.events_out));
            }
            self.add_slice(&slice.to_string(), &worker.interval, steps);
        }
        self.segment += 1;
    }

    /// Adds the merge of `first`'s aggregate, and the `later` segments. `fills` is the subquery
    /// whose table the last of them fills.
    fn add_leader(
        &mut self,
        first: &SegmentProfile,
        aggregate: &StepProfile,
        later: &[SegmentProfile],
        fills: Option<&SubqueryProfile>,
    ) {
        // The merge begins when the last worker is done.
        let worker_ends = first.workers.iter().map(|worker| worker.interval.end);
        let mut interval = worker_ends.max().unwrap_or(first.interval.start)..first.interval.end;
        let mut steps = vec![SliceStep::merge(first, aggregate)];
        for segment in later {
            self.add_slice(LEADER, &interval, steps);
            self.segment += 1;
            interval = segment.interval.clone();
            steps = segment
                .steps
                .iter()
                .map(|step| SliceStep::of(step, &step.counts))
                .collect();
        }
        if let Some(subquery) = fills {
            steps.push(SliceStep::hash(subquery, subquery.rows));
        }
        self.add_slice(LEADER, &interval, steps);
        self.segment += 1;
    }

    fn add_slice(&mut self, slice: &str, interval: &Range<Duration>, steps: Vec<SliceStep>) {
        let since_epoch = self.run.started.duration_since(UNIX_EPOCH);
        let query_id = since_epoch.unwrap_or_default().as_micros();
        let duration = interval.end.saturating_sub(interval.start);
        for (number, step) in steps.into_iter().enumerate() {
            self.rows.push(vec![
                ("qid", Some(query_id.to_string())),
                ("stream", Some(self.stream.to_string())),
                ("segment", Some(self.segment.to_string())),
                ("step", Some(number.to_string())),
                ("node", Some("0".to_owned())),
                ("slice", Some(slice.to_owned())),
                ("step_type", Some(step.step_type)),
                ("rows", Some(step.rows.to_string())),
                ("bytes", Some(step.bytes.to_string())),
                ("segment_start", self.timestamp(interval.start)),
                ("segment_end", self.timestamp(interval.end)),
                ("segment_duration", Some(millis(duration))),
                ("table", Some(step.table)),
                ("notes", Some(step.notes)),
            ]);
        }
    }

    /// Formats the moment that is `offset` after the start of the run.
    fn timestamp(&self, offset: Duration) -> Option<String> {
        let time = jiff::Timestamp::try_from(self.run.started + offset).ok()?;
        Some(format!("{time:.6}"))
    }
}
