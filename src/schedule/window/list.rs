//! The windowed queries that are scheduled at present.

use std::sync::Arc;

use parking_lot::Mutex;

use super::WindowedQuery;
use crate::schedule::ScheduledQuery;

#[derive(Default)]
pub struct WindowedQueries {
    all: Mutex<Vec<Arc<WindowedQuery>>>,
}

impl WindowedQueries {
    pub fn all(&self) -> Vec<Arc<WindowedQuery>> {
        self.all.lock().clone()
    }

    pub fn named(&self, name: &str) -> Option<Arc<WindowedQuery>> {
        let all = self.all.lock();
        all.iter()
            .find(|window| window.query.spec.name == name)
            .cloned()
    }

    pub fn replace(&self, windows: Vec<Arc<WindowedQuery>>) {
        *self.all.lock() = windows;
    }

    /// Prepares those of `queries` that have a window to run from `now` on, with the panes of any
    /// that are running and still fit. Also returns the queries that have none.
    pub fn successors(
        &self,
        queries: Vec<ScheduledQuery>,
        now: i64,
    ) -> (Vec<Arc<WindowedQuery>>, Vec<ScheduledQuery>) {
        let mut windows = Vec::new();
        let mut windowless = Vec::new();
        for query in queries {
            match (query.spec.window, self.named(&query.spec.name)) {
                (None, _) => windowless.push(query),
                (Some(window), Some(running)) => {
                    windows.push(running.succeeded_by(query, window, now))
                }
                (Some(window), None) => {
                    windows.push(Arc::new(WindowedQuery::new(query, window, now)))
                }
            }
        }
        (windows, windowless)
    }

    /// Schedules those of `queries` that have a window, from `now` on, and returns the others.
    pub fn start(&self, queries: Vec<ScheduledQuery>, now: i64) -> Vec<ScheduledQuery> {
        let (windows, windowless) = self.successors(queries, now);
        self.replace(windows);
        windowless
    }
}
