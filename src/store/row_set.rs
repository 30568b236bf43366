//! A set of a block's rows, or of a batch's, as a bitmap.

use std::sync::OnceLock;

use super::simd;

#[derive(Clone, Debug)]
pub struct RowSet {
    /// No bit past `block_len` is set.
    words: Vec<u64>,
    block_len: usize,
    len: usize,
    /// Worked out when first asked for; most queries never need it.
    list: OnceLock<Vec<u32>>,
}

impl RowSet {
    /// What `words` has past `block_len` is dropped.
    pub(super) fn new(mut words: Vec<u64>, block_len: usize) -> Self {
        words.truncate(block_len.div_ceil(64));
        if let Some(last) = words.last_mut() {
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
        rows.into_iter()
            .for_each(|row| words[row as usize / 64] |= 1 << (row % 64));
        Self::new(words, block_len)
    }

    /// The rows where `mask` is true.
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

    pub(super) fn block_len(&self) -> usize {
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

    /// Those whose places among these rows are in the bitmap `places`.
    pub(super) fn at_places(&self, places: &[u64]) -> Self {
        Self::new(simd::deposit(places, &self.words), self.block_len)
    }

    /// Those whose places among these rows are `places`.
    pub fn narrowed(&self, places: &Self) -> Self {
        self.at_places(&places.words)
    }

    /// The places, among `rows`, of those that are also here.
    pub(super) fn places_in(&self, rows: &Self) -> Self {
        Self::new(simd::extract(&self.words, &rows.words), rows.len)
    }

    /// For each row of the block: its number counted from 1 if it is here, and 0 if not.
    pub(super) fn numbered(&self) -> Vec<u32> {
        simd::numbered(&self.words, self.block_len)
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words
    }

    /// Of a value for every row, those of these rows.
    pub fn select(&self, values: &[u32]) -> Vec<u32> {
        simd::select(values, &self.words, self.len)
    }

    /// The rows, in order.
    pub fn list(&self) -> &[u32] {
        self.list.get_or_init(|| self.to_vec())
    }

    pub(super) fn to_vec(&self) -> Vec<u32> {
        if self.len * 8 > self.block_len {
            return self.select(&Vec::from_iter(0..self.block_len as u32));
        }
        let mut rows = Vec::with_capacity(self.len);
        for (start, &(mut word)) in (0..).step_by(64).zip(&self.words) {
            while word != 0 {
                rows.push(start + word.trailing_zeros());
                word &= word - 1;
            }
        }
        rows
    }

    pub(super) fn heap_size(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.words[..])
    }
}
