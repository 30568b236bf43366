//! A bar on standard error, if that is a terminal, while a long read goes on.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::ingest::files::Files;

/// A shorter read shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const SIZED: &str = "reading {wide_bar} {bytes} of {total_bytes}, {eta} left";
const UNSIZED: &str = "reading {spinner} {bytes}";

pub struct Progress<'a> {
    files: &'a Files,
    size: Option<u64>,
    bar: ProgressBar,
}

/// Standard output. Rows in the terminal show progress by themselves, so the first of them ends the
/// bar.
pub struct Interrupting(Option<ProgressBar>);

impl<'a> Progress<'a> {
    pub fn of(files: &'a Files) -> Self {
        let size = files.size();
        let style = ProgressStyle::with_template(if size.is_some() { SIZED } else { UNSIZED });
        Self {
            files,
            size,
            bar: ProgressBar::new(size.unwrap_or(0)).with_style(style.expect("a valid template")),
        }
    }

    pub fn stdout(&self) -> Interrupting {
        Interrupting(io::stdout().is_terminal().then(|| self.bar.clone()))
    }

    pub fn during<T>(&self, read: impl FnOnce() -> T) -> T {
        if self.bar.is_hidden() {
            return read();
        }
        let (reading, ended) = channel::<()>();
        let result = std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut pause = DELAY;
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
                    && !self.bar.is_finished()
                {
                    // Each subquery is a pass of its own.
                    let read = self.files.bytes_read();
                    let in_pass = self
                        .size
                        .and_then(|size| Some(read.checked_sub(1)?.checked_rem(size)? + 1));
                    if read > 0 {
                        self.bar.set_position(in_pass.unwrap_or(read));
                    }
                    pause = TICK;
                }
            });
            let _reading = reading;
            read()
        });
        self.bar.finish_and_clear();
        result
    }
}

impl Write for Interrupting {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.take().inspect(ProgressBar::finish_and_clear);
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
