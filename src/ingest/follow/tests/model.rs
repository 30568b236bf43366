//! Random histories of some logs, in which every line must come out exactly once or be reported
//! lost.
//!
//! The logs are written, rotated, compressed and deleted while the tailer runs, is paused or is
//! down, and while lines are being read again. Some begin while it is down.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;

use super::replay::{EVERYTHING, finish};
use super::{Rig, SECOND, keep};
use crate::ingest::follow::limits::DELETED_GRACE;
use crate::ingest::follow::{Bookmark, Replay};

const STEPS: usize = 60;

struct World {
    seed: u64,
    random: Rng,
    rig: Rig,
    /// The paths of the live logs.
    logs: Vec<String>,
    /// The paths of the rotations that have not been compressed.
    rotations: Vec<String>,
    written: Vec<String>,
    /// The bytes that earlier tailers reported lost.
    lost: u64,
    /// Whether lines have been destroyed, so that they cannot be read again.
    has_destroyed: bool,
    /// Whether some of those may have been unread.
    has_deleted_unread: bool,
    replaying: Option<Replaying>,
    /// An earlier point, and how much had been read by then.
    earlier: Option<(Bookmark, usize)>,
}

struct Replaying {
    replay: Replay,
    given: String,
    expected: String,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let glob = if random.bool() { "*/a.log*" } else { "*/a.log" };
        let mut rig = Rig::with(glob, |rig, _| drop(rig.append("0/a.log", "")));
        if !seed.is_multiple_of(3) {
            // Even a small archive then takes many polls, between which anything may happen.
            rig.restart(|rig| rig.unpack_budget = 1000);
        }
        if random.u8(..4) == 0 {
            rig.restart(|rig| rig.descriptors = 2);
        }
        Self {
            seed,
            random,
            rig,
            logs: vec!["0/a.log".to_owned()],
            rotations: Vec::new(),
            written: Vec::new(),
            lost: 0,
            has_destroyed: false,
            has_deleted_unread: false,
            replaying: None,
            earlier: None,
        }
    }

    fn some_log(&mut self) -> String {
        self.logs[self.random.usize(..self.logs.len())].clone()
    }

    fn pause(&mut self) -> Duration {
        SECOND * self.random.u32(..2)
    }

    fn new_lines(&mut self) -> String {
        let count = if self.random.u8(..12) == 0 {
            700
        } else {
            self.random.usize(1..4)
        };
        let first = self.written.len();
        for number in first..first + count {
            self.written.push(format!(
                "line {number} {}\n",
                "x".repeat(self.random.usize(..900))
            ));
        }
        self.written[first..].concat()
    }

    fn write(&mut self, log: &str) {
        let lines = self.new_lines();
        self.rig.append(log, lines);
    }

    /// Does one thing that a log's writer or its rotation may do at any time, which destroys no
    /// line.
    fn change_files(&mut self, may_poll: bool) {
        let log = self.some_log();
        let rotated = format!("{log}.{}", self.random.u64(..));
        match self.random.u8(..8) {
            0..=2 => self.write(&log),
            3 | 4 => {
                self.rig.rename(&log, &rotated);
                self.rig.append(&log, "");
                self.rotations.push(rotated);
            }
            5 => {
                self.rig.copy(&log, &rotated);
                if may_poll && self.random.bool() {
                    let pause = self.pause();
                    self.rig.poll_after(pause);
                }
                self.rig.resize(&log, 0);
                self.rotations.push(rotated);
            }
            6 if !self.rotations.is_empty() => {
                let rotation = self
                    .rotations
                    .swap_remove(self.random.usize(..self.rotations.len()));
                let ending = if self.random.bool() { "gz" } else { "zst" };
                self.rig
                    .compress(&rotation, &format!("{rotation}.{ending}"));
            }
            _ if self.logs.len() < 3 => {
                let log = format!("{}/a.log", self.logs.len());
                self.write(&log);
                self.logs.push(log);
            }
            _ => {}
        }
    }

    fn change_files_unseen(&mut self) {
        for _ in 0..self.random.usize(1..8) {
            self.change_files(false);
        }
    }

    fn restart(&mut self, meanwhile: fn(&mut Self)) {
        self.lost += self.rig.lost_bytes();
        let saved = self.rig.bookmark();
        self.rig.tailer.sources.clear();
        meanwhile(self);
        self.rig.start(Some(saved));
    }

    fn step(&mut self) {
        let pause = self.pause();
        match self.random.u8(..20) {
            0..=2 => self.write_in_two_halves(),
            3..=6 => self.change_files(true),
            7 | 8 => self.change_files_unseen(),
            9 | 10 => self.restart(Self::change_files_unseen),
            11 => self.kill(),
            12 if self.seed.is_multiple_of(2) => self.destroy(),
            13 => self
                .rig
                .reload(|watch| watch.exclude.push("nothing".to_owned())),
            14 => self
                .rig
                .catch_up_after(Duration::from_secs(self.random.u64(..100))),
            15 | 16 => self.go_on_with_a_replay(),
            _ => drop(self.rig.poll_after(pause)),
        }
    }

    fn write_in_two_halves(&mut self) {
        let log = self.some_log();
        let lines = self.new_lines();
        let (first, second) = lines.split_at(self.random.usize(..lines.len()));
        self.rig.append(&log, first);
        if self.random.bool() {
            let pause = self.pause();
            self.rig.poll_after(pause);
        }
        if self.random.u8(..8) == 0 {
            self.restart(|_| {});
        }
        self.rig.append(&log, second);
    }

    /// Goes back to the last save, as a crash does. What was given out after the last save is given
    /// out again.
    fn kill(&mut self) {
        self.lost += self.rig.lost_bytes();
        let saved = self.rig.bookmark();
        let counted = self.rig.read.len();
        self.change_files_unseen();
        self.rig.poll_after(SECOND);
        self.rig.read.truncate(counted);
        self.rig.start(Some(saved));
    }

    /// Deletes or empties a log. The tailer looks first, as lines that it has never seen cannot be
    /// counted even as lost.
    fn destroy(&mut self) {
        let log = self.some_log();
        self.rig.mark();
        if self.random.bool() {
            self.rig.delete(&log);
            self.rig.append(&log, "");
            self.has_deleted_unread = true;
        } else {
            self.read_all();
            self.rig.resize(&log, 0);
        }
        self.rig.mark();
        self.has_destroyed = true;
    }

    /// With few descriptors, some files wait until a deleted one is closed.
    fn read_all(&mut self) {
        for _ in 0..3 {
            self.rig.catch_up_after(DELETED_GRACE);
        }
    }

    /// Starts or continues a replay, of all that has been read, as for the store, or of what has
    /// been since an earlier point, as for a counter.
    fn go_on_with_a_replay(&mut self) {
        if let Some(Replaying { replay, given, .. }) = &mut self.replaying {
            replay.step(&mut |lines| keep(given, &lines));
            if self.random.bool() {
                self.finish_the_replay();
            }
            return;
        }
        let (replay, start) = match self
            .earlier
            .replace((self.rig.bookmark(), self.rig.read.len()))
        {
            Some((bookmark, read)) if self.random.bool() => {
                (self.rig.replay_since(&bookmark), read)
            }
            _ => (self.rig.replay_of_recent(EVERYTHING), 0),
        };
        self.replaying = Some(Replaying {
            replay,
            given: String::new(),
            expected: self.rig.read[start..].to_owned(),
        });
    }

    fn finish_the_replay(&mut self) {
        let Some(Replaying {
            replay,
            given,
            expected,
        }) = self.replaying.take()
        else {
            return;
        };
        let left = self.left_of(
            expected.split_inclusive('\n'),
            &(given + &finish(replay).text),
        );
        assert!(
            left == 0 || self.has_destroyed,
            "seed {}: a replay lacks {left} bytes",
            self.seed
        );
    }

    /// Returns how many bytes of the `expected` lines are not among those `given`, each of which
    /// must be expected and come once.
    fn left_of<'a>(&self, expected: impl Iterator<Item = &'a str>, given: &str) -> u64 {
        let mut left: HashSet<&str> = expected.collect();
        for line in given.split_inclusive('\n') {
            assert!(
                left.remove(line),
                "seed {}: `{line:.20}`, of {} bytes, is repeated or broken",
                self.seed,
                line.len()
            );
        }
        left.iter().map(|line| line.len() as u64).sum()
    }

    fn check(mut self) {
        self.finish_the_replay();
        self.read_all();
        let missing = self.left_of(self.written.iter().map(String::as_str), &self.rig.read);
        let lost = self.lost + self.rig.lost_bytes();
        assert_eq!(
            (missing, self.rig.stats().lag_bytes),
            (lost, 0),
            "seed {}",
            self.seed
        );
        assert!(
            missing == 0 || self.has_deleted_unread,
            "seed {}: only a deleted file may lose lines",
            self.seed
        );
    }
}

#[test]
fn every_line_comes_out_once_or_is_reported_lost() {
    for seed in 0..60 {
        let mut world = World::new(seed);
        for _ in 0..STEPS {
            world.step();
        }
        world.check();
    }
}
