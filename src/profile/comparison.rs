//! One query under both strategies, side by side.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use super::figures::time;
use super::{Pipeline, Row, Run};

type Stage = (&'static str, Duration);

#[derive(serde::Deserialize)]
pub struct Comparison {
    pub same_result: bool,
    pub index: Run,
    pub scan: Run,
}

/// Work summed over workers and subqueries: choosing blocks, asking indexes, decoding columns, and
/// the steps' own.
fn stage_times(pipeline: &Pipeline) -> [Duration; 4] {
    let stages = pipeline.stages.clone().unwrap_or_default();
    let steps: Duration = pipeline.steps().map(|step| step.counts.time).sum();
    let own = [
        pipeline.prefilters.time,
        stages.intersect,
        stages.decode,
        steps.saturating_sub(stages.intersect + stages.decode),
    ];
    let inner = pipeline
        .subqueries
        .iter()
        .map(|subquery| stage_times(&subquery.pipeline));
    inner.fold(own, |sums, more| {
        std::array::from_fn(|stage| sums[stage] + more[stage])
    })
}

impl Comparison {
    /// Each side's name, run and stages.
    fn sides(&self) -> [(&str, &Run, [Stage; 3]); 2] {
        let [resolve, intersect, decode, compute] = stage_times(&self.index.profile.pipeline);
        let index = [
            ("resolve", resolve),
            ("intersect", intersect),
            ("fetch", decode + compute),
        ];
        let [resolve, intersect, decode, compute] = stage_times(&self.scan.profile.pipeline);
        let scan = [
            ("resolve", resolve),
            ("decompress", decode),
            ("filter", intersect + compute),
        ];
        [("index", &self.index, index), ("scan", &self.scan, scan)]
    }

    /// One for each stage of each side.
    pub fn rows(&self) -> Vec<Row> {
        let row = |name: &str, (stage, work): (&str, Duration)| {
            let cells = [
                name.to_owned(),
                stage.to_owned(),
                super::millis(work),
                self.same_result.to_string(),
            ];
            ["strategy", "stage", "timeMs", "same_result"]
                .into_iter()
                .zip(cells.map(Some))
                .collect()
        };
        self.sides()
            .into_iter()
            .flat_map(|(name, _, stages)| stages.map(|stage| row(name, stage)))
            .collect()
    }

    pub fn to_json(&self) -> Value {
        let mut whole = json!({"same_result": self.same_result});
        for (name, run, stages) in self.sides() {
            whole[name] = json!(run);
            whole[name]["stages"] = stages
                .map(|(stage, work)| (stage, work.as_nanos() as u64))
                .into_iter()
                .collect();
        }
        whole
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (name, run, stages) in self.sides() {
            let total = time(stages.iter().map(|(_, work)| *work).sum());
            let stages = stages
                .map(|(stage, work)| format!("{stage:>10} {:>8}", time(work)))
                .join("  ");
            let skipped = run.profile.pipeline.prefilters.skip_rate() * 100.0;
            writeln!(
                out,
                "{name:<5} {stages}   in all {total:>8}   skip rate {}%",
                skipped.floor()
            )?;
        }
        writeln!(
            out,
            "{}",
            if self.same_result {
                "both gave the same rows"
            } else {
                "the rows differ"
            }
        )
    }
}
