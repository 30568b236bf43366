//! State format 2. It adds a state for each file, times of arrival, a place for each query, and
//! labelled overflow series. The types that they stand for say what the fields mean.

use std::ffi::OsString;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use super::format_1::{Definition, FileId, Held, Pending, Position, Stage, Value};

#[derive(Deserialize)]
pub struct State {
    /// For each bookmark, when its folders were last listed.
    pub looked_at: Vec<SystemTime>,
    pub contents: Contents,
}

#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub bookmarks: Vec<Bookmark>,
    pub evicted_arrivals_until: Option<i64>,
    pub counters: Vec<Counter>,
}

#[derive(Serialize, Deserialize)]
pub struct Bookmark {
    pub source: String,
    pub files: Vec<Record>,
    pub unread: Vec<Gap>,
    pub forgotten: Vec<Gap>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub serial: u64,
    pub state: FileState,
    pub path: String,
    pub log: OsString,
    pub location: OsString,
    pub id: Option<FileId>,
    pub was_matched: bool,
    pub checked: Option<Stat>,
    pub len: u64,
    pub looks: u8,
    pub position: Position,
    pub held: Held,
    pub start: u64,
    pub inherited: Option<Held>,
    pub ends_in_mid_line: bool,
    pub stretches: Vec<Stretch>,
}

#[derive(Serialize, Deserialize)]
pub struct Stat {
    pub len: u64,
    pub modified: Option<SystemTime>,
}

#[derive(Default, Serialize, Deserialize)]
pub enum FileState {
    Unknown(Discovery),
    #[default]
    Followed,
    Duplicate {
        of: u64,
        discovery: Discovery,
    },
    Ignored,
    Broken,
    Excluded,
    Missing(Loss),
    Gone,
}

#[derive(Serialize, Deserialize)]
pub enum Discovery {
    AtFirstStart { offset: u64 },
    Matched,
    Rotation,
    Neighbour,
}

#[derive(Serialize, Deserialize)]
pub enum Loss {
    Truncated,
    Deleted,
    Unreadable,
}

#[derive(Serialize, Deserialize)]
pub struct Stretch {
    pub end: u64,
    pub first_arrival: i64,
    pub last_arrival: i64,
    pub newest: Option<i64>,
    pub has_untimed: bool,
}

/// A gap that reaches back without limit.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub path: Option<String>,
    pub until: i64,
    pub cause: Cause,
}

#[derive(Serialize, Deserialize)]
pub enum Cause {
    Lost(Loss),
    Vanished,
    BeforeStart,
    NotRestored,
}

#[derive(Serialize, Deserialize)]
pub struct Counter {
    pub series: Vec<Series>,
    pub lag: Option<Lag>,
}

#[derive(Serialize, Deserialize)]
pub struct Lag {
    pub events: u64,
    pub offsets: Vec<FileOffset>,
}

#[derive(Serialize, Deserialize)]
pub struct FileOffset {
    pub serial: u64,
    pub offset: u64,
    pub held: Held,
}

#[derive(Serialize, Deserialize)]
pub struct Series {
    pub definition: Definition,
    pub entries: Vec<Entry>,
    pub overflow: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub labels: Vec<String>,
    pub value: Value,
}
