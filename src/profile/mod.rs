//! The record of one run, as plain data, and its views.
//!
//! Counts are exact and times are measured. Offsets are from the start of the run; work is summed
//! over workers, so it can exceed the interval in which it was done.

pub mod comparison;
mod display;
pub mod explanation;
#[cfg(test)]
pub(crate) mod fixture;
pub mod json_views;
mod serde_time;
pub mod slices;
pub mod step_table;
pub mod timeline;
pub mod waterfall;

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use self::explanation::Hint;

/// A row of a view: each column's name, and its value if it has one.
pub type ViewRow = Vec<(&'static str, Option<String>)>;

/// One execution of a query, scheduled or ad hoc.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The scheduled query's name. An ad hoc run has none.
    pub name: Option<String>,
    #[serde(rename = "started_us", with = "serde_time::micros")]
    pub started: SystemTime,
    #[serde(rename = "time_ns", with = "serde_time::nanos")]
    pub duration: Duration,
    pub outcome: Outcome,
    #[serde(flatten)]
    pub profile: Profile,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    /// Events that the run needed were gone, or not yet read.
    Incomplete,
    /// The run failed. `kind` is a fixed word such as `memory` or `timeout`. Neither it nor
    /// `message` holds log content.
    Error {
        kind: Cow<'static, str>,
        message: String,
    },
}

/// What the engine did for one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub query: QueryText,
    /// The start of the search interval, in epoch milliseconds.
    pub start: Option<i64>,
    /// The end of the search interval, which is exclusive.
    pub end: Option<i64>,
    /// The interval in which the query was parsed and planned. Any time before it was spent
    /// waiting.
    #[serde(rename = "planning_ns", with = "serde_time::interval")]
    pub planning: Range<Duration>,
    #[serde(flatten)]
    pub pipeline: PipelineProfile,
    /// Events whose share of the result came from earlier runs.
    pub events_reused: u64,
    /// The number of events that a step failed on and left out.
    #[serde(default)]
    pub skipped_events: u64,
    /// The reason that the last of those events was left out.
    #[serde(skip)]
    pub skip_cause: Option<String>,
    /// Values that were left out of a sum for a counter.
    #[serde(skip)]
    pub negative_values: u64,
    /// Warnings, which hold neither log content nor the query's literals.
    pub warnings: Vec<String>,
    pub hints: Vec<Hint>,
}

/// A query or a part of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct QueryText {
    pub written: String,
    /// The text with `?` for each literal. This is all of an ad hoc query that may leave the pod.
    #[serde(skip)]
    pub masked: String,
}

/// What the engine did for a query or a subquery.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PipelineProfile {
    /// The subqueries, which run first, one after another.
    pub subqueries: Vec<SubqueryProfile>,
    pub prefilters: Prefilters,
    /// The segments, which run one after another. The first reads the events, and each later one
    /// reads the rows of the one before it.
    pub segments: Vec<SegmentProfile>,
    /// A breakdown of the steps' work, if a strategy was asked for by name.
    #[serde(rename = "step_stages", skip_serializing_if = "Option::is_none")]
    pub stages: Option<StageTimes>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SubqueryProfile {
    /// A label such as `table: users` or `join subquery at stepID=2`.
    pub label: QueryText,
    /// The step that uses it, unless it is a named table.
    pub step_id: Option<usize>,
    /// The start of its own search interval, in epoch milliseconds.
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// The number of rows that it gave.
    pub rows: u64,
    #[serde(rename = "interval_ns", with = "serde_time::interval")]
    pub interval: Range<Duration>,
    #[serde(flatten)]
    pub pipeline: PipelineProfile,
}

/// Steps that run together, up to and including an aggregate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SegmentProfile {
    #[serde(rename = "interval_ns", with = "serde_time::interval")]
    pub interval: Range<Duration>,
    /// Work spent reading and parsing files.
    #[serde(rename = "scan_ns", with = "serde_time::nanos")]
    pub scan: Duration,
    pub steps: Vec<StepProfile>,
    /// Work spent combining the workers' partial results.
    #[serde(rename = "merge_ns", with = "serde_time::nanos")]
    pub merge: Duration,
    /// Work spent handing rows to the caller. Only the last segment has any.
    #[serde(rename = "output_ns", with = "serde_time::nanos")]
    pub output: Duration,
    /// Each worker's part, idle or not. Only a pipeline's first segment has any.
    pub workers: Vec<WorkerProfile>,
}

/// What one worker did of a segment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorkerProfile {
    #[serde(rename = "interval_ns", with = "serde_time::interval")]
    pub interval: Range<Duration>,
    /// The number of events that it was given, before the prefilters.
    pub scanned_events: u64,
    pub scanned_bytes: u64,
    #[serde(skip)]
    pub scan: Duration,
    /// Its counts for each of the segment's steps.
    pub steps: Vec<StepCounts>,
    /// The number of events that it handed on, where the segment has no aggregate.
    pub events_out: u64,
    #[serde(skip)]
    pub output: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepProfile {
    /// The step's number, counted from 1 in the order of the plan.
    pub id: usize,
    /// A function's name, or one of `filter`, `eval`, `case` and `match`.
    pub kind: Cow<'static, str>,
    pub role: StepRole,
    pub text: QueryText,
    #[serde(flatten)]
    pub counts: StepCounts,
}

pub struct NumberedStep<'a> {
    /// A number that is unique in the run, such as `2`, or `s1.2` in the first subquery.
    pub number: String,
    pub step: &'a StepProfile,
}

