//! Totals over the scheduled runs. The configured queries and their plans bound every label set
//! here.

use std::collections::BTreeMap;
use std::time::SystemTime;

use prometheus::proto::{Metric, MetricFamily, MetricType};

use super::family::Family;
use crate::export::traces::TraceId;
use crate::profile::{Outcome, Pipeline, Run};
use crate::schedule::series::Histogram;

const DURATION_NAME: &str = "tailspan_query_duration_seconds";
const DURATION_BOUNDS: [f64; 12] = [
    0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0,
];
const OUTCOMES: [&str; 3] = ["ok", "incomplete", "error"];

#[derive(Clone)]
pub struct Runs(BTreeMap<String, Query>);

/// The latest exported run in one bucket of the duration histogram.
#[derive(Clone, Copy)]
pub struct Exemplar {
    pub trace_id: TraceId,
    pub seconds: f64,
    pub timestamp: f64,
}

#[derive(Clone)]
struct Query {
    outcomes: BTreeMap<&'static str, u64>,
    last_success: f64,
    skipped_events: u64,
    duration: Histogram,
    exemplars: [Option<Exemplar>; DURATION_BOUNDS.len() + 1],
    bytes_searched: u64,
    bytes_skipped: u64,
    /// By `step_id` and `kind`.
    steps: BTreeMap<(String, String), StepTotals>,
}

#[derive(Clone, Default)]
struct StepTotals {
    seconds: f64,
    events_in: u64,
    events_out: u64,
}

impl Runs {
    pub fn new(query_names: &[String]) -> Self {
        let unrun = Query {
            outcomes: OUTCOMES.map(|outcome| (outcome, 0)).into(),
            last_success: 0.0,
            skipped_events: 0,
            duration: Histogram::new(&DURATION_BOUNDS),
            exemplars: Default::default(),
            bytes_searched: 0,
            bytes_skipped: 0,
            steps: BTreeMap::new(),
        };
        Self(
            query_names
                .iter()
                .map(|name| (name.clone(), unrun.clone()))
                .collect(),
        )
    }

    pub fn replace_queries(&mut self, query_names: &[String], unedited: &[&str]) {
        for (name, mut query) in std::mem::replace(self, Self::new(query_names)).0 {
            query.steps.retain(|_, _| unedited.contains(&&*name));
            self.0.entry(name).and_modify(|known| *known = query);
        }
    }

    pub fn record(&mut self, run: &Run, exported: Option<TraceId>) {
        let Some(query) = run.name.as_ref().and_then(|name| self.0.get_mut(name)) else {
            return;
        };
        let ended = (run.started + run.duration).duration_since(SystemTime::UNIX_EPOCH);
        let (seconds, timestamp) = (
            run.duration.as_secs_f64(),
            ended.unwrap_or_default().as_secs_f64(),
        );
        *query.outcomes.entry(run.outcome.name()).or_default() += 1;
        if run.outcome == Outcome::Ok {
            query.last_success = timestamp;
        }
        let bucket = query.duration.observe(&DURATION_BOUNDS, seconds);
        if let Some(trace_id) = exported {
            query.exemplars[bucket] = Some(Exemplar {
                trace_id,
                seconds,
                timestamp,
            });
        }
        query.add_pipeline(&run.profile.pipeline);
    }

    pub fn record_steps(&mut self, query: &str, pipeline: &Pipeline) {
        self.0
            .get_mut(query)
            .into_iter()
            .for_each(|query| query.add_pipeline(pipeline));
    }

    pub fn record_skipped(&mut self, query: &str, events: u64) {
        if let Some(query) = self.0.get_mut(query) {
            query.skipped_events += events;
        }
    }

    pub fn exemplar(
        &self,
        family: &MetricFamily,
        metric: &Metric,
        bucket: usize,
    ) -> Option<Exemplar> {
        let query = metric
            .get_label()
            .first()
            .filter(|_| family.name() == DURATION_NAME)?;
        *self.0.get(query.value())?.exemplars.get(bucket)?
    }

    pub fn families(&self) -> Vec<MetricFamily> {
        let queries = || {
            self.0
                .iter()
                .map(|(name, query)| (("query", name.as_str()), query))
        };
        let by_query = |name, help, read: fn(&Query) -> f64| {
            Family::own(
                name,
                help,
                queries().map(|(label, query)| ([label], read(query))),
            )
        };
        let by_step = |name, help, read: fn(&StepTotals) -> f64| {
            let samples = queries().flat_map(|(label, query)| {
                let steps = query.steps.iter();
                steps.map(move |((id, kind), step)| {
                    ([label, ("step_id", id), ("kind", kind)], read(step))
                })
            });
            Family::own(name, help, samples)
        };
        let outcomes = queries().flat_map(|(label, query)| {
            query
                .outcomes
                .iter()
                .map(move |(&outcome, &runs)| ([label, ("outcome", outcome)], runs as f64))
        });
        let mut duration = Family::new(
            MetricType::HISTOGRAM,
            DURATION_NAME,
            "How long scheduled runs took.",
        );
        for (label, query) in queries() {
            duration.add_histogram(&[label], &DURATION_BOUNDS, &query.duration);
        }
        vec![
            Family::own("query_runs_total", "Scheduled runs, by outcome.", outcomes),
            duration.finish(),
            by_query(
                "query_last_success_timestamp_seconds",
                "When the last ok run ended; 0 before the first.",
                |q| q.last_success,
            ),
            by_query(
                "query_skipped_events_total",
                "Events passed over by failed runs.",
                |q| q.skipped_events as f64,
            ),
            by_query(
                "prefilter_searched_bytes_total",
                "Raw log bytes left to search.",
                |q| q.bytes_searched as f64,
            ),
            by_query(
                "prefilter_skipped_bytes_total",
                "Raw log bytes ruled out unread.",
                |q| q.bytes_skipped as f64,
            ),
            by_step(
                "step_seconds_total",
                "Time spent in a step, summed over workers.",
                |step| step.seconds,
            ),
            by_step(
                "step_events_in_total",
                "Events that entered a step.",
                |step| step.events_in as f64,
            ),
            by_step(
                "step_events_out_total",
                "Events that left a step.",
                |step| step.events_out as f64,
            ),
        ]
    }
}

impl Query {
    fn add_prefilters(&mut self, pipeline: &Pipeline) {
        pipeline
            .subqueries
            .iter()
            .for_each(|subquery| self.add_prefilters(&subquery.pipeline));
        self.bytes_searched += pipeline.prefilters.bytes_searched;
        self.bytes_skipped += pipeline.prefilters.bytes_skipped();
    }

    fn add_pipeline(&mut self, pipeline: &Pipeline) {
        self.add_prefilters(pipeline);
        for (id, step) in pipeline.numbered_steps() {
            let totals = self.steps.entry((id, step.kind.to_string())).or_default();
            totals.seconds += step.counts.time.as_secs_f64();
            totals.events_in += step.counts.events_in;
            totals.events_out += step.counts.events_out;
        }
    }
}
