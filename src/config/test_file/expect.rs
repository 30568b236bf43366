//! A test's `expect`. Every name is checked, since a misspelt one would be absent whatever the
//! query did.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{ExpectedRow, Selector, TestContext, find, optional, read};
use crate::config::Config;
use crate::config::document::Scalar;
use crate::config::values::{self, Checked};
use crate::schedule::series::{OVERFLOW_LABEL, bounds};
use crate::schedule::spec::MetricKind;

const OUTCOMES: [(&str, &str); 3] = [
    ("ok", "ok"),
    ("incomplete", "incomplete"),
    ("error", "error"),
];
/// Those of tailspan's own metrics that depend on neither the machine nor the files, with their
/// labels.
const OWN_METRICS: [(&str, &[&str]); 10] = [
    ("tailspan_ingested_events_total", &["source"]),
    ("tailspan_stray_events_total", &["source", "kind"]),
    ("tailspan_truncated_events_total", &["source"]),
    ("tailspan_parser_failures_total", &["source"]),
    ("tailspan_query_runs_total", &["query", "outcome"]),
    ("tailspan_query_skipped_events_total", &["query"]),
    ("tailspan_query_dropped_series", &["query"]),
    ("tailspan_query_invalid_values_total", &["query"]),
    (
        "tailspan_step_events_in_total",
        &["query", "step_id", "kind"],
    ),
    (
        "tailspan_step_events_out_total",
        &["query", "step_id", "kind"],
    ),
];

/// What holds at one time.
pub struct Expectation {
    pub at: i64,
    /// The number of its line in the test file.
    pub line: usize,
    pub series: BTreeMap<Selector, f64>,
    pub absent: Vec<Selector>,
    pub run: Option<RunExpectation>,
}

/// What holds of a query's latest run.
pub struct RunExpectation {
    pub query: String,
    pub outcome: &'static str,
    pub rows: Option<Vec<ExpectedRow>>,
    pub is_ordered: bool,
    pub steps: Vec<StepExpectation>,
}

