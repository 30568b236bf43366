//! `queries`: what runs, how often, and over which events.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Scalar;
use super::metrics::{MetricNames, RawMetric};
use super::schema;
use super::values::{self, Checked, ValueReader};
use crate::schedule::spec::{QuerySpec, Window};

const DEFAULT_EVERY: Duration = Duration::from_secs(15);
/// Time for a logger to flush its buffer and for the tailer to read it.
const DEFAULT_DELAY: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Query")]
pub struct RawQuery {
    /// Unique. Names the trace, and is the `query` label on tailspan's own metrics.
    pub name: Scalar,
    /// The query's text. Quote one that holds a `#`, or write it as a `|` block.
    pub query: Scalar,
    /// The time between runs. By default `15s`.
    #[schemars(with = "Option<schema::Duration>")]
    every: Option<Scalar>,
    /// The event time that each run covers. Without it, a run sees the events that arrived since
    /// the last one.
    #[schemars(with = "Option<schema::Duration>")]
    window: Option<Scalar>,
    /// With a window: how long before now it ends. By default `2s`.
    #[schemars(with = "Option<schema::Duration>")]
    delay: Option<Scalar>,
    /// With a window: publish gauges even from a run that is known to be short.
    #[schemars(with = "Option<schema::Flag>")]
    allow_partial: Option<Scalar>,
    /// What to publish of the result.
    metrics: Option<Vec<RawMetric>>,
}

impl RawQuery {
    pub fn check(
        &self,
        reader: &ValueReader,
        metric_names: &mut MetricNames,
    ) -> Checked<QuerySpec> {
        let name = reader.read(&self.name, values::name)?;
        let window = self.window(reader)?;
        let metrics = self
            .metrics
            .iter()
            .flatten()
            .map(|raw| raw.check(&name, window.is_some(), reader, metric_names));
        Ok(QuerySpec {
            text: self.query.text.clone(),
            every: reader
                .optional(&self.every, values::positive_duration)?
                .unwrap_or(DEFAULT_EVERY),
            window,
            metrics: metrics.collect::<Checked<_>>()?,
            name,
        })
    }

    fn window(&self, reader: &ValueReader) -> Checked<Option<Window>> {
        let Some(length) = reader.optional(&self.window, values::positive_duration)? else {
            return match self.delay.as_ref().or(self.allow_partial.as_ref()) {
                Some(stray) => Err(stray.error("this applies only to a query with a `window`")),
                None => Ok(None),
            };
        };
        Ok(Some(Window {
            length,
            delay: reader
                .optional(&self.delay, values::duration)?
                .unwrap_or(DEFAULT_DELAY),
            allow_partial: reader
                .optional(&self.allow_partial, values::flag)?
                .unwrap_or(false),
        }))
    }
}
