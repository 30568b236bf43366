//! A query's `metrics`. Whatever passes here gives a scrape that parses, in both formats.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Scalar;
use super::schema;
use super::values::{self, Checked, Parsed, Reader};
use crate::schedule::series::OVERFLOW_LABEL;
use crate::schedule::spec::{Label, MetricKind, MetricSpec};

const DEFAULT_MAX_SERIES: usize = 2000;
const LARGEST_MAX_SERIES: usize = 1_000_000;
const MAX_LABELS: usize = 30;
const MAX_BUCKETS: usize = 100;
pub const KINDS: [(&str, Kind); 3] = [
    ("counter", Kind::Counter),
    ("gauge", Kind::Gauge),
    ("histogram", Kind::Histogram),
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
pub enum Kind {
    Counter,
    Gauge,
    Histogram,
}

/// Every name that a metric takes up in a scrape, with that metric's `name`.
#[derive(Clone, Debug, Default)]
pub struct Names(BTreeMap<String, Scalar>);

impl Names {
    pub fn find(&self, name: &str) -> Option<&Scalar> {
        self.0.get(name)
    }

    /// OpenMetrics names a counter's family without `_total`, and reserves `_created` too.
    fn claim(&mut self, name: &str, kind: Kind, written: &Scalar) -> Checked<()> {
        let suffixes = match kind {
            Kind::Counter => &["_total", "", "_created"][..],
            Kind::Gauge => &[""],
            Kind::Histogram => &["", "_bucket", "_count", "_sum", "_created"],
        };
        for suffix in suffixes {
            let taken = format!("{}{suffix}", name.strip_suffix("_total").unwrap_or(name));
            if let Some(other) = self.0.insert(taken.clone(), written.clone()) {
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
        reader: &Reader,
        names: &mut Names,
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
                |&n: &f64| n.is_normal() && n > 0.0,
                "a number above 0",
            )
        };
        let help = reader.optional(&self.help, |text| values::filled(text.trim()))?;
        Ok(MetricSpec {
            name,
            help: help.unwrap_or_else(|| format!("From the results of the log query {query}.")),
            kind: match kind {
                Kind::Counter => MetricKind::Counter,
                Kind::Gauge => MetricKind::Gauge,
                Kind::Histogram => MetricKind::Histogram {
                    buckets: self.buckets(reader)?,
                },
            },
            value: reader.optional(&self.value, values::filled)?,
            scale: reader.optional(&self.scale, scale)?.unwrap_or(1.0),
            labels,
            max_series: max_series.unwrap_or(DEFAULT_MAX_SERIES.max(initial.len())),
            initial,
            expire_after: reader.optional(&self.expire_after, values::positive_duration)?,
        })
    }

    fn kind(&self, windowed: bool, reader: &Reader) -> Checked<Kind> {
        let refuse = |message, help| Err(self.kind.error(message).with_help(help));
        match reader.read(&self.kind, values::one_of(&KINDS))? {
            Kind::Gauge if !windowed => refuse(
                "a gauge needs a query with a window",
                "add one, such as `window: 5m`",
            ),
            Kind::Counter | Kind::Histogram if windowed => refuse(
                "a counter or histogram needs a query without a window, or it would count events \
                 more than once",
                "remove `window`, or make this a gauge",
            ),
            Kind::Gauge if self.initial.is_some() => refuse(
                "a gauge takes no `initial`",
                "its series are the rows of the latest result",
            ),
            Kind::Counter | Kind::Gauge if self.buckets.is_some() => refuse(
                "only a histogram takes `buckets`",
                "remove them, or make this a histogram",
            ),
            Kind::Histogram if self.value.is_none() => refuse(
                "a histogram needs a `value`",
                "name the field to observe, such as `value: duration_ms`",
            ),
            kind => Ok(kind),
        }
    }

    fn labels(&self, reader: &Reader) -> Checked<Vec<Label>> {
        let label = |(index, (name, field)): (usize, (&Scalar, &Scalar))| {
            if index == MAX_LABELS {
                return Err(name.error(format!("a metric has at most {MAX_LABELS} labels")));
            }
            let name = label_name(&name.text).map_err(|message| name.error(message))?;
            Ok(Label {
                name,
                field: reader.read(field, values::filled)?,
            })
        };
        self.labels
            .iter()
            .flatten()
            .enumerate()
            .map(label)
            .collect()
    }

    fn initial(&self, labels: &[Label], reader: &Reader) -> Checked<Vec<Vec<String>>> {
        let in_order = |set: &BTreeMap<Scalar, Scalar>| {
            let mut ordered = vec![String::new(); labels.len()];
            for (name, value) in set {
                let index = labels.iter().position(|label| label.name == name.text);
                let index =
                    index.ok_or_else(|| name.error("this is not one of the metric's `labels`"))?;
                ordered[index] = reader.read(value, values::any)?;
            }
            Ok(ordered)
        };
        self.initial.iter().flatten().map(in_order).collect()
    }

    fn buckets(&self, reader: &Reader) -> Checked<Vec<f64>> {
        let Some(written) = &self.buckets else {
            return Ok(prometheus::DEFAULT_BUCKETS.into());
        };
        let mut bounds: Vec<f64> = Vec::new();
        for scalar in written {
            let finite = "a finite number; the `+Inf` bucket is always there";
            let bound = reader.read(scalar, |text| {
                values::number(text, |n: &f64| n.is_finite(), finite)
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

fn identifier(text: &str) -> Parsed<String> {
    if !values::is_identifier(text) {
        return Err(
            "a metric or label name has only letters, digits and `_`, and does not begin with a \
             digit"
                .into(),
        );
    }
    values::name(text)
}

fn metric_name(text: &str, kind: Kind) -> Parsed<String> {
    let name = identifier(text)?;
    if let Some(prefix) = RESERVED_PREFIXES
        .iter()
        .find(|&prefix| name.starts_with(prefix))
    {
        return Err(format!("names that begin with `{prefix}` are reserved"));
    }
    match (kind == Kind::Counter, name.strip_suffix("_total")) {
        (true, Some("")) => Err("a counter needs a name before `_total`".into()),
        (true, None) => Err("a counter's name must end in `_total`".into()),
        (false, Some(_)) => Err("only a counter's name may end in `_total`".into()),
        _ => Ok(name),
    }
}

fn label_name(text: &str) -> Parsed<String> {
    match text {
        "job" | "instance" => Err(format!(
            "Prometheus sets `{text}` itself: use a name such as `app_{text}`"
        )),
        "le" | "quantile" | OVERFLOW_LABEL => Err(format!("the label `{text}` is reserved")),
        _ if text.starts_with("__") => Err("labels that begin with `__` are reserved".into()),
        _ => identifier(text),
    }
}
