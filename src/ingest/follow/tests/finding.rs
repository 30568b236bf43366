use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::time::Duration;

use super::{Rig, SECOND, backlog};
use crate::ingest::follow::limits::{RENAMED_GRACE, TURN_BYTES, UNFINISHED_LINE_WAIT};
use crate::ingest::follow::{Tailer, Watch};
use crate::ingest::{Cause, Multiline, MultilineRule};

#[test]
fn globs_and_exclusions() {
    let mut rig = Rig::with("*/**/*.{log,txt}", |rig, watch| {
        watch.exclude = vec![
            "skip*".to_owned(),
            rig.path("b/**").to_str().unwrap().to_owned(),
        ];
    });
    rig.check("");
    for (name, read) in [
        ("a/1.log", true),
        ("a/x/y/2.txt", true),
        ("3.log", false),
        ("a/4.out", false),
        ("a/x/skip.log", false),
        ("b/x/5.log", false),
        ("a/folder.log/6", false),
    ] {
        rig.append(name, "x\n");
        rig.check(if read { "x\n" } else { "" });
    }
}

#[test]
fn a_bad_glob_is_named() {
    let watch = Watch {
        paths: vec!["/a/[b".to_owned()],
        exclude: Vec::new(),
        start_at_end: false,
        framing: Arc::default(),
    };
    assert!(
        Tailer::new(vec![watch.into()], 1).is_err_and(|error| error.to_string().contains("/a/[b"))
    );
}

#[test]
fn start_at_end_applies_only_at_the_start() {
    let mut rig = Rig::with("*.log", |rig, watch| {
        watch.start_at_end = true;
        rig.append("a.log", "old\nhalf");
        rig.append("wide.log", b"\xFF\xFEa\0\n\0");
    });
    rig.append("a.log", " a line\nnew\n");
    rig.check("new\n");
    rig.append("wide.log", b"b\0\n\0");
    rig.append("b.log", "whole\n");
    rig.check("b\nwhole\n");
}

#[test]
fn links_are_followed_and_a_file_is_read_once() {
    let mut rig = Rig::new("**/*.log");
    symlink(rig.folder.path(), rig.path("circle")).unwrap();
    symlink(rig.path("real/a"), rig.path("a.log")).unwrap();
    symlink(rig.path("real/a"), rig.path("again.log")).unwrap();
    rig.check("");
    rig.append("real/a", "1\n");
    rig.check("1\n");
    rig.rename("real/a", "real/a.1");
    rig.append("real/a", "2\n");
    rig.check("2\n");
}

#[test]
fn a_path_that_fails_is_tried_again() {
    let mut rig = Rig::new("a.log");
    symlink(rig.path("a.log"), rig.path("a.log")).unwrap();
    rig.check("");
    rig.delete("a.log");
    rig.append("a.log", "1\n");
    rig.check("1\n");
}

#[test]
fn archives_are_read_once_unless_they_are_rotations() {
    let mut rig = Rig::new("*");
    let packed = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    rig.append("a.log", "live\n");
    rig.check("live\n");
    rig.append("a.log.1.zst", packed("live\n"));
    let other = packed("other\n");
    rig.append("other.zst", &other[..8]);
    rig.check("");
    rig.append("other.zst", &other[8..]);
    rig.check("other\n");
    rig.delete("a.log");
    for _ in 0..2 {
        rig.restart(|_| {});
        rig.check("");
        rig.check_after(RENAMED_GRACE, "");
    }
    assert_eq!(rig.stats(), Default::default());
}

#[test]
fn an_archive_under_another_name_gives_no_events() {
    let mut rig = Rig::new("*");
    rig.append("a.log.2.tmp", b"\x1F\x8B by content\n");
    rig.check("");
    rig.append("a.log.2.tmp", "more\n");
    rig.check("");
    assert_eq!(rig.stats().lag_bytes, 0);
}

#[test]
fn a_line_waits_for_its_newline() {
    let mut rig = Rig::new("a.log");
    rig.append("a.log", "1\nhal");
    rig.check("1\n");
    rig.check_after(UNFINISHED_LINE_WAIT - SECOND, "");
    rig.append("a.log", "f\nlast");
    rig.check("half\n");
    rig.check_after(UNFINISHED_LINE_WAIT, "last\n");

    // What follows belongs to the line that has been counted.
    rig.append("a.log", " words\nnext\n");
    rig.check("next\n");
    assert_eq!(rig.stats().truncated_events, 1);
}

#[test]
fn a_line_that_is_plainly_unfinished_waits_through_pauses_and_restarts() {
    for start in ["x".repeat(4096), r#"{"a":"#.to_owned()] {
        let mut rig = Rig::new("a.log");
        rig.append("a.log", &start);
        rig.check("");
        rig.check_after(UNFINISHED_LINE_WAIT * 6, "");
        rig.drain();
        rig.restart(|rig| drop(rig.append("a.log", "1}\n")));
        rig.check(&(start + "1}\n"));
    }
}

