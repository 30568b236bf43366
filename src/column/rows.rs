//! Selections of rows.

use std::sync::Arc;

use super::RowSet;

/// Some of a block's rows.
#[derive(Clone, Debug)]
pub enum Rows {
    /// Every row of a block of this length.
    All(usize),
    /// Rows that may repeat, and need not be in order.
    List(Vec<u32>),
    Set(Arc<RowSet>),
}

impl Rows {
    pub fn len(&self) -> usize {
        match self {
            Self::All(len) => *len,
            Self::List(rows) => rows.len(),
            Self::Set(rows) => rows.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the rows, or `None` for every row.
    pub fn list(&self) -> Option<&[u32]> {
        match self {
            Self::All(_) => None,
            Self::List(rows) => Some(rows),
            Self::Set(rows) => Some(rows.list()),
        }
    }

    /// Returns the rows at `picks`, which are positions in this selection.
    pub fn take(&self, picks: &[u32]) -> Self {
        match self.list() {
            Some(rows) => Self::List(gather(rows, picks)),
            None => Self::List(picks.to_vec()),
        }
    }

    /// Returns the rows that are also in `set`.
    pub fn within(&self, set: RowSet) -> Self {
        match self {
            _ if set.is_all() => self.clone(),
            Self::All(_) => Self::Set(set.into()),
            Self::Set(rows) => Self::Set(rows.intersection(&set).into()),
            Self::List(_) => self.narrowed(&self.positions_in(&set)),
        }
    }

    /// Returns the rows whose positions in this selection are `kept`.
    pub fn narrowed(&self, kept: &RowSet) -> Self {
        match self {
            Self::All(_) => Self::Set(kept.clone().into()),
            Self::Set(rows) => Self::Set(rows.narrowed(kept).into()),
            Self::List(rows) => Self::List(kept.select(rows)),
        }
    }

    /// Returns whether it is quicker to read these rows one by one than to unpack all `len`.
    pub(crate) fn are_few_of(&self, len: usize) -> bool {
        self.len() * 24 < len
    }

    /// Takes a value for every row of the block, and returns those of these rows.
    pub(crate) fn pick(&self, values: Vec<u32>) -> Vec<u32> {
        match self {
            Self::All(_) => values,
            Self::List(rows) => gather(&values, rows),
            Self::Set(rows) => rows.select(&values),
        }
    }

    pub fn are_all_in(&self, set: &RowSet) -> bool {
        match self {
            Self::All(_) => set.is_all(),
            Self::List(rows) => rows.iter().all(|&row| set.contains(row)),
            Self::Set(rows) => rows.is_subset(set),
        }
    }

    /// Returns the positions in this selection of the rows that are in `set`.
    pub fn positions_in(&self, set: &RowSet) -> RowSet {
        match self {
            Self::All(_) => set.clone(),
            Self::List(rows) => {
                let mask: Vec<bool> = rows.iter().map(|&row| set.contains(row)).collect();
                RowSet::passing(&mask)
            }
            Self::Set(rows) => set.places_in(rows),
        }
    }

    pub fn to_vec(&self) -> Vec<u32> {
        self.map(|row| row as u32)
    }

    pub(crate) fn map<T>(&self, mut each: impl FnMut(usize) -> T) -> Vec<T> {
        match self.list() {
            None => (0..self.len()).map(each).collect(),
            Some(rows) => rows.iter().map(|&row| each(row as usize)).collect(),
        }
    }
}

/// Returns the items at the indexes `picks`.
pub fn gather<T: Copy>(items: &[T], picks: &[u32]) -> Vec<T> {
    picks.iter().map(|&pick| items[pick as usize]).collect()
}

/// Returns the indexes at which `mask` is true.
pub fn positions(mask: &[bool]) -> Vec<u32> {
    RowSet::passing(mask).to_vec()
}
