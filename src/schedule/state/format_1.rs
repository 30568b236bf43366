//! State format 1, which version 0.1.0 wrote. It is released, so nothing here may change.

use std::ffi::OsString;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct State {
    pub taken_at: SystemTime,
    /// By the source's name.
    pub bookmarks: Vec<(String, Bookmark)>,
    pub series: Vec<Series>,
}

#[derive(Deserialize)]
pub struct Bookmark {
    pub files: Vec<Record>,
    /// Files that had not been opened yet, and their sizes at a first start with `start_at: end`.
    pub start_offsets: Vec<(FileId, u64)>,
    /// Archives that needed no more reading.
    pub archives: Vec<FileId>,
    /// The time of the newest event that no file held any more.
    pub gone_until: Option<i64>,
}

#[derive(Deserialize)]
pub struct Record {
    pub id: FileId,
    pub path: String,
    pub real_path: OsString,
    pub kind: Kind,
    pub len: u64,
    /// The file's time of modification, as of the last time that it had no more to read.
    pub caught_up_with: Option<SystemTime>,
    pub position: Position,
    pub held: Held,
    /// Where reading began.
    pub start: u64,
    /// Offsets, each with a time that no event which starts before it exceeds.
    pub landmarks: Vec<(u64, i64)>,
    /// The times of the newest event, and of the newest that had no time of its own.
    pub newest: Option<i64>,
    pub newest_untimed: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Kind {
    Log,
    /// Not read yet, because it may be a copy of another file.
    Newcomer,
    /// Read in the place of a truncated file.
    Copy,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
    pub created: Option<SystemTime>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

/// What had been read of a file, and had not become an event.
#[derive(Default, Serialize, Deserialize)]
pub struct Held {
    pub first_bytes: Vec<u8>,
    pub undecoded: Vec<u8>,
    pub partial_line: Vec<u8>,
    pub is_skipping: bool,
    pub was_given_early: bool,
    pub is_wrapped: bool,
    pub plain_lines: u8,
    pub csv_header: Option<Vec<u8>>,
    /// For standard output and standard error: the parts so far of a line, and the lines so far of
    /// an event.
    pub parts: [Pending; 2],
    pub events: [Pending; 2],
}

#[derive(Default, Serialize, Deserialize)]
pub struct Pending {
    pub text: Vec<u8>,
    pub time: Option<i64>,
    pub last_time: Option<i64>,
    pub lines: u64,
    pub stage: Stage,
    pub is_cut: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Message,
    Frames,
    Ended,
}

#[derive(Deserialize)]
pub struct Series {
    pub definition: Definition,
    pub entries: Vec<(Vec<String>, Value)>,
    pub overflow: Option<Value>,
}

#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub metric: String,
    pub query: String,
    pub value: Option<String>,
    pub scale: f64,
    pub labels: Vec<(String, String)>,
    pub buckets: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub enum Value {
    Number(f64),
    Histogram { counts: Vec<u64>, sum: f64 },
}
