//! The Prometheus scrape: the configured metrics, tailspan's own, and the process's.

mod exposition;
mod family;
mod open_metrics;
mod results;
mod runs;
mod status;

use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::TextEncoder;
use prometheus::core::Collector;

pub use self::exposition::Exposition;
use self::results::Results;
use self::runs::Runs;
pub use self::status::{SourceStatus, Status, StoreStatus};
use super::traces::TraceId;
use crate::profile::{Pipeline, Run};
use crate::schedule::series::Series;

pub struct Metrics {
    results: Results,
    runs: Mutex<Runs>,
    status: Box<dyn Fn() -> Status + Send + Sync>,
    process: status::Process,
}

impl Metrics {
    /// `series` pairs each configured metric with its query's name. `status` is called once for each scrape.
    pub fn new(
        query_names: &[String],
        series: Vec<(String, Arc<Mutex<Series>>)>,
        status: Box<dyn Fn() -> Status + Send + Sync>,
    ) -> Self {
        let runs = Mutex::new(Runs::new(query_names));
        Self { results: Results(series), runs, status, process: status::Process::new() }
    }

    /// Counts a scheduled run, and ignores an ad hoc one. `exported` becomes the exemplar of its duration.
    pub fn record(&self, run: &Run, exported: Option<TraceId>) {
        self.runs.lock().record(run, exported);
    }

    /// Counts work that was done between runs.
    pub fn record_steps(&self, query: &str, pipeline: &Pipeline) {
        self.runs.lock().record_steps(query, pipeline);
    }

    /// Counts events that a failed run passed over.
    pub fn record_skipped(&self, query: &str, events: u64) {
        self.runs.lock().record_skipped(query, events);
    }

    pub fn render(&self, format: Exposition) -> Vec<u8> {
        // Runs are read before results, so a scrape that counts a run also shows what that run published.
        let runs = self.runs.lock().clone();
        let mut families = self.results.collect();
        families.extend(self.results.losses());
        families.extend(runs.families());
        families.extend((self.status)().families());
        families.extend(self.process.families());
        families.retain(|family| !family.get_metric().is_empty());
        let text = match format {
            Exposition::Text => TextEncoder.encode_to_string(&families).unwrap_or_else(|error| {
                tracing::error!("cannot encode the scrape: {error}");
                String::new()
            }),
            Exposition::OpenMetrics => open_metrics::Scrape { families: &families, runs: &runs }.to_string(),
        };
        text.into_bytes()
    }
}

#[cfg(test)]
mod tests;
