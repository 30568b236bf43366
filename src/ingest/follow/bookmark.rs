//! How far the tailer has got, as plain data: enough to go on after a restart, or to read some
//! lines again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::Watch;
use super::decide::State;
use super::find::Finder;
use super::history::History;
use super::position::{FileId, Position, Stat};
use crate::ingest::{GapList, Held};

/// Names one run of text for as long as it is tracked, whichever file holds it. No two watches
/// share one.
pub type Serial = u64;

/// How far one watch has got.
#[derive(Clone, Debug)]
pub struct Bookmark {
    pub files: Vec<Record>,
    /// When the folders were last listed. A rotation that is older than this was there then.
    pub looked_at: SystemTime,
    /// Lines that were never read.
    pub unread: GapList,
    /// Lines that were read, and that no file holds any more.
    pub forgotten: GapList,
}

/// One run of text. It starts in a log file, and may move to a renamed file, a copy and an archive.
#[derive(Clone, Debug)]
pub struct Record {
    pub serial: Serial,
    pub state: State,
    /// The `@source` of its events.
    pub path: Arc<str>,
    /// The log that it belongs to, with links resolved. Rotations lie beside that, and are named
    /// after it.
    pub log: PathBuf,
    /// Where it was last seen.
    pub location: PathBuf,
    /// `None` once the file there is known to hold it no longer.
    pub id: Option<FileId>,
    /// Whether the globs matched it when it was last seen.
    pub was_matched: bool,
    /// The file as it was when it was last found to hold this text, and the text's length then.
    pub checked: Option<Stat>,
    pub len: u64,
    /// How many looks it has had since it was first found to hold any text, up to a few.
    pub looks: u8,
    pub position: Position,
    pub held: Held,
    pub history: History,
}

/// How far each run of text had been read at one moment. One that is not listed had not been begun.
#[derive(Clone, Debug, Default)]
pub struct Offsets(pub BTreeMap<Serial, (u64, Held)>);

impl Offsets {
    pub fn of<'a>(bookmarks: impl IntoIterator<Item = &'a Bookmark>) -> Self {
        let records = bookmarks.into_iter().flat_map(|bookmark| &bookmark.files);
        let begun = records.filter(|record| !record.history.stretches.is_empty());
        Self(
            begun
                .map(|record| (record.serial, (record.position.offset, record.held.clone())))
                .collect(),
        )
    }
}

impl Bookmark {
    /// Whether it has read any of the files that `watch` now matches.
    pub fn shares_a_file_with(&self, watch: &Watch) -> bool {
        let Ok(finder) = Finder::new(&watch.paths, &watch.exclude) else {
            return false;
        };
        let followed = self
            .files
            .iter()
            .filter(|record| matches!(record.state, State::Open | State::Closed));
        let ids: Vec<FileId> = followed
            .filter_map(|record| Some(record.id?.on_any_device()))
            .collect();
        finder
            .find()
            .files
            .iter()
            .any(|(_, metadata)| ids.contains(&FileId::of(metadata).on_any_device()))
    }
}
