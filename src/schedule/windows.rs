//! The windowed queries that are scheduled at present.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Scheduled, Windowed};

#[derive(Default)]
pub struct Windows(Mutex<Vec<Arc<Windowed>>>);

impl Windows {
    pub fn all(&self) -> Vec<Arc<Windowed>> {
        self.0.lock().clone()
    }

    pub fn replace(&self, windows: Vec<Arc<Windowed>>) {
        *self.0.lock() = windows;
    }

    /// Schedules those of `queries` that have a window, from `now` on, and returns the others.
    pub fn start(&self, queries: Vec<Scheduled>, now: i64) -> Vec<Scheduled> {
        let (mut windowless, mut windows) = (Vec::new(), Vec::new());
        for query in queries {
            match query.spec.window {
                Some(window) => windows.push(Arc::new(Windowed::new(query, window, now))),
                None => windowless.push(query),
            }
        }
        self.replace(windows);
        windowless
    }
}
