//! The Prometheus scrape: the configured metrics, tailspan's own, and the process's.

mod exposition;
mod family;
mod open_metrics;
mod reloads;
mod results;
mod runs;
mod scrapers;
mod status;

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use prometheus::TextEncoder;
use prometheus::proto::MetricFamily;

pub use self::exposition::Exposition;
use self::reloads::Reloads;
use self::results::Results;
use self::runs::Runs;
use self::scrapers::{Scrapers, Visit};
pub use self::status::{SourceStatus, Status, StoreStatus};
use super::traces::TraceId;
use crate::profile::{Pipeline, Run};
use crate::schedule::series::Series;

pub struct Metrics {
    results: RwLock<Results>,
    reloads: Mutex<Reloads>,
    runs: Mutex<Runs>,
    scrapers: Mutex<Scrapers>,
    /// By any client.
    scrapes: AtomicU64,
    status: Box<dyn Fn() -> Status + Send + Sync>,
    process: status::Process,
}

impl Metrics {
    /// `series` pairs each configured metric with its query's name. `status` is called once for
    /// each scrape.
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
            scrapers: Mutex::default(),
            scrapes: AtomicU64::new(0),
            status,
            process: status::Process::new(),
        }
    }

    /// Takes other queries, given as for [`Self::new`]. Those that keep their name keep their
    /// totals of runs, and those among `unedited` those of their steps too.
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
        *if is_ok {
            &mut reloads.ok
        } else {
            &mut reloads.errors
        } += 1;
    }

    /// For a configuration that was bad from the start.
    pub fn record_bad_config(&self) {
        self.reloads.lock().is_invalid = true;
    }

    /// Counts a scheduled run, and ignores an ad hoc one. `exported` becomes the exemplar of its
    /// duration.
    pub fn record(&self, run: &Run, exported: Option<TraceId>) {
        self.runs.lock().record(run, exported);
    }

    /// Counts work that was done between runs.
    pub fn record_steps(&self, query: &str, pipeline: &Pipeline) {
        self.runs.lock().record_steps(query, pipeline);
    }

    /// Counts events that a query has moved past without counting them.
    pub fn record_skipped(&self, query: &str, events: u64) {
        self.runs.lock().record_skipped(query, events);
    }

    /// How many scrapes there have been, by any client.
    pub fn scrapes(&self) -> u64 {
        self.scrapes.load(Ordering::Relaxed)
    }

    pub fn has_scrapers(&self) -> bool {
        self.scrapers.lock().recent(Instant::now()).next().is_some()
    }

    /// Whether some recent scraper has not seen the configured metrics' present values.
    pub fn has_values_for_a_scraper(&self) -> bool {
        let scrapers = self.scrapers.lock();
        let results = self.results.read();
        let lacks_any = |visit: &Visit| {
            results
                .0
                .iter()
                .any(|(_, series)| visit.lacks_values_of(&series.lock()))
        };
        scrapers.recent(Instant::now()).any(lacks_any)
    }

    /// No scrape is answered after `time`.
    pub fn end_at(&self, time: Instant) {
        self.scrapers.lock().ends_at = Some(time);
    }

    fn configured_families(
        &self,
        format: Exposition,
        scraper: Option<IpAddr>,
    ) -> Vec<MetricFamily> {
        let now = Instant::now();
        let mut visit = Visit::new(now);
        let Some(address) = scraper else {
            return self.results.read().families(None, &mut visit);
        };
        let scrapers = &mut *self.scrapers.lock();
        let last = scrapers
            .last_visit(address, now)
            .map(|last| (last, scrapers.newborn(last, now, format)));
        let families = self.results.read().families(last, &mut visit);
        // A scraper that was not shown a metric may have seen any of its series before the restart.
        if self
            .results
            .read()
            .0
            .iter()
            .all(|(_, series)| !series.lock().is_withheld)
        {
            scrapers.note(address, visit);
        }
        families
    }

    /// `scraper` is the client's address, if it is a Prometheus or acts as one.
    pub fn render(&self, format: Exposition, scraper: Option<IpAddr>) -> Vec<u8> {
        self.scrapes.fetch_add(1, Ordering::Relaxed);
        // Runs are read before results, so a scrape that counts a run also shows what that run
        // published. The same goes for a reload.
        let (reloads, runs) = (self.reloads.lock().families(), self.runs.lock().clone());
        let mut families = self.configured_families(format, scraper);
        families.extend(self.results.read().losses());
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
            Exposition::OpenMetrics => open_metrics::Scrape {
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
