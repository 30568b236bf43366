//! Spans and Prometheus.

pub mod http_client;
pub mod metrics;
pub mod traces;
