//! A test's `expect`. Every name is checked, since a misspelt one would be absent whatever the
//! query did.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Row, Selector, Setting, find, optional, read};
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
    /// In the test file.
    pub line: usize,
    pub series: BTreeMap<Selector, f64>,
    pub absent: Vec<Selector>,
    pub run: Option<RunExpectation>,
}

/// About a query's latest run.
pub struct RunExpectation {
    pub query: String,
    pub outcome: &'static str,
    pub rows: Option<Vec<Row>>,
    pub is_ordered: bool,
    pub steps: Vec<StepExpectation>,
}

pub struct StepExpectation {
    /// Its kind, its text or its number.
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
    rows: Option<Vec<Row>>,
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
    pub fn check(&self, setting: &Setting) -> Checked<Expectation> {
        let mut series = BTreeMap::new();
        for (written, value) in self.series.iter().flatten() {
            let mut selector = selector(written, setting.config)?;
            selector.labels.retain(|_, value| !value.is_empty());
            let value = read(value, |text| {
                values::number(text, |value: &f64| value.is_finite(), "a number")
            })?;
            if series.insert(selector, value).is_some() {
                return Err(written.error("this series is given twice"));
            }
        }
        let absent =
            self.absent
                .iter()
                .flatten()
                .map(|written| match selector(written, setting.config)? {
                    absent if series.keys().any(|series| absent.selects(series)) => {
                        Err(written.error("`series` expects this"))
                    }
                    absent => Ok(absent),
                });
        let (absent, run) = (
            absent.collect::<Checked<Vec<_>>>()?,
            self.run(setting.config)?,
        );
        if series.is_empty() && absent.is_empty() && run.is_none() {
            let help = "give `series` or `absent`, or a `query` with `rows`, `steps` or `outcome`";
            return Err(self
                .at
                .error("nothing is expected at this time")
                .with_help(help));
        }
        let at = read(&self.at, |text| setting.reachable_time(text))?;
        Ok(Expectation {
            at,
            line: setting.document.line_of(&self.at),
            series,
            absent,
            run,
        })
    }

    fn run(&self, config: &Config) -> Checked<Option<RunExpectation>> {
        if let (None, Some(ordered)) = (&self.rows, &self.ordered) {
            return Err(ordered.error("this applies only to `rows`"));
        }
        let steps = self
            .steps
            .iter()
            .flatten()
            .map(|(step, raw)| raw.check(step))
            .collect::<Checked<Vec<_>>>()?;
        if self.outcome.is_none() && self.rows.is_none() && steps.is_empty() {
            let idle = |query: &Scalar| {
                query.error("nothing is expected of it: give `rows`, `steps` or `outcome`")
            };
            return self
                .query
                .as_ref()
                .map_or(Ok(None), |query| Err(idle(query)));
        }
        let names: Vec<&str> = config.queries.iter().map(|query| &*query.name).collect();
        let query = match (&self.query, &*names) {
            (Some(query), _) => names[find(&query.text, &names, ("query", "queries"), query)?],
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
struct Published<'a> {
    name: String,
    labels: Vec<&'a str>,
    /// The finite values of `le`.
    bounds: &'a [f64],
}

fn published(config: &Config) -> Vec<Published<'_>> {
    let mut all = Vec::new();
    for metric in config.queries.iter().flat_map(|query| &query.metrics) {
        let is_histogram = matches!(metric.kind, MetricKind::Histogram { .. });
        for suffix in if is_histogram {
            &["_bucket", "_count", "_sum"][..]
        } else {
            &[""]
        } {
            let labels = metric
                .labels
                .iter()
                .map(|label| &*label.name)
                .chain([OVERFLOW_LABEL]);
            let labels = labels
                .chain((*suffix == "_bucket").then_some("le"))
                .collect();
            all.push(Published {
                name: metric.name.clone() + suffix,
                labels,
                bounds: bounds(&metric.kind),
            });
        }
    }
    all.extend(OWN_METRICS.map(|(name, labels)| Published {
        name: name.into(),
        labels: labels.into(),
        bounds: &[],
    }));
    all
}

fn selector(written: &Scalar, config: &Config) -> Checked<Selector> {
    let (selector, published): (Selector, _) = (read(written, str::parse)?, published(config));
    let names: Vec<&str> = published.iter().map(|metric| &*metric.name).collect();
    if names.contains(&&*format!("{}_bucket", selector.name)) {
        return Err(written.error("a histogram's series end in `_bucket`, `_count` and `_sum`"));
    }
    let metric = &published[find(&selector.name, &names, ("metric", "metrics"), written)?];
    for label in selector.labels.keys() {
        find(label, &metric.labels, ("label", "labels"), written)?;
    }
    if let Some(bound) = selector.labels.get("le") {
        let bounds: Vec<String> = metric
            .bounds
            .iter()
            .map(f64::to_string)
            .chain(["+Inf".into()])
            .collect();
        find(
            bound,
            &Vec::from_iter(bounds.iter().map(String::as_str)),
            ("bucket", "buckets"),
            written,
        )?;
    }
    Ok(selector)
}
