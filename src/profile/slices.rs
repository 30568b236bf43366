//! A row for each step on each worker.
//!
//! Each pipeline is a *stream*, and a subquery's comes before its parent's. A worker is a *slice*;
//! what runs after the first aggregate does so on the slice `leader`.

use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use super::explanation::word;
use super::{Counts, Pipeline, Role, Row, Run, Segment, Step, Subquery};

const LEADER: &str = "leader";

pub fn rows(run: &Run) -> Vec<Row> {
    let mut table = Table {
        run,
        rows: Vec::new(),
        stream: 0,
        segment: 0,
    };
    table.add_stream(&run.profile.pipeline, None);
    table.rows
}

struct Table<'a> {
    run: &'a Run,
    rows: Vec<Row>,
    stream: usize,
    segment: usize,
}

/// What one step did on one slice.
struct Line {
    step_type: String,
    rows: u64,
    bytes: u64,
    table: Option<String>,
    notes: Option<String>,
}

impl Line {
    fn new(step_type: &str, rows: u64) -> Self {
        Self {
            step_type: step_type.to_owned(),
            rows,
            bytes: 0,
            table: None,
            notes: None,
        }
    }

    fn of(step: &Step, counts: &Counts) -> Self {
        Self {
            bytes: counts.bytes,
            notes: Some(step.text.written.clone()),
            ..Self::new(&word(step.role), counts.events_in)
        }
    }
}

impl Table<'_> {
    fn add_stream(&mut self, pipeline: &Pipeline, subquery: Option<&Subquery>) {
        pipeline
            .subqueries
            .iter()
            .for_each(|inner| self.add_stream(&inner.pipeline, Some(inner)));
        let Some((first, later)) = pipeline.segments.split_first() else {
            return;
        };
        let hash = |rows| {
            subquery.map(|subquery| Line {
                table: Some(subquery.label.written.clone()),
                ..Line::new("hash", rows)
            })
        };
        let aggregate = first
            .steps
            .last()
            .filter(|step| matches!(step.role, Role::Aggregate | Role::Sort));
        for (slice, share) in first.workers.iter().enumerate() {
            let scan = Line {
                bytes: share.scanned_bytes,
                table: Some("events".to_owned()),
                ..Line::new("scan", share.scanned_events)
            };
            let steps = first
                .steps
                .iter()
                .zip(&share.steps)
                .map(|(step, counts)| Line::of(step, counts));
            let hash = hash(share.events_out).filter(|_| aggregate.is_none());
            self.add(
                &slice.to_string(),
                &share.interval,
                [scan].into_iter().chain(steps).chain(hash),
            );
        }
        self.segment += 1;
        if let Some(aggregate) = aggregate {
            let built = || hash(subquery.map_or(0, |subquery| subquery.rows));
            let (interval, merge) = merging(first, aggregate);
            self.add(
                LEADER,
                &interval,
                [merge]
                    .into_iter()
                    .chain(built().filter(|_| later.is_empty())),
            );
            self.segment += 1;
            for (index, segment) in (1..).zip(later) {
                let steps = segment
                    .steps
                    .iter()
                    .map(|step| Line::of(step, &step.counts));
                self.add(
                    LEADER,
                    &segment.interval,
                    steps.chain(built().filter(|_| index == later.len())),
                );
                self.segment += 1;
            }
        }
        self.stream += 1;
    }

    fn add(&mut self, slice: &str, interval: &Range<Duration>, lines: impl Iterator<Item = Line>) {
        let at = |offset: Duration| {
            jiff::Timestamp::try_from(self.run.started + offset)
                .ok()
                .map(|time| format!("{time:.6}"))
        };
        let qid = self
            .run
            .started
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_micros();
        for (step, line) in lines.enumerate() {
            self.rows.push(vec![
                ("qid", Some(qid.to_string())),
                ("stream", Some(self.stream.to_string())),
                ("segment", Some(self.segment.to_string())),
                ("step", Some(step.to_string())),
                ("node", Some("0".to_owned())),
                ("slice", Some(slice.to_owned())),
                ("step_type", Some(line.step_type)),
                ("rows", Some(line.rows.to_string())),
                ("bytes", Some(line.bytes.to_string())),
                ("segment_start", at(interval.start)),
                ("segment_end", at(interval.end)),
                (
                    "segment_duration",
                    Some(super::millis(interval.end.saturating_sub(interval.start))),
                ),
                ("table", Some(line.table.unwrap_or_default())),
                ("notes", Some(line.notes.unwrap_or_default())),
            ]);
        }
    }
}

/// From when the last worker was done. Its input is one partial result from each worker that had
/// any events.
fn merging(segment: &Segment, aggregate: &Step) -> (Range<Duration>, Line) {
    let start = segment
        .workers
        .iter()
        .map(|share| share.interval.end)
        .max()
        .unwrap_or(segment.interval.start);
    let parts = segment
        .workers
        .iter()
        .filter(|share| {
            share
                .steps
                .last()
                .is_some_and(|counts| counts.events_in > 0)
        })
        .count();
    let notes = format!(
        "partial results of {}, giving {} rows",
        aggregate.kind, aggregate.counts.events_out
    );
    (
        start..segment.interval.end,
        Line {
            notes: Some(notes),
            ..Line::new("merge", parts as u64)
        },
    )
}
