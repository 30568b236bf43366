//! Scheduled runs and the series that they feed. The caller says when to run, and what time it is.

mod arrivals;
mod feed;
mod query;
pub mod series;
pub mod spec;
mod stopwatch;
mod window;

use std::sync::Arc;
use std::time::Duration;

pub use self::arrivals::Arrivals;
pub use self::query::{Fault, Scheduled};
pub use self::stopwatch::{Stopwatch, now_ms, parse_interval};
pub use self::window::Windowed;
use crate::engine::{Execution, Interval, Limits, Resources, RunError, Sink, Stored, Strategy, execute, hints};
use crate::profile::{Profile, Run};
use crate::store::{Slice, Store};

/// What scheduled runs work with.
pub struct Runner {
    pub store: Arc<Store>,
    pub resources: Resources,
    /// Bytes that one run's aggregates may hold.
    pub memory: usize,
    pub observer: Arc<dyn Observer>,
}

/// What one run covers.
struct Occasion<'a> {
    slices: &'a [Slice],
    interval: Interval,
    now: i64,
    time_limit: Option<Duration>,
    stopwatch: Stopwatch,
}

impl Runner {
    fn execute(&self, query: &Scheduled, occasion: &Occasion, sink: &mut dyn Sink) -> (Profile, Result<(), RunError>) {
        let &Occasion { slices, interval, now, time_limit, stopwatch } = occasion;
        let events = Stored { slices, indexes: self.store.indexes() };
        let execution = Execution {
            plan: &query.plan,
            events: &events,
            interval,
            now,
            strategy: Strategy::Auto,
            limits: Limits { memory: self.memory, time: time_limit, cancelled: None },
            resources: &self.resources,
            origin: stopwatch.origin,
        };
        let (profile, result) = execute(&execution, sink);
        (Profile { hints: hints(&query.plan, events, interval), ..profile }, result)
    }
}

pub trait Observer: Send + Sync {
    /// Called once the run's series are up to date.
    fn finished(&self, run: &Run);

    /// A windowless query failed on these events, and has moved past them.
    fn skipped(&self, query: &str, events: u64);
}
