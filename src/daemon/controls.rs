//! Tells when the configuration is to be read again, and when to end.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::config;

/// Reading the file sees every way to change it, a ConfigMap's swap of links too, and needs no
/// inotify.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// New content must stay this long. The first half of a file that is being written may be a valid
/// configuration.
const SETTLE_TIME: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlEvent {
    End(EndReason),
    /// The file has new content, or SIGHUP has come.
    Changed,
    /// Time has passed, in which a file that the configuration names may have appeared.
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    /// SIGTERM has come, as when a pod is deleted.
    Terminate,
    /// SIGINT has come, from someone who is waiting at a terminal.
    Interrupt,
}

/// The ways in which the daemon is controlled: signals, and its configuration file.
pub struct Controls {
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
    pub path: Option<PathBuf>,
    /// This is `None` while the file cannot be read.
    content: Option<String>,
}

impl Controls {
    /// This must come before the file is first loaded, so that no change is missed. It needs a
    /// runtime.
    pub fn new(path: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hang_up: signal(SignalKind::hangup())?,
            content: path
                .as_deref()
                .and_then(|path| config::read_text(path).ok()),
            path,
        })
    }

    /// Waits for SIGTERM or SIGINT.
    pub async fn end(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }

    pub async fn next(&mut self) -> ControlEvent {
        let path = self.path.as_deref();
        tokio::select! {
            _ = self.terminate.recv() => ControlEvent::End(EndReason::Terminate),
            _ = self.interrupt.recv() => ControlEvent::End(EndReason::Interrupt),
            _ = self.hang_up.recv() => {
                self.content = read(path).await;
                ControlEvent::Changed
            }
            event = look_for_change(path, &mut self.content) => event,
        }
    }
}

/// Looks at the file once, after a pause, and updates `known` if it has changed.
async fn look_for_change(path: Option<&Path>, known: &mut Option<String>) -> ControlEvent {
    sleep(LOOK_EVERY).await;
    let content = read(path).await;
    if content == *known {
        return ControlEvent::Unchanged;
    }
    sleep(SETTLE_TIME).await;
    if content != read(path).await {
        return ControlEvent::Unchanged;
    }
    *known = content;
    ControlEvent::Changed
}

async fn read(path: Option<&Path>) -> Option<String> {
    let path = path?.to_owned();
    spawn_blocking(move || config::read_text(&path).ok())
        .await
        .ok()?
}
