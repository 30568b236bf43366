//! Looks for a file's content in its real folder, where the globs may not reach.

use std::io::Read;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::file::{OpenFile, Opener};
use super::position::FileId;
use super::record::Record;
use super::rules;
use crate::ingest::archive::{decompressed, has_archive_name};

/// The files beside `original` that `is_wanted` picks by path and inode.
fn neighbours(original: &Path, is_wanted: impl Fn(&Path, u64) -> bool) -> Vec<(PathBuf, FileId, Option<SystemTime>)> {
    let entries = original.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
    let describe = |path: PathBuf| {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some((path, FileId::of(&metadata), metadata.modified().ok()))
    };
    entries.filter(|entry| is_wanted(&entry.path(), entry.ino())).filter_map(|entry| describe(entry.path())).collect()
}

/// The file itself, under whatever name it has now, if it still holds what was read.
pub(super) fn same_file(record: &Record, opener: &Opener) -> Option<OpenFile> {
    let original = record.real_path();
    let is_likely =
        |path: &Path, inode| inode == record.id.inode() || path == original || rules::is_named_after(path, original);
    let (path, ..) = neighbours(original, is_likely).into_iter().find(|(_, id, _)| id.was(record.id))?;
    opener.open(&path).ok().filter(|file| record.position.is_in(&file.handle).unwrap_or(false))
}

/// The newest copy or archive of the file that is named after it.
pub(super) fn copy(record: &Record, opener: &Opener, is_known: impl Fn(FileId) -> bool) -> Option<OpenFile> {
    let original = record.real_path();
    let mut candidates = neighbours(original, |path, _| rules::is_named_after(path, original));
    // An archive that is still being written has its source beside it.
    candidates.sort_by_key(|(path, _, modified)| (has_archive_name(path), std::cmp::Reverse(*modified)));
    candidates
        .into_iter()
        .filter(|(path, id, _)| !is_known(*id) && begins_with(path, &record.position.head))
        .filter_map(|(path, ..)| opener.open(&path).ok())
        .find(|other| other.is_copy_of(&record.position, record.caught_up_with))
}

/// Saves unpacking an archive of other lines.
fn begins_with(path: &Path, head: &[u8]) -> bool {
    let mut start = Vec::new();
    let content = std::fs::File::open(path).and_then(|file| decompressed(Box::new(file)));
    let read = content.and_then(|content| content.take(head.len() as u64).read_to_end(&mut start));
    read.is_ok_and(|len| len > 0) && head.starts_with(&start)
}

/// The files beside `original` that were written to after `time`, oldest first, less archives that are being made.
pub(super) fn written_since(original: &Path, time: SystemTime) -> Vec<(PathBuf, FileId)> {
    let mut found = neighbours(original, |path, _| !(has_archive_name(path) && path.with_extension("").exists()));
    found.retain(|(_, _, modified)| *modified > Some(time));
    found.sort_by_key(|(_, _, modified)| *modified);
    found.into_iter().map(|(path, id, _)| (path, id)).collect()
}
