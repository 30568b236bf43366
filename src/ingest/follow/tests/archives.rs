//! Archives that cannot be unpacked, or that take long to.

use std::time::Duration;

use super::{Rig, backlog, packed};
use crate::ingest::follow::FileFault;
use crate::ingest::follow::limits::{RENAMED_GRACE, UNFINISHED_ARCHIVE_WAIT};

const XZ: &[u8] = b"\xFD7zXZ\0 and so on";

fn with_a_line_read(glob: &str) -> Rig {
    let mut rig = Rig::with(glob, |rig, _| drop(rig.append("a.log", "first\n")));
    rig.check("first\n");
    rig
}

#[test]
fn the_whole_lines_of_an_archive_that_ends_early_are_read_and_the_rest_is_lost() {
    let mut rig = Rig::new("*.gz");
    let lines = backlog(1);
    let archive = packed("a.gz", lines.as_bytes());
    rig.append("a.gz", &archive[..archive.len() / 2]);
    rig.check("");
    assert_eq!(rig.lost_bytes(), 0, "it may still be being written");

    rig.catch_up_after(UNFINISHED_ARCHIVE_WAIT);
    assert!(
        !rig.read.is_empty() && lines.starts_with(&rig.read) && rig.read.len().is_multiple_of(128)
    );
    assert_eq!(rig.stats().lost_bytes.unreadable, archive.len() as u64 / 2);

    rig.append("a.gz", &archive[archive.len() / 2..]);
    rig.check(&lines);
}

#[test]
fn an_archive_with_a_bad_checksum_gives_no_lines_and_is_named_until_it_is_gone() {
    let mut rig = Rig::new("*.gz");
    let mut archive = packed("a.gz", b"1\n2\n");
    let checksum = archive.len() - 8;
    archive[checksum] ^= 1;
    rig.append("a.gz", &archive);
    rig.check("");
    assert_eq!(rig.stats().lost_bytes.unreadable, archive.len() as u64);
    let is_named = |rig: &Rig| {
        rig.tailer.faults()[0]
            .iter()
            .any(|fault| matches!(fault, FileFault::BrokenArchive { .. }))
    };

    rig.restart(|_| {});
    rig.check("");
    assert!(
        is_named(&rig) && rig.lost_bytes() == 0,
        "it is counted once"
    );
    rig.delete("a.gz");
    rig.check("");
    assert!(!is_named(&rig));
}

#[test]
fn a_log_that_went_into_a_damaged_archive_while_down_is_a_loss() {
    let whole = packed("a.gz", b"first\nunread\n");
    for glob in ["a.log", "a.log*"] {
        for (name, archive) in [
            ("a.log.1.gz", &whole[..12]),
            ("a.log.1.gz", &whole[..whole.len() - 4]),
            ("a.log.1.xz", XZ),
        ] {
            let mut rig = with_a_line_read(glob);
            rig.restart(|rig| {
                rig.delete("a.log");
                rig.append(name, archive)
                    .set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1))
                    .unwrap();
                rig.append("a.log", "");
            });
            rig.catch_up_after(Duration::ZERO);
            assert!(
                rig.lost_bytes() > 0 && !rig.read.contains("first"),
                "{glob} {name} {}",
                archive.len()
            );
        }
    }
}

#[test]
fn a_rotation_that_was_read_may_go_into_any_archive() {
    for glob in ["a.log", "a.log*"] {
        for pause in [Duration::ZERO, RENAMED_GRACE] {
            let mut rig = with_a_line_read(glob);
            rig.rename("a.log", "a.log.1");
            rig.append("a.log", "");
            rig.check("");
            rig.check_after(pause, "");
            rig.append("a.log.1.xz", XZ);
            rig.check("");
            rig.delete("a.log.1");
            rig.check("");
            assert_eq!(
                (rig.lost_bytes(), rig.tailer.gaps(), rig.tailer.faults()),
                (0, vec![vec![]], vec![vec![]]),
                "{glob}"
            );
        }
    }
}

#[test]
fn a_long_archive_holds_up_only_its_own_log() {
    for glob in ["*.log", "*.log*"] {
        let mut rig = Rig::new(glob);
        rig.append("a.log", backlog(1));
        rig.check(&backlog(1));
        rig.restart(|rig| {
            rig.unpack_budget = 10_000;
            rig.append("a.log", "unread\n");
            rig.compress("a.log", "a.log.1.gz");
            rig.append("a.log", "new\n");
            rig.append("b.log", "other\n");
        });
        let mark = rig.mark();
        // Measuring the archive takes some 26 polls, and getting to the unread line as many again.
        for _ in 0..40 {
            assert!(rig.poll_after(Duration::ZERO) && !rig.tailer.reached(&mark));
            assert_eq!(rig.read, "other\n", "{glob}");
        }
        rig.check("other\nunread\nnew\n");
        assert!(rig.tailer.reached(&mark));
        assert_eq!((rig.lost_bytes(), rig.tailer.gaps()), (0, vec![vec![]]));
    }
}

#[test]
fn a_mark_waits_for_an_archive_that_may_hold_unread_lines() {
    let mut rig = with_a_line_read("a.log");
    rig.restart(|rig| {
        rig.unpack_budget = 10_000;
        rig.append("a.log", backlog(1));
        rig.compress("a.log", "a.log.1.zst");
    });
    let mark = rig.mark();
    while !rig.tailer.reached(&mark) {
        assert!(rig.poll_after(Duration::ZERO));
    }
    assert!(rig.read == backlog(1));
}

#[test]
fn an_archive_that_is_written_over_while_it_is_measured_is_no_loss() {
    let mut rig = Rig::new("*.gz");
    rig.restart(|rig| rig.unpack_budget = 10_000);
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |lines| -> String {
        (0..lines)
            .map(|_| format!("{}\n", random.u128(..)))
            .collect()
    };
    rig.append("a.gz", packed("a.gz", noise(20_000).as_bytes()));
    assert!(rig.poll_after(Duration::ZERO) && rig.read.is_empty());
    let lines = noise(30_000);
    std::fs::write(rig.path("a.gz"), packed("a.gz", lines.as_bytes())).unwrap();
    rig.catch_up_after(Duration::ZERO);
    assert!(rig.read == lines && rig.lost_bytes() == 0);
}
