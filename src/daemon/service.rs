//! What the listeners serve: scrapes and ad hoc queries.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hyper::body::Bytes;
use parking_lot::Mutex;

use super::reporter::Reporter;
use crate::engine::{Execution, Limits, Options, Plan, Resources, RunError, Stored, Warden, execute, explain};
use crate::export::metrics::Exposition;
use crate::export::rows::{Framing, JsonRows};
use crate::schedule::{Lane, Lease, Stopwatch, Supervisor, now_ms, parse_interval};
use crate::server::{Backend, Endpoint, QueryRequest, Refusal};
use crate::store::Store;

const DEFAULT_ROW_LIMIT: usize = 10_000;
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How long the tailer may wait for an ad hoc query to let go of evicted events.
const PATIENCE: Duration = Duration::from_millis(250);

pub struct Service {
    pub store: Arc<Store>,
    pub reporter: Arc<Reporter>,
    /// Apart from the scheduled queries', so that neither waits for the other's threads.
    pub resources: Resources,
    pub saved_queries: Mutex<Arc<BTreeMap<String, String>>>,
    pub lane: Arc<Lane>,
    pub scrapes: AtomicU64,
}

impl Backend for Service {
    /// It is served only once everything has started.
    fn ready(&self) -> bool {
        true
    }

    fn scrape(&self, format: Exposition) -> Vec<u8> {
        self.scrapes.fetch_add(1, Ordering::Relaxed);
        self.reporter.metrics.render(format)
    }

    fn query(&self, request: QueryRequest, cancelled: &AtomicBool) -> Result<Bytes, Refusal> {
        let (stopwatch, now) = (Stopwatch::started_at(request.received), now_ms());
        let planning_starts = stopwatch.origin.elapsed();
        let interval =
            parse_interval(request.start.as_deref(), request.end.as_deref(), now).map_err(Refusal::BadQuery)?;
        let saved_queries = self.saved_queries.lock().clone();
        let plan = Plan::new(
            &request.query,
            Options { params: &request.params, saved_queries: &saved_queries, ..Options::default() },
        );
        let plan = plan.map_err(|error| Refusal::BadQuery(error.render(&request.query, "query")))?;
        let snapshot = self.store.snapshot(0);
        let lease = self.lane.lease();
        let supervisor =
            Supervisor { lease: &lease, store: &self.store, first_event: snapshot.first(), patience: PATIENCE };
        let execution = Execution {
            plan: &plan,
            events: &Stored { slices: snapshot.slices(), indexes: self.store.indexes() },
            strategy: request.strategy,
            interval,
            now,
            limits: Limits {
                memory: self.lane.large,
                time: Some(TIME_LIMIT),
                cancelled: Some(cancelled),
                warden: Some(&supervisor),
            },
            resources: &self.resources,
            origin: stopwatch.origin,
        };
        if request.endpoint == Endpoint::Explain {
            return serde_json::to_vec(&explain(&execution)?)
                .map(Bytes::from)
                .map_err(|error| Refusal::Failed(error.to_string()));
        }
        let buffer = ReplyBuffer { bytes: Vec::new(), supervisor: &supervisor, cancelled, started: stopwatch.origin };
        let mut reply =
            JsonRows::new(buffer, Framing::Reply).limited(request.limit.unwrap_or(DEFAULT_ROW_LIMIT), self.lane.large);
        let (mut profile, result) = execute(&execution, &mut reply);
        profile.planning.start = planning_starts;
        let is_complete = profile
            .intervals()
            .into_iter()
            .all(|(start, end)| snapshot.covers(start, end) && !self.store.may_have_lost(start));
        profile
            .warnings
            .extend((!is_complete).then(|| "some events of the search interval have been evicted or lost".to_owned()));
        let run = stopwatch.finish(None, profile, &result, is_complete);
        self.reporter.report(&run, request.parent);
        result?;
        let bytes = reply.finish(Some(&run)).map_err(|error| Refusal::Failed(error.to_string()))?.bytes;
        Ok(Bytes::from_owner(LeasedReply { bytes, _lease: lease }))
    }
}

/// Grows only as far as its query's lease does.
struct ReplyBuffer<'a> {
    bytes: Vec<u8>,
    supervisor: &'a Supervisor<'a>,
    cancelled: &'a AtomicBool,
    started: Instant,
}

impl Write for ReplyBuffer<'_> {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        while !self.supervisor.grant(self.bytes.len() + more.len()) {
            self.supervisor.check().map_err(io::Error::other)?;
            if self.cancelled.load(Ordering::Relaxed) || self.started.elapsed() > TIME_LIMIT {
                return Err(io::Error::other("other queries hold the memory that the reply needs"));
            }
        }
        self.bytes.write(more)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A reply counts against the budget until it has been sent.
struct LeasedReply {
    bytes: Vec<u8>,
    _lease: Lease,
}

impl AsRef<[u8]> for LeasedReply {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl From<RunError> for Refusal {
    fn from(RunError { kind, message }: RunError) -> Self {
        if kind == RunError::BAD_QUERY { Self::BadQuery(message) } else { Self::Failed(message) }
    }
}
