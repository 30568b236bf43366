//! The Prometheus scrape: the configured metrics, tailspan's own, and the process's.

mod exposition;
mod family;
mod open_metrics;
mod reloads;
mod results;
mod runs;
mod status;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use prometheus::TextEncoder;
use prometheus::core::Collector;

pub use self::exposition::Exposition;
use self::reloads::Reloads;
use self::results::Results;
use self::runs::Runs;
pub use self::status::{SourceStatus, Status, StoreStatus};
use super::traces::TraceId;
use crate::profile::{Pipeline, Run};
use crate::schedule::series::Series;

pub struct Metrics {
    results: RwLock<Results>,
    reloads: Mutex<Reloads>,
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
        Self {
            results: RwLock::new(Results(series)),
            reloads: Mutex::default(),
            runs,
            status,
            process: status::Process::new(),
        }
    }

    /// Takes other queries, given as for [`Self::new`]. Those that keep their name keep their totals of runs, and those
    /// among `unedited` those of their steps too.
    pub fn replace_queries(
        &self,
        query_names: &[String],
        unedited: &[&str],
        series: Vec<(String, Arc<Mutex<Series>>)>,
    ) {
        *self.results.write() = Results(series);
        self.runs.lock().replace_queries(query_names, unedited);
    }

    pub fn record_reload(&self, is_ok: bool) {
        let reloads = &mut *self.reloads.lock();
        reloads.is_invalid = !is_ok;
        *if is_ok { &mut reloads.ok } else { &mut reloads.errors } += 1;
    }

    /// For a configuration that was bad from the start.
    pub fn record_bad_config(&self) {
        self.reloads.lock().is_invalid = true;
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
        // The same goes for a reload.
        let (reloads, runs) = (self.reloads.lock().families(), self.runs.lock().clone());
        let mut families = self.results.read().collect();
        families.extend(self.results.read().losses());
        families.extend(reloads);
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
