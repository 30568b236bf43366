use std::time::{Duration, SystemTime};

use super::{Rig, SECOND, backlog};
use crate::ingest::Cause;
use crate::ingest::follow::limits::{COPY_GRACE, RENAMED_GRACE};

/// Once `a.log` has given a line and a half, `meanwhile` happens with the tailer down.
#[track_caller]
fn check_restart(meanwhile: impl Fn(&mut Rig), expected: &str, lost: u64) {
    for glob in ["a.log", "a.log*"] {
        let mut rig = Rig::new(glob);
        rig.append("a.log", "first\nhal");
        rig.check("first\n");
        rig.restart(&meanwhile);
        rig.check(expected);
        assert_eq!(rig.lost_bytes(), lost, "{glob}");
        for pause in [COPY_GRACE, RENAMED_GRACE] {
            rig.restart(|_| {});
            rig.check("");
            rig.check_after(pause, "");
        }
    }
}

#[test]
fn a_file_is_finished_wherever_its_lines_have_gone() {
    let rotations: [fn(&Rig); 4] = [
        |rig| rig.rename("a.log", "a.log.1"),
        |rig| rig.rename("a.log", "unrelated"),
        |rig| rig.compress("a.log", "a.log.1.gz"),
        |rig| {
            rig.copy("a.log", "a.log.1");
            rig.resize("a.log", 0);
        },
    ];
    for rotate in rotations {
        let meanwhile = |rig: &mut Rig| {
            rig.append("a.log", "f\n");
            rotate(rig);
            rig.append("a.log", "a new line, longer than the old\n");
        };
        check_restart(meanwhile, "half\na new line, longer than the old\n", 0);
    }
}

#[test]
fn a_file_that_came_and_went_unseen_is_read() {
    let meanwhile = |rig: &mut Rig| {
        rig.append("a.log", "f\n");
        rig.rename("a.log", "a.log.2");
        // A file's time comes from a coarse clock, which may be behind the bookmark's.
        let later = SystemTime::now() + Duration::from_micros(1);
        rig.append("a.log.1", "unseen\n")
            .set_modified(later)
            .unwrap();
        rig.append("a.log", "new\n")
            .set_modified(later + SECOND)
            .unwrap();
    };
    check_restart(meanwhile, "half\nunseen\nnew\n", 0);
}

#[test]
fn a_file_that_only_begins_alike_is_read_from_its_start() {
    let meanwhile = |rig: &mut Rig| {
        rig.delete("a.log");
        rig.append("a.log", "first\nother\n");
    };
    check_restart(meanwhile, "first\nother\n", 3);
}

#[test]
fn start_at_end_applies_to_the_first_start_only() {
    let mut rig = Rig::with("*.log", |rig, watch| {
        watch.start_at_end = true;
        rig.append("a.log", "old\n");
    });
    rig.restart(|rig| {
        rig.append("a.log", "1\n");
        rig.append("b.log", "1\n");
    });
    rig.check("1\n1\n");
}

#[test]
fn a_file_that_edited_globs_leave_out_is_let_go() {
    let mut rig = Rig::with("*.log", |rig, _| drop(rig.append("a.log", "")));
    rig.restart(|rig| {
        rig.watch.exclude.push("a.log".to_owned());
        rig.append("a.log", "1\n");
    });
    rig.check("");
}

#[test]
fn more_files_than_descriptors_take_turns() {
    const FILES: usize = 2_000;
    let mut rig = Rig::new("*.log");
    rig.restart(|rig| rig.descriptors = 300);
    for round in 0..2 {
        for number in 0..FILES {
            rig.append(&format!("{number}.log"), "x\n");
        }
        if round == 1 {
            rig.rename("7.log", "7.rotated");
        }
        let mark = rig.mark();
        assert!(!rig.tailer.reached(&mark) && rig.stats().lag_bytes == 2 * FILES as u64);
        rig.check(&"x\n".repeat(FILES));
        assert!(rig.tailer.reached(&mark) && rig.tailer.files() <= 301);
    }
    rig.check_after(RENAMED_GRACE, "");
    assert_eq!(rig.stats().files, FILES - 1, "the renamed one is finished");
    rig.restart(|_| {});
    rig.check("");
}

#[test]
fn an_archive_that_was_half_read_is_finished() {
    let mut rig = Rig::new("*.zst");
    let lines = backlog(2);
    rig.append("a.zst", zstd::encode_all(lines.as_bytes(), 1).unwrap());
    assert!(rig.poll_after(SECOND) && !rig.read.is_empty());
    rig.restart(|_| {});
    rig.catch_up_after(SECOND);
    assert!(
        rig.read == lines,
        "{} of {} bytes",
        rig.read.len(),
        lines.len()
    );
}

#[test]
fn a_log_that_began_and_rotated_while_down_is_read_whole() {
    let mut rig = Rig::new("*/0.log");
    rig.restart(|rig| {
        rig.append("new/0.log.20270102-170000", "1\n");
        rig.compress("new/0.log.20270102-170000", "new/0.log.20270102-170000.gz");
        rig.append("new/0.log.20270102-170010", "2\n")
            .set_modified(SystemTime::now() + SECOND)
            .unwrap();
        rig.append("new/0.log", "3\n");
    });
    rig.check("1\n2\n3\n");
}

#[test]
fn rotations_from_before_the_first_start_are_not_read_even_once_they_are_compressed() {
    let mut rig = Rig::with("a.log", |rig, _| {
        rig.append("a.log.1", "old\n");
        rig.append("a.log", "1\n");
    });
    rig.check("1\n");
    rig.restart(|rig| {
        rig.compress("a.log.1", "a.log.2.gz");
        rig.rename("a.log", "a.log.1");
        rig.append("a.log", "2\n");
    });
    rig.check("2\n");
}

#[test]
fn a_live_log_that_is_emptied_while_down_may_have_lost_lines() {
    let mut rig = Rig::with("a.log", |rig, _| drop(rig.append("a.log", "1\n")));
    rig.check("1\n");
    rig.restart(|rig| rig.resize("a.log", 0));
    rig.check("");
    assert_eq!(rig.tailer.gaps()[0][0].cause, Cause::Vanished);
}
