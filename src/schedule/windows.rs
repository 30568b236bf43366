//! The windowed queries that are scheduled at present.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Runner, Windowed};

#[derive(Default)]
pub struct Windows(Mutex<Vec<Arc<Windowed>>>);

impl Windows {
    pub fn all(&self) -> Vec<Arc<Windowed>> {
        self.0.lock().clone()
    }

    pub fn replace(&self, windows: Vec<Arc<Windowed>>) {
        *self.0.lock() = windows;
    }

    /// Events from this number on must not be evicted.
    pub fn needs_from(&self) -> u64 {
        self.0.lock().iter().map(|window| window.needs_from()).min().unwrap_or(u64::MAX)
    }

    /// Has the windows that are furthest behind take in what has arrived.
    pub fn catch_up(&self, runner: &Runner, now: i64) {
        let oldest = self.needs_from();
        self.all().iter().filter(|window| window.needs_from() <= oldest).for_each(|it| it.catch_up(runner, now));
    }
}
