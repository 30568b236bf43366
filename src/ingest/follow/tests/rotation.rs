use std::io::Write;

use super::{Rig, SECOND, backlog};
use crate::ingest::follow::limits::{COPY_GRACE, DELETED_GRACE, MAX_DELETED_BYTES, RENAMED_GRACE};

/// Runs `test` with a glob that misses rotated files and with one that matches them, once `a.log`
/// has given a line.
fn with_either_glob(test: impl Fn(&mut Rig)) {
    for glob in ["a.log", "a.log*"] {
        let mut rig = Rig::new(glob);
        rig.append("a.log", "first\n");
        rig.check("first\n");
        test(&mut rig);
        rig.check_after(COPY_GRACE, "");
        rig.check_after(RENAMED_GRACE, "");
    }
}

#[test]
fn a_renamed_file_is_followed_while_its_writer_goes_on() {
    with_either_glob(|rig| {
        let mut old = rig.append("a.log", "unread\n");
        rig.check_after(RENAMED_GRACE * 2, "unread\n");
        rig.check_after(RENAMED_GRACE * 2, "");
        rig.rename("a.log", "a.log.1");
        rig.append("a.log", "first\n");
        rig.check("first\n");
        old.write_all(b"late\n").unwrap();
        rig.check("late\n");
    });
}

#[test]
fn rotated_files_are_finished_oldest_first() {
    with_either_glob(|rig| {
        for number in 1..=2 {
            rig.append("a.log", backlog(2));
            rig.poll_after(SECOND);
            rig.rename("a.log", &format!("a.log.{number}"));
        }
        rig.append("a.log", "newest\n");
        rig.check(&(backlog(2).repeat(2) + "newest\n"));
    });
}

#[test]
fn a_file_that_comes_back_is_not_read_again() {
    with_either_glob(|rig| {
        rig.rename("a.log", "away");
        rig.check("");
        rig.check_after(RENAMED_GRACE, "");
        assert_eq!(rig.stats().files, 0);
        rig.rename("away", "a.log");
        rig.append("a.log", "second\n");
        rig.check("second\n");
    });
}

#[test]
fn truncation_shows_even_if_the_file_has_regrown() {
    with_either_glob(|rig| {
        for content in ["1\n", "longer than before\n"] {
            rig.resize("a.log", 0);
            rig.append("a.log", content);
            rig.check(content);
        }
    });
}

#[test]
fn the_hole_that_a_writer_leaves_after_truncation_is_skipped() {
    with_either_glob(|rig| {
        rig.resize("a.log", 0);
        rig.resize("a.log", 3 << 20);
        rig.append("a.log", "after\n");
        rig.check("after\n");
    });
}

#[test]
fn unread_lines_are_taken_from_the_copy() {
    with_either_glob(|rig| {
        rig.append("a.log", "hal");
        rig.check("");
        rig.append("a.log", "f\nunread\n");
        rig.copy("a.log", "a.log.1");
        rig.resize("a.log", 0);
        rig.append("a.log", "new\n");
        rig.check("half\nunread\nnew\n");
    });
}

#[test]
fn a_copy_that_is_seen_before_the_truncation_is_not_read_twice() {
    with_either_glob(|rig| {
        rig.append("a.log.1", "fir");
        rig.check("");
        rig.append("a.log.1", "st\n");
        rig.append("a.log", "after the copy\n");
        rig.check("after the copy\n");
        rig.resize("a.log", 0);
        rig.check("");
    });
}

#[test]
fn a_copy_of_a_deleted_file_is_not_read_twice() {
    with_either_glob(|rig| {
        rig.copy("a.log", "a.log.1");
        rig.delete("a.log");
        rig.check("");
    });
}

#[test]
fn files_that_only_look_alike_are_each_read() {
    let mut rig = Rig::new("*");
    let header = "header\n".repeat(200);
    for (name, line) in [("a.log", "1\n"), ("b.log", "1\n"), ("a.other.log", "2\n")] {
        rig.append(name, header.clone() + line);
        rig.check(&(header.clone() + line));
    }
    rig.copy("a.log", "a.twin.log");
    rig.check("");
    rig.check_after(COPY_GRACE, &(header + "1\n"));
}

#[test]
fn a_deleted_file_is_finished_and_closed() {
    with_either_glob(|rig| {
        rig.append("a.log", "no newline");
        rig.delete("a.log");
        rig.check("");
        rig.check_after(DELETED_GRACE, "no newline\n");
        assert_eq!(rig.stats().files, 0);
        rig.append("a.log", "first\nno newline\n");
        rig.check("first\nno newline\n");
    });
}

