//! The tailer's limits, and the decisions that need no disk.

use std::path::Path;
use std::time::Duration;

use crate::ingest::archive::has_archive_name;

/// What one file may give in one pass, so that a busy file starves no other.
pub(super) const TURN_BYTES: usize = 256 * 1024;
/// Deleted files that are still open pin disk space. Past this total for a watch, the oldest are given up.
pub(super) const MAX_DELETED_BYTES: u64 = 1 << 30;
/// An archive is unpacked to a temporary file, of this size at most.
pub(super) const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// How many closed files a watch remembers, in case they come back.
pub(super) const MAX_REMEMBERED: usize = 256;

const SCAN_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

/// A writer may go on using a rotated file until it is told to reopen.
pub(super) const RENAMED_GRACE: Duration = Duration::from_secs(30);
pub(super) const DELETED_GRACE: Duration = Duration::from_secs(5);
/// How long an unchanged file may lack its last newline before that line is given out.
pub(super) const UNFINISHED_LINE_WAIT: Duration = Duration::from_secs(10);
/// A writer that flushes whole blocks stops in mid-line until its next block is full, which can take far longer.
const MID_WRITE_WAIT: Duration = Duration::from_secs(600);
const WRITER_BLOCK_BYTES: u64 = 4096;
/// An archive that cannot be unpacked may still be being written, until it has not changed for this long.
pub(super) const UNFINISHED_ARCHIVE_WAIT: Duration = Duration::from_secs(60);
/// How long after a copy is complete its original may be truncated.
pub(super) const COPY_GRACE: Duration = Duration::from_secs(3);
const LONGEST_COPY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Whereabouts {
    Matched,
    /// It exists under a name that the globs do not match.
    Renamed,
    Deleted,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum AtEnd {
    Wait,
    GiveUnfinishedLine,
    Close,
}

/// What to do with a file that has been read to its end, `quiet` after it last changed. `is_mid_write` says that its
/// writer has plainly not finished the last line.
pub(super) fn at_end(whereabouts: Whereabouts, quiet: Duration, is_mid_write: bool) -> AtEnd {
    match whereabouts {
        Whereabouts::Deleted if quiet >= DELETED_GRACE => AtEnd::Close,
        Whereabouts::Renamed if quiet >= RENAMED_GRACE => AtEnd::Close,
        _ if quiet >= if is_mid_write { MID_WRITE_WAIT } else { UNFINISHED_LINE_WAIT } => AtEnd::GiveUnfinishedLine,
        _ => AtEnd::Wait,
    }
}

/// Whether a file of `len` bytes, which last grew by `growth`, is written in whole blocks.
pub(super) fn is_written_in_blocks(len: u64, growth: u64) -> bool {
    [len, growth].iter().any(|&bytes| bytes > 0 && bytes.is_multiple_of(WRITER_BLOCK_BYTES))
}

/// Whether a new file that repeats another may still prove to be its rotated copy, rather than a log of its own.
pub(super) fn may_yet_be_a_copy(age: Duration, quiet: Duration) -> bool {
    quiet < COPY_GRACE && age < LONGEST_COPY
}

/// Whether `copy` is named as a rotation of `original` would be: `a.log.1` or `a-20240305.log` for `a.log`.
pub(super) fn is_named_after(copy: &Path, original: &Path) -> bool {
    let (Some(name), Some(stem)) = (copy.file_name(), original.file_stem()) else { return false };
    let suffix = name.as_encoded_bytes().strip_prefix(stem.as_encoded_bytes());
    suffix.and_then(<[u8]>::first).is_some_and(|next| !next.is_ascii_alphanumeric())
        && Some(name) != original.file_name()
}

/// Whether `path` can hardly be anything but a rotation of `original`: `a.log.1` or `a.log-20240305.gz` for `a.log`.
pub(super) fn is_numbered_rotation(path: &Path, original: &Path) -> bool {
    let name = if has_archive_name(path) { path.file_stem() } else { path.file_name() };
    let (Some(name), Some(original)) = (name, original.file_name()) else { return false };
    matches!(name.as_encoded_bytes().strip_prefix(original.as_encoded_bytes()), Some([b'.' | b'-' | b'_', number @ ..])
        if !number.is_empty() && number.iter().all(|byte| byte.is_ascii_digit() || b".-_T".contains(byte)))
}

/// A hint brings the scan forward, though not so far that a busy folder keeps it running.
pub(super) fn scan_is_due(since_last: Duration, hinted: bool, files: usize) -> bool {
    since_last
        >= if hinted { with_many_files(SHORTEST_PAUSE, files) } else { with_many_files(SCAN_INTERVAL, files / 4) }
}

/// Short while lines are coming, and longer the longer they have not.
pub(super) fn poll_interval(quiet: Duration, files: usize) -> Duration {
    (quiet / 4).clamp(SHORTEST_PAUSE, with_many_files(Duration::from_millis(100), files))
}

/// Each look costs a system call for each file, so many files are looked at less often.
fn with_many_files(pause: Duration, files: usize) -> Duration {
    pause * (1 + files / 100).min(10) as u32
}
