//! Summaries of a column that show, without reading it, that no row can match.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::Needle;

/// What a row needs in order to pass a filter. It may need more.
#[derive(Clone, Copy, Debug)]
pub enum Probe<'a> {
    Exists,
    Holds(Needle<'a>),
    /// A number between these, both included.
    Within(f64, f64),
}

/// Why a block can be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipCause {
    /// The column's minimum and maximum.
    Range,
    /// The column's values, the bytes that occur in them, or its absence.
    Dictionary,
    /// A bloom filter.
    Filter,
}

/// The bytes that occur in some values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Alphabet([u64; 4]);

impl Alphabet {
    pub fn of(text: &[u8]) -> Self {
        let mut alphabet = Self::default();
        alphabet.add(text);
        alphabet
    }

    /// With the small form of each ASCII capital too.
    pub fn to_lowercase(mut self) -> Self {
        self.0[1] |= self.0[1] << 32;
        self
    }

    pub fn add(&mut self, text: &[u8]) {
        let mut seen = [false; 256];
        text.iter().for_each(|&byte| seen[byte as usize] = true);
        for (byte, seen) in seen.into_iter().enumerate() {
            self.0[byte / 64] |= u64::from(seen) << (byte % 64);
        }
    }

    pub fn spells(&self, text: &[u8]) -> bool {
        text.iter()
            .all(|&byte| self.0[byte as usize / 64] >> (byte % 64) & 1 == 1)
    }
}

/// About 1.5% false positives.
const BLOOM_BITS_PER_KEY: usize = 12;

/// A bloom filter that keeps each key's bits in one word.
#[derive(Debug)]
pub struct Bloom(Box<[u64]>);

impl Bloom {
    pub fn hash(key: &[u8]) -> u64 {
        FixedState::default().hash_one(key)
    }

    pub fn new(hashes: &[u64]) -> Self {
        let mut bloom =
            Self(vec![0; (hashes.len() * BLOOM_BITS_PER_KEY).div_ceil(64).max(1)].into());
        for &hash in hashes {
            let (word, bits) = bloom.locate(hash);
            bloom.0[word] |= bits;
        }
        bloom
    }

    fn locate(&self, hash: u64) -> (usize, u64) {
        let word = ((hash >> 32) * self.0.len() as u64) >> 32;
        (
            word as usize,
            (0..4).fold(0, |bits, index| bits | 1 << (hash >> (6 * index) & 63)),
        )
    }

    pub fn may_hold(&self, key: &[u8]) -> bool {
        let (word, bits) = self.locate(Self::hash(key));
        self.0[word] & bits == bits
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&*self.0)
    }
}

/// Shorter words, and those with no digit, are in nearly every block: indexing them costs much and
/// skips nothing.
pub const MIN_ID_WORD: usize = 5;

/// Calls `each` with the id-like words that any value holding `needle` has: a word at an open end
/// of the needle may be part of a longer one, so is left out.
#[inline]
pub fn id_words(needle: Needle, mut each: impl FnMut(&[u8])) {
    const LETTER: u8 = 1;
    const DIGIT: u8 = 2;
    static CLASSES: [u8; 256] = {
        let mut table = [0; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphabetic() as u8 * LETTER + byte.is_ascii_digit() as u8 * DIGIT;
            byte += 1;
        }
        table
    };
    let text = needle.text;
    let (mut start, mut classes) = (0, 0);
    let mut offer = |start: usize, end: usize| {
        if end - start >= MIN_ID_WORD && (start > 0 || needle.at_start) {
            each(&text[start..end]);
        }
    };
    for (at, &byte) in text.iter().enumerate() {
        let class = CLASSES[byte as usize];
        if class == 0 && classes & DIGIT != 0 {
            offer(start, at);
        }
        (start, classes) = if class == 0 {
            (at + 1, 0)
        } else {
            (start, classes | class)
        };
    }
    if classes & DIGIT != 0 && needle.at_end {
        offer(start, text.len());
    }
}
