//! Integers in as few bits as their neighbourhood needs.
//!
//! A chunk is eight interleaved streams of bits, so that eight values unpack at once and any one
//! can be read alone.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};

use crate::column::Rows;
use crate::simd;

const STREAMS: usize = 8;
const CHUNK: usize = 32 * STREAMS;
/// A shorter tail is smaller left as it is than padded to a chunk.
const MIN_PACKED_TAIL: usize = 32;

/// A list that is stored in some compact form.
pub trait Integers {
    fn len(&self) -> usize;

    fn get(&self, index: usize) -> u32;

    fn to_vec(&self) -> Vec<u32>;

    fn read(&self, rows: &Rows) -> Vec<u32> {
        if rows.are_few_of(self.len()) {
            rows.map(|row| self.get(row))
        } else {
            rows.pick(self.to_vec())
        }
    }
}

/// A list of `u32`, each chunk stored as offsets from its minimum.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    chunks: Vec<Chunk>,
    /// The chunks' streams. A chunk has one item here for each bit of its width.
    words: Vec<[u32; STREAMS]>,
    /// The values after the last chunk.
    tail: Vec<u32>,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
struct Chunk {
    /// The least of its values.
    base: u32,
    /// The index of its first word.
    start: u16,
    /// The width of each offset from `base`.
    bits: u8,
}

/// Where one value lies in its stream. The two words are the same unless it straddles them.
struct BitPosition {
    first_word: usize,
    last_word: usize,
    /// The bit of the first word at which the value starts.
    shift: u32,
}

impl Chunk {
    /// Finds the `index`th value of a stream.
    #[inline(always)]
    fn locate(self, index: usize) -> BitPosition {
        let bits = usize::from(self.bits);
        let first_bit = index * bits;
        BitPosition {
            first_word: first_bit / 32,
            last_word: (first_bit + bits - 1) / 32,
            shift: first_bit as u32 % 32,
        }
    }

    #[inline(always)]
    fn write<S: Simd>(self, simd: S, values: &[u32; CHUNK], words: &mut [[u32; STREAMS]]) {
        for (index, eight) in values.as_chunks::<STREAMS>().0.iter().enumerate() {
            let at = self.locate(index);
            let offsets = u32x8::load_array_ref(simd, eight) - self.base;
            let first = &mut words[at.first_word];
            (u32x8::load_array_ref(simd, first) | offsets << at.shift).store_array(first);
            // This shifts by `32 - shift` in two steps, as one shift by 32 is not allowed.
            let overflow = offsets >> 1 >> (31 - at.shift);
            let last = &mut words[at.last_word];
            (u32x8::load_array_ref(simd, last) | overflow).store_array(last);
        }
    }

    #[inline(always)]
    fn read<S: Simd>(self, simd: S, words: &[[u32; STREAMS]], out: &mut [u32; CHUNK]) {
        let bits = u32::from(self.bits);
        let mut words = words[..self.bits.into()].iter();
        let mut unread = u32x8::splat(simd, 0);
        let mut unread_bits = 0;
        for out in out.as_chunks_mut::<STREAMS>().0 {
            let mut offsets = unread;
            if unread_bits >= bits {
                unread >>= bits;
                unread_bits -= bits;
            } else if let Some(word) = words.next() {
                let word = u32x8::load_array_ref(simd, word);
                offsets |= word << unread_bits;
                unread = word >> 1 >> (bits - unread_bits - 1);
                unread_bits += 32 - bits;
            }
            ((offsets & self.mask()) + self.base).store_array(out);
        }
    }

    fn mask(self) -> u32 {
        ((1u64 << self.bits) - 1) as u32
    }
}

impl Packed {
    /// Packs a list that will not grow.
    pub fn from_slice(values: &[u32]) -> Self {
        let (chunks, tail) = values.as_chunks::<CHUNK>();
        let mut packed = Self {
            tail: tail.to_vec(),
            len: values.len(),
            ..Self::default()
        };
        for chunk in chunks {
            packed.pack(chunk);
        }
        if tail.len() >= MIN_PACKED_TAIL {
            packed.pack_tail();
        }
        // Cloning trims each vector, and unlike shrinking in place leaves no slivers in the heap.
        packed.clone()
    }

    #[inline]
    pub fn push(&mut self, value: u32) {
        self.tail.push(value);
        self.len += 1;
        if self.tail.len() == CHUNK {
            self.pack_tail();
        }
    }

    #[inline(never)]
    fn pack_tail(&mut self) {
        let mut chunk = [self.tail[0]; CHUNK];
        chunk[..self.tail.len()].copy_from_slice(&self.tail);
        self.tail.clear();
        self.pack(&chunk);
    }

    fn pack(&mut self, values: &[u32; CHUNK]) {
        let (base, top) = simd::fold(values, (u32::MAX, 0), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let start = self.words.len();
        let chunk = Chunk {
            base,
            start: start.try_into().expect("a block has far fewer rows"),
            bits: (u32::BITS - (top - base).leading_zeros()) as u8,
        };
        self.chunks.push(chunk);
        if chunk.bits > 0 {
            self.words
                .resize(start + usize::from(chunk.bits), [0; STREAMS]);
            dispatch!(Level::new(), simd => chunk.write(simd, values, &mut self.words[start..]));
        }
    }

    /// Returns the value, where all are known to be the same.
    pub fn constant(&self) -> Option<u32> {
        if !self.words.is_empty() {
            return None;
        }
        let bases = self.chunks.iter().map(|chunk| chunk.base);
        let mut values = bases.chain(self.tail.iter().copied());
        let first = values.next()?;
        values.all(|value| value == first).then_some(first)
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&self.chunks[..]) + size_of_val(&self.words[..]) + size_of_val(&self.tail[..])
    }
}

impl Integers for Packed {
    fn len(&self) -> usize {
        self.len
    }

    fn to_vec(&self) -> Vec<u32> {
        let mut values = vec![0; self.chunks.len() * CHUNK + self.tail.len()];
        let (whole, tail) = values.as_chunks_mut::<CHUNK>();
        dispatch!(Level::new(), simd => for (&chunk, out) in self.chunks.iter().zip(whole) {
            chunk.read(simd, &self.words[chunk.start.into()..], out);
        });
        tail.copy_from_slice(&self.tail);
        values.truncate(self.len);
        values
    }

    #[inline(always)]
    fn get(&self, index: usize) -> u32 {
        match self.chunks.get(index / CHUNK) {
            None => self.tail[index % CHUNK],
            Some(chunk) if chunk.bits == 0 => chunk.base,
            Some(chunk) => {
                let position = chunk.locate(index % CHUNK / STREAMS);
                let word = |at: usize| {
                    u64::from(self.words[usize::from(chunk.start) + at][index % STREAMS])
                };
                let both = word(position.first_word) | word(position.last_word) << 32;
                chunk.base + ((both >> position.shift) as u32 & chunk.mask())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_every_width_come_back_together_and_alone() {
        let mut rng = fastrand::Rng::with_seed(0);
        for bits in 0..=32 {
            let mask = ((1u64 << bits) - 1) as u32;
            let len = rng.usize(1..3 * CHUNK);
            let base = rng.u32(..=u32::MAX - mask);
            let values: Vec<u32> = (0..len).map(|_| base + (rng.u32(..) & mask)).collect();
            let packed = Packed::from_slice(&values);
            assert_eq!(packed.to_vec(), values);
            let alone: Vec<u32> = (0..len).map(|index| packed.get(index)).collect();
            assert_eq!(alone, values);
        }
    }
}
