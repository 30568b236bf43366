//! For each run of three bytes in a field, the rows that hold it.

use hashbrown::HashMap;

use crate::column::{Column, Needle, RowSet};

/// A trigram in more than this share of the rows narrows too little to be worth its list.
const COMMON_SHARE: usize = 8;
const MIN_COMMON: usize = 64;
/// Only the shortest lists are intersected. More would drop few rows, and each candidate is tested
/// anyway.
const MAX_LISTS: usize = 3;

#[derive(Debug)]
pub struct TrigramIndex {
    /// Every trigram that occurs, in order.
    trigrams: Box<[TrigramRows]>,
    /// The rows of one trigram after another. A common trigram has none.
    rows: Box<[u16]>,
    /// The field, uncompressed. Even a few candidates lie in most of its pages, which would cost as
    /// much as a scan.
    values: Column,
}

#[derive(Debug)]
struct TrigramRows {
    trigram: [u8; 3],
    /// Where its rows end in the index's list.
    end: u32,
}

impl TrigramIndex {
    pub fn build(column: &Column) -> Self {
        let max_rows = (column.len() / COMMON_SHARE).max(MIN_COMMON);
        let mut lists = HashMap::<[u8; 3], Vec<u16>>::new();
        for row in 0..column.len() as u16 {
            for trigram in column.text(row.into()).unwrap_or_default().array_windows() {
                let list = lists.entry(*trigram).or_default();
                if list.len() <= max_rows && list.last() != Some(&row) {
                    list.push(row);
                }
            }
        }
        let mut lists: Vec<_> = lists.into_iter().collect();
        lists.sort_unstable_by_key(|&(trigram, _)| trigram);
        let mut trigrams = Vec::with_capacity(lists.len());
        let mut rows = Vec::new();
        for (trigram, list) in lists {
            if list.len() <= max_rows {
                rows.extend(list);
            }
            trigrams.push(TrigramRows {
                trigram,
                end: rows.len() as u32,
            });
        }
        Self {
            trigrams: trigrams.into(),
            rows: rows[..].into(),
            values: column.deduplicated(),
        }
    }

    pub fn values(&self, rows: &[u32]) -> Column {
        self.values.take(rows).trimmed()
    }

    /// Returns the rows that hold `trigram`, which are none if it is common, or `None` if no row
    /// holds it.
    fn rows_of(&self, trigram: &[u8; 3]) -> Option<&[u16]> {
        let at = self
            .trigrams
            .binary_search_by_key(trigram, |entry| entry.trigram)
            .ok()?;
        let start = if at == 0 {
            0
        } else {
            self.trigrams[at - 1].end
        };
        Some(&self.rows[start as usize..self.trigrams[at].end as usize])
    }

    /// Returns rows among which are all that hold every needle, or `None` where the needles have no
    /// trigram but common ones.
    pub fn candidates(&self, needles: &[Needle], block_len: usize) -> Option<RowSet> {
        let mut lists = Vec::new();
        for trigram in needles
            .iter()
            .flat_map(|needle| needle.text.array_windows())
        {
            match self.rows_of(trigram) {
                None => return Some(RowSet::of([], block_len)),
                Some([]) => {}
                Some(rows) => lists.push(rows),
            }
        }
        lists.sort_unstable_by_key(|list| list.len());
        lists
            .iter()
            .take(MAX_LISTS)
            .map(|list| RowSet::of(list.iter().map(|&row| row.into()), block_len))
            .reduce(|all, next| all.intersection(&next))
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&*self.trigrams) + size_of_val(&*self.rows) + self.values.heap_size()
    }
}
