//! A configured query, planned and checked against the metrics that it feeds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::diagnosis::MetricCheck;
use super::series::Series;
use super::spec::{MetricKind, MetricSpec, QuerySpec};
use crate::engine::{Additive, Additivity, Lookups, Plan, PlanOptions};
use crate::functions::REGISTRY;
use crate::lang;

const DEFAULT_VALUE: &str = "_count";

const MIN_TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Scheduled {
    pub spec: QuerySpec,
    /// Its text and that of the saved queries in it. While this stays the same, so does what it
    /// computes.
    pub definition: String,
    pub(super) plan: Arc<Plan>,
    /// One for each of the spec's metrics.
    pub series: Vec<Arc<Mutex<Series>>>,
    pub(super) check: Mutex<MetricCheck>,
}

#[derive(Debug)]
pub enum Fault {
    Query(lang::Error),
    Metric { name: String, message: String },
}

impl Scheduled {
    pub fn new(
        spec: QuerySpec,
        saved_queries: &BTreeMap<String, String>,
        lookups: &dyn Lookups,
    ) -> Result<Self, Fault> {
        let options = PlanOptions {
            saved_queries,
            feeds_counters: spec.window.is_none(),
            ..PlanOptions::default()
        };
        let plan = Plan::new(&spec.text, REGISTRY, options).map_err(Fault::Query)?;
        plan.check_schedulable().map_err(Fault::Query)?;
        plan.load_lookups(lookups).map_err(Fault::Query)?;
        let additive = match plan.additivity() {
            _ if spec.window.is_some() => None,
            Additivity::PerEvent => None,
            Additivity::Additive(additive) => Some(additive),
            Additivity::Blocked(span) => {
                let error = lang::Error::new(
                    span,
                    "without a window, this step's result would depend on where runs begin and end",
                );
                return Err(Fault::Query(error.with_help(
                    "add a `window`, or end with `count()` or `sum()`, grouped or not",
                )));
            }
        };
        for metric in &spec.metrics {
            let problem = missing_value(metric, &plan)
                .or_else(|| does_not_add_up(metric, additive.as_ref()?));
            problem.map_or(Ok(()), |message| {
                Err(Fault::Metric {
                    name: metric.name.clone(),
                    message,
                })
            })?;
        }
        let series = spec
            .metrics
            .iter()
            .map(|metric| Arc::new(Mutex::new(Series::new(metric.clone()))))
            .collect();
        let saved = plan
            .saved_queries
            .iter()
            .map(|name| format!("\n${name} = {}", saved_queries[name].trim()));
        let definition = spec.text.trim().to_owned() + &saved.collect::<String>();
        let check = Mutex::new(MetricCheck::new(&spec.metrics));
        Ok(Self {
            spec,
            definition,
            plan: plan.into(),
            series,
            check,
        })
    }

    /// Each field that a metric reads and that no row has had so far, with that metric's name.
    pub fn unseen_fields(&self) -> Vec<(&str, &str)> {
        self.check.lock().unseen_fields(&self.spec.metrics)
    }

    /// The field that holds a metric's values. With none, each row counts 1: a `_count` that is
    /// only in a line must not choose its own weight.
    pub(super) fn value_field<'a>(&self, metric: &'a MetricSpec) -> Option<&'a str> {
        metric
            .value
            .as_deref()
            .or_else(|| self.plan.computes(DEFAULT_VALUE).then_some(DEFAULT_VALUE))
    }

    /// Whether the values of rows that have the same labels can be added up.
    pub(super) fn adds_up(&self, metric: &MetricSpec) -> bool {
        let Additivity::Additive(additive) = self.plan.additivity() else {
            return false;
        };
        additive
            .sums
            .iter()
            .any(|sum| Some(&**sum) == self.value_field(metric))
    }

    /// How long a run over a window may take.
    pub(super) fn time_limit(&self) -> Duration {
        self.spec.every.max(MIN_TIME_LIMIT)
    }
}

/// A metric on `avg(x)` with no `value` would quietly read 1.
fn missing_value(metric: &MetricSpec, plan: &Plan) -> Option<String> {
    let output = plan
        .first_aggregate_output()
        .filter(|_| metric.value.is_none() && !plan.computes(DEFAULT_VALUE))?;
    Some(format!(
        "the query gives no `{DEFAULT_VALUE}`, so name the field to read, as in `value: {output}`"
    ))
}

/// Why the rows of one run after another cannot be added into `metric`.
fn does_not_add_up(metric: &MetricSpec, rows: &Additive) -> Option<String> {
    let value = metric.value.as_deref().unwrap_or(DEFAULT_VALUE);
    if matches!(metric.kind, MetricKind::Histogram { .. }) {
        return Some(
            "a histogram observes single events, so its query cannot aggregate".to_owned(),
        );
    } else if !rows.sums.iter().any(|sum| **sum == *value) {
        return Some(format!(
            "`{value}` is not a count or a sum that the query gives"
        ));
    }
    let stray = metric
        .labels
        .iter()
        .find(|label| !rows.keys.iter().any(|key| **key == label.field))?;
    Some(format!(
        "the query does not group by `{}`, so it cannot be a label",
        stray.field
    ))
}
