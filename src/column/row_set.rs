//! A set of a block's rows, or of a batch's, as a bitmap.

use std::sync::OnceLock;

use crate::simd;

#[derive(Clone, Debug)]
pub struct RowSet {
    /// The bitmap, in which no bit past `block_len` is set.
    words: Vec<u64>,
    block_len: usize,
    len: usize,
    /// The rows in order, worked out when first asked for. Most queries never need them.
    list: OnceLock<Vec<u32>>,
}

impl RowSet {
    /// Takes a bitmap, and drops its bits past `block_len`.
    pub(crate) fn new(mut words: Vec<u64>, block_len: usize) -> Self {
        words.truncate(block_len.div_ceil(64));
        if let Some(last) = words.last_mut() {
            // The shift is the number of bits by which the last word overhangs the block.
            *last &= u64::MAX >> (block_len.wrapping_neg() % 64);
        }
        let len = simd::fold(&words, 0, |len, word| len + word.count_ones() as usize);
        Self {
            words,
            block_len,
            len,
            list: OnceLock::new(),
        }
    }

    pub fn of(rows: impl IntoIterator<Item = u32>, block_len: usize) -> Self {
        let mut words = vec![0; block_len.div_ceil(64)];
        for row in rows {
            words[row as usize / 64] |= 1 << (row % 64);
        }
        Self::new(words, block_len)
    }

    /// Makes the set of the rows where `mask` is true.
    pub fn passing(mask: &[bool]) -> Self {
        Self::new(simd::bitmap(mask), mask.len())
    }

    pub fn all(block_len: usize) -> Self {
        Self::new(vec![u64::MAX; block_len.div_ceil(64)], block_len)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn is_all(&self) -> bool {
        self.len == self.block_len
    }

    pub(crate) fn block_len(&self) -> usize {
        self.block_len
    }

    #[inline]
    pub fn contains(&self, row: u32) -> bool {
        self.words[row as usize / 64] >> (row % 64) & 1 == 1
    }

    fn combined(&self, other: &Self, each: impl Fn(u64, u64) -> u64) -> Self {
        Self::new(
            self.words
                .iter()
                .zip(&other.words)
                .map(|(&one, &other)| each(one, other))
                .collect(),
            self.block_len,
        )
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.combined(other, |one, other| one & other)
    }

    pub fn union(&self, other: &Self) -> Self {
        self.combined(other, |one, other| one | other)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.words
            .iter()
            .zip(&other.words)
            .fold(0, |beyond, (one, other)| beyond | one & !other)
            == 0
    }

    pub fn complement(&self) -> Self {
        self.combined(self, |word, _| !word)
    }

    /// Keeps the `n`th of these rows if bit `n` of `places` is set.
    pub(crate) fn at_places(&self, places: &[u64]) -> Self {
        Self::new(simd::deposit(places, &self.words), self.block_len)
    }

    /// Keeps the `n`th of these rows if `places` has `n`.
    pub fn narrowed(&self, places: &Self) -> Self {
        self.at_places(&places.words)
    }

    /// Returns the places, among `rows`, of the rows that are also in this set.
    pub(crate) fn places_in(&self, rows: &Self) -> Self {
        Self::new(simd::extract(&self.words, &rows.words), rows.len)
    }

    /// Returns, for each row of the block, its number counted from 1 if it is here, and 0 if not.
    pub(crate) fn numbered(&self) -> Vec<u32> {
        simd::numbered(&self.words, self.block_len)
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// Takes a value for every row of the block, and returns those of these rows.
    pub fn select(&self, values: &[u32]) -> Vec<u32> {
        simd::select(values, &self.words, self.len)
    }

    /// Returns the rows, in order.
    pub fn list(&self) -> &[u32] {
        self.list.get_or_init(|| self.to_vec())
    }

    pub(crate) fn to_vec(&self) -> Vec<u32> {
        if self.len * 8 > self.block_len {
            let every_row: Vec<u32> = (0..self.block_len as u32).collect();
            return self.select(&every_row);
        }
        let mut rows = Vec::with_capacity(self.len);
        for (start, &(mut word)) in (0..).step_by(64).zip(&self.words) {
            while word != 0 {
                rows.push(start + word.trailing_zeros());
                word &= word - 1; // This clears the lowest set bit.
            }
        }
        rows
    }

    pub(crate) fn heap_size(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.words[..])
    }
}
