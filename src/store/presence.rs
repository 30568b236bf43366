//! Which rows of a block have a value in a column.

use super::Rows;

/// A column stores values only for the rows that have one. A row's *place* is the position of its value, counted
/// from 1, or 0 where it has none.
#[derive(Debug)]
pub enum Presence {
    Every,
    Bitmap(Box<[u8]>),
}

impl Presence {
    pub fn new(present: &[u32], block_len: usize) -> Self {
        if present.len() == block_len {
            return Self::Every;
        }
        let mut bits = vec![0; block_len.div_ceil(8)];
        for &row in present {
            bits[row as usize / 8] |= 1 << (row % 8);
        }
        Self::Bitmap(bits.into())
    }

    pub fn places(&self, rows: &Rows) -> Vec<u32> {
        let Self::Bitmap(bits) = self else {
            return rows.map(|row| row as u32 + 1);
        };
        let mut before = 0;
        let mut count_through = |byte: u8| {
            let start = before;
            before += u32::from(COUNTS[byte as usize]);
            start
        };
        let place = |rank: u32, start: u32| (start + rank) & u32::from(rank == 0).wrapping_sub(1);
        if let Rows::All(len) = rows {
            let eights = bits.iter().map(|&byte| {
                let start = count_through(byte);
                RANKS[byte as usize].map(|rank| place(rank, start))
            });
            let mut places = eights.collect::<Vec<_>>().into_flattened();
            places.truncate(*len);
            return places;
        }
        let starts: Vec<u32> = bits.iter().map(|&byte| count_through(byte)).collect();
        rows.map(|row| place(RANKS[bits[row / 8] as usize][row % 8], starts[row / 8]))
    }

    pub fn heap_size(&self) -> usize {
        match self {
            Self::Every => 0,
            Self::Bitmap(bits) => bits.len(),
        }
    }
}

/// Set bits in each byte. The baseline x86-64 has no instruction for it.
static COUNTS: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = byte.count_ones() as u8;
        byte += 1;
    }
    table
};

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
