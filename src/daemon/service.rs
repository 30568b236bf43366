//! What the listeners serve: scrapes and ad hoc queries.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use super::reporter::Reporter;
use crate::engine::{Execution, Limits, Options, Plan, Resources, RunError, Stored, execute, explain};
use crate::export::metrics::Exposition;
use crate::export::rows::{Framing, JsonRows};
use crate::schedule::{Stopwatch, now_ms, parse_interval};
use crate::server::{Backend, Endpoint, QueryRequest, Refusal};
use crate::store::Store;

const DEFAULT_ROW_LIMIT: usize = 10_000;
const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Service {
    pub store: Arc<Store>,
    pub reporter: Arc<Reporter>,
    /// Apart from the scheduled queries', so that neither waits for the other's threads.
    pub resources: Resources,
    pub saved_queries: BTreeMap<String, String>,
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
        let plan = Plan::new(
            &request.query,
            Options { params: &request.params, saved_queries: &self.saved_queries, ..Options::default() },
        );
        let plan = plan.map_err(|error| Refusal::BadQuery(error.render(&request.query, "query")))?;
        let snapshot = self.store.snapshot(0);
        let execution = Execution {
            plan: &plan,
            events: &Stored { slices: snapshot.slices(), indexes: self.store.indexes() },
            strategy: request.strategy,
            interval,
            now,
            limits: Limits { memory: self.memory, time: Some(TIME_LIMIT), cancelled: Some(cancelled) },
            resources: &self.resources,
            origin: stopwatch.origin,
        };
        if request.endpoint == Endpoint::Explain {
            return serde_json::to_vec(&explain(&execution)?).map_err(|error| Refusal::Failed(error.to_string()));
        }
        let mut reply =
            JsonRows::new(Vec::new(), Framing::Reply).limited(request.limit.unwrap_or(DEFAULT_ROW_LIMIT), self.memory);
        let (mut profile, result) = execute(&execution, &mut reply);
        profile.planning.start = planning_starts;
        let is_complete = profile.intervals().into_iter().all(|(start, end)| snapshot.covers(start, end));
        profile
            .warnings
            .extend((!is_complete).then(|| "some events of the search interval have been evicted".to_owned()));
        let run = stopwatch.finish(None, profile, &result, is_complete);
        self.reporter.report(&run, request.parent);
        result?;
        reply.finish(Some(&run)).map_err(|error| Refusal::Failed(error.to_string()))
    }
}

impl From<RunError> for Refusal {
    fn from(RunError { kind, message }: RunError) -> Self {
        if kind == RunError::BAD_QUERY { Self::BadQuery(message) } else { Self::Failed(message) }
    }
}
