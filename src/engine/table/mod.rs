//! Tables that steps look events up in: a subquery's rows, or a lookup file's.

mod collect;
mod index;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::collect::Collect;
pub use self::index::{Matches, Table};
use super::context::{Context, Fallible};
use super::plan::{IntervalRule, Pipeline};
use super::{Batch, ErrorKind, RunError};
use crate::lang::ast::Span;
use crate::store::{Column, Name};

/// A table's columns, which all have one length.
pub type Columns = Vec<(Name, Column)>;

/// Holds the keys of a file that has keys but no name for them. It stands in for whichever column a
/// step matches on.
pub const KEY_COLUMN: &str = "key";

/// Gives the engine lookup files, of which it knows nothing else.
pub trait Lookups: Send + Sync {
    /// The same `Arc` for as long as the file is unchanged. An error is the user's to fix.
    fn load(&self, name: &str) -> Result<Arc<Columns>, String>;
}

/// Where a run keeps one of its tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub usize);

pub(super) enum Origin {
    Subquery {
        pipeline: Pipeline,
        interval: IntervalRule,
        /// The name that `defineTable()` gives it.
        name: Option<String>,
    },
    /// One that `defineTable()` has made.
    Table(Slot),
    File(String),
}

impl Origin {
    pub fn file(&self) -> Option<&str> {
        if let Self::File(name) = self {
            Some(name)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matching {
    #[default]
    Exact,
    /// The table holds patterns with `*`.
    Glob,
    /// The table holds subnets, and the smallest wins.
    Cidr,
}

/// Which rows and columns a table keeps, and how it is searched.
#[derive(Clone, Default)]
pub struct Layout {
    /// With none, it can only be read whole.
    pub keys: Vec<Name>,
    /// Besides the keys. `None` keeps all.
    pub columns: Option<Vec<Name>>,
    pub matching: Matching,
    pub ignore_case: bool,
    /// The most rows that one event can match.
    pub rows_per_match: usize,
    /// Whether those are the last rows, the last first, rather than the first.
    pub last_wins: bool,
    /// The most rows to take from a subquery.
    pub limit: Option<usize>,
}

impl Layout {
    /// The keys and the columns, unless it keeps all.
    pub fn fields(&self) -> Option<Vec<Name>> {
        self.columns
            .as_ref()
            .map(|columns| [&self.keys[..], columns].concat())
    }
}

pub(super) struct TableSource {
    pub slot: Slot,
    pub origin: Origin,
    pub layout: Layout,
    pub span: Span,
    /// A scheduled query indexes a file again only when it has changed.
    of_file: Mutex<Option<Indexed>>,
}

struct Indexed {
    columns: Arc<Columns>,
    table: Arc<Table>,
    has_padding: bool,
    /// Why the file could not be used when it was last read, so that this is its last good content.
    fault: Option<String>,
}

impl TableSource {
    pub fn new(slot: Slot, origin: Origin, layout: Layout, span: Span) -> Self {
        Self {
            slot,
            origin,
            layout,
            span,
            of_file: Mutex::new(None),
        }
    }

    /// The file as it is now or, if that cannot be used, as it last could be.
    pub fn load(
        &self,
        name: &str,
        lookups: &dyn Lookups,
        context: &Context,
    ) -> Fallible<Arc<Table>> {
        let refreshed = self.refresh(lookups);
        let cached = self.of_file.lock();
        let Some(indexed) = &*cached else {
            return refreshed;
        };
        if indexed.has_padding {
            context.warn(format!(
                "the lookup file `{name}` has spaces around some values, and they count: remove \
                 them"
            ));
        }
        Ok(indexed.table.clone())
    }

    /// Reads the file again if it has changed. On an error, what was read before stays.
    pub fn refresh(&self, lookups: &dyn Lookups) -> Fallible<Arc<Table>> {
        let name = self.origin.file().unwrap_or_default();
        let columns = lookups.load(name).map_err(bad);
        let mut cached = self.of_file.lock();
        let indexed = columns.and_then(|columns| match &*cached {
            Some(known) if are_equal(&known.columns, &columns) => Ok(Indexed {
                columns,
                table: known.table.clone(),
                has_padding: known.has_padding,
                fault: None,
            }),
            // A file is empty for a moment while it is written again.
            Some(_) if columns.is_empty() && !name.ends_with(".json") => Err(bad(format!(
                "the lookup file `{name}` is empty, without even a header"
            ))),
            _ => {
                let table = self.index(name, &columns)?.into();
                Ok(Indexed {
                    table,
                    has_padding: has_padding(&columns),
                    columns,
                    fault: None,
                })
            }
        });
        match indexed {
            Ok(indexed) => Ok(cached.insert(indexed).table.clone()),
            Err(error) => {
                if let Some(known) = &mut *cached {
                    known.fault = Some(error.message.clone());
                }
                Err(error)
            }
        }
    }

    pub fn fault(&self) -> Option<String> {
        self.of_file.lock().as_ref()?.fault.clone()
    }

    /// What it keeps between runs.
    pub fn heap_size(&self) -> usize {
        self.of_file
            .lock()
            .as_ref()
            .map_or(0, |indexed| indexed.table.heap_size())
    }

    fn index(&self, name: &str, columns: &Columns) -> Fallible<Table> {
        let (mut rows, names) = (batch_of(columns), || columns.iter().map(|(name, _)| name));
        let mut missing = self
            .layout
            .keys
            .iter()
            .find(|&key| !columns.is_empty() && !names().any(|name| name == key));
        if let Some(key) = missing.take_if(|_| {
            self.layout.keys.len() == 1 && *columns[0].0 == *KEY_COLUMN && name.ends_with(".json")
        }) {
            rows.remove(&columns[0].0);
            rows.set(key, columns[0].1.clone());
        }
        if let Some(key) = missing {
            let names: Vec<String> = names().take(20).map(|name| format!("`{name}`")).collect();
            return Err(bad(format!(
                "the lookup file `{name}` has no column `{key}`; it has {}",
                names.join(", ")
            )));
        }
        Table::new(rows, &self.layout)
    }
}

fn bad(message: String) -> RunError {
    RunError::new(ErrorKind::BadQuery, message)
}

fn has_padding(columns: &Columns) -> bool {
    let is_padded = |text: &[u8]| text.trim_ascii().len() < text.len();
    columns
        .iter()
        .any(|(name, column)| is_padded(name.as_bytes()) || column.texts().iter().any(is_padded))
}

/// A file that was written again as it was, as a ConfigMap's are on any update, must not cost a
/// window its panes.
fn are_equal(one: &Arc<Columns>, other: &Arc<Columns>) -> bool {
    let is_equal = |((name, column), (other_name, other)): (&(Name, Column), &(Name, Column))| {
        (name, column.len()) == (other_name, other.len())
            && (0..column.len()).all(|row| column.text(row) == other.text(row))
    };
    Arc::ptr_eq(one, other)
        || one.len() == other.len() && one.iter().zip(other.iter()).all(is_equal)
}

pub fn batch_of(columns: &Columns) -> Batch {
    let blank = Batch::blank(columns.first().map_or(0, |(_, column)| column.len()));
    columns.iter().fold(blank, |batch, (name, column)| {
        batch.with(name, column.clone())
    })
}
