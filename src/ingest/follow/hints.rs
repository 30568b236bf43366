//! Hears from the operating system that files have come, gone or been renamed. These are only
//! hints: polling finds the same changes, a little later.
//!
//! Writes are left to polling. A busy log is written line by line, and an event for each would cost
//! more than the line.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::{Condvar, Mutex};

use super::position::FileId;

#[derive(Debug, Default)]
struct Signal {
    woken: Mutex<bool>,
    condition: Condvar,
    folder_changed: AtomicBool,
}

/// Ends the tailer's wait, or its next one.
#[derive(Clone, Debug)]
pub struct Waker(Arc<Signal>);

impl Waker {
    pub fn wake(&self) {
        *self.0.woken.lock() = true;
        self.0.condition.notify_all();
    }
}

pub(super) struct Hints {
    signal: Arc<Signal>,
    watcher: Option<RecommendedWatcher>,
    /// A watch belongs to the folder and not to its path, so one that is replaced needs a new
    /// watch.
    watched: HashMap<FileId, PathBuf>,
    warned: bool,
}

impl Hints {
    pub fn new() -> Hints {
        let mut hints = Hints {
            signal: Arc::default(),
            watcher: None,
            watched: HashMap::new(),
            warned: false,
        };
        let waker = hints.waker();
        // An error or an overflow is a reason to look, like any other event.
        let on_event = move |_| {
            if !waker.0.folder_changed.swap(true, Ordering::Relaxed) {
                waker.wake();
            }
        };
        let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        match RecommendedWatcher::new(on_event, Config::default().with_event_kinds(kinds)) {
            Ok(watcher) => hints.watcher = Some(watcher),
            Err(error) => hints.warn(&error),
        }
        hints
    }

    /// As when the node has no inotify instances left.
    #[cfg(test)]
    pub fn go_deaf(&mut self) {
        self.watcher = None;
    }

    pub fn waker(&self) -> Waker {
        Waker(Arc::clone(&self.signal))
    }

    pub fn pending(&self) -> bool {
        self.signal.folder_changed.load(Ordering::Relaxed)
    }

    pub fn clear(&self) {
        self.signal.folder_changed.store(false, Ordering::Relaxed);
    }

    pub fn sleep(&self, timeout: Duration) {
        let mut woken = self.signal.woken.lock();
        self.signal
            .condition
            .wait_while_for(&mut woken, |woken| !*woken, timeout);
        *woken = false;
    }

    pub fn watch_only(&mut self, folders: HashSet<PathBuf>) {
        let Some(watcher) = &mut self.watcher else {
            return;
        };
        let wanted: HashMap<FileId, PathBuf> = folders
            .into_iter()
            .filter_map(|path| Some((FileId::of(&path.metadata().ok()?), path)))
            .collect();
        for (_, path) in self.watched.extract_if(|id, _| !wanted.contains_key(id)) {
            // The watch on a deleted folder has already gone.
            let _ = watcher.unwatch(&path);
        }
        let mut failure = None;
        for (id, path) in wanted {
            self.watched.entry(id).or_insert_with(|| {
                failure = watcher
                    .watch(&path, RecursiveMode::NonRecursive)
                    .err()
                    .or(failure.take());
                // A file may have come between the scan and the watch.
                self.signal.folder_changed.store(true, Ordering::Relaxed);
                path
            });
        }
        if let Some(error) =
            failure.filter(|error| !matches!(error.kind, notify::ErrorKind::PathNotFound))
        {
            self.warn(&error);
        }
    }

    fn warn(&mut self, error: &notify::Error) {
        if !std::mem::replace(&mut self.warned, true) {
            tracing::warn!("cannot watch for new files, so they will be found by polling: {error}");
        }
    }
}
