//! Which rows of a block have a value in a column.

use std::borrow::Cow;

use super::packed::Integers;
use super::{RowSet, Rows, simd};

/// Fewer than one row in this many are listed.
const RARE: usize = 64;

/// A column stores values only for the rows that have one.
#[derive(Debug)]
pub enum Presence {
    Every,
    /// With the number of rows before each word of the bitmap.
    Some(Box<RowSet>, Box<[u16]>),
    /// The rows, and the length of the block. Where most keys are rare, bitmaps would outweigh
    /// their values.
    Few(Box<[u16]>, usize),
}

impl Presence {
    pub fn new(rows: RowSet) -> Self {
        if rows.is_all() {
            Self::Every
        } else if rows.len() * RARE < rows.block_len() {
            Self::Few(
                rows.list().iter().map(|&row| row as u16).collect(),
                rows.block_len(),
            )
        } else {
            Self::ranked(rows)
        }
    }

    fn ranked(rows: RowSet) -> Self {
        let mut total = 0;
        let before = |word: &u64| {
            total += word.count_ones() as u16;
            total - word.count_ones() as u16
        };
        let starts = rows.words().iter().map(before).collect();
        Self::Some(rows.into(), starts)
    }

    /// `None` stands for every row.
    pub fn rows(&self) -> Option<Cow<'_, RowSet>> {
        match self {
            Self::Every => None,
            Self::Some(rows, _) => Some(Cow::Borrowed(rows)),
            Self::Few(rows, block_len) => Some(Cow::Owned(RowSet::of(
                rows.iter().map(|&row| row.into()),
                *block_len,
            ))),
        }
    }

    /// How to read `rows` from any list of the column's values.
    pub fn reader<'a>(&self, rows: &'a Rows) -> Reader<'a> {
        let Self::Some(present, starts) = self else {
            let whole = Reader {
                places: Cow::Borrowed(rows),
                present: None,
            };
            return self
                .rows()
                .map_or(whole, |few| Self::ranked(few.into_owned()).reader(rows));
        };
        let place = |row: &u32| {
            let (word, bit) = (*row as usize / 64, row % 64);
            u32::from(starts[word]) + (present.words()[word] & ((1 << bit) - 1)).count_ones()
        };
        let places = match rows {
            Rows::All(_) => Rows::All(present.len()),
            Rows::Set(set) if present.is_subset(set) => Rows::All(present.len()),
            Rows::Set(set) if !rows.are_few_of(present.block_len()) => {
                Rows::Set(set.places_in(present).into())
            }
            _ => Rows::List(
                rows.list()
                    .into_iter()
                    .flatten()
                    .filter(|&&row| present.contains(row))
                    .map(place)
                    .collect(),
            ),
        };
        Reader {
            present: (places.len() < rows.len()).then(|| rows.positions_in(present)),
            places: Cow::Owned(places),
        }
    }

    pub fn heap_size(&self) -> usize {
        match self {
            Self::Every => 0,
            Self::Some(rows, starts) => rows.heap_size() + size_of_val(&**starts),
            Self::Few(rows, _) => size_of_val(&**rows),
        }
    }
}

pub struct Reader<'a> {
    /// Those of the rows' values among all that are stored.
    places: Cow<'a, Rows>,
    /// The positions of the rows that have a value, unless all do.
    pub present: Option<RowSet>,
}

impl Reader<'_> {
    /// By row, its value, or 0 where it has none.
    pub fn read(&self, values: &impl Integers) -> Vec<u32> {
        let values = values.read(&self.places);
        self.present.iter().fold(values, |values, present| {
            simd::spread(&values, present.words(), present.block_len())
        })
    }
}
