//! Tells when the configuration is to be read again, and when to end.

use std::io;
use std::path::PathBuf;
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
pub enum Event {
    End(Ending),
    /// New content, or SIGHUP.
    Changed,
    /// Time has passed, in which a file that the configuration names may have appeared.
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// SIGTERM, as when a pod is deleted.
    Terminate,
    /// SIGINT, from someone who is waiting at a terminal.
    Interrupt,
}

pub struct Watch {
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
    path: Option<PathBuf>,
    /// `None` while the file cannot be read.
    content: Option<String>,
}

impl Watch {
    /// Make it before the file is first loaded, so that no change is missed. It needs a runtime.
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

    pub async fn next(&mut self) -> Event {
        let read_after = |pause| {
            let path = self.path.clone();
            async move {
                sleep(pause).await;
                spawn_blocking(move || config::read_text(&path?).ok())
                    .await
                    .ok()?
            }
        };
        let new_content = async {
            let content = read_after(LOOK_EVERY).await;
            (content != self.content && content == read_after(SETTLE_TIME).await).then_some(content)
        };
        self.content = tokio::select! {
            _ = self.terminate.recv() => return Event::End(Ending::Terminate),
            _ = self.interrupt.recv() => return Event::End(Ending::Interrupt),
            _ = self.hang_up.recv() => read_after(Duration::ZERO).await,
            content = new_content => match content {
                Some(content) => content,
                None => return Event::Unchanged,
            },
        };
        Event::Changed
    }
}
