//! What a restart must not forget: how far the files have been counted, and what that added up to.
//!
//! A state file is [`MAGIC`], the format's number, the body in `postcard`, and a CRC-32 of all
//! that. The body does not describe itself, so each format has types of its own, which nothing else
//! uses and which never change once released. A new format needs a module, a migration from the
//! last one, and a fixture in `tests/fixtures/state`.

mod convert;
mod folder;
mod format_1;
mod format_2;
mod migrate;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::folder::StateFolder;
use super::series::SavedSeries;
use crate::ingest::Source;
use crate::ingest::follow::{Bookmark, Offsets};

const MAGIC: &[u8] = b"tailspan state\n";
const FORMAT: u32 = 2;

#[derive(Clone, Debug, Default)]
pub struct SavedState {
    /// The point in the files just after some event, by the source's name.
    pub bookmarks: Vec<(String, Bookmark)>,
    /// The store held every event that had arrived after this time.
    pub evicted_arrivals_until: Option<i64>,
    pub counters: Vec<SavedCounter>,
}

/// What the events add up to for one query.
#[derive(Clone, Debug)]
pub struct SavedCounter {
    pub series: Vec<SavedSeries>,
    /// This is `None` if the query had counted all the events up to the bookmarks.
    pub lag: Option<Lag>,
}

/// How many events a query had yet to count, and where in the files they start.
#[derive(Clone, Debug)]
pub struct Lag {
    pub events: u64,
    pub offsets: Arc<Offsets>,
}

/// Returns, for each of `sources`, the index of the bookmark that it goes on from: that of its
/// name, else one whose name is gone and whose files it reads. A renamed source would otherwise
/// count every line again.
pub fn predecessors(sources: &[Source], bookmarks: &[(String, Bookmark)]) -> Vec<Option<usize>> {
    let mut orphans: Vec<usize> = Vec::new();
    for (index, (name, _)) in bookmarks.iter().enumerate() {
        if sources.iter().all(|source| source.name != *name) {
            orphans.push(index);
        }
    }
    let predecessor = |source: &Source| {
        if let Some(own) = bookmarks.iter().position(|(name, _)| *name == source.name) {
            return Some(own);
        }
        let found = orphans.iter().position(|&index| {
            let (_, bookmark) = &bookmarks[index];
            bookmark.shares_a_file_with(&source.watch)
        })?;
        Some(orphans.remove(found))
    };
    sources.iter().map(predecessor).collect()
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
enum Unreadable {
    #[error("it is damaged")]
    Damaged,
    #[error("it is in format {0}, and this version of tailspan reads formats up to {FORMAT}")]
    Format(u32),
}

struct Encoded {
    bytes: Vec<u8>,
    /// It differs where anything but the time of the last look does.
    digest: u64,
}

impl SavedState {
    fn encode(&self) -> postcard::Result<Encoded> {
        let format_2::State {
            looked_at,
            contents,
        } = self.into();
        let bytes = postcard::to_extend(&looked_at, [MAGIC, &FORMAT.to_le_bytes()].concat())?;
        let contents_start = bytes.len();
        // In `postcard`, a struct is its fields one after another.
        let mut bytes = postcard::to_extend(&contents, bytes)?;
        let digest = twox_hash::XxHash64::oneshot(0, &bytes[contents_start..]);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(Encoded { bytes, digest })
    }

    fn decode(bytes: &[u8]) -> Result<SavedState, Unreadable> {
        let (checked, checksum) = bytes.split_last_chunk().ok_or(Unreadable::Damaged)?;
        if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
            return Err(Unreadable::Damaged);
        }
        let after_magic = checked.strip_prefix(MAGIC).ok_or(Unreadable::Damaged)?;
        let (format, body) = after_magic.split_first_chunk().ok_or(Unreadable::Damaged)?;
        let saved: postcard::Result<format_2::State> = match u32::from_le_bytes(*format) {
            1 => postcard::from_bytes(body).map(migrate::from_format_1),
            FORMAT => postcard::from_bytes(body),
            other => return Err(Unreadable::Format(other)),
        };
        saved.map(SavedState::from).map_err(|_| Unreadable::Damaged)
    }
}
