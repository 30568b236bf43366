//! What the listeners serve: scrapes and ad hoc queries.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use super::reporter::Reporter;
use crate::engine::{Execution, Limits, Plan, RunError, SliceScan, Workers, execute};
use crate::export::metrics::Exposition;
use crate::export::rows::{Framing, JsonRows};
use crate::schedule::{Stopwatch, now_ms, parse_interval};
use crate::server::{Backend, QueryRequest, Refusal};
use crate::store::Store;

const DEFAULT_ROW_LIMIT: usize = 10_000;
const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Service {
    pub store: Arc<Store>,
    pub reporter: Arc<Reporter>,
    /// Apart from the scheduled queries', so that neither waits for the other's threads.
    pub workers: Workers,
    pub memory: usize,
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

    fn query(&self, request: QueryRequest, cancelled: &AtomicBool) -> Result<Vec<u8>, Refusal> {
        let (stopwatch, now) = (Stopwatch::started_at(request.received), now_ms());
        let planning_starts = stopwatch.origin.elapsed();
        let interval =
            parse_interval(request.start.as_deref(), request.end.as_deref(), now).map_err(Refusal::BadQuery)?;
        let plan = Plan::new(&request.query, &request.params);
        let plan = plan.map_err(|error| Refusal::BadQuery(error.render(&request.query, "query")))?;
        let snapshot = self.store.snapshot(0);
        let execution = Execution {
            plan: &plan,
            scan: &SliceScan::new(snapshot.slices()),
            interval,
            now,
            limits: Limits { memory: self.memory, time: Some(TIME_LIMIT), cancelled: Some(cancelled) },
            workers: &self.workers,
            origin: stopwatch.origin,
        };
        let mut reply =
            JsonRows::new(Vec::new(), Framing::Reply).limited(request.limit.unwrap_or(DEFAULT_ROW_LIMIT), self.memory);
        let (mut profile, result) = execute(&execution, &mut reply);
        profile.planning.start = planning_starts;
        let is_complete = snapshot.covers(profile.start, profile.end);
        profile
            .warnings
            .extend((!is_complete).then(|| "some events of the search interval have been evicted".to_owned()));
        let run = stopwatch.finish(None, profile, &result, is_complete);
        self.reporter.report(&run, request.parent);
        match result {
            Ok(()) => reply.finish(Some(&run)).map_err(|error| Refusal::Failed(error.to_string())),
            Err(RunError { kind: RunError::BAD_QUERY, message }) => Err(Refusal::BadQuery(message)),
            Err(error) => Err(Refusal::Failed(error.message)),
        }
    }
}
