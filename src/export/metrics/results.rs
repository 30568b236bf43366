//! The configured metrics, whose labels and values come from query results.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::core::{Collector, Desc};
use prometheus::proto::{MetricFamily, MetricType};

use super::family::Family;
use crate::schedule::series::{Sample, Series, Value, bounds};
use crate::schedule::spec::MetricKind;

/// Each metric with its query's name.
pub struct Results(pub Vec<(String, Arc<Mutex<Series>>)>);

impl Collector for Results {
    /// None, since the configuration has already checked the names.
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        self.0.iter().map(|(_, series)| family(&series.lock())).collect()
    }
}

impl Results {
    /// What each query's metrics had to leave out.
    pub fn losses(&self) -> [MetricFamily; 2] {
        let by_query = |name, help, read: fn(&Series) -> f64| {
            let mut totals = BTreeMap::new();
            for (query, series) in &self.0 {
                *totals.entry([("query", query.as_str())]).or_default() += read(&series.lock());
            }
            Family::own(name, help, totals)
        };
        [
            by_query(
                "query_dropped_series",
                "Label sets past max_series, which have no series of their own.",
                |series| series.dropped() as f64,
            ),
            by_query(
                "query_invalid_values_total",
                "Values left out of a metric: NaN, infinities and negative counter increments.",
                |series| series.invalid_values() as f64,
            ),
        ]
    }
}

fn family(series: &Series) -> MetricFamily {
    let spec = series.spec();
    let kind = match spec.kind {
        MetricKind::Counter => MetricType::COUNTER,
        MetricKind::Gauge => MetricType::GAUGE,
        MetricKind::Histogram { .. } => MetricType::HISTOGRAM,
    };
    let mut family = Family::new(kind, &spec.name, &spec.help);
    for Sample { labels, value } in series.samples() {
        match value {
            Value::Number(number) => family.add_number(&labels, *number),
            Value::Histogram(histogram) => family.add_histogram(&labels, bounds(&spec.kind), histogram),
        }
    }
    family.finish()
}
