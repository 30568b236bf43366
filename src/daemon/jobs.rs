//! Runs jobs one after another, which takes least memory, but lets none hold up the rest for long.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

/// How long a job has before the next starts beside it. This doubles with each job that is still
/// running, so a pod that is short of CPU does not end up running them all at once.
const HEAD_START: Duration = Duration::from_millis(50);
const LONGEST_HEAD_START: Duration = Duration::from_secs(1);

type Work = Box<dyn FnOnce() + Send>;

/// Jobs have names, and only one of each name runs at a time.
pub struct Jobs {
    /// A thread that waits for work.
    idle: Option<Worker>,
    running: HashMap<String, Late>,
    /// How long the last job of each name took.
    durations: HashMap<String, Duration>,
    /// Called on a job's thread when it ends after its head start.
    on_late_end: Arc<dyn Fn() + Send + Sync>,
}

struct Worker {
    work: Sender<Work>,
    /// How long each job took, or `None` if it panicked.
    ended: Receiver<Option<Duration>>,
    is_late: Arc<AtomicBool>,
}

struct Late {
    worker: Worker,
    began: Instant,
}

impl Jobs {
    pub fn new(on_late_end: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            idle: None,
            running: HashMap::new(),
            durations: HashMap::new(),
            on_late_end: Arc::new(on_late_end),
        }
    }

    /// Returns when the job has ended or has had its head start. It does nothing while one of that
    /// name is running.
    pub fn run(&mut self, name: &str, work: impl FnOnce() + Send + 'static) {
        self.collect();
        if self.running.contains_key(name) {
            return;
        }
        let worker = self
            .idle
            .take()
            .unwrap_or_else(|| Worker::start(self.on_late_end.clone()));
        let head_start = HEAD_START
            .saturating_mul(1 << self.running.len().min(8))
            .min(LONGEST_HEAD_START);
        let began = Instant::now();
        let _ = worker.work.send(Box::new(work));
        if let Ok(ended) = worker.ended.recv_timeout(head_start) {
            self.note_end(name, ended);
            self.idle = Some(worker);
        } else {
            worker.is_late.store(true, Ordering::SeqCst);
            self.running.insert(name.to_owned(), Late { worker, began });
            // It may have ended before it saw that it was late.
            self.collect();
        }
    }

    /// Takes note of the jobs that have ended, whose threads then end too.
    pub fn collect(&mut self) {
        for (name, late) in std::mem::take(&mut self.running) {
            match late.worker.ended.try_recv() {
                Ok(ended) => self.note_end(&name, ended),
                Err(_) => _ = self.running.insert(name, late),
            }
        }
    }

    fn note_end(&mut self, name: &str, ended: Option<Duration>) {
        self.durations.insert(
            name.to_owned(),
            ended.expect("a job panicked, and has said where"),
        );
    }

    pub fn last_duration(&self, name: &str) -> Duration {
        self.durations.get(name).copied().unwrap_or_default()
    }

    /// How long the job of that name has been running, if one is.
    pub fn running_for(&self, name: &str) -> Option<Duration> {
        Some(self.running.get(name)?.began.elapsed())
    }

    pub fn are_all_done(&mut self) -> bool {
        self.collect();
        self.running.is_empty()
    }

    /// Lets new jobs take the names of those that are running, which are left to end by themselves.
    pub fn forget_all(&mut self) {
        self.running.clear();
        self.durations.clear();
    }
}

impl Worker {
    fn start(on_late_end: Arc<dyn Fn() + Send + Sync>) -> Self {
        let (work, queue) = channel::<Work>();
        let (report, ended) = channel();
        let is_late = Arc::new(AtomicBool::new(false));
        let worker = Self {
            work,
            ended,
            is_late: is_late.clone(),
        };
        thread::spawn(move || {
            for work in queue {
                let began = Instant::now();
                let _ = report.send(
                    catch_unwind(AssertUnwindSafe(work))
                        .ok()
                        .map(|()| began.elapsed()),
                );
                if is_late.load(Ordering::SeqCst) {
                    on_late_end();
                }
            }
        });
        worker
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_does_not_end_holds_up_no_other_and_is_not_started_twice() {
        let (late, ended_late) = channel();
        let mut jobs = Jobs::new(move || _ = late.send(()));
        let (release, released) = channel::<()>();
        let (ran, runs) = channel();
        let telling = |name: &'static str| {
            let ran = ran.clone();
            move || ran.send(name).unwrap()
        };
        jobs.run("slow", move || _ = released.recv());
        jobs.run("slow", telling("slow again"));
        jobs.run("quick", telling("quick"));
        assert_eq!(runs.recv(), Ok("quick"));

        drop(release);
        while !jobs.are_all_done() {
            ended_late.recv().unwrap();
        }
        jobs.run("slow", telling("slow at last"));
        assert_eq!(runs.recv(), Ok("slow at last"));
    }
}
