//! `/metrics`, `/healthz` and `/readyz`.

use std::net::IpAddr;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::ACCEPT;
use hyper::{Method, Request, StatusCode};
use tokio::sync::Semaphore;

use super::Monitored;
use super::connections::{Handler, Peer};
use super::reply::{Problem, Reply, allow, blocking, ok};
use crate::export::metrics::Exposition;

/// Prometheus sends this header, and so do the agents that scrape in its place.
const SCRAPE_TIMEOUT: &str = "x-prometheus-scrape-timeout-seconds";
/// Others wait their turn, since each holds a copy of every series.
const MAX_RUNNING_SCRAPES: usize = 2;

pub struct Monitoring {
    backend: Arc<dyn Monitored>,
    turns: Arc<Semaphore>,
}

impl Monitoring {
    pub fn new(backend: Arc<dyn Monitored>) -> Self {
        Self {
            backend,
            turns: Arc::new(Semaphore::new(MAX_RUNNING_SCRAPES)),
        }
    }

    async fn scrape(&self, format: Exposition, scraper: Option<IpAddr>) -> Result<Reply, Problem> {
        let (backend, turn) = (
            self.backend.clone(),
            self.turns.clone().acquire_owned().await,
        );
        let body = blocking(move || {
            let _turn = turn;
            backend.scrape(format, scraper)
        });
        Ok(ok(format.content_type(), body.await?))
    }
}

impl Handler for Monitoring {
    async fn handle(&self, request: Request<Incoming>) -> Result<Reply, Problem> {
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
                let is_scraper = request.method() == Method::GET
                    && request.headers().contains_key(SCRAPE_TIMEOUT);
                let scraper = request
                    .extensions()
                    .get()
                    .filter(|_| is_scraper)
                    .map(|&Peer(address)| address);
                self.scrape(Exposition::negotiate(accept.unwrap_or_default()), scraper)
                    .await
            }
            // Nothing is served before the saved counters are restored, so to answer is to be
            // ready.
            "/healthz" | "/readyz" => Ok(ok("text/plain; charset=utf-8", "ok\n")),
            _ => Err(Problem::new(
                StatusCode::NOT_FOUND,
                "this listener serves only /metrics, /healthz and /readyz",
            )),
        }
    }
}
