//! The record of one run, as plain data, and its views.
//!
//! Counts are exact and times are measured. Offsets are from the start of the run; work is summed over workers, so it
//! can exceed the interval in which it was done.

#[cfg(test)]
pub(crate) mod fixture;
pub mod json;
pub mod terminal;
pub mod timeline;
pub mod waterfall;

use std::ops::Range;
use std::time::{Duration, SystemTime};

/// One execution of a query, scheduled or ad hoc.
#[derive(Clone, Debug)]
pub struct Run {
    /// The scheduled query's name. An ad hoc run has none.
    pub name: Option<String>,
    pub started: SystemTime,
    pub duration: Duration,
    pub outcome: Outcome,
    pub profile: Profile,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// Events that the run needed were gone, or not yet read.
    Incomplete,
    /// `kind` is a fixed word such as `memory` or `timeout`. Neither it nor `message` holds log content.
    Error {
        kind: &'static str,
        message: String,
    },
}

/// What the engine did for one run.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub query: QueryText,
    /// The search interval in epoch milliseconds; `end` is exclusive.
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// When the query was parsed and planned. Any time before this was spent waiting.
    pub planning: Range<Duration>,
    pub pipeline: Pipeline,
    /// Events whose share of the result came from earlier runs.
    pub events_reused: u64,
    /// These hold neither log content nor the query's literals.
    pub warnings: Vec<String>,
}

/// A query or a part of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueryText {
    pub written: String,
    /// With each literal replaced by `?`. This is all that may leave the pod of an ad hoc query.
    pub masked: String,
}

#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    /// These run first, one after another.
    pub subqueries: Vec<Subquery>,
    pub prefilters: Prefilters,
    /// These run one after another. The first reads the events; each later one reads its forerunner's rows.
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug)]
pub struct Subquery {
    /// Such as `table: users` or `join subquery at stepID=2`.
    pub label: QueryText,
    pub interval: Range<Duration>,
    pub pipeline: Pipeline,
}

/// Steps that run together, up to and including an aggregate.
#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub interval: Range<Duration>,
    /// Work spent fetching blocks, which for files includes reading and parsing them.
    pub scan: Duration,
    pub steps: Vec<Step>,
    /// Work spent combining the workers' partial results.
    pub merge: Duration,
    /// Work spent handing rows to the caller. Only the last segment has any.
    pub output: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    /// From 1, in the order of the plan.
    pub id: usize,
    /// `filter`, `eval`, `case`, `match` or a function's name.
    pub kind: &'static str,
    pub text: QueryText,
    pub events_in: u64,
    pub events_out: u64,
    /// Bytes of column data that the step decoded from the store.
    pub bytes: u64,
    pub time: Duration,
}

/// What was ruled out before the first step, in bytes of raw log lines.
#[derive(Clone, Debug, Default)]
pub struct Prefilters {
    pub bytes_searched: u64,
    pub skipped: Skipped,
    /// Work done inside the first segment's interval.
    pub time: Duration,
}

/// Skipped bytes by cause.
#[derive(Clone, Debug, Default)]
pub struct Skipped {
    pub time: u64,
    pub tag: u64,
    /// A column's minimum and maximum.
    pub range: u64,
    /// A column's dictionary, or the absence of the column.
    pub dictionary: u64,
    /// A bloom filter.
    pub filter: u64,
}

impl Skipped {
    pub fn by_cause(&self) -> [(&'static str, u64); 5] {
        let Self { time, tag, range, dictionary, filter } = *self;
        [("time", time), ("tag", tag), ("range", range), ("dictionary", dictionary), ("filter", filter)]
    }
}

impl Segment {
    /// Adds one worker's share of the same steps.
    pub fn add(&mut self, share: &Self) {
        self.scan += share.scan;
        self.output += share.output;
        for (step, share) in self.steps.iter_mut().zip(&share.steps) {
            step.events_in += share.events_in;
            step.events_out += share.events_out;
            step.bytes += share.bytes;
            step.time += share.time;
        }
    }
}

impl Prefilters {
    /// Adds one worker's share.
    pub fn add(&mut self, share: &Self) {
        let (skipped, Skipped { time, tag, range, dictionary, filter }) = (&mut self.skipped, &share.skipped);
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
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.segments.iter().flat_map(|segment| &segment.steps)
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
