//! `/metrics`, `/healthz` and `/readyz`.

use std::net::IpAddr;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::ACCEPT;
use hyper::{Method, Request, StatusCode};
use tokio::sync::Semaphore;

use super::Monitored;
use super::connections::{Handler, Peer};
use super::reply::{ErrorReply, Reply, allow, blocking, ok};
use crate::export::metrics::Exposition;

/// Prometheus sends this header, and so do the agents that scrape in its place.
const SCRAPE_TIMEOUT: &str = "x-prometheus-scrape-timeout-seconds";
/// Further scrapes wait, since each holds a copy of every series.
const MAX_RUNNING_SCRAPES: usize = 2;

pub struct Monitoring {
    backend: Arc<dyn Monitored>,
    permits: Arc<Semaphore>,
}

impl Monitoring {
    pub fn new(backend: Arc<dyn Monitored>) -> Self {
        Self {
            backend,
            permits: Arc::new(Semaphore::new(MAX_RUNNING_SCRAPES)),
        }
    }

    async fn scrape(
        &self,
        format: Exposition,
        scraper: Option<IpAddr>,
    ) -> Result<Reply, ErrorReply> {
        let permit = self.permits.clone().acquire_owned().await;
        let backend = self.backend.clone();

        let body = blocking(move || {
            let _permit = permit;
            backend.scrape(format, scraper)
        });
        Ok(ok(format.content_type(), body.await?))
    }
}

impl Handler for Monitoring {
    async fn handle(&self, request: Request<Incoming>) -> Result<Reply, ErrorReply> {
        let path = request.uri().path();
        if matches!(path, "/metrics" | "/healthz" | "/readyz") {
            allow(request.method(), "GET, HEAD")?;
        }
        match path {
            "/metrics" => {
                let accept = request
                    .headers()
                    .get(ACCEPT)
                    .and_then(|accept| accept.to_str().ok());
                let format = Exposition::negotiate(accept.unwrap_or_default());
                self.scrape(format, scraper_address(&request)).await
            }
            // Nothing is served before the saved counters are restored, so to answer is to be
            // ready.
            "/healthz" | "/readyz" => Ok(ok("text/plain; charset=utf-8", "ok\n")),
            _ => Err(ErrorReply::new(
                StatusCode::NOT_FOUND,
                "this listener serves only /metrics, /healthz and /readyz",
            )),
        }
    }
}

/// Returns the client's address, if it is a Prometheus or acts as one.
fn scraper_address(request: &Request<Incoming>) -> Option<IpAddr> {
    if request.method() != Method::GET || !request.headers().contains_key(SCRAPE_TIMEOUT) {
        return None;
    }
    let Peer(address) = request.extensions().get()?;
    Some(*address)
}
