//! Which rows of a block have a value in a column.

use super::rows::COUNTS;
use super::{RowSet, Rows, gather};

/// A column stores values only for the rows that have one. A row's *place* is the position of its value, counted
/// from 1, or 0 where it has none.
#[derive(Debug)]
pub enum Presence {
    Every,
    /// With the number of rows before each word of the bitmap.
    Some(Box<RowSet>, Box<[u32]>),
}

impl Presence {
    pub fn new(present: &[u32], block_len: usize) -> Self {
        if present.len() == block_len {
            return Self::Every;
        }
        let (rows, mut total) = (RowSet::of(present.iter().copied(), block_len), 0);
        let before = |word: &u64| {
            total += word.count_ones();
            total - word.count_ones()
        };
        let starts = rows.words().iter().map(before).collect();
        Self::Some(rows.into(), starts)
    }

    pub fn rows(&self, block_len: usize) -> RowSet {
        match self {
            Self::Every => RowSet::all(block_len),
            Self::Some(rows, _) => RowSet::clone(rows),
        }
    }

    pub fn places(&self, rows: &Rows) -> Vec<u32> {
        let Self::Some(present, starts) = self else {
            return rows.map(|row| row as u32 + 1);
        };
        let words = present.words();
        // Up to about an eighth of the rows, counting for each is quicker than the table for all.
        if rows.len() < 8 * words.len() {
            return rows.map(|row| {
                let through = words[row / 64] << (63 - row % 64);
                (starts[row / 64] + through.count_ones()) * (through >> 63) as u32
            });
        }
        let mut before = 0;
        let eight = |byte: u8| {
            let start = before;
            before += u32::from(COUNTS[byte as usize]);
            RANKS[byte as usize].map(|rank| (start + rank) & u32::from(rank == 0).wrapping_sub(1))
        };
        let mut places = present.bytes().into_iter().map(eight).collect::<Vec<_>>().into_flattened();
        if let Some(list) = rows.list() {
            return gather(&places, list);
        }
        places.truncate(rows.len());
        places
    }

    pub fn heap_size(&self) -> usize {
        match self {
            Self::Every => 0,
            Self::Some(rows, starts) => rows.heap_size() + size_of_val(&**starts),
        }
    }
}

/// For each bit of each byte: its rank among the set bits, from 1, or 0 if it is clear.
static RANKS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut cell = 0;
    while cell < 256 * 8 {
        let (byte, bit) = (cell / 8, cell % 8);
        if byte >> bit & 1 == 1 {
            table[byte][bit] = (byte & ((2 << bit) - 1)).count_ones();
        }
        cell += 1;
    }
    table
};
