//! Keeps a daemon that has made its last runs alive until their values have been scraped.

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use crate::export::metrics::Metrics;

/// This leaves time for the last runs within Kubernetes' default grace period of 30 s.
const DEFAULT_LINGER: Duration = Duration::from_secs(20);
/// How often it looks for the last scrape, and how long that scrape then has to be sent.
const STEP: Duration = Duration::from_millis(100);
const SENDING_TIME: Duration = Duration::from_millis(250);

/// With `configured` set and no scraper known, as for a short Job, it waits for one scrape by any
/// client.
pub async fn linger(metrics: &Metrics, configured: Option<Duration>) {
    let scrapes = metrics.scrapes();
    let awaits_any_client = configured.is_some() && !metrics.has_scrapers();
    let is_awaited =
        || metrics.has_values_for_a_scraper() || awaits_any_client && metrics.scrapes() == scrapes;
    if !is_awaited() {
        return;
    }
    let at_most = configured.unwrap_or(DEFAULT_LINGER);
    metrics.end_at(Instant::now() + at_most);
    if !at_most.is_zero() {
        tracing::info!(
            "waiting up to {at_most:?} for the final values to be scraped; a second signal ends \
             the wait"
        );
    }
    let last_scrape = async {
        while is_awaited() {
            sleep(STEP).await;
        }
        sleep(SENDING_TIME).await;
    };
    let _ = timeout(at_most, last_scrape).await;
}