#[test]
fn long_lines_are_counted() {
    let mut rig = Rig::with("a.log", |_, watch| {
        Arc::make_mut(&mut watch.framing).max_line = 3
    });
    rig.append("a.log", "12345\nab\n");
    rig.check("123\nab\n");
    assert_eq!(rig.stats().truncated_events, 1);
}

#[test]
fn a_busy_file_starves_no_other() {
    let mut rig = Rig::new("*.log");
    rig.append("busy.log", backlog(2));
    rig.append("quiet.log", "quiet\n");
    assert!(rig.poll_after(SECOND));
    assert!(rig.read.contains("quiet"));
    assert_eq!(rig.stats().lag_bytes, TURN_BYTES as u64 + 128);
}

#[test]
fn a_mark_is_reached_when_what_was_there_has_been_read() {
    let mut rig = Rig::new("a.log");
    rig.append("a.log", backlog(1));
    let mark = rig.mark();
    rig.append("a.log", backlog(2));
    for reached in [false, true] {
        assert!(rig.poll_after(SECOND));
        assert_eq!(rig.tailer.reached(&mark), reached);
    }
    rig.resize("a.log", 0);
    rig.append("a.log", "shorter\n");
    let mark = rig.mark();
    while !rig.tailer.reached(&mark) {
        rig.poll_after(SECOND);
    }
    assert!(rig.read.ends_with("shorter\n"));
}

#[test]
fn a_wake_is_kept_for_the_next_wait() {
    let rig = Rig::new("a.log");
    rig.tailer.waker().wake();
    assert!(rig.tailer.hints.sleep(Duration::ZERO));
    assert!(!rig.tailer.hints.sleep(Duration::ZERO));
}

#[test]
fn links_that_are_retargeted_or_dangle_lose_and_repeat_nothing() {
    for (link, suffix) in [("logs", ""), ("logs/a.log", "/a.log")] {
        let mut rig = Rig::new("logs/*.log");
        let point = |rig: &Rig, folder: &str| {
            std::fs::create_dir_all(rig.path(link).parent().unwrap()).unwrap();
            symlink(rig.path(&format!("{folder}{suffix}")), rig.path("new")).unwrap();
            rig.rename("new", link);
        };
        point(&rig, "one");
        rig.check("");
        rig.append("one/a.log", "1\n");
        rig.check("1\n");
        rig.append("one/a.log", "2\n");
        rig.append("two/a.log", "3\n");
        point(&rig, "two");
        rig.check("2\n3\n");
        point(&rig, "nowhere");
        rig.check("");
        rig.check_after(RENAMED_GRACE, "");
        rig.restart(|rig| {
            rig.append("two/a.log", "4\n");
            point(rig, "one");
        });
        rig.check("4\n");
    }
}

#[test]
fn a_file_that_cannot_be_reached_at_a_restart_goes_on_later() {
    let mut rig = Rig::new("logs/a.log");
    rig.append("logs/a.log", "1\n");
    rig.check("1\n");
    // Unlike a permission, a link to itself stops the root user too.
    rig.restart(|rig| {
        rig.append("logs/a.log", "2\n");
        rig.rename("logs", "away");
        symlink(rig.path("logs"), rig.path("logs")).unwrap();
    });
    rig.check("");
    let gaps = rig.tailer.gaps().remove(0);
    assert!(
        !gaps.is_empty()
            && gaps
                .iter()
                .all(|gap| matches!(gap.cause, Cause::Unreadable(_))),
        "{gaps:?}"
    );
    rig.delete("logs");
    rig.rename("away", "logs");
    rig.check("2\n");
    assert_eq!(rig.tailer.gaps(), [[]]);
}

#[test]
fn a_multiline_event_ends_when_its_file_is_idle() {
    let multiline = Multiline {
        timeout: SECOND * 3,
        ..Multiline::new(MultilineRule::Java)
    };
    let mut rig = Rig::with("a.log", |_, watch| {
        Arc::make_mut(&mut watch.framing).multiline = Some(multiline)
    });
    rig.append("a.log", "failed\n");
    for _ in 0..5 {
        rig.append("a.log", " at x\n".repeat(100));
        rig.check_after(SECOND * 2, "");
    }
    rig.restart(|_| {});
    rig.check("");
    rig.check_after(SECOND * 3, &format!("failed\n{}", " at x\n".repeat(500)));
}

#[test]
fn a_csv_file_that_is_read_from_its_end_has_its_header() {
    let mut rig = Rig::with("a.csv", |rig, watch| {
        watch.start_at_end = true;
        Arc::make_mut(&mut watch.framing).is_csv = true;
        rig.append("a.csv", "a,b\n1,2\n");
    });
    rig.append("a.csv", "3,4\n");
    rig.check("a,b\n3,4\n");
}

#[test]
fn polling_alone_finds_new_and_rotated_files() {
    let mut rig = Rig::new("*.log");
    rig.tailer.hints.go_deaf();
    rig.check("");
    rig.append("a.log", "one\n");
    rig.check_after(5 * SECOND, "one\n");
    rig.rename("a.log", "a.log.1");
    rig.append("a.log", "two\n");
    rig.check_after(5 * SECOND, "two\n");
}
