//! Scheduled runs and the series that they feed. The caller says when to run, and what time it is.

mod arrivals;
mod feed;
mod query;
pub mod series;
pub mod spec;
mod stopwatch;
mod window;

use std::sync::Arc;

pub use self::arrivals::Arrivals;
pub use self::query::{Fault, Scheduled};
pub use self::stopwatch::{Stopwatch, now_ms, parse_interval};
pub use self::window::Windowed;
use crate::engine::Workers;
use crate::profile::Run;
use crate::store::Store;

/// What scheduled runs work with.
pub struct Runner {
    pub store: Arc<Store>,
    pub workers: Workers,
    /// Bytes that one run's aggregates may hold.
    pub memory: usize,
    pub observer: Arc<dyn Observer>,
}

pub trait Observer: Send + Sync {
    /// Called once the run's series are up to date.
    fn finished(&self, run: &Run);

    /// A windowless query failed on these events, and has moved past them.
    fn skipped(&self, query: &str, events: u64);
}
