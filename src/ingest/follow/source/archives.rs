//! The `.gz` and `.zst` files that the globs match. Most are rotations of lines that have been read.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use super::Source;
use crate::ingest::archive::has_archive_name;
use crate::ingest::follow::file::Kind;
use crate::ingest::follow::position::FileId;
use crate::ingest::follow::rules;

impl Source {
    /// Opens the oldest that is neither read yet nor named after a known file, once the one before it is finished.
    pub(super) fn take_in_archives(&mut self, mut archives: Vec<(PathBuf, Metadata)>) -> Vec<(PathBuf, io::Error)> {
        archives.sort_by_key(|(_, metadata)| metadata.modified().ok());
        let (mut failures, dealt_with) = (Vec::new(), std::mem::take(&mut self.archives));
        self.archive_backlog = 0;
        for (path, metadata) in archives {
            let id = FileId::of(&metadata);
            let is_new = !dealt_with.contains(&id) && !dealt_with.iter().any(|&earlier| id.was(earlier));
            if is_new && !self.is_known(id) && !self.is_a_rotation(&path) {
                if self.files.iter().any(|file| has_archive_name(&file.real_path) && file.has_more()) {
                    self.archive_backlog += metadata.len();
                    continue;
                }
                match self.opener.open(&path) {
                    Ok(_) if metadata.len() == 0 => continue,
                    Ok(mut file) => {
                        file.kind = Kind::Log;
                        file.set_matched(false);
                        self.files.push(file);
                        self.newly_opened += 1;
                    }
                    Err(error) => {
                        failures.push((path, error));
                        let age = metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
                        if age < rules::UNFINISHED_ARCHIVE_WAIT {
                            continue;
                        }
                        self.counts.lost_bytes.unreadable += metadata.len();
                    }
                }
            }
            self.archives.insert(id);
        }
        failures
    }

    fn is_a_rotation(&self, archive: &Path) -> bool {
        let open = self.files.iter().flat_map(|file| [&*file.real_path, Path::new(&*file.path)]);
        let mut known = open.chain(self.closed.values().map(|closed| closed.record.real_path()));
        known.any(|original| !has_archive_name(original) && rules::is_named_after(archive, original))
    }
}
