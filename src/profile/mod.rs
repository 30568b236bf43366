//! The record of one run, as plain data, and its views.
//!
//! Counts are exact and times are measured. Offsets are from the start of the run; work is summed
//! over workers, so it can exceed the interval in which it was done.

pub mod as_table;
pub mod compare;
pub mod explanation;
mod figures;
#[cfg(test)]
pub(crate) mod fixture;
pub mod slices;
pub mod timeline;
pub mod views;
pub mod waterfall;
mod wire;

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use self::explanation::Hint;

/// A row of a view: each column's name, and its value if it has one.
pub type Row = Vec<(&'static str, Option<String>)>;

fn millis(duration: Duration) -> String {
    format!("{:.3}", duration.as_secs_f64() * 1000.0)
}

/// One execution of a query, scheduled or ad hoc.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The scheduled query's name. An ad hoc run has none.
    pub name: Option<String>,
    #[serde(rename = "started_us", with = "wire::micros")]
    pub started: SystemTime,
    #[serde(rename = "time_ns", with = "wire::nanos")]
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
    /// `kind` is a fixed word such as `memory` or `timeout`. Neither it nor `message` holds log
    /// content.
    Error {
        kind: Cow<'static, str>,
        message: String,
    },
}

/// What the engine did for one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub query: QueryText,
    /// The search interval in epoch milliseconds; `end` is exclusive.
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// When the query was parsed and planned. Any time before this was spent waiting.
    #[serde(rename = "planning_ns", with = "wire::interval")]
    pub planning: Range<Duration>,
    #[serde(flatten)]
    pub pipeline: Pipeline,
    /// Events whose share of the result came from earlier runs.
    pub events_reused: u64,
    /// Events that a step failed on and left out, and why it did on the last of them.
    #[serde(default)]
    pub skipped_events: u64,
    #[serde(skip)]
    pub skip_cause: Option<String>,
    /// Values that were left out of a sum for a counter.
    #[serde(skip)]
    pub negative_values: u64,
    /// These hold neither log content nor the query's literals.
    pub warnings: Vec<String>,
    pub hints: Vec<Hint>,
}

/// A query or a part of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct QueryText {
    pub written: String,
    /// With each literal replaced by `?`. This is all that may leave the pod of an ad hoc query.
    #[serde(skip)]
    pub masked: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pipeline {
    /// These run first, one after another.
    pub subqueries: Vec<Subquery>,
    pub prefilters: Prefilters,
    /// These run one after another. The first reads the events; each later one reads its
    /// forerunner's rows.
    pub segments: Vec<Segment>,
    /// Only where a strategy was asked for by name.
    #[serde(rename = "step_stages", skip_serializing_if = "Option::is_none")]
    pub stages: Option<Stages>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subquery {
    /// Such as `table: users` or `join subquery at stepID=2`.
    pub label: QueryText,
    /// The step that uses it, unless it is a named table.
    pub step_id: Option<usize>,
    /// Its own search interval.
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// How many it gave.
    pub rows: u64,
    #[serde(rename = "interval_ns", with = "wire::interval")]
    pub interval: Range<Duration>,
    #[serde(flatten)]
    pub pipeline: Pipeline,
}

/// Steps that run together, up to and including an aggregate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Segment {
    #[serde(rename = "interval_ns", with = "wire::interval")]
    pub interval: Range<Duration>,
    /// Work spent reading and parsing files.
    #[serde(rename = "scan_ns", with = "wire::nanos")]
    pub scan: Duration,
    pub steps: Vec<Step>,
    /// Work spent combining the workers' partial results.
    #[serde(rename = "merge_ns", with = "wire::nanos")]
    pub merge: Duration,
    /// Work spent handing rows to the caller. Only the last segment has any.
    #[serde(rename = "output_ns", with = "wire::nanos")]
    pub output: Duration,
    /// For a pipeline's first segment: each worker's part, idle or not.
    pub workers: Vec<Share>,
}

/// What one worker did of a segment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Share {
    #[serde(rename = "interval_ns", with = "wire::interval")]
    pub interval: Range<Duration>,
    /// Before the prefilters.
    pub scanned_events: u64,
    pub scanned_bytes: u64,
    #[serde(skip)]
    pub scan: Duration,
    pub steps: Vec<Counts>,
    /// What it handed on, where the segment has no aggregate.
    pub events_out: u64,
    #[serde(skip)]
    pub output: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// From 1, in the order of the plan.
    pub id: usize,
    /// `filter`, `eval`, `case`, `match` or a function's name.
    pub kind: Cow<'static, str>,
    pub role: Role,
    pub text: QueryText,
    #[serde(flatten)]
    pub counts: Counts,
}

