//! What is to be scheduled and published, validated and free of any file format.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub struct QuerySpec {
    pub name: String,
    pub text: String,
    pub every: Duration,
    /// With no window, each run sees the events that arrived since the last one.
    pub window: Option<Window>,
    pub metrics: Vec<MetricSpec>,
}

/// A window covers `[end - length, end)` by event time, where `end` is now less `delay`, rounded
/// down to a multiple of `every`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub length: Duration,
    pub delay: Duration,
    /// Whether to publish gauges even from a run that is known to be short.
    pub allow_partial: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MetricSpec {
    pub name: String,
    pub help: String,
    pub kind: MetricKind,
    /// The field to read. With none, it is `_count` where the query computes that, and else 1.
    pub value: Option<String>,
    pub scale: f64,
    pub labels: Vec<Label>,
    /// The series that start at 0, as label values in the order of `labels`.
    pub initial: Vec<Vec<String>>,
    pub max_series: usize,
    pub expire_after: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MetricKind {
    Counter,
    Gauge,
    /// The buckets are finite upper bounds, in ascending order.
    Histogram {
        buckets: Vec<f64>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub name: String,
    pub field: String,
}
