//! The thread that looks for what no other work comes across: problems, and gauges that no run has
//! replaced.

use std::time::{Duration, Instant};

use super::stop::Stop;
use super::tracer::Tracer;
use crate::schedule::diagnosis::FieldCheck;
use crate::schedule::problems::{Problem, ProblemFinder, ProblemKind};
use crate::schedule::{Runner, now_ms};

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub fn run(runner: &Runner, tracer: &Tracer, stop: &Stop) {
    let mut fields = FieldCheck::default();
    while !stop.is_set_within(LOOK_EVERY) {
        let counters = runner.counters.all();
        let windows = runner.windows.all();
        for window in &windows {
            window.expire(Instant::now());
        }
        let queries = counters
            .iter()
            .map(|counter| &counter.query)
            .chain(windows.iter().map(|window| &window.query));
        let queries: Vec<_> = queries.collect();
        fields.look(&queries, runner, now_ms());

        let trouble = tracer
            .exporter()
            .and_then(|exporter| exporter.trouble())
            .map(|trouble| {
                let detail = format!(
                    "{trouble}. Traces wait or are dropped, and metrics are not affected: check \
                     `otlp`"
                );
                Problem::new(ProblemKind::SpansNotDelivered, detail)
            });
        runner
            .problems
            .set(ProblemFinder::Traces, trouble.into_iter().collect());
    }
}
