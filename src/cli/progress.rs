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

pub struct ReadProgress<'a> {
    files: &'a Files,
    size: Option<u64>,
    bar: ProgressBar,
}

/// Standard output, which clears the bar. Rows in the terminal show progress by themselves, so the
/// first of them ends the bar.
pub struct BarClearingStdout {
    bar: Option<ProgressBar>,
}

impl<'a> ReadProgress<'a> {
    pub fn of(files: &'a Files) -> Self {
        let size = files.size();
        let style = ProgressStyle::with_template(if size.is_some() { SIZED } else { UNSIZED });
        Self {
            files,
            size,
            bar: ProgressBar::new(size.unwrap_or(0)).with_style(style.expect("a valid template")),
        }
    }

    pub fn stdout(&self) -> BarClearingStdout {
        BarClearingStdout {
            bar: io::stdout().is_terminal().then(|| self.bar.clone()),
        }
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
                    self.update();

                    pause = TICK;
                }
            });
            let _reading = reading;
            read()
        });
        self.bar.finish_and_clear();
        result
    }

    fn update(&self) {
        let read = self.files.bytes_read();
        if read == 0 {
            return;
        }
        // Each subquery is a pass of its own over the files. The end of one shows as a full bar.
        let position = match self.size {
            Some(size) if size > 0 => (read - 1) % size + 1,
            _ => read,
        };
        self.bar.set_position(position);
    }
}

impl Write for BarClearingStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
