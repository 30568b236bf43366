//! One query under both strategies, side by side.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use super::display::{millis, readable_time};
use super::{PipelineProfile, Run, ViewRow};

#[derive(serde::Deserialize)]
pub struct StrategyComparison {
    pub same_result: bool,
    pub index: Run,
    pub scan: Run,
}

/// One side of a comparison.
struct StrategyRun<'a> {
    strategy: &'static str,
    run: &'a Run,
    stages: [StageWork; 3],
}

/// The work of one stage, under the name that a strategy gives it.
struct StageWork {
    name: &'static str,
    work: Duration,
}

/// A run's work by activity, summed over workers and subqueries.
#[derive(Default)]
struct WorkBreakdown {
    /// The work of choosing blocks.
    resolve: Duration,
    /// The work of asking indexes.
    intersect: Duration,
    /// The work of decoding columns.
    decode: Duration,
    /// The rest of the steps' work.
    compute: Duration,
}

impl WorkBreakdown {
    fn of(run: &Run) -> Self {
        let mut breakdown = Self::default();
        breakdown.add(&run.profile.pipeline);
        breakdown
    }

    fn add(&mut self, pipeline: &PipelineProfile) {
        let stages = pipeline.stages.clone().unwrap_or_default();
        let steps: Duration = pipeline.steps().map(|step| step.counts.time).sum();
        self.resolve += pipeline.prefilters.time;
        self.intersect += stages.intersect;
        self.decode += stages.decode;
        self.compute += steps.saturating_sub(stages.intersect + stages.decode);
        for subquery in &pipeline.subqueries {
            self.add(&subquery.pipeline);
        }
    }
}

impl StrategyComparison {
    fn sides(&self) -> [StrategyRun<'_>; 2] {
        let stage = |name, work| StageWork { name, work };
        let index = WorkBreakdown::of(&self.index);
        let scan = WorkBreakdown::of(&self.scan);
        [
            StrategyRun {
                strategy: "index",
                run: &self.index,
                stages: [
                    stage("resolve", index.resolve),
                    stage("intersect", index.intersect),
                    stage("fetch", index.decode + index.compute),
                ],
            },
            StrategyRun {
                strategy: "scan",
                run: &self.scan,
                stages: [
                    stage("resolve", scan.resolve),
                    stage("decompress", scan.decode),
                    stage("filter", scan.intersect + scan.compute),
                ],
            },
        ]
    }

    /// Returns a row for each stage of each strategy.
    pub fn rows(&self) -> Vec<ViewRow> {
        let mut rows = Vec::new();
        for side in self.sides() {
            for stage in side.stages {
                rows.push(vec![
                    ("strategy", Some(side.strategy.to_owned())),
                    ("stage", Some(stage.name.to_owned())),
                    ("timeMs", Some(millis(stage.work))),
                    ("same_result", Some(self.same_result.to_string())),
                ]);
            }
        }
        rows
    }

    pub fn to_json(&self) -> Value {
        let mut whole = json!({"same_result": self.same_result});
        for side in self.sides() {
            let mut run = json!(side.run);
            for stage in side.stages {
                run["stages"][stage.name] = json!(stage.work.as_nanos() as u64);
            }
            whole[side.strategy] = run;
        }
        whole
    }
}

impl fmt::Display for StrategyComparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for side in self.sides() {
            writeln!(out, "{side}")?;
        }
        if self.same_result {
            writeln!(out, "both gave the same rows")
        } else {
            writeln!(out, "the rows differ")
        }
    }
}

impl fmt::Display for StrategyRun<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:<5} ", self.strategy)?;
        for stage in &self.stages {
            write!(out, "{:>10} {:>8}  ", stage.name, readable_time(stage.work))?;
        }
        let total = readable_time(self.stages.iter().map(|stage| stage.work).sum());
        let skipped = (self.run.profile.pipeline.prefilters.skip_rate() * 100.0).floor();
        write!(out, " in all {total:>8}   skip rate {skipped}%")
    }
}
