//! The thread that moves lines from the files to the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::config::Source;
use crate::export::metrics::SourceStatus;
use crate::ingest::follow::{BadPattern, Lines, Mark, Tailer, Waker};
use crate::ingest::{Parser, Stream};
use crate::schedule::{Arrivals, Runner, now_ms};

/// Past this many, the streams of files are forgotten, and made again for the files that are still written to.
const MAX_STREAMS: usize = 8192;
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
const PINNED_SLEEP: Duration = Duration::from_millis(5);

enum Request {
    /// Answered once all that the files now hold has been read.
    CatchUp {
        answer: Sender<()>,
        deadline: Instant,
    },
    Stop,
}

/// How other threads talk to the intake.
#[derive(Clone)]
pub struct IntakeHandle {
    requests: Sender<Request>,
    waker: Waker,
    status: Arc<Mutex<Vec<SourceStatus>>>,
}

impl IntakeHandle {
    /// Waits until all that the files now hold is in the store, and says whether that happened in time.
    pub fn catch_up(&self, timeout: Duration) -> bool {
        let (answer, answered) = channel();
        self.send(Request::CatchUp { answer, deadline: Instant::now() + timeout });
        answered.recv_timeout(timeout).is_ok()
    }

    /// Makes the intake read what is left and end.
    pub fn stop(&self) {
        self.send(Request::Stop);
    }

    fn send(&self, request: Request) {
        // With the intake gone, the request is dropped, which is its answer.
        let _ = self.requests.send(request);
        self.waker.wake();
    }

    pub fn status(&self) -> Vec<SourceStatus> {
        self.status.lock().clone()
    }
}

pub struct Intake {
    tailer: Tailer,
    requests: Receiver<Request>,
    writer: Writer,
}

struct Writer {
    sources: Vec<Source>,
    parser: Parser,
    streams: HashMap<(usize, Arc<str>), Stream>,
    status: Arc<Mutex<Vec<SourceStatus>>>,
}

impl Intake {
    pub fn new(sources: &[Source]) -> Result<(Self, IntakeHandle), BadPattern> {
        let tailer = Tailer::new(sources.iter().map(|source| source.watch.clone()).collect())?;
        let status = sources.iter().map(|source| SourceStatus { name: source.name.clone(), ..SourceStatus::default() });
        let (status, (sender, requests)) = (Arc::new(Mutex::new(status.collect())), channel());
        let handle = IntakeHandle { requests: sender, waker: tailer.waker(), status: Arc::clone(&status) };
        let writer = Writer { sources: sources.to_vec(), parser: Parser::default(), streams: HashMap::new(), status };
        Ok((Self { tailer, requests, writer }, handle))
    }

    /// Returns once told to stop, with whether everything was read.
    pub fn run(mut self, runner: &Runner, arrivals: &Arrivals) -> bool {
        let mut waiting: Vec<(Mark, Sender<()>, Instant)> = Vec::new();
        loop {
            match self.requests.try_recv() {
                Ok(Request::CatchUp { answer, deadline }) => {
                    waiting.push((self.tailer.mark(), answer, deadline));
                    continue;
                }
                Ok(Request::Stop) | Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) => {}
            }
            let now = Instant::now();
            let has_more = self.tailer.poll(now, &mut |lines| self.writer.write(lines, runner, arrivals));
            self.publish_status(runner);
            waiting.retain(|(mark, answer, deadline)| {
                let is_answered = self.tailer.reached(mark) && answer.send(()).is_ok();
                // With nothing more to read, what is missing is in a file that cannot be opened.
                !is_answered && has_more && now < *deadline
            });
            if !has_more {
                self.tailer.wait(LONGEST_SLEEP);
            }
        }
        let mark = self.tailer.mark();
        self.tailer.drain(&mut |lines| self.writer.write(lines, runner, arrivals));
        self.publish_status(runner);
        self.tailer.reached(&mark)
    }

    fn publish_status(&self, runner: &Runner) {
        for (status, stats) in self.writer.status.lock().iter_mut().zip(self.tailer.stats()) {
            status.files = stats.files as u64;
            status.lag_bytes = stats.lag_bytes;
            status.truncated_events = stats.truncated_events;
            let before = std::mem::replace(&mut status.lost_bytes, stats.lost_bytes.by_reason().to_vec());
            if before != status.lost_bytes && status.lost_bytes.iter().any(|&(_, bytes)| bytes > 0) {
                runner.store.note_loss(now_ms());
            }
        }
    }
}

impl Writer {
    fn write(&mut self, Lines { watch, path, bytes }: Lines, runner: &Runner, arrivals: &Arrivals) {
        if self.streams.len() > MAX_STREAMS {
            self.streams.clear();
        }
        let source = &self.sources[watch];
        let stream = self.streams.entry((watch, path.clone())).or_insert_with(|| {
            let tags = source.tags.iter().map(|(name, value)| (&**name, &**value));
            Stream::new(path, source.format, [("source", &*source.name)].into_iter().chain(tags))
        });
        let (mut rest, mut events, now) = (bytes, 0, now_ms());
        while !rest.is_empty() {
            events +=
                runner.store.append(|block, max_bytes| self.parser.fill(block, max_bytes, &mut rest, stream, now));
            make_room(runner, arrivals);
        }
        let status = &mut self.status.lock()[watch];
        status.ingested_events += events as u64;
        status.ingested_bytes += bytes.len() as u64;
    }
}

/// Under a flood, reading waits here while counters and panes catch up early; the lines wait in their files.
fn make_room(runner: &Runner, arrivals: &Arrivals) {
    while !runner.make_room(arrivals, now_ms()) {
        std::thread::sleep(PINNED_SLEEP);
    }
}
