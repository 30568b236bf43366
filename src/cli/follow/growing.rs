//! Files that are followed through rotation, and pipes that are read to their end, as events in a
//! store.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use crate::cli::Failure;
use crate::engine::RunError;
use crate::ingest::files::{Files, STDIN, unreadable};
use crate::ingest::follow::{Tailer, Watch};
use crate::ingest::read::Reader;
use crate::ingest::{FileGap, Framing, Parser, Stream, Times};
use crate::schedule::{Gap, LineSet, now_ms};
use crate::store::{ByPart, Part, Store};

const MAX_OPEN_FILES: usize = 512;
const LONGEST_SLEEP: Duration = Duration::from_millis(250);

/// What the threads that read tell the one that queries.
enum News {
    Lines {
        path: Arc<str>,
        bytes: Vec<u8>,
    },
    /// The lines that the tailer has lost or cannot read.
    Gaps(Vec<FileGap>),
    CaughtUp,
    Failed(RunError),
}

pub struct Growing<'a> {
    files: &'a Files,
    pub store: Store,
    /// Whether all that has been written is in the store.
    pub is_caught_up: bool,
    /// The lines that never reached the store, and what was wrong with those that did.
    pub gaps: Vec<Gap>,
    pub warnings: BTreeSet<String>,
    news: Receiver<News>,
    parser: Parser,
    streams: HashMap<Arc<str>, Stream>,
}

impl<'a> Growing<'a> {
    /// Its threads end with their input, or with the process.
    pub fn new(files: &'a Files, memory: usize) -> Result<Self, Failure> {
        let ((sender, news), framing, mut globs) =
            (sync_channel(1), files.whole_framing(), Vec::new());
        for path in files.paths() {
            let is_stdin = path == Path::new(STDIN);
            let opened = if is_stdin {
                Ok(Reader::stdin(&framing))
            } else {
                Reader::open(path, u64::MAX, &framing)
            };
            let (reader, path, sender) = (
                opened.map_err(|cause| unreadable(path, cause))?,
                path.to_owned(),
                sender.clone(),
            );
            if !is_stdin && path.is_file() {
                globs.push(globset::escape(&path.to_string_lossy()));
            } else {
                std::thread::spawn(move || {
                    read(reader, &path, &sender)
                        .map_err(|cause| sender.send(News::Failed(unreadable(&path, cause))))
                        .is_ok()
                });
            }
        }
        if !globs.is_empty() {
            let tailer = tailer(globs, framing)?;
            std::thread::spawn(move || tail(tailer, &sender));
        }
        let (store, (parser, streams)) = (
            Store::new(memory, files.indexes.clone()),
            Default::default(),
        );
        Ok(Self {
            files,
            store,
            is_caught_up: false,
            gaps: Vec::new(),
            warnings: BTreeSet::new(),
            news,
            parser,
            streams,
        })
    }

    /// Waits for something to happen, and says whether more may. Events numbered `keep_from` or
    /// later are not evicted.
    pub fn read(&mut self, patience: Duration, keep_from: u64) -> Result<bool, Failure> {
        match self.news.recv_timeout(patience) {
            Ok(News::Lines { path, bytes }) => {
                let stream = self
                    .streams
                    .entry(path.clone())
                    .or_insert_with(|| self.files.stream(&path));
                self.parser
                    .append(&self.store, Part::Live, &bytes, stream, now_ms());
                self.warnings.extend(stream.take_report().warnings(&path));
                self.store.make_room(ByPart::from_fn(|_| keep_from));
                self.is_caught_up = false;
            }
            Ok(News::Gaps(gaps)) => {
                let gap = |FileGap { path, times, cause }| {
                    let origin = path.map(|path| self.files.stream(&path).origin().clone());
                    let lines = LineSet {
                        has_all_tags: origin.is_some(),
                        origin: origin.unwrap_or_default(),
                    };
                    Gap {
                        lines,
                        times,
                        cause,
                    }
                };
                self.gaps = gaps.into_iter().map(gap).collect();
            }
            Ok(News::CaughtUp) | Err(RecvTimeoutError::Timeout) => self.is_caught_up = true,
            Ok(News::Failed(error)) => return Err(error.into()),
            Err(RecvTimeoutError::Disconnected) => return Ok(false),
        }
        Ok(true)
    }
}

/// What a pipe holds by default.
const PIPE_BYTES: usize = 64 * 1024;

fn read(mut reader: Reader, path: &Path, sender: &SyncSender<News>) -> io::Result<()> {
    let (path, mut bytes) = (Arc::<str>::from(path.to_string_lossy()), Vec::new());
    while reader.next_lines(PIPE_BYTES, &mut bytes)?
        && sender
            .send(News::Lines {
                path: path.clone(),
                bytes: std::mem::take(&mut bytes),
            })
            .is_ok()
        && sender.send(News::CaughtUp).is_ok()
    {}
    Ok(())
}

fn tailer(paths: Vec<String>, framing: Arc<Framing>) -> Result<Tailer, Failure> {
    let watch = Watch {
        paths,
        exclude: Vec::new(),
        start_at_end: false,
        framing,
    };
    Tailer::new(vec![(watch, None)], MAX_OPEN_FILES)
        .map_err(|error| Failure::Invalid(error.to_string()))
}

fn tail(mut tailer: Tailer, sender: &SyncSender<News>) {
    let mut told = Vec::new();
    loop {
        let has_more = tailer.poll(Instant::now(), &mut |lines| {
            let _ = sender.send(News::Lines {
                path: lines.path.clone(),
                bytes: lines.bytes.to_vec(),
            });
            Times::default()
        });
        let gaps = tailer.gaps().concat();
        if gaps != told {
            told.clone_from(&gaps);
            let _ = sender.send(News::Gaps(gaps));
        }
        if !has_more {
            if sender.send(News::CaughtUp).is_err() {
                return;
            }
            tailer.wait(LONGEST_SLEEP);
        }
    }
}