/// A step's kind in a database's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepRole {
    Filter,
    Project,
    #[serde(rename = "hash join")]
    HashJoin,
    Aggregate,
    Sort,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepCounts {
    pub events_in: u64,
    pub events_out: u64,
    /// Bytes of column data that the step decoded from the store.
    pub bytes: u64,
    #[serde(rename = "time_ns", with = "serde_time::nanos")]
    pub time: Duration,
}

/// Parts of the steps' work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageTimes {
    /// Work spent asking indexes, and combining their answers.
    #[serde(rename = "intersect_ns", with = "serde_time::nanos")]
    pub intersect: Duration,
    /// Work spent decompressing and decoding columns.
    #[serde(rename = "decode_ns", with = "serde_time::nanos")]
    pub decode: Duration,
}

/// What was ruled out before the first step, in bytes of raw log lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prefilters {
    pub bytes_searched: u64,
    #[serde(rename = "bytes_skipped_by")]
    pub skipped: SkippedBytes,
    /// Work done inside the first segment's interval.
    #[serde(rename = "time_ns", with = "serde_time::nanos")]
    pub time: Duration,
}

/// Skipped bytes by cause.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SkippedBytes {
    pub time: u64,
    pub tag: u64,
    /// Bytes ruled out by a column's minimum and maximum.
    pub range: u64,
    /// Bytes ruled out by a column's dictionary, or by the absence of the column.
    pub dictionary: u64,
    /// Bytes ruled out by a bloom filter or a trigram index.
    pub filter: u64,
}

impl Run {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Error { .. })
    }
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Incomplete => "incomplete",
            Self::Error { .. } => "error",
        }
    }
}

impl PipelineProfile {
    /// Returns how many events it was given, before any prefilter.
    pub fn scanned_events(&self) -> u64 {
        match self.segments.first() {
            Some(first) => first
                .workers
                .iter()
                .map(|worker| worker.scanned_events)
                .sum(),
            None => 0,
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = &StepProfile> {
        self.segments.iter().flat_map(|segment| &segment.steps)
    }

    /// Returns its subqueries' steps, and then its own.
    pub fn all_steps(&self) -> Vec<NumberedStep<'_>> {
        let mut steps = Vec::new();
        for (subquery_number, subquery) in (1..).zip(&self.subqueries) {
            for mut inner in subquery.pipeline.all_steps() {
                inner.number = format!("s{subquery_number}.{}", inner.number);
                steps.push(inner);
            }
        }
        for step in self.steps() {
            steps.push(NumberedStep {
                number: step.id.to_string(),
                step,
            });
        }
        steps
    }

    /// Returns all the work of the pipeline and its subqueries.
    pub fn work(&self) -> Duration {
        let subqueries: Duration = self
            .subqueries
            .iter()
            .map(|subquery| subquery.pipeline.work())
            .sum();
        let segments: Duration = self.segments.iter().map(SegmentProfile::work).sum();
        subqueries + self.prefilters.time + segments
    }
}

impl SegmentProfile {
    /// Records what one worker did, and adds it to the segment's totals.
    pub fn add(&mut self, worker: WorkerProfile) {
        self.scan += worker.scan;
        self.output += worker.output;
        for (step, counts) in self.steps.iter_mut().zip(&worker.steps) {
            step.counts.add(counts);
        }
        self.workers.push(worker);
    }

    fn work(&self) -> Duration {
        let steps: Duration = self.steps.iter().map(|step| step.counts.time).sum();
        self.scan + steps + self.merge + self.output
    }
}

impl StepCounts {
    fn add(&mut self, share: &Self) {
        self.events_in += share.events_in;
        self.events_out += share.events_out;
        self.bytes += share.bytes;
        self.time += share.time;
    }
}

impl StageTimes {
    /// Adds one worker's share.
    pub fn add(&mut self, share: &Self) {
        self.intersect += share.intersect;
        self.decode += share.decode;
    }
}

impl Prefilters {
    /// Adds one worker's share.
    pub fn add(&mut self, share: &Self) {
        self.bytes_searched += share.bytes_searched;
        self.skipped.add(&share.skipped);
        self.time += share.time;
    }

    pub fn bytes_skipped(&self) -> u64 {
        self.skipped.by_cause().iter().map(|(_, bytes)| bytes).sum()
    }

    /// Returns the share of bytes that were skipped, from 0 to 1. It is 0 if there were none.
    pub fn skip_rate(&self) -> f64 {
        self.bytes_skipped() as f64 / (self.bytes_searched + self.bytes_skipped()).max(1) as f64
    }

    /// Returns the skip rate as a percentage, rounded down.
    fn skip_percent(&self) -> u128 {
        let skipped = u128::from(self.bytes_skipped());
        skipped * 100 / (u128::from(self.bytes_searched) + skipped).max(1)
    }
}

impl SkippedBytes {
    /// Returns the name of each cause, with the bytes that it skipped.
    pub fn by_cause(&self) -> [(&'static str, u64); 5] {
        [
            ("time", self.time),
            ("tag", self.tag),
            ("range", self.range),
            ("dictionary", self.dictionary),
            ("filter", self.filter),
        ]
    }

    fn add(&mut self, share: &Self) {
        self.time += share.time;
        self.tag += share.tag;
        self.range += share.range;
        self.dictionary += share.dictionary;
        self.filter += share.filter;
    }
}
