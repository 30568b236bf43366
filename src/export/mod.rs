//! Spans and Prometheus.
