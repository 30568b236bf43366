//! `queries`: what runs, how often, and over which events.

use std::time::Duration;

use serde::Deserialize;

use super::document::Scalar;
use super::metrics::{Names, RawMetric};
use super::values::{self, Checked, Reader};
use crate::schedule::spec::{QuerySpec, Window};

const DEFAULT_EVERY: Duration = Duration::from_secs(15);
/// Time for a logger to flush its buffer and for the tailer to read it.
const DEFAULT_DELAY: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawQuery {
    pub name: Scalar,
    pub query: Scalar,
    every: Option<Scalar>,
    window: Option<Scalar>,
    delay: Option<Scalar>,
    allow_partial: Option<Scalar>,
    metrics: Option<Vec<RawMetric>>,
}

impl RawQuery {
    pub fn check(&self, reader: &Reader, metric_names: &mut Names) -> Checked<QuerySpec> {
        let (name, window) = (reader.read(&self.name, values::name)?, self.window(reader)?);
        let metrics = self.metrics.iter().flatten().map(|raw| raw.check(&name, window.is_some(), reader, metric_names));
        Ok(QuerySpec {
            text: self.query.text.clone(),
            every: reader.optional(&self.every, values::positive_duration)?.unwrap_or(DEFAULT_EVERY),
            window,
            metrics: metrics.collect::<Checked<_>>()?,
            name,
        })
    }

    fn window(&self, reader: &Reader) -> Checked<Option<Window>> {
        let Some(length) = reader.optional(&self.window, values::positive_duration)? else {
            return match self.delay.as_ref().or(self.allow_partial.as_ref()) {
                Some(stray) => Err(stray.error("this applies only to a query with a `window`")),
                None => Ok(None),
            };
        };
        let boolean = values::one_of(&[("true", true), ("false", false)]);
        Ok(Some(Window {
            length,
            delay: reader.optional(&self.delay, values::duration)?.unwrap_or(DEFAULT_DELAY),
            allow_partial: reader.optional(&self.allow_partial, boolean)?.unwrap_or(false),
        }))
    }
}
