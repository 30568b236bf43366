//! For each run of three bytes in a field, the rows that hold it.

use hashbrown::HashMap;

use crate::store::{Column, Dictionary, Needle, RowSet};

/// A trigram in more than this share of the rows narrows too little to be worth its list.
const COMMON_SHARE: usize = 8;
const MIN_COMMON: usize = 64;
/// Only the shortest lists are intersected. More would drop few rows, and each candidate is tested
/// anyway.
const MAX_LISTS: usize = 3;

#[derive(Debug)]
pub struct Trigrams {
    /// In order, each with the end of its rows. A common one has none.
    trigrams: Box<[([u8; 3], u32)]>,
    rows: Box<[u16]>,
    /// The field, uncompressed. Even a few candidates lie in most of its pages, which would cost as
    /// much as a scan.
    values: Column,
}

impl Trigrams {
    pub fn build(column: &Column) -> Self {
        let (mut lists, most) = (
            HashMap::<[u8; 3], Vec<u16>>::new(),
            (column.len() / COMMON_SHARE).max(MIN_COMMON),
        );
        for row in 0..column.len() as u16 {
            for trigram in column.text(row.into()).unwrap_or_default().array_windows() {
                let list = lists.entry(*trigram).or_default();
                if list.len() <= most && list.last() != Some(&row) {
                    list.push(row);
                }
            }
        }
        let mut distinct = Dictionary::default();
        let codes = (0..column.len())
            .map(|row| column.text(row).map_or(0, |text| distinct.code(text)))
            .collect();
        let values = Column::from_texts(distinct.texts().clone(), codes);
        let (mut lists, mut rows) = (Vec::from_iter(lists), Vec::new());
        lists.sort_unstable_by_key(|&(trigram, _)| trigram);
        let append = |(trigram, list): ([u8; 3], Vec<u16>)| {
            rows.extend(if list.len() <= most { &list[..] } else { &[] });
            (trigram, rows.len() as u32)
        };
        Self {
            trigrams: lists.into_iter().map(append).collect(),
            rows: rows[..].into(),
            values,
        }
    }

    pub fn values(&self, rows: &[u32]) -> Column {
        self.values.take(rows).trimmed()
    }

    /// `None` where the needles have no trigram but common ones.
    pub fn candidates(&self, needles: &[Needle], block_len: usize) -> Option<RowSet> {
        let mut lists = Vec::new();
        for trigram in needles
            .iter()
            .flat_map(|needle| needle.text.array_windows::<3>())
        {
            let Ok(at) = self
                .trigrams
                .binary_search_by_key(trigram, |&(trigram, _)| trigram)
            else {
                return Some(RowSet::of([], block_len));
            };
            let start = at
                .checked_sub(1)
                .map_or(0, |before| self.trigrams[before].1);
            lists.extend(
                Some(&self.rows[start as usize..self.trigrams[at].1 as usize])
                    .filter(|list| !list.is_empty()),
            );
        }
        lists.sort_unstable_by_key(|list| list.len());
        let sets = lists
            .iter()
            .take(MAX_LISTS)
            .map(|list| RowSet::of(list.iter().map(|&row| row.into()), block_len));
        sets.reduce(|all, next| all.intersection(&next))
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&*self.trigrams) + size_of_val(&*self.rows) + self.values.heap_size()
    }
}
