//! Which rows of a block have a value in a column.

use super::rows::COUNTS;
use super::{RowSet, Rows, gather};

/// A column stores values only for the rows that have one. A row's *place* is the position of its value, counted
/// from 1, or 0 where it has none.
#[derive(Debug)]
pub enum Presence {
    Every,
    Some(Box<RowSet>),
}

impl Presence {
    pub fn new(present: &[u32], block_len: usize) -> Self {
        if present.len() == block_len {
            Self::Every
        } else {
            Self::Some(RowSet::of(present.iter().copied(), block_len).into())
        }
    }

    pub fn rows(&self, block_len: usize) -> RowSet {
        match self {
            Self::Every => RowSet::all(block_len),
            Self::Some(rows) => RowSet::clone(rows),
        }
    }

    pub fn places(&self, rows: &Rows) -> Vec<u32> {
        let Self::Some(present) = self else {
            return rows.map(|row| row as u32 + 1);
        };
        let mut before = 0;
        let start = |byte: u8| {
            before += u32::from(COUNTS[byte as usize]);
            (byte, before - u32::from(COUNTS[byte as usize]))
        };
        let eights: Vec<(u8, u32)> = present.bytes().into_iter().map(start).collect();
        let place = |rank: u32, start: u32| (start + rank) & u32::from(rank == 0).wrapping_sub(1);
        let of_all = || {
            let places = eights.iter().map(|&(byte, start)| RANKS[byte as usize].map(|rank| place(rank, start)));
            places.collect::<Vec<_>>().into_flattened()
        };
        match rows.list() {
            Some(list) if list.len() > 2 * eights.len() => gather(&of_all(), list),
            Some(_) => rows.map(|row| place(RANKS[eights[row / 8].0 as usize][row % 8], eights[row / 8].1)),
            None => {
                let mut places = of_all();
                places.truncate(rows.len());
                places
            }
        }
    }

    pub fn heap_size(&self) -> usize {
        match self {
            Self::Every => 0,
            Self::Some(rows) => rows.heap_size(),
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
