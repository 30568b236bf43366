//! A set of a block's rows as a bitmap: what indexes answer with.

use std::sync::OnceLock;

#[derive(Clone, Debug)]
pub struct RowSet {
    /// No bit past `block_len` is set.
    words: Vec<u64>,
    block_len: usize,
    /// Worked out when first asked for; a query that only counts never needs the list.
    len: OnceLock<usize>,
    list: OnceLock<Vec<u32>>,
}

impl RowSet {
    fn new(words: Vec<u64>, block_len: usize) -> Self {
        Self { words, block_len, len: OnceLock::new(), list: OnceLock::new() }
    }

    pub fn of(rows: impl IntoIterator<Item = u32>, block_len: usize) -> Self {
        let mut words = vec![0; block_len.div_ceil(64)];
        rows.into_iter().for_each(|row| words[row as usize / 64] |= 1 << (row % 64));
        Self::new(words, block_len)
    }

    pub fn all(block_len: usize) -> Self {
        Self { len: block_len.into(), ..Self::of([], block_len).complement() }
    }

    pub fn len(&self) -> usize {
        *self.len.get_or_init(|| self.words.iter().map(|word| word.count_ones() as usize).sum())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_all(&self) -> bool {
        self.len() == self.block_len
    }

    #[inline]
    pub fn contains(&self, row: u32) -> bool {
        self.words[row as usize / 64] >> (row % 64) & 1 == 1
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::new(self.words.iter().zip(&other.words).map(|(one, other)| one & other).collect(), self.block_len)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::new(self.words.iter().zip(&other.words).map(|(one, other)| one | other).collect(), self.block_len)
    }

    pub fn complement(&self) -> Self {
        let mut words: Vec<u64> = self.words.iter().map(|word| !word).collect();
        if let Some(last) = words.last_mut() {
            *last &= u64::MAX >> (self.block_len.wrapping_neg() % 64);
        }
        Self::new(words, self.block_len)
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words
    }

    /// The bitmap, eight rows to a byte.
    pub(super) fn bytes(&self) -> Vec<u8> {
        self.words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
    }

    /// The rows, in order.
    pub fn list(&self) -> &[u32] {
        self.list.get_or_init(|| {
            if self.len() > 2 * self.words.len() {
                return super::rows::set_bits(self.bytes().into_iter(), self.len());
            }
            let mut rows = Vec::with_capacity(self.len());
            for (start, &(mut word)) in (0..).step_by(64).zip(&self.words) {
                while word != 0 {
                    rows.push(start + word.trailing_zeros());
                    word &= word - 1;
                }
            }
            rows
        })
    }

    pub(super) fn heap_size(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.words[..])
    }
}
