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

type Job = Box<dyn FnOnce() + Send>;

/// Jobs have names, and only one of each name runs at a time.
pub struct Jobs {
    /// A thread that waits for work.
    idle: Option<JobThread>,
    running: HashMap<String, LateJob>,
    /// How long the last job of each name took.
    durations: HashMap<String, Duration>,
    /// This is called on a job's thread when it ends after its head start.
    on_late_end: Arc<dyn Fn() + Send + Sync>,
}

struct JobThread {
    work: Sender<Job>,
    ended: Receiver<JobEnd>,
    is_late: Arc<AtomicBool>,
}

enum JobEnd {
    Took(Duration),
    Panicked,
}

/// A job that is still running after its head start.
struct LateJob {
    job_thread: JobThread,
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
        if self.is_running(name) {
            return;
        }
        let job_thread = self
            .idle
            .take()
            .unwrap_or_else(|| JobThread::start(self.on_late_end.clone()));
        let head_start = HEAD_START
            .saturating_mul(1 << self.running.len().min(8))
            .min(LONGEST_HEAD_START);
        let began = Instant::now();
        let _ = job_thread.work.send(Box::new(work));
        if let Ok(ended) = job_thread.ended.recv_timeout(head_start) {
            self.note_end(name, ended);
            self.idle = Some(job_thread);
        } else {
            job_thread.is_late.store(true, Ordering::SeqCst);
            self.running
                .insert(name.to_owned(), LateJob { job_thread, began });
            // It may have ended before it saw that it was late.
            self.collect();
        }
    }

    pub fn is_running(&mut self, name: &str) -> bool {
        self.collect();
        self.running.contains_key(name)
    }

    /// Takes note of the jobs that have ended, whose threads then end too.
    pub fn collect(&mut self) {
        for (name, late) in std::mem::take(&mut self.running) {
            match late.job_thread.ended.try_recv() {
                Ok(ended) => self.note_end(&name, ended),
                Err(_) => {
                    self.running.insert(name, late);
                }
            }
        }
    }

    fn note_end(&mut self, name: &str, end: JobEnd) {
        let JobEnd::Took(time) = end else {
            panic!("a job panicked, and has said where")
        };
        self.durations.insert(name.to_owned(), time);
    }

    pub fn last_duration(&self, name: &str) -> Duration {
        self.durations.get(name).copied().unwrap_or_default()
    }

    /// Returns how long the job of that name has been running, if one is.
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

impl JobThread {
    fn start(on_late_end: Arc<dyn Fn() + Send + Sync>) -> Self {
        let (work, queue) = channel::<Job>();
        let (report, ended) = channel();
        let is_late = Arc::new(AtomicBool::new(false));
        let job_thread = Self {
            work,
            ended,
            is_late: is_late.clone(),
        };
        thread::spawn(move || {
            for work in queue {
                let began = Instant::now();
                let end = match catch_unwind(AssertUnwindSafe(work)) {
                    Ok(()) => JobEnd::Took(began.elapsed()),
                    Err(_) => JobEnd::Panicked,
                };
                // No one listens for a job that has been forgotten.
                let _ = report.send(end);
                if is_late.load(Ordering::SeqCst) {
                    on_late_end();
                }
            }
        });
        job_thread
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_does_not_end_holds_up_no_other_and_is_not_started_twice() {
        let (late, ended_late) = channel();
        let mut jobs = Jobs::new(move || {
            let _ = late.send(());
        });
        let (release, released) = channel::<()>();
        let (ran, runs) = channel();
        let telling = |name: &'static str| {
            let ran = ran.clone();
            move || ran.send(name).unwrap()
        };
        jobs.run("slow", move || {
            let _ = released.recv();
        });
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
