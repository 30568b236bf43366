//! The configured metrics, whose labels and values come from query results.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::proto::{MetricFamily, MetricType};

use super::family::Family;
use super::scrapers::{Newborn, Visit};
use crate::schedule::series::{Sample, Series, Value, bounds};
use crate::schedule::spec::MetricKind;

/// Each metric with its query's name.
pub struct Results(pub Vec<(String, Arc<Mutex<Series>>)>);

impl Results {
    /// A scraper's `last` visit says which series are new to it, and how to show them. What it sees
    /// is noted in `visit`.
    pub fn families(
        &self,
        last: Option<(&Visit, Newborn)>,
        visit: &mut Visit,
    ) -> Vec<MetricFamily> {
        let all = self.0.iter().map(|(_, series)| series.lock());
        all.filter(|series| !series.is_withheld)
            .map(|series| family(&series, last, visit))
            .collect()
    }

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

fn family(series: &Series, last: Option<(&Visit, Newborn)>, visit: &mut Visit) -> MetricFamily {
    let spec = series.spec();
    let kind = match spec.kind {
        MetricKind::Counter => MetricType::COUNTER,
        MetricKind::Gauge => MetricType::GAUGE,
        MetricKind::Histogram { .. } => MetricType::HISTOGRAM,
    };
    let mut family = Family::new(kind, &spec.name, &spec.help);
    let zero = Value::zero(&spec.kind);
    let seen = last.map(|(last, newborn)| (last.version_seen(series), newborn));
    visit.see(series);
    for Sample {
        labels,
        value,
        born,
    } in series.samples()
    {
        let mut add = |value: &Value, timestamp: Option<i64>| {
            match value {
                Value::Number(number) => family.add_number(&labels, *number),
                Value::Histogram(histogram) => {
                    family.add_histogram(&labels, bounds(&spec.kind), histogram)
                }
            }
            if let Some(timestamp) = timestamp {
                family.stamp_last(timestamp);
            }
        };
        match seen {
            Some((seen, Newborn::Zero)) if born > seen => {
                visit.is_owed_values |= *value != zero;
                add(&zero, None);
            }
            Some((seen, Newborn::ZeroAndValue { zero_at, value_at })) if born > seen => {
                add(&zero, Some(zero_at));
                add(value, Some(value_at));
            }
            _ => add(value, None),
        }
    }
    family.finish()
}
