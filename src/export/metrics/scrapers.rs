//! What each Prometheus has seen, so that it misses no increment.
//!
//! `rate()` needs two samples, so it cannot see a series' first value as a rise. A series that was
//! born since a scraper's last visit is therefore shown to that scraper as 0, once. Any other
//! client gets true values, as does a scraper's first visit: it may have seen the series from
//! another address, and a 0 would then look like a reset.
//!
//! A scraper that will not be back before the process ends has no later visit in which to take the
//! value.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::Exposition;
use crate::schedule::now_ms;
use crate::schedule::series::{Series, Version};

/// Past this many, the one that has been away longest is forgotten.
const MAX_SCRAPERS: usize = 64;
/// Prometheus itself gives a series up after this long without a sample.
const RECENT: Duration = Duration::from_secs(300);
/// A visit may come this much later than the scraper's interval suggests.
const JITTER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Scrapers {
    visits: HashMap<IpAddr, Visit>,
    /// When the process ends at the latest, once it has been told to.
    pub ends_at: Option<Instant>,
}

/// How a scraper is shown a series that was born since its last visit.
#[derive(Clone, Copy)]
pub enum Newborn {
    /// The value follows at its next visit.
    Zero,
    /// Two samples, with these timestamps in epoch milliseconds. Only OpenMetrics allows that.
    ZeroAndValue {
        zero_at: i64,
        value_at: i64,
    },
    Value,
}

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
        Self {
            at,
            seen: HashMap::new(),
            is_owed_values: false,
        }
    }

    pub fn see(&mut self, series: &Series) {
        self.seen
            .insert(series.spec().name.clone(), series.version());
    }

    /// It has seen every series of the metric that was born at this version or before.
    pub fn version_seen(&self, series: &Series) -> Version {
        self.seen
            .get(&series.spec().name)
            .copied()
            .unwrap_or_default()
    }

    pub fn lacks_values_of(&self, series: &Series) -> bool {
        self.is_owed_values || self.version_seen(series) < series.version()
    }
}

impl Scrapers {
    pub fn last_visit(&self, address: IpAddr, now: Instant) -> Option<&Visit> {
        self.visits
            .get(&address)
            .filter(|visit| now - visit.at < RECENT)
    }

    pub fn recent(&self, now: Instant) -> impl Iterator<Item = &Visit> {
        self.visits
            .keys()
            .filter_map(move |&address| self.last_visit(address, now))
    }

    /// For a scraper whose visit before this one was `last`.
    pub fn newborn(&self, last: &Visit, now: Instant, format: Exposition) -> Newborn {
        let interval = now - last.at;
        let will_be_back = self.ends_at.is_none_or(|end| now + interval + JITTER < end);
        match format {
            _ if will_be_back => Newborn::Zero,
            Exposition::OpenMetrics => {
                let value_at = now_ms();
                Newborn::ZeroAndValue {
                    zero_at: value_at - interval.as_millis().max(1) as i64,
                    value_at,
                }
            }
            Exposition::Text => Newborn::Value,
        }
    }

    pub fn note(&mut self, address: IpAddr, visit: Visit) {
        self.visits.insert(address, visit);
        if self.visits.len() > MAX_SCRAPERS
            && let Some((&oldest, _)) = self.visits.iter().min_by_key(|(_, visit)| visit.at)
        {
            self.visits.remove(&oldest);
        }
    }
}