/// A step's kind in a database's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Filter,
    Project,
    #[serde(rename = "hash join")]
    HashJoin,
    Aggregate,
    Sort,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub events_in: u64,
    pub events_out: u64,
    /// Bytes of column data that the step decoded from the store.
    pub bytes: u64,
    #[serde(rename = "time_ns", with = "wire::nanos")]
    pub time: Duration,
}

/// Parts of the steps' work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stages {
    /// Asking indexes, and combining their answers.
    #[serde(rename = "intersect_ns", with = "wire::nanos")]
    pub intersect: Duration,
    /// Decompressing and decoding columns.
    #[serde(rename = "decode_ns", with = "wire::nanos")]
    pub decode: Duration,
}

/// What was ruled out before the first step, in bytes of raw log lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prefilters {
    pub bytes_searched: u64,
    #[serde(rename = "bytes_skipped_by")]
    pub skipped: Skipped,
    /// Work done inside the first segment's interval.
    #[serde(rename = "time_ns", with = "wire::nanos")]
    pub time: Duration,
}

/// Skipped bytes by cause.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Skipped {
    pub time: u64,
    pub tag: u64,
    /// A column's minimum and maximum.
    pub range: u64,
    /// A column's dictionary, or the absence of the column.
    pub dictionary: u64,
    /// A bloom filter or a trigram index.
    pub filter: u64,
}

impl Skipped {
    pub fn by_cause(&self) -> [(&'static str, u64); 5] {
        let Self {
            time,
            tag,
            range,
            dictionary,
            filter,
        } = *self;
        [
            ("time", time),
            ("tag", tag),
            ("range", range),
            ("dictionary", dictionary),
            ("filter", filter),
        ]
    }
}

impl Run {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Error { .. })
    }
}

impl Segment {
    pub fn add(&mut self, share: Share) {
        self.scan += share.scan;
        self.output += share.output;
        for (Step { counts, .. }, share) in self.steps.iter_mut().zip(&share.steps) {
            counts.events_in += share.events_in;
            counts.events_out += share.events_out;
            counts.bytes += share.bytes;
            counts.time += share.time;
        }
        self.workers.push(share);
    }
}

impl Stages {
    /// Adds one worker's share.
    pub fn add(&mut self, share: &Self) {
        self.intersect += share.intersect;
        self.decode += share.decode;
    }
}

impl Prefilters {
    /// Adds one worker's share.
    pub fn add(&mut self, share: &Self) {
        let (
            skipped,
            Skipped {
                time,
                tag,
                range,
                dictionary,
                filter,
            },
        ) = (&mut self.skipped, &share.skipped);
        skipped.time += time;
        skipped.tag += tag;
        skipped.range += range;
        skipped.dictionary += dictionary;
        skipped.filter += filter;
        self.bytes_searched += share.bytes_searched;
        self.time += share.time;
    }

    pub fn bytes_skipped(&self) -> u64 {
        self.skipped.by_cause().iter().map(|(_, bytes)| bytes).sum()
    }

    /// From 0 to 1; 0 where there was nothing to read.
    pub fn skip_rate(&self) -> f64 {
        self.bytes_skipped() as f64 / (self.bytes_searched + self.bytes_skipped()).max(1) as f64
    }
}

impl Pipeline {
    /// How many events it was given, before any prefilter.
    pub fn scanned_events(&self) -> u64 {
        self.segments
            .iter()
            .take(1)
            .flat_map(|segment| &segment.workers)
            .map(|share| share.scanned_events)
            .sum()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.segments.iter().flat_map(|segment| &segment.steps)
    }

    /// Its subqueries' steps and then its own, each with a number such as `2`, or `s1.2` in the
    /// first subquery.
    pub fn numbered_steps(&self) -> Vec<(String, &Step)> {
        let inner = (1..).zip(&self.subqueries).flat_map(|(number, subquery)| {
            subquery
                .pipeline
                .numbered_steps()
                .into_iter()
                .map(move |(id, step)| (format!("s{number}.{id}"), step))
        });
        inner
            .chain(self.steps().map(|step| (step.id.to_string(), step)))
            .collect()
    }

    /// All the work of it and its subqueries.
    pub fn work(&self) -> Duration {
        let around_steps = self
            .segments
            .iter()
            .map(|segment| segment.scan + segment.merge + segment.output);
        let subqueries = self
            .subqueries
            .iter()
            .map(|subquery| subquery.pipeline.work());
        self.steps()
            .map(|step| step.counts.time)
            .chain(around_steps)
            .chain(subqueries)
            .sum::<Duration>()
            + self.prefilters.time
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
