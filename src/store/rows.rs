//! Selections of rows.

use std::sync::Arc;

use super::RowSet;

/// Some of a block's rows.
#[derive(Clone, Debug)]
pub enum Rows {
    /// Every row of a block of this length.
    All(usize),
    /// May repeat rows, and need not be in order.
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

    /// `None` stands for every row.
    pub fn list(&self) -> Option<&[u32]> {
        match self {
            Self::All(_) => None,
            Self::List(rows) => Some(rows),
            Self::Set(rows) => Some(rows.list()),
        }
    }

    /// The rows at `picks`, which are positions in this selection.
    pub fn take(&self, picks: &[u32]) -> Self {
        Self::List(self.list().map_or_else(|| picks.to_vec(), |rows| gather(rows, picks)))
    }

    /// Those that are also in `set`.
    pub fn within(&self, set: RowSet) -> Self {
        match self {
            _ if set.is_all() => self.clone(),
            Self::All(_) => Self::Set(set.into()),
            Self::Set(rows) => Self::Set(rows.intersection(&set).into()),
            Self::List(_) => self.take(&positions(&self.are_in(&set))),
        }
    }

    pub fn are_in(&self, set: &RowSet) -> Vec<bool> {
        self.map(|row| set.contains(row as u32))
    }

    pub fn to_vec(&self) -> Vec<u32> {
        self.map(|row| row as u32)
    }

    pub(super) fn map<T>(&self, mut each: impl FnMut(usize) -> T) -> Vec<T> {
        match self.list() {
            None => (0..self.len()).map(each).collect(),
            Some(rows) => rows.iter().map(|&row| each(row as usize)).collect(),
        }
    }
}

pub fn gather<T: Copy>(items: &[T], picks: &[u32]) -> Vec<T> {
    picks.iter().map(|&pick| items[pick as usize]).collect()
}

/// Where `mask` is true.
pub fn positions(mask: &[bool]) -> Vec<u32> {
    let (eights, rest) = mask.as_chunks::<8>();
    let mut last = [false; 8];
    last[..rest.len()].copy_from_slice(rest);
    // The product moves each byte's low bit into the top byte.
    let packed =
        |flags: &[bool; 8]| (u64::from_le_bytes(flags.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let count = mask.chunks(255).map(|part| usize::from(part.iter().map(|&flag| u8::from(flag)).sum::<u8>())).sum();
    set_bits(eights.iter().chain([&last]).map(packed), count)
}

/// The positions of the `count` set bits. Eight at a time, because a branch on each is mispredicted too often.
#[inline]
pub(super) fn set_bits(bytes: impl Iterator<Item = u8>, count: usize) -> Vec<u32> {
    let (mut found, mut filled) = (vec![0; count + 8], 0);
    bytes.enumerate().for_each(|(index, byte)| {
        found[filled..filled + 8].copy_from_slice(&SET_BITS[byte as usize].map(|bit| bit + index as u32 * 8));
        filled += usize::from(COUNTS[byte as usize]);
    });
    found.truncate(count);
    found
}

/// Set bits in each byte. The baseline x86-64 has no instruction for it.
pub(super) static COUNTS: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = byte.count_ones() as u8;
        byte += 1;
    }
    table
};

/// For each byte, the positions of its set bits.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut count) = (byte as u32, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros();
            rest &= rest - 1;
            count += 1;
        }
        byte += 1;
    }
    table
};
