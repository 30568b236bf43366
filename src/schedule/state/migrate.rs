//! Turns a state of format 1 into one of format 2.

use std::ffi::OsString;
use std::time::SystemTime;

use super::format_1::{self, Kind};
use super::format_2::{
    Bookmark, Cause, Contents, Counter, Discovery, Entry, FileState, Gap, Record, Series, Stat,
    State, Stretch,
};
use crate::ingest::follow::FILE_TIME_SLACK;

pub fn from_format_1(old: format_1::State) -> State {
    let mut serials = 1..;
    let mut bookmarks = Vec::new();
    for (source, bookmark) in old.bookmarks {
        let known_by_id = records_of_ids(&bookmark);
        let mut files: Vec<Record> = bookmark
            .files
            .into_iter()
            .map(|file| record(file, old.taken_at))
            .collect();
        files.extend(known_by_id);
        for (record, serial) in files.iter_mut().zip(&mut serials) {
            record.serial = serial;
        }
        let forgotten = bookmark.gone_until.map(|until| Gap {
            path: None,
            until,
            cause: Cause::NotRestored,
        });
        bookmarks.push(Bookmark {
            source,
            files,
            unread: Vec::new(),
            forgotten: forgotten.into_iter().collect(),
        });
    }
    // All queries shared one place, which is that of the bookmarks.
    let counters = vec![Counter {
        series: old.series.into_iter().map(series).collect(),
        lag: None,
    }];
    State {
        // Format 1 does not list old rotations, so only their times tell them from new ones, with
        // no slack.
        looked_at: vec![old.taken_at + FILE_TIME_SLACK; bookmarks.len()],
        contents: Contents {
            bookmarks,
            evicted_arrivals_until: None,
            counters,
        },
    }
}

/// Returns the files that format 1 knew by their ids alone. The first look finds out where they
/// are.
fn records_of_ids(bookmark: &format_1::Bookmark) -> Vec<Record> {
    let unopened = bookmark.start_offsets.iter();
    let unopened =
        unopened.map(|&(id, offset)| (id, FileState::Unknown(Discovery::AtFirstStart { offset })));
    let archives = bookmark.archives.iter().map(|&id| (id, FileState::Ignored));
    let unlisted = unopened
        .chain(archives)
        .filter(|(id, _)| bookmark.files.iter().all(|file| file.id != *id));
    unlisted
        .map(|(id, state)| Record {
            id: Some(id),
            state,
            ..Record::default()
        })
        .collect()
}

fn record(old: format_1::Record, taken_at: SystemTime) -> Record {
    let saved_at = taken_at
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
        .as_millis() as i64;
    let offset = old.position.offset;
    // Times of arrival were not saved, apart from that of the last line with no time of its own.
    let stretch = |(end, newest)| Stretch {
        end,
        first_arrival: 0,
        last_arrival: old.newest_untimed.unwrap_or(saved_at),
        newest,
        has_untimed: old.newest_untimed.is_some(),
    };
    let landmarks = old
        .landmarks
        .iter()
        .map(|&(end, newest)| (end.min(offset), Some(newest)));
    let last = (offset > old.start).then_some((offset, old.newest));
    let was_caught_up = offset == old.len && old.kind != Kind::Newcomer;
    let stat = Stat {
        len: old.len,
        modified: old.caught_up_with,
    };
    Record {
        serial: 0,
        state: if old.kind == Kind::Newcomer {
            FileState::Unknown(Discovery::Matched)
        } else {
            FileState::Followed
        },
        // A copy's own path was saved in the place of its log's.
        log: if old.kind == Kind::Copy {
            OsString::from(&old.path)
        } else {
            old.real_path.clone()
        },
        location: old.real_path,
        path: old.path,
        id: Some(old.id),
        // Whether the globs matched it was not saved, so it is taken to have been live.
        was_matched: old.kind != Kind::Copy,
        checked: was_caught_up.then_some(stat),
        len: old.len,
        looks: 0,
        position: old.position,
        held: old.held,
        start: old.start,
        inherited: None,
        ends_in_mid_line: false,
        stretches: landmarks.chain(last).map(stretch).collect(),
    }
}

fn series(old: format_1::Series) -> Series {
    let mut overflow = Vec::new();
    if let Some(value) = old.overflow {
        // The one overflow series had no labels.
        let labels = vec![String::new(); old.definition.labels.len()];
        overflow.push(Entry { labels, value });
    }
    let entries = old
        .entries
        .into_iter()
        .map(|(labels, value)| Entry { labels, value });
    Series {
        definition: old.definition,
        entries: entries.collect(),
        overflow,
    }
}
