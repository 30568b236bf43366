//! Lookup files: CSV or JSON tables in one folder, read again when they change.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::format::csv::{delimiter, holds_no_data};
use crate::column::{Column, Texts};
use crate::engine::{LookupError, Lookups, NamedColumns};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// Rows times columns, for JSON, whose rows may each bring new columns.
const MAX_CELLS: usize = 32 << 20;
/// New content must stay this long before it replaces content that is in use.
const SETTLE_TIME: Duration = Duration::from_millis(250);

pub struct LookupFolder {
    folder: Mutex<Option<PathBuf>>,
    /// A file stays in memory only while some query's plan holds it.
    loaded: Mutex<HashMap<PathBuf, (Version, Weak<NamedColumns>)>>,
}

/// Changes whenever the content does. The inode's own time also moves when a writer puts the old
/// `mtime` back.
type Version = (u64, u64, i64, i64);

fn version(file: &Metadata) -> Version {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

impl LookupFolder {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            loaded: Mutex::default(),
        }
    }

    pub fn move_to(&self, folder: Option<PathBuf>) {
        *self.folder.lock() = folder;
    }

    fn read(
        &self,
        folder: &Path,
        name: &str,
    ) -> Result<Arc<NamedColumns>, Box<dyn std::error::Error + Send + Sync>> {
        // Links are followed, as a mounted ConfigMap needs, but not out of the folder.
        let (folder, path) = (folder.canonicalize()?, folder.join(name).canonicalize()?);
        let file = path.metadata()?;
        if !path.starts_with(folder) {
            return Err("it is outside the `lookups` folder".into());
        } else if !file.is_file() || file.len() > MAX_FILE_BYTES {
            return Err(
                format!("it must be a file of at most {} MiB", MAX_FILE_BYTES >> 20).into(),
            );
        }
        let loaded = self.loaded.lock();
        if let Some(columns) = loaded
            .get(&path)
            .filter(|(known, _)| *known == version(&file))
            .and_then(|(_, held)| held.upgrade())
        {
            return Ok(columns);
        }
        let is_an_update = loaded
            .get(&path)
            .is_some_and(|(_, held)| held.strong_count() > 0);
        drop(loaded);
        // The first half of a file that is being written may be a valid table.
        let age = file
            .modified()
            .ok()
            .and_then(|time| time.elapsed().ok())
            .unwrap_or(SETTLE_TIME);
        if is_an_update && age < SETTLE_TIME {
            std::thread::sleep(SETTLE_TIME - age);
        }
        let bytes = fs::read(&path)?;
        if is_an_update && version(&path.metadata()?) != version(&file) {
            return Err("it is still being written".into());
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err("it is not UTF-8: save it with that encoding".into());
        }
        let columns = Arc::new(if name.to_lowercase().ends_with(".json") {
            from_json(&text)?
        } else {
            from_csv(&text)?
        });
        let mut loaded = self.loaded.lock();
        loaded.retain(|_, (_, held)| held.strong_count() > 0);
        loaded.insert(path, (version(&file), Arc::downgrade(&columns)));
        Ok(columns)
    }
}

impl Lookups for LookupFolder {
    fn load(&self, name: &str) -> Result<Arc<NamedColumns>, LookupError> {
        let Some(folder) = self.folder.lock().clone() else {
            return Err(LookupError::NoFolder {
                name: name.to_owned(),
            });
        };
        self.read(&folder, name)
            .map_err(|cause| LookupError::Unreadable {
                name: name.to_owned(),
                cause,
            })
    }
}

fn from_csv(text: &str) -> Result<NamedColumns, Box<dyn std::error::Error + Send + Sync>> {
    let start: usize = text
        .split_inclusive(['\r', '\n'])
        .take_while(|line| holds_no_data(line.trim().as_bytes()))
        .map(str::len)
        .sum();
    let header = text[start..]
        .split(['\r', '\n'])
        .next()
        .unwrap_or_default()
        .as_bytes();
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter(header));
    let mut records = reader.from_reader(&text.as_bytes()[start..]).into_records();
    // Spreadsheets write a row of commas for an empty one, and pad rows with empty cells.
    let filled = |record: &csv::StringRecord| {
        record.len()
            - record
                .iter()
                .rev()
                .take_while(|cell| cell.is_empty())
                .count()
    };
    let mut next = || {
        records
            .find(|record| !record.as_ref().is_ok_and(|record| filled(record) == 0))
            .transpose()
    };
    let header = next()?.unwrap_or_default();
    let mut columns = vec![(Texts::default(), Vec::new()); filled(&header)];
    while let Some(record) = next()? {
        if filled(&record) > columns.len() {
            let line = record.position().map_or(0, csv::Position::line)
                + text[..start].matches('\n').count() as u64;
            return Err(format!(
                "line {line} has {} values, but the header names only {}: remove any title above \
                 it",
                filled(&record),
                columns.len()
            )
            .into());
        }
        for (index, (texts, codes)) in columns.iter_mut().enumerate() {
            codes.push(
                record
                    .get(index)
                    .map_or(0, |cell| texts.push(cell.as_bytes())),
            );
        }
    }
    let named = header
        .iter()
        .zip(columns)
        .filter(|(name, _)| !name.is_empty());
    Ok(named
        .map(|(name, (texts, codes))| (name.into(), Column::from_texts(texts, codes)))
        .collect())
}

/// An array of flat objects; or an object of them, whose keys become a column that serves as any
/// key.
fn from_json(text: &str) -> Result<NamedColumns, Box<dyn std::error::Error + Send + Sync>> {
    type Object<'a> = IndexMap<String, &'a RawValue>;
    // Anything but a string keeps its spelling.
    let cells = |object: Object| -> IndexMap<String, String> {
        let text = |value: &RawValue| {
            serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
        };
        object
            .into_iter()
            .map(|(name, value)| (name, text(value)))
            .collect()
    };
    let rows: Vec<_> = if text.trim_start().starts_with('[') {
        serde_json::from_str::<Vec<Object>>(text)?
            .into_iter()
            .map(cells)
            .collect()
    } else {
        let keyed = |(key, object)| {
            [(crate::engine::KEY_COLUMN.to_owned(), key)]
                .into_iter()
                .chain(cells(object))
                .collect()
        };
        serde_json::from_str::<IndexMap<String, Object>>(text)?
            .into_iter()
            .map(keyed)
            .collect()
    };
    let names: indexmap::IndexSet<&String> = rows.iter().flat_map(IndexMap::keys).collect();
    if names.len() * rows.len() > MAX_CELLS {
        return Err(format!("its rows times its columns are more than {MAX_CELLS}").into());
    }
    Ok(names
        .into_iter()
        .map(|name| {
            (
                name.as_str().into(),
                Column::from_options(rows.iter().map(|row| row.get(name))),
            )
        })
        .collect())
}
