//! Reading lines again.

use std::sync::Arc;

use super::{Rig, backlog, keep};
use crate::ingest::follow::limits::{DELETED_GRACE, RENAMED_GRACE};
use crate::ingest::follow::{Bookmark, Offsets, RecentLines, Replay, WatchProgress};
use crate::ingest::{Cause, Multiline, MultilineRule};

pub(super) const EVERYTHING: RecentLines = RecentLines {
    arrived_since: i64::MIN,
    timed_since: i64::MIN,
};

impl Rig {
    pub(super) fn replay_of_recent(&self, recent: RecentLines) -> Replay {
        Replay::recent(
            recent,
            &[WatchProgress {
                framing: &self.watch.framing,
                bookmark: &self.bookmark(),
            }],
        )
    }

    pub(super) fn replay_since(&self, earlier: &Bookmark) -> Replay {
        Replay::since(
            &Offsets::of([earlier]),
            &[WatchProgress {
                framing: &self.watch.framing,
                bookmark: &self.bookmark(),
            }],
        )
    }
}

pub(super) struct Replayed {
    pub text: String,
    /// The time of the newest event that could not be read again.
    pub newest_missing: Option<i64>,
}

pub(super) fn finish(mut replay: Replay) -> Replayed {
    let mut text = String::new();
    while !replay.is_finished() {
        replay.step(&mut |lines| keep(&mut text, &lines));
    }
    let missing = replay
        .gaps()
        .remove(0)
        .into_iter()
        .filter(|gap| gap.cause == Cause::NotRestored);
    Replayed {
        text,
        newest_missing: missing.map(|gap| *gap.times.end()).max(),
    }
}

fn times_since(rig: &Rig, timed_since: i64) -> (Option<i64>, Vec<i64>) {
    let replayed = finish(rig.replay_of_recent(RecentLines {
        arrived_since: i64::MAX,
        timed_since,
    }));
    let times = replayed.text.lines().map(|line| line.parse().unwrap());
    (replayed.newest_missing, times.collect())
}

#[test]
fn recent_lines_are_read_again_and_what_is_gone_is_named() {
    let mut rig = Rig::with("a.log", |rig, _| drop(rig.append("a.log", backlog(8))));
    rig.check(&backlog(8));
    rig.rename("a.log", "a.log.1");
    rig.append("a.log", "20000\n");
    rig.check("20000\n");
    rig.check_after(RENAMED_GRACE, "");

    rig.restart(|rig| drop(rig.append("a.log", "20001\n")));
    let (missing, times) = times_since(&rig, 16_000);
    assert!(missing == Some(times[0] - 1) && (10_000..16_000).contains(&times[0]));
    assert_eq!(
        times,
        (times[0]..=16_384).chain([20_000]).collect::<Vec<_>>()
    );
    rig.check("20001\n");

    rig.delete("a.log.1");
    rig.check("");
    rig.check_after(DELETED_GRACE, "");
    rig.restart(|_| {});
    assert_eq!(
        times_since(&rig, 16_000),
        (Some(16_384), vec![20_000, 20_001])
    );
}

#[test]
fn a_file_that_is_rotated_during_a_replay_is_followed_into_its_copy() {
    let mut rig = Rig::with("a.log", |rig, _| drop(rig.append("a.log", backlog(2))));
    rig.check(&backlog(2));
    let mut replay = rig.replay_of_recent(EVERYTHING);
    let mut first = String::new();
    replay.step(&mut |lines| keep(&mut first, &lines));
    rig.copy("a.log", "a.log.1");
    rig.resize("a.log", 0);
    rig.append("a.log", "x".repeat(1 << 20));
    rig.compress("a.log.1", "a.log.1.zst");
    let rest = finish(replay);
    assert!(first + &rest.text == backlog(2) && rest.newest_missing.is_none());
}

#[test]
fn a_replay_gives_the_events_that_were_given_and_none_that_is_still_held() {
    let multiline = Multiline::new(MultilineRule::Java);
    let mut rig = Rig::with("a.log", |_, watch| {
        Arc::make_mut(&mut watch.framing).multiline = Some(multiline)
    });
    rig.append("a.log", "one\ntwo\n at x\n");
    rig.check("one\n");
    let middle = rig.bookmark();
    assert_eq!(finish(rig.replay_of_recent(EVERYTHING)).text, "one\n");

    rig.check("two\n at x\n");
    assert_eq!(
        finish(rig.replay_of_recent(EVERYTHING)).text,
        "one\ntwo\n at x\n"
    );
    assert_eq!(finish(rig.replay_since(&middle)).text, "two\n at x\n");
}

#[test]
fn a_line_that_was_joined_across_a_rotation_is_joined_again() {
    let record = |tag: &str, text: &str| format!("2026-01-01T00:00:00Z stdout {tag} {text}\n");
    let mut rig = Rig::with("0.log", |rig, _| {
        drop(rig.append("0.log", record("P", "one ")))
    });
    rig.check("");
    rig.rename("0.log", "0.log.20260101-000000");
    rig.append("0.log", record("F", "line"));
    rig.check("one line\n");
    assert_eq!(finish(rig.replay_of_recent(EVERYTHING)).text, "one line\n");
}
