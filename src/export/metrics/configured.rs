//! The configured metrics, whose labels and values come from query results.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::proto::{MetricFamily, MetricType};

use super::family::FamilyBuilder;
use super::scrapers::{NewSeries, ReturningScraper, ScraperVisit};
use crate::schedule::series::{Sample, Series, Value, bounds};
use crate::schedule::spec::MetricKind;

/// The series of one configured metric, with the name of the query that feeds it.
pub struct QuerySeries {
    pub query: String,
    pub series: Arc<Mutex<Series>>,
}

pub struct ConfiguredMetrics {
    pub metrics: Vec<QuerySeries>,
}

impl ConfiguredMetrics {
    /// Returns the metrics that are not withheld, and notes in `visit` what they show.
    pub fn families(
        &self,
        returning: Option<ReturningScraper>,
        visit: &mut ScraperVisit,
    ) -> Vec<MetricFamily> {
        let mut families = Vec::new();
        for metric in &self.metrics {
            let series = metric.series.lock();
            if !series.is_withheld {
                families.push(family(&series, returning, visit));
            }
        }
        families
    }

    pub fn is_any_withheld(&self) -> bool {
        self.metrics
            .iter()
            .any(|metric| metric.series.lock().is_withheld)
    }

    pub fn has_values_unseen_at(&self, visit: &ScraperVisit) -> bool {
        self.metrics
            .iter()
            .any(|metric| visit.lacks_values_of(&metric.series.lock()))
    }

    /// Returns counts of what each query's metrics had to leave out.
    pub fn losses(&self) -> [MetricFamily; 2] {
        let by_query = |name, help, read: fn(&Series) -> f64| {
            let mut totals = BTreeMap::new();
            for QuerySeries { query, series } in &self.metrics {
                *totals.entry([("query", query.as_str())]).or_default() += read(&series.lock());
            }
            FamilyBuilder::own(name, help, totals)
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

fn family(
    series: &Series,
    returning: Option<ReturningScraper>,
    visit: &mut ScraperVisit,
) -> MetricFamily {
    let spec = series.spec();
    let kind = match spec.kind {
        MetricKind::Counter => MetricType::COUNTER,
        MetricKind::Gauge => MetricType::GAUGE,
        MetricKind::Histogram { .. } => MetricType::HISTOGRAM,
    };
    let mut family = FamilyBuilder::new(kind, &spec.name, &spec.help);
    let zero = Value::zero(&spec.kind);
    let seen = returning.map(|scraper| scraper.last_visit.version_seen(series));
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
        let is_new = seen.is_some_and(|seen| born > seen);
        let shown = match returning {
            Some(scraper) if is_new => scraper.new_series,
            _ => NewSeries::Value,
        };
        match shown {
            NewSeries::Zero => {
                visit.is_owed_values |= *value != zero;
                add(&zero, None);
            }
            NewSeries::ZeroAndValue { zero_at, value_at } => {
                add(&zero, Some(zero_at));
                add(value, Some(value_at));
            }
            NewSeries::Value => add(value, None),
        }
    }
    family.finish()
}