#[test]
fn what_cannot_be_read_is_counted() {
    let mut rig = Rig::new("a.log");
    rig.append("a.log", backlog(1));
    rig.poll_after(SECOND);
    rig.resize("a.log", 0);
    rig.catch_up_after(SECOND);
    assert_eq!(rig.stats().lost_bytes.truncated, 128);

    rig.resize("a.log", MAX_DELETED_BYTES * 2);
    rig.delete("a.log");
    rig.catch_up_after(SECOND);
    assert!(rig.stats().lost_bytes.deleted > MAX_DELETED_BYTES);
    assert_eq!(rig.stats().files, 0);
}

#[test]
fn a_line_that_the_runtime_split_is_joined_across_a_rotation() {
    let record = |tag: &str, text: &str| format!("2026-01-01T00:00:00Z stdout {tag} {text}\n");
    for ends_in_the_old_file in [false, true] {
        let mut rig = Rig::new("0.log");
        let mut old = rig.append("0.log", record("P", "one "));
        rig.check("");
        rig.rename("0.log", "0.log.20260101-000000");
        let mut new = rig.append("0.log", "");
        rig.check("");
        let ender = if ends_in_the_old_file {
            &mut old
        } else {
            &mut new
        };
        ender.write_all(record("F", "line").as_bytes()).unwrap();
        new.write_all(record("F", "next").as_bytes()).unwrap();
        rig.check("one line\nnext\n");
        rig.check_after(RENAMED_GRACE * 2, "");
    }
}

#[test]
fn generations_that_come_and_go_between_two_looks_are_read() {
    let rotations: [fn(&Rig, &str); 3] = [
        |rig, name| rig.rename("a.log", name),
        |rig, name| rig.compress("a.log", &format!("{name}.gz")),
        |rig, name| {
            rig.copy("a.log", name);
            rig.resize("a.log", 0);
        },
    ];
    for rotate in rotations {
        with_either_glob(|rig| {
            for number in 1..=3 {
                rig.append("a.log", format!("{number}\n"));
                rotate(rig, &format!("a.log.{number}"));
            }
            rig.append("a.log", "4\n");
            rig.catch_up_after(SECOND);
            let mut lines: Vec<String> = std::mem::take(&mut rig.read)
                .lines()
                .map(str::to_owned)
                .collect();
            lines.sort();
            assert_eq!((lines.concat(), rig.lost_bytes()), ("1234".to_owned(), 0));
        });
    }
}

#[test]
fn an_empty_log_that_is_filled_and_copytruncated_between_two_looks_loses_nothing() {
    let mut rig = Rig::with("a.log", |rig, _| drop(rig.append("a.log", "")));
    rig.check("");
    rig.append("a.log", "1\n");
    rig.copy("a.log", "a.log.1");
    rig.resize("a.log", 0);
    rig.append("a.log", "2\n");
    rig.check("1\n2\n");
}

#[test]
fn generations_with_the_same_lines_are_each_read() {
    with_either_glob(|rig| {
        for name in ["a.log.2", "a.log.1"] {
            rig.rename("a.log", name);
            rig.append("a.log", "first\n");
            // Two files are told apart by their times of creation, which come from a coarse clock.
            while rig
                .append("clock", "x")
                .metadata()
                .unwrap()
                .modified()
                .unwrap()
                <= modified(rig, "a.log")
            {}
        }
        rig.delete("clock");
        rig.check("first\nfirst\n");
    });
}

fn modified(rig: &Rig, name: &str) -> std::time::SystemTime {
    rig.path(name).metadata().unwrap().modified().unwrap()
}

#[test]
fn a_copy_that_is_written_over_the_last_one_is_not_read_twice() {
    with_either_glob(|rig| {
        for line in ["second\n", "the third\n"] {
            rig.copy("a.log", "a.log.1");
            rig.check("");
            rig.resize("a.log", 0);
            rig.append("a.log", line);
            rig.check(line);
        }
    });
}

#[test]
fn a_numbered_file_that_appears_while_the_log_goes_on_is_no_rotation() {
    let mut rig = Rig::with("a.log", |rig, _| drop(rig.append("a.log", "1\n")));
    rig.check("1\n");
    rig.check("");
    rig.check("");
    rig.append("a.log.4711", "another process\n");
    rig.check("");
    rig.rename("a.log", "a.log.1");
    rig.append("a.log", "2\n");
    rig.append("a.log.4711", "goes on\n");
    rig.check("2\n");
}

#[test]
fn a_rotated_file_that_is_written_to_much_later_is_read() {
    with_either_glob(|rig| {
        rig.rename("a.log", "a.log.1");
        rig.check("");
        rig.check_after(RENAMED_GRACE, "");
        rig.append("a.log.1", "late\n");
        rig.check("late\n");
    });
}
