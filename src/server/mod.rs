//! The HTTP listeners: one for scrapes and probes, and a guarded one for queries.
//!
//! The runtime's thread only moves bytes. Queries and scrapes run on blocking threads, under separate limits, so
//! neither can delay the other or a probe.

mod api;
pub mod client;
mod connections;
mod guard;
mod monitoring;
mod reply;

use std::collections::BTreeMap;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use hyper::body::Bytes;

pub use self::guard::is_loopback;
use crate::engine::Strategy;
use crate::export::metrics::Exposition;
use crate::export::traces::Parent;

/// What the listeners serve.
pub trait Backend: Send + Sync {
    /// Must not block.
    fn ready(&self) -> bool;

    fn scrape(&self, format: Exposition) -> Vec<u8>;

    /// Gives the JSON reply. It may block, and should stop once `cancelled` is set: the client has left.
    fn query(&self, request: QueryRequest, cancelled: &AtomicBool) -> Result<Bytes, Refusal>;
}

/// What is asked about a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Query,
    Explain,
}

impl Endpoint {
    const ALL: [Self; 2] = [Self::Query, Self::Explain];

    fn path(self) -> &'static str {
        match self {
            Self::Query => "/api/v1/query",
            Self::Explain => "/api/v1/explain",
        }
    }
}

#[derive(Clone, Debug)]
pub struct QueryRequest {
    pub endpoint: Endpoint,
    pub query: String,
    pub start: Option<String>,
    pub end: Option<String>,
    pub params: BTreeMap<String, String>,
    pub limit: Option<usize>,
    pub strategy: Strategy,
    pub parent: Option<Parent>,
    /// When the request had been read, before any wait for its turn.
    pub received: Instant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Answered with 400.
    BadQuery(String),
    /// Answered with 500.
    Failed(String),
}

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address} ({key}): {cause}")]
pub struct BindError {
    /// The configuration key that sets the address.
    key: &'static str,
    address: SocketAddr,
    cause: io::Error,
}

#[derive(Debug)]
pub struct Listeners {
    metrics: (TcpListener, SocketAddr),
    api: (TcpListener, SocketAddr),
}

impl Listeners {
    /// Needs no runtime. Port 0 picks a free port.
    pub fn bind(metrics_addr: SocketAddr, api_addr: SocketAddr) -> Result<Self, BindError> {
        let bind = |key, address| listen(address).map_err(|cause| BindError { key, address, cause });
        Ok(Self { metrics: bind("metrics.listen", metrics_addr)?, api: bind("api.listen", api_addr)? })
    }

    pub fn metrics_addr(&self) -> SocketAddr {
        self.metrics.1
    }

    pub fn api_addr(&self) -> SocketAddr {
        self.api.1
    }

    /// Serves until it is dropped, on a runtime with I/O and timers. It ends by itself only if it cannot start.
    pub async fn serve(self, backend: Arc<dyn Backend>, token: Option<String>) -> io::Result<()> {
        let api = api::Api::new(backend.clone(), guard::Guard::new(self.api_addr().ip(), token));
        let monitoring = monitoring::Monitoring::new(backend);
        tokio::try_join!(connections::accept(self.metrics.0, monitoring), connections::accept(self.api.0, api))?;
        Ok(())
    }
}

/// Serves scrapes and probes, and no API, until it is dropped.
pub async fn serve_metrics_alone(address: SocketAddr, backend: Arc<dyn Backend>) -> Result<(), BindError> {
    let failed = |cause| BindError { key: "metrics.listen", address, cause };
    let (listener, bound) = listen(address).map_err(failed)?;
    tracing::info!("serving only tailspan's own metrics, on http://{bound}/metrics");
    connections::accept(listener, monitoring::Monitoring::new(backend)).await.map_err(failed)
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let bound = listener.local_addr()?;
    Ok((listener, bound))
}

#[cfg(test)]
mod tests;
