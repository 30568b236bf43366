//! What each Prometheus has seen, so that it misses no increment.
//!
//! `rate()` needs two samples, so it cannot see a series' first value as a rise. A series that was born since a
//! scraper's last visit is therefore shown to that scraper as 0, once. Any other client gets true values, as does a
//! scraper's first visit: it may have seen the series from another address, and a 0 would then look like a reset.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use crate::schedule::series::{Series, Version};

/// Past this many, the one that has been away longest is forgotten.
const MAX_SCRAPERS: usize = 64;
/// Prometheus itself gives a series up after this long without a sample.
const RECENT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Scrapers(HashMap<IpAddr, Visit>);

/// A scraper's latest.
pub struct Visit {
    at: Instant,
    /// By metric, the version that it saw.
    seen: HashMap<String, Version>,
    /// Whether it was shown a 0 in the place of a value.
    pub is_owed_values: bool,
}

impl Visit {
    pub fn new(at: Instant) -> Self {
        Self { at, seen: HashMap::new(), is_owed_values: false }
    }

    pub fn see(&mut self, series: &Series) {
        self.seen.insert(series.spec().name.clone(), series.version());
    }

    /// It has seen every series of the metric that was born at this version or before.
    pub fn version_seen(&self, series: &Series) -> Version {
        self.seen.get(&series.spec().name).copied().unwrap_or_default()
    }

    pub fn lacks_values_of(&self, series: &Series) -> bool {
        self.is_owed_values || self.version_seen(series) < series.version()
    }
}

impl Scrapers {
    pub fn last_visit(&self, address: IpAddr, now: Instant) -> Option<&Visit> {
        self.0.get(&address).filter(|visit| now - visit.at < RECENT)
    }

    pub fn recent(&self, now: Instant) -> impl Iterator<Item = &Visit> {
        self.0.keys().filter_map(move |&address| self.last_visit(address, now))
    }

    pub fn note(&mut self, address: IpAddr, visit: Visit) {
        self.0.insert(address, visit);
        if self.0.len() > MAX_SCRAPERS
            && let Some((&oldest, _)) = self.0.iter().min_by_key(|(_, visit)| visit.at)
        {
            self.0.remove(&oldest);
        }
    }
}
