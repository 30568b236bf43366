//! Reads a lookup file in JSON: an array of flat objects, or an object of them. The keys of the
//! outer object become a column that serves as any key.

use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use super::FileError;
use crate::column::Column;
use crate::engine::{KEY_COLUMN, NamedColumns};

/// Each row may bring new columns, so the rows times the columns are limited.
pub(super) const MAX_CELLS: usize = 32 << 20;

type Object<'a> = IndexMap<String, &'a RawValue>;
type JsonRow = IndexMap<String, String>;

pub(super) fn parse(text: &str) -> Result<NamedColumns, FileError> {
    let rows = rows_of(text)?;
    let names: IndexSet<&String> = rows.iter().flat_map(JsonRow::keys).collect();
    if names.len() * rows.len() > MAX_CELLS {
        return Err(FileError::TooManyCells);
    }
    let mut columns = Vec::new();
    for name in names {
        let values = rows.iter().map(|row| row.get(name));
        columns.push((name.as_str().into(), Column::from_options(values)));
    }
    Ok(columns)
}

fn rows_of(text: &str) -> serde_json::Result<Vec<JsonRow>> {
    if text.trim_start().starts_with('[') {
        let objects: Vec<Object> = serde_json::from_str(text)?;
        return Ok(objects
            .into_iter()
            .map(|object| cells(object).collect())
            .collect());
    }
    let objects: IndexMap<String, Object> = serde_json::from_str(text)?;
    let mut rows = Vec::new();
    for (key, object) in objects {
        let mut row = JsonRow::from([(KEY_COLUMN.to_owned(), key)]);
        row.extend(cells(object));
        rows.push(row);
    }
    Ok(rows)
}

/// A string is decoded, and any other value keeps its spelling.
fn cells(object: Object) -> impl Iterator<Item = (String, String)> {
    object.into_iter().map(|(name, value)| {
        let text = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
        (name, text)
    })
}