pub struct StepExpectation {
    /// The step's kind, text or number.
    pub step: String,
    pub events_in: Option<u64>,
    pub events_out: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawExpectation {
    at: Scalar,
    series: Option<BTreeMap<Scalar, Scalar>>,
    absent: Option<Vec<Scalar>>,
    query: Option<Scalar>,
    outcome: Option<Scalar>,
    rows: Option<Vec<ExpectedRow>>,
    ordered: Option<Scalar>,
    steps: Option<BTreeMap<Scalar, RawStep>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawStep {
    r#in: Option<Scalar>,
    out: Option<Scalar>,
}

impl RawExpectation {
    pub fn check(&self, context: &TestContext) -> Checked<Expectation> {
        let mut series = BTreeMap::new();
        for (written, value) in self.series.iter().flatten() {
            let mut selector = selector(written, context.config)?;
            selector.labels.retain(|_, value| !value.is_empty());
            let value = read(value, |text| {
                values::number(text, |value: &f64| value.is_finite(), "a number")
            })?;
            if series.insert(selector, value).is_some() {
                return Err(written.error("this series is given twice"));
            }
        }
        let mut absent = Vec::new();
        for written in self.absent.iter().flatten() {
            let selector = selector(written, context.config)?;
            if series.keys().any(|series| selector.selects(series)) {
                return Err(written.error("`series` expects this"));
            }
            absent.push(selector);
        }
        let run = self.run(context.config)?;
        if series.is_empty() && absent.is_empty() && run.is_none() {
            let help = "give `series` or `absent`, or a `query` with `rows`, `steps` or `outcome`";
            return Err(self
                .at
                .error("nothing is expected at this time")
                .with_help(help));
        }
        let at = read(&self.at, |text| context.reachable_time(text))?;
        Ok(Expectation {
            at,
            line: context.document.line_of(&self.at),
            series,
            absent,
            run,
        })
    }

    fn run(&self, config: &Config) -> Checked<Option<RunExpectation>> {
        if self.rows.is_none()
            && let Some(ordered) = &self.ordered
        {
            return Err(ordered.error("this applies only to `rows`"));
        }
        let steps = self
            .steps
            .iter()
            .flatten()
            .map(|(step, raw)| raw.check(step))
            .collect::<Checked<Vec<_>>>()?;
        if self.outcome.is_none() && self.rows.is_none() && steps.is_empty() {
            if let Some(query) = &self.query {
                return Err(
                    query.error("nothing is expected of it: give `rows`, `steps` or `outcome`")
                );
            }
            return Ok(None);
        }
        let names: Vec<&str> = config.queries.iter().map(|query| &*query.name).collect();
        let query = match (&self.query, &*names) {
            (Some(query), _) => names[find(&query.text, &names, "query", query)?],
            (None, [only]) => only,
            (None, _) => {
                return Err(self
                    .at
                    .error("`rows`, `steps` and `outcome` need the name of a `query`"));
            }
        };
        Ok(Some(RunExpectation {
            query: query.to_owned(),
            outcome: optional(&self.outcome, values::one_of(&OUTCOMES))?.unwrap_or("ok"),
            rows: self.rows.clone(),
            is_ordered: optional(&self.ordered, values::flag)?.unwrap_or(false),
            steps,
        }))
    }
}

impl RawStep {
    fn check(&self, step: &Scalar) -> Checked<StepExpectation> {
        let count = |written| {
            optional(written, |text| {
                values::number(text, |_| true, "a whole number")
            })
        };
        match (count(&self.r#in)?, count(&self.out)?) {
            (None, None) => Err(step.error("nothing is expected of this step: give `in` or `out`")),
            (events_in, events_out) => Ok(StepExpectation {
                step: step.text.clone(),
                events_in,
                events_out,
            }),
        }
    }
}

/// One name in the scrape.
struct PublishedName<'a> {
    name: String,
    labels: Vec<&'a str>,
    /// The finite values of `le`.
    bounds: &'a [f64],
}

fn published(config: &Config) -> Vec<PublishedName<'_>> {
    let mut all = Vec::new();
    for metric in config.queries.iter().flat_map(|query| &query.metrics) {
        let suffixes: &[&str] = match metric.kind {
            MetricKind::Histogram { .. } => &["_bucket", "_count", "_sum"],
            MetricKind::Counter | MetricKind::Gauge => &[""],
        };
        for &suffix in suffixes {
            let mut labels: Vec<&str> = metric.labels.iter().map(|label| &*label.name).collect();
            labels.push(OVERFLOW_LABEL);
            if suffix == "_bucket" {
                labels.push("le");
            }
            all.push(PublishedName {
                name: metric.name.clone() + suffix,
                labels,
                bounds: bounds(&metric.kind),
            });
        }
    }
    all.extend(OWN_METRICS.map(|(name, labels)| PublishedName {
        name: name.into(),
        labels: labels.into(),
        bounds: &[],
    }));
    all
}

fn selector(written: &Scalar, config: &Config) -> Checked<Selector> {
    let selector: Selector = read(written, str::parse)?;
    let published = published(config);
    let names: Vec<&str> = published.iter().map(|metric| &*metric.name).collect();
    if names.contains(&&*format!("{}_bucket", selector.name)) {
        return Err(written.error("a histogram's series end in `_bucket`, `_count` and `_sum`"));
    }
    let metric = &published[find(&selector.name, &names, "metric", written)?];
    for label in selector.labels.keys() {
        find(label, &metric.labels, "label", written)?;
    }
    if let Some(bound) = selector.labels.get("le") {
        let bounds: Vec<String> = metric
            .bounds
            .iter()
            .map(f64::to_string)
            .chain(["+Inf".into()])
            .collect();
        let bounds: Vec<&str> = bounds.iter().map(String::as_str).collect();
        find(bound, &bounds, "bucket", written)?;
    }
    Ok(selector)
}
