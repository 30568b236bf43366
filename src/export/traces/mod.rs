//! Each run's profile as an OpenTelemetry trace, sent over OTLP.
//!
//! Whole traces wait in a bounded queue of our own. The SDK's batch processor would drop single
//! spans, uncounted, and its retries end before a collector has restarted.

mod delivery;
mod grpc;
mod http;
mod queue;
mod settings;
mod spans;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
pub use opentelemetry::trace::TraceId;
use opentelemetry::trace::{SpanId, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator};

use self::delivery::Worker;
use self::queue::Queue;

pub use self::settings::{OtlpOptions, Sampling, Settings};
use crate::profile::Run;

pub struct Exporter {
    queue: Arc<Queue>,
    worker: Worker,
    sampling: Sampling,
    max_text_bytes: usize,
}

/// The caller's span, of which an ad hoc run becomes a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent {
    trace_id: TraceId,
    span_id: SpanId,
}

/// Counts of spans since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpanStats {
    pub exported: u64,
    pub queue_full: u64,
    /// Refused by the collector, for good.
    pub rejected: u64,
    /// Still undelivered when the time to shut down ran out.
    pub shutdown: u64,
}

impl Exporter {
    /// Starts the export thread. Unusable certificate files are an error; a collector that is down
    /// is not.
    pub fn start(settings: Settings) -> Result<Self, String> {
        let queue = Arc::new(Queue::new(settings.batching));
        let worker = Worker::start(&settings, queue.clone())
            .map_err(|error| format!("cannot export traces: {error}"))?;
        Ok(Self {
            queue,
            worker,
            sampling: settings.sampling,
            max_text_bytes: settings.max_text_bytes,
        })
    }

    /// Queues the run's trace without waiting. Gives its id, unless it was not sampled or found no
    /// room.
    pub fn submit(&self, run: &Run, parent: Option<Parent>) -> Option<TraceId> {
        let trace_id = parent.map_or_else(
            || RandomIdGenerator::default().new_trace_id(),
            |parent| parent.trace_id,
        );
        let spans = || {
            spans::trace(
                run,
                trace_id,
                parent.map(|parent| parent.span_id),
                self.max_text_bytes,
            )
        };
        (self.sampling.keeps(run, trace_id) && self.queue.push(spans())).then_some(trace_id)
    }

    pub fn stats(&self) -> SpanStats {
        self.queue.stats()
    }

    /// Why the last spans could not be delivered, if they could not.
    pub fn trouble(&self) -> Option<String> {
        self.queue.trouble.lock().clone()
    }

    /// Sends what is queued, blocking for `deadline` at most. Later traces are dropped.
    pub fn shutdown(&self, deadline: Duration) {
        self.worker.stop(deadline);
        let unsent = self.queue.close();
        if unsent > 0 {
            let cause = self
                .trouble()
                .map(|trouble| format!(": {trouble}"))
                .unwrap_or_default();
            tracing::warn!("{unsent} spans had not reached the collector at shutdown{cause}");
        } else if let Some(trouble) = self.trouble() {
            tracing::warn!("{trouble}");
        }
    }
}

impl Parent {
    /// Reads a W3C `traceparent` header. One that is not valid gives `None`, and the run starts a
    /// trace of its own.
    pub fn from_traceparent(header: &str) -> Option<Self> {
        let headers = HashMap::from([("traceparent".to_owned(), header.to_owned())]);
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        let span = context.span();
        let caller = span.span_context();
        // The SDK pads ids that are too short, which would join a trace that does not exist.
        let whole = header.split('-').skip(1).take(2).map(str::len).eq([32, 16]);
        (whole && caller.is_valid()).then(|| Self {
            trace_id: caller.trace_id(),
            span_id: caller.span_id(),
        })
    }
}

impl SpanStats {
    pub fn dropped_by_reason(&self) -> [(&'static str, u64); 3] {
        [
            ("queue_full", self.queue_full),
            ("rejected", self.rejected),
            ("shutdown", self.shutdown),
        ]
    }
}

#[cfg(test)]
mod tests;
