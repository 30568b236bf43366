//! The Prometheus scrape: the configured metrics, tailspan's own, and the process's.

mod configured;
mod exposition;
mod family;
mod open_metrics;
mod process;
mod reloads;

mod runs;
mod scrapers;
mod status;

use std::net::IpAddr;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use prometheus::TextEncoder;
use prometheus::proto::MetricFamily;

use self::configured::ConfiguredMetrics;
pub use self::configured::QuerySeries;
pub use self::exposition::Exposition;
use self::process::ProcessMetrics;
use self::reloads::Reloads;
use self::runs::RunTotals;
use self::scrapers::{ReturningScraper, ScraperVisit, Scrapers};
pub use self::status::{SourceStatus, Status, StoreStatus};
use super::traces::TraceId;
use crate::profile::{PipelineProfile, Run};

pub struct Metrics {
    configured: RwLock<ConfiguredMetrics>,
    reloads: Mutex<Reloads>,
    runs: Mutex<RunTotals>,
    scrapers: Mutex<Scrapers>,
    /// The number of scrapes, by any client.
    scrapes: AtomicU64,
    status: Box<dyn Fn() -> Status + Send + Sync>,
    process: ProcessMetrics,
}

impl Metrics {
    /// Starts the totals of these queries at 0. `status` is called once for each scrape.
    pub fn new(
        query_names: &[String],
        series: Vec<QuerySeries>,
        status: Box<dyn Fn() -> Status + Send + Sync>,
    ) -> Self {
        let runs = Mutex::new(RunTotals::new(query_names));
        Self {
            configured: RwLock::new(ConfiguredMetrics { metrics: series }),
            reloads: Mutex::default(),
            runs,
            scrapers: Mutex::default(),
            scrapes: AtomicU64::new(0),
            status,
            process: ProcessMetrics::new(),
        }
    }

    /// Replaces the queries. Those that keep their name keep their totals of runs, and those among
    /// `unedited` keep the totals of their steps too.
    pub fn set_queries(&self, query_names: &[String], unedited: &[&str], series: Vec<QuerySeries>) {
        *self.configured.write() = ConfiguredMetrics { metrics: series };
        self.runs.lock().replace_queries(query_names, unedited);
    }

    pub fn record_reload(&self, is_ok: bool) {
        let reloads = &mut *self.reloads.lock();
        reloads.is_invalid = !is_ok;
        if is_ok {
            reloads.ok += 1;
        } else {
            reloads.errors += 1;
        }
    }

    /// Notes that the configuration was bad from the start.
    pub fn record_bad_config(&self) {
        self.reloads.lock().is_invalid = true;
    }

    /// Counts a scheduled run, and ignores an ad hoc one. `exported` becomes the exemplar of its
    /// duration.
    pub fn record(&self, run: &Run, exported: Option<TraceId>) {
        self.runs.lock().record(run, exported);
    }

    /// Counts work that was done between runs.
    pub fn record_steps(&self, query: &str, pipeline: &PipelineProfile) {
        self.runs.lock().record_steps(query, pipeline);
    }

    /// Counts events that a query has moved past without counting them.
    pub fn record_skipped(&self, query: &str, events: u64) {
        self.runs.lock().record_skipped(query, events);
    }

    /// Returns how many scrapes there have been, by any client.
    pub fn scrapes(&self) -> u64 {
        self.scrapes.load(Ordering::Relaxed)
    }

    pub fn has_scrapers(&self) -> bool {
        self.scrapers.lock().recent(Instant::now()).next().is_some()
    }

    /// Returns whether some recent scraper has not seen the configured metrics' present values.
    pub fn has_values_for_a_scraper(&self) -> bool {
        let scrapers = self.scrapers.lock();
        let configured = self.configured.read();
        scrapers
            .recent(Instant::now())
            .any(|visit| configured.has_values_unseen_at(visit))
    }

    /// Notes that no scrape will be answered after `time`.
    pub fn end_at(&self, time: Instant) {
        self.scrapers.lock().ends_at = Some(time);
    }

    fn configured_families(
        &self,
        format: Exposition,
        scraper: Option<IpAddr>,
    ) -> Vec<MetricFamily> {
        let now = Instant::now();
        let mut visit = ScraperVisit::new(now);
        let Some(address) = scraper else {
            return self.configured.read().families(None, &mut visit);
        };
        let scrapers = &mut *self.scrapers.lock();
        let returning = scrapers
            .last_visit(address, now)
            .map(|last_visit| ReturningScraper {
                last_visit,
                new_series: scrapers.new_series_for(last_visit, now, format),
            });
        let families = self.configured.read().families(returning, &mut visit);
        // A scraper that was not shown a metric may have seen any of its series before the restart.
        if !self.configured.read().is_any_withheld() {
            scrapers.note(address, visit);
        }
        families
    }

    /// Renders a scrape. `scraper` is the client's address, if it is a Prometheus or acts as one.
    pub fn render(&self, format: Exposition, scraper: Option<IpAddr>) -> Vec<u8> {
        self.scrapes.fetch_add(1, Ordering::Relaxed);
        // Runs are read before results, so a scrape that counts a run also shows what that run
        // published. The same goes for a reload.
        let reloads = self.reloads.lock().families();
        let runs = self.runs.lock().clone();
        let mut families = self.configured_families(format, scraper);
        families.extend(self.configured.read().losses());
        families.extend(reloads);
        families.extend(runs.families());
        families.extend((self.status)().families());
        families.extend(self.process.families());
        families.retain(|family| !family.get_metric().is_empty());
        let text = match format {
            Exposition::Text => TextEncoder
                .encode_to_string(&families)
                .unwrap_or_else(|error| {
                    tracing::error!("cannot encode the scrape: {error}");
                    String::new()
                }),
            Exposition::OpenMetrics => open_metrics::OpenMetricsText {
                families: &families,
                runs: &runs,
            }
            .to_string(),
        };
        text.into_bytes()
    }
}

#[cfg(test)]
mod tests;
