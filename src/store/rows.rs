//! Selections of rows.

/// Some of a block's rows. A list may repeat rows and need not be in order.
#[derive(Clone, Debug)]
pub enum Rows {
    /// Every row of a block of this length.
    All(usize),
    List(Vec<u32>),
}

impl Rows {
    pub fn len(&self) -> usize {
        match self {
            Self::All(len) => *len,
            Self::List(rows) => rows.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows at `picks`, which are positions in this selection.
    pub fn take(&self, picks: &[u32]) -> Self {
        Self::List(match self {
            Self::All(_) => picks.to_vec(),
            Self::List(rows) => gather(rows, picks),
        })
    }

    pub fn to_vec(&self) -> Vec<u32> {
        self.map(|row| row as u32)
    }

    pub(super) fn map<T>(&self, mut each: impl FnMut(usize) -> T) -> Vec<T> {
        match self {
            Self::All(len) => (0..*len).map(each).collect(),
            Self::List(rows) => rows.iter().map(|&row| each(row as usize)).collect(),
        }
    }
}

pub fn gather<T: Copy>(items: &[T], picks: &[u32]) -> Vec<T> {
    picks.iter().map(|&pick| items[pick as usize]).collect()
}

/// Where `mask` is true.
pub fn positions(mask: &[bool]) -> Vec<u32> {
    // Eight at a time through a table, because a branch on each flag is mispredicted too often.
    let mut found = vec![0; mask.iter().map(|&flag| u32::from(flag)).sum::<u32>() as usize + 8];
    let mut count = 0;
    let (eights, rest) = mask.as_chunks::<8>();
    let mut last = [false; 8];
    last[..rest.len()].copy_from_slice(rest);
    for (index, flags) in eights.iter().chain([&last]).enumerate() {
        let flags = u64::from_le_bytes(flags.map(u8::from));
        let bits = flags.wrapping_mul(0x0102_0408_1020_4080) >> 56;
        found[count..count + 8].copy_from_slice(&SET_BITS[bits as usize].map(|bit| bit + index as u32 * 8));
        count += (flags.wrapping_mul(0x0101_0101_0101_0101) >> 56) as usize;
    }
    found.truncate(count);
    found
}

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
