//! Builds the `prometheus` crate's data model directly, since its vectors merge label sets such as
//! `("ab", "c")` and `("a", "bc")`.

use prometheus::proto::{self, LabelPair, Metric, MetricFamily, MetricType};

use crate::schedule::series::Histogram;

pub struct FamilyBuilder {
    family: MetricFamily,
}

impl FamilyBuilder {
    pub fn new(kind: MetricType, name: &str, help: &str) -> Self {
        let mut family = MetricFamily::default();
        family.set_field_type(kind);
        family.set_name(name.into());
        family.set_help(help.into());
        Self { family }
    }

    /// Builds one of tailspan's own metrics, which is a counter if its name ends in `_total` and
    /// otherwise a gauge.
    pub fn own<'a, Labels: AsRef<[(&'a str, &'a str)]>>(
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (Labels, f64)>,
    ) -> MetricFamily {
        let kind = if name.ends_with("_total") {
            MetricType::COUNTER
        } else {
            MetricType::GAUGE
        };
        let mut family = Self::new(kind, &format!("tailspan_{name}"), help);
        for (labels, value) in samples {
            family.add_number(labels.as_ref(), value);
        }
        family.finish()
    }

    pub fn add_number(&mut self, labels: &[(&str, &str)], value: f64) {
        let mut metric = labelled(labels);
        if self.family.get_field_type() == MetricType::COUNTER {
            metric.set_counter(counter(value));
        } else {
            let mut gauge = proto::Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        self.family.mut_metric().push(metric);
    }

    pub fn add_histogram(&mut self, labels: &[(&str, &str)], bounds: &[f64], values: &Histogram) {
        let mut buckets = Vec::with_capacity(bounds.len());
        let mut cumulative_count = 0;
        for (&bound, count) in bounds.iter().zip(&values.counts) {
            cumulative_count += count;
            let mut bucket = proto::Bucket::default();
            bucket.set_upper_bound(bound);
            bucket.set_cumulative_count(cumulative_count);
            buckets.push(bucket);
        }
        let mut histogram = proto::Histogram::default();
        histogram.set_bucket(buckets);
        histogram.set_sample_count(values.counts.iter().sum());
        histogram.set_sample_sum(values.sum);
        let mut metric = labelled(labels);
        metric.set_histogram(histogram);
        self.family.mut_metric().push(metric);
    }

    /// Gives the sample that was added last a timestamp, in epoch milliseconds.
    pub fn stamp_last(&mut self, timestamp: i64) {
        if let Some(metric) = self.family.mut_metric().last_mut() {
            metric.set_timestamp_ms(timestamp);
        }
    }

    pub fn finish(self) -> MetricFamily {
        self.family
    }
}

pub fn counter(value: f64) -> proto::Counter {
    let mut counter = proto::Counter::default();
    counter.set_value(value);
    counter
}

fn labelled(labels: &[(&str, &str)]) -> Metric {
    let pair = |&(name, value): &(&str, &str)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        pair
    };
    Metric::from_label(labels.iter().map(pair).collect())
}
