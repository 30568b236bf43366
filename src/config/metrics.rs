//! A query's `metrics`. Whatever passes here gives a scrape that parses, in both formats.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Scalar;
use super::schema;
use super::values::{self, Checked, ValueError, ValueReader};
use crate::schedule::series::OVERFLOW_LABEL;
use crate::schedule::spec::{Label, MetricKind, MetricSpec};

const DEFAULT_MAX_SERIES: usize = 2000;
const LARGEST_MAX_SERIES: usize = 1_000_000;
const MAX_LABELS: usize = 30;
const MAX_BUCKETS: usize = 100;
pub const KINDS: [(&str, MetricType); 3] = [
    ("counter", MetricType::Counter),
    ("gauge", MetricType::Gauge),
    ("histogram", MetricType::Histogram),
];
const RESERVED_PREFIXES: [&str; 3] = ["tailspan_", "process_", "__"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Metric")]
pub struct RawMetric {
    /// Letters, digits and `_`. A counter's ends in `_total`.
    name: Scalar,
    /// `counter` or `histogram` without a window; `gauge` with one.
    #[serde(rename = "type")]
    #[schemars(with = "schema::MetricKind")]
    kind: Scalar,
    /// The help text. By default one is generated.
    help: Option<Scalar>,
    /// The field to read. By default `_count` if the result has it, else 1.
    value: Option<Scalar>,
    /// Multiplies each value: `0.001` turns milliseconds into seconds.
    #[schemars(with = "Option<schema::Number>")]
    scale: Option<Scalar>,
    /// The field that gives each label its value.
    #[schemars(with = "Option<BTreeMap<String, Scalar>>")]
    labels: Option<BTreeMap<Scalar, Scalar>>,
    /// Label sets of a counter or histogram that start at 0.
    #[schemars(with = "Option<Vec<BTreeMap<String, Scalar>>>")]
    initial: Option<Vec<BTreeMap<Scalar, Scalar>>>,
    /// A histogram's upper bounds after scaling, ascending.
    buckets: Option<Vec<Scalar>>,
    /// The cap on label sets. By default 2000.
    #[schemars(with = "Option<schema::Count>")]
    max_series: Option<Scalar>,
    /// Removes a series that nothing has updated for this long.
    #[schemars(with = "Option<schema::Duration>")]
    expire_after: Option<Scalar>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MetricType {
    Counter,
    Gauge,
    Histogram,
}

/// Every name that a metric takes up in a scrape, with that metric's `name`.
#[derive(Clone, Debug, Default)]
pub struct MetricNames {
    owners: BTreeMap<String, Scalar>,
}

impl MetricNames {
    pub fn find(&self, name: &str) -> Option<&Scalar> {
        self.owners.get(name)
    }

    /// Takes a metric's names, unless another has one. OpenMetrics names a counter's family without
    /// `_total`, and reserves `_created` too.
    fn claim(&mut self, name: &str, kind: MetricType, written: &Scalar) -> Checked<()> {
        let suffixes = match kind {
            MetricType::Counter => &["_total", "", "_created"][..],
            MetricType::Gauge => &[""],
            MetricType::Histogram => &["", "_bucket", "_count", "_sum", "_created"],
        };
        for suffix in suffixes {
            let taken = format!("{}{suffix}", name.strip_suffix("_total").unwrap_or(name));
            if let Some(other) = self.owners.insert(taken.clone(), written.clone()) {
                return Err(written.error(format!(
                    "this and the earlier metric `{}` both use `{taken}`",
                    other.text
                )));
            }
        }
        Ok(())
    }
}

impl RawMetric {
    pub fn check(
        &self,
        query: &str,
        windowed: bool,
        reader: &ValueReader,
        names: &mut MetricNames,
    ) -> Checked<MetricSpec> {
        let kind = self.kind(windowed, reader)?;
        let name = reader.read(&self.name, |text| metric_name(text, kind))?;
        names.claim(&name, kind, &self.name)?;
        let labels = self.labels(reader)?;
        let initial = self.initial(&labels, reader)?;
        let allowed = initial.len().max(1)..=LARGEST_MAX_SERIES;
        let max_series = reader.optional(&self.max_series, |text| {
            let expected = format!(
                "a whole number from {} to {}",
                allowed.start(),
                allowed.end()
            );
            values::number(text, |count| allowed.contains(count), expected)
        })?;
        let scale = |text: &str| {
            values::number(
                text,
                |&scale: &f64| scale.is_normal() && scale > 0.0,
                "a number above 0",
            )
        };
        let help = reader.optional(&self.help, |text| values::non_empty(text.trim()))?;
        Ok(MetricSpec {
            name,
            help: help.unwrap_or_else(|| format!("From the results of the log query {query}.")),
            kind: match kind {
                MetricType::Counter => MetricKind::Counter,
                MetricType::Gauge => MetricKind::Gauge,
                MetricType::Histogram => MetricKind::Histogram {
                    buckets: self.buckets(reader)?,
                },
            },
            value: reader.optional(&self.value, values::non_empty)?,
            scale: reader.optional(&self.scale, scale)?.unwrap_or(1.0),
            labels,
            max_series: max_series.unwrap_or(DEFAULT_MAX_SERIES.max(initial.len())),
            initial,
            expire_after: reader.optional(&self.expire_after, values::positive_duration)?,
        })
    }

    fn kind(&self, windowed: bool, reader: &ValueReader) -> Checked<MetricType> {
        let refuse = |message, help| Err(self.kind.error(message).with_help(help));
        match reader.read(&self.kind, values::one_of(&KINDS))? {
            MetricType::Gauge if !windowed => refuse(
                "a gauge needs a query with a window",
                "add one, such as `window: 5m`",
            ),
            MetricType::Counter | MetricType::Histogram if windowed => refuse(
                "a counter or histogram needs a query without a window, or it would count events \
                 more than once",
                "remove `window`, or make this a gauge",
            ),
            MetricType::Gauge if self.initial.is_some() => refuse(
                "a gauge takes no `initial`",
                "its series are the rows of the latest result",
            ),
            MetricType::Counter | MetricType::Gauge if self.buckets.is_some() => refuse(
                "only a histogram takes `buckets`",
                "remove them, or make this a histogram",
            ),
            MetricType::Histogram if self.value.is_none() => refuse(
                "a histogram needs a `value`",
                "name the field to observe, such as `value: duration_ms`",
            ),
            kind => Ok(kind),
        }
    }

    fn labels(&self, reader: &ValueReader) -> Checked<Vec<Label>> {
        let mut labels = Vec::new();
        for (name, field) in self.labels.iter().flatten() {
            if labels.len() == MAX_LABELS {
                return Err(name.error(format!("a metric has at most {MAX_LABELS} labels")));
            }
            labels.push(Label {
                name: label_name(&name.text).map_err(|error| name.error(error))?,
                field: reader.read(field, values::non_empty)?,
            });
        }
        Ok(labels)
    }

    /// Returns the values of each initial label set, in the order of `labels`.
    fn initial(&self, labels: &[Label], reader: &ValueReader) -> Checked<Vec<Vec<String>>> {
        let mut sets = Vec::new();
        for set in self.initial.iter().flatten() {
            let mut ordered = vec![String::new(); labels.len()];
            for (name, value) in set {
                let Some(index) = labels.iter().position(|label| label.name == name.text) else {
                    return Err(name.error("this is not one of the metric's `labels`"));
                };
                ordered[index] = reader.read(value, values::any)?;
            }
            sets.push(ordered);
        }
        Ok(sets)
    }

    fn buckets(&self, reader: &ValueReader) -> Checked<Vec<f64>> {
        let Some(written) = &self.buckets else {
            return Ok(prometheus::DEFAULT_BUCKETS.into());
        };
        let mut bounds: Vec<f64> = Vec::new();
        for scalar in written {
            let finite = "a finite number; the `+Inf` bucket is always there";
            let bound = reader.read(scalar, |text| {
                values::number(text, |bound: &f64| bound.is_finite(), finite)
            })?;
            if bounds.last().is_some_and(|&previous| previous >= bound) {
                return Err(scalar.error("each bucket must be larger than the one before it"));
            }
            if bounds.len() == MAX_BUCKETS {
                return Err(scalar.error(format!("a histogram has at most {MAX_BUCKETS} buckets")));
            }
            bounds.push(bound);
        }
        Ok(bounds)
    }
}

/// Why a text cannot name a metric or a label.
#[derive(Debug, thiserror::Error)]
enum NameError {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(
        "a metric or label name has only letters, digits and `_`, and does not begin with a digit"
    )]
    NotAnIdentifier,
    #[error("names that begin with `{0}` are reserved")]
    ReservedPrefix(&'static str),
    #[error("a counter needs a name before `_total`")]
    OnlyTotal,
    #[error("a counter's name must end in `_total`")]
    MissingTotal,
    #[error("only a counter's name may end in `_total`")]
    UnwantedTotal,
    #[error("Prometheus sets `{0}` itself: use a name such as `app_{0}`")]
    TargetLabel(String),
    #[error("the label `{0}` is reserved")]
    ReservedLabel(String),
    #[error("labels that begin with `__` are reserved")]
    InternalLabel,
}

fn identifier(text: &str) -> Result<String, NameError> {
    if !values::is_identifier(text) {
        return Err(NameError::NotAnIdentifier);
    }
    Ok(values::name(text)?)
}

fn metric_name(text: &str, kind: MetricType) -> Result<String, NameError> {
    let name = identifier(text)?;
    for prefix in RESERVED_PREFIXES {
        if name.starts_with(prefix) {
            return Err(NameError::ReservedPrefix(prefix));
        }
    }
    match (kind, name.strip_suffix("_total")) {
        (MetricType::Counter, Some("")) => Err(NameError::OnlyTotal),
        (MetricType::Counter, None) => Err(NameError::MissingTotal),
        (MetricType::Gauge | MetricType::Histogram, Some(_)) => Err(NameError::UnwantedTotal),
        _ => Ok(name),
    }
}

fn label_name(text: &str) -> Result<String, NameError> {
    match text {
        "job" | "instance" => Err(NameError::TargetLabel(text.into())),
        "le" | "quantile" | OVERFLOW_LABEL => Err(NameError::ReservedLabel(text.into())),
        _ if text.starts_with("__") => Err(NameError::InternalLabel),
        _ => identifier(text),
    }
}
